// exec/join/codes.h: words that compare as the values of any one type do, for the inequalities of a join.
//
// A number of up to 64 bits is its own code. Any other value is coded by its rank among the build's values, so its code
// compares rightly with theirs, though not with that of another probe value.
// Threads: add() may run side by side. It is immutable once its steps have run.
#pragma once

#include <mutex>
#include <span>

#include "quern/exec/join/steps.h"
#include "quern/exec/sort/sort_keys.h"

namespace quern {

class OrderCoder {
 public:
  /// `codes` gets one for each row of the build. That of a NULL is any word, as in encode().
  OrderCoder(const Type& type, std::span<uint64_t> codes, MemoryPool& pool);

  static bool ranks(const Type& type);

  /// The flat values of the build's rows from `first_row` on.
  void add(const VectorPtr& flat, size_t first_row, MemoryPool& pool);
  /// Adds the steps after which the codes are set.
  void finish(JoinSteps& steps, MemoryPool& pool);

  void encode(const VectorPtr& flat, uint64_t* codes, MemoryPool& pool) const;

 private:
  void assign_ranks(const RowReader& reader, const OperatorContext& context);

  std::span<uint64_t> codes_;
  std::mutex mutex_;
  std::optional<RowCollection> values_;  // To be ranked. Each starts with its row number.
  PoolArray<SortEntry> entries_;
  VectorPtr ranked_;  // The build's distinct values, rising; null for numbers.
};

/// Adds the steps of a stable sort on all workers. The layout of the keys must outlive them.
void sort_in_steps(const SortKeys& keys, std::span<SortEntry> entries, JoinSteps& steps, MemoryPool& pool);

}  // namespace quern
