#include "quern/exec/join/codes.h"

#include "quern/exec/sort/nested_key.h"
#include "quern/exec/sort/ordered_number.h"
#include "quern/exec/sort/radix_sort.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

VectorPtr sortable(const VectorPtr& flat, MemoryPool& pool) {
  return flat->type().is_nested() ? flatten(encode_nested_key(flat, pool), pool) : flat;
}

/// Odd for a value that is among the ranked ones, and else the even number between its neighbours.
uint64_t code_among(const Vector& ranked, const Vector& flat, size_t row) {
  size_t low = 0;
  size_t high = 2 * ranked.size();
  while (low < high) {
    const size_t middle = (low + high) / 4;
    const int order = compare_rows(flat, row, ranked, middle);
    if (order >= 0) low = 2 * middle + (order > 0 ? 2 : 1);
    if (order <= 0) high = 2 * middle + (order < 0 ? 0 : 1);
  }
  return low;
}

}  // namespace

void sort_in_steps(const SortKeys& keys, std::span<SortEntry> entries, JoinSteps& steps, MemoryPool& pool) {
  const auto kept_keys = std::make_shared<const SortKeys>(keys);
  const auto sort = std::make_shared<ParallelSort>(*kept_keys, entries, JoinSteps::kJobRows, pool);
  steps.repeat([kept_keys, sort](const OperatorContext&) { return sort->next_phase(); });
}

OrderCoder::OrderCoder(const Type& type, std::span<uint64_t> codes, MemoryPool& pool) : codes_(codes), entries_(pool) {
  if (!ranks(type)) return;
  const std::vector<Type> types{type.is_nested() ? TypeId::kBlob : type};
  values_.emplace(std::make_shared<const RowLayout>(types, sizeof(uint32_t)), pool);
  entries_.resize(codes.size());
}

bool OrderCoder::ranks(const Type& type) {
  return type.is_nested() || storage_width(type.storage()) > sizeof(uint64_t);
}

void OrderCoder::add(const VectorPtr& flat, size_t first_row, MemoryPool& pool) {
  if (!values_) return encode(flat, codes_.data() + first_row, pool);
  const Batch batch{flat->size(), {sortable(flat, pool)}};
  const std::lock_guard lock(mutex_);
  auto number = static_cast<uint32_t>(first_row);
  for (uint8_t* row : values_->append(batch)) {
    store_unaligned(row, number);
    entries_[number++] = {0, row};
  }
}

void OrderCoder::finish(JoinSteps& steps, MemoryPool& pool) {
  if (!values_) return;
  const RowReader reader = values_->reader();
  const SortColumn column;
  sort_in_steps(SortKeys(reader, {&column, 1}), entries_, steps, pool);
  steps.for_each_job(1, [this, reader](size_t, const OperatorContext& context) {
    assign_ranks(reader, context);
    entries_.release();
    values_.reset();
  });
}

void OrderCoder::assign_ranks(const RowReader& reader, const OperatorContext& context) {
  VectorBuilder distinct(reader.layout().types().front(), context.pool, entries_.size());
  PoolArray<const uint8_t*> rows(context.pool);
  PoolArray<uint32_t> firsts(context.pool);
  for (size_t begin = 0; begin < entries_.size(); begin += JoinSteps::kChunkRows) {
    context.check_cancelled();
    const size_t num_before = begin > 0 ? 1 : 0;  // To compare the first with.
    rows.clear();
    for (size_t i = begin - num_before; i < std::min(begin + JoinSteps::kChunkRows, entries_.size()); ++i)
      rows.push_back(entries_[i].row);
    const VectorPtr values = reader.gather(0, rows, context.pool);
    firsts.clear();
    for (size_t i = num_before; i < rows.size(); ++i) {
      if (i == 0 || compare_rows(*values, i - 1, *values, i) != 0) firsts.push_back(static_cast<uint32_t>(i));
      codes_[load_unaligned<uint32_t>(rows[i])] = 2 * (distinct.size() + firsts.size()) - 1;
    }
    distinct.append(values, firsts);
  }
  ranked_ = distinct.finish();
}

void OrderCoder::encode(const VectorPtr& flat, uint64_t* codes, MemoryPool& pool) const {
  if (ranked_) {
    const VectorPtr values = sortable(flat, pool);
    for (size_t row = 0; row < values->size(); ++row) codes[row] = code_among(*ranked_, *values, row);
    return;
  }
  visit_storage(flat->type().storage(), [&]<typename T>() {
    if constexpr (sizeof(T) <= sizeof(uint64_t))
      std::transform(flat->values<T>(), flat->values<T>() + flat->size(), codes,
                     [](T value) { return static_cast<uint64_t>(ordered_number(value)); });
  });
}

}  // namespace quern
