// plan/join_nodes.h: joins. inputs[0] is the left side, which streams; inputs[1] is the right side, which is built.
#pragma once

#include "quern/plan/plan_node.h"

namespace quern {

enum class JoinType : uint8_t {
  kInner,  // These five give the left columns, then the right ones.
  kLeft,
  kRight,
  kFull,
  kSingle,     // As kLeft, but a second match for a left row is an error.
  kSemi,       // The left rows that have a match.
  kAnti,       // The left rows that have none.
  kRightSemi,  // The right rows that have a match.
  kRightAnti,  // The right rows that have none.
  kMark,       // The left rows, and a BOOLEAN that says whether each has a match.
};

struct Join final : PlanNodeOf<Join> {
  JoinType type = JoinType::kInner;
  /// Two rows match if all of these are TRUE. None makes a cross product.
  std::vector<ExprPtr> conditions;
  /// Optional, for kMark and kAnti: the three-valued test of IN or ANY. The mark is then its OR over the matching rows,
  /// so TRUE, FALSE or NULL, and an anti join keeps the rows whose mark would be FALSE.
  ExprPtr membership;
  Column mark;  // For kMark.
  /// Whether the right side reads columns of the left, and so stands for a run for each left row. Only kInner, kLeft,
  /// kSingle, kSemi, kAnti and kMark. The optimizer always removes it; the executor refuses it.
  bool is_dependent = false;
  /// Whether the rows come in the order of the left side, also if the join spills. Not for the types that keep right
  /// rows. With it, kLeft means kSingle.
  bool keeps_order = false;

  const PlanPtr& left() const { return inputs[0]; }
  const PlanPtr& right() const { return inputs[1]; }
  std::string name() const override { return "Join"; }
  std::vector<std::string> details() const override;
  Schema derive_output() const override;
  void edit_expressions(const ExprEditor& edit) override;
};

/// Pairs each left row with the nearest right row that matches it.
struct AsOfJoin final : PlanNodeOf<AsOfJoin> {
  std::vector<ExprPtr> conditions;  // Equalities between the sides.
  ExprPtr inequality;               // <, <=, > or >=, with the left side's operand first.
  bool keeps_unmatched = false;     // As a left join does.
  bool keeps_unpicked = false;      // The right rows that are the nearest of none, as a right join does.

  /// kInner, kLeft, kRight or kFull.
  JoinType type() const;
  std::string name() const override { return "AsOfJoin"; }
  std::vector<std::string> details() const override;
  Schema derive_output() const override;
  void edit_expressions(const ExprEditor& edit) override;
};

PlanPtr make_join(JoinType type, PlanPtr left, PlanPtr right, std::vector<ExprPtr> conditions);

/// An equality between an expression over the left side and one of the same type over the right.
struct JoinKey {
  ExprPtr left;
  ExprPtr right;
  bool nulls_match = false;  // IS NOT DISTINCT FROM.
};

/// The operands of an equality as a key, if one reads only the left side and the other only the right.
std::optional<JoinKey> as_join_key(const ExprPtr& first, const ExprPtr& second, const ColumnSet& left,
                                   const ColumnSet& right);

struct JoinConditions {
  std::vector<JoinKey> keys;
  std::vector<ExprPtr> residual;
};
JoinConditions split_join_conditions(const std::vector<ExprPtr>& conditions, const Schema& left, const Schema& right);

}  // namespace quern
