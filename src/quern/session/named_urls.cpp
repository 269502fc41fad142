#include "quern/session/named_urls.h"

#include <set>
#include <utility>
#include <variant>

#include "quern/formats/files.h"
#include "quern/io/access_rules.h"
#include "quern/session/statement_catalog.h"

namespace quern {
namespace {

class UrlFinder {
 public:
  explicit UrlFinder(const StatementCatalog& catalog) : catalog_(catalog) {}

  std::vector<std::string> find(const sql::Query& query) {
    for (add(&query); !pending_.empty();) {
      const Node node = pending_.back();
      pending_.pop_back();
      std::visit([this](const auto* each) { visit(*each); }, node);
    }
    return std::move(urls_);
  }

 private:
  using Node = std::variant<const sql::Query*, const sql::TableRef*, const sql::Expr*>;

  void add(const sql::Query* query) {
    if (query != nullptr) pending_.emplace_back(query);
  }
  void add(const sql::TableRefPtr& table) {
    if (table) pending_.emplace_back(table.get());
  }
  /// The parser may use one expression in several places.
  void add(const sql::ExprPtr& expr) {
    if (expr && (expr->query || !expr->args.empty()) && (expr.use_count() == 1 || seen_.insert(expr.get()).second))
      pending_.emplace_back(expr.get());
  }

  void visit(const sql::Query& query) {
    for (const sql::CommonTable& table : query.with) add(table.query.get());
    if (const auto* select = std::get_if<sql::Select>(&query.body)) {
      add(select->from);
      add(select->where);
      add(select->having);
      for (const sql::NamedExpr& item : select->items) add(item.expr);
    } else if (const auto* operation = std::get_if<sql::SetOperation>(&query.body)) {
      for (const sql::QueryPtr& input : operation->inputs) add(input.get());
    }
  }

  void visit(const sql::Expr& expr) {
    add(expr.query.get());
    for (const sql::ExprPtr& argument : expr.args) add(argument);
  }

  void visit(const sql::TableRef& table) {
    if (const auto* named = std::get_if<sql::NamedTable>(&table.source)) {
      visit(named->name);
    } else if (const auto* function = std::get_if<sql::FunctionTable>(&table.source)) {
      const sql::Expr& call = *function->call;
      if (!call.args.empty() && call.args.front()->kind == sql::ExprKind::kString && is_url(call.args.front()->text) &&
          catalog_.connection().engine->file_functions.contains(call.text))
        urls_.push_back(call.args.front()->text);
    } else if (const auto* subquery = std::get_if<sql::SubqueryTable>(&table.source)) {
      add(subquery->query.get());
    } else if (const auto* join = std::get_if<sql::JoinedTable>(&table.source)) {
      add(join->left);
      add(join->right);
    }
  }

  void visit(const sql::QualifiedName& name) {
    if (const CatalogEntryPtr entry = catalog_.find(EntryKind::kView, name)) {
      if (entry->view && seen_.insert(entry->view.get()).second) add(entry->view.get());
    } else if (is_url(name.name) && FileReaders::function_for(name.name) != nullptr) {
      urls_.push_back(name.name);
    }
  }

  const StatementCatalog& catalog_;
  std::vector<Node> pending_;
  std::set<const void*> seen_;
  std::vector<std::string> urls_;
};

}  // namespace

std::vector<std::string> named_urls(const sql::Query& query, const StatementCatalog& catalog) {
  return UrlFinder(catalog).find(query);
}

}  // namespace quern
