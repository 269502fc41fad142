#include "quern/session/statement_context.h"

#include <chrono>

#include "quern/connector/source_revised.h"
#include "quern/exec/task.h"
#include "quern/expr/cast.h"
#include "quern/io/remote/assumed_versions.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/walk.h"
#include "quern/session/host.h"
#include "quern/session/named_urls.h"
#include "quern/session/peek.h"
#include "quern/session/stored_plans.h"
#include "quern/session/trace.h"

namespace quern {
namespace {

bool rests_on_a_guess(const PlanNode& node) {
  const auto* scan = node.as<Scan>();
  const auto* guessed = scan != nullptr ? dynamic_cast<const GuessedSource*>(scan->source.get()) : nullptr;
  return guessed != nullptr && guessed->may_be_revised();
}

EvalOptions eval_options_now(const Settings& settings) {
  using std::chrono::microseconds;
  EvalOptions options = settings.exec.eval;
  options.time_zone = settings.time_zone.name();
  options.now_micros = duration_cast<microseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
  return options;
}

/// A task with what must outlive it.
struct OwnedTask {
  OwnedTask(std::shared_ptr<EngineState> owner, PlanPtr plan, ExecOptions options)
      : engine(std::move(owner)),
        scheduler(engine->scheduler()),
        task(std::move(plan), with_threads(std::move(options)), *scheduler, *engine->pool) {}

  ExecOptions with_threads(ExecOptions options) const {
    options.threads = std::min(options.threads, scheduler->num_workers());
    return options;
  }

  std::shared_ptr<EngineState> engine;
  std::shared_ptr<Scheduler> scheduler;
  Task task;
};

}  // namespace

StatementContext::StatementContext(ConnectionState& connection, Parameters parameters, TableLookup lookup)
    : connection_(connection),
      pool_(connection.engine->pool->add_child("planning")),
      host_functions_(connection.registered->functions()),
      factory_(host_functions_->registry ? *host_functions_->registry : connection.engine->functions,
               eval_options_now(connection.settings), *pool_),
      catalog_(connection, *host_functions_, factory_, ids_, std::move(lookup)),
      bind_context_{.catalog = catalog_,
                    .factory = factory_,
                    .ids = ids_,
                    .parameters = std::move(parameters),
                    .nulls_first_ascending = connection.settings.nulls_first_ascending,
                    .nulls_first_descending = connection.settings.nulls_first_descending,
                    .run = [this](const PlanPtr& plan) { return run_to_values(plan); }} {}

BoundQuery StatementContext::bind_view(const CatalogEntry& view) {
  BindContext context = bind_context_;
  context.schema = view.schema;
  return bind_in(context, *view.view);
}

BoundQuery StatementContext::bind(const sql::Query& query) { return bind_in(bind_context_, query); }

BoundQuery StatementContext::bind_shown(const sql::Query& query) {
  const std::optional<uint64_t> num_rows = rows_peeked_at(query);
  if (!num_rows) return bind(query);
  OpenedFiles& files = catalog_.findings().files;
  catalog_.set_rows_wanted(num_rows);
  std::optional<BoundQuery> bound;
  try {
    bound = bind(query);
  } catch (const Error&) {
    if (!files.has_left_out_files()) throw;  // Otherwise the other files may have what it lacks.
  }
  catalog_.set_rows_wanted(std::nullopt);
  if (bound && (!files.has_left_out_files() || only_limits_a_scan(*bound->plan))) return *bound;
  files = {};
  return bind(query);
}

BoundQuery StatementContext::bind_in(const BindContext& context, const sql::Query& query) {
  connection_.engine->files->advise_paths(named_urls(query, catalog_));
  OpenedFiles& files = catalog_.findings().files;
  for (bool is_first_try = true;; is_first_try = false) {
    try {
      return bind_query(query, context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kBinder) throw;
      if (is_first_try && files.doubt_guesses()) continue;
      std::string message = error.message();
      for (const GuessedSourcePtr& source : files.guessed()) message += source->explain(error.message());
      throw Error(error.code(), std::move(message), error.sql_offset());
    }
  }
}

ExprPtr StatementContext::bind_standalone(const sql::ExprPtr& expr) {
  const PlanPtr plan = bind({.body = sql::Select{.items = {{expr}}}}).plan;
  ExprPtr bound = make_column(plan->output.front());
  for (const Project* project = plan->as<Project>(); project; project = project->input()->as<Project>()) {
    bound = rewrite_expr(bound, [&](const ExprPtr& part) -> ExprPtr {
      for (const Assignment& assignment : project->assignments) {
        if (part->is_column() && part->column.id == assignment.column.id) return assignment.expr;
      }
      return nullptr;
    });
  }
  if (!columns_of(*bound).empty()) throw Error(ErrorCode::kBinder, "expected an expression of one value", expr->offset);
  return bound;
}

PlanPtr StatementContext::optimized(PlanPtr plan) {
  const StatementCatalog::Findings& findings = catalog_.findings();
  for (const GuessedSourcePtr& source : findings.files.guessed())
    source->set_ignores_new_columns(!findings.uses_unnamed_columns);
  PlanPtr better = optimize(std::move(plan), ids_, factory_, connection_.settings.optimizer);
  return connection_.settings.verifies_plan_json ? through_json(*better, *this) : better;
}

PlanPtr StatementContext::distributed(PlanPtr plan) {
  return connection_.cluster ? run_on_cluster(plan, *this, cluster_use_) : std::move(plan);
}

std::shared_ptr<Task> StatementContext::start(PlanPtr plan, bool profile) {
  return start_optimized(distributed(optimized(std::move(plan))), factory_.options(), profile);
}

std::shared_ptr<Task> StatementContext::start_optimized(PlanPtr plan, const EvalOptions& eval, bool profile) {
  const StatementCatalog::Findings& findings = catalog_.findings();
  for (const GuessedSourcePtr& source : findings.files.guessed()) {
    if (source->skips_bad_rows()) connection_.skipped_rows.watch(source);
  }
  if (findings.reads_host_source) remote::AssumedVersions::require_current();  // Its stream cannot be read again.
  const PlanPtr traced = with_tracing(plan, eval, *this);
  ExecOptions options = connection_.settings.exec;
  options.eval = eval;
  options.profile = profile || connection_.profiled != nullptr;
  options.lends_results = borrows_results_;
  options.threads = traced || findings.draws_seeded_numbers ? 1 : SIZE_MAX;  // One driver takes the rows in order.
  const auto owner =
      std::make_shared<OwnedTask>(connection_.engine, traced ? traced : std::move(plan), std::move(options));
  std::shared_ptr<Task> task(owner, &owner->task);
  task->watch(connection_.watcher);
  connection_.tasks.add(task);
  if (connection_.profiled != nullptr) connection_.profiled->push_back(task);
  return task;
}

void StatementContext::run(PlanPtr plan, const std::function<void(const Batch&)>& consume) {
  const std::shared_ptr<Task> task = start(std::move(plan));
  while (const std::optional<Batch> batch = task->next()) consume(*batch);
}

ValueRows StatementContext::run_to_values(PlanPtr plan) {
  ValueRows rows;
  run(std::move(plan), [&](const Batch& batch) {
    for (size_t row = 0; row < batch.size; ++row) {
      rows.emplace_back();
      for (const VectorPtr& column : batch.columns) rows.back().push_back(column->value_at(row));
    }
  });
  return rows;
}

BoundQuery StatementContext::exported(BoundQuery query) {
  std::vector<Assignment> columns = pass_on(query.plan->output);
  bool has_cast = false;
  for (auto& [column, value] : columns) {
    const Type type = exported_type(column.type);
    if (type == column.type) continue;
    has_cast = true;
    value = factory_.cast(value, type);
    column = ids_.make(type, column.name);
  }
  if (has_cast) query.plan = make_project(query.plan, std::move(columns));
  return query;
}

Result StatementContext::stream(const BoundQuery& bound, Result::Kind kind) {
  const BoundQuery query = exported(bound);
  if (connection_.cluster) cluster_use_.names = query.names;
  return result_of(query, start(query.plan), kind, *bound.plan);
}

Result StatementContext::stream(const StoredPlan& stored) {
  ids_ = stored.ids;
  BoundQuery query{stored.plan, {}};
  for (const Column& column : stored.plan->output) query.names.push_back(column.name);
  if (query.names.empty()) {  // As in the trace of a count(*).
    query = {make_project(stored.plan, {{ids_.make(TypeId::kBoolean, "row"), make_constant(Value::boolean(true))}}),
             {"row"}};
  }
  query = exported(std::move(query));
  return result_of(query, start_optimized(query.plan, stored.eval), Result::Kind::kRows, *query.plan);
}

Result StatementContext::result_of(const BoundQuery& query, std::shared_ptr<Task> task, Result::Kind kind,
                                   const PlanNode& unexported) {
  Result result(kind, result_fields(query), std::move(task), connection_.settings.time_zone.offset_function());
  result.set_provenance(connection_.settings.time_zone.name(), catalog_.findings().reads_host_source
                                                                   ? trace_origins(unexported)
                                                                   : std::vector<ColumnOrigin>());
  if (any_node(*query.plan, rests_on_a_guess))
    result.wait_for_first_rows();  // Until then, the statement can be bound again.
  return result;
}

std::vector<Field> result_fields(const BoundQuery& query) {
  std::vector<Field> fields;
  for (size_t i = 0; i < query.names.size(); ++i) fields.push_back({query.names[i], query.plan->output[i].type});
  return fields;
}

const sql::Expr* find_part(const sql::Expr& expr, bool (*test)(const sql::Expr&)) {
  if (test(expr)) return &expr;
  for (const sql::ExprPtr& arg : expr.args) {
    if (const sql::Expr* part = arg ? find_part(*arg, test) : nullptr) return part;
  }
  return nullptr;
}

void without_sql_offset(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    throw Error(error.code(), error.message());
  }
}

}  // namespace quern
