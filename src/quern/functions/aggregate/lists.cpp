// Aggregates that put a group's values together: as a list, as text, or as the few greatest or least.
#include "quern/base/text.h"
#include "quern/expr/bitmap_kernels.h"
#include "quern/expr/state/collector.h"
#include "quern/expr/state/columns.h"
#include "quern/expr/state/holistic.h"
#include "quern/functions/aggregate/binding.h"
#include "quern/functions/aggregate/group_lists.h"
#include "quern/vector/copy_text.h"
#include "quern/vector/footprint.h"
#include "quern/vector/vector_ops.h"

namespace quern::aggregates {
namespace {

void check_fits(std::string_view what, size_t bytes, const MemoryPool& pool) {
  if (bytes <= pool.limit()) return;
  fail(ErrorCode::kOutOfMemory, "the {} of one group takes {}, which is more than the memory_limit of {}", what,
       format_bytes(bytes), format_bytes(pool.limit()));
}

class List final : public Collector, public Holistic {
 public:
  List(const Type& element, MemoryPool& pool) : Collector(element, false, pool) {}

  VectorPtr results(size_t begin, size_t count) override {
    const VectorPtr groups = lists(begin, count);
    return lists_or_null(groups->type(), *groups, groups->children()[0], pool());
  }
  bool allows_many_readers() const override { return true; }

  VectorPtr elements_of(Columns args) override { return load(args[0]); }
  bool prefers_passes() const override { return true; }

  VectorPtr result_of(const LargeGroup& group) override {
    size_t count = 0;
    size_t bytes = 0;
    group.elements([&](const VectorPtr& elements) {
      count += elements->size();
      bytes += flat_bytes({elements->size(), {elements}});
    });
    check_fits("list", bytes, pool());
    const Type type = state_types()[0];
    VectorBuilder all(type.element(), pool(), count);
    group.elements_in_order([&all](const VectorPtr& elements) { all.append(elements); });
    return one_list(type, all.finish(), pool());
  }
};

struct Punctuation {
  std::string opening;
  std::string separator;
  std::string closing;
};

class JoinedText final : public Collector, public Holistic {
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
    for (const ListEntry entry : entries_of(*groups)) {
      const auto for_each_part = [&](auto visit) { std::for_each_n(parts + entry.offset, entry.size, visit); };
      const std::optional<size_t> size = joined_size(for_each_part);
      *joined++ = size ? join(for_each_part, *size, text) : StringRef();
    }
    result->keep_alive(text.chunks());
    return result;
  }
  bool allows_many_readers() const override { return true; }

  VectorPtr elements_of(Columns args) override { return values_without_nulls(args[0], pool()); }
  bool prefers_passes() const override { return true; }

  VectorPtr result_of(const LargeGroup& group) override {
    const auto parts_of = [this](const ElementStream& stream) {
      return [this, &stream](auto visit) {
        stream([&](const VectorPtr& elements) {
          const VectorPtr flat = flatten(elements, pool());
          std::for_each_n(flat->values<StringRef>(), flat->size(), visit);
        });
      };
    };
    const std::optional<size_t> size = joined_size(parts_of(group.elements));
    if (!size) return all_null(type_, 1, pool());
    check_fits("aggregated string", *size, pool());
    Arena text(pool());
    MutableVectorPtr result = Vector::flat(type_, 1, pool());
    *result->mutable_values<StringRef>() = join(parts_of(group.elements_in_order), *size, text);
    result->keep_alive(text.chunks());
    return result;
  }

 private:
  /// Nullopt if there are no parts. for_each_part(visit) calls visit(part) for each.
  template <typename ForEachPart>
  std::optional<size_t> joined_size(ForEachPart for_each_part) const {
    const auto& [opening, separator, closing] = punctuation_;
    size_t count = 0;
    size_t size = opening.size() + closing.size();
    for_each_part([&](const StringRef& part) {
      ++count;
      size += part.size();
    });
    if (count == 0) return std::nullopt;
    size += separator.size() * (count - 1);
    if (size > StringRef::kMaxSize) fail(ErrorCode::kOutOfRange, "an aggregated string of {} bytes is too long", size);
    return size;
  }

  template <typename ForEachPart>
  StringRef join(ForEachPart for_each_part, size_t size, Arena& text) const {
    const std::string_view separator = punctuation_.separator;
    char* start = text.allocate(size);
    char* end = std::copy(punctuation_.opening.begin(), punctuation_.opening.end(), start);
    bool is_first = true;
    for_each_part([&](const StringRef& part) {
      if (!std::exchange(is_first, false)) {
        separator.size() == 1 ? void(*end = separator[0]) : void(separator.copy(end, separator.size()));
        end += separator.size();
      }
      copy_padded(end, part.data(), part.size());
      end += part.size();
    });
    std::copy(punctuation_.closing.begin(), punctuation_.closing.end(), end);
    return {start, size};
  }

  Type type_;
  Punctuation punctuation_;
};

/// Collects the arguments before the count, of which the last is the key and the first the result. It drops the rows
/// that are out of the running whenever they have piled up, and from then on turns most of them away.
class TopValues final : public Collector {
 public:
  TopValues(const Type& row_type, bool is_max, size_t limit, MemoryPool& pool)
      : Collector(row_type, false, pool),
        row_type_(row_type),
        direction_{.descending = is_max},
        limit_(limit),
        cutoffs_(pool) {}

  void clear() override {
    Collector::clear();
    cutoffs_.clear();
  }
  void update(const RowGroups& groups, Columns args) override {
    const Columns row = args.first(args.size() - 1);
    with_rows(contenders(groups, row.last(1)).as<uint64_t>(), groups, row, pool(),
              [this](const RowGroups& kept, Columns fields) { collect(kept, fields); });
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
  bool allows_many_readers() const override { return true; }

 private:
  VectorPtr top(size_t begin, size_t count) {
    const VectorPtr rows = lists(begin, count);
    return top_of_lists(*rows, rows->children()[0]->children().back(), direction_, limit_, pool());
  }

  /// A bitmap of the rows that are not past the cutoff of their group. Empty while there are no cutoffs.
  Buffer contenders(const RowGroups& groups, Columns key) {
    if (cutoffs_.empty()) return {};
    cutoffs_.resize(num_groups(), INT64_MAX);
    const RowOrder order(key, {&direction_, 1}, pool());
    PoolArray<int64_t> cutoffs(pool(), groups.size());
    if (groups.run_ends.size() == 1) {
      std::ranges::fill(cutoffs, cutoffs_[groups.ids[0]]);
    } else {
      groups.for_each_row(cutoffs_, [of_row = cutoffs.data()](int64_t cutoff, size_t row) { of_row[row] = cutoff; });
    }
    PoolArray<uint64_t> passed(pool(), bits::num_words(groups.size()));
    test_less(Storage::kInt64, cutoffs.data(), order.hints().data(), groups.size(), passed.data());
    for (uint64_t& word : passed) word = ~word;
    return passed.release();
  }

  void collect(const RowGroups& groups, Columns row) {
    without_nulls(row, groups, row, pool(), [this](const RowGroups& kept, Columns fields) {
      const VectorPtr tuples = make_tuples(row_type_, fields, pool());
      Collector::update(kept, {&tuples, 1});
    });
  }

  void prune() {
    if (!has_piled_up()) return;
    const VectorPtr kept = top(0, num_groups());
    replace_lists(kept);
    const RowOrder order({&kept->children()[0]->children().back(), 1}, {&direction_, 1}, pool());
    cutoffs_.clear();
    for (const ListEntry entry : entries_of(*kept))
      cutoffs_.push_back(entry.size < limit_ ? INT64_MAX : order.hint(entry.offset + entry.size - 1));
  }

  Type row_type_;
  Direction direction_;
  size_t limit_;
  PoolArray<int64_t> cutoffs_;  // For each group, the RowOrder::hint of the last row that was kept, if it was full.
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
  for (const std::string_view alias : {"json_agg", "jsonb_agg"}) registry.add_alias(alias, "json_group_array");
  for (const std::string_view alias : {"json_object_agg", "jsonb_object_agg"})
    registry.add_alias(alias, "json_group_object");
}

}  // namespace quern::aggregates
