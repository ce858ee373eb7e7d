#include "graft/ir/constants.h"

#include <cstring>
#include <type_traits>

namespace graft {
namespace {

struct Float16Bits {
  uint16_t bits;
};
struct Bfloat16Bits {
  uint16_t bits;
};

// Calls `visit` with a zero of the type that stores `element`. False if there is none.
template <typename Visit>
bool WithStorageOf(ElementType element, const Visit& visit) {
  switch (element) {
    case ElementType::kBool:
    case ElementType::kUint8:
      return visit(uint8_t{});
    case ElementType::kInt8:
      return visit(int8_t{});
    case ElementType::kUint16:
      return visit(uint16_t{});
    case ElementType::kInt16:
      return visit(int16_t{});
    case ElementType::kUint32:
      return visit(uint32_t{});
    case ElementType::kInt32:
      return visit(int32_t{});
    case ElementType::kUint64:
      return visit(uint64_t{});
    case ElementType::kInt64:
      return visit(int64_t{});
    case ElementType::kFloat16:
      return visit(Float16Bits{});
    case ElementType::kBfloat16:
      return visit(Bfloat16Bits{});
    case ElementType::kFloat:
      return visit(float{});
    case ElementType::kDouble:
      return visit(double{});
    default:
      return false;
  }
}

template <typename Stored>
auto Widen(Stored stored) {
  if constexpr (std::is_same_v<Stored, Float16Bits>) {
    return Float16ToFloat(stored.bits);
  } else if constexpr (std::is_same_v<Stored, Bfloat16Bits>) {
    return Bfloat16ToFloat(stored.bits);
  } else {
    return stored;
  }
}

template <typename Stored, typename Number>
Stored Narrow(Number number) {
  if constexpr (std::is_same_v<Stored, Float16Bits>) {
    return {ToFloat16(static_cast<double>(number))};
  } else if constexpr (std::is_same_v<Stored, Bfloat16Bits>) {
    return {ToBfloat16(static_cast<double>(number))};
  } else {
    return static_cast<Stored>(number);
  }
}

template <typename List>
std::optional<List> ElementsOf(const Tensor& tensor) {
  if (tensor.is_sparse()) return std::nullopt;
  TensorData loaded;
  const char* bytes = tensor.resident();
  if (bytes == nullptr && tensor.byte_size() > 0) {
    absl::StatusOr<TensorData> data = tensor.Load();
    if (!data.ok()) return std::nullopt;
    loaded = *std::move(data);
    bytes = loaded.bytes().data();
  }
  std::optional<List> list;
  WithStorageOf(tensor.element(), [&](auto stored) {
    list.emplace(static_cast<size_t>(tensor.count()));
    for (auto& element : *list) {
      std::memcpy(&stored, bytes, sizeof stored);
      bytes += sizeof stored;
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8_t is a number here.
      element = static_cast<typename List::value_type>(Widen(stored));
    }
    return true;
  });
  if (list && tensor.element() == ElementType::kBool) {
    for (auto& element : *list) element = element != 0;
  }
  return list;
}

template <typename Number>
const Tensor& TensorOf(Model& model, ElementType element, absl::Span<const int64_t> dims,
                       absl::Span<const Number> numbers) {
  assert(CountElements(dims) == static_cast<int64_t>(numbers.size()));
  absl::InlinedVector<char, 128> bytes(BytesOf(element, static_cast<int64_t>(numbers.size())));
  [[maybe_unused]] const bool is_supported = WithStorageOf(element, [&](auto stored) {
    char* out = bytes.data();
    for (const Number number : numbers) {
      stored =
          Narrow<decltype(stored)>(element == ElementType::kBool ? Number(number != 0) : number);
      std::memcpy(out, &stored, sizeof stored);
      out += sizeof stored;
    }
    return true;
  });
  assert(is_supported);
  return model.NewTensor(element, dims, bytes.data());
}

const Tensor* ConstantOf(const Value* value) {
  return value != nullptr ? value->constant() : nullptr;
}

}  // namespace

std::optional<IntList> IntsOf(const Tensor& tensor) {
  if (IsFloat(tensor.element())) return std::nullopt;
  std::optional<IntList> list = ElementsOf<IntList>(tensor);
  if (list && tensor.element() == ElementType::kUint64) {
    for (const int64_t element : *list) {
      if (element < 0) return std::nullopt;
    }
  }
  return list;
}

std::optional<NumberList> NumbersOf(const Tensor& tensor) { return ElementsOf<NumberList>(tensor); }

std::optional<IntList> ConstantInts(const Value* value) {
  const Tensor* tensor = ConstantOf(value);
  return tensor != nullptr ? IntsOf(*tensor) : std::nullopt;
}

std::optional<NumberList> ConstantNumbers(const Value* value) {
  const Tensor* tensor = ConstantOf(value);
  return tensor != nullptr ? NumbersOf(*tensor) : std::nullopt;
}

std::optional<int64_t> ConstantInt(const Value* value) {
  const Tensor* tensor = ConstantOf(value);
  if (tensor == nullptr || tensor->count() != 1) return std::nullopt;
  const std::optional<IntList> list = IntsOf(*tensor);
  return list ? std::optional(list->front()) : std::nullopt;
}

std::optional<double> ConstantNumber(const Value* value) {
  const Tensor* tensor = ConstantOf(value);
  if (tensor == nullptr || tensor->count() != 1) return std::nullopt;
  const std::optional<NumberList> list = NumbersOf(*tensor);
  return list ? std::optional(list->front()) : std::nullopt;
}

std::optional<IntList> IntsArgument(const Node& node, Attr attribute, size_t input) {
  if (node.input(input) != nullptr) return ConstantInts(node.input(input));
  const absl::Span<const int64_t> ints = node.Ints(attribute);
  return IntList(ints.begin(), ints.end());
}

const Tensor& TensorOfInts(Model& model, ElementType element, absl::Span<const int64_t> dims,
                           absl::Span<const int64_t> elements) {
  if (element == ElementType::kInt64) return model.NewTensor(element, dims, elements.data());
  return TensorOf(model, element, dims, elements);
}

const Tensor& TensorOfNumbers(Model& model, ElementType element, absl::Span<const int64_t> dims,
                              absl::Span<const double> elements) {
  return TensorOf(model, element, dims, elements);
}

}  // namespace graft
