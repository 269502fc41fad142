#include "quern/exec/join/index.h"

#include <functional>
#include <mutex>
#include <numeric>
#include <unordered_map>

#include "quern/exec/join/bucket_filler.h"
#include "quern/exec/join/set_filler.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// For packed keys of a narrow range. A key's group is its word if most words are keys, and else its rank among the
/// keys.
class DenseIndex final : public JoinIndex {
 public:
  DenseIndex(const JoinIndexSpec& spec, const JoinRows& rows, const KeyEncoder& encoder, JoinSteps& steps,
             MemoryPool& pool)
      : JoinIndex(spec, rows, encoder),
        bitmap_(encoder.range(), pool),
        keys_in_stretch_(ceil_div(bitmap_.all_words().size(), JoinSteps::kJobRows)),
        ranks_(pool) {
    const auto filler =
        std::make_shared<SetFiller>(bitmap_, rows.size(), steps.is_shared(rows.size()) ? steps.threads() : 1);
    filler->start(steps);
    steps.for_each_stretch(rows.size(), [this, filler](size_t begin, size_t end, MemoryPool& pool) {
      add_counts(filler->add(begin, end, std::bind_front(&DenseIndex::encode_rows, this), pool), 0);
    });
    SetFiller::finish(filler, steps);
    steps.for_each_stretch(bitmap_.all_words().size(), [this](size_t begin, size_t end, MemoryPool&) {
      add_counts(
          0, keys_in_stretch_[begin / JoinSteps::kJobRows] = bits::count(bitmap_.words() + begin, (end - begin) * 64));
    });
  }

  std::string_view kind() const override { return is_direct_ ? "direct array" : "bitmap"; }
  const KeyBitmap* bitmap() const override { return &bitmap_; }

  size_t number_groups(JoinSteps& steps) override {
    constexpr size_t kSmallRange = size_t{1} << 14;
    is_direct_ = bitmap_.range() <= std::max(kSmallRange, 2 * num_keys());
    if (is_direct_) return bitmap_.range();
    ranks_.resize(bitmap_.all_words().size());
    steps.for_each_stretch(ranks_.size(), [this](size_t begin, size_t end, MemoryPool&) {
      uint32_t* ranks = ranks_.data();
      const uint64_t* words = bitmap_.words();
      size_t rank = std::reduce(keys_in_stretch_.data(), &keys_in_stretch_[begin / JoinSteps::kJobRows]);
      for (size_t i = begin; i < end; ++i) {
        ranks[i] = static_cast<uint32_t>(rank);
        rank += std::popcount(words[i]);
      }
    });
    return num_keys();
  }

  void groups_of_rows(size_t begin, size_t count, uint32_t* groups, MemoryPool& pool) const override {
    find_words(encode_rows(begin, count, pool).data(), count, 0, groups);
  }

  void find(const Batch& keys, uint32_t* groups, MemoryPool& pool) const override {
    PoolArray<uint64_t> words(pool);
    uint64_t origin = 0;
    const uint64_t* values = encoder().encode_loosely(keys, words, origin, pool);
    find_words(values, keys.size, origin, groups);
  }

 private:
  void find_words(const uint64_t* values, size_t count, uint64_t origin, uint32_t* groups) const {
    const uint64_t range = bitmap_.range();
    if (is_direct_) {
      for (size_t i = 0; i < count; ++i)
        groups[i] = values[i] - origin < range ? static_cast<uint32_t>(values[i] - origin) : kNoRow;
      return;
    }
    const uint64_t* words = bitmap_.words();
    const uint32_t* ranks = ranks_.data();
    for (size_t i = 0; i < count; ++i) {
      const uint64_t key = std::min(values[i] - origin, range);
      const uint64_t up_to_key = words[key / 64] << (63 - key % 64);
      const uint32_t rank = ranks[key / 64] + std::popcount(up_to_key) - 1;
      groups[i] = rank | (static_cast<uint32_t>(up_to_key >> 63) - 1);
    }
  }

  KeyBitmap bitmap_;
  std::vector<size_t> keys_in_stretch_;  // Of its words.
  PoolArray<uint32_t> ranks_;            // The keys before each word of the bitmap.
  bool is_direct_ = false;
};

/// For all other keys. A key's group is its leader: the first row that was inserted with it. If the words are hashes,
/// the leader's keys are compared afterwards, a column at a time.
class HashedIndex final : public JoinIndex {
 public:
  HashedIndex(const JoinIndexSpec& spec, const JoinRows& rows, const KeyEncoder& encoder, JoinSteps& steps,
              MemoryPool& pool)
      : JoinIndex(spec, rows, encoder), buckets_(rows.size(), pool), leaders_(pool, rows.size()), strays_(pool) {
    const auto filler = std::make_shared<BucketFiller>(buckets_, leaders_,
                                                       std::bind_front(&HashedIndex::encode_rows, this), steps, pool);
    steps.then([this, filler, &steps](MemoryPool&) {
      add_counts(filler->num_rows(), filler->num_words());
      if (!reads_rows() || num_keys() == num_rows()) return;
      steps.for_each_chunk(leaders_.size(),
                           [this](size_t begin, size_t count, MemoryPool& pool) { find_strays(begin, count, pool); });
    });
    steps.then([this](MemoryPool& pool) {
      for (const uint32_t row : strays_) settle_stray(row, pool);
    });
  }

  std::string_view kind() const override { return encoder().is_packed() ? "packed keys" : "hashed keys"; }
  bool reads_rows() const override { return !encoder().is_packed(); }

  size_t number_groups(JoinSteps&) override { return rows().size(); }
  bool numbers_groups_by_row() const override { return true; }
  void groups_of_rows(size_t begin, size_t count, uint32_t* groups, MemoryPool&) const override {
    std::copy_n(leaders_.data() + begin, count, groups);
  }
  void end_build() override { leaders_.release(); }

  void find(const Batch& keys, uint32_t* groups, MemoryPool& pool) const override {
    PoolArray<uint64_t> words(pool, keys.size);
    encoder().encode(keys, words.data(), pool);
    find_by_run(words, groups, pool);
    if (encoder().is_packed()) return;
    PoolArray<uint32_t> unsure = rows_where(keys.size, pool, [groups](size_t row) { return groups[row] != kNoRow; });
    while (!unsure.empty()) {
      keep_distinct(keys, groups, unsure, pool);
      for (const uint32_t row : unsure) groups[row] = next_leader(groups[row]);
      unsure.resize(std::remove_if(unsure.begin(), unsure.end(), [&](uint32_t row) { return groups[row] == kNoRow; }) -
                    unsure.begin());
    }
  }

 private:
  template <typename Test>
  static PoolArray<uint32_t> rows_where(size_t size, MemoryPool& pool, Test test) {
    PoolArray<uint32_t> rows(pool, size);
    uint32_t* out = rows.data();
    for (size_t row = 0; row < size; ++row) {
      *out = static_cast<uint32_t>(row);
      out += test(row);
    }
    rows.resize(out - rows.data());
    return rows;
  }

  /// Where keys are clustered, looks each run of equal words up once. Overwrites the words.
  void find_by_run(std::span<uint64_t> words, uint32_t* leaders, MemoryPool& pool) const {
    size_t num_repeats = 0;
    for (size_t i = 1; i < words.size(); ++i) num_repeats += words[i] == words[i - 1];
    if (num_repeats <= words.size() / 2) return buckets_.find(words, leaders);
    uint32_t run = 0;
    uint64_t previous = words.front();
    for (size_t i = 0; i < words.size(); ++i) {
      run += words[i] != previous;
      previous = words[i];
      words[run] = previous;
      leaders[i] = run;
    }
    PoolArray<uint32_t> of_run(pool, run + 1);
    buckets_.find(words.first(run + 1), of_run.data());
    std::transform(leaders, leaders + words.size(), leaders, [&](uint32_t index) { return of_run[index]; });
  }

  void find_strays(size_t begin, size_t count, MemoryPool& pool) {
    const uint32_t* leaders = leaders_.data() + begin;
    PoolArray<uint32_t> followers =
        rows_where(count, pool, [=](size_t i) { return (leaders[i] != kNoRow) & (leaders[i] != begin + i); });
    if (followers.empty()) return;
    keep_distinct(read_keys(begin, count, pool), leaders, followers, pool);
    if (followers.empty()) return;
    const std::lock_guard lock(mutex_);
    for (const uint32_t row : followers) strays_.push_back(static_cast<uint32_t>(begin + row));
  }

  /// Keeps those of the `chosen` rows of `keys` that differ from their leaders.
  void keep_distinct(const Batch& keys, const uint32_t* leaders, PoolArray<uint32_t>& chosen, MemoryPool& pool) const {
    PoolArray<uint32_t> numbers(pool, chosen.size());
    std::transform(chosen.begin(), chosen.end(), numbers.begin(), [leaders](uint32_t row) { return leaders[row]; });
    PoolArray<uint8_t> differs(pool);
    differs.assign(chosen.size(), 0);
    for (size_t key = 0; key < keys.columns.size(); ++key) {
      const VectorPtr stored = rows().gather(spec().keys[key].column, numbers, pool);
      mark_distinct(keys.columns[key], chosen, *stored, differs.data(), pool);
    }
    size_t num_kept = 0;
    if (std::memchr(differs.data(), 1, differs.size()) != nullptr) {
      for (size_t i = 0; i < chosen.size(); ++i) {
        if (differs[i] != 0) chosen[num_kept++] = chosen[i];
      }
    }
    chosen.resize(num_kept);
  }

  uint32_t next_leader(uint32_t leader) const {
    const auto next = next_leaders_.find(leader);
    return next == next_leaders_.end() ? kNoRow : next->second;
  }

  /// Finds or founds the group of a row whose tag another key had taken.
  void settle_stray(uint32_t row, MemoryPool& pool) {
    const Batch keys = read_keys(row, 1, pool);
    uint32_t& leader = leaders_[row];
    PoolArray<uint32_t> unsure(pool);
    unsure.push_back(0);
    while (!unsure.empty()) {
      const auto [next, is_new] = next_leaders_.try_emplace(leader, row);
      leader = next->second;
      if (is_new) return add_counts(0, 1);
      keep_distinct(keys, &leader, unsure, pool);
    }
  }

  JoinBuckets buckets_;
  PoolArray<uint32_t> leaders_;
  std::mutex mutex_;
  PoolArray<uint32_t> strays_;
  std::unordered_map<uint32_t, uint32_t> next_leaders_;  // Chains the rare keys that share a tag of over 30 bits.
};

KeyEncoder make_encoder(const JoinIndexSpec& spec, std::span<const RowColumnFacts> facts, size_t num_rows) {
  std::vector<KeyEncoder::Key> keys;
  for (const JoinIndexSpec::Key& key : spec.keys) keys.push_back({facts[key.column], key.nulls_match});
  return {keys, JoinBuckets::exact_range(num_rows)};
}

}  // namespace

std::pair<size_t, size_t> JoinIndex::estimate_bytes_and_groups(const JoinIndexSpec& spec,
                                                               std::span<const RowColumnFacts> facts, size_t num_rows) {
  constexpr size_t kHashedRowBytes = 26;    // A third of a bucket, and a leader.
  constexpr size_t kMaxDenseRowBytes = 48;  // Only a small bitmap may take more.
  const uint64_t range = make_encoder(spec, facts, num_rows).range();
  if (!KeyBitmap::suits(range, num_rows)) return {num_rows * kHashedRowBytes, num_rows};
  return {std::min(range / 8 + range / 16, num_rows * kMaxDenseRowBytes), range <= 2 * num_rows ? range : num_rows};
}

std::unique_ptr<JoinIndex> JoinIndex::build(const JoinIndexSpec& spec, const JoinRows& rows, JoinSteps& steps,
                                            MemoryPool& pool) {
  const KeyEncoder encoder = make_encoder(spec, rows.facts(), rows.size());
  if (KeyBitmap::suits(encoder.range(), rows.size()))
    return std::make_unique<DenseIndex>(spec, rows, encoder, steps, pool);
  return std::make_unique<HashedIndex>(spec, rows, encoder, steps, pool);
}

void JoinIndex::contains(const Batch& keys, uint64_t* found, MemoryPool& pool) const {
  PoolArray<uint64_t> words(pool);
  uint64_t origin = 0;
  const uint64_t* values = encoder_.encode_loosely(keys, words, origin, pool);
  bitmap()->test(values, keys.size, origin, found);
}

void JoinIndex::add_counts(size_t num_rows, size_t num_keys) {
  num_rows_ += num_rows;
  num_keys_ += num_keys;
}

Batch JoinIndex::read_keys(size_t begin, size_t count, MemoryPool& pool) const {
  Batch keys{count, {}};
  for (const JoinIndexSpec::Key& key : spec_.keys) keys.columns.push_back(rows_.read(key.column, begin, count, pool));
  return keys;
}

PoolArray<uint64_t> JoinIndex::encode_rows(size_t begin, size_t count, MemoryPool& pool) const {
  const Batch keys = read_keys(begin, count, pool);
  PoolArray<uint64_t> words(pool, keys.size);
  encoder_.encode(keys, words.data(), pool);
  if (spec_.only_rows_null_in.empty()) return words;
  Buffer complete;
  for (const size_t column : spec_.only_rows_null_in) {
    if (!rows_.facts(column).has_nulls) continue;
    complete =
        intersect_validity(complete, rows_.read(column, begin, keys.size, pool)->validity_buffer(), keys.size, pool);
  }
  for (size_t row = 0; row < keys.size; ++row) {
    if (!complete || bits::test(complete.as<uint64_t>(), row)) words[row] = kNoKey;
  }
  return words;
}

}  // namespace quern
