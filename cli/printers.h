// cli/printers.h: the output modes. Each reads a result to its end. All but the box table stream it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cli/output.h"
#include "quern/session/result.h"

namespace quern::cli {

struct PrintOptions {
  bool header = true;
  std::optional<std::string> null_text;  // If not set, each mode has its own.
  std::optional<size_t> max_rows;        // Of a box table. If not set, 40 on a terminal and all elsewhere.
  std::optional<std::string> separator;  // Of fields. If not set, csv, tsv and list each have their own.
  bool has_colour = false;
};

using Printer = void (*)(Result& result, const PrintOptions& options, Output& output);

struct Mode {
  const char* name;
  Printer print;
  bool is_alias = false;  ///< DuckDB's name for another mode, or for one that looks much like it.
};
/// The first is the default.
std::span<const Mode> modes();

void print_box(Result& result, const PrintOptions& options, Output& output);
void print_csv(Result& result, const PrintOptions& options, Output& output);
void print_tsv(Result& result, const PrintOptions& options, Output& output);
/// Values as they are, without quotes or escapes.
void print_list(Result& result, const PrintOptions& options, Output& output);
void print_json(Result& result, const PrintOptions& options, Output& output);
void print_json_lines(Result& result, const PrintOptions& options, Output& output);
void print_markdown(Result& result, const PrintOptions& options, Output& output);
void print_lines(Result& result, const PrintOptions& options, Output& output);
/// The first column's values as they are, one to a line. On a terminal they are escaped and wrapped.
void print_raw(Result& result, Output& output);

/// For PrintOptions::separator, from what a user wrote, in which \t is a tab. Throws if fields could not be told apart.
std::string parse_separator(std::string_view text);

/// A value on one line, as the modes for people show it.
std::string display_text(const Vector& column, size_t row, const Result& result, const PrintOptions& options);

}  // namespace quern::cli
