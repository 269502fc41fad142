// session/builtin_tables.h: the table functions that read no file: series, lists of files, and the engine's account of
// itself.
#pragma once

#include <span>
#include <string_view>

#include "quern/connector/table_function.h"

namespace quern {

class StatementCatalog;

struct BuiltinTable {
  std::string_view name;
  size_t min_args;
  size_t max_args;
  TableSourcePtr (*make)(const std::string& name, const std::vector<Value>& args, const StatementCatalog& catalog);
};

std::span<const BuiltinTable> builtin_tables();
/// Throws if the arguments do not fit.
TableSourcePtr make_builtin_table(const BuiltinTable& table, const TableFunctionArgs& args,
                                  const StatementCatalog& catalog);

}  // namespace quern
