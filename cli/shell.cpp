#include "cli/shell.h"

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "cli/script.h"
#include "quern/session/error_report.h"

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

}  // namespace

void Shell::run_text(std::string_view text) {
  const auto read_line = [&]() -> std::optional<std::string_view> {
    if (text.empty()) return std::nullopt;
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    return line;
  };
  run_script(read_line, /*stops_at_error=*/true, /*shows_prompt=*/false);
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

void Shell::run_stream(std::FILE* stream, const std::string& name, bool stops_at_error) {
  StreamLines lines(stream, name);
  run_script([&] { return lines.next(); }, stops_at_error, isatty(fileno(stream)) != 0);
}

void Shell::run_script(const LineReader& read_line, bool stops_at_error, bool shows_prompt) {
  Script script([&](std::string_view text, size_t first_line) {
    attempt([&] { run_statement(text); }, text, shows_prompt ? 1 : first_line, stops_at_error);
  });
  while (!has_stopped_) {
    if (shows_prompt) std::fputs(script.is_between_statements() ? "quern> " : "   ... ", stderr);
    const std::optional<std::string_view> line = read_line();
    if (!line) return script.finish();
    if (line->starts_with('.') && script.is_between_statements()) {
      script.skip_line();
      attempt([&] { run_dot_command(*this, *line); }, {}, 1, stops_at_error);
      if (!has_quit_ && !stops_at_error && !options_.bail) has_stopped_ = false;  // A failed .read ends only its file.
    } else {
      script.add_line(*line);
    }
  }
}

void Shell::run_statement(std::string_view text) {
  const auto start = std::chrono::steady_clock::now();
  Result result = connection_.execute(text);
  if (result.kind() != Result::Kind::kNoRows) {
    std::optional<Output> only_now = std::exchange(next_output_, std::nullopt);
    Output& target = only_now ? *only_now : output_;
    options_.printer(result, options_.print, target);
    target.flush();
  }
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
  output_.text().clear();  // Holds whole rows only, of the query that failed.
  message += '\n';
  std::fwrite(message.data(), 1, message.size(), stderr);
  has_failed_ = true;
  has_stopped_ = stops_at_error || options_.bail;
}

void Shell::redirect(Output output, bool only_next_query) {
  if (only_next_query) {
    next_output_ = std::move(output);
  } else {
    output_ = std::move(output);
  }
}

}  // namespace quern::cli
