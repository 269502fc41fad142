#include "quern/session/builtin_tables.h"

#include <algorithm>

#include "quern/base/text.h"
#include "quern/expr/evaluator.h"
#include "quern/expr/function_pack.h"
#include "quern/formats/memory/series.h"
#include "quern/io/braces.h"
#include "quern/io/file_system.h"
#include "quern/session/engine.h"
#include "quern/session/secret_statements.h"
#include "quern/session/statement_context.h"
#include "quern/sql/parser.h"
#include "quern/sql/to_text.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

using Args = const std::vector<Value>&;

Value text(std::string_view value) { return Value::varchar(std::string(value)); }

Value texts_of(const sql::Names& names) {
  std::vector<Value> values;
  for (const std::string& name : names) values.push_back(text(name));
  return Value::nested(Type::list(TypeId::kVarchar), std::move(values));
}

/// Series of times take their elements from the scalar function of the same name, which knows months and time zones.
TableSourcePtr time_series(const std::string& name, Args args, const ExprFactory& factory) {
  std::vector<ExprPtr> literals;
  for (const Value& arg : args)
    literals.push_back(arg.type() == TypeId::kVarchar ? make_literal(arg) : make_constant(arg));
  const ExprPtr call = factory.call(name, std::move(literals));
  const Batch result = Evaluator({call}, {}, factory.options(), factory.pool()).evaluate({.size = 1});
  const VectorPtr list = flatten(result.columns.front(), factory.pool());
  const ListEntry entry = list->is_null(0) ? ListEntry{} : list->values<ListEntry>()[0];
  std::vector<Field> fields = {{name, call->type.element()}};
  ChunkWriter writer(fields, factory.pool(), /*first_row=*/0);
  writer.append({entry.size, {slice(list->children().front(), entry.offset, entry.size, factory.pool())}});
  return std::make_shared<const MemoryTable>(name, std::move(fields), writer.finish());
}

TableSourcePtr series(const std::string& name, Args args, const StatementContext& context) {
  const ExprFactory& factory = context.factory();
  const auto is_whole = [](const Value& arg) { return arg.type().is_integer() || arg.is_null(); };
  if (!std::all_of(args.begin(), args.end(), is_whole)) return time_series(name, args, factory);
  if (std::any_of(args.begin(), args.end(), std::mem_fn(&Value::is_null))) return make_series(name, 0, 0, 1, false);
  const auto number = [&](size_t position) {
    return factory.evaluate(factory.cast(make_constant(args[position]), TypeId::kBigInt)).as<int64_t>();
  };
  const bool includes_stop = name == "generate_series";
  if (args.size() == 1) return make_series(name, 0, number(0), 1, includes_stop);
  return make_series(name, number(0), number(1), args.size() == 3 ? number(2) : 1, includes_stop);
}

TableSourcePtr table_of(const std::string& name, std::vector<Field> fields, const ValueRows& rows,
                        const StatementContext& context) {
  return MemoryTable::from_rows(name, std::move(fields), rows, context.factory().pool());
}

TableSourcePtr settings(const std::string& name, Args, const StatementContext& context) {
  ValueRows rows;
  for (const SettingValue& setting : read_settings(context.connection().settings, *context.connection().engine)) {
    rows.push_back({text(setting.name), text(setting.value.to_string()), text(setting.description)});
  }
  return table_of(name, {{"name", TypeId::kVarchar}, {"value", TypeId::kVarchar}, {"description", TypeId::kVarchar}},
                  rows, context);
}

TableSourcePtr secrets(const std::string& name, Args, const StatementContext& context) {
  ValueRows rows;
  for (const remote::S3SecretPtr& secret : secrets_of(*context.connection().engine).all()) {
    rows.push_back({text(secret->name), text("s3"), text(secret->option("provider")), texts_of(secret->scopes),
                    text(describe_secret(*secret))});
  }
  return table_of(name,
                  {{"name", TypeId::kVarchar},
                   {"type", TypeId::kVarchar},
                   {"provider", TypeId::kVarchar},
                   {"scope", Type::list(TypeId::kVarchar)},
                   {"secret_string", TypeId::kVarchar}},
                  rows, context);
}

TableSourcePtr glob(const std::string& name, Args args, const StatementContext& context) {
  if (args[0].type() != TypeId::kVarchar || args[0].is_null()) fail(ErrorCode::kBinder, "glob takes a VARCHAR pattern");
  ValueRows rows;
  const auto match = [&](const std::string& pattern) { return context.connection().engine->files->glob(pattern); };
  for (const std::string& path : match_with_braces(args[0].bytes(), match)) rows.push_back({text(path)});
  return table_of(name, {{"file", TypeId::kVarchar}}, rows, context);
}

TableSourcePtr optimizer_rules(const std::string& name, Args, const StatementContext& context) {
  ValueRows rows;
  for (const std::string_view rule : optimizer_rule_names(context.connection().settings.optimizer))
    rows.push_back({text(rule)});
  return table_of(name, {{"name", TypeId::kVarchar}}, rows, context);
}

TableSourcePtr functions(const std::string& name, Args args, const StatementContext& context) {
  constexpr std::string_view kKindNames[] = {"scalar", "aggregate", "window"};
  const Type texts = Type::list(TypeId::kVarchar);
  ValueRows rows;
  const FunctionRegistry& builtins = context.factory().registry();
  const Dialect dialect = args.empty() ? context.connection().settings.dialect : dialect_named(args[0].to_string());
  const FunctionPack* pack = dialect == Dialect::kDuckDb ? nullptr : &builtins.pack(dialect);
  const size_t prefix = pack ? pack->qualified("").size() : 0;
  for (const FunctionEntry& entry : (pack ? pack->functions : builtins).entries()) {
    if (pack && entry.doc.summary.empty()) continue;
    std::vector<std::string> aliases;
    for (const std::string& alias : entry.aliases) aliases.push_back(alias.substr(prefix));
    rows.push_back({text(entry.name.substr(prefix)), texts_of(aliases),
                    text(kKindNames[static_cast<size_t>(entry.kind())]), text(entry.family), text(entry.doc.summary),
                    text(entry.doc.example), text(entry.doc.result)});
  }
  std::vector<Field> fields = {{"name", TypeId::kVarchar}, {"aliases", texts}};
  for (const char* column : {"kind", "family", "summary", "example", "result"})
    fields.push_back({column, TypeId::kVarchar});
  return table_of(name, std::move(fields), rows, context);
}

TableSourcePtr table_functions(const std::string& name, Args, const StatementContext& context) {
  ValueRows rows;
  for (const std::string& function : context.table_function_names()) rows.push_back({text(function)});
  return table_of(name, {{"name", TypeId::kVarchar}}, rows, context);
}

void for_each_entry(const StatementContext& context,
                    const std::function<void(const Value& catalog_name, const CatalogEntry&)>& visit) {
  for (const CatalogEntryPtr& entry : context.catalogs().entries())
    visit(text(entry->is_temporary() ? "temp" : "memory"), *entry);
}

Value schema_name(const CatalogEntry& entry) { return text(entry.is_temporary() ? kMainSchema : entry.schema); }

TableSourcePtr objects(const std::string& name, Args, const StatementContext& context) {
  ValueRows rows;
  for_each_entry(context, [&](const Value& catalog_name, const CatalogEntry& entry) {
    const MemoryTablePtr& table = entry.table.rows;
    rows.push_back({catalog_name, text(entry.name), text(kind_name(entry.kind)),
                    table ? Value::bigint(static_cast<int64_t>(table->num_rows())) : Value::null(TypeId::kBigInt),
                    text(entry.definition), schema_name(entry)});
  });
  return table_of(name,
                  {{"catalog", TypeId::kVarchar},
                   {"name", TypeId::kVarchar},
                   {"kind", TypeId::kVarchar},
                   {"num_rows", TypeId::kBigInt},
                   {"sql", TypeId::kVarchar},
                   {"schema", TypeId::kVarchar}},
                  rows, context);
}

Value key_role(const StoredTable& table, size_t field) {
  Value role = Value::null(TypeId::kVarchar);
  for (const UniqueKey& key : table.keys) {
    if (std::find(key.fields.begin(), key.fields.end(), field) == key.fields.end()) continue;
    if (key.is_primary) return text("PRI");
    role = text("UNI");
  }
  return role;
}

TableSourcePtr columns(const std::string& name, Args, const StatementContext& context) {
  ValueRows rows;
  for_each_entry(context, [&](const Value& catalog_name, const CatalogEntry& entry) {
    const std::vector<Field>& fields = entry.table.rows ? entry.table.rows->fields() : entry.fields;
    for (size_t i = 0; i < fields.size(); ++i) {
      const ColumnRules rules = entry.table.rows ? entry.table.columns[i] : ColumnRules{};
      const Type& type = fields[i].type;
      const auto of_decimal = [&](int number) {
        return type == TypeId::kDecimal ? Value::integer(number) : Value::null(TypeId::kInteger);
      };
      rows.push_back({catalog_name, text(entry.name), text(fields[i].name), Value::integer(static_cast<int32_t>(i + 1)),
                      rules.default_value ? text(sql::to_text(*rules.default_value)) : Value::null(TypeId::kVarchar),
                      text(rules.not_null ? "NO" : "YES"), text(type.to_string()), of_decimal(type.precision()),
                      of_decimal(type.scale()), key_role(entry.table, i), schema_name(entry)});
    }
  });
  return table_of(name,
                  {{"table_catalog", TypeId::kVarchar},
                   {"table_name", TypeId::kVarchar},
                   {"column_name", TypeId::kVarchar},
                   {"ordinal_position", TypeId::kInteger},
                   {"column_default", TypeId::kVarchar},
                   {"is_nullable", TypeId::kVarchar},
                   {"data_type", TypeId::kVarchar},
                   {"numeric_precision", TypeId::kInteger},
                   {"numeric_scale", TypeId::kInteger},
                   {"column_key", TypeId::kVarchar},
                   {"table_schema", TypeId::kVarchar}},
                  rows, context);
}

TableSourcePtr constraints(const std::string& name, Args, const StatementContext& context) {
  using Kind = sql::Constraint::Kind;
  ValueRows rows;
  for_each_entry(context, [&](const Value& catalog_name, const CatalogEntry& entry) {
    for (const sql::Constraint& constraint : entry.table.constraints) {
      if (constraint.kind == Kind::kNotNull || constraint.kind == Kind::kIndex) continue;
      const char* type = constraint.kind == Kind::kPrimaryKey ? "PRIMARY KEY"
                         : constraint.kind == Kind::kUnique   ? "UNIQUE"
                         : constraint.kind == Kind::kCheck    ? "CHECK"
                                                              : "FOREIGN KEY";
      const auto or_null = [](std::string_view given) {
        return given.empty() ? Value::null(TypeId::kVarchar) : text(given);
      };
      const CatalogEntryPtr parent =
          constraint.kind == Kind::kForeignKey ? context.find(EntryKind::kTable, constraint.parent) : nullptr;
      rows.push_back({catalog_name, schema_name(entry), text(entry.name), or_null(constraint.name), text(type),
                      texts_of(constraint.columns), parent ? schema_name(*parent) : or_null(""),
                      or_null(constraint.parent.name), texts_of(constraint.parent_columns)});
    }
  });
  std::vector<Field> fields;
  for (const std::string_view column :
       {"table_catalog", "table_schema", "table_name", "constraint_name", "constraint_type", "column_names",
        "parent_schema", "parent_table", "parent_column_names"}) {
    fields.push_back(
        {std::string(column), column.ends_with("names") ? Type::list(TypeId::kVarchar) : TypeId::kVarchar});
  }
  return table_of(name, std::move(fields), rows, context);
}

constexpr BuiltinTable kTables[] = {
    {"range", 1, 3, series},
    {"generate_series", 1, 3, series},
    {"glob", 1, 1, glob},
    {"quern_columns", 0, 0, columns},
    {"quern_constraints", 0, 0, constraints},
    {"quern_functions", 0, 1, functions},
    {"quern_objects", 0, 0, objects},
    {"quern_optimizer_rules", 0, 0, optimizer_rules},
    {"quern_secrets", 0, 0, secrets},
    {"quern_settings", 0, 0, settings},
    {"quern_table_functions", 0, 0, table_functions},
};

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
        false AS internal, "catalog" = 'temp' AS temporary, num_rows AS estimated_size,
        (SELECT count(*) FROM quern_columns() c
         WHERE (c.table_catalog, c.table_schema, c.table_name) = (o."catalog", o.schema, o.name)) AS column_count, sql
        FROM quern_objects() o WHERE kind = 'table' ORDER BY 1, 2, 3)"},
    {"duckdb_views", R"(() AS TABLE SELECT "catalog" AS database_name, schema AS schema_name, name AS view_name,
        false AS internal, "catalog" = 'temp' AS temporary, sql FROM quern_objects() WHERE kind = 'view')"},
    {"duckdb_columns", R"(() AS TABLE SELECT table_catalog AS database_name, table_schema AS schema_name, table_name,
        column_name, ordinal_position AS column_index, false AS internal, column_default,
        is_nullable = 'YES' AS is_nullable, data_type, numeric_precision, numeric_scale FROM quern_columns())"},
    {"duckdb_secrets", "() AS TABLE FROM quern_secrets()"},
    {"pragma_version", "() AS TABLE SELECT version() AS library_version"},
    {"duckdb_settings", "() AS TABLE FROM quern_settings()"},
};

}  // namespace

std::span<const BuiltinTable> builtin_tables() { return kTables; }

TableSourcePtr make_builtin_table(const BuiltinTable& table, const TableFunctionArgs& args,
                                  const StatementContext& context) {
  if (!args.named.empty()) {
    fail(ErrorCode::kBinder, "{} has no parameter \"{}\"", table.name, args.named.begin()->first);
  }
  if (args.positional.size() < table.min_args || args.positional.size() > table.max_args) {
    fail(ErrorCode::kBinder, "{} takes {}{} arguments, not {}", table.name, table.min_args,
         table.max_args > table.min_args ? fmt::format(" to {}", table.max_args) : "", args.positional.size());
  }
  return table.make(std::string(table.name), args.positional, context);
}

sql::QueryPtr find_builtin_view(const sql::QualifiedName& name) {
  for (const auto& [view_name, query] : kViews) {
    if (equals_ignoring_case(view_name, (name.schema.empty() ? "pg_catalog" : name.schema) + '.' + name.name))
      return sql::parse_query(query);
  }
  return nullptr;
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
