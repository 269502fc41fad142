// exec/hash/group_key_packer.h: turns the keys of each row into one or two words that are equal when the keys are.
//
// Each key has an integer image: its value, the bits of a float, the bytes of a short string, or else its number among
// the key's distinct values. It takes as many bits as the range of the images measured so far needs, with some room.
// Threads: one at a time.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "quern/expr/accumulator.h"
#include "quern/memory/pool_array.h"

namespace quern {

class KeyPacker {
 public:
  enum class Outcome : uint8_t {
    kPacked,
    kChanged,  // A key fell outside its range. Words from earlier calls are void; call again.
    kTooWide,  // For good: the packer is of no more use.
  };

  KeyPacker(std::span<const Type> types, MemoryPool& pool);
  ~KeyPacker();

  Outcome pack(Columns keys);
  /// Whether numbering a key's distinct values has come to cost more than it saves, for vectors like these.
  bool has_too_many_values(Columns keys) const;
  /// Forgets all keys.
  void clear();

  /// After kPacked. A second word is used only if there are more than 64 bits.
  int num_bits() const { return num_bits_; }
  std::array<const uint64_t*, 2> words() const { return {words_[0].data(), words_[1].data()}; }

 private:
  class Coder;

  bool lay_out();

  std::vector<std::unique_ptr<Coder>> coders_;
  std::array<PoolArray<uint64_t>, 2> words_;
  int num_bits_ = 0;
};

}  // namespace quern
