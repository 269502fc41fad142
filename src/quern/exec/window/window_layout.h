// exec/window/window_layout.h: where the inputs of a window's calls lie among the columns of its sorted rows.
#pragma once

#include <optional>
#include <vector>

#include "quern/plan/aggregate_nodes.h"

namespace quern {

/// Each number is a position in WindowLayout::inputs.
struct CallLayout {
  const WindowCall* call = nullptr;
  std::vector<size_t> args;  // After the keys of the call's own ORDER BY, if it has one.
  std::optional<size_t> filter;
  std::optional<size_t> start_offset;
  std::optional<size_t> end_offset;
  std::optional<size_t> range_key;  // The sort key, for a RANGE frame with an offset.
};

struct WindowInput {
  ExprPtr expr;
  size_t column = 0;  // Of the sorted rows. Constants are not stored.
};

struct WindowLayout {
  const Window* window = nullptr;
  std::vector<WindowInput> inputs;
  std::vector<CallLayout> calls;
  std::vector<size_t> partition_columns;  // Of the sorted rows.
  std::vector<size_t> order_columns;
};

}  // namespace quern
