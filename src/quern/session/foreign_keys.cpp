#include "quern/session/foreign_keys.h"

#include <algorithm>

#include "quern/session/made_up_queries.h"

namespace quern {
namespace {

bool is_foreign_key(const sql::Constraint& constraint) { return constraint.kind == sql::Constraint::Kind::kForeignKey; }

void require_key(const sql::Constraint& key, const MemoryTablePtr& rows, const MemoryTablePtr& parent,
                 StatementContext& context) {
  sql::Select select{.from = make_join(sql::JoinedTable::Kind::kAnti, context.catalog().refer_to(rows, "child"),
                                       context.catalog().refer_to(parent, "parent"),
                                       make_equal_columns("child", key.columns, "parent", key.parent_columns))};
  for (const std::string& column : key.columns) {
    select.items.push_back({sql::make_column(0, {"child", column})});
    select.where = make_all({select.where, make_is_not_null(select.items.back().expr)});
  }
  const sql::Query query{.body = std::move(select), .limit = sql::make_expr(sql::ExprKind::kNumber, 0, "1")};
  ValueRows orphans;
  without_sql_offset([&] { orphans = context.run_to_values(context.bind(query).plan); });
  if (orphans.empty()) return;
  std::string values;
  for (size_t i = 0; i < key.columns.size(); ++i)
    values += fmt::format("{}{}: {}", i > 0 ? ", " : "", key.columns[i], orphans.front()[i].to_string());
  fail(ErrorCode::kConstraint, "foreign key \"{}\" of table {} is not in table {}", values, rows->name(),
       parent->name());
}

void resolve(sql::Constraint& key, const CatalogEntry& parent) {
  std::vector<size_t> fields = parent.table.fields_named(key.parent_columns, key.offset);
  const auto unique = std::find_if(parent.table.keys.begin(), parent.table.keys.end(), [&](const UniqueKey& each) {
    return fields.empty() ? each.is_primary
                          : std::is_permutation(fields.begin(), fields.end(), each.fields.begin(), each.fields.end());
  });
  if (unique == parent.table.keys.end() || unique->fields.size() != key.columns.size()) {
    throw Error(ErrorCode::kBinder,
                fmt::format("table \"{}\" has no primary or unique key that fits the foreign key", parent.name),
                key.offset);
  }
  key.parent = parent.full_name();
  key.parent_columns = parent.table.names_of(fields.empty() ? unique->fields : fields);
}

}  // namespace

void resolve_foreign_keys(CatalogEntry& child, StatementContext& context) {
  context.catalog().put(child);  // It may be its own parent.
  for (sql::Constraint& key : child.table.constraints) {
    if (!is_foreign_key(key)) continue;
    const CatalogEntryPtr parent = context.catalog().require(EntryKind::kTable, key.parent);
    if (parent->is_temporary() != child.is_temporary())
      throw Error(ErrorCode::kBinder, "a foreign key cannot join a temporary table and a lasting one", key.offset);
    resolve(key, *parent);
  }
  context.catalog().put(child);
  require_parents(child, child.table.rows, context);
}

void require_parents(const CatalogEntry& child, const MemoryTablePtr& rows, StatementContext& context) {
  for (const sql::Constraint& key : child.table.constraints) {
    if (!is_foreign_key(key)) continue;
    const CatalogEntryPtr parent = context.catalog().require(EntryKind::kTable, key.parent);
    require_key(key, rows, parent->table.rows, context);
    context.catalog().put(*parent);
  }
}

void require_no_orphans(const CatalogEntry& parent, StatementContext& context) {
  std::vector<CatalogEntryPtr> children = children_of(parent, context);
  children.push_back(context.catalog().require(EntryKind::kTable, parent.full_name()));
  for (const CatalogEntryPtr& child : children) {
    for (const sql::Constraint& key : child->table.constraints) {
      if (!refers_to(key, parent)) continue;
      require_key(key, child->table.rows, parent.table.rows, context);
      context.catalog().put(*child);
    }
  }
}

bool refers_to(const sql::Constraint& constraint, const CatalogEntry& parent) {
  return is_foreign_key(constraint) && constraint.parent.name == parent.name &&
         constraint.parent.schema == parent.full_name().schema;
}

std::vector<CatalogEntryPtr> children_of(const CatalogEntry& parent, const StatementContext& context) {
  if (parent.table.keys.empty()) return {};
  std::vector<CatalogEntryPtr> children = context.catalog().catalogs().entries();
  std::erase_if(children, [&](const CatalogEntryPtr& entry) {
    const std::vector<sql::Constraint>& constraints = entry->table.constraints;
    return (entry->name == parent.name && entry->schema == parent.schema) ||
           std::none_of(constraints.begin(), constraints.end(),
                        [&](const sql::Constraint& key) { return refers_to(key, parent); });
  });
  return children;
}

}  // namespace quern
