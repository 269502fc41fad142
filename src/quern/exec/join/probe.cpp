#include "quern/exec/join/probe.h"

#include "quern/base/unpack_bits.h"
#include "quern/expr/state/columns.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

void invert(uint64_t* words, size_t num_bits) {
  for (size_t i = 0; i < bits::num_words(num_bits); ++i) words[i] = ~words[i];
}

void unite(uint64_t* words, const uint64_t* others, size_t num_bits) {
  for (size_t i = 0; i < bits::num_words(num_bits); ++i) words[i] |= others[i];
}

MutableVectorPtr as_booleans(const uint64_t* words, size_t size, MemoryPool& pool) {
  MutableVectorPtr booleans = Vector::flat(TypeId::kBoolean, size, pool);
  unpack_bits(reinterpret_cast<const uint8_t*>(words), size, booleans->mutable_values<uint8_t>());
  return booleans;
}

[[noreturn]] void refuse_second_match() {
  fail(ErrorCode::kInvalidInput, "More than one row returned by a subquery used as an expression");
}

/// What all probes share: one input batch at a time, and a search.
class Probe : public Transform {
 public:
  Probe(const JoinProbeSpec& spec, ProbeTarget target, const OperatorContext& context)
      : spec(spec), target(std::move(target)), pool(context.pool), search(spec.rules, build(), spec.input, context) {}

  void push(Batch batch) override {
    input = std::move(batch);
    carried = input.columns.size() > spec.input.size() ? input.columns.back() : nullptr;
    input.columns.resize(spec.input.size());
    has_input = true;
    search.start(input);
  }

  std::optional<Batch> pull() final {
    if (has_input) return step();
    input = {};
    carried = nullptr;
    return std::nullopt;
  }

 protected:
  /// Some output, perhaps none. Clears has_input with the last.
  virtual Batch step() = 0;

  const JoinBuild& build() const { return target.build; }
  Buffer empty_bitmap() const { return Buffer::zeroed(bits::num_words(input.size) * sizeof(uint64_t), pool); }

  /// The left columns of the rows whose bits are set.
  Batch left_rows(const uint64_t* chosen) const {
    const Buffer rows = Buffer::of<uint32_t>(input.size, pool);
    const size_t count = bits::to_positions(chosen, input.size, rows.as<uint32_t>());
    return count == 0 ? Batch{} : spec.output.of_probe(input, rows, count, false, pool);
  }

  /// A carried BOOLEAN column; all clear if there is none.
  Buffer carried_bits() const {
    Buffer words = empty_bitmap();
    if (carried) bits::from_bytes(flatten(carried, pool)->values<uint8_t>(), input.size, words.as<uint64_t>());
    return words;
  }

  /// Hands on the rows whose bits are set, or all, to the next slice. `known` may be null.
  void carry(const uint64_t* open, VectorPtr known) const {
    Batch batch = input;
    if (known) batch.columns.push_back(std::move(known));
    if (open == nullptr) return target.carry(batch);
    PoolArray<uint32_t> rows(pool, input.size);
    rows.resize(bits::to_positions(open, input.size, rows.data()));
    if (!rows.empty()) target.carry(rows.size() == input.size ? batch : take(batch, rows, pool));
  }

  const JoinProbeSpec& spec;
  const ProbeTarget target;
  MemoryPool& pool;
  JoinSearch search;
  Batch input;
  VectorPtr carried;  // What earlier slices found, if anything.
  bool has_input = false;
};

/// Gives the pairs, and then the left rows without one if the join keeps those.
class PairProbe : public Probe {
 public:
  PairProbe(const JoinProbeSpec& spec, ProbeTarget target, const OperatorContext& context)
      : Probe(spec, std::move(target), context),
        has_last_step_(this->target.slice.is_last ? keeps_unmatched_left(spec.type) : carries_rows(spec)) {}

 protected:
  virtual JoinPairs next_pairs() { return search.next(); }
  virtual Batch last_step() { return unmatched(search.matched()); }

  Batch unmatched(uint64_t* matched) {
    invert(matched, input.size);
    Batch batch = left_rows(matched);
    for (size_t i = batch.columns.size(); batch.size > 0 && i < spec.output.schema().size(); ++i) {
      batch.columns.push_back(all_null(spec.output.schema()[i].type, batch.size, pool));
    }
    return batch;
  }

 private:
  Batch step() final {
    if (search.is_done()) {
      has_input = false;
      return has_last_step_ ? last_step() : Batch{};
    }
    const JoinPairs pairs = next_pairs();
    has_input = !search.is_done() || has_last_step_;
    if (pairs.size == 0 || spec.rules.front().goal == MatchGoal::kBuildRows) return {};
    Batch batch = spec.output.of_probe(input, pairs.probe, pairs.size, has_input, pool);
    spec.output.add_build(batch, build(), pairs.build, false, pool);
    return batch;
  }

  bool has_last_step_;
};

/// An inner join without conditions. It gives a batch whole for each right row, whose columns are then constants.
class ProductProbe final : public Transform {
 public:
  ProductProbe(const JoinProbeSpec& spec, const ProbeTarget& target, const OperatorContext& context)
      : spec_(spec), build_(target.build), pool_(context.pool), pairs_(spec, target, context) {}

  void push(Batch batch) override {
    constexpr size_t kMinRows = 256;  // Fewer do not pay for a batch of their own.
    if (build_.num_kept() != 1 && (batch.size < kMinRows || spec_.keeps_order)) return pairs_.push(std::move(batch));
    left_ = spec_.output.of_probe(batch);
    if (build_.num_kept() > 1) {
      for (VectorPtr& column : left_.columns) column = VectorPtr(load(column));
    }
    num_due_ = build_.num_kept();
  }

  std::optional<Batch> pull() override {
    if (num_due_ == 0) {
      left_ = {};
      return pairs_.pull();
    }
    const Buffer number = Buffer::of<uint32_t>(1, pool_);
    *number.as<uint32_t>() = static_cast<uint32_t>(build_.num_kept() - num_due_--);
    Batch right{1, {}};
    spec_.output.add_build(right, build_, number, false, pool_);
    Batch batch = left_;
    for (const VectorPtr& column : right.columns)
      batch.columns.push_back(
          Vector::constant(column->is_constant() ? column->base() : flatten(column, pool_), batch.size));
    return batch;
  }

 private:
  const JoinProbeSpec& spec_;
  const JoinBuild& build_;
  MemoryPool& pool_;
  PairProbe pairs_;
  Batch left_;
  size_t num_due_ = 0;  // Of the right rows.
};

/// A left, full or single join with one slice of several. It carries whether each row has had a match.
class OuterSliceProbe final : public PairProbe {
 public:
  using PairProbe::PairProbe;

  void push(Batch batch) override {
    Probe::push(std::move(batch));
    matched_ = carried_bits();
  }

 private:
  JoinPairs next_pairs() override {
    JoinPairs pairs = search.next();
    if (spec.type != JoinType::kSingle) return pairs;
    for (const uint32_t row : Rows(pairs.probe.as<uint32_t>(), pairs.size)) {
      if (bits::test(matched_.as<uint64_t>(), row)) refuse_second_match();
      bits::set(matched_.as<uint64_t>(), row);
    }
    return pairs;
  }

  Batch last_step() override {
    uint64_t* matched = matched_.as<uint64_t>();
    unite(matched, search.matched(), input.size);
    if (target.slice.is_last) return unmatched(matched);
    carry(nullptr, as_booleans(matched, input.size, pool));
    return {};
  }

  Buffer matched_;
};

/// An as-of join with one slice of several. It carries the nearest value of the right side's operand. After the survey,
/// a row is paired in the first slice that has that value.
class NearestSliceProbe final : public PairProbe {
 public:
  NearestSliceProbe(const JoinProbeSpec& spec, ProbeTarget target, const OperatorContext& context)
      : PairProbe(spec, std::move(target), context),
        bound_(spec.build->tables.front().order.bounds.front()),
        read_(columns_of(*bound_.build), {}, spec.build->columns),
        operand_({bound_.build}, read_.schema(), context.options.eval, pool) {}

  void push(Batch batch) override {
    Probe::push(std::move(batch));
    carried = flatten(carried ? carried : all_null(bound_.build->type, input.size, pool), pool);
  }

 private:
  JoinPairs next_pairs() override {
    return search.next([this](JoinPairs& pairs) {
      Batch right{pairs.size, {}};
      read_.add_build(right, build(), pairs.build, false, pool);
      const VectorPtr values = flatten(operand_.evaluate(right).columns.front(), pool);
      if (target.slice.is_survey)
        return note_nearer(values, {pairs.probe.as<uint32_t>(), std::exchange(pairs.size, 0)});
      keep_pairs(pairs,
                 [&](size_t i) { return compare_rows(*values, i, *carried, pairs.probe.as<uint32_t>()[i]) == 0; });
    });
  }

  /// Value i is the nearest in this slice for rows[i].
  void note_nearer(const VectorPtr& values, Rows rows) {
    const int sign = bound_.is_upper() ? 1 : -1;
    PoolArray<uint32_t> nearest = all_rows(input.size, pool);  // Among the carried values, followed by the new ones.
    for (size_t i = 0; i < rows.size(); ++i) {
      if (carried->is_null(rows[i]) || sign * compare_rows(*values, i, *carried, rows[i]) > 0)
        nearest[rows[i]] = static_cast<uint32_t>(input.size + i);
    }
    VectorBuilder both(values->type(), pool, input.size + rows.size());
    both.append(carried);
    both.append(values);
    carried = take(both.finish(), nearest, pool);
  }

  Batch last_step() override {
    if (target.slice.is_last) return PairProbe::last_step();
    uint64_t* open = search.matched();
    invert(open, input.size);
    carry(open, carried);
    return {};
  }

  const JoinBound& bound_;
  PairColumns read_;
  Evaluator operand_;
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
    if (!search.is_done()) note(search.next());
    if (!search.is_done()) return {};
    has_input = false;
    Batch batch = spec.output.of_probe(input);
    spec.output.add_build(batch, build(), numbers_, num_matched_ < input.size, pool);
    return batch;
  }

  void note(const JoinPairs& pairs) {
    if (!pairs.build) return;
    const uint32_t* rows = pairs.probe.as<uint32_t>();
    const uint32_t* matches = pairs.build.as<uint32_t>();
    uint32_t* numbers = numbers_.as<uint32_t>();
    bool has_second = false;
    for (size_t i = 0; i < pairs.size; ++i) has_second |= std::exchange(numbers[rows[i]], matches[i]) != kNoRow;
    if (has_second) refuse_second_match();
    num_matched_ += pairs.size;
  }

  Buffer numbers_;
  size_t num_matched_ = 0;
};

/// Semi, anti and mark joins. With a membership test, further searches look for the rows whose answer is NULL. Between
/// slices it carries the rows whose answer may still change, and for a mark whether it is NULL so far.
class ExistenceProbe final : public Probe {
 public:
  ExistenceProbe(const JoinProbeSpec& spec, ProbeTarget target, const OperatorContext& context)
      : Probe(spec, std::move(target), context), wanted_(pool) {
    searches_.push_back(&search);
    if (!spec.unknown) return;
    operands_.emplace(spec.unknown->probe_operands, spec.input, context.options.eval, pool);
    if (this->target.has_null_member) return;
    searches_.push_back(&for_doubtful_.emplace(spec.unknown->for_doubtful, build(), spec.input, context));
    if (spec.unknown->for_others.empty()) return;
    searches_.push_back(&for_others_.emplace(spec.unknown->for_others, build(), spec.input, context));
  }

  void push(Batch batch) override {
    Probe::push(std::move(batch));
    stage_ = 0;
    unknown_ = carried ? carried_bits() : Buffer();
  }

 private:
  Batch step() override {
    JoinSearch& current = *searches_[stage_];
    if (!current.is_done()) current.next();
    if (!current.is_done()) return {};
    if (stage_ == 0) {
      matched_ = current.matched();
    } else {
      unite(unknown(), current.matched(), input.size);
    }
    while (++stage_ < searches_.size()) {
      if (start_stage()) return {};
    }
    has_input = false;
    if (target.has_null_member) note_unknown_members();
    if (!target.slice.is_last) return settled_rows();
    return spec.type == JoinType::kMark ? with_mark() : kept_rows();
  }

  /// Returns false if the stage has nothing to do.
  bool start_stage() {
    if (stage_ == 1) sure_ = searches_[1]->is_futile() ? Buffer() : find_sure_rows();
    const bool wants_sure = stage_ == 2;
    if (searches_[stage_]->is_futile()) return false;
    wanted_.resize(bits::num_words(input.size));
    for (size_t i = 0; i < wanted_.size(); ++i) {
      const uint64_t sure = sure_ ? sure_.as<uint64_t>()[i] : ~uint64_t{0};
      wanted_[i] = ~matched_[i] & (wants_sure ? sure : ~sure);
    }
    if (bits::count(wanted_.data(), input.size) == 0) return false;
    searches_[stage_]->start(input, wanted_.data());
    return true;
  }

  /// The rows that are not doubtful; absent if that is all.
  Buffer find_sure_rows() {
    Buffer sure = spec.unknown->probe_operands.empty() ? empty_bitmap() : Buffer();
    for (const VectorPtr& operand : operands_->evaluate(input).columns) {
      if (!load(operand)->may_have_nulls()) continue;
      sure = intersect_validity(sure, flatten(operand, pool)->validity_buffer(), input.size, pool);
    }
    return sure;
  }

  uint64_t* unknown() {
    if (!unknown_) unknown_ = empty_bitmap();
    return unknown_.as<uint64_t>();
  }

  /// The right side has rows, though perhaps in other parts, so a NULL on either side is enough.
  void note_unknown_members() {
    const Buffer sure = target.has_null_member == true ? empty_bitmap() : find_sure_rows();
    for (size_t i = 0; sure && i < bits::num_words(input.size); ++i) unknown()[i] |= ~sure.as<uint64_t>()[i];
  }

  /// Gives the rows that no later slice can change, and carries the others.
  Batch settled_rows() {
    Batch batch = spec.type == JoinType::kAnti ? Batch{} : left_rows(matched_);
    const bool is_mark = spec.type == JoinType::kMark;
    if (is_mark && batch.size > 0) batch.columns.push_back(Vector::constant(Value::boolean(true), batch.size, pool));
    if (!is_mark && unknown_) unite(matched_, unknown(), input.size);
    invert(matched_, input.size);
    carry(matched_, is_mark && spec.unknown ? as_booleans(unknown(), input.size, pool) : nullptr);
    return batch;
  }

  Batch kept_rows() {
    if (spec.type == JoinType::kSemi) return left_rows(matched_);
    if (unknown_) unite(matched_, unknown(), input.size);
    invert(matched_, input.size);
    return left_rows(matched_);
  }

  Batch with_mark() {
    const MutableVectorPtr mark = as_booleans(matched_, input.size, pool);
    if (unknown_) {
      invert(unknown(), input.size);
      unite(unknown(), matched_, input.size);
    }
    mark->set_validity(std::move(unknown_));
    Batch batch = spec.output.of_probe(input);
    batch.columns.push_back(mark);
    return batch;
  }

  std::optional<Evaluator> operands_;
  std::optional<JoinSearch> for_doubtful_;
  std::optional<JoinSearch> for_others_;
  std::vector<JoinSearch*> searches_;
  size_t stage_ = 0;
  uint64_t* matched_ = nullptr;
  Buffer sure_;
  Buffer unknown_;  // The rows whose answer is NULL unless they match; absent if there are none.
  PoolArray<uint64_t> wanted_;
};

}  // namespace

bool carries_rows(const JoinProbeSpec& spec) {
  return keeps_unmatched_left(spec.type) || spec.type == JoinType::kSemi || spec.build->picks_nearest();
}

std::unique_ptr<Transform> make_join_probe(const JoinProbeSpec& spec, ProbeTarget target,
                                           const OperatorContext& context) {
  const auto make = [&]<typename Kind>(std::type_identity<Kind>) -> std::unique_ptr<Transform> {
    return std::make_unique<Kind>(spec, std::move(target), context);
  };
  if (spec.rules.front().goal == MatchGoal::kProbeRows) return make(std::type_identity<ExistenceProbe>());
  const bool picks_nearest = spec.build->picks_nearest();
  if (target.slice.is_one_of_several && picks_nearest) return make(std::type_identity<NearestSliceProbe>());
  const MatchRule& rule = spec.rules.front();
  if (spec.type == JoinType::kInner && !picks_nearest && rule.probe_keys.empty() && !rule.residual)
    return make(std::type_identity<ProductProbe>());
  if (!keeps_unmatched_left(spec.type)) return make(std::type_identity<PairProbe>());
  if (target.slice.is_one_of_several) return make(std::type_identity<OuterSliceProbe>());
  const bool matches_once = picks_nearest || (spec.rules.size() == 1 && !target.build.table(0).has_groups());
  if (spec.type == JoinType::kSingle || matches_once) return make(std::type_identity<AlignedProbe>());
  return make(std::type_identity<PairProbe>());
}

}  // namespace quern
