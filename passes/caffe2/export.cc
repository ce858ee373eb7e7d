// ExportToOnnx.

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "graft/ops/caffe2/translation.h"
#include "graft/passes/caffe2/caffe2.h"
#include "graft/passes/caffe2/finish.h"
#include "graft/passes/shapes/declared_types.h"

namespace graft::caffe2 {
namespace {

constexpr size_t kMaxNamesShown = 8;

// Everything that stands in the way, each cause once.
class Obstacles {
 public:
  bool empty() const { return causes_.empty(); }
  void Add(std::string cause, std::string_view blob) { causes_[std::move(cause)].push_back(blob); }

  absl::Status AsError() const {
    std::string message = "cannot export to ONNX:";
    for (const auto& [cause, blobs] : causes_) {
      StrAppend(message, "\n  ", cause, ":");
      for (size_t i = 0; i < std::min(blobs.size(), kMaxNamesShown); ++i)
        StrAppend(message, i > 0 ? ", " : " ", Quoted(blobs[i]));
      if (blobs.size() > kMaxNamesShown)
        StrAppend(message, " and ", blobs.size() - kMaxNamesShown, " more");
    }
    return Invalid(message);
  }

 private:
  std::map<std::string, std::vector<std::string_view>> causes_;
};

// A net that lists no outputs is asked for what it leaves unread.
std::vector<const Value*> OutputsOf(const Graph& net) {
  std::vector<const Value*> outputs;
  for (size_t i = 0; i < net.num_outputs(); ++i) outputs.push_back(net.output(i));
  for (const Node& op : net.nodes()) {
    if (net.num_outputs() == 0 && op.output() != nullptr && op.output()->is_unused())
      outputs.push_back(op.output());
  }
  return outputs;
}

using Blobs = absl::flat_hash_set<const Value*>;

// Returns the blobs that an operator found without a shape, even if a later one implies it.
Blobs TranslateOperators(const Graph& net, Translation& translation, Obstacles& obstacles) {
  Blobs shapeless;
  for (const Node& op : net.nodes()) {
    const absl::Status status = translation.Translate(op);
    for (size_t i = 0; absl::IsFailedPrecondition(status) && op.input(i) != nullptr; ++i) {
      if (!translation.ValueOf(*op.input(i)).type().has_rank()) shapeless.insert(op.input(i));
    }
    // An unknown shape goes back to an input or an operator, which is named in its place.
    if (status.ok() || absl::IsFailedPrecondition(status)) {
      const auto is_unranked = [&](const Value* result) {
        const Value* value = result != nullptr ? translation.Find(*result) : nullptr;
        return value != nullptr && !value->type().has_rank();
      };
      if (!std::any_of(op.outputs().begin(), op.outputs().end(), is_unranked)) continue;
    }
    obstacles.Add(
        StrCat(Printable(TypeOf(op)), " (",
               status.ok() ? "its result's rank is unknown" : MessageOf(status), "), which writes"),
        op.output() != nullptr ? op.output()->name() : "");
  }
  return shapeless;
}

void DeclareInputs(const Graph& net, const Blobs& shapeless, Translation& translation,
                   Obstacles& obstacles, Export& result) {
  bool has_input = false;
  const Value* first_read = nullptr;
  for (const Value* blob : net.inputs()) {
    Value* input = translation.Find(*blob);
    if (input == nullptr) continue;
    if (first_read == nullptr || blob == net.first_node()->input(0)) first_read = blob;
    if (!input->is_input()) continue;
    if (!input->type().has_rank() || shapeless.contains(blob)) {
      obstacles.Add("give `fix_inputs({NAME: DIMS})` for each input whose shape is unknown",
                    blob->name());
    } else if (blob->initializer() != nullptr) {
      translation.graph().SetInitializer(*input,
                                         translation.model().ImportTensor(*blob->initializer()));
      result.notices.push_back(StrCat("the net overwrites its weight ", Quoted(blob->name()),
                                      ", which becomes an input with a default"));
    } else if (IsWeight(*blob)) {
      obstacles.Add(
          "the init net gives no fixed value to these; `fix_inputs({NAME: DIMS})` makes one an "
          "input",
          blob->name());
    }
    has_input = has_input || blob->initializer() == nullptr;
    translation.Assume(*input, ElementType::kFloat, {});
    input->set_declared_type(&input->type());
  }
  if (!has_input && first_read != nullptr) {
    obstacles.Add(
        "the init net fills every blob, which leaves no input; give `fix_inputs({NAME: DIMS})` for "
        "the one that is a placeholder, such as",
        first_read->name());
  }
}

}  // namespace

absl::StatusOr<Export> ExportToOnnx(const Model& model) {
  if (model.dialect() != Model::Dialect::kCaffe2) return Invalid("this is an ONNX model already");
  const Graph& net = model.graph();
  if (net.num_nodes() == 0) return Invalid("cannot export to ONNX: the net has no operators");
  const OpRegistry registry;
  Export result = {std::make_unique<Model>()};
  Graph& graph = result.model->graph();
  graph.set_name(net.name().empty() ? "caffe2" : net.name());
  Translation translation(*result.model, registry);
  for (const Value* blob : net.inputs()) {
    if (blob->num_uses() > 0) translation.ValueOf(*blob);  // This keeps their order.
  }
  Obstacles obstacles;
  const Blobs shapeless = TranslateOperators(net, translation, obstacles);
  DeclareInputs(net, shapeless, translation, obstacles, result);
  if (!obstacles.empty()) return obstacles.AsError();

  absl::flat_hash_set<std::string> taken;
  for (const Value* input : graph.inputs()) taken.emplace(input->name());
  absl::flat_hash_set<const Value*> seen;
  internal::TypeSpeller speller(*result.model, /*invents_symbols=*/false);
  for (const Value* blob : OutputsOf(net)) {
    if (!seen.insert(blob).second) continue;
    Value& value = translation.ValueOf(*blob);
    std::string name(blob->name());
    while (!value.is_input() && !taken.insert(name).second) name += "_out";
    if (name != blob->name())
      result.notices.push_back(StrCat("the output ", Quoted(blob->name()), " is named ",
                                      Quoted(name), ", since that name is taken"));
    graph.AddOutput(&value, name, &speller.PortType(value));
  }
  GRAFT_RETURN_IF_ERROR(FinishTranslation(*result.model, registry));
  return result;
}

}  // namespace graft::caffe2
