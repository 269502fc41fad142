// Any query must give a valid plan or an Error that blames the text. Nothing is run, and no file can be named: the
// tables, views and macros are those that the script creates before the query.
#include <map>

#include "checks.h"
#include "quern/expr/function_registry.h"
#include "quern/functions/builtins.h"
#include "quern/optimizer/optimizer.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/validate.h"
#include "quern/sql/binder.h"
#include "quern/sql/parser.h"

namespace quern {
namespace {

constexpr std::string_view kRange = "CREATE MACRO range(a, b := 0, c := 1) AS TABLE FROM (VALUES (a), (b)) t(range)";

class ScriptCatalog final : public SqlCatalog {
 public:
  explicit ScriptCatalog(ColumnIds& ids) : ids_(ids) {}

  void create(const sql::Statement& statement) {
    if (const auto* view = std::get_if<sql::CreateView>(&statement.body)) views_[view->info.name.name] = view->query;
    if (const auto* macro = std::get_if<sql::CreateMacro>(&statement.body))
      macros_[macro->info.name.name] = macro->macro;
    if (const auto* table = std::get_if<sql::CreateTable>(&statement.body)) {
      views_[table->info.name.name] = table->query;
      if (!table->columns.empty()) tables_[table->info.name.name] = table;
    }
  }

  TableSourcePtr find_table(const sql::QualifiedName&) const override { return nullptr; }
  sql::QueryPtr find_view(const sql::QualifiedName& name) const override { return find(views_, name.name); }
  std::shared_ptr<const sql::Macro> find_macro(const std::string& name) const override { return find(macros_, name); }
  PlanPtr bind_files(const std::string&) const override { return nullptr; }
  TableFunction find_table_function(const std::string&) const override { return {}; }
  std::vector<std::string> table_names() const override { return {}; }
  std::vector<std::string> table_function_names() const override { return {}; }

  /// Two rows of NULLs, since the optimizer makes short work of fewer.
  PlanPtr bind_host_table(const sql::QualifiedName& name,
                          const std::function<PlanPtr(const HostedQuery&)>&) const override {
    const sql::CreateTable* table = find(tables_, name.name);
    if (table == nullptr) return nullptr;
    Schema columns;
    std::vector<ExprPtr> row;
    for (const sql::ColumnDefinition& column : table->columns) {
      const Type type = column.formula ? TypeId::kInteger : bind_type(column.type);
      columns.push_back(ids_.make(type, column.name));
      row.push_back(make_constant(Value::null(type)));
    }
    return make_values(std::move(columns), {row, row});
  }

 private:
  template <typename T>
  static T find(const std::map<std::string, T>& named, const std::string& name) {
    return named.contains(name) ? named.at(name) : nullptr;
  }

  ColumnIds& ids_;
  std::map<std::string, sql::QueryPtr> views_;
  std::map<std::string, const sql::CreateTable*> tables_;
  std::map<std::string, std::shared_ptr<const sql::Macro>> macros_;
};

ValueRows refuse_to_run(const PlanPtr&) { fail(ErrorCode::kNotSupported, "nothing is run"); }

void plan_queries(std::string_view text) {
  static FunctionRegistry functions;
  if (functions.find("+") == nullptr) register_builtins(functions);
  static const sql::StatementPtr kRangeMacro = sql::parse_statements(kRange).front();
  const MemoryPoolPtr pool = MemoryPool::make_root(4 << 20);
  const ExprFactory factory(functions, {}, *pool);
  const std::vector<sql::StatementPtr> statements = sql::parse_statements(text);
  ColumnIds ids;
  ScriptCatalog catalog(ids);
  catalog.create(*kRangeMacro);
  for (const sql::StatementPtr& statement : statements) {
    catalog.create(*statement);
    if (const auto* query = std::get_if<sql::QueryStatement>(&statement->body)) {
      const BindContext context{.catalog = catalog, .factory = factory, .ids = ids, .run = refuse_to_run};
      validate(*optimize(bind_query(*query->query, context).plan, ids, factory));
    }
  }
}

}  // namespace
}  // namespace quern

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  quern::fuzzing::attempt([&] { quern::plan_queries({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
