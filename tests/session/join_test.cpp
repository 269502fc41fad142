// Every join type, over keys that lead to every kind of table, in memory and spilled, against a nested loop over
// Values.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "quern/exec/task.h"
#include "quern/expr/expr_factory.h"
#include "quern/expr/function_registry.h"
#include "quern/functions/builtins.h"

#include "quern/plan/join_nodes.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/source_nodes.h"

namespace quern {
namespace {

using Row = std::vector<Value>;
using Truth = std::optional<bool>;

/// Maps small numbers to the values of one type.
struct Domain {
  std::string name;
  std::function<Value(int64_t)> value;
  std::string table_kind;  // That one such key must lead to, for some seed.
};

Value float_value(int64_t number) {
  const double special[] = {0.0, -0.0, NAN, -NAN, -INFINITY};
  return Value::from_double(TypeId::kDouble, number < 5 ? special[number] : static_cast<double>(number - 9) / 2);
}

/// All of these have one hash.
Value colliding_value(int64_t number) {
  return Value::from_integer(TypeId::kHugeInt, int128_t{number + 1} << 64 | (0 - combine_hashes(number + 1, 0)));
}

Value list_value(int64_t number) {
  Row elements(number % 3, Value::varchar("an element that is long " + std::to_string(number / 3)));
  return Value::nested(Type::list(TypeId::kVarchar), std::move(elements));
}

const Domain kDomains[] = {
    {"small", [](int64_t n) { return Value::from_integer(TypeId::kSmallInt, n - 3); }, "direct array"},
    {"gapped", [](int64_t n) { return Value::bigint(n * 10'007); }, "bitmap"},
    {"sparse", [](int64_t n) { return Value::bigint(n << 36); }, "packed keys"},
    {"extreme", [](int64_t n) { return Value::bigint(n % 2 == 0 ? INT64_MIN + n / 2 : INT64_MAX - n / 2); },
     "hashed keys"},
    {"unsigned", [](int64_t n) { return Value::from_integer(TypeId::kUBigInt, n % 5 == 4 ? UINT64_MAX - n / 5 : n); },
     "hashed keys"},
    {"decimal", [](int64_t n) { return Value::from_integer(Type::decimal(30, 2), n - 4); }, "direct array"},
    {"colliding", colliding_value, "hashed keys"},
    {"float", float_value, "hashed keys"},
    {"text", [](int64_t n) { return Value::varchar(std::string(n % 3 * 7, 'x') + std::to_string(n)); }, "hashed keys"},
    {"interval",
     [](int64_t n) {
       return Value::from_interval({int32_t(n % 3), int32_t(n / 3 * 30), 0});
     },
     "hashed keys"},
    {"list", list_value, "hashed keys"},
};

enum Place : uint8_t { kId, kKey, kOtherKey, kLow, kHigh, kNumPlaces };

/// A comparison of a left column with a right one.
struct Term {
  Place left;
  Role role;
  Place right;

  Truth on(const Row& left_row, const Row& right_row) const {
    const int order = left_row[left].compare(right_row[right]);
    if (role == Role::kNotDistinct) return order == 0;
    if (left_row[left].is_null() || right_row[right].is_null()) return std::nullopt;
    if (order < 0) return role == Role::kLess || role == Role::kLessEqual || role == Role::kNotEqual;
    if (order > 0) return role == Role::kGreater || role == Role::kGreaterEqual || role == Role::kNotEqual;
    return role == Role::kEqual || role == Role::kLessEqual || role == Role::kGreaterEqual;
  }
};

/// Three-valued AND, or OR.
Truth combine(Truth first, Truth second, bool is_or) {
  if (first == is_or || second == is_or) return is_or;
  return first && second ? Truth(!is_or) : std::nullopt;
}

Truth combine(const std::vector<Term>& terms, const Row& left, const Row& right, bool is_or = false) {
  Truth truth = !is_or;
  for (const Term& term : terms) truth = combine(truth, term.on(left, right), is_or);
  return truth;
}

std::string text_of(const Row& row) {
  std::string text;
  for (const Value& value : row) text += value.to_string() + "|";
  return text;
}

class JoinTest : public testing::TestWithParam<Domain> {
 protected:
  JoinTest() { register_builtins(registry); }

  size_t pick(size_t count) { return random() % count; }
  Role pick_inequality() { return static_cast<Role>(static_cast<size_t>(Role::kLess) + pick(4)); }

  std::vector<Row> make_rows() {
    const size_t sizes[] = {0, 1, 2, 9, 20, 45};
    const size_t size = sizes[pick(std::size(sizes))];
    const size_t num_keys = pick(3) == 0 ? 2 : 12;
    const bool is_unique = pick(3) == 0;
    const bool has_nulls = pick(2) == 0;
    const auto value = [&](size_t number) {
      const Value made = GetParam().value(static_cast<int64_t>(number));
      return has_nulls && pick(7) == 0 ? Value::null(made.type()) : made;
    };
    std::vector<Row> rows;
    for (size_t i = 0; i < size; ++i) {
      rows.push_back({Value::bigint(static_cast<int64_t>(i)), value(is_unique ? i : pick(num_keys)), value(pick(3)),
                      value(pick(14)), value(pick(14))});
    }
    if (pick(2) == 0) std::shuffle(rows.begin(), rows.end(), random);
    return rows;
  }

  PlanPtr plan_of(const std::vector<Row>& rows) {
    Schema columns{ids.make(TypeId::kBigInt, "id")};
    while (columns.size() < kNumPlaces)
      columns.push_back(ids.make(GetParam().value(0).type(), "c" + std::to_string(columns.size())));
    std::vector<std::vector<ExprPtr>> cells(rows.size());
    for (size_t i = 0; i < rows.size(); ++i)
      std::transform(rows[i].begin(), rows[i].end(), std::back_inserter(cells[i]), make_constant);
    return make_values(columns, cells);
  }

  void make_inputs(uint64_t seed) {
    random.seed(seed);
    left = make_rows();
    right = make_rows();
    inputs = {plan_of(left), plan_of(right)};
    terms.clear();
    alternatives.clear();
    if (pick(4) != 0) terms.push_back({kKey, pick(3) == 0 ? Role::kNotDistinct : Role::kEqual, kKey});
    if (pick(4) == 0) terms.push_back({kOtherKey, pick(2) == 0 ? Role::kNotDistinct : Role::kEqual, kOtherKey});
  }

  bool matches(const Row& row, const Row& other) const {
    const auto holds = [&](const std::vector<Term>& some) { return combine(some, row, other) == true; };
    return holds(terms) && (alternatives.empty() || std::any_of(alternatives.begin(), alternatives.end(), holds));
  }

  std::vector<ExprPtr> exprs_of(const std::vector<Term>& some) const {
    std::vector<ExprPtr> exprs;
    for (const Term& term : some) {
      exprs.push_back(factory.call(
          term.role, {make_column(inputs[0]->output[term.left]), make_column(inputs[1]->output[term.right])}));
    }
    return exprs;
  }

  /// Only some columns are asked for, since what a join stores depends on that.
  void expect_rows(const PlanPtr& join, const std::vector<Row>& expected_rows) {
    SCOPED_TRACE(join->details().front());
    const size_t num_shown = pick(2) == 0 ? join->output.size() : 1 + pick(join->output.size());
    std::vector<Assignment> shown;
    for (size_t i = 0; i < num_shown; ++i) shown.push_back({join->output[i], make_column(join->output[i])});
    std::vector<std::string> expected;
    for (const Row& row : expected_rows) expected.push_back(text_of({row.begin(), row.begin() + num_shown}));

    std::sort(expected.begin(), expected.end());
    const PlanPtr plan = make_project(join, shown);
    // The last limit holds a few pages, so that some partitions stay.
    for (const size_t limit : {SIZE_MAX, size_t{0}, 4000 + pick(16'000)}) {
      SCOPED_TRACE(limit);
      const NodeProfile profile = expect_rows(plan, *join, limit, expected);
      saw_table_kind |= profile.counters.contains("build rows (" + GetParam().table_kind + ")");
      if (limit == SIZE_MAX) EXPECT_EQ(profile.spilled_bytes, 0);
      if (limit == 0 && right.size() > 1 && !terms.empty()) EXPECT_GT(profile.spilled_bytes, 0);
    }
  }

  NodeProfile expect_rows(const PlanPtr& plan, const PlanNode& join, size_t limit,
                          const std::vector<std::string>& expected) {
    Task task(plan,
              {.threads = 1 + pick(3),
               .batch_size = pick(2) == 0 ? 3U : 2048U,
               .morsel_size = 7,
               .operator_memory_limit = limit},
              scheduler, *pool);
    std::vector<std::string> actual;
    while (const std::optional<Batch> batch = task.next()) {
      for (size_t i = 0; i < batch->size; ++i) {
        Row row;
        for (const VectorPtr& column : batch->columns) row.push_back(column->value_at(i));
        actual.push_back(text_of(row));
      }
    }
    std::sort(actual.begin(), actual.end());
    EXPECT_EQ(actual, expected);
    return task.profile(join);
  }

  void expect_second_match_to_fail(const PlanPtr& join) {
    for (const size_t limit : {SIZE_MAX, size_t{0}, 4000 + pick(16'000)})
      EXPECT_THROW(expect_rows(join, *join, limit, {}), Error);
  }

  static Row joined(Row first, const Row& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  /// Nullopt if a single join must fail.
  std::optional<std::vector<Row>> nested_loop(JoinType type) const {
    const bool gives_pairs = type <= JoinType::kSingle;
    std::vector<Row> rows;
    std::vector<bool> is_matched(right.size());
    for (const Row& row : left) {
      size_t num_matches = 0;
      for (size_t i = 0; i < right.size(); ++i) {
        if (!matches(row, right[i])) continue;
        ++num_matches;
        is_matched[i] = true;
        if (gives_pairs) rows.push_back(joined(row, right[i]));
      }
      if (type == JoinType::kSingle && num_matches > 1) return std::nullopt;
      const bool pads = type == JoinType::kLeft || type == JoinType::kFull || type == JoinType::kSingle;
      if (pads && num_matches == 0) rows.push_back(joined(row, Row(kNumPlaces)));
      if (type == (num_matches > 0 ? JoinType::kSemi : JoinType::kAnti)) rows.push_back(row);
      if (type == JoinType::kMark) rows.push_back(joined(row, {Value::boolean(num_matches > 0)}));
    }
    for (size_t i = 0; i < right.size(); ++i) {
      if ((type == JoinType::kRight || type == JoinType::kFull) && !is_matched[i])
        rows.push_back(joined(Row(kNumPlaces), right[i]));
      if (type == (is_matched[i] ? JoinType::kRightSemi : JoinType::kRightAnti)) rows.push_back(right[i]);
    }
    return rows;
  }

  PlanPtr plan_join(JoinType type, ExprPtr membership = nullptr) {
    Join join;
    join.type = type;
    join.inputs = inputs;
    join.conditions = exprs_of(terms);
    std::vector<ExprPtr> either;
    for (const std::vector<Term>& alternative : alternatives) either.push_back(make_and(exprs_of(alternative)));
    if (!either.empty()) join.conditions.push_back(make_or(either));
    join.membership = std::move(membership);
    join.mark = ids.make(TypeId::kBoolean, "mark");
    return make_plan(std::move(join));
  }

  void add_residual_terms() {
    for (size_t count = pick(2) == 0 ? 0 : 1 + pick(3); count > 0; --count) {
      terms.push_back({pick(2) == 0 ? kLow : kHigh, pick(6) == 0 ? Role::kNotEqual : pick_inequality(),
                       pick(2) == 0 ? kLow : kHigh});
    }
    for (size_t count = pick(4) == 0 ? 2 + pick(2) : 0; count > 0; --count) {
      const auto place = [&] { return static_cast<Place>(kKey + pick(4)); };
      alternatives.push_back({{place(), pick(4) == 0 ? Role::kNotDistinct : Role::kEqual, place()}});
      if (pick(3) == 0) alternatives.back().push_back({place(), pick_inequality(), place()});
    }
  }

  MemoryPoolPtr pool = MemoryPool::make_root();
  FunctionRegistry registry;
  ExprFactory factory{registry, {}, *pool};
  Scheduler scheduler{3};
  ColumnIds ids;
  std::mt19937_64 random;
  std::vector<Row> left;
  std::vector<Row> right;
  std::vector<PlanPtr> inputs;
  std::vector<Term> terms;
  std::vector<std::vector<Term>> alternatives;  // If there are any, one must hold too.
  bool saw_table_kind = false;
};

TEST_P(JoinTest, EveryTypeMatchesANestedLoop) {
  for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    make_inputs(seed);
    add_residual_terms();
    const auto type = static_cast<JoinType>(seed % 10);
    if (const std::optional<std::vector<Row>> expected = nested_loop(type)) {
      expect_rows(plan_join(type), *expected);
    } else {
      expect_second_match_to_fail(plan_join(type));
    }
  }
  EXPECT_TRUE(saw_table_kind);
}

TEST_P(JoinTest, MembershipIsThreeValued) {
  for (uint64_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    make_inputs(seed);
    if (pick(2) == 0) terms.clear();
    if (pick(2) == 0) add_residual_terms();
    std::vector<Term> test{{kLow, pick(3) == 0 ? pick_inequality() : Role::kEqual, kLow}};
    if (pick(2) == 0) test.push_back({kOtherKey, Role::kEqual, kHigh});
    const bool is_or = pick(5) == 0;
    const JoinType type = seed % 2 == 0 ? JoinType::kMark : JoinType::kAnti;

    std::vector<Row> expected;
    for (const Row& row : left) {
      Truth mark = false;
      for (const Row& other : right) {
        if (matches(row, other)) mark = combine(mark, combine(test, row, other, is_or), true);
      }
      if (type == JoinType::kMark) expected.push_back(joined(row, {mark ? Value::boolean(*mark) : Value()}));
      if (type == JoinType::kAnti && mark == false) expected.push_back(row);
    }
    expect_rows(plan_join(type, is_or ? make_or(exprs_of(test)) : make_and(exprs_of(test))), expected);
  }
}

TEST_P(JoinTest, AsOfPicksTheNearestRow) {
  for (uint64_t seed = 0; seed < 50 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    make_inputs(seed);
    // Any of several equally near rows may be picked, so keep one of each.
    const auto is_lower = [](const Row& first, const Row& second) { return first[kLow].compare(second[kLow]) < 0; };
    const std::set<Row, decltype(is_lower)> distinct(right.begin(), right.end(), is_lower);
    right.assign(distinct.begin(), distinct.end());
    std::shuffle(right.begin(), right.end(), random);
    inputs[1] = plan_of(right);

    const Term inequality{kLow, pick_inequality(), kLow};
    const bool wants_highest = inequality.role >= Role::kGreater;
    AsOfJoin join;
    join.inputs = inputs;
    join.conditions = exprs_of(terms);
    join.inequality = exprs_of({inequality}).front();
    join.keeps_unmatched = seed % 2 == 0;
    join.keeps_unpicked = seed % 4 < 2;

    std::vector<Row> expected;
    std::set<const Row*> picked;
    for (const Row& row : left) {
      const Row* nearest = nullptr;
      for (const Row& other : distinct) {
        if (combine(terms, row, other) == true && inequality.on(row, other) == true && (wants_highest || !nearest))
          nearest = &other;
      }
      if (nearest || join.keeps_unmatched) expected.push_back(joined(row, nearest ? *nearest : Row(kNumPlaces)));
      picked.insert(nearest);
    }
    for (const Row& other : distinct) {
      if (join.keeps_unpicked && !picked.contains(&other)) expected.push_back(joined(Row(kNumPlaces), other));
    }
    expect_rows(make_plan(std::move(join)), expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Keys, JoinTest, testing::ValuesIn(kDomains), [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace quern
