// formats/parquet/hybrid.h: decodes the mix of repeated and bit-packed runs that holds levels and dictionary codes.
//
// A run starts with a varint. If that is even, half of it counts the repeats of one value that follows in whole bytes.
// If it is odd, half of it counts groups of 8 values that follow packed, lowest bit first.
// Damage, such as runs that end early or a value that reaches the limit, throws kDamagedFile.
// Input and output need a Buffer's padding.
#pragma once

#include "quern/formats/parquet/byte_reader.h"

namespace quern::parquet {

/// Positions, rising, less a constant.
struct Picks {
  std::span<const uint32_t> positions;
  uint32_t origin = 0;

  size_t size() const { return positions.size(); }
  uint32_t operator[](size_t index) const { return positions[index] - origin; }
};

/// The rest of one run.
struct Run {
  size_t size = 0;
  const uint8_t* packed = nullptr;  ///< Null for a repeated value.
  size_t bit = 0;                   ///< Of the next value, from `packed`.
  uint32_t value = 0;
};

struct RunCursor {
  ByteReader input;
  size_t width = 0;
  Run run;

  /// The next values, as many of `wanted` as one run has. Requires wanted > 0.
  [[gnu::always_inline]] Run take(size_t wanted) {
    while (run.size == 0) start_run();
    Run taken = run;
    taken.size = wanted < run.size ? wanted : run.size;
    run.size -= taken.size;
    run.bit += taken.size * width;
    return taken;
  }

  [[gnu::always_inline]] void start_run() {
    const auto header = static_cast<uint32_t>(input.varint());
    const size_t count = header / 2;
    if (header % 2 == 0 || width == 0) {
      const uint32_t value = load_unaligned<uint32_t>(input.take((width + 7) / 8).data());
      run = {header % 2 == 0 ? count : count * 8, nullptr, 0,
             static_cast<uint32_t>(value & ((uint64_t{1} << (width + 7) / 8 * 8) - 1))};
    } else if (count * width <= input.remaining()) [[likely]] {
      run = {count * 8, input.take(count * width).data()};
    } else {  // Some writers cut the last group short.
      const Bytes rest = input.take(input.remaining());
      run = {rest.size() * 8 / width, rest.data()};
    }
  }
};

class HybridDecoder {
 public:
  HybridDecoder() = default;
  /// Values have `width` bits and must be below `limit`.
  HybridDecoder(Bytes bytes, size_t width, size_t limit);

  void read(size_t count, uint32_t* values);
  /// Passes over `count` values and writes only the picked ones.
  void read_picked(size_t count, Picks picks, uint32_t* values);
  void skip(size_t count);

  /// Passes over `count` values if they are one run of `value`.
  bool skip_if_all(size_t count, uint32_t value);
  /// For a width of 1: fills a bitmap.
  void read_bits(size_t count, uint64_t* words);
  /// For a width of 1: passes over `count` values and returns the number of ones.
  size_t count_ones(size_t count);

 private:
  void check(uint32_t largest, size_t count) const;

  RunCursor cursor_;
  size_t limit_ = 0;
};

}  // namespace quern::parquet
