// The steps of PlanBuilder for fragments and for sorted input.
#include <string_view>
#include <utility>

#include "quern/base/sequences.h"
#include "quern/plan/plan_builder.h"
#include "quern/plan/sorted_input_nodes.h"
#include "quern/plan/staged_aggregate_nodes.h"

namespace quern {
namespace {

/// What PlanBuilder::aggregate() made, unless it had to put a projection on top.
const Aggregate& plain_aggregate(const PlanNode& plan, std::string_view step) {
  if (const auto* aggregate = plan.as<Aggregate>()) return *aggregate;
  fail(ErrorCode::kNotSupported,
       "{} takes no measure that its dialect computes by a formula; aggregate the formula's parts, and project after",
       step);
}

}  // namespace

PlanBuilder PlanBuilder::streaming_aggregate(const std::vector<std::string>& keys,
                                             const std::vector<Measure>& measures) const {
  const PlanPtr plan = aggregate(keys, measures).plan_;
  const Aggregate& plain = plain_aggregate(*plan, "streaming_aggregate");
  StreamingAggregate node;
  node.inputs = {plan_};
  node.grouping.keys = plain.keys;
  node.grouping.aggregates = plain.aggregates;
  return then(make_plan(std::move(node)));
}

PlanBuilder PlanBuilder::merge_join(JoinType type, const PlanBuilder& right, const std::vector<Term>& left_keys,
                                    const std::vector<OrderTerm>& right_keys,
                                    const std::optional<Term>& condition) const {
  if (left_keys.size() != right_keys.size())
    fail(ErrorCode::kBinder, "the sides of a merge join have {} and {} keys", left_keys.size(), right_keys.size());
  const ExprFactory& factory = context_->factory;
  MergeJoin node;
  node.inputs = {plan_, right.plan_};
  node.type = type;
  node.left_keys = resolve_all(left_keys, columns(), factory);
  node.right_keys = right.sort_keys(right_keys);
  for (size_t i = 0; i < left_keys.size(); ++i) {
    const Type common = factory.common_type({node.left_keys[i], node.right_keys[i].expr}, "a merge join");
    node.left_keys[i] = factory.cast(node.left_keys[i], common);
    node.right_keys[i].expr = factory.cast(node.right_keys[i].expr, common);
  }
  const Schema both = concatenate(columns(), right.columns());
  if (condition) node.condition = resolve_condition(*condition, both, factory);
  return then(make_plan(std::move(node)));
}

PlanBuilder PlanBuilder::exchange(PlanContext& context, const Schema& sent, PageFormatPtr format,
                                  std::shared_ptr<PageInbox> inbox, const std::vector<OrderTerm>& order) {
  Exchange node;
  for (const Column& column : sent) node.columns.push_back(context.ids.make(column.type, column.name));
  node.format = std::move(format);
  node.inbox = std::move(inbox);
  node.order = PlanBuilder(context, make_plan(node)).sort_keys(order);
  return {context, make_plan(std::move(node))};
}

PlanBuilder PlanBuilder::hash_output(const std::vector<Term>& keys, size_t num_partitions, PageFormatPtr format) const {
  return then(make_partitioned_output(plan_, PartitionedOutput::Kind::kHash,
                                      resolve_all(keys, columns(), context_->factory), num_partitions,
                                      std::move(format), context_->ids));
}

PlanBuilder PlanBuilder::broadcast_output(size_t num_partitions, PageFormatPtr format) const {
  return then(make_partitioned_output(plan_, PartitionedOutput::Kind::kBroadcast, {}, num_partitions, std::move(format),
                                      context_->ids));
}

PlanBuilder PlanBuilder::gather_output(PageFormatPtr format) const {
  return then(
      make_partitioned_output(plan_, PartitionedOutput::Kind::kGather, {}, 1, std::move(format), context_->ids));
}

PlanBuilder PlanBuilder::local_exchange(const std::vector<Term>& keys, size_t num_partitions) const {
  LocalExchange node;
  node.inputs = {plan_};
  node.keys = resolve_all(keys, columns(), context_->factory);
  node.num_partitions = num_partitions;
  return then(make_plan(std::move(node)));
}

PlanBuilder PlanBuilder::partial_aggregate(const std::vector<std::string>& keys,
                                           const std::vector<Measure>& measures) const {
  const PlanPtr plan = aggregate(keys, measures).plan_;
  return then(make_partial_aggregate(plain_aggregate(*plan, "partial_aggregate"), context_->ids));
}

PlanBuilder PlanBuilder::final_aggregate(const PlanBuilder& partial) const {
  const auto* node = partial.plan_->as<PartialAggregate>();
  if (node == nullptr)
    fail(ErrorCode::kBinder, "a final aggregate follows a partial one, not {}", partial.plan_->name());
  return then(make_final_aggregate(plan_, *node));
}

}  // namespace quern
