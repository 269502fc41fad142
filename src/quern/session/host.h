// session/host.h: what a program that embeds Quern gives a connection: its own tables, queries and functions.
//
// Threads: a callback runs on the thread that executes the statement. What it throws fails the statement.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "quern/connector/table_function.h"
#include "quern/expr/function_registry.h"
#include "quern/session/connection.h"

namespace quern {

/// A query that is read like a view, with parameters and names of its own.
struct HostQuery {
  PreparedStatement statement;  // Requires is_query().
  Parameters parameters;
  TableLookup lookup;
};

/// It has a source, a query or neither.
struct HostTable {
  TableSourcePtr source;
  std::shared_ptr<const HostQuery> query;
  /// Whether the host made up its name, as for a step in a chain of methods. Errors then leave the name out.
  bool is_unnamed = false;
};

/// row_overload() of expr/row_function.h makes the Overload of a function that is written for one row.
struct HostFunction {
  std::variant<ScalarBinder, AggregateBinder, WindowBinder, TableFunction, Overload> binder;
};

}  // namespace quern
