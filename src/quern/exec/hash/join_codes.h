// exec/hash/join_codes.h: words that compare as the values of any one type do, for the inequalities of a join.
//
// A number of up to 64 bits is its own code. Any other value is coded by its rank among the build's values, so its code
// compares rightly with theirs, though not with that of another probe value. Threads: immutable.
#pragma once

#include <span>

#include "quern/memory/pool_array.h"
#include "quern/vector/vector.h"

namespace quern {

class OrderCoder {
 public:
  /// Also writes the codes of the build's flat values. That of a NULL is any word, as in encode().
  OrderCoder(const VectorPtr& build, uint64_t* codes, MemoryPool& pool);

  void encode(const Vector& flat, uint64_t* codes) const;

 private:
  VectorPtr ranked_;  // The build's distinct values, rising; null for numbers.
};

struct CodedRow {
  uint64_t code = 0;
  uint32_t row = 0;
};

/// Keeps the order of equal codes.
void sort_by_code(std::span<CodedRow> rows, MemoryPool& pool);

}  // namespace quern
