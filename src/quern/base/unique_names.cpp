#include "quern/base/unique_names.h"

#include <fmt/core.h>

#include <unordered_map>

#include "quern/base/text.h"

namespace quern {

std::vector<std::string> unique_names(std::vector<std::string> names) {
  std::unordered_map<std::string, size_t> num_repeats;
  for (std::string& name : names) {
    const auto [first, is_new] = num_repeats.try_emplace(ascii_lower(name), 0);
    if (is_new) continue;
    size_t& count = first->second;
    const std::string stem = name;
    do {
      name = fmt::format("{}_{}", stem, ++count);
    } while (!num_repeats.try_emplace(ascii_lower(name), 0).second);
  }
  return names;
}

}  // namespace quern
