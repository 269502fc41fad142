// exec/window/rank_set.h: a set of the numbers below a limit, which tells the member of any rank.
//
// It is a bitmap under a tree. A node is one cache line, and holds for each child how many members the children before
// it have, so neither a change nor a search branches. Threads: one at a time.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "quern/memory/pool_array.h"

namespace quern {

class RankSet {
 public:
  RankSet(size_t limit, MemoryPool& pool) : words_(pool) {
    words_.assign(limit / 64 + 1, 0);
    for (size_t size = words_.size(); size > 1;) {
      size = ceil_div<size_t>(size, kFanout);
      levels_.emplace_back(pool).assign(size * kFanout, 0);
    }
  }

  /// A step of 1 adds a number that it lacks, and -1 removes a member.
  void change(uint32_t number, int step) {
    words_[number / 64] ^= uint64_t{1} << number % 64;
    uint32_t place = number / 64;
    for (PoolArray<uint32_t>& level : levels_) {
      const uint32_t child = place % kFanout;
      uint32_t* const node = level.data() + (place - child);
#pragma GCC unroll 1  // Or else it is unrolled before it can be vectorized.
      for (uint32_t i = 0; i < kFanout; ++i) node[i] += i > child ? step : 0;
      place /= kFanout;
    }
  }

  void prefetch(uint32_t number) const {
    __builtin_prefetch(&words_[number / 64]);
    if (!levels_.empty()) __builtin_prefetch(&levels_[0][number / 64]);
  }

  /// Requires that it has more than `rank` members.
  uint32_t at(uint32_t rank) const {
    uint32_t place = 0;
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      const uint32_t* const node = level->data() + size_t{place} * kFanout;
      uint32_t child = -1;
#pragma GCC unroll 1
      for (uint32_t i = 0; i < kFanout; ++i) child += node[i] <= rank ? 1 : 0;
      rank -= node[child];
      place = place * kFanout + child;
    }
    uint32_t bit = 0;
    for (uint32_t width = 32; width > 0; width /= 2) {
      const uint32_t below = std::popcount(words_[place] & ((uint64_t{1} << (bit + width)) - 1));
      bit += below <= rank ? width : 0;
    }
    return place * 64 + bit;
  }

 private:
  static constexpr uint32_t kFanout = 16;

  PoolArray<uint64_t> words_;
  std::vector<PoolArray<uint32_t>> levels_;  // The lowest first.
};

}  // namespace quern
