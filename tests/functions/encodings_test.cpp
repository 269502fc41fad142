// Every registered function must give the same values and errors on a batch in any encoding as on one flat row at a
// time. QUERN_SEED and QUERN_ROUNDS vary and lengthen the run, and QUERN_FUNCTION narrows it to one name.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "functions/expression_generator.h"
#include "quern/expr/evaluator.h"
#include "quern/functions/builtins.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

using Values = std::vector<Value>;

uint64_t number_from_environment(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : fallback;
}

class Preloaded final : public LazyLoader {
 public:
  explicit Preloaded(VectorPtr values) : values_(std::move(values)) {}
  VectorPtr load() override { return values_; }

 private:
  VectorPtr values_;
};

/// What a vector claims about its values must hold, since later kernels rely on it.
void expect_true_claims(const Vector& vector, const Value& value) {
  if (value.is_null()) return;
  if (vector.bounds()) {
    EXPECT_TRUE(ExactRange(vector.bounds()->min, vector.bounds()->max).contains(value.as<int128_t>()))
        << "false bounds";
  }
  if (vector.is_ascii()) EXPECT_TRUE(std::ranges::all_of(value.bytes(), isascii)) << "false claim of ASCII";
}

class Encodings : public ::testing::Test {
 protected:
  static constexpr size_t kMemoryLimit = 32 << 20;  // Some functions make as much as a number asks for.

  Encodings() { register_builtins(registry); }

  /// `distinct` has the values that `picks` choose from.
  struct Input {
    Type type;
    Values distinct;
    std::vector<uint32_t> picks;
  };

  Input make_input(const Type& type, size_t size) {
    Input input{type};
    const bool extremes = sample.one_in(3);
    const bool has_nulls = sample.one_in(2);
    for (size_t count = 1 + sample.below(6); count > 0; --count) {
      input.distinct.push_back(has_nulls && sample.one_in(4) ? Value::null(type) : sample.value(type, extremes));
    }
    const size_t num_used = 1 + sample.below(input.distinct.size());
    while (input.picks.size() < size) input.picks.push_back(sample.below(num_used));
    return input;
  }

  /// Sometimes with its bounds and ASCII-ness unknown, and with garbage behind its NULLs.
  VectorPtr make_flat(const Type& type, const Values& values) {
    const MutableVectorPtr flat = make_vector(type, values, *pool)->share_as(type);
    if (sample.one_in(2)) return flat;
    flat->set_bounds(std::nullopt);
    flat->set_ascii(false);
    const size_t width = type.is_stored_as_integer() ? storage_width(type.storage()) : 0;
    for (size_t row = 0; row < values.size() && width > 0; ++row) {
      if (values[row].is_null()) std::memset(flat->mutable_values<uint8_t>() + row * width, 0x80, width);
    }
    return flat;
  }

  VectorPtr encode(const Input& input) {
    const size_t size = input.picks.size();
    if (sample.one_in(5)) return Vector::lazy(input.type, size, std::make_shared<Preloaded>(encode_loaded(input)));
    return encode_loaded(input);
  }

  VectorPtr encode_loaded(const Input& input) {
    const size_t size = input.picks.size();
    if (std::ranges::count(input.picks, 0) == size && sample.one_in(2))
      return Vector::constant(input.distinct[0], size, *pool);
    const VectorPtr entries = make_flat(input.type, input.distinct);
    if (sample.one_in(3)) {
      Buffer indices = Buffer::of<uint32_t>(size, *pool);
      std::ranges::copy(input.picks, indices.as<uint32_t>());
      return Vector::dictionary(entries, std::move(indices), size);
    }
    if (input.type.storage() == Storage::kInt128 && measure_bounds(entries) && !sample.one_in(3)) {
      Values small;
      for (const Value& value : input.distinct) {
        small.push_back(value.is_null() ? Value::null(TypeId::kBigInt) : Value::bigint(value.as<int64_t>()));
      }
      return Vector::narrow(input.type, take(make_flat(TypeId::kBigInt, small), input.picks, *pool));
    }
    return take(entries, input.picks, *pool);
  }

  /// Nullopt for the error of a row.
  std::optional<Values> evaluate(Evaluator& evaluator, const Batch& batch) {
    try {
      const VectorPtr result = load(evaluator.evaluate(batch).columns[0]);
      Values values;
      for (size_t row = 0; row < batch.size; ++row)
        expect_true_claims(*result, values.emplace_back(result->value_at(row)));
      return values;
    } catch (const Error& error) {
      if (!is_row_error(error.code())) throw;
      return std::nullopt;
    }
  }

  void compare(const ExprPtr& expr) {
    const Schema schema = generator.schema_of(*expr);
    const auto size = sample.pick<size_t>({2, 5, 9, 70});
    std::vector<Input> inputs;
    Batch batch{size};
    for (const Column& column : schema)
      batch.columns.push_back(encode(inputs.emplace_back(make_input(column.type, size))));

    Evaluator plain({expr}, schema, options, *pool);
    Evaluator tried({make_expr({.kind = ExprKind::kTry, .type = expr->type, .args = {expr}})}, schema, options, *pool);
    const std::optional<Values> values = evaluate(tried, batch);
    ASSERT_TRUE(values) << "TRY let an error through";
    bool any_failed = false;
    for (size_t row = 0; row < size; ++row) {
      Batch single{1};
      for (const Input& input : inputs)
        single.columns.push_back(make_flat(input.type, {input.distinct[input.picks[row]]}));
      const std::optional<Values> wanted = evaluate(plain, single);
      any_failed |= !wanted;
      ASSERT_TRUE(wanted || expr->can_fail) << "failed, though it claims it cannot, on " << describe(schema, single);
      const Value& value = (*values)[row];
      ASSERT_TRUE(value.type() == expr->type && value.compare(wanted ? wanted->front() : Value::null(expr->type)) == 0)
          << value.to_string() << " instead of " << (wanted ? wanted->front().to_string() : "an error") << " on "
          << describe(schema, single);
    }
    ASSERT_EQ(evaluate(plain, batch).has_value(), !any_failed);
    if (expr->type == TypeId::kBoolean && !any_failed) compare_as_predicate(expr, schema, batch, *values);
  }

  void compare_as_predicate(const ExprPtr& expr, const Schema& schema, const Batch& batch, const Values& values) {
    uint64_t passed[2];
    for (const bool wanted : {true, false}) {
      Predicate(wanted ? expr : factory.call("not", {expr}), schema, options, *pool).test(batch, passed);
      for (size_t row = 0; row < batch.size; ++row)
        ASSERT_EQ(bits::test(passed, row), values[row] == Value::boolean(wanted));
    }
  }

  static std::string describe(const Schema& schema, const Batch& row) {
    std::string text;
    for (size_t i = 0; i < schema.size(); ++i) {
      text += fmt::format("{} {} = {}; ", schema[i].name, schema[i].type.to_string(),
                          row.columns[i]->value_at(0).to_string());
    }
    return text;
  }

  /// Returns whether there was an expression.
  bool check(const ExprPtr& expr) {
    if (!expr) return false;
    SCOPED_TRACE(to_string(*expr));
    try {
      compare(expr);
    } catch (const Error& error) {
      EXPECT_TRUE(error.code() == ErrorCode::kOutOfMemory || error.code() == ErrorCode::kNotSupported) << error.what();
    }
    return true;
  }

  MemoryPoolPtr pool = MemoryPool::make_root(kMemoryLimit);
  EvalOptions options{.time_zone = "America/New_York"};
  FunctionRegistry registry;
  ExprFactory factory{registry, options, *pool};
  test::SampleValues sample{number_from_environment("QUERN_SEED", 1)};
  test::ExpressionGenerator generator{factory, sample};
};

TEST_F(Encodings, DoNotChangeAnyResult) {
  const char* only = std::getenv("QUERN_FUNCTION");
  std::set<std::string> tried;
  std::set<std::string> reached;
  for (uint64_t round = number_from_environment("QUERN_ROUNDS", 3); round > 0; --round) {
    for (const FunctionEntry& function : registry.entries()) {
      if (function.kind() != FunctionKind::kScalar || (only != nullptr && function.name != only)) continue;
      tried.insert(function.name);
      if (check(generator.call(function))) reached.insert(function.name);
      check(generator.special_form());
    }
  }
  for (const std::string& name : tried) {
    if (!reached.contains(name)) std::printf("Not reached: %s\n", name.c_str());
  }
  // The others are volatile, take no arguments, or need constants of a special form.
  EXPECT_GE(reached.size(), tried.size() * 9 / 10);
}

}  // namespace
}  // namespace quern
