// Functions that sum up a list in one value. Any aggregate can, with each list as a group.
#include <algorithm>
#include <cmath>

#include "quern/base/text.h"
#include "quern/expr/accumulator.h"
#include "quern/functions/scalar/nested/lists.h"
#include "quern/vector/vector_ops.h"

namespace quern::scalar {
namespace {

/// The call's arguments are the lists, then the aggregate's other arguments, which are constants, then its name.
class AggregateKernel final : public ScalarKernel {
 public:
  AggregateKernel(std::shared_ptr<const AggregateFunction> function, EvalOptions options)
      : function_(std::move(function)), options_(std::move(options)) {}

  VectorPtr apply(const KernelInput& input) override {
    const Lists lists(input.args[0], input.pool, Lists::Layout::kDense);
    const std::unique_ptr<Accumulator> accumulator = function_->make_accumulator(options_, input.pool);
    accumulator->resize(input.size);
    if (lists.elements()->size() > 0) update(input, lists, *accumulator);
    VectorPtr results = accumulator->results(0, input.size);
    if (!lists.validity()) return results;
    PoolArray<uint32_t> rows(input.pool, input.size);
    for (uint32_t row = 0; row < input.size; ++row) rows[row] = lists.is_null(row) ? kNoRow : row;
    return take_or_null(results, rows, input.pool);
  }

 private:
  static void update(const KernelInput& input, const Lists& lists, Accumulator& accumulator) {
    constexpr size_t kShortestUsefulRun = 16;
    const PoolArray<uint32_t> owners = lists.owners(input.pool);
    PoolArray<uint32_t> run_ends(input.pool);
    for (size_t row = 0; row < input.size && owners.size() >= kShortestUsefulRun * input.size; ++row) {
      if (lists[row].size > 0) run_ends.push_back(lists[row].offset + lists[row].size);
    }
    std::vector<VectorPtr> args = {lists.elements()};
    for (size_t i = 1; i + 1 < input.args.size(); ++i)
      args.push_back(Vector::constant(input.call.args[i]->value, owners.size(), input.pool));
    accumulator.update({.ids = owners, .run_ends = run_ends}, args);
  }

  std::shared_ptr<const AggregateFunction> function_;
  EvalOptions options_;
};

ExprPtr call_aggregate(const CallRequest& request, const std::string& name, size_t first_extra) {
  const ExprPtr list = list_argument(request, 0);
  if (!list) return nullptr;
  if (request.factory.kind_of(name) != FunctionKind::kAggregate)
    fail(ErrorCode::kCatalog, "There is no aggregate function \"{}\"", name);
  std::vector<ExprPtr> args = {placeholder(list->type.element())};
  args.insert(args.end(), request.args.begin() + static_cast<ptrdiff_t>(first_extra), request.args.end());
  const Resolved<AggregateFunction> resolved = request.factory.aggregate(name, std::move(args));
  args = resolved.args;
  const auto is_constant = [](const ExprPtr& arg) { return arg->is_constant(); };
  if (args.empty() || !(args[0]->is_column() || args[0]->is_constant() || args[0]->role() == Role::kCast) ||
      !std::all_of(args.begin() + 1, args.end(), is_constant)) {
    fail(ErrorCode::kNotSupported,
         "{} of a list is not supported with these arguments: those after the list must be constants", name);
  }
  args[0] = request.factory.cast(list, Type::list(args[0]->type));
  args.push_back(make_constant(Value::varchar(name)));
  const auto make = [function = resolved.function](const Expr&, const EvalOptions& options) {
    return std::make_unique<AggregateKernel>(function, options);
  };
  ScalarFunction function{.name = "list_aggregate", .propagates_nulls = false, .make_kernel = make};
  return make_call(std::make_shared<const ScalarFunction>(std::move(function)), resolved.function->type,
                   std::move(args));
}

ExprPtr bind_aggregate(const CallRequest& request) {
  if (request.args.size() < 2) return nullptr;
  return call_aggregate(request, ascii_lower(required_constant(request, 1, TypeId::kVarchar).bytes()), 2);
}

ExprPtr bind_named_aggregate(const CallRequest& request) {
  return call_aggregate(request, std::string(request.name.substr(std::string_view("list_").size())), 1);
}

constexpr std::pair<std::string_view, FunctionDoc> kNamedAggregates[] = {
    {"list_sum", {"The sum of the elements.", "list_sum([1, 2, NULL])", "3"}},
    {"list_avg", {"Their mean.", "list_avg([1, 2])", "1.5"}},
    {"list_min", {"The smallest.", "list_min([2, 1])", "1"}},
    {"list_max", {"The largest.", "list_max([2, 1])", "2"}},
    {"list_count", {"The number that are not NULL.", "list_count([1, NULL])", "1"}},
    {"list_product", {"Their product.", "list_product([2, 3])", "6.0"}},
    {"list_median", {"Their median.", "list_median([1, 9, 2])", "2.0"}},
    {"list_mode", {"The most frequent.", "list_mode([1, 2, 2])", "2"}},
    {"list_first", {"The first.", "list_first([4, 5])", "4"}},
    {"list_last", {"The last.", "list_last([4, 5])", "5"}},
    {"list_any_value", {"The first that is not NULL.", "list_any_value([NULL, 5])", "5"}},
    {"list_bool_and", {"Whether all are true.", "list_bool_and([true, false])", "false"}},
    {"list_bool_or", {"Whether any is true.", "list_bool_or([true, false])", "true"}},
    {"list_bit_and", {"Their bitwise AND.", "list_bit_and([6, 3])", "2"}},
    {"list_bit_or", {"Their bitwise OR.", "list_bit_or([6, 3])", "7"}},
    {"list_bit_xor", {"Their bitwise XOR.", "list_bit_xor([6, 3])", "5"}},
    {"list_var_samp", {"Their sample variance.", "list_var_samp([1, 3])", "2.0"}},
    {"list_var_pop", {"Their population variance.", "list_var_pop([1, 3])", "1.0"}},
    {"list_stddev_samp", {"Their sample standard deviation.", "list_stddev_samp([1, 3, 5])", "2.0"}},
    {"list_stddev_pop", {"Their population standard deviation.", "list_stddev_pop([1, 3])", "1.0"}},
    {"list_mad", {"Their median absolute deviation.", "list_mad([1, 2, 4])", "1.0"}},
    {"list_entropy", {"Their entropy, in bits.", "list_entropy([1, 2])", "1.0"}},
    {"list_skewness", {"Their skewness.", "list_skewness([1, 2, 3])", "0.0"}},
    {"list_kurtosis", {"Their excess kurtosis.", "list_kurtosis([0, 1, 0, 1])", "-6.0"}},
    {"list_kurtosis_pop", {"The same of a population.", "list_kurtosis_pop([0, 1, 0, 1])", "-2.0"}},
    {"list_sem", {"The standard error of their mean.", "list_sem([0, 1, 0, 1])", "0.25"}},
    {"list_histogram", {"A map from each value to its count.", "list_histogram([1, 2, 2])", "{1=1, 2=2}"}},
    {"list_approx_count_distinct",
     {"An estimate of the number of distinct values.", "list_approx_count_distinct([1, 2, 2])", "2"}},
};

/// NULL for a list of only NULLs, and for an empty one unless kTakesEmpty.
template <bool kTakesEmpty>
VectorPtr join_texts(const KernelInput& input) {
  const Lists lists(input.args[0], input.pool);
  const DecodedVector separators(input.args[1], input.pool);
  const Vector& texts = *lists.elements();
  TextColumnWriter result(input.pool, input.size);
  for (size_t row = 0; row < input.size; ++row) {
    const std::string_view separator =
        separators.is_null(row) ? std::string_view() : separators.at<StringRef>(row).view();
    bool has_text = false;
    for (uint32_t element = lists[row].offset; element < lists[row].offset + lists[row].size; ++element) {
      if (texts.is_null(element)) continue;
      if (std::exchange(has_text, true) && !separator.empty()) append_padded(separator, result.text());
      append_padded(texts.values<StringRef>()[element].view(), result.text());
    }
    has_text || (kTakesEmpty && lists[row].size == 0 && !lists.is_null(row)) ? result.add_written() : result.add_null();
  }
  return result.finish(input.type());
}

template <bool kTakesEmpty>
ExprPtr bind_join(const CallRequest& request) {
  const ExprPtr list = list_argument(request, 0);
  if (!list) return nullptr;
  return bind_call(
      request, stateless_kernel<join_texts<kTakesEmpty>>(kTakesNullsAndCannotFail), TypeId::kVarchar,
      {request.factory.cast(list, Type::list(TypeId::kVarchar)), coerced_or(request, 1, Value::varchar(","))});
}

using Point = std::span<const double>;

/// Adds up term(i) in several running sums, which the compiler can keep in one SIMD register.
template <typename Term>
[[gnu::always_inline]] inline double sum_terms(size_t count, Term term) {
  constexpr size_t kLanes = 8;
  double sums[kLanes] = {};
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += term(i + lane);
  }
  double total = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  for (; i < count; ++i) total += term(i);
  return total;
}

[[gnu::always_inline]] inline double dot_product(Point a, Point b) {
  return sum_terms(a.size(), [&](size_t i) { return a[i] * b[i]; });
}

double cosine(Point a, Point b) {
  return std::clamp(dot_product(a, b) / std::sqrt(dot_product(a, a) * dot_product(b, b)), -1.0, 1.0);
}

double distance(Point a, Point b) {
  return std::sqrt(sum_terms(a.size(), [&](size_t i) { return (a[i] - b[i]) * (a[i] - b[i]); }));
}

struct Measure {
  std::string_view name;
  std::string_view alias;
  double (*compute)(Point, Point);
  bool needs_elements;
  FunctionDoc doc;
};

constexpr Measure kMeasures[] = {
    {"list_dot_product",
     "array_dot_product",
     dot_product,
     false,
     {"The dot product of two lists of numbers of one length.", "list_dot_product([1, 2], [3, 4])", "11.0"}},
    {"list_negative_dot_product",
     "array_negative_dot_product",
     [](Point a, Point b) { return -dot_product(a, b); },
     false,
     {"Its negative.", "list_negative_dot_product([1, 2], [3, 4])", "-11.0"}},
    {"list_distance",
     "array_distance",
     distance,
     false,
     {"The Euclidean distance between two such lists.", "list_distance([0, 0], [3, 4])", "5.0"}},
    {"list_cosine_similarity",
     "array_cosine_similarity",
     cosine,
     true,
     {"The cosine of the angle between them.", "list_cosine_similarity([1, 0], [2, 0])", "1.0"}},
    {"list_cosine_distance",
     "array_cosine_distance",
     [](Point a, Point b) { return 1 - cosine(a, b); },
     true,
     {"1 minus that cosine.", "list_cosine_distance([1, 0], [0, 2])", "1.0"}},
};

/// Nullopt if an element is NULL.
std::optional<Point> point_at(const Lists& lists, size_t row) {
  const Vector& numbers = *lists.elements();
  for (uint32_t i = 0; numbers.validity() != nullptr && i < lists[row].size; ++i) {
    if (numbers.is_null(lists[row].offset + i)) return std::nullopt;
  }
  return Point(numbers.values<double>() + lists[row].offset, lists[row].size);
}

VectorPtr measure_lists(const KernelInput& input) {
  const Measure& measure = entry_named(kMeasures, input.call.function->name);
  const Lists left(input.args[0], input.pool);
  const Lists right(input.args[1], input.pool);
  ColumnWriter<double> result(input.pool, input.size);
  for (size_t row = 0; row < input.size; ++row) {
    const bool is_null = left.is_null(row) || right.is_null(row);
    const std::optional<Point> a = point_at(left, row);
    const std::optional<Point> b = point_at(right, row);
    const bool fits = a && b && a->size() == b->size();
    if (!is_null && !fits)
      input.fail_row(row, {ErrorCode::kInvalidInput, a && b ? "Lists of different lengths" : "NULL element"});
    is_null || !fits || (measure.needs_elements && a->empty()) ? result.add_null()
                                                               : result.add(measure.compute(*a, *b));
  }
  return result.finish(input.type());
}

ExprPtr bind_measure(const CallRequest& request) {
  const Type type = Type::list(TypeId::kDouble);
  return bind_call(request, stateless_kernel<measure_lists>(), TypeId::kDouble,
                   {request.coerced(0, type), request.coerced(1, type)});
}

}  // namespace

void register_list_aggregates(FunctionRegistry& registry) {
  Family family(registry, "Aggregates of a list");
  family.add({"list_aggregate", "list_aggr", "array_aggregate", "array_aggr", "aggregate"},
             {"Runs the named aggregate function over the elements, with any further arguments.",
              "list_aggregate([1, 2, 3, 4], 'quantile_disc', 0.5)", "2"},
             bind_aggregate);
  for (const auto& [name, doc] : kNamedAggregates) family.add({name}, doc, bind_named_aggregate);
  family.add({"array_to_string"},
             {"The elements that are not NULL as text, with a separator between them.",
              "array_to_string([1, NULL, 2], '-')", "1-2"},
             bind_join<true>);
  family.add({"list_string_agg"},
             {"The same, but NULL for an empty list. The separator is a comma by default.",
              "list_string_agg(['a', 'b'])", "a,b"},
             bind_join<false>);
  for (const Measure& measure : kMeasures) family.add({measure.name, measure.alias}, measure.doc, bind_measure);
  registry.add_alias("list_inner_product", "list_dot_product");
  registry.add_alias("array_inner_product", "list_dot_product");
  registry.add_alias("list_negative_inner_product", "list_negative_dot_product");
  registry.add_alias("array_negative_inner_product", "list_negative_dot_product");
}

}  // namespace quern::scalar
