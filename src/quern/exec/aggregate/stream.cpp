#include "quern/exec/aggregate/stream.h"

#include <utility>

#include "quern/exec/hash/key_changes.h"
#include "quern/exec/operators/batch_transform.h"
#include "quern/exec/operators/numbered_source.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// The groups that have not been given yet. It lasts through all pipelines of the input, and has one driver at a time.
class OpenGroups final : public NumberedSourceFactory {
 public:
  explicit OpenGroups(GroupingInput input) : input_(std::move(input)) {}

  /// Returns the groups that end in the batch.
  Batch add(const Batch& batch, MemoryPool& pool) {
    if (!groups_) groups_.emplace(input_.store->grouping(), pool);
    Batch rows{batch.size, {}};
    for (const size_t position : input_.columns) rows.columns.push_back(load(batch.columns[position]));
    const Columns keys = Columns(rows.columns).first(groups_->grouping().num_keys);
    const std::optional<size_t> begin = last_group_begin(keys, pool);
    last_keys_.assign(keys.begin(), keys.end());
    Batch ended;
    if (begin) {
      if (*begin > 0) groups_->add({slice(rows, 0, *begin, pool)});
      ended = take_groups();
      rows = slice(rows, *begin, rows.size - *begin, pool);
    }
    groups_->add({std::move(rows)});
    return ended;
  }

 private:
  /// Nullopt if all rows belong to the open group.
  std::optional<size_t> last_group_begin(Columns keys, MemoryPool& pool) const {
    const KeyChanges changes(keys, pool);
    for (size_t i = changes.rows.size(); i-- > 0;) {
      const size_t row = changes.rows[i];
      for (size_t key = 0; key < keys.size() && (row > 0 || !last_keys_.empty()); ++key) {
        const Vector& before = row > 0 ? *keys[key] : *last_keys_[key];
        if (compare_rows(before, (row > 0 ? row : before.size()) - 1, *keys[key], row) != 0) return row;
      }
    }
    return std::nullopt;
  }

  Batch take_groups() {
    if (groups_->is_empty()) return {};
    Batch results = groups_->output(0, groups_->size());
    groups_->clear();
    return results;
  }

  // As a source, it gives the last group.
  size_t plan_morsels(const OperatorContext& context) override { return groups_ ? 1 : 0; }
  MorselBatches open(size_t morsel, const OperatorContext& context) override {
    return [this] { return groups_->is_empty() ? std::nullopt : std::optional(take_groups()); };
  }

  GroupingInput input_;
  std::optional<Groups> groups_;
  std::vector<VectorPtr> last_keys_;  // Of the batch before.
};

}  // namespace

void add_streaming_aggregate(Stream& stream, const PlanNode& node, GroupingInput input, Schema output) {
  const auto groups = std::make_shared<OpenGroups>(std::move(input));
  const auto make_function = [groups](const OperatorContext& context) {
    return [&open = *groups, &pool = context.pool](const Batch& batch) { return open.add(batch, pool); };
  };
  stream.add(node, batch_transform(make_function), std::move(output));
  for (Branch& branch : stream.branches) branch.has_one_driver = true;
  stream.branches.push_back({{&node, groups}});
}

}  // namespace quern
