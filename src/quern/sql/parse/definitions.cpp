// CREATE and DROP.
#include "quern/base/text.h"
#include "quern/sql/parse/grammar.h"

namespace quern::sql {

Parser::StatementBody Parser::parse_create() {
  CreateInfo info;
  if (accept("or replace")) info.on_conflict = OnConflict::kReplace;
  info.temporary = accept("temp") || accept("temporary");
  if (at_any({"index", "unique", "schema", "sequence", "type", "secret", "database", "materialized", "recursive"})) {
    fail_unsupported("CREATE " + ascii_upper(peek().text));
  }
  const bool is_table = accept("table");
  const bool is_view = !is_table && accept("view");
  if (!is_table && !is_view && !accept("macro") && !accept("function")) fail_syntax("TABLE, VIEW or MACRO");
  if (at("if not exists") && info.on_conflict == OnConflict::kReplace)
    fail_here("OR REPLACE contradicts IF NOT EXISTS");
  if (accept("if not exists")) info.on_conflict = OnConflict::kIgnore;
  info.name = parse_qualified_name();
  if (is_table) return parse_create_table(std::move(info));
  if (is_view) return CreateView{std::move(info), parse_named_query()};
  return parse_create_macro(std::move(info));
}

/// [(column, ...)] AS query.
QueryPtr Parser::parse_named_query() {
  const size_t start = offset();
  Names aliases = at("(") ? parse_name_list() : Names{};
  expect("as");
  QueryPtr query = parse_query();
  if (aliases.empty()) return query;
  return select_all_from(std::make_shared<const TableRef>(
      TableRef{.source = SubqueryTable{std::move(query)}, .offset = start, .column_aliases = std::move(aliases)}));
}

CreateTable Parser::parse_create_table(CreateInfo info) {
  CreateTable table{.info = std::move(info)};
  if (!at("(") || peek(after_parentheses(0)).is("as")) {
    table.query = parse_named_query();
    return table;
  }
  expect("(");
  parse_until(")", [&] {
    if (!accept_constraint(table, nullptr)) parse_column_definition(table);
  });
  if (table.columns.empty()) fail_here("a table needs at least one column");
  return table;
}

void Parser::parse_column_definition(CreateTable& table) {
  ColumnDefinition column{.name = expect_name()};
  if (!at_any({"generated", "as"})) column.type = parse_type();
  while (true) {
    if (at_any({"generated", "as"})) fail_unsupported("A generated column");
    if (at("collate")) fail_unsupported("COLLATE");
    if (accept("default")) {
      column.default_value = parse_expression(Precedence::kIs);
    } else if (!accept("null") && !accept_constraint(table, &column.name)) {
      break;
    }
  }
  table.columns.push_back(std::move(column));
}

/// `column` is the column that the constraint is written beside, if any.
bool Parser::accept_constraint(CreateTable& table, const std::string* column) {
  using Kind = Constraint::Kind;
  const bool is_named = accept("constraint");
  if (is_named) expect_name();
  if (at_any({"foreign", "references"})) fail_unsupported("FOREIGN KEY");
  Constraint constraint{.offset = offset()};
  if (accept("check")) {
    constraint.kind = Kind::kCheck;
    constraint.check = parse_parenthesized();
  } else if (accept("primary key")) {
    constraint.kind = Kind::kPrimaryKey;
  } else if (accept("unique")) {
    constraint.kind = Kind::kUnique;
  } else if (!column || !accept("not null")) {
    if (is_named) fail_syntax("a constraint");
    return false;
  }
  if (constraint.kind != Kind::kCheck) constraint.columns = column ? Names{*column} : parse_name_list();
  table.constraints.push_back(std::move(constraint));
  return true;
}

CreateMacro Parser::parse_create_macro(CreateInfo info) {
  auto macro = std::make_shared<Macro>();
  expect("(");
  parse_until(")", [&] {
    for (const NamedExpr& earlier : macro->parameters) {
      if (equals_ignoring_case(earlier.name, peek().text))
        fail_here("the parameter " + quote(earlier.name, '"') + " is declared twice");
    }
    NamedExpr parameter{.name = expect_name()};
    if (at_name()) fail_unsupported("A macro parameter with a type");
    if (accept(":=") || accept("=>")) parameter.expr = parse_expression();
    macro->parameters.push_back(std::move(parameter));
  });
  expect("as");
  if (accept("table")) {
    macro->query = parse_query();
  } else {
    macro->body = parse_expression();
  }
  if (at(",")) fail_unsupported("Overloading a macro");
  return {std::move(info), std::move(macro)};
}

Drop Parser::parse_drop() {
  Drop drop;
  if (at_any({"index", "schema", "sequence", "type", "secret", "database"}))
    fail_unsupported("DROP " + ascii_upper(peek().text));
  if (accept("view")) {
    drop.kind = Drop::Kind::kView;
  } else if (accept("macro") || accept("function")) {
    drop.kind = Drop::Kind::kMacro;
    accept("table");
  } else if (!accept("table")) {
    fail_syntax("TABLE, VIEW or MACRO");
  }
  drop.if_exists = accept("if exists");
  drop.name = parse_qualified_name();
  if (!accept("cascade")) accept("restrict");
  return drop;
}

}  // namespace quern::sql
