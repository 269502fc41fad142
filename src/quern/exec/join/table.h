// exec/join/table.h: the build rows of each key.
//
// With unique keys, a key leads straight to its row. Otherwise the numbers of each group's rows lie side by side, and a
// probe row's candidates are a span of them, which an order (exec/join/order.h) may narrow.
// Threads: immutable once the steps of its build have run. Lifetime: as its index; the spec must outlive it.
#pragma once

#include "quern/exec/join/index.h"
#include "quern/exec/join/order.h"

namespace quern {

/// What probes will ask, so that no more than that is built.
enum class JoinNeed : uint8_t {
  kPresence,  // Whether a key has rows.
  kCount,     // How many.
  kRows,      // Which.
};

struct JoinTableSpec {
  JoinIndexSpec index;
  JoinNeed need = JoinNeed::kRows;
  JoinOrderSpec order;
};

class JoinTable {
 public:
  /// Adds the steps that fill it.
  JoinTable(const JoinTableSpec& spec, const JoinRows& rows, JoinSteps& steps, MemoryPool& pool);

  /// The most that it takes while it is built, for rows with these facts, one for each column.
  static size_t estimate_bytes(const JoinTableSpec& spec, std::span<const RowColumnFacts> facts, size_t num_rows,
                               size_t row_bytes);

  const JoinIndex& index() const { return *index_; }
  bool is_empty() const { return index_->num_rows() == 0; }
  /// If so, index().contains() tells all that is needed, and the calls below may not be made.
  bool is_only_bitmap() const { return shape_ == Shape::kKeysOnly && index_->bitmap() != nullptr; }
  /// If so, find() gives groups, and else rows.
  bool has_groups() const { return shape_ == Shape::kGroups; }
  /// Null unless the rows of each group are sorted.
  const JoinOrder* order() const { return order_.get(); }

  /// The row or group of each key, or kNoRow. A group may be empty.
  void find(const Batch& keys, uint32_t* found, MemoryPool& pool) const;
  /// Group g has the rows members()[starts()[g]] up to members()[starts()[g + 1]].
  const uint32_t* starts() const { return starts_.data(); }
  const uint32_t* members() const { return members_.data(); }

 private:
  enum class Shape : uint8_t { kKeysOnly, kUnique, kGroups };

  void choose_shape(const JoinTableSpec& spec, const JoinRows& rows, JoinSteps& steps, MemoryPool& pool);
  void list_unique_rows(size_t num_rows, size_t num_groups, JoinSteps& steps);

  std::unique_ptr<JoinIndex> index_;
  Shape shape_ = Shape::kKeysOnly;
  PoolArray<uint32_t> starts_;
  /// With unique keys: the row of each group and a last kNoRow, or nothing if each row is its own group.
  PoolArray<uint32_t> members_;
  std::atomic<bool> is_permuted_ = false;
  std::unique_ptr<JoinOrder> order_;
};

}  // namespace quern
