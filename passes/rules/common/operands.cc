#include "graft/passes/rules/common/operands.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"

namespace graft {
namespace {

template <typename T>
T LoadAs(const char* bytes) {
  T element;
  std::memcpy(&element, bytes, sizeof element);
  return element;
}

std::optional<double> Decode(ElementType type, const char* bytes) {
  switch (type) {
    case ElementType::kFloat:
      return LoadAs<float>(bytes);
    case ElementType::kDouble:
      return LoadAs<double>(bytes);
    case ElementType::kFloat16:
      return Float16ToFloat(LoadAs<uint16_t>(bytes));
    case ElementType::kBfloat16:
      return Bfloat16ToFloat(LoadAs<uint16_t>(bytes));
    case ElementType::kBool:
      return bytes[0] != 0;
    case ElementType::kUint8:
      return LoadAs<uint8_t>(bytes);
    case ElementType::kInt8:
      return LoadAs<int8_t>(bytes);
    case ElementType::kUint16:
      return LoadAs<uint16_t>(bytes);
    case ElementType::kInt16:
      return LoadAs<int16_t>(bytes);
    case ElementType::kUint32:
      return LoadAs<uint32_t>(bytes);
    case ElementType::kInt32:
      return LoadAs<int32_t>(bytes);
    case ElementType::kUint64:
      return static_cast<double>(LoadAs<uint64_t>(bytes));
    case ElementType::kInt64:
      return static_cast<double>(LoadAs<int64_t>(bytes));
    default:
      return std::nullopt;
  }
}

constexpr size_t kWindow = 4096;

// Streams the elements, and stops at the first window that holds two different ones.
std::optional<double> ScanFill(const Tensor& tensor) {
  const auto width = static_cast<size_t>(BitsOf(tensor.element()) / 8);
  const uint64_t size = tensor.byte_size();
  if (width == 0 || size == 0) return std::nullopt;
  char buffer[kWindow];
  const char* window = nullptr;
  // Consecutive windows share an element.
  for (uint64_t offset = 0; window == nullptr || offset + width < size; offset += kWindow - width) {
    const size_t length = std::min<uint64_t>(kWindow, size - offset);
    window = tensor.resident() != nullptr ? tensor.resident() + offset : buffer;
    if (window == buffer && !tensor.Read(offset, {buffer, length}).ok()) return std::nullopt;
    if (std::memcmp(window, window + width, length - width) != 0) return std::nullopt;
  }
  return Decode(tensor.element(), window);
}

struct LargeFills {
  absl::flat_hash_map<const Tensor*, std::optional<double>> of;
};

std::optional<double> FillOfTensor(const Tensor& tensor, Rewriter& rewriter) {
  if (tensor.byte_size() <= kWindow) return ScanFill(tensor);
  const auto [entry, is_new] = rewriter.State<LargeFills>().of.try_emplace(&tensor);
  if (is_new) entry->second = ScanFill(tensor);
  return entry->second;
}

std::optional<double> FillOfContents(const Contents& contents) {
  if (contents.elements.empty() || !contents.elements[0].is_number()) return std::nullopt;
  const int64_t first = contents.elements[0].number();
  for (const Dim element : contents.elements) {
    if (!element.Is(first)) return std::nullopt;
  }
  return static_cast<double>(first);
}

// A number, a list, or rows of a few numbers.
bool IsListOfSizes(const Type& type) {
  constexpr int64_t kMaxSizes = 8;
  if (type.rank() <= 1) return true;
  int64_t count = 1;
  for (const Dim dim : type.dims()) {
    if (dim.is_number()) count *= std::min(dim.number(), kMaxSizes + 1);
    if (count > kMaxSizes) return false;
  }
  return type.is_static() || count > 1;
}

}  // namespace

double LargestOf(ElementType type) {
  if (type == ElementType::kFloat16) return 65504;
  if (type == ElementType::kBfloat16) return 0x1.fep127;
  if (type == ElementType::kDouble) return std::numeric_limits<double>::max();
  return std::numeric_limits<float>::max();
}

double SmallestNormalOf(ElementType type) {
  if (type == ElementType::kFloat16) return 0x1p-14;
  if (type == ElementType::kDouble) return std::numeric_limits<double>::min();
  return std::numeric_limits<float>::min();
}

bool IsAbout(double number, double wanted, ElementType type) {
  const double tolerance = type == ElementType::kFloat16 ? 2e-3 : 1e-5;
  return std::abs(number - wanted) <= tolerance * std::abs(wanted);
}

bool HasShapeOf(const Node& node, const Value& value) {
  if (ProvablySameShape(node.output()->type(), value.type())) return true;
  return std::all_of(node.operands().begin(), node.operands().end(), [&](const Use& use) {
    return use.value() == &value || BroadcastsInto(use.value()->type(), value.type());
  });
}

const char* WhyOperandMustNotShrink(const Node& node, size_t index, Rewriter& rewriter) {
  const bool is_divisor = index == 1 && (node.op() == Op::kDiv || node.op() == Op::kMod);
  Value* operand = node.input(index);
  if (is_divisor && !IsFloat(ElementOf(operand)) && operand->type().count().value_or(0) == 0 &&
      FillOf(operand, rewriter).value_or(0) == 0) {
    return "the divisor may be a 0 that is broadcast to no elements";
  }
  return WhyLayoutMatters(node, rewriter);
}

std::optional<double> FillOf(Value* value, Rewriter& rewriter) {
  if (value == nullptr) return std::nullopt;
  if (const Node* expand = value->ProducerIf(Op::kExpand)) value = expand->input(0);
  if (const Tensor* tensor = value->constant()) return FillOfTensor(*tensor, rewriter);
  if (const Node* fill = value->ProducerIf(Op::kConstantOfShape)) {
    const ConstantOfShapeOp op(*fill);
    if (!op.has_value()) return 0.0;
    return op.value() != nullptr ? FillOfTensor(*op.value(), rewriter) : std::nullopt;
  }
  return value->contents() != nullptr ? FillOfContents(*value->contents()) : std::nullopt;
}

bool MayBeSize(const Value& value) {
  constexpr size_t kMaxVisited = 24;
  constexpr size_t kMaxOperands = 2;
  absl::InlinedVector<const Value*, kMaxVisited> found = {&value};
  for (size_t next = 0; next < found.size(); ++next) {
    const Type& type = found[next]->type();
    if (!IsListOfSizes(type) || found[next]->constant() != nullptr) continue;
    if (type.element() == ElementType::kInt64 || type.element() == ElementType::kInt32) return true;
    const Node* producer = found[next]->producer();
    for (size_t i = 0; producer != nullptr && i < kMaxOperands && found.size() < kMaxVisited; ++i) {
      if (producer->input(i) != nullptr) found.push_back(producer->input(i));
    }
  }
  return false;
}

bool HasOneResult(const Node& node) {
  for (size_t i = 1; i < node.num_outputs(); ++i) {
    if (node.output(i) != nullptr) return false;
  }
  return node.output() != nullptr;
}

Value* WithData(const Node& node, absl::Span<Value* const> data, Rewriter& rewriter,
                Builder::Attributes changes) {
  absl::InlinedVector<Value*, 6> inputs(data.begin(), data.end());
  for (size_t i = data.size(); i < node.num_inputs(); ++i) inputs.push_back(node.input(i));
  return rewriter.AddLike(node, inputs, changes).output();
}

MaybeInts ReducedAxes(const Node& node) {
  return HasTrait(node, kArgReduction) ? IntList{ArgReduceOp(node).axis()} : ReduceOp(node).axes();
}

std::optional<int> FirstOfTrailingAxes(const Node& reduce) {
  const int rank = reduce.input(0)->type().rank();
  std::optional<IntList> axes = ReduceOp(reduce).axes();
  if (rank < 1 || !axes || axes->empty() || !ReduceOp(reduce).keepdims()) {
    return std::nullopt;
  }
  for (int64_t& axis : *axes) axis = NormalizeAxis(axis, rank).value_or(INT32_MIN);
  std::sort(axes->begin(), axes->end());
  const int64_t first = rank - static_cast<int64_t>(axes->size());
  for (size_t i = 0; i < axes->size(); ++i) {
    if ((*axes)[i] != first + static_cast<int64_t>(i)) return std::nullopt;
  }
  return static_cast<int>(first);
}

}  // namespace graft
