// substrait/importer.h: the state of importing one plan. Its methods are in a file for each kind of part.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "quern/plan/aggregate_nodes.h"
#include "quern/plan/column_exprs.h"
#include "quern/plan/join_nodes.h"
#include "quern/substrait/import.h"
#include "quern/substrait/types.h"

namespace quern::substrait {

struct Relation {
  PlanPtr plan;
  /// What Substrait's positions stand for: columns of the plan, in any order and with repeats.
  Schema fields;
};

/// Where an expression is. A subquery or window function in it adds a node to `plan`, and is refused if that is null.
struct Scope {
  PlanPtr& plan;
  const Schema& fields;
  Scope* outer;
  bool is_read_by_subquery = false;
};

/// A function as the plan calls it.
struct Call {
  std::string name;  // Without its signature.
  bool has_signature = false;
  std::vector<ExprPtr> args;
  std::vector<std::string> choices;  // In upper case: the arguments that are not values, then the options' values.
  std::optional<Type> type;

  bool says(std::string_view choice) const { return std::ranges::find(choices, choice) != choices.end(); }
};

/// Each kind of call numbers its fields differently.
struct CallFields {
  uint32_t old_args;
  uint32_t type;
  uint32_t args;
  uint32_t options;
};

class Importer {
 public:
  Importer(const Message& plan, size_t num_bytes, const SubstraitTables& tables, const ExprFactory& factory,
           ColumnIds& ids);

  PlanPtr import_root();

 private:
  // import.cpp
  /// Counts work, since references to relations and repeated expressions let a small plan stand for a huge one.
  void spend(size_t steps);
  /// Returns `expr`, for one more use.
  ExprPtr reuse(const ExprPtr& expr);
  PlanPtr check_height(PlanPtr plan);
  size_t height_of(const PlanPtr& plan);
  /// New columns, and nothing else.
  Relation project(PlanPtr plan, const std::vector<ExprPtr>& values, const std::vector<std::string>& names = {});

  // relations.cpp
  Relation relation(const Message& rel, Scope* outer);
  Relation unmapped_relation(uint32_t kind, const Message& rel, Scope* outer);
  Relation filter(Relation input, const Message& test, Scope* outer);
  Relation extend(const Message& rel, bool is_window, Scope* outer);
  Relation fetch(const Message& rel, Scope* outer);
  Relation aggregate(const Message& rel, Scope* outer);
  /// As GROUPING: a bit for each of these keys, the last lowest, that is set if the set of the row lacks it.
  ExprPtr absent_keys(const Aggregate& node, const std::vector<size_t>& keys);
  Relation join(const Message& rel, bool is_cross, Scope* outer);
  Relation set_operation(const Message& rel, Scope* outer);
  Relation distinct(const Relation& input);
  Relation number_copies(Relation input);

  // reads.cpp
  Relation read(const Message& rel, Scope* outer);
  Relation read_values(const Message& table, const Type& schema, Scope* outer);
  Relation read_files(const Message& files, const Type& schema);
  Relation match_columns(const PlanPtr& table, const Type& schema, const std::string& name);

  // expressions.cpp
  ExprPtr expression(const Message& expr, Scope& scope);
  std::vector<ExprPtr> expressions(const std::vector<Message>& exprs, Scope& scope);
  ExprPtr as_condition(const ExprPtr& value) const;
  ExprPtr condition(const Message& expr, Scope& scope) { return as_condition(expression(expr, scope)); }
  std::vector<SortKey> sort_keys(const std::vector<Message>& fields, Scope& scope);
  ExprPtr reference(const Message& selection, Scope& scope);
  ExprPtr cast(const Message& conversion, Scope& scope);
  ExprPtr choice(const Message& clauses, bool is_switch, Scope& scope);
  ExprPtr all_equal(const std::vector<ExprPtr>& left, const std::vector<ExprPtr>& right);
  ExprPtr any_row_equals(const Message& list, Scope& scope);
  ExprPtr nested(const Message& value, Scope& scope);
  ExprPtr subquery(const Message& query, Scope& scope);

  // functions.cpp
  Call parse_call(const Message& function, const CallFields& fields, Scope& scope);
  ExprPtr scalar_call(const Message& function, Scope& scope);
  ExprPtr translate(Call& call);
  /// Of integers or decimals, as a decimal. NULL for a divisor of zero.
  ExprPtr exact_quotient(const ExprPtr& dividend, const ExprPtr& divisor, const Type& type) const;
  ExprPtr as_declared(const ExprPtr& value, const Call& call) const;

  // measures.cpp
  /// The value that the plan sees, which may be a cast of the call's column.
  ExprPtr add_measure(const Message& measure, Aggregate& node, Scope& scope);
  AggregateCall aggregate_call(Call& call, int64_t phase, int64_t invocation);
  ExprPtr window_call(const Message& function, const std::vector<Message>& partitions,
                      const std::vector<Message>& sorts, Scope& scope);
  /// `add` computes an aggregate or window function and gives its column. A mean may need two.
  ExprPtr aggregate_value(Call call, const std::function<ExprPtr(Call)>& add);

  const Message& plan_;
  const SubstraitTables& tables_;
  ExprFactory factory_;
  ColumnIds& ids_;
  Declarations declarations_;
  std::vector<std::string_view> trees_;
  size_t steps_left_;
  size_t num_relations_ = 0;
  std::unordered_map<PlanPtr, size_t> heights_;
};

/// Quern's name, in a list such as " abs add=+ ". Empty if the list lacks the name.
std::string_view look_up(std::string_view list, const std::string& name);
/// An enhancement in an AdvancedExtension changes the meaning of what it is in.
void refuse_enhancement(const Message& message, uint32_t advanced_extension);
/// Throws unless the position is below the size.
size_t checked_position(int64_t position, size_t size, std::string_view what);

}  // namespace quern::substrait
