// plan/join_types.h: what each type of join does with the rows of its sides. Side 0 is the left.
#pragma once

#include <cstddef>

#include "quern/plan/join_nodes.h"

namespace quern {

/// Whether a join gives only rows of its left side, at most once each: semi, anti and mark joins.
constexpr bool only_tests_existence(JoinType type) {
  return type == JoinType::kSemi || type == JoinType::kAnti || type == JoinType::kMark;
}

constexpr bool favours_right(JoinType type) {
  return type == JoinType::kRight || type == JoinType::kRightSemi || type == JoinType::kRightAnti;
}

/// Whether it takes all left rows to tell what becomes of a right one.
constexpr bool judges_right_rows(JoinType type) { return favours_right(type) || type == JoinType::kFull; }

/// Whether NULLs may stand in for the side's columns.
constexpr bool pads_with_nulls(JoinType type, size_t side) {
  if (type == JoinType::kFull) return true;
  return side == 0 ? type == JoinType::kRight : type == JoinType::kLeft || type == JoinType::kSingle;
}

/// Whether the side's unmatched rows are in the result, or decide it.
constexpr bool keeps_unmatched(JoinType type, size_t side) {
  if (pads_with_nulls(type, 1 - side)) return true;
  return side == 0 ? type == JoinType::kAnti || type == JoinType::kMark : type == JoinType::kRightAnti;
}

constexpr bool keeps_unmatched_left(JoinType type) { return keeps_unmatched(type, 0); }

}  // namespace quern
