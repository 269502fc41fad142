#include "quern/functions/scalar/text/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>

#include "quern/base/integers.h"
#include "quern/base/utf8.h"
#include "quern/functions/scalar/text/padded_text.h"
#include "quern/memory/buffer.h"

namespace quern::scalar {
namespace {

constexpr uint64_t kEach = 0x0101010101010101;
constexpr uint64_t kHighBits = 0x8080808080808080;

size_t count_continuations(uint64_t word) { return std::popcount(word & ~(word << 1) & kHighBits); }

/// Below the first combining mark, only a line feed after a carriage return joins a cluster.
constexpr int32_t kFirstMark = 0x300;

}  // namespace

bool is_ascii_text(std::string_view text) {
  uint64_t seen = 0;
  if (text.size() < 8) {
    for (const char byte : text) seen |= static_cast<uint8_t>(byte);
  } else {
    seen = load_unaligned<uint64_t>(text.data() + text.size() - 8);
#pragma GCC unroll 1
    for (size_t i = 0; i + 8 < text.size(); i += 8) seen |= load_unaligned<uint64_t>(text.data() + i);
  }
  return (seen & kHighBits) == 0;
}

bool is_valid_utf8(std::string_view bytes) { return is_ascii_text(bytes) || is_utf8(bytes); }

size_t count_characters(std::string_view text) {
  if (text.size() < 8) return text.size() - std::count_if(text.begin(), text.end(), is_continuation);
  const size_t num_words = (text.size() - 1) / 8;
  size_t count = count_continuations(load_unaligned<uint64_t>(text.end() - 8) >> 8 * (8 * num_words + 8 - text.size()));
#pragma GCC unroll 1
  for (size_t i = 0; i < num_words; ++i) count += count_continuations(load_unaligned<uint64_t>(text.data() + 8 * i));
  return text.size() - count;
}

size_t count_padded_characters(std::string_view text) {
  static constexpr size_t kBlock = Buffer::kPadding;
  static constexpr auto kOnesThenZeros = [] {
    std::array<uint8_t, 2 * kBlock> bytes{};
    std::fill_n(bytes.begin(), kBlock, 1);
    return bytes;
  }();
  if (text.size() <= 16) return count_characters(text);
  const auto continuations_from = [text](size_t begin) {
    const auto* bytes = reinterpret_cast<const int8_t*>(text.data() + begin);
    const uint8_t* is_inside = kOnesThenZeros.data() + kBlock - std::min(text.size() - begin, kBlock);
    uint8_t count = 0;
    for (size_t i = 0; i < kBlock; ++i) count += (bytes[i] < -64 ? UINT8_MAX : 0) & is_inside[i];
    return size_t{count};
  };
  size_t count = text.size();
  for (size_t begin = 0; begin < text.size(); begin += 2 * kBlock)
    count -= continuations_from(begin) + continuations_from(std::min(begin + kBlock, text.size()));
  return count;
}

size_t skip_characters(std::string_view text, size_t count) {
  if (count >= text.size()) return text.size();
  size_t offset = 0;
  if (text.size() < 8) {
    while (offset < text.size() && (is_continuation(text[offset]) || count-- > 0)) ++offset;
    return offset;
  }
  for (; offset < text.size(); offset += 8) {
    const size_t begin = std::min(offset, text.size() - 8);  // The last word overlaps the one before.
    const auto word = load_unaligned<uint64_t>(text.data() + begin);
    const uint64_t starts = ((~word | word << 1) & kHighBits) >> (8 * (offset - begin) + 7);
    const uint64_t totals = starts * kEach;  // In each byte, how many characters have started by then.
    if (totals >> 56 > count) return offset + std::countr_zero((totals + kEach * (0x7F - count)) & kHighBits) / 8;
    count -= totals >> 56;
  }
  return text.size();
}

bool has_carriage_return(std::string_view text) {
  return !for_each_byte_in({'\r', '\r'}, text, [](size_t) { return false; });
}

bool has_only_single_clusters(std::string_view text) {
  constexpr ByteRange kLeadFromFirstMark{static_cast<char>(0xC0 | kFirstMark >> 6), '\xFF'};
  const auto stands_alone = [text](size_t offset) {
    const auto code = static_cast<int32_t>(character_at(text.data() + offset));
    return utf8proc_get_property(code)->boundclass == UTF8PROC_BOUNDCLASS_OTHER;
  };
  return !has_carriage_return(text) && for_each_byte_in(kLeadFromFirstMark, text, stands_alone);
}

size_t grapheme_size(std::string_view text) {
  size_t end = 0;
  int32_t state = 0;
  auto previous = static_cast<int32_t>(next_character(text, end));
  for (size_t next = end; end < text.size(); end = next) {
    const auto code = static_cast<int32_t>(next_character(text, next));
    const bool are_plain = std::max(previous, code) < kFirstMark && previous != '\r';
    if (are_plain || utf8proc_grapheme_break_stateful(previous, code, &state)) break;
    previous = code;
  }
  return end;
}

size_t count_graphemes(std::string_view text) {
  if (has_only_single_clusters(text)) return count_padded_characters(text);
  size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(grapheme_size(text));
  return count;
}

size_t skip_graphemes(std::string_view text, size_t count) {
  if (const size_t end = skip_characters(text, count); has_only_single_clusters(text.substr(0, end + 1))) return end;
  size_t offset = 0;
  for (; count > 0 && offset < text.size(); --count) offset += grapheme_size(text.substr(offset));
  return offset;
}

}  // namespace quern::scalar
