#include "quern/exec/window/frames.h"

#include <algorithm>

#include "quern/vector/decoded_vector.h"

namespace quern {
namespace {

using Kind = FrameBound::Kind;

/// The first position in `range` that is not `is_before`, found by doubling steps from `hint`.
template <typename IsBefore>
uint32_t search_from(uint32_t hint, RowRange range, IsBefore&& is_before) {
  hint = std::clamp(hint, range.begin, range.end);
  uint64_t step = 1;
  if (hint < range.end && is_before(hint)) {
    for (range.begin = hint + 1; step <= range.size() && is_before(range.begin + step - 1); step *= 2)
      range.begin += step;
    range.end = std::min<uint64_t>(range.end, range.begin + step - 1);
  } else {
    for (range.end = hint; step <= range.size() && !is_before(range.end - step); step *= 2) range.end -= step;
    if (step <= range.size()) range.begin = range.end - step + 1;
  }
  while (range.size() > 0) {
    const uint32_t middle = range.begin + range.size() / 2;
    if (is_before(middle)) {
      range.begin = middle + 1;
    } else {
      range.end = middle;
    }
  }
  return range.begin;
}

/// Finds one end of the frames.
class EdgeFinder {
 public:
  EdgeFinder(const WindowRows& rows, uint32_t RowRange::*edge, std::span<RowRange> frames)
      : rows_(rows), edge_(edge), frames_(frames) {}

  void at_edge_of(const Runs& runs) const {
    set([&](uint32_t row) { return runs.around(row).*edge_; });
  }
  void at_row() const {
    set([&](uint32_t row) { return row + past(); });
  }

  void rows_away(const DecodedVector& offsets, int64_t sign) const {
    set([&](uint32_t row) {
      const RowRange partition = rows_.partitions.around(row);
      return std::clamp<int64_t>(row + past() + sign * offset_at(offsets, row), partition.begin, partition.end);
    });
  }

  void groups_away(const DecodedVector& offsets, int64_t sign) const {
    const Runs& peers = rows_.peers;
    set([&](uint32_t row) {
      const RowRange partition = rows_.partitions.around(row);
      return peers.starts[std::clamp<int64_t>(peers.numbers[row] + past() + sign * offset_at(offsets, row),
                                              peers.numbers[partition.begin], peers.numbers[partition.end - 1] + 1)];
    });
  }

  /// A row whose key is NULL has its peers for a frame, and is in no other row's.
  template <typename T>
  void at_value(const DecodedVector& values, const DecodedVector& keys, const SortKey& order) const {
    uint32_t found = rows_.wanted.begin;
    set([&](uint32_t row) {
      if (keys.is_null(row)) return rows_.peers.around(row).*edge_;
      if (values.is_null(row)) fail_on_null();
      const T& value = values.at<T>(row);
      return found = search_from(found, rows_.partitions.around(row), [&](size_t position) {
               if (keys.is_null(position)) return order.nulls_first;
               const T& key = keys.at<T>(position);
               const bool is_below = order.descending == (past() == 0) ? is_less(value, key) : is_less(key, value);
               return is_below == (past() == 0);
             });
    });
  }

 private:
  [[noreturn]] static void fail_on_null() { fail(ErrorCode::kInvalidInput, "the offset of a window frame is NULL"); }

  static int64_t offset_at(const DecodedVector& offsets, uint32_t row) {
    if (offsets.is_null(row)) fail_on_null();
    return std::clamp<int64_t>(offsets.at<int64_t>(row), -int64_t{UINT32_MAX}, UINT32_MAX);
  }

  /// An end lies one past its row.
  uint32_t past() const { return edge_ == &RowRange::end ? 1 : 0; }

  template <typename EdgeOf>
  void set(EdgeOf&& edge_of) const {
    for (uint32_t i = 0; i < frames_.size(); ++i)
      frames_[i].*edge_ = static_cast<uint32_t>(edge_of(rows_.wanted.begin + i));
  }

  const WindowRows& rows_;
  uint32_t RowRange::*edge_;
  std::span<RowRange> frames_;
};

RowRange intersect(RowRange frame, RowRange other) {
  return {std::clamp(other.begin, frame.begin, frame.end), std::clamp(other.end, frame.begin, frame.end)};
}

/// Leaves the rows before the excluded ones in parts[0], and adds the other parts.
void exclude(WindowFrame::Exclude what, const WindowRows& rows, std::vector<PoolArray<RowRange>>& parts,
             MemoryPool& pool) {
  const bool keeps_row = what == WindowFrame::Exclude::kTies;
  for (int i = 0; i < (keeps_row ? 2 : 1); ++i) parts.emplace_back(pool, rows.wanted.size());
  for (uint32_t i = 0, row = rows.wanted.begin; row < rows.wanted.end; ++i, ++row) {
    const RowRange frame = parts[0][i];
    const RowRange own = intersect(frame, {row, row + 1});
    const RowRange cut = what == WindowFrame::Exclude::kCurrentRow ? own : intersect(frame, rows.peers.around(row));
    parts[0][i].end = cut.begin;
    if (keeps_row) parts[1][i] = own;
    parts.back()[i] = {cut.end, frame.end};
  }
}

}  // namespace

std::vector<PoolArray<RowRange>> find_frames(const WindowLayout& layout, const CallLayout& call,
                                             const WindowChunk& chunk, const WindowRows& rows, MemoryPool& pool) {
  const WindowFrame& frame = call.call->frame;
  std::vector<PoolArray<RowRange>> parts;
  const std::span<RowRange> frames = parts.emplace_back(pool, rows.wanted.size());
  const auto find_edge = [&](const FrameBound& bound, std::optional<size_t> offset, uint32_t RowRange::*edge) {
    const EdgeFinder finder(rows, edge, frames);
    if (bound.kind == Kind::kCurrentRow)
      return frame.unit == WindowFrame::Unit::kRows ? finder.at_row() : finder.at_edge_of(rows.peers);
    if (!offset) return finder.at_edge_of(rows.partitions);
    const DecodedVector offsets(chunk.input(*offset), pool);
    const int64_t sign = bound.kind == Kind::kPreceding ? -1 : 1;
    if (frame.unit == WindowFrame::Unit::kRows) return finder.rows_away(offsets, sign);
    if (frame.unit == WindowFrame::Unit::kGroups) return finder.groups_away(offsets, sign);
    const DecodedVector keys(chunk.input(call.range_key.value()), pool);
    visit_storage(keys.base().type().storage(),
                  [&]<typename T>() { finder.at_value<T>(offsets, keys, layout.window->order_by[0]); });
  };
  find_edge(frame.start, call.start_offset, &RowRange::begin);
  find_edge(frame.end, call.end_offset, &RowRange::end);
  for (RowRange& range : frames) range.end = std::max(range.begin, range.end);
  if (frame.exclude != WindowFrame::Exclude::kNothing) exclude(frame.exclude, rows, parts, pool);
  return parts;
}

}  // namespace quern
