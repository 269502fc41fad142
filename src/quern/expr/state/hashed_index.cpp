#include "quern/expr/state/hashed_index.h"

#include <numeric>

#include "quern/vector/compare.h"

namespace quern {

using namespace probing;

void hash_keys(Columns keys, uint64_t* hashes, MemoryPool& pool) {
  hash_rows(keys[0], hashes, pool);
  for (const VectorPtr& key : keys.subspan(1)) mix_in_hashes(key, hashes, pool);
}

HashedIndex::HashedIndex(MemoryPool& pool)
    : pool_(&pool), slots_(pool), hashes_(pool), places_(pool), pending_(pool), differs_(pool), entry_ids_(pool) {}

void HashedIndex::reset(size_t expected_size) {
  slots_.assign(capacity_for(expected_size), 0);
  shift_ = shift_for(slots_.size());
  size_ = 0;
  dictionary_ = nullptr;
}

void HashedIndex::place(uint64_t slot) {
  size_t place = slot >> shift_;
  while (slots_[place] != 0) place = (place + 1) & (slots_.size() - 1);
  slots_[place] = slot;
}

void HashedIndex::reserve(size_t size) {
  if (capacity_for(size) <= slots_.size()) return;
  const PoolArray<uint64_t> old = std::exchange(slots_, PoolArray<uint64_t>(*pool_));
  slots_.assign(capacity_for(size), 0);
  shift_ = shift_for(slots_.size());
  for (const uint64_t slot : old) {
    if (slot != 0) place(slot);
  }
}

void HashedIndex::hash(Columns keys) {
  hashes_.resize(keys[0]->size());
  hash_keys(keys, hashes_.data(), *pool_);
  reserve(size_ + hashes_.size());
}

void HashedIndex::add_stored(Columns keys) {
  hash(keys);
  for (const uint64_t hash : hashes_) place(hash >> 32 << 32 | ++size_);
}

void HashedIndex::find_or_add(Columns keys, std::span<ValueSlots> stored, GroupLookup& lookup) {
  if (keys.size() == 1 && keys[0]->is_dictionary() && is_worth_remembering(*keys[0])) {
    return find_entries(*keys[0], stored, lookup);
  }
  find_rows(keys, stored, lookup);
}

bool HashedIndex::is_worth_remembering(const Vector& dictionary) {
  constexpr size_t kEntriesClearedForOneProbe = 16;
  if (dictionary.base() != dictionary_) {
    dictionary_ = dictionary.base();
    dictionary_rows_ = 0;
    entry_ids_.clear();
  }
  dictionary_rows_ += dictionary.size();
  if (dictionary_rows_ * kEntriesClearedForOneProbe < dictionary_->size()) return false;
  entry_ids_.resize(dictionary_->size(), kNoRow);
  return true;
}

void HashedIndex::find_entries(const Vector& dictionary, std::span<ValueSlots> stored, GroupLookup& lookup) {
  const size_t num_rows = dictionary.size();
  const uint32_t* indices = dictionary.indices();
  lookup.ids.resize(num_rows);
  lookup.new_rows.clear();
  if (gather_ids(entry_ids_.data(), indices, num_rows, lookup.ids.data())) return;

  PoolArray<uint32_t> rows(*pool_, num_rows);
  PoolArray<uint32_t> entries(*pool_, num_rows);
  size_t count = 0;
  for (uint32_t row = 0; row < num_rows; ++row) {
    uint32_t& id = entry_ids_[indices[row]];
    rows[count] = row;
    entries[count] = indices[row];
    count += id == kNoRow;
    id = std::min(id, kNoRow - 1);  // So that an entry is listed once.
  }
  const VectorPtr values = take(dictionary_, {entries.data(), count}, *pool_);
  find_rows({&values, 1}, stored, lookup);
  for (size_t i = 0; i < count; ++i) entry_ids_[entries[i]] = lookup.ids[i];
  for (uint32_t& row : lookup.new_rows) row = rows[row];
  lookup.ids.resize(num_rows);
  gather_ids(entry_ids_.data(), indices, num_rows, lookup.ids.data());
}

/// Takes each pending row on to a free slot, which it claims, or to one with its tag, in which case it stays pending.
void HashedIndex::probe(GroupLookup& lookup) {
  const size_t num_pending = pending_.size();
  const size_t num_new_before = lookup.new_rows.size();
  lookup.new_rows.resize(num_new_before + num_pending);
  pending_.resize(num_pending + kPrefetchDistance, 0);
  uint64_t* slots = slots_.data();
  const uint64_t* hashes = hashes_.data();
  const size_t mask = slots_.size() - 1;
  uint32_t* places = places_.data();
  uint32_t* ids = lookup.ids.data();
  uint32_t* pending = pending_.data();
  uint32_t* new_row = lookup.new_rows.data() + num_new_before;
  uint32_t size = size_;
  size_t num_matched = 0;
  for (size_t i = 0; i < num_pending; ++i) {
    __builtin_prefetch(slots + places[pending[i + kPrefetchDistance]]);
    const uint32_t row = pending[i];
    const uint64_t tag = hashes[row] >> 32;
    size_t place = places[row];
    while (std::min(slots[place], slots[place] >> 32 ^ tag) != 0) place = (place + 1) & mask;
    const uint32_t id = std::min(static_cast<uint32_t>(slots[place]) - 1, size);
    const bool is_new = id == size;
    slots[place] = tag << 32 | (id + 1);
    places[row] = static_cast<uint32_t>((place + 1) & mask);
    ids[row] = id;
    *new_row = pending[num_matched] = row;
    new_row += is_new;
    size += is_new;
    num_matched += !is_new;
  }
  lookup.new_rows.resize(num_new_before + size - size_);
  pending_.resize(num_matched);
  size_ = size;
}

void HashedIndex::find_rows(Columns keys, std::span<ValueSlots> stored, GroupLookup& lookup) {
  hash(keys);
  const size_t num_rows = hashes_.size();
  lookup.ids.resize(num_rows);
  lookup.new_rows.clear();
  places_.resize(num_rows);
  std::transform(hashes_.begin(), hashes_.end(), places_.begin(),
                 [shift = shift_](uint64_t hash) { return hash >> shift; });
  pending_.resize(num_rows);
  std::iota(pending_.begin(), pending_.end(), 0);
  while (!pending_.empty()) {
    const size_t num_new_before = lookup.new_rows.size();
    probe(lookup);
    differs_.assign(num_rows, 0);
    for (size_t i = 0; i < keys.size(); ++i) {
      stored[i].append(keys[i], Rows(lookup.new_rows).subspan(num_new_before));
      stored[i].mark_differences(DecodedVector(keys[i], *pool_), pending_, lookup.ids.data(), differs_.data());
    }
    if (std::memchr(differs_.data(), 1, num_rows) == nullptr) return;
    pending_.resize(std::remove_if(pending_.begin(), pending_.end(), [&](uint32_t row) { return differs_[row] == 0; }) -
                    pending_.begin());
  }
}

}  // namespace quern
