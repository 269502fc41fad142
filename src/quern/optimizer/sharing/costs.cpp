#include "quern/optimizer/sharing/costs.h"

namespace quern::optimizer {
namespace {

constexpr double kDecodeNumber = 1.5;
constexpr double kDecodeText = 4;
constexpr double kFindGroup = 4;
constexpr double kAccumulate = 0.7;
constexpr double kAccumulateFiltered = 2;
constexpr double kStorePerByte = 0.5;
constexpr double kReadRow = 1.5;

}  // namespace

double cost_to_run(const PlanPtr& plan, Estimator& estimator) {
  double cost = 0;
  for (const PlanPtr& input : plan->inputs) cost += cost_to_run(input, estimator);
  if (plan->as<Scan>()) {
    for (const Column& column : plan->output) {
      cost += estimator.table_rows(plan) * (column.type.storage() >= Storage::kString ? kDecodeText : kDecodeNumber);
    }
  } else if (const auto* aggregate = plan->as<Aggregate>()) {
    double per_row = aggregate->keys.empty() ? 0 : kFindGroup;
    for (const AggregateCall& call : aggregate->aggregates) per_row += call.filter ? kAccumulateFiltered : kAccumulate;
    cost += estimator.rows(plan->input()) * per_row;
  }
  return cost;
}

double cost_to_share(double rows, const Schema& columns, size_t num_reads) {
  return rows * (kStorePerByte * width_of(columns) + kReadRow * static_cast<double>(num_reads));
}

}  // namespace quern::optimizer
