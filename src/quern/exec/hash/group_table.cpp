#include "quern/exec/hash/group_table.h"

#include <numeric>

#include "quern/expr/state/columns.h"

namespace quern {
namespace {

/// The index of that type, which is made if the variant holds another.
template <typename Index, typename Variant>
Index& ensure(Variant& variant, MemoryPool& pool) {
  return std::holds_alternative<Index>(variant) ? std::get<Index>(variant) : variant.template emplace<Index>(pool);
}

}  // namespace

GroupTable::GroupTable(std::vector<Type> key_types, MemoryPool& pool)
    : pool_(pool),
      packer_(std::make_unique<KeyPacker>(key_types, pool)),
      lookup_(pool),
      run_ends_(pool),
      counts_(pool) {
  for (Type& type : key_types) keys_.emplace_back(std::move(type), pool);
  clear();
}

void GroupTable::clear(size_t expected_size) {
  if (keys_.empty()) return;
  for (ValueSlots& key : keys_) key.clear();
  if (packer_) packer_->clear();
  expected_size_ = expected_size;
  is_indexed_ = false;
  kind_ = keys_.size() == 1 && keys_[0].type().is_stored_as_integer() ? Kind::kRising : Kind::kDirect;
}

void GroupTable::drop_index() {
  packer_ = nullptr;
  index_ = std::monostate();
}

RowGroups GroupTable::find_or_add(Columns keys, size_t num_rows) {
  run_ends_.clear();
  counts_.clear();
  if (kind_ == Kind::kNoKeys) {
    lookup_.ids.resize(std::max(num_rows, lookup_.ids.size()), 0);
    run_ends_.push_back(static_cast<uint32_t>(num_rows));
  } else if ((kind_ == Kind::kRising && find_runs(keys[0])) || find_packed(keys)) {
    for (size_t i = 0; i < keys.size(); ++i) keys_[i].append(keys[i], lookup_.new_rows);
  } else {
    if (kind_ != Kind::kHashed) index_hashed_keys();
    std::get<HashedIndex>(index_).find_or_add(keys, keys_, lookup_);
  }
  if (run_ends_.empty()) count_rows();
  return {{lookup_.ids.data(), num_rows}, run_ends_, counts_, true};
}

bool GroupTable::find_runs(const VectorPtr& key) {
  const VectorPtr images = as_bigint(key, pool_);
  const size_t num_rows = key->size();
  if (!images || (images->validity() != nullptr && bits::count(images->validity(), num_rows) < num_rows)) return false;
  const auto* values = images->values<int64_t>();
  if (size() > 0 && values[0] < last_key_) return false;

  PoolArray<uint8_t> ends_run(pool_, num_rows);
  uint8_t* __restrict is_end = ends_run.data();
  uint8_t falls = 0;
  for (size_t row = 0; row + 1 < num_rows; ++row) {
    is_end[row] = values[row + 1] != values[row];
    falls |= values[row + 1] < values[row];
  }
  if (falls != 0) return false;
  is_end[num_rows - 1] = 1;

  const bool continues = size() > 0 && values[0] == last_key_;
  last_key_ = values[num_rows - 1];
  lookup_.ids.resize(num_rows);
  uint32_t* ids = lookup_.ids.data();
  auto id = static_cast<uint32_t>(size() - continues);
  for (size_t row = 0; row < num_rows; ++row) {
    ids[row] = id;
    id += is_end[row];
  }
  PoolArray<uint64_t> end_bits(pool_, bits::num_words(num_rows));
  bits::from_bytes(is_end, num_rows, end_bits.data());
  run_ends_.resize(num_rows);
  run_ends_.resize(bits::to_positions(end_bits.data(), num_rows, run_ends_.data()));
  lookup_.new_rows.clear();
  lookup_.new_rows.append(Rows(run_ends_).subspan(continues));  // Any row of a run will do for its key.
  for (uint32_t& end : run_ends_) ++end;
  return true;
}

bool GroupTable::find_packed(Columns keys) {
  if (packer_ && packer_->has_too_many_values(keys)) packer_ = nullptr;
  while (packer_) {
    const KeyPacker::Outcome outcome = packer_->pack(keys);
    if (outcome == KeyPacker::Outcome::kTooWide) {
      packer_ = nullptr;
    } else if (outcome == KeyPacker::Outcome::kPacked && is_indexed_ && kind_ == best_packed_kind()) {
      probe_packed(keys[0]->size());
      return true;
    } else {
      is_indexed_ = index_packed_keys();
    }
  }
  return false;
}

GroupTable::Kind GroupTable::best_packed_kind() const {
  constexpr int kAlwaysDirectBits = 16;
  constexpr int kMaxDirectBits = 26;
  constexpr size_t kMaxPlacesForEachGroup = 32;
  const int bits = packer_->num_bits();
  if (bits > kMaxDirectBits) return bits > 64 ? Kind::kTwoWords : Kind::kOneWord;
  const bool is_dense = size_t{1} << bits <= kMaxPlacesForEachGroup * std::max(size(), expected_size_);
  return bits <= kAlwaysDirectBits || is_dense ? Kind::kDirect : Kind::kOneWord;
}

void GroupTable::probe_packed(size_t num_rows) {
  if (auto* direct = std::get_if<DirectIndex>(&index_))
    return direct->find_or_add({packer_->words()[0], num_rows}, lookup_);
  if (auto* packed = std::get_if<PackedIndex<1>>(&index_))
    return packed->find_or_add(packer_->words(), num_rows, lookup_);
  std::get<PackedIndex<2>>(index_).find_or_add(packer_->words(), num_rows, lookup_);
}

template <typename Visit>
bool GroupTable::all_kept_batches(Visit visit) const {
  constexpr size_t kStep = 2048;
  for (size_t begin = 0; begin < size(); begin += kStep) {
    if (!visit(keys(begin, std::min(kStep, size() - begin)))) return false;
  }
  return true;
}

/// False if the kept keys changed the packing again.
bool GroupTable::index_packed_keys() {
  kind_ = best_packed_kind();
  const size_t expected_size = std::max(size(), expected_size_);
  if (kind_ == Kind::kDirect) {
    ensure<DirectIndex>(index_, pool_).reset(packer_->num_bits());
  } else if (kind_ == Kind::kOneWord) {
    ensure<PackedIndex<1>>(index_, pool_).reset(expected_size);
  } else {
    ensure<PackedIndex<2>>(index_, pool_).reset(expected_size);
  }
  return all_kept_batches([this](Columns kept) {
    const KeyPacker::Outcome outcome = packer_->pack(kept);
    if (outcome == KeyPacker::Outcome::kTooWide) packer_ = nullptr;
    if (outcome == KeyPacker::Outcome::kPacked) probe_packed(kept[0]->size());
    return outcome == KeyPacker::Outcome::kPacked;
  });
}

void GroupTable::index_hashed_keys() {
  kind_ = Kind::kHashed;
  auto& index = ensure<HashedIndex>(index_, pool_);
  index.reset(std::max(size(), expected_size_));
  all_kept_batches([&index](Columns kept) {
    index.add_stored(kept);
    return true;
  });
}

/// Where there are few groups, counts their rows once for all aggregates.
void GroupTable::count_rows() {
  constexpr size_t kComparedGroups = 8;
  constexpr size_t kCountedGroups = 64;
  constexpr size_t kCopies = 4;  // So that rows of one group do not wait for each other's stores.
  const size_t num_groups = size();
  const Rows ids = lookup_.ids;
  if (num_groups > kCountedGroups || num_groups > ids.size()) return;
  counts_.resize(num_groups);
  if (num_groups <= kComparedGroups) {
    for (uint32_t group = 0; group < num_groups; ++group) {
      uint32_t count = 0;
      for (const uint32_t id : ids) count += id == group;
      counts_[group] = count;
    }
    return;
  }
  uint32_t copies[kCountedGroups][kCopies] = {};
  for (size_t row = 0; row < ids.size(); ++row) ++copies[ids[row]][row % kCopies];
  for (size_t group = 0; group < num_groups; ++group) {
    counts_[group] = std::accumulate(copies[group], copies[group] + kCopies, uint32_t{0});
  }
}

std::vector<VectorPtr> GroupTable::keys(size_t begin, size_t count) const {
  std::vector<VectorPtr> columns;
  for (const ValueSlots& key : keys_) columns.push_back(key.read(begin, count));
  return columns;
}

}  // namespace quern
