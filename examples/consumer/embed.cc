// Optimizes the model on standard input in memory, with a rule of our own, to standard output.

#include <iostream>
#include <iterator>
#include <string>
#include <utility>

#include "acme.h"
#include "graft/io/io.h"
#include "graft/ir/status.h"
#include "graft/passes/optimize.h"

absl::StatusOr<std::string> Rewrite(std::string bytes) {
  graft::OpRegistry registry = graft::DefaultRegistry();
  GRAFT_RETURN_IF_ERROR(registry.Register(acme::kSquare));
  graft::OptimizeOptions options;
  options.registry = &registry;
  options.extra_rules = {{"acme", acme::kRules}};

  GRAFT_ASSIGN_OR_RETURN(auto model, graft::LoadFromBytes(std::move(bytes)));
  GRAFT_RETURN_IF_ERROR(graft::Optimize(*model, options).status());
  return graft::SaveToBytes(*model);
}

int main() {
  const absl::StatusOr<std::string> result = Rewrite({std::istreambuf_iterator(std::cin), {}});
  if (!result.ok()) {
    std::cerr << result.status().message() << "\n";
    return 1;
  }
  return std::cout << *result << std::flush ? 0 : 1;
}
