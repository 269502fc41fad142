#include "quern/formats/parquet/hybrid.h"

#include <algorithm>

#include "quern/base/bits.h"
#include "quern/base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/formats/parquet/hybrid.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::parquet::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<uint32_t, 16>;
using Values = hn::Vec<Tag>;

/// Where the lanes of a vector lie in the packed words that are loaded for it.
class Layout {
 public:
  HWY_INLINE Layout(size_t width, size_t first_bit)
      : mask_(hn::Set(Tag(), static_cast<uint32_t>(bits::low_mask(width)))) {
    const Tag d;
    const Values bit = hn::Add(hn::Mul(hn::Iota(d, 0), hn::Set(d, static_cast<uint32_t>(width))),
                               hn::Set(d, static_cast<uint32_t>(first_bit)));
    low_word_ = hn::ShiftRight<5>(bit);
    high_word_ = hn::And(hn::Add(low_word_, hn::Set(d, 1)), hn::Set(d, static_cast<uint32_t>(hn::Lanes(d) - 1)));
    low_shift_ = hn::And(bit, hn::Set(d, 31));
    high_shift_ = hn::Sub(hn::Set(d, 31), low_shift_);
  }

  HWY_INLINE Values unpack(const uint8_t* packed) const {
    const Tag d;
    const Values words = hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, Tag>(), packed));
    const Values low = hn::Shr(hn::TableLookupLanes(words, hn::IndicesFromVec(d, low_word_)), low_shift_);
    const Values high = hn::Shl(hn::TableLookupLanes(words, hn::IndicesFromVec(d, high_word_)), high_shift_);
    return hn::And(hn::Or(low, hn::Add(high, high)), mask_);
  }

 private:
  Values mask_;
  Values low_word_;
  Values high_word_;
  Values low_shift_;
  Values high_shift_;
};

/// Returns the largest value.
uint32_t read_kernel(RunCursor& shared_cursor, size_t count, uint32_t* out) {
  const Tag d;
  const size_t lanes = hn::Lanes(d);
  RunCursor cursor = shared_cursor;  // A copy can stay in registers.
  const size_t width = cursor.width;
  const Layout whole_bytes(width, 0);
  Values largest = hn::Zero(d);
  for (const uint32_t* end = out + count; out < end;) {
    const Run run = cursor.take(end - out);
    if (run.packed == nullptr) {
      const Values repeated = hn::Set(d, run.value);
      largest = hn::Max(largest, repeated);
#pragma GCC unroll 1
      for (size_t i = 0; i < run.size; i += lanes) hn::StoreU(repeated, d, out + i);
    } else {
      const Layout layout = run.bit % 8 == 0 ? whole_bytes : Layout(width, run.bit % 8);
      size_t bit = run.bit;
      const auto next = [&]() HWY_ATTR {
        // Fewer than 8 lanes need not take up whole bytes.
        const Values values = (lanes >= 8 ? layout : Layout(width, bit % 8)).unpack(run.packed + bit / 8);
        bit += lanes * width;
        return values;
      };
      size_t i = 0;
      for (; i + lanes < run.size; i += lanes) {
        const Values values = next();
        largest = hn::Max(largest, values);
        hn::StoreU(values, d, out + i);
      }
      const Values last = hn::IfThenElseZero(hn::FirstN(d, run.size - i), next());
      largest = hn::Max(largest, last);
      hn::StoreU(last, d, out + i);
    }
    out += run.size;
  }
  shared_cursor = cursor;
  return hn::GetLane(hn::MaxOfLanes(d, largest));
}

}  // namespace quern::parquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern::parquet {
namespace {

constexpr size_t kMaxWidth = 32;
/// One unaligned load yields at least this many bits.
constexpr size_t kBitsPerLoad = 56;

uint64_t bits_at(const uint8_t* packed, size_t bit) { return load_unaligned<uint64_t>(packed + bit / 8) >> bit % 8; }

/// For a width of 1: calls visit(bits, their number) for the next `count` values, piece by piece.
template <typename Visit>
void for_each_piece(RunCursor& shared_cursor, size_t count, const Visit& visit) {
  RunCursor cursor = shared_cursor;
  while (count > 0) {
    const Run run = cursor.take(std::min(count, kBitsPerLoad));
    if (run.value > 1) damaged("a level is out of range");
    const uint64_t piece = run.packed != nullptr ? bits_at(run.packed, run.bit) : 0 - uint64_t{run.value};
    visit(piece & bits::low_mask(run.size), run.size);
    count -= run.size;
  }
  shared_cursor = cursor;
}

}  // namespace

QUERN_SIMD_EXPORT(read_kernel);

HybridDecoder::HybridDecoder(Bytes bytes, size_t width, size_t limit)
    : cursor_{ByteReader(bytes), width}, limit_(limit) {
  if (width > kMaxWidth) damaged("packed values are wider than 32 bits");
}

void HybridDecoder::check(uint32_t largest, size_t count) const {
  if (count > 0 && largest >= limit_) damaged("a dictionary code or level is out of range");
}

void HybridDecoder::read(size_t count, uint32_t* values) {
  check(QUERN_SIMD_DISPATCH(read_kernel)(cursor_, count, values), count);
}

void HybridDecoder::read_picked(size_t count, Picks picks, uint32_t* values) {
  RunCursor cursor = cursor_;
  const uint64_t mask = bits::low_mask(cursor.width);
  uint32_t largest = 0;
  size_t next = 0;
  for (size_t begin = 0; begin < count;) {
    const Run run = cursor.take(count - begin);
    const size_t end = begin + run.size;
    const size_t first_bit = run.bit - begin * cursor.width;  // May wrap around, and back below.
    for (; next < picks.size() && picks[next] < end; ++next) {
      const uint32_t value =
          run.packed != nullptr ? bits_at(run.packed, first_bit + picks[next] * cursor.width) & mask : run.value;
      values[next] = value;
      largest = std::max(largest, value);
    }
    begin = end;
  }
  cursor_ = cursor;
  check(largest, picks.size());
}

void HybridDecoder::skip(size_t count) {
  while (count > 0) count -= cursor_.take(count).size;
}

bool HybridDecoder::skip_if_all(size_t count, uint32_t value) {
  if (count == 0) return true;
  RunCursor ahead = cursor_;
  const Run run = ahead.take(count);
  if (run.size < count || run.packed != nullptr || run.value != value) return false;
  cursor_ = ahead;
  return true;
}

void HybridDecoder::read_bits(size_t count, uint64_t* words) {
  auto* bytes = reinterpret_cast<uint8_t*>(words);
  uint64_t pending = 0;
  size_t num_pending = 0;
  for_each_piece(cursor_, count, [&](uint64_t piece, size_t size) {
    pending |= piece << num_pending;
    num_pending += size;
    store_unaligned(bytes, pending);
    bytes += num_pending / 8;
    pending >>= num_pending / 8 * 8;
    num_pending %= 8;
  });
}

size_t HybridDecoder::count_ones(size_t count) {
  if (skip_if_all(count, 1)) return count;
  size_t ones = 0;
  for_each_piece(cursor_, count, [&](uint64_t piece, size_t) { ones += std::popcount(piece); });
  return ones;
}

}  // namespace quern::parquet
#endif
