#include "quern/formats/parquet/read_parquet.h"

#include <algorithm>

#include "quern/formats/parquet/bloom_filter.h"
#include "quern/formats/parquet/column_readers.h"
#include "quern/formats/parquet/page_index.h"
#include "quern/formats/parquet/statistics.h"

namespace quern::parquet {
namespace {

using columnar::ColumnPath;

const SchemaNode& node_of(const Footer& footer, const ColumnPath& path) {
  const SchemaNode* node = &footer.schema->columns[path.column];
  for (const size_t field : path.fields) node = &node->children[field];
  return *node;
}

/// A column that is not nested, in one row group.
struct LeafChunk {
  const Leaf& leaf;
  const ColumnChunk& chunk;
};

std::optional<LeafChunk> leaf_chunk(const Footer& footer, size_t row_group, const ColumnPath& path) {
  const SchemaNode& node = node_of(footer, path);
  if (node.type.is_nested()) return std::nullopt;
  return LeafChunk{footer.schema->leaves[node.first_leaf], footer.chunk(row_group, node.first_leaf)};
}

class RowGroupReader final : public columnar::PartReader {
 public:
  RowGroupReader(const Footer& footer, size_t row_group, const ChunkContext& context)
      : footer_(footer), row_group_(row_group), context_(context) {}

  std::unique_ptr<ColumnReader> make_reader(const ColumnPath& column) override {
    if (const auto flat = leaf_chunk(footer_, row_group_, column)) {
      return make_flat_reader(context_, flat->leaf, flat->chunk);
    }
    return make_nested_reader(context_, footer_, row_group_, node_of(footer_, column));
  }

  std::vector<columnar::PageSummary> summarize_pages(const ColumnPath& column) override {
    const auto flat = leaf_chunk(footer_, row_group_, column);
    return flat ? parquet::summarize_pages(flat->leaf, flat->chunk, context_.input)
                : std::vector<columnar::PageSummary>();
  }

  bool may_contain(const ColumnPath& column, const Value& value) override {
    const auto flat = leaf_chunk(footer_, row_group_, column);
    return !flat || bloom_filter_may_contain(flat->leaf, flat->chunk, value, context_.input);
  }

 private:
  const Footer& footer_;
  size_t row_group_;
  ChunkContext context_;
};

class ParquetFile final : public columnar::ColumnarFile {
 public:
  ParquetFile(FooterPtr footer, bool truncates_nanoseconds)
      : footer_(std::move(footer)), truncates_nanoseconds_(truncates_nanoseconds) {}

  const FileInfo& info() const override { return footer_->file; }
  const std::vector<Field>& fields() const override { return footer_->schema->fields; }
  std::span<const uint64_t> part_sizes() const override { return footer_->row_group_sizes; }
  size_t memory_bytes() const override { return footer_->memory_bytes; }

  ColumnSummary summarize(size_t part, const ColumnPath& column) const override {
    const auto flat = leaf_chunk(*footer_, part, column);
    if (!flat) return {};
    return parquet::summarize(flat->leaf, read_statistics(flat->leaf, flat->chunk), flat->chunk.num_values);
  }

  ExactSummary summarize_exactly(size_t part, const ColumnPath& column) const override {
    const auto flat = leaf_chunk(*footer_, part, column);
    if (!flat || flat->chunk.num_values != footer_->row_group_sizes[part]) return {};
    return parquet::summarize_exactly(flat->leaf, flat->chunk);
  }

  columnar::ColumnSize size_of(size_t part, const ColumnPath& column) const override {
    const SchemaNode& node = node_of(*footer_, column);
    uint64_t begin = UINT64_MAX;
    uint64_t end = 0;
    for (size_t leaf = node.first_leaf; leaf < node.first_leaf + node.num_leaves; ++leaf) {
      const ColumnChunk& chunk = footer_->chunk(part, leaf);
      begin = std::min(begin, chunk.offset);
      end = std::max(end, chunk.offset + chunk.size);
    }
    return {{begin, end - begin}, decoded_bytes(*footer_, part, node)};
  }

  bool has_page_index(size_t part, const ColumnPath& column) const override {
    const auto flat = leaf_chunk(*footer_, part, column);
    return flat && flat->chunk.column_index.size > 0;
  }

  bool has_bloom_filter(size_t part, const ColumnPath& column) const override {
    const auto flat = leaf_chunk(*footer_, part, column);
    return flat && flat->chunk.bloom_filter_offset > 0;
  }

  std::optional<uint64_t> count_nulls(size_t part, const ColumnPath& column) const override {
    const auto flat = leaf_chunk(*footer_, part, column);
    return flat ? read_statistics(flat->leaf, flat->chunk).num_nulls : std::nullopt;
  }

  /// As the statistics or the dictionary give it.
  std::optional<uint64_t> count_distinct(size_t part, const ColumnPath& column,
                                         const std::function<columnar::ReadContext&()>& open) const override {
    constexpr size_t kFullDictionaryBytes = 1'000'000;  // Where writers commonly stop adding to one.
    const auto flat = leaf_chunk(*footer_, part, column);
    if (!flat) return std::nullopt;
    if (const auto stated = read_statistics(flat->leaf, flat->chunk).num_distinct; stated > 0) return stated;
    PageReader pages(open(), flat->leaf, flat->chunk);
    pages.next();
    if (!pages.dictionary() || pages.dictionary()->uncompressed_size >= kFullDictionaryBytes) return std::nullopt;
    return pages.dictionary()->num_values;
  }

  std::unique_ptr<columnar::PartReader> open_part(size_t part, columnar::ReadContext& context) const override {
    return std::make_unique<RowGroupReader>(*footer_, part,
                                            ChunkContext{context, context.pool, truncates_nanoseconds_});
  }

 private:
  FooterPtr footer_;
  bool truncates_nanoseconds_;
};

}  // namespace

TableSourcePtr read_parquet(const TableFunctionArgs& args, const columnar::FileAccess& access,
                            const std::shared_ptr<FooterCache>& footers) {
  const ReaderOptions options("read_parquet", args, columnar::common_options());
  const bool truncates = options.flag("truncate_nanoseconds").value_or(false);
  const auto open = [footers, file_system = access.file_system, truncates](const std::string& path) {
    return std::make_shared<ParquetFile>(footers->get(*file_system, path), truncates);
  };
  return columnar::make_source(
      options,
      {.name = "Parquet", .part_name = "row group", .extension = ".parquet", .open = open, .reads_struct_fields = true},
      access);
}

}  // namespace quern::parquet
