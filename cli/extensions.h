// What a command of your own adds to graft's.

#ifndef GRAFT_CLI_EXTENSIONS_H_
#define GRAFT_CLI_EXTENSIONS_H_

#include <vector>

#include "graft/ops/schema.h"
#include "graft/passes/rule.h"

namespace graft::cli {

struct Extensions {
  // Tried after graft's rules. `graft passes` lists them, and every flag takes their names.
  std::vector<RuleFamily> rules;
  // Known to every verb, beside those of DefaultRegistry().
  std::vector<OpSchema> operators;
};

}  // namespace graft::cli

#endif  // GRAFT_CLI_EXTENSIONS_H_
