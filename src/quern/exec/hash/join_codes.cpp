#include "quern/exec/hash/join_codes.h"

#include <numeric>

#include "quern/exec/sort/ordered_number.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

void insertion_sort(std::span<CodedRow> rows) {
  for (size_t i = 1; i < rows.size(); ++i) {
    const CodedRow moved = rows[i];
    size_t place = i;
    for (; place > 0 && rows[place - 1].code > moved.code; --place) rows[place] = rows[place - 1];
    rows[place] = moved;
  }
}

/// Splits by the highest bits in which the codes differ, and then sorts each part.
void radix_sort(std::span<CodedRow> rows, CodedRow* scratch) {
  constexpr size_t kFewRows = 24;
  constexpr size_t kMaxDigitBits = 10;
  if (rows.size() <= kFewRows) return insertion_sort(rows);
  uint64_t min = rows.front().code;
  uint64_t max = min;
  bool is_sorted = true;
  for (const CodedRow& row : rows) {
    is_sorted &= row.code >= max;
    min = std::min(min, row.code);
    max = std::max(max, row.code);
  }
  if (is_sorted) return;

  const size_t span_bits = std::bit_width(max - min);
  const size_t digit_bits = std::min({kMaxDigitBits, span_bits, static_cast<size_t>(std::bit_width(rows.size()))});
  const size_t shift = span_bits - digit_bits;
  uint32_t ends[(size_t{1} << kMaxDigitBits) + 1];
  const size_t num_digits = size_t{1} << digit_bits;
  std::fill_n(ends, num_digits + 1, 0);
  for (const CodedRow& row : rows) ++ends[((row.code - min) >> shift) + 1];
  std::partial_sum(ends, ends + num_digits, ends);
  for (const CodedRow& row : rows) scratch[ends[(row.code - min) >> shift]++] = row;
  std::copy_n(scratch, rows.size(), rows.begin());
  for (size_t digit = 0, begin = 0; digit < num_digits; begin = ends[digit++]) {
    if (ends[digit] - begin > kFewRows) radix_sort(rows.subspan(begin, ends[digit] - begin), scratch);
  }
  insertion_sort(rows);  // Only the small parts are left, so no row moves far.
}

}  // namespace

OrderCoder::OrderCoder(const VectorPtr& build, uint64_t* codes, MemoryPool& pool) {
  if (!build->type().is_nested() && storage_width(build->type().storage()) <= sizeof(uint64_t)) {
    encode(*build, codes);
    return;
  }
  PoolArray<uint32_t> rows(pool, build->size());
  std::iota(rows.begin(), rows.end(), 0);
  const auto compare = [&](uint32_t left, uint32_t right) { return compare_rows(*build, left, *build, right); };
  std::sort(rows.begin(), rows.end(), [&](uint32_t left, uint32_t right) { return compare(left, right) < 0; });
  size_t num_distinct = 0;
  for (const uint32_t row : rows) {
    if (num_distinct == 0 || compare(rows[num_distinct - 1], row) != 0) rows[num_distinct++] = row;
    codes[row] = 2 * num_distinct - 1;  // The even codes are for the values in between.
  }
  rows.resize(num_distinct);
  ranked_ = take(build, rows, pool);
}

void OrderCoder::encode(const Vector& flat, uint64_t* codes) const {
  if (!ranked_) {
    visit_storage(flat.type().storage(), [&]<typename T>() {
      if constexpr (sizeof(T) <= sizeof(uint64_t))
        std::transform(flat.values<T>(), flat.values<T>() + flat.size(), codes,
                       [](T value) { return static_cast<uint64_t>(ordered_number(value)); });
    });
    return;
  }
  for (size_t row = 0; row < flat.size(); ++row) {
    size_t low = 0;
    size_t high = 2 * ranked_->size();
    while (low < high) {
      const size_t middle = (low + high) / 4;
      const int order = compare_rows(flat, row, *ranked_, middle);
      if (order >= 0) low = 2 * middle + (order > 0 ? 2 : 1);
      if (order <= 0) high = 2 * middle + (order < 0 ? 0 : 1);
    }
    codes[row] = low;
  }
}

void sort_by_code(std::span<CodedRow> rows, MemoryPool& pool) {
  const auto by_code = [](const CodedRow& left, const CodedRow& right) { return left.code < right.code; };
  if (std::is_sorted(rows.begin(), rows.end(), by_code)) return;
  radix_sort(rows, PoolArray<CodedRow>(pool, rows.size()).data());
}

}  // namespace quern
