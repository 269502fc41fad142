// plan/aggregate_nodes.h: grouping and windows.
#pragma once

#include "quern/expr/aggregate_function.h"
#include "quern/plan/plan_node.h"

namespace quern {

struct AggregateCall {
  Column column;
  std::shared_ptr<const AggregateFunction> function;
  std::vector<ExprPtr> args;
  bool distinct = false;
  ExprPtr filter;  // Optional. The arguments are evaluated only for rows that pass.
  std::vector<SortKey> order_by;
};

/// Gives the keys, then `set_index` if there are grouping sets, then the aggregates. Without keys it gives one row,
/// even for no input, as does each empty grouping set. Without aggregates it is DISTINCT.
struct Aggregate final : PlanNodeOf<Aggregate> {
  std::vector<Assignment> keys;
  std::vector<AggregateCall> aggregates;
  /// Positions in `keys`, for each set; a key outside a row's set is NULL. Empty for a plain GROUP BY.
  std::vector<std::vector<size_t>> grouping_sets;
  Column set_index;  // INTEGER: which of the grouping sets a row belongs to.

  std::string name() const override { return "Aggregate"; }
  std::vector<std::string> details() const override;
  Schema derive_output() const override;
  void edit_expressions(const ExprEditor& edit) override;
};

struct FrameBound {
  enum class Kind : uint8_t { kUnboundedPreceding, kPreceding, kCurrentRow, kFollowing, kUnboundedFollowing };
  Kind kind = Kind::kCurrentRow;
  /// For kPreceding and kFollowing. ROWS and GROUPS: a BIGINT count. RANGE: the value at the frame's edge, such as
  /// `key - 5`, of the type of the one sort key.
  ExprPtr offset;
};

struct WindowFrame {
  enum class Unit : uint8_t { kRows, kRange, kGroups };
  enum class Exclude : uint8_t { kNothing, kCurrentRow, kGroup, kTies };
  Unit unit = Unit::kRange;
  FrameBound start{FrameBound::Kind::kUnboundedPreceding};
  FrameBound end;
  Exclude exclude = Exclude::kNothing;
};

struct WindowCall {
  AggregateCall call;                              // Its function is null if `function` is set.
  std::shared_ptr<const WindowFunction> function;  // For rank, lag and their like.
  WindowFrame frame;
  bool ignore_nulls = false;
};

/// Gives the input's columns, then one for each call, in no promised order of rows.
struct Window final : PlanNodeOf<Window> {
  std::vector<ExprPtr> partition_by;
  std::vector<SortKey> order_by;
  std::vector<WindowCall> calls;
  /// A hint, when every call ranks: rows that rank above this are dropped later, so the node may drop them.
  std::optional<uint64_t> max_rank;

  std::string name() const override { return "Window"; }
  std::vector<std::string> details() const override;
  Schema derive_output() const override;
  void edit_expressions(const ExprEditor& edit) override;
};

PlanPtr make_aggregate(PlanPtr input, std::vector<Assignment> keys, std::vector<AggregateCall> aggregates);

}  // namespace quern
