#include "quern/formats/columnar/promising_part.h"

#include <algorithm>
#include <vector>

#include "quern/formats/scan_filters.h"

namespace quern::columnar {

std::optional<Table> most_promising_part(const Table& table, const ScanRequest& request, const WantedEnd& end,
                                         MemoryPool& pool) {
  constexpr ptrdiff_t kLeastSkipped = 3;
  struct Candidate {
    const Part* part;
    Value best;
    Value worst;
  };
  if (std::ssize(table.known_parts()) <= kLeastSkipped) return std::nullopt;
  const ScanFilters filters(request);
  const size_t field = request.fields[position_of(request.columns, end.column)];
  std::vector<Candidate> candidates;
  for (const Part& part : table.known_parts()) {
    if (!table.may_pass(part, filters, pool)) continue;
    ColumnSummary summary = table.summarize(part, field, pool);
    if (!summary.min || !summary.max) continue;
    if (end.is_greatest) std::swap(summary.min, summary.max);
    candidates.push_back({&part, std::move(*summary.min), std::move(*summary.max)});
  }
  const auto is_better = [&](const Value& left, const Value& right) {
    return (end.is_greatest ? right.compare(left) : left.compare(right)) < 0;
  };
  const auto lead = std::ranges::min_element(candidates, is_better, &Candidate::best);
  const auto is_skipped = [&](const Candidate& other) {
    return is_better(end.is_one_value ? lead->best : lead->worst, other.best);
  };
  if (std::count_if(candidates.begin(), lead, is_skipped) < kLeastSkipped) return std::nullopt;
  return table.only(*lead->part);
}

}  // namespace quern::columnar
