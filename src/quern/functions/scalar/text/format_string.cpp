#include "quern/functions/scalar/text/format_string.h"

#include <algorithm>
#include <tuple>

#include "quern/base/error.h"
#include "quern/functions/scalar/text/utf8.h"

namespace quern::scalar {
namespace {

class TemplateParser {
 public:
  explicit TemplateParser(std::string_view source) : source_(source), rest_(source) {}

  /// A doubled mark stands for itself; `parse_field` reads what follows a single `open`.
  FormatString parse(char open, char close, FormatField (TemplateParser::*parse_field)()) {
    FormatString result{.literals = {""}};
    while (!rest_.empty()) {
      const char byte = take();
      if ((byte != open && byte != close) || accept(byte)) {
        result.literals.back() += byte;
        continue;
      }
      require(byte == open);
      result.fields.push_back((this->*parse_field)());
      result.literals.emplace_back();
    }
    return result;
  }

  FormatField percent_field() {
    FormatField field{.align = '>'};
    const std::string_view start = rest_;
    std::optional<size_t> position = number();
    if (!position || !accept('$')) std::tie(rest_, position) = std::pair(start, std::nullopt);
    while (const char flag = accept_any("-+ #0,_'")) {
      if (flag == '-') field.align = '<';
      if (flag == '+' || (flag == ' ' && field.sign == 0)) field.sign = flag;
      if (flag == ',' || flag == '_' || flag == '\'') field.thousands = flag;
      field.is_alternate |= flag == '#';
      field.pads_with_zeros |= flag == '0';
    }
    field.pads_with_zeros &= field.align == '>';
    if (accept('*')) field.width_argument = next_argument_++;
    field.width = number().value_or(0);
    if (accept('.')) {
      if (accept('*')) field.precision_argument = next_argument_++;
      field.precision = number().value_or(0);
    }
    while (accept_any("hlLjzt") != 0) continue;
    field.type = accept_any("diuxXobcsfFeEgG");
    require(field.type != 0 && position != 0);
    field.argument = position ? *position - 1 : next_argument_++;
    return field;
  }

  FormatField brace_field() {
    FormatField field;
    const std::optional<size_t> position = number();
    field.argument = position ? *position : next_argument_++;
    if (accept(':')) parse_brace_options(field);
    require(accept('}'));
    return field;
  }

 private:
  void parse_brace_options(FormatField& field) {
    const size_t fill_size = rest_.empty() || rest_[0] == '}' ? 0 : character_size(rest_[0]);
    if (fill_size > 0 && rest_.substr(fill_size, 1).find_first_of("<>^") == 0) {
      field.fill = rest_.substr(0, fill_size);
      rest_.remove_prefix(fill_size);
    }
    field.align = accept_any("<>^");
    if (!accept('-')) field.sign = accept_any("+ ");
    field.is_alternate = accept('#');
    field.thousands = thousands();
    field.pads_with_zeros = accept('0') && field.align == 0;
    field.width = number().value_or(0);
    if (field.thousands == 0) field.thousands = thousands();
    if (accept('.')) {
      field.precision = number();
      require(field.precision.has_value());
    }
    field.type = accept_any("dxXobBcsfFeEgG");
  }

  char thousands() {
    if (!accept('t')) return accept_any(",_'");
    require(!rest_.empty() && character_size(rest_[0]) == 1);
    return take();
  }

  std::optional<size_t> number() {
    std::optional<size_t> value;
    while (const char digit = accept_any("0123456789")) {
      value = value.value_or(0) * 10 + (digit - '0');
      require(*value <= INT32_MAX);
    }
    return value;
  }

  char take() {
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    return byte;
  }
  bool accept(char byte) { return accept_any({&byte, 1}) != 0; }
  /// 0 if none of them is next.
  char accept_any(std::string_view bytes) {
    return rest_.empty() || bytes.find(rest_[0]) == std::string_view::npos ? '\0' : take();
  }

  void require(bool condition) const {
    if (!condition)
      fail(ErrorCode::kInvalidInput, "The format \"{}\" is malformed after byte {}", source_,
           source_.size() - rest_.size());
  }

  std::string_view source_;
  std::string_view rest_;
  size_t next_argument_ = 0;
};

}  // namespace

FormatString FormatString::with_percents(std::string_view source) {
  return TemplateParser(source).parse('%', '%', &TemplateParser::percent_field);
}

FormatString FormatString::with_braces(std::string_view source) {
  return TemplateParser(source).parse('{', '}', &TemplateParser::brace_field);
}

}  // namespace quern::scalar
