// Functions of regular expressions. In each kernel the pattern is the second argument, and the constant options the
// last.
#include "quern/base/byte_spellings.h"
#include "quern/functions/operators/predicate_kernel.h"
#include "quern/functions/scalar/family.h"
#include "quern/functions/scalar/text/regex.h"
#include "quern/functions/scalar/text/splitting.h"
#include "quern/functions/scalar/text/utf8.h"
#include "quern/vector/vector_ops.h"

namespace quern::scalar {
namespace {

using Text = std::string_view;
using Groups = std::span<Text>;

class WithPattern {
 public:
  static constexpr bool kKeepsAscii = true;
  static constexpr bool kCanFail = true;

  explicit WithPattern(const CallSetup& setup)
      : options_(RegexOptions::parse(setup.call.args.back()->value.bytes())), regex_(setup, 1) {}

 protected:
  Regex& regex(Text pattern) {
    return regex_.get(pattern, [this](Text source) { return Regex(source, options_); });
  }
  /// Room for the groups up to `last`.
  Groups groups(size_t last) { return std::span(groups_).first(last + 1); }

  bool is_global() const { return options_.is_global; }

 private:
  RegexOptions options_;
  Compiled<Regex> regex_;
  std::array<Text, Regex::kMaxGroups> groups_;
};

size_t offset_in(Text text, Text part) { return part.data() - text.data(); }

template <bool kWhole>
struct Matches : WithPattern {
  using WithPattern::WithPattern;
  bool call(Text text, Text pattern, Text) {
    return kWhole ? regex(pattern).matches_whole(text) : regex(pattern).find(text, 0, {});
  }
};

template <bool kWhole>
class MatchesConstant final : public PredicateKernel, WithPattern {
 public:
  explicit MatchesConstant(const CallSetup& setup) : WithPattern(setup), pattern_(setup.constant(1)->bytes()) {}

 private:
  Outcome compute(const KernelInput& input, uint64_t* words) override {
    const VectorPtr flat = flatten(input.args[0], input.pool);
    regex(pattern_).test({flat->values<StringRef>(), input.size}, kWhole, words);
    return {flat->validity_buffer()};
  }

  std::string pattern_;
};

struct Extract : WithPattern {
  using WithPattern::WithPattern;
  Checked<Text> call(Text text, Text pattern, int64_t group, Text) {
    if (group < 0 || group >= Regex::kMaxGroups) return RowError{ErrorCode::kInvalidInput, "Group outside 0 to 99"};
    const Groups found = groups(group);
    return regex(pattern).find(text, 0, found) ? found.back() : Text();
  }
};

struct Replace : WithPattern {
  using WithPattern::WithPattern;

  Text call(StringWriter& out, Text text, Text pattern, Text replacement, Text) {
    Regex& compiled = regex(pattern);
    const Groups found = groups(last_group_of(replacement, compiled));
    std::optional<size_t> done;
    for_each_match(compiled, text, found, [&] {
      if (found[0].size() == text.size() && replacement.size() == 2 && found.size() > 1) {
        text = found.back();  // All of it gives way to one group, which needs no copy.
        return false;
      }
      const size_t begin = offset_in(text, found[0]);
      if (found[0].empty() && begin == done) return true;  // It touches the match before.
      append_padded(text.substr(done.value_or(0), begin - done.value_or(0)), out);
      expand(replacement, found, out);
      done = begin + found[0].size();
      return is_global();
    });
    return done ? out.copy(text.substr(*done)) : text;
  }

  static size_t last_group_of(Text replacement, const Regex& regex) {
    size_t last = 0;
    for (size_t i = 0; i < replacement.size(); ++i) {
      if (replacement[i] != '\\') continue;
      const char next = ++i < replacement.size() ? replacement[i] : '\0';
      if (next == '\\') continue;
      if (next < '0' || next > '9' || static_cast<size_t>(next - '0') > regex.num_groups()) {
        fail(ErrorCode::kInvalidInput,
             "In the replacement \"{}\", a backslash must be followed by another, or by a group from 0 to {}",
             replacement, regex.num_groups());
      }
      last = std::max<size_t>(last, next - '0');
    }
    return last;
  }

  static void expand(Text replacement, Groups found, StringWriter& out) {
    for (size_t i = 0; i < replacement.size(); ++i) {
      const bool is_group = replacement[i] == '\\' && replacement[++i] != '\\';
      is_group ? out.append(found[replacement[i] - '0']) : out.append(replacement[i]);
    }
  }
};

class ExtractAll final : public ScalarKernel, WithPattern {
 public:
  using WithPattern::WithPattern;

  VectorPtr apply(const KernelInput& input) override {
    const Arguments args(input);
    return lists_of_parts(input, args, [&](size_t row, Text text, TextColumnWriter& parts) {
      if (args.has_null(row)) return false;
      Regex& compiled = regex(args.text(1, row));
      const int64_t group = args.bigint(2, row);
      if (group < 0) return true;
      if (group > std::min(compiled.num_groups(), Regex::kMaxGroups - 1)) {
        if (compiled.find(text, 0, {})) input.fail_row(row, {ErrorCode::kInvalidInput, "No such group"});
        return true;
      }
      const Groups found = groups(group);
      for_each_match(compiled, text, found, [&] {
        return found.back().data() == nullptr ? parts.add_null() : parts.add_shared(found.back()), true;
      });
      return true;
    });
  }
};

class Split final : public ScalarKernel, WithPattern {
 public:
  using WithPattern::WithPattern;

  VectorPtr apply(const KernelInput& input) override {
    const Arguments args(input);
    return lists_of_parts(input, args, [&](size_t row, Text text, TextColumnWriter& parts) {
      if (args[1].is_null(row)) {
        parts.add_shared(text);
      } else if (!text.empty() || !args.text(1, row).empty()) {
        split(text, regex(args.text(1, row)), parts);
      }
      return true;
    });
  }

 private:
  /// An empty match parts off one character.
  static void split(Text text, Regex& separator, TextColumnWriter& parts) {
    size_t done = 0;
    for (Text match; done < text.size() && separator.find(text, done, {&match, 1});) {
      const size_t end = std::max(offset_in(text, match), match.empty() ? done + character_size(text[done]) : 0);
      if (end == text.size()) break;
      parts.add_shared(text.substr(done, end - done));
      done = end + match.size();
    }
    parts.add_shared(text.substr(done));
  }
};

/// The first groups as the fields of a struct.
class ExtractFields final : public ScalarKernel, WithPattern {
 public:
  using WithPattern::WithPattern;

  VectorPtr apply(const KernelInput& input) override {
    const Arguments args(input);
    const Groups found = groups(input.type().fields().size());
    std::vector<TextColumnWriter> columns;
    for (size_t i = 1; i < found.size(); ++i) columns.emplace_back(input.pool, input.size);
    for (size_t row = 0; row < input.size; ++row) {
      const bool is_match = !args.has_null(row) && regex(args.text(1, row)).find(args.text(0, row), 0, found);
      for (size_t i = 1; i < found.size(); ++i)
        args.has_null(row) ? columns[i - 1].add_null() : columns[i - 1].add_shared(is_match ? found[i] : Text());
    }
    std::vector<VectorPtr> fields;
    for (TextColumnWriter& column : columns) fields.push_back(column.finish(TypeId::kVarchar, &args[0].base()));
    const MutableVectorPtr result = make_struct(input.type(), input.size, fields, input.pool);
    result->set_validity(fields[0]->validity_buffer());
    return result;
  }
};

/// The groups of the first match, or the match if the pattern has none.
class FirstMatch final : public ScalarKernel, WithPattern {
 public:
  using WithPattern::WithPattern;

  VectorPtr apply(const KernelInput& input) override {
    const Arguments args(input);
    return lists_of_parts(input, args, [&](size_t row, Text text, TextColumnWriter& parts) {
      if (args.has_null(row)) return false;
      Regex& compiled = regex(args.text(1, row));
      const Groups found = groups(std::min(compiled.num_groups(), Regex::kMaxGroups - 1));
      if (!compiled.find(text, 0, found)) return false;
      for (const Text group : found.subspan(found.size() > 1 ? 1 : 0))
        group.data() == nullptr ? parts.add_null() : parts.add_shared(group);
      return true;
    });
  }
};

struct Escape {
  static constexpr FunctionDoc kDoc{"A pattern that matches just this text.", "regexp_escape('1.5+x')", R"(1\.5\+x)"};
  static Text call(StringWriter& out, Text text) {
    static const ByteSpellings kSpellings([](char byte) { return Regex::escape({&byte, 1}); });
    out.commit(kSpellings.write(text, out.reserve(kSpellings.room_for(text))));
    return out.finish();
  }
};

/// The text, the pattern, `middle`, and the options that the request has at `options_at`.
ExprPtr call_with_pattern(const CallRequest& request, Implementation kernel, Type type, std::vector<ExprPtr> middle,
                          size_t options_at) {
  if (request.args.size() > options_at + 1) return nullptr;
  const Value letters =
      options_at < request.args.size() ? required_constant(request, options_at, TypeId::kVarchar) : Value::varchar("");
  const RegexOptions options = RegexOptions::parse(letters.bytes());
  if (options.is_global && request.name != "regexp_replace")
    fail(ErrorCode::kInvalidInput, "The option g is only for regexp_replace");
  std::vector<ExprPtr> args = {request.coerced(0, TypeId::kVarchar), request.coerced(1, TypeId::kVarchar)};
  if (args[1] && args[1]->is_constant()) {
    const Regex checked(args[1]->value.bytes(), options);
    if (middle.empty()) kernel.traits.can_fail = false;
  }
  args.insert(args.end(), middle.begin(), middle.end());
  args.push_back(make_constant(letters));
  return bind_call(request, kernel, std::move(type), std::move(args));
}

template <bool kWhole>
ExprPtr bind_matches(const CallRequest& request) {
  const ExprPtr pattern = request.args.size() > 1 ? request.coerced(1, TypeId::kVarchar) : nullptr;
  const bool is_known = pattern && pattern->is_constant() && !pattern->value.is_null();
  const Implementation kernel =
      is_known ? Implementation{&make_kernel<MatchesConstant<kWhole>>} : row_kernel<Matches<kWhole>>();
  return call_with_pattern(request, kernel, TypeId::kBoolean, {}, 2);
}

ExprPtr bind_extract_fields(const CallRequest& request) {
  const Value names = required_constant(request, 2, Type::list(TypeId::kVarchar));
  if (names.children().empty() || names.children().size() >= Regex::kMaxGroups)
    fail(ErrorCode::kBinder, "regexp_extract takes 1 to 99 names");
  std::vector<std::string> texts;
  for (const Value& name : names.children()) texts.push_back(name.bytes());
  const std::vector<ExprPtr> fields(texts.size(), placeholder(TypeId::kVarchar));
  return call_with_pattern(request, {&make_kernel<ExtractFields>},
                           request.factory.call("struct_pack", fields, texts)->type, {}, 3);
}

ExprPtr bind_extract(const CallRequest& request) {
  if (request.args.size() > 2 && request.type(2) == TypeId::kList) return bind_extract_fields(request);
  const bool skips_group = request.args.size() == 3 && request.type(2) == TypeId::kVarchar;
  const ExprPtr group = skips_group ? make_constant(Value::bigint(0)) : coerced_or(request, 2, Value::bigint(0));
  return call_with_pattern(request, row_kernel<Extract>(), TypeId::kVarchar, {group}, skips_group ? 2 : 3);
}

ExprPtr bind_extract_all(const CallRequest& request) {
  return call_with_pattern(request, {&make_kernel<ExtractAll>}, Type::list(TypeId::kVarchar),
                           {coerced_or(request, 2, Value::bigint(0))}, 3);
}

ExprPtr bind_first_match(const CallRequest& request) {
  return call_with_pattern(request, {&make_kernel<FirstMatch>}, Type::list(TypeId::kVarchar), {}, 2);
}

ExprPtr bind_replace(const CallRequest& request) {
  return call_with_pattern(request, row_kernel<Replace>(), TypeId::kVarchar, {request.coerced(2, TypeId::kVarchar)}, 3);
}

ExprPtr bind_split(const CallRequest& request) {
  return call_with_pattern(request, {&make_kernel<Split>, kTakesNulls}, Type::list(TypeId::kVarchar), {}, 2);
}

}  // namespace

void register_regular_expressions(FunctionRegistry& registry) {
  Family family(registry, "Regular expressions");
  family.add({"regexp_matches"},
             {"Whether a pattern matches a part of a text, as `~` and `~*` do. Each of these functions takes "
              "[options](#regular-expression-options) last.",
              "regexp_matches('Quern', '^q', 'i')", "true"},
             bind_matches<false>);
  family.add(
      {"regexp_full_match"},
      {"Whether it matches all of the text. Also written `SIMILAR TO`.", "regexp_full_match('abc', 'b.')", "false"},
      bind_matches<true>);
  family.add({"regexp_extract"},
             {"The first match, or one of its groups; the empty text if there is none. A list of names gives the "
              "groups as a struct.",
              R"(regexp_extract('v12.5', '(\d+)\.(\d+)', 2))", "5"},
             bind_extract);
  family.add({"regexp_extract_all"},
             {"Every match, or one group of each, as a list.", R"(regexp_extract_all('a1 b22', '\d+'))", "[1, 22]"},
             bind_extract_all);
  family.add({"regexp_match"},
             {"The groups of the first match as a list, or the match if there are none; NULL without a match.",
              R"(regexp_match('v12.5', '(\d+)\.(\d+)'))", "[12, 5]"},
             bind_first_match);
  family.add({"regexp_replace"},
             {R"(Replaces the first match, or with `'g'` all. `\1` stands for a group.)",
              R"(regexp_replace('a1 b2', '(\w)(\d)', '\2\1', 'g'))", "1a 2b"},
             bind_replace);
  family.add({"string_split_regex", "str_split_regex", "regexp_split_to_array"},
             {"The parts between matches, as a list.", "string_split_regex('a, b;c', '[,;] ?')", "[a, b, c]"},
             bind_split);
  family.add<Escape>({"regexp_escape"});
}

}  // namespace quern::scalar
