#include "cli/completion.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <span>

#include "cli/dot_commands.h"
#include "cli/printers.h"
#include "cli/script.h"
#include "cli/terminal.h"
#include "quern/base/text.h"
#include "quern/base/utf8.h"
#include "quern/io/local_path.h"
#include "quern/session/connection.h"
#include "quern/session/error_report.h"
#include "quern/sql/lexer.h"
#include "quern/sql/to_text.h"

namespace quern::cli {
namespace {

using Names = std::vector<std::string>;
using sql::Token;
using sql::TokenKind;

constexpr std::string_view kStatementWords =
    "alter begin commit copy create deallocate delete describe drop execute explain from insert merge pivot prepare "
    "reset rollback select set show summarize unpivot update use values with";
constexpr std::string_view kInnerWords =
    "all analyze and anti any as asc asof between bigint blob boolean by case cast columns compression create cross "
    "cube "
    "current date decimal default desc distinct double else end except exclude exists false filter first following "
    "format from full group grouping having ilike in inner integer intersect interval into is join json last lateral "
    "left like limit macro natural not null nulls offset on or order outer over partition partition_by pivot preceding "
    "primary qualify range recursive replace returning right rollup rows select semi set table tables temporary then "
    "time timestamp timestamptz to true try_cast unbounded union unique unpivot using uuid values varchar view when "
    "where window with";
constexpr std::string_view kWordsBeforeTable = "copy describe from into join pivot summarize table unpivot update view";

Names words_of(std::string_view text) {
  Names words;
  for (size_t start = 0; start < text.size(); start += words.back().size() + 1) {
    words.emplace_back(text.substr(start, text.find(' ', start) - start));
  }
  return words;
}

bool starts_like(std::string_view name, std::string_view typed) {
  return equals_ignoring_case(name.substr(0, typed.size()), typed);
}

/// The entries of a folder, each as the whole path. Those of folders end in a slash.
Names paths_after(const std::string& typed) {
  const std::string folder = typed.substr(0, typed.rfind('/') + 1);
  const std::string_view start = std::string_view(typed).substr(folder.size());
  Names paths;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(resolve_local_path(folder + "."), ignored)) {
    const std::string name = entry.path().filename();
    const bool is_hidden = name.starts_with('.') && start.empty();
    if (name.starts_with(start) && !is_hidden)
      paths.push_back(folder + name + (entry.is_directory(ignored) ? "/" : ""));
  }
  return paths;
}

/// Whether reading it is quick and leaves it as it was, unlike a URL or a pipe.
bool is_plain_path(const std::string& path) {
  std::error_code ignored;
  return path.find("://") == std::string::npos && !path.starts_with("/dev/") &&
         !std::filesystem::is_other(resolve_local_path(path), ignored);
}

class Completer {
 public:
  Completer(std::string_view text, size_t cursor, Connection& connection)
      : text_(text), before_(text.substr(0, cursor)), connection_(connection) {}

  Completion run() && {
    const size_t line = before_.rfind('\n') + 1;
    if (before_.substr(line).starts_with('.') && !leaves_statement_open(before_.substr(0, line))) {
      complete_command(line);
    } else {
      complete_sql();
    }
    std::ranges::sort(result_.choices);
    result_.choices.erase(std::unique(result_.choices.begin(), result_.choices.end()), result_.choices.end());
    return std::move(result_);
  }

 private:
  using Spell = std::function<std::string(const std::string& name)>;

  void start_at(size_t start) {
    result_.start = start;
    typed_ = before_.substr(start);
  }

  void offer(const Names& names, const Spell& spell = std::identity()) {
    for (const std::string& name : names) {
      if (starts_like(name, typed_)) result_.choices.push_back(spell(name));
    }
  }

  void offer_names(const Names& names) {
    offer(names, [&](const std::string& name) { return is_quoted_ ? quote(name, '"') : sql::quote_name(name); });
  }

  void offer_keywords(std::string_view words) {
    const bool is_lower = !typed_.empty() && typed_ == ascii_lower(typed_);
    if (!is_quoted_)
      offer(words_of(words), [=](const std::string& word) { return is_lower ? word : ascii_upper(word); });
  }

  void offer_functions(const Names& names) {
    if (!is_quoted_) offer(names, [](const std::string& name) { return name + '('; });
  }

  /// The first column.
  Names ask(std::string_view query) {
    Names names;
    Result result = connection_.execute(query);
    while (const std::optional<Batch> batch = result.next()) {
      for (size_t row = 0; row < batch->size; ++row) names.push_back(batch->columns[0]->value_at(row).to_string());
    }
    return names;
  }

  Names tables() { return ask("SELECT name FROM quern_objects() WHERE kind IN ('table', 'view')"); }

  void complete_command(size_t line) {
    const size_t space = before_.find(' ', line);
    start_at(space == std::string_view::npos ? line
                                             : std::min(before_.find_first_not_of(" '\"", space), before_.size()));
    for (const DotCommand& command : dot_commands()) {
      const std::string name = fmt::format(".{}", command.name);
      const auto takes = [&](std::string_view kind) { return command.parameter.find(kind) != std::string_view::npos; };
      if (space == std::string_view::npos) offer({command.parameter.empty() ? name : name + ' '});
      if (space == std::string_view::npos || before_.substr(line, space - line) != name) continue;
      if (takes("FILE")) offer(paths_after(typed_));
      if (takes("PATTERN")) offer(tables());
      if (takes("on|off")) offer({"on", "off"});
      for (const Mode& mode : modes()) {
        if (takes("MODE") && !mode.is_alias) offer({mode.name});
      }
    }
  }

  void complete_sql() {
    std::vector<Token> earlier = last_statement(before_);
    start_at(before_.size());
    if (!earlier.empty() && earlier.back().offset + earlier.back().length == before_.size() &&
        earlier.back().kind != TokenKind::kSymbol) {
      const Token last = earlier.back();
      earlier.pop_back();
      start_at(last.offset);
      if (last.kind == TokenKind::kInvalid && typed_.starts_with('\'')) return complete_path();
      is_quoted_ = last.kind == TokenKind::kInvalid && typed_.starts_with('"');
      if (is_quoted_) typed_ = typed_ == "\"" ? "" : sql::Lexer(typed_ + '"').next().text;
      if (!is_quoted_ && last.kind != TokenKind::kWord) return;
    }
    if (earlier.empty()) return offer_keywords(kStatementWords);
    const Token& previous = earlier.back();
    if (earlier.size() == 1 && (previous.is("set") || previous.is("reset"))) {
      return offer_names(ask("SELECT name FROM quern_settings()"));
    }
    if (comes_before_table(previous)) {
      offer_names(tables());
      if (previous.is("from") || previous.is("join")) offer_functions(ask("FROM quern_table_functions()"));
      if (!result_.choices.empty()) return;
    }
    offer_names(columns(earlier.front().offset));
    if (previous.is(".") || (typed_.empty() && !result_.choices.empty())) return;
    offer_keywords(kInnerWords);
    if (result_.choices.empty()) offer_names(tables());
    if (result_.choices.empty())
      offer_functions(ask("SELECT unnest(list_append(aliases, name)) FROM quern_functions()"));
  }

  void complete_path() {
    const bool is_closed = text_.substr(before_.size()).starts_with('\'');
    typed_ = sql::Lexer(typed_ + '\'').next().text;
    offer(paths_after(typed_), [=](const std::string& path) {
      std::string literal = quote(path, '\'');
      if (is_closed || path.ends_with('/')) literal.pop_back();
      return literal;
    });
  }

  static std::vector<Token> last_statement(std::string_view text) {
    std::vector<Token> tokens;
    sql::Lexer lexer(text);
    for (Token token = lexer.next(); token.kind != TokenKind::kEnd; token = lexer.next()) {
      token.is(";") ? tokens.clear() : tokens.push_back(std::move(token));
    }
    return tokens;
  }

  static bool comes_before_table(const Token& token) {
    return std::ranges::any_of(words_of(kWordsBeforeTable), [&](const std::string& word) { return token.is(word); });
  }

  /// Those of the tables and files in the statement that starts at `begin`. If it names none, those of all tables.
  Names columns(size_t begin) {
    // Without the unfinished name, whose quote would swallow the rest.
    const std::string text =
        fmt::format("{} {}", text_.substr(begin, result_.start - begin), text_.substr(before_.size()));
    std::vector<Token> tokens;
    sql::Lexer lexer(text);
    do {
      tokens.push_back(lexer.next());
    } while (tokens.back().kind != TokenKind::kEnd && !tokens.back().is(";"));
    Names names;
    bool is_in_from = false;
    for (size_t i = 1; i + 1 < tokens.size(); ++i) {
      if (tokens[i - 1].is("from") || tokens[i - 1].is("select") || tokens[i - 1].is("by"))
        is_in_from = tokens[i - 1].is("from");
      if (!comes_before_table(tokens[i - 1]) && !(is_in_from && tokens[i - 1].is(","))) continue;
      const std::span<const Token> source = source_at(std::span(tokens).subspan(i));
      if (source.empty()) continue;
      const size_t size = source.back().offset + source.back().length - source.front().offset;
      try {
        const PreparedStatement query("FROM " + text.substr(source.front().offset, size));
        for (const Field& field : connection_.describe(query)) names.push_back(field.name);
      } catch (const Error&) {
        continue;  // It is not yet typed out, or is a name that the statement itself defines.
      }
    }
    return names.empty() ? ask("SELECT column_name FROM quern_columns()") : names;
  }

  /// The tokens of a table, a path or a reader's call at the start of `tokens`, if it is safe to look into.
  static std::span<const Token> source_at(std::span<const Token> tokens) {
    const auto is_name = [](const Token& token) {
      return token.kind == TokenKind::kWord || token.kind == TokenKind::kQuotedName || token.kind == TokenKind::kString;
    };
    if (!is_name(tokens[0])) return {};
    size_t size = 1;
    while (tokens[size].is(".") && is_name(tokens[size + 1])) size += 2;
    for (int depth = 0; size < tokens.size() && tokens[0].text.starts_with("read_"); ++size) {
      if (depth == 0 && !tokens[size].is("(")) break;
      depth += tokens[size].is("(") ? 1 : tokens[size].is(")") ? -1 : 0;
    }
    const auto is_safe = [](const Token& token) {
      return token.kind == TokenKind::kSymbol || is_plain_path(token.text);
    };
    return tokens.first(std::ranges::all_of(tokens.first(size), is_safe) ? size : 0);
  }

  std::string_view text_;
  std::string_view before_;  // The cursor.
  Connection& connection_;
  Completion result_;
  std::string typed_;  // Without its quote.
  bool is_quoted_ = false;
};

}  // namespace

std::string Completion::common_start() const {
  std::string_view common = choices.front();
  for (const std::string& choice : choices) {
    while (!starts_like(choice, common)) common.remove_suffix(1);
  }
  size_t size = common.size();
  while (size > 0 && is_continuation(choices.front()[size])) --size;
  return choices.front().substr(0, size);
}

std::string Completion::list(size_t width) const {
  constexpr size_t kMaxListed = 100;
  Names shown;
  size_t cell = 0;
  for (const std::string& choice : std::span(choices).first(std::min(choices.size(), kMaxListed))) {
    cell = std::max(cell, display_width(shown.emplace_back(on_one_line(choice))) + 2);
  }
  const size_t per_line = std::max<size_t>(width / cell, 1);
  std::string text;
  for (size_t i = 0; i < shown.size(); ++i) {
    const bool ends_line = (i + 1) % per_line == 0 || i + 1 == shown.size();
    text += shown[i] + (ends_line ? "\n" : std::string(cell - display_width(shown[i]), ' '));
  }
  return choices.size() > kMaxListed ? fmt::format("{}and {} more\n", text, choices.size() - kMaxListed) : text;
}

Completion complete(std::string_view text, size_t cursor, Connection& connection) {
  return Completer(text, cursor, connection).run();
}

}  // namespace quern::cli
