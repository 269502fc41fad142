// functions/scalar/text/format_string.h: the templates of printf ("%5.2f") and format ("{:5.2f}"), compiled to one
// form.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quern::scalar {

/// How to write one value.
struct FormatField {
  size_t argument = 0;  // From 0.
  char type = 0;        // Such as 'd' or 'f'; 0 for the value's usual text.
  char align = 0;       // '<', '>' or '^'; 0 puts numbers right and the rest left.
  char sign = 0;        // What goes before a number that is not negative.
  char thousands = 0;
  bool is_alternate = false;
  bool pads_with_zeros = false;
  std::string fill = " ";
  size_t width = 0;
  std::optional<size_t> precision;
  std::optional<size_t> width_argument;  // As in %*d.
  std::optional<size_t> precision_argument;
};

struct FormatString {
  /// Both throw kInvalidInput for a malformed template.
  static FormatString with_percents(std::string_view source);
  static FormatString with_braces(std::string_view source);

  std::vector<FormatField> fields;
  std::vector<std::string> literals;  // One before each field, and one after the last.
};

}  // namespace quern::scalar
