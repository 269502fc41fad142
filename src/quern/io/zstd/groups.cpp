// A sequence's states follow from those of the one before, and that chain of loads sets the pace. So the walk does
// nothing but follow it and take notes. In its shadow, vector code plans an earlier group of sequences, and a yet
// earlier one is copied without a check or a branch.
#include "quern/base/simd.h"
#include "quern/io/repeats.h"
#include "quern/io/zstd/block_run.h"

#ifdef QUERN_SIMD_HAS_TWO_TARGETS

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/io/zstd/groups.cpp"
#include <hwy/foreach_target.h>

#include "quern/io/zstd/group_plan.h"

HWY_BEFORE_NAMESPACE();
namespace quern::zstd::HWY_NAMESPACE {
namespace {

/// Has the value computed here and thus. Compilers would regroup sums into longer chains.
template <typename T>
[[gnu::always_inline]] inline T as_written(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// A sequence with too many bits sends it astray, but never further than a word, nor out of the tables.
class Walker {
 public:
  Walker(const Place& place, const uint8_t* frame)
      : address_(frame + place.position / 8 - kMaxStep),
        num_held_(place.position % 8 + BackwardBits::kRefilled),
        literal_count_(place.literal_count),
        offset_(place.offset),
        length_(place.length) {}

  Place place(const uint8_t* frame) const {
    return {size_t(address_ - frame) * 8 + num_held_, literal_count_, offset_, length_};
  }
  bool has_room_for_group(const uint8_t* frame) const { return address_ - frame >= kGroup * kMaxStep; }

  [[gnu::always_inline]] void step(GroupCodes& codes, size_t i) {
    const uint64_t word = codes.words[i] = load_unaligned<uint64_t>(address_);
    // With kSizeLog bits more than they have, the states' bits come out as distances in bytes.
    const uint32_t rest = as_written(as_written(num_held_ - uint32_t{State::kSizeLog}) - offset_->summary) -
                          as_written(literal_count_->summary + length_->summary);
    codes.rests[i] = rest;
    const uint32_t offset_bits = num_bits_modulo_64(*offset_);
    const uint32_t both_bits = as_written(offset_bits + num_bits_modulo_64(*length_));
    advance(offset_, word >> rest % 64);
    advance(length_, word >> (rest + offset_bits) % 64);
    advance(literal_count_, word >> (rest + both_bits) % 64);
    const uint32_t num_left = (rest + State::kSizeLog) % 64;
    address_ = as_written(as_written(address_ - kMaxStep) + num_left / 8);
    num_held_ = as_written(num_left | BackwardBits::kRefilled);
  }

 private:
  static constexpr size_t kMaxStep = BackwardBits::kRefilled / 8;

  static uint32_t num_bits_modulo_64(const State& state) {
    return reinterpret_cast<const uint8_t*>(&state.summary)[State::kNumBitsShift / 8];
  }

  [[gnu::always_inline]] static void advance(const State*& state, uint64_t bits) {
    const size_t distance = static_cast<uint32_t>(bits) & state->next_mask;
    state = as_written(reinterpret_cast<const State*>(reinterpret_cast<const char*>(state->first_next) + distance));
  }

  const uint8_t* address_;
  uint32_t num_held_;
  const State* literal_count_;
  const State* offset_;
  const State* length_;
};

struct Writer {
  const uint8_t* literals;
  uint8_t* out;
  const uint8_t* source = nullptr;  ///< Of the last copy.

  /// Requires that neither part is over kShort, and that the copy does not overlap itself.
  template <bool kHasEchoes>
  [[gnu::always_inline]] void copy_short(const GroupPlan& plan, size_t i) {
    std::memmove(out, literals, GroupPlan::kShort);
    pass_literals(plan, i);
    if constexpr (kHasEchoes) {
      const uint8_t* own = as_written(out + plan.backs[i]);  // With both at hand the compiler selects one.
      source = (plan.is_echo >> i & 1) != 0 ? source : own;
    } else {
      source = out + plan.backs[i];
    }
    std::memmove(out, source, GroupPlan::kShort);
    out = as_written(out + plan.lengths[i]);
  }

  [[gnu::always_inline]] void copy_any(const GroupPlan& plan, size_t i) {
    move_in_steps<sizeof(Lanes)>(out, literals, plan.num_literals[i]);
    pass_literals(plan, i);
    source = out + plan.backs[i];
    repeat_output(out, -plan.backs[i], plan.lengths[i]);
    out = as_written(out + plan.lengths[i]);
  }

#if HWY_TARGET == HWY_AVX3_DL
  /// `recent` is the last window of output. A copy from there neither waits for a store nor minds an overlap.
  [[gnu::always_inline]] void copy_by_permutes(const GroupPlan& plan, size_t i, Lanes& recent) {
    using permutes::kWindow;
    const auto* rows = reinterpret_cast<const uint8_t*>(&permutes::kAppend);
    const __m512i num_literals = _mm512_set1_epi32(static_cast<int32_t>(plan.literal_bytes[i]));
    const __mmask64 is_copy = _mm512_cmpge_epu8_mask(_mm512_loadu_si512(&permutes::kAppend[kWindow]), num_literals);
    const __m512i fresh = _mm512_mask_loadu_epi8(_mm512_loadu_si512(literals), is_copy, out + plan.operand_backs[i]);
    // Appending the literals first would move every byte down by their number, so one permute does for both parts.
    const __m512i permute = _mm512_add_epi8(_mm512_loadu_si512(rows + plan.permutes[i]), num_literals);
    recent = Lanes(_mm512_permutex2var_epi8(__m512i(recent), permute, fresh));
    pass_literals(plan, i);
    out = as_written(out + plan.lengths[i]);
    store(out - kWindow, recent);
  }
#else
  void copy_by_permutes(const GroupPlan& plan, size_t i, Lanes& recent) {}
#endif

  [[gnu::always_inline]] void pass_literals(const GroupPlan& plan, size_t i) {
    const size_t count = plan.num_literals[i];
    literals = as_written(literals + count);
    out = as_written(out + count);
  }
};

/// One address reaches what the loops write and read.
struct Stage {
  GroupCodes codes;
  GroupPlan plan;
};

enum class Way : uint8_t { kShort, kEchoes, kPermutes, kAny };

Way way_for(const GroupPlan& plan) {
  if constexpr (kHasPermutes) {
    const bool needs_window = plan.overlaps != 0 || std::popcount(plan.is_near) > kGroup * 3 / 4;
    if (needs_window && plan.not_in_window == 0) return Way::kPermutes;
  }
  if ((plan.not_short | plan.overlaps) != 0) return Way::kAny;
  return !kHasPermutes && std::popcount(plan.is_echo) > 2 ? Way::kEchoes : Way::kShort;
}

template <size_t kBegin, size_t kEnd>
[[gnu::always_inline]] inline void walk_and_copy(Walker& walker, Writer& writer, Stage& stage, Way way, Lanes& recent) {
  const GroupPlan& plan = stage.plan;
  if (way == Way::kShort) {
#pragma GCC unroll 16
    for (size_t i = kBegin; i < kEnd; ++i) walker.step(stage.codes, i), writer.copy_short<false>(plan, i);
  } else if (!kHasPermutes && way == Way::kEchoes) {
#pragma GCC unroll 16
    for (size_t i = kBegin; i < kEnd; ++i) walker.step(stage.codes, i), writer.copy_short<true>(plan, i);
  } else if (kHasPermutes && way == Way::kPermutes) {
    if (kBegin == 0) recent = load(writer.out - sizeof(Lanes));
#pragma GCC unroll 16
    for (size_t i = kBegin; i < kEnd; ++i) walker.step(stage.codes, i), writer.copy_by_permutes(plan, i, recent);
  } else {
#pragma GCC unroll 1
    for (size_t i = kBegin; i < kEnd; ++i) walker.step(stage.codes, i), writer.copy_any(plan, i);
  }
}

void run_with_vectors(BlockRun& run) {
  // A round walks a group, plans the one of two rounds before, whose notes have reached the cache, and copies the one
  // that the round before has planned.
  constexpr size_t kLag = 2;
  std::array<Stage, 4> stages;
  std::array<Place, stages.size()> places;
  const auto of = [](auto& ring, size_t round) -> auto& { return ring[round % ring.size()]; };
  Walker walker(run.place, run.frame);
  for (size_t round = 0; round < kLag; ++round) {
    if (!walker.has_room_for_group(run.frame)) return;
    places[round] = walker.place(run.frame);
#pragma GCC unroll 1
    for (size_t i = 0; i < kGroup; ++i) walker.step(stages[round].codes, i);
  }
  stages[kLag].plan = {};
  const size_t num_groups = (run.num_left - 1) / kGroup;
  Writer writer{run.literals, run.out};
  GroupPlanner planner(run);
  Lanes recent{};
  size_t num_planned = 0;
  for (;; ++num_planned) {
    const size_t round = num_planned + kLag;
    Stage& stage = *as_written(&of(stages, round));
    if (num_planned == num_groups || !walker.has_room_for_group(run.frame)) {
      for (size_t i = 0; i < kGroup; ++i) writer.copy_any(stage.plan, i);
      break;
    }
    of(places, round) = walker.place(run.frame);
    const Way way = way_for(stage.plan);
    planner.read_numbers(of(stages, num_planned).codes);
    walk_and_copy<0, kGroup / 3>(walker, writer, stage, way, recent);
    planner.link_sequences();
    walk_and_copy<kGroup / 3, 2 * kGroup / 3>(walker, writer, stage, way, recent);
    const bool is_planned = planner.finish(of(stages, round + 1).plan);
    walk_and_copy<2 * kGroup / 3, kGroup>(walker, writer, stage, way, recent);
    if (!is_planned) break;
  }
  run.place = of(places, num_planned);
  run.num_left -= num_planned * kGroup;
  run.recent = planner.recent();
  run.literals = writer.literals;
  run.out = writer.out;
}

}  // namespace
}  // namespace quern::zstd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void quern::zstd::run_in_groups(BlockRun& run) { QUERN_SIMD_DISPATCH(run_with_vectors)(run); }
#endif

#else

void quern::zstd::run_in_groups(BlockRun&) {}

#endif
