// Lengths and parts of a text. A part points into its argument, so nothing is copied.
#include <utf8proc.h>

#include "quern/functions/scalar/family.h"
#include "quern/functions/scalar/slice_range.h"
#include "quern/functions/scalar/text/utf8.h"

namespace quern::scalar {
namespace {

using Text = std::string_view;

// What a position counts.
struct Bytes {
  static int64_t count(Text text) { return std::ssize(text); }
  static size_t skip(Text text, size_t count) { return std::min(count, text.size()); }
};
struct Characters {
  static int64_t count(Text text) { return static_cast<int64_t>(count_padded_characters(text)); }
  static size_t skip(Text text, size_t count) { return skip_characters(text, count); }
};
struct Graphemes {
  static int64_t count(Text text) { return static_cast<int64_t>(count_graphemes(text)); }
  static size_t skip(Text text, size_t count) { return skip_graphemes(text, count); }
};

struct AsciiGraphemes {
  static int64_t count(Text text) { return has_carriage_return(text) ? Graphemes::count(text) : Bytes::count(text); }
  static size_t skip(Text text, size_t count) {
    return has_carriage_return(text.substr(0, count)) ? Graphemes::skip(text, count) : Bytes::skip(text, count);
  }
};

/// The units [begin, end), as far as the text has them.
template <typename Units>
Text part(Text text, int64_t begin, int64_t end) {
  begin = std::max<int64_t>(begin, 0);
  text.remove_prefix(Units::skip(text, begin));
  return {text.data(), Units::skip(text, std::max(end, begin) - begin)};
}

template <typename Units>
int64_t position_in(Text text, int64_t index) {
  return position_of_index(index, index < 0 ? Units::count(text) : 0);
}

template <typename Units>
Text substring(Text text, int64_t start, int64_t length) {
  const int64_t from = position_in<Units>(text, start);
  int64_t to = 0;
  if (__builtin_add_overflow(from, length, &to)) to = length;
  return part<Units>(text, std::min(from, to), std::max(from, to));
}

template <typename Units>
Text rest(Text text, int64_t start) {
  text.remove_prefix(Units::skip(text, std::max<int64_t>(position_in<Units>(text, start), 0)));
  return text;
}

template <typename Units>
Text left(Text text, int64_t count) {
  return part<Units>(text, 0, count < 0 ? Units::count(text) + count : count);
}

template <typename Units>
Text right(Text text, int64_t count) {
  const int64_t skipped = count < 0 ? -std::max(count, -INT64_MAX) : Units::count(text) - count;
  text.remove_prefix(Units::skip(text, std::max<int64_t>(skipped, 0)));
  return text;
}

template <typename Units>
Text slice(Text text, int64_t first, int64_t last) {
  const SliceRange range = slice_range(first, last, Units::count(text));
  return part<Units>(text, range.begin, range.end);
}

template <typename Units>
Text unit_at(Text text, int64_t index) {
  return substring<Units>(text, index, 1);
}

/// The row function of `kAny`, and of `kAscii` where it does the same.
template <auto kAny, auto kAscii = kAny>
struct OfText;

template <typename Result, typename... Args, Result (*kAny)(Args...), Result (*kAscii)(Args...)>
struct OfText<kAny, kAscii> {
  static constexpr bool kKeepsAscii = true;
  static Result call(Args... args) { return kAny(args...); }
  static Result call_ascii(Args... args) { return kAscii(args...); }
};

struct ByteLength {
  static int64_t call(Text text) { return std::ssize(text); }
};

struct BitLength {
  static constexpr FunctionDoc kDoc{"The number of bits.", "bit_length('é')", "16"};
  static int64_t call(Text text) { return 8 * std::ssize(text); }
};

enum class Side : uint8_t { kLeft, kRight, kBoth };

/// is_trimmed(character) gets the bytes of one code point.
template <typename IsTrimmed>
Text trim(Text text, Side side, IsTrimmed is_trimmed) {
  while (side != Side::kRight && !text.empty()) {
    const size_t size = character_size(text[0]);
    if (!is_trimmed(Text(text.data(), size))) break;
    text.remove_prefix(size);
  }
  while (side != Side::kLeft && !text.empty()) {
    size_t size = 1;
    while (is_continuation(text[text.size() - size])) ++size;
    if (!is_trimmed(Text(text.end() - size, size))) break;
    text.remove_suffix(size);
  }
  return text;
}

bool is_space_separator(Text character) {
  if (character.size() == 1) return character[0] == ' ';
  size_t offset = 0;
  return utf8proc_category(static_cast<int32_t>(next_character(character, offset))) == UTF8PROC_CATEGORY_ZS;
}

template <Side kSide>
struct TrimSpaces {
  static constexpr bool kKeepsAscii = true;
  static Text call(Text text) { return trim(text, kSide, is_space_separator); }
};

Text trim_by_table(Text text, Side side, Text characters) {
  std::vector<bool> is_trimmed(0x110000);
  for (size_t offset = 0; offset < characters.size();) is_trimmed[next_character(characters, offset)] = true;
  return trim(text, side, [&](Text character) {
    size_t offset = 0;
    return static_cast<bool>(is_trimmed[next_character(character, offset)]);
  });
}

template <Side kSide>
struct TrimCharacters {
  static constexpr bool kKeepsAscii = true;
  static Text call(Text text, Text characters) {
    constexpr size_t kLongSet = 2048;
    if (characters.size() > kLongSet) return trim_by_table(text, kSide, characters);
    return trim(text, kSide, [&](Text character) { return characters.find(character) != Text::npos; });
  }
};

template <Side kSide>
void add_trim(Family& family, Names names, const FunctionDoc& doc) {
  family.add<TrimSpaces<kSide>>(names, doc);
  family.add<TrimCharacters<kSide>>({*names.begin()});
}

struct Overlay {
  static constexpr FunctionDoc kDoc{
      "Replaces characters from a position on: as many as are put in, or as a fourth argument says.",
      "overlay('hello' PLACING 'XY' FROM 2)", "hXYlo"};
  static constexpr bool kCanFail = true;
  static Text call(StringWriter& out, Text text, Text inserted, int64_t start, int64_t count) {
    const size_t kept = skip_characters(text, std::max<int64_t>(start, 1) - 1);
    const Text after = text.substr(kept);
    const int64_t removed =
        (count < 0 ? Characters::count(inserted) : count) + std::min<int64_t>(std::max(start, 1 - INT64_MAX) - 1, 0);
    out.append(text.substr(0, kept));
    out.append(inserted);
    return out.copy(after.substr(skip_characters(after, std::max<int64_t>(removed, 0))));
  }
};

ExprPtr bind_overlay(const CallRequest& request) {
  if (request.args.size() != 3) return nullptr;
  return request.factory.call(request.name,
                              {request.args[0], request.args[1], request.args[2], make_constant(Value::bigint(-1))});
}

}  // namespace

void register_substrings(FunctionRegistry& registry) {
  using enum TypeId;
  Family family(registry, "Text");
  family.add<OfText<Characters::count, Bytes::count>>(
      {"length", "len", "char_length", "character_length"},
      {"The number of characters of a text, or of elements of a list.", "length('héllo')", "5"});
  const Implementation count_bytes = row_kernel<ByteLength>();
  family.add({"strlen", "octet_length"}, {"The number of bytes of a text or BLOB.", "strlen('héllo')", "6"}, {kVarchar},
             kBigInt, count_bytes);
  family.add({"strlen"}, {}, {kBlob}, kBigInt, count_bytes);
  family.add<BitLength>({"bit_length"});
  family.add<OfText<substring<Characters>, substring<Bytes>>>(
      {"substring", "substr"}, {"The characters from a position on, up to an optional length. Positions count from 1, "
                                "or from the end if negative.",
                                "substring('hello', 2, 3)", "ell"});
  family.add<OfText<rest<Characters>, rest<Bytes>>>({"substring"});
  family.add<OfText<left<Characters>, left<Bytes>>>(
      {"left"}, {"The first n characters, or all but the last -n.", "left('hello', 2)", "he"});
  family.add<OfText<right<Characters>, right<Bytes>>>(
      {"right"}, {"The last n characters, or all but the first -n.", "right('hello', 2)", "lo"});
  family.add<OfText<unit_at<Characters>, unit_at<Bytes>>>({"list_extract"});
  family.add<OfText<slice<Characters>, slice<Bytes>>>({"list_slice"});
  family.add({"list_slice"}, {}, {kBlob, kBigInt, kBigInt}, kBlob, row_kernel<OfText<slice<Bytes>>>());
  family.add<OfText<Graphemes::count, AsciiGraphemes::count>>(
      {"length_grapheme"},
      {"As `length`, in grapheme clusters: what a reader takes for one character.", "length_grapheme('🇫🇮!')", "2"});
  family.add<OfText<substring<Graphemes>, substring<AsciiGraphemes>>>(
      {"substring_grapheme"}, {"As `substring`, in grapheme clusters.", "substring_grapheme('a🇫🇮b', 2, 1)", "🇫🇮"});
  family.add<OfText<rest<Graphemes>, rest<AsciiGraphemes>>>({"substring_grapheme"});
  family.add<OfText<left<Graphemes>, left<AsciiGraphemes>>>(
      {"left_grapheme"}, {"As `left`, in grapheme clusters.", "left_grapheme('🇫🇮b', 1)", "🇫🇮"});
  family.add<OfText<right<Graphemes>, right<AsciiGraphemes>>>(
      {"right_grapheme"}, {"As `right`, in grapheme clusters.", "right_grapheme('a🇫🇮', 1)", "🇫🇮"});
  add_trim<Side::kBoth>(
      family, {"trim", "btrim"},
      {"Removes spaces, or the characters of a second argument, from both ends.", "trim('--a-b-', '-')", "a-b"});
  add_trim<Side::kLeft>(family, {"ltrim"}, {"The same from the start only.", "ltrim('007', '0')", "7"});
  add_trim<Side::kRight>(family, {"rtrim"}, {"The same from the end only.", "rtrim('1.500', '0')", "1.5"});
  family.add<Overlay>({"overlay"});
  family.add({"overlay"}, {}, bind_overlay);
}

}  // namespace quern::scalar
