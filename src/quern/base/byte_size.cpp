#include "quern/base/byte_size.h"

#include <charconv>
#include <string>
#include <utility>

#include "quern/base/text.h"

namespace quern {

std::optional<size_t> parse_byte_size(std::string_view text, size_t whole) {
  std::string plain = ascii_lower(text);
  std::erase(plain, ' ');
  double number = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  const std::string_view unit = std::string_view(plain).substr(end - plain.data());
  const std::pair<std::string_view, double> units[] = {{"b", 1},
                                                       {"bytes", 1},
                                                       {"kb", 1e3},
                                                       {"mb", 1e6},
                                                       {"gb", 1e9},
                                                       {"tb", 1e12},
                                                       {"kib", 0x1p10},
                                                       {"mib", 0x1p20},
                                                       {"gib", 0x1p30},
                                                       {"tib", 0x1p40},
                                                       {"%", static_cast<double>(whole) / 100}};
  for (const auto& [name, bytes] : units) {
    const bool is_match = unit == name || (unit.size() == 1 && name.size() == 2 && unit[0] == name[0]);
    if (error == std::errc() && is_match && number * bytes > 0 && number * bytes < 0x1p63)
      return static_cast<size_t>(number * bytes);
  }
  return std::nullopt;
}

}  // namespace quern
