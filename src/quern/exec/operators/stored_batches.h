// exec/operators/stored_batches.h: a source over batches that an earlier stage kept.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "quern/base/positions.h"
#include "quern/exec/operator.h"
#include "quern/vector/kept_batch.h"

namespace quern {

using StoredBatches = std::deque<KeptBatchPtr>;

/// Goes to disk at once if the node of `pool` has no room.
KeptBatchPtr keep_copy(const Batch& batch, MemoryPool& pool);

Batch read_columns(KeptBatch& kept, const std::vector<size_t>& positions);

/// Gives the columns at `positions`. The batches are looked at only when the source starts.
std::shared_ptr<SourceFactory> read_stored(std::shared_ptr<const StoredBatches> batches, std::vector<size_t> positions);

}  // namespace quern
