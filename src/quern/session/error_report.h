// session/error_report.h: an error as people should read it.
#pragma once

#include <string>
#include <string_view>

#include "quern/base/error.h"

namespace quern {

/// The heading and message and, if the error has a place in `text`, that line with a caret under the place.
/// `first_line` is the number of the first line of `text` in its script.
std::string report_error(const Error& error, std::string_view text, size_t first_line = 1);

/// The columns that UTF-8 text takes on a terminal.
size_t display_width(std::string_view text);

}  // namespace quern
