// CREATE and DROP.
#include "quern/base/text.h"
#include "quern/session/statements.h"
#include "quern/sql/to_text.h"

namespace quern {
namespace {

/// Where the entry goes, or null if it is there already and should stay.
Catalog* catalog_for(EntryKind kind, const sql::CreateInfo& info, StatementContext& context) {
  const sql::QualifiedName& name = info.name;
  const std::string schema = ascii_lower(name.schema);
  if (!schema.empty() && schema != "main" && schema != "memory" && schema != "temp") {
    throw Error(ErrorCode::kCatalog, fmt::format("schema \"{}\" does not exist", name.schema), name.offset);
  }
  ConnectionState& connection = context.connection();
  Catalog& catalog = info.temporary || schema == "temp" ? connection.temporary : connection.engine->catalog;
  const CatalogEntryPtr existing = catalog.find(kind, name.name);
  if (!existing || (info.on_conflict == sql::OnConflict::kReplace && existing->kind == kind)) return &catalog;
  if (info.on_conflict == sql::OnConflict::kIgnore) return nullptr;
  throw Error(ErrorCode::kCatalog, fmt::format("{} \"{}\" already exists", kind_name(existing->kind), existing->name),
              name.offset);
}

/// A column of bare NULLs is stored as INTEGER.
Type storable(const Type& type) {
  if (type == TypeId::kNull) return TypeId::kInteger;
  if (!type.is_nested()) return type;
  if (type == TypeId::kList) return Type::list(storable(type.element()));
  const std::span<const Field> parts = type == TypeId::kMap ? type.element().fields() : type.fields();
  std::vector<Field> fields;
  for (const Field& part : parts) fields.push_back({part.name, storable(part.type)});
  return type == TypeId::kMap ? Type::map(fields[0].type, fields[1].type) : Type::structure(std::move(fields));
}

std::vector<Field> fields_of(const BoundQuery& query) {
  std::vector<Field> fields;
  for (std::string& name : unique_names(query.names)) {
    fields.push_back({std::move(name), storable(query.plan->output[fields.size()].type)});
  }
  return fields;
}

StoredTable table_from_query(const sql::CreateTable& statement, StatementContext& context) {
  const BoundQuery query = context.bind(*statement.query);
  const std::vector<Field> fields = fields_of(query);
  std::vector<ExprPtr> values;
  for (const Column& column : query.plan->output) values.push_back(make_column(column));
  return {.rows = std::make_shared<const MemoryTable>(statement.info.name.name, fields,
                                                      store_rows(query.plan, values, fields, context)),
          .columns = std::vector<ColumnRules>(fields.size())};
}

std::string parenthesized(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return '(' + text + ')';
}

std::string table_body(const StoredTable& table) {
  const std::vector<Field>& fields = table.rows->fields();
  std::vector<std::string> items;
  for (size_t i = 0; i < fields.size(); ++i) {
    const ColumnRules& rules = table.columns[i];
    items.push_back(fmt::format("{} {}{}{}", sql::quote_name(fields[i].name), fields[i].type.to_string(),
                                rules.default_value ? " DEFAULT (" + sql::to_text(*rules.default_value) + ')' : "",
                                rules.not_null ? " NOT NULL" : ""));
  }
  for (const UniqueKey& key : table.keys) {
    std::vector<std::string> names;
    for (const size_t field : key.fields) names.push_back(sql::quote_name(fields[field].name));
    items.push_back((key.is_primary ? "PRIMARY KEY " : "UNIQUE ") + parenthesized(names));
  }
  for (const sql::ExprPtr& check : table.checks) items.push_back("CHECK (" + sql::to_text(*check) + ')');
  return parenthesized(items);
}

std::string macro_body(const sql::Macro& macro) {
  std::vector<std::string> parameters;
  for (const sql::NamedExpr& parameter : macro.parameters) {
    parameters.push_back(sql::quote_name(parameter.name) +
                         (parameter.expr ? " := " + sql::to_text(*parameter.expr) : ""));
  }
  return parenthesized(parameters) + " AS " +
         (macro.query ? "TABLE " + sql::to_text(*macro.query) : sql::to_text(*macro.body));
}

CatalogEntry make_entry(EntryKind kind, const sql::CreateInfo& info, std::string_view body) {
  return {.kind = kind,
          .name = info.name.name,
          .definition = fmt::format("CREATE {}{} {}{};", info.temporary ? "TEMP " : "", ascii_upper(kind_name(kind)),
                                    sql::quote_name(info.name.name), body)};
}

}  // namespace

uint64_t write(const sql::CreateTable& statement, StatementContext& context) {
  Catalog* catalog = catalog_for(EntryKind::kTable, statement.info, context);
  if (!catalog) return 0;
  const StoredTable table = statement.query ? table_from_query(statement, context) : declare_table(statement, context);
  CatalogEntry entry = make_entry(EntryKind::kTable, statement.info, table_body(table));
  entry.table = table;
  catalog->put(std::move(entry));
  return table.rows->num_rows();
}

uint64_t write(const sql::CreateView& statement, StatementContext& context) {
  Catalog* catalog = catalog_for(EntryKind::kView, statement.info, context);
  if (!catalog) return 0;
  CatalogEntry entry = make_entry(EntryKind::kView, statement.info, " AS " + sql::to_text(*statement.query));
  entry.fields = fields_of(context.bind(*statement.query));
  entry.view = statement.query;
  catalog->put(std::move(entry));
  return 0;
}

uint64_t write(const sql::CreateMacro& statement, StatementContext& context) {
  Catalog* catalog = catalog_for(EntryKind::kMacro, statement.info, context);
  if (!catalog) return 0;
  CatalogEntry entry = make_entry(EntryKind::kMacro, statement.info, macro_body(*statement.macro));
  entry.macro = statement.macro;
  catalog->put(std::move(entry));
  return 0;
}

uint64_t write(const sql::Drop& statement, StatementContext& context) {
  if (statement.if_exists && !context.find(statement.kind, statement.name).entry) return 0;
  context.require(statement.kind, statement.name).catalog->erase(statement.kind, statement.name.name);
  return 0;
}

}  // namespace quern
