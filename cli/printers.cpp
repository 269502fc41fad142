#include "cli/printers.h"

#include <algorithm>

#include "cli/terminal.h"
#include "quern/session/error_report.h"
#include "quern/vector/compare.h"

namespace quern::cli {
namespace {

constexpr Mode kModes[] = {{"box", print_box},
                           {"csv", print_csv},
                           {"tsv", print_tsv},
                           {"json", print_json},
                           {"jsonlines", print_json_lines},
                           {"markdown", print_markdown},
                           {"line", print_lines},
                           {"list", print_list},
                           {"column", print_box, true},
                           {"duckbox", print_box, true},
                           {"table", print_box, true},
                           {"tabs", print_tsv, true},
                           {"ndjson", print_json_lines, true}};

/// What would end a cell, or start an escape, HTML or a link.
constexpr std::string_view kMarkdownMarks = "|\\<&[";

void append_markdown_cell(std::string_view text, std::string& out) {
  out += "| ";
  for (const char byte : text) {
    if (kMarkdownMarks.find(byte) != std::string_view::npos) out += '\\';
    out += byte;
  }
  out += ' ';
}

/// Breaks a line of a plan at spaces, and repeats the lines of the tree before each piece. Others stay whole.
std::string wrapped(std::string_view line, size_t width) {
  const std::string_view indent = line.substr(0, line.find_first_not_of(" │"));
  const size_t indent_width = display_width(indent) + 2;
  std::string text;
  if (indent.ends_with(' ') && indent_width * 2 < width) {
    for (size_t room = width, size = 0; (size = bytes_within(line, room)) < line.size(); room = width - indent_width) {
      const size_t space = line.rfind(' ', size);
      const bool has_space = space != std::string_view::npos && space > (text.empty() ? indent.size() : 0);
      text += fmt::format("{}\n{}  ", line.substr(0, has_space ? space : size), indent);
      line.remove_prefix(has_space ? space + 1 : size);
    }
  }
  return fmt::format("{}{}\n", text, line);
}

}  // namespace

std::span<const Mode> modes() { return kModes; }

std::string display_text(const Vector& column, size_t row, const Result& result, const PrintOptions& options) {
  if (options.null_text && locate(column, row).is_null()) return *options.null_text;
  std::string text;
  append_text(column, row, text, result.utc_offset_at());
  return on_one_line(text);
}

void print_markdown(Result& result, const PrintOptions& options, Output& output) {
  std::optional<Batch> batch = result.next();
  std::string& out = output.text();
  if (options.header) {
    for (const Field& field : result.fields()) append_markdown_cell(on_one_line(field.name), out);
    out += "|\n";
    for (const Field& field : result.fields()) out += field.type.is_numeric() ? "|---:" : "|---";
    out += "|\n";
  }
  for (; batch; batch = result.next()) {
    for (size_t row = 0; row < batch->size; ++row) {
      for (const VectorPtr& column : batch->columns) {
        append_markdown_cell(display_text(*column, row, result, options), out);
      }
      out += "|\n";
      output.flush_if_full();
    }
  }
}

void print_lines(Result& result, const PrintOptions& options, Output& output) {
  std::vector<std::string> labels;
  size_t width = 0;
  for (const Field& field : result.fields()) {
    labels.push_back(on_one_line(field.name));
    width = std::max(width, display_width(labels.back()));
  }
  for (std::string& label : labels)
    label = fmt::format("{}{} = ", std::string(width - display_width(label), ' '), label);
  std::string_view gap;
  while (const std::optional<Batch> batch = result.next()) {
    for (size_t row = 0; row < batch->size; ++row) {
      output.text() += std::exchange(gap, "\n");
      for (size_t i = 0; i < labels.size(); ++i) {
        output.text() += labels[i] + display_text(*batch->columns[i], row, result, options) + '\n';
      }
      output.flush_if_full();
    }
  }
}

void print_raw(Result& result, Output& output) {
  const std::optional<size_t> width = output.terminal_width();
  while (const std::optional<Batch> batch = result.next()) {
    for (size_t row = 0; row < batch->size; ++row) {
      std::string text;
      append_text(*batch->columns.front(), row, text);
      if (width) text = on_own_lines(text);
      output.text() += width && text.find('\n') == std::string::npos ? wrapped(text, *width) : text + '\n';
      output.flush_if_full();
    }
  }
}

}  // namespace quern::cli
