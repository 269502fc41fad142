// formats/parquet/write/page_compressor.h: compresses the pages of one column chunk, and learns from each for the next.
//
// Numbers of 8 bytes mostly shrink by the bytes that they share with their neighbours, and a codec's search is a slow
// way to find those. So the encoders for numbers take such pages, if they do about as well on a sample.
#pragma once

#include <optional>
#include <span>

#include "quern/base/backoff.h"
#include "quern/formats/parquet/write/encoder.h"

namespace quern::parquet {

class PageCompressor {
 public:
  /// Lifetime: the options and the pool must outlive it.
  PageCompressor(const WriterOptions& options, MemoryPool& pool) : options_(options), pool_(pool), out_(pool) {}

  /// The page ends in `num_numbers` numbers of 8 bytes. The result lasts until the next call.
  std::span<const uint8_t> compress(std::span<const uint8_t> page, size_t num_numbers, bool is_dictionary);

 private:
  struct Layout {
    size_t shift;          // A number is taken to start at this byte, so that its low bytes can count as upper ones.
    size_t num_low_bytes;  // The byte after them is the first that numbers are expected to share.
  };

  void search(std::span<const uint8_t> bytes);
  void encode_numbers(std::span<const uint8_t> bytes, size_t first, Layout layout);
  Layout choose_layout(std::span<const uint8_t> sample);
  bool compress_numbers(std::span<const uint8_t> page, size_t num_numbers);

  const WriterOptions& options_;
  MemoryPool& pool_;
  ByteArray out_;
  std::optional<Layout> layout_;  // From the first page of numbers.
  Backoff searching_{3};          // Pages of a chunk are alike, and packed codes rarely shrink.
};

}  // namespace quern::parquet
