#include "quern/exec/operators/merge_join.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "quern/exec/join/sideways.h"
#include "quern/exec/operators/numbered_source.h"
#include "quern/exec/operators/ordered_rows.h"
#include "quern/exec/sort/key_order.h"
#include "quern/expr/evaluator.h"
#include "quern/expr/search_from.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

bool gives_pairs(JoinType type) { return type != JoinType::kSemi && type != JoinType::kAnti; }
bool keeps_unmatched_right(JoinType type) { return type == JoinType::kRight || type == JoinType::kFull; }

/// What the drivers share. The batches of either side have the keys, and then its columns.
class SortedSide final : public TransformFactory {
 public:
  SortedSide(const MergeJoin& node, Schema left, Schema right, std::shared_ptr<const StoredBatches> batches)
      : node(node),
        left(std::move(left)),
        right(std::move(right)),
        order(node.right_keys),
        batches(std::move(batches)) {}

  std::unique_ptr<Transform> make(const OperatorContext& context) override;

  /// Checks the order, and notes where each batch ends.
  void index(const OperatorContext& context) {
    const std::lock_guard lock(mutex_);
    if (!last_keys.columns.empty()) return;
    std::vector<VectorBuilder> builders;
    for (const SortKey& key : node.right_keys) builders.emplace_back(key.expr->type, context.pool);
    first_rows = {0};
    Batch previous;
    for (size_t number = 0; number < batches->size(); ++number) {
      context.check_cancelled();
      Batch batch = get(number, context.pool);
      if (!order.is_sorted(previous, batch))
        fail(ErrorCode::kInvalidInput, "the right side of a MergeJoin is not sorted by its keys");
      for (size_t key = 0; key < builders.size(); ++key) builders[key].append(batch.columns[key], batch.size - 1, 1);
      first_rows.push_back(first_rows.back() + batch.size);
      previous = std::move(batch);
    }
    if (keeps_unmatched_right(node.type)) has_matched = Buffer::zeroed(first_rows.back() + 1, context.pool);
    Batch keys{batches->size(), {}};
    for (VectorBuilder& builder : builders) keys.columns.push_back(builder.finish());
    last_keys = std::move(keys);
  }

  Batch get(size_t number, MemoryPool& pool) const {
    Batch batch = (*batches)[number]->get();
    order.prepare(batch, pool);
    return batch;
  }

  const MergeJoin& node;
  const Schema left;
  const Schema right;
  const KeyOrder order;
  const std::shared_ptr<const StoredBatches> batches;
  Batch last_keys;                 // Of each batch.
  std::vector<size_t> first_rows;  // Of each batch, among all rows.
  Buffer has_matched;              // A byte for each row, if the join gives the others.

 private:
  std::mutex mutex_;
};

class Merger final : public Transform {
 public:
  Merger(const SortedSide& side, const OperatorContext& context)
      : side_(side),
        type_(side.node.type),
        num_keys_(side.node.left_keys.size()),
        batch_size_(context.options.batch_size),
        pool_(context.pool),
        left_rows_(pool_),
        right_rows_(pool_) {
    Schema both = side.left;
    both.insert(both.end(), side.right.begin(), side.right.end());
    if (side.node.condition) condition_.emplace(side.node.condition, both, context.options.eval, pool_);
  }

  void push(Batch batch) override {
    left_ = std::move(batch);
    side_.order.prepare(left_, pool_);
    row_ = num_reported_ = 0;
    last_matched_ = kNoRow;
  }

  std::optional<Batch> pull() override {
    if (row_ == left_.size) return std::nullopt;
    left_rows_.clear();
    right_rows_.clear();
    find_pairs();
    if (condition_ && !left_rows_.empty()) test_pairs();
    return report();
  }

 private:
  /// Stops where the pairs would fill a batch, or need another batch of the right side.
  void find_pairs() {
    for (; row_ < left_.size; ++row_, is_in_run_ = false) {
      if (!is_in_run_) {
        if (has_null_key()) continue;
        wanted_number_ = find_batch();
        if (wanted_number_ == side_.last_keys.size) continue;
        if (!hold_wanted_batch()) return;
        right_row_ = run_begin_ = find_row();
        is_in_run_ = true;
      }
      if (!pair_with_run()) return;
    }
  }

  /// False if it must be called again for the same left row.
  bool pair_with_run() {
    for (; wanted_number_ < side_.last_keys.size; ++wanted_number_, right_row_ = 0) {
      if (!hold_wanted_batch()) return false;
      for (; right_row_ < right_.size; ++right_row_) {
        if (side_.order.compare(right_, right_row_, left_, row_) != 0) return true;
        if (!gives_pairs(type_) && last_matched_ == row_) return true;
        if (left_rows_.size() == batch_size_) return false;
        left_rows_.push_back(static_cast<uint32_t>(row_));
        right_rows_.push_back(static_cast<uint32_t>(right_row_));
        if (!gives_pairs(type_) && !condition_) return true;
      }
    }
    return true;
  }

  bool has_null_key() const {
    return std::any_of(left_.columns.begin(), left_.columns.begin() + static_cast<ptrdiff_t>(num_keys_),
                       [&](const VectorPtr& key) { return key->is_null(row_); });
  }

  /// Both start from the last answer.
  size_t find_batch() const { return find_in(side_.last_keys, right_.size > 0 ? held_number_ : 0); }
  size_t find_row() const { return find_in(right_, run_begin_); }
  size_t find_in(const Batch& keys, size_t hint) const {
    const auto is_before = [&](size_t row) { return side_.order.compare(keys, row, left_, row_) < 0; };
    return search_from(hint, 0, keys.size, is_before);
  }

  /// False while pairs refer to another.
  bool hold_wanted_batch() {
    if (right_.size > 0 && held_number_ == wanted_number_) return true;
    if (!left_rows_.empty()) return false;
    right_ = side_.get(wanted_number_, pool_);
    held_number_ = wanted_number_;
    run_begin_ = 0;
    return true;
  }

  void test_pairs() {
    PoolArray<uint32_t> passed(pool_, left_rows_.size());
    passed.resize(condition_->select(gather(left_rows_, right_rows_, true), passed.data()));
    for (size_t i = 0; i < passed.size(); ++i) {
      left_rows_[i] = left_rows_[passed[i]];
      right_rows_[i] = right_rows_[passed[i]];
    }
    left_rows_.resize(passed.size());
    right_rows_.resize(passed.size());
  }

  /// The pairs, with the left rows between them that are known to have none.
  Batch report() {
    PoolArray<uint32_t> left(pool_);
    PoolArray<uint32_t> right(pool_);
    const auto pass_unmatched = [&](size_t end) {
      for (; num_reported_ < end; ++num_reported_) {
        if (num_reported_ == last_matched_ || !keeps_unmatched_left(type_)) continue;
        left.push_back(static_cast<uint32_t>(num_reported_));
        right.push_back(kNoRow);
      }
    };
    for (size_t i = 0; i < left_rows_.size(); ++i) {
      pass_unmatched(left_rows_[i]);
      const bool is_first = std::exchange(last_matched_, left_rows_[i]) != left_rows_[i];
      if (side_.has_matched) {
        std::atomic_ref(side_.has_matched.data()[side_.first_rows[held_number_] + right_rows_[i]])
            .store(1, std::memory_order_relaxed);
      }
      if (type_ == JoinType::kAnti || (type_ == JoinType::kSemi && !is_first)) continue;
      left.push_back(left_rows_[i]);
      right.push_back(right_rows_[i]);
    }
    pass_unmatched(row_);
    return left.empty() ? Batch() : gather(left, right, gives_pairs(type_));
  }

  Batch gather(Rows left, Rows right, bool has_right) const {
    Batch batch{left.size(), {}};
    for (size_t i = 0; i < side_.left.size(); ++i)
      batch.columns.push_back(take(load(left_.columns[num_keys_ + i]), left, pool_));
    for (size_t i = 0; has_right && i < side_.right.size(); ++i) {
      batch.columns.push_back(right_.size > 0 ? take_or_null(right_.columns[num_keys_ + i], right, pool_)
                                              : all_null(side_.right[i].type, batch.size, pool_));
    }
    return batch;
  }

  const SortedSide& side_;
  JoinType type_;
  size_t num_keys_;
  size_t batch_size_;
  MemoryPool& pool_;
  std::optional<Predicate> condition_;

  Batch left_;
  size_t row_ = 0;           // The left row that is being matched.
  bool is_in_run_ = false;   // Whether its first partner has been looked up.
  size_t num_reported_ = 0;  // The left rows before this have all their output.
  uint32_t last_matched_ = kNoRow;

  Batch right_;
  size_t held_number_ = 0;    // Of `right_`.
  size_t wanted_number_ = 0;  // The batch with the next partner, which is at `right_row_`.
  size_t right_row_ = 0;
  size_t run_begin_ = 0;

  PoolArray<uint32_t> left_rows_;  // Of the pairs.
  PoolArray<uint32_t> right_rows_;
};

std::unique_ptr<Transform> SortedSide::make(const OperatorContext& context) {
  index(context);
  return std::make_unique<Merger>(*this, context);
}

class UnmatchedRows final : public NumberedSourceFactory {
 public:
  explicit UnmatchedRows(std::shared_ptr<SortedSide> side) : side_(std::move(side)) {}

 private:
  size_t plan_morsels(const OperatorContext& context) override {
    side_->index(context);
    return side_->batches->size();
  }

  MorselBatches open(size_t number, const OperatorContext& context) override {
    return [this, number, &pool = context.pool, is_done = false]() mutable -> std::optional<Batch> {
      if (std::exchange(is_done, true)) return std::nullopt;
      const Batch right = (*side_->batches)[number]->get();
      PoolArray<uint32_t> rows(pool);
      for (uint32_t row = 0; row < right.size; ++row) {
        if (side_->has_matched.data()[side_->first_rows[number] + row] == 0) rows.push_back(row);
      }
      if (rows.empty()) return std::nullopt;
      Batch batch{rows.size(), {}};
      for (const Column& column : side_->left) batch.columns.push_back(all_null(column.type, batch.size, pool));
      for (const VectorPtr& column : std::span(right.columns).last(side_->right.size()))
        batch.columns.push_back(take(column, rows, pool));
      return batch;
    };
  }

  std::shared_ptr<SortedSide> side_;
};

}  // namespace

Stream lower_merge_join(const MergeJoin& node, const Demand& demand, Lowering& lowering) {
  ColumnSet kept = demand.columns;
  if (node.condition) collect_columns(*node.condition, kept);
  ColumnSet read = node.columns_read();
  read.insert(kept.begin(), kept.end());
  const auto lower_side = [&](size_t side, std::vector<ExprPtr> exprs, const Schema& columns) {
    Stream stream = lowering.lower(*node.inputs[side], {read});
    for (const Column& column : columns) exprs.push_back(make_column(column));
    project(stream, node, exprs);
    compact(stream, node);
    return stream;
  };
  const Schema left = columns_among(node.inputs[0]->output, kept);
  const Schema right = columns_among(node.inputs[1]->output, kept);
  const auto rows = std::make_shared<OrderedRows>(lowering.options(), OrderedRows::Consumer::kLater);
  lowering.close(lower_side(1, key_exprs(node.right_keys), right), node, rows);

  Stream stream = lower_side(0, node.left_keys, left);
  Schema columns = left;
  if (gives_pairs(node.type)) columns.insert(columns.end(), right.begin(), right.end());
  const auto side = std::make_shared<SortedSide>(node, left, right, rows->stored());
  stream.add(node, side, std::move(columns));
  if (keeps_unmatched_right(node.type)) stream.branches.push_back({{&node, std::make_shared<UnmatchedRows>(side)}});
  return stream;
}

}  // namespace quern
