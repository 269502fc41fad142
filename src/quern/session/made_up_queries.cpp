#include "quern/session/made_up_queries.h"

#include <algorithm>
#include <utility>

#include "quern/base/text.h"
#include "quern/expr/evaluator.h"
#include "quern/expr/sequence_calls.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/walk.h"

namespace quern {
namespace {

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

bool calls_sequence(const PlanNode& node) {
  bool found = false;
  node.for_each_expression([&](const ExprPtr& expr) { found |= uses_sequence(*expr); });
  return found;
}

}  // namespace

sql::QueryPtr make_query(sql::Select select, std::vector<sql::CommonTable> with) {
  return std::make_shared<const sql::Query>(sql::Query{.body = std::move(select), .with = std::move(with)});
}

sql::ExprPtr make_star(sql::Names qualifier, const sql::Names& excluded) {
  const auto options = excluded.empty() ? nullptr : std::make_shared<sql::StarOptions>();
  for (const std::string& name : excluded) options->exclude.push_back(sql::make_column(0, {name}));
  return sql::make_expr({.kind = sql::ExprKind::kStar, .names = std::move(qualifier), .star = options});
}

sql::TableRefPtr make_join(sql::JoinedTable::Kind kind, sql::TableRefPtr left, sql::TableRefPtr right,
                           sql::ExprPtr condition, sql::Names using_columns) {
  return std::make_shared<const sql::TableRef>(
      sql::TableRef{sql::JoinedTable{.kind = kind,
                                     .left = std::move(left),
                                     .right = std::move(right),
                                     .condition = std::move(condition),
                                     .using_columns = std::move(using_columns)}});
}

sql::ExprPtr make_all(sql::ExprList terms) {
  std::erase(terms, nullptr);
  if (terms.size() > 1) return sql::make_expr(sql::ExprKind::kAnd, 0, {}, std::move(terms));
  return terms.empty() ? nullptr : terms.front();
}

sql::ExprPtr make_is_not_null(sql::ExprPtr value) {
  return sql::make_expr({.kind = sql::ExprKind::kIsNull, .args = {std::move(value)}, .negated = true});
}

sql::ExprPtr make_equal_columns(const std::string& left, const sql::Names& left_columns, const std::string& right,
                                const sql::Names& right_columns) {
  sql::ExprList terms;
  for (size_t i = 0; i < left_columns.size(); ++i) {
    terms.push_back(
        sql::make_expr(sql::ExprKind::kOperator, 0, "=",
                       {sql::make_column(0, {left, left_columns[i]}), sql::make_column(0, {right, right_columns[i]})}));
  }
  return make_all(std::move(terms));
}

void require_value_of_one_row(const sql::Expr& value, std::string_view place) {
  const sql::Expr* part = find_part(value, [](const sql::Expr& expr) {
    return expr.kind == sql::ExprKind::kCall && (expr.text == "unnest" || (expr.call && expr.call->over));
  });
  if (part)
    throw Error(ErrorCode::kBinder, fmt::format("a window function or unnest cannot be used in {}", place),
                part->offset);
}

bool has_name(const sql::Names& names, const std::string& name) {
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& each) { return equals_ignoring_case(each, name); });
}

std::vector<Field> fields_of(const BoundQuery& query) {
  std::vector<Field> fields;
  for (std::string& name : unique_names(query.names)) {
    fields.push_back({std::move(name), storable(query.plan->output[fields.size()].type)});
  }
  return fields;
}

std::vector<Chunk> store_rows(PlanPtr input, const std::vector<ExprPtr>& values, const std::vector<Field>& fields,
                              StatementContext& context, size_t first_row) {
  const ExprFactory factory = context.factory().in_dialect(context.connection().settings.dialect);
  std::vector<Assignment> assignments;
  // Defaults that count rows are computed here, where the rows arrive in order, so that the query keeps its threads.
  // But the query runs ahead of this, so one that uses a sequence itself computes them too.
  const bool counts_here = !any_node(*input, calls_sequence);
  std::vector<ExprPtr> counters;
  std::vector<size_t> counter_fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    ExprPtr value = factory.cast(values[i], field.type);
    if (counts_here && uses_sequence(*value) && columns_of(*value).empty()) {
      counters.push_back(std::exchange(value, make_constant(Value::null(field.type))));
      counter_fields.push_back(i);
    }
    assignments.push_back({context.ids().make(field.type, field.name), std::move(value)});
  }
  Evaluator evaluator(counters, {}, factory.options(), factory.pool());
  ChunkWriter writer(fields, context.table_pool(), first_row);
  context.run(make_project(std::move(input), std::move(assignments)), [&](Batch batch) {
    const Batch numbers = evaluator.evaluate(Batch{batch.size});
    for (size_t i = 0; i < counters.size(); ++i) batch.columns[counter_fields[i]] = numbers.columns[i];
    writer.append(batch);
  });
  return writer.finish();
}

MemoryTablePtr store_result(const BoundQuery& query, std::string table_name, StatementContext& context) {
  const std::vector<Field> fields = fields_of(query);
  std::vector<ExprPtr> values;
  for (const Column& column : query.plan->output) values.push_back(make_column(column));
  return std::make_shared<const MemoryTable>(std::move(table_name), fields,
                                             store_rows(query.plan, values, fields, context, /*first_row=*/0));
}

}  // namespace quern
