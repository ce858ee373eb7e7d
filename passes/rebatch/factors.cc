#include "graft/passes/rebatch/factors.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"

namespace graft::rebatch {
namespace {

constexpr int kMaxProducersVisited = 64;
constexpr uint64_t kBlockBytes = uint64_t{1} << 16;

bool TensorRepeats(const Tensor& tensor, int64_t offset, int64_t size) {
  const int bits = BitsOf(tensor.element());
  if (tensor.count() == 0 || bits == 0 || bits % 8 != 0) return false;
  const uint64_t group = tensor.byte_size() / static_cast<uint64_t>(offset);
  const uint64_t copy = group / static_cast<uint64_t>(size);
  std::vector<char> here(std::min(group - copy, kBlockBytes));
  std::vector<char> next(here.size());
  // A group equals itself shifted by one copy.
  for (uint64_t start = 0; start < tensor.byte_size(); start += group) {
    for (uint64_t done = 0; done < group - copy; done += here.size()) {
      const size_t length = std::min<uint64_t>(here.size(), group - copy - done);
      if (!tensor.Read(start + done, {here.data(), length}).ok() ||
          !tensor.Read(start + done + copy, {next.data(), length}).ok() ||
          std::memcmp(here.data(), next.data(), length) != 0) {
        return false;
      }
    }
  }
  return true;
}

class RepeatFinder {
 public:
  RepeatFinder(Sweep& sweep, int64_t size) : sweep_(sweep), math_(sweep.math()), size_(size) {}

  bool Repeats(const Value& value, Dim offset) {
    const Dims dims = sweep_.Old(value).dims();
    const Places places = PlacesAt(math_, dims, offset, size_);
    if (places.empty() || --budget_ < 0) return false;
    if (const Tensor* tensor = value.constant()) {
      return offset.is_number() && TensorRepeats(*tensor, offset.number(), size_);
    }
    const Node* node = value.producer();
    if (node == nullptr || node->is_opaque()) return false;
    const Place place = places[0];
    const auto broadcasts = [&](const Use& use) {
      return use.value() == nullptr || RepeatsOnceBroadcast(*use.value(), dims.size(), place);
    };
    if (sweep_.SchemaOf(*node)->Has(kElementwise)) {
      return std::all_of(node->operands().begin(), node->operands().end(), broadcasts);
    }
    if (HasTrait(*node, kQuantizing)) {
      return QuantizeOp(*node).scale()->type().count() == 1 && Repeats(*node->input(0), offset);
    }
    if (HasTrait(*node, kReshaping | kPointwise)) return Repeats(*node->input(0), offset);
    switch (node->op()) {
      case Op::kConstantOfShape:
        return true;
      case Op::kExpand:
        return broadcasts(node->operands()[ExpandOp::kData]);
      case Op::kTile: {
        const Dim copies = math_.ExactDiv(dims[place.axis], OldDim(*node->input(0), place.axis));
        return !math_.ExactDiv(copies, math_.Mul(place.outer, size_)).is_unknown();
      }
      case Op::kGather:
        return GatherRepeats(GatherOp(*node), dims.size(), place, offset);
      case Op::kSlice:
        return ProvablyEqual(OldDim(*node->input(0), place.axis), size_) &&
               broadcasts(node->operands()[SliceOp::kData]);
      default:
        return false;
    }
  }

 private:
  Dim OldDim(const Value& value, int axis) const { return sweep_.Old(value).dim(axis); }

  bool RepeatsOnceBroadcast(const Value& operand, size_t rank, Place place) {
    const Type& type = sweep_.Old(operand);
    if (!type.has_rank()) return false;
    place.axis -= static_cast<int>(rank) - type.rank();
    return place.axis < 0 || type.dim(place.axis).Is(1) ||
           Repeats(operand, OffsetOf(math_, type.dims(), place));
  }

  // Rows of a table by repeated indices, as for position embeddings.
  bool GatherRepeats(const GatherOp& gather, size_t rank, Place place, Dim offset) {
    if (gather.axis() != 0) return false;
    return place.axis < sweep_.Old(*gather.indices()).rank()
               ? Repeats(*gather.indices(), offset)
               : RepeatsOnceBroadcast(*gather.data(), rank, place);
  }

  Sweep& sweep_;
  DimMath math_;
  int64_t size_;
  int budget_ = kMaxProducersVisited;
};

}  // namespace

Dim OffsetOf(DimMath math, Dims dims, Place place) {
  return math.Mul(math.Product(dims.first(static_cast<size_t>(place.axis))), place.outer);
}

Places PlacesAt(DimMath math, Dims dims, Dim offset, Dim size) {
  Places places;
  Dim outer = offset;
  for (size_t axis = 0; axis < dims.size() && !outer.is_unknown(); ++axis) {
    if (outer.Is(0) || dims[axis].Is(0)) return {};
    if (!math.ExactDiv(dims[axis], math.Mul(outer, size)).is_unknown()) {
      places.push_back({static_cast<int>(axis), outer});
    }
    outer = math.ExactDiv(outer, dims[axis]);
  }
  return places;
}

bool Repeats(Sweep& sweep, const Value& value, Dim offset, int64_t size) {
  return size == 1 || RepeatFinder(sweep, size).Repeats(value, offset);
}

}  // namespace graft::rebatch
