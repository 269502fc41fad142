// How a Table is divided among the tasks of a cluster. Each process may know other footers, so a position is made of
// the numbers of a file and of a part in it.
#include <algorithm>
#include <utility>

#include "quern/formats/columnar/open_part.h"
#include "quern/formats/columnar/table.h"
#include "quern/formats/fingerprint.h"
#include "quern/formats/scan_filters.h"

namespace quern::columnar {
namespace {

constexpr int kPartBits = 32;

uint64_t split_position(size_t file, size_t index) { return uint64_t{file} << kPartBits | index; }

}  // namespace

bool Table::has_part(size_t file, size_t index) const {
  return split_position(file, index) >= begin_ && split_position(file, index) < end_;
}

bool Table::may_have_parts(size_t file) const {
  return split_position(file + 1, 0) > begin_ && split_position(file, 0) < end_;
}

std::vector<SourceSplit> Table::splits(const ScanRequest& request, MemoryPool& pool) const {
  const ScanFilters filters(request);
  std::vector<SourceSplit> splits;
  for (const Part& part : known_parts_) {
    if (!may_pass(part, filters, pool)) continue;
    uint64_t bytes = request.fields.empty() ? 0 : part.num_rows;  // Rows take time however well they are packed.
    for (const size_t field : request.fields) bytes += size_of(*this, part, field).stored.size;
    splits.push_back({split_position(part.file->number, part.index), bytes});
  }
  for (size_t file = num_known_files_; file < paths_.size(); ++file) {
    if (!path_may_pass(file, filters)) continue;
    const uint64_t bytes = file_system_->info(paths_[file]).size * request.fields.size() / fields_.size();
    splits.push_back({split_position(file, 0), bytes});
  }
  return splits;
}

std::vector<SplitRange> Table::ranges(const std::vector<SourceSplit>& splits, size_t field, MemoryPool& pool) const {
  if (num_known_files_ < paths_.size()) return {};
  std::vector<SplitRange> ranges;
  auto part = known_parts_.begin();
  for (const SourceSplit& split : splits) {
    while (split_position(part->file->number, part->index) < split.position) ++part;
    ColumnSummary summary = summarize(*part, field, pool);
    if (summary.may_have_nulls || !summary.min || !summary.max || summary.min->compare(*summary.max) > 0) return {};
    ranges.push_back({split, std::move(*summary.min), std::move(*summary.max)});
  }
  return ranges;
}

Table Table::between(uint64_t begin, uint64_t end) const {
  Table table = *this;
  table.begin_ = std::max(begin, begin_);
  table.end_ = std::min(end, end_);
  std::erase_if(table.known_parts_, [&](const Part& part) { return !table.has_part(part.file->number, part.index); });
  table.num_known_rows_ = 0;
  for (const Part& part : table.known_parts_) table.num_known_rows_ += part.num_rows;
  table.estimated_rows_ -= static_cast<double>(num_known_rows_ - table.num_known_rows_);
  return table;
}

Table Table::only(const Part& part) const {
  const uint64_t position = split_position(part.file->number, part.index);
  return between(position, position + 1);
}

uint64_t Table::fingerprint(uint64_t begin, uint64_t end) const {
  uint64_t fingerprint = 0;
  auto part = known_parts_.begin();
  for (size_t file = begin >> kPartBits; file < paths_.size() && split_position(file, 0) < end; ++file) {
    part = std::partition_point(part, known_parts_.end(), [&](const Part& known) { return known.file->number < file; });
    const bool is_known = part != known_parts_.end() && part->file->number == file;
    fingerprint = add_to_fingerprint(fingerprint, is_known ? part->contents().info() : file_system_->info(paths_[file]),
                                     file_system_->is_remote(paths_[file]));
  }
  return fingerprint;
}

}  // namespace quern::columnar
