#include "quern/exec/operators/recursive.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "quern/exec/operators/ordered_rows.h"
#include "quern/exec/operators/project.h"
#include "quern/exec/operators/shared_subplan.h"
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

struct Recursion {
  std::shared_ptr<StoredBatches> all = std::make_shared<StoredBatches>();
  std::optional<SeenRows> seen;
};

/// Collects the rows of one round, and adds the new ones to the result.
class RoundSink final : public SinkFactory {
 public:
  RoundSink(const ExecOptions& options, bool distinct, std::shared_ptr<Recursion> recursion)
      : rows_(options, OrderedRows::Consumer::kLater), distinct_(distinct), recursion_(std::move(recursion)) {}

  std::shared_ptr<StoredBatches> stored() const { return rows_.stored(); }
  std::unique_ptr<Sink> make(const OperatorContext& context) override { return rows_.make(context); }

  std::optional<Phase> next_phase(const OperatorContext& context) override {
    StoredBatches& batches = *stored();
    if (distinct_) {
      SeenRows& seen = recursion_->seen ? *recursion_->seen : recursion_->seen.emplace(context.pool);
      for (Batch& batch : batches) batch = seen.keep_new(batch);
      std::erase_if(batches, [](const Batch& batch) { return batch.size == 0; });
    }
    recursion_->all->insert(recursion_->all->end(), batches.begin(), batches.end());
    return std::nullopt;
  }

 private:
  OrderedRows rows_;
  bool distinct_;
  std::shared_ptr<Recursion> recursion_;
};

void lower_round(const Recursive& node, const PlanNode& input, const std::shared_ptr<Recursion>& recursion,
                 Lowering& lowering) {
  const auto sink = std::make_shared<RoundSink>(lowering.options(), node.distinct, recursion);
  Stream stream = lower_exactly(input, input.output, node, lowering);
  lowering.close(std::move(stream), node, sink);
  lowering.defer([&node, recursion, rows = sink->stored()](Lowering& next) {
    if (rows->empty()) return;
    next.subplans()->rows[node.id] = rows;
    lower_round(node, *node.inputs[1], recursion, next);
  });
}

}  // namespace

Stream lower_recursive(const Recursive& node, const Demand& demand, Lowering& lowering) {
  const auto recursion = std::make_shared<Recursion>();
  lower_round(node, *node.inputs[0], recursion, lowering);
  Stream stream = Stream::from(node, read_stored(recursion->all, first_positions(node.columns.size())), node.columns);
  compact(stream, node);
  return stream;
}

}  // namespace quern
