// Functions that look for one text in another: to find it, replace it or split at it.
#include <array>
#include <utility>
#include <vector>

#include "quern/functions/operators/substring_search.h"
#include "quern/functions/scalar/family.h"
#include "quern/functions/scalar/text/padded_text.h"
#include "quern/functions/scalar/text/splitting.h"
#include "quern/functions/scalar/text/utf8.h"

namespace quern::scalar {
namespace {

using Text = std::string_view;

struct Position {
  static constexpr FunctionDoc kDoc{
      "Where the second text first occurs in the first, or 0. Also written `position(b IN a)`.", "instr('héllo', 'l')",
      "3"};
  static int64_t call_ascii(Text text, Text sought) { return static_cast<int64_t>(find_substring(text, sought) + 1); }
  static int64_t call(Text text, Text sought) {
    const size_t offset = find_substring(text, sought);
    return offset == Text::npos ? 0 : static_cast<int64_t>(count_characters(text.substr(0, offset))) + 1;
  }
};

template <typename Visit>
void for_each_part(Text text, char separator, Visit visit) {
  size_t begin = 0;
  const auto end_part = [&](size_t end) {
    const size_t start = std::exchange(begin, end + 1);
    return visit(Text(text.data() + start, end - start));
  };
  if (for_each_byte_in({separator, separator}, text, end_part)) end_part(text.size());
}

/// Calls visit(part) for the parts between separators until it returns false. An empty separator parts characters.
template <typename Visit>
void for_each_part(Text text, Text separator, Visit visit) {
  if (separator.size() == 1) return for_each_part(text, separator[0], visit);
  if (separator.empty()) {
    while (!text.empty() && visit(text.substr(0, character_size(text[0])))) text.remove_prefix(character_size(text[0]));
    return;
  }
  for (size_t end = 0; (end = find_substring(text, separator)) != Text::npos;
       text.remove_prefix(end + separator.size())) {
    if (!visit(Text(text.data(), end))) return;
  }
  visit(text);
}

struct Replace {
  static constexpr FunctionDoc kDoc{"Replaces each occurrence of the second text by the third.",
                                    "replace('a-b-c', '-', '+')", "a+b+c"};
  static constexpr bool kKeepsAscii = true;
  static Text call(StringWriter& out, Text text, Text from, Text to) {
    size_t offset = from.empty() ? Text::npos : find_substring(text, from);
    if (offset == Text::npos) return text;
    if (from.size() == 1) {
      bool is_first = true;
      for_each_part(text, from[0], [&](Text part) {
        if (!std::exchange(is_first, false)) append_padded(to, out);
        return append_padded(part, out), true;
      });
      return out.finish();
    }
    for (; offset != Text::npos; offset = find_substring(text, from)) {
      append_padded({text.data(), offset}, out);
      append_padded(to, out);
      text.remove_prefix(offset + from.size());
    }
    append_padded(text, out);
    return out.finish();
  }
};

struct SplitPart {
  static constexpr FunctionDoc kDoc{
      "The nth part between separators, from the end if n is negative, or the empty text.",
      "split_part('a,b,c', ',', 2)", "b"};
  static constexpr bool kKeepsAscii = true;
  static Text call(Text text, Text separator, int64_t number) {
    if (number < 0) {
      for_each_part(text, separator, [&](Text) { return ++number, true; });
      ++number;
    }
    Text found;
    if (number <= 0) return found;
    for_each_part(text, separator, [&](Text part) {
      if (--number == 0) found = part;
      return number > 0;
    });
    return found;
  }
};

VectorPtr split_texts(const KernelInput& input) {
  const Arguments args(input);
  return lists_of_parts(input, args, [&](size_t row, Text text, TextColumnWriter& parts) {
    if (args[1].is_null(row)) {
      parts.add_shared(text);
    } else {
      for_each_part(text, args.text(1, row), [&](Text part) { return parts.add_padded(part), true; });
    }
    return true;
  });
}

ExprPtr bind_split(const CallRequest& request) {
  return bind_call(request, stateless_kernel<split_texts>(kTakesNullsAndCannotFail), Type::list(TypeId::kVarchar),
                   {request.coerced(0, TypeId::kVarchar), request.coerced(1, TypeId::kVarchar)});
}

/// Matches the set that `pattern` starts with, such as [!a-z], and takes it off. An open set matches nothing.
bool matches_set(char32_t code, Text pattern, size_t& offset) {
  const bool is_negated = offset < pattern.size() && pattern[offset] == '!';
  offset += is_negated ? 1 : 0;
  bool is_member = false;
  for (const size_t first = offset; offset < pattern.size();) {
    if (pattern[offset] == ']' && offset > first) return ++offset, is_member != is_negated;
    const char32_t low = next_character(pattern, offset);
    const bool is_range = offset + 1 < pattern.size() && pattern[offset] == '-' && pattern[offset + 1] != ']';
    const char32_t high = is_range ? next_character(pattern, ++offset) : low;
    is_member |= code >= low && code <= high;
  }
  return false;
}

bool matches_one(char32_t code, Text pattern, size_t& offset) {
  if (offset == pattern.size()) return false;
  const char32_t symbol = next_character(pattern, offset);
  if (symbol == '[') return matches_set(code, pattern, offset);
  if (symbol == '\\') return offset < pattern.size() && next_character(pattern, offset) == code;
  return symbol == '?' || symbol == code;
}

/// A pattern up to this size never reaches the limit of GLOB's steps.
constexpr size_t kShortGlob = 256;
constexpr size_t kSpareGlobSteps = size_t{1} << 26;

struct Glob {
  static constexpr FunctionDoc kDoc{
      "Whether a text fits a pattern in which `*` is any text, `?` any character and `[a-z]` or `[!a-z]` one of a set.",
      "'part-3.csv' GLOB 'part-[0-9].*'", "true"};
  static Checked<bool> call(Text text, Text pattern) {
    size_t num_steps = 0;
    size_t in_text = 0;
    size_t in_pattern = 0;
    std::optional<std::pair<size_t, size_t>> retry;  // Only the last star ever needs to take more.
    while (in_text < text.size()) {
      if (in_pattern < pattern.size() && pattern[in_pattern] == '*') {
        retry = {in_text, ++in_pattern};
      } else if (!matches_one(next_character(text, in_text), pattern, in_pattern)) {
        if (!retry) return false;
        num_steps += in_pattern - retry->second;
        if (num_steps > kSpareGlobSteps + kShortGlob * text.size())
          return RowError{ErrorCode::kOutOfRange, "Pattern that takes too many steps"};
        retry->first += character_size(text[retry->first]);
        std::tie(in_text, in_pattern) = *retry;
      }
    }
    return pattern.find_first_not_of('*', in_pattern) == Text::npos;
  }
};

/// For a constant pattern, whose symbols have a bit each. It follows every way through the pattern at once.
class TinyGlob {
 public:
  static constexpr size_t kMaxSize = 63;

  explicit TinyGlob(const CallSetup& setup) : pattern_(setup.constant(1)->bytes()) {
    for (size_t offset = 0; offset < pattern_.size();) {
      if (pattern_[offset] == '*') {
        stars_ |= uint64_t{1} << symbols_.size();
        ++offset;
      } else {
        symbols_.push_back(offset);
        matches_one(0, pattern_, offset);
      }
    }
    for (char32_t code = 0; code < by_ascii_.size(); ++code) by_ascii_[code] = symbols_that_take(code);
  }

  bool call(Text text, Text) const {
    uint64_t reached = 1;  // Bit n: the text so far fits the first n symbols.
    for (size_t offset = 0; offset < text.size() && reached != 0;) {
      const auto byte = static_cast<uint8_t>(text[offset]);
      const uint64_t takers =
          byte < 0x80 ? (++offset, by_ascii_[byte]) : symbols_that_take(next_character(text, offset));
      reached = (reached & takers) << 1 | (reached & stars_);
    }
    return (reached >> symbols_.size() & 1) != 0;
  }

 private:
  uint64_t symbols_that_take(char32_t code) const {
    uint64_t takers = 0;
    for (size_t i = 0; i < symbols_.size(); ++i) {
      size_t offset = symbols_[i];
      takers |= uint64_t{matches_one(code, pattern_, offset)} << i;
    }
    return takers;
  }

  Text pattern_;
  std::vector<size_t> symbols_;  // Where each but the stars starts.
  uint64_t stars_ = 0;           // Bit n: a star follows the first n symbols.
  std::array<uint64_t, 128> by_ascii_{};
};

/// The pattern of LIKE that fits the same texts, if each set is taken for any character.
std::string as_like_pattern(Text glob) {
  std::string like;
  for (size_t offset = 0; offset < glob.size();) {
    const char byte = glob[offset++];
    if (byte == '[') matches_set(0, glob, offset);
    if (byte == '%' || byte == '_') like += '\\';
    like += byte == '*' ? '%' : byte == '?' || byte == '[' ? '_' : byte;
  }
  return like;
}

/// A constant pattern becomes one of LIKE, which searches in bulk, and leaves few rows to check against its sets.
ExprPtr bind_constant_glob(const CallRequest& request) {
  const ExprPtr text = request.args.size() == 2 ? request.coerced(0, TypeId::kVarchar) : nullptr;
  if (!text || request.type(1) != TypeId::kVarchar || request.args[1]->value.is_null()) return nullptr;
  const std::string& pattern = request.args[1]->value.bytes();
  const bool is_short = pattern.size() <= kShortGlob;
  Implementation kernel = pattern.size() <= TinyGlob::kMaxSize ? row_kernel<TinyGlob>() : row_kernel<Glob>();
  kernel.traits.can_fail = !is_short;
  ExprPtr exact = bind_call(request, kernel, TypeId::kBoolean, {text, request.args[1]});
  if (pattern.find_first_of(is_short ? "\\" : "[\\?") != Text::npos) return exact;
  ExprPtr like = request.factory.call(Role::kLike, {text, make_constant(Value::varchar(as_like_pattern(pattern))),
                                                    make_constant(Value::varchar("\\"))});
  return pattern.find('[') == Text::npos ? like : make_and({like, exact});
}

}  // namespace

void register_searching(FunctionRegistry& registry) {
  Family family(registry, "Text");
  family.add<Position>({"instr", "strpos", "position"});
  family.add<Replace>({"replace"});
  family.add({"string_split", "str_split", "split", "string_to_array"},
             {"The parts between separators, as a list.", "string_split('a,b,c', ',')", "[a, b, c]"}, bind_split);
  family.add<SplitPart>({"split_part"});
  family.add<Glob>({"glob", "~~~"});
  family.add({"glob"}, {}, bind_constant_glob);
  registry.add_alias("^@", "starts_with");
}

}  // namespace quern::scalar
