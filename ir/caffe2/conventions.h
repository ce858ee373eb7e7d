// How a Caffe2 net lies in the IR.
//
// A predict net is the main graph, and its operators are nodes of kCaffe2Domain. Each read is of
// the latest write, and a value's name is its blob's, so that many values may share one.
//
// A blob that is read before it is written, or that the init net writes, is an input. One that the
// init net fills with given data also has an initializer. The IR version is 3, which makes that a
// constant, unless the predict net writes the blob too: then it is state, and is pinned.
//
// A node's inputs are those that the operator lists, a null, its control inputs, a null, and the
// reads that it does not list. Its results are those that it lists, a null, and the writes that it
// does not. Nulls at the end are left out.
//
// The nets of If and While are subgraphs with an output for each blob that they write, under the
// blob's name. The node reads the earlier value of each such blob, and has a result for it.

#ifndef GRAFT_IR_CAFFE2_CONVENTIONS_H_
#define GRAFT_IR_CAFFE2_CONVENTIONS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "graft/ir/model.h"

namespace graft::caffe2 {

// Flags in the rider of an input.
inline constexpr uint32_t kIsListed = 1 << 0;  // In `external_input`.
inline constexpr uint32_t kIsWeight = 1 << 1;  // The init net writes it, and no caller feeds it.
// Of a node, an argument or a graph.
inline constexpr uint32_t kHasEmptyName = 1 << 0;
inline constexpr uint32_t kHasNoName = 1 << 1;
inline constexpr uint32_t kHasNoType = 1 << 2;
// Of an argument whose rider holds a net that is no subgraph.
inline constexpr uint32_t kHoldsNet = 1 << 3;
// Of a subgraph whose rider lists blobs by names that they no longer have.
inline constexpr uint32_t kWasRenamed = 1 << 4;
// Of a main graph that gets the argument `input_shape_info`, from its inputs' declared types.
inline constexpr uint32_t kDeclaresShapes = 1 << 5;

// The entry of a model's metadata that repeats the net's argument of this name.
inline constexpr std::string_view kModelIdKey = "model_id";

uint32_t FlagsOf(const Rider& rider);
Rider WithFlag(const Rider& rider, uint32_t flag, bool value);

template <typename Holder>
bool HasFlag(const Holder& holder, uint32_t flag) {
  return (FlagsOf(holder.rider()) & flag) != 0;
}

template <typename Holder>
void SetFlag(Holder& holder, uint32_t flag, bool value = true) {
  holder.set_rider(WithFlag(holder.rider(), flag, value));
}

// An input that the net neither lists nor gets from the init net.
inline bool IsImplicit(const Value& value) {
  return value.is_input() && FlagsOf(value.rider()) == 0;
}
inline bool IsWeight(const Value& value) { return value.is_input() && HasFlag(value, kIsWeight); }
inline std::string_view TypeOf(const Node& op) { return op.op_name().type; }

inline size_t NumListedInputs(const Node& op) {
  size_t count = 0;
  while (op.input(count) != nullptr) ++count;
  return count;
}

inline size_t NumListedOutputs(const Node& op) {
  size_t count = 0;
  while (op.output(count) != nullptr) ++count;
  return count;
}

inline void StartEmptyNet(Model& model) {
  model.set_dialect(Model::Dialect::kCaffe2);
  model.set_ir_version(3);
  model.opsets().Set(kCaffe2Domain, 1);
}

}  // namespace graft::caffe2

#endif  // GRAFT_IR_CAFFE2_CONVENTIONS_H_
