// expr/column_filter.h: tests on the values of one column that a scan runs while it decodes.
//
// Threads: a ColumnFilter is immutable, and a DynamicFilter may be used from any thread.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "quern/expr/expression.h"
#include "quern/vector/vector.h"

namespace quern {

/// An absent end is open.
struct ValueRange {
  std::optional<Value> min;
  std::optional<Value> max;
  bool includes_min = true;
  bool includes_max = true;
};

class ColumnFilter {
 public:
  ColumnFilter(ValueRange range, bool passes_null) : range_(std::move(range)), passes_null_(passes_null) {}
  virtual ~ColumnFilter() = default;

  /// No value outside it passes.
  const ValueRange& range() const { return range_; }
  bool passes_null() const { return passes_null_; }
  /// Whether every value inside range() passes.
  virtual bool is_exactly_range() const { return false; }
  /// False only if no value from `min` to `max`, which overlap range(), passes. Sharper than range() for sparse sets.
  virtual bool may_pass_between(const Value& min, const Value& max) const { return true; }

  /// Sets or clears a bit for each row of a flat vector of the column's type.
  void test(const Vector& flat, uint64_t* passed, MemoryPool& pool) const;

 protected:
  /// The same, where the bits of NULL rows may come out either way.
  virtual void test_values(const Vector& flat, uint64_t* passed, MemoryPool& pool) const = 0;

 private:
  ValueRange range_;
  bool passes_null_;
};
using ColumnFilterPtr = std::shared_ptr<const ColumnFilter>;

/// For any type that is not nested. A range whose min is above its max passes no value.
ColumnFilterPtr make_range_filter(const Type& type, ValueRange range, bool passes_null);
/// Passes no row; an empty join build publishes it.
ColumnFilterPtr make_empty_filter();

/// Conjuncts, sorted into ranges of single columns and the rest. Together they mean the same.
struct SplitFilters {
  std::vector<std::pair<ColumnId, ColumnFilterPtr>> ranges;  // At most one for a column.
  std::vector<ExprPtr> others;
};
SplitFilters split_filters(const std::vector<ExprPtr>& conjuncts);

/// Where a join or top-N leaves a filter for scans, which poll it. It only saves work: a scan may ignore it.
class DynamicFilter {
 public:
  /// Each filter passes no more than the one before.
  void publish(ColumnFilterPtr filter) {
    const std::lock_guard lock(mutex_);
    filter_ = std::move(filter);
    version_.fetch_add(1, std::memory_order_release);
  }
  /// Rises with each publish, from 0. Cheap enough for every batch.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }
  /// Null until the first publish.
  ColumnFilterPtr current() const {
    const std::lock_guard lock(mutex_);
    return filter_;
  }

 private:
  mutable std::mutex mutex_;
  ColumnFilterPtr filter_;
  std::atomic<uint64_t> version_{0};
};

struct SidewaysFilter {
  ColumnId column = 0;
  std::shared_ptr<const DynamicFilter> filter;
};

}  // namespace quern
