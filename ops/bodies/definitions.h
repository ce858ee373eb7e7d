// The bodies that depend on a node's types or attributes.

#ifndef GRAFT_OPS_BODIES_DEFINITIONS_H_
#define GRAFT_OPS_BODIES_DEFINITIONS_H_

#include "absl/status/statusor.h"
#include "graft/ir/status.h"
#include "graft/ops/bodies/bodies.h"

namespace graft::internal {

using Expansion = absl::StatusOr<Results>;

inline absl::Status UnknownElement() { return Invalid("its element type is unknown"); }
inline absl::Status UnknownRank() { return Invalid("the rank of its input is unknown"); }

// attention.cc
Expansion ExpandAttention(const Node& node, const Formula& f);
Expansion ExpandCausalConvWithState(const Node& node, const Formula& f);
Expansion ExpandLinearAttention(const Node& node, const Formula& f);
Expansion ExpandMultiHeadAttention(const Node& node, const Formula& f);
Expansion ExpandRotaryEmbedding(const Node& node, const Formula& f);

// reductions.cc
Expansion ExpandGroupNormalization(const Node& node, const Formula& f);
Expansion ExpandLayerNormalization(const Node& node, const Formula& f);
Expansion ExpandNegativeLogLikelihoodLoss(const Node& node, const Formula& f);
Expansion ExpandReduction(const Node& node, const Formula& f);
Expansion ExpandRmsNormalization(const Node& node, const Formula& f);
Expansion ExpandSoftmax(const Node& node, const Formula& f);
Expansion ExpandSoftmaxCrossEntropyLoss(const Node& node, const Formula& f);

// tensors.cc
Expansion ExpandAffineGrid(const Node& node, const Formula& f);
Expansion ExpandBernoulli(const Node& node, const Formula& f);
Expansion ExpandCastLike(const Node& node, const Formula& f);
Expansion ExpandCenterCropPad(const Node& node, const Formula& f);
Expansion ExpandClip(const Node& node, const Formula& f);
Expansion ExpandRange(const Node& node, const Formula& f);
Expansion ExpandSequenceMap(const Node& node, const Formula& f);
Expansion ExpandShrink(const Node& node, const Formula& f);
Expansion ExpandWindow(const Node& node, const Formula& f);

}  // namespace graft::internal

#endif  // GRAFT_OPS_BODIES_DEFINITIONS_H_
