#include "quern/exec/operators/recursive.h"

#include <utility>

#include "quern/exec/operators/ordered_rows.h"
#include "quern/exec/operators/project.h"
#include "quern/exec/operators/seen_rows.h"
#include "quern/exec/operators/shared_subplan.h"
#include "quern/exec/stage.h"
#include "quern/plan/column_types.h"

namespace quern {
namespace {

/// Collects the rows of one round. Of a UNION, it keeps only the new ones.
class RoundSink final : public SinkFactory {
 public:
  RoundSink(const Recursive& node, const ExecOptions& options, std::optional<SeenRows>& seen)
      : node_(node),
        rows_(options, OrderedRows::Consumer::kLater),
        seen_(seen),
        kept_(node.distinct ? std::make_shared<StoredBatches>() : rows_.stored()) {}

  std::shared_ptr<StoredBatches> stored() const { return kept_; }
  std::unique_ptr<Sink> make(const OperatorContext& context) override { return rows_.make(context); }

  std::optional<Phase> next_phase(const OperatorContext& context) override {
    if (!node_.distinct || rows_.stored()->empty()) return std::nullopt;
    if (!seen_) seen_.emplace(column_types(node_.columns), context.options.batch_size, context.pool);
    return Phase{1, [this](size_t, const OperatorContext&) {
                   StoredBatches& unseen = *rows_.stored();
                   seen_->add(unseen.front()->get(), *kept_);
                   unseen.pop_front();
                   if (unseen.empty()) seen_->settle(*kept_);
                 }};
  }

 private:
  const Recursive& node_;
  OrderedRows rows_;
  std::optional<SeenRows>& seen_;
  std::shared_ptr<StoredBatches> kept_;
};

/// Gives the rows of each round before the next is computed, so a LIMIT above can end the recursion.
class Rounds final : public RepeatedSourceFactory {
 public:
  Rounds(const Recursive& node, Lowering& lowering)
      : node_(node), options_(lowering.options()), subplans_(std::make_shared<SharedSubplans>(*lowering.subplans())) {
    lower_round(*node.inputs[0], lowering);
  }

  size_t start(const OperatorContext& context) override {
    reading_ = read_stored(rows_, first_positions(node_.columns.size()));
    return reading_->start(context);
  }
  std::unique_ptr<Source> make(const OperatorContext& context) override { return reading_->make(context); }

  void lower_next_round(std::vector<Stage>& stages) override {
    if (rows_->empty()) return;
    subplans_->rows[node_.id] = rows_;
    Lowering lowering(options_, stages, subplans_);
    lower_round(*node_.inputs[1], lowering);
  }

 private:
  void lower_round(const PlanNode& input, Lowering& lowering) {
    const auto sink = std::make_shared<RoundSink>(node_, options_, seen_);
    rows_ = sink->stored();
    lowering.close(lower_exactly(input, input.output, node_, lowering), node_, sink);
  }

  const Recursive& node_;
  const ExecOptions& options_;
  std::shared_ptr<SharedSubplans> subplans_;
  std::optional<SeenRows> seen_;
  std::shared_ptr<const StoredBatches> rows_;
  std::shared_ptr<SourceFactory> reading_;
};

}  // namespace

Stream lower_recursive(const Recursive& node, const Demand& demand, Lowering& lowering) {
  return Stream::from(node, std::make_shared<Rounds>(node, lowering), node.columns);
}

}  // namespace quern
