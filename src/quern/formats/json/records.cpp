#include "quern/formats/json/records.h"

#include <algorithm>

#include "quern/base/bits.h"
#include "quern/base/byte_scan_inl.h"
#include "quern/base/error.h"
#include "quern/expr/json/json_tokens.h"
#include "quern/formats/utf8.h"

namespace quern::json {
namespace {

constexpr size_t kNoEnd = std::string_view::npos;

std::string_view after_space(std::string_view text) {
  while (!text.empty() && is_json_space(text[0])) text.remove_prefix(1);
  return text;
}

/// The length of the value that `text` starts with, by its brackets and quotes alone; kNoEnd if it may go on.
size_t value_length(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool closes = c == '}' || c == ']';
    if (depth == 0 && i > 0 && (closes || c == ',' || is_json_space(c))) return i;
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"';) i += text[i] == '\\' ? 2 : 1;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (closes && (depth == 0 || --depth == 0)) {
      return i + 1;
    }
  }
  return kNoEnd;
}

/// Sets a bit for each byte outside strings, and returns the number of brackets that are left open.
int64_t mark_structure(std::string_view text, uint64_t* outside) {
  int64_t depth = 0;
  uint64_t is_inside = 0;
  bool ends_in_escape = false;
  for (size_t first = 0; first < text.size(); first += 64) {
    const scan::Bytes<64> block(text.data() + first);
    const uint64_t escaped = scan::escaped_bytes(block.equal_to('\\'), ends_in_escape);
    const uint64_t inside = scan::spread_flips(block.equal_to('"') & ~escaped) ^ (0 - is_inside);
    is_inside = inside >> 63;
    const uint64_t structure = outside[first / 64] = ~inside & bits::low_mask(text.size() - first);
    depth += std::popcount((block.equal_to('{') | block.equal_to('[')) & structure) -
             std::popcount((block.equal_to('}') | block.equal_to(']')) & structure);
  }
  return depth;
}

/// In an array, a chunk ends after a comma, so that the closing bracket is in the last one.
size_t whole_values(std::string_view text, Framing framing, MemoryPool& pool) {
  PoolArray<uint64_t> outside(pool, bits::num_words(text.size()));
  int64_t depth = mark_structure(text, outside.data());
  for (size_t end = text.size(); end > 0; --end) {
    if (!bits::test(outside.data(), end - 1)) continue;
    const char c = text[end - 1];
    const bool closes = c == '}' || c == ']';
    if (depth <= 0 && (framing == Framing::kArray ? c == ',' : closes || is_json_space(c))) return end;
    depth += closes ? 1 : c == '{' || c == '[' ? -1 : 0;
  }
  return 0;
}

bool has_mostly_whole_lines(std::string_view text) {
  int64_t lead = 0;
  for (size_t end = 0; (end = text.find('\n')) != kNoEnd; text.remove_prefix(end + 1)) {
    const std::string_view line = text.substr(0, text.find_last_not_of("\r\n", end) + 1);
    if (!after_space(line).empty()) lead += line.starts_with('{') && line.ends_with('}') ? 1 : -1;
  }
  return lead >= 0;
}

Framing find_framing(std::string_view text, bool expects_bad_lines) {
  const size_t length = value_length(text);
  const bool is_one_line = length != kNoEnd && text.substr(0, length).find('\n') == kNoEnd;
  const std::string_view after = is_one_line ? text.substr(length) : "";
  const bool has_more_lines =
      !after_space(after).empty() && after.find('\n') < after.size() - after_space(after).size();
  if (has_more_lines) return Framing::kLines;
  if (text.starts_with('[')) return Framing::kArray;
  return expects_bad_lines && has_mostly_whole_lines(text) ? Framing::kLines : Framing::kValues;
}

}  // namespace

FileShape sniff(TextChunks& file, std::optional<Framing> given, bool expects_bad_lines, MemoryPool& pool) {
  constexpr size_t kFirstLook = 16 << 10;
  constexpr size_t kLongestFirstLine = 64 << 10;
  TextChunk start = file.peek(kFirstLook, pool);
  const auto first_text = [&] { return after_space(start.text.substr(byte_order_mark_size(start.text))); };
  if (!start.is_last && find_framing(first_text(), false) != Framing::kLines)
    start = file.peek(kLongestFirstLine, pool);
  const std::string_view text = first_text();
  const Framing framing = text.empty() ? Framing::kValues : given ? *given : find_framing(text, expects_bad_lines);
  if (framing == Framing::kArray && !text.starts_with('['))
    fail(ErrorCode::kInvalidInput, "{}: an array should start here", start.place(text.data()));
  const size_t skipped = start.text.size() - text.size() + (framing == Framing::kArray ? 1 : 0);
  return {framing, {skipped, '\n', [framing](std::string_view chunk, MemoryPool& chunk_pool) {
                      return framing == Framing::kLines ? chunk.rfind('\n') + 1
                                                        : whole_values(chunk, framing, chunk_pool);
                    }}};
}

void Records::skip_space() {
  while (is_json_space(*at_)) ++at_;
}

void Records::skip_comma() {
  skip_space();
  if (*at_ == ',') {
    ++at_;
  } else if (at_ != end_ && *at_ != ']') {
    fail(ErrorCode::kInvalidInput, "{}: a comma is missing between the elements of the array", chunk_.place(at_));
  }
}

const char* Records::next() {
  skip_space();
  if (framing_ == Framing::kArray && *at_ == ']') {
    ++at_;
    skip_space();
    if (at_ != end_) {
      fail(ErrorCode::kInvalidInput,
           "{}: something follows the array. For an array on each line, use format = 'newline_delimited'",
           chunk_.place(at_));
    }
    is_closed_ = true;
  }
  if (at_ != end_) return at_;
  if (framing_ == Framing::kArray && chunk_.is_last && !is_closed_)
    fail(ErrorCode::kInvalidInput, "\"{}\" ends before its array is closed", chunk_.file->info.path);
  return nullptr;
}

bool Records::pass(const char* end) {
  if (end == nullptr) return false;
  if (framing_ == Framing::kLines) {
    while (*end != '\n' && is_json_space(*end)) ++end;
    if (*end != '\n') return false;
  } else if ((*at_ | 32) != '{' && value_length({at_, end_}) != end - at_) {
    return false;
  }
  at_ = end;
  if (framing_ == Framing::kArray) skip_comma();
  return true;
}

std::string_view Records::pass_unread() {
  const std::string_view rest(at_, end_);
  const std::string_view text = rest.substr(0, framing_ == Framing::kLines ? rest.find('\n') : value_length(rest));
  at_ += text.size();
  if (framing_ == Framing::kArray) skip_comma();
  return text;
}

const JsonNode* Records::parse(std::string_view text, JsonParser& parser, BadRow& bad) const {
  const JsonNode* root = parser.parse(text);
  const bool is_text = is_utf8(text);
  if (root != nullptr && is_text) return root;
  bad = is_text ? BadRow{text, "MALFORMED JSON", parser.describe_error(text)}
                : BadRow{text, "INVALID ENCODING", kNotUtf8};
  if (root != nullptr || framing_ == Framing::kLines) return nullptr;
  fail(bad.code, "{}: {}", chunk_.place(text.data() + parser.error_offset()), bad.problem);
}

}  // namespace quern::json
