#include "quern/session/stored_table.h"

#include <algorithm>
#include <set>

#include "quern/base/text.h"
#include "quern/formats/memory/unique_index.h"
#include "quern/session/generated_columns.h"
#include "quern/session/made_up_queries.h"
#include "quern/session/statement_context.h"
#include "quern/sql/parser.h"
#include "quern/sql/to_text.h"

namespace quern {
namespace {

void require_not_null(const StoredTable& table, const MemoryTable& rows, MemoryPool& pool) {
  for (size_t field = 0; field < table.columns.size(); ++field) {
    const auto breaks_rule = [&](const Chunk& chunk) { return chunk->columns[field].has_null(pool); };
    if (table.columns[field].not_null && std::any_of(rows.chunks().begin(), rows.chunks().end(), breaks_rule)) {
      fail(ErrorCode::kConstraint, "NOT NULL constraint failed: {}.{}", rows.name(), rows.fields()[field].name);
    }
  }
}

std::string describe_values(const MemoryTable& rows, const std::vector<size_t>& fields,
                            const std::vector<Value>& values) {
  std::string text;
  for (size_t i = 0; i < values.size(); ++i) {
    text += fmt::format("{}{}: {}", i > 0 ? ", " : "", rows.fields()[fields.empty() ? i : fields[i]].name,
                        values[i].to_string());
  }
  return text;
}

void require_checks(const StoredTable& table, const MemoryTablePtr& rows, StatementContext& context) {
  for (const sql::Constraint& constraint : table.constraints) {
    const sql::ExprPtr& check = constraint.check;
    if (!check) continue;
    const size_t offset = check->offset;
    sql::Query query{.body = sql::Select{.items = {{sql::make_expr(sql::ExprKind::kStar, offset)}},
                                         .from = context.catalog().refer_to(rows, rows->name()),
                                         .where = sql::make_expr(sql::ExprKind::kNot, offset, {}, {check})},
                     .limit = sql::make_expr(sql::ExprKind::kNumber, offset, "1")};
    const ValueRows broken = context.run_to_values(context.bind(query).plan);
    if (broken.empty()) continue;
    fail(ErrorCode::kConstraint, "CHECK constraint failed on table {}: {} is false for the row \"{}\"", rows->name(),
         sql::to_text(*check), describe_values(*rows, {}, broken.front()));
  }
}

/// By a group-by, which can spill.
std::optional<std::vector<Value>> find_repeated_key(const UniqueKey& key, const MemoryTablePtr& rows,
                                                    StatementContext& context) {
  sql::Query query =
      *sql::parse_query("SELECT * FROM keys WHERE COLUMNS(*) IS NOT NULL GROUP BY ALL HAVING count(*) > 1 LIMIT 1");
  sql::Select keys{.from = context.catalog().refer_to(rows, rows->name())};
  for (const size_t field : key.fields) keys.items.push_back({sql::make_column(0, {rows->fields()[field].name})});
  std::get<sql::Select>(query.body).from = sql::as_table(make_query(std::move(keys)), "keys");
  ValueRows repeated = context.run_to_values(context.bind(query).plan);
  return repeated.empty() ? std::nullopt : std::optional(std::move(repeated.front()));
}

/// The rows before `first_row` are in the key's index, if it still has one.
std::optional<std::vector<Value>> add_to_index(UniqueKey& key, const MemoryTable& rows, size_t first_row,
                                               StatementContext& context) {
  std::unique_ptr<UniqueIndex> index = key.index ? key.index->take() : nullptr;
  if (!index) {
    // Other versions of the table keep the empty holder, since this index will lack their rows.
    key.index = std::make_shared<CachedUniqueIndex>();
    Reclaimers::of(context.table_pool()).add(key.index);
    index = std::make_unique<UniqueIndex>(key.fields, context.table_pool());
    first_row = 0;
  }
  auto repeated = index->add(rows, first_row);
  key.index->put(std::move(index));
  return repeated;
}

void require_unique(UniqueKey& key, const MemoryTablePtr& table, size_t first_row, StatementContext& context) {
  const MemoryTable& rows = *table;
  const bool fits = rows.num_rows() * UniqueIndex::kMaxBytesPerRow <= context.table_pool().limit() / 4;
  if (!fits) key.index = nullptr;
  if (const auto repeated =
          fits ? add_to_index(key, rows, first_row, context) : find_repeated_key(key, table, context)) {
    fail(ErrorCode::kConstraint, "duplicate key \"{}\" violates {} constraint of table {}",
         describe_values(rows, key.fields, *repeated), key.is_primary ? "primary key" : "unique", rows.name());
  }
}

/// A rule is checked only when its own table changes, so it may read nothing else.
void require_self_contained(const sql::Expr& rule, std::string_view what) {
  const sql::Expr* part =
      find_part(rule, [](const sql::Expr& expr) { return expr.query || expr.kind == sql::ExprKind::kParameter; });
  if (part)
    throw Error(ErrorCode::kBinder, fmt::format("{} cannot hold a subquery or a parameter", what), part->offset);
}

void declare_constraint(StoredTable& table, const sql::Constraint& constraint) {
  using Kind = sql::Constraint::Kind;
  table.constraints.push_back(constraint);
  if (constraint.check) return require_self_contained(*constraint.check, "a CHECK constraint");
  const bool is_primary = constraint.kind == Kind::kPrimaryKey;
  if (is_primary && std::any_of(table.keys.begin(), table.keys.end(), std::mem_fn(&UniqueKey::is_primary))) {
    throw Error(ErrorCode::kBinder, "a table can have only one primary key", constraint.offset);
  }
  const std::vector<size_t> fields = table.fields_named(constraint.columns, constraint.offset);
  if (constraint.kind == Kind::kForeignKey || constraint.kind == Kind::kIndex) return;
  for (const size_t field : fields) table.columns[field].not_null |= constraint.kind != Kind::kUnique;
  if (constraint.kind != Kind::kNotNull) table.keys.push_back({fields, constraint.name, is_primary});
}

}  // namespace

size_t StoredTable::field_named(const std::string& name, size_t sql_offset) const {
  const std::vector<Field>& fields = rows->fields();
  for (size_t field = 0; field < fields.size(); ++field) {
    if (equals_ignoring_case(fields[field].name, name)) return field;
  }
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  throw Error(ErrorCode::kBinder,
              fmt::format("table \"{}\" has no column \"{}\".{}", rows->name(), name, did_you_mean(name, names)),
              sql_offset);
}

std::vector<size_t> StoredTable::fields_named(const sql::Names& names, size_t sql_offset) const {
  std::vector<size_t> fields;
  std::set<size_t> seen;
  for (const std::string& name : names) {
    fields.push_back(field_named(name, sql_offset));
    if (!seen.insert(fields.back()).second) {
      throw Error(ErrorCode::kBinder, fmt::format("column \"{}\" is named more than once", name), sql_offset);
    }
  }
  return fields;
}

std::vector<size_t> StoredTable::fields_to_set(const sql::Names& names, size_t sql_offset) const {
  std::vector<size_t> fields = fields_named(names, sql_offset);
  for (const size_t field : fields) {
    if (!columns[field].formula) continue;
    throw Error(ErrorCode::kBinder,
                fmt::format("column \"{}\" is generated, so it cannot be set", rows->fields()[field].name), sql_offset);
  }
  for (size_t field = 0; names.empty() && field < columns.size(); ++field) {
    if (!columns[field].formula) fields.push_back(field);
  }
  return fields;
}

sql::Names StoredTable::names_of(const std::vector<size_t>& fields) const {
  sql::Names names;
  for (const size_t field : fields) names.push_back(rows->fields()[field].name);
  return names;
}

StoredTable StoredTable::after_insert(const std::vector<Chunk>& added, StatementContext& context) const {
  const MemoryTablePtr added_rows = rows->with_chunks(added);
  require_not_null(*this, *added_rows, context.table_pool());
  without_sql_offset([&] { require_checks(*this, added_rows, context); });
  StoredTable next = *this;
  next.rows = rows->with_appended(added, context.table_pool());
  for (UniqueKey& key : next.keys) require_unique(key, next.rows, rows->num_rows(), context);
  return next;
}

StoredTable StoredTable::after_update(MemoryTablePtr new_rows, const std::vector<size_t>& changed_fields,
                                      StatementContext& context) const {
  require_not_null(*this, *new_rows, context.table_pool());
  without_sql_offset([&] { require_checks(*this, new_rows, context); });
  StoredTable next = *this;
  next.rows = std::move(new_rows);
  for (UniqueKey& key : next.keys) {
    if (std::find_first_of(key.fields.begin(), key.fields.end(), changed_fields.begin(), changed_fields.end()) ==
        key.fields.end()) {
      continue;
    }
    key.index = nullptr;
    require_unique(key, next.rows, 0, context);
  }
  return next;
}

StoredTable StoredTable::after_delete(MemoryTablePtr new_rows) const {
  StoredTable next = *this;
  next.rows = std::move(new_rows);
  for (UniqueKey& key : next.keys) key.index = nullptr;
  return next;
}

sql::TypeName type_name_of(const Type& type) {
  if (!type.is_nested()) return sql::parse_type(type.to_string());
  sql::TypeName name{.name = type == TypeId::kList ? "LIST" : type == TypeId::kMap ? "MAP" : "STRUCT"};
  for (const Field& field : type == TypeId::kMap ? type.element().fields() : type.fields()) {
    name.children.push_back(type_name_of(field.type));
    if (type == TypeId::kStruct) name.field_names.push_back(field.name);
  }
  return name;
}

sql::ColumnDefinition definition_of_column(const StoredTable& table, size_t field) {
  const auto& [name, type] = table.rows->fields()[field];
  const ColumnRules& rules = table.columns[field];
  return {.name = name, .type = type_name_of(type), .default_value = rules.default_value, .formula = rules.formula};
}

StoredTable declare_table(const sql::CreateTable& statement, StatementContext& context) {
  StoredTable table;
  std::vector<Field> fields;
  std::set<std::string> names;
  for (const sql::ColumnDefinition& column : statement.columns) {
    if (!names.insert(ascii_lower(column.name)).second) {
      throw Error(ErrorCode::kCatalog, fmt::format("column \"{}\" is declared twice", column.name), column.type.offset);
    }
    fields.push_back({column.name, column.type.name.empty() ? Type(TypeId::kInteger) : context.type_of(column.type)});
    table.columns.push_back({.default_value = column.default_value, .formula = column.formula});
    if (column.formula) {
      if (column.default_value)
        fail(ErrorCode::kBinder, "the generated column \"{}\" cannot have a DEFAULT", column.name);
      require_self_contained(*column.formula, "a generated column");
      require_value_of_one_row(*column.formula, "a generated column");
    }
    if (!column.default_value) continue;
    require_self_contained(*column.default_value, "a DEFAULT value");
    const ExprPtr default_value = context.bind_standalone(column.default_value);
    try {
      context.factory().cast(default_value, fields.back().type);
    } catch (const Error& error) {
      fail(error.code(), "the DEFAULT of column \"{}\" does not fit its type: {}", column.name, error.message());
    }
  }
  type_generated_columns(statement, fields, context);
  table.rows = std::make_shared<const MemoryTable>(statement.info.name.name, std::move(fields));
  for (const sql::Constraint& constraint : statement.constraints) declare_constraint(table, constraint);
  require_checks(table, table.rows, context);  // Finds their unknown names now.
  return table;
}

}  // namespace quern
