// sql/statement.h: the statements of a script, as they were written. See sql/ast.h for the rules that nodes keep.
#pragma once

#include "quern/sql/ast.h"

namespace quern::sql {

struct Statement;
using StatementPtr = std::shared_ptr<const Statement>;

/// SELECT, FROM, VALUES, PIVOT, UNPIVOT, DESCRIBE, SUMMARIZE, SHOW table and CALL.
struct QueryStatement {
  QueryPtr query;
};

/// What CREATE does if the name is taken.
enum class OnConflict : uint8_t { kError, kReplace, kIgnore };

struct CreateInfo {
  QualifiedName name;
  OnConflict on_conflict = OnConflict::kError;
  bool temporary = false;
};

struct ColumnDefinition {
  std::string name;
  TypeName type;
  ExprPtr default_value;
};

/// A constraint written beside a column is listed as one over that column. Foreign keys are refused by the parser.
struct Constraint {
  enum class Kind : uint8_t { kNotNull, kPrimaryKey, kUnique, kCheck };
  Kind kind = Kind::kNotNull;
  size_t offset = 0;
  Names columns;
  ExprPtr check;
};

struct CreateTable {
  CreateInfo info;
  std::vector<ColumnDefinition> columns;
  std::vector<Constraint> constraints;
  QueryPtr query;  ///< Set instead of `columns` by CREATE TABLE AS. Column aliases are already applied.
};

struct CreateView {
  CreateInfo info;
  QueryPtr query;  ///< Column aliases are already applied.
};

struct Macro {
  std::vector<NamedExpr> parameters;  ///< `expr` is the default, or null.
  ExprPtr body;                       ///< Of a scalar macro.
  QueryPtr query;                     ///< Of a table macro.
};

struct CreateMacro {
  CreateInfo info;
  std::shared_ptr<const Macro> macro;
};

struct Drop {
  enum class Kind : uint8_t { kTable, kView, kMacro };
  Kind kind = Kind::kTable;
  QualifiedName name;
  bool if_exists = false;
};

struct Insert {
  QualifiedName table;
  Names columns;
  bool by_name = false;
  QueryPtr query;  ///< Null for DEFAULT VALUES.
};

/// The rows that an UPDATE or DELETE changes.
struct ChangedRows {
  std::vector<CommonTable> with;
  QualifiedName table;
  std::string alias;
  TableRefPtr from;  ///< FROM of an UPDATE, USING of a DELETE.
  ExprPtr where;
};

struct Update {
  ChangedRows rows;
  std::vector<NamedExpr> assignments;
};

/// DELETE and TRUNCATE.
struct Delete {
  ChangedRows rows;
};

/// SET, RESET and PRAGMA name = value. A bare word as the value is a string.
struct Set {
  std::string name;
  ExprPtr value;  ///< Null for RESET.
};

struct ShowTables {};

struct Explain {
  bool analyze = false;
  StatementPtr statement;
};

struct Prepare {
  std::string name;
  StatementPtr statement;
};

struct Execute {
  std::string name;
  std::vector<NamedExpr> arguments;  ///< A positional argument is named "1", "2" and so on.
};

struct Deallocate {
  std::string name;
};

/// COPY ... TO has a `query`; COPY ... FROM has a `table`.
struct Copy {
  QueryPtr query;
  QualifiedName table;
  Names columns;
  ExprPtr path;
  /// Lower-case names. A bare word is a string, a bare name is `true`, and (a, b) is a list of strings.
  std::vector<NamedExpr> options;
};

struct Statement {
  std::variant<QueryStatement, CreateTable, CreateView, CreateMacro, Drop, Insert, Update, Delete, Set, ShowTables,
               Explain, Prepare, Execute, Deallocate, Copy>
      body;
  size_t offset = 0;
  size_t length = 0;  ///< Without the semicolon.
  Names parameters;   ///< Each once, in lower case, in order of first use. `?` and `$1` are named by position.
};

}  // namespace quern::sql
