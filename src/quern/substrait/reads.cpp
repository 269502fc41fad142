// ReadRel: named tables, files and rows that are written out.
#include <algorithm>

#include "quern/base/text.h"
#include "quern/expr/coercion.h"
#include "quern/io/percent.h"
#include "quern/plan/set_nodes.h"
#include "quern/plan/source_nodes.h"
#include "quern/substrait/importer.h"

namespace quern::substrait {
namespace {

/// Whether a cast gives the same value or an error, or else is one that SQL makes unasked.
bool may_stand_for(const Type& found, const Type& declared) {
  if (found.is_nested() && found.id() == declared.id()) return true;
  if (found.is_exact_number() && declared.is_exact_number()) return found.scale() <= declared.scale();
  if (declared == TypeId::kVarchar)
    return found == TypeId::kVarchar || found == TypeId::kEnum || found == TypeId::kJson;
  return implicit_cast_cost(found, declared).has_value();
}

const Column& find_column(const Schema& columns, const std::string& name, const std::string& table) {
  auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end())
    found =
        std::ranges::find_if(columns, [&](const Column& column) { return equals_ignoring_case(column.name, name); });
  if (found == columns.end())
    fail(ErrorCode::kBinder, "the Substrait plan reads the column \"{}\", which \"{}\" lacks", name, table);
  return *found;
}

std::string path_of(const std::string& uri) {
  for (const std::string_view start : {"file:///", "file://localhost/", "file:/"}) {
    if (uri.starts_with(start) && (start != "file:/" || !uri.starts_with("file://")))
      return percent_decode(std::string_view(uri).substr(start.size() - 1));
  }
  return uri;
}

}  // namespace

Relation Importer::read(const Message& rel, Scope* outer) {
  enum { kBaseSchema = 2, kFilter, kProjection, kVirtualTable, kLocalFiles, kNamedTable, kExtensionTable, kIceberg };
  const Type schema = parse_schema(rel.child(kBaseSchema), declarations_);
  spend(schema.fields().size());
  Relation table;
  if (rel.has(kNamedTable)) {
    const std::vector<std::string> names = rel.child(kNamedTable).texts(1);
    if (names.empty()) invalid("a table has no name");
    refuse_enhancement(rel.child(kNamedTable), 10);
    table = match_columns(tables_.find_table(names), schema, names.back());
  } else if (rel.has(kLocalFiles)) {
    table = read_files(rel.child(kLocalFiles), schema);
  } else if (rel.has(kVirtualTable)) {
    table = read_values(rel.child(kVirtualTable), schema, outer);
  } else if (rel.has(kExtensionTable) || rel.has(kIceberg)) {
    unsupported("{}", rel.has(kIceberg) ? "iceberg_table" : "extension_table");
  } else {
    invalid("a read has no table");
  }
  if (rel.has(kFilter)) table = filter(std::move(table), rel.child(kFilter), outer);
  if (!rel.has(kProjection)) return table;
  enum { kSelect = 1, kItems = 1, kField = 1, kChild };
  Schema fields;
  for (const Message& item : rel.child(kProjection).child(kSelect).children(kItems)) {
    if (item.has(kChild)) unsupported("projection of a part of a column in a read");
    fields.push_back(table.fields[checked_position(item.integer(kField), table.fields.size(), "field")]);
  }
  return {table.plan, std::move(fields)};
}

Relation Importer::match_columns(const PlanPtr& table, const Type& schema, const std::string& name) {
  Schema fields;
  std::vector<ExprPtr> values;
  std::vector<std::string> names;
  bool has_cast = false;
  for (const Field& field : schema.fields()) {
    const Column& column = fields.emplace_back(find_column(table->output, field.name, name));
    if (!may_stand_for(column.type, field.type)) {
      fail(ErrorCode::kBinder, "the Substrait plan reads the column \"{}\" of \"{}\" as {}, but it is {}", field.name,
           name, field.type.to_string(), column.type.to_string());
    }
    has_cast |= column.type != field.type;
    values.push_back(factory_.cast(make_column(column), field.type));
    names.push_back(field.name);
  }
  return has_cast ? project(table, values, names) : Relation{table, std::move(fields)};
}

Relation Importer::read_values(const Message& table, const Type& schema, Scope* outer) {
  enum { kLiteralRows = 1, kRows, kFields = 1 };
  Schema columns;
  for (const Field& field : schema.fields()) columns.push_back(ids_.make(field.type, field.name));
  std::vector<std::vector<ExprPtr>> rows;
  for (const Message& row : table.children(kLiteralRows)) {
    std::vector<ExprPtr>& values = rows.emplace_back();
    for (const Message& literal : row.children(kFields))
      values.push_back(make_constant(parse_literal(literal, declarations_)));
    spend(1 + values.size());
  }
  PlanPtr none;
  const Schema no_fields;
  Scope scope{none, no_fields, outer};
  for (const Message& row : table.children(kRows)) rows.push_back(expressions(row.children(kFields), scope));
  for (std::vector<ExprPtr>& row : rows) {
    if (row.size() != columns.size()) invalid("a row has {} values for {} columns", row.size(), columns.size());
    for (size_t i = 0; i < row.size(); ++i) row[i] = factory_.cast(row[i], columns[i].type);
  }
  return {make_values(columns, std::move(rows)), columns};
}

Relation Importer::read_files(const Message& files, const Type& schema) {
  enum { kItems = 1, kAdvancedExtension = 10 };
  enum { kUriFolder = 4, kFirstOther, kStart = 7, kLength, kParquet, kArrow, kOrc };
  if (!tables_.open_files) unsupported("local_files");
  refuse_enhancement(files, kAdvancedExtension);
  std::vector<PlanPtr> parts;
  for (const Message& item : files.children(kItems)) {
    const uint32_t kind = item.kind();
    const std::string format = name_of(kind, {{kParquet, "parquet"}, {kArrow, "arrow"}, {kOrc, "orc"}});
    if (kind < kParquet) invalid("a file has no format");
    if (kind > kOrc) unsupported("file format {}", name_of(kind, {{12, "extension"}, {13, "dwrf"}, {14, "text"}}));
    if (item.integer(kStart) != 0 || item.integer(kLength) != 0) unsupported("read of a part of a file");
    const uint32_t path_kind = item.kind(kFirstOther);
    const std::string path = path_of(item.text(path_kind)) + (path_kind == kUriFolder ? "/*" : "");
    if (path.empty()) invalid("a file has no path");
    const Relation part = match_columns(tables_.open_files(format, path), schema, path);
    parts.push_back(project(part.plan, column_exprs(part.fields)).plan);
    spend(part.fields.size());
  }
  Schema columns;
  for (const Field& field : schema.fields()) columns.push_back(ids_.make(field.type, field.name));
  const PlanPtr plan = parts.empty()       ? make_values(columns, {})
                       : parts.size() == 1 ? parts[0]
                                           : make_union_all(std::move(parts), columns);
  return {plan, plan->output};
}

}  // namespace quern::substrait
