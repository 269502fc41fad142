// base/sequences.h: small operations on a std::vector that the standard library has no one word for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace quern {

template <typename T>
std::vector<T> concatenate(const std::vector<T>& first, const std::vector<T>& second) {
  std::vector<T> both;
  both.reserve(first.size() + second.size());
  both.insert(both.end(), first.begin(), first.end());
  both.insert(both.end(), second.begin(), second.end());
  return both;
}

template <typename T>
std::vector<T> pick(const std::vector<T>& all, const std::vector<size_t>& positions) {
  std::vector<T> picked;
  picked.reserve(positions.size());
  for (const size_t position : positions) picked.push_back(all[position]);
  return picked;
}

/// Where `value` is, after adding it if it was not there.
template <typename T>
size_t find_or_add(std::vector<T>& values, const T& value) {
  const size_t position = std::find(values.begin(), values.end(), value) - values.begin();
  if (position == values.size()) values.push_back(value);
  return position;
}

template <typename T>
void sort_distinct(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace quern
