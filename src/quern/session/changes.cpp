// INSERT, UPDATE and DELETE. Each is turned into a query that gives the new rows or the numbers of the old ones.
#include <numeric>

#include "quern/formats/memory/table_editor.h"
#include "quern/plan/row_nodes.h"
#include "quern/session/statements.h"
#include "quern/sql/parser.h"

namespace quern {
namespace {

constexpr const char* kRowNumberName = "#row";

void replace_table(const FoundEntry& target, StoredTable table) {
  CatalogEntry entry = *target.entry;
  entry.table = std::move(table);
  target.catalog->put(std::move(entry));
}

/// Not by way of its text, since no text can spell a struct without names.
sql::TypeName type_name_of(const Type& type) {
  if (!type.is_nested()) return sql::parse_type(type.to_string());
  sql::TypeName name{.name = type == TypeId::kList ? "LIST" : type == TypeId::kMap ? "MAP" : "STRUCT"};
  for (const Field& field : type == TypeId::kMap ? type.element().fields() : type.fields()) {
    name.children.push_back(type_name_of(field.type));
    if (type == TypeId::kStruct) name.field_names.push_back(field.name);
  }
  return name;
}

/// Turns what was written for a column, which may be DEFAULT, into a value of its type.
class ColumnValue {
 public:
  ColumnValue(const StoredTable& table, size_t field)
      : type_(type_name_of(table.rows->fields()[field].type)), default_(table.columns[field].default_value) {}

  sql::ExprPtr from(const sql::ExprPtr& written) const {
    const bool is_default = written->kind == sql::ExprKind::kDefault;
    const sql::ExprPtr value = !is_default ? written
                               : default_  ? default_
                                           : sql::make_expr(sql::ExprKind::kNull, written->offset);
    return sql::make_cast(written->offset, value, type_);
  }

 private:
  sql::TypeName type_;
  sql::ExprPtr default_;
};

void require_num_values(const sql::Insert& insert, size_t num_columns, size_t num_values) {
  if (num_values == num_columns) return;
  throw Error(
      ErrorCode::kBinder,
      fmt::format("INSERT into \"{}\" has {} columns but {} values", insert.table.name, num_columns, num_values),
      insert.table.offset);
}

/// Each cell of VALUES converts straight to its column's type, not through one that its rows have in common.
sql::Query with_typed_values(const sql::Insert& insert, const StoredTable& table, const std::vector<size_t>& fields) {
  sql::Query query = *insert.query;
  auto* values = std::get_if<sql::ValuesList>(&query.body);
  if (!values || insert.by_name) return query;
  std::vector<ColumnValue> columns;
  for (const size_t field : fields) columns.emplace_back(table, field);
  for (sql::ExprList& row : values->rows) {
    require_num_values(insert, fields.size(), row.size());
    for (size_t i = 0; i < row.size(); ++i) row[i] = columns[i].from(row[i]);
  }
  return query;
}

/// The rows to insert, and the table's field for each of their columns.
std::pair<PlanPtr, std::vector<size_t>> bind_inserted_rows(const sql::Insert& insert, const StoredTable& table,
                                                           StatementContext& context) {
  if (!insert.query) return {context.bind(*sql::parse_query("SELECT NULL")).plan, {}};
  std::vector<size_t> fields = table.fields_named(insert.columns, insert.table.offset);
  if (fields.empty()) {
    fields.resize(table.columns.size());
    std::iota(fields.begin(), fields.end(), 0);
  }
  const BoundQuery query = context.bind(with_typed_values(insert, table, fields));
  if (insert.by_name) fields = table.fields_named(query.names, insert.table.offset);
  require_num_values(insert, fields.size(), query.names.size());
  return {query.plan, std::move(fields)};
}

/// The made-up query would accept these.
void require_value_of_one_row(const sql::Expr& value) {
  const sql::Expr* part = find_part(value, [](const sql::Expr& expr) {
    return expr.kind == sql::ExprKind::kCall && (expr.text == "unnest" || (expr.call && expr.call->over));
  });
  if (part) throw Error(ErrorCode::kBinder, "a window function or unnest cannot be used in UPDATE", part->offset);
}

/// Runs SELECT row number, new values... FROM table, others... WHERE ... ORDER BY 1, and applies what it gives.
MemoryTablePtr edit_rows(const sql::ChangedRows& rows, const MemoryTable& table, const std::vector<size_t>& fields,
                         const sql::ExprList& new_values, StatementContext& context, uint64_t& num_edited) {
  const size_t offset = rows.table.offset;
  const std::string alias = rows.alias.empty() ? rows.table.name : rows.alias;
  sql::Select select{.items = {{sql::make_column(offset, {alias, kRowNumberName})}},
                     .from = context.refer_to(table.with_row_numbers(kRowNumberName), alias),
                     .where = rows.where};
  for (const sql::ExprPtr& value : new_values) select.items.push_back({value});
  if (rows.from) {
    select.from = std::make_shared<const sql::TableRef>(
        sql::TableRef{.source = sql::JoinedTable{.left = select.from, .right = rows.from}, .offset = offset});
  }
  const sql::OrderItem by_row_number{sql::make_expr(sql::ExprKind::kNumber, offset, "1")};
  const BoundQuery query =
      context.bind({.body = std::move(select), .offset = offset, .with = rows.with, .order_by = {by_row_number}});
  if (query.names.size() != 1 + fields.size())
    throw Error(ErrorCode::kBinder, "SET needs one value for each column", offset);

  TableEditor editor(table, fields, context.table_pool());
  context.run(query.plan, [&](const Batch& edits) { editor.apply(edits); });
  num_edited = editor.num_edited_rows();
  return editor.finish();
}

}  // namespace

std::vector<Chunk> store_rows(PlanPtr input, const std::vector<ExprPtr>& values, const std::vector<Field>& fields,
                              StatementContext& context) {
  std::vector<Assignment> assignments;
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    assignments.push_back({context.ids().make(field.type, field.name), context.factory().cast(values[i], field.type)});
  }
  ChunkWriter writer(fields, context.table_pool());
  context.run(make_project(std::move(input), std::move(assignments)),
              [&](const Batch& batch) { writer.append(batch); });
  return writer.finish();
}

uint64_t write(const sql::Insert& statement, StatementContext& context) {
  const FoundEntry target = context.require(EntryKind::kTable, statement.table);
  const StoredTable& table = target.entry->table;
  const auto [plan, given_fields] = bind_inserted_rows(statement, table, context);
  std::vector<ExprPtr> values(table.columns.size());
  for (size_t i = 0; i < given_fields.size(); ++i) values[given_fields[i]] = make_column(plan->output[i]);
  without_sql_offset([&] {
    for (size_t i = 0; i < values.size(); ++i) {
      const sql::ExprPtr& fallback = table.columns[i].default_value;
      if (!values[i]) values[i] = fallback ? context.bind_standalone(fallback) : make_constant(Value());
    }
  });
  StoredTable next = table.after_insert(store_rows(plan, values, table.rows->fields(), context), context);
  const uint64_t num_inserted = next.rows->num_rows() - table.rows->num_rows();
  replace_table(target, std::move(next));
  return num_inserted;
}

uint64_t write(const sql::Update& statement, StatementContext& context) {
  const FoundEntry target = context.require(EntryKind::kTable, statement.rows.table);
  const StoredTable& table = target.entry->table;
  sql::Names names;
  for (const sql::NamedExpr& assignment : statement.assignments) names.push_back(assignment.name);
  const std::vector<size_t> fields = table.fields_named(names, statement.rows.table.offset);
  sql::ExprList values;
  for (size_t i = 0; i < fields.size(); ++i) {
    require_value_of_one_row(*statement.assignments[i].expr);
    values.push_back(ColumnValue(table, fields[i]).from(statement.assignments[i].expr));
  }
  uint64_t num_updated = 0;
  MemoryTablePtr rows = edit_rows(statement.rows, *table.rows, fields, values, context, num_updated);
  if (num_updated > 0) replace_table(target, table.after_update(std::move(rows), fields, context));
  return num_updated;
}

uint64_t write(const sql::Delete& statement, StatementContext& context) {
  const FoundEntry target = context.require(EntryKind::kTable, statement.rows.table);
  const StoredTable& table = target.entry->table;
  uint64_t num_deleted = table.rows->num_rows();
  const bool deletes_all = !statement.rows.where && !statement.rows.from;
  MemoryTablePtr rows =
      deletes_all ? table.rows->with_chunks({}) : edit_rows(statement.rows, *table.rows, {}, {}, context, num_deleted);
  if (num_deleted > 0) replace_table(target, table.after_delete(std::move(rows)));
  return num_deleted;
}

}  // namespace quern
