// base/byte_size.h: sizes as users write them.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace quern {

/// A positive number and a unit, as in 4GB, 4g or 1.5 MiB. With `whole`, it may also be a percentage of that.
std::optional<size_t> parse_byte_size(std::string_view text, size_t whole = 0);

}  // namespace quern
