// functions/operators/like_pattern.h: a compiled LIKE pattern.
//
// It is a list of segments between % signs. Each has a fixed number of characters, so the leftmost match of each is the
// best, and nothing is ever tried twice. Texts need the padding that substring_search.h asks for.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "quern/functions/operators/substring_search.h"

namespace quern {

struct LikeOptions {
  bool ignores_case = false;  // Of the ASCII letters, which the pattern must have in lower case.
  bool is_for_ascii = false;  // Every text is ASCII, so any character is any byte.
};

class LikePattern {
 public:
  /// `escape` is empty or one character. Throws kInvalidInput if it is longer, or ends the pattern.
  LikePattern(std::string_view pattern, std::string_view escape, LikeOptions options = {});
  /// Matches `text` itself, with anything before or after it as asked.
  static LikePattern around(std::string_view text, bool any_before, bool any_after);

  /// The one text that matches, or the text that all matches and only those start with. Both require no options.
  std::optional<std::string> as_exact_text() const;
  std::optional<std::string> as_prefix() const;

  bool matches(std::string_view text) const;
  /// Sets or clears a bit for each string.
  void test(const StringRef* strings, size_t size, uint64_t* passed) const;

 private:
  /// Text, and then some characters of any kind.
  struct Piece {
    Needle text;
    size_t num_wildcards = 0;
  };
  struct Segment {
    std::vector<Piece> pieces{1};

    bool is_plain() const { return pieces.size() == 1 && pieces.front().num_wildcards == 0; }
    bool is_empty() const { return is_plain() && pieces.front().text.empty(); }
    /// Each returns what is left of the text, after a match at its start, anywhere, or before one at its end.
    std::optional<std::string_view> skip_at_start(std::string_view text) const;
    std::optional<std::string_view> skip_first(std::string_view text) const;
    std::optional<std::string_view> drop_at_end(std::string_view text) const;
  };

  LikePattern() = default;
  bool is_prefix() const;

  std::vector<Segment> segments_{1};  // The first starts the text and the last ends it.
};

/// For a pattern without escapes that is used once, and so is not worth compiling.
bool matches_like_once(std::string_view text, std::string_view pattern);

}  // namespace quern
