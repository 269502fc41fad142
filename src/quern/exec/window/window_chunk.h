// exec/window/window_chunk.h: some whole partitions of a window's sorted rows, with all that their calls read.
//
// Threads: immutable once built, so several workers can share the rows of one large partition.
#pragma once

#include <optional>
#include <vector>

#include "quern/exec/sort/sorted_rows.h"
#include "quern/exec/window/frame_aggregator.h"
#include "quern/exec/window/window_layout.h"
#include "quern/expr/window_kernel.h"

namespace quern {

class WindowChunk {
 public:
  /// The sorted rows [begin, end).
  WindowChunk(const WindowLayout& layout, const SortedRows& sorted, size_t begin, size_t end,
              const OperatorContext& context);

  /// Without frames or wanted rows.
  WindowRows rows_for(size_t call) const;
  const VectorPtr& input(size_t position) const { return inputs_[position]; }
  /// Of a call of an aggregate.
  const FrameTree& tree(size_t call) const { return calls_[call].tree.value(); }

 private:
  struct RunArrays {
    explicit RunArrays(MemoryPool& pool) : numbers(pool), starts(pool) {}
    /// For the next rows: whether each starts a run.
    void append(std::span<const uint8_t> starts_run);

    PoolArray<uint32_t> numbers;
    PoolArray<uint32_t> starts;
  };

  struct CallData {
    std::vector<VectorPtr> args;
    PoolArray<uint32_t> counted_before;
    PoolArray<uint32_t> counted_positions;
    std::optional<FrameTree> tree;
  };

  void read(const WindowLayout& layout, const SortedRows& sorted, size_t begin, const OperatorContext& context);
  CallData prepare(const CallLayout& call, const OperatorContext& context) const;

  size_t size_;
  std::vector<VectorPtr> inputs_;
  RunArrays partitions_;
  RunArrays peers_;
  std::vector<CallData> calls_;
};

}  // namespace quern
