#include "quern/expr/eval/program.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace quern::eval {
namespace {

/// Costs count passes of a SIMD loop over the rows.
constexpr size_t kCostly = 12;

/// The arguments whose values are needed. The kernel of IN takes its list, which is constant, from the expression.
std::span<const ExprPtr> evaluated_args(const Expr& expr) {
  return std::span(expr.args).first(expr.role() == Role::kIn ? 1 : expr.args.size());
}

bool fits_lanes(const Type& type) { return type.storage() < Storage::kInterval; }

size_t cost_of_call(const Expr& call) {
  const bool has_lanes = fits_lanes(call.type) && !call.args.empty() && fits_lanes(call.args.front()->type);
  switch (call.role()) {
    case Role::kOther:
    case Role::kLike:
    case Role::kPeriod:
    case Role::kField:
      return kCostly;
    case Role::kNot:
    case Role::kIsNull:
    case Role::kIsNotNull:
      return 1;
    case Role::kIn:
      return call.args.size();
    case Role::kEqual:
    case Role::kNotEqual:
    case Role::kStartsWith:
      return has_lanes ? 1 : call.args[1]->is_constant() && !call.args[0]->type.is_nested() ? 3 : kCostly;
    case Role::kCast:
    case Role::kTryCast:
      return has_lanes && !call.function->can_fail ? 1 : kCostly;
    default:
      return has_lanes ? 1 : kCostly;
  }
}

/// One distinct subexpression.
struct Part {
  const Expr* expr = nullptr;
  std::vector<Part*> args;
  size_t num_uses = 0;
  size_t cost = 0;                    // At most kCostly.
  const Part* only_column = nullptr;  // If it reads exactly one.
  bool reads_many = false;
  Node* node = nullptr;
  Node* memoized = nullptr;
};

class Compiler {
 public:
  Compiler(const Schema& input, const EvalOptions& options, std::vector<NodePtr>& nodes)
      : options_(options), nodes_(nodes) {
    for (size_t i = 0; i < input.size(); ++i) positions_.emplace(input[i].id, i);
  }

  /// All uses must be added before any node is made.
  Part* add_use(const Expr& expr) {
    Part*& part = by_address_[&expr];
    if (part == nullptr) part = find_equal(expr);
    if (part == nullptr) part = add_part(expr);
    ++part->num_uses;
    return part;
  }

  /// The part's node, behind a dictionary memo if it can have one.
  Node* memoized_node(Part& part) {
    if (!can_memoize(part)) return node(part);
    if (part.memoized == nullptr) {
      part.memoized = own(make_dictionary_node(*node(part), slot_of(*part.only_column->expr)), part);
    }
    return part.memoized;
  }

  ColumnSlot slot_of(const Expr& column) const {
    const auto found = positions_.find(column.column.id);
    if (found != positions_.end()) return {column.column.id, found->second};
    QUERN_CHECK(parameters_.contains(column.column.id));
    return {column.column.id};
  }

 private:
  /// Two calls of a volatile function are never equal, unless they are one expression.
  Part* find_equal(const Expr& expr) const {
    if (expr.is_volatile) return nullptr;
    const auto [first, last] = by_hash_.equal_range(expr.hash);
    const auto found =
        std::find_if(first, last, [&](const auto& entry) { return same_expr(*entry.second->expr, expr); });
    return found == last ? nullptr : found->second;
  }

  Part* add_part(const Expr& expr) {
    Part& part = parts_.emplace_back(Part{&expr});
    for (const Column& parameter : expr.parameters) parameters_.insert(parameter.id);
    if (expr.is_column()) part.only_column = &part;
    part.cost = expr.kind == ExprKind::kCall ? cost_of_call(expr) : expr.args.size() / 2;
    part.reads_many = expr.kind == ExprKind::kLambda;
    for (const ExprPtr& arg_expr : evaluated_args(expr)) {
      Part* arg = part.args.emplace_back(add_use(*arg_expr));
      part.cost += arg->cost;
      if (part.only_column == nullptr) part.only_column = arg->only_column;
      part.reads_many |= arg->reads_many || (arg->only_column != nullptr && arg->only_column != part.only_column);
    }
    part.cost = std::min(part.cost, kCostly);
    by_hash_.emplace(expr.hash, &part);
    return &part;
  }

  static bool can_memoize(const Part& part) {
    return part.only_column != nullptr && !part.reads_many && !part.expr->is_column() && !part.expr->is_volatile;
  }

  static bool is_worth_sharing(const Part& part) {
    if (part.num_uses < 2 || part.expr->is_column() || part.expr->is_constant()) return false;
    return part.cost == kCostly || part.expr->type != TypeId::kBoolean;  // A cheap test is quicker as a bitmap.
  }

  Node* own(NodePtr node, const Part& part) {
    node->is_cheap = part.cost < kCostly;
    return nodes_.emplace_back(std::move(node)).get();
  }

  Node* node(Part& part) {
    if (part.node != nullptr) return part.node;
    std::vector<Node*> args;
    for (Part* arg : part.args) args.push_back(can_memoize(part) ? node(*arg) : memoized_node(*arg));
    if (part.expr->kind == ExprKind::kLambda) return part.node = args.front();
    part.node = own(make_node(*part.expr, args), part);
    if (is_worth_sharing(part)) part.node = own(make_shared_node(*part.node), part);
    return part.node;
  }

  NodePtr make_node(const Expr& expr, const std::vector<Node*>& args) const {
    switch (expr.kind) {
      case ExprKind::kColumn:
        return make_column_node(slot_of(expr));
      case ExprKind::kConstant:
        return make_constant_node(expr.value);
      case ExprKind::kCall:
        if (expr.role() == Role::kNot) return make_not_node(*args.front(), make_call_node(expr, args, options_));
        return make_call_node(expr, args, options_);
      case ExprKind::kAnd:
      case ExprKind::kOr:
        return make_logic_node(expr.kind, args);
      case ExprKind::kCase:
        return make_case_node(expr.type, args);
      case ExprKind::kCoalesce:
        return make_coalesce_node(expr.type, args);
      case ExprKind::kTry:
        return make_try_node(*args.front());
      case ExprKind::kLambda:
        break;
    }
    QUERN_UNREACHABLE();
  }

  const EvalOptions& options_;
  std::vector<NodePtr>& nodes_;
  std::unordered_map<ColumnId, size_t> positions_;
  ColumnSet parameters_;
  std::deque<Part> parts_;
  std::unordered_map<const Expr*, Part*> by_address_;
  std::unordered_multimap<uint64_t, Part*> by_hash_;
};

}  // namespace

Program::Program(std::vector<ExprPtr> exprs, const Schema& input, EvalOptions options, MemoryPool& pool)
    : exprs_(std::move(exprs)), options_(std::move(options)), pool_(&pool) {
  Compiler compiler(input, options_, nodes_);
  std::vector<Part*> parts;
  for (const ExprPtr& expr : exprs_) parts.push_back(compiler.add_use(*expr));
  for (Part* part : parts) {
    const Expr& expr = *part->expr;
    roots_.push_back({&expr, compiler.memoized_node(*part), expr.is_column() ? compiler.slot_of(expr).position : 0});
  }
}

}  // namespace quern::eval
