// exec/hash/group_index.h: the structures that turn keys into dense ids. exec/hash/group_table.h picks among them.
//
// Each gives the next free id to a key that it has not seen, and reports the rows where that happened.
// Threads: one at a time.
#pragma once

#include <vector>

#include "quern/expr/accumulator.h"
#include "quern/expr/state/value_slots.h"
#include "quern/memory/pool_array.h"

namespace quern {

/// The outcome of looking up some rows.
struct GroupLookup {
  explicit GroupLookup(MemoryPool& pool) : ids(pool), new_rows(pool) {}

  PoolArray<uint32_t> ids;
  PoolArray<uint32_t> new_rows;  // The first row of each new group, in the order of their ids.
};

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

/// For keys of any types. A slot holds an id, tagged with the 32 bits of hash that also place it, so the keys are read
/// only for a likely match and never to grow. It remembers the ids of a lone dictionary key's entries.
class HashedIndex {
 public:
  explicit HashedIndex(MemoryPool& pool);

  void reset(size_t expected_size);
  /// Requires that `stored` holds the keys of the ids given so far, and appends the new ones to it.
  void find_or_add(Columns keys, std::span<ValueSlots> stored, GroupLookup& lookup);
  /// Gives the next ids to keys that are stored already and known to be new.
  void add_stored(Columns keys);

 private:
  void reserve(size_t size);
  void hash(Columns keys);
  void place(uint64_t slot);
  bool is_worth_remembering(const Vector& dictionary);
  void find_entries(const Vector& dictionary, std::span<ValueSlots> stored, GroupLookup& lookup);
  void find_rows(Columns keys, std::span<ValueSlots> stored, GroupLookup& lookup);
  void probe(GroupLookup& lookup);

  MemoryPool* pool_;
  PoolArray<uint64_t> slots_;  // The tag above the id plus one; zero when free.
  int shift_ = 0;
  uint32_t size_ = 0;

  PoolArray<uint64_t> hashes_;
  PoolArray<uint32_t> places_;
  PoolArray<uint32_t> pending_;
  PoolArray<uint8_t> differs_;

  VectorPtr dictionary_;
  size_t dictionary_rows_ = 0;
  PoolArray<uint32_t> entry_ids_;  // kNoRow for an entry not met yet. Empty until the dictionary has proved its worth.
};

/// Sets the hash of each row of at least one key.
void hash_keys(Columns keys, uint64_t* hashes, MemoryPool& pool);

}  // namespace quern
