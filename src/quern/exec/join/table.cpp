#include "quern/exec/join/table.h"

#include <algorithm>

#include "quern/exec/join/groups.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// Below this many rows for a key, testing them all is as quick as a search.
constexpr size_t kMinRowsToOrder = 16;
/// Unless an operand is computed: a search does that once for each row, and a test for each pair.
constexpr size_t kMinRowsToOrderIfComputed = 3;

bool is_computed(const JoinBound& bound) { return !bound.build->is_column() || !bound.probe->is_column(); }

void fill(std::span<uint32_t> array, uint32_t value, JoinSteps& steps) {
  constexpr size_t kJobWords = size_t{1} << 17;
  steps.for_each_job(ceil_div(array.size(), kJobWords), [=](size_t job, const OperatorContext&) {
    std::fill_n(&array[job * kJobWords], std::min(kJobWords, array.size() - job * kJobWords), value);
  });
}

}  // namespace

size_t JoinTable::estimate_bytes(const JoinTableSpec& spec, std::span<const RowColumnFacts> facts, size_t num_rows,
                                 size_t row_bytes) {
  const auto [index_bytes, num_groups] = JoinIndex::estimate_bytes_and_groups(spec.index, facts, num_rows);
  if (spec.need == JoinNeed::kPresence) return index_bytes;
  return index_bytes + (2 * num_rows + num_groups) * sizeof(uint32_t) +
         JoinOrder::estimate_bytes(spec.order, num_rows, row_bytes);
}

JoinTable::JoinTable(const JoinTableSpec& spec, const JoinRows& rows, JoinSteps& steps, MemoryPool& pool)
    : index_(JoinIndex::build(spec.index, rows, steps, pool)), starts_(pool), members_(pool) {
  steps.then([&, this](MemoryPool& pool) { choose_shape(spec, rows, steps, pool); });
  steps.then([this](MemoryPool&) { index_->end_build(); });
}

void JoinTable::choose_shape(const JoinTableSpec& spec, const JoinRows& rows, JoinSteps& steps, MemoryPool& pool) {
  const bool is_unique = index_->num_keys() == index_->num_rows();
  if (is_empty() || spec.need == JoinNeed::kPresence || (spec.need == JoinNeed::kCount && is_unique)) return;
  const size_t num_groups = index_->number_groups(steps);
  if (is_unique && !spec.order.nearest_only) return list_unique_rows(rows.size(), num_groups, steps);

  const size_t min_rows =
      std::ranges::any_of(spec.order.bounds, is_computed) ? kMinRowsToOrderIfComputed : kMinRowsToOrder;
  const bool has_large_groups = index_->num_rows() >= min_rows * index_->num_keys();
  shape_ = Shape::kGroups;
  starts_.resize(num_groups + 1);
  members_.resize(index_->num_rows());
  list_group_members(*index_, rows.size(), starts_, members_, steps, pool);
  if (spec.order.bounds.empty()) return;
  steps.then([&, this, num_groups, has_large_groups](MemoryPool& pool) {
    const auto is_large = [](uint32_t start, uint32_t end) { return end - start >= kMinRowsToOrder * kMinRowsToOrder; };
    const Rows starts(starts_.data(), num_groups + 1);
    if (!spec.order.nearest_only && !has_large_groups &&
        std::adjacent_find(starts.begin(), starts.end(), is_large) == starts.end())
      return;
    order_ = std::make_unique<JoinOrder>(spec.order, rows, starts, members_, steps, pool);
  });
}

void JoinTable::list_unique_rows(size_t num_rows, size_t num_groups, JoinSteps& steps) {
  shape_ = Shape::kUnique;
  if (index_->numbers_groups_by_row()) return;
  members_.resize(num_groups + 1);
  const bool has_gaps = num_groups > index_->num_keys();
  fill(std::span(members_).subspan(has_gaps ? 0 : num_groups), kNoRow, steps);
  is_permuted_ = has_gaps;
  steps.for_each_chunk(num_rows, [this](size_t begin, size_t count, MemoryPool& pool) {
    uint32_t groups[JoinSteps::kChunkRows];
    index_->groups_of_rows(begin, count, groups, pool);
    uint32_t* members = members_.data();
    bool is_permuted = false;
    for (size_t i = 0; i < count; ++i) {
      if (groups[i] != kNoRow) members[groups[i]] = static_cast<uint32_t>(begin + i);
      is_permuted |= groups[i] != begin + i;
    }
    if (is_permuted) is_permuted_.store(true, std::memory_order_relaxed);
  });
  steps.then([this](MemoryPool&) {
    if (!is_permuted_) members_.release();
  });
}

void JoinTable::find(const Batch& keys, uint32_t* found, MemoryPool& pool) const {
  index_->find(keys, found, pool);
  if (shape_ == Shape::kGroups || members_.empty()) return;
  const uint32_t* members = members_.data();
  const auto no_group = static_cast<uint32_t>(members_.size() - 1);
  for (size_t i = 0, size = keys.size; i < size; ++i) found[i] = members[std::min(found[i], no_group)];
}

}  // namespace quern
