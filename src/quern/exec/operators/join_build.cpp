#include "quern/exec/operators/join_build.h"

namespace quern {
namespace {

RowLayoutPtr layout_of(const Schema& columns) {
  std::vector<Type> types;
  for (const Column& column : columns) types.push_back(column.type);
  return std::make_shared<const RowLayout>(std::move(types));
}

}  // namespace

class JoinBuild::Collector final : public Sink {
 public:
  Collector(JoinBuild& build, MemoryPool& pool) : build_(build), rows_(build.layout_, pool) {}

  void consume(const Batch& batch) override { rows_.append(batch); }

  void finish() override {
    const std::lock_guard lock(build_.mutex_);
    if (build_.collected_) {
      build_.collected_->combine(std::move(rows_));
    } else {
      build_.collected_ = std::move(rows_);
    }
  }

 private:
  JoinBuild& build_;
  RowCollection rows_;
};

JoinBuild::JoinBuild(JoinBuildSpec spec, size_t threads)
    : spec_(std::move(spec)), layout_(layout_of(spec_.columns)), steps_(threads) {}

std::unique_ptr<Sink> JoinBuild::make(const OperatorContext& context) {
  return std::make_unique<Collector>(*this, context.pool);
}

std::optional<Phase> JoinBuild::next_phase(const OperatorContext& context) {
  if (tables_.empty()) add_steps(context);
  if (std::optional<Phase> phase = steps_.next_phase(context)) return phase;

  context.count(fmt::format("build rows ({})", table(0).index().kind()), static_cast<int64_t>(rows_->size()));
  bool needs_rows = false;
  for (size_t i = 0; i < tables_.size(); ++i) {
    needs_rows |= spec_.tables[i].need == JoinNeed::kRows || table(i).index().reads_rows();
  }
  if (spec_.skips_flagged && table(0).has_groups())
    shortcuts_ = Buffer::zeroed(rows_->size() * sizeof(uint32_t), context.pool);
  if (!needs_rows) rows_.reset();
  return std::nullopt;
}

size_t JoinBuild::next_unflagged(size_t begin, size_t end) const {
  const uint32_t* members = table(0).members();
  const auto shortcut = [&](size_t place) { return std::atomic_ref(shortcuts_.as<uint32_t>()[place]); };
  const auto after = [&](size_t place) {
    return std::max<size_t>(place + 1, shortcut(place).load(std::memory_order_relaxed));
  };
  size_t found = begin;
  while (found < end && is_flagged(members[found])) found = after(found);
  for (size_t place = begin; place < found && after(place) < found;) {
    shortcut(std::exchange(place, after(place))).store(static_cast<uint32_t>(found), std::memory_order_relaxed);
  }
  return std::min(found, end);
}

void JoinBuild::add_steps(const OperatorContext& context) {
  const EvalOptions& options = context.options.eval;
  rows_.emplace(spec_.columns, collected_ ? std::move(*collected_) : RowCollection(layout_, context.pool),
                context.pool);
  collected_.reset();
  if (spec_.flags_rows) flags_ = Buffer::zeroed(rows_->size(), context.pool);
  for (const JoinTableSpec& table : spec_.tables) tables_.emplace_back(table, *rows_, options, steps_, context.pool);
  steps_.then([this, &options](MemoryPool& pool) {
    const KeyBitmap* bitmap = spec_.tables.front().index.keys.size() == 1 ? table(0).index().bitmap() : nullptr;
    for (const JoinFilterSpec& filter : spec_.filters)
      publish_join_filter(filter, *rows_, bitmap, options, steps_, pool);
  });
}

}  // namespace quern
