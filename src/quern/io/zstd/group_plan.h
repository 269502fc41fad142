// io/zstd/group_plan.h: turns the codes of a vector of sequences into checked copies, all at once.
//
// This has no guard, since groups.cpp includes it once for each target.
#include <utility>

#include "quern/io/permutes.h"
#include "quern/io/zstd/block_run.h"
#include "quern/io/zstd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace quern::zstd::HWY_NAMESPACE {

inline constexpr bool kHasPermutes = HWY_TARGET == HWY_AVX3_DL;
inline constexpr size_t kGroup = kNumLanes;

/// Sequences as the walk over the states met them.
struct alignas(64) GroupCodes {
  /// Each holds a sequence's bits, unless they were too many.
  std::array<uint64_t, kGroup> words;
  /// The bits that the word held, less State::kSizeLog and the summaries of the three states.
  std::array<uint32_t, kGroup> rests;
};

struct alignas(64) GroupPlan {
  static constexpr size_t kShort = sizeof(Lanes) / 2;

  std::array<uint32_t, kGroup> num_literals;
  std::array<uint32_t, kGroup> lengths;
  std::array<int32_t, kGroup> backs;  ///< Offsets, negated.
  /// Where the copies' permutes lie in permutes::kAppend, and `backs` for their second operands.
  std::array<uint32_t, kGroup> permutes;
  std::array<int32_t, kGroup> operand_backs;
  std::array<uint32_t, kGroup> literal_bytes;  ///< num_literals in each byte.
  // A bit for each sequence:
  uint16_t not_short;      ///< One of its parts is over kShort.
  uint16_t not_in_window;  ///< It is longer than a window, or has none before it.
  uint16_t overlaps;
  uint16_t is_near;
  /// It repeats the copy before, as in sorted numbers. Reading that one's source instead waits for no store.
  uint16_t is_echo;
};

class GroupPlanner {
 public:
  explicit GroupPlanner(const BlockRun& run)
      : recent_{run.recent[0], run.recent[1], run.recent[2]},
        filled_(all(run.out - run.output_begin)),
        limit_(all(run.output_end - run.output_begin)) {}

  RecentOffsets recent() const { return {recent_[0], recent_[1], recent_[2]}; }

  // A group takes three steps. Each is a long chain of few instructions, so the caller does other work in between.

  [[gnu::always_inline]] void read_numbers(const GroupCodes& codes) {
    const Lanes sums = 63 - load(&codes.rests);
    used_ = sums & 0xff;
    const Lanes low = pick(load(&codes.words[0]), 2 * lane_numbers(), load(&codes.words[kGroup / 2]));
    const Lanes high = pick(load(&codes.words[0]), 2 * lane_numbers() + 1, load(&codes.words[kGroup / 2]));
    const Lanes start = 63 + State::kSizeLog - used_ + (sums >> State::kNumBitsShift & 63);

    const Lanes literal_symbols = sums >> kLiteralCounts.symbol_shift & 63;
    const Lanes length_symbols = sums >> kLengths.symbol_shift & 63;
    const Lanes literal_bits = look_up<kLiteralCounts.num_lower_bits>(literal_symbols);
    const Lanes length_bits = look_up<kLengths.num_lower_bits>(length_symbols);
    const Lanes bits = bits_from(low, high, start);
    num_literals_ = computed_here(join(look_up<kLiteralCounts.upper_bits>(literal_symbols), bits, literal_bits));
    lengths_ = computed_here(join(look_up<kLengths.upper_bits>(length_symbols), down(bits, literal_bits), length_bits) +
                             kMinLength);
    numbers_ = computed_here(
        join(all(1), bits_from(low, high, start + literal_bits + length_bits), sums >> kOffsets.symbol_shift));
  }

  [[gnu::always_inline]] void link_sequences() {
    choices_ = select(above(numbers_, all(kNumRecent)), all(kNew), numbers_ - minimum(num_literals_, all(1)));
    origins_ = computed_here(trace_offsets(choices_));
    ends_ = computed_here(filled_ + running<sum>(num_literals_ + lengths_, 0));
  }

  /// False if a sequence is damaged, has too many bits or takes the latest offset less one. recent() then stays.
  [[gnu::always_inline]] bool finish(GroupPlan& plan) {
    const Lanes new_offsets = numbers_ - kNumRecent;
    const Lanes offsets = pick(recent_, origins_, new_offsets);
    const Mask is_unusual = above(used_, all(63)) | equal(choices_, all(kLatestLessOne));
    const Mask is_damaged = above(ends_, limit_) | above(offsets, ends_ - lengths_);
    if (as_bits(is_unusual | is_damaged) != 0) [[unlikely]] {
      return false;
    }
    recent_ = pick(recent_, bytes_of_last(origins_), new_offsets);
    filled_ = pick(ends_, all(kGroup - 1), ends_);

    store(&plan.num_literals, num_literals_);
    store(&plan.lengths, lengths_);
    store(&plan.backs, -offsets);
    plan.not_short = as_bits(above(maximum(num_literals_, lengths_), all(GroupPlan::kShort)));
    plan.overlaps = as_bits(above(lengths_, offsets));
    kHasPermutes ? plan_permutes(offsets, plan) : plan_echoes(offsets, plan);
    return true;
  }

 private:
  // Choices 0 to 2 are the recent offsets.
  static constexpr uint32_t kLatestLessOne = 3;
  static constexpr uint32_t kNew = 4;

  [[gnu::always_inline]] void plan_permutes(Lanes offsets, GroupPlan& plan) const {
    constexpr uint32_t kWindow = permutes::kWindow;
    const Lanes sizes = num_literals_ + lengths_;
    const Lanes starts = ends_ - sizes;
    const Mask is_far = above(offsets, all(kWindow));
    store(&plan.permutes, minimum(offsets - 1, all(kWindow)) * uint32_t{sizeof(permutes::kAppend[0])} + lengths_);
    store(&plan.operand_backs, -select(is_far, offsets, starts));  // The output's start is not being written.
    store(&plan.literal_bytes, num_literals_ * 0x01010101);
    plan.not_in_window = as_bits(above(sizes, all(kWindow)) | above(all(kWindow), starts));
    plan.is_near = ~as_bits(is_far);
  }

  [[gnu::always_inline]] void plan_echoes(Lanes offsets, GroupPlan& plan) {
    const Lanes before = pick(lengths_, lane_numbers() - 1, std::exchange(last_lengths_, lengths_));
    plan.is_echo = as_bits(equal(offsets, before + num_literals_) & ~above(lengths_, before));
  }

  /// The three recent offsets after each sequence, as a byte each: 0 to 2 for those before the group, or kBrought plus
  /// the sequence that brought it. What a run of sequences does to them follows from what its halves do.
  [[gnu::always_inline]] static Lanes trace_offsets(Lanes choices) {
    constexpr uint32_t kSame = 0x020100;
    constexpr uint32_t kBrought = 0x80 + kGroup;
    const Lanes changes{kSame, 0x020001, 0x010002};
    return running<after>(
        select(equal(choices, all(kNew)), 0x010000 + kBrought + lane_numbers(), pick(changes, choices, changes)),
        kSame);
  }

  static Lanes after(Lanes earlier, Lanes later) { return pick_bytes(earlier, later, lane_numbers() % 4 * 0x04040404); }

  /// 32 bits of the words that have these halves.
  static Lanes bits_from(Lanes low, Lanes high, Lanes start) {
    return down(low, start) | up(high, 32 - start) | down(high, start - 32);
  }

  /// `upper`, followed by the lowest `count` bits of `lower`.
  static Lanes join(Lanes upper, Lanes lower, Lanes count) {
    return up(upper, count) | (lower & ~up(all(UINT32_MAX), count));
  }

  Lanes recent_;
  Lanes filled_;  // Bytes of the frame's output before the next group.
  Lanes limit_;
  Lanes last_lengths_{};
  // Of the group at hand:
  Lanes used_{};  // Bits of the word from its top; over 63 if it had too few.
  Lanes num_literals_{};
  Lanes lengths_{};
  Lanes numbers_{};  // Of the offsets, as they are coded.
  Lanes choices_{};
  Lanes origins_{};
  Lanes ends_{};  // In the frame's output.
};

}  // namespace quern::zstd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
