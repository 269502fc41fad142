#include "quern/exec/aggregate/choice.h"

#include <set>
#include <utility>

#include "quern/base/backoff.h"
#include "quern/base/positions.h"
#include "quern/exec/operators/batch_transform.h"
#include "quern/expr/state/hashed_index.h"

namespace quern {
namespace {

PoolArray<uint64_t> hashes_of(const Batch& batch, const std::vector<size_t>& positions, MemoryPool& pool) {
  std::vector<VectorPtr> keys;
  for (const size_t position : positions) keys.push_back(load(batch.columns[position]));
  PoolArray<uint64_t> hashes(pool, batch.size);
  hash_keys(keys, hashes.data(), pool);
  return hashes;
}

Batch rows_within(const Batch& batch, std::span<const uint64_t> hashes, uint64_t bound, MemoryPool& pool) {
  PoolArray<uint32_t> rows(pool);
  for (uint32_t row = 0; row < batch.size; ++row) {
    if (hashes[row] <= bound) rows.push_back(row);
  }
  return rows.empty() ? Batch() : rows.size() == batch.size ? batch : take(batch, rows, pool);
}

/// One driver's. It rests while it drops few rows, as when the groups are few.
struct Thinner {
  size_t num_groups;
  std::vector<size_t> keys;
  std::atomic<uint64_t>& bound;
  MemoryPool& pool;
  std::set<uint64_t> lowest;
  Backoff thinning{64};

  Batch operator()(Batch batch) {
    if (!thinning.is_due()) return batch;
    const PoolArray<uint64_t> hashes = hashes_of(batch, keys, pool);
    uint64_t shared = bound.load(std::memory_order_relaxed);
    uint64_t own = shared;
    for (const uint64_t hash : hashes) {
      if (hash >= own || !lowest.insert(hash).second) continue;
      if (lowest.size() > num_groups) lowest.erase(*lowest.rbegin());
      if (lowest.size() == num_groups) own = std::min(own, *lowest.rbegin());
    }
    while (own < shared && !bound.compare_exchange_weak(shared, own, std::memory_order_relaxed)) {
    }
    Batch kept = rows_within(batch, hashes, own, pool);
    if (2 * kept.size > batch.size) thinning.note_failure();
    return kept;
  }
};

}  // namespace

void GroupChoice::thin_rows(Stream& rows, const PlanNode& node, std::vector<size_t> keys) const {
  const auto make = [num_groups = num_groups_, keys = std::move(keys), bound = bound_](const OperatorContext& context) {
    return Thinner{num_groups, keys, *bound, context.pool};
  };
  rows.add(node, batch_transform(make), rows.columns);
  compact(rows, node);
}

void GroupChoice::keep_chosen(Stream& groups, const PlanNode& node, size_t num_keys) const {
  const auto make = [keys = first_positions(num_keys), bound = bound_](const OperatorContext& context) {
    return [&keys, bound = bound->load(), &pool = context.pool](Batch batch) {
      return bound == UINT64_MAX ? batch : rows_within(batch, hashes_of(batch, keys, pool), bound, pool);
    };
  };
  groups.add(node, batch_transform(make), groups.columns);
}

}  // namespace quern
