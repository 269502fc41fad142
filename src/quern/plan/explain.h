// plan/explain.h: a plan as an indented tree, for people to read.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "quern/plan/plan_node.h"

namespace quern {

/// More lines for a node, such as what it measured.
using PlanAnnotator = std::function<std::vector<std::string>(const PlanNode&)>;

std::string explain(const PlanNode& plan, const PlanAnnotator& annotate = {});

// Pieces of PlanNode::details().
std::string describe(const std::vector<ExprPtr>& exprs, std::string_view separator = ", ");
std::string describe(const std::vector<Assignment>& assignments);
std::string describe(const std::vector<SortKey>& keys);

}  // namespace quern
