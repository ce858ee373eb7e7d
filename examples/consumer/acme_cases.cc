#include "acme.h"
#include "graft/tests/rewrite_runner.h"

int main(int argc, char** argv) {
  graft::OpRegistry registry = graft::DefaultRegistry();
  if (!registry.Register(acme::kSquare).ok()) return 1;
  graft::OptimizeOptions options;
  options.registry = &registry;
  options.extra_rules = {{"acme", acme::kRules}};
  return graft::testing::RunRewriteCases(argc, argv, {graft::testing::OptimizeVerb(options)});
}
