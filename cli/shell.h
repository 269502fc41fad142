// cli/shell.h: runs scripts of SQL statements and dot commands, and prints their results and errors.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cli/ctrl_c_catcher.h"
#include "cli/destination.h"
#include "cli/printers.h"
#include "cli/progress_bar.h"
#include "cli/script.h"
#include "quern/session/connection.h"

namespace quern::cli {

/// What flags and dot commands change.
struct ShellOptions {
  Printer printer = modes().front().print;
  PrintOptions print;
  std::optional<size_t> max_width;  // In place of the terminal's.
  bool pager = true;
  bool progress = true;
  bool timer = false;
  /// Whether an error ends a script on standard input too. If unset, that goes on, but stops before it writes a file
  /// from tables or settings that a failed statement has left unfinished.
  std::optional<bool> bail;
};

class Shell {
 public:
  explicit Shell(ShellOptions options);

  /// Text and files stop at their first error; standard input goes on unless `bail` is set.
  void run_text(std::string_view text);
  void run_file(const std::string& path);
  void run_standard_input();
  /// Runs what the user types, until Ctrl-D. Requires LineEditor::is_available().
  void run_session();

  /// Completes the file of `.output`.
  void finish();

  bool has_failed() const { return has_failed_; }

  // For dot commands.
  ShellOptions& options() { return options_; }
  Connection& connection() { return connection_; }
  Destination& destination() { return destination_; }
  /// The file is replaced only when the query has succeeded.
  void redirect_next_query(std::string path) { next_path_ = std::move(path); }
  /// Lets later scripts run after an error, unless `bail` is set.
  void forgive_error();
  void quit() { has_stopped_ = has_quit_ = true; }

 private:
  /// Ctrl-C stops a statement, and outside a session then ends the process.
  Script make_script(bool stops_at_error, bool counts_lines);
  void run_stream(std::FILE* stream, const std::string& name, bool stops_at_error);
  void run_statement(std::string_view text);
  void print(Result& result, Output& target);
  /// Reports what `action` throws. `text` begins at line `first_line` of its script.
  void attempt(const std::function<void()>& action, std::string_view text, size_t first_line, bool stops_at_error);

  ShellOptions options_;
  Connection connection_{Engine()};
  CtrlCCatcher ctrl_c_{connection_};
  ProgressBar progress_;
  Destination destination_;
  std::optional<std::string> next_path_;
  size_t file_depth_ = 0;
  bool is_session_ = false;
  bool has_stopped_ = false;  // By an error or by .quit. Later scripts then do nothing.
  bool has_quit_ = false;
  bool has_failed_ = false;
  bool has_lost_step_ = false;  // Whether a statement other than a query has failed.
};

}  // namespace quern::cli
