// expr/state/selection.h: quickselect and quicksort whose partitions take no branch on the data.
//
// The standard algorithms finish short ranges, and take over if the pivots keep being poor.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

namespace quern {
namespace selection {

/// Moves the items that pass to the front, and returns their end.
template <typename T, typename Passes>
T* move_to_front(T* begin, const T* end, Passes passes) {
  T* border = begin;
  for (T* next = begin; next != end; ++next) {
    const T item = *next;
    *next = *border;
    *border = item;
    border += passes(item);
  }
  return border;
}

/// Returns a range that is in its final place, perhaps an empty one, with nothing greater before it or less after it.
template <typename T>
std::pair<T*, T*> split(T* begin, T* end) {
  const size_t quarter = (end - begin) / 4;
  const auto [low, high] = std::minmax(begin[quarter], begin[3 * quarter]);
  const T pivot = std::clamp(begin[2 * quarter], low, high);
  T* border = move_to_front(begin, end, [pivot](const T& item) { return item < pivot; });
  if (border != begin) return {border, border};
  return {begin, move_to_front(begin, end, [pivot](const T& item) { return !(pivot < item); })};
}

inline int max_rounds(size_t count) { return 2 * static_cast<int>(std::bit_width(count)); }

}  // namespace selection

template <typename T>
void select_nth(T* begin, T* nth, T* end) {
  for (int rounds = selection::max_rounds(end - begin); end - begin > 4 && rounds > 0; --rounds) {
    const auto [placed, placed_end] = selection::split(begin, end);
    if (nth >= placed && nth < placed_end) return;
    nth < placed ? end = placed : begin = placed_end;
  }
  std::nth_element(begin, nth, end);
}

template <typename T>
void sort_items(T* begin, T* end, int rounds = 64) {
  for (; end - begin > 8 && rounds > 0; --rounds) {
    const auto [placed, placed_end] = selection::split(begin, end);
    sort_items(begin, placed, rounds - 1);
    begin = placed_end;
  }
  std::sort(begin, end);
}

}  // namespace quern
