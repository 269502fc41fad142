// optimizer/sharing/fusion.h: one plan that does the work of several of the same shape.
//
// They may differ in the columns that they give and, where no group-by lies above, in the filters of their scans.
#pragma once

#include <map>
#include <optional>

#include "quern/optimizer/plans.h"

namespace quern::optimizer {

/// How to get one of the plans from the fused one.
struct FusedMember {
  Substitution columns;
  Exprs filters;  // They cannot fail.
};

struct Fusion {
  PlanPtr plan;  // All of its columns are new.
  std::vector<FusedMember> members;
};

/// Nullopt if their shapes differ. Holds only for plans without shared reads, outer references or volatile calls.
std::optional<Fusion> fuse(const std::vector<PlanPtr>& plans, const RuleContext& context);

/// A plan with the given columns, which are those of the member, that reads the fused plan as subplan `id`.
PlanPtr read_member(SubplanId id, const Schema& fused, const FusedMember& member, const Schema& columns,
                    ColumnIds& ids);

using Replacements = std::map<const PlanNode*, PlanPtr>;
PlanPtr replace_nodes(const PlanPtr& plan, const Replacements& replacements);

}  // namespace quern::optimizer
