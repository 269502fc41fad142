// Puts a shared subplan in the place of its reads, where filters and joins can reach into it: always if it has one
// read, and otherwise if running it again is cheaper than keeping its rows.
#include <map>

#include "quern/optimizer/properties.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/optimizer/sharing/costs.h"

namespace quern::optimizer {
namespace {

/// Copies of copies grow exponentially, so only small subplans are copied.
constexpr size_t kMaxCopiedNodes = 24;

bool is_cheap_to_repeat(const PlanPtr& definition, size_t num_reads, Estimator& estimator) {
  size_t num_nodes = 0;
  const bool is_large = any_node(*definition, [&](const PlanNode& node) {
    const auto* values = node.as<Values>();
    num_nodes += values != nullptr ? values->rows.size() : 1;
    return num_nodes > kMaxCopiedNodes || node.as<Aggregate>();
  });
  if (is_large || !is_repeatable(*definition)) return false;
  if (!any_node(*definition, [](const PlanNode& node) { return node.as<Join>() != nullptr; })) return true;
  return static_cast<double>(num_reads - 1) * cost_to_run(definition, estimator) <
         cost_to_share(estimator.rows(definition), definition->output, num_reads);
}

class Inliner {
 public:
  Inliner(const PlanNode& plan, bool may_copy, const RuleContext& context) : context_(context), may_copy_(may_copy) {
    count_reads(plan, 0);
  }

  PlanPtr rewrite(const PlanPtr& plan) {
    if (const auto* with = plan->as<With>()) return rewrite_with(*with);
    if (const auto* read = plan->as<SharedRead>(); read != nullptr && subplans_[read->id].definition) {
      return expand(*read);
    }
    return map_inputs(plan, [&](const PlanPtr& input) { return rewrite(input); });
  }

 private:
  struct Subplan {
    size_t num_loops = 0;  // The recursions around its definition.
    size_t num_reads = 0;  // A read in a further loop counts as two.
    PlanPtr definition;    // Set if it is to be inlined.
  };

  void count_reads(const PlanNode& plan, size_t num_loops) {
    if (const auto* with = plan.as<With>()) {
      subplans_[with->id].num_loops = num_loops;
      count_reads(*plan.inputs[1], num_loops);
      if (subplans_[with->id].num_reads > 0) count_reads(*plan.inputs[0], num_loops);
    } else if (const auto* read = plan.as<SharedRead>()) {
      Subplan& subplan = subplans_[read->id];
      subplan.num_reads += num_loops > subplan.num_loops ? 2 : 1;
    } else {
      for (size_t i = 0; i < plan.inputs.size(); ++i)
        count_reads(*plan.inputs[i], num_loops + (plan.as<Recursive>() ? i : 0));
    }
  }

  PlanPtr rewrite_with(const With& with) {
    Subplan& subplan = subplans_[with.id];
    if (subplan.num_reads == 0) return rewrite(with.inputs[1]);
    PlanPtr definition = rewrite(with.inputs[0]);
    const bool stays =
        subplan.num_reads > 1 && !(may_copy_ && is_cheap_to_repeat(definition, subplan.num_reads, context_.estimator));
    if (with.must_materialize || stays) {
      context_.estimator.define(with.id, definition);
      return with.with_inputs({std::move(definition), rewrite(with.inputs[1])});
    }
    subplan.definition = std::move(definition);
    return rewrite(with.inputs[1]);
  }

  PlanPtr expand(const SharedRead& read) {
    const Subplan& subplan = subplans_[read.id];
    PlanPtr rows = subplan.num_reads == 1 ? subplan.definition : copy_with_new_ids(subplan.definition, context_.ids);
    std::vector<Assignment> assignments;
    for (size_t i = 0; i < read.columns.size(); ++i) {
      assignments.push_back({read.columns[i], make_column(rows->output[read.positions[i]])});
    }
    return make_project(std::move(rows), std::move(assignments));
  }

  const RuleContext& context_;
  bool may_copy_;
  std::map<SubplanId, Subplan> subplans_;
};

}  // namespace

PlanPtr inline_subplans(const PlanPtr& plan, const RuleContext& context) {
  return Inliner(*plan, false, context).rewrite(plan);
}

PlanPtr copy_cheap_subplans(const PlanPtr& plan, const RuleContext& context) {
  return Inliner(*plan, true, context).rewrite(plan);
}

}  // namespace quern::optimizer
