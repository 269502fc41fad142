#include "quern/exec/aggregate/rising_keys.h"

#include <algorithm>

#include "quern/vector/vector_ops.h"

namespace quern {

RisingKeys::RisingKeys(const Grouping& grouping) {
  for (size_t key = 0; key < grouping.num_keys && !grouping.keeps_order; ++key) {
    if (grouping.row_types[key].is_stored_as_integer()) keys_.push_back({key});
  }
}

void RisingKeys::observe(const Batch& rows) {
  std::erase_if(keys_, [&rows](Key& key) {
    const VectorPtr& column = load(rows.columns[key.position]);
    const Value first = column->value_at(0);
    const Value last = column->value_at(rows.size - 1);
    if (first.is_null() || last.is_null()) return true;
    key.first = first.as<int128_t>();
    if ((key.at_cut && key.first < key.last) || last.as<int128_t>() < key.first) return true;
    key.starts_anew = key.first > key.last;
    key.last = last.as<int128_t>();
    if (!key.at_cut) key.at_cut = key.first;
    return false;
  });
}

const RisingKeys::Key* RisingKeys::leader() const {
  const auto rise = [](const Key& key) { return static_cast<uint128_t>(key.first) - *key.at_cut; };
  const auto best = std::max_element(keys_.begin(), keys_.end(),
                                     [&](const Key& left, const Key& right) { return rise(left) < rise(right); });
  return best != keys_.end() && rise(*best) > 0 ? &*best : nullptr;
}

void RisingKeys::cut() {
  for (Key& key : keys_) key.at_cut = key.first;
}

}  // namespace quern
