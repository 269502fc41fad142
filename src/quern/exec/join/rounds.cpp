#include "quern/exec/join/rounds.h"

#include "quern/exec/operators/numbered_source.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// Gives blocks [begin, end) of a list, through the probe of a pass if there is one.
class BlockSource final : public NumberedSourceFactory {
 public:
  BlockSource(SpilledBatches& rows, size_t begin, size_t end, bool is_last_read, JoinPass* pass = nullptr)
      : rows_(rows), begin_(begin), end_(end), is_last_read_(is_last_read), pass_(pass) {}

 private:
  struct Reading {
    size_t next_block;
    size_t end_block;
    std::unique_ptr<Transform> probe;
    Batch block;
    size_t next_row = 0;
  };

  size_t plan_morsels(const OperatorContext& context) override {
    const auto rows_in = [this](size_t block) { return rows_.num_rows(block); };
    starts_ = cut_into_morsels(begin_, end_, rows_in, context.options);
    return starts_.size() - 1;
  }

  MorselBatches open(size_t morsel, const OperatorContext& context) override {
    const auto reading = std::make_shared<Reading>(
        Reading{starts_[morsel], starts_[morsel + 1], pass_ != nullptr ? pass_->make_probe(context) : nullptr, {}});
    return [this, reading, &context]() -> std::optional<Batch> {
      if (!reading->probe) return read(*reading, context);
      if (std::optional<Batch> output = reading->probe->pull()) return output;
      std::optional<Batch> input = read(*reading, context);
      if (!input) return std::nullopt;
      reading->probe->push(std::move(*input));
      return Batch{};
    };
  }

  std::optional<Batch> read(Reading& reading, const OperatorContext& context) {
    if (reading.next_row == reading.block.size) {
      reading.block = {};
      reading.next_row = 0;
      if (reading.next_block == reading.end_block) return std::nullopt;
      const size_t block = reading.next_block++;
      reading.block = is_last_read_ ? rows_.take(block, context.pool) : rows_.read(block, context.pool);
    }
    const size_t count = std::min(context.options.batch_size, reading.block.size - reading.next_row);
    const size_t begin = std::exchange(reading.next_row, reading.next_row + count);
    return count == reading.block.size ? reading.block : slice(reading.block, begin, count, context.pool);
  }

  SpilledBatches& rows_;
  size_t begin_;
  size_t end_;
  std::vector<size_t> starts_;  // Of each morsel, and the end.
  bool is_last_read_;
  JoinPass* pass_;
};

/// Rows of both sides that are yet to be joined, and that have no partners elsewhere.
struct Part {
  SpilledBatches right;
  SpilledBatches left;
  size_t level = 0;
  bool can_split = false;
  bool is_sliced = false;
  bool is_surveyed = false;
  size_t next_block = 0;  // Of the right rows.
};

class Rounds final : public RepeatedSourceFactory {
 public:
  Rounds(const PlanNode& node, std::shared_ptr<JoinPass> first)
      : node_(node), spec_(first->spec()), pass_(std::move(first)) {}

  size_t start(const OperatorContext& context) override {
    if (is_probe_due_) {
      const bool is_last_read = slice_.is_last || carries_rows(*spec_);
      source_ = std::make_shared<BlockSource>(part_->left, 0, part_->left.num_blocks(), is_last_read, pass_.get());
    } else if (gives_remainder()) {
      source_ = make_join_remainder(*spec_, *pass_->build());
    }
    return source_ ? source_->start(context) : 0;
  }

  std::unique_ptr<Source> make(const OperatorContext& context) override { return source_->make(context); }

  void finish(const OperatorContext& context) override {
    source_.reset();
    if (std::exchange(is_probe_due_, false) && gives_remainder()) return;
    end_pass(context);
    begin_pass(context);
  }

  /// Before a remainder, the stage has nothing left to do.
  void lower_next_round(std::vector<Stage>& stages) override {
    if (!pass_) return;
    Stage& stage = stages.emplace_back(Stage{.sink = {&node_, pass_->build()}});
    if (loading_) stage.branches.push_back({{&node_, std::move(loading_)}, {}});
  }

 private:
  bool gives_remainder() const { return spec_->build->flags_rows && !slice_.is_survey; }
  size_t estimate_bytes(RowsSize size) const { return spec_->build->estimate_bytes(size, facts_); }

  void end_pass(const OperatorContext& context) {
    JoinBuild& build = *pass_->build();
    if (!part_ && !build.overflow().parts.empty()) {
      facts_ = build.facts();
      capacity_ = build.capacity();
      has_null_member_ = pass_->has_null_member();
      for (const SpilledBatches& rows : build.overflow().parts) granted_bytes_ += rows.memory_bytes() / 2;
      granted_bytes_ = std::min(granted_bytes_, kAlwaysGranted);
    }
    std::vector<SpilledBatches> deferred = pass_->take_deferred(context);
    deferred.reserve(build.overflow().parts.size() + 1);
    while (deferred.size() <= build.overflow().parts.size()) deferred.emplace_back(std::vector<Type>());
    if (!slice_.is_last) {
      if (carries_rows(*spec_)) part_->left = std::move(deferred.front());
      pending_.push_back(std::move(*part_));
    }
    const bool is_sliced = pass_->is_first_slice();
    std::vector<SpilledBatches> overflow = build.take_overflow();
    for (size_t i = 0; i < overflow.size(); ++i) {
      // Rows that stay together when they are partitioned have one key, or nearly all of them.
      const bool can_split = !spec_->partition_keys.empty() && overflow[i].num_rows() * 4 <= build.size().num_rows * 3;
      pending_.push_back({std::move(overflow[i]), std::move(deferred[i]), build.level() + 1, can_split, is_sliced});
    }
    pass_.reset();
    part_.reset();
    reservation_ = {};
  }

  void begin_pass(const OperatorContext& context) {
    const bool needs_left = !spec_->build->flags_rows || spec_->type == JoinType::kRightSemi;
    while (!pending_.empty() && needs_left && pending_.back().left.empty()) pending_.pop_back();
    if (pending_.empty()) return;
    Part& part = part_.emplace(std::move(pending_.back()));
    pending_.pop_back();
    context.count("rounds", 1);

    const MemoryBudget budget(context.pool);
    const size_t capacity = std::max({budget.keepable(), std::min(capacity_, budget.room()), granted_bytes_});
    const size_t begin = part.next_block;
    size_t end = end_of_slice(part, capacity);
    const bool splits = end < part.right.num_blocks() && part.can_split && !are_slices_cheaper(part, capacity);
    if (splits) end = part.right.num_blocks();
    choose_slice(part, end);
    if (!splits) reserve(capacity, budget);

    const auto build = std::make_shared<JoinBuild>(spec_->build, context.options.threads, part.level,
                                                   splits ? capacity : JoinBuild::kKeepsAll);
    pass_ = std::make_shared<JoinPass>(spec_, build, slice_, has_null_member_);
    loading_ = std::make_shared<BlockSource>(part.right, begin, end, !slice_.is_survey);
    is_probe_due_ = true;
  }

  /// At least one block is built, whatever the capacity.
  size_t end_of_slice(const Part& part, size_t capacity) const {
    RowsSize size = RowsSize::of_block(part.right, part.next_block);
    size_t end = part.next_block + 1;
    for (; end < part.right.num_blocks(); ++end) {
      size = size + RowsSize::of_block(part.right, end);
      if (estimate_bytes(size) > capacity) break;
    }
    return end;
  }

  /// Compares the bytes that go to and from disk, where a write costs as much as two reads.
  bool are_slices_cheaper(const Part& part, size_t capacity) const {
    const size_t left_bytes = RowsSize::of(part.left).bytes;
    const size_t num_slices = ceil_div(estimate_bytes(RowsSize::of(part.right)), std::max<size_t>(capacity, 1));
    const size_t for_each_slice = left_bytes * (carries_rows(*spec_) ? 3 : 1);
    return !spec_->build->picks_nearest() &&
           (num_slices - 1) * for_each_slice <= 3 * (left_bytes + RowsSize::of(part.right).bytes);
  }

  /// The blocks from the part's next one to `end`.
  void choose_slice(Part& part, size_t end) {
    const bool reaches_end = end == part.right.num_blocks();
    part.is_sliced |= !reaches_end;
    part.can_split &= reaches_end;
    const bool is_survey = part.is_sliced && spec_->build->picks_nearest() && !part.is_surveyed;
    slice_ = {part.is_sliced, reaches_end && !is_survey, is_survey};
    part.next_block = reaches_end ? 0 : end;
    part.is_surveyed |= reaches_end;
  }

  /// Also for the parts to come, or the sink would grow into the memory that a small part leaves.
  void reserve(size_t capacity, const MemoryBudget& budget) {
    size_t largest = estimate_bytes(RowsSize::of(part_->right));
    for (const Part& part : pending_) largest = std::max(largest, estimate_bytes(RowsSize::of(part.right)));
    reservation_ = budget.try_reserve(std::min({largest, capacity, budget.room()})).value_or(Reservation());
  }

  /// So that a join with no room at all does not take a round for each block.
  static constexpr size_t kAlwaysGranted = size_t{256} << 10;

  const PlanNode& node_;
  std::shared_ptr<const JoinProbeSpec> spec_;
  std::vector<Part> pending_;

  // From the first build.
  std::vector<RowColumnFacts> facts_;
  std::optional<bool> has_null_member_;
  size_t capacity_ = 0;
  size_t granted_bytes_ = 0;

  std::optional<Part> part_;  // Absent in the first pass.
  JoinSlice slice_;
  Reservation reservation_;
  std::shared_ptr<JoinPass> pass_;
  std::shared_ptr<SourceFactory> loading_;
  std::shared_ptr<SourceFactory> source_;
  bool is_probe_due_ = false;
};

class FirstProbe final : public TransformFactory {
 public:
  explicit FirstProbe(std::shared_ptr<JoinPass> pass) : pass_(std::move(pass)) {}

  std::unique_ptr<Transform> make(const OperatorContext& context) override { return pass_->make_probe(context); }
  bool drops_everything() const override { return pass_->drops_everything(); }

 private:
  std::shared_ptr<JoinPass> pass_;
};

}  // namespace

void add_join_rounds(Stream& stream, const PlanNode& node, Schema columns, std::shared_ptr<JoinPass> first) {
  stream.add(node, std::make_shared<FirstProbe>(first), std::move(columns));
  stream.branches.push_back({{&node, make_join_rounds(node, std::move(first))}, {}});
}

std::shared_ptr<SourceFactory> make_join_rounds(const PlanNode& node, std::shared_ptr<JoinPass> first) {
  return std::make_shared<Rounds>(node, std::move(first));
}

std::shared_ptr<SourceFactory> read_spilled(SpilledBatches& rows) {
  return std::make_shared<BlockSource>(rows, 0, rows.num_blocks(), true);
}

}  // namespace quern
