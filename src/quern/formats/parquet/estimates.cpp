#include "quern/formats/parquet/estimates.h"

#include <algorithm>
#include <cmath>

#include "quern/formats/parquet/statistics.h"
#include "quern/formats/parquet/value_decoder.h"

namespace quern::parquet {
namespace {

/// The size of a dictionary at which writers commonly stop adding to it.
constexpr size_t kFullDictionaryBytes = 1'000'000;
constexpr size_t kMaxSampledGroups = 4;
/// A sample reads no more than this share of a table's row groups, but at least one.
constexpr size_t kGroupsPerSampledGroup = 64;
constexpr size_t kSampledSpan = 16'384;

/// The number of distinct values in a row group, as its statistics or its dictionary give it.
std::optional<double> count_distinct(const Table& table, const RowGroup& row_group, size_t field, MemoryPool& pool) {
  const SchemaNode* column = table.stored_column(row_group.file, field);
  if (column == nullptr || column->type.is_nested()) return std::nullopt;
  const Footer& footer = *table.footers()[row_group.file];
  const Leaf& leaf = footer.schema.leaves[column->first_leaf];
  const ColumnChunk& chunk = footer.chunk(row_group.index, column->first_leaf);
  if (const std::optional<uint64_t> stated = read_statistics(leaf, chunk).num_distinct; stated > 0) return *stated;
  try {
    ReadContext context(pool);
    table.open_file(row_group.file, context);
    PageReader pages(context, leaf, chunk);
    pages.next();
    if (!pages.dictionary() || pages.dictionary()->uncompressed_size >= kFullDictionaryBytes) return std::nullopt;
    return pages.dictionary()->num_values;
  } catch (const Error&) {
    return std::nullopt;  // The scan reports it, if it needs that page.
  }
}

/// The size of a set, up to `most`, from which `num_drawn` uniform draws give `num_seen` distinct values.
double estimate_population(double num_seen, double num_drawn, double most) {
  double low = num_seen;
  double high = most;
  for (int step = 0; step < 30; ++step) {
    const double middle = std::sqrt(low * high);
    (-middle * std::expm1(-num_drawn / middle) < num_seen ? low : high) = middle;
  }
  return low;
}

std::optional<double> null_fraction(const Table& table, size_t field) {
  double num_nulls = 0;
  for (const RowGroup& row_group : table.row_groups()) {
    const SchemaNode* column = table.stored_column(row_group.file, field);
    if (column == nullptr || column->type.is_nested()) return std::nullopt;
    const Footer& footer = *table.footers()[row_group.file];
    const std::optional<uint64_t> count =
        read_statistics(footer.schema.leaves[column->first_leaf], footer.chunk(row_group.index, column->first_leaf))
            .num_nulls;
    if (!count) return std::nullopt;
    num_nulls += static_cast<double>(*count);
  }
  return num_nulls / static_cast<double>(table.num_rows());
}

struct Extent {
  std::optional<Value> min;
  std::optional<Value> max;
  bool may_have_nulls = false;
  bool is_rising = true;  // Whether each row group starts where the one before ends, or later.
};

Extent find_extent(const Table& table, size_t field, MemoryPool& pool) {
  Extent extent;
  for (const RowGroup& row_group : table.row_groups()) {
    ColumnSummary summary = table.summarize(row_group, field, pool);
    extent.may_have_nulls |= summary.may_have_nulls;
    if (!summary.may_have_values) continue;
    if (!summary.min || !summary.max) return {.may_have_nulls = true, .is_rising = false};
    extent.is_rising &=
        !extent.max || (summary.min->compare(*extent.max) >= 0 && summary.max->compare(*extent.max) > 0);
    if (!extent.min || summary.min->compare(*extent.min) < 0) extent.min = std::move(summary.min);
    if (!extent.max || summary.max->compare(*extent.max) > 0) extent.max = std::move(summary.max);
  }
  return extent;
}

Batch read_sample(const Table& table, const std::vector<size_t>& fields, size_t num_rows, MemoryPool& pool) {
  const std::vector<RowGroup>& row_groups = table.row_groups();
  const size_t num_groups = std::clamp<size_t>(row_groups.size() / kGroupsPerSampledGroup, 1, kMaxSampledGroups);
  ReadContext context(pool);
  Batch sample;
  std::vector<std::vector<VectorPtr>> pieces(fields.size());
  for (size_t i = 0; i < num_groups; ++i) {
    const RowGroup& row_group = row_groups[(2 * i + 1) * (row_groups.size() - 1) / (2 * num_groups)];
    // A small table is covered whole, since it is often sorted by the columns that are filtered.
    const size_t span = row_groups.size() == 1 && row_group.num_rows <= 8 * kSampledSpan
                            ? row_group.num_rows
                            : std::min<uint64_t>(row_group.num_rows, kSampledSpan);
    PoolArray<uint32_t> rows(pool, std::clamp<size_t>(num_rows / num_groups, 1, span));
    for (size_t row = 0; row < rows.size(); ++row) {
      // A random row of each stretch, as even steps could fall in with a pattern of the data.
      const size_t begin = row * span / rows.size();
      rows[row] = static_cast<uint32_t>(begin + hash_word(row) % ((row + 1) * span / rows.size() - begin));
    }
    for (size_t column = 0; column < fields.size(); ++column) {
      const RowSelection selection{0, span, Rows(rows.data(), rows.size())};
      pieces[column].push_back(
          look_up_values(table.make_reader(row_group, fields[column], context)->read(selection), pool));
    }
    sample.size += rows.size();
  }
  for (size_t column = 0; column < fields.size(); ++column) {
    sample.columns.push_back(concatenate(table.fields()[fields[column]].type, pieces[column], pool));
  }
  return sample;
}

}  // namespace

ColumnStatistics estimate_column(const Table& table, size_t field, MemoryPool& pool) {
  if (table.row_groups().empty()) return {};
  Extent extent = find_extent(table, field, pool);
  ColumnStatistics statistics{std::move(extent.min), std::move(extent.max)};
  statistics.null_fraction = extent.may_have_nulls ? null_fraction(table, field) : 0;
  const RowGroup& first = table.row_groups().front();
  if (const std::optional<double> seen = count_distinct(table, first, field, pool); seen > 0) {
    const double most = *seen * static_cast<double>(table.num_rows()) / static_cast<double>(first.num_rows);
    statistics.num_distinct =
        extent.is_rising ? most : estimate_population(*seen, static_cast<double>(first.num_rows), most);
  }
  return statistics;
}

std::optional<Batch> sample_rows(const Table& table, const std::vector<size_t>& fields, size_t num_rows,
                                 MemoryPool& pool) {
  if (table.row_groups().empty()) return std::nullopt;
  try {
    return read_sample(table, fields, num_rows, pool);
  } catch (const Error&) {
    return std::nullopt;  // The scan reports it, if it needs those rows.
  }
}

}  // namespace quern::parquet
