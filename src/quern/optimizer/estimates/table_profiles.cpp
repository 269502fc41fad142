#include "quern/optimizer/estimates/table_profiles.h"

#include <algorithm>
#include <cmath>

#include "quern/expr/evaluator.h"
#include "quern/optimizer/plans.h"
#include "quern/vector/compare.h"

namespace quern::optimizer {
namespace {

constexpr double kUnknownRows = 100000;
constexpr double kManyValues = 4000;
constexpr size_t kSampleSize = 1024;
/// To count values, a sample needs some that come up twice.
constexpr size_t kMaxCountedRows = 16384;
/// Statistics are trusted for a table that is scanned about as fast as it is sampled.
constexpr double kMinRowsToDoubt = 100000;

std::vector<size_t> fields_read_by(const Scan& scan, const Expr& predicate) {
  std::vector<size_t> fields;
  for (const ColumnId id : columns_of(predicate)) fields.push_back(field_of(scan, id));
  return fields;
}

}  // namespace

double TableProfiles::rows(const TableSource& source) {
  return std::max(1.0, source.estimated_rows().value_or(kUnknownRows));
}

ColumnEstimate TableProfiles::column(const Scan& scan, ColumnId id) {
  const auto [entry, is_new] = columns_.try_emplace({scan.source, field_of(scan, id)});
  if (is_new) entry->second = profile(entry->first);
  return entry->second;
}

ColumnEstimate TableProfiles::profile(const TableField& column) {
  const auto& [source, field] = column;
  const ColumnStatistics statistics = source->statistics(field);
  ColumnEstimate estimate{.null_fraction = std::clamp(statistics.null_fraction.value_or(0), 0.0, 0.999),
                          .origin = &column};
  std::optional<double> distinct = statistics.num_distinct;
  const std::optional<double> min = statistics.min ? as_number(*statistics.min) : std::nullopt;
  const std::optional<double> max = statistics.max ? as_number(*statistics.max) : std::nullopt;
  if (min && max && *min <= *max) {
    estimate.range = {*min, *max};
    const Type& type = statistics.min->type();
    const bool is_continuous = type.is_floating() || type.is_timestamp();
    const double num_steps = is_continuous ? HUGE_VAL : (*max - *min) * std::pow(10, type.scale()) + 1;
    // A source that counts in one place misses many values of a clustered column, and many rows tend to fill a range.
    const bool seems_full = distinct >= kManyValues && 2 * num_steps <= rows(*source);
    constexpr double kMaxStepsForRow = 16;
    if (!distinct && !is_continuous && num_steps > kMaxStepsForRow * rows(*source) && frequencies(column))
      distinct = frequencies(column)->distinct;
    distinct = seems_full ? num_steps : std::min(distinct.value_or(HUGE_VAL), num_steps);
  }
  if (!distinct && frequencies(column)) distinct = frequencies(column)->distinct;
  estimate.distinct = estimate.domain = std::clamp(distinct.value_or(std::pow(rows(*source), 0.8)), 1.0, rows(*source));
  estimate.is_key = estimate.domain > 0.9 * rows(*source);
  return estimate;
}

std::optional<Batch> TableProfiles::sample(const TableSourcePtr& source, const std::vector<size_t>& fields,
                                           size_t num_rows) {
  std::optional<Batch> batch = may_sample_ ? source->sample(fields, num_rows, factory_.pool()) : std::nullopt;
  if (batch && batch->size == 0) batch.reset();
  return batch;
}

const std::optional<Batch>& TableProfiles::small_sample(const TableSourcePtr& source,
                                                        const std::vector<size_t>& fields) {
  const auto [entry, is_new] = samples_.try_emplace({source, fields});
  if (is_new) entry->second = sample(source, fields, kSampleSize);
  return entry->second;
}

const std::optional<ValueFrequencies>& TableProfiles::frequencies(const TableField& column) {
  const auto [entry, is_new] = frequencies_.try_emplace(column);
  if (!is_new) return entry->second;
  const double num_rows = rows(*column.source);
  const auto size = static_cast<size_t>(std::clamp<double>(num_rows / 32, kSampleSize, kMaxCountedRows));
  if (const std::optional<Batch> batch = sample(column.source, {column.field}, size))
    entry->second = count_values(batch->columns.front(), num_rows, factory_.pool());
  return entry->second;
}

double TableProfiles::skewed_collision_rate(const ColumnEstimate& column) {
  if (column.origin == nullptr || column.is_key || rows(*column.origin->source) < kMinRowsToDoubt) return 0;
  const std::optional<ValueFrequencies>& counted = frequencies(*column.origin);
  return counted ? counted->collision_rate : 0;
}

bool TableProfiles::tests_lopsided_column(const Scan& scan, const Expr& filter) {
  const ExprPtr tested = tested_against_constants(filter);
  if (!tested || !tested->type.is_numeric() || rows(*scan.source) < kMinRowsToDoubt) return false;
  const ColumnSet read = columns_of(*tested);
  if (read.size() != 1) return false;
  const std::optional<Batch>& batch = small_sample(scan.source, {field_of(scan, *read.begin())});
  return batch && is_lopsided(*batch->columns.front());
}

std::vector<uint64_t> TableProfiles::test(const Scan& scan, const ExprPtr& predicate, const Batch& batch) const {
  Schema columns;
  for (const ColumnId id : columns_of(*predicate)) columns.push_back(column_in(scan.columns, id));
  std::vector<uint64_t> passed(bits::num_words(batch.size) + 8);
  Predicate(predicate, columns, factory_.options(), factory_.pool()).test(batch, passed.data());
  return passed;
}

double TableProfiles::popularity(const Scan& scan, ColumnId key, const ColumnEstimate& references) {
  constexpr double kMaxRowsToRead = 1 << 17;
  constexpr double kMinReferencesToKey = 16;
  if (references.origin == nullptr) return 1;
  const double num_rows = rows(*scan.source);
  const bool may_read =
      num_rows <= kMaxRowsToRead && kMinReferencesToKey * num_rows <= rows(*references.origin->source);
  if (selectivity(scan) > (may_read ? 0.5 : 0.02) || skewed_collision_rate(references) == 0) return 1;
  // The few keys may have their fair share of the references, or nearly all. This errs by the same factor either way.
  if (!may_read) return 1 / std::sqrt(std::max(selectivity(scan), 1 / num_rows));
  const ExprPtr predicate = make_and(scan.filters);
  std::vector<size_t> fields = fields_read_by(scan, *predicate);
  fields.push_back(field_of(scan, key));
  const std::optional<Batch> table = sample(scan.source, fields, static_cast<size_t>(num_rows));
  if (!table) return 1;
  std::vector<uint64_t> hashes(table->size);
  hash_rows(table->columns.back(), hashes.data(), factory_.pool());
  std::unordered_map<uint64_t, double> shares = frequencies(*references.origin)->frequent;
  double share = 0;
  bits::for_each(test(scan, predicate, *table).data(), table->size, [&](size_t row) {
    if (const auto found = shares.extract(hashes[row])) share += found.mapped();
  });
  return std::max(1.0, share / selectivity(scan));
}

std::optional<double> TableProfiles::sampled_selectivity(const Scan& scan, const Exprs& filters, double if_none_pass) {
  const ExprPtr predicate = make_and(filters);
  const std::optional<Batch>& batch = small_sample(scan.source, fields_read_by(scan, *predicate));
  if (!batch) return std::nullopt;
  const std::vector<uint64_t> passed = test(scan, predicate, *batch);
  const auto count = static_cast<double>(bits::count(passed.data(), batch->size));
  const auto size = static_cast<double>(batch->size);
  return count > 0 ? count / size : std::min(0.5 / size, if_none_pass);
}

double TableProfiles::selectivity(const Scan& scan) {
  if (scan.filters.empty()) return 1;
  const auto [entry, is_new] = selectivities_.try_emplace(make_and(scan.filters)->hash);
  if (!is_new) return entry->second;
  const ColumnLookup lookup = [&](ColumnId id) { return column(scan, id); };
  // Ranges are judged by statistics, since a sample may come from one end of a sorted column.
  Exprs ranges;
  Exprs others;
  Exprs lopsided;
  for (const ExprPtr& filter : scan.filters) {
    const bool is_range = is_range_test(*filter, lookup);
    const bool is_doubted = is_range && tests_lopsided_column(scan, *filter);
    (is_range && !is_doubted ? ranges : others).push_back(filter);
    if (is_doubted) lopsided.push_back(filter);
  }
  const std::optional<double> sampled =
      others.empty() ? 1 : sampled_selectivity(scan, others, optimizer::selectivity(lopsided, lookup));
  return entry->second =
             optimizer::selectivity(ranges, lookup) * (sampled ? *sampled : optimizer::selectivity(others, lookup));
}

}  // namespace quern::optimizer
