// functions/operators/substring_search.h: finds a fixed text with SIMD.
//
// Every haystack must be followed by Buffer::kPadding readable bytes, as the strings of a vector are.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "quern/vector/string_ref.h"

namespace quern {

/// As haystack.find(needle).
size_t find_substring(std::string_view haystack, std::string_view needle);

/// A text that is sought many times. Each of its bytes may leave bits open, such as that of a letter's case.
class Needle {
 public:
  static constexpr uint8_t kCaseBit = 0x20;
  static constexpr uint8_t kAllBits = 0xFF;

  /// A byte fits if it is `wanted` once its `open` bits are set.
  struct Byte {
    size_t offset = 0;
    uint8_t wanted = 0;
    uint8_t open = 0;
  };
  /// The same for eight bytes. Those past the end are open.
  struct Word {
    uint64_t wanted = ~uint64_t{0};
    uint64_t open = ~uint64_t{0};
  };

  Needle() = default;
  explicit Needle(std::string_view text);
  void append(char byte, uint8_t open = 0);

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// With the open bits set.
  std::string text() const;
  Word first_word() const { return empty() ? Word() : words_.front(); }
  Byte at(size_t offset) const;

  bool starts(std::string_view text) const { return text.size() >= size_ && is_at(text.data()); }
  bool ends(std::string_view text) const { return text.size() >= size_ && is_at(text.data() + text.size() - size_); }
  /// Requires size() bytes there.
  bool is_at(const char* text) const {
    for (const Word& word : words_) {
      if ((load_unaligned<uint64_t>(text) | word.open) != word.wanted) return false;
      text += sizeof(uint64_t);
    }
    return true;
  }

  /// As find_substring().
  size_t find_in(std::string_view haystack) const;
  /// Clears the bits of strings that cannot contain it, judging by three of its bytes. No branch depends on the
  /// outcome, so it is much quicker than find_in() where some strings do and some do not.
  void sift(const StringRef* strings, size_t num_strings, uint64_t* candidates) const;

 private:
  std::vector<Word> words_;
  size_t size_ = 0;
  std::array<Byte, 3> telling_{};  // The first, the middle and the last, but for those at the end that are all open.
};

}  // namespace quern
