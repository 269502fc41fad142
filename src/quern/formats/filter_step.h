// formats/filter_step.h: one filter of a scan as one driver runs it, with what it has cost and dropped so far.
#pragma once

#include "quern/base/backoff.h"
#include "quern/expr/evaluator.h"
#include "quern/formats/scan_filters.h"

namespace quern {

class FilterStep {
 public:
  /// Lifetime: the filter must outlive it.
  FilterStep(const ScanFilter& filter, const ScanRequest& request, MemoryPool& pool);

  const std::vector<size_t>& columns() const { return filter_->columns; }

  /// Whether to test the next `num_rows` rows. A dynamic filter is polled, and rests while it drops little.
  bool wants(size_t num_rows);

  /// Whether `column`, its only one, is best tested through its dictionary, if about `rows_to_come` more rows will be.
  bool tests_dictionary(const Vector& column, size_t rows_to_come) const;
  /// Tests each entry of the dictionary once, and then only the codes.
  void test_codes(const Vector& column, uint64_t* passed);
  /// `batch` is laid out as the request's columns; only columns() are read.
  void test_rows(const Batch& batch, uint64_t* passed);

  void record(size_t num_tested, size_t num_passed, int64_t nanos);
  /// The time that it takes to drop a row; 0 until it has run, so that it gets a turn.
  double rank() const;

 private:
  void test_flat(const VectorPtr& values, uint64_t* passed);

  const ScanFilter* filter_;
  MemoryPool* pool_;
  size_t num_columns_;
  ColumnFilterPtr values_filter_;
  std::unique_ptr<Predicate> predicate_;
  uint64_t version_ = 0;

  VectorPtr dictionary_;
  Buffer passed_entries_;

  // Recent batches count most.
  double num_dropped_ = 0;
  double nanos_ = 0;
  size_t rows_on_trial_ = 0;
  size_t passed_on_trial_ = 0;
  Backoff testing_{size_t{1} << 19};  // In rows.
};

}  // namespace quern
