#include "quern/formats/json/records.h"

#include <algorithm>

#include "quern/base/error.h"

namespace quern::json {
namespace {

constexpr size_t kNoEnd = std::string_view::npos;

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

std::string_view skip_space(std::string_view text) {
  while (!text.empty() && is_space(text[0])) text.remove_prefix(1);
  return text;
}

/// The length of the value that `text` starts with, by its brackets and quotes alone; kNoEnd if it may go on.
size_t value_length(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool closes = c == '}' || c == ']';
    if (depth == 0 && i > 0 && (closes || c == ',' || is_space(c))) return i;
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

/// In an array, a chunk ends after a comma, so that the closing bracket is in the last one.
size_t whole_values(std::string_view text, Framing framing) {
  size_t whole = 0;
  for (std::string_view rest = skip_space(text); !rest.empty(); rest = skip_space(rest)) {
    const size_t length = value_length(rest);
    if (length == kNoEnd) break;
    rest = skip_space(rest.substr(length));
    if (framing == Framing::kArray) {
      if (!rest.starts_with(',')) break;
      rest.remove_prefix(1);
    }
    whole = text.size() - rest.size();
  }
  return whole;
}

Framing find_framing(std::string_view text) {
  const size_t length = value_length(text);
  const bool is_one_line = length != kNoEnd && text.substr(0, length).find('\n') == kNoEnd;
  const std::string_view after = is_one_line ? text.substr(length) : "";
  const bool has_more_lines = !skip_space(after).empty() && after.find('\n') < after.size() - skip_space(after).size();
  if (has_more_lines) return Framing::kLines;
  return text.starts_with('[') ? Framing::kArray : Framing::kValues;
}

}  // namespace

FileShape sniff(const TextFile& file, std::optional<Framing> given, MemoryPool& pool) {
  constexpr size_t kSniffedBytes = 64 << 10;
  const TextChunk start = first_lines(file, kSniffedBytes, pool);
  const std::string_view text = skip_space(start.text.substr(byte_order_mark_size(start.text)));
  const Framing framing = text.empty() ? Framing::kValues : given ? *given : find_framing(text);
  if (framing == Framing::kArray && !text.starts_with('['))
    fail(ErrorCode::kInvalidInput, "{}: an array should start here", start.place(text.data()));
  const size_t skipped = start.text.size() - text.size() + (framing == Framing::kArray ? 1 : 0);
  return {framing, {skipped, '\n', [framing](std::string_view chunk, MemoryPool&) {
                      return framing == Framing::kLines ? chunk.rfind('\n') + 1 : whole_values(chunk, framing);
                    }}};
}

void Records::skip_comma() {
  rest_ = skip_space(rest_);
  if (rest_.starts_with(',')) {
    rest_.remove_prefix(1);
  } else if (!rest_.empty() && !rest_.starts_with(']')) {
    fail(ErrorCode::kInvalidInput, "{}: a comma is missing between the elements of the array",
         chunk_.place(rest_.data()));
  }
}

const JsonNode* Records::next() {
  rest_ = skip_space(rest_);
  if (framing_ == Framing::kArray && rest_.starts_with(']')) {
    rest_ = skip_space(rest_.substr(1));
    if (!rest_.empty())
      fail(ErrorCode::kInvalidInput,
           "{}: something follows the array. For an array on each line, use format = 'newline_delimited'",
           chunk_.place(rest_.data()));
    is_closed_ = true;
  }
  if (rest_.empty()) {
    if (framing_ == Framing::kArray && chunk_.is_last && !is_closed_)
      fail(ErrorCode::kInvalidInput, "\"{}\" ends before its array is closed", chunk_.file->info.path);
    return nullptr;
  }
  text_ = rest_.substr(0, framing_ == Framing::kLines ? rest_.find('\n') : value_length(rest_));
  rest_.remove_prefix(text_.size());
  if (framing_ == Framing::kArray) skip_comma();
  try {
    return &parser_.parse_or_fail(text_);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidInput) throw;
    fail(error.code(), "{}: {}", chunk_.place(text_.data()), error.message());
  }
}

}  // namespace quern::json
