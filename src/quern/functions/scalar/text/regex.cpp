#include "quern/functions/scalar/text/regex.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "quern/base/bits.h"
#include "quern/base/error.h"
#include "quern/functions/operators/substring_search.h"
#include "quern/functions/scalar/text/utf8.h"

namespace quern::scalar {
namespace {

using Text = std::string_view;

/// Finds the longest run of plain characters outside any group, set or repetition of a well-formed pattern. It gives up
/// on syntax that could change what a plain character means.
class LiteralFinder {
 public:
  explicit LiteralFinder(Text pattern) : rest_(pattern) {
    while (!rest_.empty() && !gave_up_) step();
    if (!gave_up_) last_ = run_;
    keep_run();
    if (gave_up_) longest_.clear();
  }

  const std::string& longest() const { return longest_; }
  /// The run that the pattern ends with, if any.
  const std::string& last() const { return last_; }
  bool is_whole_pattern() const { return is_plain_ && !longest_.empty(); }

 private:
  Text take(size_t size) {
    const Text taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void keep_run() {
    if (run_.size() > longest_.size()) longest_ = run_;
    run_.clear();
    last_size_ = 0;
  }

  void end_run() {
    keep_run();
    is_plain_ = false;
  }

  void add_plain(Text character) {
    if (depth_ > 0) return;
    run_ += character;
    last_size_ = character.size();
  }

  void step() {
    const Text character = take(character_size(rest_[0]));
    switch (character[0]) {
      case '\\':
        return escape();
      case '[':
        skip_set();
        break;
      case '(':
        gave_up_ |= rest_.starts_with('?') && !rest_.starts_with("?:") && !rest_.starts_with("?P");
        ++depth_;
        break;
      case ')':
        --depth_;
        break;
      case '|':
        gave_up_ |= depth_ == 0;
        break;
      case '{':
        take(rest_.find_first_not_of("0123456789,"));
        if (rest_.starts_with('}')) take(1);
        [[fallthrough]];
      case '*':
      case '+':
      case '?':
        run_.resize(run_.size() - last_size_);
        break;
      case '.':
      case '^':
      case '$':
        break;
      default:
        return add_plain(character);
    }
    end_run();
  }

  void escape() {
    const Text escaped = take(1);
    if (std::ispunct(static_cast<uint8_t>(escaped[0])) != 0) return add_plain(escaped);
    gave_up_ |= Text("dDsSwWbBAznrt").find(escaped) == Text::npos;
    end_run();
  }

  void skip_set() {
    if (rest_.starts_with('^')) take(1);
    if (rest_.starts_with(']')) take(1);
    while (!rest_.empty() && !rest_.starts_with(']')) {
      gave_up_ |= rest_.starts_with("[:");
      take(rest_.starts_with('\\') ? 2 : 1);
    }
    take(1);
  }

  Text rest_;
  std::string run_;
  std::string longest_;
  std::string last_;
  size_t last_size_ = 0;  // Of the run's last character, which a repetition takes back.
  int depth_ = 0;
  bool is_plain_ = true;
  bool gave_up_ = false;
};

bool has_byte_wildcard(Text pattern) {
  for (size_t at = pattern.find('\\'); at != Text::npos; at = pattern.find('\\', at + 2)) {
    if (pattern.substr(at).starts_with("\\C")) return true;
  }
  return false;
}

/// For the pattern of one character, which is ASCII. Some letters have another case that is not.
SimpleRegex::Set::Beyond beyond_ascii(Text character, const RE2::Options& settings) {
  using Beyond = SimpleRegex::Set::Beyond;
  if (character == ".") return Beyond::kAll;
  if (!settings.case_sensitive()) return Beyond::kUnknown;
  for (size_t at = character.find('\\'); at != Text::npos; at = character.find('\\', at + 2)) {
    const char escaped = character[at + 1];
    if (std::ispunct(escaped) == 0 && Text("dswnrt").find(escaped) == Text::npos) return Beyond::kUnknown;
  }
  return character.starts_with("[^") ? Beyond::kAll : Beyond::kNone;
}

re2::StringPiece piece_of(Text text) { return {text.data(), text.size()}; }

}  // namespace

RegexOptions RegexOptions::parse(Text letters) {
  RegexOptions options;
  for (const char letter : letters) {
    if (Text("cilsmnpg \t\n").find(letter) == Text::npos) {
      fail(ErrorCode::kInvalidInput,
           "The regular expression options \"{}\" have a letter other than c, i, l, s, m, n, p and g", letters);
    }
    if (letter == 'c' || letter == 'i') options.ignores_case = letter == 'i';
    if (letter == 's' || letter == 'm' || letter == 'n' || letter == 'p') options.dot_matches_newline = letter == 's';
    options.is_literal |= letter == 'l';
    options.is_global |= letter == 'g';
  }
  return options;
}

Regex::Regex(Text pattern, const RegexOptions& options) {
  RE2::Options settings(RE2::Quiet);
  settings.set_case_sensitive(!options.ignores_case);
  settings.set_literal(options.is_literal);
  settings.set_dot_nl(options.dot_matches_newline);
  compiled_ = std::make_unique<RE2>(piece_of(pattern), settings);
  if (!compiled_->ok()) fail(ErrorCode::kInvalidInput, "Malformed regular expression: {}", compiled_->error());
  if (!options.is_literal && has_byte_wildcard(pattern)) {
    fail(ErrorCode::kInvalidInput, "\\C in a regular expression could split a character, and is not supported");
  }
  if (options.ignores_case) return;
  const LiteralFinder finder(options.is_literal ? Text() : pattern);
  required_ = options.is_literal ? std::string(pattern) : finder.longest();
  ending_ = finder.last();
  is_only_literal_ = options.is_literal || finder.is_whole_pattern();
}

Regex::Regex(Regex&&) noexcept = default;
Regex::~Regex() = default;

size_t Regex::num_groups() const { return compiled_->NumberOfCapturingGroups(); }

bool Regex::matches_whole(Text text) {
  if (is_only_literal_) return text == required_;
  return text.ends_with(ending_) && !lacks_literal(text) && run(text, 0, true, {});
}

/// It stops looking for a while when every text has had it.
bool Regex::lacks_literal(Text text) {
  constexpr size_t kTrial = 64;
  constexpr size_t kRound = 16 * kTrial;
  if (required_.empty() || ++num_found_in_a_row_ % kRound > kTrial) return false;
  if (find_substring(text, required_) != Text::npos) return false;
  num_found_in_a_row_ = 0;
  return true;
}

void Regex::test(std::span<const StringRef> texts, bool is_whole, uint64_t* passed) {
  std::fill_n(passed, bits::num_words(texts.size()), ~uint64_t{0});
  if (required_.size() > 2) Needle(required_).sift(texts.data(), texts.size(), passed);
  bits::for_each(passed, texts.size(), [&](size_t row) {
    const Text text = texts[row].view();
    bits::assign(passed, row, is_whole ? matches_whole(text) : find(text, 0, {}));
  });
}

bool Regex::find(Text text, size_t start, std::span<Text> groups) {
  // A literal of several characters rules out most texts for less.
  if (groups.empty() && required_.size() <= 2 && simple_ && simple_->sequence() &&
      text.size() <= SetSequence::kMaxTextSize) {
    if (const std::optional<bool> is_found = simple_->sequence()->is_in(text.substr(start))) return *is_found;
  }
  if (!is_only_literal_) return !lacks_literal(text.substr(start)) && run(text, start, false, groups);
  const size_t offset = find_substring(text.substr(start), required_);
  if (offset == Text::npos) return false;
  std::fill(groups.begin(), groups.end(), Text());
  if (!groups.empty()) groups[0] = text.substr(start + offset, required_.size());
  return true;
}

bool Regex::run(Text text, size_t start, bool is_whole, std::span<Text> groups) {
  constexpr size_t kLongestSimpleText = 1024;
  constexpr size_t kManyRuns = 500;
  if (++num_runs_ == kManyRuns) prepare_for_many_texts();
  if (simple_ && text.size() - start <= kLongestSimpleText && groups.size() <= SimpleRegex::kMaxGroups) {
    const SimpleRegex::Outcome outcome = simple_->find(text, start, is_whole, groups);
    if (outcome <= SimpleRegex::Outcome::kNoMatch) return outcome == SimpleRegex::Outcome::kMatch;
    num_declined_ += outcome == SimpleRegex::Outcome::kTooSlow ? 16 : 2;  // About what the attempt cost, in runs.
    if (num_declined_ > num_runs_ + kManyRuns) simple_.reset();
  }
  const auto match = [&](re2::StringPiece* pieces) {
    const RE2::Anchor anchor = is_whole ? RE2::ANCHOR_BOTH : RE2::UNANCHORED;
    if (!compiled_->Match(piece_of(text), start, text.size(), anchor, pieces, static_cast<int>(groups.size())))
      return false;
    for (size_t i = 0; i < groups.size(); ++i) groups[i] = Text(pieces[i].data(), pieces[i].size());
    return true;
  };
  if (std::array<re2::StringPiece, 4> few; groups.size() <= few.size()) return match(few.data());
  return match(std::array<re2::StringPiece, kMaxGroups>().data());
}

void Regex::prepare_for_many_texts() {
  const RE2::Options& settings = compiled_->options();
  if (settings.literal()) return;
  simple_ = SimpleRegex::compile(compiled_->pattern(), [&](Text character) {
    SimpleRegex::Set set{.beyond_ascii = beyond_ascii(character, settings)};
    if (character.size() == 1 && character != "." && settings.case_sensitive()) {
      set.has[character[0]] = true;
      return set;
    }
    const RE2 one(piece_of(character), settings);
    for (size_t code = 0; code < 128; ++code) {
      const auto byte = static_cast<char>(code);
      set.has[code] = RE2::FullMatch({&byte, 1}, one);
    }
    return set;
  });
}

std::string Regex::escape(Text text) { return RE2::QuoteMeta(piece_of(text)); }

}  // namespace quern::scalar
