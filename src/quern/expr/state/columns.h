// expr/state/columns.h: small steps on vectors that accumulators and group tables share.
#pragma once

#include "quern/expr/accumulator.h"
#include "quern/memory/pool_array.h"

namespace quern {

/// What a vector stored as integers holds, as a flat BIGINT vector, with the bounds if they were known.
/// Null if some value does not fit.
VectorPtr as_bigint(const VectorPtr& vector, MemoryPool& pool);

/// 0, 1, 2... up to `count`.
PoolArray<uint32_t> all_rows(size_t count, MemoryPool& pool);
/// A bitmap of the rows in which none of the vectors, in any encoding, is NULL. It may be empty if that is all of them.
Buffer validity_of(Columns vectors, MemoryPool& pool);
/// The rows, in any encoding, that are not NULL.
PoolArray<uint32_t> rows_with_values(const VectorPtr& vector, MemoryPool& pool);
/// The same rows, as a vector that is not lazy.
VectorPtr values_without_nulls(const VectorPtr& vector, MemoryPool& pool);
/// For `count` rows that all belong to group 0.
PoolArray<uint32_t> all_in_one_group(size_t count, MemoryPool& pool);

/// A validity bitmap from padded bytes that are zero for NULL. Empty if none is.
Buffer validity_from_bytes(const uint8_t* is_valid, size_t count, MemoryPool& pool);

/// A BOOLEAN vector that is NULL where those bytes are zero.
VectorPtr make_presence(const uint8_t* is_present, size_t count, MemoryPool& pool);

/// A STRUCT of the given types, whose fields are named by position.
Type tuple_type(std::span<const Type> types);
/// A struct vector without NULLs. Requires at least one field.
VectorPtr make_tuples(const Type& type, Columns fields, MemoryPool& pool);

/// Some rows of an update, as an update of their own. Lifetime: the ids of the whole outlive it.
class RowSubset {
 public:
  /// Of the `count` rows whose bit is set.
  RowSubset(const RowGroups& groups, Columns columns, const uint64_t* kept, size_t count, MemoryPool& pool);

  RowGroups groups() const;
  Columns columns() const { return columns_; }

 private:
  uint32_t size_;
  const uint32_t* ids_;
  PoolArray<uint32_t> own_ids_;  // Empty if all rows are one run.
  std::vector<VectorPtr> columns_;
};

/// The elements of lists that are not NULL, end to end, each with the group of its list.
struct ListElements {
  ListElements(const RowGroups& groups, const VectorPtr& lists, MemoryPool& pool);

  PoolArray<uint32_t> ids;
  VectorPtr values;
};

/// Calls use(groups, columns) with the rows whose bit is set, unless there are none. A null bitmap keeps all.
template <typename Use>
void with_rows(const uint64_t* kept, const RowGroups& groups, Columns columns, MemoryPool& pool, Use&& use) {
  const size_t count = kept != nullptr ? bits::count(kept, groups.size()) : groups.size();
  if (count == groups.size()) return use(groups, columns);
  if (count == 0) return;
  const RowSubset subset(groups, columns, kept, count, pool);
  use(subset.groups(), subset.columns());
}

/// The same with the rows in which none of `tested` is NULL.
template <typename Use>
void without_nulls(Columns tested, const RowGroups& groups, Columns columns, MemoryPool& pool, Use&& use) {
  const Buffer validity = validity_of(tested, pool);
  with_rows(validity.as<uint64_t>(), groups, columns, pool, use);
}

template <typename Use>
void without_nulls(const VectorPtr& tested, const RowGroups& groups, Columns columns, MemoryPool& pool, Use&& use) {
  without_nulls(Columns(&tested, 1), groups, columns, pool, use);
}

}  // namespace quern
