#include "graft/ops/caffe2/translation.h"

#include "graft/ir/access.h"
#include "graft/ir/caffe2/conventions.h"

namespace graft::caffe2 {

Translation::Translation(Model& target, const OpRegistry& registry)
    : Builder(target.graph()), inference_(target, registry) {
  target.set_ir_version(kExportIrVersion);
  target.opsets().Set(kOnnxDomain, kExportOpset);
  target.info().producer_name = "caffe2";
  inference_.Begin(target.graph());
}

Value* Translation::Find(const Value& blob) const {
  const auto found = values_.find(&blob);
  return found != values_.end() ? found->second : nullptr;
}

Value& Translation::ValueOf(const Value& blob) {
  Value*& value = values_[&blob];
  if (value != nullptr) return *value;
  if (const Tensor* constant = blob.constant()) {
    value = &graph().AddInitializer(model().ImportTensor(*constant), blob.name());
  } else {
    value = &graph().AddInput(blob.name());
    if (blob.is_input() && blob.declared_type() != nullptr)
      Access::SetType(*value, types().Import(*blob.declared_type()));
  }
  return *value;
}

void Translation::Assume(Value& input, ElementType element, Dims dims) {
  if (!input.is_input()) return;
  const Type& known = input.type();
  if (known.element() != ElementType::kUndefined) element = known.element();
  Access::SetType(input, types().Tensor(element, known.has_rank() ? known.dims() : dims));
}

Dim Translation::NewSequence() {
  std::string name;
  do {
    name = StrCat("num_indices_", num_sequences_++);
  } while (types().HasSymbol(name));
  return types().Symbol(name);
}

void Translation::Added(Node& node) {
  inference_.Infer(node);
  conflict_.Update(inference_.ConflictAt(node));
}

absl::Status Translation::Translate(const Node& op) {
  const Translator* translator = TranslatorOf(TypeOf(op));
  if (translator == nullptr) return Unsupported("graft does not know the operator");
  const OpView view(op, *this);
  if (view.num_inputs() < translator->min_inputs || view.num_inputs() > translator->max_inputs ||
      op.output() == nullptr) {
    return Unsupported("it has ", view.num_inputs(), " inputs and ", NumListedOutputs(op),
                       " outputs");
  }
  if (translator->deduce != nullptr) translator->deduce(view);
  for (Value* input : view.Inputs()) {
    if (!input->type().has_rank()) {
      return absl::FailedPreconditionError(
          StrCat("the shape of ", Quoted(input->name()), " is unknown"));
    }
    Assume(*input, ElementType::kFloat, {});
  }
  conflict_ = absl::OkStatus();
  absl::Status status = translator->translate(view);
  status.Update(conflict_);
  for (const Value* result : op.outputs()) {
    if (status.ok() && result != nullptr && !result->is_unused() && Find(*result) == nullptr) {
      status = Unsupported("its output ", result->index(), " is read, and has no equivalent");
    }
  }
  if (!status.ok()) {
    for (const Value* result : op.outputs()) values_.erase(result);
  }
  return status;
}

std::vector<Value*> OpView::Inputs() const {
  std::vector<Value*> inputs(num_inputs());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = In(i);
  return inputs;
}

IntList OpView::Ints(std::string_view name) const {
  const absl::Span<const int64_t> ints = op_.Ints(name);
  return {ints.begin(), ints.end()};
}

absl::StatusOr<int> OpView::Axis(std::string_view name, int64_t fallback, int rank) const {
  const std::optional<int> axis = NormalizeAxis(Int(name, fallback), rank);
  if (!axis)
    return Invalid("its ", name, " ", Int(name, fallback), " is out of range for rank ", rank);
  return *axis;
}

absl::Status OpView::Result(Value* value, size_t index) const {
  const Value* blob = op_.output(index);
  if (blob == nullptr) return absl::OkStatus();
  if (value->name().empty()) value->set_name(blob->name());
  if (value->producer() != nullptr && value->producer()->name().empty())
    value->producer()->set_name(op_.name());
  out_.Bind(*blob, *value);
  return absl::OkStatus();
}

const Translator* TranslatorOf(std::string_view type) {
  for (const absl::Span<const Translator> table :
       {LayerTranslators(), ArithmeticTranslators(), MovementTranslators(), SparseTranslators()}) {
    for (const Translator& translator : table) {
      if (translator.type == type) return &translator;
    }
  }
  return nullptr;
}

}  // namespace graft::caffe2
