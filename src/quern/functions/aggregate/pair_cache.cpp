#include "quern/functions/aggregate/pair_cache.h"

#include <algorithm>
#include <utility>

#include "quern/expr/state/columns.h"

namespace quern::aggregates {

void PairCache::use_codes(VectorPtr dictionary, int64_t first_code, size_t num_codes) {
  dictionary_ = std::move(dictionary);
  first_code_ = first_code;
  num_codes_ = num_codes;
  ids_.clear();
}

bool PairCache::find_places(Rows groups, size_t num_groups, const VectorPtr& values) {
  constexpr size_t kPlacesClearedForOneSearch = 16;  // Each batch may bring other codes.
  constexpr size_t kMaxPlaces = size_t{1} << 16;
  const size_t max_codes = std::min(kPlacesClearedForOneSearch * groups.size(), kMaxPlaces) / num_groups;
  const auto place = [&](const auto* codes) {
    if (num_codes_ > max_codes) return false;
    ids_.resize(num_groups * num_codes_, kNoRow);
    places_.resize(groups.size());
    std::transform(groups.begin(), groups.end(), codes, places_.begin(),
                   [width = static_cast<uint32_t>(num_codes_), first = first_code_](uint32_t group, int64_t code) {
                     return group * width + static_cast<uint32_t>(code - first);
                   });
    return true;
  };
  if (values->is_dictionary() && values->base()->size() <= max_codes) {
    if (values->base() != dictionary_) use_codes(values->base(), 0, values->base()->size());
    return place(values->indices());
  }
  if (max_codes < 2 || !values->type().is_stored_as_integer()) return false;
  const std::optional<Bounds> bounds = measure_bounds(values);
  if (!bounds || int128_t{bounds->max} - bounds->min >= max_codes) return false;
  if (dictionary_ || bounds->min < first_code_ || int128_t{bounds->max} - first_code_ >= num_codes_)
    use_codes(nullptr, bounds->min, bounds->max - bounds->min + 1);
  const VectorPtr bigints = as_bigint(values, pool_);
  return bigints && place(bigints->values<int64_t>());
}

Rows PairCache::find(Rows groups, size_t num_groups, const VectorPtr& values, const Search& search) {
  if (!find_places(groups, num_groups, values)) return search(groups, values);
  if (found_.gather(ids_.data(), places_.data(), places_.size())) return found_.ids;

  PoolArray<uint32_t> rows(pool_, groups.size());
  size_t count = 0;
  for (uint32_t row = 0; row < groups.size(); ++row) {
    uint32_t& id = ids_[places_[row]];
    rows[count] = row;
    count += id == kNoRow;
    id = std::min(id, kNoRow - 1);  // So that a pair is listed once.
  }
  rows.resize(count);
  PoolArray<uint32_t> missing_groups(pool_, count);
  std::ranges::transform(rows, missing_groups.begin(), [groups](uint32_t row) { return groups[row]; });
  const Rows searched = search(missing_groups, take(values, rows, pool_));
  for (size_t i = 0; i < count; ++i) ids_[places_[rows[i]]] = searched[i];
  found_.gather(ids_.data(), places_.data(), places_.size());
  return found_.ids;
}

}  // namespace quern::aggregates
