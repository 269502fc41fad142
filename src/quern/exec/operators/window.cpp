#include "quern/exec/operators/window.h"

#include <algorithm>
#include <utility>

#include "quern/exec/operators/numbered_source.h"
#include "quern/exec/operators/project.h"
#include "quern/exec/operators/stored_batches.h"
#include "quern/exec/window/frames.h"
#include "quern/exec/window/rank_filter.h"

namespace quern {
namespace {

/// Computes the calls for rows of one chunk.
class ChunkEvaluator {
 public:
  ChunkEvaluator(const WindowLayout& layout, std::shared_ptr<const WindowChunk> chunk, const OperatorContext& context)
      : layout_(layout), chunk_(std::move(chunk)), pool_(context.pool) {
    for (const CallLayout& call : layout.calls) {
      kernels_.push_back(call.call->function ? call.call->function->make_kernel(pool_) : nullptr);
      aggregators_.emplace_back(*call.call, context);
    }
  }

  VectorPtr evaluate(size_t call, RowRange wanted) {
    WindowRows rows = chunk_->rows_for(call);
    rows.wanted = wanted;
    WindowKernel* kernel = kernels_[call].get();
    std::vector<PoolArray<RowRange>> frames;
    if (kernel == nullptr || kernel->uses_frame())
      frames = find_frames(layout_, layout_.calls[call], *chunk_, rows, pool_);
    rows.frame_parts.assign(frames.begin(), frames.end());
    return kernel != nullptr ? kernel->evaluate(rows)
                             : aggregators_[call].evaluate(chunk_->tree(call), rows.frame_parts);
  }

 private:
  const WindowLayout& layout_;
  std::shared_ptr<const WindowChunk> chunk_;
  MemoryPool& pool_;
  std::vector<std::unique_ptr<WindowKernel>> kernels_;
  std::vector<FrameAggregator> aggregators_;
};

class WindowSink final : public SinkFactory {
 public:
  WindowSink(WindowLayout layout, SortLayout sort_layout, size_t num_passed)
      : layout_(std::move(layout)), sorted_(std::move(sort_layout)), passed_(first_positions(num_passed)) {}

  std::unique_ptr<Sink> make(const OperatorContext& context) override { return sorted_.make(context); }

  std::optional<Phase> next_phase(const OperatorContext& context) override {
    if (!morsels_.empty()) return std::nullopt;
    if (std::optional<Phase> phase = sorted_.next_phase(context)) return phase;
    return cut_morsels(context);
  }

  size_t num_morsels() const { return morsels_.size(); }

  NumberedSourceFactory::MorselBatches open(size_t morsel, const OperatorContext& context) {
    Part& part = morsels_[morsel];
    const auto evaluator = std::make_shared<ChunkEvaluator>(
        layout_, part.shared_chunk ? std::move(part.shared_chunk) : make_chunk(part, context), context);
    return [this, &part, &context, evaluator, next = part.begin]() mutable -> std::optional<Batch> {
      if (next == part.end) return std::nullopt;
      Batch batch = sorted_.read(passed_, next, std::min(part.end - next, context.options.batch_size), context.pool);
      const auto first = static_cast<uint32_t>(std::exchange(next, next + batch.size) - part.chunk_begin);
      for (size_t call = 0; call < layout_.calls.size(); ++call)
        batch.columns.push_back(evaluator->evaluate(call, {first, static_cast<uint32_t>(first + batch.size)}));
      return batch;
    };
  }

 private:
  struct Part {
    size_t chunk_begin;
    size_t chunk_end;
    size_t begin;
    size_t end;
    std::shared_ptr<const WindowChunk> shared_chunk;
  };

  /// Returns the phase that prepares the chunks which several morsels share.
  std::optional<Phase> cut_morsels(const OperatorContext& context) {
    constexpr size_t kCachedFraction = 8;  // A chunk's rows are read twice, so they should stay in cache.
    const size_t step = ceil_div(balanced_morsel_size(sorted_.size(), context.options), kCachedFraction);
    const size_t large_step = step * kCachedFraction;
    const bool may_share = std::none_of(layout_.calls.begin(), layout_.calls.end(), [&](const CallLayout& call) {
      return reads_whole_frames(*call.call, context);
    });
    std::vector<size_t> shared;
    for (size_t begin = 0, end = 0; begin < sorted_.size(); begin = end) {
      end = sorted_.end_of_run(layout_.partition_columns, std::min(begin + step, sorted_.size()) - 1);
      const bool is_shared = may_share && end - begin > 2 * large_step;
      if (is_shared) shared.push_back(morsels_.size());
      for (size_t row = begin; row < end; row = morsels_.back().end)
        morsels_.push_back({begin, end, row, is_shared ? std::min(row + large_step, end) : end});
    }
    if (shared.empty()) return std::nullopt;
    return Phase{shared.size(), [this, shared](size_t job, const OperatorContext& job_context) {
                   const auto chunk = make_chunk(morsels_[shared[job]], job_context);
                   for (auto part = morsels_.begin() + static_cast<ptrdiff_t>(shared[job]);; ++part) {
                     part->shared_chunk = chunk;
                     if (part->end == part->chunk_end) break;
                   }
                 }};
  }

  std::shared_ptr<const WindowChunk> make_chunk(const Part& part, const OperatorContext& context) const {
    return std::make_shared<const WindowChunk>(layout_, sorted_, part.chunk_begin, part.chunk_end, context);
  }

  WindowLayout layout_;
  SortedRows sorted_;
  std::vector<size_t> passed_;
  std::vector<Part> morsels_;
};

class WindowSource final : public NumberedSourceFactory {
 public:
  explicit WindowSource(std::shared_ptr<WindowSink> sink) : sink_(std::move(sink)) {}

 private:
  size_t plan_morsels(const OperatorContext& context) override { return sink_->num_morsels(); }
  MorselBatches open(size_t morsel, const OperatorContext& context) override { return sink_->open(morsel, context); }

  std::shared_ptr<WindowSink> sink_;
};

/// Adds what the call reads to the layout's inputs, and to the columns to sort, unless it is there.
CallLayout lay_out(const WindowCall& call, WindowLayout& layout, std::vector<ExprPtr>& stored) {
  const auto add = [&](const ExprPtr& expr) -> size_t {
    for (size_t i = 0; i < layout.inputs.size(); ++i) {
      if (!expr->is_volatile && same_expr(*layout.inputs[i].expr, *expr)) return i;
    }
    const auto is_same = [&](const ExprPtr& other) { return !expr->is_volatile && same_expr(*other, *expr); };
    const size_t column = std::find_if(stored.begin(), stored.end(), is_same) - stored.begin();
    if (column == stored.size() && !expr->is_constant()) stored.push_back(expr);
    layout.inputs.push_back({expr, column});
    return layout.inputs.size() - 1;
  };
  const ExprPtr& filter = call.call.filter;
  const auto add_guarded = [&](const ExprPtr& expr) {
    if (!filter || !expr->can_fail) return add(expr);
    return add(make_expr(
        {.kind = ExprKind::kCase, .type = expr->type, .args = {filter, expr, make_constant(Value::null(expr->type))}}));
  };
  if (call.function && !call.call.order_by.empty())
    fail(ErrorCode::kNotSupported, "ORDER BY among the arguments of {} is not supported", call.function->name);
  CallLayout result{&call};
  for (const SortKey& key : call.call.order_by) result.args.push_back(add_guarded(key.expr));
  for (const ExprPtr& arg : call.call.args) result.args.push_back(add_guarded(arg));
  if (filter) result.filter = add(filter);
  if (call.frame.start.offset) result.start_offset = add(call.frame.start.offset);
  if (call.frame.end.offset) result.end_offset = add(call.frame.end.offset);
  if (call.frame.unit == WindowFrame::Unit::kRange && (result.start_offset || result.end_offset))
    result.range_key = add(layout.window->order_by.at(0).expr);
  return result;
}

/// Only a filter on a partition key drops whole partitions, and so changes no other row.
std::vector<SidewaysFilter> filters_on_partitions(const Window& window, std::vector<SidewaysFilter> filters) {
  std::erase_if(filters, [&](const SidewaysFilter& filter) {
    return std::none_of(window.partition_by.begin(), window.partition_by.end(),
                        [&](const ExprPtr& key) { return key->is_column() && key->column.id == filter.column; });
  });
  return filters;
}

}  // namespace

Stream lower_window(const Window& window, const Demand& demand, Lowering& lowering) {
  Demand below{demand.columns, filters_on_partitions(window, demand.filters)};
  below.columns.merge(window.columns_read());
  Stream stream = lowering.lower(*window.input(), below);

  Schema columns = columns_among(window.input()->output, demand.columns);
  const size_t num_passed = columns.size();
  std::vector<ExprPtr> stored = make_columns(columns);
  WindowLayout layout{&window};
  for (const WindowCall& call : window.calls) {
    layout.calls.push_back(lay_out(call, layout, stored));
    columns.push_back(call.call.column);
  }
  std::vector<SortKey> keys;
  for (const ExprPtr& key : window.partition_by) keys.push_back({key});
  keys.insert(keys.end(), window.order_by.begin(), window.order_by.end());
  SortLayout sort_layout = prepare_sort(stream, window, std::move(stored), keys);
  for (size_t i = 0; i < keys.size(); ++i)
    (i < window.partition_by.size() ? layout.partition_columns : layout.order_columns)
        .push_back(sort_layout.keys[i].column);
  add_rank_filter(stream, window, sort_layout);

  const auto sink = std::make_shared<WindowSink>(std::move(layout), std::move(sort_layout), num_passed);
  lowering.close(std::move(stream), window, sink);
  return Stream::from(window, std::make_shared<WindowSource>(sink), std::move(columns));
}

}  // namespace quern
