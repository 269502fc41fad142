// plan/whole_partitions.h: the windows that a grouping can compute.
#pragma once

#include <algorithm>

#include "quern/plan/aggregate_nodes.h"

namespace quern {

/// Whether it has no order, and each call is an aggregate whose frame is the whole partition.
inline bool aggregates_whole_partitions(const Window& window) {
  return window.order_by.empty() && std::ranges::all_of(window.calls, [](const WindowCall& call) {
           const WindowFrame& frame = call.frame;
           // Without an order, all rows of a partition are peers.
           const auto reaches_edge = [&](const FrameBound& bound, FrameBound::Kind edge) {
             return bound.kind == edge ||
                    (bound.kind == FrameBound::Kind::kCurrentRow && frame.unit != WindowFrame::Unit::kRows);
           };
           return !call.function && !call.ignore_nulls && frame.exclude == WindowFrame::Exclude::kNothing &&
                  reaches_edge(frame.start, FrameBound::Kind::kUnboundedPreceding) &&
                  reaches_edge(frame.end, FrameBound::Kind::kUnboundedFollowing);
         });
}

}  // namespace quern
