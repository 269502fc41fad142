// An item of FROM with its alias and virtual columns, and those items that are names: tables, views, CTEs and files.
#include <algorithm>

#include "quern/base/text.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/source_origin.h"
#include "quern/sql/bind/expression_binder.h"
#include "quern/sql/bind/relations.h"

namespace quern::binding {
namespace {

/// A plan, and the name that its table has without an alias.
struct Source {
  PlanPtr plan;
  std::string name;
  std::string schema;
  std::shared_ptr<const Schema> primary_key;
  bool is_table = false;
};

/// "sales" for 'data/sales.parquet'.
std::string file_stem(const std::string& path) {
  const size_t start = path.find_last_of('/') + 1;
  const std::string stem = path.substr(start, path.find('.', start + 1) - start);
  return stem.empty() ? path : stem;
}

/// No plan if there is no such table or view.
Source bind_catalog_entry(const sql::QualifiedName& name, StatementState& state) {
  const SqlCatalog& catalog = state.catalog();
  if (TableSourcePtr table = catalog.find_table(name)) {
    const PlanPtr scan =
        make_scan(std::move(table), state.context().ids,
                  {.table = name.name, .schema = name.schema.empty() ? catalog.schema_of(name) : name.schema});
    const std::vector<ColumnDeclaration> declarations = catalog.find_declarations(name);
    Schema key;
    for (size_t i = 0; i < declarations.size(); ++i) {
      if (declarations[i].key == "PRI") key.push_back(scan->output[i]);
    }
    return {scan, name.name, catalog.schema_of(name),
            key.empty() ? nullptr : std::make_shared<const Schema>(std::move(key)), true};
  }
  const sql::QueryPtr view = catalog.find_view(name);
  if (!view) return {};
  const std::string schema = catalog.schema_of(name);
  return {bind_stored_query(*view, {}, "view", name, state, schema), name.name, schema};
}

PlanPtr bind_hosted_query(const HostedQuery& hosted, const sql::QualifiedName& name, StatementState& state) {
  try {
    const StatementState::Descent descent(state, sql::kQueryNesting, Expansion{&hosted.parameters, hosted.is_unnamed});
    return bind_query(hosted.query, Environment{state});
  } catch (const Error& error) {
    rethrow_from(error, "relation", hosted.is_unnamed ? "" : name.name, name.offset);
  }
}

Source bind_named(const sql::QualifiedName& name, const Environment& environment) {
  StatementState& state = environment.state;
  if (CommonTable* table = find_common_table(name, environment)) return {table->read(), name.name};
  for (const Environment* link = &environment; link && name.schema.empty(); link = link->outer) {
    if (link->schema.empty()) continue;
    if (Source source = bind_catalog_entry({name.name, std::string(link->schema), name.offset}, state); source.plan)
      return source;
  }
  if (Source source = bind_catalog_entry(name, state); source.plan) return source;
  const auto bind = [&](const HostedQuery& hosted) { return bind_hosted_query(hosted, name, state); };
  if (PlanPtr plan = state.catalog().bind_host_table(name, bind)) return {std::move(plan), name.name};
  const std::string path = name.schema.empty() ? name.name : name.schema + "." + name.name;
  if (PlanPtr files = state.catalog().bind_files(path)) return {std::move(files), file_stem(path)};

  std::vector<std::string> candidates = state.catalog().table_names();
  for (const Environment* link = &environment; link; link = link->outer) {
    if (!link->table) continue;
    if (equals_ignoring_case(link->table->name(), path)) {
      fail(ErrorCode::kCatalog, "\"{}\" can refer to itself only under WITH RECURSIVE, in the last part of a UNION",
           path);
    }
    candidates.push_back(link->table->name());
  }
  if (path.find("://") != std::string::npos)  // It is left out, as it may hold a secret.
    fail(ErrorCode::kCatalog, "the URL's ending names no format. Use read_parquet, read_csv or read_json");
  if (name.name.find_first_of("./*") != std::string::npos) {
    fail(ErrorCode::kCatalog,
         "table \"{}\" does not exist, and as a path its ending names no format. read_parquet, read_csv and read_json "
         "take any file or folder of their format",
         path);
  }
  fail(ErrorCode::kCatalog, "table \"{}\" does not exist.{}", path, did_you_mean(name.name, candidates));
}

Source bind_source(const sql::TableRef& table, const Environment& environment) {
  if (const auto* named = std::get_if<sql::NamedTable>(&table.source)) return bind_named(named->name, environment);
  if (const auto* function = std::get_if<sql::FunctionTable>(&table.source))
    return {bind_table_function(*function, environment), function->call->text};
  if (const auto* pivot = std::get_if<sql::PivotTable>(&table.source))
    return {bind_pivot(*pivot, environment), "unnamed_pivot"};
  if (const auto* unpivot = std::get_if<sql::UnpivotTable>(&table.source))
    return {bind_unpivot(*unpivot, environment), "unnamed_pivot"};
  if (const auto* subquery = std::get_if<sql::SubqueryTable>(&table.source))
    return {bind_query(*subquery->query, environment), "unnamed_subquery"};
  const Relation joined = bind_join(std::get<sql::JoinedTable>(table.source), environment);
  std::vector<ExprPtr> values;
  std::vector<std::string> names;
  for (const ScopeColumn* column : joined.scope.star()) {
    values.push_back(column->value(false));
    names.push_back(column->name);
  }
  return {project(joined.plan, values, names, environment.state)};
}

void add_virtual_column(Relation& relation, const std::string& table, std::string name, const Column& column) {
  if (relation.scope.find({}, name)) return;
  relation.scope.add({.table = table, .name = std::move(name), .column = column, .reach = ScopeColumn::Reach::kByName});
}

void add_row_numbers(Relation& relation, const std::string& table, StatementState& state) {
  const PlanPtr numbered = with_row_number(relation.plan, {}, {}, state);
  std::vector<Assignment> columns = pass_on(relation.plan->output);
  columns.push_back(
      {state.make_column(TypeId::kBigInt, "rowid"),
       state.factory().call(Role::kSubtract, {make_column(numbered->output.back()), make_constant(Value::bigint(1))})});
  relation.plan = make_project(numbered, std::move(columns));
  for (const char* name : {"rowid", "ctid"}) add_virtual_column(relation, table, name, relation.plan->output.back());
}

/// If `plan` reads files, but not their names, makes it read those too. Returns their column.
std::optional<Column> add_file_names(PlanPtr& plan, StatementState& state) {
  const auto* scan = plan->as<Scan>();
  if (scan == nullptr || !scan->origin || scan->origin->args.named.contains("filename") ||
      Scope("", plan->output).find({}, "filename"))
    return std::nullopt;
  SourceOrigin origin = *scan->origin;
  if (!origin.function.starts_with("read_") && origin.function != "parquet_scan") return std::nullopt;
  origin.args.named.emplace("filename", Value::boolean(true));
  origin.args.parse_type = bind_type_of_file_column;
  plan = make_scan(state.catalog().find_table_function(origin.function)(origin.args), state.context().ids, origin);
  return plan->output[Scope("", plan->output).find({}, "filename").value()];
}

Relation bind_unsampled(const sql::TableRef& table, const Environment& environment) {
  const auto* join = std::get_if<sql::JoinedTable>(&table.source);
  if (join && table.alias.empty()) return bind_join(*join, environment);
  StatementState& state = environment.state;
  Source source = bind_source(table, environment);
  const std::optional<Column> file_name =
      state.virtual_columns.file_name ? add_file_names(source.plan, state) : std::nullopt;
  const std::string& name = table.alias.empty() ? source.name : table.alias;
  Schema columns = source.plan->output;
  std::erase_if(columns, [&](const Column& column) { return file_name && column.id == file_name->id; });
  // The alias of a function that gives one value also names that value.
  const bool names_value = std::holds_alternative<sql::FunctionTable>(table.source) && gives_one_value(source.name) &&
                           table.column_aliases.empty() && columns.size() == 1 &&
                           !equals_ignoring_case(name, source.name) && !equals_ignoring_case(name, columns[0].name);
  Relation relation{source.plan,
                    Scope(name, with_aliases(columns, names_value ? sql::Names{name} : table.column_aliases, name))};
  if (names_value)
    relation.scope.add(
        {.table = name, .name = columns[0].name, .column = columns[0], .reach = ScopeColumn::Reach::kByName});
  if (file_name) add_virtual_column(relation, name, "filename", *file_name);
  if (source.is_table && state.virtual_columns.row_number) add_row_numbers(relation, name, state);
  for (size_t i = 0; i < columns.size(); ++i) {
    relation.scope.at(i).schema = source.schema;
    relation.scope.at(i).primary_key = source.primary_key;
  }
  return relation;
}

}  // namespace

PlanPtr bind_stored_query(const sql::Query& query, std::span<const Variable> variables, std::string_view kind,
                          const sql::QualifiedName& name, StatementState& state, std::string_view schema) {
  try {
    const StatementState::Descent descent(state, sql::kQueryNesting, Expansion{});
    return bind_query(query, Environment{.state = state, .variables = variables, .schema = schema});
  } catch (const Error& error) {
    rethrow_from(error, kind, name.name, name.offset);
  }
}

PlanPtr bind_table_name(const sql::QualifiedName& name, const Environment& environment) {
  return bind_named(name, environment).plan;
}

CommonTable* find_common_table(const sql::QualifiedName& name, const Environment& environment) {
  for (const Environment* link = &environment; link && name.schema.empty(); link = link->outer) {
    if (link->table && !link->table->is_hidden() && equals_ignoring_case(link->table->name(), name.name))
      return link->table;
  }
  return nullptr;
}

Relation bind_table(const sql::TableRef& table, const Environment& environment) {
  return at_place(table.offset, [&] {
    const StatementState::Descent descent(environment.state, sql::kJoinNesting);
    Relation relation = bind_unsampled(table, environment);
    if (table.sample) relation.plan = bind_sample(*table.sample, relation.plan, environment);
    return relation;
  });
}

}  // namespace quern::binding
