#include "quern/exec/join/kept_build.h"

#include <utility>

#include "quern/exec/operators/batch_transform.h"

namespace quern {

class KeptBuild::Input final : public Sink {
 public:
  Input(KeptBuild& kept, const OperatorContext& context)
      : kept_(kept), budget_(context.pool), rows_(kept.build_->make(context)) {}

  void consume(const Batch& batch) override {
    constexpr size_t kRoomForEachByte = 16;  // Tables take several times as much as narrow rows do.
    if (budget_.held() >= budget_.keepable() / kRoomForEachByte) kept_.is_too_large_ = true;
    if (!kept_.is_too_large_) rows_->consume(batch);
  }
  void finish() override { rows_->finish(); }

 private:
  KeptBuild& kept_;
  MemoryBudget budget_;
  std::unique_ptr<Sink> rows_;
};

KeptBuild::KeptBuild(size_t side, std::shared_ptr<const JoinBuildSpec> spec, size_t threads)
    : side_(side), build_(std::in_place, std::move(spec), threads, 0, 0) {}

std::unique_ptr<Sink> KeptBuild::make(const OperatorContext& context) {
  return std::make_unique<Input>(*this, context);
}

std::optional<Phase> KeptBuild::next_phase(const OperatorContext& context) {
  if (!is_too_large_) {
    if (std::optional<Phase> phase = build_->next_phase(context)) return phase;
    is_ready_ = build_->overflow().parts.empty();
  }
  if (!is_ready_) build_.reset();
  return std::nullopt;
}

std::shared_ptr<TransformFactory> probe_kept(std::shared_ptr<const KeptBuild> kept, JoinProbeSpec spec) {
  const auto shared_spec = std::make_shared<const JoinProbeSpec>(std::move(spec));
  return transform_factory([kept = std::move(kept), shared_spec](const OperatorContext& context) {
    QUERN_CHECK(kept->is_ready());
    return make_join_probe(*shared_spec, {kept->build(), {}, std::nullopt, nullptr}, context);
  });
}

}  // namespace quern
