// The one file that includes simdjson, whose header is slow to compile. It uses the on-demand interface because the
// other one refuses integers past 64 bits.
#include <simdjson.h>

#include <algorithm>

#include "quern/base/error.h"
#include "quern/expr/abbreviate.h"
#include "quern/expr/json/json_document.h"
#include "quern/memory/pool_array.h"

namespace quern {
namespace {

namespace ondemand = simdjson::ondemand;

std::string_view without_trailing_space(std::string_view token) {
  while (!token.empty() &&
         (token.back() == ' ' || token.back() == '\n' || token.back() == '\t' || token.back() == '\r')) {
    token.remove_suffix(1);
  }
  return token;
}

/// Whether the token is a number by RFC 8259, however large.
bool is_number(std::string_view token) {
  size_t at = 0;
  const auto accept = [&](char one, char other) {
    const bool is_there = at < token.size() && (token[at] == one || token[at] == other);
    at += is_there ? 1 : 0;
    return is_there;
  };
  const auto digits = [&] {
    const size_t start = at;
    while (at < token.size() && token[at] >= '0' && token[at] <= '9') ++at;
    return at > start;
  };
  accept('-', '-');
  if (!accept('0', '0') && !digits()) return false;
  if (accept('.', '.') && !digits()) return false;
  if (accept('e', 'E')) {
    accept('+', '-');
    if (!digits()) return false;
  }
  return at == token.size();
}

/// Not JSON by the RFC, but what to_json and Python write for such doubles.
bool is_non_finite(std::string_view token) { return token == "NaN" || token == "Infinity" || token == "-Infinity"; }

}  // namespace

class JsonParser::State {
 public:
  explicit State(MemoryPool& pool) : padded_(pool), nodes_(pool) {}

  const JsonNode* parse(std::string_view text) {
    // Inside brackets, a scalar is read like any other value, and text after the value is noticed.
    padded_.resize(text.size() + 2 + simdjson::SIMDJSON_PADDING);
    padded_[0] = '[';
    *std::copy(text.begin(), text.end(), padded_.data() + 1) = ']';
    nodes_.clear();
    ondemand::document document;
    ondemand::value root;
    if (!check(parser_.iterate(padded_.data(), text.size() + 2, padded_.size()).get(document))) return nullptr;
    if (!check(document.get_value().get(root)) || !add(root, {}, 0)) return nullptr;
    const bool is_at_end = document.current_location().error() != simdjson::SUCCESS;
    if (nodes_[0].num_children == 1 && is_at_end) return &nodes_[1];
    error_ = nodes_[0].num_children == 0 ? simdjson::EMPTY : simdjson::TAPE_ERROR;
    return nullptr;
  }

  std::string_view cause() const {
    switch (error_) {
      case simdjson::EMPTY:
        return "it is empty";
      case simdjson::DEPTH_ERROR:
        return "it is nested more than 1000 deep";
      case simdjson::UNCLOSED_STRING:
        return "a string is not closed";
      case simdjson::STRING_ERROR:
        return "a string has a bad escape";
      case simdjson::UNESCAPED_CHARS:
        return "a string holds a control character";
      case simdjson::NUMBER_ERROR:
        return "a value is missing, or is not a string, number, true, false or null";
      default:
        return "a bracket, comma, colon or key is missing or out of place";
    }
  }

 private:
  bool check(simdjson::error_code error) {
    error_ = error;
    return error == simdjson::SUCCESS;
  }

  bool add(ondemand::value& value, std::string_view key, int depth) {
    const std::string_view token = value.raw_json_token();
    JsonNode node{.key = key};
    if (token.starts_with('[') || token.starts_with('{')) {
      if (depth > kMaxJsonDepth) return check(simdjson::DEPTH_ERROR);
      const size_t index = nodes_.size();
      node.kind = token[0] == '[' ? JsonKind::kArray : JsonKind::kObject;
      nodes_.push_back(node);
      if (!(token[0] == '[' ? add_elements(value, index, depth + 1) : add_members(value, index, depth + 1)))
        return false;
      nodes_[index].num_nodes = static_cast<uint32_t>(nodes_.size() - index);
      return true;
    }
    if (token.starts_with('"')) {
      node.kind = JsonKind::kString;
      if (!check(value.get_string().get(node.text))) return false;
    } else {
      node.text = without_trailing_space(token);
      if (node.text == "true" || node.text == "false") {
        node.kind = JsonKind::kBoolean;
      } else if (node.text != "null") {
        node.kind = JsonKind::kNumber;
        if (!is_number(node.text) && !is_non_finite(node.text)) return check(simdjson::NUMBER_ERROR);
      }
    }
    nodes_.push_back(node);
    return true;
  }

  bool add_elements(ondemand::value& value, size_t parent, int depth) {
    ondemand::array array;
    if (!check(value.get_array().get(array))) return false;
    for (auto next : array) {
      ondemand::value element;
      if (!check(next.get(element)) || !add(element, {}, depth)) return false;
      ++nodes_[parent].num_children;
    }
    return true;
  }

  bool add_members(ondemand::value& value, size_t parent, int depth) {
    ondemand::object object;
    if (!check(value.get_object().get(object))) return false;
    for (auto next : object) {
      ondemand::field field;
      std::string_view key;
      if (!check(std::move(next).get(field)) || !check(field.unescaped_key().get(key))) return false;
      if (!add(field.value(), key, depth)) return false;
      ++nodes_[parent].num_children;
    }
    return true;
  }

  ondemand::parser parser_;
  PoolArray<char> padded_;
  PoolArray<JsonNode> nodes_;
  simdjson::error_code error_ = simdjson::SUCCESS;
};

JsonParser::JsonParser(MemoryPool& pool) : state_(std::make_unique<State>(pool)) {}
JsonParser::JsonParser(JsonParser&&) noexcept = default;
JsonParser::~JsonParser() = default;

const JsonNode* JsonParser::parse(std::string_view text) { return state_->parse(text); }

const JsonNode& JsonParser::parse_or_fail(std::string_view text) {
  if (const JsonNode* root = parse(text)) return *root;
  fail(ErrorCode::kInvalidInput, "Malformed JSON: {}. Input: {}", state_->cause(), abbreviate(std::string(text)));
}

}  // namespace quern
