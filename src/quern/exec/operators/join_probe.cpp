#include "quern/exec/operators/join_probe.h"

#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

void invert(uint64_t* words, size_t num_bits) {
  for (size_t i = 0; i < bits::num_words(num_bits); ++i) words[i] = ~words[i];
}

/// What all probes share: one input batch at a time, and a matcher.
class Probe : public Transform {
 public:
  Probe(const JoinProbeSpec& spec, const OperatorContext& context)
      : spec(spec), pool(context.pool), matcher(spec.rule, *spec.build, spec.input, context) {}

  void push(Batch batch) override {
    input = std::move(batch);
    has_input = true;
    matcher.start(input);
  }

  std::optional<Batch> pull() final {
    if (has_input) return step();
    input = {};
    return std::nullopt;
  }

 protected:
  /// Some output, perhaps none. Clears has_input with the last.
  virtual Batch step() = 0;

  /// The left columns of the rows whose bits are set.
  Batch left_rows(const uint64_t* chosen) const {
    const Buffer rows = Buffer::of<uint32_t>(input.size, pool);
    const size_t count = bits::to_positions(chosen, input.size, rows.as<uint32_t>());
    return count == 0 ? Batch{} : spec.output.of_probe(input, rows, count, false, pool);
  }

  const JoinProbeSpec& spec;
  MemoryPool& pool;
  JoinMatcher matcher;
  Batch input;
  bool has_input = false;
};

/// Gives the pairs, and then the left rows without one if the join keeps those.
class PairProbe final : public Probe {
 public:
  using Probe::Probe;

 private:
  Batch step() override {
    if (matcher.is_done()) {
      has_input = false;
      return keeps_unmatched_left(spec.type) ? unmatched() : Batch{};
    }
    const JoinPairs pairs = matcher.next();
    has_input = !matcher.is_done() || keeps_unmatched_left(spec.type);
    if (pairs.size == 0 || spec.rule.goal == MatchGoal::kBuildRows) return {};
    Batch batch = spec.output.of_probe(input, pairs.probe, pairs.size, has_input, pool);
    spec.output.add_build(batch, *spec.build, pairs.build, false, pool);
    return batch;
  }

  Batch unmatched() {
    uint64_t* chosen = matcher.matched();
    invert(chosen, input.size);
    Batch batch = left_rows(chosen);
    for (size_t i = batch.columns.size(); batch.size > 0 && i < spec.output.schema().size(); ++i) {
      batch.columns.push_back(all_null(spec.output.schema()[i].type, batch.size, pool));
    }
    return batch;
  }
};

/// Gives each left row once, with its one match or NULLs, so the left columns pass through untouched.
class AlignedProbe final : public Probe {
 public:
  using Probe::Probe;

  void push(Batch batch) override {
    Probe::push(std::move(batch));
    numbers_ = Buffer::of<uint32_t>(input.size, pool);
    std::fill_n(numbers_.as<uint32_t>(), input.size, kNoRow);
    num_matched_ = 0;
  }

 private:
  Batch step() override {
    if (!matcher.is_done()) note(matcher.next());
    if (!matcher.is_done()) return {};
    has_input = false;
    Batch batch = spec.output.of_probe(input);
    spec.output.add_build(batch, *spec.build, numbers_, num_matched_ < input.size, pool);
    return batch;
  }

  void note(const JoinPairs& pairs) {
    if (!pairs.build) return;
    const uint32_t* rows = pairs.probe.as<uint32_t>();
    const uint32_t* matches = pairs.build.as<uint32_t>();
    uint32_t* numbers = numbers_.as<uint32_t>();
    bool has_second = false;
    for (size_t i = 0; i < pairs.size; ++i) has_second |= std::exchange(numbers[rows[i]], matches[i]) != kNoRow;
    if (has_second) fail(ErrorCode::kInvalidInput, "More than one row returned by a subquery used as an expression");
    num_matched_ += pairs.size;
  }

  Buffer numbers_;
  size_t num_matched_ = 0;
};

/// Semi, anti and mark joins. With a membership test, further matchers look for the rows whose answer is NULL.
class ExistenceProbe final : public Probe {
 public:
  ExistenceProbe(const JoinProbeSpec& spec, const OperatorContext& context) : Probe(spec, context), wanted_(pool) {
    matchers_.push_back(&matcher);
    if (!spec.unknown) return;
    operands_.emplace(spec.unknown->probe_operands, spec.input, context.options.eval, pool);
    matchers_.push_back(&for_doubtful_.emplace(spec.unknown->for_doubtful, *spec.build, spec.input, context));
    if (!spec.unknown->for_others) return;
    matchers_.push_back(&for_others_.emplace(*spec.unknown->for_others, *spec.build, spec.input, context));
  }

  void push(Batch batch) override {
    Probe::push(std::move(batch));
    stage_ = 0;
    unknown_ = {};
  }

 private:
  Batch step() override {
    JoinMatcher& current = *matchers_[stage_];
    if (!current.is_done()) current.next();
    if (!current.is_done()) return {};
    if (stage_ == 0) {
      matched_ = current.matched();
    } else {
      note_unknown(current.matched());
    }
    while (++stage_ < matchers_.size()) {
      if (start_stage()) return {};
    }
    has_input = false;
    return spec.type == JoinType::kMark ? with_mark() : kept_rows();
  }

  /// Returns false if the stage has nothing to do.
  bool start_stage() {
    if (stage_ == 1) find_sure_rows();
    const bool wants_sure = stage_ == 2;
    if (matchers_[stage_]->table().is_empty()) return false;
    wanted_.resize(bits::num_words(input.size));
    for (size_t i = 0; i < wanted_.size(); ++i) {
      const uint64_t sure = sure_ ? sure_.as<uint64_t>()[i] : ~uint64_t{0};
      wanted_[i] = ~matched_[i] & (wants_sure ? sure : ~sure);
    }
    if (bits::count(wanted_.data(), input.size) == 0) return false;
    matchers_[stage_]->start(input, wanted_.data());
    return true;
  }

  void find_sure_rows() {
    sure_ = spec.unknown->probe_operands.empty() ? empty_bitmap() : Buffer();
    if (matchers_[1]->table().is_empty()) return;
    for (const VectorPtr& operand : operands_->evaluate(input).columns) {
      if (!load(operand)->may_have_nulls()) continue;
      sure_ = intersect_validity(sure_, flatten(operand, pool)->validity_buffer(), input.size, pool);
    }
  }

  Buffer empty_bitmap() const { return Buffer::zeroed(bits::num_words(input.size) * sizeof(uint64_t), pool); }

  void note_unknown(const uint64_t* rows) {
    if (!unknown_) unknown_ = empty_bitmap();
    for (size_t i = 0; i < bits::num_words(input.size); ++i) unknown_.as<uint64_t>()[i] |= rows[i];
  }

  Batch kept_rows() {
    if (spec.type == JoinType::kSemi) return left_rows(matched_);
    for (size_t i = 0; unknown_ && i < bits::num_words(input.size); ++i) matched_[i] |= unknown_.as<uint64_t>()[i];
    invert(matched_, input.size);
    return left_rows(matched_);
  }

  Batch with_mark() {
    const MutableVectorPtr mark = Vector::flat(TypeId::kBoolean, input.size, pool);
    uint8_t* marks = mark->mutable_values<uint8_t>();
    for (size_t row = 0; row < input.size;
         row += 8) {  // Spreads 8 bits over 8 bytes; the last may go into the padding.
      const uint64_t spread = (matched_[row / 64] >> row % 64 & 0xff) * 0x0101010101010101 & 0x8040201008040201;
      store_unaligned(marks + row, (spread + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101);
    }
    if (unknown_) invert(unknown_.as<uint64_t>(), input.size);
    mark->set_validity(std::move(unknown_));
    Batch batch = spec.output.of_probe(input);
    batch.columns.push_back(mark);
    return batch;
  }

  std::optional<Evaluator> operands_;
  std::optional<JoinMatcher> for_doubtful_;
  std::optional<JoinMatcher> for_others_;
  std::vector<JoinMatcher*> matchers_;
  size_t stage_ = 0;
  uint64_t* matched_ = nullptr;
  Buffer sure_;     // The rows that are not doubtful; absent if that is all.
  Buffer unknown_;  // The rows whose answer is NULL; absent if there are none.
  PoolArray<uint64_t> wanted_;
};

class ProbeFactory final : public TransformFactory {
 public:
  explicit ProbeFactory(std::shared_ptr<const JoinProbeSpec> spec) : spec_(std::move(spec)) {}

  std::unique_ptr<Transform> make(const OperatorContext& context) override {
    if (spec_->rule.goal == MatchGoal::kProbeRows) return std::make_unique<ExistenceProbe>(*spec_, context);
    const bool matches_once = !spec_->build->table(0).has_groups() || spec_->build->spec().tables[0].order.nearest_only;
    if (spec_->type == JoinType::kSingle || (keeps_unmatched_left(spec_->type) && matches_once)) {
      return std::make_unique<AlignedProbe>(*spec_, context);
    }
    return std::make_unique<PairProbe>(*spec_, context);
  }

  bool drops_everything() const override {
    return spec_->build->table(0).is_empty() && !keeps_unmatched_left(spec_->type);
  }

 private:
  std::shared_ptr<const JoinProbeSpec> spec_;
};

}  // namespace

std::shared_ptr<TransformFactory> make_join_probe(std::shared_ptr<const JoinProbeSpec> spec) {
  return std::make_shared<ProbeFactory>(std::move(spec));
}

}  // namespace quern
