// One pass from text to nodes. The documents of a column are small, and there this is faster than
// simdjson, which indexes each first and copies its strings.
#include <algorithm>
#include <array>
#include <tuple>

#include "quern/base/ascii.h"
#include "quern/base/byte_scan_inl.h"
#include "quern/base/error.h"
#include "quern/base/integers.h"
#include "quern/expr/abbreviate.h"
#include "quern/expr/json/json_document.h"
#include "quern/expr/json/json_tokens.h"
#include "quern/memory/pool_array.h"

namespace quern {
namespace {

/// As scan::find_special_in_json, byte by byte. Keys repeat from row to row, so the processor predicts their ends and
/// need not wait for them.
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
  return scan::find_special_in_json(at + 12);
}

}  // namespace

/// Works on a copy that ends in zeros, which stop every loop, and undoes escapes in place.
/// Each read_ method returns the end of what it read, or null.
class JsonParser::State {
 public:
  explicit State(MemoryPool& pool) : text_(pool), nodes_(pool) { levels_[0] = {}; }

  /// One loop, whose state stays in registers. It makes nodes only if kBuilds.
  template <bool kBuilds>
  bool read(std::string_view source) {
    const char* const end = copy_text(source);
    Level* const outside = levels_.data();
    Level* level = outside;
    JsonNode* nodes = nodes_.data();
    size_t room = nodes_.size();
    uint32_t num_nodes = 0;
    num_respellings_ = 0;
    std::string_view key;
    const auto add_node = [&](JsonKind kind, std::string_view text) {
      if (!kBuilds) return;
      if (num_nodes == room) [[unlikely]] {
        nodes_.resize(room = 2 * room + 64);
        nodes = nodes_.data();
      }
      nodes[num_nodes++] = {kind, 1, 0, key, text};
    };
    const auto close_node = [&](std::string_view text) {
      if (!kBuilds) return;
      JsonNode& node = nodes[level->node];
      node.num_nodes = num_nodes - level->node;
      node.num_children = level->num_children;
      node.text = text;
    };

    for (char* at = skip_spaces(text_.data());;) {
      if (level->close == '}') {
        at = read_key(at, key);
        if (at == nullptr) return false;
      } else {
        key = {};
      }
      ++level->num_children;
      if (*at == '{' || *at == '[') {
        if (level == outside + kMaxJsonDepth) return refuse(at, "no more than 1000 levels of nesting") != nullptr;
        *++level = {at, num_respellings_, num_nodes, 0, *at == '{' ? '}' : ']'};
        add_node(*at == '{' ? JsonKind::kObject : JsonKind::kArray, {});
        at = skip_spaces(at + 1);
        if (*at != level->close) continue;
      } else {
        JsonKind kind = JsonKind::kString;
        std::string_view text;
        at =
            *at == '"' ? read_string(at, scan::find_special_in_json(at + 1), text) : read_word<kBuilds>(at, kind, text);
        if (at == nullptr) return false;
        add_node(kind, text);
      }
      for (;; ++at, --level) {
        at = skip_spaces(at);
        if (level == outside) return at == end || refuse(at, "the end of the text") != nullptr;
        if (*at == ',') break;
        if (*at != level->close) return refuse(at, level->close == '}' ? "a comma or }" : "a comma or ]") != nullptr;
        close_node(num_respellings_ == level->num_respellings ? std::string_view(level->begin, at + 1)
                                                              : std::string_view());
      }
      at = skip_spaces(at + 1);
    }
  }

  const JsonNode* root() const { return nodes_.data(); }
  size_t error_offset() const { return error_offset_; }
  std::string_view expected() const { return expected_; }

 private:
  /// A container that is open.
  struct Level {
    const char* begin;
    size_t num_respellings;  // Before it.
    uint32_t node;
    uint32_t num_children;
    char close;
  };

  /// Returns the end of the copy.
  const char* copy_text(std::string_view text) {
    constexpr size_t kZeros = 16;
    text_.resize(text.size() + kZeros);
    char* const end = std::copy(text.begin(), text.end(), text_.data());
    std::fill_n(end, kZeros, '\0');
    return end;
  }

  [[gnu::cold]] char* refuse(const char* at, const char* expected) {
    error_offset_ = at - text_.data();
    expected_ = expected;
    return nullptr;
  }

  char* skip_spaces(char* at) {
    for (; *at <= ' ' && is_json_space(*at); ++at) ++num_respellings_;
    return at;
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
      char* const plain_end = scan::find_special_in_json(at);
      out = std::copy(std::exchange(at, plain_end), plain_end, out);
    }
    return {*at == '"' ? at : refuse(at, "a closing quote, and no control character before it"), out};
  }

  char* read_escape(char* at, char*& out) {
    const size_t size = read_json_escape(at, out);
    return size > 0 ? at + size : refuse(at, "the escape of a character");
  }

  template <bool kBuilds>
  [[gnu::always_inline]] char* read_word(char* const begin, JsonKind& kind, std::string_view& text) {
    kind = JsonKind::kNumber;
    const auto take = [&](std::string_view word, JsonKind its_kind) {
      if (std::string_view(begin, word.size()) != word) return false;
      kind = its_kind;
      text = {begin, word.size()};
      return true;
    };
    if (starts_json_number(begin)) return read_number<kBuilds>(begin, text);
    const bool is_known =
        take("true", JsonKind::kBoolean) || take("false", JsonKind::kBoolean) || take("null", JsonKind::kNull) ||
        (json_non_finite_size(begin) > 0 && take({begin, json_non_finite_size(begin)}, JsonKind::kNumber));
    return is_known ? begin + text.size() : refuse(begin, "a value");
  }

  template <bool kBuilds>
  [[gnu::always_inline]] char* read_number(char* const begin, std::string_view& text) {
    const JsonNumberParts parts = scan_json_number(begin);
    char* const at = begin + parts.end;
    if (!parts.is_complete) return refuse(at, "a digit");
    if (kBuilds && (parts.has_exponent ||
                    (parts.end != parts.whole_end && has_longer_fraction_than_needed({begin + parts.whole_end, at}))))
      ++num_respellings_;
    text = {begin, at};
    return at;
  }

  PoolArray<char> text_;
  PoolArray<JsonNode> nodes_;
  size_t num_respellings_ = 0;                   // Places so far that append_json would write otherwise.
  std::array<Level, kMaxJsonDepth + 1> levels_;  // The first stands for the outside of the root.
  size_t error_offset_ = 0;
  const char* expected_ = "";
};

JsonParser::JsonParser(MemoryPool& pool) : state_(std::make_unique<State>(pool)) {}
JsonParser::JsonParser(JsonParser&&) noexcept = default;
JsonParser::~JsonParser() = default;

const JsonNode* JsonParser::parse(std::string_view text) { return state_->read<true>(text) ? state_->root() : nullptr; }

bool JsonParser::is_valid(std::string_view text) { return state_->read<false>(text); }

const JsonNode& JsonParser::parse_or_fail(std::string_view text) {
  if (const JsonNode* root = parse(text)) return *root;
  fail(ErrorCode::kInvalidInput, "{}", describe_error(text));
}

size_t JsonParser::error_offset() const { return state_->error_offset(); }

std::string JsonParser::describe_error(std::string_view text) const {
  return fmt::format("Malformed JSON: expected {} at byte {} of: {}", state_->expected(), error_offset() + 1,
                     abbreviate(std::string(text)));
}

}  // namespace quern
