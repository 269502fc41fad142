// exec/hash/group_index.h: turns packed keys into dense ids. exec/hash/group_table.h picks the index.
//
// Threads: one at a time.
#pragma once

#include <array>

#include "quern/expr/state/group_lookup.h"

namespace quern {

/// An array with a place for every code of some bits.
class DirectIndex {
 public:
  explicit DirectIndex(MemoryPool& pool) : ids_(pool) {}

  void reset(int num_bits);
  void find_or_add(std::span<const uint64_t> codes, GroupLookup& lookup);

 private:
  PoolArray<uint32_t> ids_;
  uint32_t size_ = 0;
};

/// An open-addressed table that holds keys of one or two words beside their ids.
template <size_t kWords>
class PackedIndex {
 public:
  explicit PackedIndex(MemoryPool& pool) : pool_(&pool), slots_(pool), places_(pool) {}

  void reset(size_t expected_size);
  /// words[w][row] is word w of a row's key.
  void find_or_add(const std::array<const uint64_t*, 2>& words, size_t num_rows, GroupLookup& lookup);

 private:
  struct [[gnu::packed, gnu::aligned(4)]] Slot {
    uint64_t key[kWords];
    uint32_t number;  // The id plus one; zero in a free slot.
  };

  void reserve(size_t size);
  size_t place_of(uint64_t first_word, uint64_t last_word) const;

  MemoryPool* pool_;
  PoolArray<Slot> slots_;
  PoolArray<uint32_t> places_;
  int shift_ = 0;
  uint32_t size_ = 0;
};

}  // namespace quern
