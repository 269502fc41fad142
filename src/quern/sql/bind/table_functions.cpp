// Calls in FROM: table functions and macros, unnest, and the functions that stand for a query.
#include <algorithm>

#include "quern/base/text.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/source_origin.h"
#include "quern/sql/bind/expression_binder.h"
#include "quern/sql/bind/foreign_names.h"
#include "quern/sql/bind/relations.h"
#include "quern/sql/parser.h"
#include "quern/sql/to_text.h"
#include "quern/substrait/import.h"

namespace quern::binding {
namespace {

PlanPtr with_ordinality(PlanPtr plan, StatementState& state) {
  std::vector<std::string> names = Scope("", plan->output).column_names();
  names.emplace_back("ordinality");
  plan = with_row_number(std::move(plan), {}, {}, state);
  return project(plan, column_exprs(plan->output), names, state);
}

PlanPtr unnest_lists(const std::vector<ExprPtr>& lists, const sql::FunctionTable& function, Block& block,
                     StatementState& state) {
  if (lists.empty()) fail(ErrorCode::kBinder, "unnest needs a list");
  Unnest unnest;
  PlanPtr plan = make_single_row();
  for (ExprPtr list : lists) {
    if (list->type == TypeId::kNull) list = make_constant(Value::null(Type::list(TypeId::kNull)));
    if (list->type != TypeId::kList)
      fail(ErrorCode::kBinder, "unnest in FROM takes lists, not {}", list->type.to_string());
    unnest.lists.push_back(
        {state.make_column(list->type.element(), function.call->text), block.prepare(list, plan, "FROM")});
  }
  if (function.with_ordinality) unnest.ordinality = state.make_column(TypeId::kBigInt, "ordinality");
  unnest.inputs = {std::move(plan)};
  return make_plan(std::move(unnest));
}

/// The call, in which each bare name that is a table's and no column's is that name as text, for query_table.
sql::Expr with_table_names(sql::Expr call, const Environment& environment) {
  const SqlCatalog& catalog = environment.state.catalog();
  for (sql::ExprPtr& arg : call.args) {
    if (arg->kind != sql::ExprKind::kColumn || arg->names.size() != 1) continue;
    const sql::QualifiedName name{arg->names[0]};
    bool is_table = find_common_table(name, environment) || catalog.find_table(name) || catalog.find_view(name);
    for (const Environment* link = &environment; link && is_table; link = link->outer) {
      const auto has_the_name = [&](const Variable& each) { return equals_ignoring_case(each.name, name.name); };
      is_table = !(link->scope && link->scope->find({}, name.name)) &&
                 std::none_of(link->variables.begin(), link->variables.end(), has_the_name);
    }
    if (is_table) arg = sql::make_expr(sql::ExprKind::kString, arg->offset, sql::quote_name(name.name));
  }
  return call;
}

PlanPtr bind_table_macro(const sql::Macro& macro, const sql::Expr& call, const ExpressionBinder& binder) {
  StatementState& state = binder.state();
  std::vector<Variable> variables = bind_macro_arguments(macro, with_table_names(call, *binder.environment), binder);
  for (Variable& variable : variables) {
    if (!binder.block->is_pending(*variable.value)) continue;
    PlanPtr plan = make_single_row();
    const ExprPtr value = binder.block->prepare(variable.value, plan, "FROM");
    variable.value = make_constant(state.run(project(plan, {value}, {variable.name}, state)).at(0).at(0));
  }
  return bind_stored_query(*macro.query, variables, "macro", {.name = call.text, .offset = call.offset},
                           binder.state());
}

PlanPtr bind_source_function(const sql::Expr& call, const Environment& environment) {
  StatementState& state = environment.state;
  const TableFunction function = state.catalog().find_table_function(call.text);
  if (!function) {
    refuse_foreign_table_function(call.text);
    const std::vector<std::string> names = state.catalog().table_function_names();
    fail(ErrorCode::kCatalog, "table function \"{}\" does not exist.{}", call.text, did_you_mean(call.text, names));
  }
  TableFunctionArgs args{.eval = state.factory().options(), .parse_type = bind_type_of_file_column};
  for (size_t i = 0; i < call.args.size(); ++i) {
    Value value = evaluate_constant(*call.args[i], environment, "an argument of " + call.text);
    if (call.names.empty() || call.names[i].empty()) {
      args.positional.push_back(std::move(value));
    } else if (!args.named.emplace(ascii_lower(call.names[i]), std::move(value)).second) {
      fail_at(call.args[i]->offset, "the option \"{}\" is given twice", call.names[i]);
    }
  }
  return make_scan(function(args), state.context().ids, {.function = call.text, .args = args});
}

/// The rows of a function such as json_each. A struct gives a column for each field.
PlanPtr bind_set_rows(const ExprPtr& list, const sql::FunctionTable& function, Block& block, StatementState& state) {
  const PlanPtr plan = unnest_lists({list}, function, block, state);
  std::vector<ExprPtr> values;
  std::vector<std::string> names;
  const ExprPtr element = make_column(plan->output.front());
  if (element->type != TypeId::kStruct) {
    values.push_back(element);
    names.push_back(function.call->text.find("_elements") != std::string::npos ? "value" : function.call->text);
  }
  for (const Field& field : element->type.fields()) {
    values.push_back(state.factory().field(element, names.size()));
    names.push_back(field.name);
  }
  if (function.with_ordinality) {
    values.push_back(make_column(plan->output.back()));
    names.emplace_back("ordinality");
  }
  return project(plan, values, names, state);
}

/// query('SELECT ...').
PlanPtr bind_query_text(const sql::Expr& call, const Environment& environment) {
  const std::string text = evaluate_text(call, environment);
  try {
    // The parser needs stack too.
    const StatementState::Descent descent(environment.state, sql::kMaxNesting / 2, Expansion{});
    return bind_query(*sql::parse_query(text, call.dialect.value_or(Dialect::kDuckDb)), environment);
  } catch (const Error& error) {
    rethrow_from(error, "the text of", call.text, call.offset);
  }
}

/// from_substrait(plan), whose tables are those that a query in its place could name.
PlanPtr bind_substrait(const sql::Expr& call, const Environment& environment) {
  StatementState& state = environment.state;
  const Value bytes =
      call.args.size() == 1 ? evaluate_constant(*call.args[0], environment, "a Substrait plan") : Value();
  if (bytes.type() != TypeId::kBlob || bytes.is_null()) fail(ErrorCode::kBinder, "from_substrait takes one BLOB");
  const StatementState::Descent descent(state, sql::kMaxNesting / 2, Expansion{});  // The importer needs stack too.
  const auto find_table = [&](std::span<const std::string> names) {
    return bind_table_name({names.back(), names.size() > 1 ? names[names.size() - 2] : "", call.offset}, environment);
  };
  const auto open_files = [&](std::string_view format, const std::string& path) {
    const TableFunction read = state.catalog().find_table_function("read_" + std::string(format));
    if (!read) fail(ErrorCode::kNotSupported, "this catalog cannot read {} files", format);
    const TableFunctionArgs args{.positional = {Value::varchar(path)}, .eval = state.factory().options()};
    return make_scan(read(args), state.context().ids, {.function = "read_" + std::string(format), .args = args});
  };
  return state.check_height(
      import_substrait(bytes.bytes(), {find_table, open_files}, state.factory(), state.context().ids));
}

/// All but those that are lists.
PlanPtr bind_table_call(const sql::Expr& call, const Environment& environment) {
  if (call.text == "query") return bind_query_text(call, environment);
  if (call.text == "from_substrait") return bind_substrait(call, environment);
  if (call.text == "query_table")
    return bind_table_name(evaluate_name(with_table_names(call, environment), environment), environment);
  return bind_source_function(call, environment);
}

bool is_series(std::string_view function) { return function == "range" || function == "generate_series"; }

}  // namespace

bool gives_one_value(const std::string& function) {
  return is_series(function) || function == "unnest" || is_set_function(function);
}

PlanPtr bind_table_function(const sql::FunctionTable& function, const Environment& environment) {
  StatementState& state = environment.state;
  const sql::Expr& call = *function.call;
  Block block(state);
  const ExpressionBinder binder{
      .environment = &environment, .block = &block, .dialect = call.dialect.value_or(Dialect::kDuckDb)};
  const std::shared_ptr<const sql::Macro> macro = state.catalog().find_macro(call.text);
  const bool is_macro = macro && macro->query;
  if (const ExprPtr list = is_macro ? nullptr : bind_set_function(call, binder))
    return bind_set_rows(list, function, block, state);
  if (!is_macro && call.text == "unnest") {
    if (std::any_of(call.names.begin(), call.names.end(), [](const std::string& name) { return !name.empty(); })) {
      fail(ErrorCode::kNotSupported, "options of unnest in FROM are not supported; unnest in a select list takes them");
    }
    return unnest_lists(binder.bind_all(call.args), function, block, state);
  }
  if (!is_macro && is_series(call.text)) {
    // A series that changes with each outer row is the elements of the list of the same name.
    const std::vector<ExprPtr> args = binder.bind_all(call.args);
    if (std::any_of(args.begin(), args.end(), [&](const ExprPtr& arg) { return !block.inputs_of(*arg).empty(); })) {
      return unnest_lists({state.factory().call(call.text, args)}, function, block, state);
    }
  }
  PlanPtr plan = is_macro ? bind_table_macro(*macro, call, binder) : bind_table_call(call, environment);
  if (!is_macro && call.text == "range" && binder.dialect == Dialect::kSpark)
    plan = project(plan, column_exprs(plan->output), {"id"}, state);
  return function.with_ordinality ? with_ordinality(std::move(plan), state) : plan;
}

}  // namespace quern::binding
