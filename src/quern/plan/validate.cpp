#include "quern/plan/validate.h"

#include <algorithm>
#include <map>

#include "quern/connector/divisible_source.h"
#include "quern/plan/exchange_nodes.h"
#include "quern/plan/join_types.h"
#include "quern/plan/order_nodes.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/set_nodes.h"
#include "quern/plan/sorted_input_nodes.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/staged_aggregate_nodes.h"

namespace quern {
namespace {

using Subplans = std::map<SubplanId, const Schema*>;

/// Checks one node, whose inputs are valid.
class NodeCheck {
 public:
  NodeCheck(const PlanNode& node, const Subplans& subplans, const PlaceOfNode& place_of)
      : node_(node), subplans_(subplans), place_of_(place_of) {}

  [[gnu::noinline]] void run() {
    for (const PlanPtr& input : node_.inputs) {
      for (const Column& column : input->output) {
        const auto [entry, is_new] = visible_.emplace(column.id, std::pair(&column.type, &input));
        require(is_new || entry->second.second == &input || !is<Join, AsOfJoin, MergeJoin>(),
                "both sides give the column \"{}\"; make each from its own source", column.name);
      }
    }
    if (const auto* scan = node_.as<Scan>()) check_scan(*scan);
    if (is<Exchange>()) {
      for (const Column& column : node_.output) visible_[column.id] = {&column.type, nullptr};
    }
    node_.for_each_expression([&](const ExprPtr& expr) { check_columns(*expr, columns_of(*expr)); });
    check_kind();
    check_exchange_kind();
    check_staged_kind();
    check_new_columns();
    require(ids_of(node_.output) == ids_of(node_.derive_output()),
            "its output is out of date; finish it with make_plan");
  }

  void check_before_inputs() const {
    const size_t count = node_.inputs.size();
    require(std::ranges::count(node_.inputs, nullptr) == 0, "an input is null");
    if (is<Scan, Values, SharedRead, Exchange>()) require(count == 0, "it takes no input");
    if (is<Join, AsOfJoin, MergeJoin, With, Recursive>()) require(count == 2, "it needs two inputs, not {}", count);
    if (is<Filter, Project, Unnest, Aggregate, Window, Sort, TopN, Limit, PartialAggregate, FinalAggregate,
           StreamingAggregate, PartitionedOutput, LocalExchange, ScanShares>())
      require(count == 1, "it needs one input, not {}", count);
    if (is<With, Recursive>()) {
      const SubplanId id = is<With>() ? node_.as<With>()->id : node_.as<Recursive>()->id;
      require(!subplans_.contains(id), "a subplan above it has the id {} too", id);
    }
  }

 private:
  template <typename... Nodes>
  bool is() const {
    return ((node_.as<Nodes>() != nullptr) || ...);
  }

  template <typename... Args>
  void require(bool holds, fmt::format_string<Args...> message, Args&&... args) const {
    if (!holds)
      fail(ErrorCode::kInvalidInput, "the plan's {}{} is not valid: {}", node_.name(),
           place_of_ ? place_of_(node_) : "", fmt::format(message, std::forward<Args>(args)...));
  }

  /// `free` leaves out the parameters of lambdas.
  void check_columns(const Expr& expr, const ColumnSet& free) const {
    for (const ExprPtr& arg : expr.args) check_columns(*arg, free);
    if (!expr.is_column() || !free.contains(expr.column.id)) return;
    const auto found = visible_.find(expr.column.id);
    require(found != visible_.end(), "no input gives the column \"{}\"", expr.column.name);
    check_type(expr.column, *found->second.first);
  }

  void check_type(const Column& column, const Type& given) const {
    require(column.type == given, "the column \"{}\" is {} but is given {}", column.name, column.type.to_string(),
            given.to_string());
  }

  void check_types(const Schema& columns, const Schema& given) const {
    require(columns.size() == given.size(), "it has {} columns but is given {}", columns.size(), given.size());
    for (size_t i = 0; i < columns.size(); ++i) check_type(columns[i], given[i].type);
  }

  void check_conditions(const std::vector<ExprPtr>& conditions) const {
    for (const ExprPtr& condition : conditions)
      require(condition && condition->type == TypeId::kBoolean, "a condition is not BOOLEAN");
  }

  void check_assignments(const std::vector<Assignment>& assignments) const {
    for (const auto& [column, expr] : assignments) {
      require(expr != nullptr, "the column \"{}\" has no expression", column.name);
      check_type(column, expr->type);
    }
  }

  void check_call(const AggregateCall& call) const {
    require(call.function != nullptr, "the column \"{}\" has no function", call.column.name);
    check_type(call.column, call.function->type);
    if (call.filter) check_conditions({call.filter});
  }

  void check_scan(const Scan& scan) {
    require(scan.source && scan.fields.size() == scan.columns.size(), "it needs a source, and a field for each column");
    for (size_t i = 0; i < scan.columns.size(); ++i) {
      require(scan.fields[i] < scan.source->fields().size(), "its source has no field {}", scan.fields[i]);
      check_type(scan.columns[i], scan.source->fields()[scan.fields[i]].type);
      visible_[scan.columns[i].id] = {&scan.columns[i].type, nullptr};
    }
    check_conditions(scan.filters);
    for (const ExprPtr& filter : scan.filters)
      require(!filter->can_fail && !filter->is_volatile, "a filter that can fail or is volatile needs a Filter node");
  }

  /// An id stands for one value, so a node that computes a column gives it a new one.
  void check_new_columns() const {
    ColumnSet made;
    const auto check_new = [&](const Column& column) {
      const bool is_new = made.insert(column.id).second && (node_.inputs.empty() || !visible_.contains(column.id));
      require(is_new, "the column \"{}\" has the id of another", column.name);
    };
    const auto check_computed = [&](const std::vector<Assignment>& assignments) {
      std::map<ColumnId, const Expr*> values;
      for (const auto& [column, expr] : assignments) {
        if (expr->is_column() && expr->column.id == column.id) continue;
        const auto [earlier, is_first] = values.emplace(column.id, expr.get());
        if (is_first || !same_expr(*earlier->second, *expr)) check_new(column);
      }
    };
    if (const auto* project = node_.as<Project>()) return check_computed(project->assignments);
    size_t num_kept = 0;
    if (const auto* aggregate = node_.as<Aggregate>()) {
      check_computed(aggregate->keys);
      num_kept = aggregate->keys.size();
    } else if (is<Unnest, Window>() || (is<Join>() && node_.as<Join>()->type == JoinType::kMark)) {
      num_kept = node_.input()->output.size();
    } else if (!is<Scan, Values, SharedRead>()) {
      return;
    }
    for (size_t i = num_kept; i < node_.output.size(); ++i) check_new(node_.output[i]);
  }

  void check_join(const Join& join) const {
    check_conditions(join.conditions);
    require(!join.is_dependent, "a dependent join must go through the optimizer");
    if (join.type == JoinType::kMark) check_type(join.mark, TypeId::kBoolean);
    require(!join.keeps_order || !judges_right_rows(join.type),
            "a join that keeps right rows cannot keep the order of the left");
    if (!join.membership) return;
    check_conditions({join.membership});
    require(join.type == JoinType::kMark || join.type == JoinType::kAnti, "only a mark or anti join has a membership");
  }

  void check_as_of_join(const AsOfJoin& join) const {
    check_conditions(join.conditions);
    check_conditions({join.inequality});
    const Expr& inequality = *join.inequality;
    require(inequality.role() >= Role::kLess && inequality.role() <= Role::kGreaterEqual &&
                std::ranges::includes(ids_of(join.inputs[0]->output), columns_of(*inequality.args[0])) &&
                std::ranges::includes(ids_of(join.inputs[1]->output), columns_of(*inequality.args[1])),
            "its inequality must compare the left side with the right");
  }

  void check_unnest(const Unnest& unnest) const {
    require(!unnest.lists.empty(), "it has no list");
    for (const auto& [column, list] : unnest.lists) {
      require(list && list->type.storage() == Storage::kList, "the column \"{}\" is given no list", column.name);
      check_type(column, list->type.element());
    }
    if (unnest.ordinality) check_type(*unnest.ordinality, TypeId::kBigInt);
  }

  void check_window_call(const Window& window, const WindowCall& call) const {
    using Kind = FrameBound::Kind;
    const WindowFrame& frame = call.frame;
    call.function ? check_type(call.call.column, call.function->type) : check_call(call.call);
    if (call.call.filter) check_conditions({call.call.filter});
    require(!window.max_rank || (call.function && call.function->role != WindowRole::kOther),
            "it has a max_rank, but not every call ranks");
    require(!call.ignore_nulls || !call.call.args.empty(), "a call without arguments cannot ignore NULLs");
    require(frame.start.kind != Kind::kUnboundedFollowing && frame.end.kind != Kind::kUnboundedPreceding,
            "a frame starts after all rows, or ends before them");
    for (const FrameBound& bound : {frame.start, frame.end}) {
      const bool needs_offset = bound.kind == Kind::kPreceding || bound.kind == Kind::kFollowing;
      require(needs_offset == (bound.offset != nullptr), "a frame's bound has {} offset",
              needs_offset ? "no" : "a needless");
      if (!needs_offset) continue;
      const bool is_range = frame.unit == WindowFrame::Unit::kRange;
      require(!is_range || window.order_by.size() == 1, "a RANGE frame with an offset needs exactly one sort key");
      check_type({.type = is_range ? window.order_by[0].expr->type : TypeId::kBigInt, .name = "offset"},
                 bound.offset->type);
    }
  }

  void check_grouping(const Aggregate& aggregate) const {
    if (!aggregate.grouping_sets.empty()) check_type(aggregate.set_index, TypeId::kInteger);
    check_assignments(aggregate.keys);
    for (const AggregateCall& call : aggregate.aggregates) check_call(call);
    for (const std::vector<size_t>& set : aggregate.grouping_sets) {
      for (const size_t key : set) require(key < aggregate.keys.size(), "a grouping set names no key");
    }
  }

  /// `type_of` gives the type of a part of a state.
  template <typename States, typename TypeOf>
  void check_states(const Aggregate& grouping, const States& states, const TypeOf& type_of) const {
    check_grouping(grouping);
    require(states.size() == grouping.aggregates.size(), "it needs a state for each call");
    for (size_t i = 0; i < states.size(); ++i) {
      const AggregateCall& call = grouping.aggregates[i];
      require(has_mergeable_states(call), "\"{}\" has DISTINCT or ORDER BY, so its states cannot be merged",
              call.column.name);
      require(std::ranges::equal(states[i], state_types_of(*call.function), {}, type_of),
              "the state of \"{}\" does not have the types of its function's", call.column.name);
    }
  }

  void check_staged_kind() const {
    if (const auto* partial = node_.as<PartialAggregate>())
      check_states(partial->grouping, partial->states, [](const Column& part) { return part.type; });
    if (const auto* last = node_.as<FinalAggregate>()) {
      check_states(last->grouping, last->states, [](const ExprPtr& part) { return part->type; });
      require(last->grouping.grouping_sets.empty(), "grouping sets belong to the partial step");
    }
    if (const auto* streaming = node_.as<StreamingAggregate>()) {
      const Aggregate& grouping = streaming->grouping;
      check_grouping(grouping);
      require(!grouping.keys.empty() && grouping.grouping_sets.empty(), "it needs keys, and takes no grouping sets");
      for (const AggregateCall& call : grouping.aggregates)
        require(!call.distinct || call.function->ignores_duplicates, "\"{}\" has DISTINCT", call.column.name);
    }
    if (const auto* join = node_.as<MergeJoin>()) check_merge_join(*join);
  }

  void check_merge_join(const MergeJoin& join) const {
    using enum JoinType;
    constexpr JoinType kTypes[] = {kInner, kLeft, kRight, kFull, kSemi, kAnti};
    require(std::ranges::count(kTypes, join.type) > 0, "it must be an inner, left, right, full, semi or anti join");
    require(!join.left_keys.empty() && join.left_keys.size() == join.right_keys.size(),
            "it needs keys, as many on each side");
    for (size_t i = 0; i < join.left_keys.size(); ++i) {
      const Expr* keys[] = {join.left_keys[i].get(), join.right_keys[i].expr.get()};
      require(keys[0]->type == keys[1]->type, "key {} is {} on the left and {} on the right", i + 1,
              keys[0]->type.to_string(), keys[1]->type.to_string());
      for (size_t side = 0; side < 2; ++side) {
        require(std::ranges::includes(ids_of(join.inputs[side]->output), columns_of(*keys[side])),
                "the key {} reads the other side", to_string(*keys[side]));
      }
    }
    if (join.condition) check_conditions({join.condition});
  }

  void check_num_partitions(size_t count) const {
    require(count >= 1 && count <= kMaxPartitions, "it needs from 1 to {} partitions, not {}", kMaxPartitions, count);
  }

  void check_exchange_kind() const {
    if (const auto* output = node_.as<PartitionedOutput>()) {
      using Kind = PartitionedOutput::Kind;
      check_num_partitions(output->num_partitions);
      require(output->format != nullptr, "it has no format");
      require(output->keys.empty() != (output->kind == Kind::kHash), "it needs keys if it hashes, and only then");
      require(output->kind != Kind::kGather || output->num_partitions == 1, "a gather has one partition");
      check_types(output->columns, {{.type = TypeId::kInteger}, {.type = TypeId::kBigInt}, {.type = TypeId::kBlob}});
    }
    if (const auto* exchange = node_.as<Exchange>())
      require(exchange->format != nullptr && exchange->num_senders > 0, "it needs a format and a sender");
    if (const auto* local = node_.as<LocalExchange>()) check_num_partitions(local->num_partitions);
    if (const auto* shares = node_.as<ScanShares>()) {
      const auto* scan = shares->input()->as<Scan>();
      require(scan != nullptr && dynamic_cast<const DivisibleSource*>(scan->source.get()) != nullptr,
              "its input must be a scan of a source that can be divided");
      for (const ScanShares::Share& share : shares->shares) check_conditions(share.filters);
    }
  }

  void check_kind() const {
    if (const auto* filter = node_.as<Filter>()) check_conditions({filter->predicate});
    if (const auto* project = node_.as<Project>()) check_assignments(project->assignments);
    if (const auto* unnest = node_.as<Unnest>()) check_unnest(*unnest);
    if (const auto* join = node_.as<AsOfJoin>()) check_as_of_join(*join);
    if (const auto* join = node_.as<Join>()) check_join(*join);
    if (const auto* sort = node_.as<Sort>()) require(!sort->keys.empty(), "it has no key");
    if (const auto* top = node_.as<TopN>()) require(!top->keys.empty(), "it has no key");
    if (const auto* aggregate = node_.as<Aggregate>()) check_grouping(*aggregate);
    if (const auto* window = node_.as<Window>()) {
      require(!window->calls.empty(), "it has no call");
      for (const WindowCall& call : window->calls) check_window_call(*window, call);
    }
    if (const auto* values = node_.as<Values>()) {
      for (const std::vector<ExprPtr>& row : values->rows) {
        require(row.size() == values->columns.size(), "a row has {} values", row.size());
        for (size_t i = 0; i < row.size(); ++i) check_assignments({{values->columns[i], row[i]}});
      }
    }
    if (is<UnionAll, Recursive>()) {
      for (const PlanPtr& input : node_.inputs) check_types(node_.output, input->output);
    }
    if (const auto* read = node_.as<SharedRead>()) {
      require(subplans_.contains(read->id), "no With or Recursive above it has the id {}", read->id);
      const Schema& shared = *subplans_.at(read->id);
      Schema given;
      for (const size_t position : read->positions) {
        require(position < shared.size(), "the subplan has no column {}", position);
        given.push_back(shared[position]);
      }
      check_types(read->columns, given);
    }
  }

  const PlanNode& node_;
  const Subplans& subplans_;
  const PlaceOfNode& place_of_;
  std::map<ColumnId, std::pair<const Type*, const PlanPtr*>> visible_;  // With the input that gives each.
};

void validate_below(const PlanNode& node, Subplans& subplans, size_t depth, const PlaceOfNode& place_of) {
  if (depth > kMaxPlanDepth) fail(ErrorCode::kInvalidInput, "the plan is more than {} nodes deep", kMaxPlanDepth);
  NodeCheck(node, subplans, place_of).check_before_inputs();
  const auto* with = node.as<With>();
  const auto* recursive = node.as<Recursive>();
  if (with != nullptr || recursive != nullptr) {
    const SubplanId id = with != nullptr ? with->id : recursive->id;
    validate_below(*node.inputs[0], subplans, depth + 1, place_of);
    subplans[id] = &node.inputs[0]->output;
    validate_below(*node.inputs[1], subplans, depth + 1, place_of);
    subplans.erase(id);
  } else {
    for (const PlanPtr& input : node.inputs) validate_below(*input, subplans, depth + 1, place_of);
  }
  NodeCheck(node, subplans, place_of).run();
}

}  // namespace

void validate(const PlanNode& plan, const PlaceOfNode& place_of) {
  Subplans subplans;
  validate_below(plan, subplans, 1, place_of);
}

}  // namespace quern
