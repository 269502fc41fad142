// exec/join/keys.h: turns the key columns of a row into one word, below 2^63.
//
// Integer keys whose ranges in the build are narrow enough are packed, and then equal words mean equal keys. Any others
// are hashed. Threads: immutable.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "quern/exec/spill/row_collection.h"

namespace quern {

/// The word of a row that can match nothing: it has a NULL, or a value outside the build's range.
inline constexpr uint64_t kNoKey = ~uint64_t{0};
inline constexpr uint64_t kMaxKeyRange = uint64_t{1} << 63;

/// Gives the words of a build's rows [begin, begin + count), with kNoKey for those that are left out.
using EncodeRows = std::function<PoolArray<uint64_t>(size_t begin, size_t count, MemoryPool&)>;

class KeyEncoder {
 public:
  struct Key {
    RowColumnFacts facts;  // Of the build.
    bool nulls_match = false;
  };

  /// Packs if that takes no more than `max_range` words.
  KeyEncoder(std::span<const Key> keys, uint64_t max_range);

  bool is_packed() const { return is_packed_; }
  /// Every word but kNoKey is below it.
  uint64_t range() const { return range_; }

  /// A packed key may be of any type that is stored as an integer; a hashed one must have the build's type.
  void encode(const Batch& keys, uint64_t* words, MemoryPool& pool) const;
  /// The same as numbers from which `origin` is yet to be taken, and which fail if they are then not below range().
  /// A single flat BIGINT is that already, and is not copied.
  const uint64_t* encode_loosely(const Batch& keys, PoolArray<uint64_t>& words, uint64_t& origin,
                                 MemoryPool& pool) const;

 private:
  struct Part {
    int64_t min = 0;
    uint64_t num_values = 0;
    uint64_t stride = 1;
    bool keeps_null = false;  // If packed, as the digit num_values.
  };

  void pack(const Batch& keys, uint64_t* words, MemoryPool& pool) const;
  void hash(const Batch& keys, uint64_t* words, MemoryPool& pool) const;

  std::vector<Part> parts_;
  bool is_packed_ = true;
  uint64_t range_ = 1;
};

/// Sets differs[i] where row rows[i] of `keys` is distinct from row i of the flat `stored`. Clears none.
void mark_distinct(const VectorPtr& keys, Rows rows, const Vector& stored, uint8_t* differs, MemoryPool& pool);

}  // namespace quern
