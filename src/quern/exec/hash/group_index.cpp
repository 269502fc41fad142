#include "quern/exec/hash/group_index.h"

namespace quern {

using namespace probing;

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

}  // namespace quern
