// The arguments and options of any call, and scalar functions. A name is never passed on unless it is known to mean the
// same.
#include <algorithm>
#include <utility>

#include "quern/base/text.h"
#include "quern/substrait/importer.h"

namespace quern::substrait {
namespace {

/// Substrait's name or DataFusion's, then Quern's if that differs.
constexpr std::string_view kScalarNames =
    " abs acos acosh add=+ array_element=list_extract array_has=list_contains ascii asin asinh atan atan2 atanh"
    " bit_length bitwise_and=& bitwise_or=| bitwise_shift_left=<< bitwise_shift_right=>> bitwise_xor=xor btrim=trim"
    " cbrt ceil char_length=length character_length=length chr concat_ws contains cos cosh cot date_part date_trunc"
    " degrees ends_with equal== exp factorial floor gcd greatest greatest_skip_null=greatest gt=> gte=>= initcap"
    " is_distinct_from is_finite=isfinite is_infinite=isinf is_nan=isnan is_not_distinct_from is_not_null is_null"
    " isnan lcm least least_skip_null=least left levenshtein ln log log10 log2 lower lpad lt=< lte=<= ltrim"
    " make_array=list_value make_date md5 modulus=% multiply=* negate=- negative=- not not_equal=<> nullif"
    " octet_length=strlen pi power=pow radians regexp_like=regexp_matches regex_match=regexp_matches repeat replace"
    " reverse right round rpad rtrim sign signum=sign sin sinh split_part sqrt starts_with str_concat=|| string_split"
    " strpos=instr substr=substring substring subtract=- tan tanh translate trim trunc upper ";

/// The values of options that say what Quern does anyway, or that a translation looks at.
constexpr std::string_view kKnownOptions =
    " case_sensitivity=CASE_SENSITIVE char_set=UTF8 distribution=POPULATION distribution=SAMPLE division_type=TRUNCATE"
    " indexing=ONE negative_start=WRAP_FROM_END null_handling=ACCEPT_NULLS null_handling=IGNORE_NULLS"
    " on_division_by_zero=IEEE on_division_by_zero=NULL overflow=ERROR rounding=TIE_TO_EVEN ";

bool is_known(const Call& call, const std::string& option, const std::string& value) {
  if (call.name == "round" && option == "rounding") return value == "TIE_AWAY_FROM_ZERO" || value == "TIE_TO_EVEN";
  if (call.name == "like" && value == "CASE_INSENSITIVE") return true;
  return kKnownOptions.find(' ' + option + '=' + value + ' ') != std::string_view::npos;
}

void require_arguments(const Call& call, size_t least, size_t most) {
  if (call.args.size() < least || call.args.size() > most)
    invalid("the function {} is given {} values", call.name, call.args.size());
}

ExprPtr boolean(bool value) { return make_constant(Value::boolean(value)); }
ExprPtr text(std::string value) { return make_literal(Value::varchar(std::move(value))); }

ExprPtr translate_extract(const Call& call, const ExprFactory& factory) {
  constexpr std::string_view kParts =
      " day day_of_year=dayofyear hour iso_week=week iso_year=isoyear minute monday_day_of_week=isodow month quarter"
      " second year ";
  if (call.args.size() != 1) unsupported("function extract with a time zone");
  const std::string part = call.choices.empty() ? "" : ascii_lower(call.choices[0]);
  if (look_up(kParts, part).empty()) unsupported("function extract of \"{}\"", part);
  const ExprPtr value = factory.call(look_up(kParts, part), call.args);
  return call.says("ZERO") ? factory.call(Role::kSubtract, {value, make_constant(Value::bigint(1))}) : value;
}

/// DataFusion adds an escape character, where NULL stands for a backslash.
ExprPtr translate_like(Call& call, const ExprFactory& factory) {
  require_arguments(call, 2, 3);
  if (call.args.size() == 3 && call.args[2]->is_constant() && call.args[2]->value.is_null()) {
    const Expr& pattern = *call.args[1];
    call.args[2] = text("\\");
    if (pattern.is_constant() && pattern.value.bytes().find('\\') == std::string::npos) call.args.pop_back();
  }
  return factory.call(call.name == "ilike" || call.says("CASE_INSENSITIVE") ? "ilike" : "like", call.args);
}

/// DataFusion's substring, where a start below 1 lies before the text. Quern's counts from the end.
ExprPtr cut_to_text(const ExprPtr& value, const ExprPtr& start, const ExprPtr& length, const ExprFactory& factory) {
  const ExprPtr one = make_constant(Value::bigint(1));
  const auto at_least = [&](const ExprPtr& number, const ExprPtr& least) {  // NULL stays NULL.
    return factory.fold(factory.case_when({factory.call(Role::kLess, {number, least}), least, number}));
  };
  const ExprPtr first = at_least(start, one);
  if (!length) return factory.call("substring", {value, first});
  const ExprPtr kept = factory.call(Role::kAdd, {length, factory.call(Role::kSubtract, {start, first})});
  return factory.call("substring", {value, first, at_least(kept, make_constant(Value::bigint(0)))});
}

}  // namespace

std::string_view look_up(std::string_view list, const std::string& name) {
  if (name.empty() || name.find_first_of(" =") != name.npos) return {};
  if (const size_t place = list.find(' ' + name + ' '); place != list.npos) return list.substr(place + 1, name.size());
  const size_t place = list.find(' ' + name + '=');
  if (place == list.npos) return {};
  list.remove_prefix(place + name.size() + 2);
  return list.substr(0, list.find(' '));
}

Call Importer::parse_call(const Message& function, const CallFields& fields, Scope& scope) {
  enum { kReference = 1 };
  enum { kEnum = 1, kType, kValue };
  enum { kName = 1, kPreferences };
  const auto declared = declarations_.functions.find(function.integer(kReference));
  if (declared == declarations_.functions.end())
    invalid("the function {} is not declared", function.integer(kReference));
  const size_t colon = declared->second.find(':');
  Call call{declared->second.substr(0, colon), colon != std::string::npos,
            expressions(function.children(fields.old_args), scope)};
  for (const Message& arg : function.children(fields.args)) {
    if (arg.has(kType)) unsupported("type as an argument of {}", call.name);
    arg.has(kEnum) ? call.choices.push_back(ascii_upper(arg.text(kEnum)))
                   : call.args.push_back(expression(arg.child(kValue), scope));
  }
  if (!call.choices.empty() && call.name != "extract" && call.name != "std_dev" && call.name != "variance")
    unsupported("function {} with the argument {}", call.name, call.choices[0]);
  for (const Message& option : function.children(fields.options)) {
    const std::string name = ascii_lower(option.text(kName));
    const std::vector<std::string> values = option.texts(kPreferences);
    const auto choice = std::ranges::find_if(
        values, [&](const std::string& value) { return is_known(call, name, ascii_upper(value)); });
    if (choice != values.end()) call.choices.push_back(ascii_upper(*choice));
    if (choice == values.end() && !values.empty()) unsupported("function {} with {} = {}", call.name, name, values[0]);
  }
  if (function.has(fields.type)) call.type = parse_type(function.child(fields.type), declarations_);
  return call;
}

ExprPtr Importer::as_declared(const ExprPtr& value, const Call& call) const {
  return call.type && !call.type->is_nested() && *call.type != TypeId::kNull ? factory_.cast(value, *call.type) : value;
}

ExprPtr Importer::scalar_call(const Message& function, Scope& scope) {
  Call call = parse_call(function, {.old_args = 2, .type = 3, .args = 4, .options = 5}, scope);
  return as_declared(translate(call), call);
}

ExprPtr Importer::translate(Call& call) {
  const std::string& name = call.name;
  std::vector<ExprPtr>& args = call.args;
  if (name == "and" || name == "or") {
    for (ExprPtr& arg : args) arg = as_condition(arg);
    return factory_.fold(name == "and" ? make_and(args) : make_or(args));
  }
  if (name == "is_true" || name == "is_false" || name == "is_not_true" || name == "is_not_false") {
    require_arguments(call, 1, 1);
    return factory_.call(name.starts_with("is_not") ? Role::kDistinct : Role::kNotDistinct,
                         {args[0], boolean(name.ends_with("true"))});
  }
  if (name == "is_unknown" || name == "is_not_unknown")
    return factory_.call(name == "is_unknown" ? "is_null" : "is_not_null", args);
  if (name == "xor") return factory_.call("<>", args);
  if (name == "and_not") {
    require_arguments(call, 2, 2);
    return make_and({as_condition(args[0]), factory_.call(Role::kNot, {as_condition(args[1])})});
  }
  if (name == "between") {
    require_arguments(call, 3, 3);
    return make_and({factory_.call(Role::kGreaterEqual, {reuse(args[0]), args[1]}),
                     factory_.call(Role::kLessEqual, {args[0], args[2]})});
  }
  if (name == "coalesce" || name == "nvl") {
    require_arguments(call, 1, SIZE_MAX);
    return factory_.coalesce(args);
  }
  if (name == "divide") {
    require_arguments(call, 2, 2);
    if (call.type && *call.type == TypeId::kDecimal && args[0]->type.is_exact_number() &&
        args[1]->type.is_exact_number())
      return exact_quotient(args[0], reuse(args[1]), *call.type);
    const bool is_whole = std::ranges::all_of(args, [](const ExprPtr& arg) { return arg->type.is_integer(); }) &&
                          (!call.type || call.type->is_integer());
    if (call.says("NULL")) args[1] = factory_.call("nullif", {reuse(args[1]), make_literal(Value::integer(0))});
    return factory_.call(is_whole ? "//" : "/", args);
  }
  if ((name == "substr" || name == "substring") && declarations_.is_from_datafusion) {
    require_arguments(call, 2, 3);
    return cut_to_text(args[0], reuse(args[1]), args.size() == 3 ? reuse(args[2]) : nullptr, factory_);
  }
  if (name == "like" || name == "ilike") return translate_like(call, factory_);
  if (name == "extract") return translate_extract(call, factory_);
  if (name == "round" && call.says("TIE_TO_EVEN")) return factory_.call("round_even", args);
  if (name == "logb" && args.size() == 2) return factory_.call("log", {args[1], args[0]});
  if (name == "get_field" && args.size() == 2) return factory_.call("subscript", args);
  if (name == "concat") {
    require_arguments(call, 1, SIZE_MAX);
    if (call.says("IGNORE_NULLS") || (!call.has_signature && !call.says("ACCEPT_NULLS")))
      return factory_.call(name, args);
    for (size_t i = 1; i < args.size(); ++i) args[0] = factory_.call("||", {args[0], args[i]});
    return args[0];
  }
  if ((name == "least" || name == "greatest") && call.has_signature) {  // NULL if any argument is.
    std::vector<ExprPtr> tests;
    for (const ExprPtr& arg : args) tests.push_back(factory_.call(Role::kIsNotNull, {reuse(arg)}));
    return factory_.case_when({make_and(std::move(tests)), factory_.call(name, args)});
  }
  if (name == "nullif" && !args.empty()) reuse(args[0]);
  const std::string_view own_name = look_up(kScalarNames, name);
  if (own_name.empty()) unsupported("scalar function {}", name);
  return factory_.call(own_name, args);
}

ExprPtr Importer::exact_quotient(const ExprPtr& dividend, const ExprPtr& divisor, const Type& type) const {
  const ExprPtr nonzero = factory_.call("nullif", {divisor, make_literal(Value::integer(0))});
  const ExprPtr symbol =
      make_constant(Value::varchar(declarations_.is_from_datafusion ? "//" : "/"));  // Cut or rounded.
  return factory_.cast(
      factory_.call("spark.wide_arithmetic", {dividend, nonzero, symbol, make_constant(Value::integer(type.scale()))}),
      type);
}

}  // namespace quern::substrait
