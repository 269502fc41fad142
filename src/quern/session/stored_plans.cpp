#include "quern/session/stored_plans.h"

#include <algorithm>
#include <map>

#include "quern/connector/split_table.h"
#include "quern/expr/sequence_calls.h"
#include "quern/formats/pages/page_formats.h"
#include "quern/plan/explain.h"
#include "quern/plan/json/exchange_kinds.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/walk.h"
#include "quern/session/seeded_random.h"
#include "quern/session/trace_file.h"

namespace quern {
namespace {

/// nextval and currval, whose one argument is the schema and name of their sequence.
ExprPtr bind_sequence_call(std::string_view name, const std::vector<ExprPtr>& args, const StatementContext& context) {
  if (!is_sequence_function(name) || args.size() != 1) return nullptr;
  const std::string& wanted = args[0]->value.bytes();
  for (const CatalogEntryPtr& entry : context.catalog().catalogs().entries()) {
    if (entry->sequence && entry->schema + '.' + entry->name == wanted)
      return make_sequence_call(entry->sequence, wanted, name == kNextValue);
  }
  fail(ErrorCode::kCatalog, "sequence \"{}\" does not exist", wanted);
}

}  // namespace

PlanJsonContext json_context(StatementContext& context) {
  return {context.factory().registry(), context.factory().pool(),
          [&context](const SourceOrigin& origin) { return context.catalog().find_source(origin); },
          [&context](std::string_view name, const std::vector<ExprPtr>& args) {
            const bool is_seeded = name == kSeededRandom && args.size() == 1 && args[0]->is_constant() &&
                                   args[0]->type == TypeId::kBigInt && !args[0]->value.is_null();
            return is_seeded ? make_seeded_random(args[0]->value.as<int64_t>())
                             : bind_sequence_call(name, args, context);
          },
          exchange_node_kinds(find_page_format)};
}

std::string plan_to_json(const PlanNode& plan, StatementContext& context) {
  return write_plan_json(plan, context.factory().options(), json_context(context));
}

std::string query_to_json(const BoundQuery& query, StatementContext& context) {
  const PlanPtr plan = context.optimized(query.plan);
  if (std::ranges::equal(plan->output, query.names, {}, &Column::name)) return plan_to_json(*plan, context);
  std::vector<Assignment> renamed = pass_on(plan->output);
  for (size_t i = 0; i < renamed.size(); ++i) renamed[i].column.name = query.names[i];
  return plan_to_json(*make_project(plan, std::move(renamed)), context);
}

StoredPlan plan_from_json(std::string_view text, StatementContext& context) {
  return read_plan_json(text, json_context(context));
}

StoredPlan without_splits(StoredPlan stored) {
  for_each_node(*stored.plan, [](const PlanNode& node) {
    const auto* scan = node.as<Scan>();
    if (scan != nullptr && dynamic_cast<const SplitTable*>(scan->source.get()) != nullptr)
      fail(ErrorCode::kInvalidInput, "the plan waits for splits of \"{}\", which only a host's task can get",
           scan->source->name());
  });
  return stored;
}

StoredPlan load_plan(const std::string& path, StatementContext& context) {
  const std::shared_ptr<const File> file = context.connection().engine->files->open(path);
  if (is_trace(*file)) return read_trace(file, json_context(context));
  constexpr uint64_t kMaxPlanBytes = 1 << 30;
  if (file->info().size > kMaxPlanBytes)
    fail(ErrorCode::kInvalidInput, "\"{}\" is over 1 GiB, which no plan is", without_secrets(path));
  const Buffer bytes = Buffer::allocate(file->info().size, context.factory().pool());
  if (bytes.size() > 0) file->read_at(0, {bytes.data(), bytes.size()});
  return without_splits(plan_from_json({bytes.as<char>(), bytes.size()}, context));
}

PlanPtr through_json(const PlanNode& plan, StatementContext& context) {
  // What the statement has made for itself, such as the rows of RETURNING, has no name that could be looked up.
  std::map<std::string, TableSourcePtr> own_tables;
  for_each_node(plan, [&](const PlanNode& node) {
    const auto* scan = node.as<Scan>();
    if (scan != nullptr && !scan->origin) own_tables[scan->source->name()] = scan->source;
  });
  PlanJsonContext names = json_context(context);
  names.find_source = [&](const SourceOrigin& origin) {
    const bool is_own = origin.schema.empty() && own_tables.contains(origin.table);
    return is_own ? own_tables[origin.table] : context.catalog().find_source(origin);
  };
  const StoredPlan copy = read_plan_json(plan_to_json(plan, context), names);
  if (explain(*copy.plan) != explain(plan))
    fail(ErrorCode::kInternal, "a plan has changed in its JSON form:\n{}\n{}", explain(plan), explain(*copy.plan));
  return copy.plan;
}

}  // namespace quern
