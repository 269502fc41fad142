// Statements other than CREATE and DROP, and the entry points of sql/parser.h.
#include <unordered_set>

#include "quern/base/text.h"
#include "quern/sql/parse/grammar.h"
#include "quern/sql/parser.h"

namespace quern::sql {

StatementPtr Parser::parse_statement() {
  const Nesting nesting(*this, kQueryNesting);
  parameters_.clear();
  num_positional_parameters_ = 0;
  const size_t start = offset();
  Statement statement{.body = parse_statement_body(), .offset = start};
  statement.length = end_offset() - start;
  if (!std::holds_alternative<Prepare>(statement.body)) {
    std::unordered_set<std::string_view> seen;
    for (const std::string& name : parameters_) {
      if (seen.insert(name).second) statement.parameters.push_back(name);
    }
  }
  return std::make_shared<const Statement>(std::move(statement));
}

Parser::StatementBody Parser::parse_statement_body() {
  if (accept("create")) return parse_create();
  if (accept("drop")) return parse_drop();
  if (accept("set") || accept("pragma")) return parse_set(false);
  if (accept("reset")) return parse_set(true);
  if (accept("show tables") || accept("show all tables")) return ShowTables{};
  if (accept("explain")) return parse_explain();
  if (accept("execute")) return parse_execute();
  if (accept("copy")) return parse_copy();
  if (accept("call")) return QueryStatement{select_all_from(parse_table())};
  if (accept("deallocate prepare") || accept("deallocate")) return Deallocate{expect_name()};
  if (accept("prepare")) {
    std::string name = expect_name();
    expect("as");
    return Prepare{std::move(name), parse_statement()};
  }
  if (at_any({"begin", "start", "commit", "rollback", "abort"})) fail_unsupported("A transaction");
  if (at_any({"alter", "analyze", "attach", "checkpoint", "comment", "detach", "export", "grant", "import", "install",
              "load", "merge", "use", "vacuum"})) {
    fail_unsupported(ascii_upper(peek().text));
  }
  return parse_data_statement();
}

Parser::StatementBody Parser::parse_data_statement() {
  const size_t start = offset();
  std::vector<CommonTable> with = accept_with();
  if (accept("insert")) return parse_insert(std::move(with));
  if (accept("update")) return parse_update(std::move(with));
  if (accept("delete")) return parse_delete(std::move(with));
  if (accept("truncate table") || accept("truncate")) return Delete{{.table = parse_qualified_name()}};
  return QueryStatement{parse_query_after(std::move(with), start)};
}

void Parser::refuse_returning() {
  if (at("returning")) fail_unsupported("RETURNING");
}

Insert Parser::parse_insert(std::vector<CommonTable> with) {
  if (at("or")) fail_unsupported("INSERT OR " + ascii_upper(peek(1).text));
  expect("into");
  Insert insert{.table = parse_qualified_name()};
  if (accept("as")) expect_name();
  insert.by_name = accept("by name");
  if (!insert.by_name) accept("by position");
  if (!insert.by_name && at("(") && !at_query()) insert.columns = parse_name_list();
  if (!accept("default values"))
    insert.query = parse_query_after(with.empty() ? accept_with() : std::move(with), offset());
  if (at("on conflict")) fail_unsupported("ON CONFLICT");
  refuse_returning();
  return insert;
}

Update Parser::parse_update(std::vector<CommonTable> with) {
  Update update{.rows = {.with = std::move(with), .table = parse_qualified_name()}};
  if (!at("set")) update.rows.alias = accept_alias();
  expect("set");
  do {
    const bool is_list = at("(");
    const Names columns = is_list ? parse_name_list() : Names{expect_name()};
    expect(is_list ? "= (" : "=");
    const ExprList values = is_list ? parse_expressions_until(")") : ExprList{parse_expression()};
    if (values.size() != columns.size()) fail_here("SET needs as many values as columns");
    for (size_t i = 0; i < values.size(); ++i) update.assignments.push_back({values[i], columns[i]});
  } while (accept_list_comma());
  if (accept("from")) update.rows.from = parse_from();
  if (accept("where")) update.rows.where = parse_expression();
  refuse_returning();
  return update;
}

Delete Parser::parse_delete(std::vector<CommonTable> with) {
  expect("from");
  ChangedRows rows{.with = std::move(with), .table = parse_qualified_name(), .alias = accept_alias()};
  if (accept("using")) rows.from = parse_from();
  if (accept("where")) rows.where = parse_expression();
  refuse_returning();
  return {std::move(rows)};
}

Set Parser::parse_set(bool is_reset) {
  if (at("variable") && at_name(1)) fail_unsupported("SET VARIABLE");
  if (at_any({"session", "global", "local"}) && at_name(1)) advance();
  const bool is_zone = accept("time zone");
  Set set{.name = is_zone ? "TimeZone" : expect_name()};
  if (is_reset) return set;
  if (!accept("=") && !accept("to") && !is_zone) fail_syntax("\"=\" or TO");
  if (!accept("default")) set.value = parse_option_value();
  return set;
}

ExprPtr Parser::parse_option_value() {
  const size_t start = offset();
  const bool is_word = peek().kind == TokenKind::kWord || peek().kind == TokenKind::kQuotedName;
  const bool is_alone = at_any({",", ")", ";"}, 1) || peek(1).kind == TokenKind::kEnd;
  if (is_word && is_alone && !at_any({"true", "false", "null"}))
    return make_expr(ExprKind::kString, start, expect_label());
  return parse_expression();
}

Explain Parser::parse_explain() {
  const bool has_options = at("(") && !at_query() && accept("(");
  const bool analyze = accept("analyze") || accept("analyse");
  if (has_options && !accept(")")) fail_unsupported("An option of EXPLAIN other than ANALYZE");
  return {analyze, parse_statement()};
}

Execute Parser::parse_execute() {
  Execute execute{.name = expect_name()};
  if (!accept("(")) return execute;
  parse_until(")", [&] {
    NamedExpr argument = parse_argument({});
    argument.name = argument.name.empty() ? std::to_string(execute.arguments.size() + 1) : ascii_lower(argument.name);
    execute.arguments.push_back(std::move(argument));
  });
  return execute;
}

Copy Parser::parse_copy() {
  Copy copy;
  const size_t start = offset();
  if (at("(")) {
    copy.query = parse_parenthesized_query();
  } else {
    copy.table = parse_qualified_name();
    if (at("(")) copy.columns = parse_name_list();
  }
  if (copy.query || !accept("from")) {
    expect("to");
    if (!copy.query) {
      Query query = *select_all_from(
          std::make_shared<const TableRef>(TableRef{.source = NamedTable{copy.table}, .offset = start}));
      std::vector<NamedExpr>& items = std::get<Select>(query.body).items;
      if (!copy.columns.empty()) items.clear();
      for (const std::string& column : copy.columns) items.push_back({make_column(start, {column})});
      copy.query = std::make_shared<const Query>(std::move(query));
    }
  }
  copy.path = parse_operand();
  accept("with");
  if (!accept("(")) return copy;
  parse_until(")", [&] {
    const size_t option_start = offset();
    NamedExpr option{.name = ascii_lower(expect_label())};
    accept("=");
    if (accept("(")) {
      ExprList elements;
      parse_until(")", [&] { elements.push_back(parse_option_value()); });
      option.expr = make_expr(ExprKind::kCall, option_start, "list_value", std::move(elements));
    } else {
      option.expr = at_any({",", ")"}) ? make_expr(ExprKind::kBoolean, option_start, "true") : parse_option_value();
    }
    copy.options.push_back(std::move(option));
  });
  return copy;
}

std::vector<StatementPtr> parse_statements(std::string_view text) {
  Parser parser(text);
  std::vector<StatementPtr> statements;
  while (parser.peek().kind != TokenKind::kEnd) {
    if (parser.accept(";")) continue;
    statements.push_back(parser.parse_statement());
    if (!parser.at(";")) parser.expect_end();
  }
  return statements;
}

QueryPtr parse_query(std::string_view text) {
  Parser parser(text);
  QueryPtr query = parser.parse_query();
  parser.accept(";");
  parser.expect_end();
  return query;
}

ExprPtr parse_expression(std::string_view text) {
  Parser parser(text);
  ExprPtr expr = parser.parse_expression();
  parser.expect_end();
  return expr;
}

TypeName parse_type(std::string_view text) {
  Parser parser(text);
  TypeName type = parser.parse_type();
  parser.expect_end();
  return type;
}

}  // namespace quern::sql
