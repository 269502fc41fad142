#include "quern/session/table_change.h"

#include "quern/formats/memory/table_editor.h"
#include "quern/plan/source_nodes.h"
#include "quern/session/foreign_keys.h"
#include "quern/session/generated_columns.h"
#include "quern/session/made_up_queries.h"
#include "quern/vector/decoded_vector.h"

namespace quern {
namespace {

constexpr const char* kActionName = "merge_action";

sql::QueryPtr union_of(std::vector<sql::QueryPtr> queries) {
  if (queries.size() == 1) return queries.front();
  return std::make_shared<const sql::Query>(sql::Query{sql::SetOperation{.all = true, .inputs = std::move(queries)}});
}

}  // namespace

TableChange::TableChange(const sql::ChangeTarget& target, StatementContext& context, bool is_merge)
    : target_(target),
      context_(context),
      entry_(context.catalog().require(EntryKind::kTable, target.table)),
      alias_(target.alias.empty() ? target.table.name : target.alias),
      is_merge_(is_merge),
      rows_(entry_->table.rows),
      is_changed_(context.factory().pool()) {
  for (const Field& field : rows_->fields()) type_names_.push_back(type_name_of(field.type));
}

sql::TableRefPtr TableChange::numbered_rows() const {
  return context_.catalog().refer_to(table().rows->with_row_numbers(kRowNumber), alias_,
                                     target_.alias.empty() ? entry_->schema : "");
}

sql::ExprList TableChange::typed_values(const std::vector<size_t>& fields, sql::ExprList written) const {
  require_num_values(fields.size(), written.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    sql::ExprPtr& value = written[i];
    const size_t offset = value->offset;
    if (value->kind == sql::ExprKind::kDefault) value = table().columns[fields[i]].default_value;
    sql::Expr cast =
        *sql::make_cast(offset, value ? value : sql::make_expr(sql::ExprKind::kNull, offset), type_names_[fields[i]]);
    if (value) cast.dialect = value->dialect;
    value = sql::make_expr(std::move(cast));
  }
  return written;
}

MemoryTablePtr TableChange::complete_rows(const BoundQuery& query, const std::vector<size_t>& fields) const {
  if (!fields.empty()) require_num_values(fields.size(), query.names.size());
  std::vector<ExprPtr> values(table().columns.size());
  for (size_t i = 0; i < fields.size(); ++i) values[fields[i]] = make_column(query.plan->output[i]);
  without_sql_offset([&] {
    for (size_t i = 0; i < values.size(); ++i) {
      const sql::ExprPtr& fallback = table().columns[i].default_value;
      if (!values[i]) values[i] = fallback ? context_.bind_standalone(fallback) : make_constant(Value());
    }
  });
  const size_t first_row = rows_->num_rows();
  const MemoryTablePtr rows = rows_->with_chunks(store_rows(query.plan, values, rows_->fields(), context_, first_row));
  return with_generated_values(table(), rows, context_, first_row);
}

void TableChange::require_num_values(size_t num_columns, size_t num_values) const {
  if (num_values == num_columns) return;
  throw Error(ErrorCode::kBinder,
              fmt::format("{} into \"{}\" has {} columns but {} values", is_merge_ ? "MERGE" : "INSERT",
                          target_.table.name, num_columns, num_values),
              target_.table.offset);
}

void TableChange::insert(const MemoryTablePtr& rows) {
  inserted_.insert(inserted_.end(), rows->chunks().begin(), rows->chunks().end());
  num_changed_rows_ += rows->num_rows();
  note_returned(*rows, nullptr, "INSERT");
}

sql::QueryPtr TableChange::edits_of(sql::Select rows, const std::vector<sql::CommonTable>& with,
                                    const sql::ExprList& values) const {
  rows.items = {{sql::make_column(target_.table.offset, {alias_, kRowNumber})}};
  for (const sql::ExprPtr& value : values) {
    require_value_of_one_row(*value);
    rows.items.push_back({value});
  }
  return make_query(std::move(rows), with);
}

void TableChange::update(const sql::Select& rows, const std::vector<sql::CommonTable>& with,
                         const std::vector<sql::NamedExpr>& assignments) {
  sql::Names names;
  sql::ExprList values;
  for (const auto& [value, name] : assignments) {
    names.push_back(name);
    values.push_back(value);
  }
  const std::vector<size_t> fields = table().fields_to_set(names, target_.table.offset);
  apply(edits_of(rows, with, typed_values(fields, values)), fields);
  updated_fields_.insert(updated_fields_.end(), fields.begin(), fields.end());
  for (size_t field = 0; field < table().columns.size(); ++field) {
    if (table().columns[field].formula) updated_fields_.push_back(field);
  }
}

void TableChange::remove(const sql::Select& rows, const std::vector<sql::CommonTable>& with) {
  removals_.push_back(edits_of(rows, with, {}));
}

void TableChange::remove_all() {
  note_returned(*rows_, nullptr, "DELETE");
  num_changed_rows_ += rows_->num_rows();
  rows_ = rows_->with_chunks({});
  has_lost_rows_ = true;
}

/// `edits` gives the number of a row and its new values. With no `fields`, the row is removed.
void TableChange::apply(sql::QueryPtr edits, const std::vector<size_t>& fields) {
  sql::TableRefPtr stored;
  if (!target_.returning.empty()) {
    stored = context_.catalog().refer_to(store_result(context_.bind(*edits), "edits", context_), "edits");
    edits = sql::select_all_from(stored);
  }
  sql::Query ordered = *edits;
  ordered.order_by = {{sql::make_expr(sql::ExprKind::kNumber, 0, "1")}};
  const BoundQuery query = context_.bind(ordered);
  if (query.names.size() != 1 + fields.size())
    throw Error(ErrorCode::kBinder, "SET needs one value for each column", target_.table.offset);
  const MemoryTablePtr before = rows_;
  const RunJobs run = [scheduler = context_.connection().engine->scheduler()](size_t count, const auto& job) {
    run_jobs(*scheduler, count, job);
  };
  TableEditor editor(*before, fields, run, context_.table_pool());
  context_.run(query.plan, [&](const Batch& batch) {
    if (is_merge_) refuse_second_changes(batch);
    editor.apply(batch);
  });
  num_changed_rows_ += editor.num_edited_rows();
  rows_ = editor.finish();
  if (!fields.empty() && editor.num_edited_rows() > 0)
    rows_ = with_generated_values(table(), rows_, context_, /*first_row=*/0);
  has_lost_rows_ |= fields.empty() && editor.num_edited_rows() > 0;
  note_returned(fields.empty() ? *before : *rows_, std::move(stored), fields.empty() ? "DELETE" : "UPDATE");
}

void TableChange::refuse_second_changes(const Batch& edits) {
  if (is_changed_.size() == 0) is_changed_.assign(table().rows->num_rows(), 0);
  const DecodedVector numbers(edits.columns.front(), context_.factory().pool());
  for (size_t edit = 0; edit < edits.size; ++edit) {
    if (std::exchange(is_changed_[numbers.at<int64_t>(edit)], 1) != 0)
      fail(ErrorCode::kConstraint, "two new rows would change the same row of table {}; remove the duplicates first",
           entry_->name);
  }
}

/// The rows of `version` whose numbers are in `edits`, or all if that is null.
void TableChange::note_returned(const MemoryTable& version, sql::TableRefPtr edits, std::string action) {
  if (target_.returning.empty()) return;
  sql::TableRefPtr from = context_.catalog().refer_to(version.with_row_numbers(kRowNumber), "version");
  if (edits) from = make_join(sql::JoinedTable::Kind::kSemi, from, std::move(edits), nullptr, {kRowNumber});
  sql::Select select{.items = {{make_star({}, {kRowNumber})}}, .from = std::move(from)};
  if (is_merge_) select.items.push_back({sql::make_expr(sql::ExprKind::kString, 0, std::move(action)), kActionName});
  returned_.push_back(std::make_shared<const sql::Query>(
      sql::Query{.body = std::move(select), .order_by = {{sql::make_column(0, {kRowNumber})}}}));
}

Result TableChange::returned_rows() {
  if (returned_.empty()) note_returned(*rows_->with_chunks({}), nullptr, "");
  sql::Select select{.items = target_.returning, .from = sql::as_table(union_of(returned_), alias_)};
  for (sql::NamedExpr& item : select.items) {
    if (is_merge_ && item.expr->kind == sql::ExprKind::kStar && !item.expr->star)
      item.expr = make_star(item.expr->names, {kActionName});
  }
  // They are stored first, so that an error in them fails the statement.
  const BoundQuery query = context_.bind(*make_query(std::move(select)));
  return context_.stream({make_scan(store_result(query, "returning", context_), context_.ids()), query.names});
}

Result TableChange::finish() {
  if (!removals_.empty()) apply(union_of(removals_), {});
  if (num_changed_rows_ > 0) {
    CatalogEntry next = *entry_;
    if (has_lost_rows_) next.table = next.table.after_delete(rows_);
    if (!updated_fields_.empty()) next.table = next.table.after_update(rows_, updated_fields_, context_);
    if (!inserted_.empty()) next.table = next.table.after_insert(inserted_, context_);
    context_.catalog().put(next);
    require_parents(next, updated_fields_.empty() ? rows_->with_chunks(inserted_) : next.table.rows, context_);
    if (has_lost_rows_ || !updated_fields_.empty()) require_no_orphans(next, context_);
  }
  return target_.returning.empty() ? Result(num_changed_rows_) : returned_rows();
}

}  // namespace quern
