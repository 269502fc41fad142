// exec/join/index.h: finds the group of a key: a number that all build rows with that key share.
//
// The kind of index is chosen when the build has finished, from its size and the ranges of its keys.
// Threads: immutable once the steps of its build have run. Lifetime: the rows must outlive it if reads_rows().
#pragma once

#include <memory>
#include <string_view>

#include "quern/exec/join/keys.h"
#include "quern/exec/join/rows.h"
#include "quern/exec/join/sets.h"
#include "quern/exec/join/steps.h"

namespace quern {

struct JoinIndexSpec {
  struct Key {
    size_t column = 0;
    bool nulls_match = false;
  };
  std::vector<Key> keys;                  // With none, all rows are one group.
  std::vector<size_t> only_rows_null_in;  // If given, rows without a NULL in any of these columns are left out.
};

class JoinIndex {
 public:
  /// Adds the steps that fill it.
  static std::unique_ptr<JoinIndex> build(const JoinIndexSpec& spec, const JoinRows& rows, JoinSteps& steps,
                                          MemoryPool& pool);
  /// The most that it takes for rows with these facts, one for each column, and the most groups that it then has.
  static std::pair<size_t, size_t> estimate_bytes_and_groups(const JoinIndexSpec& spec,
                                                             std::span<const RowColumnFacts> facts, size_t num_rows);
  virtual ~JoinIndex() = default;

  /// The rows that are in some group, and their distinct keys.
  size_t num_rows() const { return num_rows_; }
  size_t num_keys() const { return num_keys_; }
  virtual std::string_view kind() const = 0;
  virtual bool reads_rows() const { return false; }
  /// The words of all keys, if it has them as a bitmap.
  virtual const KeyBitmap* bitmap() const { return nullptr; }

  /// Sets or clears a bit for each row. Requires a bitmap.
  void contains(const Batch& keys, uint64_t* found, MemoryPool& pool) const;

  /// Adds the steps that ready the calls below, and returns a number above every group. Some groups may have no rows.
  virtual size_t number_groups(JoinSteps& steps) = 0;
  /// Whether a group has the number of one of its rows.
  virtual bool numbers_groups_by_row() const { return false; }
  /// The group of each of the build's rows [begin, begin + count), or kNoRow. Until end_build().
  virtual void groups_of_rows(size_t begin, size_t count, uint32_t* groups, MemoryPool& pool) const = 0;
  virtual void end_build() {}
  /// The group of each key; for a key that no row has, kNoRow or a group without rows.
  virtual void find(const Batch& keys, uint32_t* groups, MemoryPool& pool) const = 0;

 protected:
  JoinIndex(JoinIndexSpec spec, const JoinRows& rows, KeyEncoder encoder)
      : spec_(std::move(spec)), rows_(rows), encoder_(std::move(encoder)) {}

  const JoinIndexSpec& spec() const { return spec_; }
  const JoinRows& rows() const { return rows_; }
  const KeyEncoder& encoder() const { return encoder_; }
  void add_counts(size_t num_rows, size_t num_keys);
  /// The keys of the build's rows [begin, begin + count).
  Batch read_keys(size_t begin, size_t count, MemoryPool& pool) const;
  /// The words of those keys, with kNoKey for the rows that are left out.
  PoolArray<uint64_t> encode_rows(size_t begin, size_t count, MemoryPool& pool) const;

 private:
  JoinIndexSpec spec_;
  const JoinRows& rows_;
  KeyEncoder encoder_;
  std::atomic<size_t> num_rows_ = 0;
  std::atomic<size_t> num_keys_ = 0;
};

}  // namespace quern
