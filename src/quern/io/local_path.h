// io/local_path.h: a user's path as the system takes it.
#pragma once

#include <cstdlib>
#include <string>

#include "quern/base/error.h"

namespace quern {

/// Replaces a leading ~.
inline std::string resolve_local_path(const std::string& path) {
  if (path.find('\0') != std::string::npos) fail(ErrorCode::kIo, "A path cannot hold a NUL character");
  const char* home = path.starts_with("~/") ? std::getenv("HOME") : nullptr;
  return home != nullptr ? home + path.substr(1) : path;
}

}  // namespace quern
