#include "quern/exec/join/pass.h"

#include "quern/vector/vector_ops.h"

namespace quern {

/// Writes out the left rows that the overflow may match, and probes with those that the kept rows may.
class JoinPass::Router final : public Transform {
 public:
  Router(JoinPass& pass, std::unique_ptr<Transform> probe, const OperatorContext& context)
      : pass_(pass),
        probe_(std::move(probe)),
        pool_(context.pool),
        keys_(pass.spec_->partition_keys, pass.spec_->input, context.options.eval, pool_) {}

  void push(Batch batch) override {
    if (!pass_.spec_->partition_keys.empty()) return route_by_key(batch);
    pass_.defer(batch, nullptr, pool_);
    if (pass_.build_->num_kept() > 0) probe_->push(std::move(batch));
  }

  std::optional<Batch> pull() override { return probe_->pull(); }

 private:
  void route_by_key(const Batch& batch) {
    const JoinOverflow& overflow = pass_.build_->overflow();
    PoolArray<uint64_t> hashes(pool_, batch.size);
    hash_for_partitions(keys_.evaluate(batch), pass_.build_->level(), hashes.data(), pool_);
    const Buffer kept = Buffer::of<uint32_t>(batch.size, pool_);
    PoolArray<uint32_t> deferred(pool_, batch.size);
    PoolArray<uint32_t> parts(pool_, batch.size);
    const uint32_t* part_of_partition = overflow.part_of_partition.data();
    const int shift = 64 - overflow.radix_bits;
    size_t num_kept = 0;
    for (size_t row = 0, size = batch.size; row < size; ++row) {
      const uint32_t part = part_of_partition[hashes[row] >> shift];
      kept.as<uint32_t>()[num_kept] = deferred[row - num_kept] = static_cast<uint32_t>(row);
      parts[row - num_kept] = part;
      num_kept += part == kNoRow;
    }
    deferred.resize(batch.size - num_kept);
    if (!deferred.empty()) pass_.defer(num_kept == 0 ? batch : take(batch, deferred, pool_), parts.data(), pool_);
    if (num_kept > 0) probe_->push(deferred.empty() ? batch : take_lazily(batch, kept, num_kept, pool_));
  }

  JoinPass& pass_;
  std::unique_ptr<Transform> probe_;
  MemoryPool& pool_;
  Evaluator keys_;
};

JoinPass::JoinPass(std::shared_ptr<const JoinProbeSpec> spec, std::shared_ptr<JoinBuild> build, JoinSlice slice,
                   std::optional<bool> has_null_member)
    : spec_(std::move(spec)), build_(std::move(build)), slice_(slice), has_null_member_(has_null_member) {}

bool JoinPass::drops_everything() const {
  const auto is_empty = [&](const MatchRule& rule) { return build_->table(rule.table).is_empty(); };
  return !keeps_unmatched_left(spec_->type) && build_->overflow().parts.empty() &&
         std::all_of(spec_->rules.begin(), spec_->rules.end(), is_empty);
}

bool JoinPass::is_first_slice() const {
  return spec_->partition_keys.empty() && !build_->overflow().parts.empty() && build_->num_kept() > 0;
}

std::optional<bool> JoinPass::has_null_member() const {
  if (has_null_member_ || !spec_->is_partitioned_by_member || build_->overflow().parts.empty()) return has_null_member_;
  return build_->facts()[build_->spec().partition_keys.front()].has_nulls;
}

std::unique_ptr<Transform> JoinPass::make_probe(const OperatorContext& context) {
  const JoinSlice slice = is_first_slice() ? JoinSlice{.is_one_of_several = true, .is_last = false} : slice_;
  const auto carry = [this, &pool = context.pool](const Batch& batch) { defer(batch, nullptr, pool); };
  std::unique_ptr<Transform> probe = make_join_probe(*spec_, {*build_, slice, has_null_member(), carry}, context);
  if (build_->overflow().parts.empty() || (is_first_slice() && carries_rows(*spec_))) return probe;
  return std::make_unique<Router>(*this, std::move(probe), context);
}

void JoinPass::defer(const Batch& batch, const uint32_t* parts, MemoryPool& pool) {
  std::unique_lock lock(mutex_);
  auto writer = writers_.find(&pool);
  if (writer == writers_.end()) {
    std::vector<Type> types;
    for (const VectorPtr& column : batch.columns) types.push_back(column->type());
    const size_t num_parts = std::max<size_t>(build_->overflow().parts.size(), 1);
    writer = writers_.try_emplace(&pool, types, num_parts, MemoryBudget(pool).buffer_bytes(), pool).first;
  }
  lock.unlock();
  writer->second.append(batch, parts);
}

std::vector<SpilledBatches> JoinPass::take_deferred(const OperatorContext& context) {
  std::vector<SpilledBatches> all;
  for (; !writers_.empty(); writers_.erase(writers_.begin())) {
    context.check_cancelled();
    std::vector<SpilledBatches> some = writers_.begin()->second.finish();
    for (size_t part = 0; part < all.size(); ++part) some[part].combine(std::move(all[part]));
    all = std::move(some);
  }
  return all;
}

}  // namespace quern
