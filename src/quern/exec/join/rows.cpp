#include "quern/exec/join/rows.h"

#include <algorithm>

#include "quern/expr/state/columns.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kMaxSmallRows = size_t{1} << 15;

/// Into the second-level cache, which has room for a line for each row of a batch.
void prefetch_for_batch(const void* address) { __builtin_prefetch(address, 0, 2); }

/// Whatever reads scattered text would otherwise wait for each string in turn.
VectorPtr prefetch_text(VectorPtr flat) {
  if (flat->string_buffers().empty()) return flat;
  for (const StringRef& text : std::span(flat->values<StringRef>(), flat->size())) {
    prefetch_for_batch(text.data());
    prefetch_for_batch(text.data() + std::min<size_t>(text.size(), MemoryPool::kAlignment));
  }
  return flat;
}

std::vector<RowPage> take_all_pages(RowCollection& rows) {
  std::vector<RowPage> all;
  for (size_t partition = 0; partition < rows.num_partitions(); ++partition) {
    for (RowPage& page : rows.take_pages(partition)) all.push_back(std::move(page));
  }
  return all;
}

}  // namespace

/// Rows of a large build, from which only those are gathered that survive whatever follows the join.
class JoinRows::Picked {
 public:
  Picked(const JoinRows& rows, std::span<const size_t> columns, Buffer numbers, size_t count, bool has_missing,
         MemoryPool& pool)
      : rows_(rows),
        numbers_(std::move(numbers)),
        count_(count),
        has_missing_(has_missing),
        pool_(pool),
        pointers_(pool) {
    const auto [first, last] = std::minmax_element(columns.begin(), columns.end());
    begin_ = rows.reader_.layout().offset(*first);
    end_ = rows.reader_.layout().offset(*last + 1);
  }

  class Loader final : public LazyLoader {
   public:
    Loader(std::shared_ptr<Picked> picked, size_t column) : picked_(std::move(picked)), column_(column) {}

    VectorPtr load() override { return picked_->gather(column_, picked_->all()); }
    VectorPtr load_rows(Rows rows) override { return picked_->gather(column_, picked_->some(column_, rows)); }

   private:
    std::shared_ptr<Picked> picked_;
    size_t column_;
  };

 private:
  /// The first column that needs all rows fetches them for the others too.
  RowPointers all() {
    if (pointers_.empty()) pointers_ = rows_.locate({numbers_.as<uint32_t>(), count_}, begin_, end_, pool_);
    return pointers_;
  }

  PoolArray<const uint8_t*> some(size_t column, Rows rows) const {
    PoolArray<uint32_t> chosen(pool_, rows.size());
    const uint32_t* numbers = numbers_.as<uint32_t>();
    std::transform(rows.begin(), rows.end(), chosen.begin(), [numbers](uint32_t row) { return numbers[row]; });
    return rows_.locate(chosen, column, pool_);
  }

  VectorPtr gather(size_t column, RowPointers pointers) const {
    const RowReader& reader = rows_.reader_;
    return prefetch_text(has_missing_ ? reader.gather_or_null(column, pointers, pool_)
                                      : reader.gather(column, pointers, pool_));
  }

  const JoinRows& rows_;
  Buffer numbers_;
  size_t count_;
  bool has_missing_;
  MemoryPool& pool_;
  size_t begin_ = 0;
  size_t end_ = 0;
  PoolArray<const uint8_t*> pointers_;
};

size_t JoinRows::estimate_bytes(size_t num_rows, size_t bytes) {
  return num_rows <= kMaxSmallRows ? bytes : bytes / num_rows * kMaxSmallRows;  // So that it never falls.
}

bool are_consecutive(Rows rows) {
  if (rows.empty() || rows.back() - rows.front() != rows.size() - 1) return false;
  uint32_t differences = 0;
  for (uint32_t i = 0; i < rows.size(); ++i) differences |= (rows[i] - i) ^ rows.front();
  return differences == 0;
}

JoinRows::JoinRows(Schema columns, RowCollection rows, bool may_miss, MemoryPool& pool)
    : columns_(std::move(columns)), reader_(rows.reader()), index_(take_all_pages(rows), pool) {
  if (size() >= kNoRow) fail(ErrorCode::kNotSupported, "A join cannot build on {} rows or more", kNoRow);
  if (size() > kMaxSmallRows) return;
  for (size_t column = 0; column < columns_.size(); ++column) whole_columns_.push_back(read(column, 0, size(), pool));
  if (!may_miss) return;
  PoolArray<uint32_t> numbers = all_rows(size(), pool);
  numbers.push_back(kNoRow);
  for (const VectorPtr& column : whole_columns_) padded_columns_.push_back(take_or_null(column, numbers, pool));
}

VectorPtr JoinRows::read(size_t column, size_t begin, size_t count, MemoryPool& pool) const {
  PoolArray<const uint8_t*> pointers(pool, count);
  const size_t width = reader_.layout().width();
  for (size_t done = 0; done < count;) {
    const size_t step = std::min(count - done, RowIndex::kBlockRows - (begin + done) % RowIndex::kBlockRows);
    const uint8_t* first = index_.row(begin + done);
    const uint8_t** out = pointers.data() + done;
    for (size_t i = 0; i < step; ++i) out[i] = first + i * width;
    done += step;
  }
  return reader_.gather(column, pointers, pool);
}

Batch JoinRows::read_for(const Expr& expr, size_t begin, size_t count, MemoryPool& pool) const {
  Batch batch{count, std::vector<VectorPtr>(columns_.size())};
  for (const ColumnId id : columns_of(expr)) {
    const size_t column = position_of(columns_, id);
    batch.columns[column] = read(column, begin, count, pool);
  }
  return batch;
}

PoolArray<const uint8_t*> JoinRows::locate(Rows numbers, size_t begin, size_t end, MemoryPool& pool) const {
  constexpr size_t kMaxFetchedBytes = 3 * MemoryPool::kAlignment;
  const size_t last = std::clamp(end, begin + 1, begin + kMaxFetchedBytes) - 1;
  PoolArray<const uint8_t*> pointers(pool, numbers.size());
  const uint8_t** out = pointers.data();
  for (const uint32_t number : numbers) {
    const uint8_t* row = index_.row(number == kNoRow ? 0 : number);
    prefetch_for_batch(row + begin);
    for (size_t at = begin + MemoryPool::kAlignment; at < last; at += MemoryPool::kAlignment)
      prefetch_for_batch(row + at);
    prefetch_for_batch(row + last);
    *out++ = number == kNoRow ? nullptr : row;
  }
  return pointers;
}

/// The rest of a narrow row costs little more, and is mostly read next.
PoolArray<const uint8_t*> JoinRows::locate(Rows numbers, size_t column, MemoryPool& pool) const {
  const RowLayout& layout = reader_.layout();
  if (layout.width() <= MemoryPool::kAlignment) return locate(numbers, 0, layout.width(), pool);
  return locate(numbers, layout.offset(column), layout.offset(column + 1), pool);
}

VectorPtr JoinRows::gather(size_t column, Rows numbers, MemoryPool& pool) const {
  if (!whole_columns_.empty()) return take(whole_columns_[column], numbers, pool);
  return prefetch_text(reader_.gather(column, locate(numbers, column, pool), pool));
}

void JoinRows::view(std::span<const size_t> columns, const Buffer& numbers, bool has_missing, Batch& batch,
                    MemoryPool& pool) const {
  if (!whole_columns_.empty()) return view_whole(columns, numbers, has_missing, batch, pool);
  const auto picked = std::make_shared<Picked>(*this, columns, numbers, batch.size, has_missing, pool);
  for (const size_t column : columns)
    batch.columns.push_back(
        Vector::lazy(columns_[column].type, batch.size, std::make_shared<Picked::Loader>(picked, column)));
}

void JoinRows::view_whole(std::span<const size_t> columns, Buffer numbers, bool has_missing, Batch& batch,
                          MemoryPool& pool) const {
  const size_t count = batch.size;
  if (has_missing) {
    const Buffer given = std::exchange(numbers, Buffer::of<uint32_t>(count, pool));
    std::transform(given.as<uint32_t>(), given.as<uint32_t>() + count, numbers.as<uint32_t>(),
                   [null_row = static_cast<uint32_t>(size())](uint32_t number) { return std::min(number, null_row); });
  }
  const Rows rows(numbers.as<uint32_t>(), count);
  for (const size_t column : columns) {
    const VectorPtr& whole = (has_missing ? padded_columns_ : whole_columns_)[column];
    if (whole->size() == 1) {
      batch.columns.push_back(Vector::constant(whole, count));
    } else if (whole->type().storage() == Storage::kString) {
      batch.columns.push_back(Vector::dictionary(whole, numbers, count));
    } else if (are_consecutive(rows)) {
      batch.columns.push_back(slice(whole, rows.front(), count, pool));
    } else {
      batch.columns.push_back(take_lazily({whole->size(), {whole}}, numbers, count, pool).columns.front());
    }
  }
}

}  // namespace quern
