#include "quern/expr/state/best_row.h"

#include <algorithm>
#include <utility>

#include "quern/expr/bitmap_kernels.h"
#include "quern/expr/state/columns.h"
#include "quern/vector/extremes.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// Calls visit(best[group], row), in any order, for at least the rows that have the lowest hint of their group, if that
/// is not above the best so far.
template <typename Visit>
void for_each_contender(const RowGroups& groups, std::span<const int64_t> hints, PoolArray<int64_t>& best,
                        MemoryPool& pool, Visit visit) {
  if (groups.run_ends.size() == 1) {
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    extend_extremes(hints.data(), nullptr, hints.size(), least, greatest);
    int64_t& hint = best[groups.ids[0]];
    if (least > hint) return;
    PoolArray<uint64_t> is_least(pool, bits::num_words(hints.size()));
    test_range(sizeof(int64_t), hints.data(), hints.size(), least, 0, is_least.data());
    return bits::for_each(is_least.data(), hints.size(), [&](size_t row) { visit(hint, row); });
  }
  const auto visit_unless_worse = [&visit, hints](int64_t& hint, size_t row) {
    if (hints[row] <= hint) visit(hint, row);
  };
  // If the hints fall, as they do for the latest of rows in order of time, going forwards would meet only new records.
  if (hints.back() >= hints.front() || best.size() > groups.size())
    return groups.for_each_row(best, visit_unless_worse);
  const uint32_t* ids = groups.ids.data();
  int64_t* lowest = best.data();
  for (size_t row = hints.size(); row-- > 0;) visit_unless_worse(lowest[ids[row]], row);
}

}  // namespace

BestRow::BestRow(std::vector<Type> types, std::vector<Direction> directions, bool later_wins, MemoryPool& pool)
    : directions_(std::move(directions)),
      later_wins_(later_wins),
      pool_(pool),
      has_row_(pool),
      hints_(pool),
      challengers_(pool) {
  for (Type& type : types) columns_.emplace_back(std::move(type), pool);
}

void BestRow::resize(size_t num_groups) {
  for (ValueSlots& column : columns_) column.resize(num_groups);
  has_row_.resize(num_groups, 0);
  hints_.resize(num_groups, INT64_MAX);
  challengers_.resize(num_groups, kNoRow);
}

void BestRow::clear() {
  for (ValueSlots& column : columns_) column.clear();
  has_row_.clear();
  hints_.clear();
  challengers_.clear();
}

void BestRow::offer(const RowGroups& groups, Columns columns) {
  const RowOrder order(columns.first(directions_.size()), directions_, pool_);
  const int worst_winning_order = later_wins_ ? 0 : 1;  // Of the earlier row against the later one.
  PoolArray<uint32_t> challenged(pool_, groups.size());
  size_t num_challenged = 0;
  for_each_contender(groups, order.hints(), hints_, pool_, [&](int64_t& hint, uint32_t row) {
    const uint32_t group = groups.ids[row];
    const uint32_t rival = std::exchange(challengers_[group], row);
    if (rival == kNoRow) challenged[num_challenged++] = group;
    if (order.hint(row) < hint) {
      hint = order.hint(row);
      has_row_[group] = 0;  // The kept row has lost.
    } else if (rival != kNoRow) {
      const auto [earlier, later] = std::minmax(rival, row);
      challengers_[group] = order.compare(earlier, later) >= worst_winning_order ? later : earlier;
    }
  });

  PoolArray<uint32_t> winners(pool_, num_challenged);
  size_t num_winners = 0;
  const auto ahead = [&](size_t i) { return challenged[std::min(i, num_challenged - 1)]; };
  for (size_t i = 0; i < num_challenged; ++i) {
    columns_[0].fetch(ahead(i + 2 * ValueSlots::kFetchAhead), ahead(i + ValueSlots::kFetchAhead));
    const uint32_t group = challenged[i];
    const uint32_t row = std::exchange(challengers_[group], kNoRow);
    if (has_row_[group] != 0 && order.compare(columns_, group, row) < worst_winning_order) continue;
    has_row_[group] = 1;
    challenged[num_winners] = group;
    winners[num_winners++] = row;
  }
  for (size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].assign({challenged.data(), num_winners}, columns[i], {winners.data(), num_winners});
  }
}

void BestRow::offer_unless_null(const VectorPtr& tested, const RowGroups& groups, Columns columns) {
  without_nulls(tested, groups, columns, pool_, [this](const RowGroups& kept, Columns rows) { offer(kept, rows); });
}

void BestRow::merge(const RowGroups& groups, Columns states) {
  offer_unless_null(states.back(), groups, states.first(columns_.size()));
}

std::vector<VectorPtr> BestRow::states(size_t begin, size_t count) {
  std::vector<VectorPtr> states;
  for (const ValueSlots& column : columns_) states.push_back(column.read(begin, count));
  states.push_back(make_presence(has_row_.data() + begin, count, pool_));
  return states;
}

std::vector<Type> BestRow::state_types() const {
  std::vector<Type> types;
  for (const ValueSlots& column : columns_) types.push_back(column.type());
  types.emplace_back(TypeId::kBoolean);
  return types;
}

}  // namespace quern
