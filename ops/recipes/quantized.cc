#include "graft/ops/recipes/quantized.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/model.h"
#include "graft/ir/status.h"
#include "graft/ops/recipes/convert.h"
#include "graft/ops/recipes/kernels.h"
#include "graft/ops/recipes/source.h"

namespace graft::recipes {
namespace {

using Order = BlockFormat::Order;

enum Result { kCodes, kScales, kZeroPoints };

// A part of the matrix that starts at a block.
struct Tile {
  int64_t count() const { return rows * columns; }

  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

// The results for a tile, or for a part of one, a byte to a code.
struct Encoded {
  uint8_t* codes;
  float* scales;
  uint8_t* zero_points;
  int64_t stride;
};

class Quantizer final : public Recipe {
 public:
  // `column_scales`, unless empty, serve all the blocks of their columns.
  Quantizer(Source source, int64_t rows, int64_t columns, BlockFormat format,
            std::vector<float> column_scales)
      : source_(std::move(source)),
        rows_(rows),
        columns_(columns),
        format_(format),
        column_scales_(std::move(column_scales)) {
    // A job's results are written in long runs, and so are a transposed source's read.
    const int64_t codes = by_rows() && !is_transposed() ? int64_t{1} << 19 : int64_t{1} << 22;
    if (by_rows()) {
      // Rows of an odd number of nibbles share bytes, so that they cannot be cut.
      const bool stay_whole = format.bits == 4 && columns % 2 != 0;
      const int64_t widest = is_transposed() ? 8192 : 32768;
      job_columns_ =
          stay_whole ? columns : RoundUp(DivideUp(columns, DivideUp(columns, widest)), 2);
      job_rows_ = RoundUp(DivideUp(codes, job_columns_), grain());
    } else {
      job_rows_ = RoundUp(DivideUp(rows, DivideUp(rows, 16384)), grain());
      job_columns_ = codes / job_rows_;
    }
  }

  int64_t num_jobs() const override {
    return DivideUp(rows_, job_rows_) * DivideUp(columns_, job_columns_);
  }
  absl::Status Run(int64_t job, Scratch& scratch, Emit emit) const override {
    return Produce(TileOf(job), scratch, emit);
  }

  // Of a result as it is stored, before nibbles are packed: a row's length, and the number of rows.
  int64_t LengthOf(Result result) const { return by_rows() ? columns_ : HeightOf(result, rows_); }
  int64_t LinesOf(Result result) const { return by_rows() ? HeightOf(result, rows_) : columns_; }
  int BitsIn(Result result) const {
    return result == kScales ? BitsOf(source_.element()) : format_.bits;
  }

  // Computes only the lines that the range touches.
  absl::Status Read(Result result, uint64_t offset, absl::Span<char> out) const {
    const int64_t line_bits = LengthOf(result) * BitsIn(result);
    const int64_t step = by_rows() && result != kCodes ? format_.block_size : 1;
    const int64_t multiple = by_rows() ? grain() : 1;
    const int64_t first = static_cast<int64_t>(offset) * 8 / line_bits * step / multiple * multiple;
    const int64_t end = RoundUp(
        DivideUp(static_cast<int64_t>(offset + out.size()) * 8, line_bits) * step, multiple);
    const auto copy = [&](int which, uint64_t place, std::string_view bytes) {
      const uint64_t from = std::max(place, offset);
      const uint64_t to = std::min<uint64_t>(place + bytes.size(), offset + out.size());
      if (which == result && from < to)
        std::memcpy(&out[from - offset], &bytes[from - place], to - from);
    };
    Scratch scratch;
    for (int64_t job = 0; job < num_jobs(); ++job) {
      Tile tile = TileOf(job);
      int64_t& start = by_rows() ? tile.row : tile.column;
      int64_t& size = by_rows() ? tile.rows : tile.columns;
      size = std::min(start + size, end) - std::max(start, first);
      start = std::max(start, first);
      if (size > 0) GRAFT_RETURN_IF_ERROR(Produce(tile, scratch, copy));
    }
    return absl::OkStatus();
  }

  // Over all of a small matrix, and over tiles along the diagonal of a large one.
  absl::StatusOr<double> RelativeError() const {
    constexpr int64_t kSamples = 8;
    const bool is_whole = rows_ * columns_ <= kCachedElements;
    const int64_t blocks = DivideUp(rows_, format_.block_size);
    double errors = 0;
    double squares = 0;
    Scratch scratch;
    for (int64_t sample = 0; sample < (is_whole ? 1 : kSamples); ++sample) {
      Tile tile = {0, rows_, 0, columns_};
      if (!is_whole) {
        tile.row = blocks * sample / kSamples * format_.block_size;
        tile.rows = std::min(format_.block_size, rows_ - tile.row);
        tile.columns = std::min<int64_t>(columns_, 256);
        tile.column = (columns_ - tile.columns) * sample / (kSamples - 1);
      }
      const Buffers buffers(*this, tile, scratch);
      const Scratch::Lease weights(scratch, tile.count() * sizeof(float));
      GRAFT_RETURN_IF_ERROR(ReadFloats(tile, weights.as<float>(), scratch));
      const Encoded& encoded = buffers.encoded;
      Encode(tile, weights.as<float>(), encoded, scratch);
      for (int64_t row = 0; row < tile.rows; ++row) {
        const int64_t block = row / format_.block_size * tile.columns;
        for (int64_t column = 0; column < tile.columns; ++column) {
          const int64_t i = row * tile.columns + column;
          const double weight = weights.as<float>()[i];
          const auto code =
              static_cast<int8_t>(encoded.codes[i] - encoded.zero_points[block + column]);
          const double error = code * double{encoded.scales[block + column]} - weight;
          errors += error * error;
          squares += weight * weight;
        }
      }
    }
    return squares > 0 ? std::sqrt(errors / squares) : 0;
  }

 private:
  struct Buffers {
    Buffers(const Quantizer& quantizer, const Tile& tile, Scratch& scratch)
        : codes(scratch, quantizer.HeightOf(kCodes, tile.rows) * tile.columns + 1),
          scales(scratch, quantizer.HeightOf(kScales, tile.rows) * tile.columns * sizeof(float)),
          zero_points(scratch, quantizer.HeightOf(kZeroPoints, tile.rows) * tile.columns + 1),
          encoded{codes.as<uint8_t>(), scales.as<float>(), zero_points.as<uint8_t>(),
                  tile.columns} {}

    Scratch::Lease codes;
    Scratch::Lease scales;
    Scratch::Lease zero_points;
    Encoded encoded;
  };

  bool by_rows() const { return format_.order == Order::kRows; }
  bool is_transposed() const { return source_.row_length() > 1; }
  // A tile that starts at a multiple of so many rows starts at a whole byte of each result.
  int64_t grain() const { return 2 * format_.block_size; }

  // The entries of a result for `rows` weights of one column, with their padding.
  int64_t HeightOf(Result result, int64_t rows) const {
    const bool is_padded = format_.order == Order::kPackedColumns;
    const int64_t blocks = DivideUp(rows, format_.block_size);
    if (result == kCodes) return is_padded ? blocks * format_.block_size : rows;
    return result == kZeroPoints && is_padded ? RoundUp(blocks, 2) : blocks;
  }

  Tile TileOf(int64_t job) const {
    const int64_t across = DivideUp(columns_, job_columns_);
    const int64_t row = job / across * job_rows_;
    const int64_t column = job % across * job_columns_;
    return {row, std::min(job_rows_, rows_ - row), column,
            std::min(job_columns_, columns_ - column)};
  }

  absl::Status ReadFloats(const Tile& tile, float* out, Scratch& scratch) const {
    const Window window = {tile.row * columns_ + tile.column, tile.rows, tile.columns, columns_};
    if (source_.element() == ElementType::kFloat) {
      return source_.Read(window, reinterpret_cast<char*>(out), scratch);
    }
    const Scratch::Lease stored(scratch, BytesOf(source_.element(), tile.count()));
    GRAFT_RETURN_IF_ERROR(source_.Read(window, stored.data(), scratch));
    Convert(source_.element(), stored.data(), tile.count(), ElementType::kFloat, out);
    return absl::OkStatus();
  }

  void Encode(const Tile& tile, const float* weights, Encoded out, Scratch& scratch) const {
    const Kernels& kernels = FastestKernels();
    const int middle = format_.order == Order::kPackedColumns ? 128 : 0;
    const int least = format_.bits == 4 ? 0 : middle - 127;
    const int most = format_.bits == 4 ? 15 : middle + 127;
    const Scratch::Lease stored(scratch, BytesOf(source_.element(), tile.columns));
    for (int64_t row = 0; row < tile.rows; row += format_.block_size) {
      const Blocks blocks = {weights + row * tile.columns,
                             std::min(format_.block_size, tile.rows - row), tile.columns,
                             tile.columns};
      if (format_.bits == 8) std::fill_n(out.zero_points, tile.columns, middle);
      if (!column_scales_.empty()) {
        std::copy_n(&column_scales_[tile.column], tile.columns, out.scales);
      } else {
        if (format_.bits == 8) kernels.choose_8_bit_scales(blocks, out.scales);
        if (format_.bits == 4) kernels.search_4_bit_scales(blocks, out.scales, out.zero_points);
        // The codes are for the scales as they are stored.
        Convert(ElementType::kFloat, out.scales, tile.columns, source_.element(), stored.data());
        Convert(source_.element(), stored.data(), tile.columns, ElementType::kFloat, out.scales);
      }
      kernels.encode(blocks, out.scales, out.zero_points, least, most, out.codes + row * out.stride,
                     out.stride);
      out.scales += out.stride;
      out.zero_points += out.stride;
    }
  }

  absl::Status Produce(const Tile& tile, Scratch& scratch, Emit emit) const {
    const Buffers buffers(*this, tile, scratch);
    const Encoded& all = buffers.encoded;
    // Pieces that stay in the cache, and are long where the source is contiguous.
    const int64_t block = format_.block_size;
    const int64_t tall =
        is_transposed() ? std::min<int64_t>(RoundUp(tile.rows, block), 2048) : block;
    const int64_t columns = std::min(tile.columns, RoundUp(kCachedElements / tall, 16));
    const int64_t rows = std::max(tall, kCachedElements / columns / block * block);
    for (int64_t row = 0; row < tile.rows; row += rows) {
      for (int64_t column = 0; column < tile.columns; column += columns) {
        const Tile piece = {tile.row + row, std::min(rows, tile.rows - row), tile.column + column,
                            std::min(columns, tile.columns - column)};
        const Scratch::Lease weights(scratch, piece.count() * sizeof(float));
        GRAFT_RETURN_IF_ERROR(ReadFloats(piece, weights.as<float>(), scratch));
        const int64_t first_block = row / block * all.stride + column;
        Encode(piece, weights.as<float>(),
               {all.codes + row * all.stride + column, all.scales + first_block,
                all.zero_points + first_block, all.stride},
               scratch);
      }
    }

    const int64_t num_blocks = HeightOf(kScales, tile.rows) * tile.columns;
    std::fill(all.codes + tile.count(), all.codes + HeightOf(kCodes, tile.rows) * tile.columns, 0);
    Store(kCodes, tile, buffers.codes.data(), scratch, emit);
    if (!column_scales_.empty()) return absl::OkStatus();
    const Scratch::Lease scales(scratch, BytesOf(source_.element(), num_blocks));
    Convert(ElementType::kFloat, all.scales, num_blocks, source_.element(), scales.data());
    Store(kScales, tile, scales.data(), scratch, emit);
    if (format_.bits == 8) return absl::OkStatus();
    std::fill(all.zero_points + num_blocks,
              all.zero_points + HeightOf(kZeroPoints, tile.rows) * tile.columns, 0);
    Store(kZeroPoints, tile, buffers.zero_points.data(), scratch, emit);
    return absl::OkStatus();
  }

  // Emits a tile's part of one result in the stored order. Nibbles have a spare byte after them.
  void Store(Result result, const Tile& tile, char* entries, Scratch& scratch, Emit emit) const {
    const Kernels& kernels = FastestKernels();
    const int bits = BitsIn(result);
    const int64_t row = HeightOf(result, tile.row);
    const int64_t rows = HeightOf(result, tile.rows);
    const int64_t count = rows * tile.columns;
    Window window = {row * columns_ + tile.column, rows, tile.columns, columns_};
    std::optional<Scratch::Lease> transposed;
    if (!by_rows()) {
      const int width = std::max(bits / 8, 1);
      transposed.emplace(scratch, count * width + 1);
      kernels.transpose(width, entries, tile.columns, rows, tile.columns, transposed->data(), rows);
      entries = transposed->data();
      window = {tile.column * LengthOf(result) + row, tile.columns, rows, LengthOf(result)};
    }
    std::optional<Scratch::Lease> packed;
    if (bits == 4) {
      packed.emplace(scratch, DivideUp(count, 2));
      entries[count] = 0;
      kernels.pack_nibbles(reinterpret_cast<const uint8_t*>(entries), RoundUp(count, 2),
                           packed->as<uint8_t>());
      entries = packed->data();
    }
    if (window.is_run()) window = Window::Run(window.first, count);
    const auto run = static_cast<size_t>(DivideUp(window.width * bits, 8));
    for (int64_t line = 0; line < window.rows; ++line) {
      emit(result, (window.first + line * window.stride) * bits / 8, {entries + line * run, run});
    }
  }

  const Source source_;
  const int64_t rows_;
  const int64_t columns_;
  const BlockFormat format_;
  const std::vector<float> column_scales_;
  int64_t job_rows_;
  int64_t job_columns_;
};

class QuantizedBlob final : public RecipeBlob {
 public:
  QuantizedBlob(std::shared_ptr<const Quantizer> quantizer, Result result)
      : quantizer_(std::move(quantizer)), result_(result) {}

  absl::Status Read(uint64_t offset, absl::Span<char> out) const override {
    if (offset > size() || out.size() > size() - offset) {
      return absl::OutOfRangeError("a read goes past the end of a computed weight");
    }
    return quantizer_->Read(result_, offset, out);
  }
  const Recipe& recipe() const override { return *quantizer_; }
  int result() const override { return result_; }
  uint64_t size() const override {
    const Quantizer& all = *quantizer_;
    return DivideUp(all.LinesOf(result_) * all.LengthOf(result_) * all.BitsIn(result_), 8);
  }

 private:
  const std::shared_ptr<const Quantizer> quantizer_;
  const Result result_;
};

const Tensor* ResultOf(const std::shared_ptr<const Quantizer>& quantizer, Result result,
                       BlockFormat format, const Tensor& matrix) {
  std::vector<int64_t> dims = {quantizer->LinesOf(result), quantizer->LengthOf(result)};
  ElementType element = format.bits == 4 ? ElementType::kUint4 : ElementType::kInt8;
  if (result == kScales) {
    element = matrix.element();
  } else if (format.order == Order::kPackedColumns) {
    element = ElementType::kUint8;
    if (result == kCodes) dims = {dims[0], dims[1] / format.block_size, format.block_size};
    dims.back() = dims.back() * format.bits / 8;
  }
  TensorSpec spec;
  spec.element = element;
  spec.dims = dims;
  spec.blob = std::make_shared<QuantizedBlob>(quantizer, result);
  spec.is_external = matrix.is_external();
  return &matrix.model().NewTensor(spec);
}

}  // namespace

absl::StatusOr<QuantizedMatrix> QuantizedInBlocks(const Tensor& matrix, BlockFormat format) {
  GRAFT_ASSIGN_OR_RETURN(Source source, Source::Keep(matrix));
  const auto quantizer = std::make_shared<const Quantizer>(
      std::move(source), matrix.dims()[0], matrix.dims()[1], format, std::vector<float>());
  QuantizedMatrix quantized;
  GRAFT_ASSIGN_OR_RETURN(quantized.error, quantizer->RelativeError());
  quantized.codes = ResultOf(quantizer, kCodes, format, matrix);
  quantized.scales = ResultOf(quantizer, kScales, format, matrix);
  if (format.bits == 4) {
    quantized.zero_points = ResultOf(quantizer, kZeroPoints, format, matrix);
  }
  return quantized;
}

absl::StatusOr<QuantizedMatrix> QuantizedByColumn(const Tensor& matrix,
                                                  absl::Span<const double> peaks, Order order) {
  GRAFT_ASSIGN_OR_RETURN(Source source, Source::Keep(matrix));
  std::vector<float> scales;
  for (const double peak : peaks) scales.push_back(static_cast<float>(peak) / 127);
  QuantizedMatrix quantized;
  quantized.scales =
      &matrix.model().NewTensor(ElementType::kFloat, {matrix.dims()[1]}, scales.data());
  BlockFormat format;
  format.bits = 8;
  format.order = order;
  const auto quantizer = std::make_shared<const Quantizer>(
      std::move(source), matrix.dims()[0], matrix.dims()[1], format, std::move(scales));
  GRAFT_ASSIGN_OR_RETURN(quantized.error, quantizer->RelativeError());
  quantized.codes = ResultOf(quantizer, kCodes, format, matrix);
  return quantized;
}

}  // namespace graft::recipes
