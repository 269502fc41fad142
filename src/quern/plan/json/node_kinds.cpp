// The JSON form of each built-in kind of node. docs/plan-format.md lists the same.
#include "quern/plan/join_nodes.h"
#include "quern/plan/json/form.h"
#include "quern/plan/order_nodes.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/set_nodes.h"
#include "quern/plan/sorted_input_nodes.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/staged_aggregate_nodes.h"

namespace quern {
namespace {

constexpr std::string_view kJoinTypes[] = {"inner", "left", "right",      "full",       "single",
                                           "semi",  "anti", "right_semi", "right_anti", "mark"};
constexpr std::string_view kFrameUnits[] = {"rows", "range", "groups"};
constexpr std::string_view kExclusions[] = {"nothing", "current_row", "group", "ties"};
constexpr std::string_view kBoundKinds[] = {"unbounded_preceding", "preceding", "current_row", "following",
                                            "unbounded_following"};

void call_fields(Form& form, AggregateCall& call, std::shared_ptr<const WindowFunction>* window) {
  form.field("column", call.column);
  form.function(call, window);
  form.optional_field("distinct", call.distinct);
  form.optional_field("filter", call.filter);
  form.optional_field("order_by", call.order_by);
}

void scan_fields(Form& form, Scan& node) {
  form.source(node);
  form.field("columns", node.columns);
  form.field("fields", node.fields);
  form.optional_field("filters", node.filters);
}

void values_fields(Form& form, Values& node) {
  form.field("columns", node.columns);
  form.field("rows", node.rows);
}

void unnest_fields(Form& form, Unnest& node) {
  form.field("lists", node.lists);
  form.optional_field("ordinality", node.ordinality);
}

void aggregate_fields(Form& form, Aggregate& node) {
  form.optional_field("keys", node.keys);
  form.optional_field("aggregates", node.aggregates);
  form.optional_field("grouping_sets", node.grouping_sets);
  if (!node.grouping_sets.empty()) form.field("set_index", node.set_index);
}

/// The partial or the final one.
template <typename Node>
void aggregate_step_fields(Form& form, Node& node) {
  aggregate_fields(form, node.grouping);
  form.optional_field("states", node.states);
}

void streaming_aggregate_fields(Form& form, StreamingAggregate& node) { aggregate_fields(form, node.grouping); }

void window_fields(Form& form, Window& node) {
  form.optional_field("partition_by", node.partition_by);
  form.optional_field("order_by", node.order_by);
  form.field("calls", node.calls);
  form.optional_field("max_rank", node.max_rank);
}

void join_fields(Form& form, Join& node) {
  form.choice("type", node.type, kJoinTypes);
  form.field("conditions", node.conditions);
  form.optional_field("membership", node.membership);
  form.optional_field("keeps_order", node.keeps_order);
  if (node.type == JoinType::kMark) form.field("mark", node.mark);
}

void merge_join_fields(Form& form, MergeJoin& node) {
  form.choice("type", node.type, kJoinTypes);
  form.field("left_keys", node.left_keys);
  form.field("right_keys", node.right_keys);
  form.optional_field("condition", node.condition);
}

void as_of_join_fields(Form& form, AsOfJoin& node) {
  form.field("conditions", node.conditions);
  form.field("inequality", node.inequality);
  form.optional_field("keeps_unmatched", node.keeps_unmatched);
  form.optional_field("keeps_unpicked", node.keeps_unpicked);
}

void top_n_fields(Form& form, TopN& node) {
  form.field("keys", node.keys);
  form.field("count", node.count);
}

void limit_fields(Form& form, Limit& node) {
  form.optional_field("count", node.count);
  form.optional_field("offset", node.offset);
}

void with_fields(Form& form, With& node) {
  form.field("id", node.id);
  form.optional_field("label", node.label);
  form.optional_field("must_materialize", node.must_materialize);
}

void recursive_fields(Form& form, Recursive& node) {
  form.field("id", node.id);
  form.field("columns", node.columns);
  form.optional_field("distinct", node.distinct);
}

void shared_read_fields(Form& form, SharedRead& node) {
  form.field("id", node.id);
  form.field("columns", node.columns);
  form.field("positions", node.positions);
}

}  // namespace

void transfer(Form& form, Assignment& assignment) {
  form.object([&] {
    form.field("column", assignment.column);
    const ExprPtr& expr = assignment.expr;
    const bool passes_on = expr && expr->is_column() && expr->column.id == assignment.column.id &&
                           expr->column.name == assignment.column.name;
    form.member("value", /*is_required=*/false, !passes_on, [&] { form.item(assignment.expr); });
    if (form.is_reading() && !expr) assignment.expr = make_column(assignment.column);
  });
}

void transfer(Form& form, SortKey& key) {
  form.object([&] {
    form.field("value", key.expr);
    form.optional_field("descending", key.descending);
    form.optional_field("nulls_first", key.nulls_first);
  });
}

void transfer(Form& form, AggregateCall& call) {
  form.object([&] { call_fields(form, call, nullptr); });
}

void transfer(Form& form, WindowCall& call) {
  form.object([&] {
    call_fields(form, call.call, &call.function);
    form.optional_field("ignore_nulls", call.ignore_nulls);
    form.choice("unit", call.frame.unit, kFrameUnits);
    form.choice("start", call.frame.start.kind, kBoundKinds);
    form.optional_field("start_offset", call.frame.start.offset);
    form.choice("end", call.frame.end.kind, kBoundKinds);
    form.optional_field("end_offset", call.frame.end.offset);
    form.choice("exclude", call.frame.exclude, kExclusions);
  });
}

std::vector<NodeKind> built_in_node_kinds() {
  return {
      node_kind<Scan>("Scan", 0, scan_fields),
      node_kind<Values>("Values", 0, values_fields),
      node_kind<Filter>("Filter", 1, [](Form& form, Filter& node) { form.field("predicate", node.predicate); }),
      node_kind<Project>("Project", 1, [](Form& form, Project& node) { form.field("assignments", node.assignments); }),
      node_kind<Unnest>("Unnest", 1, unnest_fields),
      node_kind<Aggregate>("Aggregate", 1, aggregate_fields),
      node_kind<PartialAggregate>("PartialAggregate", 1, aggregate_step_fields<PartialAggregate>),
      node_kind<FinalAggregate>("FinalAggregate", 1, aggregate_step_fields<FinalAggregate>),
      node_kind<StreamingAggregate>("StreamingAggregate", 1, streaming_aggregate_fields),
      node_kind<Window>("Window", 1, window_fields),
      node_kind<Join>("Join", 2, join_fields),
      node_kind<MergeJoin>("MergeJoin", 2, merge_join_fields),
      node_kind<AsOfJoin>("AsOfJoin", 2, as_of_join_fields),
      node_kind<Sort>("Sort", 1, [](Form& form, Sort& node) { form.field("keys", node.keys); }),
      node_kind<TopN>("TopN", 1, top_n_fields),
      node_kind<Limit>("Limit", 1, limit_fields),
      node_kind<UnionAll>("UnionAll", NodeKind::kAnyInputs,
                          [](Form& form, UnionAll& node) { form.field("columns", node.columns); }),
      node_kind<With>("With", 2, with_fields),
      node_kind<Recursive>("Recursive", 2, recursive_fields),
      node_kind<SharedRead>("SharedRead", 0, shared_read_fields),
  };
}

}  // namespace quern
