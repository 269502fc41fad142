#include "quern/formats/parquet/write/shredder.h"

#include <algorithm>
#include <utility>

#include "quern/base/unpack_bits.h"
#include "quern/vector/take_where.h"
#include "quern/vector/vector_ops.h"

namespace quern::parquet {
namespace {

struct Slot {
  uint32_t row;  // kNoRow once a NULL or an empty list above has ended it.
  uint16_t repetition;
  uint16_t definition;  // Where it has ended. The others all have the level of the vector that they have reached.
};

class Shredder {
 public:
  explicit Shredder(MemoryPool& pool) : pool_(pool) {}

  /// `definition` is the level of a row that is not NULL.
  void add(const VectorPtr& vector, std::span<const Slot> slots, uint16_t definition, uint16_t depth,
           bool is_required = false) {
    const VectorPtr flat = flatten(vector, pool_);
    PoolArray<Slot> without_nulls(pool_);
    if (!is_required && flat->may_have_nulls() && flat->size() > 0) {
      without_nulls.resize(slots.size());
      std::ranges::transform(slots, without_nulls.begin(), [definition, validity = flat->validity()](Slot slot) {
        const bool ends = slot.row != kNoRow && !bits::test(validity, slot.row);
        return ends ? Slot{kNoRow, slot.repetition, static_cast<uint16_t>(definition - 1)} : slot;
      });
      slots = without_nulls;
    }
    if (flat->type() == TypeId::kStruct) {
      for (const VectorPtr& field : flat->children()) add(field, slots, definition + 1, depth);
    } else if (flat->type() == TypeId::kList) {
      add(flat->children()[0], elements_of(*flat, slots, definition, depth + 1), definition + 2, depth + 1);
    } else if (flat->type() == TypeId::kMap) {
      const PoolArray<Slot> entries = elements_of(*flat, slots, definition, depth + 1);
      const VectorPtr pairs = flatten(flat->children()[0], pool_);
      add(pairs->children()[0], entries, definition + 1, depth + 1, /*is_required=*/true);
      add(pairs->children()[1], entries, definition + 2, depth + 1);
    } else {
      add_leaf(flat, slots, definition);
    }
  }

  std::vector<LeafPart> take_parts() { return std::move(parts_); }

 private:
  PoolArray<Slot> elements_of(const Vector& lists, std::span<const Slot> slots, uint16_t definition, uint16_t depth) {
    constexpr uint32_t kStep = 8;  // Lengths are hard to predict, so it writes more than most lists have.
    const auto list_of = [entries = lists.values<ListEntry>()](Slot slot) {
      return slot.row == kNoRow ? ListEntry() : entries[slot.row];
    };
    size_t count = 0;
    for (const Slot slot : slots) count += std::max<uint32_t>(list_of(slot).size, 1);
    PoolArray<Slot> elements(pool_, count + kStep);
    Slot* next = elements.data();
    for (const Slot slot : slots) {
      const ListEntry list = list_of(slot);
      for (size_t begin = 0; begin < list.size; begin += kStep) {
        for (size_t i = begin; i < begin + kStep; ++i) next[i] = {static_cast<uint32_t>(list.offset + i), depth, 0};
      }
      *next = {list.size == 0 ? kNoRow : list.offset, slot.repetition,
               slot.row == kNoRow ? slot.definition : definition};
      next += std::max<uint32_t>(list.size, 1);
    }
    elements.resize(count);
    return elements;
  }

  void add_leaf(const VectorPtr& flat, std::span<const Slot> slots, uint16_t definition) {
    LeafPart part{PoolArray<uint8_t>(pool_, slots.size()), PoolArray<uint8_t>(pool_, slots.size())};
    std::ranges::transform(slots, part.repetitions.begin(),
                           [](Slot slot) { return static_cast<uint8_t>(slot.repetition); });
    std::ranges::transform(slots, part.definitions.begin(), [definition](Slot slot) {
      return static_cast<uint8_t>(slot.row == kNoRow ? slot.definition : definition);
    });
    PoolArray<uint32_t> rows(pool_, slots.size());
    size_t count = 0;
    for (const Slot slot : slots) {
      rows[count] = slot.row;
      count += slot.row != kNoRow ? 1 : 0;
    }
    part.values = take(flat, {rows.data(), count}, pool_);
    parts_.push_back(std::move(part));
  }

  MemoryPool& pool_;
  std::vector<LeafPart> parts_;
};

LeafPart shred_flat(const VectorPtr& flat, MemoryPool& pool) {
  LeafPart part{PoolArray<uint8_t>(pool), PoolArray<uint8_t>(pool), flat};
  const size_t size = flat->size();
  const size_t num_values = flat->may_have_nulls() ? bits::count(flat->validity(), size) : size;
  if (num_values == size) return part;
  part.definitions.resize(size);
  unpack_bits(flat->validity_buffer().data(), size, part.definitions.data());
  const MutableVectorPtr slots = flat->share_as(flat->type());
  slots->set_validity({});
  part.values = take_where(slots, flat->validity(), num_values, pool);
  return part;
}

}  // namespace

std::vector<LeafPart> shred(const VectorPtr& column, MemoryPool& pool) {
  const size_t size = column->size();
  if (!column->type().is_nested()) {
    std::vector<LeafPart> parts;
    parts.push_back(shred_flat(flatten(column, pool), pool));
    return parts;
  }
  PoolArray<Slot> rows(pool, size);
  for (uint32_t row = 0; row < size; ++row) rows[row] = {row, 0, 0};
  Shredder shredder(pool);
  shredder.add(column, rows, /*definition=*/1, /*depth=*/0);
  return shredder.take_parts();
}

}  // namespace quern::parquet
