// functions/aggregate/pair_cache.h: a shortcut before an index of pairs of group and value, where both are few.
//
// Integers in a short range, and the entries of a dictionary, have a place in an array for each group.
// Threads: one at a time.
#pragma once

#include <functional>

#include "quern/expr/state/tag_table.h"

namespace quern::aggregates {

class PairCache {
 public:
  /// Gives the ids of pairs, and the next ones to those that are new.
  using Search = std::function<Rows(Rows groups, const VectorPtr& values)>;

  explicit PairCache(MemoryPool& pool) : pool_(pool), places_(pool), ids_(pool), found_(pool) {}

  /// What `search` would give, valid until the next call. Requires values that are neither NULL nor lazy.
  Rows find(Rows groups, size_t num_groups, const VectorPtr& values, const Search& search);
  /// For when the index is emptied.
  void clear() { use_codes(nullptr, 0, 0); }

 private:
  /// False if the values have no codes, or too many.
  bool find_places(Rows groups, size_t num_groups, const VectorPtr& values);
  void use_codes(VectorPtr dictionary, int64_t first_code, size_t num_codes);

  MemoryPool& pool_;
  VectorPtr dictionary_;  // Null if the codes are the values themselves.
  int64_t first_code_ = 0;
  size_t num_codes_ = 0;
  PoolArray<uint32_t> places_;  // Of the current rows.
  PoolArray<uint32_t> ids_;     // By place, which is by group and then by code. kNoRow for a pair not met yet.
  GroupLookup found_;
};

}  // namespace quern::aggregates
