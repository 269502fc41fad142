#include "quern/formats/columnar/head_start.h"

#include <algorithm>

#include "quern/formats/columnar/estimates.h"
#include "quern/formats/columnar/open_part.h"

namespace quern::columnar {

bool HeadStart::fetch(const Table& table, const Part& part, const std::vector<size_t>& fields, uint64_t column_bytes,
                      size_t& room, MemoryPool& pool) {
  std::vector<ByteRange> ranges;
  for (const size_t field : fields) {
    const ByteRange stored = size_of(table, part, field).stored;
    ranges.push_back({stored.offset, std::min(stored.size, column_bytes)});
  }
  ranges = coalesce(std::move(ranges));
  uint64_t num_bytes = 0;
  for (const ByteRange& range : ranges) num_bytes += range.size;
  if (num_bytes == 0 || num_bytes > room) return false;
  room -= num_bytes;
  try {
    fetched_.push_back({&part, FetchedFile(table.open(*part.file), ranges, pool)});
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return false;
  }
}

void HeadStart::fetch_samples(const Table& table, const std::vector<size_t>& fields, size_t max_bytes,
                              MemoryPool& pool) {
  constexpr uint64_t kDictionaryAndPage = 2 << 20;
  for (const Part* part : parts_for_estimates(table)) fetch(table, *part, fields, kDictionaryAndPage, max_bytes, pool);
}

size_t HeadStart::fetch_start(const Table& table, const ScanRequest& request, size_t max_bytes, MemoryPool& pool) {
  constexpr size_t kMostParts = 128;
  // A column of the path is often a join's key, whose filter then skips most files.
  if (std::ranges::any_of(request.fields, [&](size_t field) { return table.is_path_field(field); })) max_bytes /= 4;
  const ScanFilters filters(request);
  size_t num_parts = 0;
  size_t room = max_bytes;
  for (const Part& part : table.known_parts()) {
    if (!table.may_pass(part, filters, pool)) continue;
    if (++num_parts > kMostParts || !fetch(table, part, request.fields, UINT64_MAX, room, pool)) break;
  }
  return max_bytes - room;
}

void HeadStart::give_up_skipped(const Table& table, const ScanRequest& request, MemoryPool& pool) {
  if (fetched_.empty() || request.sideways_filters.empty()) return;
  ScanRequest planned = request;
  planned.sideways_filters.clear();
  const ScanFilters own(planned);
  const ScanFilters all(request);
  // A part that fails the scan's own filters was fetched for another scan.
  fetched_.remove_if([&](const Fetched& each) {
    return !table.may_pass(*each.part, all, pool) && table.may_pass(*each.part, own, pool) &&
           !each.file.ready().is_ready();
  });
}

}  // namespace quern::columnar
