// Makes random expressions from whatever a registry holds, by trying arguments until a function takes them.
#pragma once

#include <map>

#include "quern/expr/function_registry.h"
#include "support/sample_values.h"

namespace quern::test {

class ExpressionGenerator {
 public:
  ExpressionGenerator(const ExprFactory& factory, SampleValues& sample);

  /// A call of the function that reads a column, or null if no arguments that were tried fit.
  ExprPtr call(const FunctionEntry& function);
  /// A cast, CASE, COALESCE, AND, OR or TRY over such calls, or null.
  ExprPtr special_form();
  /// The columns that an expression reads.
  Schema schema_of(const Expr& expr) const;

 private:
  ExprPtr try_call(const FunctionEntry& function, const std::vector<Type>& types, int depth);
  ExprPtr argument(const Type& type, int depth);
  ExprPtr lambda(const FunctionEntry& function, const std::vector<ExprPtr>& args, size_t position);
  ExprPtr column(const Type& type);
  std::vector<Type> guess_signature(const FunctionEntry& function);
  Type any_type();
  Type related_type(const Type& type);

  /// Arguments that a function has taken.
  struct Signature {
    const FunctionEntry* function;
    std::vector<Type> types;
  };

  const ExprFactory& factory_;
  SampleValues& sample_;
  std::vector<Type> types_;
  ColumnIds ids_;
  std::map<const FunctionEntry*, int> num_misses_;
  Schema columns_;  // Two of each type.
  std::map<std::string, std::vector<Signature>> by_result_type_;
};

}  // namespace quern::test
