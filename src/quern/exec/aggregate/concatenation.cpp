#include "quern/exec/aggregate/concatenation.h"

#include <utility>

#include "quern/exec/operators/numbered_source.h"
#include "quern/exec/operators/ordered_rows.h"
#include "quern/memory/memory_budget.h"

namespace quern {
namespace {

class Concatenation final : public NumberedSourceFactory {
 public:
  Concatenation(GroupingInput input, std::shared_ptr<StoredBatches> rows)
      : input_(std::move(input)), rows_(std::move(rows)) {}

 private:
  size_t plan_morsels(const OperatorContext&) override { return 1; }

  MorselBatches open(size_t, const OperatorContext& context) override {
    return [unread = std::optional(results(context))]() mutable { return std::exchange(unread, std::nullopt); };
  }

  Batch results(const OperatorContext& context) {
    const StoredBatches rows = std::move(*rows_);
    const GroupStream read = [&](const Pass&, const GroupVisitor& visit) {
      for (const KeptBatchPtr& batch : rows) {
        context.check_cancelled();
        visit({read_columns(*batch, input_.columns)});
      }
    };
    return Groups(input_.store->grouping(), context.pool)
        .output_of_large(Batch{1}, read, 0, {}, GroupStore::work_bytes(MemoryBudget(context.pool)));
  }

  GroupingInput input_;
  std::shared_ptr<StoredBatches> rows_;
};

}  // namespace

std::shared_ptr<SourceFactory> concatenate(Stream rows, const PlanNode& node, GroupingInput grouping,
                                           Lowering& lowering) {
  const auto kept = std::make_shared<OrderedRows>(lowering.options(), OrderedRows::next_if_pooled(rows));
  lowering.close(std::move(rows), node, kept);
  return std::make_shared<Concatenation>(std::move(grouping), kept->stored());
}

}  // namespace quern
