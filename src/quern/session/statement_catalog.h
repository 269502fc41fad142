// session/statement_catalog.h: what the names in one statement stand for: its own copy of the catalogs, the tables
// and functions of the host, and the files that it opens.
//
// Lifetime: that of its StatementContext, to whose parts it refers.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "quern/session/connection.h"
#include "quern/session/connection_state.h"
#include "quern/session/opened_files.h"
#include "quern/sql/binder.h"

namespace quern {

struct SourceOrigin;  // plan/source_origin.h

/// Whether every engine has a schema of this name.
bool is_built_in_schema(std::string_view name);

class StatementCatalog final : public SqlCatalog {
 public:
  /// What binding has come across, on which the way to run the statement depends.
  struct Findings {
    OpenedFiles files;
    bool reads_host_source = false;
    bool uses_unnamed_columns = false;
    bool draws_seeded_numbers = false;
  };

  StatementCatalog(ConnectionState& connection, const HostFunctions& host_functions, const ExprFactory& factory,
                   ColumnIds& ids, TableLookup lookup);

  ConnectionState& connection() const { return connection_; }
  const ExprFactory& factory() const { return factory_; }
  Findings& findings() { return findings_; }
  /// Lets the files that are opened from now on be only as many as so many rows need.
  void set_rows_wanted(std::optional<uint64_t> num_rows) { rows_wanted_ = num_rows; }

  /// As they were when the statement began, with its own changes.
  const Catalogs& catalogs() const { return catalogs_; }
  void put(CatalogEntry entry) { catalogs_.holding(entry).put(std::move(entry)); }
  void erase(const CatalogEntry& entry);
  /// As Catalog::find. A name without a schema is a temporary entry, or else the first on the search path.
  CatalogEntryPtr find(EntryKind kind, const sql::QualifiedName& name) const;
  /// Throws kCatalog unless there is an entry of that very kind.
  CatalogEntryPtr require(EntryKind kind, const sql::QualifiedName& name) const;
  /// Where an entry of this name would be made. Throws kCatalog if there is no such schema.
  std::string schema_for(const sql::QualifiedName& name) const;

  /// An item of FROM that reads `source`, for queries that a statement makes up.
  sql::TableRefPtr refer_to(TableSourcePtr source, std::string alias, std::string schema = {});
  /// Calls a function that reads files.
  TableSourcePtr open_files(const std::string& function, TableFunctionArgs args) const;
  /// The source that a stored plan names, or null.
  TableSourcePtr find_source(const SourceOrigin& origin) const;

  TableSourcePtr find_table(const sql::QualifiedName& name) const override;
  sql::QueryPtr find_view(const sql::QualifiedName& name) const override;
  std::vector<ColumnDeclaration> find_declarations(const sql::QualifiedName& name) const override;
  PlanPtr bind_host_table(const sql::QualifiedName& name,
                          const std::function<PlanPtr(const HostedQuery&)>& bind) const override;
  PlanPtr bind_files(const std::string& path) const override;
  std::shared_ptr<const sql::Macro> find_macro(const std::string& name) const override;
  TableFunction find_table_function(const std::string& name) const override;
  std::string schema_of(const sql::QualifiedName& name) const override;
  std::string current_schema() const override { return schema_for({}); }
  std::optional<Type> find_type(const std::string& name) const override;
  Value setting(const std::string& name) const override;
  Value variable(const std::string& name) const override;
  ExprPtr bind_sequence(const sql::QualifiedName& name, bool advances) const override;
  void set_seed(double seed) const override;
  ExprPtr seeded_random() const override;
  void note_unnamed_columns() const override { findings_.uses_unnamed_columns = true; }
  std::vector<std::string> table_names() const override { return names_of(EntryKind::kTable); }
  std::vector<std::string> table_function_names() const override;

 private:
  std::vector<std::string> names_of(EntryKind kind) const;
  /// As entries spell it, or "" if there is none.
  std::string find_schema(std::string_view name) const;
  const std::pair<TableSourcePtr, std::string>* find_referred(const sql::QualifiedName& name) const;
  HostTable find_host_table(const sql::QualifiedName& name) const;

  ConnectionState& connection_;
  const HostFunctions& host_functions_;
  const ExprFactory& factory_;
  ColumnIds& ids_;
  Catalogs catalogs_;
  std::vector<std::pair<TableSourcePtr, std::string>> referred_sources_;  // With their schemas.
  std::optional<uint64_t> rows_wanted_;
  mutable TableLookup lookup_;  // While a query of the host is bound, it is that query's.
  mutable Findings findings_;
};

}  // namespace quern
