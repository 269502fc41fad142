// base/byte_spellings.h: escapes a text by a table of what each byte becomes, so that no branch depends on the bytes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace quern {

class ByteSpellings {
 public:
  /// spell(byte) returns a string of up to four bytes.
  template <typename Spell>
  explicit ByteSpellings(Spell spell) {
    for (size_t byte = 0; byte < sizes_.size(); ++byte) {
      const std::string spelling = spell(static_cast<char>(byte));
      sizes_[byte] = static_cast<uint8_t>(spelling.copy(texts_[byte].data(), kMaxSize));
      longest_ = std::max<size_t>(longest_, sizes_[byte]);
    }
  }

  /// What write() needs.
  size_t room_for(std::string_view bytes) const { return longest_ * bytes.size() + kMaxSize; }

  /// Returns the end of what it wrote.
  char* write(std::string_view bytes, char* out) const {
    for (const char byte : bytes) {
      std::memcpy(out, texts_[static_cast<uint8_t>(byte)].data(), kMaxSize);
      out += sizes_[static_cast<uint8_t>(byte)];
    }
    return out;
  }

 private:
  static constexpr size_t kMaxSize = 4;

  std::array<std::array<char, kMaxSize>, 256> texts_{};
  std::array<uint8_t, 256> sizes_{};
  size_t longest_ = 0;
};

}  // namespace quern
