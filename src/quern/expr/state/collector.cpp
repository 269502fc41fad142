#include "quern/expr/state/collector.h"

#include <numeric>

#include "quern/expr/state/columns.h"
#include "quern/vector/vector_ops.h"

namespace quern {

Collector::Collector(const Type& element, bool skips_nulls, MemoryPool& pool)
    : list_type_(Type::list(element)),
      skips_nulls_(skips_nulls),
      pool_(pool),
      builder_(element, pool),
      group_of_value_(pool),
      starts_(pool),
      sorted_(pool) {}

void Collector::resize(size_t num_groups) {
  num_groups_ = num_groups;
  if (values_) starts_.resize(num_groups + 1, static_cast<uint32_t>(values_->size()));
}

void Collector::clear() {
  num_groups_ = 0;
  builder_ = VectorBuilder(list_type_.element(), pool_);
  group_of_value_.clear();
  values_ = nullptr;
}

void Collector::reopen(size_t num_added) {
  if (group_of_value_.size() + num_added >= kNoRow) {
    fail(ErrorCode::kOutOfRange, "an aggregate cannot collect more than {} values in one partition", kNoRow - 1);
  }
  if (values_) builder_.append(std::exchange(values_, nullptr));
}

void Collector::update(const RowGroups& groups, Columns args) {
  const auto add = [this](const RowGroups& kept, Columns values) {
    reopen(kept.size());
    builder_.append(load(values[0]));
    group_of_value_.append(kept.ids);
  };
  skips_nulls_ ? without_nulls(args[0], groups, args.first(1), pool_, add) : add(groups, args);
}

void Collector::merge(const RowGroups& groups, Columns states) {
  const VectorPtr lists = flatten(states[0], pool_);
  const auto* entries = lists->values<ListEntry>();
  size_t total = 0;
  bool is_contiguous = true;
  for (size_t row = 0; row < groups.size(); ++row) {
    is_contiguous &= entries[row].offset == entries[0].offset + total;
    total += entries[row].size;
  }
  if (total == 0) return;
  reopen(total);
  for (size_t row = 0; row < groups.size(); ++row) {
    group_of_value_.resize(group_of_value_.size() + entries[row].size, groups.ids[row]);
  }
  if (is_contiguous) return builder_.append(lists->children()[0], entries[0].offset, total);
  PoolArray<uint32_t> elements(pool_, total);
  uint32_t* next = elements.data();
  for (const ListEntry entry : std::span(entries, groups.size())) {
    std::iota(next, next + entry.size, entry.offset);
    next += entry.size;
  }
  builder_.append(lists->children()[0], elements);
}

void Collector::sort_by_group() {
  values_ = builder_.finish();
  sorted_.clear();
  starts_.assign(num_groups_ + 2, 0);
  for (const uint32_t group : group_of_value_) ++starts_[group + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  if (std::is_sorted(group_of_value_.begin(), group_of_value_.end())) {
    std::copy(starts_.begin() + 1, starts_.end(), starts_.begin());
  } else {
    sorted_.resize(group_of_value_.size());
    for (uint32_t i = 0; i < sorted_.size(); ++i) sorted_[starts_[group_of_value_[i] + 1]++] = i;
  }
  starts_.resize(num_groups_ + 1);
}

MutableVectorPtr Collector::lists(size_t begin, size_t count) {
  if (!values_) sort_by_group();
  const uint32_t first = starts_[begin];
  const uint32_t total = starts_[begin + count] - first;
  MutableVectorPtr lists = Vector::flat(list_type_, count, pool_);
  auto* entries = lists->mutable_values<ListEntry>();
  for (size_t i = 0; i < count; ++i) {
    entries[i] = {starts_[begin + i] - first, starts_[begin + i + 1] - starts_[begin + i]};
  }
  lists->set_children({flatten(
      sorted_.empty() ? slice(values_, first, total, pool_) : take(values_, {sorted_.data() + first, total}, pool_),
      pool_)});
  return lists;
}

}  // namespace quern
