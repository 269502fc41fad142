#include "quern/exec/window/value_index.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "quern/exec/operators/stored_batches.h"
#include "quern/exec/sort/nested_key.h"
#include "quern/vector/vector_ops.h"

namespace quern {

struct ValueIndex::Draft {
  uint32_t next_row = 0;
  std::vector<std::optional<VectorBuilder>> builders;  // For the arguments that have to be joined.
  std::vector<size_t> key_columns;                     // Of the pages.
  std::optional<SortInput> input;                      // The keys, then the row.
  std::optional<SortBuffer> sorted;
  std::optional<PoolArray<uint8_t>> is_new;  // By sorted row.
  size_t job_size = 0;
  std::vector<uint32_t> first_ids;  // By job.
};

ValueIndex::ValueIndex(const CallLayout& call, RowRange rows, MemoryPool& pool)
    : call_(call), rows_(rows), sorted_rows_(pool), numbers_(pool), starts_(pool), next_rows_(pool) {}

Phases ValueIndex::build(const PagedRows& pages) {
  const auto draft = std::make_shared<Draft>(Draft{rows_.begin});
  Phases phases;
  phases.add_series([this, draft, &pages](const OperatorContext&) -> std::optional<Phase> {
    if (draft->next_row == rows_.end) return std::nullopt;
    return Phase{1,
                 [this, draft, &pages](size_t, const OperatorContext& context) { add_page(*draft, pages, context); }};
  });
  phases.add_later([this, draft](const OperatorContext& context) {
    for (size_t i = 0; i < args_.size(); ++i) {
      if (auto& builder = draft->builders[i]) args_[i] = builder->finish();
    }
    std::vector<SortColumn> keys(draft->key_columns.size());
    for (size_t i = 0; i < keys.size(); ++i) keys[i].column = i;
    return draft->sorted.emplace(draft->input.value().finish(), context.pool).sort_in_phases(keys);
  });
  phases.add([this, draft](const OperatorContext& context) { return list_rows(*draft, context); });
  phases.add([this, draft](const OperatorContext&) { return number_rows(*draft); });
  if (!has_range_index()) return phases;
  phases.add_later([this](const OperatorContext& context) {
    const auto max = static_cast<uint32_t>(call_.method == FrameMethod::kRanks ? sorted_rows_.size() : rows_.size());
    return range_index_.emplace().build(std::move(numbers_), max, context);
  });
  return phases;
}

void ValueIndex::add_page(Draft& draft, const PagedRows& pages, const OperatorContext& context) {
  MemoryPool& pool = context.pool;
  const PagePtr page = PageReader(pages, 1, pool).page(pages.page_with_row(draft.next_row));
  const RowRange rows = {draft.next_row, std::min(rows_.end, page->rows.end)};
  draft.next_row = rows.end;
  const uint32_t offset = rows.begin - page->rows.begin;
  if (!draft.input) {
    std::vector<Type> types;
    for (const size_t column : call_.args) {
      const VectorPtr& values = page->columns[column];
      const bool is_first_value = args_.size() == call_.call->call.order_by.size();
      const bool is_constant = values->is_constant() && !is_first_value;
      if (args_.size() >= call_.call->call.order_by.size() && !is_constant) {
        draft.key_columns.push_back(column);
        types.push_back(values->type().is_nested() ? TypeId::kBlob : values->type());
      }
      args_.push_back(is_constant ? Vector::constant(values->base(), rows_.size())
                                  : flatten(slice(values, offset, rows.size(), pool), pool));
      draft.builders.emplace_back();
      if (!is_constant && rows != rows_) draft.builders.back().emplace(values->type(), pool, rows_.size());
    }
    types.emplace_back(TypeId::kUInteger);
    draft.input.emplace(std::make_shared<const RowLayout>(std::move(types)), pool);
  }
  for (size_t i = 0; i < args_.size(); ++i) {
    if (auto& builder = draft.builders[i]) builder->append(page->columns[call_.args[i]], offset, rows.size());
  }
  numbers_.reserve(rows_.size());
  numbers_.resize(rows.end - rows_.begin, kNoRow);

  const PoolArray<uint32_t> counted = counted_rows(call_, *page, rows, pool);
  if (counted.empty()) return;
  Batch keys{counted.size(), {}};
  for (const size_t column : draft.key_columns) {
    const VectorPtr values = take(page->columns[column], counted, pool);
    keys.columns.push_back(values->type().is_nested() ? encode_nested_key(values, pool) : values);
  }
  keys.columns.push_back(positions_of(counted, page->rows.begin - rows_.begin, pool));
  draft.input->append(keys);
}

Phase ValueIndex::list_rows(Draft& draft, const OperatorContext& context) {
  const SortBuffer& sorted = draft.sorted.value();
  sorted_rows_.resize(sorted.size());
  uint8_t* const is_new = draft.is_new.emplace(context.pool, sorted.size()).data();
  draft.job_size = ceil_div<size_t>(context.options.morsel_size, 4);
  draft.first_ids.resize(ceil_div(sorted.size(), draft.job_size) + 1);
  return {draft.first_ids.size() - 1, [this, &draft, &sorted, is_new](size_t job, const OperatorContext& job_context) {
            const size_t begin = job * draft.job_size;
            const size_t count = std::min(draft.job_size, sorted.size() - begin);
            const size_t row_column = draft.key_columns.size();
            const Batch rows = sorted.read({&row_column, 1}, begin, count, job_context.pool);
            std::copy_n(rows.columns[0]->values<uint32_t>(), count, &sorted_rows_[begin]);
            if (has_ranks()) return;
            std::fill_n(is_new + begin, count, 0);
            if (begin == 0) is_new[0] = 1;
            sorted.mark_changes(first_positions(row_column), begin, {is_new + begin, count});
            draft.first_ids[job + 1] = std::accumulate(is_new + begin, is_new + begin + count, uint32_t{0});
          }};
}

Phase ValueIndex::number_rows(Draft& draft) {
  draft.sorted.reset();
  std::partial_sum(draft.first_ids.begin(), draft.first_ids.end(), draft.first_ids.begin());
  starts_.resize(has_range_index() ? 1 : draft.first_ids.back() + 1);
  if (call_.method == FrameMethod::kMode) next_rows_.assign(rows_.size(), kNoRow);
  starts_.back() = static_cast<uint32_t>(sorted_rows_.size());
  return {draft.first_ids.size() - 1, [this, &draft](size_t job, const OperatorContext&) {
            const uint8_t* is_new = draft.is_new.value().data();
            const size_t end = std::min(sorted_rows_.size(), (job + 1) * draft.job_size);
            uint32_t num_ids = draft.first_ids[job];
            for (auto rank = static_cast<uint32_t>(job * draft.job_size); rank < end; ++rank) {
              uint32_t& number = numbers_[sorted_rows_[rank]];
              if (has_ranks()) {
                number = rank;
              } else if (call_.method == FrameMethod::kDistinctCounts) {
                number = is_new[rank] != 0 ? 0 : sorted_rows_[rank - 1] + 1;
              } else {
                if (is_new[rank] != 0) starts_[num_ids++] = rank;
                if (is_new[rank] == 0 && !next_rows_.empty()) next_rows_[sorted_rows_[rank - 1]] = sorted_rows_[rank];
                number = num_ids - 1;
              }
            }
          }};
}

PoolArray<uint32_t> counted_rows(const CallLayout& call, const Page& page, RowRange rows, MemoryPool& pool) {
  const uint32_t first = page.rows.begin;
  if (!call.counted_mark) {
    PoolArray<uint32_t> all(pool, rows.size());
    std::iota(all.begin(), all.end(), rows.begin - first);
    return all;
  }
  const Page::MarkArrays& marks = page.marks[*call.counted_mark];
  const uint32_t* positions = marks.positions.data() + 1 + marks.before[rows.begin - first];
  PoolArray<uint32_t> counted(pool, marks.before[rows.end - first] - marks.before[rows.begin - first]);
  for (uint32_t& row : counted) row = *positions++ - first;
  return counted;
}

VectorPtr positions_of(Rows rows, uint32_t first, MemoryPool& pool) {
  const MutableVectorPtr positions = Vector::flat(TypeId::kUInteger, rows.size(), pool);
  std::transform(rows.begin(), rows.end(), positions->mutable_values<uint32_t>(),
                 [first](uint32_t row) { return first + row; });
  return positions;
}

void with_frame_in_memory(const CallLayout& call, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory) throw;
    const AggregateCall& aggregate = call.call->call;
    fail(ErrorCode::kOutOfMemory, "the values in a window frame of {}{} must fit in memory: {}",
         aggregate.function->name, aggregate.distinct ? "(DISTINCT)" : "", error.message());
  }
}

}  // namespace quern
