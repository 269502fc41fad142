// exec/window/frames.h: finds the frame of each row of a batch.
#pragma once

#include <vector>

#include "quern/exec/window/window_chunk.h"

namespace quern {

/// The frames of rows.wanted, in one part, or in two or three under EXCLUDE. Each part lies inside its row's partition.
std::vector<PoolArray<RowRange>> find_frames(const WindowLayout& layout, const CallLayout& call,
                                             const WindowChunk& chunk, const WindowRows& rows, MemoryPool& pool);

}  // namespace quern
