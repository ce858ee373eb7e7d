// The smallest useful program: it loads a model, inlines its functions and saves it.
//
//   ./bazelw run //examples:inline_only -- /path/to/IN.onnx /path/to/OUT.onnx

#include <cstdio>

#include "graft/io/binary.h"
#include "graft/ir/status.h"
#include "graft/passes/inline_calls.h"

namespace {

absl::Status Run(const char* in, const char* out) {
  GRAFT_ASSIGN_OR_RETURN(const auto model, graft::LoadBinaryOnnx(in));
  GRAFT_RETURN_IF_ERROR(graft::InlineCalls(*model).status());
  return graft::SaveBinaryOnnx(*model, out);
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 3 ? Run(argv[1], argv[2]) : graft::Invalid("usage: inline_only IN OUT");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
