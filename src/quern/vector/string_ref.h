// vector/string_ref.h: a 16-byte string that holds up to 12 bytes itself and points at longer text.
//
// Layout: size (4 bytes), first 4 bytes of the text, then its next 8 bytes or a pointer to all of it.
// Invariant: unused inline bytes are zero, so short strings compare and hash as two words.
// Lifetime: it owns no long text, and data() of a short string points into this very object.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "quern/base/integers.h"

namespace quern {

class StringRef {
 public:
  static constexpr size_t kInlineSize = 12;
  static constexpr size_t kMaxSize = INT32_MAX;

  constexpr StringRef() = default;
  StringRef(const char* text, size_t size) : head_(size) {
    if (size >= 4) {
      head_ |= uint64_t{load_unaligned<uint32_t>(text)} << 32;
      if (size > kInlineSize) {
        tail_ = reinterpret_cast<uintptr_t>(text);
      } else if (size > 8) {
        tail_ = load_unaligned<uint64_t>(text + size - 8) >> (8 * (kInlineSize - size));
      } else {
        tail_ = uint64_t{load_unaligned<uint32_t>(text + size - 4)} >> (8 * (8 - size));
      }
    } else {
      for (size_t i = 0; i < size; ++i) head_ |= uint64_t{static_cast<uint8_t>(text[i])} << (32 + 8 * i);
    }
  }
  explicit StringRef(std::string_view text) : StringRef(text.data(), text.size()) {}

  /// The same without a branch. Requires 12 readable bytes at `text`, as any place in a padded Buffer has.
  static StringRef from_padded(const char* text, size_t size) {
    const auto low_bytes = [](size_t count) { return count >= 8 ? ~uint64_t{0} : (uint64_t{1} << 8 * count) - 1; };
    const size_t in_head = std::min<size_t>(size, 4);
    const uint64_t inline_tail = load_unaligned<uint64_t>(text + 4) & low_bytes(size - in_head);
    StringRef result;
    result.head_ = size | (load_unaligned<uint32_t>(text) & low_bytes(in_head)) << 32;
    result.tail_ = size > kInlineSize ? reinterpret_cast<uintptr_t>(text) : inline_tail;
    return result;
  }

  size_t size() const { return static_cast<uint32_t>(head_); }
  bool empty() const { return size() == 0; }
  bool is_inline() const { return size() <= kInlineSize; }
  const char* data() const {
    return is_inline() ? reinterpret_cast<const char*>(this) + 4 : reinterpret_cast<const char*>(tail_);  // NOLINT
  }
  std::string_view view() const { return {data(), size()}; }

  /// The size and the first 4 bytes.
  uint64_t head() const { return head_; }
  /// The other inline bytes, or the pointer.
  uint64_t tail() const { return tail_; }
  /// The first 4 bytes as a number that sorts as they do.
  uint32_t ordered_prefix() const { return __builtin_bswap32(static_cast<uint32_t>(head_ >> 32)); }
  /// Requires !is_inline(), and the same text at the new place.
  void repoint(const char* text) { tail_ = reinterpret_cast<uintptr_t>(text); }

  bool operator==(const StringRef& other) const {
    if (head_ != other.head_) return false;
    return tail_ == other.tail_ || (!is_inline() && std::memcmp(data(), other.data(), size()) == 0);
  }
  /// Negative, zero or positive, by unsigned bytes.
  int compare(const StringRef& other) const {
    if (ordered_prefix() != other.ordered_prefix()) return ordered_prefix() < other.ordered_prefix() ? -1 : 1;
    return view().compare(other.view());
  }

 private:
  uint64_t head_ = 0;
  uint64_t tail_ = 0;
};

}  // namespace quern
