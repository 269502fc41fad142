// optimizer/estimates/table_profiles.h: what the statistics and samples of table sources say, asked for once each.
#pragma once

#include <map>

#include "quern/optimizer/estimates/column_estimate.h"
#include "quern/plan/source_nodes.h"

namespace quern::optimizer {

class TableProfiles {
 public:
  TableProfiles(const ExprFactory& factory, bool may_sample) : factory_(factory), may_sample_(may_sample) {}

  static double rows(const TableSource& source);
  /// Before the scan's filters.
  ColumnEstimate column(const Scan& scan, ColumnId id);
  /// The fraction of the source's rows that the scan gives.
  double selectivity(const Scan& scan);

 private:
  using FieldKey = std::pair<TableSourcePtr, size_t>;

  ColumnEstimate profile(const TableSourcePtr& source, size_t field);
  const std::optional<Batch>& sample(const TableSourcePtr& source, const std::vector<size_t>& fields);
  std::optional<double> sampled_selectivity(const Scan& scan, const Exprs& filters);
  std::optional<double> sampled_distinct(const TableSourcePtr& source, size_t field);

  const ExprFactory& factory_;
  bool may_sample_;
  std::map<FieldKey, ColumnEstimate> columns_;
  std::map<std::pair<TableSourcePtr, std::vector<size_t>>, std::optional<Batch>> samples_;
  std::map<uint64_t, double> selectivities_;  // By the hash of the filters, which names their columns.
};

}  // namespace quern::optimizer
