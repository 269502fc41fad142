#include "quern/exec/operators/values.h"

#include <algorithm>

#include "quern/exec/operators/numbered_source.h"
#include "quern/expr/evaluator.h"
#include "quern/vector/vector_builder.h"

namespace quern {
namespace {

class ValuesSource final : public NumberedSourceFactory {
 public:
  explicit ValuesSource(const Values& values) : values_(values) {}

 private:
  size_t plan_morsels(const OperatorContext& context) override {
    return ceil_div(values_.rows.size(), context.options.morsel_size);
  }

  MorselBatches open(size_t morsel, const OperatorContext& context) override {
    const size_t begin = morsel * context.options.morsel_size;
    const size_t end = std::min(values_.rows.size(), begin + context.options.morsel_size);
    return [this, &context, next = begin, end]() mutable -> std::optional<Batch> {
      if (next == end) return std::nullopt;
      Batch batch{std::min(end - next, context.options.batch_size), {}};
      for (size_t column = 0; column < values_.columns.size(); ++column)
        batch.columns.push_back(read(column, next, batch.size, context));
      next += batch.size;
      return batch;
    };
  }

  VectorPtr read(size_t column, size_t begin, size_t count, const OperatorContext& context) const {
    VectorBuilder builder(values_.columns[column].type, context.pool, count);
    for (size_t row = begin; row < begin + count; ++row) {
      const ExprPtr& cell = values_.rows[row][column];
      if (cell->is_constant()) {
        builder.append(cell->value);
      } else {
        builder.append(Evaluator({cell}, {}, context.options.eval, context.pool).evaluate({.size = 1}).columns[0]);
      }
    }
    return builder.finish();
  }

  const Values& values_;
};

}  // namespace

Stream lower_values(const Values& values, const Demand& demand, Lowering& lowering) {
  return Stream::from(values, std::make_shared<ValuesSource>(values), values.columns);
}

}  // namespace quern
