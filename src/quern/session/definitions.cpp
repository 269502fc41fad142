// CREATE and DROP.
#include <unordered_set>

#include "quern/base/join_text.h"
#include "quern/base/text.h"
#include "quern/session/foreign_keys.h"
#include "quern/session/made_up_queries.h"
#include "quern/session/row_formulas.h"
#include "quern/session/statements.h"
#include "quern/sql/to_text.h"
#include "quern/vector/type_names.h"

namespace quern {
namespace {

void require_no_children(const CatalogEntry& table, const StatementContext& context) {
  for (const CatalogEntryPtr& child : children_of(table, context))
    fail(ErrorCode::kCatalog, R"(a foreign key of table "{}" refers to "{}")", child->name, table.name);
}

void erase(const CatalogEntry& entry, StatementContext& context) {
  context.catalog().erase(entry);
  for (const sql::QualifiedName& name : entry.table.sequences) {
    if (const CatalogEntryPtr sequence = context.catalog().find(EntryKind::kSequence, name))
      context.catalog().erase(*sequence);
  }
}

/// An entry with its kind and names, or nullopt if it is there already and should stay.
std::optional<CatalogEntry> new_entry(EntryKind kind, const sql::CreateInfo& info, const StatementContext& context) {
  CatalogEntry entry{.kind = kind, .schema = context.catalog().schema_for(info.name), .name = info.name.name};
  if (kind == EntryKind::kSchema || kind == EntryKind::kType || (kind == EntryKind::kMacro && info.name.schema.empty()))
    entry.schema = kMainSchema;
  if (info.temporary && kind != EntryKind::kSchema) entry.schema = kTemporarySchema;
  if (kind == EntryKind::kMacro && entry.schema != kMainSchema && !entry.is_temporary())
    fail(ErrorCode::kNotSupported, "A macro in a schema other than main is not supported");
  const CatalogEntryPtr existing = context.catalog().find(kind, entry.full_name());
  if (!existing || existing->host_table ||
      (info.on_conflict == sql::OnConflict::kReplace && existing->kind == kind && kind != EntryKind::kSchema))
    return entry;
  if (info.on_conflict == sql::OnConflict::kIgnore) return std::nullopt;
  throw Error(ErrorCode::kCatalog, fmt::format("{} \"{}\" already exists", kind_name(existing->kind), existing->name),
              info.name.offset);
}

void define(CatalogEntry entry, StatementContext& context) {
  entry.definition = definition_of(entry);
  context.catalog().put(std::move(entry));
}

std::string parenthesized(const std::vector<std::string>& items) { return '(' + join_text(items, ", ") + ')'; }

std::string column_list(sql::Names names) {
  for (std::string& name : names) name = sql::quote_name(name);
  return parenthesized(names);
}

std::string name_text(const sql::QualifiedName& name) {
  const bool is_implied = name.schema == "memory" || name.schema == kTemporarySchema;
  return (is_implied ? "" : sql::quote_name(name.schema) + '.') + sql::quote_name(name.name);
}

std::string table_body(const StoredTable& table) {
  const std::vector<Field>& fields = table.rows->fields();
  std::vector<std::string> items;
  for (size_t i = 0; i < fields.size(); ++i) {
    const ColumnRules& rules = table.columns[i];
    items.push_back(fmt::format("{} {}{}{}{}", sql::quote_name(fields[i].name), fields[i].type.to_string(),
                                rules.formula ? " GENERATED ALWAYS AS (" + sql::to_text(*rules.formula) + ')' : "",
                                rules.default_value ? " DEFAULT (" + sql::to_text(*rules.default_value) + ')' : "",
                                rules.not_null ? " NOT NULL" : ""));
  }
  for (const UniqueKey& key : table.keys)
    items.push_back((key.is_primary ? "PRIMARY KEY " : "UNIQUE ") + column_list(table.names_of(key.fields)));
  for (const sql::Constraint& rule : table.constraints) {
    if (rule.check) items.push_back("CHECK (" + sql::to_text(*rule.check) + ')');
    if (rule.kind != sql::Constraint::Kind::kForeignKey) continue;
    items.push_back(fmt::format("FOREIGN KEY {} REFERENCES {}{}", column_list(rule.columns), name_text(rule.parent),
                                column_list(rule.parent_columns)));
  }
  return parenthesized(items);
}

std::string macro_body(const sql::Macro& macro) {
  std::vector<std::string> parameters;
  for (const sql::NamedExpr& parameter : macro.parameters) {
    const std::optional<sql::TypeName>& type = macro.types[parameters.size()];
    parameters.push_back(sql::quote_name(parameter.name) + (type ? ' ' + sql::to_text(*type) : "") +
                         (parameter.expr ? " := " + sql::to_text(*parameter.expr) : ""));
  }
  return parenthesized(parameters) + " AS " +
         (macro.query ? "TABLE " + sql::to_text(*macro.query) : sql::to_text(*macro.body));
}

void add_schema_contents(const CatalogEntry& schema, bool cascade, std::vector<CatalogEntryPtr>& dropped,
                         const StatementContext& context) {
  for (const CatalogEntryPtr& entry : context.catalog().catalogs().shared.entries()) {
    if (entry->schema != schema.name) continue;
    if (!cascade) {
      fail(ErrorCode::kCatalog, R"(schema "{}" holds the {} "{}"; CASCADE drops that too)", schema.name,
           kind_name(entry->kind), entry->name);
    }
    dropped.push_back(entry);
  }
}

void drop_keys_that_refer_to(const CatalogEntry& parent, StatementContext& context) {
  for (const CatalogEntryPtr& child : children_of(parent, context)) {
    CatalogEntry changed = *child;
    std::erase_if(changed.table.constraints, [&](const sql::Constraint& key) { return refers_to(key, parent); });
    define(std::move(changed), context);
  }
}

/// Its labels are the query's values other than NULL, in the order in which they first come.
Type enum_of(const sql::Query& query, StatementContext& context) {
  const PlanPtr plan = context.bind(query).plan;
  if (plan->output.size() != 1)
    throw Error(ErrorCode::kBinder, "the labels of an ENUM must be one column", query.offset);
  std::vector<std::string> labels;
  std::unordered_set<std::string> seen;
  context.run(plan, [&](const Batch& batch) {
    for (size_t row = 0; row < batch.size; ++row) {
      const Value value = batch.columns[0]->value_at(row);
      if (!value.is_null() && seen.insert(value.to_string()).second) labels.push_back(value.to_string());
    }
  });
  return Type::enumeration(std::move(labels));
}

sql::ExprPtr next_value_of(const sql::QualifiedName& sequence) {
  const std::string text = sql::quote_name(sequence.schema) + '.' + sql::quote_name(sequence.name);
  return sql::make_expr(sql::ExprKind::kCall, 0, "nextval", {sql::make_expr(sql::ExprKind::kString, 0, text)});
}

/// What LIKE brings from a table, which keeps its own sequences and the names of its constraints.
void copy_declaration(const StoredTable& table, const sql::CopiedColumns& copy, sql::CreateTable& declared) {
  using Kind = sql::Constraint::Kind;
  const RowNames from(table.rows->name(), table.rows->fields());
  const RowNames to(declared.info.name.name, table.rows->fields());
  for (size_t field = 0; field < table.columns.size(); ++field) {
    sql::ColumnDefinition& column = declared.columns.emplace_back(definition_of_column(table, field));
    column.formula = copy.has_formulas ? respelled(column.formula, from, to) : nullptr;
    if (!copy.has_defaults) column.default_value = nullptr;
    for (const sql::QualifiedName& sequence : table.sequences) {
      column.is_serial |=
          column.default_value && sql::to_text(*column.default_value) == sql::to_text(*next_value_of(sequence));
    }
    if (table.columns[field].not_null) declared.constraints.push_back({.columns = {column.name}});
  }
  for (sql::Constraint rule : table.constraints) {
    const bool is_key = rule.kind == Kind::kPrimaryKey || rule.kind == Kind::kUnique;
    rule.name.clear();
    if (copy.has_checks) rule.check = respelled(rule.check, from, to);
    if (is_key ? copy.has_keys : rule.kind == Kind::kCheck && copy.has_checks) declared.constraints.push_back(rule);
  }
}

sql::CreateTable with_copies_spelled_out(const sql::CreateTable& statement, StatementContext& context) {
  sql::CreateTable declared{.info = statement.info, .constraints = statement.constraints};
  size_t num_written = 0;
  for (const sql::CopiedColumns& copy : statement.copies) {
    while (num_written < copy.position) declared.columns.push_back(statement.columns[num_written++]);
    if (const CatalogEntryPtr entry = context.catalog().find(EntryKind::kTable, copy.table);
        entry && entry->table.rows) {
      copy_declaration(entry->table, copy, declared);
      continue;
    }
    const sql::TableRef source{.source = sql::NamedTable{copy.table}, .offset = copy.table.offset};
    for (const Field& field : fields_of(context.bind(*sql::select_all_from(std::make_shared<sql::TableRef>(source)))))
      declared.columns.push_back({field.name, type_name_of(field.type)});
  }
  while (num_written < statement.columns.size()) declared.columns.push_back(statement.columns[num_written++]);
  return declared;
}

}  // namespace

std::string definition_of(const CatalogEntry& entry) {
  std::string body;
  if (entry.table.rows) body = table_body(entry.table);
  if (entry.view) body = " AS " + sql::to_text(*entry.view);
  if (entry.macro) body = macro_body(*entry.macro);
  if (entry.kind == EntryKind::kType) body = " AS " + entry.type.to_string();
  if (entry.sequence) body = entry.sequence->options_text();
  return fmt::format("CREATE {}{} {}{};", entry.is_temporary() ? "TEMP " : "", ascii_upper(kind_name(entry.kind)),
                     name_text(entry.full_name()), body);
}

sql::ExprPtr add_serial(CatalogEntry& table, const std::string& column, StatementContext& context) {
  CatalogEntry entry{.kind = EntryKind::kSequence,
                     .schema = table.schema,
                     .name = table.name + '_' + column + "_seq",
                     .sequence = std::make_shared<Sequence>(sql::CreateSequence{})};
  while (context.catalog().find(entry.kind, entry.full_name())) entry.name += '_';
  const sql::QualifiedName name = table.table.sequences.emplace_back(entry.full_name());
  define(std::move(entry), context);
  return next_value_of(name);
}

Result write(const sql::CreateTable& statement, StatementContext& context) {
  std::optional<CatalogEntry> entry = new_entry(EntryKind::kTable, statement.info, context);
  if (!entry) return Result();
  if (!statement.copies.empty()) return write(with_copies_spelled_out(statement, context), context);
  StoredTable& table = entry->table;
  if (statement.query) {
    table.rows = store_result(context.bind(*statement.query), entry->name, context);
    table.columns.resize(table.rows->fields().size());
  } else {
    table = declare_table(statement, context);
  }
  if (const CatalogEntryPtr replaced = context.catalog().find(EntryKind::kTable, entry->full_name());
      replaced && replaced->table.rows) {
    require_no_children(*replaced, context);
    erase(*replaced, context);
  }
  for (size_t i = 0; i < statement.columns.size(); ++i) {
    if (statement.columns[i].is_serial)
      table.columns[i].default_value = add_serial(*entry, statement.columns[i].name, context);
  }
  resolve_foreign_keys(*entry, context);
  define(*entry, context);
  return Result(table.rows->num_rows());
}

Result write(const sql::CreateView& statement, StatementContext& context) {
  if (std::optional<CatalogEntry> entry = new_entry(EntryKind::kView, statement.info, context)) {
    entry->view = statement.query;
    entry->fields = fields_of(context.bind_view(*entry));
    define(std::move(*entry), context);
  }
  return Result();
}

Result write(const sql::CreateMacro& statement, StatementContext& context) {
  if (std::optional<CatalogEntry> entry = new_entry(EntryKind::kMacro, statement.info, context)) {
    entry->macro = statement.macro;
    define(std::move(*entry), context);
  }
  return Result();
}

Result write(const sql::CreateSchema& statement, StatementContext& context) {
  const sql::QualifiedName& name = statement.info.name;
  if (is_built_in_schema(name.name)) {
    if (statement.info.on_conflict == sql::OnConflict::kIgnore) return Result();
    throw Error(ErrorCode::kCatalog, fmt::format("schema \"{}\" already exists", name.name), name.offset);
  }
  if (const auto entry = new_entry(EntryKind::kSchema, statement.info, context)) define(*entry, context);
  return Result();
}

Result write(const sql::CreateSequence& statement, StatementContext& context) {
  if (std::optional<CatalogEntry> entry = new_entry(EntryKind::kSequence, statement.info, context)) {
    entry->sequence = std::make_shared<Sequence>(statement);
    define(std::move(*entry), context);
  }
  return Result();
}

Result write(const sql::CreateType& statement, StatementContext& context) {
  const sql::QualifiedName& name = statement.info.name;
  for (const auto& [built_in, id] : kTypeNames) {
    if (equals_ignoring_case(built_in, name.name))
      throw Error(ErrorCode::kCatalog, fmt::format("type \"{}\" is built in", name.name), name.offset);
  }
  if (std::optional<CatalogEntry> entry = new_entry(EntryKind::kType, statement.info, context)) {
    entry->type = statement.labels ? enum_of(*statement.labels, context) : context.type_of(statement.type);
    define(std::move(*entry), context);
  }
  return Result();
}

Result write(const sql::Drop& statement, StatementContext& context) {
  std::vector<CatalogEntryPtr> dropped;
  for (const sql::QualifiedName& name : statement.names) {
    if (statement.kind == EntryKind::kIndex) {
      drop_index(name, statement.if_exists, context);
    } else if (!statement.if_exists || context.catalog().find(statement.kind, name)) {
      const CatalogEntryPtr entry = dropped.emplace_back(context.catalog().require(statement.kind, name));
      if (statement.kind == EntryKind::kSchema) add_schema_contents(*entry, statement.cascade, dropped, context);
    }
  }
  for (const CatalogEntryPtr& entry : dropped) erase(*entry, context);
  for (const CatalogEntryPtr& entry : dropped) {
    if (statement.cascade) drop_keys_that_refer_to(*entry, context);
    require_no_children(*entry, context);
  }
  return Result();
}

}  // namespace quern
