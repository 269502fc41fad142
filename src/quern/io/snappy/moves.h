// io/snappy/moves.h: carries out the elements that io/snappy/wide_windows.cpp has parsed. Only for x86-64 with VBMI.
#pragma once

#include <array>

#include "quern/io/permutes.h"
#include "quern/io/snappy/decoders.h"

namespace quern::snappy {

using permutes::kWindow;

inline constexpr size_t kWindowElements = 32;
inline constexpr size_t kWindowsPerRound = 32;
inline constexpr size_t kMaxMoves = kWindowsPerRound * kWindowElements;

/// A round's elements as moves. Positions count from the start of the output; literals are staged in its slack.
struct Moves {
  size_t count = 0;
  size_t num_hard = 0;
  alignas(kWindow) std::array<int32_t, kMaxMoves + kWindowElements> from;
  alignas(kWindow) std::array<int32_t, kMaxMoves + kWindowElements> to;
  /// The moves that are longer than kShort or overlap themselves, rising.
  std::array<uint16_t, kMaxMoves + kWindowElements> hard;
};

/// The moves of the round before. Parsing keeps the vector units busy and moving the load and store units, so the
/// parser's loops each take a few along.
class Backlog {
 public:
  Backlog() = default;
  Backlog(const Moves& moves, uint8_t* output);

  template <size_t kCount>
  [[gnu::always_inline]] void run_some() {
    if (next_ + kCount > num_easy_) return;
#pragma GCC unroll 32
    for (size_t i = 0; i < kCount; ++i) {
      move_bytes<kShort>(output_ + moves_->to[next_ + i], output_ + moves_->from[next_ + i]);
    }
    next_ += kCount;
  }

  /// Runs the rest. Returns false if a move is invalid. `idle` is 64 bytes that are not being written.
  [[nodiscard]] bool finish(const uint8_t* idle);

 private:
  const Moves* moves_ = nullptr;
  uint8_t* output_ = nullptr;
  size_t next_ = 0;
  size_t num_easy_ = 0;
};

}  // namespace quern::snappy
