#include "graft/passes/ir_version.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "graft/ir/access.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

constexpr int64_t kOldestVersion = 3;  // The first with opset imports.
constexpr int64_t kNewestVersion = 13;

// The IR version of the ONNX release that brought `opset`.
int64_t VersionOfOpset(int64_t opset) {
  constexpr int64_t kLastOpsets[] = {8, 9, 10, 11, 14, 18, 20, 22, 23, 24};
  int64_t version = kOldestVersion;
  for (const int64_t last : kLastOpsets) version += opset > last ? 1 : 0;
  return version;
}

// Likewise for `ai.onnx.ml`.
int64_t VersionOfMlOpset(int64_t opset) {
  constexpr int64_t kVersions[] = {kOldestVersion, 6, 8, 9, 10};
  return kVersions[std::clamp<int64_t>(opset, 1, std::size(kVersions)) - 1];
}

int64_t VersionOfImports(const Opsets& opsets) {
  constexpr int64_t kTrainingSince = 7;
  const bool trains = opsets.VersionOf("ai.onnx.preview.training") > 0;
  return std::max({VersionOfOpset(opsets.VersionOf(kOnnxDomain)),
                   VersionOfMlOpset(opsets.VersionOf(kMlDomain)),
                   trains ? kTrainingSince : kOldestVersion});
}

int64_t VersionOf(ElementType element) {
  if (element >= ElementType::kUint2) return 13;
  if (element >= ElementType::kFloat8E8M0) return 12;
  if (element >= ElementType::kFloat4E2M1) return 11;
  if (element >= ElementType::kUint4) return 10;
  if (element >= ElementType::kFloat8E4M3Fn) return 9;
  return element == ElementType::kBfloat16 ? 4 : kOldestVersion;
}

// Finds the content that needs the newest IR version. Documentation and metadata do not count,
// since an older reader skips them.
class Needs {
 public:
  explicit Needs(const Model& model) {
    for (const Function* function : model.functions()) Visit(*function);
    ForEachGraph(model, [&](Graph& graph) { Visit(graph); });
  }

  int64_t version() const { return version_; }
  const std::string& cause() const { return cause_; }

 private:
  template <typename Cause>
  void Need(int64_t version, const Cause& cause) {
    if (version <= version_) return;
    version_ = version;
    cause_ = cause();
  }

  void Visit(const Function& function) {
    const std::string name = StrCat("function ", Quoted(function.name().type));
    Need(8, [&] { return StrCat(name, ", unless it is inlined,"); });
    if (!function.defaults().empty()) Need(9, [&] { return StrCat("a default of ", name); });
    if (!function.name().overload.empty()) Need(10, [&] { return StrCat("overloaded ", name); });
  }

  void Visit(const Graph& graph) {
    for (const Value* input : graph.inputs()) {
      Visit(*input);
      if (input->initializer() != nullptr && graph.model().ir_version() > kOldestVersion) {
        Need(4, [&] { return StrCat("the overridable initializer ", Quoted(input->name())); });
      }
    }
    for (const Value& initializer : graph.initializers()) {
      Visit(initializer);
      Visit(*initializer.initializer(), initializer.name());
    }
    for (size_t i = 0; i < graph.num_outputs(); ++i) {
      Visit(graph.port(i).declared_type, graph.port(i).name);
    }
    for (const Node& node : graph.nodes()) Visit(node);
  }

  void Visit(const Node& node) {
    for (const Value* result : node.outputs()) {
      if (result != nullptr) Visit(*result);
    }
    const std::string_view name = node.output() != nullptr ? node.output()->name() : node.name();
    if (!node.op_name().overload.empty()) Need(10, [&] { return Describe(node); });
    for (const Attribute& attribute : node.attributes()) {
      for (const Tensor* tensor : attribute.tensors()) Visit(*tensor, name);
      for (const Type* type : attribute.types()) Visit(type, name);
      const Attr key = attribute.key();
      if (node.op() != Op::kOther && attribute.i() < kNumElementTypes &&
          (key == Attr::kTo || key == Attr::kDtype || key == Attr::kOutputDtype)) {
        Visit(static_cast<ElementType>(attribute.i()), name);
      }
    }
  }

  void Visit(const Value& value) {
    Visit(value.declared_type(), value.name());
    if (value.is_pinned()) {
      Need(std::min<int64_t>(value.model().ir_version(), 7),
           [&] { return StrCat("the training or annotation that names ", Quoted(value.name())); });
    }
  }

  void Visit(const Tensor& tensor, std::string_view name) {
    Visit(tensor.element(), name);
    if (tensor.is_sparse()) Need(6, [&] { return StrCat("the sparse tensor ", Quoted(name)); });
  }

  void Visit(const Type* type, std::string_view name) {
    for (; type != nullptr && !type->is_unknown(); type = &type->inner()) {
      Visit(type->element(), name);
      if (type->kind() == Type::Kind::kOptional || type->kind() == Type::Kind::kSparseTensor) {
        Need(8, [&] { return StrCat("the type of ", Quoted(name)); });
      }
    }
  }

  void Visit(ElementType element, std::string_view name) {
    Need(VersionOf(element), [&] { return StrCat("the ", NameOf(element), " of ", Quoted(name)); });
  }

  int64_t version_ = kOldestVersion;
  std::string cause_;
};

void Apply(Model& model, int64_t version) {
  if (version == model.ir_version()) return;
  if (model.ir_version() <= kOldestVersion && version > kOldestVersion) {
    ForEachGraph(model, [](Graph& graph) {
      graph.RemoveInputsIf([](const Value& input) { return input.initializer() != nullptr; });
    });
  }
  if (model.opsets().imports.empty()) model.opsets().Set(kOnnxDomain, 1);  // Implied before 3.
  model.set_ir_version(version);
  if (version == kOldestVersion)
    Access::SetSettled(model, false);  // Initializers must become inputs.
}

int64_t FittingVersion(const Model& model) {
  return std::max(Needs(model).version(), VersionOfImports(model.opsets()));
}

}  // namespace

absl::Status SetIrVersion(Model& model, int64_t version) {
  if (version == model.ir_version()) return absl::OkStatus();
  if (version < kOldestVersion || version > kNewestVersion) {
    return absl::NotFoundError(
        StrCat("IR version ", version, " is not one of ", kOldestVersion, " to ", kNewestVersion));
  }
  if (const Needs needs(model); version < std::min(needs.version(), model.ir_version())) {
    return Invalid("cannot set IR version ", version, ": ", needs.cause(), " needs ",
                   needs.version());
  }
  Apply(model, version);
  return absl::OkStatus();
}

void RaiseIrVersion(Model& model) {
  Apply(model, std::max(model.ir_version(), FittingVersion(model)));
}

void LowerIrVersion(Model& model) {
  const int64_t floor = model.graph().num_initializers() > 0 ? 4 : kOldestVersion;
  Apply(model, std::min(model.ir_version(), std::max(floor, FittingVersion(model))));
}

}  // namespace graft
