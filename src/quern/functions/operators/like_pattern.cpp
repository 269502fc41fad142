#include "quern/functions/operators/like_pattern.h"

#include <algorithm>

#include "quern/base/ascii.h"
#include "quern/base/text.h"
#include "quern/base/utf8.h"
#include "quern/expr/bitmap_kernels.h"
#include "quern/expr/value_filters.h"

namespace quern {

bool matches_like_once(std::string_view text, std::string_view pattern) {
  std::string_view after_percent;  // Where a mismatch resumes, further into the text.
  std::string_view retry_text;
  while (!text.empty()) {
    if (pattern.starts_with('%')) {
      after_percent = pattern.substr(std::min(pattern.find_first_not_of('%'), pattern.size()));
      if (after_percent.empty()) return true;
      retry_text = text;
    } else if (pattern.starts_with('_') || pattern.starts_with(text.front())) {
      text.remove_prefix(pattern.front() == '_' ? character_size(text.front()) : 1);
      pattern.remove_prefix(1);
      continue;
    } else if (!after_percent.empty()) {
      retry_text.remove_prefix(character_size(retry_text.front()));
    } else {
      return false;
    }
    const size_t start = after_percent.front() == '_' ? 0 : retry_text.find(after_percent.front());
    if (start == std::string_view::npos) return false;
    text = retry_text = retry_text.substr(start);
    pattern = after_percent;
  }
  return pattern.find_first_not_of('%') == std::string_view::npos;
}

LikePattern::LikePattern(std::string_view pattern, std::string_view escape, LikeOptions options) {
  if (!escape.empty() && character_size(escape.front()) != escape.size()) {
    fail(ErrorCode::kInvalidInput, "The escape of LIKE must be empty or one character, not {}", quote(escape, '\''));
  }
  for (std::string_view rest = pattern; !rest.empty(); rest.remove_prefix(1)) {
    const bool is_escaped = !escape.empty() && rest.starts_with(escape);
    if (is_escaped) rest.remove_prefix(escape.size());
    if (rest.empty())
      fail(ErrorCode::kInvalidInput, "The LIKE pattern {} must not end with its escape character",
           quote(pattern, '\''));
    const bool follows_percent = segments_.size() > 1 && segments_.back().is_empty();
    if (!is_escaped && rest.front() == '%') {
      if (!follows_percent) segments_.emplace_back();
    } else if (!is_escaped && rest.front() == '_') {
      // %_ is the same as _%, which leaves a text to search for at the start of the segment.
      Piece& piece = segments_.rbegin()[follows_percent ? 1 : 0].pieces.back();
      options.is_for_ascii ? piece.text.append(0, Needle::kAllBits) : static_cast<void>(++piece.num_wildcards);
    } else {
      std::vector<Piece>& pieces = segments_.back().pieces;
      if (pieces.back().num_wildcards > 0) pieces.emplace_back();
      pieces.back().text.append(rest.front(), options.ignores_case && is_lower(rest.front()) ? Needle::kCaseBit : 0);
    }
  }
}

LikePattern LikePattern::around(std::string_view text, bool any_before, bool any_after) {
  LikePattern pattern;
  if (any_before) pattern.segments_.emplace_back();
  pattern.segments_.back().pieces.front().text = Needle(text);
  if (any_after) pattern.segments_.emplace_back();
  return pattern;
}

std::optional<std::string> LikePattern::as_exact_text() const {
  if (segments_.size() != 1 || !segments_.front().is_plain()) return std::nullopt;
  return segments_.front().pieces.front().text.text();
}

bool LikePattern::is_prefix() const {
  return segments_.size() == 2 && segments_.front().is_plain() && segments_.back().is_empty();
}

std::optional<std::string> LikePattern::as_prefix() const {
  return is_prefix() ? std::optional(segments_.front().pieces.front().text.text()) : std::nullopt;
}

std::optional<std::string_view> LikePattern::Segment::skip_at_start(std::string_view text) const {
  for (const Piece& piece : pieces) {
    if (!piece.text.starts(text)) return std::nullopt;
    text.remove_prefix(piece.text.size());
    for (size_t i = 0; i < piece.num_wildcards; ++i) {
      if (text.empty()) return std::nullopt;
      text.remove_prefix(character_size(text.front()));
    }
  }
  return text;
}

std::optional<std::string_view> LikePattern::Segment::skip_first(std::string_view text) const {
  const Needle& lead = pieces.front().text;
  for (size_t place = 0; (place = lead.find_in(text)) != std::string_view::npos;) {
    text.remove_prefix(place);
    if (is_plain()) return text.substr(lead.size());
    if (const std::optional<std::string_view> rest = skip_at_start(text)) return rest;
    text.remove_prefix(character_size(text.front()));
  }
  return std::nullopt;
}

std::optional<std::string_view> LikePattern::Segment::drop_at_end(std::string_view text) const {
  for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
    for (size_t left = piece->num_wildcards; left > 0; text.remove_suffix(1)) {
      if (text.empty()) return std::nullopt;
      if (!is_continuation(text.back())) --left;
    }
    if (!piece->text.ends(text)) return std::nullopt;
    text.remove_suffix(piece->text.size());
  }
  return text;
}

bool LikePattern::matches(std::string_view text) const {
  std::optional<std::string_view> rest = segments_.front().skip_at_start(text);
  if (segments_.size() == 1) return rest && rest->empty();
  if (rest) rest = segments_.back().drop_at_end(*rest);
  for (size_t i = 1; rest && i + 1 < segments_.size(); ++i) rest = segments_[i].skip_first(*rest);
  return rest.has_value();
}

void LikePattern::test(const StringRef* strings, size_t size, uint64_t* passed) const {
  // Passes without branches leave few candidates: by the pattern's start, its last byte, and each text inside it.
  const Needle& start = segments_.front().pieces.front().text;
  const Needle::Word head = start.first_word();
  test_string_words(strings, size, {.head = (head.wanted ^ head.open) << 32, .head_mask = ~head.open << 32}, passed);
  // A string that is too short has zeros for the bytes that it lacks.
  const auto fits_zero = [](Needle::Byte byte) { return byte.wanted == byte.open; };
  if (is_prefix() && start.size() <= kHeadBytes && (start.empty() || !fits_zero(start.at(start.size() - 1)))) return;
  if (const Piece& end = segments_.back().pieces.back(); end.num_wildcards == 0 && !end.text.empty()) {
    const Needle::Byte last = end.text.at(end.text.size() - 1);
    for (size_t row = 0; row < size; row += 64) {
      uint64_t kept = 0;
      bits::for_each(passed + row / 64, std::min<size_t>(64, size - row), [&](size_t bit) {
        const StringRef& text = strings[row + bit];
        const auto byte = static_cast<uint8_t>(text.data()[std::max<size_t>(text.size(), 1) - 1]);
        kept |= uint64_t{(byte | last.open) == last.wanted} << bit;
      });
      passed[row / 64] = kept;
    }
  }
  for (size_t i = 1; i + 1 < segments_.size(); ++i) {
    for (const Piece& piece : segments_[i].pieces) piece.text.sift(strings, size, passed);
  }
  const bool is_one_part =
      segments_.size() == 3 && segments_[0].is_empty() && segments_[1].is_plain() && segments_[2].is_empty();
  bits::for_each(passed, size, [&](size_t row) {
    const std::string_view text = strings[row].view();
    const bool fits =
        is_one_part ? segments_[1].pieces.front().text.find_in(text) != std::string_view::npos : matches(text);
    if (!fits) bits::clear(passed, row);
  });
}

}  // namespace quern
