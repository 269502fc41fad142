// Puts a shared subplan in the place of its reads, where filters and joins can reach into it: always if it has one
// read, and otherwise if running it again is cheaper than keeping its rows.
#include <map>

#include "quern/optimizer/properties.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

/// Copies of copies grow exponentially, so only small subplans are copied.
constexpr size_t kMaxCopiedNodes = 24;

bool is_cheap_to_repeat(const PlanNode& definition) {
  size_t num_nodes = 0;
  const bool is_costly = any_node(definition, [&](const PlanNode& node) {
    const auto* values = node.as<Values>();
    num_nodes += values != nullptr ? values->rows.size() : 1;
    return num_nodes > kMaxCopiedNodes || node.as<Aggregate>() || node.as<Join>();
  });
  return !is_costly && is_repeatable(definition);
}

class Inliner {
 public:
  Inliner(const PlanNode& plan, ColumnIds& ids) : ids_(ids) { count_reads(plan, 0); }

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
    if (with.must_materialize || (subplan.num_reads > 1 && !is_cheap_to_repeat(*definition))) {
      return with.with_inputs({std::move(definition), rewrite(with.inputs[1])});
    }
    subplan.definition = std::move(definition);
    return rewrite(with.inputs[1]);
  }

  PlanPtr expand(const SharedRead& read) {
    const Subplan& subplan = subplans_[read.id];
    PlanPtr rows = subplan.num_reads == 1 ? subplan.definition : copy_with_new_ids(subplan.definition, ids_);
    std::vector<Assignment> assignments;
    for (size_t i = 0; i < read.columns.size(); ++i) {
      assignments.push_back({read.columns[i], make_column(rows->output[read.positions[i]])});
    }
    return make_project(std::move(rows), std::move(assignments));
  }

  ColumnIds& ids_;
  std::map<SubplanId, Subplan> subplans_;
};

}  // namespace

PlanPtr inline_subplans(const PlanPtr& plan, const RuleContext& context) {
  return Inliner(*plan, context.ids).rewrite(plan);
}

}  // namespace quern::optimizer
