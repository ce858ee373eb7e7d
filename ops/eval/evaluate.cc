#include "graft/ops/eval/evaluate.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <forward_list>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "graft/ir/limits.h"
#include "graft/ir/model.h"
#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lazy.h"
#include "graft/ops/eval_context.h"
#include "graft/ops/table/disputed.h"

namespace graft {
namespace {

using eval::Ints;
using eval::Kernel;

constexpr char kInvalid[] = "the arguments are invalid";
constexpr char kTooMuchWork[] = "computing it would take too long";
constexpr char kMayRound[] = "runtimes may round the result differently";

// Runtimes need shapes and axes inside the model file, so smaller results stay there.
constexpr uint64_t kLeastExternalBytes = 1024;
// A smaller result is copied into the arena, and a larger one is computed in its own buffer.
constexpr uint64_t kLeastBufferBytes = 512;
// With this many at most, no product of dims and widths overflows.
constexpr uint64_t kMaxSteps = uint64_t{1} << 50;

const Kernel* FindKernel(Op op) {
  static const std::array<const Kernel*, kNumOps> kTable = [] {
    std::array<const Kernel*, kNumOps> table = {};
    for (const absl::Span<const Kernel> family :
         {eval::ArithmeticKernels(), eval::CastKernels(), eval::GeneratorKernels(),
          eval::IndexingKernels(), eval::LinearKernels(), eval::MathKernels(),
          eval::MovementKernels(), eval::NormalizationKernels(), eval::ReductionKernels(),
          eval::ReshapeKernels(), eval::ResizeKernels(), eval::WindowKernels()}) {
      for (const Kernel& kernel : family) table[static_cast<size_t>(kernel.op)] = &kernel;
    }
    return table;
  }();
  return kTable[static_cast<size_t>(op)];
}

uint64_t StoredSizeOf(absl::Span<const std::string_view> strings) {
  uint64_t size = 0;
  for (const std::string_view text : strings) size += text.size() + 2;
  return size;
}

void Unpack(const char* packed, const MutableArray& out) {
  const int bits = BitsOf(out.element);
  const int mask = (1 << bits) - 1;
  const int sign = IsSignedInteger(out.element) ? 1 << (bits - 1) : 0;
  for (int64_t i = 0; i < out.count; ++i) {
    const int field = static_cast<uint8_t>(packed[i * bits / 8]) >> (i * bits % 8) & mask;
    out.writable<int8_t>()[i] = static_cast<int8_t>((field ^ sign) - sign);
  }
}

void Pack(const Array& array, Buffer& out) {
  const int bits = BitsOf(array.element);
  const int mask = (1 << bits) - 1;
  auto* packed = reinterpret_cast<uint8_t*>(out.data());
  std::fill_n(packed, out.size(), 0);
  for (int64_t i = 0; i < array.count; ++i) {
    packed[i * bits / 8] |= (array.as<uint8_t>()[i] & mask) << (i * bits % 8);
  }
}

bool IsPacked(ElementType element) { return BitsOf(element) % 8 != 0; }

// The evaluation of one node. One of scalars and short lists allocates nothing outside the arena.
class Evaluation final : public EvalContext {
 public:
  Evaluation(const Node& node, int version, absl::Span<const Tensor* const> tensors,
             const EvalLimits& limits)
      : EvalContext(node, version, limits.exact),
        tensors_(tensors),
        max_bytes_(limits.bytes),
        max_steps_(std::min(limits.steps, kMaxSteps)),
        results_(node.num_outputs()) {}

  void Run(const Kernel& kernel) {
    refuses_floats_ = exact() && (kernel.flags & Kernel::kRounds) != 0;
    if (version() < kernel.since_version) {
      Decline("this version of the operator is not evaluated");
    } else if (!HasFirstInputs(kernel.required_inputs) || !ReadInputs(kernel.flags) ||
               !kernel.run(*this)) {
      Decline(kInvalid);
    }
  }

  void Run(Evaluator evaluator) {
    if (ReadInputs(0) && !evaluator(*this).ok()) Decline("the operator's evaluator declined");
  }

  EvalOutcome Finish() {
    for (size_t i = 0; i < results_.size() && declined_ == nullptr; ++i) {
      if (node().output(i) != nullptr) CheckResult(results_[i]);
    }
    EvalOutcome outcome;
    outcome.declined = declined_;
    outcome.steps = steps_;
    if (declined_ != nullptr) return outcome;
    outcome.bytes = bytes_;
    for (size_t i = 0; i < results_.size(); ++i) {
      outcome.results.push_back(node().output(i) != nullptr ? &MakeTensor(results_[i]) : nullptr);
    }
    return outcome;
  }

  const MutableArray* NewResult(size_t index, ElementType element, Ints dims) override {
    Result* result = Describe(index, element, dims);
    if (result == nullptr || !Spend(result->array.count, 1)) return nullptr;
    MutableArray& array = result->array;
    const auto size = static_cast<size_t>(array.count * array.width);
    if (size >= kLeastBufferBytes) {
      result->buffer = std::make_shared<Buffer>(size);
      array.data = result->buffer->data();
    } else {
      array.data = Allocate(size);
    }
    return &array;
  }

  bool ShareResult(size_t index, size_t source, ElementType element, Ints dims) override {
    const Array* from = input(source);
    if (from == nullptr) return Decline(kInvalid);
    Result* result = Describe(index, element, dims);
    if (result == nullptr) return false;
    if (result->array.count != from->count || BitsOf(element) != BitsOf(from->element)) {
      return Decline(kInvalid);
    }
    result->source = tensors_[source];
    return true;
  }

  const MutableArray* NewScratch(ElementType element, Ints dims) override {
    MutableArray array;
    if (!Shape(element, dims, array) || !Spend(array.count, array.width)) return nullptr;
    array.data = Allocate(static_cast<size_t>(array.count * array.width));
    return new (Allocate(sizeof array)) MutableArray(array);
  }

  bool Spend(int64_t count, int64_t each) override {
    int64_t steps = 0;  // With mixed signs, clang for Arm calls a function that libgcc lacks.
    if (__builtin_mul_overflow(count, each, &steps) || steps < 0 ||
        static_cast<uint64_t>(steps) > max_steps_ - steps_) {
      return Decline(kTooMuchWork);
    }
    steps_ += static_cast<uint64_t>(steps);
    return true;
  }

  bool Decline(const char* reason) override {
    if (declined_ == nullptr) declined_ = reason;
    return false;
  }

 private:
  struct Result {
    MutableArray array;
    std::shared_ptr<Buffer> buffer;
    const Tensor* source = nullptr;
  };

  bool HasFirstInputs(size_t count) const {
    return tensors_.size() >= count && std::find(tensors_.begin(), tensors_.begin() + count,
                                                 nullptr) == tensors_.begin() + count;
  }

  char* Allocate(size_t size) {
    size = (size + 15) & ~size_t{15};
    if (size <= sizeof local_ - local_used_) {
      return local_ + std::exchange(local_used_, local_used_ + size);
    }
    return blocks_.emplace_front(size).data();
  }

  // Fills in all but the data.
  bool Measure(ElementType element, Ints dims, Array& array) {
    array.element = element;
    array.dims = dims;
    array.width = element == ElementType::kString ? static_cast<int64_t>(sizeof(std::string_view))
                                                  : (BitsOf(element) + 7) / 8;
    if (array.width == 0 || dims.size() > kMaxRank) return Decline(kInvalid);
    int64_t extent = 1;
    bool is_empty = false;
    for (const int64_t dim : dims) {
      if (dim < 0) return Decline(kInvalid);
      is_empty |= dim == 0;
      if (dim > 0 && (__builtin_mul_overflow(extent, dim, &extent) || extent > kMaxElements)) {
        return Decline(kResultTooLarge);
      }
    }
    array.count = is_empty ? 0 : extent;
    // A kernel may loop over the other dims of an empty array.
    return !is_empty || Spend(extent, 1);
  }

  // Measures with a copy of `dims`.
  bool Shape(ElementType element, Ints dims, Array& array) {
    if (!Measure(element, dims, array)) return false;
    auto* copy = reinterpret_cast<int64_t*>(Allocate(dims.size() * sizeof(int64_t)));
    std::copy(dims.begin(), dims.end(), copy);
    array.dims = {copy, dims.size()};
    return true;
  }

  bool Grow(uint64_t bytes) {
    if (bytes > max_bytes_ - bytes_) return Decline(kResultTooLarge);
    bytes_ += bytes;
    return true;
  }

  Result* Describe(size_t index, ElementType element, Ints dims) {
    if (index >= results_.size() || results_[index].array.width != 0) Decline(kInvalid);
    if (refuses_floats_ && IsFloat(element)) Decline(kMayRound);
    if (declined_ != nullptr) return nullptr;
    Array& array = results_[index].array;
    if (!Shape(element, dims, array)) return nullptr;
    // The text of strings is counted when it is known.
    const uint64_t bytes = element == ElementType::kString ? 2 * static_cast<uint64_t>(array.count)
                                                           : BytesOf(element, array.count);
    return Grow(bytes) ? &results_[index] : nullptr;
  }

  bool ReadInputs(uint8_t flags) {
    arrays_.resize(tensors_.size());
    set_inputs(arrays_);
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const Tensor* tensor = tensors_[i];
      if (tensor == nullptr) continue;
      if (tensor->is_sparse()) return false;
      if (refuses_floats_ && IsFloat(tensor->element())) return Decline(kMayRound);
      if (!Measure(tensor->element(), tensor->dims(), arrays_[i])) return false;
      if ((i == 0 && (flags & Kernel::kSkipsFirst) != 0) ||
          (i == 1 && (flags & Kernel::kSkipsSecond) != 0)) {
        continue;
      }
      if (tensor->is_external()) {
        least_external_ = std::min({least_external_, tensor->byte_size(), kLeastExternalBytes});
      }
      if (!Read(*tensor, arrays_[i])) return false;
    }
    return true;
  }

  bool Read(const Tensor& tensor, Array& array) {
    if (array.count == 0) {
      array.data = local_;
      return true;
    }
    if (array.element == ElementType::kString) {
      array.data = reinterpret_cast<const char*>(tensor.strings().data());
      return tensor.strings().size() == static_cast<size_t>(array.count);
    }
    array.data = tensor.resident();
    const auto alignment = static_cast<uintptr_t>(std::min<int64_t>(array.width, 8));
    if (array.data == nullptr || (reinterpret_cast<uintptr_t>(array.data) & (alignment - 1)) != 0) {
      if (!Spend(static_cast<int64_t>(tensor.byte_size()), 1)) return false;
      array.data = Load(tensor);
      if (array.data == nullptr) return Decline("an input's data cannot be read");
    }
    if (!IsPacked(array.element)) return true;
    const MutableArray* unpacked = NewScratch(array.element, array.dims);
    if (unpacked == nullptr) return false;
    Unpack(array.data, *unpacked);
    array.data = unpacked->data;
    return true;
  }

  // An aligned copy of the packed elements; null on an error.
  const char* Load(const Tensor& tensor) {
    if (tensor.byte_size() < kLeastBufferBytes) {
      char* copy = Allocate(tensor.byte_size());
      return tensor.Read(0, {copy, tensor.byte_size()}).ok() ? copy : nullptr;
    }
    absl::StatusOr<TensorData> data = tensor.Load();
    return data.ok() ? loaded_.emplace_front(*std::move(data)).bytes().data() : nullptr;
  }

  void CheckResult(const Result& result) {
    const Array& array = result.array;
    if (array.width == 0) {
      Decline("one of the results is not evaluated");
    } else if (array.element == ElementType::kString && Spend(array.count, 1)) {
      const uint64_t size =
          result.source != nullptr ? StoredSize(*result.source) : StoredSizeOf(StringsOf(array));
      Grow(size - 2 * static_cast<uint64_t>(array.count));
    }
  }

  static absl::Span<const std::string_view> StringsOf(const Array& array) {
    return {array.as<std::string_view>(), static_cast<size_t>(array.count)};
  }

  const Tensor& MakeTensor(Result& result) const {
    Model& model = node().model();
    const Array& array = result.array;
    const uint64_t size = BytesOf(array.element, array.count);
    TensorSpec spec;
    if (result.source != nullptr) {
      spec = result.source->spec();
      spec.name = {};
      spec.external_data = {};
      spec.rider = {};
    } else if (array.element == ElementType::kString) {
      spec.strings = model.arena().Copy(StringsOf(array));
    } else if (IsPacked(array.element)) {
      auto packed = std::make_shared<Buffer>(size);
      Pack(array, *packed);
      spec.blob = std::move(packed);
    } else if (result.buffer != nullptr) {
      spec.blob = std::move(result.buffer);
    } else {
      spec.bytes = model.arena().Copy(std::string_view(array.data, size)).data();
    }
    spec.element = array.element;
    spec.dims = array.dims;
    if (result.source == nullptr) spec.is_external = size > 0 && size >= least_external_;
    return model.NewTensor(spec);
  }

  absl::Span<const Tensor* const> tensors_;
  uint64_t max_bytes_;
  uint64_t max_steps_;
  uint64_t bytes_ = 0;
  uint64_t steps_ = 0;
  uint64_t least_external_ = UINT64_MAX;  // A result of this size is external.
  bool refuses_floats_ = false;
  const char* declined_ = nullptr;
  absl::InlinedVector<Array, 6> arrays_;
  absl::InlinedVector<Result, 2> results_;
  std::forward_list<Buffer> blocks_;
  std::forward_list<TensorData> loaded_;
  size_t local_used_ = 0;
  alignas(16) char local_[2048];
};

}  // namespace

bool CanEvaluate(Op op) { return FindKernel(op) != nullptr; }

EvalOutcome Evaluate(const Node& node, const OpSchema& schema,
                     absl::Span<const Tensor* const> inputs, const EvalLimits& limits) {
  Evaluation evaluation(node, schema.since_version, inputs, limits);
  if (!Dispute(node, schema.since_version).empty()) {
    evaluation.Decline(eval::kUndefined);
  } else if (schema.evaluator != nullptr) {
    evaluation.Run(schema.evaluator);
  } else if (const Tensor* lazy = eval::LazyResultOf(node, schema.since_version, inputs,
                                                     std::min(limits.bytes, limits.steps))) {
    // The work is only put off, so it counts: a step for each byte.
    return {nullptr, {lazy}, lazy->byte_size(), lazy->byte_size()};
  } else if (const Kernel* kernel = FindKernel(node.op())) {
    evaluation.Run(*kernel);
  } else {
    evaluation.Decline("the operator has no evaluator");
  }
  return evaluation.Finish();
}

uint64_t StoredSize(const Tensor& tensor) {
  return tensor.element() == ElementType::kString ? StoredSizeOf(tensor.strings())
                                                  : tensor.byte_size();
}

}  // namespace graft
