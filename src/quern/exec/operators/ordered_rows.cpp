#include "quern/exec/operators/ordered_rows.h"

#include <algorithm>
#include <utility>

#include "quern/connector/pooled_source.h"
#include "quern/memory/pool_state.h"
#include "quern/plan/source_nodes.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kUsualRowBytes = 128;

/// What a batch counts for against the bounds: its rows, or more if they are wide.
size_t weight_of(const KeptBatchPtr& batch) { return std::max(batch->size(), batch->bytes() / kUsualRowBytes); }

/// A batch pins whatever its vectors point into. That is harmless if it is not thin and its query holds little.
bool may_lend(const Batch& batch, const ExecOptions& options, MemoryPool& pool) {
  constexpr size_t kBytesPerThread = 128 << 20;
  const size_t held = pool.state().ancestor(PoolState::kQueryDepth).used.get();
  return batch.size >= options.batch_size / 4 && held < std::min(pool.limit() / 16, options.threads * kBytesPerThread);
}

/// Batches that all stay also pin the chunks of tables, which could else be evicted. This bounds how many.
bool is_engine_roomy(MemoryPool& pool) { return pool.state().tree->root->used.get() < pool.limit() / 3; }

}  // namespace

class OrderedRows::Writer final : public Sink {
 public:
  Writer(OrderedRows& rows, const OperatorContext& context)
      : rows_(rows), options_(context.options), pool_(context.pool) {}

  void begin_morsel(uint64_t sequence) override { sequence_ = sequence; }
  void consume(const Batch& batch) override {
    held_weight_ += weight_of(held_.emplace_back(keep(batch)));
    if (!rows_.keeps_all_ && held_weight_ >= quota_) hand_in(false);
  }
  void end_morsel() override {
    hand_in(true);
    sequence_.reset();
  }
  std::optional<Future> blocked() override {
    std::optional<Future> has_room = may_be_blocked_ ? rows_.blocked(sequence_) : std::nullopt;
    may_be_blocked_ = has_room.has_value();
    return has_room;
  }

 private:
  void hand_in(bool is_complete) {
    given_weight_ += std::exchange(held_weight_, 0);
    quota_ = std::min(given_weight_, rows_.add(sequence_.value(), held_, is_complete, pool_));
    may_be_blocked_ = !rows_.keeps_all_;
  }

  KeptBatchPtr keep(const Batch& batch) const {
    const bool may_pin = !rows_.keeps_all_ || (options_.operator_memory_limit == SIZE_MAX && is_engine_roomy(pool_));
    if (!rows_.lends_ || !may_pin || !may_lend(batch, options_, pool_)) return keep_copy(batch, pool_);
    Batch loaded{batch.size, {}};
    for (const VectorPtr& column : batch.columns) loaded.columns.push_back(load(column));
    return KeptBatch::borrow(std::move(loaded), pool_);
  }

  OrderedRows& rows_;
  const ExecOptions& options_;
  MemoryPool& pool_;
  std::optional<uint64_t> sequence_;
  StoredBatches held_;
  size_t held_weight_ = 0;
  size_t given_weight_ = 0;
  size_t quota_ = 0;
  bool may_be_blocked_ = false;
};

OrderedRows::Consumer OrderedRows::next_if_pooled(const Stream& stream) {
  const auto is_pooled = [](const Branch& branch) {
    const auto* scan = branch.source.node->as<Scan>();
    return scan == nullptr || dynamic_cast<const PooledSource*>(scan->source.get()) != nullptr;
  };
  return std::ranges::all_of(stream.branches, is_pooled) ? Consumer::kNext : Consumer::kLater;
}

OrderedRows::OrderedRows(const ExecOptions& options, Consumer consumer, std::optional<uint64_t> count, uint64_t offset)
    : max_ready_weight_(consumer == Consumer::kConcurrent ? std::max(options.morsel_size, options.batch_size)
                                                          : SIZE_MAX),
      max_later_weight_(2 * options.morsel_size * options.threads),
      num_threads_(options.threads),
      batch_size_(options.batch_size),
      is_read_later_(consumer != Consumer::kConcurrent),
      lends_(consumer == Consumer::kNext || (consumer == Consumer::kConcurrent && options.lends_results)),
      keeps_all_(is_read_later_ && !count),
      is_satisfied_(count == 0),
      rows_to_skip_(offset),
      rows_to_keep_(count.value_or(UINT64_MAX)) {
  if (rows_to_keep_ < max_later_weight_ && offset < max_later_weight_) max_later_weight_ = rows_to_keep_ + offset;
}

std::unique_ptr<Sink> OrderedRows::make(const OperatorContext& context) {
  const size_t affordable_weight = std::max<size_t>(context.pool.limit() / 16 / kUsualRowBytes, 1);
  const std::lock_guard lock(mutex_);
  if (max_ready_weight_ != SIZE_MAX) max_ready_weight_ = std::min(max_ready_weight_, affordable_weight);
  max_later_weight_ = std::min(max_later_weight_, 4 * affordable_weight);
  return std::make_unique<Writer>(*this, context);
}

size_t OrderedRows::handful() const { return max_later_weight_ / (8 * num_threads_); }

size_t OrderedRows::add(uint64_t sequence, StoredBatches& batches, bool is_complete, MemoryPool& pool) {
  std::unique_lock lock(mutex_);
  LaterMorsel& morsel = later_[sequence];
  for (; !batches.empty(); batches.pop_front())
    later_weight_ += weight_of(morsel.batches.emplace_back(std::move(batches.front())));
  morsel.is_complete = is_complete;
  const bool is_earliest = sequence == earliest_sequence_;
  while (auto earliest = later_.extract(earliest_sequence_)) {
    for (KeptBatchPtr& batch : earliest.mapped().batches) {
      later_weight_ -= weight_of(batch);
      make_ready(std::move(batch), pool);
    }
    if (!earliest.mapped().is_complete) break;
    ++earliest_sequence_;
  }
  const size_t quota = std::min<uint64_t>(handful(), std::max(rows_to_skip_, rows_to_keep_));
  if (!is_earliest) return quota;
  const bool has_batch = !ready_->empty();
  // A driver whose sink is satisfied stops without ending its morsel.
  is_complete || is_satisfied_ ? has_room_.wake(lock) : lock.unlock();
  if (has_batch && listener_) listener_();
  return quota;
}

void OrderedRows::make_ready(KeptBatchPtr batch, MemoryPool& pool) {
  const size_t skipped = std::min<uint64_t>(rows_to_skip_, batch->size());
  const size_t kept = std::min<uint64_t>(rows_to_keep_, batch->size() - skipped);
  rows_to_skip_ -= skipped;
  rows_to_keep_ -= kept;
  if (kept == 0) return;
  ready_->push_back(kept == batch->size() ? std::move(batch)
                                          : keep_copy(slice(batch->get(), skipped, kept, pool), pool));
  ready_weight_ += weight_of(ready_->back());
  is_satisfied_ = rows_to_keep_ == 0;
  if (is_read_later_) merge_thin_batches(pool);
}

// No pool counts the objects of a batch, and a recursion may give millions of batches of one row.
void OrderedRows::merge_thin_batches(MemoryPool& pool) {
  constexpr size_t kRunLength = 64;
  num_thin_ = weight_of(ready_->back()) * kRunLength <= batch_size_ ? num_thin_ + 1 : 0;
  if (num_thin_ < kRunLength) return;
  const auto run = ready_->end() - static_cast<ptrdiff_t>(std::exchange(num_thin_, 0));
  Batch merged;
  std::vector<VectorBuilder> columns;
  for (auto kept = run; kept != ready_->end(); ++kept) {
    const Batch batch = (*kept)->get();
    merged.size += batch.size;
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      if (kept == run) columns.emplace_back(batch.columns[i]->type(), pool);
      columns[i].append(batch.columns[i]);
    }
  }
  for (VectorBuilder& column : columns) merged.columns.push_back(column.finish());
  *ready_->erase(run, ready_->end() - 1) = keep_copy(merged, pool);
}

std::optional<Future> OrderedRows::blocked(std::optional<uint64_t> open_sequence) {
  const std::lock_guard lock(mutex_);
  const bool is_ahead = open_sequence != earliest_sequence_ && later_weight_ > 0 && later_weight_ >= max_later_weight_;
  if (is_satisfied_ || (!is_ahead && ready_weight_ <= max_ready_weight_)) return std::nullopt;
  return has_room_.join();
}

void OrderedRows::take_several() {
  std::unique_lock lock(mutex_);
  const size_t low_water = max_ready_weight_ / 2;
  const bool was_above = ready_weight_ > low_water;
  size_t weight = 0;
  for (; !ready_->empty() && weight <= handful(); ready_->pop_front())
    weight += weight_of(taken_.emplace_back(std::move(ready_->front())));
  ready_weight_ -= weight;
  if (was_above && ready_weight_ <= low_water) has_room_.wake(lock);
}

std::optional<Batch> OrderedRows::take_ready() {
  if (taken_.empty()) take_several();
  if (taken_.empty()) return std::nullopt;
  const KeptBatchPtr batch = std::move(taken_.front());
  taken_.pop_front();
  return batch->get();
}

void OrderedRows::close() {
  const std::lock_guard lock(mutex_);
  later_.clear();
}

}  // namespace quern
