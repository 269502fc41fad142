// Runs a function's kernel over the values of its arguments.
#include <algorithm>

#include "quern/expr/eval/node.h"
#include "quern/expr/null_rows.h"
#include "quern/expr/scalar_kernel.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern::eval {
namespace {

class BoundLambda final : public Lambda {
 public:
  BoundLambda(const Expr& lambda, Node& body, Frame& frame, RowErrors& errors)
      : lambda_(lambda), body_(body), frame_(frame), errors_(errors) {}

  VectorPtr call(std::span<const VectorPtr> parameters, Rows owners) override {
    if (owners.empty()) return make_vector(lambda_.type, {}, frame_.pool());
    Frame inputs(frame_, owners);
    for (size_t i = 0; i < lambda_.parameters.size(); ++i) inputs.bind(lambda_.parameters[i].id, parameters[i]);
    RowErrors own(errors_.keeps_messages());
    VectorPtr values = body_.evaluate(inputs, own);
    errors_.merge(own, owners);
    return values;
  }

 private:
  const Expr& lambda_;
  Node& body_;
  Frame& frame_;
  RowErrors& errors_;
};

class CallNode final : public Node {
 public:
  CallNode(const Expr& call, std::vector<Node*> args, const EvalOptions& options)
      : call_(call), args_(std::move(args)), options_(options) {
    for (size_t i = 0; i < args_.size(); ++i) has_lambdas_ |= is_lambda(i);
  }

  VectorPtr evaluate(Frame& frame, RowErrors& errors) override {
    const Arguments args = evaluate_arguments(frame, errors);
    return is_same_for_all_rows(args) ? apply_once(frame, args, errors) : apply(frame, args, errors);
  }

  void test(Frame& frame, bool wanted, uint64_t* passed, RowErrors& errors) override {
    if (call_.function->can_fail || has_lambdas_) return Node::test(frame, wanted, passed, errors);
    const Arguments args = evaluate_arguments(frame, errors);
    if (is_same_for_all_rows(args)) return find_booleans(apply_once(frame, args, errors), wanted, passed, frame.pool());
    kernel().test({call_, frame.size(), args, frame.pool(), errors}, wanted, passed);
  }

 private:
  using Arguments = std::vector<VectorPtr>;

  bool is_lambda(size_t position) const { return call_.args[position]->kind == ExprKind::kLambda; }

  /// Made on first use, so that a bad constant argument is an error only of rows that reach the call.
  ScalarKernel& kernel() {
    if (!kernel_) kernel_ = call_.function->make_kernel(call_, options_);
    return *kernel_;
  }

  Arguments evaluate_arguments(Frame& frame, RowErrors& errors) {
    Arguments args(args_.size());
    for (size_t i = 0; i < args_.size(); ++i) {
      if (!is_lambda(i)) args[i] = args_[i]->evaluate(frame, errors);
    }
    return args;
  }

  bool is_same_for_all_rows(const Arguments& args) const {
    return !call_.function->is_volatile && !has_lambdas_ &&
           std::all_of(args.begin(), args.end(), [](const VectorPtr& arg) { return arg->is_constant(); });
  }

  VectorPtr apply_once(Frame& frame, const Arguments& args, RowErrors& errors) {
    if (frame.size() == 1) return Vector::constant(flatten(apply(frame, args, errors), frame.pool()), 1);
    RowErrors own(errors.keeps_messages());
    const VectorPtr value = apply_to_row(frame, args, 0, own);
    for (size_t row = 0; !own.empty() && row < frame.size(); ++row) errors.add(row, own.entries().front());
    return Vector::constant(flatten(value, frame.pool()), frame.size());
  }

  VectorPtr apply_to_row(Frame& frame, const Arguments& args, uint32_t row, RowErrors& errors) {
    Frame single(frame, Rows(&row, 1));
    Arguments values(args.size());
    for (size_t i = 0; i < args.size(); ++i) {
      if (args[i]) values[i] = take(args[i], Rows(&row, 1), frame.pool());
    }
    return apply(single, values, errors);
  }

  VectorPtr apply(Frame& frame, const Arguments& args, RowErrors& errors) {
    RowErrors own(errors.keeps_messages());
    try {
      const VectorPtr values = run_kernel(frame, args, own);
      errors.merge(own);
      return null_failed_rows(values, own, frame.pool());
    } catch (const Error& error) {
      if (!is_row_error(error.code())) throw;
      if (frame.size() == 1 || !kernel_) return fail_all_rows(frame, error, errors);
    }
    return apply_row_by_row(frame, args, errors);
  }

  VectorPtr fail_all_rows(const Frame& frame, const Error& error, RowErrors& errors) const {
    for (size_t row = 0; row < frame.size(); ++row) errors.add(row, error.code(), [&] { return error.message(); });
    return all_null(call_.type, frame.size(), frame.pool());
  }

  VectorPtr apply_row_by_row(Frame& frame, const Arguments& args, RowErrors& errors) {
    VectorBuilder values(call_.type, frame.pool(), frame.size());
    for (uint32_t row = 0; row < frame.size(); ++row) {
      RowErrors own(errors.keeps_messages());
      values.append(apply_to_row(frame, args, row, own));
      errors.merge(own, Rows(&row, 1));
    }
    return values.finish();
  }

  VectorPtr run_kernel(Frame& frame, const Arguments& args, RowErrors& errors) {
    std::vector<BoundLambda> bound;
    std::vector<Lambda*> lambdas;
    if (has_lambdas_) {
      bound.reserve(args_.size());
      for (size_t i = 0; i < args_.size(); ++i) {
        lambdas.push_back(is_lambda(i) ? &bound.emplace_back(*call_.args[i], *args_[i], frame, errors) : nullptr);
      }
    }
    VectorPtr values = kernel().apply({call_, frame.size(), args, frame.pool(), errors, lambdas});
    QUERN_CHECK(values->size() == frame.size() && values->type().storage() == call_.type.storage());
    return values;
  }

  const Expr& call_;
  std::vector<Node*> args_;
  const EvalOptions& options_;
  std::unique_ptr<ScalarKernel> kernel_;
  bool has_lambdas_ = false;
};

}  // namespace

NodePtr make_call_node(const Expr& call, std::vector<Node*> args, const EvalOptions& options) {
  return std::make_unique<CallNode>(call, std::move(args), options);
}

}  // namespace quern::eval
