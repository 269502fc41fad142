// connector/summarized_source.h: a table source that can tell a column's count and extremes without reading its rows.
#pragma once

#include <cstdint>
#include <optional>

#include "quern/vector/value.h"

namespace quern {

/// Unlike statistics, these are answers. Absent means unknown.
struct ExactSummary {
  std::optional<uint64_t> num_values;  // Those that are not NULL.
  std::optional<Value> min;            // NULL if there are none.
  std::optional<Value> max;
};

/// A second base of a TableSource.
class SummarizedSource {
 public:
  virtual ~SummarizedSource() = default;

  virtual std::optional<uint64_t> exact_rows() const = 0;
  virtual ExactSummary exact_summary(size_t field) const = 0;
  /// Throws if the answers are out of date, as a scan would.
  virtual void check_unchanged() const = 0;
};

}  // namespace quern
