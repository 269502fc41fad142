// exec/hash/group_table.h: gives each distinct combination of keys a dense id, and keeps the keys by id.
//
// It uses the cheapest index that the keys seen so far allow, and builds another from the kept keys when that changes.
// NULL is a key like any other, and keys are equal by the rules of vector/storage.h. Threads: one at a time.
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "quern/base/backoff.h"
#include "quern/exec/hash/group_index.h"
#include "quern/exec/hash/group_key_packer.h"
#include "quern/expr/state/hashed_index.h"

namespace quern {

class GroupTable {
 public:
  enum class Kind : uint8_t {
    kNoKeys,    // One group, from the start.
    kRising,    // One integer key that has never fallen, so each run is a new group and there is no index.
    kDirect,    // Keys that pack into few bits, or into a range that they fill well.
    kOneWord,   // Packed keys in a hash table.
    kTwoWords,  // The same.
    kHashed,    // Any keys.
  };

  /// A direct index that is larger than a hash table would be takes at most `max_sparse_bytes`.
  GroupTable(std::vector<Type> key_types, MemoryPool& pool, size_t max_sparse_bytes = SIZE_MAX);

  Kind kind() const { return kind_; }
  size_t size() const { return keys_.empty() ? 1 : keys_[0].size(); }

  /// The group of each of at least one row, valid until the next call. The keys are not lazy.
  RowGroups find_or_add(Columns whole_keys, size_t num_rows);
  /// The rows of that call that needed no search, as they had the keys of the row before.
  size_t num_repeats() const { return num_repeats_; }
  /// The keys of the groups [begin, begin + count).
  std::vector<VectorPtr> keys(size_t begin, size_t count) const;

  /// Drops all groups. `expected_size` is a hint for those to come.
  void clear(size_t expected_size = 0);
  /// Frees memory when no more keys are to come; only size() and keys() may follow.
  void drop_index();

 private:
  std::vector<VectorPtr> kept_keys(size_t begin, size_t count) const;
  void find_keys(Columns keys);
  bool find_runs(const VectorPtr& key);
  bool find_repeated_keys(Columns keys);
  bool find_packed(Columns keys);
  void probe_packed(size_t num_rows);
  Kind best_packed_kind() const;
  bool index_packed_keys();
  void index_hashed_keys();
  void count_rows();
  bool find_combinations(Columns keys);
  /// Tells whether `visit` returned true for every batch of the kept keys.
  template <typename Visit>
  bool all_kept_batches(Visit visit) const;

  MemoryPool& pool_;
  size_t max_sparse_bytes_;
  std::vector<Type> key_types_;
  std::vector<ValueSlots> keys_;  // With structs split, as all private methods take and give them.
  Kind kind_ = Kind::kNoKeys;
  size_t expected_size_ = 0;
  std::unique_ptr<KeyPacker> packer_;  // Null once the keys have proved not to pack.
  bool is_indexed_ = false;            // Whether the index of `kind_` holds the kept keys.
  std::variant<std::monostate, DirectIndex, PackedIndex, HashedIndex> index_;
  int64_t last_key_ = 0;  // For kRising.
  size_t num_repeats_ = 0;
  Backoff repeats_{16};  // In batches.

  // Where all keys are small dictionaries: the id of each combination of their entries, or kNoRow.
  std::vector<VectorPtr> dictionaries_;
  PoolArray<uint32_t> combination_ids_;
  PoolArray<uint32_t> combinations_;  // Of the current rows; empty if there are none.

  GroupLookup lookup_;
  PoolArray<uint32_t> run_ends_;
  PoolArray<uint32_t> counts_;
};

}  // namespace quern
