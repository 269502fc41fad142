// expr/eval/frame.h: the dense set of rows that a part of an expression runs on, with its columns and shared results.
//
// The root frame is a batch. A subset of its rows, such as those of one CASE branch, is a child frame, which gathers a
// column from its parent when it is first read.
// Lifetime: a frame lives for one batch, and its parent and rows outlive it.
#pragma once

#include <vector>

#include "quern/expr/expression.h"
#include "quern/expr/row_errors.h"
#include "quern/vector/vector.h"

namespace quern::eval {

/// Where a column comes from.
struct ColumnSlot {
  ColumnId id = 0;
  size_t position = 0;  // In the batch; unused for a lambda's parameter.
};

class Frame {
 public:
  Frame(const Batch& batch, MemoryPool& pool) : size_(batch.size), pool_(&pool), batch_(&batch) {}
  /// Row i is row rows[i] of the parent.
  Frame(Frame& parent, Rows rows) : size_(rows.size()), pool_(parent.pool_), parent_(&parent), rows_(rows) {}
  /// Only the columns given to bind().
  Frame(size_t size, MemoryPool& pool) : size_(size), pool_(&pool) {}

  size_t size() const { return size_; }
  size_t num_words() const { return bits::num_words(size_); }
  MemoryPool& pool() const { return *pool_; }
  /// Uninitialized, with a bit for each row.
  Buffer make_bitmap() const { return Buffer::of<uint64_t>(num_words(), *pool_); }

  void bind(ColumnId id, VectorPtr values) { columns_.push_back({id, std::move(values)}); }
  /// Never lazy.
  VectorPtr column(const ColumnSlot& slot);

  /// The result that was remembered for `key` here or in an ancestor, whose errors are added to `errors`; or null.
  VectorPtr recall(const void* key, RowErrors& errors);
  void remember(const void* key, VectorPtr values, RowErrors errors);

 private:
  struct BoundColumn {
    ColumnId id;
    VectorPtr values;
  };
  struct Result {
    const void* key;
    VectorPtr values;
    RowErrors errors;
  };

  VectorPtr column_maybe_lazy(const ColumnSlot& slot);
  const Result* find_result(const void* key);

  size_t size_;
  MemoryPool* pool_;
  const Batch* batch_ = nullptr;
  Frame* parent_ = nullptr;
  Rows rows_;
  std::vector<BoundColumn> columns_;
  std::vector<Result> results_;
};

/// Some of a frame's rows, as a bitmap whose bits past the frame's size are clear.
class RowSet {
 public:
  /// All rows.
  explicit RowSet(const Frame& frame);
  /// Those of `rows` whose bit in `mask` is set.
  RowSet(const RowSet& rows, const uint64_t* mask);

  size_t count() const { return count_; }
  bool is_all() const { return count_ == size_; }
  const uint64_t* words() const { return words_.as<uint64_t>(); }
  /// Rising. Valid until the set changes.
  Rows positions();

  void keep(const uint64_t* mask) { update(words(), mask, 0); }
  void remove(const uint64_t* mask) { update(words(), mask, ~uint64_t{0}); }

 private:
  void update(const uint64_t* from, const uint64_t* mask, uint64_t flip);

  size_t size_;
  size_t count_;
  MemoryPool* pool_;
  Buffer words_;
  Buffer positions_;
};

}  // namespace quern::eval
