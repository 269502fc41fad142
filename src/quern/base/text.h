// base/text.h: small helpers for names and messages.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace quern {

/// Names are case-blind in their ASCII letters only.
std::string ascii_lower(std::string_view text);
std::string ascii_upper(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);

/// `text` between two `mark`s, with each mark inside it doubled, as SQL and CSV quote.
std::string quote(std::string_view text, char mark);

/// A sentence to append to a message, such as ` Did you mean "price"?`, or nothing if no candidate is near.
std::string did_you_mean(std::string_view name, std::span<const std::string> candidates);

/// A size such as "1.5 MiB".
std::string format_bytes(size_t bytes);

}  // namespace quern
