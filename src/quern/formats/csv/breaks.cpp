#include "quern/formats/csv/breaks.h"

#include <bit>

#include "quern/base/bits.h"
#include "quern/base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/formats/csv/breaks.cpp"
#include <hwy/foreach_target.h>

#include "quern/base/byte_scan_inl.h"

HWY_BEFORE_NAMESPACE();
namespace quern::csv::HWY_NAMESPACE {
namespace scan = byte_scan::HWY_NAMESPACE;

/// A bit for each byte of a block.
struct Marks {
  uint64_t quotes = 0;
  uint64_t lines = 0;
  uint64_t before_fields = 0;
  uint64_t escapes = 0;
  uint64_t comments = 0;  // That start one, unless they are in quotes.
};

/// Tells which bytes of each block in turn are inside quotes or a comment.
class QuoteTracker {
 public:
  HWY_INLINE uint64_t next(const Marks& marks) {
    uint64_t flips = marks.quotes;
    uint64_t inside = spread(flips);
    const uint64_t misplaced = flips & inside & ~((marks.before_fields | flips) << 1 | may_open_);
    if (HWY_UNLIKELY((misplaced | marks.escapes | marks.comments | is_escaped_ | is_comment_) != 0)) {
      flips = real_flips(marks);
      inside = spread(flips);
    }
    is_inside_ = inside >> 63;
    may_open_ = (marks.before_fields | flips) >> 63;
    return inside;
  }

 private:
  HWY_INLINE uint64_t spread(uint64_t flips) const { return scan::spread_flips(flips) ^ (0 - is_inside_); }

  /// The quotes that are not text, and the starts and ends of comments.
  HWY_INLINE uint64_t real_flips(const Marks& marks) {
    uint64_t real = 0;
    uint64_t rest = (marks.quotes | marks.escapes | marks.comments | marks.lines) & ~is_escaped_;
    is_escaped_ = 0;
    for (bool is_inside = is_inside_ != 0; rest != 0; rest &= rest - 1) {
      const uint64_t bit = rest & (0 - rest);
      bool flips = false;
      if (is_comment_ != 0 || (!is_inside && (marks.comments & bit) != 0)) {
        flips = is_comment_ == 0 || (marks.lines & bit) != 0;
        is_comment_ ^= flips ? 1 : 0;
      } else if ((marks.quotes & bit) != 0) {
        flips = is_inside || (((marks.before_fields | real) << 1 | may_open_) & bit) != 0;
      } else if (is_inside && (marks.escapes & bit) != 0) {
        rest &= ~(bit << 1);
        is_escaped_ = bit >> 63;
      }
      real |= flips ? bit : 0;
      is_inside ^= flips;
    }
    return real;
  }

  // Each is 0 or 1, and is about the first byte of the next block.
  uint64_t is_inside_ = 0;
  uint64_t may_open_ = 1;
  uint64_t is_escaped_ = 0;
  uint64_t is_comment_ = 0;
};

/// Of the places in the block at `start` that hold a separator's first byte, those where a whole one begins. Two never
/// overlap, so `free_from` is where the last has ended.
HWY_INLINE uint64_t whole_separators(uint64_t places, std::string_view text, size_t start, SeparatorTail tail,
                                     size_t& free_from) {
  uint64_t whole = 0;
  for (; places != 0; places &= places - 1) {
    const size_t place = start + std::countr_zero(places);
    if (place < free_from || place >= text.size() || !text.substr(place + 1).starts_with(tail.view())) continue;
    whole |= places & (0 - places);
    free_from = place + 1 + tail.size;
  }
  return whole;
}

template <bool kIsUsual>
HWY_INLINE void mark_blocks(std::string_view text, const Dialect dialect, Breaks& breaks) {
  uint64_t* field_ends = breaks.field_ends.data();
  uint64_t* row_ends = breaks.row_ends.data();
  QuoteTracker tracker;
  uint64_t quotes = 0;
  uint64_t returns = 0;
  uint64_t starts_line = 1;
  uint64_t follows_outside = 1;
  uint64_t follows_separator = 0;
  uint64_t ends_separator = 0;
  size_t free_from = 0;
  for (size_t word = 0; word < bits::num_words(text.size()); ++word) {
    const scan::Bytes<64> block(text.data() + 64 * word);
    uint64_t separators = block.equal_to(dialect.separator);
    Marks marks{.quotes = kIsUsual || dialect.quote ? block.equal_to(*dialect.quote) : 0,
                .lines = block.equal_to(dialect.line_end)};
    marks.before_fields = marks.lines | separators;
    uint64_t inline_comments = 0;
    if constexpr (!kIsUsual) {
      if (const int tail_size = dialect.separator_tail.size; tail_size > 0) {
        separators = whole_separators(separators, text, 64 * word, dialect.separator_tail, free_from);
        marks.before_fields = marks.lines | separators << tail_size | ends_separator;
        ends_separator = separators >> (64 - tail_size);
      }
      if (dialect.escape) marks.escapes = block.equal_to(*dialect.escape);
      if (dialect.comment) {
        marks.comments = block.equal_to(*dialect.comment);
        inline_comments = marks.comments & ~(marks.lines << 1 | starts_line);
        if (!dialect.has_inline_comments) marks.comments ^= inline_comments;
      }
      if (dialect.has_spaced_separator)
        marks.before_fields |= block.equal_to(' ') & (separators << 1 | follows_separator);
      starts_line = marks.lines >> 63;
      follows_separator = separators >> 63;
    }
    quotes |= marks.quotes;
    returns |= block.equal_to('\r');
    const uint64_t outside = ~tracker.next(marks);
    field_ends[word] = (marks.lines | separators) & outside;
    row_ends[word] = marks.lines & outside;
    if (!kIsUsual && dialect.comment) breaks.inline_comments[word] = inline_comments & (outside << 1 | follows_outside);
    follows_outside = outside >> 63;
  }
  breaks.has_quotes = quotes != 0;
  breaks.has_returns = returns != 0;
}

void find_breaks(std::string_view text, const Dialect& dialect, Breaks& breaks) {
  const bool is_usual = dialect.quote && !dialect.escape && !dialect.comment && !dialect.has_spaced_separator &&
                        dialect.separator_tail.size == 0;
  is_usual ? mark_blocks<true>(text, dialect, breaks) : mark_blocks<false>(text, dialect, breaks);
}

}  // namespace quern::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern::csv {

QUERN_SIMD_EXPORT(find_breaks);

Breaks::Breaks(std::string_view text, const Dialect& dialect, MemoryPool& pool)
    : field_ends(pool, bits::num_words(text.size())),
      row_ends(pool, field_ends.size()),
      inline_comments(pool, dialect.comment ? field_ends.size() : 0) {
  QUERN_SIMD_DISPATCH(find_breaks)(text, dialect, *this);
  if (text.size() % 64 != 0) row_ends.back() &= bits::low_mask(text.size() % 64);
}

size_t Breaks::end_of_last_row() const {
  for (size_t word = row_ends.size(); word-- > 0;) {
    if (row_ends[word] != 0) return word * 64 + std::bit_width(row_ends[word]);
  }
  return 0;
}

}  // namespace quern::csv
#endif
