// session/generated_columns.h: columns whose values follow from the others of their row. They are stored like any.
#pragma once

#include "quern/session/statement_context.h"

namespace quern {

/// Checks the formulas, and sets the type of each generated column that declares none.
void type_generated_columns(const sql::CreateTable& statement, std::vector<Field>& fields, StatementContext& context);

/// `rows`, which have the table's fields, with the generated ones computed anew. They start at `first_row` of it.
MemoryTablePtr with_generated_values(const StoredTable& table, const MemoryTablePtr& rows, StatementContext& context,
                                     size_t first_row);

}  // namespace quern
