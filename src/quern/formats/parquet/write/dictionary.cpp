#include "quern/formats/parquet/write/dictionary.h"

#include <algorithm>
#include <bit>

#include "quern/vector/vector_ops.h"

namespace quern::parquet {
namespace {

constexpr size_t kMaxBytes = 1 << 20;
/// Text gains far more from a dictionary than numbers do.
constexpr size_t kMaxTextBytes = 8 << 20;
constexpr size_t kTrialValues = 1 << 14;
/// Integers that span fewer values than this many times their number index the table directly.
constexpr size_t kDirectSlotsPerValue = 4;

/// Numbers go by their bits, so that -0.0 and each NaN stay as they are.
template <typename T>
class Builder {
 public:
  Builder(std::span<const VectorPtr> parts, size_t num_values, MemoryPool& pool)
      : parts_(parts),
        max_entries_(std::is_same_v<T, StringRef> ? std::min(num_values * 2 / 3, kMaxTextBytes / sizeof(T))
                                                  : std::min(num_values / 2, kMaxBytes / sizeof(T))),
        codes_(pool, num_values),
        slots_(pool) {
    size_t largest_part = 0;
    for (const VectorPtr& part : parts) largest_part = std::max(largest_part, part->size());
    entries_ = Vector::flat(parts[0]->type(), max_entries_ + largest_part, pool);
    least_ = find_narrow_range();
  }

  std::optional<Dictionary> build() {
    size_t seen = 0;
    size_t seen_at_check = 0;
    size_t entries_at_check = 0;
    for (const VectorPtr& part : parts_) {
      add(std::span(part->values<T>(), part->size()), &codes_[seen]);
      seen += part->size();
      if (num_entries_ > max_entries_ || text_bytes_ > kMaxTextBytes) return std::nullopt;
      if (seen - seen_at_check < kTrialValues / 2) continue;
      if (seen >= kTrialValues && is_hopeless(num_entries_ - entries_at_check, seen - seen_at_check))
        return std::nullopt;
      seen_at_check = seen;
      entries_at_check = num_entries_;
    }
    entries_->truncate(num_entries_);
    return Dictionary{entries_, std::move(codes_)};
  }

 private:
  /// Sets up a slot for each value of the range, and returns its least.
  std::optional<uint64_t> find_narrow_range() {
    if (sizeof(T) > sizeof(uint64_t) || !parts_[0]->type().is_stored_as_integer()) return std::nullopt;
    Bounds all{INT64_MAX, INT64_MIN};
    uint64_t span = 0;
    for (const VectorPtr& part : parts_) {
      if (part->size() == 0) continue;
      const std::optional<Bounds> bounds = measure_bounds(part);
      if (!bounds) return std::nullopt;
      all = {std::min(all.min, bounds->min), std::max(all.max, bounds->max)};
      span = static_cast<uint64_t>(all.max) - static_cast<uint64_t>(all.min);
      if (span >= std::min(kMaxBytes / sizeof(uint32_t), kDirectSlotsPerValue * codes_.size())) return std::nullopt;
    }
    slots_.assign(span + 1, 0);
    return all.min;
  }

  void add(std::span<const T> values, uint32_t* codes) {
    if constexpr (sizeof(T) <= sizeof(uint64_t)) {
      if (least_) return add_directly(values, codes);
    }
    add_by_hash(values, codes);
  }

  void add_directly(std::span<const T> values, uint32_t* codes) {
    T* distinct = entries_->mutable_values<T>();
    uint32_t* slots = slots_.data();
    const auto least = static_cast<T>(least_.value_or(0));
    uint32_t count = num_entries_;
    for (const T value : values) {
      uint32_t& slot = slots[static_cast<T>(value - least)];
      if (slot == 0) {
        distinct[count] = value;
        slot = ++count;
      }
      *codes++ = slot - 1;
    }
    num_entries_ = count;
  }

  /// The table starts with room for the trial, which is all that most columns need.
  void make_room(size_t num_new) {
    if (2 * (num_entries_ + num_new) <= slots_.size()) return;
    const size_t wanted = slots_.empty() ? kTrialValues * 3 / 2 + num_new : entries_->size();
    slots_.assign(std::bit_ceil(2 * std::min(wanted, entries_->size())), 0);
    const size_t mask = slots_.size() - 1;
    for (uint32_t entry = 0; entry < num_entries_; ++entry) {
      size_t slot = hash_value(entries_->template values<T>()[entry]) & mask;
      while (slots_[slot] != 0) slot = (slot + 1) & mask;
      slots_[slot] = entry + 1;
    }
  }

  void add_by_hash(std::span<const T> values, uint32_t* codes) {
    make_room(values.size());
    T* distinct = entries_->mutable_values<T>();
    uint32_t* slots = slots_.data();
    const size_t mask = slots_.size() - 1;
    uint32_t count = num_entries_;
    // Hashing first keeps it off the path that follows a mispredicted branch.
    for (size_t i = 0; i < values.size(); ++i) codes[i] = static_cast<uint32_t>(hash_value(values[i]) & mask);
    for (const T& value : values) {
      size_t slot = *codes;
      while (slots[slot] != 0 && !(distinct[slots[slot] - 1] == value)) slot = (slot + 1) & mask;
      if (slots[slot] == 0) {
        if constexpr (std::is_same_v<T, StringRef>) text_bytes_ += value.size();
        distinct[count] = value;
        slots[slot] = ++count;
      }
      *codes++ = slots[slot] - 1;
    }
    num_entries_ = count;
  }

  /// Whether the latest values were new more often than draws from twice as many as fit would be.
  bool is_hopeless(size_t num_new, size_t num_values) const {
    const size_t fitting = std::min(max_entries_, kMaxTextBytes * num_entries_ / std::max<size_t>(text_bytes_, 1));
    return (num_values - num_new) * 2 * fitting < num_values * (num_entries_ - num_new / 2);
  }

  std::span<const VectorPtr> parts_;
  size_t max_entries_;
  MutableVectorPtr entries_;  // Has room for one part too many, so that the limit is checked only between parts.
  uint32_t num_entries_ = 0;
  size_t text_bytes_ = 0;
  PoolArray<uint32_t> codes_;
  PoolArray<uint32_t> slots_;  // An entry's number plus one.
  std::optional<uint64_t> least_;
};

}  // namespace

std::optional<Dictionary> make_dictionary(std::span<const VectorPtr> parts, MemoryPool& pool) {
  size_t num_values = 0;
  for (const VectorPtr& part : parts) num_values += part->size();
  const Type& type = parts[0]->type();
  if (num_values == 0 || type == TypeId::kBoolean || type == TypeId::kInterval) return std::nullopt;
  if (type.storage() == Storage::kString) return Builder<StringRef>(parts, num_values, pool).build();
  return visit_width(storage_width(type.storage()),
                     [&]<typename T>() { return Builder<T>(parts, num_values, pool).build(); });
}

}  // namespace quern::parquet
