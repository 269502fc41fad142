// sql/bind/statement_state.h: what all parts of binding one statement share: its shared subplans and its limits.
//
// The parser bounds each tree, but views, macros, aliases and CTEs join trees together, so the binder has bounds too.
#pragma once

#include <optional>
#include <unordered_map>

#include "quern/base/error.h"
#include "quern/plan/set_nodes.h"
#include "quern/sql/binder.h"

namespace quern::binding {

/// The columns that tables and files have only if a query names them, since they cost something to offer.
struct VirtualColumns {
  bool row_number = false;  ///< rowid and ctid.
  bool file_name = false;   ///< filename.
};

/// Text that is bound in place of its name, as the body of a view or macro is. A little SQL may use it many times.
struct Expansion {
  const std::map<std::string, Value>* parameters = nullptr;  ///< If it has its own.
  bool is_unnamed = false;                                   ///< As in HostedQuery.
};

class StatementState {
 public:
  /// Counts the levels of the binder's recursion while it lives.
  class Descent {
   public:
    Descent(StatementState& state, int levels, std::optional<Expansion> expansion = std::nullopt);
    ~Descent();
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;

   private:
    StatementState& state_;
    int levels_;
    std::optional<Expansion> outer_;
  };

  explicit StatementState(const BindContext& context)
      : context_(context),
        presto_factory_(context.factory.in_dialect(Dialect::kPresto)),
        spark_factory_(context.factory.in_dialect(Dialect::kSpark)) {}

  const BindContext& context() const { return context_; }
  const SqlCatalog& catalog() const { return context_.catalog; }
  /// Those of the text that is being bound.
  const std::map<std::string, Value>& parameters() const {
    return expansion_ ? *expansion_->parameters : context_.parameters;
  }
  const ExprFactory& factory(Dialect dialect = Dialect::kDuckDb) const {
    return dialect == Dialect::kDuckDb  ? context_.factory
           : dialect == Dialect::kSpark ? spark_factory_
                                        : presto_factory_;
  }
  Column make_column(Type type, std::string name) const { return context_.ids.make(std::move(type), std::move(name)); }
  /// Columns of the same types and names, with new ids.
  Schema make_columns(const Schema& like) const;
  SubplanId make_subplan_id() const { return make_column({}, {}).id; }

  /// Returns `expr`, for one more use. Later passes walk each use, so their total size is bounded.
  ExprPtr reuse(ExprPtr expr);
  /// Returns `plan`, unless it is too high for passes that recurse.
  PlanPtr check_height(PlanPtr plan);

  /// Makes an uncorrelated plan readable from anywhere in the statement.
  SubplanId share(PlanPtr plan, std::string label, bool must_materialize);
  PlanPtr read_shared(SubplanId id, const Schema& like) const;
  /// `plan` under the shared subplans that it needs.
  PlanPtr finish(PlanPtr plan);
  /// Runs an uncorrelated plan now.
  ValueRows run(PlanPtr plan);

  /// For a name that was not found. If it is that of a virtual column that is not yet offered, throws the
  /// VirtualColumns with which to bind the statement again.
  void ask_for_virtual_column(std::string_view name) const;

  VirtualColumns virtual_columns;
  /// The columns that stand for lambda parameters. Lambdas of the same text share them, so that they compare equal.
  std::unordered_map<std::string, Schema> lambda_parameters;
  ColumnSet lambda_parameter_ids;

 private:
  void spend(size_t work);
  int height_of(const PlanPtr& plan, int depth);

  const BindContext& context_;
  const ExprFactory presto_factory_;
  const ExprFactory spark_factory_;
  int depth_ = 0;
  std::optional<Expansion> expansion_;  // The innermost.
  size_t work_ = 0;
  std::vector<With> shared_;  // Each reads only those before it.
  std::unordered_map<SubplanId, int> shared_heights_;
  std::unordered_map<PlanPtr, int> heights_;
};

template <typename... Args>
[[noreturn]] void fail_at(size_t offset, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorCode::kBinder, fmt::vformat(format, fmt::make_format_args(args...)), offset);
}

/// Call in a handler: throws the error on, with `offset` as its place if it has none.
[[noreturn]] void rethrow_at(const Error& error, size_t offset);
/// Throws on an error from the text of a view or macro, with the place where that is used. The message gets the
/// innermost `name` that is not empty.
[[noreturn]] void rethrow_from(const Error& error, std::string_view kind, std::string_view name, size_t offset);

template <typename Bind>
auto at_place(size_t offset, const Bind& bind) {
  try {
    return bind();
  } catch (const Error& error) {
    rethrow_at(error, offset);
  }
}

/// The columns that a plan reads from outside itself.
ColumnSet outer_columns(const PlanNode& plan);
/// Whether `columns` has one of the schema's.
bool reads_any(const ColumnSet& columns, const Schema& schema);
/// The one row without columns of a SELECT without FROM.
PlanPtr make_single_row();

}  // namespace quern::binding
