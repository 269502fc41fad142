#include "quern/sql/parse/token_stream.h"

#include <algorithm>

#include "quern/base/ascii.h"
#include "quern/base/error.h"
#include "quern/base/parse_whole.h"
#include "quern/base/text.h"
#include "quern/base/utf8.h"

namespace quern::sql {
namespace {

constexpr size_t kMaxQuotedLength = 40;

std::string_view first_word(std::string_view phrase) { return phrase.substr(0, phrase.find(' ')); }

}  // namespace

TokenStream::Nesting::Nesting(TokenStream& stream, int levels)
    : stream_(stream), levels_(levels), sibling_height_(std::exchange(stream.height_, 0)) {
  stream_.depth_ += levels_;
  stream_.check_nesting();
}

TokenStream::Nesting::~Nesting() {
  stream_.depth_ -= levels_;
  stream_.height_ = std::max(sibling_height_, stream_.height_ + levels_);
}

void TokenStream::Nesting::wrap(int levels) {
  stream_.height_ += levels;
  stream_.check_nesting();
}

void TokenStream::check_nesting() const {
  if (depth_ + height_ > kMaxNesting)
    fail_here(fmt::format("the statement is nested more than {} levels deep", kMaxNesting));
}

TokenStream::TokenStream(std::string_view text, Dialect dialect) : text_(text) {
  Lexer lexer(text, dialect);
  do {
    tokens_.push_back(lexer.next());
  } while (tokens_.back().kind != TokenKind::kEnd);

  closers_.assign(tokens_.size(), tokens_.size() - 1);
  std::vector<size_t> open;
  for (size_t i = 0; i < tokens_.size(); ++i) {
    if (tokens_[i].is("(")) open.push_back(i);
    if (!tokens_[i].is(")") || open.empty()) continue;
    closers_[open.back()] = i;
    open.pop_back();
  }
}

const Token& TokenStream::advance() {
  const Token& token = peek();
  if (token.kind != TokenKind::kEnd) ++position_;
  tried_.clear();
  return token;
}

size_t TokenStream::end_offset() const {
  return position_ == 0 ? 0 : tokens_[position_ - 1].offset + tokens_[position_ - 1].length;
}

size_t TokenStream::after_parentheses(size_t ahead) const { return closers_[position_ + ahead] + 1 - position_; }

size_t TokenStream::match(std::string_view phrase) const {
  const std::string& next = peek().text;
  if (next.empty() || next[0] != phrase[0]) return 0;
  for (size_t count = 0;; ++count) {
    const std::string_view word = first_word(phrase);
    if (!peek(count).is(word)) return 0;
    if (word.size() == phrase.size()) return count + 1;
    phrase.remove_prefix(word.size() + 1);
  }
}

bool TokenStream::at_any(std::initializer_list<std::string_view> words, size_t ahead) const {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return peek(ahead).is(word); });
}

bool TokenStream::at_name(size_t ahead) const {
  const Token& token = peek(ahead);
  return token.kind == TokenKind::kQuotedName || (token.kind == TokenKind::kWord && !is_reserved_word(token.text));
}

bool TokenStream::at_bare_alias() const {
  return at_name() && !(peek().kind == TokenKind::kWord && is_operator_word(peek().text));
}

bool TokenStream::accept(std::string_view phrase) {
  const size_t count = match(phrase);
  if (count == 0) tried_.push_back(phrase);
  for (size_t i = 0; i < count; ++i) advance();
  return count > 0;
}

void TokenStream::expect(std::string_view phrase) {
  while (true) {
    const std::string_view word = first_word(phrase);
    if (!accept(word)) fail_syntax(word.size() > 1 ? ascii_upper(word) : quote(word, '"'));
    if (word.size() == phrase.size()) return;
    phrase.remove_prefix(word.size() + 1);
  }
}

void TokenStream::expect_end() {
  if (peek().kind != TokenKind::kEnd) fail_syntax();
}

void TokenStream::expect_closing_angle() {
  if (!at_any({">>", ">>>"})) return expect(">");
  Token& token = tokens_[position_];
  token.text.pop_back();
  ++token.offset;
  --token.length;
}

std::string TokenStream::spelling(const Token& token) const {
  return token.kind == TokenKind::kWord ? std::string(text_.substr(token.offset, token.length)) : token.text;
}

std::string TokenStream::expect_name() {
  if (!at_name())
    fail_syntax(peek().kind == TokenKind::kWord ? "a name (a reserved word needs double quotes)" : "a name");
  return spelling(advance());
}

std::string TokenStream::expect_label() {
  if (peek().kind == TokenKind::kWord || (peek().kind == TokenKind::kString && !peek().text.empty()))
    return spelling(advance());
  return expect_name();
}

std::string TokenStream::accept_alias() {
  if (accept("as")) return expect_label();
  if (!at_bare_alias()) return {};
  last_bare_alias_ = position_;
  return expect_name();
}

int64_t TokenStream::expect_integer() {
  const std::optional<int64_t> value = parse_whole<int64_t>(peek().text);
  if (peek().kind != TokenKind::kNumber || !value) fail_syntax("an integer");
  advance();
  return *value;
}

std::string TokenStream::suggest_keyword() const {
  // A misspelled keyword passes for an alias, and the error comes a token later.
  if (last_bare_alias_ && *last_bare_alias_ + 1 == position_) {
    const Names clauses = {"FROM",      "WHERE",   "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "UNION",   "EXCEPT",
                           "INTERSECT", "QUALIFY", "JOIN",  "INNER",  "LEFT",  "RIGHT", "USING",  "BETWEEN", "LIKE"};
    std::string hint = did_you_mean(ascii_upper(tokens_[*last_bare_alias_].text), clauses);
    if (!hint.empty()) return hint;
  }
  if (position_ > 1) {
    const Token& before = tokens_[position_ - 2];
    if (tokens_[position_ - 1].is("top") && (before.is("select") || before.is("distinct")))
      return " For TOP, write LIMIT at the end of the query.";
    if (before.is("limit") && peek().is(",")) return " Write LIMIT count OFFSET skipped.";
  }
  if (peek().kind != TokenKind::kWord || is_reserved_word(peek().text)) return {};
  Names keywords;
  for (const std::string_view phrase : tried_) {
    if (is_lower(phrase[0]))
      keywords.push_back(ascii_upper(peek().is(first_word(phrase)) ? phrase : first_word(phrase)));
  }
  return did_you_mean(ascii_upper(peek().text), keywords);
}

void TokenStream::fail_syntax(std::string_view expected) const {
  const Token& token = peek();
  if (token.kind == TokenKind::kInvalid) fail_here(token.text);
  size_t length = std::min(token.length, kMaxQuotedLength);
  while (length < token.length && is_continuation(text_[token.offset + length])) ++length;  // Whole characters.
  std::string message = token.kind == TokenKind::kEnd
                            ? "syntax error at end of input"
                            : fmt::format("syntax error at or near \"{}\"", text_.substr(token.offset, length));
  if (!expected.empty()) message += fmt::format(": expected {}", expected);
  std::string hint = suggest_keyword();
  const bool could_end = expected.empty() || expected == "\")\"";
  if (hint.empty() && could_end && at_any({"where", "group", "having", "qualify", "order", "join"}))
    hint =
        " A query has each clause once, in the order FROM and JOIN, WHERE, GROUP BY, HAVING, QUALIFY, ORDER BY, LIMIT.";
  fail_here(hint.empty() ? message : message + "." + hint);
}

void TokenStream::fail_here(std::string message) const {
  throw Error(ErrorCode::kParser, std::move(message), offset());
}

void TokenStream::fail_unsupported(std::string_view feature) const {
  throw Error(ErrorCode::kNotSupported, fmt::format("{} is not supported", feature), offset());
}

}  // namespace quern::sql
