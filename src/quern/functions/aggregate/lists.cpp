// Aggregates that put a group's values together: as a list, as text, or as the few greatest or least.
#include "quern/expr/state/collector.h"
#include "quern/expr/state/columns.h"
#include "quern/functions/aggregate/aggregate_functions.h"
#include "quern/functions/aggregate/binding.h"
#include "quern/functions/aggregate/group_lists.h"
#include "quern/vector/vector_ops.h"

namespace quern::aggregates {
namespace {

class List final : public Collector {
 public:
  List(const Type& element, MemoryPool& pool) : Collector(element, false, pool) {}

  VectorPtr results(size_t begin, size_t count) override {
    const VectorPtr groups = lists(begin, count);
    return lists_or_null(groups->type(), *groups, groups->children()[0], pool());
  }
};

struct Punctuation {
  std::string opening;
  std::string separator;
  std::string closing;
};

class JoinedText final : public Collector {
 public:
  JoinedText(Type type, Punctuation punctuation, MemoryPool& pool)
      : Collector(TypeId::kVarchar, true, pool), type_(std::move(type)), punctuation_(std::move(punctuation)) {}

  VectorPtr results(size_t begin, size_t count) override {
    const VectorPtr groups = lists(begin, count);
    const auto* parts = groups->children()[0]->values<StringRef>();
    MutableVectorPtr result =
        Vector::flat(type_, count, Buffer::of<StringRef>(count, pool()), validity_unless_empty(*groups, pool()));
    Arena text(pool());
    auto* joined = result->mutable_values<StringRef>();
    for (const ListEntry entry : entries_of(*groups))
      *joined++ = entry.size == 0 ? StringRef() : join({parts + entry.offset, entry.size}, text);
    result->keep_alive(text.chunks());
    return result;
  }

 private:
  StringRef join(std::span<const StringRef> parts, Arena& text) const {
    const auto& [opening, separator, closing] = punctuation_;
    size_t size = opening.size() + separator.size() * (parts.size() - 1) + closing.size();
    for (const StringRef& part : parts) size += part.size();
    if (size > StringRef::kMaxSize) fail(ErrorCode::kOutOfRange, "an aggregated string of {} bytes is too long", size);
    char* start = text.allocate(size);
    char* end = std::copy(opening.begin(), opening.end(), start);
    for (const StringRef& part : parts) {
      if (&part != parts.data()) end = std::copy(separator.begin(), separator.end(), end);
      end = std::copy_n(part.data(), part.size(), end);
    }
    std::copy(closing.begin(), closing.end(), end);
    return {start, size};
  }

  Type type_;
  Punctuation punctuation_;
};

/// Collects the arguments before the count, of which the last is the key and the first the result. It drops the rows
/// that are out of the running whenever they have piled up.
class TopValues final : public Collector {
 public:
  TopValues(const Type& row_type, bool is_max, size_t limit, MemoryPool& pool)
      : Collector(row_type, false, pool), row_type_(row_type), is_max_(is_max), limit_(limit) {}

  void clear() override {
    Collector::clear();
    num_kept_ = 0;
  }
  void update(const RowGroups& groups, Columns args) override {
    const Columns row = args.first(args.size() - 1);
    without_nulls(row.front(), groups, row, pool(), [this](const RowGroups& with_value, Columns values) {
      without_nulls(values.back(), with_value, values, pool(), [this](const RowGroups& kept, Columns fields) {
        const VectorPtr tuples = make_tuples(row_type_, fields, pool());
        Collector::update(kept, {&tuples, 1});
      });
    });
    prune();
  }
  void merge(const RowGroups& groups, Columns states) override {
    Collector::merge(groups, states);
    prune();
  }
  std::vector<VectorPtr> states(size_t begin, size_t count) override { return {top(begin, count)}; }
  VectorPtr results(size_t begin, size_t count) override {
    const VectorPtr rows = top(begin, count);
    const VectorPtr& values = rows->children()[0]->children().front();
    return lists_or_null(Type::list(values->type()), *rows, values, pool());
  }
  bool keeps_rows() const override { return false; }

 private:
  VectorPtr top(size_t begin, size_t count) {
    const VectorPtr rows = lists(begin, count);
    return top_of_lists(*rows, rows->children()[0]->children().back(), {.descending = is_max_}, limit_, pool());
  }

  void prune() {
    constexpr size_t kAllowance = size_t{1} << 15;
    const size_t count = num_groups();
    if (num_values() < 4 * std::max(num_kept_, count) + kAllowance) return;
    const VectorPtr kept = top(0, count);
    const PoolArray<uint32_t> ids = all_rows(count, pool());
    clear();
    resize(count);
    Collector::merge({.ids = ids}, {&kept, 1});
    num_kept_ = num_values();
  }

  Type row_type_;
  bool is_max_;
  size_t limit_;
  size_t num_kept_ = 0;
};

Bound bind_list(const CallRequest& request) {
  if (request.args.size() != 1) return {};
  return bind_call(request, request.args, Type::list(request.type(0)), maker<List>(request.type(0)),
                   {.depends_on_order = true, .ignores_nulls = false});
}

Bound bind_string_agg(const CallRequest& request) {
  if (request.args.empty() || request.args.size() > 2) return {};
  std::vector<ExprPtr> args = {request.factory.cast(request.args[0], TypeId::kVarchar)};
  Value separator = Value::varchar(",");
  if (request.args.size() == 2) {
    separator = constant_argument(request, 1, TypeId::kVarchar, "separator");
    args.push_back(make_constant(separator));
    if (separator.is_null()) args[0] = args[1];
  }
  return bind_call(request, std::move(args), TypeId::kVarchar,
                   maker<JoinedText>(Type(TypeId::kVarchar), Punctuation{.separator = separator.bytes()}),
                   {.depends_on_order = true});
}

ExprPtr json_text(const ExprFactory& factory, const ExprPtr& value) {
  return factory.coalesce(
      {factory.cast(factory.call("to_json", {value}), TypeId::kVarchar), make_constant(Value::varchar("null"))});
}

Bound bind_json_array(const CallRequest& request) {
  if (request.args.size() != 1) return {};
  return bind_call(request, {json_text(request.factory, request.args[0])}, TypeId::kJson,
                   maker<JoinedText>(Type(TypeId::kJson), Punctuation{"[", ",", "]"}), {.depends_on_order = true});
}

Bound bind_json_object(const CallRequest& request) {
  if (request.args.size() != 2) return {};
  const ExprFactory& factory = request.factory;
  const ExprPtr key =
      factory.coalesce({factory.cast(request.args[0], TypeId::kVarchar),
                        factory.call("error", {make_constant(Value::varchar("a key of json_group_object is NULL"))})});
  const ExprPtr member = factory.call(
      "concat", {json_text(factory, key), make_constant(Value::varchar(":")), json_text(factory, request.args[1])});
  Bound bound =
      bind_call(request, request.args, TypeId::kJson,
                maker<JoinedText>(Type(TypeId::kJson), Punctuation{"{", ",", "}"}), {.depends_on_order = true});
  bound.args = {member};
  return bound;
}

}  // namespace

Bound bind_top_values(const CallRequest& request, bool is_max) {
  std::vector<Type> types;
  for (size_t i = 0; i + 1 < request.args.size(); ++i) types.push_back(request.type(i));
  return bind_call(request, request.args, Type::list(types.front()),
                   maker<TopValues>(tuple_type(types), is_max, count_argument(request, types.size())));
}

void register_lists(FunctionRegistry& registry) {
  registry.add_aggregate(
      "list", {"All values, NULLs too, as a list.", "list(x ORDER BY x DESC) FROM range(3) t(x)", "[2, 1, 0]"},
      bind_list);
  registry.add_alias("array_agg", "list");
  registry.add_aggregate("string_agg",
                         {"The values as text, joined by a constant separator, which is a comma unless given.",
                          "string_agg(x, '-') FROM range(3) t(x)", "0-1-2"},
                         bind_string_agg);
  registry.add_alias("group_concat", "string_agg");
  registry.add_alias("listagg", "string_agg");
  registry.add_aggregate("json_group_array",
                         {"All values as a JSON array.", "json_group_array(x) FROM range(3) t(x)", "[0,1,2]"},
                         bind_json_array);
  registry.add_aggregate(
      "json_group_object",
      {"All keys and values as a JSON object.", "json_group_object(x, x + 1) FROM range(2) t(x)", R"({"0":1,"1":2})"},
      bind_json_object);
}

}  // namespace quern::aggregates
