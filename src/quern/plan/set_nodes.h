// plan/set_nodes.h: unions, shared subplans and recursion. They take their inputs' columns by position.
//
// A shared subplan is written once, under a With, and named by its readers, so that rules can walk a plan as a tree.
#pragma once

#include "quern/plan/plan_node.h"

namespace quern {

/// The rows of each input in turn. Every input has the types of `columns`.
struct UnionAll final : PlanNodeOf<UnionAll> {
  Schema columns;

  std::string name() const override { return "UnionAll"; }
  Schema derive_output() const override;
};

/// Unique in a plan. Taking it from ColumnIds ensures that.
using SubplanId = uint32_t;

/// Runs inputs[0] once, for the SharedReads inside inputs[1], and gives the rows of inputs[1].
struct With final : PlanNodeOf<With> {
  SubplanId id = 0;
  std::string label;
  bool must_materialize = false;  // If not, the optimizer may put copies in place of the reads.

  std::string name() const override { return "With"; }
  std::vector<std::string> details() const override;
  Schema derive_output() const override;
};

/// Gives the rows of inputs[0], then runs inputs[1] again and again until it gives none. A SharedRead of `id` inside
/// inputs[1] sees the rows of the round before. Both inputs have the types of `columns`.
struct Recursive final : PlanNodeOf<Recursive> {
  SubplanId id = 0;
  Schema columns;
  bool distinct = false;  // UNION: drop rows that were given before.

  std::string name() const override { return "Recursive"; }
  std::vector<std::string> details() const override;
  Schema derive_output() const override;
};

/// The rows of the With or Recursive above it that has the id.
struct SharedRead final : PlanNodeOf<SharedRead> {
  SubplanId id = 0;
  Schema columns;
  std::vector<size_t> positions;  // The subplan's column behind each column.

  std::string name() const override { return "SharedRead"; }
  std::vector<std::string> details() const override;
  Schema derive_output() const override;
};

PlanPtr make_union_all(std::vector<PlanPtr> inputs, Schema columns);

}  // namespace quern
