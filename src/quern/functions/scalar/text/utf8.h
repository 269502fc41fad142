// functions/scalar/text/utf8.h: steps through UTF-8 by code point and by grapheme cluster.
//
// Everything but is_valid_utf8 requires valid text, which a VARCHAR always is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace quern::scalar {

inline constexpr size_t kMaxCharacterBytes = 4;

constexpr bool is_continuation(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

/// The bytes of the code point that starts with `lead`.
constexpr size_t character_size(char lead) {
  const auto byte = static_cast<uint8_t>(lead);
  return 1 + (byte >= 0xC0 ? 1 : 0) + (byte >= 0xE0 ? 1 : 0) + (byte >= 0xF0 ? 1 : 0);
}

/// Reads the code point at `offset`, and moves `offset` past it.
inline char32_t next_character(std::string_view text, size_t& offset) {
  const size_t size = character_size(text[offset]);
  char32_t code = static_cast<uint8_t>(text[offset++]);
  if (size > 1) code &= 0x7F >> size;
  for (size_t i = 1; i < size; ++i) code = code << 6 | (text[offset++] & 0x3F);
  return code;
}

/// Requires a valid code point. Returns the end of what it wrote.
char* write_character(char32_t code, char* out);

bool is_ascii_text(std::string_view text);
bool is_valid_utf8(std::string_view bytes);
size_t count_characters(std::string_view text);
/// The bytes of the first `count` code points, or of the whole text if it has fewer.
size_t skip_characters(std::string_view text, size_t count);

/// The bytes of the first grapheme cluster: what a reader takes for one character. Requires text.
size_t grapheme_size(std::string_view text);
size_t count_graphemes(std::string_view text);
size_t skip_graphemes(std::string_view text, size_t count);

}  // namespace quern::scalar
