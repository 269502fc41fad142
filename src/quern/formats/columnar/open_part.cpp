#include "quern/formats/columnar/open_part.h"

#include <algorithm>
#include <map>

#include "quern/base/sequences.h"
#include "quern/formats/widening.h"

namespace quern::columnar {
namespace {

/// Columns that lie within this many bytes are read with one call.
constexpr uint64_t kMaxHeldBytes = 64 << 10;

struct Place {
  const Table& table;
  const Part& part;
  const Field* column = nullptr;

  /// Runs `work`, and names the place in its errors.
  template <typename Work>
  std::invoke_result_t<Work> run(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      rethrow(error);
    }
  }

  [[noreturn]] void rethrow(const Error& error) const {
    std::string place = fmt::format("{} {}", table.format().part_name, part.index);
    if (column != nullptr) place += fmt::format(", column \"{}\"", column->name);
    rethrow_in_file(error, table.format().name, part.contents().info().path, place);
  }
};

class StoredReader final : public ColumnReader {
 public:
  StoredReader(std::unique_ptr<ColumnReader> reader, Place place, MemoryPool& pool)
      : reader_(std::move(reader)), place_(place), pool_(pool) {}

  uint64_t prepare(uint64_t row) override {
    return place_.run([&] { return reader_->prepare(row); });
  }
  size_t rows_within(uint64_t row, size_t span, size_t bytes) override {
    return place_.run([&] { return reader_->rows_within(row, span, bytes); });
  }
  VectorPtr read(const RowSelection& selection) override {
    VectorPtr values = place_.run([&] { return widen(reader_->read(selection), place_.column->type, pool_); });
    // The next column can then use the memory of this one's pages while it is in cache.
    if (selection.first + selection.span == place_.part.num_rows) reader_.reset();
    return values;
  }

 private:
  std::unique_ptr<ColumnReader> reader_;
  Place place_;
  MemoryPool& pool_;
};

}  // namespace

ColumnSize size_of(const Table& table, const Part& part, size_t field) {
  const std::optional<StoredColumn> column = table.stored_column(*part.file, field);
  return column ? part.contents().size_of(part.index, column->path) : ColumnSize();
}

OpenPart::OpenPart(const Table& table, Part part, const std::vector<size_t>& fields, ReadContext& context)
    : table_(table), part_(std::move(part)), fields_(fields), context_(context), readers_(fields.size()) {}

PartReader& OpenPart::stored() {
  if (stored_) return *stored_;
  if (!context_.file() || context_.file()->info() != part_.contents().info()) {
    context_.set_file(table_.open(*part_.file));
  }
  uint64_t begin = UINT64_MAX;
  uint64_t end = 0;
  for (size_t i = 0; i < fields_.size() && (end == 0 || end - begin <= kMaxHeldBytes); ++i) {
    const ByteRange range = size_of(table_, part_, fields_[i]).stored;
    if (range.size == 0) continue;
    begin = std::min(begin, range.offset);
    end = std::max(end, range.end());
  }
  if (end > 0 && end - begin <= kMaxHeldBytes && !table_.is_remote()) context_.hold({begin, end - begin});
  stored_ = Place{table_, part_}.run([&] { return part_.contents().open_part(part_.index, context_); });
  return *stored_;
}

ColumnReader& OpenPart::reader_of(size_t column) {
  std::unique_ptr<ColumnReader>& reader = readers_[column];
  if (reader) return *reader;
  const size_t field = fields_[column];
  if (table_.is_row_number(field)) {
    reader = make_row_number_reader(static_cast<int64_t>(part_.first_row), context_.pool);
  } else if (const std::optional<StoredColumn> own = table_.stored_column(*part_.file, field)) {
    PartReader& source = stored();
    const Place place{table_, part_, &table_.fields()[field]};
    reader =
        std::make_unique<StoredReader>(place.run([&] { return source.make_reader(own->path); }), place, context_.pool);
  } else {
    reader = make_constant_reader(table_.constant_of(part_.file->number, field), context_.pool);
  }
  return *reader;
}

std::optional<std::vector<bool>> OpenPart::prune(const ScanFilters& filters) {
  return filters.prune([&](size_t column) {
    ColumnSummary summary = table_.summarize(part_, fields_[column], context_.pool);
    summary.may_contain = [this, field = fields_[column]](const Value& value) {
      const std::optional<StoredColumn> own = table_.stored_column(*part_.file, field);
      if (!context_.uses_indexes || !own || own->field->type != value.type() ||
          !part_.contents().has_bloom_filter(part_.index, own->path)) {
        return true;
      }
      PartReader& source = stored();
      return Place{table_, part_, own->field}.run([&] { return source.may_contain(own->path, value); });
    };
    return summary;
  });
}

std::vector<PageSummary> OpenPart::summarize_pages(size_t column) {
  const std::optional<StoredColumn> own = table_.stored_column(*part_.file, fields_[column]);
  if (!context_.uses_indexes || !own || !part_.contents().has_page_index(part_.index, own->path)) return {};
  PartReader& source = stored();
  std::vector<PageSummary> pages =
      Place{table_, part_, own->field}.run([&] { return source.summarize_pages(own->path); });
  for (PageSummary& page : pages) table_.widen_bounds(page.summary, fields_[column], context_.pool);
  return pages;
}

std::optional<std::vector<RowRange>> OpenPart::prune_pages(const ScanFilters& filters,
                                                           const std::vector<bool>& needs_test) {
  std::map<size_t, std::vector<PageSummary>> pages;
  std::vector<uint64_t> bounds{part_.num_rows};
  for (size_t i = 0; i < needs_test.size(); ++i) {
    if (!needs_test[i] || !filters.all()[i].may_prune()) continue;
    for (const size_t column : filters.all()[i].columns) {
      if (pages.contains(column)) continue;
      for (const PageSummary& page : pages[column] = summarize_pages(column)) bounds.push_back(page.first_row);
    }
  }
  sort_distinct(bounds);
  if (bounds.size() <= 2) return std::nullopt;

  std::vector<RowRange> ranges;
  for (size_t i = 0; i + 1 < bounds.size(); ++i) {
    std::optional<std::vector<bool>> tests = filters.prune([&](size_t column) {
      const std::vector<PageSummary>& own = pages[column];
      if (own.empty()) return table_.summarize(part_, fields_[column], context_.pool);
      const auto has_begun = [&](const PageSummary& page) { return page.first_row <= bounds[i]; };
      return std::prev(std::partition_point(own.begin(), own.end(), has_begun))->summary;
    });
    if (!tests) continue;
    // Neighbours are joined, and tested against the filters of both, so that batches stay full.
    if (ranges.empty() || ranges.back().end != bounds[i]) ranges.push_back({bounds[i], 0, *tests});
    RowRange& range = ranges.back();
    range.end = bounds[i + 1];
    for (size_t filter = 0; filter < needs_test.size(); ++filter) {
      range.needs_test[filter] = needs_test[filter] && (range.needs_test[filter] || (*tests)[filter]);
    }
  }
  return ranges;
}

}  // namespace quern::columnar
