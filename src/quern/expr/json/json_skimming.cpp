#include "quern/expr/json/json_skimming.h"

#include <algorithm>
#include <bit>

#include "quern/base/ascii.h"
#include "quern/base/bits.h"
#include "quern/base/byte_scan_inl.h"
#include "quern/expr/json/json_document.h"
#include "quern/expr/json/json_tokens.h"

namespace quern {
namespace {

/// Steps through a text in blocks. Each mask has a bit for each byte of the block in hand.
class Blocks {
 public:
  explicit Blocks(std::string_view text) : text_(text) {}

  [[gnu::always_inline]] bool next() {
    if ((begin_ += kSize) >= text_.size()) return false;
    depth_ = depth_after();
    inside_ = bits::low_mask(text_.size() - begin_);
    backslashes_ = equal_to('\\');
    quotes_ = equal_to('"');
    if (backslashes_ != 0 || ends_in_escape_) [[unlikely]]
      quotes_ &= ~scan::escaped_bytes(backslashes_, ends_in_escape_);
    in_string_ = scan::spread_flips(quotes_) ^ (0 - (in_string_ >> 63));
    opens_ = equal_in_either_case('{') & ~in_string_;
    closes_ = equal_in_either_case('}') & ~in_string_;
    return true;
  }

  /// In the text, of the first byte in a mask.
  size_t place_of(uint64_t mask) const { return begin_ + std::countr_zero(mask); }
  /// How many containers are open before the first byte in a mask.
  int64_t depth_before(uint64_t mask) const { return depth_past(~mask & (mask - 1)); }
  int64_t depth_after() const { return depth_past(~uint64_t{0}); }

  /// With the opening quotes, but not the closing ones.
  uint64_t in_string() const { return in_string_; }
  uint64_t quotes() const { return quotes_; }
  uint64_t closing_quotes() const { return quotes_ & ~in_string_; }
  uint64_t closing_brackets() const { return closes_; }
  uint64_t backslashes() const { return backslashes_; }

  [[gnu::always_inline]] uint64_t equal_to(char byte) const { return block().equal_to(byte) & inside_; }
  /// The square brackets are the upper case of the curly ones.
  [[gnu::always_inline]] uint64_t equal_in_either_case(char lower) const {
    return block().equal_in_either_case(lower) & inside_;
  }
  [[gnu::always_inline]] uint64_t spaces_and_controls() const { return block().between(0, ' ') & inside_; }

 private:
  static constexpr size_t kSize = 64;

  [[gnu::always_inline]] scan::Bytes<kSize> block() const { return scan::Bytes<kSize>(text_.data() + begin_); }

  int64_t depth_past(uint64_t bytes) const {
    return depth_ + std::popcount(opens_ & bytes) - std::popcount(closes_ & bytes);
  }

  std::string_view text_;
  size_t begin_ = 0 - kSize;
  int64_t depth_ = 0;
  uint64_t inside_ = 0;
  uint64_t backslashes_ = 0;
  uint64_t quotes_ = 0;
  uint64_t in_string_ = 0;
  uint64_t opens_ = 0;
  uint64_t closes_ = 0;
  bool ends_in_escape_ = false;
};

size_t skip_spaces(std::string_view text, size_t place) {
  while (place < text.size() && text[place] <= ' ' && is_json_space(text[place])) ++place;
  return place;
}

/// Where the value starts, if the string with this closing quote is a key; else 0.
[[gnu::always_inline]] inline size_t start_of_value(std::string_view text, size_t quote) {
  const size_t colon = skip_spaces(text, quote + 1);
  return colon < text.size() && text[colon] == ':' ? skip_spaces(text, colon + 1) : 0;
}

/// Whether the string with this closing quote is `key`. Requires that it has no escapes.
bool spells(std::string_view text, size_t quote, std::string_view key) {
  if (quote <= key.size() || text[quote - key.size() - 1] != '"') return false;
  // Keys are short, so a loop beats a call of memcmp.
  return std::equal(key.begin(), key.end(), &text[quote - key.size()],
                    [](char a, char b) { return a == b && a != '"'; });
}

}  // namespace

JsonMemberSearch find_json_member(std::string_view text, std::string_view key) {
  using Outcome = JsonMemberSearch::Outcome;
  if (!text.starts_with('{')) return {};
  const char last = key.empty() ? '"' : key.back();
  bool is_in_escaped_string = false;
  for (Blocks blocks(text); blocks.next();) {
    // A bit that is added inside a string carries to its closing quote.
    const uint128_t carried = uint128_t{blocks.in_string()} + blocks.backslashes() + (is_in_escaped_string ? 1 : 0);
    is_in_escaped_string = carried >> 64 != 0;
    const uint64_t with_escapes = static_cast<uint64_t>(carried) & blocks.closing_quotes();
    const uint64_t likely = (blocks.equal_to(last) << 1 | 1) & blocks.closing_quotes();
    for (uint64_t marks = likely | with_escapes | blocks.closing_brackets(); marks != 0; marks &= marks - 1) {
      if (blocks.depth_before(marks) != 1) continue;
      const size_t place = blocks.place_of(marks);
      if (text[place] != '"') return {Outcome::kMissing, place + 1};
      const size_t value = start_of_value(text, place);
      if (value == 0) continue;
      if ((with_escapes & marks & (0 - marks)) != 0) return {};
      if (spells(text, place, key)) return {Outcome::kFound, value};
    }
  }
  return {};
}

std::string_view first_json_value(std::string_view text) {
  if (text.starts_with('"') || text.starts_with('{') || text.starts_with('[')) {
    const bool is_string = text.front() == '"';
    for (Blocks blocks(text); blocks.next();) {
      for (uint64_t ends = is_string ? blocks.closing_quotes() : blocks.closing_brackets(); ends != 0;
           ends &= ends - 1) {
        if (is_string || blocks.depth_before(ends) == 1) return {text.data(), blocks.place_of(ends) + 1};
      }
    }
    return text;
  }
  for (Blocks blocks(text); blocks.next();) {
    const uint64_t ends = blocks.equal_to(',') | blocks.equal_in_either_case('}') | blocks.spaces_and_controls();
    if (ends != 0) return {text.data(), blocks.place_of(ends)};
  }
  return text;
}

bool list_json_keys(std::string_view object, PoolArray<std::string_view>& keys) {
  keys.clear();
  size_t begin = 0;
  Blocks blocks(object);
  while (blocks.next()) {
    if (blocks.backslashes() != 0) return false;
    for (uint64_t quotes = blocks.quotes(); quotes != 0; quotes &= quotes - 1) {
      const size_t place = blocks.place_of(quotes);
      if ((blocks.in_string() & quotes & (0 - quotes)) != 0) {
        begin = place + 1;
      } else if (blocks.depth_before(quotes) == 1 && start_of_value(object, place) != 0) {
        keys.push_back({object.data() + begin, place - begin});
      }
    }
  }
  return blocks.depth_after() == 0;
}

bool is_plain_json_container(std::string_view text) {
  if (!(text.starts_with('{') && text.ends_with('}')) && !(text.starts_with('[') && text.ends_with(']'))) return false;
  Blocks blocks(text);
  while (blocks.next()) {
    if ((blocks.backslashes() | (blocks.spaces_and_controls() & ~blocks.in_string())) != 0) return false;
    const uint64_t points_and_exponents = blocks.equal_to('.') | blocks.equal_in_either_case('e');
    for (uint64_t marks = points_and_exponents & ~blocks.in_string(); marks != 0; marks &= marks - 1) {
      const char* const mark = text.data() + blocks.place_of(marks);
      if (!is_digit(mark[-1])) continue;  // It ends true or false.
      const char* end = mark + 1;
      while (is_digit(*end)) ++end;
      if (*mark != '.' || has_longer_fraction_than_needed({mark, end})) return false;
    }
  }
  return blocks.depth_after() == 0;
}

}  // namespace quern
