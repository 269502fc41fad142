#include "cli/dot_commands.h"

#include "cli/shell.h"
#include "quern/base/ascii.h"
#include "quern/base/join_text.h"
#include "quern/base/parse_whole.h"
#include "quern/base/text.h"

namespace quern::cli {
namespace {

using Argument = const std::string&;

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

bool parse_switch(Argument text) {
  const std::string word = ascii_lower(text);
  if (word == "on" || word == "true" || word == "yes" || word == "1") return true;
  if (word == "off" || word == "false" || word == "no" || word == "0") return false;
  fail(ErrorCode::kInvalidInput, "expected on or off, not \"{}\"", text);
}

int64_t parse_count(Argument text, std::string_view noun) {
  const std::optional<int64_t> count = parse_whole<int64_t>(text);
  if (!count) fail(ErrorCode::kInvalidInput, "expected a number of {}, not \"{}\"", noun, text);
  return *count;
}

void set_max_rows(Shell& shell, Argument text) {
  const int64_t count = parse_count(text, "rows");
  shell.options().print.max_rows = count < 0 ? SIZE_MAX : count;
}

void set_max_width(Shell& shell, Argument text) {
  constexpr int64_t kUnlimited = INT32_MAX;
  const int64_t count = parse_count(text, "columns");
  shell.options().max_width = count == 0  ? std::optional<size_t>()
                              : count < 0 ? kUnlimited
                                          : std::min(count, kUnlimited);
}

void set_mode(Shell& shell, Argument name) {
  std::vector<std::string_view> names;
  for (const Mode& mode : modes()) {
    if (name == mode.name) {
      shell.options().printer = mode.print;
      shell.options().print.separator.reset();
      return;
    }
    if (!mode.is_alias) names.emplace_back(mode.name);
  }
  fail(ErrorCode::kInvalidInput, "there is no mode \"{}\". The modes are {}.", name, join_text(names, ", "));
}

void print_catalog(Shell& shell, std::string_view column, Argument pattern) {
  Result result = shell.connection().execute(
      fmt::format("SELECT {} FROM quern_objects() WHERE name ILIKE ? AND kind IN ('table', 'view') ORDER BY name",
                  column),
      {{"1", Value::varchar(pattern.empty() ? "%" : pattern)}});
  print_raw(result, shell.destination().output());
}

void print_help(Shell& shell, Argument);

constexpr DotCommand kCommands[] = {
    {"bail", "on|off", "Stop at the first error",
     [](Shell& shell, Argument on) { shell.options().bail = parse_switch(on); }},
    {"exit", "", "The same as .quit", [](Shell& shell, Argument) { shell.quit(); }},
    {"headers", "on|off", "Print the names of columns",
     [](Shell& shell, Argument on) { shell.options().print.header = parse_switch(on); }},
    {"help", "", "List these commands", print_help},
    {"maxrows", "COUNT", "Show this many rows of a box table; -1 shows all", set_max_rows},
    {"maxwidth", "COUNT", "Fit a box table to this width; 0 is the terminal's, and -1 leaves nothing out",
     set_max_width},
    {"mode", "MODE", "Print as box, csv, tsv, json, jsonlines, markdown, line or list", set_mode},
    {"nullvalue", "TEXT", "Print NULL as TEXT",
     [](Shell& shell, Argument text) { shell.options().print.null_text = text; }},
    {"once", "FILE", "Write the next query's rows to FILE",
     [](Shell& shell, Argument path) { shell.redirect_next_query(path); }},
    {"output", "[FILE]", "Write rows to FILE, or to standard output again",
     [](Shell& shell, Argument path) { shell.destination().redirect(path == "stdout" ? "" : path); }},
    {"pager", "on|off", "Show long output in a pager, in a session on a terminal",
     [](Shell& shell, Argument on) { shell.options().pager = parse_switch(on); }},
    {"print", "[TEXT]", "Print TEXT",
     [](Shell& shell, Argument text) { shell.destination().output().text() += text + '\n'; }},
    {"progress", "on|off", "Show a bar on the terminal while a long statement runs",
     [](Shell& shell, Argument on) { shell.options().progress = parse_switch(on); }},
    {"quit", "", "End the session", [](Shell& shell, Argument) { shell.quit(); }},
    {"read", "FILE", "Run the script in FILE", [](Shell& shell, Argument path) { shell.run_file(path); }},
    {"schema", "[PATTERN]", "Print the CREATE statements of the tables and views that are LIKE PATTERN",
     [](Shell& shell, Argument pattern) { print_catalog(shell, "sql", pattern); }},
    {"separator", "TEXT", "Put TEXT between the fields of csv, tsv and list, until the next .mode",
     [](Shell& shell, Argument text) { shell.options().print.separator = parse_separator(text); }},
    {"tables", "[PATTERN]", "List the tables and views that are LIKE PATTERN",
     [](Shell& shell, Argument pattern) { print_catalog(shell, "name", pattern); }},
    {"timer", "on|off", "Print the time that each statement takes",
     [](Shell& shell, Argument on) { shell.options().timer = parse_switch(on); }},
};

std::string usage_of(const DotCommand& command) {
  return fmt::format(".{}{}{}", command.name, command.parameter.empty() ? "" : " ", command.parameter);
}

void print_help(Shell& shell, Argument) {
  for (const DotCommand& command : kCommands) {
    shell.destination().output().text() += fmt::format("{:<19}{}\n", usage_of(command), command.summary);
  }
}

/// By its name, or by a start that no other has.
const DotCommand& find_command(std::string_view name) {
  std::vector<std::string> names;
  std::vector<const DotCommand*> matches;
  for (const DotCommand& command : kCommands) {
    if (!name.empty() && command.name.starts_with(name)) matches.push_back(&command);
    names.emplace_back(command.name);
  }
  if (matches.size() == 1) return *matches.front();
  if (!matches.empty()) {
    fail(ErrorCode::kInvalidInput, "\".{}\" may be {}", name,
         join_choices(matches, [](const DotCommand* command) { return fmt::format(".{}", command->name); }));
  }
  fail(ErrorCode::kInvalidInput, "there is no command \".{}\"; .help lists them.{}", name, did_you_mean(name, names));
}

}  // namespace

std::span<const DotCommand> dot_commands() { return kCommands; }

void run_dot_command(Shell& shell, std::string_view line) {
  line = trim_spaces(line.substr(1));
  const std::string_view name = line.substr(0, line.find_first_of(" \t"));
  const std::string_view argument = trim_spaces(line.substr(name.size()));
  const DotCommand& command = find_command(name);
  if (argument.empty() != command.parameter.empty() && !command.parameter.starts_with('[')) {
    fail(ErrorCode::kInvalidInput, "usage: {}", usage_of(command));
  }
  command.run(shell, std::string(unquoted(argument)));
  shell.destination().output().flush();
}

}  // namespace quern::cli
