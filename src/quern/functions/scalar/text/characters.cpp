// Functions that look at each character of a text: case, accents, order and code points.
#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "quern/base/ascii.h"
#include "quern/functions/scalar/family.h"
#include "quern/functions/scalar/text/padded_text.h"
#include "quern/functions/scalar/text/utf8.h"

namespace quern::scalar {
namespace {

using Text = std::string_view;

/// Writes map(code) for each code point. `map` writes at most one, and returns the end.
template <typename Map>
Text map_characters(StringWriter& out, Text text, Map map) {
  constexpr size_t kStretch = 256;  // Room is made for this many bytes at a time.
  for (size_t offset = 0; offset < text.size();) {
    const size_t end = std::min(offset + kStretch, text.size());
    char* to = out.reserve((end - offset) * kMaxCharacterBytes);
    while (offset < end)
      to = static_cast<uint8_t>(text[offset]) < 0x80 ? map(text[offset++], to) : map(next_character(text, offset), to);
    out.commit(to);
  }
  return out.finish();
}

/// Remembers a function of the code points that take up to two bytes, which cover most alphabets.
class CharacterCache {
 public:
  template <typename Compute>
  char32_t get(char32_t code, Compute compute) {
    if (code >= known_.size()) return compute(code);
    if (known_[code] == 0) known_[code] = compute(code);
    return known_[code];
  }

 private:
  std::array<char32_t, 0x800> known_{};
};

template <bool kUpper>
struct ChangeCase {
  static constexpr bool kKeepsAscii = true;

  static constexpr size_t kShort = 16;

  /// Of up to 8 ASCII bytes at once.
  static uint64_t change_bytes(uint64_t bytes) {
    constexpr uint64_t kEachByte = 0x0101010101010101;
    constexpr uint64_t kFirst = kUpper ? 'a' : 'A';
    const uint64_t is_letter = (bytes + kEachByte * (0x80 - kFirst)) & ~(bytes + kEachByte * (0x80 - kFirst - 26));
    return bytes ^ (is_letter & kEachByte * 0x80) >> 2;
  }

  template <typename Word>
  static void change_words(Text text, char* to) {
    const auto change_at = [&](size_t offset) {
      store_unaligned(to + offset, static_cast<Word>(change_bytes(load_unaligned<Word>(text.data() + offset))));
    };
    for (size_t offset = 0; offset + sizeof(Word) < text.size(); offset += sizeof(Word)) change_at(offset);
    change_at(text.size() - sizeof(Word));
  }

  /// Changes the ASCII letters, and reads and writes into the padding. False if it has met other bytes, perhaps there.
  static bool change_blocks(Text text, char* __restrict to) {
    constexpr uint8_t kFirst = kUpper ? 'a' : 'A';
    uint8_t seen = 0;
    for (size_t begin = 0; begin < text.size(); begin += Buffer::kPadding) {
      uint8_t bytes[Buffer::kPadding];
      std::memcpy(bytes, text.data() + begin, sizeof(bytes));
      for (uint8_t& byte : bytes) {
        seen |= byte;
        byte ^= static_cast<uint8_t>(byte - kFirst) < 26 ? 0x20 : 0;
      }
      std::memcpy(to + begin, bytes, sizeof(bytes));
    }
    return seen < 0x80;
  }

  static Text call_ascii(StringWriter& out, Text text) {
    char* to = out.extend(text.size());
    if (text.size() > kShort) {
      change_blocks(text, to);
    } else if (text.size() >= 8) {
      change_words<uint64_t>(text, to);
    } else if (text.size() >= 4) {
      change_words<uint32_t>(text, to);
    } else {
      for (const char byte : text) *to++ = static_cast<char>(change_bytes(byte));
    }
    return out.finish();
  }

  static char32_t change(char32_t code) {
    return static_cast<char32_t>((kUpper ? utf8proc_toupper : utf8proc_tolower)(static_cast<int32_t>(code)));
  }

  /// Changes the characters beyond ASCII in a copy of the text. False if one would change its size.
  bool change_others(Text text, char* to) {
    const auto change_short = [&](size_t offset) {
      const char32_t code = changed.get((text[offset] & 0x1F) << 6 | (text[offset + 1] & 0x3F), change);
      to[offset] = static_cast<char>(0xC0 | code >> 6);
      to[offset + 1] = static_cast<char>(0x80 | (code & 0x3F));
      return code >= 0x80 && code < 0x800;
    };
    const auto change_long = [&](size_t offset) {
      const char* end = write_character(change(character_at(text.data() + offset)), to + offset);
      return end == to + offset + character_size(text[offset]);
    };
    return for_each_byte_in(kLeadOfTwo, text, change_short) && for_each_byte_in(kLeadOfMoreThanTwo, text, change_long);
  }

  Text call(StringWriter& out, Text text) {
    if (text.size() <= kShort && is_ascii_text(text)) return call_ascii(out, text);
    if (char* to = out.reserve(text.size()); change_blocks(text, to) || change_others(text, to)) {
      out.commit(to + text.size());
      return out.finish();
    }
    return map_characters(out, text,
                          [this](char32_t code, char* to) { return write_character(changed.get(code, change), to); });
  }

  CharacterCache changed;
};

struct Capitalize {
  static constexpr FunctionDoc kDoc{"Puts the first letter of each word in upper case, and the others in lower case.",
                                    "initcap('hello wORLD')", "Hello World"};
  static Text call_ascii(StringWriter& out, Text text) {
    char* to = out.extend(text.size());
    bool is_in_word = false;
    for (const char byte : text) {
      const int case_bit = is_letter(byte) ? 'a' - 'A' : 0;
      *to++ = static_cast<char>((byte & ~case_bit) | (is_in_word ? case_bit : 0));
      is_in_word = (case_bit | (is_digit(byte) ? 1 : 0)) != 0;
    }
    return out.finish();
  }

  static Text call(StringWriter& out, Text text) {
    bool is_in_word = false;
    return map_characters(out, text, [&](char32_t character, char* to) {
      const auto code = static_cast<int32_t>(character);
      const utf8proc_category_t category = utf8proc_category(code);
      const bool was_in_word =
          std::exchange(is_in_word, category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO);
      return write_character(was_in_word ? utf8proc_tolower(code) : utf8proc_totitle(code), to);
    });
  }
};

struct Reverse {
  static constexpr FunctionDoc kDoc{"The grapheme clusters in reverse order.", "reverse('héllo')", "olléh"};
  static constexpr bool kKeepsAscii = true;

  static void reverse_bytes(Text text, char* to) {
    if (text.size() < 8) return static_cast<void>(std::ranges::reverse_copy(text, to));
    const auto reverse_word = [&](size_t done) {
      store_unaligned(to + done, __builtin_bswap64(load_unaligned<uint64_t>(text.end() - done - 8)));
    };
#pragma GCC unroll 1
    for (size_t done = 0; done + 8 < text.size(); done += 8) reverse_word(done);
    reverse_word(text.size() - 8);
  }

  static Text call_ascii(StringWriter& out, Text text) {
    reverse_bytes(text, out.extend(text.size()));
    return out.finish();
  }

  static Text call(StringWriter& out, Text text) {
    if (is_ascii_text(text)) return call_ascii(out, text);
    char* end = out.extend(text.size()) + text.size();
    if (has_only_single_clusters(text)) {
      reverse_bytes(text, end - text.size());
      for_each_byte_in(kLeadOfSeveral, text, [&](size_t offset) {  // Its first two bytes and its last two are all.
        const size_t size = character_size(text[offset]);
        std::memcpy(end - offset - size, text.data() + offset, 2);
        std::memcpy(end - offset - 2, text.data() + offset + size - 2, 2);
        return true;
      });
      return out.finish();
    }
    while (!text.empty()) {
      const size_t size = grapheme_size(text);
      end = std::copy_backward(text.begin(), text.begin() + size, end);
      text.remove_prefix(size);
    }
    return out.finish();
  }
};

/// To the composed form, perhaps without combining marks.
template <bool kStripsMarks>
struct Normalize {
  static constexpr bool kKeepsAscii = true;

  static Text call_ascii(StringWriter& out, Text text) { return text; }

  Text call(StringWriter& out, Text text) {
    constexpr uint8_t kLeadOfFirstMark = 0xCC;  // The characters below it are composed, and never affect each other.
    uint8_t highest = 0;
    for (const char byte : text) highest = std::max(highest, static_cast<uint8_t>(byte));
    if (highest >= kLeadOfFirstMark) return out.copy(normalize(text));
    if (!kStripsMarks || highest < 0x80) return text;
    return map_characters(out, text,
                          [this](char32_t code, char* to) { return write_character(stripped.get(code, strip), to); });
  }

  static char32_t strip(char32_t code) {
    char bytes[kMaxCharacterBytes];
    size_t offset = 0;
    return next_character(normalize({bytes, write_character(code, bytes)}), offset);
  }

  static std::string normalize(Text text) {
    uint8_t* bytes = nullptr;
    const auto options =
        static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | (kStripsMarks ? UTF8PROC_STRIPMARK : 0));
    const auto size = utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &bytes, options);
    const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
    if (size < 0) fail(ErrorCode::kOutOfMemory, "Cannot normalize a text: {}", utf8proc_errmsg(size));
    return {bytes, bytes + size};
  }

  CharacterCache stripped;
};

/// What each code point becomes, by the first place where `from` has it.
class Translation {
 public:
  static constexpr char32_t kRemoved = ~char32_t{0};

  Translation(Text from, Text to) {
    for (size_t in_from = 0, in_to = 0; in_from < from.size();) {
      const char32_t code = next_character(from, in_from);
      others_.emplace(code, in_to < to.size() ? next_character(to, in_to) : kRemoved);
    }
    for (char32_t code = 0; code < ascii_.size(); ++code) ascii_[code] = code;
    for (const auto& [code, replacement] : others_) {
      if (code < ascii_.size()) ascii_[code] = replacement;
    }
  }

  char32_t operator()(char32_t code) const {
    if (code < ascii_.size()) return ascii_[code];
    const auto found = others_.find(code);
    return found == others_.end() ? code : found->second;
  }

 private:
  std::array<char32_t, 128> ascii_{};
  std::unordered_map<char32_t, char32_t> others_;
};

struct Translate {
  static constexpr FunctionDoc kDoc{
      "Replaces each character of the second argument by the one at its place in the third, or removes it if that is "
      "shorter.",
      "translate('a-b_c', '-_', '+')", "a+bc"};
  static constexpr bool kKeepsAscii = true;

  Text call(StringWriter& out, Text text, Text from, Text to) {
    if (!translation_ || from != from_ || to != to_) translation_.emplace(from_ = from, to_ = to);
    return map_characters(out, text, [&translation = *translation_](char32_t code, char* end) {
      code = translation(code);
      *end = static_cast<char>(code);
      return code < 0x80 ? end + 1 : code == Translation::kRemoved ? end : write_character(code, end);
    });
  }

 private:
  std::string from_;
  std::string to_;
  std::optional<Translation> translation_;
};

template <int32_t kIfEmpty>
struct FirstCodePoint {
  static int32_t call(Text text) {
    size_t offset = 0;
    return text.empty() ? kIfEmpty : static_cast<int32_t>(next_character(text, offset));
  }
};

struct FromCodePoint {
  static constexpr FunctionDoc kDoc{"The character that has a code point.", "chr(228)", "ä"};
  static Checked<Text> call(StringWriter& out, int64_t code) {
    if (code < 0 || code > INT32_MAX || !utf8proc_codepoint_valid(static_cast<int32_t>(code))) {
      return RowError{ErrorCode::kInvalidInput, "Not a Unicode code point"};
    }
    out.commit(write_character(static_cast<char32_t>(code), out.reserve(kMaxCharacterBytes)));
    return out.finish();
  }
};

}  // namespace

void register_characters(FunctionRegistry& registry) {
  Family family(registry, "Text");
  family.add<ChangeCase<true>>({"upper", "ucase"}, {"In upper case.", "upper('héllo')", "HÉLLO"});
  family.add<ChangeCase<false>>({"lower", "lcase"}, {"In lower case.", "lower('HÉLLO')", "héllo"});
  family.add<Capitalize>({"initcap"});
  family.add<Reverse>({"reverse"});
  family.add<Translate>({"translate"});
  family.add<Normalize<true>>({"strip_accents"}, {"Without accents and other combining marks.",
                                                  "strip_accents('crème brûlée')", "creme brulee"});
  family.add<Normalize<false>>({"nfc_normalize"},
                               {"In Unicode's composed normal form.", "length(nfc_normalize('e' || chr(769)))", "1"});
  family.add<FirstCodePoint<0>>(
      {"ascii"}, {"The code point of the first character, or 0 for the empty text.", "ascii('A')", "65"});
  family.add<FirstCodePoint<-1>>({"unicode", "ord"}, {"The same with -1 for the empty text.", "unicode('ä')", "228"});
  family.add<FromCodePoint>({"chr"});
}

}  // namespace quern::scalar
