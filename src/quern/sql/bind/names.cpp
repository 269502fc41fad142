// What a name in an expression stands for: a variable, a column, an alias, a field or a whole row.
#include "quern/base/join_text.h"
#include "quern/base/text.h"
#include "quern/expr/abbreviate.h"
#include "quern/sql/bind/postgres_names.h"
#include "quern/sql/bind/select_list.h"
#include "quern/sql/to_text.h"

namespace quern::binding {
namespace {

/// Functions that the standard calls without parentheses.
constexpr std::string_view kBareFunctions[] = {"current_date",   "current_time",   "current_timestamp", "localtime",
                                               "localtimestamp", "current_schema", "current_catalog",   "current_role",
                                               "current_user",   "session_user"};

/// The start of a dotted name. The parts after it are fields.
struct Root {
  ExprPtr value;
  size_t num_parts = 1;
  const ScopeColumn* column = nullptr;
};

const Variable* find_variable(const std::string& name, const Environment& innermost) {
  for (const Environment* link = &innermost; link; link = link->outer) {
    for (const Variable& variable : link->variables) {
      if (equals_ignoring_case(variable.name, name)) return &variable;
    }
  }
  return nullptr;
}

Root find_column(const sql::Names& parts, const Scope& scope) {
  // Before the table may come its schema, and before that the catalog.
  for (size_t table = 0; table + 1 < parts.size() && table < 3; ++table) {
    if (table == 2 && !equals_ignoring_case(parts[0], "memory") && !equals_ignoring_case(parts[0], "temp")) break;
    if (const auto position = scope.find(parts[table], parts[table + 1], table > 0 ? parts[table - 1] : ""))
      return {scope.columns()[*position].value(true), table + 2, &scope.columns()[*position]};
  }
  const auto position = scope.find({}, parts[0]);
  if (!position) return {};
  return {scope.columns()[*position].value(false), 1, &scope.columns()[*position]};
}

Root find_in(const Environment& link, const sql::Expr& reference, const ExpressionBinder& binder) {
  Root column = find_column(reference.names, *link.scope);
  const bool is_own_block = link.block == binder.block;
  const bool may_be_alias = !column.value || (column.num_parts == 1 && is_own_block && binder.prefers_aliases &&
                                              !link.block->find_key(*column.value));
  if (may_be_alias && link.items) {
    if (const auto alias = link.items->find_alias(reference.names[0])) return {link.items->reference(*alias)};
  }
  if (column.value && column.value->is_column() && link.block && !binder.in_aggregate)
    link.block->note_use(column.value->column.id, reference.offset);
  return column;
}

/// A table's name stands for its row as a struct.
Root find_row(const std::string& table, const Environment& link) {
  if (!link.scope->has_table(table)) return {};
  link.state.catalog().note_unnamed_columns();
  std::vector<ExprPtr> values;
  std::vector<std::string> names;
  for (const ScopeColumn* column : link.scope->star(table)) {
    values.push_back(column->value(true));
    names.push_back(column->name);
  }
  return {link.state.factory().call("struct_pack", std::move(values), std::move(names))};
}

Root find_by_postgres_name(const sql::Names& parts, const Environment& innermost) {
  for (const Environment* link = &innermost; link && parts.size() <= 2; link = link->outer) {
    if (!link->scope) continue;
    const std::vector<const ScopeColumn*> columns = link->scope->star(parts.size() > 1 ? parts[0] : "");
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const ScopeColumn* column : columns) names.push_back(column->name);
    if (const std::optional<size_t> position = find_postgres_name(parts.back(), names))
      return {columns[*position]->value(parts.size() > 1), parts.size()};
  }
  return {};
}

/// A near one among the `candidates`, or else the first few of the `choices`, which are of this `kind`.
std::string suggest(const std::string& name, const sql::Names& candidates, std::string_view kind, sql::Names choices) {
  constexpr size_t kMostListed = 12;
  std::string hint = did_you_mean(name, candidates);
  // A statement's own columns start with #.
  std::erase_if(choices, [](const std::string& choice) { return choice.empty() || choice.starts_with('#'); });
  if (!hint.empty() || choices.empty()) return hint;
  const size_t num_left_out = choices.size() - std::min(choices.size(), kMostListed);
  choices.resize(choices.size() - num_left_out);
  return fmt::format(
      " The {} are {}{}.", kind,
      join_text(choices, ", ", [](const std::string& choice) { return sql::quote_name(abbreviate(choice)); }),
      num_left_out > 0 ? fmt::format(" and {} more", num_left_out) : "");
}

[[noreturn]] void fail_unknown(const sql::Names& parts, const Environment& innermost) {
  innermost.state.ask_for_virtual_column(parts.back());
  std::vector<std::string> candidates;
  std::vector<std::string> choices;  // Of the innermost FROM.
  const auto add = [&](const std::vector<std::string>& names) {
    candidates.insert(candidates.end(), names.begin(), names.end());
  };
  for (const Environment* link = &innermost; link; link = link->outer) {
    for (const Variable& variable : link->variables) candidates.push_back(variable.name);
    if (!link->scope) continue;
    if (parts.size() > 1 && link->scope->has_table(parts[0])) {
      candidates.clear();
      for (const ScopeColumn* column : link->scope->star(parts[0])) candidates.push_back(column->name);
      fail(ErrorCode::kBinder, R"(table "{}" has no column "{}".{})", parts[0], parts[1],
           suggest(parts[1], candidates, "columns", candidates));
    }
    if (choices.empty()) choices = parts.size() > 1 ? link->scope->table_names() : link->scope->column_names();
    if (parts.size() > 1) add(link->scope->table_names());
    add(link->scope->column_names());
    if (link->items) add(link->items->aliases());
  }
  for (const std::string& candidate : candidates) {
    if (parts.size() > 1 && equals_ignoring_case(candidate, join_text(parts, ".")))
      fail(ErrorCode::kBinder, "the column {} has a dot in its name, so it needs double quotes", quote(candidate, '"'));
  }
  fail(ErrorCode::kBinder, "{} \"{}\" was not found.{}", parts.size() > 1 ? "table" : "column", parts[0],
       suggest(parts[0], candidates, parts.size() > 1 ? "tables" : "columns", std::move(choices)));
}

Root find_root(const sql::Expr& reference, const ExpressionBinder& binder) {
  const sql::Names& parts = reference.names;
  if (const Variable* variable = find_variable(parts[0], *binder.environment))
    return {binder.state().reuse(variable->value)};
  Root root;
  for (const Environment* link = binder.environment; link && !root.value; link = link->outer) {
    if (link->scope) root = find_in(*link, reference, binder);
  }
  for (const Environment* link = binder.environment; link && !root.value && parts.size() == 1; link = link->outer) {
    if (link->scope) root = find_row(parts[0], *link);
  }
  if (root.value) return root;
  for (const std::string_view function : kBareFunctions) {
    if (parts.size() == 1 && equals_ignoring_case(parts[0], function))
      return {binder.bind(*sql::make_expr(sql::ExprKind::kCall, reference.offset, std::string(function)))};
  }
  root = find_by_postgres_name(parts, *binder.environment);
  if (root.value) return root;
  fail_unknown(parts, *binder.environment);
}

const ScopeColumn& column_at(const sql::Expr& position, const ExpressionBinder& binder) {
  const Environment* link = binder.environment;
  while (link && !link->scope) link = link->outer;
  const std::vector<const ScopeColumn*> columns = link ? link->scope->star() : std::vector<const ScopeColumn*>();
  const auto number = parse_number(position.text).as<uint64_t>();
  if (number < 1 || number > columns.size())
    fail(ErrorCode::kBinder, "#{} is out of range: FROM has {} columns", number, columns.size());
  return *columns[number - 1];
}

}  // namespace

ExprPtr bind_column(const sql::Expr& reference, const ExpressionBinder& binder) {
  Root root = find_root(reference, binder);
  for (size_t i = root.num_parts; i < reference.names.size(); ++i)
    root.value = bind_field(root.value, reference.names[i], binder.factory());
  return root.value;
}

std::string result_name(const sql::Expr& expr, const ExpressionBinder& binder) {
  if (expr.kind == sql::ExprKind::kPosition) return at_place(expr.offset, [&] { return column_at(expr, binder).name; });
  const Environment& environment = *binder.environment;
  if (expr.kind == sql::ExprKind::kColumn && expr.dialect.value_or(binder.dialect) == Dialect::kDuckDb &&
      environment.scope && !find_variable(expr.names[0], environment)) {
    const Root root = at_place(expr.offset, [&] { return find_column(expr.names, *environment.scope); });
    if (root.column && root.num_parts == expr.names.size()) return root.column->name;
  }
  return sql::default_column_name(expr);
}

ExprPtr bind_position(const sql::Expr& position, const ExpressionBinder& binder) {
  return column_at(position, binder).value(false);
}

ExprPtr bind_field(ExprPtr value, const std::string& name, const ExprFactory& factory) {
  const Type type = value->type;
  if (type == TypeId::kMap || type == TypeId::kJson)
    return factory.call("subscript", {std::move(value), make_literal(Value::varchar(name))});
  if (type == TypeId::kNull) return value;
  if (type != TypeId::kStruct)
    fail(ErrorCode::kBinder, "cannot take the field \"{}\" from a value of type {}", name, type.to_string());
  std::vector<std::string> names;
  for (const Field& field : type.fields()) {
    if (equals_ignoring_case(field.name, name)) return factory.field(std::move(value), names.size());
    names.push_back(field.name);
  }
  fail(ErrorCode::kBinder, "the struct has no field \"{}\".{}", name, did_you_mean(name, names));
}

}  // namespace quern::binding
