#include "quern/optimizer/estimates/table_profiles.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "quern/expr/evaluator.h"
#include "quern/vector/compare.h"

namespace quern::optimizer {
namespace {

constexpr double kUnknownRows = 100000;
constexpr double kManyValues = 4000;
constexpr size_t kSampleSize = 1024;

}  // namespace

double TableProfiles::rows(const TableSource& source) {
  return std::max(1.0, source.estimated_rows().value_or(kUnknownRows));
}

ColumnEstimate TableProfiles::column(const Scan& scan, ColumnId id) {
  const FieldKey key{scan.source, scan.fields[position_of(scan.columns, id)]};
  const auto found = columns_.find(key);
  return found != columns_.end() ? found->second : columns_[key] = profile(key.first, key.second);
}

ColumnEstimate TableProfiles::profile(const TableSourcePtr& source, size_t field) {
  const ColumnStatistics statistics = source->statistics(field);
  ColumnEstimate estimate{.null_fraction = std::clamp(statistics.null_fraction.value_or(0), 0.0, 0.999)};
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
    distinct = seems_full ? num_steps : std::min(distinct.value_or(HUGE_VAL), num_steps);
  }
  if (!distinct) distinct = sampled_distinct(source, field);
  estimate.distinct = estimate.domain = std::clamp(distinct.value_or(std::pow(rows(*source), 0.8)), 1.0, rows(*source));
  estimate.is_key = estimate.domain > 0.9 * rows(*source);
  return estimate;
}

const std::optional<Batch>& TableProfiles::sample(const TableSourcePtr& source, const std::vector<size_t>& fields) {
  const auto [entry, is_new] = samples_.try_emplace({source, fields});
  std::optional<Batch>& batch = entry->second;
  if (is_new && may_sample_) batch = source->sample(fields, kSampleSize, factory_.pool());
  if (batch && batch->size == 0) batch.reset();
  return batch;
}

std::optional<double> TableProfiles::sampled_distinct(const TableSourcePtr& source, size_t field) {
  const std::optional<Batch>& batch = sample(source, {field});
  if (!batch) return std::nullopt;
  std::vector<uint64_t> hashes(batch->size);
  hash_rows(batch->columns.front(), hashes.data(), factory_.pool());
  const auto count_runs = [&] {
    double runs = 1;
    for (size_t i = 1; i < hashes.size(); ++i) runs += hashes[i] != hashes[i - 1] ? 1 : 0;
    return runs;
  };
  const double num_runs = count_runs();
  std::sort(hashes.begin(), hashes.end());
  const double seen = count_runs();
  const auto size = static_cast<double>(hashes.size());
  const double share = std::min(1.0, size / rows(*source));
  // Values that never come back are clustered, so the rest of the table holds others.
  if (seen > 1 && num_runs < 1.1 * seen) return seen / share;
  double seen_once = 0;
  for (size_t i = 0; i < hashes.size(); ++i) {
    const bool repeats = (i > 0 && hashes[i] == hashes[i - 1]) || (i + 1 < hashes.size() && hashes[i] == hashes[i + 1]);
    seen_once += repeats ? 0 : 1;
  }
  return seen / (1 - (1 - share) * seen_once / size);  // Haas and Stokes's first-order jackknife.
}

std::optional<double> TableProfiles::sampled_selectivity(const Scan& scan, const Exprs& filters) {
  const ExprPtr predicate = make_and(filters);
  Schema columns;
  std::vector<size_t> fields;
  for (const ColumnId id : columns_of(*predicate)) {
    const size_t position = position_of(scan.columns, id);
    columns.push_back(scan.columns[position]);
    fields.push_back(scan.fields[position]);
  }
  const std::optional<Batch>& batch = sample(scan.source, fields);
  if (!batch) return std::nullopt;
  std::vector<uint64_t> passed(bits::num_words(batch->size) + 8);
  Predicate(predicate, columns, factory_.options(), factory_.pool()).test(*batch, passed.data());
  return std::max(0.5, static_cast<double>(bits::count(passed.data(), batch->size))) / static_cast<double>(batch->size);
}

double TableProfiles::selectivity(const Scan& scan) {
  if (scan.filters.empty()) return 1;
  const auto [entry, is_new] = selectivities_.try_emplace(make_and(scan.filters)->hash);
  if (!is_new) return entry->second;
  const ColumnLookup lookup = [&](ColumnId id) { return column(scan, id); };
  // Ranges are judged by statistics, since a sample may come from one end of a sorted column.
  Exprs ranges;
  Exprs others;
  for (const ExprPtr& filter : scan.filters) (is_range_test(*filter, lookup) ? ranges : others).push_back(filter);
  const std::optional<double> sampled = others.empty() ? 1 : sampled_selectivity(scan, others);
  return entry->second =
             optimizer::selectivity(ranges, lookup) * (sampled ? *sampled : optimizer::selectivity(others, lookup));
}

}  // namespace quern::optimizer
