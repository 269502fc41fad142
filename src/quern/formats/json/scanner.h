// formats/json/scanner.h: steps over JSON in a chunk, and checks it as JsonParser would, but builds nothing.
//
// Each method takes the start of a token and returns its end, or null if it is malformed; JsonParser then says why.
#pragma once

#include <cstring>
#include <string_view>

#include "quern/base/byte_scan_inl.h"
#include "quern/expr/json/json_tokens.h"
#include "quern/memory/arena.h"

namespace quern::json {

class Scanner {
 public:
  explicit Scanner(bool ends_at_line_end) : ends_at_line_end_(ends_at_line_end) {}

  const char* skip_space(const char* at) const {
    while (*at <= ' ' && is_json_space(*at) && (*at != '\n' || !ends_at_line_end_)) ++at;
    return at;
  }

  static const char* skip_string(const char* quote) {
    const char* at = scan::find_special_in_json(quote + 1);
    return *at == '"' ? at + 1 : skip_escaped_rest(at);
  }

  /// `text` is the string without its escapes, in the chunk or in `arena`.
  static const char* read_string(const char* quote, std::string_view& text, Arena& arena) {
    const char* at = scan::find_special_in_json(quote + 1);
    if (*at != '"') [[unlikely]] {
      at = skip_escaped_rest(at);
      if (at != nullptr) text = unescape(quote, at, arena);
      return at;
    }
    text = {quote + 1, at};
    return at + 1;
  }

  [[gnu::always_inline]] static const char* skip_number(const char* begin) {
    const uint64_t sign = *begin == '-' ? 1 : 0;
    const uint64_t others = ~scan::Bytes<scan::kStep>(begin).between('0', '9') ^ sign;
    const size_t whole_end = std::countr_zero(others);
    if (whole_end == sign || whole_end >= scan::kStep || ((begin[sign] == '0') & (whole_end > sign + 1))) [[unlikely]]
      return skip_odd_number(begin);
    size_t end = whole_end;
    if (begin[end] == '.') end = std::countr_zero(others & (others - 1));
    if (end == whole_end + 1 || end >= scan::kStep || (begin[end] | 32) == 'e') [[unlikely]]
      return skip_odd_number(begin);
    return begin + end;
  }

  static const char* skip_boolean(const char* at) {
    const size_t is_false = *at == 'f' ? 1 : 0;
    const char* rest = is_false != 0 ? "alse" : "true";
    return std::memcmp(at + is_false, rest, 4) == 0 ? at + 4 + is_false : nullptr;
  }

  static bool is_null(const char* at) { return std::memcmp(at, "null", 4) == 0; }

  /// `depth` is the number of containers around it.
  [[gnu::always_inline]] const char* skip_value(const char* at, int depth) const {
    if (*at == '"') return skip_string(at);
    if (*at <= '9') return skip_number(at);
    if ((*at | 32) == '{') return skip_container(at, depth + 1);
    if (*at == 'n') return is_null(at) ? at + 4 : nullptr;
    return *at >= 'a' ? skip_boolean(at) : skip_odd_number(at);
  }

  /// From the end of a key to the start of its value.
  const char* skip_colon(const char* at) const {
    at = skip_space(at);
    return *at == ':' ? skip_space(at + 1) : nullptr;
  }

 private:
  static const char* skip_escaped_rest(const char* at);
  static std::string_view unescape(const char* quote, const char* end, Arena& arena);
  static const char* skip_odd_number(const char* begin);
  const char* skip_container(const char* at, int depth) const;

  bool ends_at_line_end_;
};

}  // namespace quern::json
