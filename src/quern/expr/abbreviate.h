// expr/abbreviate.h: keeps a long value from flooding an error message.
#pragma once

#include <string>

namespace quern {

/// Cuts between UTF-8 characters.
inline std::string abbreviate(std::string text) {
  size_t end = 200;
  if (text.size() <= end) return text;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.replace(end, std::string::npos, "...");
}

}  // namespace quern
