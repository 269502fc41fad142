// sql/bind/select_list.h: the items of a SELECT, with their stars spelled out.
//
// An item is bound once, when it is first needed, so that any clause can refer to it by alias or position.
#pragma once

#include "quern/sql/bind/expression_binder.h"

namespace quern::binding {

class SelectList {
 public:
  /// The items will be bound by `binder`.
  explicit SelectList(ExpressionBinder binder) : binder_(std::move(binder)) {}

  /// `item` must outlive the list.
  void add(const sql::NamedExpr& item);

  size_t size() const { return items_.size(); }
  const std::string& name(size_t position) const { return items_[position].name; }
  ExprPtr value(size_t position);
  void replace(size_t position, ExprPtr value) { items_[position].value = std::move(value); }
  /// The value, for use in another expression.
  ExprPtr reference(size_t position);

  /// The last item with this alias, other than those that are being bound.
  std::optional<size_t> find_alias(std::string_view name) const;
  /// The item that a key of ORDER BY or DISTINCT ON names, by alias, column name or position.
  std::optional<size_t> find_output(const sql::Expr& key, std::string_view clause);
  /// The item that a key names if it is a number.
  std::optional<size_t> find_position(const sql::Expr& key, std::string_view clause) const;
  std::vector<std::string> aliases() const;

 private:
  struct Item {
    std::string name;
    bool has_alias = false;
    sql::ExprPtr syntax;
    StarColumn expanded;  // What a star or COLUMNS(...) in `syntax` stands for.
    ExprPtr value;
    bool is_binding = false;
  };

  void push(Item item);

  ExpressionBinder binder_;
  std::vector<Item> items_;
  std::unordered_map<std::string, std::vector<size_t>> by_name_;
};

}  // namespace quern::binding
