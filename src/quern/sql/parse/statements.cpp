// Statements that neither define nor change a table, and the entry points of sql/parser.h.
#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

#include "quern/base/error.h"
#include "quern/base/text.h"
#include "quern/sql/parse/grammar.h"
#include "quern/sql/parser.h"

namespace quern::sql {

namespace {

constexpr std::string_view kBuiltInExtensions[] = {"aws", "core_functions", "httpfs", "icu", "json", "parquet"};
/// DuckDB's and PostgreSQL's settings and pragmas that no answer depends on.
constexpr std::string_view kIgnoredSettings[] = {
    // clang-format off
    "allocator_background_threads", "allocator_flush_threshold", "allow_community_extensions",
    "allow_unsigned_extensions", "application_name", "arrow_large_buffer_size", "autoinstall_known_extensions",
    "autoload_known_extensions", "check_function_bodies", "checkpoint_threshold", "client_min_messages",
    "custom_user_agent", "disable_object_cache", "disable_print_progress_bar", "disable_profiling",
    "disable_progress_bar", "enable_external_file_cache", "enable_http_metadata_cache", "enable_object_cache",
    "enable_print_progress_bar", "enable_progress_bar", "enable_progress_bar_print", "explain_output",
    "extension_directory", "force_checkpoint", "http_keep_alive", "http_retries", "http_retry_backoff",
    "http_retry_wait_ms", "http_timeout", "idle_in_transaction_session_timeout", "jit", "lambda_syntax", "lock_timeout",
    "maintenance_work_mem", "max_expression_depth", "pandas_analyze_sample", "parquet_metadata_cache",
    "partitioned_write_flush_threshold", "partitioned_write_max_open_files", "pivot_limit", "preserve_insertion_order",
    "progress_bar_time", "s3_uploader_max_filesize", "s3_uploader_max_parts_per_file", "s3_uploader_thread_limit",
    "wal_autocheckpoint", "work_mem"
    // clang-format on
};

/// What PostgreSQL's dumps ask for, and always holds.
constexpr std::string_view kFixedSettings[] = {"client_encoding=utf8", "standard_conforming_strings=on"};

constexpr std::pair<std::string_view, std::string_view> kSettingAliases[] = {
    {"max_memory", "memory_limit"}, {"null_order", "default_null_order"}, {"worker_threads", "threads"}};

/// Each with the table function that gives its rows.
constexpr std::pair<std::string_view, std::string_view> kListingPragmas[] = {
    {"database_list", "pragma_database_list"},
    {"show_databases", "quern_databases"},
    {"show_tables", "quern_table_names"},
    {"show_tables_expanded", "quern_all_tables"},
    {"version", "pragma_version"}};

bool is_among(std::span<const std::string_view> words, std::string_view word) {
  return std::any_of(words.begin(), words.end(),
                     [&](std::string_view each) { return equals_ignoring_case(each, word); });
}

TableRefPtr call_table(std::string function, size_t offset, ExprList args) {
  const ExprPtr call = make_expr(ExprKind::kCall, offset, std::move(function), std::move(args));
  return std::make_shared<const TableRef>(TableRef{.source = FunctionTable{call}, .offset = offset});
}

}  // namespace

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
  if (accept("alter")) return parse_alter();
  if (accept("set")) return parse_set(false);
  if (accept("pragma")) return parse_pragma();
  if (accept("use")) return Use{{parse_qualified_name().name}};
  if (accept("reset")) return parse_set(true);
  if (QueryPtr query = accept_show()) return QueryStatement{std::move(query)};
  if (accept("explain")) return parse_explain();
  if (at("execute plan") && peek(2).kind == TokenKind::kString) {
    expect("execute plan");
    return ExecutePlan{advance().text};
  }
  if (accept("execute")) return parse_execute();
  if (accept("copy")) return parse_copy();
  if (accept("call load_aws_credentials ( )")) return NoOperation{};  // They are looked for anyway.
  if (accept("call")) return QueryStatement{select_all_from(parse_table())};
  if (accept("deallocate prepare") || accept("deallocate")) return Deallocate{expect_name()};
  if (accept("prepare")) return parse_prepare();
  if (const std::optional<TransactionStep> step = accept_transaction_step()) return *step;
  if (accept_no_operation()) return NoOperation{};
  if (at_any({"install", "load"}))
    throw Error(ErrorCode::kNotSupported, fmt::format("The extension {} is not supported", peek(1).text), offset());
  if (at_any({"attach", "detach", "do", "export", "grant", "import", "refresh", "release", "revoke", "savepoint"})) {
    fail_unsupported(ascii_upper(peek().text));
  }
  return parse_data_statement();
}

std::optional<TransactionStep> Parser::accept_transaction_step() {
  std::optional<TransactionStep> step;
  if (accept("begin") || accept("start")) {
    step = TransactionStep::kBegin;
  } else if (accept("commit") || accept("end")) {
    step = TransactionStep::kCommit;
  } else if (accept("rollback") || accept("abort")) {
    step = TransactionStep::kRollback;
  } else {
    return std::nullopt;
  }
  if (!accept("transaction")) accept("work");
  if (at("to")) fail_unsupported("SAVEPOINT");
  // A transaction reads one snapshot, which is as strict as these.
  if (!accept("isolation level read committed")) accept("isolation level repeatable read");
  accept("read write");
  if (at_any({"isolation", "read"})) fail_unsupported("A transaction mode");
  return step;
}

bool Parser::accept_no_operation() {
  if (at("force install")) advance();
  if (at_any({"install", "load"}) && is_among(kBuiltInExtensions, peek(1).text)) {
    advance();
    advance();
    return true;
  }
  if (accept("comment on")) {
    while (!at_any({"is", ";"}) && peek().kind != TokenKind::kEnd) advance();
    expect("is");
    parse_operand();
    return true;
  }
  if (accept("checkpoint") || accept("force checkpoint")) return true;
  const bool is_vacuum = accept("vacuum");
  if (!accept("analyze") && !accept("analyse") && !is_vacuum) return false;
  if (at_name()) parse_qualified_name();
  if (at("(")) parse_name_list();
  return true;
}

QueryPtr Parser::accept_show() {
  const size_t start = offset();
  const bool is_bare = at_any({"show", "describe"}) && (peek(1).is(";") || peek(1).kind == TokenKind::kEnd);
  if (is_bare) advance();
  if (is_bare || accept("show all tables")) return select_all_from(call_table("quern_all_tables", start, {}));
  if (accept("show timezone") || accept("show time zone")) {
    const ExprPtr zone =
        make_expr(ExprKind::kCall, start, "current_setting", {make_expr(ExprKind::kString, start, "TimeZone")});
    return std::make_shared<const Query>(Query{.body = Select{.items = {{zone, "TimeZone"}}}, .offset = start});
  }
  if (accept("show databases")) return select_all_from(call_table("quern_databases", start, {}));
  if (accept("show schemas")) return select_all_from(call_table("quern_schemas", start, {}));
  if (!accept("show tables")) return nullptr;
  ExprList schema;
  if (accept("from")) schema.push_back(make_expr(ExprKind::kString, start, parse_qualified_name().name));
  return select_all_from(call_table("quern_table_names", start, std::move(schema)));
}

Parser::StatementBody Parser::parse_pragma() {
  const size_t start = offset();
  if (peek(1).is("=")) return parse_set(false);
  for (const auto& [pragma, function] : kListingPragmas) {
    if (accept(pragma)) return QueryStatement{select_all_from(call_table(std::string(function), start, {}))};
  }
  if (at_any({"enable_optimizer", "disable_optimizer"})) {
    const char* is_on = advance().is("enable_optimizer") ? "true" : "false";
    return Set{.name = "enable_optimizer", .value = make_expr(ExprKind::kBoolean, start, is_on)};
  }
  if (accept("table_info (")) {
    const ExprPtr table = parse_option_value();
    expect(")");
    return QueryStatement{select_all_from(call_table("pragma_table_info", start, {table}))};
  }
  if (at_name() && !is_among(kIgnoredSettings, peek().text)) fail_unsupported("PRAGMA " + peek().text);
  expect_name();
  return NoOperation{};
}

Parser::StatementBody Parser::parse_set(bool is_reset) {
  Set set{.is_variable = at_name(1) && accept("variable")};
  if (!set.is_variable && at_any({"session", "global", "local"}) && at_name(1)) advance();
  const bool is_zone = accept("time zone");
  set.name = is_zone ? "TimeZone" : expect_name();
  const bool is_path =
      !set.is_variable && (equals_ignoring_case(set.name, "search_path") || equals_ignoring_case(set.name, "schema"));
  if (!is_reset && !accept("=") && !accept("to") && !is_zone && !is_path) fail_syntax("\"=\" or TO");
  const bool has_value = !is_reset && !accept("default");
  if (is_path) return has_value ? parse_search_path() : Use{};
  if (has_value) set.value = set.is_variable ? parse_expression() : parse_option_value();
  if (set.is_variable) return set;
  if (is_among(kIgnoredSettings, set.name) || (set.value && is_among(kFixedSettings, set.name + '=' + set.value->text)))
    return NoOperation{};
  for (const auto& [alias, name] : kSettingAliases) {
    if (equals_ignoring_case(set.name, alias)) set.name = name;
  }
  return set;
}

/// a, b or 'a, b'.
Use Parser::parse_search_path() {
  Use use;
  do {
    const bool is_string = peek().kind == TokenKind::kString;
    const std::string list = expect_label();
    const char* separators = is_string ? ", " : "";
    for (size_t end = 0, begin = 0; (begin = list.find_first_not_of(separators, end)) != std::string::npos;) {
      end = list.find_first_of(separators, begin);
      use.schemas.push_back(list.substr(begin, end - begin));
    }
  } while (accept(","));
  return use;
}

ExprPtr Parser::parse_option_value() {
  const size_t start = offset();
  if (accept("*")) return make_expr(ExprKind::kString, start, "*");
  const bool is_word = peek().kind == TokenKind::kWord || peek().kind == TokenKind::kQuotedName;
  const bool is_alone = at_any({",", ")", ";"}, 1) || peek(1).kind == TokenKind::kEnd;
  if (is_word && is_alone && !at_any({"true", "false", "null"}))
    return make_expr(ExprKind::kString, start, expect_label());
  return parse_expression();
}

Explain Parser::parse_explain() {
  Explain explain{.analyze = accept("analyze") || accept("analyse")};
  if (at("(") && !at_query() && accept("(")) {
    parse_until(")", [&] {
      if (accept("analyze") || accept("analyse")) {
        explain.analyze = true;
        return;
      }
      if (!accept("format")) fail_unsupported("An option of EXPLAIN other than ANALYZE and FORMAT");
      constexpr std::string_view kFormats[] = {"text", "json", "html", "plan"};
      const auto* format = std::ranges::find(kFormats, ascii_lower(peek().text));
      if (format == std::end(kFormats)) fail_unsupported("A FORMAT other than text, json, html and plan");
      explain.format = static_cast<Explain::Format>(format - kFormats);
      advance();
    });
  }
  explain.statement = parse_statement();
  return explain;
}

Prepare Parser::parse_prepare() {
  Prepare prepare{expect_name()};
  if (accept("(")) parse_until(")", [&] { parameter_types_.push_back(parse_type()); });
  expect("as");
  prepare.statement = parse_statement();
  parameter_types_.clear();
  return prepare;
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
  if (!accept("(")) {
    parse_bare_copy_options(copy);
    return copy;
  }
  copy.options = parse_options_until_parenthesis();
  return copy;
}

std::vector<NamedExpr> Parser::parse_options_until_parenthesis() {
  std::vector<NamedExpr> options;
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
    options.push_back(std::move(option));
  });
  return options;
}

/// PostgreSQL's older form, as in DELIMITER ';' CSV HEADER.
void Parser::parse_bare_copy_options(Copy& copy) {
  while (true) {
    const size_t start = offset();
    if (accept("csv")) {
      copy.options.push_back({make_expr(ExprKind::kString, start, "csv"), "format"});
    } else if (accept("header")) {
      copy.options.push_back({make_expr(ExprKind::kBoolean, start, "true"), "header"});
    } else if (at_any({"delimiter", "null", "quote", "escape", "encoding"})) {
      std::string name = advance().text;
      accept("as");
      copy.options.push_back({parse_operand(), std::move(name)});
    } else {
      return;
    }
  }
}

std::vector<StatementPtr> parse_statements(std::string_view text, Dialect dialect) {
  Parser parser(text, dialect);
  std::vector<StatementPtr> statements;
  while (parser.peek().kind != TokenKind::kEnd) {
    if (parser.accept(";")) continue;
    statements.push_back(parser.parse_statement());
    if (!parser.at(";")) parser.expect_end();
  }
  return statements;
}

QueryPtr parse_query(std::string_view text, Dialect dialect) {
  Parser parser(text, dialect);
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

QualifiedName parse_name(std::string_view text) {
  Parser parser(text);
  QualifiedName name = parser.parse_qualified_name();
  parser.expect_end();
  return name;
}

TypeName parse_type(std::string_view text) {
  Parser parser(text);
  TypeName type = parser.parse_type();
  parser.expect_end();
  return type;
}

}  // namespace quern::sql
