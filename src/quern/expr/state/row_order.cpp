#include "quern/expr/state/row_order.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "quern/expr/search_from.h"
#include "quern/expr/state/order_images.h"
#include "quern/expr/state/selection.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

int64_t leading_bytes(const StringRef& text) {
  const uint64_t bytes =
      text.is_inline() ? text.head() >> 32 | text.tail() << 32 : load_unaligned<uint64_t>(text.data());
  return static_cast<int64_t>(__builtin_bswap64(bytes)) ^ INT64_MIN;
}

PoolArray<int64_t> ascending_hints(const Vector& flat, MemoryPool& pool);

/// For the first field or element of a nested value, where NULL comes last.
PoolArray<int64_t> inner_hints(const Vector& flat, MemoryPool& pool) {
  PoolArray<int64_t> hints = ascending_hints(flat, pool);
  if (flat.validity() != nullptr)
    bits::for_each<false>(flat.validity(), flat.size(), [&](size_t row) { hints[row] = INT64_MAX; });
  return hints;
}

PoolArray<int64_t> hints_of_lists(const Vector& lists, MemoryPool& pool) {
  const auto* entries = lists.values<ListEntry>();
  PoolArray<uint32_t> firsts(pool, lists.size());
  for (size_t row = 0; row < lists.size(); ++row)
    firsts[row] = lists.is_null(row) || entries[row].size == 0 ? kNoRow : entries[row].offset;
  PoolArray<int64_t> hints = inner_hints(*take_or_null(lists.children()[0], firsts, pool), pool);
  for (size_t row = 0; row < lists.size(); ++row) hints[row] = firsts[row] == kNoRow ? INT64_MIN : hints[row];
  return hints;
}

PoolArray<int64_t> ascending_hints(const Vector& flat, MemoryPool& pool) {
  if (flat.type().storage() == Storage::kList && flat.size() > 0) return hints_of_lists(flat, pool);
  if (flat.type() == TypeId::kStruct && !flat.children().empty())
    return inner_hints(*flatten(flat.children()[0], pool), pool);
  if (has_order_image(flat.type())) {
    PoolArray<int64_t> hints = to_order_images(flat, false, pool);
    if (!flat.type().is_floating()) return hints;
    for (int64_t& hint : hints) hint = hint == -1 ? 0 : hint;  // -0.0 is 0.0.
    return hints;
  }
  PoolArray<int64_t> hints(pool);
  hints.assign(flat.size(), 0);
  if (flat.type().storage() == Storage::kString) {
    std::transform(flat.values<StringRef>(), flat.values<StringRef>() + flat.size(), hints.begin(), leading_bytes);
  } else if (flat.type().storage() == Storage::kInt128) {
    std::transform(flat.values<int128_t>(), flat.values<int128_t>() + flat.size(), hints.begin(), [](int128_t value) {
      return static_cast<int64_t>(std::clamp<int128_t>(value, INT64_MIN, INT64_MAX));
    });
  } else if (flat.type().storage() == Storage::kUInt128) {
    std::transform(flat.values<uint128_t>(), flat.values<uint128_t>() + flat.size(), hints.begin(),
                   [](uint128_t value) { return static_cast<int64_t>(value >> 64) ^ INT64_MIN; });
  } else if (flat.type().storage() == Storage::kInterval) {
    std::transform(flat.values<Interval>(), flat.values<Interval>() + flat.size(), hints.begin(), [](Interval value) {
      return static_cast<int64_t>(std::clamp<int128_t>(value.length_in_micros(), INT64_MIN, INT64_MAX));
    });
  }
  return hints;
}

struct HintedRow {
  int64_t hint;
  uint32_t row;

  bool operator<(const HintedRow& other) const { return hint < other.hint; }
};

using Run = std::span<const uint32_t>;

/// The stretches that are in order already. None if there are too many for merging to pay.
template <typename Before>
std::vector<Run> find_runs(Run rows, Before comes_before) {
  const size_t max_runs = std::min<size_t>(rows.size() / 8, 256);
  std::vector<Run> runs;
  for (auto begin = rows.begin(); begin != rows.end(); begin += std::ssize(runs.back())) {
    if (runs.size() == max_runs) return {};
    runs.emplace_back(begin, std::is_sorted_until(begin, rows.end(), comes_before));
  }
  return runs;
}

/// Each step takes from one run all that comes before the others, so runs that seldom interleave are merely copied.
template <typename Before>
void merge_runs(std::vector<Run> runs, Before comes_before, uint32_t* merged) {
  const auto starts_later = [&](Run left, Run right) { return comes_before(right[0], left[0]); };
  std::ranges::make_heap(runs, starts_later);
  while (runs.size() > 1) {
    std::ranges::pop_heap(runs, starts_later);
    Run& run = runs.back();
    const size_t count = search_from(1, 1, run.size(), [&](size_t i) { return comes_before(run[i], runs[0][0]); });
    merged = std::copy_n(run.begin(), count, merged);
    run = run.subspan(count);
    run.empty() ? runs.pop_back() : void(std::ranges::push_heap(runs, starts_later));
  }
  std::ranges::copy(runs[0], merged);
}

}  // namespace

RowOrder::RowOrder(Columns keys, std::span<const Direction> directions, MemoryPool& pool) : pool_(pool), hints_(pool) {
  const VectorPtr first = flatten(keys[0], pool);
  hints_ = ascending_hints(*first, pool);
  if (directions[0].descending) std::transform(hints_.begin(), hints_.end(), hints_.begin(), std::bit_not());
  if (first->validity() != nullptr) {
    const int64_t null_hint = directions[0].nulls_first ? INT64_MIN : INT64_MAX;
    bits::for_each<false>(first->validity(), first->size(), [&](size_t row) { hints_[row] = null_hint; });
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    const Type& type = keys[i]->type();
    keys_.push_back({DecodedVector(keys[i], pool), directions[i],
                     type.is_nested() ? nullptr : pick_comparison(type.storage()), storage_width(type.storage())});
  }
}

int RowOrder::Key::compare_nested(size_t left, size_t right) const {
  return compare_rows(vector.base(), vector.index(left), vector.base(), vector.index(right));
}

int RowOrder::compare(std::span<const ValueSlots> stored, size_t slot, size_t row) const {
  for (size_t i = 0; i < keys_.size(); ++i) {
    const Key& key = keys_[i];
    const int order = key.order(!stored[i].has_value(slot), key.vector.is_null(row),
                                [&] { return stored[i].compare(slot, key.vector, row); });
    if (order != 0) return order;
  }
  return 0;
}

void RowOrder::sort(std::span<uint32_t> rows, size_t limit) const {
  const auto comes_before = [this, hints = hints_.data()](uint32_t left, uint32_t right) {
    if (hints[left] != hints[right]) [[likely]]
      return hints[left] < hints[right];
    const int order = compare(left, right);
    return order != 0 ? order < 0 : left < right;
  };
  if (limit < rows.size()) return std::partial_sort(rows.begin(), rows.begin() + limit, rows.end(), comes_before);
  constexpr size_t kFewRows = 16;
  if (rows.size() <= kFewRows) return std::sort(rows.begin(), rows.end(), comes_before);
  if (std::vector<Run> runs = find_runs(rows, comes_before); !runs.empty()) {
    if (runs.size() == 1) return;
    PoolArray<uint32_t> merged(pool_, rows.size());
    merge_runs(std::move(runs), comes_before, merged.data());
    std::ranges::copy(merged, rows.begin());
    return;
  }

  PoolArray<HintedRow> hinted(pool_, rows.size());
  std::transform(rows.begin(), rows.end(), hinted.begin(), [this](uint32_t row) {
    return HintedRow{hints_[row], row};
  });
  sort_items(hinted.begin(), hinted.end());
  for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    for (; end < rows.size() && hinted[end].hint == hinted[begin].hint; ++end) rows[end] = hinted[end].row;
    if (end - begin > 1) std::sort(rows.begin() + begin, rows.begin() + end, comes_before);
  }
}

}  // namespace quern
