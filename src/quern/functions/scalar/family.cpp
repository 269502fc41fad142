#include "quern/functions/scalar/family.h"

#include <algorithm>

namespace quern::scalar {

void Family::add(Names names, const FunctionDoc& doc, const Overload& overload) {
  registry_->add(*names.begin(), doc, overload);
  add_aliases(names);
}

void Family::add(Names names, const FunctionDoc& doc, std::initializer_list<TypeId> parameters, TypeId result,
                 const Implementation& implementation) {
  registry_->add(*names.begin(), doc, parameters, result, implementation);
  add_aliases(names);
}

void Family::add(Names names, const FunctionDoc& doc, Binder binder, LambdaTyper lambda_typer) {
  registry_->add_binder(*names.begin(), doc, binder, std::move(lambda_typer));
  add_aliases(names);
}

void Family::add_aliases(Names names) {
  for (const std::string_view alias : std::span(names).subspan(1)) registry_->add_alias(alias, *names.begin());
}

ExprPtr bind_call(const CallRequest& request, const Implementation& implementation, Type type,
                  std::vector<ExprPtr> args) {
  if (args.size() < request.args.size() || std::find(args.begin(), args.end(), nullptr) != args.end()) return nullptr;
  return make_call(request.name, implementation, std::move(type), std::move(args));
}

ExprPtr argument(const CallRequest& request, size_t position) {
  return position < request.args.size() ? request.args[position] : nullptr;
}

ExprPtr coerced_or(const CallRequest& request, size_t position, Value fallback) {
  return position < request.args.size() ? request.coerced(position, fallback.type())
                                        : make_constant(std::move(fallback));
}

std::vector<ExprPtr> cast_all(const CallRequest& request, const Type& type) {
  std::vector<ExprPtr> args = request.args;
  for (ExprPtr& arg : args) arg = request.factory.cast(arg, type);
  return args;
}

Value required_constant(const CallRequest& request, size_t position, const Type& type) {
  const ExprPtr arg = request.coerced(position, type);
  Value value = arg && !arg->reads_columns && !arg->is_volatile ? request.factory.evaluate(arg) : Value();
  if (value.is_null()) {
    fail(ErrorCode::kBinder, "Argument {} of {} must be a constant {} other than NULL", position + 1, request.name,
         type.to_string());
  }
  return value;
}

ExprPtr placeholder(const Type& type) { return make_column({.type = type}); }

}  // namespace quern::scalar
