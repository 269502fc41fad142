#include "quern/exec/window/window_chunk.h"

#include <algorithm>
#include <utility>

#include "quern/vector/decoded_vector.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern {

void WindowChunk::RunArrays::append(std::span<const uint8_t> starts_run) {
  const size_t first = numbers.size();
  size_t num_runs = starts.size();
  numbers.resize(first + starts_run.size());
  starts.resize(num_runs + starts_run.size());
  for (size_t i = 0; i < starts_run.size(); ++i) {
    starts[num_runs] = static_cast<uint32_t>(first + i);
    num_runs += starts_run[i];
    numbers[first + i] = static_cast<uint32_t>(num_runs - 1);
  }
  starts.resize(num_runs);
}

WindowChunk::WindowChunk(const WindowLayout& layout, const SortedRows& sorted, size_t begin, size_t end,
                         const OperatorContext& context)
    : size_(end - begin), partitions_(context.pool), peers_(context.pool) {
  if (size_ >= kNoRow)
    fail(ErrorCode::kOutOfRange, "a window's partition has {} rows, and the limit is {}", size_, kNoRow - 1);
  read(layout, sorted, begin, context);
  calls_.reserve(layout.calls.size());
  for (const CallLayout& call : layout.calls) calls_.push_back(prepare(call, context));
}

// A batch at a time, so that each row comes into cache once.
void WindowChunk::read(const WindowLayout& layout, const SortedRows& sorted, size_t begin,
                       const OperatorContext& context) {
  MemoryPool& pool = context.pool;
  std::vector<size_t> columns;
  std::vector<VectorBuilder> builders;
  for (const WindowInput& input : layout.inputs) {
    if (input.expr->is_constant()) continue;
    columns.push_back(input.column);
    builders.emplace_back(input.expr->type, pool, size_);
  }
  partitions_.numbers.reserve(size_);
  peers_.numbers.reserve(size_);
  PoolArray<uint8_t> differs(pool);
  for (size_t done = 0; done < size_; done += differs.size()) {
    differs.assign(std::min(context.options.batch_size, size_ - done), 0);
    if (done == 0) differs[0] = 1;
    sorted.mark_changes(layout.partition_columns, begin + done, differs);
    partitions_.append(differs);
    sorted.mark_changes(layout.order_columns, begin + done, differs);
    peers_.append(differs);
    const Batch batch = sorted.read(columns, begin + done, differs.size(), pool);
    for (size_t i = 0; i < builders.size(); ++i) builders[i].append(batch.columns[i]);
  }
  partitions_.starts.push_back(static_cast<uint32_t>(size_));
  peers_.starts.push_back(static_cast<uint32_t>(size_));
  auto builder = builders.begin();
  for (const WindowInput& input : layout.inputs) {
    inputs_.push_back(input.expr->is_constant() ? Vector::constant(input.expr->value, size_, pool)
                                                : builder++->finish());
  }
}

WindowChunk::CallData WindowChunk::prepare(const CallLayout& call, const OperatorContext& context) const {
  CallData data{{}, PoolArray<uint32_t>(context.pool), PoolArray<uint32_t>(context.pool)};
  for (const size_t position : call.args) data.args.push_back(inputs_[position]);
  if (!call.call->function) {
    data.tree.emplace(*call.call, data.args, call.filter ? inputs_[*call.filter] : nullptr,
                      Runs{partitions_.numbers, partitions_.starts}, context);
  } else if (call.call->ignore_nulls && !data.args.empty() && data.args[0]->may_have_nulls()) {
    const DecodedVector values(data.args[0], context.pool);
    for (uint32_t row = 0; row <= size_; ++row) {
      data.counted_before.push_back(static_cast<uint32_t>(data.counted_positions.size()));
      if (row < size_ && !values.is_null(row)) data.counted_positions.push_back(row);
    }
  }
  return data;
}

WindowRows WindowChunk::rows_for(size_t call) const {
  const CallData& data = calls_[call];
  return {.args = data.args,
          .partitions = {partitions_.numbers, partitions_.starts},
          .peers = {peers_.numbers, peers_.starts},
          .counted = {data.counted_before, data.counted_positions}};
}

}  // namespace quern
