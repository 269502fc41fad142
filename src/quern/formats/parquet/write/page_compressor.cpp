#include "quern/formats/parquet/write/page_compressor.h"

#include <algorithm>
#include <array>

#include "quern/io/compress.h"
#include "quern/io/snappy/encoder.h"
#include "quern/io/zstd/number_encoder.h"

namespace quern::parquet {
namespace {

constexpr size_t kWidth = sizeof(uint64_t);
constexpr size_t kSampleNumbers = 1024;

}  // namespace

std::span<const uint8_t> PageCompressor::compress(std::span<const uint8_t> page, size_t num_numbers,
                                                  bool is_dictionary) {
  if (options_.codec == Codec::kNone) return page;
  if (compress_numbers(page, num_numbers)) return out_;
  if (!searching_.is_due()) {
    out_.clear();
    snappy::encode_as_literal(page, out_);
  } else {
    search(page);
    if (options_.codec == Codec::kSnappy && !is_dictionary && out_.size() >= page.size()) searching_.note_failure();
  }
  return out_;
}

void PageCompressor::search(std::span<const uint8_t> bytes) {
  out_.clear();
  if (options_.codec == Codec::kSnappy) return snappy::encode(bytes, out_, pool_);
  quern::compress(options_.codec, bytes, out_, options_.level);
}

void PageCompressor::encode_numbers(std::span<const uint8_t> bytes, size_t first, Layout layout) {
  out_.clear();
  const auto encode = options_.codec == Codec::kSnappy ? snappy::encode_numbers : zstd::encode_numbers;
  encode(bytes, first + layout.shift, layout.num_low_bytes, out_);
}

PageCompressor::Layout PageCompressor::choose_layout(std::span<const uint8_t> sample) {
  // Integers; microseconds of whole seconds; then doubles that are whole, have few digits, or were floats.
  constexpr std::array<Layout, 10> kLayouts{
      {{0, 1}, {0, 2}, {0, 3}, {0, 4}, {1, 7}, {4, 2}, {4, 3}, {4, 4}, {4, 7}, {5, 7}}};
  Layout best = kLayouts[0];
  size_t least = SIZE_MAX;
  for (const Layout layout : kLayouts) {
    if (options_.codec == Codec::kZstd && layout.num_low_bytes > zstd::kMostLowBytes) continue;
    encode_numbers(sample, 0, layout);
    if (out_.size() < least) best = layout;
    least = std::min(least, out_.size());
  }
  return best;
}

bool PageCompressor::compress_numbers(std::span<const uint8_t> page, size_t num_numbers) {
  constexpr size_t kSlightBytes = kSampleNumbers * kWidth / 20;
  constexpr size_t kExcessOneIn = 8;
  const bool wants_speed =
      options_.codec == Codec::kSnappy || (options_.codec == Codec::kZstd && options_.level.value_or(1) <= 1);
  if (!wants_speed || num_numbers < 4 * kSampleNumbers) return false;
  const size_t first = page.size() - num_numbers * kWidth;
  const std::span<const uint8_t> sample = page.subspan(first + num_numbers / 2 * kWidth, kSampleNumbers * kWidth);
  if (!layout_) layout_ = choose_layout(sample);
  const Layout layout = *layout_;
  encode_numbers(sample, 0, layout);
  const size_t sample_bytes = out_.size();
  const size_t expected = sample_bytes * num_numbers / kSampleNumbers;
  const size_t allowance = expected / kExcessOneIn;
  // The levels before the numbers stay as they are, where a search might leave nothing of them.
  if (sample_bytes + kSlightBytes > sample.size() || first > allowance) return false;
  search(sample);
  if (sample_bytes > out_.size() + std::min(kSlightBytes, out_.size() / kExcessOneIn)) return false;
  encode_numbers(page, first, layout);
  return out_.size() <= first + expected + allowance;
}

}  // namespace quern::parquet
