// base/unique_names.h: tells apart columns or fields that have the same name.
#pragma once

#include <string>
#include <vector>

namespace quern {

/// A name that repeats an earlier one, in any case, gets _1, _2 and so on.
std::vector<std::string> unique_names(std::vector<std::string> names);

}  // namespace quern
