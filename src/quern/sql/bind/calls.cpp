// Calls of scalar functions, with their lambdas; macros; and the calls that are syntax, such as coalesce and unnest.
#include <algorithm>
#include <cmath>

#include "quern/base/text.h"
#include "quern/sql/bind/expression_binder.h"
#include "quern/sql/bind/foreign_names.h"
#include "quern/sql/to_text.h"

namespace quern::binding {
namespace {

using Kind = sql::ExprKind;

bool is_lambda(const sql::ExprPtr& expr) { return expr->kind == Kind::kLambda; }

void require_arguments(const sql::Expr& call, size_t count) {
  if (call.args.size() != count)
    fail(ErrorCode::kBinder, "{} takes {} argument{}", call.text, count, count == 1 ? "" : "s");
}

Schema lambda_columns(const sql::Expr& lambda, const std::vector<Type>& types, const ExpressionBinder& binder) {
  StatementState& state = binder.state();
  std::string key = sql::to_text(lambda);
  // The variables in sight keep a lambda apart from a copy of itself that a macro's argument puts inside it.
  for (const Environment* link = binder.environment; link; link = link->outer) {
    for (const Variable& variable : link->variables) key += " " + std::to_string(variable.value->hash);
  }
  for (const Type& type : types) key += " " + type.to_string();
  Schema& columns = state.lambda_parameters[key];
  for (size_t i = columns.size(); i < lambda.names.size(); ++i) {
    columns.push_back(state.make_column(types[i], lambda.names[i]));
    state.lambda_parameter_ids.insert(columns.back().id);
  }
  return columns;
}

ExprPtr bind_lambda(const sql::Expr& lambda, const std::vector<Type>& types, const ExpressionBinder& outer) {
  if (lambda.names.empty() || lambda.names.size() > types.size())
    fail_at(lambda.offset, "this lambda takes 1 to {} parameters", types.size());
  Expr result{.kind = ExprKind::kLambda, .parameters = lambda_columns(lambda, types, outer)};
  std::vector<Variable> variables;
  for (const Column& column : result.parameters) variables.push_back({column.name, make_column(column)});
  Environment environment = outer.environment->inner();
  environment.variables = variables;
  ExpressionBinder binder = outer;
  binder.environment = &environment;
  binder.in_lambda = true;
  result.args = {binder.bind(*lambda.args[0])};
  result.type = result.args[0]->type;
  return make_expr(std::move(result));
}

size_t count_scopes_with_variables(const ExpressionBinder& binder) {
  size_t count = 0;
  for (const Environment* link = binder.environment; link; link = link->outer) count += link->variables.empty() ? 0 : 1;
  return count;
}

std::vector<ExprPtr> bind_with_lambdas(const sql::Expr& call, const ExpressionBinder& binder) {
  std::vector<ExprPtr> args;
  args.reserve(call.args.size());
  for (const sql::ExprPtr& arg : call.args) args.push_back(is_lambda(arg) ? nullptr : binder.bind(*arg));
  for (size_t i = 0; i < args.size(); ++i) {
    if (!is_lambda(call.args[i])) continue;
    // The types of the parameters may follow that of the body, as the state of list_reduce does.
    // Each round binds the lambdas inside again, so deeply nested ones get only one.
    const int max_rounds = count_scopes_with_variables(binder) < 8 ? 3 : 1;
    std::vector<Type> types;
    for (int round = 0; round < max_rounds; ++round) {
      std::vector<Type> next = binder.factory().lambda_parameters(call.text, args, i);
      if (round > 0 && next == types) break;
      types = std::move(next);
      args[i] = bind_lambda(*call.args[i], types, binder);
    }
  }
  return args;
}

/// A field of struct_pack that has no name takes that of its column.
ExprPtr bind_struct_pack(const sql::Expr& call, const ExpressionBinder& binder) {
  std::vector<ExprPtr> values;
  std::vector<std::string> names;
  for (size_t i = 0; i < call.args.size(); ++i) {
    const sql::Expr& arg = *call.args[i];
    const bool is_named = !call.names.empty() && !call.names[i].empty();
    if (arg.kind == Kind::kStar || (arg.kind == Kind::kColumns && !arg.text.empty())) {
      for (const StarColumn& column : expand_star(arg, binder)) {
        values.push_back(column.bind(binder));
        names.push_back(column.name);
      }
      continue;
    }
    if (!is_named && arg.kind != Kind::kColumn)
      fail_at(arg.offset, "a field of struct_pack needs a name, as in a := 1");
    values.push_back(binder.bind(arg));
    names.push_back(is_named ? call.names[i] : arg.names.back());
  }
  return binder.factory().call(call.text, std::move(values), std::move(names));
}

ExprPtr bind_coalesce(const sql::Expr& call, const ExpressionBinder& outer) {
  if (call.args.empty()) fail(ErrorCode::kBinder, "coalesce needs at least one argument");
  std::vector<ExprPtr> values;
  std::vector<ExprPtr> earlier;
  const Branch branch{outer.branch, &earlier};
  ExpressionBinder binder = outer;
  binder.branch = &branch;
  for (const sql::ExprPtr& arg : call.args) {
    const bool may_hold_query = arg->query || !arg->args.empty();
    for (size_t i = earlier.size() / 2; i < values.size() && may_hold_query; ++i)
      earlier.insert(earlier.end(), 2, binder.state().factory().call(Role::kIsNotNull, {values[i]}));
    for (ExprPtr& value : binder.bind_all({&arg, 1})) values.push_back(std::move(value));
  }
  return binder.factory().coalesce(std::move(values));
}

/// The name that a column has in FROM, or that another expression would have in the select list.
ExprPtr bind_alias(const sql::Expr& call, const ExpressionBinder& binder) {
  require_arguments(call, 1);
  const ExprPtr value = binder.bind(*call.args[0]);
  for (const Environment* link = binder.environment; link && value->is_column(); link = link->outer) {
    for (size_t i = 0; link->scope && i < link->scope->columns().size(); ++i) {
      const ScopeColumn& column = link->scope->columns()[i];
      if (column.column.id == value->column.id) return make_constant(Value::varchar(column.name));
    }
  }
  return make_constant(Value::varchar(sql::default_column_name(*call.args[0])));
}

ExprPtr bind_try(const sql::Expr& call, const ExpressionBinder& binder) {
  require_arguments(call, 1);
  const ExprPtr value = binder.bind(*call.args[0]);
  if (is_aggregate(*call.args[0], binder.factory())) {
    fail(ErrorCode::kBinder, "TRY cannot catch the errors of an aggregate");
  }
  return value->can_fail
             ? binder.factory().fold(make_expr({.kind = ExprKind::kTry, .type = value->type, .args = {value}}))
             : value;
}

ExprPtr bind_nullif(const sql::Expr& call, const ExpressionBinder& binder) {
  require_arguments(call, 2);
  const ExprPtr value = binder.evaluated_once(binder.bind(*call.args[0]), call.offset);
  return binder.factory().call(call.text, {binder.state().reuse(value), binder.bind(*call.args[1])});
}

/// Periods hold their start but not their end, unless they are an instant.
ExprPtr bind_overlaps(const sql::Expr& call, const ExpressionBinder& binder) {
  require_arguments(call, 4);
  const ExprFactory& factory = binder.factory();
  const auto again = [&](const ExprPtr& expr) { return binder.state().reuse(expr); };
  std::vector<ExprPtr> starts;
  std::vector<ExprPtr> ends;
  for (const size_t first : {0, 2}) {
    const ExprPtr one = binder.evaluated_once(binder.bind(*call.args[first]), call.offset);
    ExprPtr other = binder.evaluated_once(binder.bind(*call.args[first + 1]), call.offset);
    if (other->type == TypeId::kInterval) other = factory.call(Role::kAdd, {again(one), other});
    starts.push_back(factory.call("least", {one, other}));
    ends.push_back(factory.case_when({factory.call(Role::kLess, {again(one), again(other)}), again(other),
                                      factory.call(Role::kIsNotNull, {again(other)}), again(one)}));
  }
  const ExprPtr start_together =
      make_and({factory.call(Role::kEqual, starts), factory.call(Role::kIsNotNull, {ends[0]}),
                factory.call(Role::kIsNotNull, {ends[1]})});
  const auto starts_before_end = [&](size_t one, size_t other) {
    return make_or({factory.call(Role::kLess, {again(starts[one]), again(starts[other])}),
                    factory.call(Role::kLess, {again(starts[one]), again(ends[other])})});
  };
  return factory.fold(make_or({start_together, make_and({starts_before_end(0, 1), starts_before_end(1, 0)})}));
}

ExprPtr bind_grouping(const sql::Expr& call, const ExpressionBinder& binder) {
  return binder.block->grouping(binder.bind_all(call.args), call.offset);
}

ExprPtr bind_nested_unnest(const sql::Expr& call, const ExpressionBinder& binder) {
  const std::vector<Variable> columns = bind_unnest(call, binder);
  if (columns.size() != 1 || !columns[0].name.empty())
    fail(ErrorCode::kBinder, "unnest of a struct gives several columns, so it must be a whole item of SELECT");
  return columns[0].value;
}

ExprPtr bind_generate_subscripts(const sql::Expr& call, const ExpressionBinder& binder) {
  require_arguments(call, 2);
  if (evaluate_constant(*call.args[1], *binder.environment, "the dimension", TypeId::kBigInt) != Value::bigint(1)) {
    fail(ErrorCode::kNotSupported, "generate_subscripts of a dimension other than 1 is not supported");
  }
  const ExprPtr length = binder.factory().call("array_length", {binder.outside_branches().bind(*call.args[0])});
  return binder.block->add_unnest(binder.factory().call("generate_series", {make_constant(Value::bigint(1)), length}),
                                  call.offset);
}

ExprPtr bind_catalog_name(const sql::Expr& call, const ExpressionBinder& binder) {
  require_arguments(call, 0);
  return make_constant(
      Value::varchar(call.text == "current_schema" ? binder.state().catalog().current_schema() : "memory"));
}

ExprPtr bind_current_setting(const sql::Expr& call, const ExpressionBinder& binder) {
  return make_constant(binder.state().catalog().setting(evaluate_text(call, *binder.environment)));
}

ExprPtr bind_variable(const sql::Expr& call, const ExpressionBinder& binder) {
  return make_constant(binder.state().catalog().variable(evaluate_text(call, *binder.environment)));
}

ExprPtr bind_sequence(const sql::Expr& call, const ExpressionBinder& binder) {
  return binder.state().catalog().bind_sequence(evaluate_name(call, *binder.environment), call.text == "nextval");
}

/// It takes effect now, so that it does not matter whether anybody fetches the row.
ExprPtr bind_setseed(const sql::Expr& call, const ExpressionBinder& binder) {
  require_arguments(call, 1);
  const Value seed = evaluate_constant(*call.args[0], *binder.environment, "a seed", TypeId::kDouble);
  const bool is_valid = !seed.is_null() && std::abs(seed.as<double>()) <= 1;
  if (!is_valid) fail(ErrorCode::kInvalidInput, "setseed takes a number from -1 to 1, not {}", seed.to_string());
  binder.state().catalog().set_seed(seed.as<double>());
  return make_constant(Value());
}

ExprPtr refuse_collation(const sql::Expr& /*call*/, const ExpressionBinder& /*binder*/) {
  fail(ErrorCode::kNotSupported,
       "COLLATE is not supported here; it works in a comparison, IN, LIKE, count(DISTINCT) and the keys of ORDER BY, "
       "GROUP BY and PARTITION BY");
}

using Rule = ExprPtr (*)(const sql::Expr&, const ExpressionBinder&);
constexpr std::pair<std::string_view, Rule> kSpecialCalls[] = {{"alias", bind_alias},
                                                               {"coalesce", bind_coalesce},
                                                               {"current_catalog", bind_catalog_name},
                                                               {"current_database", bind_catalog_name},
                                                               {"current_schema", bind_catalog_name},
                                                               {"current_setting", bind_current_setting},
                                                               {"generate_subscripts", bind_generate_subscripts},
                                                               {"getvariable", bind_variable},
                                                               {"nextval", bind_sequence},
                                                               {"currval", bind_sequence},
                                                               {"collate", refuse_collation},
                                                               {"grouping", bind_grouping},
                                                               {"grouping_id", bind_grouping},
                                                               {"overlaps", bind_overlaps},
                                                               {"nullif", bind_nullif},
                                                               {"setseed", bind_setseed},
                                                               {"struct_pack", bind_struct_pack},
                                                               {"try", bind_try},
                                                               {"unnest", bind_nested_unnest}};

ExprPtr bind_macro(const sql::Macro& macro, const sql::Expr& call, const ExpressionBinder& caller) {
  if (!macro.body) fail(ErrorCode::kBinder, "\"{}\" is a table macro, so it belongs in FROM", call.text);
  if (call.call) fail(ErrorCode::kNotSupported, "DISTINCT, ORDER BY, FILTER or OVER on a macro is not supported");
  const std::vector<Variable> variables = bind_macro_arguments(macro, call, caller);
  // The body sees no name of its caller, but its aggregates belong to the caller's block.
  const Environment environment{.state = caller.state(), .variables = variables};
  try {
    const StatementState::Descent descent(caller.state(), sql::kQueryNesting, Expansion{});
    return ExpressionBinder{.environment = &environment, .block = caller.block, .in_lambda = caller.in_lambda}.bind(
        *macro.body);
  } catch (const Error& error) {
    rethrow_from(error, "macro", call.text, call.offset);
  }
}

struct UnnestOptions {
  int64_t depth = 1;
  bool keeps_parent_names = false;
};

UnnestOptions unnest_options(const sql::Expr& call, const Environment& environment) {
  UnnestOptions options;
  std::optional<int64_t> max_depth;
  for (size_t i = 1; i < call.args.size(); ++i) {
    const std::string option = call.names.empty() ? "" : ascii_lower(call.names[i]);
    if (option != "recursive" && option != "max_depth" && option != "keep_parent_names")
      fail_at(call.args[i]->offset,
              "unnest takes one value, and the options recursive, max_depth and keep_parent_names");
    const auto value = evaluate_constant(*call.args[i], environment, option, TypeId::kBigInt).as<int64_t>();
    if (option == "max_depth" && value < 1) fail_at(call.args[i]->offset, "max_depth must be at least 1");
    if (option == "max_depth") max_depth = value;
    if (option == "recursive" && value != 0) options.depth = sql::kMaxNesting;
    if (option == "keep_parent_names") options.keeps_parent_names = value != 0;
  }
  options.depth = max_depth.value_or(options.depth);
  return options;
}

void add_fields(const Variable& column, UnnestOptions options, const ExprFactory& factory,
                std::vector<Variable>& columns) {
  if (options.depth-- == 0 || column.value->type != TypeId::kStruct) return columns.push_back(column);
  const std::string parent = options.keeps_parent_names && !column.name.empty() ? column.name + '.' : "";
  size_t position = 0;
  for (const Field& field : column.value->type.fields()) {
    const std::string name = field.name.empty() ? fmt::format("element{}", position + 1) : field.name;
    add_fields({parent + name, factory.field(column.value, position++)}, options, factory, columns);
  }
}

}  // namespace

std::vector<Variable> bind_unnest(const sql::Expr& call, const ExpressionBinder& binder) {
  if (call.args.empty() || call.call) fail(ErrorCode::kBinder, "unnest takes one list or struct");
  UnnestOptions options = unnest_options(call, *binder.environment);
  ExprPtr value = binder.outside_branches().bind(*call.args[0]);
  if (value->type == TypeId::kNull) return {{"", binder.block->add_unnest(value, call.offset)}};
  if (value->type != TypeId::kList && value->type != TypeId::kStruct)
    fail(ErrorCode::kBinder, "unnest takes a list or struct, not {}", value->type.to_string());
  for (; options.depth > 0 && value->type == TypeId::kList; --options.depth)
    value = binder.block->add_unnest(value, call.offset);
  std::vector<Variable> columns;
  add_fields({"", binder.evaluated_once(value, call.offset)}, options, binder.factory(), columns);
  return columns;
}

std::vector<Variable> bind_macro_arguments(const sql::Macro& macro, const sql::Expr& call,
                                           const ExpressionBinder& binder) {
  std::vector<Variable> variables;
  for (const sql::NamedExpr& parameter : macro.parameters) variables.push_back({parameter.name});
  if (call.args.size() > variables.size())
    fail(ErrorCode::kBinder, "macro \"{}\" takes at most {} arguments", call.text, variables.size());
  for (size_t i = 0; i < call.args.size(); ++i) {
    const std::string& name = call.names.empty() || call.names[i].empty() ? variables[i].name : call.names[i];
    const auto variable = std::find_if(variables.begin(), variables.end(),
                                       [&](const Variable& v) { return equals_ignoring_case(v.name, name); });
    if (variable == variables.end())
      fail_at(call.args[i]->offset, R"(macro "{}" has no parameter "{}")", call.text, name);
    if (variable->value) fail_at(call.args[i]->offset, "the parameter \"{}\" is given twice", name);
    variable->value = binder.bind(*call.args[i]);
  }
  const Environment empty{binder.state()};
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].value) continue;
    const sql::ExprPtr& fallback = macro.parameters[i].expr;
    if (!fallback) fail(ErrorCode::kBinder, R"(macro "{}" needs a value for "{}")", call.text, variables[i].name);
    try {
      variables[i].value = ExpressionBinder{&empty, binder.block}.bind(*fallback);
    } catch (const Error& error) {
      rethrow_from(error, "macro", call.text, call.offset);
    }
  }
  for (size_t i = 0; i < macro.types.size(); ++i) {
    const std::optional<sql::TypeName>& type = macro.types[i];
    try {
      if (type)
        variables[i].value = binder.factory().cast(variables[i].value, bind_type(*type, &binder.state().catalog()));
    } catch (const Error& error) {
      rethrow_from(error, "macro", call.text, call.offset);
    }
  }
  return variables;
}

ExprPtr bind_call(const sql::Expr& call, const ExpressionBinder& binder) {
  if (const auto macro = binder.state().catalog().find_macro(call.text)) return bind_macro(*macro, call, binder);
  if (call.call && call.call->over) return bind_window(call, binder);
  if (is_aggregate(call, binder.factory())) return bind_aggregate(call, binder);
  const std::optional<FunctionKind> kind = binder.factory().kind_of(call.text);
  if (kind == FunctionKind::kWindow || (!kind && call.text == "fill"))
    fail(ErrorCode::kBinder, "{} is a window function, so it needs OVER", call.text);
  const auto* special = std::find_if(std::begin(kSpecialCalls), std::end(kSpecialCalls),
                                     [&](const auto& entry) { return entry.first == call.text; });
  const bool is_special = special != std::end(kSpecialCalls);
  if (call.call && (kind || is_special))
    fail(ErrorCode::kBinder, "{} is not an aggregate, so it takes no DISTINCT, ORDER BY or FILTER", call.text);
  if (is_special) return special->second(call, binder);
  if (call.text == "random" && call.args.empty()) {
    if (ExprPtr seeded = binder.state().catalog().seeded_random()) return seeded;
  }
  if (ExprPtr list = kind ? nullptr : bind_set_function(call, binder.outside_branches())) {
    ExprPtr row = binder.block->add_unnest(std::move(list), call.offset);
    if (binder.dialect == Dialect::kDuckDb) return row;
    if (row->type.fields().size() != 1)
      fail(ErrorCode::kNotSupported, "this {} gives several columns, so it belongs in LATERAL VIEW", call.text);
    return binder.factory().field(std::move(row), 0);
  }
  if (call.text == "struct_update") binder.state().catalog().note_unnamed_columns();  // It keeps the other fields.
  if (!kind && binder.dialect == Dialect::kDuckDb) refuse_foreign_function(call.text);
  if (!kind) return binder.factory().call(call.text, {});  // Fails, with a near name.
  const bool has_lambda = std::any_of(call.args.begin(), call.args.end(), is_lambda);
  std::vector<ExprPtr> args = has_lambda ? bind_with_lambdas(call, binder) : binder.bind_all(call.args);
  if (!call.names.empty() && call.names.size() != args.size())
    fail(ErrorCode::kBinder, "*COLUMNS cannot be mixed with named arguments");
  return binder.factory().call(call.text, std::move(args), call.names);
}

}  // namespace quern::binding
