#include "quern/formats/filter_step.h"

#include <algorithm>

#include "quern/formats/column_reader.h"
#include "quern/formats/kernels.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// A dynamic filter that passes more than this share of a trial's rows rests for a while.
constexpr double kUselessPassRate = 0.8;
constexpr size_t kTrialRows = size_t{1} << 14;

constexpr double kDecay = 0.9;

}  // namespace

FilterStep::FilterStep(const ScanFilter& filter, const ScanRequest& request, MemoryPool& pool)
    : filter_(&filter), pool_(&pool), num_columns_(request.columns.size()), values_filter_(filter.range) {
  if (filter.condition) predicate_ = std::make_unique<Predicate>(filter.condition, request.columns, request.eval, pool);
}

bool FilterStep::wants(size_t num_rows) {
  if (!filter_->dynamic) return true;
  if (!testing_.is_due(num_rows)) return false;
  if (const uint64_t version = filter_->dynamic->version(); version != version_) {
    version_ = version;
    values_filter_ = filter_->dynamic->current();
    dictionary_ = nullptr;
  }
  return values_filter_ != nullptr;
}

bool FilterStep::tests_dictionary(const Vector& column, size_t rows_to_come) const {
  if (columns().size() != 1 || !column.is_dictionary()) return false;
  return column.base() == dictionary_ || column.base()->size() <= rows_to_come / 2;
}

void FilterStep::test_codes(const Vector& column, uint64_t* passed) {
  if (column.base() != dictionary_) {
    passed_entries_ = Buffer::of<uint64_t>(bits::num_words(column.base()->size()), *pool_);
    test_flat(column.base(), passed_entries_.as<uint64_t>());
    dictionary_ = column.base();
  }
  kernels::test_codes(column.indices(), column.size(), passed_entries_.as<uint64_t>(), dictionary_->size(), passed);
}

void FilterStep::test_rows(const Batch& batch, uint64_t* passed) {
  if (predicate_) return predicate_->test(batch, passed);
  test_flat(flatten(look_up_values(batch.columns[columns().front()], *pool_), *pool_), passed);
}

void FilterStep::test_flat(const VectorPtr& values, uint64_t* passed) {
  if (!predicate_) return values_filter_->test(*values, passed, *pool_);
  Batch batch{values->size(), std::vector<VectorPtr>(num_columns_)};
  batch.columns[columns().front()] = values;
  predicate_->test(batch, passed);
}

void FilterStep::record(size_t num_tested, size_t num_passed, int64_t nanos) {
  num_dropped_ = num_dropped_ * kDecay + static_cast<double>(num_tested - num_passed);
  nanos_ = nanos_ * kDecay + static_cast<double>(nanos);
  rows_on_trial_ += num_tested;
  passed_on_trial_ += num_passed;
  if (rows_on_trial_ < kTrialRows) return;
  if (static_cast<double>(passed_on_trial_) > kUselessPassRate * static_cast<double>(rows_on_trial_))
    testing_.note_failure();
  rows_on_trial_ = passed_on_trial_ = 0;
}

double FilterStep::rank() const { return nanos_ / (num_dropped_ + 1); }

}  // namespace quern
