#include "quern/exec/operators/project.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "quern/exec/operators/batch_transform.h"
#include "quern/exec/operators/stored_batches.h"
#include "quern/expr/evaluator.h"
#include "quern/expr/sequence_calls.h"

namespace quern {
namespace {

std::shared_ptr<TransformFactory> reorder(std::vector<size_t> positions) {
  return batch_transform([positions = std::move(positions)](const OperatorContext&) {
    return [&positions](const Batch& batch) {
      Batch output{batch.size, {}};
      output.columns.reserve(positions.size());
      for (const size_t position : positions) output.columns.push_back(batch.columns[position]);
      return output;
    };
  });
}

std::shared_ptr<TransformFactory> compute(const std::vector<ExprPtr>& exprs, const Schema& input) {
  return batch_transform([exprs, input](const OperatorContext& context) {
    const auto evaluator = std::make_shared<Evaluator>(exprs, input, context.options.eval, context.pool);
    return [evaluator](const Batch& batch) { return evaluator->evaluate(batch); };
  });
}

}  // namespace

void project(Stream& stream, const PlanNode& node, const std::vector<ExprPtr>& exprs) {
  std::unordered_map<ColumnId, size_t> position_by_id;
  for (size_t i = 0; i < stream.columns.size(); ++i) position_by_id.emplace(stream.columns[i].id, i);
  Schema columns;
  std::vector<size_t> positions;
  for (const ExprPtr& expr : exprs) {
    columns.push_back(expr->is_column() ? expr->column : Column{.type = expr->type});
    if (!expr->is_column()) continue;
    const auto found = position_by_id.find(expr->column.id);
    positions.push_back(found != position_by_id.end() ? found->second : position_of(stream.columns, expr->column.id));
  }
  if (positions.size() < exprs.size()) {
    stream.add(node, compute(exprs, stream.columns), std::move(columns));
    const bool numbers_rows = std::ranges::any_of(exprs, [](const ExprPtr& expr) { return advances_sequence(*expr); });
    for (Branch& branch : stream.branches) branch.has_one_driver |= numbers_rows;
  } else if (positions != first_positions(stream.columns.size())) {
    stream.add(node, reorder(std::move(positions)), std::move(columns));
  }
}

Stream lower_project(const Project& node, const Demand& demand, Lowering& lowering) {
  Demand below{.filters = filters_below(node.assignments, demand.filters)};
  Schema columns;
  std::vector<ExprPtr> exprs;
  for (const auto& [column, expr] : node.assignments) {
    if (!demand.columns.contains(column.id)) continue;
    columns.push_back(column);
    exprs.push_back(expr);
    collect_columns(*expr, below.columns);
  }
  Stream stream = lowering.lower(*node.input(), below);
  project(stream, node, exprs);
  stream.columns = std::move(columns);
  return stream;
}

Stream lower_exactly(const PlanNode& input, const Schema& columns, const PlanNode& consumer, Lowering& lowering,
                     std::vector<SidewaysFilter> filters) {
  Stream stream = lowering.lower(input, {ids_of(columns), std::move(filters)});
  project(stream, consumer, column_exprs(columns));
  return stream;
}

void count_rows(Stream& stream, const PlanNode& node) {
  for (Branch& branch : stream.branches) {
    if ((branch.transforms.empty() ? branch.source.node : branch.transforms.back().node) == &node) continue;
    branch.transforms.push_back(
        {&node, batch_transform([](const OperatorContext&) { return [](Batch batch) { return batch; }; })});
  }
}

}  // namespace quern
