// The kernels of joins, group-bys and sorts. Their bytes are those of the values that they read.
#include <functional>
#include <string>
#include <vector>

#include "measure.h"
#include "quern/exec/hash/group_table.h"
#include "quern/exec/join/buckets.h"
#include "quern/exec/sort/radix_sort.h"
#include "quern/expr/function_registry.h"
#include "quern/functions/builtins.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_ops.h"

namespace quern::bench {
namespace {

constexpr size_t kStreamRows = 1 << 21;  // So that large tables are not met in cache.

enum class Keys : uint8_t { kDense, kSparse, kDoubles, kShortText, kLongText };

Value make_key(Keys kind, uint64_t number) {
  if (kind == Keys::kDense) return Value::bigint(static_cast<int64_t>(number));
  if (kind == Keys::kSparse) return Value::bigint(static_cast<int64_t>(hash_word(number) >> 1));
  if (kind == Keys::kDoubles) return Value::from_double(TypeId::kDouble, static_cast<double>(number) / 100);
  return Value::varchar((kind == Keys::kLongText ? "https://example.org/articles/" : "item ") + std::to_string(number));
}

/// Batches of values that are drawn from so many distinct ones.
std::vector<VectorPtr> make_batches(Keys kind, size_t num_rows, size_t num_distinct) {
  std::vector<VectorPtr> batches;
  std::vector<Value> values;
  for (const uint64_t number : random_numbers<uint64_t>(num_rows, num_distinct)) {
    values.push_back(make_key(kind, number));
    if (values.size() < kBatchRows) continue;
    batches.push_back(make_vector(values.front().type(), values, pool()));
    values.clear();
  }
  return batches;
}

size_t bytes_of(const std::vector<VectorPtr>& batches) {
  const Value first = batches.front()->value_at(0);
  return batches.size() * kBatchRows * (first.type() == TypeId::kVarchar ? first.bytes().size() : 8);
}

void hash(benchmark::State& state, Keys kind) {
  const std::vector<VectorPtr> batches = make_batches(kind, kBatchRows, 1'000'000);
  PoolArray<uint64_t> hashes(pool(), kBatchRows);
  measure(state, kBatchRows, bytes_of(batches), [&] { hash_rows(batches.front(), hashes.data(), pool()); });
}
BENCHMARK_CAPTURE(hash, integers, Keys::kSparse);
BENCHMARK_CAPTURE(hash, short_text, Keys::kShortText);
BENCHMARK_CAPTURE(hash, long_text, Keys::kLongText);

void find_groups(benchmark::State& state, Keys kind) {
  const std::vector<VectorPtr> batches = make_batches(kind, kStreamRows, state.range(0));
  GroupTable table({batches.front()->type()}, pool());
  const auto find_all = [&] {
    for (const VectorPtr& keys : batches) table.find_or_add({&keys, 1}, kBatchRows);
  };
  find_all();
  measure(state, kStreamRows, bytes_of(batches), find_all);
}
BENCHMARK_CAPTURE(find_groups, dense, Keys::kDense)->Arg(1000)->Arg(1'000'000);
BENCHMARK_CAPTURE(find_groups, sparse, Keys::kSparse)->Arg(1000)->Arg(1'000'000);
BENCHMARK_CAPTURE(find_groups, long_text, Keys::kLongText)->Arg(1000)->Arg(1'000'000);

void probe_join(benchmark::State& state) {
  const auto num_keys = static_cast<uint32_t>(state.range(0));
  PoolArray<KeyedRow> rows(pool());
  for (uint32_t row = 0; row < num_keys; ++row) rows.push_back({hash_word(row), row});
  JoinBuckets buckets(num_keys, pool());
  buckets.clear(0, buckets.num_buckets());
  PoolArray<uint32_t> found(pool(), std::max<size_t>(num_keys, kBatchRows));
  PoolArray<KeyedRow> left_over(pool());
  buckets.insert(rows, buckets.num_buckets() + 1, found.data(), left_over);
  PoolArray<uint64_t> words = random_numbers<uint64_t>(kStreamRows, 2 * size_t{num_keys});  // Half of them match.
  std::ranges::transform(words, words.begin(), hash_word);
  measure(state, kStreamRows, kStreamRows * 8, [&] {
    for (size_t row = 0; row < kStreamRows; row += kBatchRows) buckets.find({&words[row], kBatchRows}, found.data());
  });
}
BENCHMARK(probe_join)->Arg(1000)->Arg(10'000'000);

void sum(benchmark::State& state, Keys kind) {
  const auto num_groups = static_cast<size_t>(state.range(0));
  const std::vector<VectorPtr> values = make_batches(kind, kBatchRows, 1'000'000);
  const PoolArray<uint32_t> ids = random_numbers<uint32_t>(kStreamRows, num_groups);
  FunctionRegistry registry;
  register_builtins(registry);
  const ExprPtr column = make_column({1, values.front()->type(), "x"});
  const auto accumulator =
      ExprFactory(registry, {}, pool()).aggregate("sum", {column}).function->make_accumulator({}, pool());
  accumulator->resize(num_groups);
  const uint32_t one_run = kBatchRows;
  const Rows run_ends(&one_run, num_groups == 1 ? 1 : 0);
  measure(state, kStreamRows, kStreamRows * 8, [&] {
    for (size_t row = 0; row < kStreamRows; row += kBatchRows)
      accumulator->update({.ids = {&ids[row], kBatchRows}, .run_ends = run_ends}, values);
  });
}
BENCHMARK_CAPTURE(sum, integers, Keys::kDense)->ArgName("groups")->Arg(1)->Arg(1000)->Arg(1'000'000);
BENCHMARK_CAPTURE(sum, doubles, Keys::kDoubles)->ArgName("groups")->Arg(1)->Arg(1000)->Arg(1'000'000);

/// As many rows as a range of a sort has.
void sort(benchmark::State& state, Keys kind) {
  constexpr size_t kRows = 1 << 14;
  const std::vector<VectorPtr> batches = make_batches(kind, kRows, 1'000'000'000);
  RowCollection rows(std::make_shared<const RowLayout>(std::vector{batches.front()->type()}), pool());
  std::vector<SortEntry> unsorted;
  for (const VectorPtr& keys : batches) {
    for (const uint8_t* row : rows.append({kBatchRows, {keys}})) unsorted.push_back({0, row});
  }
  const RowReader reader = rows.reader();
  const SortColumn key;
  std::vector<SortEntry> entries;
  measure(state, kRows, bytes_of(batches), [&] {
    entries = unsorted;
    sort_entries(SortKeys(reader, {&key, 1}), entries, pool());
  });
}
BENCHMARK_CAPTURE(sort, integers, Keys::kSparse);
BENCHMARK_CAPTURE(sort, long_text, Keys::kLongText);

}  // namespace
}  // namespace quern::bench
