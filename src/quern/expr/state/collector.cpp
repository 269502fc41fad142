#include "quern/expr/state/collector.h"

#include <algorithm>
#include <numeric>
#include <utility>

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
  num_groups_ = num_kept_ = 0;
  drop_values();
}

void Collector::drop_values() {
  builder_ = VectorBuilder(list_type_.element(), pool_);
  group_of_value_.clear();
  values_ = nullptr;
}

void Collector::add(const RowGroups& groups, const VectorPtr& values) {
  if (num_values() + groups.size() >= kNoRow) {
    fail(ErrorCode::kOutOfRange, "an aggregate cannot collect more than {} values in one partition", kNoRow - 1);
  }
  if (values_) builder_.append(std::exchange(values_, nullptr));
  builder_.append(load(values));
  group_of_value_.append(groups.ids);
}

void Collector::update(const RowGroups& groups, Columns args) {
  if (!skips_nulls_) return add(groups, args[0]);
  without_nulls(args[0], groups, args.first(1), pool_,
                [this](const RowGroups& kept, Columns values) { add(kept, values[0]); });
}

void Collector::borrow(const RowGroups& groups, const VectorPtr& values) {
  const auto keep = [this](const RowGroups& kept, Columns columns) {
    group_of_value_.append(kept.ids);
    sort_by_group(flatten(columns[0], pool_));
  };
  skips_nulls_ ? without_nulls(values, groups, {&values, 1}, pool_, keep) : keep(groups, {&values, 1});
}

void Collector::merge(const RowGroups& groups, Columns states) {
  const ListElements elements(groups, states[0], pool_);
  if (!elements.ids.empty()) add({.ids = elements.ids}, elements.values);
}

bool Collector::has_piled_up() const {
  constexpr size_t kAllowance = size_t{1} << 15;
  return num_values() >= 4 * std::max(num_kept_, num_groups_) + kAllowance;
}

void Collector::replace_lists(const VectorPtr& kept) {
  drop_values();
  Collector::merge({.ids = all_rows(num_groups_, pool_)}, {&kept, 1});
  num_kept_ = num_values();
}

void Collector::sort_by_group(VectorPtr values) {
  values_ = std::move(values);
  sorted_.clear();
  starts_.assign(num_groups_ + 2, 0);
  if (num_groups_ == 1) {
    starts_[1] = static_cast<uint32_t>(num_values());
  } else if (std::is_sorted(group_of_value_.begin(), group_of_value_.end())) {
    for (uint32_t end = 0; const uint32_t group : group_of_value_) starts_[group + 1] = ++end;
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin(), std::ranges::max);
  } else {
    for (const uint32_t group : group_of_value_) ++starts_[group + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    sorted_.resize(group_of_value_.size());
    for (uint32_t i = 0; i < sorted_.size(); ++i) sorted_[starts_[group_of_value_[i] + 1]++] = i;
  }
  starts_.resize(num_groups_ + 1);
}

MutableVectorPtr Collector::lists(size_t begin, size_t count) {
  if (!values_) sort_by_group(builder_.finish());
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
