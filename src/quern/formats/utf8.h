// formats/utf8.h: checks that text from a file is valid UTF-8.
#pragma once

#include <string_view>

namespace quern {

class Vector;

bool is_utf8(std::string_view text);

/// Throws kInvalidInput unless every row of a flat vector of strings is valid. Returns whether all are ASCII.
bool check_utf8(const Vector& strings);

}  // namespace quern
