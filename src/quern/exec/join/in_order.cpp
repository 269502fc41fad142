#include "quern/exec/join/in_order.h"

#include <limits>
#include <mutex>
#include <numeric>
#include <utility>

#include "quern/exec/morsel_watcher.h"
#include "quern/exec/sort/sorted_source.h"
#include "quern/plan/column_exprs.h"
#include "quern/plan/column_types.h"

namespace quern {
namespace {

/// A left row's morsel, and its number in that. No plan has such ids.
Schema place_columns() {
  constexpr ColumnId kLastId = std::numeric_limits<ColumnId>::max();
  return {{kLastId, TypeId::kBigInt, "morsel"}, {kLastId - 1, TypeId::kBigInt, "row"}};
}

/// The joined rows, after their places, in any order on disk.
class PlacedRows final : public SinkFactory {
 public:
  explicit PlacedRows(Schema columns) : columns_(std::move(columns)), rows_(column_types(columns_)) {}

  std::unique_ptr<Sink> make(const OperatorContext& context) override {
    return std::make_unique<Writer>(*this, context.pool);
  }
  Stream read(const PlanNode& node) { return Stream::from(node, read_spilled(rows_), columns_); }

 private:
  class Writer final : public Sink {
   public:
    Writer(PlacedRows& all, MemoryPool& pool)
        : all_(all), writer_(column_types(all.columns_), 1, MemoryBudget(pool).buffer_bytes(), pool) {}

    void consume(const Batch& batch) override { writer_.append(batch); }
    void finish() override {
      std::vector<SpilledBatches> own = writer_.finish();
      const std::lock_guard lock(all_.mutex_);
      all_.rows_.combine(std::move(own.front()));
    }

   private:
    PlacedRows& all_;
    SpillWriter writer_;
  };

  Schema columns_;
  std::mutex mutex_;
  SpilledBatches rows_;
};

/// Gives the left rows their places, probes with them, and hands all that comes of it to a sink.
class PlacingProbe final : public Transform, public MorselWatcher {
 public:
  PlacingProbe(std::unique_ptr<Transform> probe, PlacedRows& placed, const OperatorContext& context)
      : probe_(std::move(probe)), placed_(placed), context_(context) {}

  void begin_morsel(uint64_t sequence) override {
    morsel_ = static_cast<int64_t>(sequence);
    next_row_ = 0;
    sink_ = placed_.make(context_);
  }

  void push(Batch batch) override {
    const MutableVectorPtr rows = Vector::flat(TypeId::kBigInt, batch.size, context_.pool);
    std::iota(rows->mutable_values<int64_t>(), rows->mutable_values<int64_t>() + batch.size, next_row_);
    next_row_ += static_cast<int64_t>(batch.size);
    batch.columns.push_back(Vector::constant(Value::bigint(morsel_), batch.size, context_.pool));
    batch.columns.push_back(rows);
    probe_->push(std::move(batch));
  }

  std::optional<Batch> pull() override {
    const std::optional<Batch> joined = probe_->pull();
    if (!joined) return std::nullopt;
    if (joined->size > 0) sink_->consume(*joined);
    return Batch{};
  }

  void flush() override { sink_->finish(); }

 private:
  std::unique_ptr<Transform> probe_;
  PlacedRows& placed_;
  const OperatorContext& context_;
  std::unique_ptr<Sink> sink_;  // One for each morsel, since a transform is not told which is its last.
  int64_t morsel_ = 0;
  int64_t next_row_ = 0;
};

/// Starts after the left side has ended, and gives rows only if the build has overflowed.
class Reordered final : public RepeatedSourceFactory {
 public:
  Reordered(const PlanNode& node, Schema columns, std::shared_ptr<JoinPass> first, const ExecOptions& options)
      : node_(node), columns_(std::move(columns)), first_(std::move(first)), options_(options) {}

  bool drops_everything() const { return first_->drops_everything(); }

  std::unique_ptr<Transform> make_probe(const OperatorContext& context) {
    if (first_->build()->overflow().parts.empty()) return first_->make_probe(context);
    std::call_once(has_places_, [this] { add_places(); });
    return std::make_unique<PlacingProbe>(placed_pass_->make_probe(context), *placed_, context);
  }

  size_t start(const OperatorContext& context) override { return sorted_ ? sorted_->start(context) : 0; }
  std::unique_ptr<Source> make(const OperatorContext& context) override { return sorted_->make(context); }
  void finish(const OperatorContext& context) override {
    first_.reset();
    if (sorted_) sorted_->finish(context);
  }

  void lower_next_round(std::vector<Stage>& stages) override {
    if (!placed_ || sorted_) return;
    Lowering lowering(options_, stages, nullptr);
    if (placed_pass_)
      return lowering.close(Stream::from(node_, make_join_rounds(node_, std::move(placed_pass_)), {}), node_, placed_);
    std::vector<SortKey> keys;
    for (const Column& column : place_columns()) keys.push_back({make_column(column)});
    Stream stream = placed_->read(node_);
    const auto rows = std::make_shared<SortedRows>(prepare_sort(stream, node_, column_exprs(columns_), keys));
    lowering.close(std::move(stream), node_, rows);
    sorted_ = read_sorted(rows, columns_.size(), 0);
  }

 private:
  void add_places() {
    const auto spec = std::make_shared<JoinProbeSpec>(*first_->spec());
    Schema columns = columns_;
    for (const Column& column : place_columns()) {
      spec->output.add_alias(column, spec->input.size());
      spec->input.push_back(column);
      columns.insert(columns.begin(), column);
    }
    placed_pass_ = std::make_shared<JoinPass>(spec, first_->build());
    placed_ = std::make_shared<PlacedRows>(std::move(columns));
  }

  const PlanNode& node_;
  Schema columns_;
  std::shared_ptr<JoinPass> first_;
  const ExecOptions& options_;

  std::once_flag has_places_;
  std::shared_ptr<JoinPass> placed_pass_;  // Until its rounds begin.
  std::shared_ptr<PlacedRows> placed_;
  std::shared_ptr<SourceFactory> sorted_;
};

class OrderedProbe final : public TransformFactory {
 public:
  explicit OrderedProbe(std::shared_ptr<Reordered> rest) : rest_(std::move(rest)) {}

  std::unique_ptr<Transform> make(const OperatorContext& context) override { return rest_->make_probe(context); }
  bool drops_everything() const override { return rest_->drops_everything(); }

 private:
  std::shared_ptr<Reordered> rest_;
};

}  // namespace

void add_join_in_order(Stream& stream, const PlanNode& node, Schema columns, std::shared_ptr<JoinPass> first,
                       const ExecOptions& options) {
  const auto rest = std::make_shared<Reordered>(node, columns, std::move(first), options);
  stream.add(node, std::make_shared<OrderedProbe>(rest), std::move(columns));
  stream.branches.push_back({{&node, rest}, {}});
}

}  // namespace quern
