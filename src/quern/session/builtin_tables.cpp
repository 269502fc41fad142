#include "quern/session/builtin_tables.h"

#include <algorithm>

#include "quern/expr/evaluator.h"
#include "quern/expr/function_pack.h"
#include "quern/formats/memory/series.h"
#include "quern/io/braces.h"
#include "quern/io/file_system.h"
#include "quern/session/secret_statements.h"
#include "quern/session/statement_catalog.h"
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

TableSourcePtr series(const std::string& name, Args args, const StatementCatalog& catalog) {
  const ExprFactory& factory = catalog.factory();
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
                        const StatementCatalog& catalog) {
  return MemoryTable::from_rows(name, std::move(fields), rows, catalog.factory().pool());
}

TableSourcePtr settings(const std::string& name, Args, const StatementCatalog& catalog) {
  ValueRows rows;
  for (const SettingValue& setting : read_settings(catalog.connection().settings, *catalog.connection().engine)) {
    rows.push_back({text(setting.name), text(setting.value.to_string()), text(setting.description)});
  }
  return table_of(name, {{"name", TypeId::kVarchar}, {"value", TypeId::kVarchar}, {"description", TypeId::kVarchar}},
                  rows, catalog);
}

TableSourcePtr variables(const std::string& name, Args, const StatementCatalog& catalog) {
  ValueRows rows;
  for (const auto& [variable, value] : catalog.connection().variables) {
    rows.push_back({text(variable), value.is_null() ? Value::null(TypeId::kVarchar) : text(value.to_string()),
                    text(value.type().to_string())});
  }
  return table_of(name, {{"name", TypeId::kVarchar}, {"value", TypeId::kVarchar}, {"type", TypeId::kVarchar}}, rows,
                  catalog);
}

TableSourcePtr secrets(const std::string& name, Args, const StatementCatalog& catalog) {
  ValueRows rows;
  for (const remote::S3SecretPtr& secret : secrets_of(*catalog.connection().engine).all()) {
    rows.push_back({text(secret->name), text("s3"), text(secret->option("provider")), texts_of(secret->scopes),
                    text(describe_secret(*secret))});
  }
  return table_of(name,
                  {{"name", TypeId::kVarchar},
                   {"type", TypeId::kVarchar},
                   {"provider", TypeId::kVarchar},
                   {"scope", Type::list(TypeId::kVarchar)},
                   {"secret_string", TypeId::kVarchar}},
                  rows, catalog);
}

TableSourcePtr glob(const std::string& name, Args args, const StatementCatalog& catalog) {
  if (args[0].type() != TypeId::kVarchar || args[0].is_null()) fail(ErrorCode::kBinder, "glob takes a VARCHAR pattern");
  ValueRows rows;
  const auto match = [&](const std::string& pattern) { return catalog.connection().engine->files->glob(pattern); };
  for (const std::string& path : match_with_braces(args[0].bytes(), match)) rows.push_back({text(path)});
  return table_of(name, {{"file", TypeId::kVarchar}}, rows, catalog);
}

TableSourcePtr optimizer_rules(const std::string& name, Args, const StatementCatalog& catalog) {
  ValueRows rows;
  for (const std::string_view rule : optimizer_rule_names(catalog.connection().settings.optimizer))
    rows.push_back({text(rule)});
  return table_of(name, {{"name", TypeId::kVarchar}}, rows, catalog);
}

TableSourcePtr functions(const std::string& name, Args args, const StatementCatalog& catalog) {
  constexpr std::string_view kKindNames[] = {"scalar", "aggregate", "window"};
  const Type texts = Type::list(TypeId::kVarchar);
  ValueRows rows;
  const FunctionRegistry& builtins = catalog.factory().registry();
  const Dialect dialect = args.empty() ? catalog.connection().settings.dialect : dialect_named(args[0].to_string());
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
  return table_of(name, std::move(fields), rows, catalog);
}

TableSourcePtr table_functions(const std::string& name, Args, const StatementCatalog& catalog) {
  ValueRows rows;
  for (const std::string& function : catalog.table_function_names()) rows.push_back({text(function)});
  return table_of(name, {{"name", TypeId::kVarchar}}, rows, catalog);
}

void for_each_entry(const StatementCatalog& catalog,
                    const std::function<void(const Value& catalog_name, const CatalogEntry&)>& visit) {
  for (const CatalogEntryPtr& entry : catalog.catalogs().entries())
    visit(text(entry->is_temporary() ? "temp" : "memory"), *entry);
}

Value schema_name(const CatalogEntry& entry) { return text(entry.is_temporary() ? kMainSchema : entry.schema); }

TableSourcePtr objects(const std::string& name, Args, const StatementCatalog& catalog) {
  ValueRows rows;
  for_each_entry(catalog, [&](const Value& catalog_name, const CatalogEntry& entry) {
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
                  rows, catalog);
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

/// In digits for a decimal, and in bits for any other number.
int precision_of(const Type& type) {
  if (type == TypeId::kDecimal) return type.precision();
  if (type.is_integer()) return 8 * static_cast<int>(storage_width(type.storage()));
  return type == TypeId::kFloat ? 24 : 53;
}

TableSourcePtr columns(const std::string& name, Args, const StatementCatalog& catalog) {
  ValueRows rows;
  for_each_entry(catalog, [&](const Value& catalog_name, const CatalogEntry& entry) {
    const std::vector<Field>& fields = entry.table.rows ? entry.table.rows->fields() : entry.fields;
    for (size_t i = 0; i < fields.size(); ++i) {
      const ColumnRules rules = entry.table.rows ? entry.table.columns[i] : ColumnRules{};
      const Type& type = fields[i].type;
      const auto of_number = [&](int number) {
        return type.is_numeric() ? Value::integer(number) : Value::null(TypeId::kInteger);
      };
      rows.push_back({catalog_name, text(entry.name), text(fields[i].name), Value::integer(static_cast<int32_t>(i + 1)),
                      rules.default_value ? text(sql::to_text(*rules.default_value)) : Value::null(TypeId::kVarchar),
                      text(rules.not_null ? "NO" : "YES"), text(type.to_string()), of_number(precision_of(type)),
                      of_number(type == TypeId::kDecimal ? type.scale() : 0), key_role(entry.table, i),
                      schema_name(entry)});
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
                  rows, catalog);
}

TableSourcePtr constraints(const std::string& name, Args, const StatementCatalog& catalog) {
  using Kind = sql::Constraint::Kind;
  ValueRows rows;
  for_each_entry(catalog, [&](const Value& catalog_name, const CatalogEntry& entry) {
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
          constraint.kind == Kind::kForeignKey ? catalog.find(EntryKind::kTable, constraint.parent) : nullptr;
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
  return table_of(name, std::move(fields), rows, catalog);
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
    {"quern_variables", 0, 0, variables},
};

}  // namespace

std::span<const BuiltinTable> builtin_tables() { return kTables; }

TableSourcePtr make_builtin_table(const BuiltinTable& table, const TableFunctionArgs& args,
                                  const StatementCatalog& catalog) {
  if (!args.named.empty()) {
    fail(ErrorCode::kBinder, "{} has no parameter \"{}\"", table.name, args.named.begin()->first);
  }
  if (args.positional.size() < table.min_args || args.positional.size() > table.max_args) {
    fail(ErrorCode::kBinder, "{} takes {}{} arguments, not {}", table.name, table.min_args,
         table.max_args > table.min_args ? fmt::format(" to {}", table.max_args) : "", args.positional.size());
  }
  return table.make(std::string(table.name), args.positional, catalog);
}

}  // namespace quern
