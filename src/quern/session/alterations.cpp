// ALTER and indexes. Each alteration edits the table's declaration, and the table is then declared anew.
#include <algorithm>

#include "quern/base/text.h"
#include "quern/formats/memory/table_editor.h"
#include "quern/session/foreign_keys.h"
#include "quern/session/generated_columns.h"
#include "quern/session/made_up_queries.h"
#include "quern/session/row_formulas.h"
#include "quern/session/statements.h"

namespace quern {
namespace {

using Kind = sql::Alteration::Kind;

void rename_in(sql::Names& names, const std::string& from, const std::string& to) {
  std::replace_if(
      names.begin(), names.end(), [&](const std::string& name) { return equals_ignoring_case(name, from); }, to);
}

bool has_constraint(const StoredTable& table, const std::string& name) {
  return std::any_of(table.constraints.begin(), table.constraints.end(),
                     [&](const sql::Constraint& each) { return equals_ignoring_case(each.name, name); });
}

/// One alteration of one table.
class Redeclaration {
 public:
  Redeclaration(const CatalogEntry& entry, const sql::Alteration& alteration, StatementContext& context)
      : old_(entry), alteration_(alteration), context_(context), entry_(entry), constraints_(entry.table.constraints) {
    for (size_t i = 0; i < old_names_.columns.size(); ++i) columns_.push_back(definition_of_column(old_.table, i));
  }

  void apply() {
    if (alteration_.is_optional && is_present() == (alteration_.kind == Kind::kAdd)) return;
    edit();
    StoredTable table =
        declare_table({.info = {{entry_.name}}, .columns = columns_, .constraints = constraints_}, context_);
    table.sequences = entry_.table.sequences;
    entry_.table = table.after_insert(changes_rows_ ? new_rows(table) : old_.table.rows->chunks(), context_);
    context_.catalog().erase(old_);
    resolve_foreign_keys(entry_, context_);
    entry_.definition = definition_of(entry_);
    context_.catalog().put(entry_);
    for (const CatalogEntryPtr& child : children_of(old_, context_)) follow_in(*child);
  }

 private:
  const std::string& name() const { return alteration_.column.name; }
  size_t field() const { return old_.table.field_named(name(), alteration_.offset); }

  bool is_present() const {
    if (alteration_.kind == Kind::kDropConstraint) return has_constraint(old_.table, name());
    return std::any_of(columns_.begin(), columns_.end(),
                       [&](const sql::ColumnDefinition& each) { return equals_ignoring_case(each.name, name()); });
  }

  void edit() {
    switch (alteration_.kind) {
      case Kind::kRename:
        entry_.name = alteration_.new_name;
        respell_formulas();
        return follow_names(constraints_);
      case Kind::kRenameColumn:
        return rename_column();
      case Kind::kAdd:
        return add();
      case Kind::kDropColumn:
        return drop_column();
      case Kind::kDropConstraint:
        if (!is_present()) fail(ErrorCode::kCatalog, R"(table "{}" has no constraint "{}")", old_.name, name());
        std::erase_if(constraints_,
                      [&](const sql::Constraint& each) { return equals_ignoring_case(each.name, name()); });
        return;
      case Kind::kSetType:
        columns_[field()].type = alteration_.column.type;
        changes_rows_ = true;
        return;
      case Kind::kSetDefault:
        columns_[field()].default_value = alteration_.column.default_value;
        return;
      case Kind::kDropNotNull:
        std::erase_if(constraints_, [&, column = columns_[field()].name](const sql::Constraint& each) {
          return each.kind == sql::Constraint::Kind::kNotNull && has_name(each.columns, column);
        });
    }
  }

  void rename_column() {
    columns_[field()].name = alteration_.new_name;
    for (sql::Constraint& constraint : constraints_) rename_in(constraint.columns, name(), alteration_.new_name);
    respell_formulas();
    follow_names(constraints_);
  }

  void add() {
    if (!name().empty()) add_column();
    constraints_.insert(constraints_.end(), alteration_.constraints.begin(), alteration_.constraints.end());
  }

  void add_column() {
    sql::ColumnDefinition& column = columns_.emplace_back(alteration_.column);
    respell_formulas();
    if (column.is_serial) column.default_value = add_serial(entry_, column.name, context_);
    changes_rows_ = true;
  }

  /// The constraints that read it go with it.
  void drop_column() {
    const auto position = static_cast<ptrdiff_t>(field());
    if (columns_.size() == 1) fail(ErrorCode::kCatalog, "the only column of table \"{}\" cannot be dropped", old_.name);
    for (const sql::ColumnDefinition& column : columns_) {
      if (reads_column(column.formula, old_names_, field()))
        fail(ErrorCode::kCatalog, R"(the generated column "{}" reads "{}"; drop that one first)", column.name, name());
    }
    columns_.erase(columns_.begin() + position);
    std::erase_if(constraints_, [&](const sql::Constraint& each) {
      return has_name(each.columns, name()) || reads_column(each.check, old_names_, field());
    });
    changes_rows_ = true;
  }

  /// Lets the table's old formulas keep their meaning under its new names.
  void respell_formulas() {
    RowNames names(entry_.name, {});
    for (const sql::ColumnDefinition& column : columns_) names.columns.push_back(column.name);
    for (size_t i = 0; i < old_names_.columns.size(); ++i)
      columns_[i].formula = respelled(columns_[i].formula, old_names_, names);
    for (sql::Constraint& constraint : constraints_) constraint.check = respelled(constraint.check, old_names_, names);
  }

  /// Lets the foreign keys that refer to the table keep doing so.
  void follow_names(std::vector<sql::Constraint>& constraints) const {
    for (sql::Constraint& key : constraints) {
      if (!refers_to(key, old_)) continue;
      key.parent = entry_.full_name();
      if (alteration_.kind == Kind::kRenameColumn) rename_in(key.parent_columns, name(), alteration_.new_name);
    }
  }

  void follow_in(CatalogEntry child) const {
    follow_names(child.table.constraints);
    try {
      resolve_foreign_keys(child, context_);
    } catch (const Error& error) {
      fail(error.code(), "a foreign key of table \"{}\" would break: {}", child.name, error.message());
    }
    child.definition = definition_of(child);
    context_.catalog().put(std::move(child));
  }

  std::vector<Chunk> new_rows(const StoredTable& table) const {
    const MemoryTable& old_rows = *old_.table.rows;
    if (alteration_.kind == Kind::kDropColumn) return chunks_without_column(old_rows, field());
    const std::vector<Field>& fields = table.rows->fields();
    std::vector<Chunk> chunks;
    if (alteration_.kind == Kind::kAdd) {
      sql::ExprPtr value = columns_.back().default_value;
      if (!value) value = sql::make_expr(sql::ExprKind::kNull, 0);
      const MemoryTable added(old_.name, {fields.back()}, compute({{value}}, {fields.back()}));
      chunks = chunks_with_column(old_rows, added, context_.table_pool());
    } else {
      std::vector<sql::NamedExpr> values;
      for (const Field& each : fields) values.push_back({sql::make_column(0, {each.name})});
      if (alteration_.value) values[field()].expr = alteration_.value;
      chunks = compute(values, fields);
    }
    return with_generated_values(table, table.rows->with_chunks(std::move(chunks)), context_, /*first_row=*/0)
        ->chunks();
  }

  /// For each old row.
  std::vector<Chunk> compute(const std::vector<sql::NamedExpr>& items, const std::vector<Field>& fields) const {
    sql::Select select{.items = items, .from = context_.catalog().refer_to(old_.table.rows, old_.name)};
    const BoundQuery query = context_.bind(*make_query(std::move(select)));
    if (query.names.size() != fields.size()) fail(ErrorCode::kBinder, "USING needs one value");
    std::vector<ExprPtr> values;
    for (const Column& column : query.plan->output) values.push_back(make_column(column));
    return store_rows(query.plan, values, fields, context_, /*first_row=*/0);
  }

  const CatalogEntry& old_;
  const RowNames old_names_{old_.name, old_.table.rows->fields()};
  const sql::Alteration& alteration_;
  StatementContext& context_;
  CatalogEntry entry_;
  std::vector<sql::ColumnDefinition> columns_;
  std::vector<sql::Constraint> constraints_;
  bool changes_rows_ = false;
};

void alter(const CatalogEntryPtr& entry, const sql::Alteration& alteration, StatementContext& context) {
  if (alteration.value) require_value_of_one_row(*alteration.value);
  if (alteration.kind == Kind::kRename) {
    const CatalogEntryPtr existing =
        context.catalog().find(entry->kind, {alteration.new_name, entry->full_name().schema});
    if (existing && existing != entry)
      fail(ErrorCode::kCatalog, "{} \"{}\" already exists", kind_name(existing->kind), existing->name);
  }
  if (entry->kind == EntryKind::kTable) {
    // Most of the declaration is from earlier statements.
    return without_sql_offset([&] { Redeclaration(*entry, alteration, context).apply(); });
  }
  CatalogEntry view = *entry;
  view.name = alteration.new_name;
  view.definition = definition_of(view);
  context.catalog().erase(*entry);
  context.catalog().put(std::move(view));
}

CatalogEntryPtr table_with_index(const std::string& name, const std::string& schema, const StatementContext& context) {
  for (const CatalogEntryPtr& entry : context.catalog().catalogs().entries()) {
    if ((entry->schema == schema || entry->is_temporary()) && has_constraint(entry->table, name)) return entry;
  }
  return nullptr;
}

}  // namespace

Result write(const sql::Alter& statement, StatementContext& context) {
  if (statement.if_exists && !context.catalog().find(statement.kind, statement.name)) return Result();
  for (const sql::Alteration& alteration : statement.alterations)
    alter(context.catalog().require(statement.kind, statement.name), alteration, context);
  return Result();
}

Result write(const sql::CreateIndex& statement, StatementContext& context) {
  const CatalogEntryPtr table = context.catalog().require(EntryKind::kTable, statement.table);
  const std::string& name = statement.index.name;
  if (name.empty() || !table_with_index(name, table->schema, context)) {
    alter(table, {.constraints = {statement.index}}, context);
  } else if (!statement.if_not_exists) {
    throw Error(ErrorCode::kCatalog, fmt::format("index \"{}\" already exists", name), statement.index.offset);
  }
  return Result();
}

void drop_index(const sql::QualifiedName& name, bool if_exists, StatementContext& context) {
  if (const CatalogEntryPtr table = table_with_index(name.name, context.catalog().schema_for(name), context)) {
    alter(table, {.kind = Kind::kDropConstraint, .column = {name.name}}, context);
  } else if (!if_exists) {
    throw Error(ErrorCode::kCatalog, fmt::format("index \"{}\" does not exist", name.name), name.offset);
  }
}

}  // namespace quern
