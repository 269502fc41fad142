// session/made_up_queries.h: what statements that write build their queries from, and how they keep the rows.
#pragma once

#include "quern/session/statement_context.h"

namespace quern {

sql::QueryPtr make_query(sql::Select select, std::vector<sql::CommonTable> with = {});
sql::ExprPtr make_star(sql::Names qualifier = {}, const sql::Names& excluded = {});
sql::TableRefPtr make_join(sql::JoinedTable::Kind kind, sql::TableRefPtr left, sql::TableRefPtr right,
                           sql::ExprPtr condition = nullptr, sql::Names using_columns = {});
/// The AND of the terms that are not null, or null.
sql::ExprPtr make_all(sql::ExprList terms);
sql::ExprPtr make_is_not_null(sql::ExprPtr value);
/// left.a = right.x AND left.b = right.y.
sql::ExprPtr make_equal_columns(const std::string& left, const sql::Names& left_columns, const std::string& right,
                                const sql::Names& right_columns);

/// Throws for what a select list would accept, but a new value of a row cannot hold.
void require_value_of_one_row(const sql::Expr& value, std::string_view place = "UPDATE");

bool has_name(const sql::Names& names, const std::string& name);

/// The query's columns as a table would hold them: with unique names, and bare NULLs as INTEGER.
std::vector<Field> fields_of(const BoundQuery& query);
/// Runs `input` and stores its rows, as `fields`, which have one of `values` each. They will start at
/// `first_row` of their table.
std::vector<Chunk> store_rows(PlanPtr input, const std::vector<ExprPtr>& values, const std::vector<Field>& fields,
                              StatementContext& context, size_t first_row);
MemoryTablePtr store_result(const BoundQuery& query, std::string table_name, StatementContext& context);

}  // namespace quern
