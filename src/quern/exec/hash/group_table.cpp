#include "quern/exec/hash/group_table.h"

#include "quern/exec/hash/group_kernels.h"
#include "quern/exec/hash/key_changes.h"
#include "quern/exec/hash/struct_keys.h"
#include "quern/expr/state/columns.h"
#include "quern/memory/memory_budget.h"

namespace quern {
namespace {

/// The index of that type, which is made if the variant holds another.
template <typename Index, typename Variant>
Index& ensure(Variant& variant, MemoryPool& pool) {
  return std::holds_alternative<Index>(variant) ? std::get<Index>(variant) : variant.template emplace<Index>(pool);
}

}  // namespace

GroupTable::GroupTable(std::vector<Type> key_types, MemoryPool& pool, size_t max_sparse_bytes)
    : pool_(pool),
      max_sparse_bytes_(max_sparse_bytes),
      key_types_(std::move(key_types)),
      combination_ids_(pool),
      combinations_(pool),
      lookup_(pool),
      run_ends_(pool),
      counts_(pool) {
  const std::vector<Type> types = split_struct_types(key_types_);
  packer_ = std::make_unique<KeyPacker>(types, pool);
  for (const Type& type : types) keys_.emplace_back(type, pool);
  clear();
}

void GroupTable::clear(size_t expected_size) {
  if (keys_.empty()) return;
  for (ValueSlots& key : keys_) key.clear();
  if (packer_) packer_->clear();
  expected_size_ = expected_size;
  dictionaries_.clear();
  is_indexed_ = false;
  kind_ = keys_.size() == 1 && keys_[0].type().is_stored_as_integer() ? Kind::kRising : Kind::kDirect;
}

void GroupTable::drop_index() {
  packer_ = nullptr;
  index_ = std::monostate();
}

RowGroups GroupTable::find_or_add(Columns whole_keys, size_t num_rows) {
  const std::vector<VectorPtr> keys = split_structs(whole_keys, pool_);
  run_ends_.clear();
  counts_.clear();
  num_repeats_ = 0;
  if (kind_ == Kind::kNoKeys) {
    lookup_.ids.resize(std::max(num_rows, lookup_.ids.size()), 0);
    run_ends_.push_back(static_cast<uint32_t>(num_rows));
  } else if (!find_combinations(keys)) {
    if (!find_repeated_keys(keys)) find_keys(keys);
    for (size_t row = 0; row < combinations_.size(); ++row) combination_ids_[combinations_[row]] = lookup_.ids[row];
  }
  if (run_ends_.empty()) count_rows();
  return {{lookup_.ids.data(), num_rows}, run_ends_, counts_, true};
}

/// False if there is a combination that was not met before, or if these keys are not looked up that way.
bool GroupTable::find_combinations(Columns keys) {
  constexpr size_t kMaxCombinations = 1024;
  combinations_.clear();
  size_t num_combinations = 1;
  bool is_known = dictionaries_.size() == keys.size();
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!keys[i]->is_dictionary() || (num_combinations *= keys[i]->base()->size()) > kMaxCombinations) return false;
    is_known = is_known && keys[i]->base() == dictionaries_[i];
  }
  if (!is_known) {
    dictionaries_.clear();
    for (const VectorPtr& key : keys) dictionaries_.push_back(key->base());
    combination_ids_.assign(num_combinations, kNoRow);
  }
  combinations_.append({keys[0]->indices(), keys[0]->size()});
  for (const VectorPtr& key : keys.subspan(1)) {
    std::transform(combinations_.begin(), combinations_.end(), key->indices(), combinations_.begin(),
                   [size = static_cast<uint32_t>(key->base()->size())](uint32_t before, uint32_t index) {
                     return before * size + index;
                   });
  }
  return is_known && lookup_.gather(combination_ids_.data(), combinations_.data(), combinations_.size());
}

void GroupTable::find_keys(Columns keys) {
  if ((kind_ == Kind::kRising && find_runs(keys[0])) || find_packed(keys)) {
    for (size_t i = 0; i < keys.size(); ++i) keys_[i].append(keys[i], lookup_.new_rows);
    return;
  }
  if (kind_ != Kind::kHashed) index_hashed_keys();
  std::get<HashedIndex>(index_).find_or_add(keys, keys_, lookup_);
}

bool GroupTable::find_runs(const VectorPtr& key) {
  const VectorPtr images = as_bigint(key, pool_);
  const size_t num_rows = key->size();
  if (!images || (images->validity() != nullptr && bits::count(images->validity(), num_rows) < num_rows)) return false;
  const auto* values = images->values<int64_t>();
  if (size() > 0 && values[0] < last_key_) return false;

  const bool continues = size() > 0 && values[0] == last_key_;
  lookup_.ids.resize(num_rows);
  run_ends_.resize(num_rows);
  const auto first_id = static_cast<uint32_t>(size() - continues);
  run_ends_.resize(group_kernels::number_runs(values, num_rows, first_id, lookup_.ids.data(), run_ends_.data()));
  if (run_ends_.empty()) return false;
  last_key_ = values[num_rows - 1];
  lookup_.new_rows.clear();
  lookup_.new_rows.append(Rows(run_ends_).subspan(continues));  // Any row of a run will do for its key.
  for (uint32_t& end : run_ends_) ++end;
  return true;
}

/// Where rows often have the keys of the row before, it hashes only the first of each run.
bool GroupTable::find_repeated_keys(Columns keys) {
  const bool is_remembered = kind_ == Kind::kHashed && keys.size() == 1 && keys[0]->is_dictionary();
  if (kind_ == Kind::kRising || kind_ == Kind::kDirect || is_remembered) return false;
  if (!repeats_.is_due()) return false;
  const size_t num_rows = keys[0]->size();
  const KeyChanges changes(keys, pool_);
  if (4 * changes.rows.size() > 3 * num_rows) {
    repeats_.note_failure();
    return false;
  }
  std::vector<VectorPtr> firsts;
  for (const VectorPtr& key : keys) firsts.push_back(take(key, changes.rows, pool_));
  find_keys(firsts);
  const PoolArray<uint32_t> run_ids = std::exchange(lookup_.ids, PoolArray<uint32_t>(pool_, num_rows));
  uint32_t* __restrict ids = lookup_.ids.data();
  for (size_t row = 0, num_runs = 0; row < num_rows; ++row) ids[row] = run_ids[(num_runs += changes.flags[row]) - 1];
  run_ends_.append(Rows(changes.rows).subspan(1));
  run_ends_.push_back(static_cast<uint32_t>(num_rows));
  num_repeats_ = num_rows - changes.rows.size();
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
  constexpr size_t kHashedPlacesForEachGroup = 4;
  const int bits = packer_->num_bits();
  if (bits > kMaxDirectBits) return bits > 64 ? Kind::kTwoWords : Kind::kOneWord;
  const size_t num_places = size_t{1} << bits;
  const size_t places_for_each =
      num_places * sizeof(uint32_t) <= max_sparse_bytes_ ? kMaxPlacesForEachGroup : kHashedPlacesForEachGroup;
  const bool is_dense = num_places <= places_for_each * std::max(size(), expected_size_);
  return bits <= kAlwaysDirectBits || is_dense ? Kind::kDirect : Kind::kOneWord;
}

void GroupTable::probe_packed(size_t num_rows) {
  if (auto* direct = std::get_if<DirectIndex>(&index_))
    return direct->find_or_add({packer_->words()[0], num_rows}, lookup_);
  std::get<PackedIndex>(index_).find_or_add(packer_->words(), num_rows, lookup_);
}

template <typename Visit>
bool GroupTable::all_kept_batches(Visit visit) const {
  constexpr size_t kStep = 2048;
  for (size_t begin = 0; begin < size(); begin += kStep) {
    MemoryBudget(pool_).check_cancelled();
    if (!visit(kept_keys(begin, std::min(kStep, size() - begin)))) return false;
  }
  return true;
}

/// False if the kept keys changed the packing again.
bool GroupTable::index_packed_keys() {
  kind_ = best_packed_kind();
  const size_t expected_size = std::max(size(), expected_size_);
  if (kind_ == Kind::kDirect) {
    ensure<DirectIndex>(index_, pool_).reset(packer_->num_bits());
  } else {
    ensure<PackedIndex>(index_, pool_).reset(packer_->num_bits(), expected_size);
  }
  return all_kept_batches([this](Columns kept) {
    const KeyPacker::Outcome outcome = packer_->pack(kept);
    if (outcome == KeyPacker::Outcome::kTooWide) packer_ = nullptr;
    if (outcome != KeyPacker::Outcome::kPacked) return false;
    auto* packed = std::get_if<PackedIndex>(&index_);
    packed != nullptr ? packed->add(packer_->words(), kept[0]->size()) : probe_packed(kept[0]->size());
    return true;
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
  if (size() > std::min(group_kernels::kMaxCountedGroups, lookup_.ids.size() / 8)) return;
  counts_.resize(size());
  group_kernels::count_ids(lookup_.ids.data(), lookup_.ids.size(), size(), counts_.data());
}

std::vector<VectorPtr> GroupTable::keys(size_t begin, size_t count) const {
  return join_structs(key_types_, kept_keys(begin, count), pool_);
}

std::vector<VectorPtr> GroupTable::kept_keys(size_t begin, size_t count) const {
  std::vector<VectorPtr> columns;
  for (const ValueSlots& key : keys_) columns.push_back(key.read(begin, count));
  return columns;
}

}  // namespace quern
