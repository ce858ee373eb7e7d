// Writing down, fixing and checking the types of a model's values. docs/shapes.md is the guide.

#ifndef GRAFT_PASSES_INFER_SHAPES_H_
#define GRAFT_PASSES_INFER_SHAPES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "graft/ir/model.h"

namespace graft {

class OpRegistry;

struct InferShapesOptions {
  // Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;
  // Believes declared shapes after an opaque operator.
  bool trust_value_info = false;
  // Takes a Reshape entry that is computed from a dim for that size only if it cannot be 0.
  bool exact = false;
};

struct InferShapesReport {
  // A node whose results are less known than its inputs.
  struct Stop {
    const Node* node;  // Valid until the model is edited.
    std::string cause;
    bool is_fault;  // The model is wrong there.
  };

  // Of the results of nodes, in the main graph and its subgraphs.
  int64_t num_values = 0;
  int64_t num_static = 0;    // Every dim is a number.
  int64_t num_symbolic = 0;  // Every dim is in terms of the inputs' symbols, and one is no number.
  std::vector<Stop> stops;   // In the graph's order.
};

// Infers the main graph and declares what it finds, for inner values and outputs. What a model
// declares stays only where inference knows no better. Linear.
InferShapesReport InferShapes(Model& model, const InferShapesOptions& options = {});

// What a user says about the inputs.
struct InputShapes {
  struct Extent {
    int64_t size = -1;   // With neither a size nor a symbol, the dim stays as declared.
    std::string symbol;  // Used if `size` is negative.
    // With neither a size nor a symbol: a static dim becomes dynamic, under a name of graft's.
    bool is_dynamic = false;
  };
  struct Shape {
    std::string pattern;  // An input's name, in which `*` matches any text.
    ElementType element = ElementType::kUndefined;
    std::vector<Extent> dims;
  };
  struct Binding {
    std::string symbol;
    int64_t size = 0;
  };

  // "x:1,3,224,224" or "ids:int64[batch,128]". The last colon ends the name.
  absl::Status AddShape(std::string_view spec);
  // "batch=1", or several with commas between.
  absl::Status AddBindings(std::string_view spec);
  bool empty() const { return shapes.empty() && bindings.empty(); }

  std::vector<Shape> shapes;  // A later one wins.
  std::vector<Binding> bindings;
  // Hears that a changed batch meets a node that mixes its samples, and the like. May be empty.
  std::function<void(std::string_view message)> on_notice;
};

// Changes the declared types of the inputs, repairs the nodes that have the old size of a static
// dim built in, drops the declared shapes of inner values, and derives the outputs' anew. The error
// is NotFound, and the model unchanged, if a name, symbol, rank or element type does not match the
// inputs. Any other error names a node that the new shapes cannot suit; if a repair
// failed there, the model is unchanged too. Null for DefaultRegistry(). Linear.
absl::Status FixInputShapes(Model& model, const InputShapes& shapes,
                            const OpRegistry* registry = nullptr);

// One line for each node, in functions too, that breaks its operator's schema, cannot suit its
// inputs, or has a result that contradicts its declared type. Linear.
std::vector<std::string> CheckTypes(Model& model, const OpRegistry* registry = nullptr);

}  // namespace graft

#endif  // GRAFT_PASSES_INFER_SHAPES_H_
