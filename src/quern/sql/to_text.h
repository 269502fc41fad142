// sql/to_text.h: syntax trees back to SQL, in the spelling that DuckDB gives the columns that have no alias.
#pragma once

#include <string_view>

#include "quern/sql/ast.h"

namespace quern::sql {

std::string to_text(const Expr& expr);
std::string to_text(const Query& query);
std::string to_text(const TypeName& type);

/// `name`, in double quotes if it would not be read back as the same name without them.
std::string quote_name(std::string_view name);

/// The name of a result column that has no alias.
std::string default_column_name(const Expr& expr);

}  // namespace quern::sql
