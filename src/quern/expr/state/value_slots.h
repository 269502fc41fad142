// expr/state/value_slots.h: numbered slots that each hold a value of one type, or NULL: group keys, minimums and so on.
//
// It copies text and elements, and frees those of overwritten values in time, so its size follows what it holds.
// Threads: one at a time.
#pragma once

#include <vector>

#include "quern/memory/arena.h"
#include "quern/memory/pool_array.h"
#include "quern/vector/decoded_vector.h"

namespace quern {

class ValueSlots {
 public:
  ValueSlots(Type type, MemoryPool& pool);

  const Type& type() const { return type_; }
  size_t size() const { return has_value_.size(); }
  bool has_value(size_t slot) const { return has_value_[slot] != 0; }
  /// Requires the storage type, which is not nested.
  template <typename T>
  const T* values() const {
    return reinterpret_cast<const T*>(values_.data());
  }

  /// New slots are NULL.
  void resize(size_t size);
  void clear();
  /// Adds a slot for each of the rows.
  void append(const VectorPtr& vector, Rows rows);
  /// Sets slots[i] to row rows[i], in that order.
  void assign(Rows slots, const VectorPtr& vector, Rows rows);

  /// Brings a slot that is needed later into the cache, and the text of one that is needed sooner.
  void fetch(size_t later, size_t sooner) const {
    __builtin_prefetch(values_.data() + later * width_);
    if (stored_ == 0 || type_.storage() != Storage::kString) return;
    const StringRef& text = values<StringRef>()[sooner];
    __builtin_prefetch(text.data());
    __builtin_prefetch(text.data() + text.size());
  }
  static constexpr size_t kFetchAhead = 24;

  /// Negative, zero or positive as the slot is below, at or above the row. Requires that neither is NULL.
  int compare(size_t slot, const DecodedVector& vector, size_t row) const;
  /// Sets differs[row] for each of `rows` that is distinct from the slot slot_of_row[row].
  void mark_differences(const DecodedVector& vector, Rows rows, const uint32_t* slot_of_row, uint8_t* differs) const;

  /// A flat vector.
  VectorPtr read(size_t begin, size_t count) const;

 private:
  /// Where a nested value is.
  struct Place {
    uint32_t chunk;
    uint32_t row;
  };

  template <typename SlotAt>
  void store(SlotAt slot_at, const VectorPtr& vector, Rows rows);
  template <typename SlotAt>
  void store_nested(SlotAt slot_at, const VectorPtr& vector, Rows rows);
  VectorPtr read_nested(size_t begin, size_t count) const;
  void drop_garbage();

  Type type_;
  MemoryPool* pool_;
  size_t width_;
  PoolArray<uint8_t> values_;
  PoolArray<uint8_t> has_value_;
  Arena text_;
  mutable Buffer text_handle_;     // Stands for as many chunks of the text as its size says.
  std::vector<VectorPtr> chunks_;  // Of nested values.
  bool is_ascii_ = true;
  bool may_have_nulls_ = false;
  size_t stored_ = 0;  // Bytes of text or rows of chunks, garbage included.
  size_t live_ = 0;    // The same, when there last was no garbage.
};

/// Orders two values of a storage type that is not nested: negative, zero or positive.
using CompareStored = int (*)(const void* left, const void* right);
CompareStored pick_comparison(Storage storage);

}  // namespace quern
