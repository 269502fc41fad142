#include "quern/exec/operators/recursive.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "quern/exec/operators/ordered_rows.h"
#include "quern/exec/operators/project.h"
#include "quern/exec/operators/shared_subplan.h"
#include "quern/exec/stage.h"
#include "quern/memory/pool_array.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// The rows that a UNION has given, across rounds.
class SeenRows {
 public:
  explicit SeenRows(MemoryPool& pool) : pool_(pool), slots_(pool) {}

  /// The rows of `batch` that were not seen before, each once.
  Batch keep_new(const Batch& batch) {
    reserve(num_rows_ + batch.size);
    PoolArray<uint64_t> hashes(pool_);
    hashes.assign(batch.size, 0);
    for (const VectorPtr& column : batch.columns) mix_in_hashes(column, hashes.data(), pool_);
    batches_.push_back(batch);
    PoolArray<uint32_t> new_rows(pool_);
    for (uint32_t row = 0; row < batch.size; ++row) {
      const Slot wanted{hashes[row], static_cast<uint32_t>(batches_.size()), row};
      Slot& slot = find(wanted);
      if (slot.batch != 0) continue;
      slot = wanted;
      new_rows.push_back(row);
    }
    num_rows_ += new_rows.size();
    if (new_rows.empty()) batches_.pop_back();
    return take(batch, new_rows, pool_);
  }

 private:
  struct Slot {
    uint64_t hash = 0;
    uint32_t batch = 0;  // From 1; 0 if the slot is empty.
    uint32_t row = 0;
  };

  bool same_row(const Slot& a, const Slot& b) const {
    const auto& left = batches_[a.batch - 1].columns;
    const auto& right = batches_[b.batch - 1].columns;
    return std::equal(left.begin(), left.end(), right.begin(),
                      [&](const VectorPtr& x, const VectorPtr& y) { return compare_rows(*x, a.row, *y, b.row) == 0; });
  }

  Slot& find(const Slot& wanted) {
    for (size_t i = wanted.hash;; ++i) {
      Slot& slot = slots_[i & (slots_.size() - 1)];
      if (slot.batch == 0 || (slot.hash == wanted.hash && same_row(slot, wanted))) return slot;
    }
  }

  void reserve(size_t num_rows) {
    if (2 * num_rows <= slots_.size()) return;
    const PoolArray<Slot> old = std::move(slots_);
    slots_ = PoolArray<Slot>(pool_);
    slots_.assign(std::bit_ceil(2 * num_rows), {});
    for (const Slot& slot : old) {
      if (slot.batch != 0) find(slot) = slot;
    }
  }

  MemoryPool& pool_;
  std::vector<Batch> batches_;
  PoolArray<Slot> slots_;
  size_t num_rows_ = 0;
};

/// Collects the rows of one round. With `seen`, it keeps only the new ones.
class RoundSink final : public SinkFactory {
 public:
  RoundSink(const ExecOptions& options, std::optional<SeenRows>* seen)
      : rows_(options, OrderedRows::Consumer::kLater), seen_(seen) {}

  std::shared_ptr<StoredBatches> stored() const { return rows_.stored(); }
  std::unique_ptr<Sink> make(const OperatorContext& context) override { return rows_.make(context); }

  std::optional<Phase> next_phase(const OperatorContext& context) override {
    if (seen_ == nullptr) return std::nullopt;
    SeenRows& seen = *seen_ ? **seen_ : seen_->emplace(context.pool);
    for (Batch& batch : *stored()) batch = seen.keep_new(batch);
    std::erase_if(*stored(), [](const Batch& batch) { return batch.size == 0; });
    return std::nullopt;
  }

 private:
  OrderedRows rows_;
  std::optional<SeenRows>* seen_;
};

/// Gives the rows of each round before the next is computed, so a LIMIT above can end the recursion.
class Rounds final : public RepeatedSourceFactory {
 public:
  Rounds(const Recursive& node, Lowering& lowering)
      : node_(node), options_(lowering.options()), subplans_(std::make_shared<SharedSubplans>(*lowering.subplans())) {
    lower_round(*node.inputs[0], lowering);
  }

  size_t start(const OperatorContext& context) override {
    reading_ = read_stored(rows_, first_positions(node_.columns.size()));
    return reading_->start(context);
  }
  std::unique_ptr<Source> make(const OperatorContext& context) override { return reading_->make(context); }

  void lower_next_round(std::vector<Stage>& stages) override {
    if (rows_->empty()) return;
    subplans_->rows[node_.id] = rows_;
    Lowering lowering(options_, stages, subplans_);
    lower_round(*node_.inputs[1], lowering);
  }

 private:
  void lower_round(const PlanNode& input, Lowering& lowering) {
    const auto sink = std::make_shared<RoundSink>(options_, node_.distinct ? &seen_ : nullptr);
    rows_ = sink->stored();
    lowering.close(lower_exactly(input, input.output, node_, lowering), node_, sink);
  }

  const Recursive& node_;
  const ExecOptions& options_;
  std::shared_ptr<SharedSubplans> subplans_;
  std::optional<SeenRows> seen_;
  std::shared_ptr<const StoredBatches> rows_;
  std::shared_ptr<SourceFactory> reading_;
};

}  // namespace

Stream lower_recursive(const Recursive& node, const Demand& demand, Lowering& lowering) {
  return Stream::from(node, std::make_shared<Rounds>(node, lowering), node.columns);
}

}  // namespace quern
