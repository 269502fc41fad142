#include "quern/exec/hash/group_index.h"

#include <numeric>

#include "quern/vector/compare.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kPrefetchDistance = 16;  // A Buffer's padding holds as many places.

/// The slots for `size` keys. Tables that fit a cache are kept emptier, since a collision costs a mispredicted branch.
size_t capacity_for(size_t size) {
  constexpr size_t kSmall = size_t{1} << 13;
  if (size >= size_t{1} << 31) fail(ErrorCode::kOutOfRange, "too many groups in one hash table");
  return std::bit_ceil(std::max({size_t{64}, std::min(size, kSmall) * 4, size + size * 3 / 4}));
}

int shift_for(size_t capacity) { return 64 - std::countr_zero(capacity); }

/// Sets ids[row] to table[index[row]], and tells whether none is kNoRow.
template <typename Index>
bool gather_ids(const uint32_t* table, const Index* index, size_t num_rows, uint32_t* __restrict ids) {
  for (size_t row = 0; row < num_rows; ++row) ids[row] = table[index[row]];
  uint32_t highest = 0;
  for (size_t row = 0; row < num_rows; ++row) highest = std::max(highest, ids[row]);
  return highest != kNoRow;
}

}  // namespace

void hash_keys(Columns keys, uint64_t* hashes, MemoryPool& pool) {
  hash_rows(keys[0], hashes, pool);
  for (const VectorPtr& key : keys.subspan(1)) mix_in_hashes(key, hashes, pool);
}

void DirectIndex::reset(int num_bits) {
  ids_.assign(size_t{1} << num_bits, kNoRow);
  size_ = 0;
}

void DirectIndex::find_or_add(std::span<const uint64_t> codes, GroupLookup& lookup) {
  lookup.ids.resize(codes.size());
  lookup.new_rows.clear();
  uint32_t* table = ids_.data();
  uint32_t* ids = lookup.ids.data();
  if (gather_ids(table, codes.data(), codes.size(), ids)) return;

  lookup.new_rows.resize(codes.size());
  uint32_t* rows = lookup.new_rows.data();
  size_t num_missing = 0;
  for (uint32_t row = 0; row < codes.size(); ++row) {
    rows[num_missing] = row;
    num_missing += ids[row] == kNoRow;
  }
  uint32_t next_id = size_;
  for (size_t i = 0, first_id = size_; i < num_missing; ++i) {
    const uint32_t row = rows[i];
    const uint32_t id = std::min(table[codes[row]], next_id);
    ids[row] = table[codes[row]] = id;
    rows[next_id - first_id] = row;
    next_id += id == next_id;
  }
  lookup.new_rows.resize(next_id - size_);
  size_ = next_id;
}

template <size_t kWords>
void PackedIndex<kWords>::reset(size_t expected_size) {
  slots_.clear();
  slots_.resize(capacity_for(expected_size));
  std::memset(slots_.data(), 0, slots_.size() * sizeof(Slot));
  shift_ = shift_for(slots_.size());
  size_ = 0;
}

template <size_t kWords>
size_t PackedIndex<kWords>::place_of(uint64_t first_word, uint64_t last_word) const {
  return hash_word(kWords == 1 ? first_word : combine_hashes(first_word, last_word)) >> shift_;
}

template <size_t kWords>
void PackedIndex<kWords>::reserve(size_t size) {
  if (capacity_for(size) <= slots_.size()) return;
  const PoolArray<Slot> old = std::exchange(slots_, PoolArray<Slot>(*pool_));
  const uint32_t old_size = size_;
  reset(size);
  size_ = old_size;
  for (const Slot& slot : old) {
    if (slot.number == 0) continue;
    size_t place = place_of(slot.key[0], slot.key[kWords - 1]);
    while (slots_[place].number != 0) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = slot;
  }
}

template <size_t kWords>
void PackedIndex<kWords>::find_or_add(const std::array<const uint64_t*, 2>& words, size_t num_rows,
                                      GroupLookup& lookup) {
  reserve(size_ + num_rows);
  lookup.ids.resize(num_rows);
  lookup.new_rows.resize(num_rows);
  places_.resize(num_rows + kPrefetchDistance);
  const uint64_t* firsts = words[0];
  const uint64_t* lasts = words[kWords - 1];
  uint32_t* __restrict places = places_.data();
  for (size_t row = 0; row < num_rows; ++row) places[row] = static_cast<uint32_t>(place_of(firsts[row], lasts[row]));
  std::fill_n(places + num_rows, kPrefetchDistance, 0);

  Slot* slots = slots_.data();
  const size_t mask = slots_.size() - 1;
  uint32_t* ids = lookup.ids.data();
  uint32_t* new_row = lookup.new_rows.data();
  uint32_t size = size_;
  for (uint32_t row = 0; row < num_rows; ++row) {
    __builtin_prefetch(slots + places[row + kPrefetchDistance]);
    const uint64_t first = firsts[row];
    const uint64_t last = lasts[row];
    // One branch for "free or equal", and none between those two, which no predictor could foresee.
    const auto is_taken_by_another = [&](const Slot& slot) {
      return std::min<uint64_t>(slot.number, (slot.key[0] ^ first) | (slot.key[kWords - 1] ^ last)) != 0;
    };
    size_t place = places[row];
    while (is_taken_by_another(slots[place])) place = (place + 1) & mask;
    Slot& slot = slots[place];
    const uint32_t id = std::min(slot.number - 1, size);
    slot.key[0] = first;
    slot.key[kWords - 1] = last;
    slot.number = id + 1;
    ids[row] = id;
    *new_row = row;
    new_row += id == size;
    size += id == size;
  }
  lookup.new_rows.resize(size - size_);
  size_ = size;
}

template class PackedIndex<1>;
template class PackedIndex<2>;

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
