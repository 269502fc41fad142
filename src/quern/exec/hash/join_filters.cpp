#include "quern/exec/hash/join_filters.h"

#include "quern/expr/evaluator.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kMaxBloomRows = size_t{1} << 24;

/// Passes the values whose words are in a KeyBitmap or a KeyBloom.
template <typename Set>
class KeySetFilter : public ColumnFilter {
 public:
  KeySetFilter(ValueRange range, bool passes_null, KeyEncoder encoder, std::shared_ptr<const Set> set)
      : ColumnFilter(std::move(range), passes_null), encoder_(std::move(encoder)), set_(std::move(set)) {}

 protected:
  const Set& set() const { return *set_; }

  void test_values(const Vector& flat, uint64_t* passed, MemoryPool& pool) const final {
    const MutableVectorPtr key = flat.share_as(flat.type());
    key->set_validity({});
    PoolArray<uint64_t> words(pool);
    uint64_t origin = 0;
    const uint64_t* values = encoder_.encode_loosely({flat.size(), {key}}, words, origin, pool);
    set_->test(values, flat.size(), origin, passed);
  }

 private:
  KeyEncoder encoder_;
  std::shared_ptr<const Set> set_;
};

class BitmapFilter final : public KeySetFilter<KeyBitmap> {
 public:
  BitmapFilter(ValueRange range, bool passes_null, KeyEncoder encoder, std::shared_ptr<const KeyBitmap> set,
               Bounds bounds)
      : KeySetFilter(std::move(range), passes_null, std::move(encoder), std::move(set)), bounds_(bounds) {}

  bool may_pass_between(const Value& min, const Value& max) const override {
    if (min.type().storage() == Storage::kUInt128) return true;
    const auto word_of = [&](const Value& value) {
      return static_cast<uint64_t>(std::clamp<int128_t>(value.as<int128_t>(), bounds_.min, bounds_.max) - bounds_.min);
    };
    return set().has_any(word_of(min), word_of(max));
  }

 private:
  Bounds bounds_;
};

/// The part of `bounds` that the type can hold, or nullopt if there is none.
std::optional<ValueRange> range_in_type(const Type& type, Bounds bounds) {
  visit_integer_storage(type.storage(), [&]<typename T>() {
    if constexpr (std::is_unsigned_v<T> || sizeof(T) < sizeof(int64_t)) {
      bounds.min = std::max<int64_t>(bounds.min, std::numeric_limits<T>::min());
    }
    if constexpr (sizeof(T) < sizeof(int64_t))
      bounds.max = std::min<int64_t>(bounds.max, std::numeric_limits<T>::max());
  });
  if (bounds.min > bounds.max) return std::nullopt;
  return ValueRange{Value::from_integer(type, bounds.min), Value::from_integer(type, bounds.max)};
}

void publish(const JoinFilterSpec& spec, ColumnFilterPtr filter) {
  if (const auto target = spec.target.lock()) target->publish(std::move(filter));
}

template <typename Set>
void fill_set(const std::shared_ptr<Set>& set, const KeyEncoder& encoder, const JoinRows& rows, size_t column,
              JoinSteps& steps) {
  const bool is_shared = steps.is_shared(rows.size());
  steps.for_each_chunk(rows.size(), [=, &rows](size_t begin, size_t count, MemoryPool& pool) {
    PoolArray<uint64_t> words(pool, count);
    encoder.encode({count, {rows.read(column, begin, count, pool)}}, words.data(), pool);
    set->add(words, is_shared);
  });
}

void publish_key_filter(const JoinFilterSpec& spec, const JoinRows& rows, const KeyBitmap* own_bitmap, JoinSteps& steps,
                        MemoryPool& pool) {
  const RowColumnFacts& facts = rows.facts(spec.key.column);
  const bool passes_null = spec.key.nulls_match && facts.has_nulls;
  const std::optional<ValueRange> range = facts.bounds ? range_in_type(spec.type, *facts.bounds) : ValueRange{};
  if (!facts.has_values || !range) {
    if (!passes_null) publish(spec, make_empty_filter(spec.type));
    return;
  }
  const KeyEncoder::Key key{facts, false};
  const KeyEncoder encoder({&key, 1}, kMaxKeyRange);
  const auto num_tests = static_cast<size_t>(std::min<double>(spec.num_probe_rows.value_or(0), UINT32_MAX));
  // A Bloom filter over more rows than it will test, or than fit the cache, costs more than it saves.
  const size_t max_bloom_rows =
      spec.num_probe_rows ? std::clamp(num_tests, JoinSteps::kJobRows, kMaxBloomRows) : kMaxBloomRows;
  if (KeyBitmap::suits(encoder.range(), rows.size(), num_tests)) {
    const bool is_made = own_bitmap != nullptr && !passes_null;
    const auto bitmap = std::make_shared<KeyBitmap>(is_made ? *own_bitmap : KeyBitmap(encoder.range(), pool));
    if (!is_made) fill_set(bitmap, encoder, rows, spec.key.column, steps);
    steps.then([=, &spec, bounds = *facts.bounds, num_rows = rows.size()](MemoryPool&) {
      const bool is_full =
          bitmap->range() <= num_rows && bits::count(bitmap->words(), bitmap->range()) == bitmap->range();
      publish(spec, is_full ? make_range_filter(spec.type, *range, passes_null)
                            : std::make_shared<BitmapFilter>(*range, passes_null, encoder, bitmap, bounds));
    });
  } else if (rows.size() <= max_bloom_rows &&
             (encoder.is_packed() || spec.type == rows.columns()[spec.key.column].type)) {
    const auto bloom = std::make_shared<KeyBloom>(encoder.range(), rows.size(), pool);
    fill_set(bloom, encoder, rows, spec.key.column, steps);
    steps.then([=, &spec](MemoryPool&) {
      publish(spec, std::make_shared<KeySetFilter<KeyBloom>>(encoder.is_packed() ? *range : ValueRange{}, passes_null,
                                                             encoder, bloom));
    });
  } else if (facts.bounds) {
    publish(spec, make_range_filter(spec.type, *range, passes_null));
  }
}

/// The value of the bound's build operand that lets the most probe rows match; NULL if it has none.
Value loosest_operand(const JoinBound& bound, const JoinRows& rows, const EvalOptions& options, MemoryPool& pool) {
  const int sign = bound.is_upper() ? -1 : 1;
  Evaluator evaluator({bound.build}, rows.columns(), options, pool);
  const VectorPtr values =
      flatten(evaluator.evaluate(rows.read_for(*bound.build, 0, rows.size(), pool)).columns.front(), pool);
  std::optional<size_t> best;
  for (size_t row = 0; row < values->size(); ++row) {
    if (!values->is_null(row) && (!best || sign * compare_rows(*values, row, *values, *best) > 0)) best = row;
  }
  return best ? values->value_at(*best) : Value::null(values->type());
}

void publish_bound_filter(const JoinFilterSpec& spec, const JoinRows& rows, const EvalOptions& options,
                          MemoryPool& pool) {
  if (rows.size() > JoinSteps::kJobRows) return;  // So many rows seldom leave much out.
  const JoinBound& bound = *spec.bound;
  Value loosest;
  try {
    loosest = loosest_operand(bound, rows, options, pool);
  } catch (const Error& error) {
    if (!is_row_error(error)) throw;
    return;
  }
  if (loosest.is_null()) return publish(spec, make_empty_filter(spec.type));
  ValueRange range;
  (bound.is_upper() ? range.min : range.max) = std::move(loosest);
  (bound.is_upper() ? range.includes_min : range.includes_max) = !bound.is_strict();
  publish(spec, make_range_filter(spec.type, std::move(range), false));
}

}  // namespace

void publish_join_filter(const JoinFilterSpec& spec, const JoinRows& rows, const KeyBitmap* own_bitmap,
                         const EvalOptions& options, JoinSteps& steps, MemoryPool& pool) {
  if (spec.target.expired()) return;
  if (rows.size() == 0) return publish(spec, make_empty_filter(spec.type));
  if (spec.bound) return publish_bound_filter(spec, rows, options, pool);
  publish_key_filter(spec, rows, own_bitmap, steps, pool);
}

}  // namespace quern
