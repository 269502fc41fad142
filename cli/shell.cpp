#include "cli/shell.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cli/dot_commands.h"
#include "cli/line_editor.h"
#include "cli/pager.h"
#include "cli/terminal.h"
#include "quern/session/error_report.h"
#include "quern/sql/statement.h"

namespace quern::cli {
namespace {

/// Ends a file that reads itself.
constexpr size_t kMaxFileDepth = 32;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

class StreamLines {
 public:
  StreamLines(std::FILE* stream, std::string name) : stream_(stream), name_(std::move(name)) {}
  StreamLines(const StreamLines&) = delete;
  ~StreamLines() { std::free(line_); }

  /// Valid until the next call.
  std::optional<std::string_view> next() {
    const bool is_first = line_ == nullptr;
    const ssize_t length = getline(&line_, &capacity_, stream_);
    if (length < 0 && std::feof(stream_) == 0) fail(ErrorCode::kIo, "cannot read {}: {}", name_, std::strerror(errno));
    if (length < 0) return std::nullopt;
    const std::string_view line(line_, length);
    return is_first && line.starts_with(kByteOrderMark) ? line.substr(kByteOrderMark.size()) : line;
  }

 private:
  std::FILE* stream_;
  std::string name_;
  char* line_ = nullptr;  // getline allocates it.
  size_t capacity_ = 0;
};

bool copies_to_file(const sql::Statement& statement) {
  if (const auto* explain = std::get_if<sql::Explain>(&statement.body))
    return explain->analyze && copies_to_file(*explain->statement);
  const auto* copy = std::get_if<sql::Copy>(&statement.body);
  return copy != nullptr && copy->query;
}

}  // namespace

Shell::Shell(ShellOptions options) : options_(std::move(options)) {
  connection_.watch([this](double fraction) {
    ctrl_c_.throw_if_happened();  // It may have come just before the statement, which forgets a cancel().
    progress_.show(fraction);
  });
}

void Shell::run_text(std::string_view text) {
  Script script = make_script(/*stops_at_error=*/true, /*counts_lines=*/true);
  script.add_lines(text);
  script.finish();
}

void Shell::run_file(const std::string& path) {
  const auto run = [&] {
    if (file_depth_ > kMaxFileDepth)
      fail(ErrorCode::kInvalidInput, "files read one another over {} deep", kMaxFileDepth);
    run_stream(open_file(path, "r").get(), '"' + path + '"', /*stops_at_error=*/true);
  };
  ++file_depth_;
  attempt(run, {}, 1, /*stops_at_error=*/true);
  --file_depth_;
}

void Shell::run_standard_input() {
  attempt([&] { run_stream(stdin, "standard input", /*stops_at_error=*/false); }, {}, 1, /*stops_at_error=*/true);
}

void Shell::run_session() {
  const auto run = [&] {
    std::fputs(fmt::format("Quern {}. Statements end in ; and .help lists commands.\n", Engine::version()).c_str(),
               stderr);
    LineEditor editor([&](std::string_view text, size_t cursor) { return complete(text, cursor, connection_); },
                      [&] { return connection_.dialect(); });
    while (!has_stopped_) {
      const std::optional<std::string> text = editor.read();
      if (!text) return;
      ctrl_c_.start_catching();
      run_text(*text);
      ctrl_c_.stop_catching();
      forgive_error();
    }
  };
  is_session_ = true;
  attempt(run, {}, 1, /*stops_at_error=*/true);
}

void Shell::forgive_error() {
  if (!has_quit_ && options_.bail != true) has_stopped_ = false;
}

void Shell::run_stream(std::FILE* stream, const std::string& name, bool stops_at_error) {
  const bool shows_prompt = isatty(fileno(stream)) != 0;
  is_session_ = is_session_ || shows_prompt;
  StreamLines lines(stream, name);
  Script script = make_script(stops_at_error, /*counts_lines=*/!shows_prompt);
  while (!has_stopped_) {
    if (shows_prompt) std::fputs(script.is_between_statements() ? kPrompt : "   ... ", stderr);
    const std::optional<std::string_view> line = lines.next();
    if (!line) return script.finish();
    script.add_line(*line);
  }
}

Script Shell::make_script(bool stops_at_error, bool counts_lines) {
  const auto on_statement = [=, this](std::string_view text, size_t first_line) {
    ctrl_c_.start_catching();
    attempt([&] { run_statement(text); }, text, counts_lines ? first_line : 1, stops_at_error);
    ctrl_c_.stop_catching();
    // Only now, when the statement has removed its unfinished files.
    if (ctrl_c_.has_happened() && !is_session_) std::raise(SIGINT);
  };
  const auto on_command = [=, this](std::string_view line) {
    attempt([&] { run_dot_command(*this, line); }, {}, 1, stops_at_error);
    if (!stops_at_error) forgive_error();  // A failed .read ends only its file.
  };
  return {on_statement, on_command, [this] { return connection_.dialect(); }};
}

void Shell::finish() {
  has_stopped_ = false;
  attempt([&] { destination_.redirect(""); }, {}, 1, /*stops_at_error=*/true);
}

void Shell::print(Result& result, Output& target) {
  const std::optional<TerminalSize> terminal = terminal_size(target.descriptor());
  struct stat status {};
  const bool is_file = fstat(target.descriptor(), &status) == 0 && S_ISREG(status.st_mode);
  bool may_page = is_session_ && options_.pager && takes_escapes(target.descriptor());
  std::optional<Pager> pager;
  const auto write = [&](std::string_view text) {
    ctrl_c_.throw_if_happened();
    if (!is_file) progress_.stop();  // What reads a pipe may write to the terminal.
    if (std::exchange(may_page, false) && terminal && Pager::is_needed(text, terminal->rows)) {
      ctrl_c_.set_sharing(true);
      pager.emplace();
    }
    pager ? pager->write(text) : target.write(text);
  };
  Output output(write, options_.max_width ? options_.max_width : target.terminal_width());
  PrintOptions options = options_.print;
  options.has_colour = takes_colour(target.descriptor());
  if (!terminal) options.max_rows = options.max_rows.value_or(SIZE_MAX);
  try {
    options_.printer(result, options, output);
    output.flush();
  } catch (const Pager::Closed&) {
    result = Result();  // The rest is not wanted.
  }
  if (pager) pager->finish();
}

void Shell::run_statement(std::string_view text) {
  const auto start = std::chrono::steady_clock::now();
  ctrl_c_.throw_if_happened();
  if (options_.progress) progress_.start();
  const bool had_lost_step = std::exchange(has_lost_step_, true);  // It stays so if the statement throws.
  std::optional<std::string> path = std::exchange(next_path_, std::nullopt);
  for (const PreparedStatement& statement : PreparedStatement::of_script(text, connection_.dialect())) {
    if (statement.is_query()) has_lost_step_ = had_lost_step;
    const bool writes_file =
        copies_to_file(statement.syntax()) || path || (destination_.holds_file() && statement.is_query());
    if (had_lost_step && !is_session_ && !options_.bail.has_value() && writes_file) {
      quit();
      fail(
          ErrorCode::kInvalidInput,
          "the script stops before it writes a file, since an earlier statement has failed. With .bail off it goes on");
    }
    Result result = connection_.execute(statement);
    if (result.kind() != Result::Kind::kNoRows)
      destination_.write_result(std::exchange(path, std::nullopt), [&](Output& target) { print(result, target); });
  }
  next_path_ = std::move(path);
  has_lost_step_ = had_lost_step;
  progress_.stop();
  if (!options_.timer) return;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  Output timer;
  timer.text() = fmt::format("Run Time (s): real {:.3f}\n", elapsed.count());
  timer.flush();
}

void Shell::attempt(const std::function<void()>& action, std::string_view text, size_t first_line,
                    bool stops_at_error) {
  if (has_stopped_) return;
  std::string message;
  try {
    return action();
  } catch (const Error& error) {
    message = report_error(error, text, first_line);
  } catch (const std::bad_alloc&) {
    message = Error(ErrorCode::kOutOfMemory, "the system has no more memory to give").what();
  } catch (const std::exception& error) {
    message = Error(ErrorCode::kInternal, error.what()).what();
  }
  destination_.note_error();
  progress_.stop();
  if (isatty(STDERR_FILENO) != 0)
    message = (ctrl_c_.has_happened() ? "\r" : "") + on_own_lines(message);  // Over the echoed ^C.
  message += '\n';
  std::fwrite(message.data(), 1, message.size(), stderr);
  has_failed_ = true;
  has_stopped_ = stops_at_error || options_.bail == true;
}

}  // namespace quern::cli
