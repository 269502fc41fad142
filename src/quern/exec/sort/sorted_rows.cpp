#include "quern/exec/sort/sorted_rows.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "quern/memory/memory_budget.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kKiB = size_t{1} << 10;
constexpr size_t kMiB = size_t{1} << 20;

/// Shares out what may be kept while the rows are read: half for resident blocks, a third for the blocks at hand in a
/// merge, and the rest for the parts that drivers work on.
class SortBudget {
 public:
  SortBudget(const OperatorContext& context, size_t divisor)
      : budget_(context.pool), keepable_(budget_.keepable() / divisor), options_(context.options) {}

  size_t resident_bytes() const { return keepable_ / 2; }
  size_t merge_bytes() const { return std::max(keepable_ / 3, budget_.buffer_bytes()); }
  /// Small enough that a few hundred runs merge in one pass.
  BlockSize block() const { return {4 * options_.batch_size, std::clamp(keepable_ / 1536, 16 * kKiB, 512 * kKiB)}; }
  /// A part is in memory as blocks, as rows, and perhaps as its reader's copy.
  BlockSize part() const {
    return {options_.morsel_size, std::clamp(keepable_ / (18 * options_.threads), 128 * kKiB, 3 * kMiB / 2)};
  }
  /// Of a range of keys, which should fit the cache of one core.
  size_t range_bytes() const { return part().bytes / 2; }

 private:
  MemoryBudget budget_;
  size_t keepable_;
  const ExecOptions& options_;
};

/// A split starts its ranges before it has freed anything. Small ranges leave a larger share of their blocks unused.
bool needs_room_to_split(const MemoryBudget& budget, size_t bytes_to_come) {
  const size_t held = budget.held();
  return budget.room() <= held / 8 + std::min(held / 4, 8 * kMiB) + bytes_to_come;
}

RowLayoutPtr with_sequence(std::vector<Type> types) {
  types.emplace_back(TypeId::kUInteger);
  return std::make_shared<const RowLayout>(std::move(types));
}

std::vector<SortColumn> with_sequence(std::vector<SortColumn> keys, const RowLayout& layout) {
  keys.push_back({.column = layout.num_columns() - 1});
  return keys;
}

}  // namespace

class SortedRows::Writer final : public Sink {
 public:
  Writer(SortedRows& sorted, const OperatorContext& context) : sorted_(sorted), context_(context) {}

  void begin_morsel(uint64_t sequence) override {
    if (sequence > UINT32_MAX) fail(ErrorCode::kOutOfRange, "a sort's input has over {} morsels", UINT32_MAX);
    sequence_ = static_cast<uint32_t>(sequence);
  }

  void consume(const Batch& batch) override {
    spilling_.run(context_);
    if (!buffer_) buffer_.emplace(sorted_.layout_, context_.pool);
    const MutableVectorPtr sequences = Vector::flat(TypeId::kUInteger, batch.size, context_.pool);
    std::fill_n(sequences->mutable_values<uint32_t>(), batch.size, sequence_);
    Batch rows = batch;
    rows.columns.push_back(sequences);
    const size_t text_before = buffer_->text_bytes();
    buffer_->append(rows, sequence_);
    num_rows_ += batch.size;
    // Each driver may add one more batch like this, which a split then holds twice.
    const size_t bytes_to_come = 2 * context_.options.threads * (buffer_->text_bytes() - text_before);
    if (needs_room_to_split(MemoryBudget(context_.pool), bytes_to_come)) {
      take_over_left_rows();
      if (holds_its_share(report_rows())) spill();
    } else if (buffer_->size() / 2 >= std::max<uint64_t>(sorted_.max_rows_, context_.options.batch_size)) {
      spill();
    }
  }

  void end_morsel() override { report_rows(); }

  /// A run is made here, a step at a time, so that the worker can turn to other queries.
  std::optional<Future> blocked() override { return spilling_.step(context_) ? std::optional(Future()) : std::nullopt; }

  void finish() override {
    spilling_.run(context_);
    report_rows();
    const std::lock_guard lock(sorted_.mutex_);
    sorted_.size_ += num_rows_;
    if (buffer_) sorted_.left_over_.push_back(std::move(*buffer_));
  }

 private:
  /// Returns how many rows all drivers hold.
  size_t report_rows() { return sorted_.num_unsorted_ += num_rows_ - std::exchange(num_reported_, num_rows_); }

  void take_over_left_rows() {
    const std::lock_guard lock(sorted_.mutex_);
    for (; !sorted_.left_over_.empty(); sorted_.left_over_.pop_back())
      buffer_->combine(std::move(sorted_.left_over_.back()));
  }

  bool holds_its_share(size_t num_unsorted) const {
    return buffer_->size() >= num_unsorted / (4 * context_.options.threads);
  }

  void spill() {
    report_rows();
    spilling_ = sorted_.make_run(buffer_->finish(), context_);
    buffer_.reset();
  }

  SortedRows& sorted_;
  const OperatorContext& context_;
  uint32_t sequence_ = 0;
  size_t num_rows_ = 0;
  size_t num_reported_ = 0;
  std::optional<SortInput> buffer_;
  Phases spilling_;
};

SortedRows::SortedRows(SortLayout layout, uint64_t max_rows, OnCutoff on_cutoff)
    : layout_(with_sequence(std::move(layout.types))),
      keys_(std::move(layout.keys)),
      num_group_keys_(layout.num_group_keys),
      budget_divisor_(layout.budget_divisor),
      max_rows_(max_rows),
      on_cutoff_(std::move(on_cutoff)) {
  last_phases_.add_later([this](const OperatorContext& context) { return finish(context); });
}

std::unique_ptr<Sink> SortedRows::make(const OperatorContext& context) {
  return std::make_unique<Writer>(*this, context);
}

RangeOptions SortedRows::range_options(const UnsortedRows& rows, size_t threads, const OperatorContext& context) const {
  constexpr size_t kRangesPerThread = 4;
  constexpr size_t kLeastBytes = 96 * kKiB;
  const size_t even_share = std::max(rows.bytes() / (kRangesPerThread * threads), kLeastBytes);
  return {.keys = keys_,
          .num_group_keys = num_group_keys_,
          .rows = ceil_div<size_t>(context.options.morsel_size, 4),
          .bytes = std::min(SortBudget(context, budget_divisor_).range_bytes(), even_share),
          .threads = threads,
          .max_rows = max_rows_};
}

struct SortedRows::RunDraft {
  SortedRun run;
  uint64_t rows_left = 0;
  std::deque<KeyRange> ranges;
  SortedSpan span;  // What is left of the range at hand.
};

Phases SortedRows::make_run(UnsortedRows rows, const OperatorContext& context) {
  const size_t num_rows = rows.size;
  const auto draft =
      std::make_shared<RunDraft>(RunDraft{SortedRun(layout_->types()), std::min<uint64_t>(num_rows, max_rows_)});
  RangeOptions options = range_options(rows, 1, context);
  Phases phases = split_into_ranges(std::move(rows), std::move(options), draft->ranges);
  phases.add_series([this, draft](const OperatorContext&) -> std::optional<Phase> {
    if (draft->rows_left == 0) return std::nullopt;
    return Phase{1, [this, draft](size_t, const OperatorContext& job_context) { extend_run(*draft, job_context); }};
  });
  phases.add_action([this, draft, num_rows](const OperatorContext& last_context) {
    if (on_cutoff_ && num_rows >= max_rows_) {
      const Batch last = draft->span.rows->read({&keys_[0].column, 1}, draft->span.end - 1, 1, last_context.pool);
      on_cutoff_(last.columns[0]->value_at(0));
    }
    num_unsorted_ -= num_rows;
    const std::lock_guard lock(mutex_);
    runs_.push_back(std::move(draft->run));
  });
  return phases;
}

void SortedRows::extend_run(RunDraft& draft, const OperatorContext& context) {
  SortedSpan& span = draft.span;
  if (span.begin == span.end) {
    span = {};
    span = draft.ranges.front().sort(keys_, context.pool);
    span.end = std::min<uint64_t>(span.end, span.begin + draft.rows_left);
    return draft.ranges.pop_front();
  }
  const SortBudget budget(context, budget_divisor_);
  BlockSize size = budget.block();
  if (draft.run.num_blocks() == 0) {  // Similar runs whose blocks all ended at similar keys would make uneven parts.
    const size_t share = 1 + num_runs_begun_++ * 159 % 256;
    size = {ceil_div<size_t>(size.rows * share, 256), size.bytes * share / 256};
  }
  const size_t kept_before = draft.run.resident_bytes();
  const size_t begin = span.begin;
  draft.run.add_block(span, size, resident_bytes_ + size.bytes <= budget.resident_bytes(), context.pool);
  resident_bytes_ += draft.run.resident_bytes() - kept_before;
  draft.rows_left -= span.begin - begin;
}

Phases SortedRows::finish(const OperatorContext& context) {
  size_ = std::min<uint64_t>(size_, max_rows_);
  if (size_ == 0) return {};
  const MemoryBudget budget(context.pool);
  if (!runs_.empty() || budget.held() > budget.keepable()) return finish_runs(context);
  for (; left_over_.size() > 1; left_over_.pop_back()) left_over_.front().combine(std::move(left_over_.back()));
  UnsortedRows rows = left_over_.front().finish();
  left_over_.clear();
  RangeOptions options = range_options(rows, context.options.threads, context);
  return split_into_ranges(std::move(rows), std::move(options), ranges_);
}

Phases SortedRows::finish_runs(const OperatorContext& context) {
  struct Maker {
    Phases phases;
    bool is_done = false;
  };
  const auto makers = std::make_shared<std::vector<Maker>>();
  for (; !left_over_.empty(); left_over_.pop_front())
    makers->push_back({make_run(left_over_.front().finish(), context)});
  const auto advance = [makers](size_t job, const OperatorContext& context) {
    constexpr int kStepsPerJob = 8;
    Maker& maker = (*makers)[job];
    for (int i = 0; i < kStepsPerJob && !maker.is_done; ++i) maker.is_done = !maker.phases.step(context);
  };
  Phases phases;
  phases.add_series([makers, advance](const OperatorContext& context) {
    std::erase_if(*makers, [](const Maker& maker) { return maker.is_done; });
    const size_t num_jobs = std::min(makers->size(), context.options.threads);
    return num_jobs == 0 ? std::nullopt : std::optional(Phase{num_jobs, advance});
  });
  phases.add_series([this](const OperatorContext& context) { return spill_excess(context); });
  phases.add_series([this, merge = Phases()](const OperatorContext& context) mutable {
    std::optional<Phase> phase = merge.next(context);
    return phase ? phase : (merge = merge_some_runs(context)).next(context);
  });
  phases.add_action([this](const OperatorContext& context) {
    merger_.emplace(std::move(runs_), layout_, with_sequence(keys_, *layout_), num_group_keys_,
                    SortBudget(context, budget_divisor_).part());
  });
  return phases;
}

// What may be kept can have fallen since the blocks were made.
std::optional<Phase> SortedRows::spill_excess(const OperatorContext& context) {
  const size_t max_bytes = SortBudget(context, budget_divisor_).resident_bytes() / 8 * 9;
  if (resident_bytes_ <= max_bytes) return std::nullopt;
  return Phase{runs_.size(), [this, max_bytes](size_t job, const OperatorContext& job_context) {
                 SortedRun& run = runs_[job];
                 const size_t before = run.resident_bytes();
                 while (resident_bytes_ > max_bytes && run.resident_bytes() > before - std::min(before, kMiB))
                   run.spill_block(job_context.pool);
                 resident_bytes_ -= before - run.resident_bytes();
               }};
}

// Merges just enough neighbouring runs that the rest can be merged at once, or else as many as fit.
Phases SortedRows::merge_some_runs(const OperatorContext& context) {
  const SortBudget budget(context, budget_divisor_);
  const size_t max_bytes = budget.merge_bytes();
  size_t total = 0;
  for (const SortedRun& run : runs_) total += RunMerger::bytes_for(run);
  if (total <= max_bytes || runs_.size() <= 2) return {};
  if (next_to_merge_ + 2 > runs_.size()) next_to_merge_ = 0;
  const auto begin = runs_.begin() + static_cast<ptrdiff_t>(next_to_merge_++);
  auto end = begin;
  for (size_t bytes = 0; end != runs_.end(); ++end) {
    const bool is_enough = total - bytes + RunMerger::bytes_for(*begin) <= max_bytes;
    bytes += RunMerger::bytes_for(*end);
    if (end - begin >= 2 && (is_enough || bytes > max_bytes)) break;
  }

  struct Merge {
    RunMerger merger;
    std::mutex mutex;
    std::deque<SortedRun> outputs;  // One for each part.
  };
  std::vector<SortedRun> inputs(std::make_move_iterator(begin), std::make_move_iterator(end));
  *runs_.erase(begin, end - 1) = SortedRun(layout_->types());
  const std::shared_ptr<Merge> merge(
      new Merge{RunMerger(std::move(inputs), layout_, with_sequence(keys_, *layout_), 0, budget.part())});
  const auto merge_part = [this, merge](size_t, const OperatorContext& job_context) {
    std::unique_lock lock(merge->mutex);
    const std::optional<SortedPart> part = merge->merger.cut(job_context);
    if (!part) return;
    SortedRun& output = merge->outputs.emplace_back(layout_->types());
    lock.unlock();
    for (SortedSpan span = part->load(job_context); span.begin < span.end;)
      output.add_block(span, SortBudget(job_context, budget_divisor_).block(), false, job_context.pool);
  };
  Phases phases;
  phases.add_series([this, merge, merge_part](const OperatorContext& series_context) {
    for (SortedRun& output : std::exchange(merge->outputs, {})) runs_[next_to_merge_ - 1].combine(std::move(output));
    const size_t num_jobs = 16 * series_context.options.threads;
    return merge->merger.is_done() ? std::nullopt : std::optional(Phase{num_jobs, merge_part});
  });
  return phases;
}

std::optional<SortedPart> SortedRows::next_part(const OperatorContext& context) {
  if (num_given_ == size_) return std::nullopt;
  SortedPart part = merger_ ? merger_->cut(context).value() : next_range();
  part.size = std::min(part.size, size_ - num_given_);
  num_given_ += part.size;
  part.ends_group |= num_given_ == size_;
  return part;
}

SortedPart SortedRows::next_range() {
  const auto range = std::make_shared<KeyRange>(std::move(ranges_.front()));
  ranges_.pop_front();
  return {range->size(), range->ends_group,
          [this, range](const OperatorContext& context) { return range->sort(keys_, context.pool); }};
}

double SortedRows::progress() const {
  return size_ == 0 ? 1 : static_cast<double>(num_given_) / static_cast<double>(size_);
}

}  // namespace quern
