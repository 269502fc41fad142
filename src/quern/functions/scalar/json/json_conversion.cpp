// JSON from values and values from JSON. The casts do most of the work.
#include <algorithm>
#include <cstdio>

#include "quern/base/text.h"
#include "quern/expr/json/json_document.h"
#include "quern/expr/json_text.h"
#include "quern/expr/time_zone.h"
#include "quern/functions/scalar/json/json_argument.h"
#include "quern/functions/scalar/row_access.h"
#include "quern/vector/type_names.h"
#include "quern/vector/value_text.h"

namespace quern::scalar {
namespace {

enum class Shape : uint8_t { kValue, kArray, kObject };

template <Shape kShape>
class WriteJson final : public ScalarKernel {
 public:
  explicit WriteJson(const CallSetup& setup) : offset_at_(TimeZone::named(setup.options.time_zone).offset_function()) {}

  VectorPtr apply(const KernelInput& input) override {
    if (pieces_.empty()) prepare(input);
    const Arguments args(input);
    TextColumnWriter result(input.pool, input.size);
    for (size_t row = 0; row < input.size; ++row) {
      StringWriter& out = result.text();
      for (const auto& [fixed, position] : pieces_) {
        if (is_key(position) && args[position].is_null(row))
          input.fail_row(row, {ErrorCode::kInvalidInput, "NULL key"});
        append_short(fixed, out);
        append_json(args[position].base(), args[position].index(row), out, offset_at_);
      }
      append_short(ending_, out);
      kShape == Shape::kValue&& args.has_null(row) ? result.add_null() : result.add_written();
    }
    return result.finish(input.type());
  }

 private:
  static bool is_key(size_t position) { return kShape == Shape::kObject && position % 2 == 0; }

  /// Writes the marks and the constants once. A NULL is left to each row, for which it may be an error.
  void prepare(const KernelInput& input) {
    std::string fixed = kShape == Shape::kValue ? "" : kShape == Shape::kArray ? "[" : "{";
    for (size_t i = 0; i < input.args.size(); ++i) {
      if (i > 0) fixed += kShape == Shape::kObject && !is_key(i) ? ':' : ',';
      if (const Expr& arg = *input.call.args[i]; arg.is_constant() && !arg.value.is_null()) {
        append_json(*input.args[i], 0, fixed, offset_at_);
      } else {
        pieces_.push_back({std::exchange(fixed, {}), i});
      }
    }
    ending_ = fixed + (kShape == Shape::kValue ? "" : kShape == Shape::kArray ? "]" : "}");
  }

  /// A single mark is not worth a call.
  static void append_short(const std::string& text, StringWriter& out) {
    text.size() == 1 ? out.append(text[0]) : out.append(text);
  }

  /// Text that every row has, then an argument.
  struct Piece {
    std::string fixed;
    size_t position;
  };

  UtcOffsetAt offset_at_;
  std::vector<Piece> pieces_;
  std::string ending_;
};

ExprPtr bind_to_json(const CallRequest& request) {
  return bind_call(request, {&make_kernel<WriteJson<Shape::kValue>>, kCannotFail}, TypeId::kJson,
                   {argument(request, 0)});
}

ExprPtr bind_array(const CallRequest& request) {
  return bind_call(request, {&make_kernel<WriteJson<Shape::kArray>>, kTakesNullsAndCannotFail}, TypeId::kJson,
                   request.args);
}

ExprPtr bind_object(const CallRequest& request) {
  if (request.args.size() % 2 != 0) fail(ErrorCode::kBinder, "json_object takes keys and values in pairs");
  std::vector<ExprPtr> args = request.args;
  for (size_t i = 0; i < args.size(); i += 2) args[i] = request.factory.cast(args[i], TypeId::kVarchar);
  return bind_call(request, {&make_kernel<WriteJson<Shape::kObject>>, kTakesNulls}, TypeId::kJson, std::move(args));
}

/// A type without fields, a DECIMAL(p,s), or either with [] after it.
Type type_named(const std::string& name, int depth = 0) {
  if (name.ends_with("[]") && depth < kMaxJsonDepth)
    return Type::list(type_named(name.substr(0, name.size() - 2), depth + 1));
  if (name == "NULL") return TypeId::kJson;  // What json_structure says of a value that it has only seen as null.
  int precision = 18;
  int scale = name.ends_with(')') ? 0 : 3;
  const size_t open = std::min(name.find('('), name.size());
  for (const auto& [known, id] : kTypeNames) {
    if (known != std::string_view(name).substr(0, open) || id >= TypeId::kList) continue;
    if (id != TypeId::kDecimal) return id;
    std::sscanf(name.c_str() + open, "( %3d , %3d", &precision, &scale);
    if (precision >= 1 && precision <= kMaxDecimalDigits && scale >= 0 && scale <= precision)
      return Type::decimal(precision, scale);
  }
  fail(ErrorCode::kBinder, "A JSON structure cannot name the type \"{}\"", name);
}

Type type_of_structure(const JsonNode& node, const ExprFactory& factory) {
  if (node.kind == JsonKind::kString) return type_named(ascii_upper(node.text));
  if (node.kind == JsonKind::kArray && node.num_children == 1)
    return Type::list(type_of_structure(*node.begin(), factory));
  if (node.kind != JsonKind::kObject || node.num_children == 0) {
    fail(ErrorCode::kBinder,
         "A JSON structure consists of type names, arrays of one structure, and objects of at least one");
  }
  std::vector<ExprPtr> fields;
  std::vector<std::string> names;
  for (const JsonNode& member : node) {
    fields.push_back(placeholder(type_of_structure(member, factory)));
    names.emplace_back(member.key);
  }
  return factory.call("struct_pack", std::move(fields), std::move(names))->type;
}

template <bool kIsStrict>
ExprPtr bind_from_json(const CallRequest& request) {
  const ExprFactory& factory = request.factory;
  ExprPtr json = json_argument(request, 0);
  if (!json || request.args.size() != 2) return nullptr;
  JsonParser parser(factory.pool());
  const Type type =
      type_of_structure(parser.parse_or_fail(required_constant(request, 1, TypeId::kVarchar).bytes()), factory);
  if (type == TypeId::kVarchar) return factory.call("json_extract_string", {json, make_constant(Value::varchar("$"))});
  json = factory.cast(json, TypeId::kJson);
  return kIsStrict ? factory.cast(json, type) : factory.try_cast(json, type);
}

}  // namespace

void register_json_conversion(FunctionRegistry& registry) {
  Family family(registry, "JSON");
  family.add({"to_json", "json_quote", "array_to_json", "row_to_json"},
             {"A value of any type as JSON.", "to_json({'a': [1, NULL], 'b': 'x'})", R"({"a":[1,null],"b":"x"})"},
             bind_to_json);
  family.add({"json_array"}, {"An array of the arguments.", "json_array(1, 'x', NULL)", R"([1,"x",null])"}, bind_array);
  family.add({"json_object"},
             {"An object of keys and values, given in turn.", "json_object('a', 1, 'b', [2])", R"({"a":1,"b":[2]})"},
             bind_object);
  family.add({"from_json", "json_transform"},
             {"Reads JSON as the type that a structure describes. What is missing or does not fit is NULL.",
              R"(from_json('{"a": [1, "x"]}', '{"a": ["INTEGER"]}'))", "{'a': [1, NULL]}"},
             bind_from_json<false>);
  family.add({"from_json_strict", "json_transform_strict"},
             {"The same, but that is an error.", R"(from_json_strict('[1, 2]', '["INTEGER"]'))", "[1, 2]"},
             bind_from_json<true>);
}

}  // namespace quern::scalar
