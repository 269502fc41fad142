#include "quern/exec/join/steps.h"

#include <utility>

namespace quern {

void JoinSteps::then(std::function<void(MemoryPool&)> step) {
  added_.add_later([this, step = std::move(step)](const OperatorContext& context) mutable {
    context.check_cancelled();
    std::exchange(step, nullptr)(context.pool);  // What it holds is freed before the steps that it has added run.
    return std::exchange(added_, {});
  });
}

void JoinSteps::for_each_job(size_t num_jobs, std::function<void(size_t, const OperatorContext&)> run) {
  added_.add([phase = Phase{num_jobs, std::move(run)}](const OperatorContext&) mutable { return std::move(phase); });
}

void JoinSteps::for_each_stretch(size_t num_rows, std::function<void(size_t, size_t, MemoryPool&)> run) {
  for_each_job(ceil_div(num_rows, kJobRows),
               [num_rows, run = std::move(run)](size_t job, const OperatorContext& context) {
                 run(job * kJobRows, std::min(num_rows, (job + 1) * kJobRows), context.pool);
               });
}

void JoinSteps::for_each_chunk(size_t num_rows, std::function<void(size_t, size_t, MemoryPool&)> run) {
  for_each_stretch(num_rows, [run = std::move(run)](size_t begin, size_t end, MemoryPool& pool) {
    for (; begin < end; begin += kChunkRows) run(begin, std::min(kChunkRows, end - begin), pool);
  });
}

std::optional<Phase> JoinSteps::next_phase(const OperatorContext& context) {
  constexpr size_t kMaxRunHere = 4;
  if (!running_) running_ = std::exchange(added_, {});
  for (size_t num_run_here = 0;; ++num_run_here) {
    std::optional<Phase> phase = running_->next(context);
    // A single job is not worth a phase, unless several have run here without a break.
    if (!phase || phase->num_jobs > 1 || num_run_here == kMaxRunHere) return phase;
    context.check_cancelled();
    phase->run(0, context);
  }
}

}  // namespace quern
