#include "quern/formats/parquet/write/value_encoding.h"

#include <algorithm>
#include <array>
#include <bit>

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
  if constexpr (sizeof(T) == 1) {
    if (num_bits == 1) return append_bits(values, out);
  }
  uint8_t* next = extend(out, num_groups * num_bits);
  uint64_t word = 0;
  size_t filled = 0;
  const auto add = [&](uint64_t some, size_t width) {
    word |= some << filled;
    store_unaligned(next, word);  // It may reach into the padding.
    filled += width;
    next += filled / 8;
    word >>= filled / 8 * 8;
    filled %= 8;
  };
  size_t i = 0;
  const auto pair_at = [&](size_t first) { return values[first] | uint64_t{values[first + 1]} << num_bits; };
  for (; num_bits <= 14 && i + 4 <= values.size(); i += 4)
    add(pair_at(i) | pair_at(i + 2) << 2 * num_bits, 4 * num_bits);
  for (; num_bits <= 28 && i + 2 <= values.size(); i += 2) add(pair_at(i), 2 * num_bits);
  for (; i < values.size(); ++i) add(values[i], num_bits);
  std::fill(std::min(next + (filled > 0 ? 1 : 0), out.end()), out.end(), 0);
}

}  // namespace

size_t plain_size(const WrittenLeaf& leaf, const Vector& values) {
  if (leaf.width != 0) return leaf.width * values.size();
  size_t bytes = 0;
  for (const StringRef& text : std::span(values.values<StringRef>(), values.size()))
    bytes += sizeof(uint32_t) + text.size();
  return bytes;
}

void append_plain(const WrittenLeaf& leaf, const Vector& values, ByteArray& out) {
  if (leaf.physical == Physical::kBoolean) return out.append({values.values<uint8_t>(), values.size()});
  visit_storage(leaf.type.storage(), [&]<typename T>() {
    const std::span all(values.values<T>(), values.size());
    if constexpr (std::is_same_v<T, StringRef>) {
      uint8_t* next = extend(out, plain_size(leaf, values));
      for (const StringRef& text : all) {
        std::memcpy(next, &text, sizeof(text));  // The size, and all of a short text.
        if (!text.is_inline()) std::memcpy(next + sizeof(uint32_t), text.data(), text.size());
        next += sizeof(uint32_t) + text.size();
      }
    } else if (std::is_same_v<T, int64_t> && leaf.physical == Physical::kInt32) {
      uint8_t* first = extend(out, all.size() * sizeof(int32_t));
      const int64_t* wide = values.values<int64_t>();
      for (size_t i = 0; i < all.size(); ++i)
        store_unaligned(first + i * sizeof(int32_t), static_cast<int32_t>(wide[i]));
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
  // A shorter run saves too little to pay for its value and two headers, or one after another run. Levels are small
  // anyway, and many runs slow the reader down.
  constexpr size_t kTested = sizeof(T) == 1 ? 64 : 2;
  const auto worthwhile = [&](size_t headers) {
    return std::max(kTested, 8 * (headers + ceil_div(num_bits, 8)) / num_bits + 1);
  };
  const size_t after_run = worthwhile(1);
  const size_t after_packed = worthwhile(2) + 1;
  size_t packed_from = 0;
  for (size_t begin = 0; begin + after_packed <= values.size();) {
    if constexpr (sizeof(T) == 1) {
      // A run that starts among the tested values holds the last of them, so it starts after any that differs from it.
      const uint64_t last = values[begin + kTested - 1] * uint64_t{0x0101010101010101};
      size_t passed = 0;
      for (size_t i = 0; i < kTested; i += 8)
        passed = load_unaligned<uint64_t>(&values[begin + i]) != last ? i + 8 : passed;
      begin += passed;
      if (passed > 0) continue;
    }
    const size_t min_run = begin == packed_from || sizeof(T) == 1 ? after_run : after_packed;
    const T value = values[begin];
    T differs = values[begin + min_run - 1] ^ value;
    for (size_t i = 1; i < kTested; ++i) differs |= values[begin + i] ^ value;
    size_t end = differs == 0 ? begin + kTested : begin;
    while (differs == 0 && end < values.size() && values[end] == value) ++end;
    if (end - begin < min_run) {
      begin += 8;
      continue;
    }
    append_packed(values.subspan(packed_from, begin - packed_from), num_bits, out);
    append_run(value, end - begin, num_bits, out);
    packed_from = begin = end;
  }
  append_packed(values.subspan(packed_from), num_bits, out);
}
template void append_hybrid(std::span<const uint8_t>, int, ByteArray&);
template void append_hybrid(std::span<const uint32_t>, int, ByteArray&);

void append_run(uint32_t value, size_t count, int num_bits, ByteArray& out) {
  append_varint(count << 1, out);
  store_unaligned(extend(out, ceil_div(num_bits, 8)), value);
}

void append_bits(std::span<const uint8_t> bytes, ByteArray& out) {
  constexpr size_t kStep = 4096;
  std::array<uint64_t, kStep / 64> words{};
  for (size_t begin = 0; begin < bytes.size(); begin += kStep) {
    const size_t count = std::min(kStep, bytes.size() - begin);
    bits::from_bytes(&bytes[begin], count, words.data());
    bits::fill(words.data(), count, round_up<size_t>(count, 64), false);
    out.append({reinterpret_cast<const uint8_t*>(words.data()), ceil_div<size_t>(count, 8)});
  }
}

}  // namespace quern::parquet
