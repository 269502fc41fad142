#include "quern/exec/operators/recursive.h"

#include <functional>
#include <utility>

#include "quern/exec/operators/batch_transform.h"
#include "quern/exec/operators/ordered_rows.h"
#include "quern/exec/operators/project.h"
#include "quern/exec/operators/seen_rows.h"
#include "quern/exec/operators/shared_subplan.h"
#include "quern/exec/stage.h"
#include "quern/plan/column_types.h"
#include "quern/plan/row_nodes.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// What one round leaves for the next.
struct Recursion {
  std::shared_ptr<StoredBatches> last_round;
  std::optional<SeenRows> seen;  // Of a UNION, from its first row on.
};

bool only_filters_and_projects(const PlanNode& step, SubplanId id) {
  if (step.as<Filter>() || step.as<Project>()) return only_filters_and_projects(*step.input(), id);
  return step.as<SharedRead>() && step.as<SharedRead>()->id == id;
}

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
  /// It stops after a round of at most `few_rows`.
  Rounds(const Recursive& node, std::shared_ptr<Recursion> recursion, size_t few_rows, Lowering& lowering)
      : node_(node),
        recursion_(std::move(recursion)),
        few_rows_(few_rows),
        options_(lowering.options()),
        subplans_(std::make_shared<SharedSubplans>(*lowering.subplans())) {
    lower_round(*node.inputs[0], lowering);
  }

  size_t start(const OperatorContext& context) override {
    reading_ = read_stored(recursion_->last_round, first_positions(node_.columns.size()));
    return reading_->start(context);
  }
  std::unique_ptr<Source> make(const OperatorContext& context) override { return reading_->make(context); }

  void lower_next_round(std::vector<Stage>& stages) override {
    size_t num_rows = 0;
    for (const KeptBatchPtr& batch : *recursion_->last_round) num_rows += batch->size();
    if (num_rows <= few_rows_) return;
    subplans_->rows[node_.id] = std::bind_front(read_stored, recursion_->last_round);
    Lowering lowering(options_, stages, subplans_);
    lower_round(*node_.inputs[1], lowering);
  }

 private:
  void lower_round(const PlanNode& input, Lowering& lowering) {
    const auto sink = std::make_shared<RoundSink>(node_, options_, recursion_->seen);
    recursion_->last_round = sink->stored();
    lowering.close(lower_exactly(input, input.output, node_, lowering), node_, sink);
  }

  const Recursive& node_;
  std::shared_ptr<Recursion> recursion_;
  size_t few_rows_;
  const ExecOptions& options_;
  std::shared_ptr<SharedSubplans> subplans_;
  std::shared_ptr<SourceFactory> reading_;
};

/// Makes a morsel of whatever is the last round when it is asked. Its one driver asks only after the morsel before has
/// passed the whole pipeline.
class LoopStart final : public SourceFactory {
 public:
  LoopStart(std::shared_ptr<Recursion> recursion, std::vector<size_t> positions)
      : recursion_(std::move(recursion)), positions_(std::move(positions)) {}

  size_t start(const OperatorContext&) override { return recursion_->last_round->empty() ? 0 : 1; }
  std::unique_ptr<Source> make(const OperatorContext&) override {
    return std::make_unique<Reader>(*recursion_->last_round, positions_);
  }

 private:
  class Reader final : public Source {
   public:
    Reader(StoredBatches& last_round, const std::vector<size_t>& positions)
        : last_round_(last_round), positions_(positions) {}

    Claim claim() override {
      unread_.swap(last_round_);
      return unread_.empty() ? Claim::finished() : Claim::morsel(num_rounds_++);
    }

    std::optional<Batch> next() override {
      if (unread_.empty()) return std::nullopt;
      Batch batch = read_columns(*unread_.front(), positions_);
      unread_.pop_front();
      return batch;
    }

   private:
    StoredBatches& last_round_;
    const std::vector<size_t>& positions_;
    StoredBatches unread_;
    uint64_t num_rounds_ = 0;
  };

  std::shared_ptr<Recursion> recursion_;
  std::vector<size_t> positions_;
};

/// Passes on the new rows of a round, and leaves them for LoopStart.
class LoopEnd final : public Transform {
 public:
  LoopEnd(Recursion& recursion, MemoryPool& pool) : recursion_(recursion), pool_(pool) {}

  void push(Batch batch) override {
    for (VectorPtr& column : batch.columns) column = VectorPtr(load(column));
    recursion_.seen ? recursion_.seen->add(batch, fresh_) : fresh_.push_back(keep_copy(batch, pool_));
  }

  std::optional<Batch> pull() override {
    if (fresh_.empty()) return std::nullopt;
    recursion_.last_round->push_back(std::move(fresh_.front()));
    fresh_.pop_front();
    return recursion_.last_round->back()->get();
  }

  void flush() override {
    if (recursion_.seen) recursion_.seen->settle(fresh_);
  }

 private:
  Recursion& recursion_;
  MemoryPool& pool_;
  StoredBatches fresh_;
};

/// The rounds that follow the last one of `recursion`.
Branch lower_loop(const Recursive& node, const std::shared_ptr<Recursion>& recursion, Lowering& lowering) {
  const PlanNode& step = *node.inputs[1];
  lowering.subplans()->rows[node.id] = [recursion](std::vector<size_t> positions) {
    return std::make_shared<LoopStart>(recursion, std::move(positions));
  };
  Stream loop = lower_exactly(step, step.output, node, lowering);
  lowering.subplans()->rows.erase(node.id);
  const auto make_end = [recursion](const OperatorContext& context) {
    return std::make_unique<LoopEnd>(*recursion, context.pool);
  };
  loop.add(node, transform_factory(make_end), node.columns);
  return std::move(loop.branches.front());
}

}  // namespace

Stream lower_recursive(const Recursive& node, const Demand& demand, Lowering& lowering) {
  const auto recursion = std::make_shared<Recursion>();
  const bool can_loop = only_filters_and_projects(*node.inputs[1], node.id);
  const size_t few_rows = can_loop ? lowering.options().batch_size : 0;
  Stream stream = Stream::from(node, std::make_shared<Rounds>(node, recursion, few_rows, lowering), node.columns);
  if (can_loop) stream.branches.push_back(lower_loop(node, recursion, lowering));
  return stream;
}

}  // namespace quern
