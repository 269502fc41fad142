#include "quern/session/builtin_views.h"

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "quern/base/text.h"
#include "quern/session/engine.h"
#include "quern/sql/parser.h"

namespace quern {
namespace {

/// A name without a schema is looked for in pg_catalog.
constexpr std::pair<std::string_view, std::string_view> kViews[] = {
    {"information_schema.schemata",
     R"(SELECT 'memory' AS catalog_name, 'main' AS schema_name UNION ALL SELECT 'temp', 'main'
        UNION ALL SELECT "catalog", name FROM quern_objects() WHERE kind = 'schema')"},
    {"information_schema.tables", R"(SELECT "catalog" AS table_catalog, schema AS table_schema, name AS table_name,
        CASE WHEN kind = 'view' THEN 'VIEW' WHEN "catalog" = 'temp' THEN 'LOCAL TEMPORARY'
             ELSE 'BASE TABLE' END AS table_type
        FROM quern_objects() WHERE kind IN ('table', 'view'))"},
    {"information_schema.views", R"(SELECT "catalog" AS table_catalog, schema AS table_schema, name AS table_name,
        sql AS view_definition FROM quern_objects() WHERE kind = 'view')"},
    {"information_schema.columns",
     R"(SELECT table_catalog, table_schema, * EXCLUDE (table_catalog, table_schema),
        NULL::INTEGER AS character_maximum_length FROM quern_columns())"},
    {"information_schema.table_constraints", "SELECT * EXCLUDE (column_names) FROM quern_named_constraints()"},
    {"information_schema.key_column_usage", R"(SELECT * EXCLUDE (constraint_type, column_names),
        unnest(column_names) AS column_name, generate_subscripts(column_names, 1) AS ordinal_position
        FROM quern_named_constraints() WHERE constraint_type <> 'CHECK')"},
    {"pg_catalog.pg_tables",
     "SELECT schema AS schemaname, name AS tablename FROM quern_objects() WHERE kind = 'table'"},
    {"pg_catalog.pg_views",
     "SELECT schema AS schemaname, name AS viewname, sql AS definition FROM quern_objects() WHERE kind = 'view'"},
    {"pg_catalog.sqlite_master", R"(SELECT kind AS type, name, name AS tbl_name, 0 AS rootpage, sql
        FROM quern_objects() WHERE kind IN ('table', 'view'))"},
    {"pg_catalog.sqlite_schema", "FROM pg_catalog.sqlite_master"},
};

/// Each is its name, and what follows that in CREATE MACRO.
constexpr std::pair<std::string_view, std::string_view> kMacros[] = {
    {"quern_table_names", R"((wanted := NULL) AS TABLE SELECT name FROM quern_objects() WHERE kind IN ('table', 'view')
        AND (lower(schema) = lower(coalesce(wanted, current_schema())) OR (wanted IS NULL AND "catalog" = 'temp'))
        ORDER BY name)"},
    {"quern_all_tables", R"(() AS TABLE SELECT table_catalog AS database, table_schema AS schema, table_name AS name,
        list(column_name ORDER BY ordinal_position) AS column_names,
        list(data_type ORDER BY ordinal_position) AS column_types, table_catalog = 'temp' AS temporary
        FROM quern_columns() GROUP BY ALL ORDER BY ALL)"},
    {"quern_databases", "() AS TABLE SELECT current_database() AS database_name"},
    {"quern_schemas", R"(() AS TABLE SELECT catalog_name AS database_name, schema_name,
        schema_name = current_schema() AS "current" FROM information_schema.schemata WHERE catalog_name <> 'temp'
        ORDER BY ALL)"},
    {"quern_named_constraints", R"(() AS TABLE SELECT table_catalog AS constraint_catalog,
        table_schema AS constraint_schema,
        coalesce(constraint_name, concat_ws('_', table_name, list_string_agg(column_names, '_'),
          CASE constraint_type WHEN 'PRIMARY KEY' THEN 'pkey' WHEN 'FOREIGN KEY' THEN 'fkey' WHEN 'UNIQUE' THEN 'key'
          ELSE 'check' END)) AS constraint_name,
        table_catalog, table_schema, table_name, constraint_type, column_names FROM quern_constraints())"},
    {"duckdb_functions", R"(() AS TABLE SELECT unnest(list_prepend(name, aliases)) AS function_name,
        kind AS function_type, summary AS description, [example] AS examples FROM quern_functions())"},
    {"pragma_table_info", R"((wanted) AS TABLE SELECT (row_number() OVER () - 1)::INTEGER AS cid, column_name AS name,
        column_type AS type, "null" = 'NO' AS "notnull", "default" AS dflt_value, key IS NOT DISTINCT FROM 'PRI' AS pk
        FROM (DESCRIBE query_table(wanted)))"},
    {"duckdb_tables", R"(() AS TABLE SELECT "catalog" AS database_name, schema AS schema_name, name AS table_name,
        false AS internal, "catalog" = 'temp' AS temporary,
        EXISTS (FROM quern_constraints() c WHERE constraint_type = 'PRIMARY KEY'
          AND (c.table_catalog, c.table_schema, c.table_name) = (o."catalog", o.schema, o.name)) AS has_primary_key,
        num_rows AS estimated_size,
        (SELECT count(*) FROM quern_columns() c
         WHERE (c.table_catalog, c.table_schema, c.table_name) = (o."catalog", o.schema, o.name)) AS column_count, sql
        FROM quern_objects() o WHERE kind = 'table' ORDER BY 1, 2, 3)"},
    {"duckdb_views", R"(() AS TABLE SELECT "catalog" AS database_name, schema AS schema_name, name AS view_name,
        false AS internal, "catalog" = 'temp' AS temporary, sql FROM quern_objects() WHERE kind = 'view')"},
    {"duckdb_columns", R"(() AS TABLE SELECT table_catalog AS database_name, table_schema AS schema_name, table_name,
        column_name, ordinal_position AS column_index, false AS internal, column_default,
        is_nullable = 'YES' AS is_nullable, data_type, numeric_precision, numeric_scale FROM quern_columns())"},
    {"duckdb_constraints", R"(() AS TABLE SELECT table_catalog AS database_name, table_schema AS schema_name,
        table_name, constraint_type, column_names AS constraint_column_names, constraint_name,
        parent_table AS referenced_table, parent_column_names AS referenced_column_names FROM quern_constraints())"},
    {"duckdb_databases",
     "() AS TABLE SELECT database_name, NULL::TEXT AS path, false AS internal FROM quern_databases()"},
    {"duckdb_schemas", R"(() AS TABLE SELECT catalog_name AS database_name, schema_name,
        schema_name = 'main' AS internal FROM information_schema.schemata)"},
    {"duckdb_sequences", R"(() AS TABLE SELECT "catalog" AS database_name, schema AS schema_name, name AS sequence_name,
        "catalog" = 'temp' AS temporary, sql FROM quern_objects() WHERE kind = 'sequence')"},
    {"duckdb_variables", "() AS TABLE FROM quern_variables()"},
    {"pragma_database_list", "() AS TABLE SELECT 0::BIGINT AS seq, current_database() AS name, NULL::TEXT AS file"},
    {"duckdb_secrets", "() AS TABLE FROM quern_secrets()"},
    {"pragma_version", "() AS TABLE SELECT version() AS library_version"},
    {"duckdb_settings", "() AS TABLE FROM quern_settings()"},
};

}  // namespace

sql::QueryPtr find_builtin_view(const sql::QualifiedName& name) {
  for (const auto& [view_name, query] : kViews) {
    if (equals_ignoring_case(view_name, (name.schema.empty() ? "pg_catalog" : name.schema) + '.' + name.name))
      return sql::parse_query(query);
  }
  // DuckDB's functions of the catalog are also views.
  const std::string function = ascii_lower(name.name);
  const bool is_function = name.schema.empty() && function.starts_with("duckdb_") && find_builtin_macro(function);
  return is_function ? sql::parse_query(fmt::format("FROM {}()", function)) : nullptr;
}

std::shared_ptr<const sql::Macro> find_builtin_macro(const std::string& name) {
  for (const auto& [macro_name, text] : kMacros) {
    if (macro_name == name)
      return std::get<sql::CreateMacro>(sql::parse_statements(fmt::format("CREATE MACRO m{}", text)).front()->body)
          .macro;
  }
  if (name != "version") return nullptr;
  const sql::ExprPtr version = sql::make_expr(sql::ExprKind::kString, 0, fmt::format("v{}", Engine::version()));
  return std::make_shared<const sql::Macro>(sql::Macro{.body = version});
}

}  // namespace quern
