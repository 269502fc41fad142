#include "quern/formats/csv/tokenizer.h"

#include <bit>

#include "quern/base/bits.h"
#include "quern/base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/formats/csv/tokenizer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::csv::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

HWY_INLINE uint64_t find_in_block(const char* block, char wanted) {
  const hn::CappedTag<uint8_t, 64> d;
  uint64_t found = 0;
  for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
    uint64_t part = 0;
    const auto bytes = hn::LoadU(d, reinterpret_cast<const uint8_t*>(block) + i);
    hn::StoreMaskBits(d, hn::Eq(bytes, hn::Set(d, static_cast<uint8_t>(wanted))), reinterpret_cast<uint8_t*>(&part));
    found |= part << i;
  }
  return found;
}

/// Tells which bytes of each block in turn are inside quotes.
class QuoteTracker {
 public:
  HWY_INLINE uint64_t next(uint64_t quotes, uint64_t escapes, uint64_t breaks) {
    uint64_t inside = spread(quotes);
    const uint64_t misplaced = quotes & inside & ~((breaks | quotes) << 1 | may_open_);
    if ((misplaced | escapes | is_escaped_) != 0) {
      quotes = real_quotes(quotes, escapes, breaks);
      inside = spread(quotes);
    }
    is_inside_ = inside >> 63;
    may_open_ = (breaks | quotes) >> 63;
    return inside;
  }

 private:
  /// Each quote flips all later bits.
  HWY_INLINE uint64_t spread(uint64_t quotes) const {
    for (int shift = 1; shift < 64; shift *= 2) quotes ^= quotes << shift;
    return quotes ^ (0 - is_inside_);
  }

  /// Leaves out those that are text.
  uint64_t real_quotes(uint64_t quotes, uint64_t escapes, uint64_t breaks) {
    uint64_t real = 0;
    uint64_t rest = (quotes | escapes) & ~is_escaped_;
    is_escaped_ = 0;
    for (bool is_inside = is_inside_ != 0; rest != 0; rest &= rest - 1) {
      const uint64_t bit = rest & (0 - rest);
      if ((quotes & bit) != 0 && (is_inside || (((breaks | real) << 1 | may_open_) & bit) != 0)) {
        real |= bit;
        is_inside = !is_inside;
      } else if (is_inside) {
        rest &= ~(bit << 1);
        is_escaped_ = bit >> 63;
      }
    }
    return real;
  }

  // Each is 0 or 1, and is about the first byte of the next block.
  uint64_t is_inside_ = 0;
  uint64_t may_open_ = 1;
  uint64_t is_escaped_ = 0;
};

/// Sets a bit for each separator or line end outside quotes, and in `row_ends` for the line ends alone.
void find_breaks(std::string_view text, const Dialect& given, uint64_t* field_ends, uint64_t* row_ends) {
  const Dialect dialect = given;
  QuoteTracker tracker;
  for (size_t begin = 0; begin < text.size(); begin += 64) {
    const char* block = text.data() + begin;
    const uint64_t lines = find_in_block(block, dialect.line_end);
    const uint64_t breaks = lines | find_in_block(block, dialect.separator);
    const uint64_t inside = tracker.next(dialect.quote ? find_in_block(block, *dialect.quote) : 0,
                                         dialect.escape ? find_in_block(block, *dialect.escape) : 0, breaks);
    const uint64_t outside = ~inside & bits::low_mask(text.size() - begin);
    field_ends[begin / 64] = breaks & outside;
    row_ends[begin / 64] = lines & outside;
  }
}

}  // namespace quern::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern::csv {

QUERN_SIMD_EXPORT(find_breaks);

namespace {

struct Breaks {
  Breaks(std::string_view text, const Dialect& dialect, MemoryPool& pool)
      : field_ends(pool, bits::num_words(text.size())), row_ends(pool, field_ends.size()) {
    QUERN_SIMD_DISPATCH(find_breaks)(text, dialect, field_ends.data(), row_ends.data());
  }

  size_t end_of_last_row() const {
    for (size_t word = row_ends.size(); word-- > 0;) {
      if (row_ends[word] != 0) return word * 64 + std::bit_width(row_ends[word]);
    }
    return 0;
  }

  PoolArray<uint64_t> field_ends;
  PoolArray<uint64_t> row_ends;
};

}  // namespace

size_t whole_rows(std::string_view text, const Dialect& dialect, MemoryPool& pool) {
  if (!dialect.quote || text.find(*dialect.quote) == std::string_view::npos) return text.rfind(dialect.line_end) + 1;
  return Breaks(text, dialect, pool).end_of_last_row();
}

Tokens::Tokens(std::string_view text, const Dialect& dialect, MemoryPool& pool)
    : text_(text),
      dialect_(dialect),
      has_returns_(text.find('\r') != std::string_view::npos),
      has_quotes_(dialect.quote && text.find(*dialect.quote) != std::string_view::npos),
      ends_(pool),
      rows_(pool) {
  const Breaks breaks(text, dialect, pool);
  const size_t size = breaks.end_of_last_row();
  ends_.resize(1 + bits::count(breaks.field_ends.data(), size));
  ends_[0] = UINT32_MAX;
  bits::to_positions(breaks.field_ends.data(), size, ends_.data() + 1);
  rows_.resize(bits::count(breaks.row_ends.data(), size));
  Row* row = rows_.data();
  uint32_t fields_before_word = 0;
  uint32_t first = 0;
  for (size_t word = 0; word < bits::num_words(size); ++word) {
    for (uint64_t ends = breaks.row_ends[word]; ends != 0; ends &= ends - 1) {
      const uint32_t end = fields_before_word + std::popcount(breaks.field_ends[word] & (ends ^ (ends - 1)));
      *row++ = {first, end - first};
      first = end;
    }
    fields_before_word += std::popcount(breaks.field_ends[word]);
  }
}

bool Tokens::read_fields(size_t column, std::span<const Row> rows, std::string_view* fields) const {
  const char* text = text_.data();
  const uint32_t* ends = ends_.data() + column;
  const bool may_end_in_return = has_returns_;
  const bool looks_for_quotes = has_quotes_;
  const char quote = dialect_.quote.value_or('"');
  bool is_any_quoted = false;
  for (const Row row : rows) {
    const uint32_t begin = ends[row.first] + 1;
    uint32_t end = ends[row.first + 1];
    if (may_end_in_return && column + 1 == row.size && end > begin && text[end - 1] == '\r') --end;
    if (looks_for_quotes) is_any_quoted |= text[begin] == quote;
    *fields++ = {end > begin ? text + begin : nullptr, end - begin};
  }
  return is_any_quoted;
}

std::optional<std::string_view> Tokens::unquote(std::string_view field, Arena& arena) const {
  const char quote = field[0];
  while (field.back() == ' ') field.remove_suffix(1);
  if (field.size() < 2 || field.back() != quote) return std::nullopt;
  const std::string_view inner = field.substr(1, field.size() - 2);
  if (inner.find(quote) == std::string_view::npos &&
      (!dialect_.escape || inner.find(*dialect_.escape) == std::string_view::npos))
    return inner;
  char* plain = arena.allocate(inner.size());
  size_t size = 0;
  for (size_t i = 0; i < inner.size(); ++i) {
    const bool has_next = i + 1 < inner.size();
    const bool escapes_next =
        has_next && inner[i] == dialect_.escape && (inner[i + 1] == quote || inner[i + 1] == inner[i]);
    if (inner[i] == quote && (!has_next || inner[i + 1] != quote)) return std::nullopt;
    if (inner[i] == quote || escapes_next) ++i;
    plain[size++] = inner[i];
  }
  return std::string_view(plain, size);
}

}  // namespace quern::csv
#endif
