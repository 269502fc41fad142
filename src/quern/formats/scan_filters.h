// formats/scan_filters.h: the filters of a scan request, in the form that pruning and filtered reading need.
//
// Columns are named by their position in the request. Threads: immutable.
#pragma once

#include "quern/connector/table_scan.h"
#include "quern/formats/pruning.h"

namespace quern {

/// Exactly one of `range`, `dynamic` and `condition` is set.
struct ScanFilter {
  std::vector<size_t> columns;
  ColumnFilterPtr range;
  std::shared_ptr<const DynamicFilter> dynamic;
  ExprPtr condition;
  std::optional<PruningCondition> pruning;  ///< Of `condition`.

  /// Whether a summary could decide it, for now.
  bool may_prune() const { return pruning ? !pruning->is_unknown() : !dynamic || dynamic->version() > 0; }
};

class ScanFilters {
 public:
  /// Lifetime: the request must outlive it.
  explicit ScanFilters(const ScanRequest& request);

  size_t field_of(size_t column) const { return request_.fields[column]; }
  /// Those that are likely to be cheap come first.
  const std::vector<ScanFilter>& all() const { return filters_; }

  /// For a part of the table: nullopt if no row passes, else for each filter whether rows must be tested against it.
  std::optional<std::vector<bool>> prune(const std::function<ColumnSummary(size_t column)>& summarize) const;

 private:
  const ScanRequest& request_;
  std::vector<ScanFilter> filters_;
};

}  // namespace quern
