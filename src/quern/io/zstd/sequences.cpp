#include "quern/io/zstd/sequences.h"

#include "quern/io/repeats.h"

namespace quern::zstd {
namespace {

/// Without literals the latest offset would only lengthen the copy before, so the choices move on by one.
[[gnu::always_inline]] inline size_t choose_offset(size_t number, bool has_literals, RecentOffsets& recent) {
  const auto [latest, second, third] = recent;
  if (number > kNumRecent) {
    recent = {static_cast<uint32_t>(number - kNumRecent), latest, second};
  } else if (const size_t choice = number - (has_literals ? 1 : 0); choice == 1) {
    recent = {second, latest, third};
  } else if (choice > 1) {
    recent = {choice == 2 ? third : latest - 1, latest, second};
  }
  return recent[0];
}

/// Carries out `count` sequences of any kind. False for damage.
bool run_singly(BlockRun& saved, size_t count) {
  constexpr size_t kMostAfterLength = 16 + 9 + 9 + 8;
  BlockRun run = saved;
  Place& place = run.place;
  for (; count > 0; --count) {
    if (place.position < run.bottom) return false;
    BackwardBits bits(run.frame, place.position);
    const size_t number = kOffsets.take_number(*place.offset, bits);
    const size_t length = kLengths.take_number(*place.length, bits) + kMinLength;
    if (bits.num_held() < kMostAfterLength) {
      if (bits.position() < run.bottom) return false;
      bits.refill();
    }
    const size_t num_literals = kLiteralCounts.take_number(*place.literal_count, bits);
    if (--run.num_left > 0) {
      place.literal_count = place.literal_count->take_next(bits);
      place.length = place.length->take_next(bits);
      place.offset = place.offset->take_next(bits);
    }
    place.position = bits.position();

    const size_t offset = choose_offset(number, num_literals > 0, run.recent);
    if (num_literals + length > run.output_end - run.out || offset - 1 >= run.out + num_literals - run.output_begin)
      return false;
    move_in_steps<32>(run.out, run.literals, num_literals);
    repeat_output(run.out + num_literals, offset, length);
    run.literals += num_literals;
    run.out += num_literals + length;
  }
  saved = run;
  return true;
}

bool run_all(BlockRun& run) {
  constexpr size_t kLeastSingles = 16;
  constexpr size_t kWorthwhile = 128;
  for (size_t num_singles = kLeastSingles; run.num_left > 0;) {
    const size_t before = run.num_left;
    if (before >= kWorthwhile && run.place.position >= run.bottom) run_in_groups(run);
    // Starting on groups has a price, so it is tried ever more rarely while it does not get far.
    num_singles = before - run.num_left >= kWorthwhile ? kLeastSingles : 2 * num_singles;
    if (!run_singly(run, std::min(num_singles, run.num_left))) return false;
  }
  return run.place.position == run.bottom;
}

}  // namespace

size_t read_num_sequences(Input& block) {
  const size_t first = block.number(1);
  return first < 128 ? first : first < 255 ? (first - 128) << 8 | block.number(1) : 0x7f00 + block.number(2);
}

std::optional<size_t> SequenceDecoder::run(Input block, size_t count, Bytes literals, std::span<uint8_t> output) {
  if (!tables_.read(block)) return std::nullopt;
  const std::optional<BitRange> stream = bits_of(block.rest(), frame_);
  if (!stream) return std::nullopt;
  BackwardBits bits(frame_, stream->top);
  Place place{0, tables_.literal_counts.take_first(bits), tables_.offsets.take_first(bits),
              tables_.lengths.take_first(bits)};
  place.position = bits.position();
  BlockRun run{frame_,  stream->bottom,  output_begin_, output.data() + output.size(), place, count,
               recent_, literals.data(), output.data()};
  if (!run_all(run)) return std::nullopt;
  recent_ = run.recent;
  const ptrdiff_t num_unused = literals.data() + literals.size() - run.literals;
  if (num_unused < 0 || num_unused > run.output_end - run.out) return std::nullopt;
  return std::copy_n(run.literals, num_unused, run.out) - output.data();
}

}  // namespace quern::zstd
