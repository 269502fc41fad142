// Whole queries: WITH, VALUES, LIMIT, and the entry points of sql/binder.h.
#include <algorithm>

#include "quern/base/text.h"
#include "quern/plan/order_nodes.h"
#include "quern/plan/source_nodes.h"
#include "quern/sql/bind/expression_binder.h"
#include "quern/sql/bind/relations.h"

namespace quern {
namespace binding {
namespace {

using Rows = std::vector<std::vector<ExprPtr>>;

/// Casts each column to one type.
Schema unify_rows(Rows& rows, StatementState& state, Dialect dialect) {
  const ExprFactory& factory = state.factory(dialect);
  Schema columns;
  std::vector<ExprPtr> values(rows.size());
  for (size_t column = 0; column < rows[0].size(); ++column) {
    for (size_t row = 0; row < rows.size(); ++row) values[row] = rows[row][column];
    std::string name =
        fmt::format("{}col{}", dialect == Dialect::kPresto ? "_" : "", column + (dialect == Dialect::kSpark ? 1 : 0));
    columns.push_back(state.make_column(factory.common_type(values, "VALUES"), std::move(name)));
    for (std::vector<ExprPtr>& row : rows) row[column] = factory.cast(row[column], columns.back().type);
  }
  return columns;
}

PlanPtr bind_values(const sql::ValuesList& values, Dialect dialect, const Environment& environment) {
  StatementState& state = environment.state;
  Block block(state);
  const ExpressionBinder binder{&environment, &block};
  Rows rows;
  bool reads_columns = false;
  for (const sql::ExprList& row : values.rows) {
    rows.push_back(binder.bind_all(row));
    if (rows.back().size() != rows[0].size())
      fail_at(row[0]->offset, "this row of VALUES has {} values, but the first has {}", rows.back().size(),
              rows[0].size());
    for (const ExprPtr& value : rows.back()) reads_columns |= value->reads_columns;
  }
  Schema columns = unify_rows(rows, state, dialect);
  if (!reads_columns) return make_values(std::move(columns), std::move(rows));
  // A row with a subquery or an outer column is a SELECT of its own.
  std::vector<PlanPtr> inputs;
  for (std::vector<ExprPtr>& row : rows) {
    PlanPtr plan = make_single_row();
    for (ExprPtr& value : row) value = block.prepare(value, plan, "VALUES");
    inputs.push_back(project(plan, row, Scope("", columns).column_names(), state));
  }
  return inputs.size() == 1 ? inputs[0] : make_union_all(std::move(inputs), std::move(columns));
}

std::vector<PlanPtr> bind_inputs(std::span<const sql::QueryPtr> queries, const Environment& environment) {
  std::vector<PlanPtr> inputs;
  inputs.reserve(queries.size());
  for (const sql::QueryPtr& query : queries) inputs.push_back(bind_query(*query, environment));
  return inputs;
}

PlanPtr bind_body(const sql::Query& query, const Environment& environment, CommonTable* recursive) {
  if (const auto* select = std::get_if<sql::Select>(&query.body)) {
    return bind_select(*select, query,
                       select->from ? bind_table(*select->from, environment) : Relation{make_single_row()},
                       environment);
  }
  PlanPtr plan;
  if (const auto* operation = std::get_if<sql::SetOperation>(&query.body)) {
    plan = recursive && operation->kind == sql::SetOperation::Kind::kUnion
               ? recursive->bind_recursion(*operation, environment)
               : combine(*operation, bind_inputs(operation->inputs, environment), environment.state, query.dialect);
  } else if (const auto* values = std::get_if<sql::ValuesList>(&query.body)) {
    plan = bind_values(*values, query.dialect, environment);
  } else {
    plan = bind_description(std::get<sql::Description>(query.body), environment);
  }
  return query.order_by.empty() ? bind_limit(query, std::move(plan), environment)
                                : bind_order_of_result(query, std::move(plan), environment);
}

/// A recursive CTE has the types of its first part. This makes a later round fail, where a cast would round its values.
PlanPtr refuse_fractions(PlanPtr step, const Schema& columns, StatementState& state) {
  const ExprFactory& factory = state.factory();
  std::vector<ExprPtr> values = column_exprs(step->output);
  for (size_t i = 0; i < std::min(values.size(), columns.size()); ++i) {
    const Type& type = values[i]->type;
    if (!columns[i].type.is_integer() || !type.is_numeric() || type.is_integer()) continue;
    const std::string message =
        fmt::format("the recursive column \"{}\" starts as {} but gets a fraction; cast its first value",
                    columns[i].name, columns[i].type.to_string());
    const ExprPtr has_fraction = factory.call(Role::kNotEqual, {values[i], factory.call("trunc", {values[i]})});
    values[i] =
        factory.case_when({has_fraction, factory.call("error", {make_constant(Value::varchar(message))}), values[i]});
  }
  return project(step, values, Scope("", step->output).column_names(), state);
}

/// The rows after `offset`, as many as `percentage` of all rows.
PlanPtr limit_by_percentage(const PlanPtr& input, double percentage, uint64_t offset, StatementState& state) {
  const ExprFactory& factory = state.factory();
  const auto* sort = input->as<Sort>();
  PlanPtr plan = sort ? with_row_number(sort->input(), {}, sort->keys, state) : with_row_number(input, {}, {}, state);
  const ExprPtr number = make_column(plan->output.back());
  Block block(state);
  const ExprPtr num_rows =
      block.add_window({}, {}, {.call = {.function = factory.aggregate("count_star", {}).function}}, 0);
  const ExprPtr taken =
      factory.call(Role::kSubtract, {number, make_constant(Value::bigint(static_cast<int64_t>(offset)))});
  const ExprPtr hundredfold =
      factory.call(Role::kMultiply, {taken, make_constant(Value::from_double(TypeId::kDouble, 100))});
  plan = make_filter(
      block.plan_windows(plan),
      factory.call(
          Role::kLessEqual,
          {hundredfold,
           factory.call(Role::kMultiply, {num_rows, make_constant(Value::from_double(TypeId::kDouble, percentage))})}));
  return make_project(make_limit(make_sort(plan, {{number}}), std::nullopt, offset), pass_on(input->output));
}

/// The first `count` rows of a sort, and those that tie with the last of them.
PlanPtr limit_with_ties(const Sort& sort, uint64_t count, StatementState& state) {
  const ExprFactory& factory = state.factory();
  Block block(state);
  const ExprPtr rank = block.add_window({}, sort.keys, {.function = factory.window("rank", {}).function}, 0);
  const ExprPtr last = make_constant(Value::bigint(static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX))));
  const PlanPtr kept = make_filter(block.plan_windows(sort.input()), factory.call(Role::kLessEqual, {rank, last}));
  return make_project(make_sort(kept, sort.keys), pass_on(sort.output));
}

std::optional<uint64_t> bind_count(const sql::ExprPtr& expr, std::string_view clause, const Environment& environment) {
  if (!expr) return std::nullopt;
  const Value count = evaluate_constant(*expr, environment, clause, TypeId::kBigInt);
  if (count.is_null()) return std::nullopt;
  if (count.as<int64_t>() < 0) fail_at(expr->offset, "{} cannot be negative", clause);
  return count.as<uint64_t>();
}

/// Starts again whenever `bind` asks for more virtual columns.
template <typename Bind>
auto bind_statement(const BindContext& context, const Bind& bind) {
  for (VirtualColumns offered;;) {
    try {
      StatementState state(context);
      state.virtual_columns = offered;
      return bind(state);
    } catch (const VirtualColumns& wanted) {
      offered = wanted;
    }
  }
}

}  // namespace

CommonTable::CommonTable(const sql::CommonTable& definition, const Environment& outer)
    : definition_(definition), environment_(outer.inner()) {
  environment_.table = this;
}

PlanPtr CommonTable::read() {
  StatementState& state = environment_.state;
  if (round_) ++num_round_reads_;
  if (const std::optional<SubplanId> id = round_ ? round_ : shared_) return state.read_shared(*id, columns_);

  const StatementState::Descent descent(state, 1, num_bindings_++ > 0 ? std::optional(Expansion{}) : std::nullopt);
  is_binding_ = true;
  const size_t num_outer_round_reads = count_round_reads();
  PlanPtr plan = bind_query(*definition_.query, environment_, definition_.recursive ? this : nullptr);
  is_binding_ = false;
  columns_ =
      at_place(definition_.offset, [&] { return with_aliases(plan->output, definition_.column_aliases, name()); });
  // What changes with an outer row or with a round of recursion cannot be computed once, so each reader gets a copy.
  if (count_round_reads() != num_outer_round_reads || !outer_columns(*plan).empty()) {
    return project(plan, column_exprs(plan->output), Scope("", columns_).column_names(), state);
  }
  shared_ = state.share(std::move(plan), name(), definition_.materialized.value_or(false));
  return state.read_shared(*shared_, columns_);
}

size_t CommonTable::count_round_reads() const {
  size_t count = 0;
  for (const Environment* link = environment_.outer; link; link = link->outer) {
    if (link->table && link->table->round_) count += link->table->num_round_reads_;
  }
  return count;
}

PlanPtr CommonTable::bind_recursion(const sql::SetOperation& operation, const Environment& environment) {
  StatementState& state = environment.state;
  std::vector<PlanPtr> starts =
      bind_inputs(std::span(operation.inputs).first(operation.inputs.size() - 1), environment);
  const PlanPtr start = starts.size() == 1 ? starts[0] : combine(operation, std::move(starts), state);
  Recursive node;
  node.id = state.make_subplan_id();
  node.distinct = !operation.all;
  columns_ = with_aliases(start->output, definition_.column_aliases, name());
  for (Column& column : columns_) {
    if (column.type == TypeId::kNull) column.type = TypeId::kInteger;
  }
  round_ = node.id;
  num_round_reads_ = 0;
  const PlanPtr step = bind_query(*operation.inputs.back(), environment);
  round_.reset();
  if (num_round_reads_ == 0) return combine(operation, {start, step}, state);
  if (operation.by_name) fail(ErrorCode::kNotSupported, "UNION BY NAME in a recursive CTE is not supported");
  node.columns = state.make_columns(columns_);
  node.inputs = {cast_columns(start, columns_, state),
                 cast_columns(refuse_fractions(step, columns_, state), columns_, state)};
  return make_plan(std::move(node));
}

Schema with_aliases(Schema columns, const sql::Names& aliases, std::string_view table) {
  if (aliases.size() > columns.size())
    fail(ErrorCode::kBinder, "table \"{}\" has {} columns, but {} names are given", table, columns.size(),
         aliases.size());
  for (size_t i = 0; i < aliases.size(); ++i) columns[i].name = aliases[i];
  return columns;
}

double bind_percentage(const sql::Expr& expr, std::string_view clause, const Environment& environment) {
  const Value value = evaluate_constant(expr, environment, clause, TypeId::kDouble);
  if (!value.is_null() && value.as<double>() >= 0 && value.as<double>() <= 100) return value.as<double>();
  fail_at(expr.offset, "{} needs a percentage from 0 to 100", clause);
}

PlanPtr bind_limit(const sql::Query& query, PlanPtr plan, const Environment& environment) {
  const uint64_t offset = bind_count(query.skip, "OFFSET", environment).value_or(0);
  if (query.limit_is_percent)
    return limit_by_percentage(plan, bind_percentage(*query.limit, "LIMIT", environment), offset, environment.state);
  std::optional<uint64_t> count = bind_count(query.limit, "LIMIT", environment);
  if (query.limit_keeps_ties && count > 0U && plan->as<Sort>()) {
    plan = limit_with_ties(*plan->as<Sort>(), *count + offset, environment.state);
    count.reset();
  }
  return count || offset > 0 ? make_limit(std::move(plan), count, offset) : plan;
}

PlanPtr bind_query(const sql::Query& query, const Environment& environment, CommonTable* recursive) {
  return at_place(query.offset, [&] {
    const StatementState::Descent descent(environment.state, sql::kQueryNesting);
    std::vector<std::unique_ptr<CommonTable>> tables;
    std::unordered_set<std::string> names;
    const Environment* innermost = &environment;
    for (const sql::CommonTable& table : query.with) {
      if (!names.insert(ascii_lower(table.name)).second) fail_at(table.offset, "WITH defines \"{}\" twice", table.name);
      innermost = &tables.emplace_back(std::make_unique<CommonTable>(table, *innermost))->environment();
    }
    return environment.state.check_height(bind_body(query, *innermost, recursive));
  });
}

}  // namespace binding

Value SqlCatalog::setting(const std::string& name) const {
  fail(ErrorCode::kCatalog, "setting \"{}\" does not exist", name);
}

ExprPtr SqlCatalog::bind_sequence(const sql::QualifiedName& name, bool /*advances*/) const {
  fail(ErrorCode::kCatalog, "sequence \"{}\" does not exist", name.name);
}

BoundQuery bind_query(const sql::Query& query, const BindContext& context) {
  BoundQuery bound{binding::bind_statement(context, [&](binding::StatementState& state) {
    return state.finish(binding::bind_query(query, binding::Environment{.state = state, .schema = context.schema}));
  })};
  for (const Column& column : bound.plan->output) bound.names.push_back(column.name);
  return bound;
}

Value bind_constant(const sql::Expr& expr, const BindContext& context) {
  return binding::bind_statement(context, [&](binding::StatementState& state) {
    return binding::evaluate_constant(expr, binding::Environment{state}, "a constant");
  });
}

}  // namespace quern
