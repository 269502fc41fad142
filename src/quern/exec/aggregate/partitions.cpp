#include "quern/exec/aggregate/partitions.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "quern/base/hash.h"
#include "quern/memory/memory_budget.h"
#include "quern/vector/footprint.h"

namespace quern {
namespace {

constexpr size_t kMergedBytesForEachRow = 48;

}  // namespace

bool GroupPart::take_some(MemoryPool& pool, const GroupVisitor& visit) {
  for (; next_run_ < runs_.size(); ++next_run_) {
    Run& run = runs_[next_run_];
    const auto give = [&](const Batch& batch) {
      num_taken_ += batch.size;
      visit({batch, run.holds_states});
    };
    if (run.rows.take_some(pool, give)) return true;
    if (run.borrowed.empty()) continue;
    give(run.borrowed.back());
    run.borrowed.pop_back();
    return true;
  }
  return false;
}

void GroupPart::read_all(MemoryPool& pool, const Pass& pass, const GroupVisitor& visit) const {
  constexpr size_t kMaxStride = 16;
  constexpr size_t kMinRowsRead = 1 << 17;
  const size_t stride = pass.may_skip ? std::clamp<size_t>(size_ / kMinRowsRead, 1, kMaxStride) : 1;
  for (const Run& run : pass.share ? std::span(runs_).subspan(*pass.share, 1) : std::span(runs_)) {
    const auto give = [&](const Batch& batch) { visit({batch, run.holds_states}); };
    run.rows.read(pool, give, run.holds_states ? pass.state_columns : pass.row_columns, stride);
    for (size_t i = stride / 2; i < run.borrowed.size(); i += stride) give(run.borrowed[i]);
  }
}

Batch GroupPart::read_sample(MemoryPool& pool) const {
  return std::ranges::max_element(runs_, {}, [](const Run& run) { return run.rows.flat_bytes(); })
      ->rows.read_sample(pool);
}

Partitioning Partitioning::for_memory(size_t bytes) {
  constexpr size_t kMinPartitionBytes = 16 << 10;
  constexpr int kMinRadixBits = 3;
  constexpr int kMaxRadixBits = 8;
  constexpr size_t kMaxBufferBytes = 4 << 20;
  return {std::clamp(static_cast<int>(std::bit_width(bytes / kMinPartitionBytes)) - 1, kMinRadixBits, kMaxRadixBits),
          std::min(bytes / 12, kMaxBufferBytes)};
}

GroupPartitions::GroupPartitions(const Groups& groups, const Partitioning& partitioning, size_t batch_size,
                                 MemoryPool& pool)
    : grouping_(groups.grouping()),
      level_(partitioning.level),
      batch_size_(batch_size),
      pool_(pool),
      states_(groups.state_types(), grouping_.num_keys == 0 ? 1 : size_t{1} << partitioning.radix_bits, batch_size,
              partitioning.buffer_bytes, pool),
      rows_(grouping_.row_types, states_.num_partitions(), batch_size, partitioning.buffer_bytes, pool),
      scratch_(grouping_, pool) {}

size_t GroupPartitions::resident_bytes(size_t partition) const {
  return states_[partition].resident_bytes() + rows_[partition].resident_bytes();
}

/// Arrays that grow are half empty, and each row may need an index. The elements of lists are not counted as rows.
size_t GroupPartitions::bytes_to_merge(const PartitionRows& rows, bool holds_states) const {
  const bool has_lists = std::ranges::any_of(holds_states ? scratch_.state_types() : grouping_.row_types,
                                             [](const Type& type) { return type.is_nested(); });
  return (has_lists ? 5 : 2) * rows.flat_bytes() + kMergedBytesForEachRow * rows.num_rows();
}

size_t GroupPartitions::bytes_to_merge(size_t partition) const {
  return bytes_to_merge(states_[partition], true) + bytes_to_merge(rows_[partition], false) + 2 * borrowed_bytes_ +
         kMergedBytesForEachRow * num_borrowed_;
}

bool GroupPartitions::borrow(const Batch& rows) {
  const auto is_plain = [](const VectorPtr& column) {
    return column->is_flat() && !column->type().is_nested() && column->type().storage() != Storage::kString;
  };
  if (!grouping_.may_borrow || grouping_.num_keys > 0 || level_ > 0 || 4 * rows.size < batch_size_ ||
      !std::ranges::all_of(rows.columns, is_plain))
    return false;
  const size_t bytes = flat_bytes(rows);
  if (bytes == 0 || borrowed_bytes_ + bytes > MemoryBudget(pool_).room() / 16) return false;
  borrowed_.push_back(rows);
  num_borrowed_ += rows.size;
  borrowed_bytes_ += bytes;
  return true;
}

void GroupPartitions::copy_borrowed(size_t bytes) {
  for (const size_t left = borrowed_bytes_ - std::min(borrowed_bytes_, bytes); borrowed_bytes_ > left;
       borrowed_.pop_back()) {
    append(borrowed_.back(), rows_);
    num_borrowed_ -= borrowed_.back().size;
    borrowed_bytes_ -= flat_bytes(borrowed_.back());
  }
}

void GroupPartitions::add(const GroupBatch& batch) {
  if (!batch.holds_states && borrow(batch.columns)) return;
  (batch.holds_states ? rows_ : states_).flush();  // One buffer at a time.
  if (!batch.holds_states) return append(batch.columns, rows_);
  scratch_.cut_long_states(batch.columns, batch_size_, [this](const Batch& states) { append(states, states_); });
}

void GroupPartitions::append(const Batch& batch, PartitionedBatches& shelf) {
  if (count() == 1) return shelf.append_to(0, batch);
  PoolArray<uint64_t> hashes(pool_, batch.size);
  hash_keys(Columns(batch.columns).first(grouping_.num_keys), hashes.data(), pool_);
  if (level_ > 0) {
    for (uint64_t& hash : hashes) hash = hash_word(hash + level_);
  }
  PoolArray<uint32_t> partitions(pool_, batch.size);
  std::ranges::transform(hashes, partitions.begin(), [shift = 32 - std::countr_zero(count())](uint64_t hash) {
    return static_cast<uint32_t>(hash) >> shift;  // The upper half is left to the tables of the partitions.
  });
  shelf.append(batch, partitions.data());
}

void GroupPartitions::flush() {
  states_.flush();
  rows_.flush();
}

void GroupPartitions::add_run(PartitionRows rows, bool holds_states, GroupPart& part) const {
  if (rows.num_rows() == 0) return;
  part.size_ += rows.num_rows();
  part.bytes_to_merge_ += bytes_to_merge(rows, holds_states);
  part.runs_.push_back({std::move(rows), holds_states});
}

void GroupPartitions::take(size_t partition, GroupPart& part) {
  add_run(states_.take(partition), true, part);
  add_run(rows_.take(partition), false, part);
  if (borrowed_.empty()) return;
  part.size_ += num_borrowed_;
  part.bytes_to_merge_ +=
      2 * std::exchange(borrowed_bytes_, 0) + kMergedBytesForEachRow * std::exchange(num_borrowed_, 0);
  part.runs_.push_back({rows_.take(partition), false, std::exchange(borrowed_, {})});
}

void GroupPartitions::merge(size_t partition) {
  GroupPart part;
  add_run(states_.take_resident(partition), true, part);
  add_run(rows_.take_resident(partition), false, part);
  while (part.take_some(pool_, [this](const GroupBatch& batch) { scratch_.add(batch); })) {
  }
  scratch_.for_each_states(batch_size_, [&](const Batch& states) { states_.append_to(partition, states); });
  scratch_.clear(scratch_.size());
}

bool GroupPartitions::shrinks_by_merging(size_t partition) {
  const size_t bytes = resident_bytes(partition);
  if (scratch_.is_holistic() || bytes > MemoryBudget(pool_).buffer_bytes()) return false;
  if (!merging_.is_due()) return false;
  merge(partition);
  if (resident_bytes(partition) <= bytes / 2) return true;
  merging_.note_failure();
  return false;
}

void GroupPartitions::spill_some() {
  constexpr size_t kStepBytes = 1 << 20;
  copy_borrowed(kStepBytes);
  if (2 * (states_.waiting_bytes() + rows_.waiting_bytes()) > resident_bytes()) return flush();
  for (size_t done = 0, num_visited = 0; done < kStepBytes && num_visited < count(); ++num_visited) {
    const size_t partition = next_to_spill_;
    const size_t bytes = resident_bytes(partition);
    if (bytes == 0 || shrinks_by_merging(partition)) {
      done += bytes;
    } else {
      done += states_.spill(partition, kStepBytes) + rows_.spill(partition, kStepBytes);
      if (resident_bytes(partition) > 0) return;
    }
    next_to_spill_ = (partition + 1) % count();
  }
}

}  // namespace quern
