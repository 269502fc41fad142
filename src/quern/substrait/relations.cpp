// The relations of Substrait, apart from reads.
#include <algorithm>
#include <utility>

#include "quern/base/positions.h"
#include "quern/base/sequences.h"
#include "quern/plan/order_nodes.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/set_nodes.h"
#include "quern/substrait/importer.h"

namespace quern::substrait {
namespace {

enum Kind : uint32_t {
  kRead = 1,
  kFilter,
  kFetch,
  kAggregate,
  kSort,
  kJoin,
  kProject,
  kSet,
  kCross = 12,
  kWindow = 17,
  kReference = 21,
};

/// The fields that most relations share.
enum : uint32_t { kCommon = 1, kInput = 2, kAdvancedExtension = 10 };
constexpr uint32_t kEmit = 2;  // Of kCommon.

constexpr size_t kMaxRelations = 10'000;

/// The position of the key, which is added if it is new.
size_t add_key(const ExprPtr& value, Aggregate& node, ColumnIds& ids) {
  for (size_t i = 0; i < node.keys.size(); ++i) {
    if (node.keys[i].expr->hash == value->hash && same_expr(*node.keys[i].expr, *value)) return i;
  }
  node.keys.push_back({ids.make(value->type, value->is_column() ? value->column.name : "key"),
                       value->is_literal ? make_constant(value->value) : value});
  return node.keys.size() - 1;
}

}  // namespace

Relation Importer::relation(const Message& rel, Scope* outer) {
  enum { kCommonExtension = 4, kOutputMapping = 1, kSubtreeOrdinal = 1 };
  const uint32_t kind = rel.kind();
  if (kind == 0) invalid("a relation is missing");
  if (++num_relations_ > kMaxRelations) invalid("it has over {} relations", kMaxRelations);
  const Message details = rel.child(kind);
  if (kind == kReference) {
    const size_t tree = checked_position(details.integer(kSubtreeOrdinal), trees_.size(), "relation");
    return relation(Message(trees_[tree], details.depth() + 1), outer);
  }
  Relation result = unmapped_relation(kind, details, outer);
  check_height(result.plan);
  const Message common = details.child(kCommon);
  refuse_enhancement(details, kAdvancedExtension);
  refuse_enhancement(common, kCommonExtension);
  if (common.has(kEmit)) {
    const Schema all = std::exchange(result.fields, {});
    for (const int64_t position : common.child(kEmit).integers(kOutputMapping))
      result.fields.push_back(all[checked_position(position, all.size(), "field")]);
  }
  spend(result.fields.size());
  return result;
}

Relation Importer::unmapped_relation(uint32_t kind, const Message& rel, Scope* outer) {
  switch (kind) {
    case kRead:
      return read(rel, outer);
    case kFilter:
      return filter(relation(rel.child(kInput), outer), rel.child(3), outer);
    case kFetch:
      return fetch(rel, outer);
    case kAggregate:
      return aggregate(rel, outer);
    case kSort: {
      Relation input = relation(rel.child(kInput), outer);
      Scope scope{input.plan, input.fields, outer};
      std::vector<SortKey> keys = sort_keys(rel.children(3), scope);
      if (!keys.empty()) input.plan = make_sort(input.plan, std::move(keys));
      return input;
    }
    case kJoin:
    case kCross:
      return join(rel, kind == kCross, outer);
    case kProject:
    case kWindow:
      return extend(rel, kind == kWindow, outer);
    case kSet:
      return set_operation(rel, outer);
    default:
      unsupported("relation {}", name_of(kind, {{9, "extension_single"},
                                                {10, "extension_multi"},
                                                {11, "extension_leaf"},
                                                {13, "hash_join"},
                                                {14, "merge_join"},
                                                {15, "exchange"},
                                                {16, "expand"},
                                                {18, "nested_loop_join"},
                                                {19, "write"},
                                                {20, "ddl"},
                                                {22, "update"}}));
  }
}

Relation Importer::filter(Relation input, const Message& test, Scope* outer) {
  Scope scope{input.plan, input.fields, outer};
  const std::vector<ExprPtr> terms = conjuncts(condition(test, scope));
  if (!terms.empty()) input.plan = make_filter(input.plan, make_and(terms));
  return input;
}

/// ProjectRel and ConsistentPartitionWindowRel, which both add fields.
Relation Importer::extend(const Message& rel, bool is_window, Scope* outer) {
  enum { kValues = 3, kPartitions, kSorts };
  Relation input = relation(rel.child(kInput), outer);
  Scope scope{input.plan, input.fields, outer};
  std::vector<ExprPtr> values;
  for (const Message& value : rel.children(kValues)) {
    values.push_back(is_window ? window_call(value, rel.children(kPartitions), rel.children(kSorts), scope)
                               : expression(value, scope));
  }
  if (std::ranges::all_of(values, &Expr::is_column)) {
    const ColumnSet own = ids_of(input.plan->output);
    if (std::ranges::all_of(values, [&](const ExprPtr& value) { return own.contains(value->column.id); })) {
      for (const ExprPtr& value : values) input.fields.push_back(value->column);
      return input;
    }
  }
  values.insert(values.begin(), input.fields.size(), nullptr);
  std::ranges::transform(input.fields, values.begin(), make_column);
  return project(input.plan, values);
}

Relation Importer::fetch(const Message& rel, Scope* outer) {
  enum { kOffset = 3, kCount, kOffsetValue, kCountValue };
  Relation input = relation(rel.child(kInput), outer);
  const auto amount = [&](uint32_t number, uint32_t value) -> std::optional<int64_t> {
    if (!rel.has(value))
      return rel.has(number) && rel.integer(number) != -1 ? std::optional(rel.integer(number)) : std::nullopt;
    PlanPtr none;
    const Schema no_fields;
    Scope scope{none, no_fields, nullptr};
    const Value result = factory_.evaluate(factory_.cast(expression(rel.child(value), scope), TypeId::kBigInt));
    return result.is_null() ? std::nullopt : std::optional(result.as<int64_t>());
  };
  const int64_t offset = amount(kOffset, kOffsetValue).value_or(0);
  const std::optional<int64_t> count = amount(kCount, kCountValue);
  if (offset < 0 || count.value_or(0) < 0) invalid("a fetch has a negative count or offset");
  input.plan = make_limit(input.plan, count, offset);
  return input;
}

Relation Importer::aggregate(const Message& rel, Scope* outer) {
  enum { kGroupings = 3, kMeasures, kKeys };
  enum { kOwnKeys = 1, kKeyReferences };
  Relation input = relation(rel.child(kInput), outer);
  Scope scope{input.plan, input.fields, outer};
  Aggregate node;
  std::vector<size_t> listed;  // Keys may repeat here, and then in the output too.
  for (const ExprPtr& key : expressions(rel.children(kKeys), scope)) listed.push_back(add_key(key, node, ids_));
  for (const Message& grouping : rel.children(kGroupings)) {
    std::vector<size_t>& set = node.grouping_sets.emplace_back();
    if (listed.empty()) {
      for (const ExprPtr& key : expressions(grouping.children(kOwnKeys), scope))
        set.push_back(add_key(key, node, ids_));
    }
    for (const int64_t key : grouping.integers(kKeyReferences))
      set.push_back(listed[checked_position(key, listed.size(), "grouping expression")]);
    sort_distinct(set);
    spend(node.keys.size());
  }
  // Unless it maps the output, DataFusion expects each key once, and its own id of the set before the measures.
  const bool has_sets = node.grouping_sets.size() > 1;
  const bool has_mask = has_sets && declarations_.is_from_datafusion && !rel.child(kCommon).has(kEmit);
  if (listed.empty() || has_mask) listed = first_positions(node.keys.size());
  if (!has_sets) {
    if ((node.grouping_sets.empty() ? 0 : node.grouping_sets[0].size()) != node.keys.size())
      invalid("a grouping expression is in no grouping");
    node.grouping_sets.clear();
  }

  std::vector<ExprPtr> values;
  for (const size_t key : listed) values.push_back(make_column(node.keys[key].column));
  if (has_sets) node.set_index = ids_.make(TypeId::kInteger, "grouping_set");
  if (has_mask) values.push_back(absent_keys(node, listed));
  for (const Message& measure : rel.children(kMeasures)) values.push_back(add_measure(measure, node, scope));
  if (has_sets && !has_mask) values.push_back(make_column(node.set_index));
  if (node.keys.empty() && node.aggregates.empty() && !has_sets) invalid("an aggregate has neither keys nor measures");
  node.inputs = {input.plan};
  return project(make_plan(std::move(node)), values);
}

ExprPtr Importer::absent_keys(const Aggregate& node, const std::vector<size_t>& keys) {
  if (keys.size() > 63) unsupported("grouping of {} keys", keys.size());
  if (node.grouping_sets.empty()) return make_constant(Value::bigint(0));
  std::vector<Value> masks;
  for (const std::vector<size_t>& set : node.grouping_sets) {
    int64_t mask = 0;
    for (const size_t key : keys) mask = mask * 2 + (std::ranges::binary_search(set, key) ? 0 : 1);
    masks.push_back(Value::bigint(mask));
  }
  spend(masks.size());
  const ExprPtr position = factory_.call(Role::kAdd, {make_column(node.set_index), make_constant(Value::integer(1))});
  return factory_.call("list_extract",
                       {make_constant(Value::nested(Type::list(TypeId::kBigInt), std::move(masks))), position});
}

Relation Importer::join(const Message& rel, bool is_cross, Scope* outer) {
  enum { kLeftInput = 2, kRightInput, kCondition, kPostJoinFilter, kType };
  struct Form {
    JoinType type;
    bool swaps = false;
  };
  constexpr Form kForms[] = {{JoinType::kInner},        {JoinType::kFull},       {JoinType::kLeft},
                             {JoinType::kLeft, true},   {JoinType::kSemi},       {JoinType::kAnti},
                             {JoinType::kSingle},       {JoinType::kSemi, true}, {JoinType::kAnti, true},
                             {JoinType::kSingle, true}, {JoinType::kMark},       {JoinType::kMark, true}};
  const int64_t type = is_cross ? 1 : rel.integer(kType);
  if (type < 1 || type > std::ssize(kForms)) unsupported("join type {}", type);
  const Form form = kForms[type - 1];
  Relation left = relation(rel.child(kLeftInput), outer);
  Relation right = relation(rel.child(kRightInput), outer);
  Relation result{nullptr, concatenate(left.fields, right.fields)};
  if (form.swaps) std::swap(left, right);

  Join node;
  node.type = form.type;
  node.inputs = {left.plan, right.plan};
  const bool has_condition = !is_cross && rel.has(kCondition);
  if (form.type == JoinType::kInner) {  // Its condition may then have subqueries.
    result.plan = make_plan(std::move(node));
    if (has_condition) result = filter(std::move(result), rel.child(kCondition), outer);
  } else {
    PlanPtr none;
    Scope scope{none, result.fields, outer};
    if (has_condition) node.conditions = conjuncts(condition(rel.child(kCondition), scope));
    if (form.type == JoinType::kSemi || form.type == JoinType::kAnti) result.fields = left.fields;
    if (form.type == JoinType::kMark) {
      node.mark = ids_.make(TypeId::kBoolean, "mark");
      result.fields = concatenate(left.fields, {node.mark});
      if (!declarations_.is_from_datafusion && !node.conditions.empty())  // Whose mark is never NULL.
        node.membership = make_and(std::exchange(node.conditions, {}));
    }
    result.plan = make_plan(std::move(node));
  }
  return !is_cross && rel.has(kPostJoinFilter) ? filter(std::move(result), rel.child(kPostJoinFilter), outer) : result;
}

Relation Importer::distinct(const Relation& input) {
  std::vector<Assignment> keys;
  for (const Column& field : input.fields) keys.push_back({ids_.make(field.type, field.name), make_column(field)});
  const PlanPtr plan = make_aggregate(input.plan, std::move(keys), {});
  return {plan, plan->output};
}

/// Adds a field that tells equal rows apart.
Relation Importer::number_copies(Relation input) {
  Window window;
  window.inputs = {input.plan};
  window.partition_by = column_exprs(input.fields);
  const auto function = factory_.window("row_number", {}).function;
  input.fields.push_back(ids_.make(function->type, "copy"));
  window.calls.push_back({.call = {.column = input.fields.back()}, .function = function});
  return {make_plan(std::move(window)), input.fields};
}

Relation Importer::set_operation(const Message& rel, Scope* outer) {
  enum { kInputs = 2, kOperation };
  enum { kMinus = 1, kMinusMultiset, kIntersectAny, kIntersect, kUnionDistinct, kUnionAll, kMinusAll, kIntersectAll };
  const int64_t operation = rel.integer(kOperation);
  if (operation < kMinus || operation > kIntersectAll || operation == kMinusMultiset)
    unsupported("set operation {}", name_of(operation, {{kMinusMultiset, "SET_OP_MINUS_MULTISET"}}));
  std::vector<Relation> inputs;
  for (const Message& input : rel.children(kInputs)) inputs.push_back(relation(input, outer));
  if (inputs.size() < 2) invalid("a set operation has {} inputs", inputs.size());
  const size_t width = inputs[0].fields.size();
  if (width == 0 && operation != kUnionAll) unsupported("set operation without columns");

  std::vector<std::vector<ExprPtr>> values;
  for (const Relation& input : inputs) {
    if (input.fields.size() != width)
      invalid("the inputs of a set operation have {} and {} fields", width, input.fields.size());
    values.push_back(column_exprs(input.fields));
  }
  for (size_t field = 0; field < width; ++field) {
    std::vector<ExprPtr> column;
    for (const std::vector<ExprPtr>& row : values) column.push_back(row[field]);
    const Type type = factory_.common_type(column, "a set operation");
    for (std::vector<ExprPtr>& row : values) row[field] = factory_.cast(row[field], type);
  }
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = project(inputs[i].plan, values[i]);

  const auto unite = [&](std::span<const Relation> parts) {
    std::vector<PlanPtr> plans;
    for (const Relation& part : parts) plans.push_back(part.plan);
    Schema columns;
    for (const Column& field : parts[0].fields) columns.push_back(ids_.make(field.type, field.name));
    return parts.size() == 1 ? parts[0] : Relation{make_union_all(std::move(plans), columns), columns};
  };
  if (operation == kUnionAll) return unite(inputs);
  if (operation == kUnionDistinct) return distinct(unite(inputs));
  const bool is_minus = operation == kMinus || operation == kMinusAll;
  const bool counts_copies = operation >= kMinusAll;
  if (is_minus || operation == kIntersectAny) inputs = {inputs[0], unite(std::span(inputs).subspan(1))};
  Relation result = counts_copies ? number_copies(inputs[0]) : inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) {
    const Relation other = counts_copies ? number_copies(inputs[i]) : inputs[i];
    std::vector<ExprPtr> conditions;
    for (size_t field = 0; field < other.fields.size(); ++field) {
      conditions.push_back(
          factory_.call(Role::kNotDistinct, {make_column(result.fields[field]), make_column(other.fields[field])}));
    }
    result.plan = check_height(
        make_join(is_minus ? JoinType::kAnti : JoinType::kSemi, result.plan, other.plan, std::move(conditions)));
  }
  result.fields.resize(width);
  return counts_copies ? result : distinct(result);
}

}  // namespace quern::substrait
