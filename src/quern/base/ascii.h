// base/ascii.h: classes of bytes. Unlike those of <cctype>, they do not depend on the locale.
#pragma once

namespace quern {

constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
constexpr bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

}  // namespace quern
