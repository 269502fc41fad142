#include "quern/expr/state/row_order.h"

#include <algorithm>

#include "quern/vector/compare.h"

namespace quern {

RowOrder::RowOrder(Columns keys, std::span<const Direction> directions, MemoryPool& pool) {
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
  const auto comes_before = [this](uint32_t left, uint32_t right) {
    const int order = compare(left, right);
    return order != 0 ? order < 0 : left < right;
  };
  if (limit < rows.size()) return std::partial_sort(rows.begin(), rows.begin() + limit, rows.end(), comes_before);
  if (!std::is_sorted(rows.begin(), rows.end(), comes_before)) std::sort(rows.begin(), rows.end(), comes_before);
}

}  // namespace quern
