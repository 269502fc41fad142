#include "quern/exec/sort/sorted_rows.h"

#include <algorithm>
#include <utility>

#include "quern/exec/operators/batch_transform.h"
#include "quern/exec/operators/numbered_source.h"
#include "quern/exec/operators/stored_batches.h"
#include "quern/exec/sort/nested_key.h"

namespace quern {
namespace {

template <typename T>
bool same_value(const RowLayout& layout, size_t column, const uint8_t* left, const uint8_t* right) {
  return layout.is_null(left, column) == layout.is_null(right, column) &&
         is_equal(layout.value<T>(left, column), layout.value<T>(right, column));
}

class SortedSource final : public NumberedSourceFactory {
 public:
  SortedSource(std::shared_ptr<const SortedRows> rows, size_t num_columns, uint64_t max_rows)
      : rows_(std::move(rows)), columns_(first_positions(num_columns)), num_rows_(max_rows) {}

 private:
  size_t plan_morsels(const OperatorContext& context) override {
    num_rows_ = std::min<uint64_t>(num_rows_, rows_->size());
    morsel_size_ = balanced_morsel_size(num_rows_, context.options);
    return ceil_div<size_t>(num_rows_, morsel_size_);
  }

  MorselBatches open(size_t morsel, const OperatorContext& context) override {
    const size_t end = std::min<size_t>(num_rows_, (morsel + 1) * morsel_size_);
    return [this, &context, next = morsel * morsel_size_, end]() mutable -> std::optional<Batch> {
      if (next == end) return std::nullopt;
      const size_t count = std::min(end - next, context.options.batch_size);
      return rows_->read(columns_, std::exchange(next, next + count), count, context.pool);
    };
  }

  std::shared_ptr<const SortedRows> rows_;
  std::vector<size_t> columns_;
  uint64_t num_rows_;
  size_t morsel_size_ = 0;
};

}  // namespace

SortLayout prepare_sort(Stream& stream, const PlanNode& node, std::vector<ExprPtr> payload,
                        const std::vector<SortKey>& keys) {
  SortLayout layout;
  std::vector<size_t> nested;
  for (const SortKey& key : keys) {
    const auto is_key = [&](const ExprPtr& expr) { return !expr->type.is_nested() && same_expr(*expr, *key.expr); };
    const size_t column = std::find_if(payload.begin(), payload.end(), is_key) - payload.begin();
    if (column == payload.size()) payload.push_back(key.expr);
    if (key.expr->type.is_nested()) nested.push_back(column);
    layout.keys.push_back({column, key.descending, key.nulls_first});
  }
  project(stream, node, payload);
  if (!nested.empty()) {
    Schema columns = stream.columns;
    for (const size_t column : nested) columns[column] = {.type = TypeId::kBlob};
    const auto make_function = [nested](const OperatorContext& context) {
      return [&nested, &pool = context.pool](Batch batch) {
        for (const size_t column : nested) batch.columns[column] = encode_nested_key(batch.columns[column], pool);
        return batch;
      };
    };
    stream.add(node, batch_transform(make_function), std::move(columns));
  }
  for (const Column& column : stream.columns) layout.types.push_back(column.type);
  return layout;
}

class SortedRows::Writer final : public Sink {
 public:
  Writer(SortedRows& sorted, MemoryPool& pool) : sorted_(sorted), rows_(sorted.layout_, pool), of_morsel_(pool) {}

  void begin_morsel(uint64_t sequence) override { sequence_ = sequence; }
  void consume(const Batch& batch) override { of_morsel_.append(rows_.append(batch)); }

  void end_morsel() override {
    if (of_morsel_.empty()) return;
    const std::lock_guard lock(sorted_.mutex_);
    sorted_.rows_by_morsel_.emplace(sequence_, std::move(of_morsel_));  // Which leaves the array empty.
  }

  void finish() override {
    end_morsel();
    const std::lock_guard lock(sorted_.mutex_);
    if (sorted_.rows_) {
      sorted_.rows_->combine(std::move(rows_));
    } else {
      sorted_.rows_.emplace(std::move(rows_));
    }
  }

 private:
  SortedRows& sorted_;
  RowCollection rows_;
  PoolArray<uint8_t*> of_morsel_;
  uint64_t sequence_ = 0;
};

SortedRows::SortedRows(SortLayout layout)
    : layout_(std::make_shared<const RowLayout>(std::move(layout.types))), key_columns_(std::move(layout.keys)) {}

std::unique_ptr<Sink> SortedRows::make(const OperatorContext& context) {
  return std::make_unique<Writer>(*this, context.pool);
}

std::optional<Phase> SortedRows::next_phase(const OperatorContext& context) {
  if (!rows_) return std::nullopt;
  if (!entries_) {
    reader_.emplace(rows_->reader());
    keys_.emplace(*reader_, key_columns_);
    entries_.emplace(context.pool, rows_->size());
    sort_.emplace(*keys_, *entries_, ceil_div<size_t>(context.options.morsel_size, 2), context.pool);
    return list_entries();
  }
  std::optional<Phase> phase = sort_ ? sort_->next_phase() : std::nullopt;
  if (!phase) sort_.reset();
  return phase;
}

Phase SortedRows::list_entries() {
  std::vector<std::pair<PoolArray<uint8_t*>*, SortEntry*>> jobs;
  SortEntry* next = entries_.value().data();
  for (auto& [sequence, rows] : rows_by_morsel_) jobs.emplace_back(&rows, std::exchange(next, next + rows.size()));
  return {jobs.size(), [jobs](size_t job, const OperatorContext&) {
            const PoolArray<uint8_t*> rows = std::move(*jobs[job].first);
            std::transform(rows.begin(), rows.end(), jobs[job].second, [](const uint8_t* row) {
              return SortEntry{0, row};
            });
          }};
}

Batch SortedRows::read(std::span<const size_t> columns, size_t begin, size_t count, MemoryPool& pool) const {
  PoolArray<const uint8_t*> rows(pool, count);
  for (size_t i = 0; i < count; ++i) rows[i] = row(begin + i);
  Batch batch{count, {}};
  for (const size_t column : columns) batch.columns.push_back(reader_.value().gather(column, rows, pool));
  return batch;
}

void SortedRows::mark_changes(std::span<const size_t> columns, size_t begin, std::span<uint8_t> differs) const {
  for (const size_t column : columns) {
    visit_storage(layout_->types()[column].storage(), [&]<typename T>() {
      for (size_t i = begin == 0 ? 1 : 0; i < differs.size(); ++i) {
        differs[i] |= same_value<T>(*layout_, column, row(begin + i - 1), row(begin + i)) ? 0 : 1;
      }
    });
  }
}

size_t SortedRows::end_of_run(std::span<const size_t> columns, size_t position) const {
  const SortEntry* entries = entries_.value().data();
  const auto is_in_run = [&](const SortEntry& entry) {
    return std::all_of(columns.begin(), columns.end(), [&](size_t column) {
      return visit_storage(layout_->types()[column].storage(),
                           [&]<typename T>() { return same_value<T>(*layout_, column, row(position), entry.row); });
    });
  };
  return std::partition_point(entries + position, entries + size(), is_in_run) - entries;
}

std::shared_ptr<SourceFactory> read_sorted(std::shared_ptr<const SortedRows> rows, size_t num_columns,
                                           uint64_t max_rows) {
  return std::make_shared<SortedSource>(std::move(rows), num_columns, max_rows);
}

}  // namespace quern
