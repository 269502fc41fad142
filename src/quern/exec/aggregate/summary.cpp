#include "quern/exec/aggregate/summary.h"

#include <algorithm>
#include <map>
#include <utility>

#include "quern/connector/summarized_source.h"
#include "quern/exec/operators/numbered_source.h"
#include "quern/plan/source_nodes.h"

namespace quern {
namespace {

class OneRow final : public NumberedSourceFactory {
 public:
  explicit OneRow(std::vector<Value> values) : values_(std::move(values)) {}

 private:
  size_t plan_morsels(const OperatorContext&) override { return 1; }

  MorselBatches open(size_t, const OperatorContext& context) override {
    context.count("answers from footers", std::ssize(values_));
    Batch row{1, {}};
    for (const Value& value : values_) row.columns.push_back(Vector::constant(value, 1, context.pool));
    return [rest = std::optional(std::move(row))]() mutable { return std::exchange(rest, std::nullopt); };
  }

  std::vector<Value> values_;
};

bool may_be_in_summary(const AggregateCall& call) {
  const AggregateRole role = call.function->role;
  const bool is_of_column = role == AggregateRole::kCount || role == AggregateRole::kMin || role == AggregateRole::kMax;
  return !call.filter && !call.distinct && call.order_by.empty() &&
         (role == AggregateRole::kCountRows || (is_of_column && call.args.size() == 1 && call.args[0]->is_column()));
}

std::optional<Value> as_count(std::optional<uint64_t> count) {
  return count ? std::optional(Value::bigint(static_cast<int64_t>(*count))) : std::nullopt;
}

}  // namespace

std::optional<Stream> lower_from_summary(const Aggregate& node, const Lowering& lowering) {
  const Scan* scan = node.input()->as<Scan>();
  const auto* source = scan != nullptr ? dynamic_cast<const SummarizedSource*>(scan->source.get()) : nullptr;
  // A scan of no columns reads only footers anyway.
  if (source == nullptr || !lowering.options().sideways_filters || !scan->filters.empty() || scan->columns.empty() ||
      !node.keys.empty() || !node.grouping_sets.empty() || !std::ranges::all_of(node.aggregates, may_be_in_summary))
    return std::nullopt;

  std::map<size_t, ExactSummary> summaries;  // By field.
  const auto answer = [&](const AggregateCall& call) {
    const AggregateRole role = call.function->role;
    if (role == AggregateRole::kCountRows) return as_count(source->exact_rows());
    const size_t field = scan->fields[position_of(scan->columns, call.args[0]->column.id)];
    if (!summaries.contains(field)) summaries[field] = source->exact_summary(field);
    const ExactSummary& summary = summaries[field];
    if (role == AggregateRole::kCount) return as_count(summary.num_values);
    return role == AggregateRole::kMin ? summary.min : summary.max;
  };
  std::vector<Value> values;
  for (const AggregateCall& call : node.aggregates) {
    std::optional<Value> value = answer(call);
    if (!value || value->type() != call.column.type) return std::nullopt;
    values.push_back(std::move(*value));
  }
  source->check_unchanged();
  return Stream::from(node, std::make_shared<OneRow>(std::move(values)), node.output);
}

}  // namespace quern
