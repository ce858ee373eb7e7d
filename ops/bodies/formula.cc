#include "graft/ops/bodies/formula.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "graft/ops/dim_math.h"
#include "graft/ops/infer/dim_numbers.h"

namespace graft::internal {
namespace {

constexpr int64_t kAllowZeroSince = 14;
constexpr int64_t kMaxFoldedElements = 8;
constexpr int64_t kMaxListedIota = 64;

bool IsPlainFloat(ElementType type) {
  return type == ElementType::kFloat || type == ElementType::kDouble ||
         type == ElementType::kFloat16 || type == ElementType::kBfloat16;
}

// A Cast to `type` gives what TensorOfNumbers makes of `number`.
bool CanHold(ElementType type, double number) {
  if (IsPlainFloat(type)) return true;
  if (type == ElementType::kBool) return number == 0 || number == 1;
  if (!IsInteger(type) || BitsOf(type) < 8 || number != std::floor(number)) return false;
  const double bound = std::ldexp(1, std::min(BitsOf(type), 32) - 1);
  return number < bound && number >= (IsSignedInteger(type) ? -bound : 0);
}

// No element of this list of sizes is ever 0.
bool HasNoZero(const Value* sizes) {
  if (const std::optional<IntList> numbers = ConstantInts(sizes)) {
    return std::count(numbers->begin(), numbers->end(), 0) == 0;
  }
  const Contents* contents = sizes->contents();
  return contents != nullptr && std::all_of(contents->elements.begin(), contents->elements.end(),
                                            [](Dim size) { return LowerBound(size) > 0; });
}

}  // namespace

double LargestFinite(ElementType type) {
  if (type == ElementType::kFloat16) return 65504;
  if (type == ElementType::kBfloat16) return 0x1.FEp127;
  if (type == ElementType::kDouble) return std::numeric_limits<double>::max();
  return std::numeric_limits<float>::max();
}

Value* Formula::operator()(Op op, Inputs inputs, Attributes attributes) const {
  Value* result = builder_.Add(op, inputs, attributes);
  const Type& type = result->type();
  if (result->contents() == nullptr || type.element() != ElementType::kInt64 || type.rank() > 1 ||
      !type.is_static()) {
    return result;
  }
  const std::optional<IntList> numbers = NumbersIn(result->contents()->elements);
  if (!numbers) return result;
  return type.rank() == 0 ? Int(numbers->front()) : List(*numbers);
}

Attribute Formula::Body(std::string_view name, absl::FunctionRef<void(Graph&)> fill) const {
  Graph& body = position_.graph().NewSubgraph();
  body.set_name(name);
  builder_.InsertBefore(body.return_node());
  fill(body);
  builder_.InsertBefore(position_);
  return attr::Body(body);
}

Value* Formula::Like(Value* like, double element) const {
  const bool is_float = static_cast<float>(element) == element;
  return CastLike(builder_.Scalar(is_float ? ElementType::kFloat : ElementType::kDouble, element),
                  like);
}

Value* Formula::Cast(Value* x, ElementType to) const {
  if (ElementOf(x) == to) return x;
  const Tensor* constant = x->constant();
  if (constant != nullptr && constant->count() <= kMaxFoldedElements) {
    const std::optional<NumberList> numbers = NumbersOf(*constant);
    const auto fits = [&](double number) { return CanHold(to, number); };
    if (numbers && CanHold(to, 0) && std::all_of(numbers->begin(), numbers->end(), fits)) {
      return builder_.Constant(TensorOfNumbers(builder_.model(), to, constant->dims(), *numbers));
    }
  }
  return builder_.Cast(x, to);
}

Value* Formula::CastLike(Value* x, Value* like) const {
  if (ElementOf(like) == ElementType::kUndefined) return builder_.Add(Op::kCastLike, {x, like});
  return Cast(x, ElementOf(like));
}

Value* Formula::Extent(Value* x, int64_t axis) const {
  if (const Dim dim = x->type().dim(axis); dim.is_number()) return List({dim.number()});
  const Attribute start = attr::Start(axis);
  if (axis == -1 || axis == kToTheEnd) return (*this)(Op::kShape, {x}, {start});
  return (*this)(Op::kShape, {x}, {attr::End(axis + 1), start});
}

Value* Formula::Volume(Value* x, int64_t first) const {
  const Formula& f = *this;
  if (x->type().rank() <= first) {
    Value* extents = f(Op::kShape, {x}, {attr::Start(first)});
    return Reduce(Op::kReduceProd, Concat({extents, List({1})}), nullptr, true);
  }
  Value* volume = Extent(x, first);
  for (int64_t axis = first + 1; axis < x->type().rank(); ++axis) {
    volume = f(Op::kMul, {volume, Extent(x, axis)});
  }
  return volume;
}

Value* Formula::Iota(Value* count) const {
  if (const int64_t size = ConstantInt(count).value_or(-1); size >= 0 && size <= kMaxListedIota) {
    IntList numbers(size);
    std::iota(numbers.begin(), numbers.end(), 0);
    return List(numbers);
  }
  return builder_.Add(Op::kRange, {Int(0), Squeeze(count, {0}), Int(1)});
}

Value* Formula::Reshape(Value* x, Value* shape) const {
  // An older opset pays for `allowzero` with a test at run time, unless the data is plainly empty.
  const bool allows_zero = final_opset_ >= kAllowZeroSince || exact_ ||
                           shape->constant() != nullptr || x->type().count() == 0;
  if (HasNoZero(shape) || !allows_zero) return (*this)(Op::kReshape, {x, shape});
  return (*this)(Op::kReshape, {x, shape}, {attr::Allowzero(true)});
}

Value* Formula::ReshapeTail(Value* x, int64_t num_kept, Value* tail) const {
  const Formula& f = *this;
  if (HasNoZero(tail)) return f(Op::kReshape, {x, Concat({List(IntList(num_kept, 0)), tail})});
  return Reshape(x, Concat({f(Op::kShape, {x}, {attr::End(num_kept)}), tail}));
}

Value* Formula::Regroup(Value* x, Ints shape) const {
  const Formula& f = *this;
  const int64_t num_kept = std::count(shape.begin(), shape.end(), 0);
  bool may_keep_zero = false;
  for (int64_t axis = 0; axis < num_kept; ++axis) {
    may_keep_zero = may_keep_zero || LowerBound(x->type().dim(axis)) < 1;
  }
  if (!may_keep_zero || std::count(shape.begin(), shape.end(), -1) == 0) {
    return f(Op::kReshape, {x, List(shape)});
  }
  // Reshape cannot work out a -1 beside an extent of 0.
  const Ints tail = shape.subspan(num_kept);
  Value* rest = Volume(x, num_kept);
  for (const int64_t size : tail) {
    if (size > 1) rest = f(Op::kDiv, {rest, Int(size)});
  }
  absl::InlinedVector<Value*, 4> sizes;
  for (const int64_t size : tail) sizes.push_back(size == -1 ? rest : List({size}));
  return ReshapeTail(x, num_kept, sizes.size() == 1 ? rest : Concat(sizes));
}

Value* Formula::PadTo(Value* x, Value* length, double filler) const {
  const Formula& f = *this;
  Value* missing = f(Op::kSub, {length, Extent(x, -1)});
  if (ConstantInt(missing) == 0) return x;
  return f(Op::kPad, {x, Concat({List({0}), missing}), Like(x, filler), List({-1})});
}

}  // namespace graft::internal
