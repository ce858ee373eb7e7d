// Random models for tests of formats and of the IR.

#ifndef GRAFT_TESTS_PROPERTIES_RANDOM_MODEL_H_
#define GRAFT_TESTS_PROPERTIES_RANDOM_MODEL_H_

#include <cstdint>
#include <memory>

#include "graft/ir/model.h"

namespace graft::testing {

// A small, settled model that passes Verify but means nothing. It draws on all that every format
// can carry: each kind of type, tensor and attribute, nested graphs, functions, absent operands and
// awkward names. The same seed gives the same model everywhere.
std::unique_ptr<Model> RandomModel(uint64_t seed);

}  // namespace graft::testing

#endif  // GRAFT_TESTS_PROPERTIES_RANDOM_MODEL_H_
