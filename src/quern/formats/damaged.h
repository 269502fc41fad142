// formats/damaged.h: how a reader of a binary format refuses a file.
#pragma once

#include <string_view>

#include "quern/base/error.h"

namespace quern {

/// `problem` continues a sentence that the scan begins with the file and the place.
[[noreturn]] inline void damaged(std::string_view problem) { fail(ErrorCode::kDamagedFile, "{}", problem); }

}  // namespace quern
