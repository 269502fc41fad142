#include "quern/formats/parquet/write/value_encoding.h"

#include <algorithm>
#include <array>
#include <bit>

#include "quern/formats/parquet/write/thrift_writer.h"
#include "quern/vector/value.h"

namespace quern::parquet {
namespace {

uint8_t* extend(ByteArray& out, size_t bytes) {
  out.resize(out.size() + bytes);
  return out.end() - bytes;
}

template <typename T>
auto plain_value(const T& value) {
  if constexpr (std::is_same_v<T, Interval>) {
    if (std::min<int64_t>({value.months, value.days, value.micros}) < 0 || value.micros % 1000 != 0 ||
        value.micros / 1000 > UINT32_MAX) {
      fail(ErrorCode::kConversion,
           "the interval {} is negative, too long or finer than milliseconds, so Parquet cannot hold it",
           Value::from_interval(value).to_string());
    }
    return std::array{static_cast<uint32_t>(value.months), static_cast<uint32_t>(value.days),
                      static_cast<uint32_t>(value.micros / 1000)};
  } else if constexpr (sizeof(T) == 16) {
    return std::array{__builtin_bswap64(static_cast<uint64_t>(value >> 64)),
                      __builtin_bswap64(static_cast<uint64_t>(value))};
  } else {
    return +value;  // Small integers take 32 bits.
  }
}

template <typename T>
void append_packed(std::span<const T> values, int num_bits, ByteArray& out) {
  if (values.empty()) return;
  const size_t num_groups = ceil_div<size_t>(values.size(), 8);
  append_varint(num_groups << 1 | 1, out);
  uint8_t* next = extend(out, num_groups * num_bits);
  uint64_t word = 0;
  int filled = 0;
  for (const T value : values) {
    word |= uint64_t{value} << filled;
    store_unaligned(next, word);  // It may reach into the padding.
    filled += num_bits;
    next += filled / 8;
    word >>= filled / 8 * 8;
    filled %= 8;
  }
  std::fill(std::min(next + (filled > 0 ? 1 : 0), out.end()), out.end(), 0);
}

/// Numbers go by their bits, so that -0.0 and each NaN stay as they are.
template <typename T>
std::optional<Dictionary> dictionary_of(std::span<const VectorPtr> parts, size_t num_values, MemoryPool& pool) {
  constexpr size_t kMaxBytes = 1 << 20;
  constexpr size_t kTrialValues = 1 << 14;
  const size_t max_entries = std::min(num_values / 2, kMaxBytes / sizeof(T));
  const MutableVectorPtr entries = Vector::flat(parts[0]->type(), max_entries, pool);
  T* distinct = entries->mutable_values<T>();
  Dictionary dictionary{entries, PoolArray<uint32_t>(pool, num_values)};
  PoolArray<uint32_t> slots(pool);  // An entry's number plus one.
  slots.assign(std::bit_ceil(2 * max_entries + 1), 0);
  const size_t mask = slots.size() - 1;
  uint32_t num_entries = 0;
  size_t text_bytes = 0;
  uint32_t* code = dictionary.codes.data();
  for (const VectorPtr& part : parts) {
    for (const T& value : std::span(part->values<T>(), part->size())) {
      size_t slot = hash_value(value) & mask;
      while (slots[slot] != 0 && !(distinct[slots[slot] - 1] == value)) slot = (slot + 1) & mask;
      if (slots[slot] == 0) {
        if constexpr (std::is_same_v<T, StringRef>) text_bytes += value.size();
        if (num_entries == max_entries || text_bytes > kMaxBytes) return std::nullopt;
        distinct[num_entries] = value;
        slots[slot] = ++num_entries;
      }
      *code++ = slots[slot] - 1;
    }
    const size_t seen = code - dictionary.codes.data();
    if (seen >= kTrialValues && num_entries > seen - seen / 16) return std::nullopt;
    entries->keep_alive(part->string_buffers());
  }
  entries->truncate(num_entries);
  return dictionary;
}

}  // namespace

void append_plain(const WrittenLeaf& leaf, const Vector& values, ByteArray& out) {
  if (leaf.physical == Physical::kBoolean) return out.append({values.values<uint8_t>(), values.size()});
  visit_storage(leaf.type.storage(), [&]<typename T>() {
    const std::span all(values.values<T>(), values.size());
    if constexpr (std::is_same_v<T, StringRef>) {
      size_t bytes = 0;
      for (const StringRef& text : all) bytes += sizeof(uint32_t) + text.size();
      uint8_t* next = extend(out, bytes);
      for (const StringRef& text : all) {
        store_unaligned(next, static_cast<uint32_t>(text.size()));
        next = std::copy_n(reinterpret_cast<const uint8_t*>(text.data()), text.size(), next + sizeof(uint32_t));
      }
    } else {
      constexpr size_t kWidth = sizeof(plain_value(T()));
      uint8_t* first = extend(out, all.size() * kWidth);
      for (size_t i = 0; i < all.size(); ++i) store_unaligned(first + i * kWidth, plain_value(all[i]));
    }
  });
}

// Runs are looked for only at multiples of 8 values from the last, since a packed group must be full.
template <typename T>
void append_hybrid(std::span<const T> values, int num_bits, ByteArray& out) {
  constexpr size_t kMinRun = 16;
  size_t packed_from = 0;
  for (size_t begin = 0; begin + kMinRun <= values.size();) {
    const T value = values[begin];
    size_t end = begin + 1;
    if (values[begin + kMinRun - 1] == value) {
      while (end < values.size() && values[end] == value) ++end;
    }
    if (end - begin < kMinRun) {
      begin += 8;
      continue;
    }
    append_packed(values.subspan(packed_from, begin - packed_from), num_bits, out);
    append_varint((end - begin) << 1, out);
    store_unaligned<uint32_t>(extend(out, ceil_div(num_bits, 8)), value);
    packed_from = begin = end;
  }
  append_packed(values.subspan(packed_from), num_bits, out);
}
template void append_hybrid(std::span<const uint8_t>, int, ByteArray&);
template void append_hybrid(std::span<const uint32_t>, int, ByteArray&);

std::optional<Dictionary> make_dictionary(std::span<const VectorPtr> parts, MemoryPool& pool) {
  size_t num_values = 0;
  for (const VectorPtr& part : parts) num_values += part->size();
  const Type& type = parts[0]->type();
  if (num_values == 0 || type == TypeId::kBoolean || type == TypeId::kInterval) return std::nullopt;
  if (type.storage() == Storage::kString) return dictionary_of<StringRef>(parts, num_values, pool);
  return visit_width(storage_width(type.storage()),
                     [&]<typename T>() { return dictionary_of<T>(parts, num_values, pool); });
}

}  // namespace quern::parquet
