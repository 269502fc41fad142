// exec/join/sets.h: sets of key words (exec/join/keys.h) that test a batch with SIMD.
//
// In test(), a word is values[i] - origin, and fails unless it is below the range of the set. Whole vectors are read,
// so keys and values need the padding of a Buffer. Copies of a set share its bits. Threads: add() may run side by side
// if each call says `is_shared`; the rest is for afterwards.
#pragma once

#include <span>

#include "quern/memory/buffer.h"

namespace quern {

class KeySet {
 public:
  virtual ~KeySet() = default;

  uint64_t range() const { return range_; }
  /// They are yet to be cleared when the set is made.
  std::span<uint64_t> all_words() { return {words_.as<uint64_t>(), words_.size() / sizeof(uint64_t)}; }

  /// Sets the bits of the keys in `words`, which are its own or a copy. Skips kNoKey, and returns the number of the
  /// others.
  virtual size_t add(std::span<const uint64_t> keys, uint64_t* words, bool is_shared) const = 0;
  virtual void test(const uint64_t* values, size_t count, uint64_t origin, uint64_t* passed) const = 0;

 protected:
  KeySet(uint64_t range, size_t bytes, MemoryPool& pool) : range_(range), words_(Buffer::allocate(bytes, pool)) {}
  const uint64_t* words() const { return words_.as<uint64_t>(); }

 private:
  uint64_t range_;
  Buffer words_;
};

/// Exact: a bit for each word of the range.
class KeyBitmap final : public KeySet {
 public:
  KeyBitmap(uint64_t range, MemoryPool& pool);

  /// Whether its speed is worth its size, for so many keys and, if that is known, so many words to test.
  static bool suits(uint64_t range, size_t num_keys, size_t num_tests = 0);

  /// Bit range() is there too, and clear.
  using KeySet::words;

  size_t add(std::span<const uint64_t> keys, uint64_t* words, bool is_shared) const override;
  void test(const uint64_t* values, size_t count, uint64_t origin, uint64_t* passed) const override;
  /// Whether it has a word from `first` to `last`, which are below range().
  bool has_any(uint64_t first, uint64_t last) const;
};

/// Passes up to about one absent key in 200. A key sets four bits of one word, so a test is one load.
class KeyBloom final : public KeySet {
 public:
  KeyBloom(uint64_t range, size_t num_keys, MemoryPool& pool);

  static size_t bytes_for(size_t num_keys);

  size_t add(std::span<const uint64_t> keys, uint64_t* words, bool is_shared) const override;
  void test(const uint64_t* values, size_t count, uint64_t origin, uint64_t* passed) const override;

 private:
  int shift_;  // From a hash to its word.
};

}  // namespace quern
