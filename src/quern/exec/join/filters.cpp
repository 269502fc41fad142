#include "quern/exec/join/filters.h"

#include "quern/exec/join/set_filler.h"
#include "quern/expr/evaluator.h"
#include "quern/expr/row_errors.h"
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

/// Makes the filters on keys, with one pass over the rows for all of them.
class KeyFilters {
 public:
  KeyFilters(JoinFilterInput input, size_t threads) : input_(input), num_rows_(input.kept.size()) {
    for (const SpilledBatches& rows : input.written) num_rows_ += rows.num_rows();
    if (num_rows_ > JoinSteps::kJobRows || !input.written.empty()) threads_ = threads;
  }

  size_t num_rows() const { return num_rows_; }

  void add(const JoinFilterSpec& spec, MemoryPool& pool) {
    const RowColumnFacts& facts = input_.kept.facts(spec.key.column);
    const bool passes_null = spec.key.nulls_match && facts.has_nulls;
    const std::optional<ValueRange> range = facts.bounds ? range_in_type(spec.type, *facts.bounds) : ValueRange{};
    if (!facts.has_values || !range) {
      if (!passes_null) publish(spec, make_empty_filter());
      return;
    }
    const KeyEncoder::Key key{facts, false};
    const Wanted wanted{spec, *range, passes_null, KeyEncoder({&key, 1}, kMaxKeyRange)};
    if (!add_bitmap(wanted, pool) && !add_bloom(wanted, pool) && facts.bounds)
      publish(spec, make_range_filter(spec.type, *range, passes_null));
  }

  static void add_steps(const std::shared_ptr<KeyFilters>& filters, JoinSteps& steps) {
    if (!filters->fillers_.empty()) {
      for (const Filler& filler : filters->fillers_) filler.set->start(steps);
      steps.for_each_stretch(filters->input_.kept.size(), [filters](size_t begin, size_t end, MemoryPool& pool) {
        for (const Filler& filler : filters->fillers_) {
          const auto encode = [&](size_t first, size_t count, MemoryPool&) {
            return filler.encode(filters->input_.kept.read(filler.column, first, count, pool), pool);
          };
          filler.set->add(begin, end, encode, pool);
        }
      });
      for (const SpilledBatches& rows : filters->input_.written) {
        steps.for_each_job(rows.num_blocks(), [filters, &rows](size_t block, const OperatorContext& context) {
          const Batch batch = rows.read(block, context.pool);
          for (const Filler& filler : filters->fillers_)
            filler.set->add(filler.encode(batch.columns[filler.column], context.pool), context.pool);
        });
      }
      for (const Filler& filler : filters->fillers_) SetFiller::finish(filler.set, steps);
    }
    steps.then([filters](MemoryPool&) {
      for (const auto& publish_one : filters->publishers_) publish_one();
    });
  }

 private:
  struct Wanted {
    const JoinFilterSpec& spec;
    ValueRange range;
    bool passes_null;
    KeyEncoder encoder;

    size_t num_tests() const {
      return static_cast<size_t>(std::min<double>(spec.num_probe_rows.value_or(0), UINT32_MAX));
    }
  };

  struct Filler {
    size_t column;
    KeyEncoder encoder;
    std::shared_ptr<SetFiller> set;

    PoolArray<uint64_t> encode(const VectorPtr& keys, MemoryPool& pool) const {
      PoolArray<uint64_t> words(pool, keys->size());
      encoder.encode({keys->size(), {keys}}, words.data(), pool);
      return words;
    }
  };

  bool take_bytes(size_t bytes) {
    if (bytes > input_.max_bytes) return false;
    input_.max_bytes -= bytes;
    return true;
  }

  void add_filler(const Wanted& wanted, KeySet& set) {
    fillers_.push_back({wanted.spec.key.column, wanted.encoder, std::make_shared<SetFiller>(set, num_rows_, threads_)});
  }

  bool add_bitmap(const Wanted& wanted, MemoryPool& pool) {
    const uint64_t range = wanted.encoder.range();
    const bool is_made = input_.bitmap != nullptr && !wanted.passes_null;
    if (!KeyBitmap::suits(range, num_rows_, wanted.num_tests()) || (!is_made && !take_bytes(range / 8))) return false;
    const auto bitmap = std::make_shared<KeyBitmap>(is_made ? *input_.bitmap : KeyBitmap(range, pool));
    if (!is_made) add_filler(wanted, *bitmap);
    publishers_.emplace_back([this, wanted, bitmap, range] {
      const auto& [spec, values, passes_null, encoder] = wanted;
      const bool is_full = range <= num_rows_ && bits::count(bitmap->words(), range) == range;
      publish(spec, is_full ? make_range_filter(spec.type, values, passes_null)
                            : std::make_shared<BitmapFilter>(values, passes_null, encoder, bitmap,
                                                             *input_.kept.facts(spec.key.column).bounds));
    });
    return true;
  }

  bool add_bloom(const Wanted& wanted, MemoryPool& pool) {
    const JoinFilterSpec& spec = wanted.spec;
    // A Bloom filter over nearly as many rows as it will test, or more than fit the cache, costs more than it saves.
    const size_t max_rows =
        spec.num_probe_rows ? std::clamp(wanted.num_tests() / 2, JoinSteps::kJobRows, kMaxBloomRows) : kMaxBloomRows;
    if (num_rows_ > max_rows) return false;
    if (!wanted.encoder.is_packed() && spec.type != input_.kept.columns()[spec.key.column].type) return false;
    size_t num_keys = num_rows_;  // With room for half of them, it still drops most rows.
    if (!take_bytes(KeyBloom::bytes_for(num_keys)) && !take_bytes(KeyBloom::bytes_for(num_keys /= 2))) return false;
    const auto bloom = std::make_shared<KeyBloom>(wanted.encoder.range(), num_keys, pool);
    add_filler(wanted, *bloom);
    publishers_.emplace_back([wanted, bloom] {
      const ValueRange range = wanted.encoder.is_packed() ? wanted.range : ValueRange{};
      publish(wanted.spec, std::make_shared<KeySetFilter<KeyBloom>>(range, wanted.passes_null, wanted.encoder, bloom));
    });
    return true;
  }

  JoinFilterInput input_;
  size_t num_rows_;
  size_t threads_ = 1;
  std::vector<Filler> fillers_;
  std::vector<std::function<void()>> publishers_;
};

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
    if (!is_row_error(error.code())) throw;
    return;
  }
  if (loosest.is_null()) return publish(spec, make_empty_filter());
  ValueRange range;
  (bound.is_upper() ? range.min : range.max) = std::move(loosest);
  (bound.is_upper() ? range.includes_min : range.includes_max) = !bound.is_strict();
  publish(spec, make_range_filter(spec.type, std::move(range), false));
}

}  // namespace

void publish_join_filters(std::span<const JoinFilterSpec> specs, JoinFilterInput input, const EvalOptions& options,
                          JoinSteps& steps, MemoryPool& pool) {
  const auto keys = std::make_shared<KeyFilters>(input, steps.threads());
  for (const JoinFilterSpec& spec : specs) {
    if (spec.target.expired()) continue;
    if (keys->num_rows() == 0) {
      publish(spec, make_empty_filter());
    } else if (!spec.bound) {
      keys->add(spec, pool);
    } else if (input.written.empty()) {
      publish_bound_filter(spec, input.kept, options, pool);
    }
  }
  KeyFilters::add_steps(keys, steps);
}

}  // namespace quern
