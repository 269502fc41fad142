// The tested expression never falls as the column rises, so the ends of the range are found by trying values. That
// needs no second definition of what the functions mean.
#include "quern/optimizer/time_ranges.h"

#include <optional>

#include "quern/base/error.h"
#include "quern/expr/evaluator.h"
#include "quern/expr/row_errors.h"
#include "quern/expr/time_zone.h"
#include "quern/vector/calendar.h"
#include "quern/vector/value_text.h"
#include "quern/vector/vector_ops.h"

namespace quern::optimizer {
namespace {

/// Every type of time holds the days between these.
constexpr int64_t kFirstDay = days_from_civil({1700, 1, 1});
constexpr int64_t kLastDay = days_from_civil({2260, 1, 1});
constexpr size_t kMaxListSize = 8;

bool is_time(const Type& type) { return type == TypeId::kDate || type.is_timestamp(); }

bool rises_with_last_argument(const Expr& expr) {
  if (expr.kind != ExprKind::kCall || expr.args.empty()) return false;
  const Type& from = expr.args.back()->type;
  if (expr.role() == Role::kCast)
    return is_time(from) ? is_time(expr.type) : from.is_integer() && expr.type.is_integer();
  return expr.role() == Role::kPeriod && is_time(from) && (expr.args.size() == 1 || expr.args[0]->is_constant());
}

class RangeSearch {
 public:
  RangeSearch(const ExprPtr& tested, ExprPtr column, bool has_zone, const ExprFactory& factory)
      : column_(std::move(column)),
        factory_(factory),
        evaluator_({tested}, {column_->column}, factory.options(), factory.pool()),
        zone_(has_zone ? TimeZone::named(factory.options().time_zone) : TimeZone()),
        ticks_per_day_(column_->type == TypeId::kDate ? 1 : kSecondsPerDay * ticks_per_second(column_->type.id())) {}

  /// For `tested role constant`. Null if an end is not found.
  ExprPtr range_for(Role role, const Value& constant) {
    const int64_t infinity = column_->type == TypeId::kDate ? kInfiniteDate : kInfiniteTimestamp;
    Exprs ends;
    for (const bool is_lower : {true, false}) {
      const Role inclusive = is_lower ? Role::kGreaterEqual : Role::kLessEqual;
      const Role strict = is_lower ? Role::kGreater : Role::kLess;
      if (role == Role::kEqual || role == inclusive || role == strict) {
        const std::optional<int64_t> border = first_reaching(constant, (role == strict) == is_lower);
        if (!border) return nullptr;
        ends.push_back(compare(is_lower ? Role::kGreaterEqual : Role::kLess, *border));
      } else if (const int64_t end = is_lower ? -infinity : infinity; values_at({end})->value_at(0).is_null()) {
        ends.push_back(compare(strict, end));  // It has no year.
      }
    }
    return make_and(std::move(ends));
  }

 private:
  Value time_at(int64_t ticks) const { return Value::from_integer(column_->type, ticks); }
  ExprPtr compare(Role role, int64_t ticks) const {
    return factory_.call(role, {column_, make_constant(time_at(ticks))});
  }

  VectorPtr values_at(const std::vector<int64_t>& ticks) {
    std::vector<Value> times;
    times.reserve(ticks.size());
    for (const int64_t each : ticks) times.push_back(time_at(each));
    return evaluator_.evaluate({times.size(), {make_vector(column_->type, times, factory_.pool())}}).columns.front();
  }

  /// The first time whose value is at least `constant`, or above it.
  std::optional<int64_t> first_reaching(const Value& constant, bool must_exceed) {
    constexpr int kSteps = 8;
    int64_t below = kFirstDay * ticks_per_day_;
    int64_t reaching = kLastDay * ticks_per_day_;
    for (std::vector<int64_t> tried; int128_t{reaching} - below > 1; tried.clear()) {
      for (int step = 0; step <= kSteps; ++step)
        tried.push_back(static_cast<int64_t>(below + (int128_t{reaching} - below) * step / kSteps));
      const VectorPtr values = values_at(tried);
      size_t first = 0;
      for (; first < tried.size(); ++first) {
        const Value value = values->value_at(first);
        if (value.is_null()) return std::nullopt;
        if (value.compare(constant) >= (must_exceed ? 1 : 0)) break;
      }
      if (first == 0 || first == tried.size()) return std::nullopt;
      below = tried[first - 1];
      reaching = tried[first];
    }
    return is_clock_steady_near(floor_div(reaching, ticks_per_day_)) ? std::optional(reaching) : std::nullopt;
  }

  /// Where a zone sets its clocks back, the same day or hour can begin twice.
  bool is_clock_steady_near(int64_t day) const {
    constexpr int64_t kNearDays = 3;
    for (int64_t other = day - kNearDays; other <= day + kNearDays; ++other) {
      if (zone_.offset_at(other * kMicrosPerDay) != zone_.offset_at(day * kMicrosPerDay)) return false;
    }
    return true;
  }

  ExprPtr column_;
  const ExprFactory& factory_;
  Evaluator evaluator_;
  TimeZone zone_;
  int64_t ticks_per_day_;
};

}  // namespace

ExprPtr as_time_range(const Expr& predicate, const ExprFactory& factory) {
  const ExprPtr tested = tested_against_constants(predicate);
  if (!tested || tested->is_column() || predicate.role() == Role::kNotEqual || predicate.args.size() > kMaxListSize + 1)
    return nullptr;
  ExprPtr column = tested;
  bool has_zone = tested->type == TypeId::kTimestampTz;
  while (rises_with_last_argument(*column)) {
    column = ExprPtr(column->args.back());
    has_zone |= column->type == TypeId::kTimestampTz;
  }
  if (!column->is_column() || !is_time(column->type)) return nullptr;

  Role role = predicate.role() == Role::kIn ? Role::kEqual : predicate.role();
  if (predicate.args[0] != tested) role = mirrored(role);
  try {
    RangeSearch search(tested, column, has_zone, factory);
    Exprs ranges;
    for (const ExprPtr& arg : predicate.args) {
      if (arg == tested || arg->value.is_null()) continue;
      ranges.push_back(search.range_for(role, arg->value));
      if (!ranges.back()) return nullptr;
    }
    return make_or(std::move(ranges));
  } catch (const Error& error) {
    if (!is_row_error(error.code())) throw;
    return nullptr;  // No row may reach it.
  }
}

}  // namespace quern::optimizer
