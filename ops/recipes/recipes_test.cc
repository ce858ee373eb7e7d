#include "graft/ops/recipes/recipes.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "graft/io/io.h"
#include "graft/ir/model.h"
#include "graft/ir/recipe/recipe.h"
#include "graft/ops/recipes/quantized.h"
#include "gtest/gtest.h"

namespace graft::recipes {
namespace {

using Dims = std::vector<int64_t>;
using Order = BlockFormat::Order;

// Floats that behave like a file's.
class StoredFloats final : public Blob {
 public:
  absl::Status Read(uint64_t offset, absl::Span<char> out) const override {
    if (is_broken) return absl::DataLossError("the disk is gone");
    ++reads;
    bytes_read += out.size();
    std::memcpy(out.data(), reinterpret_cast<const char*>(numbers.data()) + offset, out.size());
    return absl::OkStatus();
  }

  std::vector<float> numbers;
  bool is_broken = false;
  mutable std::atomic<uint64_t> reads = 0;
  mutable std::atomic<uint64_t> bytes_read = 0;
};

class RecipesTest : public testing::Test {
 protected:
  const Tensor& Stored(const Dims& dims) {
    stored = std::make_shared<StoredFloats>();
    stored->numbers.resize(*CountElements(dims));
    for (float& number : stored->numbers) {
      state = state * 1664525 + 1013904223;
      number = static_cast<float>(static_cast<int32_t>(state)) * 0x1p-31F;
    }
    TensorSpec spec;
    spec.element = ElementType::kFloat;
    spec.dims = dims;
    spec.blob = stored;
    return model.NewTensor(spec);
  }

  // By the jobs, which must give each byte once. Some ranges must agree with them.
  std::string BytesOf(const Tensor& tensor) {
    std::string bytes(tensor.byte_size(), '?');
    const auto* blob = dynamic_cast<const RecipeBlob*>(tensor.blob());
    if (blob == nullptr) return std::string(tensor.Load()->bytes());
    Scratch scratch;
    uint64_t emitted = 0;
    for (int64_t job = blob->recipe().num_jobs(); job-- > 0;) {
      const auto copy = [&](int result, uint64_t offset, std::string_view piece) {
        if (result != blob->result()) return;
        bytes.replace(offset, piece.size(), piece);
        emitted += piece.size();
      };
      EXPECT_TRUE(blob->recipe().Run(job, scratch, copy).ok());
    }
    EXPECT_EQ(emitted, tensor.byte_size());
    EXPECT_EQ(bytes.size(), tensor.byte_size());
    for (int i = 0; i < 3; ++i) {
      const size_t offset = random() % bytes.size();
      std::string piece(1 + random() % std::min<size_t>(bytes.size() - offset, 9000), '?');
      EXPECT_TRUE(tensor.Read(offset, {piece.data(), piece.size()}).ok());
      EXPECT_TRUE(piece == bytes.substr(offset, piece.size())) << offset << "+" << piece.size();
    }
    return bytes;
  }

  std::vector<float> FloatsOf(const Tensor& tensor) {
    std::vector<float> floats(tensor.count());
    std::memcpy(floats.data(), BytesOf(tensor).data(), tensor.byte_size());
    return floats;
  }

  Model model;
  std::shared_ptr<StoredFloats> stored;
  uint32_t state = 1;
  std::mt19937 random{3};
};

std::vector<float> PlainlyTransposed(const std::vector<float>& in, const Dims& dims,
                                     const Dims& perm) {
  Dims strides(dims.size(), 1);
  for (size_t i = dims.size(); i-- > 1;) strides[i - 1] = strides[i] * dims[i];
  std::vector<float> out(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    int64_t from = 0;
    for (int64_t axis = perm.size(), rest = i; axis-- > 0; rest /= dims[perm[axis]]) {
      from += rest % dims[perm[axis]] * strides[perm[axis]];
    }
    out[i] = in[from];
  }
  return out;
}

TEST_F(RecipesTest, TransposesInEveryWayAndTwice) {
  for (int round = 0; round < 60; ++round) {
    Dims dims(2 + round % 4);
    for (int64_t& dim : dims) dim = 1 + random() % (dims.size() < 4 ? 50 : 10);
    const Tensor* tensor = &Stored(dims);
    std::vector<float> wanted = stored->numbers;
    for (int twice = 0; twice < 2; ++twice) {
      Dims perm(dims.size());
      std::iota(perm.begin(), perm.end(), 0);
      std::shuffle(perm.begin(), perm.end(), random);
      wanted = PlainlyTransposed(wanted, dims, perm);
      tensor = *Transposed(*tensor, perm);
      dims.assign(tensor->dims().begin(), tensor->dims().end());
      ASSERT_TRUE(FloatsOf(*tensor) == wanted) << round;
    }
  }
}

TEST_F(RecipesTest, TransposesALargeMatrixInTilesWithLongReads) {
  const Tensor& transposed = **Transposed(Stored({4100, 1030}), {1, 0});
  EXPECT_LT(stored->bytes_read, 8U);
  EXPECT_GT(dynamic_cast<const RecipeBlob*>(transposed.blob())->recipe().num_jobs(), 2);
  ASSERT_TRUE(transposed.Load().ok());
  EXPECT_LT(stored->reads, transposed.byte_size() / 2048);
  EXPECT_TRUE(FloatsOf(transposed) == PlainlyTransposed(stored->numbers, {4100, 1030}, {1, 0}));
}

TEST_F(RecipesTest, ReadsAheadOfSmallSteps) {
  const Tensor& transposed = **Transposed(Stored({100, 2000}), {1, 0});
  std::string bytes(transposed.byte_size(), '?');
  for (size_t offset = 0; offset < bytes.size(); offset += 250) {
    ASSERT_TRUE(transposed.Read(offset, {&bytes[offset], 250}).ok());
  }
  EXPECT_LT(stored->reads, 3000U);
  EXPECT_TRUE(bytes == BytesOf(transposed));
}

TEST_F(RecipesTest, ScalesEachLayoutAndFindsItsPeaks) {
  for (const ChannelLayout layout :
       {ChannelLayout{1, 1, 6}, {2, 7, 3}, {1, 1400, 6}, {4, 700, 3}}) {
    const Tensor& weight = **Transposed(Stored({70, 120}), {1, 0});
    std::vector<float> wanted = FloatsOf(weight);
    std::vector<double> factors(layout.groups * layout.channels);
    std::iota(factors.begin(), factors.end(), 0.3);
    std::vector<double> peaks(factors.size());
    const size_t inner = wanted.size() / factors.size() / layout.rows;
    for (size_t i = 0; i < wanted.size(); ++i) {
      const size_t channel =
          i / (wanted.size() / layout.groups) * layout.channels + i / inner % layout.channels;
      peaks[channel] = std::max<double>(peaks[channel], std::abs(wanted[i]));
      wanted[i] = static_cast<float>(wanted[i] * factors[channel]);
    }
    EXPECT_EQ(PeaksOf(weight, layout)->of_channel, peaks);
    EXPECT_TRUE(FloatsOf(**ScaledByChannel(weight, layout, factors)) == wanted);
  }
}

TEST_F(RecipesTest, JoinsColumns) {
  const Tensor* parts[] = {&Stored({50, 31}), *Transposed(Stored({70, 50}), {1, 0}),
                           &Stored({50, 1})};
  std::vector<float> wanted(50 * 102);
  int64_t left = 0;
  for (const Tensor* part : parts) {
    const std::vector<float> numbers = FloatsOf(*part);
    const int64_t width = part->dims()[1];
    for (int64_t i = 0; i < part->count(); ++i)
      wanted[i / width * 102 + left + i % width] = numbers[i];
    left += width;
  }
  EXPECT_TRUE(FloatsOf(**JoinedColumns(parts)) == wanted);
}

TEST_F(RecipesTest, CastsThroughAChainOfAnyLength) {
  const Tensor* tensor = &Stored({3000});
  std::vector<float> wanted = stored->numbers;
  for (float& number : wanted)
    number = Bfloat16ToFloat(ToBfloat16(Float16ToFloat(ToFloat16(number))));
  tensor = *Cast(**Cast(**Cast(*tensor, ElementType::kDouble), ElementType::kFloat16),
                 ElementType::kBfloat16);
  for (int i = 0; i <= 1000; ++i) {
    tensor = *Cast(*tensor, i % 2 == 0 ? ElementType::kFloat : ElementType::kDouble);
  }
  EXPECT_TRUE(FloatsOf(*tensor) == wanted);
}

TEST_F(RecipesTest, FindsARange) {
  const Tensor& tensor = Stored({300, 500});
  std::fill(stored->numbers.begin(), stored->numbers.end(), 2);
  stored->numbers[9] = -0.5;
  stored->numbers.back() = 1e5;
  const Range range = *RangeOf(**Transposed(tensor, {1, 0}));
  EXPECT_TRUE(range.is_finite());
  EXPECT_EQ(range.least, -0.5);
  EXPECT_EQ(range.peak(), 1e5);
  EXPECT_EQ(range.least_magnitude, 0.5);
  const Range halved = *RangeOf(**Cast(tensor, ElementType::kFloat16));
  EXPECT_TRUE(halved.has_infinity && !halved.has_nan);
  EXPECT_EQ(halved.greatest, 2);
}

int EntryOf(const std::string& bytes, int bits, int64_t index) {
  return static_cast<uint8_t>(bytes[index * bits / 8]) >> (index * bits % 8) & ((1 << bits) - 1);
}

TEST_F(RecipesTest, QuantizesInEachFormat) {
  const BlockFormat formats[] = {{4, 16, Order::kRows},
                                 {8, 32, Order::kRows},
                                 {8, 16, Order::kColumns},
                                 {4, 32, Order::kPackedColumns},
                                 {8, 16, Order::kPackedColumns}};
  // Short last blocks, rows that share bytes, and jobs that cut the rows or the columns.
  for (const Dims& dims : {Dims{75, 33}, {16, 64}, {16500, 3}, {17, 8200}}) {
    for (const BlockFormat& format : formats) {
      const int64_t rows = dims[0];
      const int64_t columns = dims[1];
      const Tensor& matrix =
          rows < 20 ? **Transposed(Stored({columns, rows}), {1, 0}) : Stored(dims);
      const std::vector<float> weights = FloatsOf(matrix);
      const QuantizedMatrix quantized = *QuantizedInBlocks(matrix, format);
      const std::string codes = BytesOf(*quantized.codes);
      const std::vector<float> scales = FloatsOf(*quantized.scales);
      const std::string zeros = format.bits == 4 ? BytesOf(*quantized.zero_points) : "";

      const int64_t blocks = (rows + format.block_size - 1) / format.block_size;
      const bool is_packed = format.order == Order::kPackedColumns;
      const auto place = [&](int64_t row, int64_t column, int64_t height) {
        return format.order == Order::kRows ? row * columns + column : column * height + row;
      };
      double errors = 0;
      double squares = 0;
      for (int64_t i = 0; i < rows * columns; ++i) {
        const int64_t block = i / columns / format.block_size;
        const int code =
            EntryOf(codes, format.bits,
                    place(i / columns, i % columns, is_packed ? blocks * format.block_size : rows));
        const int zero = format.bits == 8
                             ? (is_packed ? 128 : 0)
                             : EntryOf(zeros, 4, place(block, i % columns, blocks + blocks % 2));
        const float scale = scales[place(block, i % columns, blocks)];
        errors += std::pow(static_cast<int8_t>(code - zero) * scale - weights[i], 2);
        squares += weights[i] * weights[i];
      }
      const double error = std::sqrt(errors / squares);
      EXPECT_LT(error, format.bits == 4 ? 1.0 / 15 : 1.0 / 250) << rows << ", " << format.bits;
      EXPECT_NEAR(quantized.error, error, error / 10);
    }
  }
}

TEST_F(RecipesTest, QuantizesByColumn) {
  const Tensor& matrix = Stored({300, 21});
  const QuantizedMatrix quantized =
      *QuantizedByColumn(matrix, PeaksOf(matrix, {1, 300, 21})->of_channel, Order::kRows);
  const std::string codes = BytesOf(*quantized.codes);
  const std::vector<float> scales = FloatsOf(*quantized.scales);
  for (size_t i = 0; i < codes.size(); ++i) {
    ASSERT_NEAR(static_cast<int8_t>(codes[i]) * scales[i % 21], stored->numbers[i], 0.501 / 127);
  }
}

TEST_F(RecipesTest, SavesTheSameBytesWithAnyThreadsAndReadsEachSourceOnce) {
  const Tensor& matrix = Stored({2048, 1024});
  const QuantizedMatrix quantized = *QuantizedInBlocks(matrix, {});
  for (const Tensor* tensor : {quantized.codes, quantized.scales, quantized.zero_points}) {
    model.graph().AddInitializer(*tensor);
  }
  const std::string path = testing::TempDir() + "/threads.onnx";
  SaveOptions options;
  options.threads = 1;
  const std::string bytes = *SaveToBytes(model, options);
  EXPECT_NE(bytes.find(quantized.scales->Load()->bytes()), std::string::npos);

  uint64_t written = 0;
  options.threads = 5;
  options.on_progress = [&](uint64_t done, uint64_t total) {
    EXPECT_GE(done, std::exchange(written, done));
    EXPECT_EQ(total, bytes.size());
  };
  stored->bytes_read = 0;
  ASSERT_TRUE(Save(model, path, options).ok());
  EXPECT_EQ(stored->bytes_read, matrix.byte_size());
  EXPECT_EQ(written, bytes.size());
  EXPECT_TRUE(*SaveToBytes(**Load(path)) == bytes);

  stored->is_broken = true;
  EXPECT_EQ(Save(model, path).message(), "the disk is gone");
  EXPECT_TRUE(*SaveToBytes(**Load(path)) == bytes);
  EXPECT_FALSE(Transposed(matrix, {1, 0}).ok());
}

}  // namespace
}  // namespace graft::recipes
