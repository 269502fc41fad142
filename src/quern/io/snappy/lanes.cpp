// Compressors cut their input into blocks of 64 KiB that do not refer to each other. Stepping through several in one
// branch-free loop lets their chains of dependent loads overlap.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "quern/io/snappy/decoders.h"

namespace quern::snappy {
namespace {

constexpr size_t kBlockSize = size_t{1} << 16;

struct TagTables {
  /// Input bytes in the low half and output bytes in the high half; zero for long literals.
  std::array<uint64_t, 256> progress;
  std::array<uint32_t, 256> offset_mask;
  std::array<uint32_t, 256> offset_high;
  /// The least offset that allows the short way; above any offset where the element is too long for it.
  std::array<uint32_t, 256> min_offset;
  std::array<uint64_t, 256> length;
  std::array<uint64_t, 256> size;
};

constexpr TagTables kTags = [] {
  TagTables tables{};
  for (size_t tag = 0; tag < 256; ++tag) {
    const size_t length = length_in_tag(tag);
    const size_t size = header_size(tag) + (is_literal(tag) ? length : 0);
    tables.length[tag] = length;
    tables.size[tag] = size;
    tables.progress[tag] = is_literal(tag) && length > kShort ? 0 : size | uint64_t{length} << 32;
    tables.offset_mask[tag] = is_literal(tag) ? 0 : tag % 4 == 1 ? 0xff : 0xffff;
    tables.offset_high[tag] = offset_in_tag(tag);
    tables.min_offset[tag] = length > kShort || tag % 4 == 3 ? kBlockSize : is_literal(tag) ? 0 : length;
  }
  return tables;
}();

template <size_t kCount, typename Step>
[[gnu::always_inline]] inline bool all_unrolled(Step&& step) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) __attribute__((always_inline)) {
    return (step(kIndex) && ...);
  }
  (std::make_index_sequence<kCount>());
}

/// Finds where each block starts in the input.
///
/// Scouts start at arbitrary bytes and parse side by side, noting hops of many elements. A parse that starts inside an
/// element soon falls into step with the true one, so the true walk finds most of its way already measured. It takes
/// only hops that start exactly where it stands, so a wrong guess costs time and nothing else.
class BlockFinder {
 public:
  explicit BlockFinder(std::span<const uint8_t> input) : input_(input) {}

  /// The blocks' starts, then the input's end. Empty if an element spans two blocks or the stream is damaged.
  std::vector<uint32_t> find(size_t output_size) {
    starts_.reserve(output_size / kBlockSize + 2);
    starts_.push_back(0);
    const size_t num_blocks = ceil_div(output_size, kBlockSize);
    // The last block need not be walked, and its size in the input is guessed from the others'.
    const size_t expected_end = input_.size() * ((num_blocks - 1) * kBlockSize) / output_size;
    const size_t scout_limit = input_.size() - std::min(input_.size(), kHopReach);
    while (starts_.size() < num_blocks) {
      const size_t wanted = std::max(expected_end, position_) + kScouts * kMinStretch;
      const size_t end = std::min({wanted, position_ + kScouts * kMaxStretch, scout_limit});
      if (end < position_ + kScouts * kMinStretch) {
        if (!step()) return {};
        continue;
      }
      scout(end);
      if (!follow_hops(num_blocks)) return {};
    }
    starts_.resize(num_blocks);
    starts_.push_back(static_cast<uint32_t>(input_.size()));
    return std::move(starts_);
  }

 private:
  static constexpr size_t kScouts = 10;
  static constexpr size_t kHopElements = 32;
  static constexpr size_t kHopReach = (kHopElements + 1) * (kShort + 1);
  static constexpr size_t kMaxHops = 256;
  static constexpr size_t kMinStretch = 128;
  static constexpr size_t kMaxStretch = kMaxHops * kHopElements * 2;

  struct Hop {
    uint32_t from;
    uint16_t size;
    uint16_t length;
  };

  void scout(size_t end) {
    const size_t stretch = (end - position_) / kScouts;
    std::array<uint32_t, kScouts> from{};
    for (size_t i = 0; i < kScouts; ++i) from[i] = static_cast<uint32_t>(position_ + i * stretch);
    num_hops_.fill(0);
    for (size_t round = 0, num_active = kScouts; round < kMaxHops && num_active > 0; ++round) {
      const std::array<uint64_t, kScouts> reached = hop_all(input_.data(), from);
      num_active = 0;
      for (size_t i = 0; i < kScouts; ++i) {
        if (num_hops_[i] < round) continue;
        auto to = static_cast<uint32_t>(reached[i]);
        hops_[i][round] = {from[i], static_cast<uint16_t>(to - from[i]), static_cast<uint16_t>(reached[i] >> 32)};
        if (kTags.progress[input_[to]] == 0) to += kTags.size[input_[to]];
        if (round > 0 && hops_[i][round - 1].from == from[i]) continue;
        ++num_hops_[i];
        if (to >= position_ + (i + 1) * stretch) continue;
        from[i] = to;
        ++num_active;
      }
    }
  }

  [[gnu::noinline]] static std::array<uint64_t, kScouts> hop_all(const uint8_t* input,
                                                                 const std::array<uint32_t, kScouts>& from) {
    std::array<uint64_t, kScouts> state{};
    all_unrolled<kScouts>([&](size_t i) { return state[i] = from[i], true; });
    for (size_t element = 0; element < kHopElements; ++element) {
      all_unrolled<kScouts>([&](size_t i) {
        state[i] += kTags.progress[input[static_cast<uint32_t>(state[i])]];
        asm("" : "+r"(state[i]));  // Keeps the compiler from packing the states into a vector.
        return true;
      });
    }
    return state;
  }

  bool follow_hops(size_t num_blocks) {
    for (size_t i = 0; i < kScouts; ++i) {
      for (const Hop& hop : std::span(hops_[i]).first(num_hops_[i])) {
        while (position_ < hop.from) {
          if (starts_.size() >= num_blocks) return true;
          if (!step()) return false;
        }
        if (position_ != hop.from || filled_ + hop.length >= kBlockSize) continue;
        position_ += hop.size;
        filled_ += hop.length;
      }
    }
    return starts_.size() >= num_blocks || step();
  }

  bool step() {
    if (position_ >= input_.size()) return false;
    if (const uint64_t progress = kTags.progress[input_[position_]]; progress != 0) {
      position_ += static_cast<uint32_t>(progress);
      filled_ += progress >> 32;
    } else {
      const std::optional<Element> element = parse_element(&input_[position_], input_.data() + input_.size());
      if (!element) return false;
      position_ += element->size;
      filled_ += element->length;
    }
    if (filled_ < kBlockSize) return true;
    starts_.push_back(static_cast<uint32_t>(position_));
    return std::exchange(filled_, 0) == kBlockSize && position_ <= input_.size();
  }

  std::span<const uint8_t> input_;
  size_t position_ = 0;
  size_t filled_ = 0;  ///< Output bytes of the current block.
  std::vector<uint32_t> starts_;
  std::array<size_t, kScouts> num_hops_{};
  std::array<std::array<Hop, kMaxHops>, kScouts> hops_;
};

/// How many elements can be taken without a check, each reading or writing up to kMaxCopy bytes.
size_t num_safe_steps(const Lane& lane) {
  return std::min<size_t>(lane.in_end - lane.in, lane.out_end - lane.out) / (kMaxCopy + 1);
}

/// Steps every lane up to `num_steps` times. Returns the lane that met an element which needs care, or kLanes.
template <size_t kLanes>
[[gnu::noinline]] size_t step_lanes(Lane* lanes, uint8_t* output, size_t num_steps) {
  std::array<const uint8_t*, kLanes> in{};
  std::array<size_t, kLanes> out{};
  all_unrolled<kLanes>([&](size_t i) { return in[i] = lanes[i].in, out[i] = lanes[i].out, true; });
  size_t stopped = kLanes;
  const auto step = [&](size_t i) __attribute__((always_inline)) {
    const size_t tag = *in[i];
    const size_t offset = (load_unaligned<uint32_t>(in[i] + 1) & kTags.offset_mask[tag]) + kTags.offset_high[tag];
    if (offset > out[i] % kBlockSize) [[unlikely]] {
      return stopped = i, false;
    }
    uint8_t* to = output + out[i];
    const uint8_t* from = to - offset;
    const uint8_t* literal = in[i] + 1;
    asm("" : "+r"(from), "+r"(literal));  // With both at hand the compiler selects one; a branch would mispredict.
    from = offset == 0 ? literal : from;
    if (offset >= kTags.min_offset[tag]) [[likely]] {
      move_bytes<kShort>(to, from);
    } else if (offset != 0 && tag % 4 != 3) {
      copy_long(to, offset, kTags.length[tag]);
    } else if (header_size(tag) == 1) {
      move_bytes<kMaxCopy>(to, literal);
    } else {
      return stopped = i, false;
    }
    in[i] += kTags.size[tag];
    out[i] += kTags.length[tag];
    return true;
  };
  while (num_steps-- > 0 && all_unrolled<kLanes>(step)) {
  }
  all_unrolled<kLanes>([&](size_t i) { return lanes[i].in = in[i], lanes[i].out = out[i], true; });
  return stopped;
}

bool decode_blocks(const uint8_t* input, std::span<const uint32_t> starts, std::span<uint8_t> output) {
  constexpr std::array kSteppers{step_lanes<1>, step_lanes<2>, step_lanes<3>, step_lanes<4>};
  std::array<Lane, kSteppers.size()> lanes{};
  size_t num_lanes = 0;
  for (size_t block = 0; block + 1 < starts.size() || num_lanes > 0;) {
    for (; num_lanes < lanes.size() && block + 1 < starts.size(); ++block) {
      lanes[num_lanes++] = {input + starts[block], input + starts[block + 1], block * kBlockSize, block * kBlockSize,
                            std::min(output.size(), (block + 1) * kBlockSize)};
    }
    Lane& shortest = *std::min_element(lanes.begin(), lanes.begin() + num_lanes, [](const Lane& a, const Lane& b) {
      return num_safe_steps(a) < num_safe_steps(b);
    });
    if (const size_t num_steps = num_safe_steps(shortest); num_steps > 0) {
      const size_t stopped = kSteppers[num_lanes - 1](lanes.data(), output.data(), num_steps);
      if (stopped < num_lanes && !step_carefully(lanes[stopped], output.data())) return false;
    } else {
      if (!finish_carefully(shortest, output.data())) return false;
      shortest = lanes[--num_lanes];
    }
  }
  return true;
}

}  // namespace

bool decode_by_lanes(std::span<const uint8_t> elements, std::span<uint8_t> output) {
  if (output.size() <= kBlockSize) return false;  // One block has nothing to overlap with.
  const std::vector<uint32_t> starts = BlockFinder(elements).find(output.size());
  return !starts.empty() && decode_blocks(elements.data(), starts, output);
}

}  // namespace quern::snappy
