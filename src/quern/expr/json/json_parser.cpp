// One pass from text to nodes. The documents of a column are small, and there this is faster than
// simdjson, which indexes each first and copies its strings.
#include <algorithm>
#include <bit>
#include <optional>
#include <tuple>

#include "quern/base/ascii.h"
#include "quern/base/error.h"
#include "quern/base/integers.h"
#include "quern/base/utf8.h"
#include "quern/expr/abbreviate.h"
#include "quern/expr/json/json_document.h"
#include "quern/memory/pool_array.h"

namespace quern {
namespace {

bool is_json_space(char byte) { return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r'; }

/// The next quote, backslash or control character.
char* end_of_plain_text(char* at) {
  constexpr uint64_t kEach = 0x0101010101010101;
  for (;; at += 8) {
    const auto bytes = load_unaligned<uint64_t>(at);
    // Flipping bit 1 turns the quote into a space, just above the control characters.
    const uint64_t found =
        (((bytes ^ kEach * 2) - kEach * '!') | ((bytes ^ kEach * '\\') - kEach)) & ~bytes & kEach * 0x80;
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
}

/// The same byte by byte. Keys repeat from row to row, so the processor predicts their ends and need not wait for them.
char* end_of_plain_key(char* at) {
  static constexpr auto kIsSpecial = [] {
    std::array<bool, 256> table{};
    for (size_t byte = 0; byte < table.size(); ++byte) table[byte] = byte < ' ' || byte == '"' || byte == '\\';
    return table;
  }();
#pragma GCC unroll 12
  for (int i = 0; i < 12; ++i) {
    if (kIsSpecial[static_cast<uint8_t>(at[i])]) return at + i;
  }
  return end_of_plain_text(at + 12);
}

/// The four hexadecimal digits of a \u escape at `at`, or -1.
int32_t read_code_unit(const char* at) {
  if (at[0] != '\\' || at[1] != 'u') return -1;
  int32_t unit = 0;
  for (const char digit : std::string_view(at + 2, 4)) {
    const int letter = (digit | 32) - 'a';
    if (!is_digit(digit) && (letter < 0 || letter > 5)) return -1;
    unit = unit * 16 + (is_digit(digit) ? digit - '0' : letter + 10);
  }
  return unit;
}

}  // namespace

/// Works on a copy that ends in zeros, which stop every loop, and undoes escapes in place.
/// Each read_ method returns the end of what it read, or null.
class JsonParser::State {
 public:
  explicit State(MemoryPool& pool) : text_(pool), nodes_(pool) {}

  const JsonNode* parse(std::string_view text) {
    constexpr size_t kZeros = 16;
    text_.resize(text.size() + kZeros);
    char* const end = std::copy(text.begin(), text.end(), text_.data());
    std::fill_n(end, kZeros, '\0');
    nodes_.clear();
    has_stopped_ = false;
    char* at = read_value(skip_spaces(text_.data()), {}, 0);
    if (at != nullptr && !has_stopped_ && skip_spaces(at) != end) at = refuse(skip_spaces(at), "the end of the text");
    return at != nullptr ? nodes_.data() : nullptr;
  }

  void stop_after_member(std::string key) { last_key_ = std::move(key); }
  size_t error_offset() const { return error_offset_; }
  std::string_view expected() const { return expected_; }

 private:
  [[gnu::cold]] char* refuse(const char* at, const char* expected) {
    error_offset_ = at - text_.data();
    expected_ = expected;
    return nullptr;
  }

  char* skip_spaces(char* at) {
    for (; *at <= ' ' && is_json_space(*at); ++at) ++num_respellings_;
    return at;
  }

  [[gnu::always_inline]] char* read_value(char* at, std::string_view key, int depth) {
    if (*at == '{' || *at == '[') return read_container(at, key, depth + 1);
    nodes_.resize(nodes_.size() + 1);
    JsonNode& node = nodes_.back() = {.kind = JsonKind::kString, .key = key};
    return *at == '"' ? read_string(at, end_of_plain_text(at + 1), node.text) : read_word(at, node);
  }

  char* read_container(char* const begin, std::string_view key, int depth) {
    if (depth > kMaxJsonDepth) return refuse(begin, "no more than 1000 levels of nesting");
    const bool is_object = *begin == '{';
    const char close = is_object ? '}' : ']';
    const size_t index = nodes_.size();
    const size_t respellings_before = num_respellings_;
    nodes_.resize(index + 1);
    uint32_t num_children = 0;
    char* at = skip_spaces(begin + 1);
    for (; *at != close && !has_stopped_; ++num_children) {
      if (num_children > 0) {
        if (*at != ',') return refuse(at, is_object ? "a comma or }" : "a comma or ]");
        at = skip_spaces(at + 1);
      }
      std::string_view child_key;
      if (is_object) at = read_key(at, child_key);
      if (at != nullptr) at = read_value(at, child_key, depth);
      if (at == nullptr) return nullptr;
      at = skip_spaces(at);
      if (depth == 1 && is_object && child_key == last_key_) has_stopped_ = true;
    }
    nodes_[index] = {
        is_object ? JsonKind::kObject : JsonKind::kArray, static_cast<uint32_t>(nodes_.size() - index), num_children,
        key,
        num_respellings_ == respellings_before && !has_stopped_ ? std::string_view(begin, at + 1) : std::string_view()};
    return at + 1;
  }

  [[gnu::always_inline]] char* read_key(char* at, std::string_view& key) {
    at = *at == '"' ? read_string(at, end_of_plain_key(at + 1), key) : refuse(at, "a key in double quotes");
    if (at == nullptr) return nullptr;
    at = skip_spaces(at);
    return *at == ':' ? skip_spaces(at + 1) : refuse(at, "a colon");
  }

  [[gnu::always_inline]] char* read_string(char* quote, char* at, std::string_view& text) {
    char* end = at;
    if (*at != '"') std::tie(at, end) = read_escaped_rest(at);
    text = {quote + 1, end};
    return at != nullptr ? at + 1 : nullptr;
  }

  /// Returns the closing quote or null, and the end of the text without its escapes.
  [[gnu::noinline]] std::pair<char*, char*> read_escaped_rest(char* at) {
    ++num_respellings_;
    char* out = at;
    while (*at == '\\') {
      at = read_escape(at, out);
      if (at == nullptr) return {nullptr, out};
      char* const plain_end = end_of_plain_text(at);
      out = std::copy(std::exchange(at, plain_end), plain_end, out);
    }
    return {*at == '"' ? at : refuse(at, "a closing quote, and no control character before it"), out};
  }

  char* read_escape(char* at, char*& out) {
    if (const size_t known = std::string_view("\"\\/bfnrt").find(at[1]); known != std::string_view::npos) {
      *out++ = "\"\\/\b\f\n\r\t"[known];
      return at + 2;
    }
    const int32_t unit = read_code_unit(at);
    const bool is_pair = unit >> 10 == 0xD800 >> 10 && read_code_unit(at + 6) >> 10 == 0xDC00 >> 10;
    if (unit < 0 || (!is_pair && unit >= 0xD800 && unit <= 0xDFFF)) return refuse(at, "the escape of a character");
    out = write_character(is_pair ? 0x10000 + (unit & 0x3FF) * 0x400 + (read_code_unit(at + 6) & 0x3FF) : unit, out);
    return at + (is_pair ? 12 : 6);
  }

  /// NaN and the infinities are not JSON by RFC 8259, but to_json and Python write them.
  [[gnu::always_inline]] char* read_word(char* const begin, JsonNode& node) {
    const auto take = [&](std::string_view word, JsonKind kind) {
      if (std::string_view(begin, word.size()) != word) return false;
      node.kind = kind;
      node.text = {begin, word.size()};
      return true;
    };
    if (is_digit(*begin)) return read_number(begin, begin, node);
    if (*begin == '-' && is_digit(begin[1])) return read_number(begin, begin + 1, node);
    const bool is_known = take("true", JsonKind::kBoolean) || take("false", JsonKind::kBoolean) ||
                          take("null", JsonKind::kNull) || take("NaN", JsonKind::kNumber) ||
                          take("Infinity", JsonKind::kNumber) || take("-Infinity", JsonKind::kNumber);
    return is_known ? begin + node.text.size() : refuse(begin, "a value");
  }

  [[gnu::always_inline]] char* read_number(char* const begin, char* at, JsonNode& node) {
    const auto skip_digits = [&] {
      const bool has_one = is_digit(*at);
      while (is_digit(*at)) ++at;
      return has_one;
    };
    *at == '0' ? static_cast<void>(++at) : static_cast<void>(skip_digits());
    const char* const whole_end = at;
    if (*at == '.' && (++at, !skip_digits())) return refuse(at, "a digit");
    if (*at == 'e' || *at == 'E') {
      at += at[1] == '+' || at[1] == '-' ? 2 : 1;
      if (!skip_digits()) return refuse(at, "a digit");
      ++num_respellings_;
    }
    if (at != whole_end && has_longer_fraction_than_needed({whole_end, at})) ++num_respellings_;
    node.kind = JsonKind::kNumber;
    node.text = {begin, at};
    return at;
  }

  PoolArray<char> text_;
  PoolArray<JsonNode> nodes_;
  size_t num_respellings_ = 0;  // Places so far that append_json would write otherwise.
  std::optional<std::string> last_key_;
  bool has_stopped_ = false;
  size_t error_offset_ = 0;
  const char* expected_ = "";
};

JsonParser::JsonParser(MemoryPool& pool) : state_(std::make_unique<State>(pool)) {}
JsonParser::JsonParser(JsonParser&&) noexcept = default;
JsonParser::~JsonParser() = default;

void JsonParser::stop_after_member(std::string key) { state_->stop_after_member(std::move(key)); }

const JsonNode* JsonParser::parse(std::string_view text) { return state_->parse(text); }

const JsonNode& JsonParser::parse_or_fail(std::string_view text) {
  if (const JsonNode* root = parse(text)) return *root;
  fail(ErrorCode::kInvalidInput, "Malformed JSON: expected {} at byte {} of: {}", state_->expected(),
       state_->error_offset() + 1, abbreviate(std::string(text)));
}

}  // namespace quern
