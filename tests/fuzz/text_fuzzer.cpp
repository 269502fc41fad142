// Any bytes must read as CSV or JSON, or give an Error that blames the input. Types that were guessed from all rows
// must hold, and the rows must not depend on where chunks end. The first byte picks the reader and its options.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "checks.h"
#include "quern/formats/csv/read_csv.h"
#include "quern/formats/json/read_json.h"

namespace quern {
namespace {

class BytesStream final : public ByteStream {
 public:
  explicit BytesStream(std::span<const uint8_t> bytes) : rest_(bytes) {}

  size_t read(std::span<uint8_t> out) override {
    const size_t count = std::min(out.size(), rest_.size());
    std::copy_n(rest_.begin(), count, out.begin());
    rest_ = rest_.subspan(count);
    return count;
  }
  size_t most_left() const override { return rest_.size(); }

 private:
  std::span<const uint8_t> rest_;
};

TableFunctionArgs arguments_for(uint8_t choice, bool is_csv) {
  const std::array<std::pair<const char*, Value>, 6> csv_options = {{{"ignore_errors", Value::boolean(true)},
                                                                     {"null_padding", Value::boolean(true)},
                                                                     {"escape", Value::varchar("\\")},
                                                                     {"comment", Value::varchar("#")},
                                                                     {"currency", Value::varchar("$")},
                                                                     {"skip_footer", Value::bigint(0)}}};
  const std::array<std::pair<const char*, Value>, 3> json_options = {
      {csv_options[0], {"map_inference_threshold", Value::bigint(2)}, {"maximum_depth", Value::bigint(2)}}};
  TableFunctionArgs args{{Value::varchar("input")}};
  for (size_t i = 0; i < (is_csv ? csv_options.size() : json_options.size()); ++i) {
    if ((choice >> i & 1) != 0) args.named.insert(is_csv ? csv_options[i] : json_options[i]);
  }
  // With the next bit, that of `comment` says whether comments may also start within a row.
  if (is_csv && (choice >> csv_options.size() & 1) != 0) {
    args.named.emplace("inline_comments", Value::boolean(args.named.contains("comment")));
    args.named.emplace("comment", Value::varchar("#"));
  }
  return args;
}

/// Nullopt if the input is refused.
template <typename Work>
auto attempt(Work&& work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const SourceRevised&) {
    std::abort();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) throw;
    return std::nullopt;
  }
}

std::string read_rows(const TextFormat& format, const TextFile& file, Rejects* rejects, size_t size, MemoryPool& pool) {
  ParserSetup setup{.batch_size = size, .batch_bytes = 1 << 20, .rejects = rejects};
  for (size_t field = 0; field < format.fields().size(); ++field) setup.fields.push_back({field});
  const std::unique_ptr<ChunkParser> parser = format.make_parser(setup, pool);
  TextChunks chunks(file);
  std::string rows;
  for (bool has_ended = false; !has_ended;) {
    TextChunk chunk = chunks.next(format.layout(0), size, pool);
    has_ended = chunk.is_last;
    parser->open(std::move(chunk), 0);
    while (const std::optional<Batch> batch = parser->next()) {
      for (const VectorPtr& column : batch->columns) fuzzing::check_vector(*column);
      for (size_t row = 0; row < batch->size; ++row) {
        for (const VectorPtr& column : batch->columns) (rows += column->value_at(row).to_string()) += '\1';
      }
    }
  }
  return rows;
}

void check(uint8_t choice, std::span<const uint8_t> bytes) {
  const bool is_csv = choice < 128;
  const TextFormatKind kind = is_csv ? csv::format_kind() : json::format_kind();
  const TableFunctionArgs args = arguments_for(choice, is_csv);
  std::vector<std::string> known = kind.options;
  known.emplace_back("ignore_errors");
  const ReaderOptions options(kind.function, args, known);
  const MemoryPoolPtr pool = MemoryPool::make_root(256 << 20);
  const std::vector<TextFile> files = {
      {{.path = "input", .size = bytes.size()}, [&](MemoryPool&) { return std::make_unique<BytesStream>(bytes); }}};
  const RunJobs in_turn = [](size_t count, const std::function<void(size_t)>& job) {
    for (size_t i = 0; i < count; ++i) job(i);
  };
  TextSampler sampler(std::nullopt, 1, in_turn, *pool);
  const auto format = attempt([&] { return kind.infer(options, files, sampler); });
  if (!format) return;
  Rejects rejects(options, files, 0, pool);
  const auto rows_in_chunks_of = [&](size_t size) {
    return attempt(
        [&] { return read_rows(**format, files[0], Rejects::are_wanted(options) ? &rejects : nullptr, size, *pool); });
  };
  if (rows_in_chunks_of(1 << 16) != rows_in_chunks_of(7)) std::abort();
  rejects.take(*pool);
}

}  // namespace
}  // namespace quern

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) quern::check(data[0], {data + 1, size - 1});
  return 0;
}
