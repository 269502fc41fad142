#include "quern/sql/bind/expression_binder.h"

#include <limits>

#include "quern/expr/coercion.h"
#include "quern/sql/parser.h"

namespace quern::binding {
namespace {

using Kind = sql::ExprKind;

constexpr int kMaxTypeDepth = 200;
constexpr size_t kMaxTypeParts = 100'000;

/// Operators that the factory knows by another name. A leading "!" negates the call.
constexpr std::pair<std::string_view, std::string_view> kOperatorNames[] = {
    {"IS DISTINCT FROM", "is_distinct_from"},
    {"IS NOT DISTINCT FROM", "is_not_distinct_from"},
    {"~~", "like"},
    {"!~~", "!like"},
    {"~~*", "ilike"},
    {"!~~*", "!ilike"},
    {"!=", "<>"},
    {"<->", "list_distance"},
    {"<=>", "list_cosine_distance"},
    {"~", "regexp_matches"},
    {"!~", "!regexp_matches"},
    {"~*", "regexp_matches"},
    {"!~*", "!regexp_matches"}};

ExprPtr bind_operator(const sql::Expr& expr, const ExpressionBinder& binder) {
  return apply_operator(expr.text, binder.bind_all(expr.args), binder.factory());
}

ExprPtr bind_boolean(const sql::Expr& expr, const ExpressionBinder& binder) {
  return at_place(expr.offset, [&] { return binder.factory().cast(binder.bind(expr), TypeId::kBoolean); });
}

ExprPtr bind_connective(const sql::Expr& expr, const ExpressionBinder& outer) {
  std::vector<ExprPtr> terms;
  terms.reserve(expr.args.size());
  std::vector<ExprPtr> earlier;
  const Branch branch{outer.branch, &earlier};
  ExpressionBinder binder = outer;
  if (expr.kind == Kind::kOr) binder.branch = &branch;
  for (const sql::ExprPtr& arg : expr.args) {
    terms.push_back(bind_boolean(*arg, binder));
    earlier.insert(earlier.end(), 2, terms.back());
  }
  return expr.kind == Kind::kAnd ? make_and(std::move(terms)) : make_or(std::move(terms));
}

ExprPtr bind_between(const sql::Expr& expr, const ExpressionBinder& binder) {
  const ExprPtr value = binder.evaluated_once(binder.bind(*expr.args[0]), expr.offset);
  const auto is_within = [&](const ExprPtr& low, const ExprPtr& high) {
    return make_and({binder.factory().call(Role::kGreaterEqual, {value, low}),
                     binder.factory().call(Role::kLessEqual, {binder.state().reuse(value), high})});
  };
  const std::vector<ExprPtr> ends = {binder.bind(*expr.args[1]), binder.bind(*expr.args[2])};
  if (expr.text.empty()) return is_within(ends[0], ends[1]);
  return make_or(
      {is_within(ends[0], ends[1]), is_within(binder.state().reuse(ends[1]), binder.state().reuse(ends[0]))});
}

ExprPtr bind_in_list(const sql::Expr& expr, const ExpressionBinder& binder) {
  std::vector<ExprPtr> args = binder.bind_all(expr.args);
  if (args.size() == 1) return make_constant(Value::boolean(false));
  if (args.size() == 2 && args[1]->type == TypeId::kList && !args[0]->type.is_nested() && args[1]->is_constant() &&
      expr.args[1]->kind == Kind::kParameter) {
    // IN (?) with a list stands for the list's elements.
    const Value list = args[1]->value;
    args.pop_back();
    for (const Value& element : list.children()) args.push_back(make_literal(element));
    if (args.size() == 1) return make_constant(list.is_null() ? Value::null(TypeId::kBoolean) : Value::boolean(false));
  }
  // The value is compared anew with each candidate that is not a constant.
  args[0] = binder.evaluated_once(args[0], expr.offset);
  for (size_t i = 1; i < args.size(); ++i) {
    if (!args[i]->is_constant()) binder.state().reuse(args[0]);
  }
  return binder.factory().call(Role::kIn, std::move(args));
}

ExprPtr bind_case(const sql::Expr& expr, const ExpressionBinder& outer) {
  const ExprPtr value =
      expr.kind == Kind::kSimpleCase ? outer.evaluated_once(outer.bind(*expr.args[0]), expr.offset) : nullptr;
  std::vector<ExprPtr> args;
  const Branch branch{outer.branch, &args};
  ExpressionBinder binder = outer;
  binder.branch = &branch;
  for (size_t i = value ? 1 : 0; i + 1 < expr.args.size(); i += 2) {
    const sql::Expr& when = *expr.args[i];
    args.push_back(value ? binder.factory().call(Role::kEqual, {binder.state().reuse(value), binder.bind(when)})
                         : bind_boolean(when, binder));
    args.push_back(binder.bind(*expr.args[i + 1]));
  }
  args.push_back(binder.bind(*expr.args.back()));
  return binder.factory().case_when(std::move(args));
}

/// In generate_series(...)::DATE, the call can only be PostgreSQL's, which gives rows.
bool is_series_of(const sql::Expr& value, const Type& type) {
  return value.kind == Kind::kCall && value.text == "generate_series" &&
         (type.is_numeric() || type.is_timestamp() || type == TypeId::kDate || type == TypeId::kTime);
}

ExprPtr bind_cast(const sql::Expr& expr, const ExpressionBinder& binder) {
  const Type type = bind_type(*expr.type, &binder.state().catalog());
  const bool is_series = is_series_of(*expr.args[0], type);
  ExprPtr value = (is_series ? binder.outside_branches() : binder).bind(*expr.args[0]);
  if (is_series && value->type == TypeId::kList) value = binder.block->add_unnest(std::move(value), expr.offset);
  const bool is_text = value->type == TypeId::kVarchar;
  ExprPtr result = expr.text == "CAST" ? binder.factory().cast(std::move(value), type)
                                       : binder.factory().try_cast(std::move(value), type);
  if (binder.dialect == Dialect::kPresto && type == TypeId::kVarchar && !expr.type->modifiers.empty()) {
    const ExprPtr length = make_constant(Value::bigint(expr.type->modifiers[0]));
    if (is_text) return binder.state().factory().call("left", {result, length});
    result = binder.state().factory().call("presto.within_length",
                                           {result, length, make_constant(Value::boolean(expr.text == "CAST"))});
  }
  return result->is_literal ? make_constant(result->value) : result;
}

ExprPtr bind_slice(const sql::Expr& expr, const ExpressionBinder& binder) {
  std::vector<ExprPtr> args;
  args.reserve(expr.args.size());
  for (const sql::ExprPtr& arg : expr.args) {
    args.push_back(arg ? binder.bind(*arg) : make_constant(Value::bigint(std::numeric_limits<int64_t>::min())));
  }
  return binder.factory().call("slice", std::move(args));
}

ExprPtr bind_parameter(const sql::Expr& expr, const ExpressionBinder& binder) {
  const std::map<std::string, Value>& parameters = binder.state().parameters();
  const auto found = parameters.find(expr.text);
  if (found == parameters.end()) fail(ErrorCode::kInvalidInput, "no value was given for the parameter ${}", expr.text);
  const Value& value = found->second;
  return value.type() == TypeId::kVarchar || value.type().is_integer() ? make_literal(value) : make_constant(value);
}

ExprPtr bind_literal(const sql::Expr& expr, const ExpressionBinder& binder) {
  if (expr.kind == Kind::kNull) return make_literal(Value());
  if (expr.kind == Kind::kBoolean) return make_literal(Value::boolean(expr.text == "true"));
  return make_literal(expr.kind == Kind::kNumber ? parse_number(expr.text, binder.dialect) : Value::varchar(expr.text));
}

ExprPtr bind_simple_call(const sql::Expr& expr, const ExpressionBinder& binder) {
  if (expr.kind == Kind::kNot) return binder.factory().call(Role::kNot, {bind_boolean(*expr.args[0], binder)});
  if (expr.kind == Kind::kField) return bind_field(binder.bind(*expr.args[0]), expr.text, binder.factory());
  if (expr.kind == Kind::kSubscript) return binder.factory().call("subscript", binder.bind_all(expr.args));
  return binder.factory().call(expr.negated ? Role::kIsNotNull : Role::kIsNull, binder.bind_all(expr.args));
}

ExprPtr bind_misplaced(const sql::Expr& expr, const ExpressionBinder& binder) {
  if (expr.kind == Kind::kDefault) fail(ErrorCode::kBinder, "DEFAULT can only be a whole value in INSERT or UPDATE");
  if (expr.kind == Kind::kLambda)
    fail(ErrorCode::kBinder, "a lambda can only be an argument of a function such as list_transform");
  if (!binder.expanded_column && !expr.names.empty()) return bind_star_as_struct(expr, binder);
  if (!binder.expanded_column)
    fail(ErrorCode::kBinder, "{} cannot be used here", expr.kind == Kind::kStar ? "*" : "COLUMNS");
  return binder.expanded_column;
}

/// Returning the rule, not calling it, keeps the stack frames of the other rules out of the recursion.
auto rule_for(Kind kind) -> ExprPtr (*)(const sql::Expr&, const ExpressionBinder&) {
  switch (kind) {
    case Kind::kNull:
    case Kind::kBoolean:
    case Kind::kNumber:
    case Kind::kString:
      return bind_literal;
    case Kind::kParameter:
      return bind_parameter;
    case Kind::kColumn:
      return bind_column;
    case Kind::kPosition:
      return bind_position;
    case Kind::kDefault:
    case Kind::kStar:
    case Kind::kColumns:
    case Kind::kLambda:
      return bind_misplaced;
    case Kind::kOperator:
      return bind_operator;
    case Kind::kAnd:
    case Kind::kOr:
      return bind_connective;
    case Kind::kNot:
    case Kind::kIsNull:
    case Kind::kField:
    case Kind::kSubscript:
      return bind_simple_call;
    case Kind::kBetween:
      return bind_between;
    case Kind::kInList:
      return bind_in_list;
    case Kind::kCase:
    case Kind::kSimpleCase:
      return bind_case;
    case Kind::kCast:
      return bind_cast;
    case Kind::kCall:
      return bind_call;
    case Kind::kSlice:
      return bind_slice;
    case Kind::kSubquery:
    case Kind::kExists:
    case Kind::kArraySubquery:
    case Kind::kAny:
      return bind_subquery;
  }
  QUERN_UNREACHABLE();
}

/// Not inlined, to keep the copy out of the frames of the recursion.
[[gnu::noinline]] ExprPtr bind_in_own_dialect(const sql::Expr& expr, const ExpressionBinder& outer) {
  ExpressionBinder binder = outer;
  binder.dialect = expr.dialect.value_or(outer.dialect);
  return binder.bind(expr);
}

/// Refuses a type that is too deep or too large. Each alias or CTE can wrap or double the type of the one before.
size_t count_parts(const Type& type, int depth) {
  if (depth > kMaxTypeDepth) fail(ErrorCode::kBinder, "the type is nested more than {} levels deep", kMaxTypeDepth);
  size_t count = 1;
  for (const Field& field : type.fields()) {
    count += count_parts(field.type, depth + 1);
    if (count > kMaxTypeParts) fail(ErrorCode::kBinder, "the type has more than {} fields in all", kMaxTypeParts);
  }
  return count;
}

Value evaluate(const sql::Expr& expr, const Environment& environment, std::string_view clause, const Type* type) {
  return at_place(expr.offset, [&] {
    StatementState& state = environment.state;
    Block block(state);
    ExprPtr bound = ExpressionBinder{&environment, &block}.bind(expr);
    if (type) bound = state.factory().cast(bound, *type);
    if (bound->is_constant()) return bound->value;
    if (!block.inputs_of(*bound).empty()) fail(ErrorCode::kBinder, "{} cannot depend on a column", clause);
    if (!block.is_pending(*bound)) return state.factory().evaluate(bound);
    PlanPtr plan = make_single_row();
    bound = block.prepare(bound, plan, clause);
    return state.run(project(plan, {bound}, {"value"}, state)).at(0).at(0);
  });
}

}  // namespace

ExprPtr apply_operator(std::string_view symbol, std::vector<ExprPtr> args, const ExprFactory& factory) {
  if (args.size() == 1 && symbol == "+" && args[0]->type.is_numeric()) return args[0];
  for (size_t i = 0; args.size() == 2 && i < 2 && (symbol == "@>" || symbol == "<@" || symbol == "&&"); ++i) {
    const Type& other = args[1 - i]->type;
    if (other == TypeId::kList && is_string_literal(*args[i])) args[i] = factory.cast(args[i], other);
  }
  std::string_view name = symbol;
  for (const auto& [known, function] : kOperatorNames) {
    if (known == symbol && args.size() == 2) name = function;
  }
  if (symbol == "~*" || symbol == "!~*") args.push_back(make_literal(Value::varchar("i")));
  if (name[0] != '!') return factory.call(name, std::move(args));
  return factory.call(Role::kNot, {factory.call(name.substr(1), std::move(args))});
}

std::string evaluate_text(const sql::Expr& call, const Environment& environment) {
  if (call.args.size() != 1) fail(ErrorCode::kBinder, "{} takes 1 argument", call.text);
  const Value text = evaluate_constant(*call.args[0], environment, "the argument of " + call.text, TypeId::kVarchar);
  if (text.is_null()) fail(ErrorCode::kBinder, "the argument of {} cannot be NULL", call.text);
  return text.bytes();
}

sql::QualifiedName evaluate_name(const sql::Expr& call, const Environment& environment) {
  sql::QualifiedName name{evaluate_text(call, environment)};
  try {
    name = sql::parse_name(name.name);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kParser) throw;
  }
  name.offset = call.offset;
  return name;
}

ExprPtr ExpressionBinder::bind(const sql::Expr& expr) const {
  if (expr.dialect.value_or(dialect) != dialect) return bind_in_own_dialect(expr, *this);
  return at_place(expr.offset, [&] {
    const StatementState::Descent descent(state(), 1);
    ExprPtr bound = rule_for(expr.kind)(expr, *this);
    if (bound->type.is_nested() && expr.kind != Kind::kColumn) count_parts(bound->type, 0);
    return bound;
  });
}

ExprPtr ExpressionBinder::bind_condition(const sql::Expr& expr) const {
  return at_place(expr.offset, [&] {
    if (expr.kind == Kind::kStar) fail(ErrorCode::kBinder, "* cannot be used here");
    std::vector<ExprPtr> terms;
    if (expr.kind == Kind::kAnd) {
      for (const sql::ExprPtr& arg : expr.args) terms.push_back(bind_condition(*arg));
    } else {
      for (const ExprPtr& term : bind_expanded(expr, *this))
        terms.push_back(state().factory(expr.dialect.value_or(dialect)).cast(term, TypeId::kBoolean));
    }
    return make_and(std::move(terms));
  });
}

std::vector<ExprPtr> ExpressionBinder::bind_all(std::span<const sql::ExprPtr> exprs) const {
  std::vector<ExprPtr> bound;
  bound.reserve(exprs.size());
  for (const sql::ExprPtr& expr : exprs) {
    if (expr->kind != Kind::kColumns || expr->text.empty()) {
      bound.push_back(bind(*expr));
      continue;
    }
    for (const StarColumn& column : expand_star(*expr, *this)) bound.push_back(column.bind(*this));
  }
  return bound;
}

ExprPtr ExpressionBinder::evaluated_once(ExprPtr expr, size_t offset) const {
  return expr->is_volatile && !in_lambda ? block->add_computed(std::move(expr), offset) : expr;
}

SortKey ExpressionBinder::sort_key(const sql::OrderItem& item, ExprPtr expr) const {
  const bool descending = item.descending.value_or(false);
  const BindContext& context = state().context();
  return {std::move(expr), descending,
          item.nulls_first.value_or(descending ? context.nulls_first_descending : context.nulls_first_ascending)};
}

std::vector<SortKey> ExpressionBinder::bind_sort_keys(const std::vector<sql::OrderItem>& items) const {
  std::vector<SortKey> keys;
  keys.reserve(items.size());
  for (const sql::OrderItem& item : items) keys.push_back(sort_key(item, bind(*item.expr)));
  return keys;
}

Value evaluate_constant(const sql::Expr& expr, const Environment& environment, std::string_view clause) {
  return evaluate(expr, environment, clause, nullptr);
}

Value evaluate_constant(const sql::Expr& expr, const Environment& environment, std::string_view clause,
                        const Type& type) {
  return evaluate(expr, environment, clause, &type);
}

}  // namespace quern::binding
