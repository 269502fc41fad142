// The `quern` shell: reads its flags, then runs its scripts in order. docs/shell.md describes it.
#include <getopt.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>
#include <vector>

#include "cli/line_editor.h"
#include "cli/shell.h"
#include "cli/terminal.h"

namespace quern::cli {
namespace {

constexpr const char* kUsage = R"(Usage: quern [FLAG...] [:memory: [SQL...]]
Runs SQL over Parquet, CSV, JSON, Arrow and ORC files. Without -c or -f, it reads the SQL from standard input,
which on a terminal is a session with editing, history and completion.

  -c SQL, -s SQL   Run SQL. It may be repeated, and mixed with -f
  -f FILE          Run the script in FILE
  -init FILE       Run the script in FILE, in place of ~/.quernrc, and still read standard input
  -cmd SQL         Run SQL, and still read standard input
  -no-stdin        Do not read standard input
  -bail            Stop at the first error on standard input, as -c and -f always do
  -batch           Use no pager and no progress bar
  -box             Print tables with lines (the default)
  -csv, -tsv, -json, -jsonlines, -markdown, -line, -list
                   Print in that form
  -noheader        Leave out the names of columns
  -nullvalue TEXT  Print NULL as TEXT
  -separator TEXT  Put TEXT between the fields of -csv, -tsv and -list
  -version         Print the version
  -help            Print this text

The command .help lists the commands that a script may hold beside SQL.
)";

enum Flag : int {
  kCommand = 'c',
  kFile = 'f',
  kHelp = 256,
  kInit,
  kFirstCommand,
  kNoStandardInput,
  kBatch,
  kSeparator,
  kBail,
  kHeader,
  kNoHeader,
  kNullValue,
  kVersion,
  kFirstMode,
};

struct Input {
  Flag flag;
  std::string argument;
};

/// Each takes one dash or two. -c and -f are also short options, so they need no space before their argument.
std::vector<option> long_flags() {
  std::vector<option> flags = {{"c", required_argument, nullptr, kCommand},
                               {"s", required_argument, nullptr, kCommand},
                               {"f", required_argument, nullptr, kFile},
                               {"h", no_argument, nullptr, kHelp},
                               {"cmd", required_argument, nullptr, kFirstCommand},
                               {"no-stdin", no_argument, nullptr, kNoStandardInput},
                               {"batch", no_argument, nullptr, kBatch},
                               {"separator", required_argument, nullptr, kSeparator},
                               {"init", required_argument, nullptr, kInit},
                               {"bail", no_argument, nullptr, kBail},
                               {"header", no_argument, nullptr, kHeader},
                               {"noheader", no_argument, nullptr, kNoHeader},
                               {"nullvalue", required_argument, nullptr, kNullValue},
                               {"version", no_argument, nullptr, kVersion},
                               {"help", no_argument, nullptr, kHelp}};
  int code = kFirstMode;
  for (const Mode& mode : modes()) flags.push_back({mode.name, no_argument, nullptr, code++});
  flags.push_back({});
  return flags;
}

/// Returns the exit status if the flags leave nothing to run.
std::optional<int> parse_flags(int count, char** arguments, ShellOptions& options, std::vector<Input>& inputs) {
  const std::vector<option> flags = long_flags();
  for (int flag = 0; (flag = getopt_long_only(count, arguments, "c:f:", flags.data(), nullptr)) != -1;) {
    if (flag == kCommand || flag == kFile || flag == kInit || flag == kFirstCommand) {
      inputs.push_back({static_cast<Flag>(flag), optarg});
    } else if (flag == kNoStandardInput) {
      inputs.push_back({kCommand, ""});
    } else if (flag == kBatch) {
      options.pager = options.progress = false;
    } else if (flag == kSeparator) {
      options.print.separator = parse_separator(optarg);
    } else if (flag == kBail) {
      options.bail = true;
    } else if (flag == kHeader || flag == kNoHeader) {
      options.print.header = flag == kHeader;
    } else if (flag == kNullValue) {
      options.print.null_text = optarg;
    } else if (flag >= kFirstMode) {
      options.printer = modes()[flag - kFirstMode].print;
    } else if (flag == kVersion || flag == kHelp) {
      std::fputs(flag == kHelp ? kUsage : fmt::format("quern {}\n", Engine::version()).c_str(), stdout);
      return 0;
    } else {
      std::fputs("quern -help lists the flags.\n", stderr);
      return 1;
    }
  }
  if (optind < count && std::string_view(arguments[optind]) == ":memory:") {
    while (++optind < count) inputs.push_back({kCommand, arguments[optind]});
  }
  if (optind == count) return std::nullopt;
  std::fprintf(stderr,
               "Unexpected argument \"%s\". Quern has no database file: give SQL with -c or a script with -f.\n",
               arguments[optind]);
  return 1;
}

int run(int count, char** arguments) {
  ShellOptions options;
  std::vector<Input> inputs;
  try {
    if (const std::optional<int> status = parse_flags(count, arguments, options, inputs)) return *status;
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  Shell shell(std::move(options));
  bool reads_standard_input = true;
  for (const Input& input : inputs) {
    input.flag == kFile || input.flag == kInit ? shell.run_file(input.argument) : shell.run_text(input.argument);
    reads_standard_input &= input.flag == kInit || input.flag == kFirstCommand;
  }
  if (reads_standard_input && LineEditor::is_available()) {
    // Scripts leave the file out, so that they give the same output for everybody.
    const std::string startup = path_in_home(".quernrc");
    if (inputs.empty() && access(startup.c_str(), F_OK) == 0) {
      shell.run_file(startup);
      shell.forgive_error();
    }
    shell.run_session();
  } else if (reads_standard_input) {
    shell.run_standard_input();
  }
  shell.finish();
  return shell.has_failed() ? 1 : 0;
}

}  // namespace
}  // namespace quern::cli

int main(int count, char** arguments) { return quern::cli::run(count, arguments); }
