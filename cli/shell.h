// cli/shell.h: runs scripts of SQL statements and dot commands, and prints their results and errors.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cli/output.h"
#include "cli/printers.h"
#include "quern/session/connection.h"

namespace quern::cli {

/// What flags and dot commands change.
struct ShellOptions {
  Printer printer = modes().front().print;
  PrintOptions print;
  bool timer = false;
  bool bail = false;  // Whether an error ends a script on standard input too.
};

class Shell {
 public:
  explicit Shell(ShellOptions options) : options_(std::move(options)) {}

  /// Text and files stop at their first error; standard input goes on unless `bail` is set.
  void run_text(std::string_view text);
  void run_file(const std::string& path);
  void run_standard_input();

  bool has_failed() const { return has_failed_; }

  // For dot commands.
  ShellOptions& options() { return options_; }
  Connection& connection() { return connection_; }
  Output& output() { return output_; }
  void redirect(Output output, bool only_next_query);
  void quit() { has_stopped_ = has_quit_ = true; }

 private:
  /// Gives a line with its line break, or nullopt at the end.
  using LineReader = std::function<std::optional<std::string_view>()>;

  void run_script(const LineReader& read_line, bool stops_at_error, bool shows_prompt);
  void run_stream(std::FILE* stream, const std::string& name, bool stops_at_error);
  void run_statement(std::string_view text);
  /// Reports what `action` throws. `text` begins at line `first_line` of its script.
  void attempt(const std::function<void()>& action, std::string_view text, size_t first_line, bool stops_at_error);

  ShellOptions options_;
  Connection connection_{Engine()};
  Output output_;
  std::optional<Output> next_output_;
  size_t file_depth_ = 0;
  bool has_stopped_ = false;  // By an error or by .quit. Later scripts then do nothing.
  bool has_quit_ = false;
  bool has_failed_ = false;
};

/// Runs a line that begins with a dot.
void run_dot_command(Shell& shell, std::string_view line);

}  // namespace quern::cli
