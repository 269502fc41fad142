// formats/csv/breaks.h: the SIMD pass of the tokenizer, which marks the separators and line ends outside quotes.
#pragma once

#include <string_view>

#include "quern/formats/csv/tokenizer.h"

namespace quern::csv {

/// Each bitmap has a bit for each byte.
struct Breaks {
  /// Requires padded text.
  Breaks(std::string_view text, const Dialect& dialect, MemoryPool& pool);

  /// The length of the whole rows.
  size_t end_of_last_row() const;

  PoolArray<uint64_t> field_ends;
  PoolArray<uint64_t> row_ends;
  /// Comment characters that are not in quotes, in a comment or at the start of a row. Empty if the dialect has none.
  PoolArray<uint64_t> inline_comments;
  // These two may be true because of the padding.
  bool has_quotes = false;
  bool has_returns = false;
};

}  // namespace quern::csv
