#include "quern/expr/cast.h"

#include <algorithm>

#include "quern/base/text.h"
#include "quern/expr/abbreviate.h"
#include "quern/expr/casts/cast_rows.h"
#include "quern/expr/coercion.h"
#include "quern/expr/json/json_document.h"
#include "quern/expr/scalar_kernel.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

bool is_number_or_boolean(const Type& type) { return type.is_numeric() || type == TypeId::kBoolean; }
bool is_date_or_timestamp(const Type& type) { return type == TypeId::kDate || type.is_timestamp(); }
bool is_text(const Type& type) { return type == TypeId::kVarchar || type == TypeId::kJson; }

bool is_uuid_and_number(const Type& from, const Type& to) {
  return from.storage() == Storage::kUInt128 && to.storage() == Storage::kUInt128;
}

bool can_cast_struct(const Type& from, const Type& to) {
  if (to == TypeId::kMap) {
    const std::span<const Field> entry = to.element().fields();
    return std::all_of(from.fields().begin(), from.fields().end(),
                       [&](const Field& field) { return !field.name.empty() && can_cast(field.type, entry[1].type); });
  }
  if (to != TypeId::kStruct) return false;
  const std::vector<std::optional<size_t>> sources = match_fields(from, to);
  size_t num_matches = 0;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] && !can_cast(from.fields()[*sources[i]].type, to.fields()[i].type)) return false;
    num_matches += sources[i] ? 1 : 0;
  }
  if (num_matches == 0) return false;
  const bool by_position = from.fields().front().name.empty() || to.fields().front().name.empty();
  return !by_position || from.fields().size() == to.fields().size();
}

bool can_fail(const Type& from, const Type& to) {
  if (is_lossless_cast(from, to) || to == TypeId::kVarchar) return false;
  if (from == TypeId::kDouble && to == TypeId::kFloat) return true;
  if (is_number_or_boolean(from) && (to.is_floating() || to == TypeId::kBoolean)) return false;
  if (from == TypeId::kDecimal && to == TypeId::kDecimal && from.scale() > to.scale()) {
    return from.precision() - from.scale() >= to.precision() - to.scale();  // Rounding can add a digit.
  }
  return !(from == TypeId::kTimestamp &&
           (to == TypeId::kDate || to == TypeId::kTimestampS || to == TypeId::kTimestampMs));
}

std::string_view expected_format(const Type& type) {
  if (type == TypeId::kDate) return ": expected a valid date as YYYY-MM-DD";
  if (type == TypeId::kTime) return ": expected HH:MM[:SS[.fraction]]";
  if (type == TypeId::kInterval) return ": expected numbers with units, as in '1 year 2 days 03:00:00'";
  return type.is_timestamp() ? ": expected a valid time as YYYY-MM-DD [HH:MM[:SS[.fraction]] [offset or zone]]" : "";
}

/// Looking a zone up reads a file, so casts that cannot need one do without.
bool mentions_zone(const Type& type) {
  if (!type.is_nested()) return type == TypeId::kTimestampTz || type == TypeId::kTimeTz;
  return std::any_of(type.fields().begin(), type.fields().end(),
                     [](const Field& field) { return mentions_zone(field.type); });
}

/// The place of a failure, if the value comes from one column alone, as in CAST(trim(price) AS INTEGER). The user is
/// not told that it is a column, since it may be a lambda's parameter or the result of an aggregate.
std::string mention_of_column(const Expr& expr) {
  if (expr.is_column())
    return expr.column.name.empty() ? "" : fmt::format(" (from \"{}\")", abbreviate(expr.column.name));
  const auto varies = [](const ExprPtr& arg) { return !arg->is_constant(); };
  return std::ranges::count_if(expr.args, varies) == 1 ? mention_of_column(**std::ranges::find_if(expr.args, varies))
                                                       : "";
}

class CastKernel final : public ScalarKernel {
 public:
  explicit CastKernel(const CallSetup& setup) : now_micros_(setup.options.now_micros) {
    if (mentions_zone(setup.call.type) || mentions_zone(setup.call.args[0]->type)) {
      zone_ = TimeZone::named(setup.options.time_zone);
    }
  }

  VectorPtr apply(const KernelInput& input) override {
    RowErrors failures(input.errors.keeps_messages());
    RowErrors* errors = input.call.role() == Role::kTryCast ? nullptr : &failures;
    VectorPtr result = cast_vector(input.args[0], input.type(), {input.pool, zone_, errors, now_micros_});
    for (const RowErrors::Entry& failure : failures.entries())
      input.errors.add(failure.row, failure.code, [&] { return failure.message + mention_of_column(input.call); });
    return result;
  }

 private:
  TimeZone zone_;
  int64_t now_micros_;
};

VectorPtr cast_flat(const Vector& flat, const Type& to, const CastContext& context) {
  const Type& from = flat.type();
  if (to == TypeId::kVarchar) return casts::cast_to_text(flat, context);
  if (to == TypeId::kJson) return casts::cast_to_json(flat, context);
  if (from == TypeId::kJson) return casts::cast_from_json(flat, to, context);
  if (to.as_logical() != nullptr && from != TypeId::kEnum) return casts::cast_to_logical(flat, to, context);
  if (from.as_logical() != nullptr) return flat.share_as(to);
  if (from == TypeId::kVarchar) {
    return to.is_nested() ? casts::cast_text_to_nested(flat, to, context) : casts::cast_from_text(flat, to, context);
  }
  if (from == TypeId::kEnum) return cast_vector(casts::cast_to_text(flat, context), to, context);
  if (from == TypeId::kTimeTz || to == TypeId::kTimeTz) return casts::cast_time_with_offset(flat, to, context);
  if (from == TypeId::kMap) return casts::cast_map(flat, to, context);
  if (from.is_nested()) return casts::cast_nested(flat, to, context);
  if (is_date_or_timestamp(from)) return casts::cast_time(flat, to, context);
  return is_uuid_and_number(from, to) ? flat.share_as(to) : casts::cast_uuid_bytes(flat, to, context);
}

}  // namespace

void casts::report_failure(const Vector& source, size_t row, const Type& to, const CastContext& context) {
  if (context.errors == nullptr) return;
  context.errors->add(row, ErrorCode::kConversion, [&] {
    const std::string whole = source.value_at(row).to_string();
    if (is_text(source.type()) && (source.type() == TypeId::kJson || to == TypeId::kJson)) {
      JsonParser parser(context.pool);
      if (!parser.is_valid(whole))
        return fmt::format("Could not convert string to {}. {}", to.to_string(), parser.describe_error(whole));
    }
    const std::string text = abbreviate(whole);
    if (source.type() == TypeId::kJson && to == TypeId::kStruct) {
      return fmt::format(
          "Could not convert JSON {} to {}: each key needs a field whose type fits. from_json leaves out "
          "the rest",
          quote(text, '\''), to.to_string());
    }
    if (is_text(source.type()))
      return fmt::format("Could not convert string {} to {}{}", quote(text, '\''),
                         to == TypeId::kEnum ? abbreviate(to.to_string()) : to.to_string(), expected_format(to));
    return fmt::format("Could not convert {} to {}: the value is out of range", text, to.to_string());
  });
}

bool can_cast(const Type& from, const Type& to) {
  if (from == to || from == TypeId::kNull) return true;
  if (to == TypeId::kNull) return false;
  if (is_text(from) || is_text(to) || from == TypeId::kEnum) return true;
  if (from.as_logical() != nullptr || to.as_logical() != nullptr)
    return from == Type(TypeId::kBlob) || to == Type(TypeId::kBlob);
  if (from == TypeId::kTimeTz) return to == TypeId::kTime;
  if (to == TypeId::kTimeTz) return from == TypeId::kTime || from == TypeId::kTimestampTz;
  if (is_uuid_and_number(from, to)) return true;
  if (is_number_or_boolean(from)) return is_number_or_boolean(to);
  if (is_date_or_timestamp(from)) return is_date_or_timestamp(to) || (from.is_timestamp() && to == TypeId::kTime);
  if (from == TypeId::kUuid || from == TypeId::kBlob) return to == TypeId::kUuid || to == TypeId::kBlob;
  if (from == TypeId::kStruct) return can_cast_struct(from, to);
  return from.is_nested() && from.id() == to.id() && can_cast(from.element(), to.element());
}

Type exported_type(const Type& type) {
  if (type == TypeId::kEnum || type == TypeId::kTimeTz || type.as_logical() != nullptr) return TypeId::kVarchar;
  if (!type.is_nested()) return type;
  if (type == TypeId::kList) return Type::list(exported_type(type.element()));
  const std::span<const Field> parts = type == TypeId::kMap ? type.element().fields() : type.fields();
  std::vector<Field> fields;
  for (const Field& part : parts) fields.push_back({part.name, exported_type(part.type)});
  return type == TypeId::kMap ? Type::map(fields[0].type, fields[1].type) : Type::structure(std::move(fields));
}

ExprPtr make_cast(ExprPtr expr, const Type& to, bool is_try) {
  if (!can_cast(expr->type, to)) {
    fail(ErrorCode::kConversion, "There is no cast from {} to {}", expr->type.to_string(), to.to_string());
  }
  const FunctionTraits traits{.role = is_try ? Role::kTryCast : Role::kCast,
                              .can_fail = !is_try && can_fail(expr->type, to)};
  return make_call(is_try ? "try_cast" : "cast", {&make_kernel<CastKernel>, traits}, to, {std::move(expr)});
}

VectorPtr cast_vector(const VectorPtr& vector, const Type& to, const CastContext& context) {
  const Type& from = vector->type();
  if (from == to) return vector;
  if (vector->size() == 0) return make_vector(to, {}, context.pool);
  if (from == TypeId::kNull) return all_null(to, vector->size(), context.pool);
  if (is_number_or_boolean(from) && is_number_or_boolean(to)) {
    const bool is_narrow = vector->encoding() == Encoding::kNarrow;
    return casts::cast_number(is_narrow ? vector : flatten(vector, context.pool), to, context);
  }
  return cast_flat(*flatten(vector, context.pool), to, context);
}

}  // namespace quern
