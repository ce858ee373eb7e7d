// A small back end: it claims the nodes that it can run, and is handed each part to compile.
//
//   ./bazelw run //examples:backend -- MODEL.onnx CUT.onnx

#include <cstdio>
#include <string>

#include "graft/io/io.h"
#include "graft/ir/status.h"
#include "graft/passes/partition/partition.h"

namespace {

using graft::Op;

// Products with constant weights, and a few activations, on floats.
bool CanRun(const graft::Node& node) {
  const graft::Value* result = node.output();
  if (result == nullptr || result->type().element() != graft::ElementType::kFloat) return false;
  if (node.Is(Op::kConv) || node.Is(Op::kGemm) || node.Is(Op::kMatMul)) {
    return node.input(1)->constant() != nullptr;
  }
  return node.Is(Op::kAdd) || node.Is(Op::kMul) || node.Is(Op::kRelu) || node.Is(Op::kSigmoid);
}

// A real back end would generate code here. Every shape is static, so memory can be planned now.
absl::Status Compile(const graft::Part& part, graft::Model& standalone) {
  uint64_t weight_bytes = 0;
  for (const graft::Value& weight : standalone.graph().initializers()) {
    weight_bytes += weight.initializer()->byte_size();
  }
  std::string line = graft::StrCat(part.name, ": ", part.num_nodes, " nodes, ", weight_bytes,
                                   " bytes of weights, takes");
  for (const graft::Part::Port& input : part.inputs) graft::StrAppend(line, " ", input.type);
  std::puts(line.c_str());
  return absl::OkStatus();
}

absl::Status Run(const std::string& in, const std::string& out) {
  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<graft::Model> model, graft::Load(in));
  graft::PartitionOptions options;
  options.is_supported = CanRun;
  options.on_part = Compile;
  options.min_ops = 2;
  options.max_batch_size = 8;
  GRAFT_RETURN_IF_ERROR(graft::Partition(*model, options).status());
  return graft::Save(*model, out);
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 3 ? Run(argv[1], argv[2]) : graft::Invalid("usage: backend IN OUT");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
