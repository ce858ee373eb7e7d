// Draws a model for Graphviz.

#ifndef GRAFT_PRINTER_DOT_H_
#define GRAFT_PRINTER_DOT_H_

#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/printer/printer.h"

namespace graft {

// Writes the DOT language. Edges carry the values' types, inferred ones if inference has run.
// Constants are listed in the nodes that read them. Subgraphs and functions are clusters, and each
// function of the domain "graft.partition" shares a colour with its calls. Linear in the graph.
absl::Status PrintDot(const Model& model, TextSink sink);

}  // namespace graft

#endif  // GRAFT_PRINTER_DOT_H_
