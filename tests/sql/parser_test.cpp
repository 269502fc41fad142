#include "quern/sql/parser.h"

#include <gtest/gtest.h>

#include <random>

#include "quern/base/error.h"
#include "quern/sql/lexer.h"
#include "quern/sql/to_text.h"

namespace quern::sql {
namespace {

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long queries span lines.
constexpr std::string_view kQueries[] = {
    "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT DISTINCT ON (a) a, -b AS \"x y\" FROM c "
    "ORDER BY 1 DESC NULLS FIRST LIMIT 3 OFFSET ?",
    "SELECT t.* EXCLUDE (a) REPLACE (b + 1 AS b), COLUMNS('x'), l[1:2], l[::2], {'a': [1]}.a FROM t LEFT JOIN u USING "
    "(k), range(3) WITH ORDINALITY g(i) ASOF JOIN 'f.parquet' f ON f.t <= i",
    "SELECT sum(DISTINCT a ORDER BY b) FILTER (WHERE c) OVER (w ROWS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES) "
    "FROM t GROUP BY a, CUBE (b, (c, d)) HAVING a NOT BETWEEN 1 AND 2 WINDOW w AS (PARTITION BY a) QUALIFY true",
    "SELECT CASE a WHEN 1 THEN x::STRUCT(p INT[], q DECIMAL(9, 2)) END, [y FOR y IN l IF y > 0], INTERVAL (n) DAY, "
    "a > ALL (SELECT 1), NOT EXISTS (FROM t), a LIKE 'x' ESCAPE '!', trim(BOTH 'x' FROM s)",
    "FROM t PIVOT (sum(a) FOR b IN (1 AS one, 2)) p, m UNPIVOT (v FOR n IN (x, y)) USING SAMPLE 10% (system, 3)",
    "(VALUES (1, 'a') EXCEPT ALL TABLE t) INTERSECT (DESCRIBE u)",
};

// NOLINTEND(bugprone-suspicious-missing-comma)

std::string repeat(std::string_view text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

Error error_of(std::string_view text) {
  try {
    parse_statements(text);
  } catch (const Error& error) {
    return error;
  }
  return {ErrorCode::kInternal, "no error"};
}

TEST(Parser, TextReadsBackAsTheSameTree) {
  for (const std::string_view query : kQueries) {
    const std::string text = to_text(*parse_query(query));
    EXPECT_EQ(to_text(*parse_query(text)), text);
  }
}

TEST(Parser, JsonOperatorsBindTighterThanComparison) {
  EXPECT_EQ(to_text(*parse_expression("j->>'a' = 'x' AND j->'b'->>0 = 'y'")),
            "(((j ->> 'a') = 'x') AND (((j -> 'b') ->> 0) = 'y'))");
}

TEST(Parser, ErrorsPointAtTheirToken) {
  EXPECT_EQ(error_of("SELECT 1; SELECT 1 +* 2 3").sql_offset(), 22);
  EXPECT_EQ(error_of("SELECT 'abc").sql_offset(), 7);
  EXPECT_EQ(error_of("SELECT (1").sql_offset(), 9);
}

TEST(Parser, ParametersAreListedOnceForEachStatement) {
  const std::vector<StatementPtr> statements = parse_statements("SELECT ?, ?, $1; SELECT $Name, ?");
  EXPECT_EQ(statements[0]->parameters, (Names{"1", "2"}));
  EXPECT_EQ(statements[1]->parameters, (Names{"name", "1"}));
}

TEST(Parser, EveryKindOfNestingIsBounded) {
  constexpr size_t kCount = 10'000;
  const std::pair<std::string_view, std::string_view> kinds[] = {{"SELECT 1", " + 1"},
                                                                 {"SELECT ", "("},
                                                                 {"", "("},
                                                                 {"SELECT ", "NOT "},
                                                                 {"SELECT ", "- "},
                                                                 {"SELECT ", "f("},
                                                                 {"SELECT ", "["},
                                                                 {"SELECT a", ".b"},
                                                                 {"SELECT a", "[1]"},
                                                                 {"SELECT a", "::INT"},
                                                                 {"SELECT a::INT", "[]"},
                                                                 {"SELECT a::", "STRUCT(a "},
                                                                 {"SELECT ", "INTERVAL ("},
                                                                 {"SELECT ", "* EXCLUDE a."},
                                                                 {"SELECT ", "(SELECT "},
                                                                 {"FROM t", ", t"},
                                                                 {"FROM t", " JOIN t ON true"},
                                                                 {"FROM t", " JOIN t"},
                                                                 {"FROM ", "("},
                                                                 {"FROM t", " EXCEPT FROM t"},
                                                                 {"", "WITH a AS ("},
                                                                 {"", "EXPLAIN "},
                                                                 {"", "DESCRIBE "},
                                                                 {"FROM t GROUP BY ", "GROUPING SETS ("},
                                                                 {"FROM t", " PIVOT (f() FOR a)"}};
  for (const auto& [start, step] : kinds) {
    const std::string message = error_of(std::string(start) + repeat(step, kCount)).message();
    EXPECT_NE(message.find("levels deep"), std::string::npos) << step << ": " << message;
  }
}

TEST(Parser, LongListsAreFlat) {
  EXPECT_EQ(parse_expression("a" + repeat(" AND a", 5000))->args.size(), 5001);
  EXPECT_EQ(parse_expression("a IN (1" + repeat(", 1", 5000) + ")")->args.size(), 5002);
  EXPECT_EQ(std::get<SetOperation>(parse_query("FROM t" + repeat(" UNION ALL FROM t", 5000))->body).inputs.size(),
            5001);
}

TEST(Parser, DamagedQueriesGiveErrorsWithAPlace) {
  std::vector<std::vector<std::string_view>> queries;
  for (const std::string_view query : kQueries) {
    Lexer lexer(query);
    queries.emplace_back();
    for (Token token = lexer.next(); token.kind != TokenKind::kEnd; token = lexer.next())
      queries.back().push_back(query.substr(token.offset, token.length));
  }
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::vector<std::string_view> tokens = queries[random() % queries.size()];
    const std::vector<std::string_view>& donor = queries[random() % queries.size()];
    const size_t position = random() % tokens.size();
    tokens[position] = round % 3 == 0 ? "" : donor[random() % donor.size()];
    std::string text;
    for (const std::string_view token : tokens) text += std::string(token) + " ";
    const Error error = error_of(text);
    if (error.message() != "no error") EXPECT_LE(error.sql_offset().value_or(SIZE_MAX), text.size()) << text;
  }
}

TEST(Splitter, SemicolonsInStringsNamesAndCommentsDoNotSplit) {
  const SplitScript script = split_statements(R"(SELECT ';', ";", $$;$$, e'\';' /* ; /* ; */ ; */;; -- ;)"
                                              "\nSELECT 2; -- end");
  ASSERT_EQ(script.complete.size(), 2);
  EXPECT_EQ(script.complete[1], "SELECT 2");
  EXPECT_EQ(script.rest, "");
}

TEST(Splitter, UnfinishedTextIsTheRest) {
  EXPECT_EQ(split_statements("SELECT 1; SELECT 'a;").rest, "SELECT 'a;");
  EXPECT_EQ(split_statements("SELECT 1; /* a;").rest, "/* a;");
}

}  // namespace
}  // namespace quern::sql
