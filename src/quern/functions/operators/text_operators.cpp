// ||, LIKE, ILIKE, and the tests for a prefix, suffix or part.
#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "quern/expr/coercion.h"
#include "quern/expr/row_function.h"
#include "quern/functions/operators/like_pattern.h"
#include "quern/functions/operators/numeric_operands.h"
#include "quern/functions/operators/predicate_kernel.h"
#include "quern/functions/operators/substring_search.h"
#include "quern/functions/scalar/text/utf8.h"
#include "quern/memory/pool_array.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

struct Concatenate {
  static constexpr bool kKeepsAscii = true;

  static std::string_view call(StringWriter& out, std::string_view left, std::string_view right) {
    out.append(left);
    out.append(right);
    return out.finish();
  }
};

/// Whether it can only be an element of the list that it is joined to. A string literal spells a list.
bool is_element(const Expr& operand) {
  return operand.type != TypeId::kList && operand.type != TypeId::kNull && !is_string_literal(operand);
}

ExprPtr bind_concatenation(const CallRequest& request) {
  if (request.args.size() != 2) return nullptr;
  const Type& left = request.type(0);
  const Type& right = request.type(1);
  if (left == TypeId::kList && is_element(*request.args[1])) return request.factory.call("list_append", request.args);
  if (right == TypeId::kList && is_element(*request.args[0])) return request.factory.call("list_prepend", request.args);
  if (left == TypeId::kList || right == TypeId::kList) return request.factory.call("list_concat_strict", request.args);
  const bool is_blob = left == TypeId::kBlob && left == right && left.as_logical() == nullptr;
  return make_uniform_call(request, row_kernel<Concatenate>(), is_blob ? TypeId::kBlob : TypeId::kVarchar);
}

/// Tests the first argument against a constant pattern.
class PatternKernel : public PredicateKernel {
  Outcome compute(const KernelInput& input, uint64_t* words) final {
    const VectorPtr flat = flatten(input.args[0], input.pool);
    test_texts(*flat, words, input.pool);
    return {flat->validity_buffer()};
  }

  virtual void test_texts(const Vector& flat, uint64_t* words, MemoryPool& pool) const = 0;
};

LikePattern constant_pattern(const std::vector<ExprPtr>& args, LikeOptions options = {}) {
  return {args[1]->value.bytes(), args.size() > 2 ? args[2]->value.bytes() : std::string(), options};
}

/// The only characters beyond ASCII whose lower case is in it: I with a dot above, and the Kelvin sign.
constexpr std::pair<std::string_view, char> kLookalikes[] = {{"\u0130", 'i'}, {"\u212A", 'k'}};

std::string_view without_lookalikes(std::string_view text, StringWriter& out) {
  out.discard();
  while (!text.empty()) {
    const auto* found =
        std::ranges::find_if(kLookalikes, [&](const auto& each) { return text.starts_with(each.first); });
    const bool is_found = found != std::end(kLookalikes);
    out.append(is_found ? found->second : text.front());
    text.remove_prefix(is_found ? found->first.size() : 1);
  }
  return out.view();
}

/// To ignore case, the pattern must be ASCII in lower case.
template <bool kIgnoresCase>
class ConstantLikeKernel final : public PatternKernel {
 public:
  explicit ConstantLikeKernel(const CallSetup& setup)
      : for_any_(constant_pattern(setup.call.args, {.ignores_case = kIgnoresCase})),
        for_ascii_(constant_pattern(setup.call.args, {.ignores_case = kIgnoresCase, .is_for_ascii = true})) {
    for (const auto& [character, letter] : kLookalikes) {
      if (kIgnoresCase && setup.constant(1)->bytes().find(letter) != std::string::npos)
        lookalikes_.emplace_back(character);
    }
  }

 private:
  void test_texts(const Vector& flat, uint64_t* words, MemoryPool& pool) const override {
    const auto* texts = flat.values<StringRef>();
    if (flat.is_ascii()) return for_ascii_.test(texts, flat.size(), words);
    for_any_.test(texts, flat.size(), words);
    StringWriter scratch(pool);
    for (const Needle& lookalike : lookalikes_) {
      PoolArray<uint64_t> missed(pool, bits::num_words(flat.size()));
      std::transform(words, words + missed.size(), missed.begin(), std::bit_not());
      lookalike.sift(texts, flat.size(), missed.data());
      bits::for_each(missed.data(), flat.size(), [&](size_t row) {
        if (for_any_.matches(without_lookalikes(texts[row].view(), scratch))) bits::set(words, row);
      });
    }
  }

  LikePattern for_any_;
  LikePattern for_ascii_;
  std::vector<Needle> lookalikes_;  // Of the letters that the pattern has.
};

template <bool kIgnoresCase>
ExprPtr call_constant_like(const CallRequest& request, std::vector<ExprPtr> args) {
  const Implementation kernel{&make_kernel<ConstantLikeKernel<kIgnoresCase>>, {.role = Role::kLike, .can_fail = false}};
  return make_call(request.name, kernel, TypeId::kBoolean, std::move(args));
}

struct VaryingLike {
  static constexpr Role kRole = Role::kLike;
  static constexpr bool kCanFail = true;

  static bool call(std::string_view text, std::string_view pattern, std::string_view escape) {
    return escape.empty() ? matches_like_once(text, pattern) : LikePattern(pattern, escape).matches(text);
  }
};

/// Empty unless the call has from two to `max_count` arguments that are all text.
std::vector<ExprPtr> text_arguments(const CallRequest& request, size_t max_count) {
  std::vector<ExprPtr> args;
  for (size_t i = 0; i < request.args.size(); ++i) args.push_back(request.coerced(i, TypeId::kVarchar));
  if (args.size() < 2 || args.size() > max_count || std::count(args.begin(), args.end(), nullptr) > 0) args.clear();
  return args;
}

bool is_known(const ExprPtr& arg) { return arg->is_constant() && !arg->value.is_null(); }

ExprPtr bind_like(const CallRequest& request) {
  std::vector<ExprPtr> args = text_arguments(request, 3);
  if (args.empty()) return nullptr;
  if (!std::all_of(args.begin() + 1, args.end(), is_known)) {
    Implementation kernel = row_kernel<VaryingLike>();
    kernel.traits.can_fail = args.size() == 3;
    args.resize(3, make_constant(Value::varchar("")));
    return make_call(request.name, kernel, TypeId::kBoolean, std::move(args));
  }
  const LikePattern pattern = constant_pattern(args);
  if (const std::optional<std::string> text = pattern.as_exact_text()) {
    return request.factory.call(Role::kEqual, {args[0], make_constant(Value::varchar(*text))});
  }
  if (const std::optional<std::string> prefix = pattern.as_prefix()) {
    return request.factory.call(Role::kStartsWith, {args[0], make_constant(Value::varchar(*prefix))});
  }
  return call_constant_like<false>(request, std::move(args));
}

ExprPtr bind_ilike(const CallRequest& request) {
  std::vector<ExprPtr> args = text_arguments(request, 3);
  if (args.empty()) return nullptr;
  for (ExprPtr& arg : std::span(args).subspan(1)) arg = request.factory.call("lower", {arg});
  if (std::all_of(args.begin() + 1, args.end(), is_known)) {
    const std::optional<std::string> prefix = constant_pattern(args).as_prefix();
    if (scalar::is_ascii_text(args[1]->value.bytes())) return call_constant_like<true>(request, std::move(args));
    // A prefix needs only as many characters in lower case.
    if (prefix) args[0] = request.factory.call("left", {args[0], make_constant(Value::bigint(std::ssize(*prefix)))});
  }
  args[0] = request.factory.call("lower", {args[0]});
  return request.factory.call(Role::kLike, std::move(args));
}

template <bool kAnyBefore, bool kAnyAfter>
struct HasPart {
  static constexpr Role kRole = kAnyBefore ? Role::kOther : Role::kStartsWith;

  static bool call(std::string_view text, std::string_view part) {
    if (kAnyBefore && kAnyAfter) return find_substring(text, part) != std::string_view::npos;
    return kAnyBefore ? text.ends_with(part) : text.starts_with(part);
  }

  struct ConstantKernel final : PatternKernel {
    explicit ConstantKernel(const CallSetup& setup)
        : pattern(LikePattern::around(setup.constant(1)->bytes(), kAnyBefore, kAnyAfter)) {}
    void test_texts(const Vector& flat, uint64_t* words, MemoryPool&) const override {
      pattern.test(flat.values<StringRef>(), flat.size(), words);
    }

    LikePattern pattern;
  };

  static ExprPtr bind_constant(const CallRequest& request) {
    std::vector<ExprPtr> args = text_arguments(request, 2);
    if (args.empty() || !is_known(args[1])) return nullptr;
    const Implementation kernel{&make_kernel<ConstantKernel>, {.role = kRole, .can_fail = false}};
    return make_call(request.name, kernel, TypeId::kBoolean, std::move(args));
  }

  static void add(FunctionRegistry& registry, std::string_view name, const FunctionDoc& doc) {
    registry.add_binder(name, doc, bind_constant);
    registry.add<HasPart>(name);
  }
};

}  // namespace

void register_text_operators(FunctionRegistry& registry) {
  registry.add_binder(
      "||", {"Joins two texts, blobs or lists; NULL if either is. Also adds an element to a list.", "'a' || 1", "a1"},
      bind_concatenation);
  registry.add_binder(
      "like",
      {"Whether a text fits a pattern, in which % is any text and _ any character.", "'quern' LIKE 'q_e%'", "true"},
      bind_like);
  registry.add_binder("ilike", {"As LIKE, ignoring case.", "'Quern' ILIKE 'qU%'", "true"}, bind_ilike);
  registry.add_alias("like_escape", "like");
  registry.add_alias("ilike_escape", "ilike");
  HasPart<false, true>::add(registry, "starts_with",
                            {"Whether a text starts with another.", "starts_with('quern', 'qu')", "true"});
  HasPart<true, false>::add(registry, "ends_with",
                            {"Whether a text ends with another.", "ends_with('quern', 'qu')", "false"});
  HasPart<true, true>::add(
      registry, "contains",
      {"Whether a text contains another, a list an element, or a map a key.", "contains('quern', 'ue')", "true"});
  registry.add_alias("prefix", "starts_with");
  registry.add_alias("suffix", "ends_with");
}

}  // namespace quern
