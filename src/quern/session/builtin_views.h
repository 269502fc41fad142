// session/builtin_views.h: the views and macros that every engine has. They are SQL over session/builtin_tables.h, and
// give the catalog the shapes that it has in the standard, DuckDB, PostgreSQL and SQLite.
#pragma once

#include <memory>
#include <string>

#include "quern/sql/statement.h"

namespace quern {

/// Both give null for a name that they do not know.
sql::QueryPtr find_builtin_view(const sql::QualifiedName& name);
std::shared_ptr<const sql::Macro> find_builtin_macro(const std::string& name);

}  // namespace quern
