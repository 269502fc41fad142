#include "quern/exec/join/groups.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr int kHalfBits = 16;
constexpr size_t kJobRows = JoinSteps::kJobRows;
static_assert(kJobRows <= 1 << kHalfBits);

class GroupLister {
 public:
  GroupLister(const JoinIndex& index, size_t num_rows, std::span<uint32_t> starts, std::span<uint32_t> members,
              MemoryPool& pool)
      : index_(index),
        starts_(starts),
        members_(members),
        num_jobs_(ceil_div(num_rows, kJobRows)),
        range_bits_(choose_range_bits(starts.size(), num_jobs_)),
        num_ranges_(((starts.size() - 1) >> range_bits_) + 1),
        entries_(pool, num_rows),
        bounds_(pool, num_jobs_ * (num_ranges_ + 1)) {}

  size_t num_jobs() const { return num_jobs_; }
  size_t num_ranges() const { return num_ranges_; }

  void sort_by_range(size_t job, MemoryPool& pool) {
    const size_t begin = job * kJobRows;
    PoolArray<uint32_t> groups(pool, std::min(kJobRows, entries_.size() - begin));
    for (size_t done = 0; done < groups.size(); done += JoinSteps::kChunkRows)
      index_.groups_of_rows(begin + done, std::min(JoinSteps::kChunkRows, groups.size() - done), &groups[done], pool);
    const auto range_of = [bits = range_bits_, none = num_ranges_](uint32_t group) {
      return group == kNoRow ? none : group >> bits;
    };
    PoolArray<uint32_t> places(pool);
    places.assign(num_ranges_ + 1, 0);
    uint32_t* next = places.data();
    for (const uint32_t group : groups) ++next[range_of(group)];
    std::exclusive_scan(places.begin(), places.end(), next, uint32_t{0});
    std::ranges::copy(places, &bounds_[job * places.size()]);
    uint32_t* entries = &entries_[begin];
    const auto mask = static_cast<uint32_t>(bits::low_mask(range_bits_));
    uint32_t row = 0;
    for (const uint32_t group : groups) entries[next[range_of(group)]++] = (group & mask) << kHalfBits | row++;
  }

  void place(size_t range, const OperatorContext& context) {
    const size_t first_group = range << range_bits_;
    PoolArray<uint32_t> places(context.pool);
    places.assign(std::min(size_t{1} << range_bits_, starts_.size() - first_group), 0);
    uint32_t* next = places.data();
    uint32_t num_before = 0;
    for (size_t job = 0; job < num_jobs_; ++job) {
      num_before += bounds_[job * (num_ranges_ + 1) + range];
      for (const uint32_t entry : entries_of(job, range, context)) ++next[entry >> kHalfBits];
    }
    std::exclusive_scan(places.begin(), places.end(), next, num_before);
    std::ranges::copy(places, &starts_[first_group]);
    uint32_t* members = members_.data();
    for (size_t job = 0; job < num_jobs_; ++job) {
      const auto first_row = static_cast<uint32_t>(job * kJobRows);
      for (const uint32_t entry : entries_of(job, range, context))
        members[next[entry >> kHalfBits]++] = first_row + static_cast<uint16_t>(entry);
    }
  }

 private:
  static int choose_range_bits(size_t num_groups, size_t num_jobs) {
    constexpr size_t kMaxWantedRanges = 512;
    const size_t num_wanted = num_jobs == 1 ? 1 : std::min(4 * num_jobs, kMaxWantedRanges);
    return std::min(kHalfBits, static_cast<int>(std::bit_width(num_groups / num_wanted)));
  }

  Rows entries_of(size_t job, size_t range, const OperatorContext& context) const {
    const uint32_t* bounds = &bounds_[job * (num_ranges_ + 1) + range];
    if (job % 16 == 15) context.check_cancelled();  // A frequent key makes a long job.
    return {&entries_[job * kJobRows + bounds[0]], bounds[1] - bounds[0]};
  }

  const JoinIndex& index_;
  std::span<uint32_t> starts_;
  std::span<uint32_t> members_;
  size_t num_jobs_;
  int range_bits_;
  size_t num_ranges_;
  PoolArray<uint32_t> entries_;  // A group's place in its range, above a row's place in its job.
  PoolArray<uint32_t> bounds_;   // For each job, where the entries of each range begin, and the last one's end.
};

}  // namespace

void list_group_members(const JoinIndex& index, size_t num_rows, std::span<uint32_t> starts,
                        std::span<uint32_t> members, JoinSteps& steps, MemoryPool& pool) {
  const auto lister = std::make_shared<GroupLister>(index, num_rows, starts, members, pool);
  steps.for_each_job(lister->num_jobs(), [lister](size_t job, const OperatorContext& context) {
    lister->sort_by_range(job, context.pool);
  });
  steps.for_each_job(lister->num_ranges(),
                     [lister](size_t range, const OperatorContext& context) { lister->place(range, context); });
}

}  // namespace quern
