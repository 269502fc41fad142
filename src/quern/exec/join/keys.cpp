#include "quern/exec/join/keys.h"

#include "quern/expr/state/hashed_index.h"
#include "quern/vector/compare.h"
#include "quern/vector/decoded_vector.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

template <typename T>
uint64_t digit_of(T value, int64_t min, uint64_t num_values) {
  if constexpr (sizeof(T) > sizeof(int64_t) || std::is_same_v<T, uint64_t>) {
    if (value > T{INT64_MAX} || (std::is_signed_v<T> && value < static_cast<T>(INT64_MIN))) return kNoKey;
  }
  const uint64_t digit = static_cast<uint64_t>(value) - static_cast<uint64_t>(min);
  return digit < num_values ? digit : kNoKey;
}

template <typename T>
void find_digits(const DecodedVector& key, int64_t min, uint64_t num_values, uint64_t* __restrict digits) {
  const T* values = key.base().values<T>();
  const uint32_t* indices = key.indices();
  const size_t size = key.size();
  if (key.is_constant()) {
    std::fill_n(digits, size, digit_of(values[0], min, num_values));
  } else if (indices != nullptr) {
    for (size_t row = 0; row < size; ++row) digits[row] = digit_of(values[indices[row]], min, num_values);
  } else {
    for (size_t row = 0; row < size; ++row) digits[row] = digit_of(values[row], min, num_values);
  }
}

void set_at_nulls(const DecodedVector& key, uint64_t word, uint64_t* words) {
  if (!key.may_have_nulls()) return;
  if (key.is_identity()) {
    bits::for_each<false>(key.base().validity(), key.size(), [&](size_t row) { words[row] = word; });
  } else {
    for (size_t row = 0; row < key.size(); ++row) words[row] = key.is_null(row) ? word : words[row];
  }
}

void add_digits(const uint64_t* __restrict digits, uint64_t stride, size_t size, uint64_t* __restrict words) {
  for (size_t row = 0; row < size; ++row) {
    words[row] = (words[row] | digits[row]) >= kMaxKeyRange ? kNoKey : words[row] + digits[row] * stride;
  }
}

template <typename T>
void mark_distinct_values(const DecodedVector& keys, Rows rows, const Vector& stored, uint8_t* __restrict differs) {
  const T* values = stored.values<T>();
  if (keys.may_have_nulls() || stored.may_have_nulls()) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const bool is_null = keys.is_null(rows[i]);
      differs[i] |= is_null != stored.is_null(i) || (!is_null && !is_equal(keys.at<T>(rows[i]), values[i]));
    }
    return;
  }
  for (size_t i = 0; i < rows.size(); ++i) differs[i] |= !is_equal(keys.at<T>(rows[i]), values[i]);
}

}  // namespace

KeyEncoder::KeyEncoder(std::span<const Key> keys, uint64_t max_range) {
  for (const auto& [facts, nulls_match] : keys) {
    Part& part = parts_.emplace_back(Part{.stride = range_, .keeps_null = nulls_match && facts.has_nulls});
    is_packed_ &= facts.bounds.has_value();
    if (!is_packed_) continue;
    const auto num_values = static_cast<uint128_t>(int128_t{facts.bounds->max} - facts.bounds->min + 1);
    const uint128_t range = (num_values + part.keeps_null) * range_;
    is_packed_ = range <= max_range;
    part.min = facts.bounds->min;
    part.num_values = static_cast<uint64_t>(num_values);
    range_ = static_cast<uint64_t>(range);
  }
  if (!is_packed_) range_ = kMaxKeyRange;
}

void KeyEncoder::encode(const Batch& keys, uint64_t* words, MemoryPool& pool) const {
  if (parts_.empty()) {
    std::fill_n(words, keys.size, 0);
  } else if (is_packed_) {
    pack(keys, words, pool);
  } else {
    hash(keys, words, pool);
  }
}

const uint64_t* KeyEncoder::encode_loosely(const Batch& keys, PoolArray<uint64_t>& words, uint64_t& origin,
                                           MemoryPool& pool) const {
  if (is_packed_ && parts_.size() == 1 && !parts_[0].keeps_null) {
    const Vector& key = *load(keys.columns[0]);
    origin = static_cast<uint64_t>(parts_[0].min);
    if (key.is_flat() && !key.may_have_nulls() && key.type().storage() == Storage::kInt64)
      return key.values<uint64_t>();
  }
  origin = 0;
  words.resize(keys.size);
  encode(keys, words.data(), pool);
  return words.data();
}

void KeyEncoder::pack(const Batch& keys, uint64_t* words, MemoryPool& pool) const {
  PoolArray<uint64_t> later_digits(pool, parts_.size() > 1 ? keys.size : 0);
  for (size_t i = 0; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    const DecodedVector key(keys.columns[i], pool);
    uint64_t* digits = i == 0 ? words : later_digits.data();
    visit_integer_storage(key.base().type().storage(),
                          [&]<typename T>() { find_digits<T>(key, part.min, part.num_values, digits); });
    set_at_nulls(key, part.keeps_null ? part.num_values : kNoKey, digits);
    if (i > 0) add_digits(digits, part.stride, keys.size, words);
  }
}

void KeyEncoder::hash(const Batch& keys, uint64_t* words, MemoryPool& pool) const {
  hash_keys(Columns(keys.columns).first(parts_.size()), words, pool);
  for (size_t row = 0, size = keys.size; row < size; ++row) words[row] %= kMaxKeyRange;
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (!parts_[i].keeps_null) set_at_nulls(DecodedVector(keys.columns[i], pool), kNoKey, words);
  }
}

void mark_distinct(const VectorPtr& keys, Rows rows, const Vector& stored, uint8_t* differs, MemoryPool& pool) {
  const DecodedVector decoded(keys, pool);
  if (!stored.type().is_nested()) {
    visit_storage(stored.type().storage(),
                  [&]<typename T>() { mark_distinct_values<T>(decoded, rows, stored, differs); });
    return;
  }
  for (size_t i = 0; i < rows.size(); ++i)
    differs[i] |= compare_rows(decoded.base(), decoded.index(rows[i]), stored, i) != 0;
}

}  // namespace quern
