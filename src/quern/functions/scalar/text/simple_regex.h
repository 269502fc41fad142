// functions/scalar/text/simple_regex.h: matches everyday patterns in short ASCII text by backtracking, which finds
// groups several times as fast as RE2 does.
//
// It takes characters and sets with greedy repetition, groups that are at most optional, alternatives, ^ and $. When it
// meets other bytes or has taken too many steps, it says so, and RE2 decides. RE2 also says what each set holds.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace quern::scalar {

class SimpleRegex {
 public:
  static constexpr size_t kMaxGroups = 10;

  /// By byte. No byte above ASCII is in a set.
  using ByteSet = std::array<bool, 256>;
  /// The ASCII characters that the pattern of one character matches.
  using SetOf = std::function<ByteSet(std::string_view)>;

  enum class Outcome : uint8_t { kMatch, kNoMatch, kNotAscii, kTooSlow };

  /// Requires a well-formed pattern. Nullopt unless it is simple.
  static std::optional<SimpleRegex> compile(std::string_view pattern, const SetOf& set_of);

  /// As Regex::find, or with `is_whole` as Regex::matches_whole. Requires at most kMaxGroups groups.
  Outcome find(std::string_view text, size_t start, bool is_whole, std::span<std::string_view> groups) const;

 private:
  class Compiler;
  class Search;

  struct Step {
    enum class Kind : uint8_t { kRepeat, kSave, kFork, kJump, kBegin, kEnd };
    Kind kind = Kind::kRepeat;
    uint32_t target = 0;  // The set to repeat, the place to save in, or the step to go to; a fork tries the next first.
    uint32_t min = 1;
    uint32_t max = 1;
    bool gives_back = true;  // Whether a shorter run could let the next step match.
  };

  std::vector<Step> steps_;
  std::vector<ByteSet> sets_;
  std::optional<uint32_t> first_set_;  // That every match starts in.
};

}  // namespace quern::scalar
