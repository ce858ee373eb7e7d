#include "graft/ops/bodies/formula.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "graft/ops/dim_numbers.h"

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

}  // namespace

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
  return Attribute::OfGraph(Attr::kBody, body);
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
  const Attribute start = Attribute::Int(Attr::kStart, axis);
  if (axis == -1 || axis == kToTheEnd) return (*this)(Op::kShape, {x}, {start});
  return (*this)(Op::kShape, {x}, {Attribute::Int(Attr::kEnd, axis + 1), start});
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
  const std::optional<IntList> sizes = ConstantInts(shape);
  const bool may_hold_zero = !sizes || std::count(sizes->begin(), sizes->end(), 0) > 0;
  if (!may_hold_zero || final_opset_ < kAllowZeroSince) return (*this)(Op::kReshape, {x, shape});
  return (*this)(Op::kReshape, {x, shape}, {Attribute::Int(Attr::kAllowzero, 1)});
}

Value* Formula::PadTo(Value* x, Value* length, double filler) const {
  const Formula& f = *this;
  Value* missing = f(Op::kSub, {length, Extent(x, -1)});
  if (ConstantInt(missing) == 0) return x;
  return f(Op::kPad, {x, Concat({List({0}), missing}), Like(x, filler), List({-1})});
}

}  // namespace graft::internal
