// io/snappy/decoders.h: the snappy format and Quern's two decoders of it. Callers use io/snappy.h.
//
// A stream is its decoded size as a varint, then elements. The low two bits of an element's tag byte give its kind:
//   0  literal  length - 1 in the upper six bits; 60 to 63 mean that it is in the next 1 to 4 bytes
//   1  copy     length - 4 in three bits, then the upper three bits of the offset, whose low byte follows
//   2  copy     length - 1 in six bits; a 2-byte offset follows
//   3  copy     length - 1 in six bits; a 4-byte offset follows
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "quern/base/integers.h"
#include "quern/io/repeats.h"

namespace quern::snappy {

inline constexpr size_t kMaxCopy = 64;
/// Elements of up to this length are moved by one load and one store.
inline constexpr size_t kShort = 16;

constexpr bool is_literal(size_t tag) { return tag % 4 == 0; }

constexpr size_t header_size(size_t tag) {
  if (is_literal(tag)) return tag / 4 < 60 ? 1 : tag / 4 - 58;
  return tag % 4 == 3 ? 5 : 1 + tag % 4;
}

/// Wrong for literals whose length follows the tag, but above kShort for those.
constexpr size_t length_in_tag(size_t tag) { return tag % 4 == 1 ? 4 + tag / 4 % 8 : 1 + tag / 4; }

constexpr size_t offset_in_tag(size_t tag) { return tag % 4 == 1 ? tag / 32 << 8 : 0; }

struct Element {
  size_t size;    ///< In the input.
  size_t length;  ///< In the output.
  size_t offset;  ///< Zero for a literal, whose bytes are the last `length` of `size`.
};

/// Returns nothing if the element is cut off or invalid. Requires in < end.
[[gnu::always_inline]] inline std::optional<Element> parse_element(const uint8_t* in, const uint8_t* end) {
  const size_t tag = *in;
  const size_t header = header_size(tag);
  const size_t available = end - in;
  if (header > available) return std::nullopt;
  size_t trailer = 0;
  if (available > sizeof(uint32_t)) {
    trailer = load_unaligned<uint32_t>(in + 1) & ((uint64_t{1} << 8 * (header - 1)) - 1);
  } else {
    for (size_t i = 1; i < header; ++i) trailer |= size_t{in[i]} << 8 * (i - 1);
  }
  if (is_literal(tag)) {
    const size_t length = header == 1 ? length_in_tag(tag) : trailer + 1;
    if (length > available - header) return std::nullopt;
    return Element{header + length, length, 0};
  }
  const size_t offset = trailer + offset_in_tag(tag);
  if (offset == 0) return std::nullopt;
  return Element{header, length_in_tag(tag), offset};
}

template <size_t kSize>
void move_bytes(uint8_t* to, const uint8_t* from) {
  std::memmove(to, from, kSize);
}

/// Carries out an element of up to kMaxCopy bytes, and may write kMaxCopy more. Requires from != to. A literal's bytes
/// lie ahead, past the output.
[[gnu::always_inline]] inline void move_long(uint8_t* to, const uint8_t* from, size_t length) {
  const auto offset = static_cast<size_t>(to - from);
  if (offset >= kMaxCopy) {
    move_bytes<kMaxCopy>(to, from);
  } else if (offset == sizeof(uint64_t)) {
    const auto word = load_unaligned<uint64_t>(from);
    for (size_t i = 0; i < kMaxCopy; i += sizeof(word)) store_unaligned(to + i, word);
  } else {
    repeat_output(to, offset, length);
  }
}

/// The elements that are left, and the output that they must fill. Output is addressed by position.
struct Cursor {
  const uint8_t* in;
  const uint8_t* in_end;
  size_t out;
  size_t out_end;
};

/// Whether the element has a header that the windows do not parse.
constexpr bool is_rare(size_t tag) { return header_size(tag) > 1 && (is_literal(tag) || tag % 4 == 3); }

/// Takes one element of any kind, with every check and without touching other bytes.
bool step_carefully(Cursor& cursor, uint8_t* output);
bool finish_carefully(Cursor& cursor, uint8_t* output);

/// The elements that follow the size, if that is `size`.
std::optional<std::span<const uint8_t>> skip_size(std::span<const uint8_t> input, size_t size);

/// Goes on while there is room for `margin` more bytes, and stops where it cannot go fast. False only for damage.
/// Uses kOutputSlack bytes after the output. Requires out_end <= kMaxOutput.
bool advance(Cursor& cursor, uint8_t* output, size_t margin);
/// A margin with which the output cannot overflow.
inline constexpr size_t kMaxRoundOutput = 64 << 10;
/// Positions must fit signed 32-bit lanes.
inline constexpr size_t kMaxOutput = size_t{1} << 30;

// Its two forms. The first is only for processors with AVX-512 VBMI.
bool advance_by_wide_windows(Cursor& cursor, uint8_t* output, size_t margin);
bool advance_by_narrow_windows(Cursor& cursor, uint8_t* output, size_t margin);

}  // namespace quern::snappy
