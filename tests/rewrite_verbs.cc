// The program that runs graft's own rewrite tests, and the verbs that they may name.

#include <vector>

#include "graft/tests/rewrite_runner.h"

namespace graft::testing {
namespace {

std::vector<Verb> Verbs() {
  return {
      OptimizeVerb(),
  };
}

}  // namespace
}  // namespace graft::testing

int main(int argc, char** argv) {
  return graft::testing::RunRewriteCases(argc, argv, graft::testing::Verbs());
}
