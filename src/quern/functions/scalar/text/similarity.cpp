// How alike two texts are, character by character.
#include <algorithm>
#include <numeric>

#include "quern/functions/scalar/family.h"
#include "quern/functions/scalar/row_access.h"
#include "quern/functions/scalar/text/padded_text.h"
#include "quern/functions/scalar/text/utf8.h"

namespace quern::scalar {
namespace {

using Characters = std::span<char32_t>;

/// The work of most measures is the product of the two lengths, and nothing can cancel it inside one row.
constexpr size_t kMaxPairs = size_t{1} << 30;

/// For each character, a bit for each of the first 64 places where a text has it.
class Places {
 public:
  void set_text(Characters text) {
    for (size_t i = 0; i < size_; ++i) table_[slot_of(codes_[i])] = 0;
    size_ = std::min(text.size(), codes_.size());
    for (size_t i = 0; i < size_; ++i) {
      codes_[i] = text[i];
      table_[slot_of(text[i])] |= uint64_t{1} << i;
    }
  }

  uint64_t of(char32_t code) const { return code < kNumOwn ? table_[code] : search(code); }

 private:
  /// The characters of up to two bytes, which cover most alphabets, have a slot of their own. The others share some.
  static constexpr char32_t kNumOwn = 0x800;
  static constexpr char32_t kNumShared = 128;

  static size_t slot_of(char32_t code) { return code < kNumOwn ? code : kNumOwn + code % kNumShared; }

  uint64_t search(char32_t code) const {
    uint64_t places = 0;
    bits::for_each(&table_[slot_of(code)], 64, [&](size_t i) { places |= uint64_t{codes_[i] == code} << i; });
    return places;
  }

  std::array<char32_t, 64> codes_{};
  size_t size_ = 0;
  std::array<uint64_t, kNumOwn + kNumShared> table_{};
};

struct Workspace {
  PoolArray<uint32_t> scratch;
  Places in_first;  // Only for the quadratic measures.
  Places in_later;

  /// Of the 64 characters of the first text from `begin` on.
  const Places& block_of(Characters first, size_t begin) {
    if (begin > 0) in_later.set_text(first.subspan(begin));
    return begin > 0 ? in_later : in_first;
  }
};

double hamming(Characters a, Characters b, Workspace& workspace) {
  if (a.size() != b.size())
    fail(ErrorCode::kInvalidInput, "hamming needs texts of one length, not of {} and {}", a.size(), b.size());
  return std::inner_product(a.begin(), a.end(), b.begin(), uint32_t{0}, std::plus(), std::not_equal_to());
}

/// Myers' method: 64 rows of a column of the table of distances are held as the bits of their rises and falls. Each
/// such band leaves the steps along its last row for the next.
double levenshtein(Characters a, Characters b, Workspace& workspace) {
  constexpr uint32_t kRise = 1;  // A fall is the next bit.
  workspace.scratch.assign(b.size(), kRise);
  uint32_t* const steps = workspace.scratch.data();
  size_t distance = b.size();
  for (size_t begin = 0; begin < a.size(); begin += 64) {
    const Places& places = workspace.block_of(a, begin);
    uint64_t rises = ~uint64_t{0};
    uint64_t falls = 0;
    for (size_t j = 0; j < b.size(); ++j) {
      const uint32_t above = steps[j];
      const uint64_t same = places.of(b[j]) | above >> 1;
      const uint64_t level = (((same & rises) + rises) ^ rises) | same | falls;
      const uint64_t rises_across = falls | ~(level | rises);
      const uint64_t falls_across = rises & level;
      steps[j] = static_cast<uint32_t>(rises_across >> 63 | falls_across >> 63 << 1);
      const uint64_t rises_above = rises_across << 1 | (above & kRise);
      rises = falls_across << 1 | above >> 1 | ~(level | rises_above);
      falls = rises_above & level;
    }
    const uint64_t rows = bits::low_mask(a.size() - begin);
    distance += std::popcount(rises & rows) - std::popcount(falls & rows);
  }
  return static_cast<double>(distance);
}

/// Keeps three rows of the table. A swap with edits between its two characters only pays if they are neighbours in one
/// of the texts, so for each column it is enough to remember the cell before its last match.
double damerau_levenshtein(Characters a, Characters b, Workspace& workspace) {
  PoolArray<uint32_t>& scratch = workspace.scratch;
  constexpr uint32_t kFar = UINT32_MAX / 2;
  const size_t width = b.size() + 1;
  scratch.assign(5 * width, kFar);
  uint32_t* before = scratch.data();
  uint32_t* above = before + width;
  uint32_t* row = above + width;
  uint32_t* swap_cost = row + width;  // With the last match of the column, and that match's row.
  uint32_t* swap_row = swap_cost + width;
  std::iota(row, row + width, 0);
  for (uint32_t i = 1; i <= a.size(); ++i) {
    std::tie(before, above, row) = std::tuple(above, row, before);
    row[0] = i;
    uint32_t last_match = 0;
    for (uint32_t j = 1; j < width; ++j) {
      const bool is_same = a[i - 1] == b[j - 1];
      uint32_t cost = std::min(above[j - 1] + (is_same ? 0 : 1), std::min(above[j], row[j - 1]) + 1);
      if (is_same) {
        last_match = j;
        if (j > 1) std::tie(swap_cost[j], swap_row[j]) = std::pair(above[j - 2], i);
      } else if (last_match > 0) {
        if (last_match == j - 1 && swap_row[j] != kFar) cost = std::min(cost, swap_cost[j] + i - swap_row[j]);
        if (i > 1 && a[i - 2] == b[j - 1]) cost = std::min(cost, before[last_match - 1] + j - last_match);
      }
      row[j] = cost;
    }
  }
  return row[b.size()];
}

double jaccard(Characters a, Characters b, Workspace& workspace) {
  PoolArray<uint32_t>& scratch = workspace.scratch;
  if (a.empty() || b.empty()) fail(ErrorCode::kInvalidInput, "jaccard needs texts that are not empty");
  constexpr uint32_t kInA = 1;
  constexpr uint32_t kInB = 2;
  scratch.clear();  // The characters beyond ASCII, with those marks in their low bits.
  const auto ascii_of = [&](Characters text, uint32_t mark) {
    uint64_t low = 0;
    uint64_t high = 0;
    char32_t all = 0;
    for (const char32_t code : text) {
      low |= uint64_t{code < 64} << code % 64;
      high |= uint64_t{code / 64 == 1} << code % 64;
      all |= code;
    }
    for (const char32_t code : all < 128 ? Characters() : text) {
      if (code >= 128) scratch.push_back(code << 2 | mark);
    }
    return uint128_t{high} << 64 | low;
  };
  const uint128_t in_a = ascii_of(a, kInA);
  const uint128_t in_b = ascii_of(b, kInB);
  int64_t num_shared = std::popcount(in_a & in_b);
  int64_t num_used = std::popcount(in_a | in_b);
  std::sort(scratch.begin(), scratch.end());
  for (size_t i = 0; i < scratch.size(); ++i) {
    const bool is_new = i == 0 || scratch[i] >> 2 != scratch[i - 1] >> 2;
    num_used += is_new ? 1 : 0;
    num_shared += !is_new && scratch[i] != scratch[i - 1] ? 1 : 0;
  }
  return static_cast<double>(num_shared) / static_cast<double>(num_used);
}

/// Each character of `b` is paired with the first free equal one of `a` within a reach.
struct Pairs {
  size_t count = 0;
  size_t num_out_of_order = 0;
};

/// Requires at most 64 characters in each.
Pairs pair_short(Characters a, Characters b, size_t reach, const Places& places) {
  uint64_t in_a = 0;
  uint64_t in_b = 0;
  uint64_t window = bits::low_mask(reach + 1);
  for (size_t j = 0; j < b.size(); ++j) {
    const uint64_t free = places.of(b[j]) & window & ~in_a;
    in_a |= free & (0 - free);
    in_b |= uint64_t{free != 0} << j;
    window = window << 1 | uint64_t{j < reach};
  }
  Pairs pairs{static_cast<size_t>(std::popcount(in_a))};
  for (; in_a != 0; in_a &= in_a - 1, in_b &= in_b - 1)
    pairs.num_out_of_order += a[std::countr_zero(in_a)] != b[std::countr_zero(in_b)] ? 1 : 0;
  return pairs;
}

/// Goes through `a` in blocks, since a character of `b` takes a place in a later one only if the earlier have none.
Pairs pair_long(Characters a, Characters b, size_t reach, Workspace& workspace) {
  PoolArray<uint32_t>& paired = workspace.scratch;
  paired.assign(b.size(), 0);  // Marks for `b`, and after them the paired characters of `a`.
  for (size_t begin = 0; begin < a.size(); begin += 64) {
    const Places& places = workspace.block_of(a, begin);
    uint64_t taken = 0;
    for (size_t j = begin - std::min(begin, reach); j < std::min(begin + 64 + reach, b.size()); ++j) {
      const uint64_t window = bits::low_mask(j + reach + 1 - begin) & ~bits::low_mask(j - std::min(j, begin + reach));
      const uint64_t free = places.of(b[j]) & window & ~taken & (uint64_t{paired[j]} - 1);
      taken |= free & (0 - free);
      paired[j] |= free != 0 ? 1 : 0;
    }
    bits::for_each(&taken, 64, [&](size_t i) { paired.push_back(a[begin + i]); });
  }
  Pairs pairs;
  for (size_t j = 0; j < b.size() && b.size() + pairs.count < paired.size(); ++j) {
    pairs.num_out_of_order += paired[j] & (b[j] != paired[b.size() + pairs.count] ? 1 : 0);
    pairs.count += paired[j];
  }
  return pairs;
}

double jaro(Characters a, Characters b, Workspace& workspace) {
  const size_t longest = std::max(a.size(), b.size());
  const size_t reach = std::max<size_t>(longest / 2, 1) - 1;
  const auto [count, num_out_of_order] =
      longest <= 64 ? pair_short(a, b, reach, workspace.in_first) : pair_long(a, b, reach, workspace);
  const auto share = [](size_t part, size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); };
  return count == 0
             ? 0
             : (share(count, a.size()) + share(count, b.size()) + share(count - num_out_of_order / 2, count)) / 3;
}

double jaro_winkler(Characters a, Characters b, Workspace& workspace) {
  constexpr ptrdiff_t kLongestPrefix = 4;
  const double similarity = jaro(a, b, workspace);
  const ptrdiff_t prefix =
      std::min(std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin(), kLongestPrefix);
  return similarity > 0.7 ? similarity + static_cast<double>(prefix) * 0.1 * (1 - similarity) : similarity;
}

struct Measure {
  std::string_view name;
  double (*compute)(Characters, Characters, Workspace&);
  TypeId type;
  bool is_quadratic;
  FunctionDoc doc;
};

constexpr Measure kMeasures[] = {
    {"levenshtein",
     levenshtein,
     TypeId::kBigInt,
     true,
     {"The fewest insertions, deletions and replacements that turn one text into another.",
      "levenshtein('kitten', 'sitting')", "3"}},
    {"damerau_levenshtein",
     damerau_levenshtein,
     TypeId::kBigInt,
     true,
     {"The same, where swapping neighbours is one step too.", "damerau_levenshtein('form', 'from')", "1"}},
    {"hamming",
     hamming,
     TypeId::kBigInt,
     false,
     {"At how many positions two texts of one length differ.", "hamming('karolin', 'kathrin')", "3"}},
    {"jaccard",
     jaccard,
     TypeId::kDouble,
     false,
     {"The share of their distinct characters that two texts have in common.", "jaccard('abc', 'bcd')", "0.5"}},
    {"jaro_similarity",
     jaro,
     TypeId::kDouble,
     true,
     {"The Jaro similarity, from 0 to 1.", "round(jaro_similarity('martha', 'marhta'), 3)", "0.944"}},
    {"jaro_winkler_similarity",
     jaro_winkler,
     TypeId::kDouble,
     true,
     {"The same with more weight on a common start.", "round(jaro_winkler_similarity('martha', 'marhta'), 3)",
      "0.961"}},
};

Characters decode(std::string_view text, PoolArray<char32_t>& codes) {
  codes.resize(text.size());
  if (is_ascii_text(text)) {  // The padding of both takes the excess of the last step.
    for (size_t done = 0; done < text.size(); done += 16) {
      char bytes[16];
      std::memcpy(bytes, text.data() + done, sizeof bytes);
      std::copy_n(bytes, sizeof bytes, codes.data() + done);
    }
    return {codes.data(), text.size()};
  }
  size_t count = 0;
  for_each_byte_in(kAnyLead, text, [&, to = codes.data()](size_t offset) {
    to[count++] = character_at(text.data() + offset);
    return true;
  });
  return {codes.data(), count};
}

template <typename Result>
VectorPtr measure_texts(const KernelInput& input) {
  const Measure& measure = entry_named(kMeasures, input.call.function->name);
  const Arguments args(input);
  PoolArray<char32_t> left(input.pool);
  PoolArray<char32_t> right(input.pool);
  Workspace workspace{PoolArray<uint32_t>(input.pool)};
  // Every measure is symmetric, and a constant is prepared once.
  const size_t first = args[1].is_constant() ? 1 : 0;
  Characters a;
  ColumnWriter<Result> result(input.pool, input.size);
  for (size_t row = 0; row < input.size; ++row) {
    if (args.has_null(row)) {
      result.add_null();
      continue;
    }
    if (a.empty() || !args[first].is_constant()) {
      a = decode(args.text(first, row), left);
      if (measure.is_quadratic) workspace.in_first.set_text(a);
    }
    const Characters b = decode(args.text(1 - first, row), right);
    if (measure.is_quadratic && a.size() * b.size() > kMaxPairs) {
      fail(ErrorCode::kOutOfRange, "{} takes no texts whose lengths, here {} and {}, multiply to more than {}",
           measure.name, a.size(), b.size(), kMaxPairs);
    }
    result.add(static_cast<Result>(measure.compute(a, b, workspace)));
  }
  return result.finish(input.type());
}

}  // namespace

void register_similarity(FunctionRegistry& registry) {
  Family family(registry, "Similarity of texts");
  for (const Measure& measure : kMeasures) {
    const bool is_count = measure.type == TypeId::kBigInt;
    family.add({measure.name}, measure.doc, {TypeId::kVarchar, TypeId::kVarchar}, measure.type,
               is_count ? stateless_kernel<measure_texts<int64_t>>() : stateless_kernel<measure_texts<double>>());
  }
  registry.add_alias("editdist3", "levenshtein");
  registry.add_alias("mismatches", "hamming");
}

}  // namespace quern::scalar
