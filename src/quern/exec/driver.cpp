#include "quern/exec/driver.h"

#include <utility>

#include "quern/exec/morsel_watcher.h"

namespace quern {

Driver::Driver(const Branch& branch, const Charged<SinkFactory>& sink, uint64_t first_sequence, NodeAccounts& accounts,
               size_t slot)
    : sink_factory_(*sink.factory), first_sequence_(first_sequence), end_sequence_(first_sequence) {
  const PlanNode* previous = nullptr;
  const auto make = [&](const auto& charged) {
    if (previous != nullptr) counts_rows_.push_back(previous != charged.node);
    previous = charged.node;
    NodeAccounts::Meter& meter = meters_.emplace_back(accounts, *charged.node, slot);
    return meter.time([&] { return charged.factory->make(meter.context()); });
  };
  source_ = make(branch.source);
  for (const auto& transform : branch.transforms) transforms_.push_back(make(transform));
  sink_ = make(sink);
}

Step Driver::step() {
  if (sink_factory_.is_satisfied()) return finish();
  if (is_held_back_) return ask_sink();  // Being woken does not mean that there is room.
  if (!has_morsel_) return claim_morsel();
  std::optional<Batch> batch = produce();
  if (!batch) return end_level();
  return batch->size == 0 ? Step() : hand_on(std::move(*batch));
}

Step Driver::claim_morsel() {
  const Claim claim = meters_.front().time([&] { return source_->claim(); });
  if (claim.status == Claim::Status::kFinished) return finish();
  if (claim.status == Claim::Status::kBlocked) return {.blocked = claim.ready, .ends_piece = true};
  has_morsel_ = true;
  level_ = open_level_ = 0;
  end_sequence_ = first_sequence_ + claim.sequence + 1;
  for (const std::unique_ptr<Transform>& transform : transforms_) {
    if (auto* watcher = dynamic_cast<MorselWatcher*>(transform.get())) watcher->begin_morsel(end_sequence_ - 1);
  }
  sink_->begin_morsel(end_sequence_ - 1);
  return {};
}

Step Driver::ask_sink() {
  Step step{.blocked = meters_.back().time([&] { return sink_->blocked(); })};
  is_held_back_ = step.blocked.has_value();
  return step;
}

Step Driver::finish() {
  meters_.back().time([&] { sink_->finish(); });
  return {.is_finished = true};
}

std::optional<Batch> Driver::produce() {
  return meters_[level_].time([&] { return level_ == 0 ? source_->next() : transforms_[level_ - 1]->pull(); });
}

Step Driver::hand_on(Batch batch) {
  if (counts_rows_[level_]) meters_[level_].add_rows(batch.size);
  if (level_ == transforms_.size()) {
    meters_.back().time([&] { sink_->consume(batch); });
    return ask_sink();
  }
  ++level_;
  meters_[level_].time([&] { transforms_[level_ - 1]->push(std::move(batch)); });
  return {};
}

Step Driver::end_level() {
  if (level_ > open_level_) {
    --level_;
  } else if (level_ < transforms_.size()) {
    open_level_ = ++level_;
    meters_[level_].time([&] { transforms_[level_ - 1]->flush(); });
  } else {
    has_morsel_ = false;
    meters_.back().time([&] { sink_->end_morsel(); });
    return {.blocked = ask_sink().blocked, .ends_piece = true};
  }
  return {};
}

}  // namespace quern
