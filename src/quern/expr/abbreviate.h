// expr/abbreviate.h: keeps a long value from flooding an error message.
#pragma once

#include <string>

#include "quern/base/utf8.h"

namespace quern {

/// Cuts between UTF-8 characters.
inline std::string abbreviate(std::string text) {
  size_t end = 200;
  if (text.size() <= end) return text;
  while (end > 0 && is_continuation(text[end])) --end;
  return text.replace(end, std::string::npos, "...");
}

}  // namespace quern
