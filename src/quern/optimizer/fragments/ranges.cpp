#include "quern/optimizer/fragments/ranges.h"

#include <algorithm>

#include "quern/base/utf8.h"

namespace quern::optimizer {
namespace {

/// What the tasks may read in all, and the busiest of them, if even shares of the splits are 1.
constexpr double kMaxTotal = 1.2;
constexpr double kMaxShare = 1.4;

bool is_less(const Value& left, const Value& right) { return left.compare(right) < 0; }

size_t task_of(const Value& key, const Borders& borders) {
  return std::upper_bound(borders.begin(), borders.end(), key, is_less) - borders.begin();
}

/// A writer may cut a bound in the middle of a character or of JSON, and a plan cannot hold that as a constant.
bool starts_with_broken_text(const SplitRange& range) {
  const Type& type = range.min.type();
  return type == TypeId::kJson ||
         (type.storage() == Storage::kString && type != TypeId::kBlob && !is_utf8(range.min.bytes()));
}

const Column& column_of(const ScanColumn& key) { return column_in(key.scan->output, key.column); }

}  // namespace

std::vector<uint64_t> balanced_bounds(const std::vector<SourceSplit>& splits, size_t num_tasks) {
  double bytes = 1;
  for (const SourceSplit& split : splits) bytes += static_cast<double>(split.bytes);
  std::vector<uint64_t> bounds = {0};
  double before = 0;
  for (const SourceSplit& split : splits) {
    const double middle = (before + static_cast<double>(split.bytes) / 2) / bytes;
    while (static_cast<double>(bounds.size()) <= middle * static_cast<double>(num_tasks))
      bounds.push_back(split.position);
    before += static_cast<double>(split.bytes);
  }
  bounds.resize(num_tasks + 1, UINT64_MAX);
  return bounds;
}

const std::vector<SplitRange>& KeyRanges::ranges_of(const ScanColumn& key) const {
  const auto [entry, is_new] = ranges_.try_emplace(key.column);
  const Type& type = column_of(key).type;
  if (is_new && !type.is_nested() && equal_means_identical(type)) {
    const Scan& scan = *key.scan->as<Scan>();
    entry->second = dynamic_cast<const DivisibleSource&>(*scan.source)
                        .ranges(splits_of_(scan), field_of(scan, key.column), factory_.pool());
    if (std::ranges::any_of(entry->second, starts_with_broken_text)) entry->second.clear();
  }
  return entry->second;
}

bool KeyRanges::suits(const Clustering& clustering, size_t num_tasks) const {
  if (clustering.scans.empty()) return true;
  if (std::ranges::any_of(clustering.scans, [&](const ScanColumn& key) { return ranges_of(key).empty(); }))
    return false;
  const Borders borders = borders_of(clustering, num_tasks);
  std::vector<double> loads(borders.size() + 1);
  double stored = 0;
  double read = 0;
  for (const ScanColumn& key : clustering.scans) {
    for (const auto& [split, min, max] : ranges_of(key)) stored += static_cast<double>(split.bytes);
  }
  for (const ScanColumn& key : clustering.scans) {
    for (const auto& [split, min, max] : ranges_of(key)) {
      for (size_t task = task_of(min, borders), last = task_of(max, borders); task <= last; ++task) {
        loads[task] += static_cast<double>(split.bytes);
        read += static_cast<double>(split.bytes);
      }
      if (read > kMaxTotal * stored) return false;
    }
  }
  return std::ranges::max(loads) * static_cast<double>(loads.size()) <= kMaxShare * stored;
}

Borders KeyRanges::borders_of(const Clustering& clustering, size_t num_tasks) const {
  if (clustering.borders) return *clustering.borders;
  std::vector<const SplitRange*> ranges;
  for (const ScanColumn& key : clustering.scans) {
    for (const SplitRange& range : ranges_of(key)) ranges.push_back(&range);
  }
  std::ranges::sort(ranges, is_less, &SplitRange::min);
  std::vector<SourceSplit> ranked;
  for (const SplitRange* range : ranges) ranked.push_back({ranked.size(), range->split.bytes});
  const std::vector<uint64_t> bounds = balanced_bounds(ranked, num_tasks);
  Borders borders;
  for (size_t task = 1; task < num_tasks; ++task)
    borders.push_back(ranges[std::min<uint64_t>(bounds[task], ranges.size() - 1)]->min);
  return borders;
}

std::vector<ScanShares::Share> KeyRanges::shares_of(const ScanColumn& key, const Borders& borders) const {
  std::vector<ScanShares::Share> shares(borders.size() + 1);
  for (const auto& [split, min, max] : ranges_of(key)) {
    for (size_t task = task_of(min, borders), last = task_of(max, borders); task <= last; ++task) {
      if (shares[task].end == 0) shares[task].begin = split.position;
      shares[task].end = split.position + 1;
    }
  }
  for (size_t i = 0; i < borders.size(); ++i) {
    const Exprs operands = {make_column(column_of(key)), make_constant(borders[i])};
    shares[i].filters.push_back(factory_.call(Role::kLess, operands));
    shares[i + 1].filters.push_back(factory_.call(Role::kGreaterEqual, operands));
  }
  return shares;
}

}  // namespace quern::optimizer
