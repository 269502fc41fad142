// expr/state/hashed_index.h: turns keys of any types into dense ids. Threads: one at a time.
#pragma once

#include "quern/expr/accumulator.h"
#include "quern/expr/state/group_lookup.h"
#include "quern/expr/state/value_slots.h"

namespace quern {

/// A slot holds an id, tagged with the 32 bits of hash that also place it, so the keys are read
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
