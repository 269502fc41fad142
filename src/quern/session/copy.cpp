// COPY, to files and from them.
#include <utility>

#include "quern/connector/source_revised.h"
#include "quern/expr/cast.h"
#include "quern/formats/format.h"
#include "quern/formats/misplaced_names.h"
#include "quern/formats/write/write_options.h"
#include "quern/plan/row_nodes.h"
#include "quern/session/cluster_jobs.h"
#include "quern/session/statements.h"
#include "quern/sql/parser.h"

namespace quern {
namespace {

std::string path_of(const sql::Copy& statement, StatementContext& context) {
  const Value path = context.evaluate(*statement.path);
  if (path.is_null() || path.type() != TypeId::kVarchar || path.bytes().empty())
    throw Error(ErrorCode::kBinder, "COPY needs a path", statement.path->offset);
  return path.bytes();
}

std::map<std::string, Value> options_of(const sql::Copy& statement, StatementContext& context) {
  std::map<std::string, Value> options;
  for (const sql::NamedExpr& option : statement.options) {
    if (option.name == "partition_by" &&
        find_part(*option.expr, [](const sql::Expr& part) { return part.kind == sql::ExprKind::kColumn; })) {
      throw Error(ErrorCode::kBinder,
                  "PARTITION_BY takes names of columns. Compute the key in the query, with an alias",
                  option.expr->offset);
    }
    if (options.emplace(option.name, context.evaluate(*option.expr)).second) continue;
    throw Error(ErrorCode::kBinder, fmt::format("the option {} is given twice", option.name), option.expr->offset);
  }
  return options;
}

/// The value of a text reader's option `columns` that reads the fields as the table has them.
Value describe_columns(const StoredTable& table, const sql::Copy& statement) {
  std::vector<Field> fields;
  for (const size_t field : table.fields_to_set(statement.columns, statement.table.offset))
    fields.push_back(table.rows->fields()[field]);
  std::vector<Value> type_names;
  for (Field& field : fields)
    type_names.push_back(Value::varchar(exported_type(std::exchange(field.type, TypeId::kVarchar)).to_string()));
  return Value::nested(Type::structure(std::move(fields)), std::move(type_names));
}

void require_same_order(const TableSource& file, const StoredTable& table, const sql::Copy& statement) {
  sql::Names found;
  for (const Field& field : file.fields()) found.push_back(field.name);
  const sql::Names wanted = table.names_of(table.fields_to_set(statement.columns, statement.table.offset));
  if (const std::optional<size_t> place = find_misplaced_name(found, wanted)) {
    fail(ErrorCode::kBinder,
         "the file has \"{}\" in the place of the column \"{}\". List the table's columns in the file's order, or use "
         "INSERT INTO with BY NAME or BY POSITION",
         found[*place], wanted[*place]);
  }
}

/// Turns the dates and timestamps into text, where DATEFORMAT or TIMESTAMPFORMAT says how.
PlanPtr with_formatted_times(PlanPtr plan, const std::map<std::string, Value>& options, StatementContext& context) {
  if (!options.contains("dateformat") && !options.contains("timestampformat")) return plan;
  std::vector<Assignment> assignments = pass_on(plan->output);
  for (auto& [column, expr] : assignments) {
    const auto format = options.find(column.type == TypeId::kDate ? "dateformat" : "timestampformat");
    if (format == options.end() || (column.type != TypeId::kDate && !column.type.is_timestamp())) continue;
    if (format->second.is_null()) fail(ErrorCode::kBinder, "the option {} cannot be NULL", format->first);
    expr = context.factory().call("strftime", {expr, make_constant(format->second)});
    column = context.ids().make(expr->type, column.name);
  }
  return make_project(std::move(plan), std::move(assignments));
}

}  // namespace

uint64_t copy_to_files(const sql::Copy& statement, StatementContext& context) {
  BoundQuery query = context.exported(context.bind(*statement.query));
  const std::map<std::string, Value> options = options_of(statement, context);
  query.plan = with_formatted_times(query.plan, options, context);
  std::vector<Field> fields;
  for (const std::string& name : unique_names(query.names))
    fields.push_back({name, query.plan->output[fields.size()].type});
  const ConnectionState& connection = context.connection();
  const std::string target = path_of(statement, context);
  CopyWriter writer(plan_write(target, std::move(fields), options, connection.settings.time_zone.offset_function()),
                    connection);
  if (const std::optional<std::string> shared = connection.cluster ? writer.share() : std::nullopt) {
    context.cluster_use().names = unique_names(query.names);
    context.cluster_use().write = describe_write(target, *shared, options, context);
  }
  context.borrow_results();
  try {
    context.run(query.plan, [&](const Batch& batch) { writer.write(batch); });
  } catch (const SourceRevised& revised) {
    // Running the statement again would write those rows twice.
    if (writer.has_written_directly()) fail(revised.code(), "{}", revised.message());
    throw;
  }
  for (const std::string& receipt : context.cluster_use().receipts) writer.adopt(read_receipt(receipt, context));
  writer.commit();
  return writer.num_rows();
}

Result write(const sql::Copy& statement, StatementContext& context) {
  const std::string path = path_of(statement, context);
  TableFunctionArgs args{
      {Value::varchar(path)}, options_of(statement, context), context.factory().options(), [](const std::string& name) {
        return bind_type(sql::parse_type(name));
      }};
  const FormatDefinition& format = copy_format(without_secrets(path), args.named);
  args.named.erase("format");
  args.named.emplace("hive_partitioning", Value::boolean(false));
  const CatalogEntryPtr target = context.catalog().require(EntryKind::kTable, statement.table);
  if (format.is_text) args.named["columns"] = describe_columns(target->table, statement);
  const TableSourcePtr source = context.catalog().open_files(format.reader, args);
  require_same_order(*source, target->table, statement);
  return write(sql::Insert{.target = {statement.table},
                           .columns = statement.columns,
                           .query = sql::select_all_from(context.catalog().refer_to(source, "file"))},
               context);
}

}  // namespace quern
