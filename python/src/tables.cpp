#include "python/src/tables.h"

#include <nanobind/stl/string.h>

#include <string_view>
#include <unordered_set>
#include <vector>

#include "python/src/arrow_export.h"
#include "python/src/columns.h"
#include "quern/formats/memory/arrow_source.h"
#include "quern/vector/vector_builder.h"

namespace quern::python {
namespace {

template <typename Struct>
Struct& content_of(nb::handle capsule, const char* name) {
  auto* content = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (content == nullptr) throw nb::python_error();
  return *content;
}

/// Takes the stream out of its capsule, so that it can be read without the GIL.
ArrowArrayStream take_stream(nb::handle capsule) {
  return std::exchange(content_of<ArrowArrayStream>(capsule, kStreamCapsuleName), {});
}

std::optional<ArrowUnit> parse_unit(std::string_view name) {
  const auto* found = std::find(kUnitNames.begin(), kUnitNames.end(), name);
  if (found == kUnitNames.end()) return std::nullopt;
  return static_cast<ArrowUnit>(found - kUnitNames.begin());
}

Column number_column(const std::string& name, const std::string& type, nb::handle values, nb::handle mask,
                     bool has_sentinels, const std::string& unit, const std::string& zone) {
  const NumberLayout layout{parse_type(type), parse_unit(unit), has_sentinels,
                            mask.is_none() ? std::nullopt : std::optional(ArrayView(mask))};
  const ArrayView view(values);
  return {{{name, layout.type}, {zone, layout.unit}, make_number_column(view, layout)}, view.size()};
}

Column object_column(const std::string& name, const std::string& type_name, nb::handle objects, bool keeps_nan) {
  const Type type = parse_type(type_name);
  const ArrayView view(objects);
  return {{{name, type}, {}, make_object_column(view, type, keeps_nan)}, view.size()};
}

/// Makes a column of text an ENUM, so that it is ordered as its `labels` are. Two that read alike leave it as it is.
void order_by_labels(ExternalField& column, const Column& labels) {
  if (column.field.type != TypeId::kVarchar || labels.size == 0) return;
  const VectorPtr values = labels.read_all(host_pool());
  std::vector<std::string> texts;
  texts.reserve(labels.size);
  for (size_t row = 0; row < labels.size; ++row) texts.push_back(values->value_at(row).to_string());
  if (std::unordered_set<std::string_view>(texts.begin(), texts.end()).size() < texts.size()) return;
  column.field.type = Type::enumeration(std::move(texts));
  column.values = make_enum_column(column.values, column.field.type);
}

Column category_column(nb::handle codes, const Column& labels, nb::handle dtype) {
  const ArrayView view(codes);
  Column categories = labels;
  if (dtype.attr("ordered").is(nb::handle(Py_True))) order_by_labels(categories.external, labels);
  ExternalField external = categories.external;
  external.values = make_category_column(view, categories.read_all(host_pool()));
  external.notes.of_host = share(dtype);
  return {std::move(external), view.size()};
}

Column arrow_column(const std::string& name, nb::handle capsule) {
  ArrowArrayStream stream = take_stream(capsule);
  const ExternalTablePtr table = read_arrow_column("Arrow array", stream);
  Column column{table->columns().front(), table->num_rows()};
  column.external.field.name = name;
  return column;
}

/// `owner` lives as long as the table.
Table table_of_columns(const std::string& name, const nb::list& columns, nb::handle owner) {
  std::vector<ExternalField> fields;
  size_t num_rows = 0;
  for (const nb::handle item : columns) {
    const auto& column = nb::cast<const Column&>(item);
    if (!fields.empty() && column.size != num_rows) {
      fail(ErrorCode::kInvalidInput, "column \"{}\" has {} rows, but \"{}\" has {}", column.external.field.name,
           column.size, fields.front().field.name, num_rows);
    }
    num_rows = column.size;
    fields.push_back(column.external);
  }
  const auto owned = std::make_shared<const std::pair<ExternalTable, SharedObject>>(
      ExternalTable(name, std::move(fields), num_rows), share(owner));
  return Table({TableSourcePtr(owned, &owned->first)});
}

/// Both dicts go by the position of a column. One that has `labels` also has a dtype.
Table arrow_table(const std::string& name, nb::handle capsule, const nb::dict& dtypes, const nb::dict& labels) {
  ArrowArrayStream stream = take_stream(capsule);
  ExternalTablePtr table;
  {
    const GilReleased released;
    table = read_arrow_table(name, stream);
  }
  if (dtypes.size() == 0) return Table({table});
  std::vector<ExternalField> columns = table->columns();
  for (const auto& [position, dtype] : dtypes) columns.at(nb::cast<size_t>(position)).notes.of_host = share(dtype);
  for (const auto& [position, each] : labels)
    order_by_labels(columns.at(nb::cast<size_t>(position)), nb::cast<const Column&>(each));
  return Table({std::make_shared<const ExternalTable>(name, std::move(columns), table->num_rows())});
}

Table arrow_array_table(const std::string& name, nb::handle schema, nb::handle array) {
  return Table({read_arrow_table(name, content_of<ArrowSchema>(schema, "arrow_schema"),
                                 content_of<ArrowArray>(array, "arrow_array"))});
}

Table arrow_stream(const std::string& name, nb::handle capsule, nb::handle reopen) {
  std::function<void(ArrowArrayStream&)> open_again;
  if (!reopen.is_none()) {
    open_again = [function = share(reopen)](ArrowArrayStream& stream) {
      const GilHeld gil;
      stream = take_stream(handle_of(function)());
    };
  }
  ArrowArrayStream stream = take_stream(capsule);
  return Table({make_arrow_stream_source(name, stream, std::move(open_again))});
}

Table unnamed(const Table& table) {
  return Table({.source = table.host->source, .query = table.host->query, .is_unnamed = true});
}

ExternalTablePtr external_table_of(const Table& table) {
  auto external = std::dynamic_pointer_cast<const ExternalTable>(table.host->source);
  QUERN_CHECK(external);
  return external;
}

/// `open` gives an iterator of tables with the columns of `like`. It is the body of the table function that
/// calls this, and so runs in the same CallbackScope.
Table table_stream(const Table& like, nb::handle open) {
  const auto open_reader = [function = share(open), engine = CallbackScope::current()]() -> PieceReader {
    const GilHeld gil;
    return [pieces = share(handle_of(function)()), engine]() -> ExternalTablePtr {
      const GilHeld gil;
      const CallbackScope scope(engine);
      const nb::object piece = nb::steal(PyIter_Next(pieces.get()));
      if (PyErr_Occurred() != nullptr) throw nb::python_error();
      return piece ? external_table_of(nb::cast<const Table&>(piece)) : nullptr;
    };
  };
  const ExternalTablePtr schema = external_table_of(like);
  return Table({std::make_shared<const ExternalStream>(schema->name(), schema->columns(), open_reader)});
}

}  // namespace

VectorPtr Column::read_all(MemoryPool& pool) const {
  VectorBuilder builder(external.field.type, pool, size);
  while (builder.size() < size) {
    const size_t row = builder.size();
    builder.append(
        external.values->read(row, std::min<uint64_t>(size, external.values->end_of_piece(row)) - row, pool));
  }
  return builder.finish();
}

void bind_tables(nb::module_& module) {
  nb::class_<Table>(module, "Table").def("unnamed", unnamed);
  const nb::class_<Column> column_class(module, "Column");
  module.def("number_column", number_column, nb::arg("name"), nb::arg("type"), nb::arg("values"),
             nb::arg("mask") = nb::none(), nb::arg("has_sentinels") = false, nb::arg("unit") = "",
             nb::arg("zone") = "");
  module.def("object_column", object_column);
  module.def("category_column", category_column);
  module.def("arrow_column", arrow_column);
  module.def("table_of_columns", table_of_columns, nb::arg(), nb::arg(), nb::arg("owner") = nb::none());
  module.def("arrow_table", arrow_table);
  module.def("arrow_array_table", arrow_array_table);
  module.def("arrow_stream", arrow_stream, nb::arg(), nb::arg(), nb::arg().none());
  module.def("table_stream", table_stream);
  module.def("digits_of", [](nb::handle decimals) { return digits_of(ArrayView(decimals)); });
  module.def("classes_of",
             [](nb::handle objects, bool keeps_nan) { return classes_of(ArrayView(objects), keeps_nan); });
}

}  // namespace quern::python
