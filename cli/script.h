// cli/script.h: gathers lines into whole statements, in time that is linear in their length.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace quern::cli {

class Script {
 public:
  /// Gets a statement without its semicolon, and the number of the line that it begins on.
  using StatementHandler = std::function<void(std::string_view text, size_t first_line)>;

  explicit Script(StatementHandler handle) : handle_(std::move(handle)) {}

  /// Whether no statement, string or comment is open, so that a dot command may come. It first hands on the statements
  /// that are complete.
  bool is_between_statements();
  /// Takes a line with its line break, and hands on the statements that it completes.
  void add_line(std::string_view line);
  /// Counts a line that is not SQL. Requires is_between_statements().
  void skip_line() { ++first_line_; }
  /// Hands on the rest: the last statement needs no semicolon.
  void finish();

 private:
  /// Each scan starts at the beginning of the open statement. Past this length, it waits until that has grown by half.
  static constexpr size_t kAlwaysScanBytes = 4096;

  bool is_scan_due() const { return open_bytes_ < kAlwaysScanBytes || pending_.size() >= open_bytes_ * 3 / 2; }
  void hand_on_complete_statements();

  StatementHandler handle_;
  std::string pending_;
  size_t first_line_ = 1;       // Of `pending_`.
  size_t open_bytes_ = 0;       // What the last scan left.
  bool may_be_closed_ = false;  // By the text that came after the last scan.
};

}  // namespace quern::cli
