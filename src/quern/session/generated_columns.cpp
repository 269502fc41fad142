#include "quern/session/generated_columns.h"

#include <algorithm>

#include "quern/plan/column_exprs.h"
#include "quern/session/made_up_queries.h"
#include "quern/session/row_formulas.h"

namespace quern {
namespace {

/// The generated fields in rounds, each of which reads only what those before it have computed.
std::vector<std::vector<size_t>> rounds_of(const sql::ExprList& formulas, const std::vector<Field>& fields,
                                           const std::string& table) {
  const RowNames row(table, fields);
  std::vector<size_t> pending;
  for (size_t field = 0; field < formulas.size(); ++field) {
    if (formulas[field]) pending.push_back(field);
  }
  std::vector<std::vector<size_t>> rounds;
  while (!pending.empty()) {
    std::vector<size_t>& ready = rounds.emplace_back();
    std::vector<size_t> later;
    for (const size_t field : pending) {
      const auto is_read = [&](size_t other) { return reads_column(formulas[field], row, other); };
      (std::ranges::any_of(pending, is_read) ? later : ready).push_back(field);
    }
    if (ready.empty())
      fail(ErrorCode::kBinder, "the generated column \"{}\" depends on a circle of such columns",
           fields[later[0]].name);
    pending = std::move(later);
  }
  return rounds;
}

/// All columns of `rows`, with the formulas of one round in place of their fields.
BoundQuery bind_round(const std::vector<size_t>& round, const sql::ExprList& formulas, const MemoryTablePtr& rows,
                      StatementContext& context) {
  // A subquery has no rowid, which would count only the new rows.
  sql::Select select{.from =
                         sql::as_table(sql::select_all_from(context.catalog().refer_to(rows, "rows")), rows->name())};
  for (const Field& field : rows->fields()) select.items.push_back({sql::make_column(0, {field.name})});
  for (const size_t field : round) select.items[field] = {formulas[field]};
  BoundQuery query = context.bind(*make_query(std::move(select)));
  if (query.names.size() != formulas.size()) fail(ErrorCode::kBinder, "a generated column needs one value");
  return query;
}

bool is_volatile(const PlanNode& plan) {
  bool found = false;
  plan.for_each_expression([&](const ExprPtr& expr) { found |= expr->is_volatile; });
  return found || std::ranges::any_of(plan.inputs, [](const PlanPtr& input) { return is_volatile(*input); });
}

}  // namespace

void type_generated_columns(const sql::CreateTable& statement, std::vector<Field>& fields, StatementContext& context) {
  sql::ExprList formulas;
  for (const sql::ColumnDefinition& column : statement.columns) formulas.push_back(column.formula);
  const auto hides_names = [](const sql::Expr& part) { return part.kind == sql::ExprKind::kColumns; };
  if (std::ranges::any_of(formulas, [&](const sql::ExprPtr& each) { return each && find_part(*each, hides_names); }))
    fail(ErrorCode::kBinder, "a generated column must name the columns that it reads");
  const std::string& name = statement.info.name.name;
  if (std::ranges::count(formulas, nullptr) == 0)
    fail(ErrorCode::kBinder, "table \"{}\" needs a column that is not generated", name);
  for (const std::vector<size_t>& round : rounds_of(formulas, fields, name)) {
    const BoundQuery query = bind_round(round, formulas, std::make_shared<const MemoryTable>(name, fields), context);
    if (is_volatile(*query.plan))  // An UPDATE of one row would change all others.
      fail(ErrorCode::kBinder, "a generated column cannot change with each call, as random() does. Use a DEFAULT");
    const std::vector<Field> computed = fields_of(query);
    for (const size_t field : round) {
      if (statement.columns[field].type.name.empty()) fields[field].type = computed[field].type;
      context.factory().cast(make_column(query.plan->output[field]), fields[field].type);
    }
  }
}

MemoryTablePtr with_generated_values(const StoredTable& table, const MemoryTablePtr& rows, StatementContext& context,
                                     size_t first_row) {
  sql::ExprList formulas;
  for (const ColumnRules& rules : table.columns) formulas.push_back(rules.formula);
  MemoryTablePtr result = rows;
  for (const std::vector<size_t>& round : rounds_of(formulas, rows->fields(), rows->name())) {
    without_sql_offset([&] {
      const PlanPtr plan = bind_round(round, formulas, result, context).plan;
      result = rows->with_chunks(store_rows(plan, column_exprs(plan->output), rows->fields(), context, first_row));
    });
  }
  return result;
}

}  // namespace quern
