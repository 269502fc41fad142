// The numbers of fields in this file are those of parquet.thrift.
#include "quern/formats/parquet/describe.h"

#include "quern/formats/memory/memory_table.h"
#include "quern/formats/parquet/statistics.h"
#include "quern/formats/utf8.h"
#include "quern/vector/vector_ops.h"

namespace quern::parquet {
namespace {

using Names = std::span<const char* const>;
constexpr const char* kTypes[] = {"BOOLEAN", "INT32",  "INT64",      "INT96",
                                  "FLOAT",   "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"};
constexpr const char* kCodecs[] = {"UNCOMPRESSED", "SNAPPY", "GZIP", "LZO", "BROTLI", "LZ4", "ZSTD", "LZ4_RAW"};
constexpr const char* kRepetitions[] = {"REQUIRED", "OPTIONAL", "REPEATED"};
constexpr const char* kEncodings[] = {
    "PLAIN",          "GROUP_VAR_INT",       "PLAIN_DICTIONARY",        "RLE",
    "BIT_PACKED",     "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY",
    "RLE_DICTIONARY", "BYTE_STREAM_SPLIT"};
constexpr const char* kConvertedTypes[] = {"UTF8",
                                           "MAP",
                                           "MAP_KEY_VALUE",
                                           "LIST",
                                           "ENUM",
                                           "DECIMAL",
                                           "DATE",
                                           "TIME_MILLIS",
                                           "TIME_MICROS",
                                           "TIMESTAMP_MILLIS",
                                           "TIMESTAMP_MICROS",
                                           "UINT_8",
                                           "UINT_16",
                                           "UINT_32",
                                           "UINT_64",
                                           "INT_8",
                                           "INT_16",
                                           "INT_32",
                                           "INT_64",
                                           "JSON",
                                           "BSON",
                                           "INTERVAL"};
constexpr const char* kLogicalTypes[] = {"0",    "STRING",    "MAP",      "LIST",     "ENUM",     "DECIMAL", "DATE",
                                         "TIME", "TIMESTAMP", "INTERVAL", "INTEGER",  "UNKNOWN",  "JSON",    "BSON",
                                         "UUID", "FLOAT16",   "VARIANT",  "GEOMETRY", "GEOGRAPHY"};

std::string name_of(int64_t number, Names names) {
  return static_cast<uint64_t>(number) < names.size() ? names[number] : std::to_string(number);
}

Value blob_of(std::string_view bytes) { return Value::from_bytes(TypeId::kBlob, std::string(bytes)); }

/// Bytes that are not text are shown as a BLOB is.
Value text_of(std::string_view bytes) {
  return Value::varchar(is_utf8(bytes) ? std::string(bytes) : blob_of(bytes).to_string());
}

/// A Thrift struct whose fields are read on demand. One that is absent gives NULL.
class Record {
 public:
  Record() = default;
  explicit Record(ThriftReader& thrift) {
    thrift.read_struct([&](int id) { fields_.insert_or_assign(id, thrift.split_off()); });
  }

  std::optional<ThriftReader> find(int id) const {
    const auto field = fields_.find(id);
    return field != fields_.end() ? std::optional(field->second) : std::nullopt;
  }
  Record child(int id) const {
    std::optional<ThriftReader> field = find(id);
    return field ? Record(*field) : Record();
  }
  /// Calls visit(reader) for each element of a list.
  template <typename Visit>
  void for_each(int id, const Visit& visit) const {
    if (std::optional<ThriftReader> list = find(id)) list->read_list([&] { visit(*list); });
  }
  int64_t count(int id) const {
    int64_t count = 0;
    for_each(id, [&](ThriftReader& element) {
      element.skip();
      ++count;
    });
    return count;
  }

  StoredBound bytes(int id) const {
    std::optional<ThriftReader> field = find(id);
    return field ? std::optional(field->read_binary()) : std::nullopt;
  }
  Value integer(int id) const {
    std::optional<ThriftReader> field = find(id);
    return field && field->is_integer() ? Value::bigint(field->read_integer()) : Value::null(TypeId::kBigInt);
  }
  Value flag(int id) const {
    std::optional<ThriftReader> field = find(id);
    return field ? Value::boolean(field->read_bool()) : Value::null(TypeId::kBoolean);
  }
  Value text(int id) const { return find(id) ? text_of(bytes(id).value_or("")) : Value::null(TypeId::kVarchar); }
  Value blob(int id) const { return find(id) ? blob_of(bytes(id).value_or("")) : Value::null(TypeId::kBlob); }
  Value name(int id, Names names) const {
    const Value number = integer(id);
    return number.is_null() ? Value::null(TypeId::kVarchar) : Value::varchar(name_of(number.as<int64_t>(), names));
  }
  /// The name of the one field of a union.
  Value choice(Names names) const {
    return fields_.empty() ? Value::null(TypeId::kVarchar) : Value::varchar(name_of(fields_.begin()->first, names));
  }

 private:
  std::map<int, ThriftReader> fields_;
};

struct Described {
  FileInfo file;
  size_t footer_size = 0;
  Record footer;
  std::vector<Leaf> leaves;  // None if Quern cannot read the columns.
};

using Row = std::vector<std::pair<const char*, Value>>;
using AddRow = std::function<void(Row)>;

template <typename Spell>
Value joined(const Record& record, int id, const Spell& spell) {
  std::string text;
  const char* separator = "";
  record.for_each(id, [&](ThriftReader& element) { (text += std::exchange(separator, ", ")) += spell(element); });
  return text_of(text);
}

Value bound_text(const Leaf* leaf, StoredBound stored) {
  const std::optional<Value> bound = leaf != nullptr ? decode_bound(*leaf, stored) : std::nullopt;
  if (!bound) return Value::null(TypeId::kVarchar);
  return text_of(leaf->conversion == Conversion::kBytes && leaf->type != TypeId::kBlob ? bound->bytes()
                                                                                       : bound->to_string());
}

Row chunk_row(int64_t group_id, const Record& group, int64_t num_columns, int64_t column_id, const Record& chunk,
              const Leaf* leaf) {
  const Record metadata = chunk.child(3);
  const Record statistics = metadata.child(12);
  return {
      {"row_group_id", Value::bigint(group_id)},
      {"row_group_num_rows", group.integer(3)},
      {"row_group_num_columns", Value::bigint(num_columns)},
      {"row_group_bytes", group.integer(2)},
      {"column_id", Value::bigint(column_id)},
      {"file_offset", chunk.integer(2)},
      {"num_values", metadata.integer(5)},
      {"path_in_schema", joined(metadata, 3, [](ThriftReader& name) { return name.read_binary(); })},
      {"type", metadata.name(1, kTypes)},
      {"stats_min", bound_text(leaf, statistics.bytes(2))},
      {"stats_max", bound_text(leaf, statistics.bytes(1))},
      {"stats_null_count", statistics.integer(3)},
      {"stats_distinct_count", statistics.integer(4)},
      {"stats_min_value", bound_text(leaf, statistics.bytes(6))},
      {"stats_max_value", bound_text(leaf, statistics.bytes(5))},
      {"compression", metadata.name(4, kCodecs)},
      {"encodings", joined(metadata, 2, [](ThriftReader& each) { return name_of(each.read_integer(), kEncodings); })},
      {"index_page_offset", metadata.integer(10)},
      {"dictionary_page_offset", metadata.integer(11)},
      {"data_page_offset", metadata.integer(9)},
      {"total_compressed_size", metadata.integer(7)},
      {"total_uncompressed_size", metadata.integer(6)},
      {"bloom_filter_offset", metadata.integer(14)},
      {"bloom_filter_length", metadata.integer(15)},
      {"min_is_exact", statistics.flag(8)},
      {"max_is_exact", statistics.flag(7)},
      {"row_group_compressed_bytes", group.integer(6)},
      {"column_index_offset", chunk.integer(6)},
      {"column_index_length", chunk.integer(7)},
      {"offset_index_offset", chunk.integer(4)},
      {"offset_index_length", chunk.integer(5)}};
}

void add_chunks(const Described& file, const AddRow& add) {
  int64_t group_id = 0;
  file.footer.for_each(4, [&](ThriftReader& each_group) {
    const Record group(each_group);
    const int64_t num_columns = group.count(1);
    int64_t column_id = 0;
    group.for_each(1, [&](ThriftReader& chunk) {
      const Leaf* leaf = column_id < std::ssize(file.leaves) ? &file.leaves[column_id] : nullptr;
      add(chunk_row(group_id, group, num_columns, column_id++, Record(chunk), leaf));
    });
    ++group_id;
  });
}

Row element_row(const Record& element, int64_t number, const Leaf* leaf) {
  const Value length = element.integer(2);
  return {{"name", element.text(4)},
          {"type", element.name(1, kTypes)},
          {"type_length", length.is_null() ? Value::null(TypeId::kVarchar) : Value::varchar(length.to_string())},
          {"repetition_type", element.name(3, kRepetitions)},
          {"num_children", element.integer(5)},
          {"converted_type", element.name(6, kConvertedTypes)},
          {"scale", element.integer(7)},
          {"precision", element.integer(8)},
          {"field_id", element.integer(9)},
          {"logical_type", element.child(10).choice(kLogicalTypes)},
          {"sql_type", leaf != nullptr ? Value::varchar(leaf->type.to_string()) : Value::null(TypeId::kVarchar)},
          {"column_id", Value::bigint(number)}};
}

void add_elements(const Described& file, const AddRow& add) {
  int64_t number = 0;
  size_t next_leaf = 0;
  file.footer.for_each(2, [&](ThriftReader& each) {
    const Record element(each);
    const Value num_children = element.integer(5);
    const bool is_leaf = (num_children.is_null() || num_children.as<int64_t>() == 0) && next_leaf < file.leaves.size();
    add(element_row(element, number++, is_leaf ? &file.leaves[next_leaf++] : nullptr));
  });
}

Row file_row(const Described& file) {
  return {{"created_by", file.footer.text(6)},
          {"num_rows", file.footer.integer(3)},
          {"num_row_groups", Value::bigint(file.footer.count(4))},
          {"format_version", file.footer.integer(1)},
          {"file_size_bytes", Value::from_integer(TypeId::kUBigInt, file.file.size)},
          {"footer_size", Value::from_integer(TypeId::kUBigInt, file.footer_size)}};
}

void add_file(const Described& file, const AddRow& add) { add(file_row(file)); }

Row pair_row(const Record& pair) { return {{"key", pair.blob(1)}, {"value", pair.blob(2)}}; }

void add_pairs(const Described& file, const AddRow& add) {
  file.footer.for_each(5, [&](ThriftReader& pair) { add(pair_row(Record(pair))); });
}

struct Description {
  const char* function;
  Row (*blank_row)();  // Gives the names and types.
  void (*add_rows)(const Described&, const AddRow&);
};

constexpr Description kDescriptions[] = {
    {"parquet_metadata", [] { return chunk_row(0, {}, 0, 0, {}, nullptr); }, add_chunks},
    {"parquet_schema", [] { return element_row({}, 0, nullptr); }, add_elements},
    {"parquet_file_metadata", [] { return file_row({}); }, add_file},
    {"parquet_kv_metadata", [] { return pair_row({}); }, add_pairs},
};

void describe_file(const File& file, const Description& description, const AddRow& add, MemoryPool& pool) {
  const Buffer bytes = read_footer_bytes(file, pool);
  ThriftReader thrift(bytes_of(bytes));
  Described described{file.info(), bytes.size(), Record(thrift)};
  try {
    if (const std::optional<ThriftReader> elements = described.footer.find(2))
      described.leaves = read_schema(*elements).leaves;
  } catch (const Error&) {
    described.leaves.clear();  // Such a file is the one that most needs describing.
  }
  description.add_rows(described, add);
}

TableSourcePtr describe(const Description& description, const TableFunctionArgs& args,
                        const columnar::FileAccess& access) {
  constexpr size_t kRowsPerBatch = 1024;
  if (args.positional.size() != 1 || !args.named.empty()) {
    fail(ErrorCode::kBinder, "{} takes one path or one list of paths", description.function);
  }
  MemoryPool& pool = *access.pool;
  std::vector<Field> fields{{"file_name", TypeId::kVarchar}};
  for (const auto& [name, value] : description.blank_row()) fields.push_back({name, value.type()});
  ChunkWriter writer(fields, pool, /*first_row=*/0);
  std::vector<std::vector<Value>> columns(fields.size());
  const auto flush = [&] {
    Batch batch{columns.front().size(), {}};
    for (size_t i = 0; i < fields.size(); ++i)
      batch.columns.push_back(make_vector(fields[i].type, std::exchange(columns[i], {}), pool));
    if (batch.size > 0) writer.append(batch);
  };
  const std::vector<std::string> patterns = patterns_of(args.positional.front(), description.function);
  for (const std::string& path : find_files(*access.file_system, patterns, ".parquet")) {
    const auto add = [&](Row row) {
      columns.front().push_back(text_of(path));
      for (size_t i = 0; i < row.size(); ++i) columns[i + 1].push_back(std::move(row[i].second));
      if (columns.front().size() == kRowsPerBatch) flush();
    };
    try {
      describe_file(*access.file_system->open(path), description, add, pool);
    } catch (const Error& error) {
      columnar::rethrow_in_file(error, "Parquet", path, "");
    }
  }
  flush();
  return std::make_shared<const MemoryTable>(description.function, std::move(fields), writer.finish());
}

}  // namespace

std::map<std::string, TableFunction> describing_functions(const columnar::FileAccess& access) {
  std::map<std::string, TableFunction> functions;
  for (const Description& description : kDescriptions) {
    functions[description.function] = [&description, access](const TableFunctionArgs& args) {
      return describe(description, args, access);
    };
  }
  return functions;
}

}  // namespace quern::parquet
