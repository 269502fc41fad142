#include "quern/session/statement_catalog.h"

#include <bit>

#include "quern/base/hash.h"
#include "quern/base/text.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/source_origin.h"
#include "quern/session/builtin_tables.h"
#include "quern/session/builtin_views.h"
#include "quern/session/host.h"
#include "quern/session/seeded_random.h"
#include "quern/sql/to_text.h"

namespace quern {
namespace {

/// The schema of the sources that refer_to() names. No SQL text can spell it, since it is not UTF-8.
constexpr std::string_view kReferredSchema = "\xFF";

}  // namespace

bool is_built_in_schema(std::string_view name) {
  const std::string schema = ascii_lower(name);
  return schema == kMainSchema || schema == kTemporarySchema || schema == "memory" || schema == "public" ||
         schema == "information_schema";
}

StatementCatalog::StatementCatalog(ConnectionState& connection, const HostFunctions& host_functions,
                                   const ExprFactory& factory, ColumnIds& ids, TableLookup lookup)
    : connection_(connection),
      host_functions_(host_functions),
      factory_(factory),
      ids_(ids),
      catalogs_(connection.catalogs()),
      lookup_(std::move(lookup)) {}

std::string StatementCatalog::find_schema(std::string_view name) const {
  if (equals_ignoring_case(name, kTemporarySchema)) return std::string(kTemporarySchema);
  if (is_built_in_schema(name)) return equals_ignoring_case(name, "information_schema") ? "" : std::string(kMainSchema);
  const CatalogEntryPtr entry = catalogs_.shared.find(EntryKind::kSchema, kMainSchema, name);
  return entry ? entry->name : "";
}

std::string StatementCatalog::schema_for(const sql::QualifiedName& name) const {
  for (const std::string& written : name.schema.empty() ? connection_.search_path : sql::Names{name.schema}) {
    if (std::string schema = find_schema(written); !schema.empty()) return schema;
  }
  if (name.schema.empty()) return std::string(kMainSchema);
  throw Error(ErrorCode::kCatalog, fmt::format("schema \"{}\" does not exist", name.schema), name.offset);
}

CatalogEntryPtr StatementCatalog::find(EntryKind kind, const sql::QualifiedName& name) const {
  const auto find_in = [&](std::string_view schema) {
    if (schema != kTemporarySchema) return catalogs_.shared.find(kind, schema, name.name);
    const CatalogEntryPtr entry = catalogs_.temporary.find(kind, schema, name.name);
    return entry ? entry : catalogs_.registered.find(kind, schema, name.name);
  };
  if (name.schema.empty() || equals_ignoring_case(name.schema, kMainSchema)) {
    if (CatalogEntryPtr entry = find_in(kTemporarySchema)) return entry;
  }
  if (!name.schema.empty()) return find_in(find_schema(name.schema));
  for (const std::string& schema : connection_.search_path) {
    if (CatalogEntryPtr entry = find_in(find_schema(schema))) return entry;
  }
  return find_in(kMainSchema);
}

void StatementCatalog::erase(const CatalogEntry& entry) {
  catalogs_.holding(entry).erase(entry);
  if (!entry.host_table) return;
  catalogs_.registered.erase(entry);
  connection_.registered->tables.change([&](Catalog& tables) { tables.erase(entry); });
}

CatalogEntryPtr StatementCatalog::require(EntryKind kind, const sql::QualifiedName& name) const {
  CatalogEntryPtr entry = find(kind, name);
  if (entry && entry->kind == kind) return entry;
  throw Error(ErrorCode::kCatalog,
              entry ? fmt::format("\"{}\" is a {}, not a {}", name.name, kind_name(entry->kind), kind_name(kind))
                    : fmt::format("{} \"{}\" does not exist.{}", kind_name(kind), name.name,
                                  did_you_mean(name.name, names_of(kind))),
              name.offset);
}

sql::TableRefPtr StatementCatalog::refer_to(TableSourcePtr source, std::string alias, std::string schema) {
  const sql::QualifiedName name{std::to_string(referred_sources_.size()), std::string(kReferredSchema)};
  referred_sources_.emplace_back(std::move(source), std::move(schema));
  return std::make_shared<const sql::TableRef>(
      sql::TableRef{.source = sql::NamedTable{name}, .alias = std::move(alias)});
}

const std::pair<TableSourcePtr, std::string>* StatementCatalog::find_referred(const sql::QualifiedName& name) const {
  if (name.schema != kReferredSchema) return nullptr;
  const size_t position = std::strtoul(name.name.c_str(), nullptr, 10);
  return position < referred_sources_.size() ? &referred_sources_[position] : nullptr;
}

TableSourcePtr StatementCatalog::find_table(const sql::QualifiedName& name) const {
  if (const auto* referred = find_referred(name)) return referred->first;
  const CatalogEntryPtr entry = find(EntryKind::kTable, name);
  return entry ? entry->table.rows : nullptr;
}

sql::QueryPtr StatementCatalog::find_view(const sql::QualifiedName& name) const {
  if (const CatalogEntryPtr entry = find(EntryKind::kView, name)) return entry->view;
  const std::string schema = find_schema(name.schema);
  return find_builtin_view(schema == kMainSchema || schema == kTemporarySchema ? sql::QualifiedName{name.name} : name);
}

std::vector<ColumnDeclaration> StatementCatalog::find_declarations(const sql::QualifiedName& name) const {
  const CatalogEntryPtr entry = find(EntryKind::kTable, name);
  if (!entry) return {};
  std::vector<ColumnDeclaration> declarations;
  for (const ColumnRules& rules : entry->table.columns) {
    const sql::ExprPtr& value = rules.formula ? rules.formula : rules.default_value;
    declarations.push_back({rules.not_null, "", value ? sql::to_text(*value) : ""});
  }
  for (const UniqueKey& key : entry->table.keys) {
    for (const size_t field : key.fields) {
      if (key.is_primary || declarations[field].key.empty()) declarations[field].key = key.is_primary ? "PRI" : "UNI";
    }
  }
  return declarations;
}

HostTable StatementCatalog::find_host_table(const sql::QualifiedName& name) const {
  if (const CatalogEntryPtr entry = find(EntryKind::kView, name))
    return entry->host_table ? *entry->host_table : HostTable{};
  return lookup_ && name.schema.empty() ? lookup_(name.name) : HostTable{};
}

TableSourcePtr StatementCatalog::find_source(const SourceOrigin& origin) const {
  if (origin.function.empty()) {
    const sql::QualifiedName name{origin.table, origin.schema};
    const TableSourcePtr table = find_table(name);
    return table ? table : find_host_table(name).source;
  }
  const TableFunction function = find_table_function(origin.function);
  TableFunctionArgs args = origin.args;
  args.parse_type = bind_type_of_file_column;
  return function ? function(args) : nullptr;
}

PlanPtr StatementCatalog::bind_host_table(const sql::QualifiedName& name,
                                          const std::function<PlanPtr(const HostedQuery&)>& bind) const {
  const HostTable table = find_host_table(name);
  if (table.source) {
    findings_.reads_host_source = true;
    return make_scan(table.source, ids_, {.table = name.name, .schema = name.schema});
  }
  if (!table.query) return nullptr;
  Parameters parameters;
  for (const auto& [key, value] : table.query->parameters) parameters[ascii_lower(key)] = value;
  const sql::Query& query = *std::get<sql::QueryStatement>(table.query->statement.syntax().body).query;
  TableLookup outer = std::exchange(lookup_, table.query->lookup);
  try {
    PlanPtr plan = bind({query, parameters, table.is_unnamed});
    lookup_ = std::move(outer);
    return plan;
  } catch (...) {
    lookup_ = std::move(outer);
    throw;
  }
}

TableSourcePtr StatementCatalog::open_files(const std::string& function, TableFunctionArgs args) const {
  args.rows_wanted = rows_wanted_;
  return findings_.files.open_once(function, args, connection_.engine->file_functions.at(function));
}

PlanPtr StatementCatalog::bind_files(const std::string& path) const {
  const char* function = FileReaders::function_for(path);
  if (function == nullptr) return nullptr;
  const TableFunctionArgs args{.positional = {Value::varchar(path)}, .eval = factory_.options()};
  return make_scan(open_files(function, args), ids_, {.function = function, .args = args});
}

std::shared_ptr<const sql::Macro> StatementCatalog::find_macro(const std::string& name) const {
  const CatalogEntryPtr entry = find(EntryKind::kMacro, {name});
  return entry ? entry->macro : find_builtin_macro(name);
}

TableFunction StatementCatalog::find_table_function(const std::string& name) const {
  if (const auto found = host_functions_.by_name.find(name); found != host_functions_.by_name.end()) {
    if (const auto* function = std::get_if<TableFunction>(&found->second->binder)) return *function;
  }
  const auto& file_functions = connection_.engine->file_functions;
  if (const auto found = file_functions.find(name); found != file_functions.end()) {
    return [this, found](const TableFunctionArgs& args) { return open_files(found->first, args); };
  }
  for (const BuiltinTable& table : builtin_tables()) {
    if (table.name != name) continue;
    return [this, &table](const TableFunctionArgs& args) { return make_builtin_table(table, args, *this); };
  }
  return nullptr;
}

std::string StatementCatalog::schema_of(const sql::QualifiedName& name) const {
  if (const auto* referred = find_referred(name)) return referred->second;
  const CatalogEntryPtr entry = find(EntryKind::kTable, name);
  return entry ? entry->schema : name.schema;
}

std::optional<Type> StatementCatalog::find_type(const std::string& name) const {
  const CatalogEntryPtr entry = find(EntryKind::kType, {name});
  if (entry) return entry->type;
  for (const Type& type : factory_.registry().types()) {
    if (equals_ignoring_case(type.to_string(), name)) return type;
  }
  return std::nullopt;
}

Value StatementCatalog::variable(const std::string& name) const {
  const auto found = connection_.variables.find(ascii_lower(name));
  return found == connection_.variables.end() ? Value() : found->second;
}

ExprPtr StatementCatalog::bind_sequence(const sql::QualifiedName& name, bool advances) const {
  const CatalogEntryPtr entry = require(EntryKind::kSequence, name);
  return make_sequence_call(entry->sequence, entry->schema + '.' + entry->name, advances);
}

void StatementCatalog::set_seed(double seed) const {
  connection_.next_seed = hash_word(std::bit_cast<uint64_t>(seed + 2));  // Without a sign on zero.
}

ExprPtr StatementCatalog::seeded_random() const {
  if (!connection_.next_seed) return nullptr;
  findings_.draws_seeded_numbers = true;
  return make_seeded_random(static_cast<int64_t>(hash_word(++*connection_.next_seed)));
}

Value StatementCatalog::setting(const std::string& name) const {
  return read_setting(name, connection_.settings, *connection_.engine);
}

std::vector<std::string> StatementCatalog::table_function_names() const {
  std::vector<std::string> names = {"unnest"};  // The binder's own.
  for (const auto& [name, function] : connection_.engine->file_functions) names.push_back(name);
  for (const BuiltinTable& table : builtin_tables()) names.emplace_back(table.name);
  for (const auto& [name, function] : host_functions_.by_name) {
    if (std::holds_alternative<TableFunction>(function->binder)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> StatementCatalog::names_of(EntryKind kind) const {
  std::vector<std::string> names;
  for (const CatalogEntryPtr& entry : catalogs_.entries()) {
    const bool is_in_sight = find(kind, {entry->name}) == entry;
    if (share_names(entry->kind, kind)) names.push_back(is_in_sight ? entry->name : entry->schema + '.' + entry->name);
  }
  return names;
}

}  // namespace quern
