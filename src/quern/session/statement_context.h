// session/statement_context.h: takes one statement's queries through binder, optimizer and executor.
//
// It fixes the settings, the time and the parameters, and has one StatementCatalog.
// Lifetime: one statement. The tasks that it starts may outlive it.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "quern/session/coordinator.h"
#include "quern/session/result.h"
#include "quern/session/statement_catalog.h"

namespace quern {

struct StoredPlan;  // plan/json/plan_json.h

class StatementContext {
 public:
  StatementContext(ConnectionState& connection, Parameters parameters, TableLookup lookup = {});

  ConnectionState& connection() const { return connection_; }
  const ExprFactory& factory() const { return factory_; }
  ColumnIds& ids() { return ids_; }
  MemoryPool& table_pool() const { return *connection_.engine->table_pool; }
  StatementCatalog& catalog() { return catalog_; }
  const StatementCatalog& catalog() const { return catalog_; }

  BoundQuery bind_view(const CatalogEntry& view);
  BoundQuery bind(const sql::Query& query);
  /// For a query whose rows are only shown. Under a plain LIMIT, readers may leave out the files that it cannot reach.
  BoundQuery bind_shown(const sql::Query& query);
  Type type_of(const sql::TypeName& type) const { return bind_type(type, &catalog_); }
  /// The query with its columns in the types that results and files have.
  BoundQuery exported(BoundQuery query);
  Value evaluate(const sql::Expr& expr) { return bind_constant(expr, bind_context_); }
  /// An expression that reads no column, left unevaluated since it may be volatile.
  ExprPtr bind_standalone(const sql::ExprPtr& expr);

  // These take plans as they were bound.
  PlanPtr optimized(PlanPtr plan);
  std::shared_ptr<Task> start(PlanPtr plan, bool profile = false);
  /// From now on, batches are as ExecOptions::lends_results describes.
  void borrow_results() { borrows_results_ = true; }
  void run(PlanPtr plan, const std::function<void(const Batch&)>& consume);
  ValueRows run_to_values(PlanPtr plan);
  Result stream(const BoundQuery& bound, Result::Kind kind = Result::Kind::kRows);

  ClusterUse& cluster_use() { return cluster_use_; }

  // These take plans that have been optimized.
  /// Has the connection's cluster, if any, do its part, and returns the rest.
  PlanPtr distributed(PlanPtr plan);
  std::shared_ptr<Task> start_optimized(PlanPtr plan, const EvalOptions& eval, bool profile = false);
  Result stream(const StoredPlan& stored);

 private:
  Result result_of(const BoundQuery& query, std::shared_ptr<Task> task, Result::Kind kind, const PlanNode& unexported);
  BoundQuery bind_in(const BindContext& context, const sql::Query& query);

  ConnectionState& connection_;
  MemoryPoolPtr pool_;
  std::shared_ptr<const HostFunctions> host_functions_;
  ExprFactory factory_;
  ColumnIds ids_;
  StatementCatalog catalog_;
  const BindContext bind_context_;
  ClusterUse cluster_use_;
  bool borrows_results_ = false;
};

std::vector<Field> result_fields(const BoundQuery& query);

/// The first part of `expr` that passes `test`, or null. It does not look inside subqueries.
const sql::Expr* find_part(const sql::Expr& expr, bool (*test)(const sql::Expr&));

/// Runs `action`, which binds syntax from an earlier statement, and takes the place off an error that it throws.
void without_sql_offset(const std::function<void()>& action);

}  // namespace quern
