// exec/window/window_layout.h: where a window's calls find their inputs in its pages, and how each is computed.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "quern/exec/sort/sort_layout.h"
#include "quern/plan/aggregate_nodes.h"

namespace quern {

/// How an aggregate gets its results.
enum class FrameMethod : uint8_t {
  kTree,         // Merges the states of blocks of rows.
  kWholeFrames,  // Reads each distinct frame.
  // The others need a ValueIndex.
  kRanks,  // This and the next are for frames that jump.
  kDistinctCounts,
  kSlidingRanks,
  kSlidingDistinctCounts,
  kMode,
  kEntropy,
  kDistinctRanks,
  kDistinctStates,
  kDistinctRows,
};

/// Each input is a column of the pages.
struct CallLayout {
  const WindowCall* call = nullptr;
  std::vector<size_t> args;  // After the keys of the call's own ORDER BY, if it has one.
  std::optional<size_t> filter;
  std::optional<size_t> start_offset;
  std::optional<size_t> end_offset;
  std::optional<size_t> range_key;  // The sort key, for a RANGE frame with an offset.

  // Set by choose_methods().
  bool uses_frame = true;
  FrameMethod method = FrameMethod::kTree;
  std::optional<size_t> not_null;         // A row does not count if it is NULL there.
  std::optional<size_t> counted_mark;     // On the rows that count, unless all do.
  bool counts_first_occurrences = false;  // For DISTINCT, where no frame's start moves.

  bool uses_index() const { return method > FrameMethod::kWholeFrames; }
};

/// A page's columns are the first `num_stored` of the sorted rows, and then the constants.
struct WindowLayout {
  static constexpr size_t kPartitionMark = 0;

  const Window* window = nullptr;
  std::shared_ptr<const std::vector<WindowCall>> plain_calls;  // Those of the window, with their frames made plain.
  size_t num_passed = 0;                                       // The first columns, which are also output.
  size_t num_stored = 0;
  std::vector<Value> constants;
  std::vector<CallLayout> calls;
  std::vector<size_t> partition_columns;  // Of the sorted rows.
  std::vector<size_t> order_columns;
  size_t peer_mark = kPartitionMark;  // Its own only if there is an order and a call looks at peers.
};

/// Also makes the stream's columns those of the rows to sort.
std::pair<WindowLayout, SortLayout> lay_out_window(const Window& window, const Schema& passed, Stream& stream);
void choose_methods(WindowLayout& layout, const OperatorContext& context);

/// For an aggregate's call, with its ORDER BY but without its DISTINCT.
std::unique_ptr<Accumulator> make_accumulator(const AggregateCall& call, const OperatorContext& context);
bool needs_distinct(const AggregateCall& call);
bool spans_partition(const WindowFrame& frame);
/// Whether the edges of a row's frame never lie before those of the row before.
bool moves_steadily(const WindowFrame& frame);
/// No frame has more rows.
uint64_t max_frame_size(const WindowFrame& frame);

}  // namespace quern
