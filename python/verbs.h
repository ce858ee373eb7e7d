// What applies to a whole model. python/graft/_model.py says what each of these is to a user.

#ifndef GRAFT_PYTHON_VERBS_H_
#define GRAFT_PYTHON_VERBS_H_

#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "graft/python/session.h"

namespace graft::python {

using Number = std::optional<int64_t>;
using Numbers = std::vector<int64_t>;
using Counts = std::vector<std::pair<Text, int64_t>>;
using Pairs = std::vector<std::pair<Text, Text>>;
// What was done and how often, and what the user should hear.
using Report = std::pair<Counts, Texts>;
// Name, type, padded axis, and rows for each example.
using PortParts = std::tuple<Text, Text, Number, int64_t>;
// Name, inputs, outputs, and the part as a model if that was asked for.
using PartParts = std::tuple<Text, std::vector<PortParts>, std::vector<PortParts>, NewSession>;
// Name, element type, dims, and what the first dim is.
using BoundParts = std::tuple<Text, Text, std::optional<Numbers>, Text>;

// With the notices.
std::pair<NewSession, Texts> LoadFile(const Text& path, bool is_caffe2, const Text& init_net,
                                      bool trusts_paths);
std::pair<NewSession, Texts> LoadBytes(std::string_view bytes, bool is_caffe2);
NewSession ParseText(const Text& text);
NewSession Copy(Session& session);

// `data` is numbered as DataMode is.
Texts SaveFile(Session& session, const Text& path, int data, const Text& data_file,
               const Text& init_net);
Bytes SaveBytes(Session& session, int data);
Text ModelText(Session& session, Number max_elements, bool shows_types);

int64_t IrVersion(Session& session);
void ChangeIrVersion(Session& session, int64_t version);
Pairs Metadata(Session& session);
void SetMetadata(Session& session, const Pairs& entries);

Report RunOptimize(Session& session, const Texts& passes, const Texts& skip, bool inlines,
                   bool exact, bool freezes, bool trusts_value_info, Number fold_limit,
                   Number opset, const Texts& target_ops, Number max_rewrites);
// With `ids`, a call is chosen if its domain and name are among them, or with `excludes` if not.
Report RunInline(Session& session, const Texts& only, const Texts& except, bool schema_functions,
                 const Text& library_path, const std::optional<Pairs>& ids, bool excludes);
Report RunInferShapes(Session& session, bool trusts_value_info);
void FixShapes(Session& session, const Texts& shapes, const Texts& bindings);
Texts RunConvertOpset(Session& session, int64_t opset, bool exact);
Texts Faults(Session& session, bool checks_data);
NewSession RunExtract(Session& session, const Texts& inputs, const Texts& outputs);
std::pair<Report, std::vector<PartParts>> RunPartition(Session& session, const Texts& ops,
                                                       const Texts& block_ops,
                                                       const Texts& block_nodes, size_t min_ops,
                                                       Number max_batch_size, Number max_seq_size,
                                                       bool adjusts_batch, bool has_caffe2_payload,
                                                       bool keeps_models);
std::vector<BoundParts> Bounds(Session& session, int64_t max_batch_size, Number max_seq_size);

bool IsCaffe2(Session& session);
void RunSsa(Session& session);
std::pair<NewSession, Texts> ToOnnx(Session& session);

}  // namespace graft::python

#endif  // GRAFT_PYTHON_VERBS_H_
