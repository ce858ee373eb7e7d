// Small float tensors that exporters compute shapes with. Values do not carry their elements, so
// these functions look back through a bounded number of producers.

#ifndef GRAFT_OPS_INFER_FLOAT_CONTENTS_H_
#define GRAFT_OPS_INFER_FLOAT_CONTENTS_H_

#include <optional>

#include "graft/ir/constants.h"

namespace graft::internal {

// Null unless the producer is a known operator with a first input and attributes of its own.
const Node* PlainProducer(const Value& value);
// It gives the elements of its first input, in their order.
bool KeepsElements(Op op);

// The elements of a small tensor, if they are the same numbers in every run.
std::optional<NumberList> KnownNumbers(const Value& value);

// The elements of a small float tensor after a Cast to int64; unknown where that is not provable.
std::optional<DimList> TruncatedElements(const Value& value);

}  // namespace graft::internal

#endif  // GRAFT_OPS_INFER_FLOAT_CONTENTS_H_
