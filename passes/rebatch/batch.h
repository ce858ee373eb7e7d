// Gives a model another batch size, so that each sample gets the results that it got before.

#ifndef GRAFT_PASSES_REBATCH_BATCH_H_
#define GRAFT_PASSES_REBATCH_BATCH_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "graft/passes/rebatch/sweep.h"

namespace graft::rebatch {

// What becomes of a Shape or Size node that sees the batch.
enum class SizeReading {
  kLive,    // It gives the new size.
  kFrozen,  // It gives the old one, and its readers are repaired like those of a constant.
};

struct BatchReport {
  bool has_edited = false;
  // Each names the first such node, or is empty.
  std::string mixing;
  std::string doubt;
  size_t num_batched_outputs = 0;
};

// All `changes` have the same two sizes, and each is of another input. Linear.
absl::StatusOr<BatchReport> ChangeBatch(Model& model, const OpRegistry& registry,
                                        absl::Span<const Change> changes, SizeReading reading);

}  // namespace graft::rebatch

#endif  // GRAFT_PASSES_REBATCH_BATCH_H_
