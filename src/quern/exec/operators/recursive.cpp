#include "quern/exec/operators/recursive.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "quern/exec/join/kept_build.h"
#include "quern/exec/operators/batch_transform.h"
#include "quern/exec/operators/fixed_sides.h"
#include "quern/exec/operators/join.h"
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
  std::vector<FixedSide> fixed_sides;
  size_t num_rounds = 0;  // Of the step, outside the loop.
  size_t few_rows = 0;    // The most that a round of the loop reads.

  size_t num_rows() const {
    size_t sum = 0;
    for (const KeptBatchPtr& batch : *last_round) sum += batch->size();
    return sum;
  }

  /// Whether the loop can compute the next round.
  bool suits_loop() const {
    const size_t rows = num_rows();
    return rows > 0 && rows <= few_rows &&
           std::ranges::all_of(fixed_sides, [](const FixedSide& side) { return side.build->is_ready(); });
  }
};

/// Whether the step only filters, projects and probes fixed sides.
bool is_one_pipeline(const PlanNode& step, SubplanId id, const std::vector<FixedSide>& fixed_sides) {
  if (step.as<Filter>() || step.as<Project>()) return is_one_pipeline(*step.input(), id, fixed_sides);
  for (const FixedSide& side : fixed_sides) {
    if (side.join == &step) return is_one_pipeline(*step.inputs[1 - side.build->side()], id, fixed_sides);
  }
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
  enum class Place : uint8_t { kBeforeLoop, kAfterLoop };

  Rounds(const Recursive& node, std::shared_ptr<Recursion> recursion, Place place, Lowering& lowering)
      : node_(node),
        recursion_(std::move(recursion)),
        place_(place),
        options_(lowering.options()),
        subplans_(std::make_shared<SharedSubplans>(*lowering.subplans())) {
    if (place == Place::kBeforeLoop) lower_round(*node.inputs[0], lowering);
  }

  size_t start(const OperatorContext& context) override {
    if (!std::exchange(has_new_rows_, false)) return 0;
    reading_ = read_stored(recursion_->last_round, first_positions(node_.columns.size()));
    return reading_->start(context);
  }
  std::unique_ptr<Source> make(const OperatorContext& context) override { return reading_->make(context); }

  void lower_next_round(std::vector<Stage>& stages) override {
    if (recursion_->num_rows() == 0 || (place_ == Place::kBeforeLoop && recursion_->suits_loop())) return;
    Lowering lowering(options_, stages, subplans_);
    for (FixedSide& side : recursion_->fixed_sides) {
      if (side.build->is_ready()) subplans_->builds[side.join] = side.build;
      if (side.due_round != recursion_->num_rounds) continue;
      side.due_round = SIZE_MAX;
      // The next round is lowered when it is known whether the rows fit.
      return close_kept_build(*side.join, side.build, lowering);
    }
    ++recursion_->num_rounds;
    subplans_->rows[node_.id] = std::bind_front(read_stored, recursion_->last_round);
    lower_round(*node_.inputs[1], lowering);
  }

 private:
  void lower_round(const PlanNode& input, Lowering& lowering) {
    has_new_rows_ = true;
    const auto sink = std::make_shared<RoundSink>(node_, options_, recursion_->seen);
    recursion_->last_round = sink->stored();
    lowering.close(lower_exactly(input, input.output, node_, lowering), node_, sink);
  }

  const Recursive& node_;
  std::shared_ptr<Recursion> recursion_;
  Place place_;
  const ExecOptions& options_;
  std::shared_ptr<SharedSubplans> subplans_;
  std::shared_ptr<SourceFactory> reading_;
  bool has_new_rows_ = false;
};

/// Makes a morsel of whatever is the last round when it is asked. Its one driver asks only after the morsel before has
/// passed the whole pipeline.
class LoopStart final : public SourceFactory {
 public:
  LoopStart(std::shared_ptr<Recursion> recursion, std::vector<size_t> positions)
      : recursion_(std::move(recursion)), positions_(std::move(positions)) {}

  size_t start(const OperatorContext&) override { return recursion_->suits_loop() ? 1 : 0; }
  std::unique_ptr<Source> make(const OperatorContext&) override {
    return std::make_unique<Reader>(*recursion_, positions_);
  }

 private:
  class Reader final : public Source {
   public:
    Reader(Recursion& recursion, const std::vector<size_t>& positions) : recursion_(recursion), positions_(positions) {}

    Claim claim() override {
      if (!recursion_.suits_loop()) return Claim::finished();
      unread_.swap(*recursion_.last_round);
      return Claim::morsel(num_rounds_++);
    }

    std::optional<Batch> next() override {
      if (unread_.empty()) return std::nullopt;
      Batch batch = read_columns(*unread_.front(), positions_);
      unread_.pop_front();
      return batch;
    }

   private:
    Recursion& recursion_;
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

/// The small rounds that follow the last one of `recursion`.
Branch lower_loop(const Recursive& node, const std::shared_ptr<Recursion>& recursion, Lowering& lowering) {
  const PlanNode& step = *node.inputs[1];
  lowering.subplans()->rows[node.id] = [recursion](std::vector<size_t> positions) {
    return std::make_shared<LoopStart>(recursion, std::move(positions));
  };
  for (const FixedSide& side : recursion->fixed_sides) lowering.subplans()->builds[side.join] = side.build;
  Stream loop = lower_exactly(step, step.output, node, lowering);
  for (const FixedSide& side : recursion->fixed_sides) lowering.subplans()->builds.erase(side.join);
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
  recursion->fixed_sides = find_fixed_sides(*node.inputs[1], lowering);
  const auto rounds = [&](Rounds::Place place) { return std::make_shared<Rounds>(node, recursion, place, lowering); };
  Stream stream = Stream::from(node, rounds(Rounds::Place::kBeforeLoop), node.columns);
  if (!is_one_pipeline(*node.inputs[1], node.id, recursion->fixed_sides)) return stream;
  recursion->few_rows = lowering.options().batch_size;
  stream.branches.push_back(lower_loop(node, recursion, lowering));
  stream.branches.push_back({{&node, rounds(Rounds::Place::kAfterLoop)}, {}});
  return stream;
}

}  // namespace quern
