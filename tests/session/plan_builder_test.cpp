// Plans that a host builds give the rows that their SQL would, or a clear error.
#include "quern/plan/plan_builder.h"

#include <gtest/gtest.h>

#include "quern/exec/task.h"
#include "quern/expr/evaluator.h"
#include "quern/expr/function_registry.h"
#include "quern/functions/builtins.h"
#include "quern/optimizer/optimizer.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/set_nodes.h"
#include "quern/plan/validate.h"
#include "session/expect_error.h"

namespace quern {
namespace {

class Plans : public testing::Test {
 protected:
  Plans() { register_builtins(functions); }

  PlanBuilder sales() {
    return PlanBuilder::values(context, {{"shop", TypeId::kInteger}, {"amount", TypeId::kInteger}},
                               {{1, 10}, {2, 5}, {1, 30}, {3, Value()}});
  }
  PlanBuilder shops() {
    return PlanBuilder::values(context, {{"id", TypeId::kBigInt}, {"city", TypeId::kVarchar}},
                               {{1, "Oslo"}, {2, "Lima"}});
  }

  std::string rows_of(const PlanPtr& plan) {
    std::string text;
    Task task(plan, {.threads = 2}, scheduler, *pool);
    while (const std::optional<Batch> batch = task.next()) {
      for (size_t row = 0; row < batch->size; ++row) {
        for (const VectorPtr& column : batch->columns) text += column->value_at(row).to_string() + " ";
        text.back() = ';';
      }
    }
    return text;
  }

  void expect_rows(const PlanBuilder& builder, const std::string& expected) {
    EXPECT_EQ(rows_of(builder.plan()), expected);
    const PlanPtr optimized = optimize(builder.plan(), context.ids, context.factory);
    validate(*optimized);
    EXPECT_EQ(rows_of(optimized), expected);
  }

  const MemoryPoolPtr pool = MemoryPool::make_root();
  FunctionRegistry functions;
  PlanContext context{functions, *pool};
  Scheduler scheduler{2};
};

TEST_F(Plans, EachStepGivesItsRows) {
  expect_rows(
      sales()
          .join(JoinType::kLeft, shops(), col("shop") == col("id") && col("amount") > 5)
          .aggregate({"city"}, {{"n", "count_star"}, {"large", "sum", {col("amount")}, false, col("amount") > 10}})
          .sort({{col("city")}}),
      "Oslo 2 30;NULL 2 NULL;");
  expect_rows(sales().join(JoinType::kMark, shops(), col("shop") == col("id")).filter(!col("mark")), "3 NULL false;");
  expect_rows(sales()
                  .window({col("shop")}, {{col("amount")}}, {{"place", "rank"}, {"total", "sum", {col("amount")}}})
                  .top_n({{col("total"), true}}, 2),
              "1 30 2 40;1 10 1 10;");
  expect_rows(
      sales().limit(1, 1).unnest("each", call("list_value", {col("shop"), 7})).project({{"x", col("each") * 2}}),
      "4;14;");
  expect_rows(
      sales().limit(1).union_all(shops().project({{"id", col("id")}, {"half", case_when({col("id") == 1, 0.5})}})),
      "1 10.0;1 0.5;2 NULL;");
}

TEST_F(Plans, MistakesAreNamed) {
  expect_error([&] { sales().filter(col("amuont") > 1); }, "amount");
  expect_error([&] { sales().filter(col("amount")); }, "not BOOLEAN");
  expect_error([&] { sales().join(JoinType::kInner, sales(), col("shop") == 1); }, "several columns");
  expect_error([&] { sales().unnest("x", col("shop")); }, "not a list");
  const PlanBuilder same = sales();
  expect_error([&] { same.join(JoinType::kInner, same, Value::boolean(true)).plan(); }, "both sides");
  const ExprPtr foreign = (col("id") == 1).resolve(shops().columns(), context.factory);
  expect_error([&] { validate(*make_filter(same.plan(), foreign)); },
               "Filter is not valid: no input gives the column \"id\"");
  expect_error(
      [&] {
        validate(*make_union_all({same.plan(), shops().plan()}, same.columns()));
      },
      "is INTEGER but is given BIGINT");
}

TEST_F(Plans, FollowTheirDialect) {
  context.factory = context.factory.in_dialect(Dialect::kPresto);
  expect_rows(sales().filter(col("shop") == 2).project({{"half", col("amount") / 2}}), "2;");
  expect_error([&] { sales().project({{"one", call("list_value", {1})}}); }, "does not exist in the presto dialect");

  context.factory = context.factory.in_dialect(Dialect::kSpark);
  const PlanBuilder totals = sales().aggregate({"shop"}, {{"total", "sum", {col("amount")}},
                                                          {"mean", "avg", {cast(col("amount"), Type::decimal(4, 1))}},
                                                          {"all", "collect_set", {col("amount") * 0}}});
  EXPECT_EQ(totals.columns()[1].type, TypeId::kBigInt);
  expect_rows(totals.window({}, {{col("shop")}}, {{"place", "row_number"}}).sort({{col("place")}}),
              "1 40 20.00000 [0] 1;2 5 5.00000 [0] 2;3 NULL NULL [] 3;");
}

TEST_F(Plans, RefuseAFormulaWhereOnlyAnAggregateFits) {
  context.factory = context.factory.in_dialect(Dialect::kSpark);
  const std::vector<Measure> measures = {{"all", "collect_set", {col("amount")}}};
  expect_error([&] { sales().partial_aggregate({"shop"}, measures); }, "partial_aggregate takes no measure");
  expect_error([&] { sales().streaming_aggregate({"shop"}, measures); }, "streaming_aggregate takes no measure");
}

TEST_F(Plans, GiveAHostThePartsOfAPack) {
  const ExprFactory spark = context.factory.in_dialect(Dialect::kSpark);
  const ExprPtr number = make_column(context.ids.make(TypeId::kDouble, "x"));
  const Batch batch{1, {Vector::constant(Value::from_double(TypeId::kDouble, -2.7), 1, *pool)}};
  Evaluator evaluator({spark.cast(number, TypeId::kInteger), spark.call("ln", {number})}, {number->column}, {}, *pool);
  const Batch result = evaluator.evaluate(batch);
  EXPECT_EQ(result.columns[0]->value_at(0), Value::integer(-2));
  EXPECT_TRUE(result.columns[1]->value_at(0).is_null());
  EXPECT_EQ(spark.aggregate("sum", {number}).function->role, AggregateRole::kSum);
  expect_error([&] { spark.aggregate("collect_set", {number}); }, "bind_measure");
}

}  // namespace
}  // namespace quern
