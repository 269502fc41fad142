#include "python/src/open_result.h"

#include <algorithm>

#include "cli/printers.h"
#include "python/src/numpy_export.h"
#include "python/src/tables.h"
#include "quern/base/unique_names.h"
#include "quern/formats/memory/memory_table.h"
#include "quern/vector/footprint.h"
#include "quern/vector/vector_ops.h"

namespace quern::python {
namespace {

/// Rows are fetched this many at a time, so that the GIL seldom changes hands and they are still in the cache.
constexpr size_t kRowsPerStep = 32768;
constexpr size_t kMaxStepBytes = size_t{64} << 20;

std::vector<ColumnNotes> notes_of(const Result& result) {
  std::vector<ColumnNotes> notes(result.fields().size());
  for (size_t i = 0; i < result.origins().size(); ++i) {
    const auto& [source, field] = result.origins()[i];
    if (const auto* external = dynamic_cast<const ExternalSource*>(source.get()))
      notes[i] = external->columns()[field].notes;
  }
  return notes;
}

}  // namespace

void Watcher::tick(double progress) {
  const GilHeld gil;
  const CallbackScope scope(engine_);
  check_signals();
  if (const SharedObject handler = handler_) {
    has_ticked_ = true;
    handle_of(handler)(progress);
  }
}

void Watcher::finish() {
  if (!has_ticked_.exchange(false)) return;
  const SharedObject handler = handler_;
  handle_of(handler)(nb::none());
}

nb::list describe_fields(const std::vector<Field>& fields) {
  nb::list described;
  for (const Field& field : fields)
    described.append(nb::make_tuple(to_str(field.name), to_str(field.type.to_string())));
  return described;
}

OpenResult::OpenResult(Result result, std::shared_ptr<const void> engine, std::shared_ptr<Watcher> watcher)
    : fields_(result.fields()),
      notes_(notes_of(result)),
      zone_(result.time_zone()),
      kind_(result.kind()),
      num_changed_rows_(result.num_changed_rows()),
      engine_(std::move(engine)),
      watcher_(std::move(watcher)),
      result_(std::move(result)) {
  had_rows_ = refill();  // So that most errors are raised where the statement is executed.
}

template <typename Fetch>
auto OpenResult::guarded(const Fetch& fetch) {
  if (is_busy_)
    fail(ErrorCode::kInvalidInput, "another thread is fetching this result. Give each thread its own cursor()");
  if (!failure_.empty()) fail(ErrorCode::kInvalidInput, "{}", failure_);
  if (result_ && result_.is_from_parent_process())
    fail(ErrorCode::kInvalidInput, "a result that was open at a fork can be read only by the parent process");
  if (engine_) CallbackScope::refuse_inside(engine_.get());
  is_busy_ = true;
  try {
    auto fetched = fetch();
    watcher_->finish();
    is_busy_ = false;
    return fetched;
  } catch (...) {
    is_busy_ = false;
    close();
    failure_ = "an earlier fetch from this result failed";
    watcher_->finish();
    throw;
  }
}

void OpenResult::close() {
  if (is_busy_) return;
  failure_ = "the result is closed";
  result_.reset();
  engine_.reset();
}

bool OpenResult::refill() {
  if (num_taken_ < pending_.size) return true;
  if (!result_) return false;
  const GilReleased released;
  num_taken_ = 0;
  pending_ = result_->next().value_or(Batch{});
  if (pending_.size > 0) return true;
  result_.reset();
  engine_.reset();
  return false;
}

std::vector<Batch> OpenResult::take(size_t max_rows) {
  const GilReleased released;
  std::vector<Batch> batches;
  for (size_t bytes = 0; max_rows > 0 && bytes < kMaxStepBytes && refill();) {
    const size_t count = std::min(max_rows, pending_.size - num_taken_);
    batches.push_back(count == pending_.size ? pending_ : slice(pending_, num_taken_, count, host_pool()));
    num_taken_ += count;
    max_rows -= count;
    bytes += footprint(batches.back());
  }
  return batches;
}

void OpenResult::append_rows(const Batch& batch, size_t begin, size_t end, nb::list& rows) {
  for (size_t i = makers_.size(); i < fields_.size(); ++i)
    makers_.emplace_back(fields_[i].type, notes_[i].zone.empty() ? zone_ : notes_[i].zone);
  for (size_t i = 0; i < makers_.size(); ++i) makers_[i].open(batch.columns[i]);
  const bool is_flat =
      std::none_of(fields_.begin(), fields_.end(), [](const Field& field) { return field.type.is_nested(); });
  const CollectorPaused paused;
  for (size_t row = begin; row < end; ++row) {
    const nb::object tuple = checked(PyTuple_New(static_cast<Py_ssize_t>(makers_.size())));
    if (is_flat) PyObject_GC_UnTrack(tuple.ptr());  // It can be in no cycle.
    for (size_t i = 0; i < makers_.size(); ++i) PyTuple_SET_ITEM(tuple.ptr(), i, makers_[i].make(row).release().ptr());
    rows.append(tuple);
  }
}

nb::list OpenResult::fetch_rows(size_t max_rows) {
  return guarded([&] {
    nb::list rows;
    const size_t begin = std::exchange(num_taken_, num_taken_ + std::min(max_rows, pending_.size - num_taken_));
    if (begin < num_taken_) append_rows(pending_, begin, num_taken_, rows);
    while (rows.size() < max_rows && result_) {
      check_signals();
      for (const Batch& batch : take(std::min(max_rows - rows.size(), kRowsPerStep)))
        append_rows(batch, 0, batch.size, rows);
    }
    return rows;
  });
}

nb::list OpenResult::fetch_arrays(size_t max_rows, bool text_as_arrow, bool decimals_as_floats, bool dates_as_objects) {
  return guarded([&] {
    const ArrayOptions options{zone_, text_as_arrow, decimals_as_floats, dates_as_objects};
    std::vector<std::unique_ptr<ArrayWriter>> writers;
    for (const Field& field : fields_) writers.push_back(ArrayWriter::make(field.type, options));
    for (std::vector<Batch> batches; !(batches = take(std::min(max_rows, kRowsPerStep))).empty();) {
      for (const Batch& batch : batches) max_rows -= batch.size;
      for (size_t i = 0; i < writers.size(); ++i) {
        std::vector<VectorPtr> parts;
        for (const Batch& batch : batches) parts.push_back(flatten(batch.columns[i], host_pool()));
        writers[i]->append(parts);
      }
      check_signals();
    }
    nb::list arrays;
    for (const std::unique_ptr<ArrayWriter>& writer : writers) arrays.append(writer->finish());
    return arrays;
  });
}

ArrowField OpenResult::arrow_schema(bool for_polars) const {
  using Strings = ArrowExportOptions::Strings;
  ArrowExportOptions options{.strings = for_polars ? Strings::kViews : Strings::kOffsets,
                             .has_large_lists = for_polars,
                             .uses_extensions = !for_polars,
                             .intervals_as_durations = for_polars,
                             .zone = zone_};
  ArrowField schema = make_arrow_schema(fields_, options);
  options.intervals_as_durations = true;
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (!notes_[i].unit) continue;
    ArrowField& column = schema.children[i] = make_arrow_field(fields_[i], options);
    column.unit = notes_[i].unit.value_or(column.unit);
    if (!notes_[i].zone.empty()) column.zone = notes_[i].zone;
  }
  if (for_polars) {
    std::vector<std::string> names;
    for (const Field& field : fields_) names.push_back(field.name);
    names = unique_names(std::move(names));
    for (size_t i = 0; i < names.size(); ++i) schema.children[i].name = names[i];
  }
  return schema;
}

ArrowChunks OpenResult::fetch_arrow(size_t rows_per_batch, size_t max_batches, bool for_polars) {
  return guarded([&] {
    ArrowChunks chunks{arrow_schema(for_polars)};
    const GilReleased released;
    for (std::vector<Batch> batches; chunks.arrays.size() < max_batches && !(batches = take(rows_per_batch)).empty();) {
      chunks.arrays.push_back(to_arrow(chunks.field, batches, host_pool()));
    }
    return chunks;
  });
}

nb::object OpenResult::arrow_stream(nb::handle self, size_t rows_per_batch) {
  const auto next = [owner = share(self), rows_per_batch]() -> std::optional<ArrowData> {
    const GilHeld gil;
    ArrowChunks chunks = nb::cast<OpenResult&>(handle_of(owner)).fetch_arrow(rows_per_batch, 1, false);
    if (chunks.arrays.empty()) return std::nullopt;
    return std::move(chunks.arrays.front());
  };
  return make_stream_capsule(nb::cast<OpenResult&>(self).arrow_schema(false), next);
}

nb::object OpenResult::fetch_table() {
  return guarded([&] {
    ChunkWriter writer(fields_, host_pool(), /*first_row=*/0);
    for (std::vector<Batch> batches; !(batches = take(kRowsPerStep)).empty();) {
      for (const Batch& batch : batches) writer.append(batch);
    }
    return nb::cast(Table({std::make_shared<const MemoryTable>("result", fields_, writer.finish())}));
  });
}

nb::object OpenResult::fetch_box(size_t width, size_t max_rows, nb::handle null_text) {
  return guarded([&] {
    cli::PrintOptions options{.max_rows = max_rows};
    if (!null_text.is_none()) options.null_text = utf8_of(null_text);
    cli::Output output = cli::Output::in_memory(width);
    Result empty(kind_, fields_, nullptr, {});
    if (result_) result_->put_back(std::exchange(pending_, {}));
    {
      const GilReleased released;
      cli::print_box(result_ ? *result_ : empty, options, output);
    }
    return to_str(output.text());
  });
}

void OpenResult::discard() {
  guarded([&] {
    const GilReleased released;
    while (refill()) num_taken_ = pending_.size;
    return true;
  });
}

nb::list OpenResult::notes() const {
  nb::list all;
  for (const ColumnNotes& notes : notes_) {
    const nb::handle dtype = notes.of_host ? static_cast<PyObject*>(const_cast<void*>(notes.of_host.get())) : Py_None;
    all.append(nb::make_tuple(to_str(notes.zone.empty() ? zone_ : notes.zone),
                              to_str(notes.unit ? kUnitNames[static_cast<size_t>(*notes.unit)] : "us"), dtype));
  }
  return all;
}

void OpenResult::bind(nb::module_& module) {
  nb::class_<ArrowChunks>(module, "ArrowChunks")
      .def(
          "__arrow_c_stream__", [](const ArrowChunks& chunks, nb::handle) { return chunks.to_capsule(); },
          nb::arg("requested_schema") = nb::none());
  nb::class_<OpenResult>(module, "Result")
      .def_prop_ro("fields", [](const OpenResult& result) { return describe_fields(result.fields_); })
      .def_prop_ro("notes", &OpenResult::notes)
      .def_prop_ro("has_rows", [](const OpenResult& result) { return result.kind_ != Result::Kind::kNoRows; })
      .def_prop_ro("is_plan", [](const OpenResult& result) { return result.kind_ == Result::Kind::kPlan; })
      .def("is_used_up",
           [](OpenResult& result) { return result.guarded([&] { return result.had_rows_ && !result.refill(); }); })
      .def_ro("num_changed_rows", &OpenResult::num_changed_rows_)
      .def("fetch_rows", &OpenResult::fetch_rows)
      .def("fetch_arrays", &OpenResult::fetch_arrays)
      .def("fetch_arrow", &OpenResult::fetch_arrow)
      .def("arrow_stream", &OpenResult::arrow_stream)
      .def("fetch_table", &OpenResult::fetch_table)
      .def("fetch_box", &OpenResult::fetch_box, nb::arg(), nb::arg(), nb::arg().none())
      .def("discard", &OpenResult::discard)
      .def("close", &OpenResult::close);
}

}  // namespace quern::python
