// optimizer/estimates/estimator.h: guesses how many rows plans give, and what their columns hold.
//
// No answer depends on a guess. Each is made when first asked for, and kept, along with the node that it is about.
#pragma once

#include <map>
#include <unordered_map>

#include "quern/optimizer/estimates/table_profiles.h"
#include "quern/optimizer/plans.h"

namespace quern::optimizer {

class Estimator {
 public:
  Estimator(const ExprFactory& factory, bool may_sample) : tables_(factory, may_sample) {}

  /// Needed before a question about a part of a plan that reads the subplan from above itself.
  void define(SubplanId id, PlanPtr definition);

  /// At least 1.
  double rows(const PlanPtr& plan);
  ColumnEstimate column(const PlanPtr& plan, ColumnId id);
  ColumnEstimate expression(const PlanPtr& plan, const Expr& expr);
  /// The distinct combinations of the keys.
  double groups(const PlanPtr& plan, const Exprs& keys);
  /// The rows that a join gives for each left row. Not for the types that favour the right side.
  double fanout(const Join& join);
  /// The rows of the largest table that the plan reads, before any filter.
  double table_rows(const PlanPtr& plan);

  /// The share of all pairs of rows that an equality keeps, if both keys have some very frequent values; otherwise 0.
  double skewed_selectivity(const ColumnEstimate& left, const ColumnEstimate& right);
  double popularity(const Scan& scan, ColumnId key, const ColumnEstimate& references) {
    return tables_.popularity(scan, key, references);
  }

  /// Records an estimate in each node.
  PlanPtr annotate(const PlanPtr& plan);

 private:
  struct Entry {
    double rows = 0;
    double table_rows = 0;
    std::map<ColumnId, ColumnEstimate> columns;
  };
  struct Matches {
    double per_left_row = 0;
    double left_fraction = 0;  // The rows that have any.
  };

  ColumnLookup inputs_of(const PlanNode& node);
  double derive_rows(const PlanNode& node);
  double filter_rows(const Filter& filter);
  double aggregate_rows(const Aggregate& aggregate);
  double join_rows(const Join& join);
  Matches matches(const Join& join);
  ColumnEstimate derive_column(const PlanPtr& plan, ColumnId id);
  ColumnEstimate union_column(const PlanNode& node, size_t position);
  /// Whether the rows of the side seem to have several matches each.
  bool repeats_rows(const Join& join, size_t side);
  ColumnEstimate join_column(const PlanPtr& plan, const Join& join, ColumnId id);

  TableProfiles tables_;
  std::unordered_map<PlanPtr, Entry> entries_;
  std::unordered_map<SubplanId, PlanPtr> subplans_;
};

/// The divisor for an equality on several keys, from those for each. Together they seldom take more values than the
/// smaller table has rows, since they mostly are its key.
double composite_divisor(double product, double largest, double smaller_table_rows);

/// About the bytes that a value takes in a hash table.
double width_of(const Type& type);
double width_of(const Schema& columns);

}  // namespace quern::optimizer
