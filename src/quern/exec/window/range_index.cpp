#include "quern/exec/window/range_index.h"

#include <algorithm>
#include <bit>

namespace quern {

RangeIndex::RangeIndex(PoolArray<uint32_t> numbers, MemoryPool& pool) {
  const size_t size = numbers.size();
  PoolArray<uint32_t> with_one(pool, size);
  for (int bit = size == 0 ? 0 : std::bit_width(*std::max_element(numbers.begin(), numbers.end())); bit-- > 0;) {
    Level level{PoolArray<Word>(pool, size / 32 + 1)};
    uint32_t num_ones = 0;
    for (size_t word = 0; word < level.words.size(); ++word) {
      Word bits{0, num_ones};
      for (size_t i = word * 32; i < std::min(size, word * 32 + 32); ++i) {
        const uint32_t one = numbers[i] >> bit & 1;
        bits.bits |= one << i % 32;
        numbers[i - num_ones] = with_one[num_ones] = numbers[i];
        num_ones += one;
      }
      level.words[word] = bits;
    }
    level.num_zeros = static_cast<uint32_t>(size - num_ones);
    std::copy_n(with_one.begin(), num_ones, numbers.begin() + level.num_zeros);
    levels_.push_back(std::move(level));
  }
}

std::array<RowRange, 2> RangeIndex::Level::split(RowRange range) const {
  const auto ones_before = [&](uint32_t position) {
    const Word word = words[position / 32];
    return word.ones_before + static_cast<uint32_t>(std::popcount(word.bits & ((uint32_t{1} << position % 32) - 1)));
  };
  const RowRange ones = {ones_before(range.begin), ones_before(range.end)};
  return {{{range.begin - ones.begin, range.end - ones.end}, {num_zeros + ones.begin, num_zeros + ones.end}}};
}

uint32_t RangeIndex::count_below(RowRange range, uint32_t limit) const {
  if (uint64_t{limit} >> levels_.size() != 0) return range.size();
  uint32_t count = 0;
  for (size_t i = 0; i < levels_.size(); ++i) {
    const uint32_t bit = limit >> (levels_.size() - 1 - i) & 1;
    const std::array<RowRange, 2> sides = levels_[i].split(range);
    count += bit * sides[0].size();
    range = sides[bit];
  }
  return count;
}

uint32_t RangeIndex::number_at_rank(Ranges ranges, uint32_t rank) const {
  const size_t num_ranges =
      std::remove_if(ranges.begin(), ranges.end(), [](RowRange range) { return range.size() == 0; }) - ranges.begin();
  uint32_t number = 0;
  for (const Level& level : levels_) {
    std::array<std::array<RowRange, 2>, std::tuple_size_v<Ranges>> sides;
    uint32_t num_zeros = 0;
    for (size_t i = 0; i < num_ranges; ++i) {
      sides[i] = level.split(ranges[i]);
      num_zeros += sides[i][0].size();
    }
    const uint32_t bit = rank >= num_zeros ? 1 : 0;
    for (size_t i = 0; i < num_ranges; ++i) ranges[i] = sides[i][bit];
    rank -= bit * num_zeros;
    number = number << 1 | bit;
  }
  return number;
}

}  // namespace quern
