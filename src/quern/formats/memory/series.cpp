#include "quern/formats/memory/series.h"

#include <algorithm>

#include "quern/formats/memory/row_range_scan.h"

namespace quern {
namespace {

struct Progression {
  int64_t start;
  int64_t step;

  /// Unsigned, since the product alone may overflow.
  int64_t at(uint64_t row) const {
    return static_cast<int64_t>(static_cast<uint64_t>(start) + row * static_cast<uint64_t>(step));
  }
  /// Requires count > 0.
  Bounds bounds(uint64_t first, uint64_t count) const {
    return {std::min(at(first), at(first + count - 1)), std::max(at(first), at(first + count - 1))};
  }
  VectorPtr values(uint64_t first, size_t count, MemoryPool& pool) const {
    MutableVectorPtr vector = Vector::flat(TypeId::kBigInt, count, pool);
    auto* out = vector->mutable_values<uint64_t>();
    const uint64_t stride = step;
    uint64_t value = at(first);
    for (size_t i = 0; i < count; ++i, value += stride) out[i] = value;
    if (count > 0) vector->set_bounds(bounds(first, count));
    return vector;
  }
};

class SeriesScan final : public RowRangeScan {
 public:
  SeriesScan(Progression progression, uint64_t num_rows, ScanRequest request)
      : RowRangeScan(num_rows, std::move(request)), progression_(progression) {}

  Batch read(uint64_t& row, uint64_t end, MemoryPool& pool) const override {
    Batch batch{.size = std::min<uint64_t>(end - row, request().batch_size)};
    const size_t num_columns = request().fields.size();
    if (num_columns > 0) batch.columns.assign(num_columns, progression_.values(row, batch.size, pool));
    row += batch.size;
    return batch;
  }

 private:
  Progression progression_;
};

class Series final : public TableSource {
 public:
  Series(std::string name, Progression progression, uint64_t num_rows)
      : fields_{{std::move(name), TypeId::kBigInt}}, progression_(progression), num_rows_(num_rows) {}

  std::string name() const override { return fields_.front().name; }
  const std::vector<Field>& fields() const override { return fields_; }
  std::optional<double> estimated_rows() const override { return static_cast<double>(num_rows_); }

  ColumnStatistics statistics(size_t) const override {
    if (num_rows_ == 0) return {};
    const Bounds bounds = progression_.bounds(0, num_rows_);
    return {Value::bigint(bounds.min), Value::bigint(bounds.max), 0.0, estimated_rows()};
  }

  std::unique_ptr<TableScan> scan(ScanRequest request) const override {
    return std::make_unique<SeriesScan>(progression_, num_rows_, std::move(request));
  }

 private:
  std::vector<Field> fields_;
  Progression progression_;
  uint64_t num_rows_;
};

}  // namespace

TableSourcePtr make_series(std::string name, int64_t start, int64_t stop, int64_t step, bool includes_stop) {
  if (step == 0) fail(ErrorCode::kInvalidInput, "the step of {} cannot be 0", name);
  const int sign = step > 0 ? 1 : -1;
  const int128_t distance = (int128_t{stop} - start) * sign + (includes_stop ? 1 : 0);
  const int128_t num_rows = distance > 0 ? ceil_div(distance, int128_t{step} * sign) : 0;
  if (num_rows > UINT64_MAX) fail(ErrorCode::kOutOfRange, "{} would give 2^64 rows", name);
  return std::make_shared<const Series>(std::move(name), Progression{start, step}, static_cast<uint64_t>(num_rows));
}

}  // namespace quern
