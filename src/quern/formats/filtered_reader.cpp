#include "quern/formats/filtered_reader.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "quern/vector/take_where.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kMaxBatchesPerStride = 8;
constexpr size_t kStridesPerReordering = 8;
/// SIMD decodes a whole stride in about the time that it takes to pick this share of its rows one by one.
constexpr size_t kDenseOneIn = 8;

}  // namespace

FilteredReader::FilteredReader(const ScanRequest& request, const ScanFilters& filters, ReaderOf reader_of,
                               MemoryPool& pool)
    : request_(request),
      reader_of_(std::move(reader_of)),
      pool_(pool),
      order_(filters.all().size()),
      rows_(pool),
      live_(pool),
      passed_(pool) {
  for (const ScanFilter& filter : filters.all()) steps_.emplace_back(filter, request, pool);
  std::iota(order_.begin(), order_.end(), 0);
}

void FilteredReader::open(uint64_t begin, uint64_t end, std::vector<bool> needs_test) {
  first_ = begin;
  end_ = end;
  needs_test_ = std::move(needs_test);
  surplus_ = {};
}

void FilteredReader::limit_bytes(std::vector<size_t> columns, size_t bytes) {
  long_columns_ = std::move(columns);
  column_bytes_ = bytes;
}

std::optional<Batch> FilteredReader::next() {
  if (surplus_.size == 0) {
    if (first_ == end_) return std::nullopt;
    plan_stride();
    for (size_t position = 0; position < active_.size() && num_live_ > 0; ++position) run(position);
    Batch batch = deliver();
    pass_rate_ = (pass_rate_ + static_cast<double>(batch.size) / static_cast<double>(span_)) / 2;
    first_ += span_;
    surplus_step_ = rows_in_batch(batch);
    if (batch.size <= surplus_step_) return batch;
    surplus_ = std::move(batch);
    surplus_taken_ = 0;
  }
  Batch batch = slice(surplus_, surplus_taken_, std::min(surplus_step_, surplus_.size - surplus_taken_), pool_);
  surplus_taken_ += batch.size;
  if (surplus_taken_ == surplus_.size) surplus_ = {};
  return batch;
}

/// Codes take little room, but whoever copies the rows needs room for their text.
size_t FilteredReader::rows_in_batch(const Batch& batch) const {
  size_t num_rows = request_.batch_size;
  for (const VectorPtr& column : batch.columns) {
    if (!column->is_dictionary()) continue;
    size_t bytes = 1;
    for (const Buffer& text : column->base()->string_buffers()) bytes += text.size();
    const size_t entry_bytes = ceil_div(bytes, std::max<size_t>(column->base()->size(), 1));
    num_rows = std::clamp<size_t>(column_bytes_ / entry_bytes, 1, num_rows);
  }
  return num_rows;
}

void FilteredReader::plan_stride() {
  if (++num_strides_ % kStridesPerReordering == 0) {
    std::sort(order_.begin(), order_.end(), [&](size_t a, size_t b) { return steps_[a].rank() < steps_[b].rank(); });
  }
  span_ = std::min<uint64_t>({stride_length(), max_span_, end_ - first_});
  for (const size_t column : long_columns_) span_ = reader_of_(column).rows_within(first_, span_, column_bytes_);
  active_.clear();
  for (const size_t step : order_) {
    if (needs_test_[step] && steps_[step].wants(span_)) active_.push_back(&steps_[step]);
  }
  // Columns tend to change pages at the same rows, and a stride within one page needs no stitching.
  const bool is_led_by_filter = !active_.empty() && !active_.front()->columns().empty();
  if (is_led_by_filter || (active_.empty() && request_.num_delivered > 0)) {
    const uint64_t in_page =
        reader_of_(is_led_by_filter ? active_.front()->columns().front() : 0).prepare(first_) - first_;
    if (in_page < span_ && in_page >= request_.batch_size / 8) span_ = in_page;
  }
  candidates_.size = num_live_ = span_;
  candidates_.columns.assign(request_.columns.size(), nullptr);
  rows_.clear();
}

size_t FilteredReader::stride_length() const {
  // The pages of so many columns leave the cache between strides, so a short part is best decoded in one.
  constexpr size_t kManyColumns = 64;
  if (request_.num_delivered >= kManyColumns && end_ - first_ <= kMaxBatchesPerStride * request_.batch_size) {
    return end_ - first_;
  }
  constexpr double kFill = 0.85;  // Leaves room for chance, since a surplus makes a thin batch.
  const double num_batches = std::clamp<double>(kFill / std::max(pass_rate_, 0.01), 1, kMaxBatchesPerStride);
  const auto length = static_cast<size_t>(num_batches * static_cast<double>(request_.batch_size));
  return std::max(request_.batch_size, length / 64 * 64);
}

void FilteredReader::run(size_t position) {
  FilterStep& step = *active_[position];
  if (num_live_ * kDenseOneIn < candidates_.size) compact(position);
  // Loading a page is left out of the time: it is rarely saved, and comes in lumps.
  for (const size_t column : step.columns()) prepare(column);
  const auto start = std::chrono::steady_clock::now();
  for (const size_t column : step.columns()) decode(column);

  const size_t rows_to_come = (end_ - first_) / span_ * num_live_;
  const bool tests_codes =
      !step.columns().empty() && step.tests_dictionary(*candidates_.columns[step.columns().front()], rows_to_come);
  if (!tests_codes && num_live_ * 4 < candidates_.size * 3) compact(position);
  passed_.resize(bits::num_words(candidates_.size));
  if (tests_codes) {
    step.test_codes(*candidates_.columns[step.columns().front()], passed_.data());
  } else {
    for (const size_t column : step.columns()) look_up_numbers(column);
    step.test_rows(candidates_, passed_.data());
  }

  if (num_live_ < candidates_.size) {
    std::transform(passed_.begin(), passed_.end(), live_.begin(), passed_.begin(), std::bit_and());
  }
  std::swap(live_, passed_);
  const size_t num_tested = std::exchange(num_live_, bits::count(live_.data(), candidates_.size));
  step.record(num_tested, num_live_, std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
}

Batch FilteredReader::deliver() {
  Batch batch{num_live_, {}};
  if (num_live_ == 0) {
    for (size_t i = 0; i < request_.num_delivered; ++i)
      batch.columns.push_back(all_null(request_.columns[i].type, 0, pool_));
    return batch;
  }
  const bool is_dense = rows_.empty() && num_live_ * kDenseOneIn >= span_;
  if (!is_dense) compact(active_.size());
  for (size_t column = 0; column < request_.num_delivered; ++column) {
    if (decode(column)->size() > num_live_) {
      candidates_.columns[column] = take_where(candidates_.columns[column], live_.data(), num_live_, pool_);
    }
    look_up_numbers(column);
    batch.columns.push_back(with_bounds(std::move(candidates_.columns[column])));
  }
  return batch;
}

RowSelection FilteredReader::selection() const {
  if (rows_.empty()) return {first_, span_};
  return {first_, span_, Rows(rows_.data(), rows_.size())};
}

void FilteredReader::prepare(size_t column) {
  if (!candidates_.columns[column]) reader_of_(column).prepare(first_ + (rows_.empty() ? 0 : rows_[0]));
}

const VectorPtr& FilteredReader::decode(size_t column) {
  VectorPtr& vector = candidates_.columns[column];
  if (!vector) vector = reader_of_(column).read(selection());
  return vector;
}

/// Operators gain from the dictionary of strings, but are fastest on flat numbers.
void FilteredReader::look_up_numbers(size_t column) {
  VectorPtr& vector = candidates_.columns[column];
  if (vector->type().storage() != Storage::kString) vector = look_up_values(vector, pool_);
}

void FilteredReader::compact(size_t position) {
  if (num_live_ == candidates_.size) return;
  PoolArray<uint32_t> kept(pool_, num_live_);
  bits::to_positions(live_.data(), candidates_.size, kept.data());
  const bool is_sparse = num_live_ * kDenseOneIn < candidates_.size;
  for (size_t column = 0; column < candidates_.columns.size(); ++column) {
    VectorPtr& vector = candidates_.columns[column];
    if (!vector || !is_needed(column, position)) continue;
    vector =
        is_sparse ? take(vector, {kept.data(), num_live_}, pool_) : take_where(vector, live_.data(), num_live_, pool_);
  }
  if (!rows_.empty()) {
    for (uint32_t& row : kept) row = rows_[row];
  }
  rows_ = std::move(kept);
  candidates_.size = num_live_;
}

bool FilteredReader::is_needed(size_t column, size_t position) const {
  return column < request_.num_delivered ||
         std::any_of(active_.begin() + static_cast<ptrdiff_t>(position), active_.end(), [&](const FilterStep* step) {
           return std::find(step->columns().begin(), step->columns().end(), column) != step->columns().end();
         });
}

}  // namespace quern
