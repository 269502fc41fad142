// sql/binder.h: syntax trees to plans: resolves names, gives expressions their types and spells out the short forms.
//
// A subquery becomes a join, a dependent one if it is correlated, so a plan must go through the optimizer before it
// runs. Errors carry the sql_offset of their cause; one inside a view or macro points at where that is used.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "quern/base/unique_names.h"
#include "quern/connector/table_function.h"
#include "quern/expr/expr_factory.h"
#include "quern/plan/plan_node.h"
#include "quern/sql/statement.h"

namespace quern {

/// What DESCRIBE shows of a column beside its name and type. Empty text is shown as NULL.
struct ColumnDeclaration {
  bool not_null = false;
  std::string key;  ///< "PRI" or "UNI".
  std::string default_value;
};

/// A query of the embedding program, which is read like a view.
struct HostedQuery {
  const sql::Query& query;
  const std::map<std::string, Value>& parameters;
  /// Whether the program made up its name, which errors then leave out.
  bool is_unnamed = false;
};

/// What the names in a query stand for. Each `find` gives null for a name that it does not know.
class SqlCatalog {
 public:
  virtual ~SqlCatalog() = default;

  // These two get names as they were written.
  virtual TableSourcePtr find_table(const sql::QualifiedName& name) const = 0;
  virtual sql::QueryPtr find_view(const sql::QualifiedName& name) const = 0;
  /// One for each column of a table that declares its columns.
  virtual std::vector<ColumnDeclaration> find_declarations(const sql::QualifiedName& name) const { return {}; }
  /// For a table of the embedding program, which calls `bind` if that is a query. Asked after tables and views.
  virtual PlanPtr bind_host_table(const sql::QualifiedName& name,
                                  const std::function<PlanPtr(const HostedQuery&)>& bind) const {
    return nullptr;
  }
  /// For FROM 'sales/*.parquet'. Asked last, about any name that is not a table or view.
  virtual PlanPtr bind_files(const std::string& path) const = 0;
  // These two get names in lower case.
  virtual std::shared_ptr<const sql::Macro> find_macro(const std::string& name) const = 0;
  virtual TableFunction find_table_function(const std::string& name) const = 0;

  /// One that CREATE TYPE has named.
  virtual std::optional<Type> find_type(const std::string& name) const { return std::nullopt; }
  /// For current_setting(name). Throws for an unknown name.
  virtual Value setting(const std::string& name) const;
  /// For getvariable(name). NULL for an unknown name.
  virtual Value variable(const std::string& name) const { return {}; }
  /// A call of nextval, or else of currval. Throws for an unknown name.
  virtual ExprPtr bind_sequence(const sql::QualifiedName& name, bool advances) const;
  /// For setseed, after which seeded_random() gives a call that stands for random(). Until then it gives null.
  virtual void set_seed(double seed) const {}
  virtual ExprPtr seeded_random() const { return nullptr; }
  /// Of a table or view that was found.
  virtual std::string schema_of(const sql::QualifiedName& name) const { return name.schema; }
  virtual std::string current_schema() const { return "main"; }

  /// Says that the query uses columns that it does not name, as `*` does.
  virtual void note_unnamed_columns() const {}

  // For suggestions.
  virtual std::vector<std::string> table_names() const = 0;
  virtual std::vector<std::string> table_function_names() const = 0;
};

using ValueRows = std::vector<std::vector<Value>>;

struct BindContext {
  const SqlCatalog& catalog;
  const ExprFactory& factory;
  ColumnIds& ids;
  /// By the names in Statement::parameters.
  std::map<std::string, Value> parameters;
  /// Where NULL sorts if ORDER BY does not say.
  bool nulls_first_ascending = false;
  bool nulls_first_descending = false;
  /// Optimizes and runs a small plan that binding depends on: the values of a PIVOT, or a subquery in LIMIT.
  std::function<ValueRows(const PlanPtr&)> run;
  /// If the query is a view's: its schema, which is searched first.
  std::string schema;
};

struct BoundQuery {
  PlanPtr plan;                    ///< Its output is the query's columns.
  std::vector<std::string> names;  ///< They may repeat.
};

BoundQuery bind_query(const sql::Query& query, const BindContext& context);

/// The value of an expression that reads no column.
Value bind_constant(const sql::Expr& expr, const BindContext& context);

/// Without a catalog, only the built-in names are known.
Type bind_type(const sql::TypeName& type, const SqlCatalog* catalog = nullptr);
/// For TableFunctionArgs::parse_type.
Type bind_type_of_file_column(const std::string& name);

}  // namespace quern
