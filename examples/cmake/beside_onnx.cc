// graft in a program that also links onnx and libprotobuf: onnx makes a model and checks what graft
// makes of it.

#include <onnx/checker.h>
#include <onnx/defs/parser.h>

#include <iostream>
#include <string>

#include "graft/io/io.h"
#include "graft/ir/status.h"
#include "graft/passes/optimize.h"

constexpr char kModel[] = R"(
  <ir_version: 8, opset_import: ["": 17]>
  twins (float[2] x) => (float[2] y) {
    a = Sin(x)
    b = Sin(x)
    y = Add(a, b)
  })";

absl::Status Optimize(onnx::ModelProto& proto) {
  GRAFT_ASSIGN_OR_RETURN(auto model, graft::LoadFromBytes(proto.SerializeAsString()));
  GRAFT_RETURN_IF_ERROR(graft::Optimize(*model).status());
  GRAFT_ASSIGN_OR_RETURN(const std::string bytes, graft::SaveToBytes(*model));
  return proto.ParseFromString(bytes) ? absl::OkStatus() : graft::Invalid("not a ModelProto");
}

int main() {
  onnx::ModelProto proto;
  if (!onnx::OnnxParser::Parse(proto, kModel).IsOK()) return 1;
  const int before = proto.graph().node_size();
  if (const absl::Status status = Optimize(proto); !status.ok()) {
    std::cerr << status.message() << "\n";
    return 1;
  }
  onnx::checker::check_model(proto);
  std::cout << before << " nodes, then " << proto.graph().node_size() << "\n";
}
