#include "quern/io/snappy/moves.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <utility>

namespace quern::snappy {
namespace {

void run_short_moves(const Moves& moves, size_t begin, size_t end, uint8_t* output) {
#pragma GCC unroll 8
  for (size_t i = begin; i < end; ++i) move_bytes<kShort>(output + moves.to[i], output + moves.from[i]);
}

bool run_moves(const Moves& moves, size_t next, uint8_t* output) {
  for (const size_t hard : std::span(moves.hard).first(moves.num_hard)) {
    run_short_moves(moves, next, hard, output);
    next = hard + 1;
    const int32_t from = moves.from[hard];
    const int32_t to = moves.to[hard];
    if (from == to) return false;
    move_long(output + to, output + from, moves.to[next] - to);
  }
  run_short_moves(moves, next, moves.count, output);
  return true;
}

/// Keeps the last 64 bytes of output in a register, so that no move branches or waits for a store, whatever its length
/// and offset. Requires that much output before the first move. `idle` is memory that is not being written.
[[QUERN_VBMI]] bool run_moves_in_register(const Moves& moves, uint8_t* output, const uint8_t* idle) {
  __m512i recent = _mm512_loadu_si512(output + moves.to[0] - kWindow);
  for (size_t i = 0, count = moves.count; i < count; ++i) {
    const auto offset = static_cast<uint32_t>(moves.to[i] - moves.from[i]);
    if (offset == 0) return false;
    const uint32_t row = std::min<uint32_t>(offset - 1, kWindow);
    const uint8_t* from = output + moves.from[i];
    asm("" : "+r"(from));  // With both at hand the compiler selects one; a branch would mispredict.
    const __m512i source = _mm512_loadu_si512(row < kWindow ? idle : from);
    const __m512i permute = _mm512_loadu_si512(&permutes::kAppend[row][moves.to[i + 1] - moves.to[i]]);
    recent = _mm512_permutex2var_epi8(recent, permute, source);
    _mm512_storeu_si512(output + moves.to[i + 1] - kWindow, recent);
  }
  return true;
}

bool suits_register(const Moves& moves) {
  constexpr size_t kHardOneIn = 12;
  return moves.num_hard * kHardOneIn > moves.count && moves.to[0] >= static_cast<int32_t>(kWindow);
}

}  // namespace

Backlog::Backlog(const Moves& moves, uint8_t* output) : moves_(&moves), output_(output) {
  if (!suits_register(moves)) num_easy_ = moves.num_hard > 0 ? moves.hard[0] : moves.count;
}

bool Backlog::finish(const uint8_t* idle) {
  const Backlog rest = std::exchange(*this, {});
  if (rest.moves_ == nullptr) return true;
  return suits_register(*rest.moves_) ? run_moves_in_register(*rest.moves_, rest.output_, idle)
                                      : run_moves(*rest.moves_, rest.next_, rest.output_);
}

}  // namespace quern::snappy

#endif
