// session/builtin_tables.h: the table functions, views and macros that read no file: series, lists of files,
// and the engine's account of itself.
#pragma once

#include <span>
#include <string_view>

#include "quern/connector/table_function.h"
#include "quern/sql/statement.h"

namespace quern {

class StatementContext;

struct BuiltinTable {
  std::string_view name;
  size_t min_args;
  size_t max_args;
  TableSourcePtr (*make)(const std::string& name, const std::vector<Value>& args, const StatementContext& context);
};

std::span<const BuiltinTable> builtin_tables();
/// Throws if the arguments do not fit.
TableSourcePtr make_builtin_table(const BuiltinTable& table, const TableFunctionArgs& args,
                                  const StatementContext& context);

/// Both give null for a name that they do not know.
sql::QueryPtr find_builtin_view(const sql::QualifiedName& name);
std::shared_ptr<const sql::Macro> find_builtin_macro(const std::string& name);

}  // namespace quern
