#include "quern/sql/bind/statement_state.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "quern/base/text.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/walk.h"

namespace quern::binding {
namespace {

constexpr int kMaxBindingDepth = 3 * sql::kMaxNesting;
constexpr int kMaxPlanHeight = 2000;
constexpr size_t kMaxExpansionWork = 2'000'000;
constexpr std::string_view kTooDeep = "views, macros, aliases or CTEs are nested too deeply, or one refers to itself";
constexpr std::string_view kChainTooLong =
    "the relation is nested too deeply, since too many methods were called in a row. Call materialize() along the way "
    "to start a new chain";

/// One whose message says which view or macro it comes from.
struct ErrorInSource : Error {
  using Error::Error;
};

}  // namespace

StatementState::Descent::Descent(StatementState& state, int levels, std::optional<Expansion> expansion)
    : state_(state), levels_(levels), outer_(state.expansion_) {
  if (!expansion) expansion = outer_;
  if (state_.depth_ + levels > kMaxBindingDepth)
    fail(ErrorCode::kBinder, "{}", expansion && expansion->is_unnamed ? kChainTooLong : kTooDeep);
  if (outer_) state_.spend(levels);
  if (expansion && expansion->parameters == nullptr) expansion->parameters = &state_.parameters();
  state_.depth_ += levels;
  state_.expansion_ = expansion;
}

StatementState::Descent::~Descent() {
  state_.depth_ -= levels_;
  state_.expansion_ = outer_;
}

void StatementState::spend(size_t work) {
  work_ += work;
  if (work_ > kMaxExpansionWork) {
    fail(ErrorCode::kBinder, "the statement grows past {} nodes when its views, macros and short forms are spelled out",
         kMaxExpansionWork);
  }
}

Schema StatementState::make_columns(const Schema& like) const {
  Schema columns;
  columns.reserve(like.size());
  for (const Column& column : like) columns.push_back(make_column(column.type, column.name));
  return columns;
}

ExprPtr StatementState::reuse(ExprPtr expr) {
  spend(expr->args.size());
  for (const ExprPtr& arg : expr->args) reuse(arg);
  return expr;
}

int StatementState::height_of(const PlanPtr& plan, int depth) {
  if (const auto known = heights_.find(plan); known != heights_.end()) return known->second;
  int below = 0;
  if (const auto* read = plan->as<SharedRead>()) below = shared_heights_[read->id];  // It may be inlined.
  for (const PlanPtr& input : plan->inputs)
    below = std::max(below, depth < kMaxPlanHeight ? height_of(input, depth + 1) : depth);
  if (below >= kMaxPlanHeight) {
    fail(ErrorCode::kBinder, "the query needs more than {} steps in a row; it has too many joins, subqueries or CTEs",
         kMaxPlanHeight);
  }
  return heights_[plan] = below + 1;
}

PlanPtr StatementState::check_height(PlanPtr plan) {
  height_of(plan, 0);
  return plan;
}

SubplanId StatementState::share(PlanPtr plan, std::string label, bool must_materialize) {
  With& with = shared_.emplace_back();
  with.id = make_subplan_id();
  with.label = std::move(label);
  with.must_materialize = must_materialize;
  shared_heights_[with.id] = height_of(plan, 0);
  with.inputs = {std::move(plan)};
  return with.id;
}

PlanPtr StatementState::read_shared(SubplanId id, const Schema& like) const {
  SharedRead read;
  read.id = id;
  read.columns = make_columns(like);
  read.positions.resize(like.size());
  std::iota(read.positions.begin(), read.positions.end(), 0);
  return make_plan(std::move(read));
}

PlanPtr StatementState::finish(PlanPtr plan) {
  std::unordered_set<SubplanId> needed;
  const auto note_read = [&](const PlanNode& node) {
    if (const auto* read = node.as<SharedRead>()) needed.insert(read->id);
  };
  for_each_node(*plan, note_read);
  for (auto shared = shared_.rbegin(); shared != shared_.rend(); ++shared) {
    if (!needed.contains(shared->id)) continue;
    for_each_node(*shared->input(), note_read);
    With with = *shared;
    with.inputs.push_back(std::move(plan));
    plan = check_height(make_plan(std::move(with)));
  }
  return plan;
}

ValueRows StatementState::run(PlanPtr plan) {
  if (!context_.run) fail(ErrorCode::kNotSupported, "a subquery is not supported here");
  if (!outer_columns(*plan).empty()) fail(ErrorCode::kNotSupported, "a column of an outer query is not supported here");
  return context_.run(finish(std::move(plan)));
}

void StatementState::ask_for_virtual_column(std::string_view name) const {
  if (!virtual_columns.row_number && (equals_ignoring_case(name, "rowid") || equals_ignoring_case(name, "ctid")))
    throw VirtualColumns{.row_number = true, .file_name = virtual_columns.file_name};
  if (!virtual_columns.file_name && equals_ignoring_case(name, "filename"))
    throw VirtualColumns{.row_number = virtual_columns.row_number, .file_name = true};
}

void rethrow_at(const Error& error, size_t offset) {
  if (error.sql_offset()) throw;
  throw Error(error.code(), error.message(), offset);
}

void rethrow_from(const Error& error, std::string_view kind, std::string_view name, size_t offset) {
  if (dynamic_cast<const ErrorInSource*>(&error) != nullptr) throw ErrorInSource(error.code(), error.message(), offset);
  if (name.empty()) throw Error(error.code(), error.message(), offset);
  throw ErrorInSource(error.code(), fmt::format("in {} \"{}\": {}", kind, name, error.message()), offset);
}

ColumnSet outer_columns(const PlanNode& plan) {
  ColumnSet read;
  for_each_node(plan, [&](const PlanNode& node) { read.merge(node.columns_read()); });
  for_each_node(plan, [&](const PlanNode& node) {
    for (const Column& column : node.output) read.erase(column.id);
  });
  return read;
}

bool reads_any(const ColumnSet& columns, const Schema& schema) {
  return !columns.empty() &&
         std::any_of(schema.begin(), schema.end(), [&](const Column& column) { return columns.contains(column.id); });
}

PlanPtr make_single_row() { return make_values({}, {{}}); }

}  // namespace quern::binding
