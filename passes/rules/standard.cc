#include "graft/passes/rules/standard.h"

#include "graft/passes/rules/families.h"

namespace graft {

std::vector<RuleFamily> StandardRules() {
  return {
#define GRAFT_FAMILY(name) name(),
#include "graft/passes/rules/families.inc"
#undef GRAFT_FAMILY
  };
}

}  // namespace graft
