// LIKE and the substring search against their definitions, on each target.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "quern/base/bits.h"
#include "quern/functions/operators/like_pattern.h"
#include "quern/memory/pool_array.h"
#include "support/simd_targets.h"

namespace quern {
namespace {

using Characters = std::vector<std::string_view>;

Characters random_characters(std::mt19937& random, const Characters& alphabet, size_t max_size) {
  Characters result(random() % (max_size + 1));
  for (std::string_view& character : result) character = alphabet[random() % alphabet.size()];
  return result;
}

std::string joined(const Characters& characters) {
  std::string text;
  for (const std::string_view character : characters) text += character;
  return text;
}

/// Tracks which prefixes of the text the pattern so far can match.
bool plain_like(const Characters& text, const Characters& pattern) {
  std::vector<char> reached(text.size() + 1);
  reached[0] = 1;
  for (const std::string_view symbol : pattern) {
    std::vector<char> next(reached.size());
    for (size_t i = 0; i < reached.size(); ++i) {
      const bool steps = i > 0 && reached[i - 1] && (symbol == "_" || symbol == text[i - 1]);
      next[i] = symbol == "%" ? reached[i] || (i > 0 && next[i - 1]) : steps;
    }
    reached = std::move(next);
  }
  return reached.back() != 0;
}

/// Only of the letters that the tests use.
Characters in_lower_case(Characters text) {
  std::ranges::replace(text, std::string_view("A"), std::string_view("a"));
  return text;
}

void check_random_patterns(LikeOptions options) {
  const MemoryPoolPtr pool = MemoryPool::make_root();
  const std::string_view zero("\0", 1);  // It differs from a space as A does from a.
  const std::string_view rare = options.is_for_ascii ? "c" : "é";
  std::mt19937 random(1);
  test::for_each_simd_target([&] {
    for (int round = 0; round < 300; ++round) {
      // Gaps hold letters too, so that a search past the end of a string finds matches that it must not count.
      std::vector<Characters> texts(1 + random() % 80);
      PoolArray<char> page(*pool);
      page.reserve(texts.size() * 400);
      PoolArray<StringRef> strings(*pool);
      for (Characters& text : texts) {
        text = random_characters(random, {"a", "a", "A", "b", " ", rare, zero}, random() % 4 == 0 ? 90 : 16);
        const std::string bytes = joined(text);
        const char* start = page.end();
        page.append(bytes);
        strings.push_back(StringRef(start, bytes.size()));
        page.append(joined(random_characters(random, {"a", "b"}, random() % 8 == 0 ? 100 : 4)));
      }
      if (round % 4 == 0) {
        std::reverse(texts.begin(), texts.end());
        std::reverse(strings.begin(), strings.end());
      }
      Characters pattern = round % 5 == 0
                               ? random_characters(random, {"a", "_", "_", "_", "_"}, 20)
                               : random_characters(random, {"a", "a", "b", " ", "é", zero, "%", "%", "_"}, 6);
      if (round % 2 == 0) pattern.insert(pattern.begin(), "%");
      if (round % 3 != 0) pattern.emplace_back("%");
      uint64_t passed[2];
      LikePattern(joined(pattern), "", options).test(strings.data(), strings.size(), passed);
      for (size_t i = 0; i < texts.size(); ++i) {
        const Characters text = options.ignores_case ? in_lower_case(texts[i]) : texts[i];
        ASSERT_EQ(matches_like_once(joined(text), joined(pattern)), bits::test(passed, i)) << joined(pattern);
        ASSERT_EQ(bits::test(passed, i), plain_like(text, pattern)) << joined(texts[i]) << " LIKE " << joined(pattern);
      }
    }
  });
}

TEST(Like, MatchesTheDefinitionWhereverStringsLie) {
  for (const bool ignores_case : {false, true}) {
    for (const bool is_for_ascii : {false, true}) check_random_patterns({ignores_case, is_for_ascii});
  }
}

}  // namespace
}  // namespace quern
