// Choosing a model's IR version.

#ifndef GRAFT_PASSES_IR_VERSION_H_
#define GRAFT_PASSES_IR_VERSION_H_

#include <cstdint>

#include "absl/status/status.h"
#include "graft/ir/model.h"

namespace graft {

// Sets the IR version, from 3 to 13, or names what in the model needs a newer one. Initializers
// that are constants at version 3 stay constants: above it they stop being inputs. Linear.
absl::Status SetIrVersion(Model& model, int64_t version);

// Raises the IR version, if need be, to what the content needs and the standard opsets came with.
void RaiseIrVersion(Model& model);

// Lowers it to that, but to 3 only if no initializer would have to become an input.
void LowerIrVersion(Model& model);

}  // namespace graft

#endif  // GRAFT_PASSES_IR_VERSION_H_
