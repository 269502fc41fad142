// MERGE and INSERT ... ON CONFLICT. Both join the table with new rows, which are stored first, since they are read
// several times.
#include <algorithm>

#include "quern/base/text.h"
#include "quern/session/made_up_queries.h"
#include "quern/session/statements.h"
#include "quern/session/table_change.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

using Action = sql::MergeClause::Action;
using JoinKind = sql::JoinedTable::Kind;
using Match = sql::MergeClause::Match;

constexpr const char* kExcluded = "excluded";

class Merger {
 public:
  Merger(const sql::Merge& merge, StatementContext& context)
      : merge_(merge), context_(context), change_(merge.target, context, true) {
    const sql::TableRef& source = *merge.source;
    const auto* named = std::get_if<sql::NamedTable>(&source.source);
    source_name_ = source.alias.empty() && named ? named->name.name : source.alias;
    sql::Query query = *sql::select_all_from(merge.source);
    query.with = merge.with;
    const BoundQuery bound = context.bind(query);
    source_columns_ = unique_names(bound.names);
    // A table gives the same rows at each read, and a join has several names.
    const bool stays = source_name_.empty() ||
                       (named && !source.sample && merge.with.empty() && !context.catalog().find_view(named->name));
    source_ =
        stays ? merge.source : context.catalog().refer_to(store_result(bound, source_name_, context), source_name_);
  }

  Result run() {
    std::map<Match, sql::ExprList> not_earlier;  // A row takes the first clause that fits it.
    for (const sql::MergeClause& clause : merge_.clauses) {
      sql::ExprList& terms = not_earlier[clause.match];
      const sql::ExprPtr always = sql::make_expr(sql::ExprKind::kBoolean, 0, "true");
      const sql::ExprPtr condition = clause.condition ? clause.condition : always;
      apply(clause, {.from = rows_of(clause.match), .where = make_all({make_all(terms), condition})});
      terms.push_back(sql::make_expr(sql::ExprKind::kOperator, 0, "IS DISTINCT FROM",
                                     {sql::make_cast(0, condition, {"BOOLEAN"}), always}));
    }
    return change_.finish();
  }

 private:
  sql::TableRefPtr rows_of(Match match) const {
    sql::TableRefPtr left = change_.numbered_rows();
    sql::TableRefPtr right = source_;
    if (match == Match::kOnlySource) std::swap(left, right);
    return make_join(match == Match::kBoth ? JoinKind::kInner : JoinKind::kAnti, left, right, merge_.condition,
                     merge_.using_columns);
  }

  sql::ExprList source_values() const {
    sql::ExprList values;
    for (const std::string& name : source_columns_)
      values.push_back(sql::make_column(0, source_name_.empty() ? sql::Names{name} : sql::Names{source_name_, name}));
    return values;
  }

  void apply(const sql::MergeClause& clause, sql::Select rows) {
    if (clause.action == Action::kNothing) return;
    if (clause.action == Action::kDelete) return change_.remove(rows, merge_.with);
    const std::vector<size_t> fields =
        change_.table().fields_to_set(clause.by_name ? source_columns_ : clause.columns, merge_.target.table.offset);
    const sql::ExprList values = change_.typed_values(fields, clause.values.empty() ? source_values() : clause.values);
    std::vector<sql::NamedExpr> assignments;
    for (const std::string& name : change_.table().names_of(fields))
      assignments.push_back({values[assignments.size()], name});
    if (clause.action == Action::kUpdate) return change_.update(rows, merge_.with, assignments);
    for (const sql::ExprPtr& value : values) rows.items.push_back({value});
    change_.insert(change_.complete_rows(context_.bind(*make_query(std::move(rows), merge_.with)), fields));
  }

  const sql::Merge& merge_;
  StatementContext& context_;
  TableChange change_;
  sql::TableRefPtr source_;
  std::string source_name_;
  sql::Names source_columns_;
};

/// The columns of each key on which a conflict is expected.
std::vector<sql::Names> conflict_keys(const sql::Upsert& upsert, const StoredTable& table) {
  std::vector<size_t> wanted;
  without_sql_offset([&] { wanted = table.fields_named(upsert.key, 0); });
  std::vector<sql::Names> keys;
  for (const UniqueKey& key : table.keys) {
    const bool fits =
        upsert.constraint.empty()
            ? wanted.empty() || (keys.empty() && std::is_permutation(wanted.begin(), wanted.end(), key.fields.begin(),
                                                                     key.fields.end()))
            : equals_ignoring_case(key.name, upsert.constraint);
    if (fits) keys.push_back(table.names_of(key.fields));
  }
  if (keys.empty())
    fail(ErrorCode::kBinder, "table \"{}\" has no primary or unique key that fits ON CONFLICT", table.rows->name());
  if (keys.size() > 1 && upsert.updates)
    fail(ErrorCode::kBinder, "table \"{}\" has several keys; name one, as in ON CONFLICT (id) DO UPDATE",
         table.rows->name());
  return keys;
}

/// The lowest row number among the rows with the same key, or the row's own if its key has a NULL.
sql::ExprPtr first_row_with(const sql::Names& key) {
  const sql::ExprPtr number = sql::make_column(0, {kExcluded, TableChange::kRowNumber});
  sql::WindowSpec window;
  sql::ExprList are_present;
  for (const std::string& column : key) {
    window.partition_by.push_back(sql::make_column(0, {kExcluded, column}));
    are_present.push_back(make_is_not_null(window.partition_by.back()));
  }
  const sql::ExprPtr first =
      sql::make_expr({.kind = sql::ExprKind::kCall,
                      .text = "min",
                      .args = {number},
                      .call = std::make_shared<const sql::CallOptions>(sql::CallOptions{.over = std::move(window)})});
  return sql::make_expr(sql::ExprKind::kCase, 0, {}, {make_all(std::move(are_present)), first, number});
}

/// The rows whose keys are not in the table, in their order. With `skips_repeats`, nor in a row that was kept before.
MemoryTablePtr rows_without_conflict(const MemoryTable& rows, const std::vector<sql::Names>& keys, bool skips_repeats,
                                     const TableChange& change, StatementContext& context) {
  sql::Select select{.items = {{make_star({}, {TableChange::kRowNumber})}},
                     .from = context.catalog().refer_to(rows.with_row_numbers(TableChange::kRowNumber), kExcluded)};
  for (const sql::Names& key : keys) {
    select.from = make_join(JoinKind::kAnti, select.from, context.catalog().refer_to(change.table().rows, "old"),
                            make_equal_columns(kExcluded, key, "old", key));
    if (skips_repeats) select.items.push_back({first_row_with(key)});
  }
  const BoundQuery query =
      context.bind({.body = std::move(select), .order_by = {{sql::make_column(0, {TableChange::kRowNumber})}}});
  MemoryPool& pool = context.factory().pool();
  PoolArray<uint8_t> is_taken(pool);  // For each key, by the first row with its value.
  is_taken.assign(skips_repeats ? rows.num_rows() * keys.size() : 0, 0);
  ChunkWriter writer(rows.fields(), context.table_pool(), change.table().rows->num_rows());
  context.run(query.plan, [&](Batch batch) {
    std::vector<VectorPtr> first_rows;
    for (size_t i = rows.fields().size(); i < batch.columns.size(); ++i)
      first_rows.push_back(flatten(batch.columns[i], pool));
    batch.columns.resize(rows.fields().size());
    std::vector<uint32_t> kept;
    for (uint32_t row = 0; row < batch.size; ++row) {
      const auto mark = [&](size_t key) -> uint8_t& {
        return is_taken[first_rows[key]->values<int64_t>()[row] * keys.size() + key];
      };
      bool is_repeat = false;
      for (size_t key = 0; key < first_rows.size(); ++key) is_repeat |= mark(key) != 0;
      if (is_repeat) continue;
      for (size_t key = 0; key < first_rows.size(); ++key) mark(key) = 1;
      kept.push_back(row);
    }
    if (!kept.empty()) writer.append(take(batch, kept, pool));
  });
  return rows.with_chunks(writer.finish());
}

}  // namespace

Result write(const sql::Merge& statement, StatementContext& context) { return Merger(statement, context).run(); }

void upsert(const sql::Upsert& upsert, const MemoryTablePtr& rows, const std::vector<size_t>& fields,
            TableChange& change, StatementContext& context) {
  const std::vector<sql::Names> keys = conflict_keys(upsert, change.table());
  change.insert(rows_without_conflict(*rows, keys, !upsert.updates, change, context));
  if (!upsert.updates) return;
  // As one struct, so that a bare name is the table's column.
  sql::Expr whole_row{.kind = sql::ExprKind::kCall, .text = "struct_pack", .args = {make_star()}};
  const sql::QueryPtr excluded = make_query(
      {.items = {{sql::make_expr(std::move(whole_row)), kExcluded}}, .from = context.catalog().refer_to(rows, "new")});
  std::vector<sql::NamedExpr> assignments = upsert.assignments;
  if (assignments.empty()) {
    for (const std::string& name : fields.empty() ? keys.front() : change.table().names_of(fields))
      assignments.push_back({sql::make_column(0, {kExcluded, name}), name});
  }
  change.update({.from = make_join(JoinKind::kInner, change.numbered_rows(), sql::as_table(excluded, "#new"),
                                   make_equal_columns(change.alias(), keys.front(), kExcluded, keys.front())),
                 .where = upsert.where},
                {}, assignments);
}

}  // namespace quern
