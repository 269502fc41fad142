#include "quern/formats/json/scanner.h"

#include "quern/expr/json/json_document.h"

namespace quern::json {

const char* Scanner::skip_escaped_rest(const char* at) {
  while (*at == '\\') {
    char character[kMaxCharacterBytes];
    char* out = character;
    const size_t size = read_json_escape(at, out);
    if (size == 0) return nullptr;
    at = scan::find_special_in_json(at + size);
  }
  return *at == '"' ? at + 1 : nullptr;
}

std::string_view Scanner::unescape(const char* quote, const char* end, Arena& arena) {
  char* const plain = arena.allocate(end - quote);
  char* out = plain;
  for (const char* at = quote + 1; *at != '"';) {
    const size_t count = std::countr_zero(scan::Bytes<scan::kStep>(at).special_in_json() | uint64_t{1} << scan::kStep);
    std::memcpy(out, at, scan::kStep);
    at += count;
    out += count;
    if (*at == '\\') at += read_json_escape(at, out);
  }
  return {plain, out};
}

const char* Scanner::skip_odd_number(const char* begin) {
  if (!starts_json_number(begin)) {
    const size_t size = json_non_finite_size(begin);
    return size > 0 ? begin + size : nullptr;
  }
  const JsonNumberParts parts = scan_json_number(begin);
  return parts.is_complete ? begin + parts.end : nullptr;
}

const char* Scanner::skip_container(const char* at, int depth) const {
  if (depth > kMaxJsonDepth) return nullptr;
  const bool is_object = *at == '{';
  const char close = is_object ? '}' : ']';
  at = skip_space(at + 1);
  if (*at == close) return at + 1;
  while (true) {
    if (is_object && (*at != '"' || (at = skip_string(at)) == nullptr || (at = skip_colon(at)) == nullptr))
      return nullptr;
    if ((at = skip_value(at, depth)) == nullptr) return nullptr;
    at = skip_space(at);
    if (*at != ',') return *at == close ? at + 1 : nullptr;
    at = skip_space(at + 1);
  }
}

}  // namespace quern::json
