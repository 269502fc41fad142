#include "quern/expr/json/json_document.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <iterator>
#include <optional>
#include <utility>

#include "quern/base/ascii.h"
#include "quern/base/bits.h"
#include "quern/base/byte_scan_inl.h"
#include "quern/base/integers.h"
#include "quern/base/parse_whole.h"
#include "quern/vector/copy_text.h"
#include "quern/vector/value_text.h"

namespace quern {
namespace {

bool has_other_spelling(std::string_view number) {
  for (size_t i = number.size(); i-- > 0;) {
    if (!is_digit(number[i]) && number[i] != '+' && number[i] != '-')
      return number[i] != '.' || has_longer_fraction_than_needed(number.substr(i));
  }
  return false;
}

/// The parser's text is padded.
void append_parsed(std::string_view text, StringWriter& out) {
  copy_padded(out.extend(text.size()), text.data(), text.size());
}

void append_number_token(std::string_view token, StringWriter& out) {
  constexpr size_t kExactSize = 16;  // 15 digits and a point.
  if (token.size() <= kExactSize && has_other_spelling(token)) {
    if (const std::optional<double> number = parse_whole<double>(token))
      return out.commit(write_json_number(*number, out.reserve(kMaxFixedTextSize)));
  }
  append_parsed(token, out);
}

/// The high bit of the first quote, backslash or control character among eight bytes, and perhaps of later bytes.
uint64_t escaped_among(const char* text) {
  constexpr uint64_t kEach = 0x0101010101010101;
  const auto bytes = load_unaligned<uint64_t>(text);
  // Flipping bit 1 turns the quote into a space, just above the control characters.
  return (((bytes ^ kEach * 2) - kEach * '!') | ((bytes ^ kEach * '\\') - kEach)) & ~bytes & kEach * 0x80;
}

/// The place of the first such byte from `place` on, or the size.
size_t find_escaped(std::string_view text, size_t place) {
  const auto has_one = [&](size_t at) { return escaped_among(text.data() + at) != 0; };
  while (place + 8 < text.size() && !has_one(place)) place += 8;
  if (text.size() >= 8 && place + 8 >= text.size() && !has_one(text.size() - 8)) return text.size();
  while (place < text.size() && static_cast<uint8_t>(text[place]) >= ' ' && text[place] != '"' && text[place] != '\\')
    ++place;
  return place;
}

template <typename Out>
void append_escaped(std::string_view text, Out& out) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  constexpr std::string_view kQuote = "\"";
  out.append(kQuote);
  size_t written = 0;
  for (size_t i = 0; (i = find_escaped(text, written)) < text.size(); written = i + 1) {
    const auto byte = static_cast<uint8_t>(text[i]);
    const size_t known = kEscaped.find(text[i]);
    const bool has_letter = known != std::string_view::npos;
    const char escape[] = {'\\', has_letter ? kLetters[known] : 'u', '0',
                           '0',  static_cast<char>('0' + byte / 16), "0123456789ABCDEF"[byte % 16]};
    out.append(text.substr(written, i - written));
    out.append(std::string_view(escape, has_letter ? 2 : sizeof escape));
  }
  out.append(text.substr(written));
  out.append(kQuote);
}

[[gnu::always_inline]] inline void append_padded_string(std::string_view text, StringWriter& out) {
  char* const to = out.reserve(text.size() + 2);
  for (size_t done = 0; done < text.size(); done += scan::kStep) {
    const uint64_t escaped = scan::Bytes<scan::kStep>(text.data() + done).special_in_json();
    if ((escaped & bits::low_mask(text.size() - done)) != 0) return append_json_string(text, out);
    std::memcpy(to + 1 + done, text.data() + done, scan::kStep);
  }
  to[0] = to[text.size() + 1] = '"';
  out.commit(to + text.size() + 2);
}

/// A container that has a text holds no number that is spelled otherwise.
[[gnu::always_inline]] inline void append_scalar(const JsonNode& node, bool may_respell, StringWriter& out) {
  if (node.kind == JsonKind::kString) return append_padded_string(node.text, out);
  if (may_respell && node.kind == JsonKind::kNumber) return append_number_token(node.text, out);
  append_parsed(node.text, out);
}

[[gnu::always_inline]] inline void start_line(size_t depth, StringWriter& out) {
  constexpr size_t kBlock = 32;
  char* const line = out.extend(1 + 4 * depth);
  *line = '\n';
  std::memset(line + 1, ' ', kBlock);
  if (4 * depth > kBlock) std::memset(line + 1, ' ', 4 * depth);
}

/// If kIsPretty, each member or element gets a line.
template <bool kIsPretty>
void append_container(const JsonNode& node, size_t depth, StringWriter& out) {
  const bool is_object = node.kind == JsonKind::kObject;
  if (node.num_children == 0) return out.append(is_object ? "{}" : "[]");
  if (!kIsPretty && !node.text.empty()) return append_parsed(node.text, out);
  char mark = is_object ? '{' : '[';
  for (const JsonNode& child : node) {
    out.append(std::exchange(mark, ','));
    if (kIsPretty) start_line(depth + 1, out);
    if (is_object) {
      append_padded_string(child.key, out);
      out.append(kIsPretty ? ": " : ":");
    }
    child.is_container() ? append_container<kIsPretty>(child, depth + 1, out)
                         : append_scalar(child, node.text.empty(), out);
  }
  if (kIsPretty) start_line(depth, out);
  out.append(is_object ? '}' : ']');
}

}  // namespace

const JsonNode* JsonNode::member(std::string_view name) const {
  if (kind != JsonKind::kObject) return nullptr;
  for (const JsonNode& child : *this) {
    if (child.has_key(name)) return &child;
  }
  return nullptr;
}

const JsonNode* JsonNode::element(int64_t index) const {
  if (index < 0) index += num_children;
  if (kind != JsonKind::kArray || index < 0 || index >= num_children) return nullptr;
  Iterator child = begin();
  for (; index > 0; --index) ++child;
  return &*child;
}

void append_json_string(std::string_view text, std::string& out) { append_escaped(text, out); }

void append_json_string(std::string_view text, StringWriter& out) { append_escaped(text, out); }

void append_padded_json_string(std::string_view text, StringWriter& out) { append_padded_string(text, out); }

char* write_json_number(double number, char* out) {
  const auto write = [](std::string_view text, char* to) { return std::copy(text.begin(), text.end(), to); };
  const double magnitude = std::fabs(number);
  // Here SQL spells it in the same way.
  if ((magnitude >= 1e-4 && magnitude < 1e15) || number == 0) return write_double(number, out);
  if (!std::isfinite(number)) return write(std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity", out);
  char buffer[kMaxFixedTextSize];
  const bool is_plain = magnitude >= 1e-6 && magnitude < 0x1p53;
  const auto style = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(buffer, std::to_chars(buffer, std::end(buffer), number, style).ptr);
  if (is_plain) return write(text.find('.') == std::string_view::npos ? ".0" : "", write(text, out));
  const size_t sign = text.find('e') + 1;
  if (magnitude >= 1 && magnitude < 1e21) {  // The fewest digits, then zeros.
    char* const end = out + (number < 0 ? 2 : 1) + (text[sign + 1] - '0') * 10 + (text[sign + 2] - '0');
    std::fill(std::remove_copy(buffer, buffer + sign - 1, out, '.'), end, '0');
    return write(".0", end);
  }
  out = write(text.substr(0, text[sign] == '-' ? sign + 1 : sign), out);  // 1e+21 and 1e-07 become 1e21 and 1e-7.
  return write(text.substr(text[sign + 1] == '0' ? sign + 2 : sign + 1), out);
}

void append_json(const JsonNode& node, StringWriter& out) {
  node.is_container() ? append_container<false>(node, 0, out) : append_scalar(node, true, out);
}

void append_pretty_json(const JsonNode& node, StringWriter& out) {
  node.is_container() ? append_container<true>(node, 0, out) : append_scalar(node, true, out);
}

std::string_view json_type_name(const JsonNode& node) {
  constexpr std::string_view kNames[] = {"NULL", "BOOLEAN", "DOUBLE", "VARCHAR", "ARRAY", "OBJECT"};
  if (node.kind == JsonKind::kNumber && std::all_of(node.text.begin() + 1, node.text.end(), is_digit)) {
    if (node.text.size() <= kMaxInt64Digits) return node.text[0] == '-' ? "BIGINT" : "UBIGINT";
    if (parse_whole<uint64_t>(node.text)) return "UBIGINT";
    if (parse_whole<int64_t>(node.text)) return "BIGINT";
  }
  return kNames[static_cast<size_t>(node.kind)];
}

}  // namespace quern
