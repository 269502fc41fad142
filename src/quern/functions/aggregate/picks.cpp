// Aggregates that pick one of their rows: by its value, by another value or by its position.
#include "quern/expr/state/best_row.h"
#include "quern/expr/state/columns.h"
#include "quern/expr/state/order_images.h"
#include "quern/functions/aggregate/binding.h"
#include "quern/functions/aggregate/totals.h"
#include "quern/vector/extremes.h"
#include "quern/vector/vector_ops.h"

namespace quern::aggregates {
namespace {

/// The least or greatest number of each group. Its state is its result.
template <typename Image>
class NumberExtreme final : public Accumulator {
 public:
  NumberExtreme(Type type, bool is_max, MemoryPool& pool)
      : type_(std::move(type)), is_max_(is_max), pool_(pool), best_(pool), presence_(pool) {}

  void resize(size_t num_groups) override {
    best_.resize(num_groups, std::numeric_limits<Image>::max());
    presence_.resize(num_groups);
  }
  void clear() override {
    best_.clear();
    presence_.clear();
  }

  void update(const RowGroups& groups, Columns args) override {
    if (groups.run_ends.size() == 1 && keep_extreme_of_lanes(groups, load(args[0]))) return;
    const VectorPtr flat = flatten(args[0], pool_);
    presence_.note(groups, flat);
    keep_least(groups, images_with_null_last<Image>(*flat, is_max_, pool_).data());
  }
  void merge(const RowGroups& groups, Columns states) override { update(groups, states); }

  std::vector<VectorPtr> states(size_t begin, size_t count) override { return {results(begin, count)}; }
  VectorPtr results(size_t begin, size_t count) override {
    MutableVectorPtr result = from_order_images(type_, std::span(best_.data() + begin, count), is_max_, pool_);
    result->set_validity(presence_.validity(begin, count));
    return result;
  }
  std::vector<Type> state_types() const override { return {type_}; }
  bool allows_many_readers() const override { return true; }

 private:
  /// For one group of plain integers, whose images are the values or their complements. False for any others.
  bool keep_extreme_of_lanes(const RowGroups& groups, const VectorPtr& values) {
    const Vector& lanes = values->encoding() == Encoding::kNarrow ? *values->base() : *values;
    const auto keep = [&]<typename T>(const T* numbers) {
      T min = std::numeric_limits<T>::max();
      T max = std::numeric_limits<T>::min();
      extend_extremes(numbers, lanes.validity(), lanes.size(), min, max);
      if (min <= max) best_[groups.ids[0]] = std::min<Image>(best_[groups.ids[0]], is_max_ ? ~max : min);
      presence_.note(groups, values);
      return true;
    };
    if (!lanes.is_flat()) return false;
    if (lanes.type().storage() == Storage::kInt32) return keep(lanes.values<int32_t>());
    return lanes.type().storage() == Storage::kInt64 && keep(lanes.values<int64_t>());
  }

  void keep_least(const RowGroups& groups, const Image* images) {
    constexpr size_t kLongRun = 16;
    constexpr size_t kFewGroups = 256;
    Image* best = best_.data();
    const uint32_t* ids = groups.ids.data();
    if (!groups.run_ends.empty() && groups.run_ends.size() * kLongRun <= groups.size()) {
      groups.for_each_run([&](uint32_t group, size_t begin, size_t end) {
        Image least = best[group];
        if constexpr (std::is_same_v<Image, int64_t>) {
          if (end - begin >= 8 * kLongRun)
            return extend_extremes(images + begin, nullptr, end - begin, best[group], least);
        }
        for (size_t row = begin; row < end; ++row) least = std::min(least, images[row]);
        best[group] = least;
      });
    } else if (best_.size() <= kFewGroups) {  // A new record is rare, and without stores no row waits for another.
      for (size_t row = 0, size = groups.size(); row < size; ++row) {
        if (images[row] < best[ids[row]]) best[ids[row]] = images[row];
      }
    } else {
      groups.for_each_row(best_, [images](Image& least, size_t row) { least = std::min(least, images[row]); });
    }
  }

  Type type_;
  bool is_max_;
  MemoryPool& pool_;
  PoolArray<Image> best_;
  Presence presence_;
};

/// The least or greatest value of any type.
class ValueExtreme final : public BestRow {
 public:
  ValueExtreme(const Type& type, bool is_max, MemoryPool& pool)
      : BestRow({type}, {{.descending = is_max}}, false, pool) {}

  void update(const RowGroups& groups, Columns args) override { offer_unless_null(args[0], groups, args); }
  bool allows_many_readers() const override { return true; }
};

/// The first argument where the second is least or greatest.
class ArgExtreme final : public BestRow {
 public:
  ArgExtreme(const Type& value, const Type& key, bool is_max, bool keeps_null, MemoryPool& pool)
      : BestRow({key, value}, {{.descending = is_max}}, false, pool), keeps_null_(keeps_null) {}

  void update(const RowGroups& groups, Columns args) override {
    const VectorPtr row[] = {args[1], args[0]};
    without_nulls(Columns(row).first(keeps_null_ ? 1 : 2), groups, row, pool(),
                  [this](const RowGroups& kept, Columns rows) { offer(kept, rows); });
  }
  bool allows_many_readers() const override { return true; }

 private:
  bool keeps_null_;
};

/// The value of the first or last row. Its state is that value, then unless NULLs are skipped, a BOOLEAN that is NULL
/// for an empty group.
class ByPosition final : public Accumulator {
 public:
  ByPosition(Type type, Reads reads, bool skips_nulls, MemoryPool& pool)
      : reads_(reads), skips_nulls_(skips_nulls), pool_(pool), values_(std::move(type), pool), has_row_(pool) {}

  void resize(size_t num_groups) override {
    values_.resize(num_groups);
    has_row_.resize(num_groups, 0);
  }
  void clear() override {
    values_.clear();
    has_row_.clear();
    num_with_row_ = 0;
  }
  void update(const RowGroups& groups, Columns args) override {
    offer(groups, args[0], skips_nulls_ ? args[0] : nullptr);
  }
  void merge(const RowGroups& groups, Columns states) override { offer(groups, states[0], states.back()); }

  std::vector<VectorPtr> states(size_t begin, size_t count) override {
    if (skips_nulls_) return {results(begin, count)};
    return {results(begin, count), make_presence(has_row_.data() + begin, count, pool_)};
  }
  VectorPtr results(size_t begin, size_t count) override { return values_.read(begin, count); }
  std::vector<Type> state_types() const override {
    return skips_nulls_ ? std::vector{values_.type()} : std::vector<Type>{values_.type(), TypeId::kBoolean};
  }
  bool allows_many_readers() const override { return true; }
  Reads reads() const override { return reads_; }

 private:
  /// Skips the rows in which `tested`, if given, is NULL.
  void offer(const RowGroups& groups, const VectorPtr& values, const VectorPtr& tested) {
    if (reads_ == Reads::kFirstRow && num_with_row_ == has_row_.size()) return;
    PoolArray<uint32_t> rows = tested ? rows_with_values(tested, pool_) : all_rows(groups.size(), pool_);
    if (groups.run_ends.size() == 1 && !rows.empty())
      rows.assign(1, uint32_t{reads_ == Reads::kLastRow ? rows.back() : rows[0]});
    if (reads_ == Reads::kLastRow) std::reverse(rows.begin(), rows.end());
    drop_repeated_groups(rows, groups);
    PoolArray<uint32_t> slots(pool_, rows.size());
    uint8_t* has_row = has_row_.data();
    size_t count = 0;
    if (reads_ == Reads::kLastRow) {  // The mark lasts only for this call.
      for (const uint32_t row : rows) has_row[groups.ids[row]] = 0;
    }
    for (const uint32_t row : rows) {
      const uint32_t group = groups.ids[row];
      rows[count] = row;
      slots[count] = group;
      count += 1 - std::exchange(has_row[group], 1);
    }
    num_with_row_ += count;
    values_.assign({slots.data(), count}, values, {rows.data(), count});
  }

  /// A row in the group of the one before would only wait for that one's mark.
  static void drop_repeated_groups(PoolArray<uint32_t>& rows, const RowGroups& groups) {
    size_t count = 0;
    uint32_t last_group = UINT32_MAX;
    for (const uint32_t row : rows) {
      rows[count] = row;
      count += std::exchange(last_group, groups.ids[row]) != groups.ids[row] ? 1 : 0;
    }
    rows.resize(count);
  }

  Reads reads_;
  bool skips_nulls_;
  MemoryPool& pool_;
  ValueSlots values_;
  PoolArray<uint8_t> has_row_;
  size_t num_with_row_ = 0;  // Meaningful for the first row only.
};

Bound bind_extreme(const CallRequest& request, ExprPtr arg, bool is_max) {
  if (!arg) return {};
  const Type type = arg->type;
  return bind_call(request, {std::move(arg)}, type,
                   has_order_image(type)                ? maker<NumberExtreme<int64_t>>(type, is_max)
                   : type.storage() == Storage::kInt128 ? maker<NumberExtreme<int128_t>>(type, is_max)
                                                        : maker<ValueExtreme>(type, is_max),
                   {.role = is_max ? AggregateRole::kMax : AggregateRole::kMin, .ignores_duplicates = true});
}

AggregateBinder extreme(bool is_max) {
  return [is_max](const CallRequest& request) -> Bound {
    if (request.args.size() == 2) return bind_top_values(request, is_max);
    if (request.args.size() != 1) return {};
    return bind_extreme(request, request.args[0], is_max);
  };
}

AggregateBinder boolean_extreme(bool is_max) {
  return [is_max](const CallRequest& request) {
    return bind_extreme(request, request.coerced(0, TypeId::kBoolean), is_max);
  };
}

AggregateBinder arg_extreme(bool is_max, bool keeps_null) {
  return [=](const CallRequest& request) -> Bound {
    if (request.args.size() == 3 && !keeps_null) return bind_top_values(request, is_max);
    if (request.args.size() != 2) return {};
    return bind_call(request, request.args, request.type(0),
                     maker<ArgExtreme>(request.type(0), request.type(1), is_max, keeps_null),
                     {.ignores_duplicates = true, .ignores_nulls = !keeps_null});
  };
}

AggregateBinder by_position(Accumulator::Reads reads, bool skips_nulls) {
  return [=](const CallRequest& request) -> Bound {
    if (request.args.size() != 1) return {};
    return bind_call(request, request.args, request.type(0), maker<ByPosition>(request.type(0), reads, skips_nulls),
                     {.role = skips_nulls ? AggregateRole::kAnyValue : AggregateRole::kOther,
                      .depends_on_order = true,
                      .ignores_duplicates = reads == Accumulator::Reads::kFirstRow,
                      .ignores_nulls = skips_nulls});
  };
}

}  // namespace

void register_picks(FunctionRegistry& registry) {
  using Reads = Accumulator::Reads;
  registry.add_aggregate(
      "min", {"The least value; min(x, n) lists the n least.", "min(x) FROM (VALUES (2), (1), (3)) t(x)", "1"},
      extreme(false));
  registry.add_aggregate(
      "max", {"The greatest value; max(x, n) lists the n greatest.", "max(x) FROM (VALUES (2), (3), (1)) t(x)", "3"},
      extreme(true));
  registry.add_aggregate("bool_and", {"Whether all values are true.", "bool_and(x > 0) FROM range(3) t(x)", "false"},
                         boolean_extreme(false));
  registry.add_alias("every", "bool_and");
  registry.add_aggregate("bool_or", {"Whether any value is true.", "bool_or(x > 0) FROM range(3) t(x)", "true"},
                         boolean_extreme(true));

  registry.add_aggregate("arg_min",
                         {"The first argument where the second is least. Rows with a NULL in either are skipped.",
                          "arg_min(x, y) FROM (VALUES ('a', 2), ('b', 1)) t(x, y)", "b"},
                         arg_extreme(false, false));
  registry.add_alias("argmin", "arg_min");
  registry.add_alias("min_by", "arg_min");
  registry.add_aggregate("arg_max",
                         {"The first argument where the second is greatest. Rows with a NULL in either are skipped.",
                          "arg_max(x, y) FROM (VALUES ('a', 2), ('b', 1)) t(x, y)", "a"},
                         arg_extreme(true, false));
  registry.add_alias("argmax", "arg_max");
  registry.add_alias("max_by", "arg_max");
  registry.add_aggregate("arg_min_null",
                         {"As arg_min, but the first argument may be NULL.",
                          "arg_min_null(x, y) IS NULL FROM (VALUES ('a', 2), (NULL, 1)) t(x, y)", "true"},
                         arg_extreme(false, true));
  registry.add_aggregate("arg_max_null",
                         {"As arg_max, but the first argument may be NULL.",
                          "arg_max_null(x, y) IS NULL FROM (VALUES ('a', 1), (NULL, 2)) t(x, y)", "true"},
                         arg_extreme(true, true));

  registry.add_aggregate(
      "any_value",
      {"Some value that is not NULL; with ORDER BY, the first.", "any_value(x) FROM (VALUES (NULL), (7)) t(x)", "7"},
      by_position(Reads::kFirstRow, true));
  registry.add_aggregate("first",
                         {"The first value, even if it is NULL.", "first(x ORDER BY x DESC) FROM range(3) t(x)", "2"},
                         by_position(Reads::kFirstRow, false));
  registry.add_alias("arbitrary", "first");
  registry.add_aggregate("last", {"The last value, even if it is NULL.", "last(x) FROM range(3) t(x)", "2"},
                         by_position(Reads::kLastRow, false));
}

}  // namespace quern::aggregates
