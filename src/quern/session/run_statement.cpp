#include "quern/session/run_statement.h"

#include <chrono>

#include "quern/base/text.h"
#include "quern/base/utf8.h"
#include "quern/connector/source_revised.h"
#include "quern/io/remote/assumed_versions.h"
#include "quern/session/explain_statement.h"
#include "quern/session/secret_statements.h"
#include "quern/session/statements.h"
#include "quern/session/stored_plans.h"

namespace quern {
namespace {

template <typename Body>
concept Write = requires(const Body& body, StatementContext& context) {
  write(body, context);
};

bool writes(const sql::Statement& statement) {
  const auto* copy = std::get_if<sql::Copy>(&statement.body);
  return copy ? !copy->query : std::visit([]<typename Body>(const Body&) { return Write<Body>; }, statement.body);
}

class StatementRunner {
 public:
  StatementRunner(ConnectionState& connection, const Parameters& parameters, const TableLookup& lookup)
      : connection_(connection), parameters_(parameters), lookup_(lookup), context_(connection, parameters, lookup) {}

  Result operator()(const sql::QueryStatement& statement) {
    return context_.stream(context_.bind_shown(*statement.query));
  }

  Result operator()(const sql::NoOperation&) { return Result(); }

  Result operator()(const sql::CreateSecret& statement) {
    create_secret(statement, context_);
    return Result();
  }

  Result operator()(const sql::DropSecret& statement) {
    drop_secret(statement, context_);
    return Result();
  }

  Result operator()(const sql::TransactionStep& step) {
    connection_.take(step);
    return Result();
  }

  Result operator()(const sql::Use& statement) {
    for (const std::string& schema : statement.schemas)
      without_sql_offset([&] { context_.catalog().schema_for({.schema = schema}); });
    connection_.search_path = statement.schemas;
    return Result();
  }

  Result operator()(const sql::Set& statement) {
    const std::optional<Value> value =
        statement.value ? std::optional(context_.evaluate(*statement.value)) : std::nullopt;
    if (statement.is_variable) {
      connection_.variables[ascii_lower(statement.name)] = value.value_or(Value());
    } else {
      change_setting(statement.name, value, connection_.settings, *connection_.engine);
    }
    return Result();
  }

  Result operator()(const sql::Explain& statement) {
    const auto run = [&] { return run_statement(*statement.statement, parameters_, connection_, lookup_); };
    return explain_statement(statement, context_, run);
  }

  Result operator()(const sql::ExecutePlan& statement) { return context_.stream(load_plan(statement.path, context_)); }

  Result operator()(const sql::Prepare& statement) {
    const auto& body = statement.statement->body;
    if (std::holds_alternative<sql::Prepare>(body) || std::holds_alternative<sql::Execute>(body)) {
      fail(ErrorCode::kBinder, "PREPARE and EXECUTE cannot be prepared");
    }
    connection_.prepared[ascii_lower(statement.name)] = statement.statement;
    return Result();
  }

  Result operator()(const sql::Execute& statement) {
    const auto found = connection_.prepared.find(ascii_lower(statement.name));
    if (found == connection_.prepared.end()) {
      fail(ErrorCode::kCatalog, "prepared statement \"{}\" does not exist", statement.name);
    }
    const sql::StatementPtr prepared = found->second;
    Parameters values;
    for (const sql::NamedExpr& argument : statement.arguments)
      values[argument.name] = context_.evaluate(*argument.expr);
    Result result;
    without_sql_offset([&] { result = run_statement(*prepared, values, connection_, lookup_); });
    return result;
  }

  Result operator()(const sql::Deallocate& statement) {
    connection_.prepared.erase(ascii_lower(statement.name));
    return Result();
  }

  Result operator()(const sql::Copy& statement) {
    return statement.query ? Result(copy_to_files(statement, context_)) : operator()<sql::Copy>(statement);
  }

  template <Write Body>
  Result operator()(const Body& statement) {
    Result result = write(statement, context_);
    connection_.keep(context_.catalog().catalogs());
    return result;
  }

 private:
  ConnectionState& connection_;
  const Parameters& parameters_;
  const TableLookup& lookup_;
  StatementContext context_;
};

/// While the result lives, a cancel or the timeout reaches work outside a statement's tasks.
[[nodiscard]] Interruption interruption_for(ConnectionState& connection) {
  return Interruption([&connection, started = std::chrono::steady_clock::now()] {
    connection.tasks.throw_if_cancelled();
    const uint64_t timeout_ms = connection.settings.exec.timeout_ms;
    if (timeout_ms > 0 && std::chrono::steady_clock::now() - started >= std::chrono::milliseconds(timeout_ms))
      throw timeout_error(timeout_ms);
  });
}

Result run_until_settled(const sql::Statement& statement, const Parameters& parameters, ConnectionState& connection,
                         const TableLookup& lookup) {
  constexpr int kMaxRevisions = 64;  // Each settles one source for good, unless its files keep changing.
  const Interruption interruption = begin_work(connection);
  for (int revisions = 0;; ++revisions) {
    // A query changes nothing and has handed out no row, so it may start before its files are known to be the same.
    remote::AssumedVersions versions(revisions == 0 && std::holds_alternative<sql::QueryStatement>(statement.body));
    try {
      Result result =
          std::visit(StatementRunner(connection, checked_parameters(statement, parameters), lookup), statement.body);
      if (versions.have_held()) return result;
    } catch (const SourceRevised&) {
      if (revisions == kMaxRevisions) throw;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled || versions.have_held()) throw;
    }
    connection.skipped_rows.forget_since_collection();
  }
}

}  // namespace

Parameters checked_parameters(const sql::Statement& statement, const Parameters& given) {
  Parameters values;
  for (const auto& [name, value] : given) {
    if (value.type() == TypeId::kVarchar && !is_utf8(value.bytes())) {
      fail(ErrorCode::kInvalidInput, "the value of the parameter ${} is not valid UTF-8", name);
    }
    values[ascii_lower(name)] = value;
  }
  if (std::holds_alternative<sql::Prepare>(statement.body) && given.empty()) return values;
  for (const std::string& name : statement.parameters) {
    if (!values.contains(name)) fail(ErrorCode::kInvalidInput, "no value was given for the parameter ${}", name);
  }
  if (values.size() > statement.parameters.size()) {
    fail(ErrorCode::kInvalidInput, "{} values were given for {} parameters", values.size(),
         statement.parameters.size());
  }
  const bool is_stored = std::holds_alternative<sql::CreateView>(statement.body) ||
                         std::holds_alternative<sql::CreateMacro>(statement.body);
  if (is_stored && !values.empty()) fail(ErrorCode::kNotSupported, "A parameter in a view or macro is not supported");
  return values;
}

Interruption begin_work(ConnectionState& connection) {
  connection.engine->files->begin_statement();
  connection.skipped_rows.collect(connection.temporary, *connection.engine->table_pool);
  return interruption_for(connection);
}

Result run_statement(const sql::Statement& statement, const Parameters& parameters, ConnectionState& connection,
                     const TableLookup& lookup) {
  if (!writes(statement)) return run_until_settled(statement, parameters, connection, lookup);
  const std::unique_lock lock = [&] {
    const Interruption interruption = interruption_for(connection);
    return connection.wait_to_write();
  }();
  std::optional<Transaction>& transaction = connection.transaction;
  if (!transaction) return run_until_settled(statement, parameters, connection, lookup);
  if (transaction->has_failed)
    fail(ErrorCode::kInvalidInput, "a statement of this transaction has failed; end it with ROLLBACK");
  transaction->has_failed = true;  // Stays so if the statement throws.
  Result result = run_until_settled(statement, parameters, connection, lookup);
  transaction->has_failed = false;
  return result;
}

}  // namespace quern
