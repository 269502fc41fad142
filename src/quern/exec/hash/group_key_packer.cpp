#include "quern/exec/hash/group_key_packer.h"

#include "quern/expr/state/columns.h"
#include "quern/expr/state/hashed_index.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kMaxShortText = 7;

/// A BIGINT vector of image(value) for each row.
template <typename T, typename Image>
VectorPtr map_to_bigint(const VectorPtr& vector, Image image, MemoryPool& pool) {
  const VectorPtr flat = flatten(vector, pool);
  const size_t size = flat->size();
  MutableVectorPtr result =
      Vector::flat(TypeId::kBigInt, size, Buffer::of<int64_t>(size, pool), flat->validity_buffer());
  std::transform(flat->values<T>(), flat->values<T>() + size, result->mutable_values<int64_t>(), image);
  return result;
}

/// The bytes, below a set bit that marks their end. Null if some string is too long for that.
VectorPtr short_text_image(const VectorPtr& vector, MemoryPool& pool) {
  if (vector->is_dictionary()) return nullptr;  // Numbering its entries is cheaper, and takes fewer bits.
  size_t sizes = 0;
  const auto image = [&sizes](const StringRef& text) {
    sizes |= text.size();
    return static_cast<int64_t>(text.head() >> 32 | text.tail() << 32 |
                                uint64_t{1} << 8 * (text.size() & kMaxShortText));
  };
  VectorPtr images = map_to_bigint<StringRef>(vector, image, pool);
  return sizes <= kMaxShortText ? images : nullptr;
}

/// Null if some value has no image of its own.
VectorPtr natural_image(const VectorPtr& vector, MemoryPool& pool) {
  switch (vector->type().storage()) {
    case Storage::kFloat:
      return map_to_bigint<float>(
          vector, [](float value) { return std::bit_cast<int32_t>(canonical_float(value)); }, pool);
    case Storage::kDouble:
      return map_to_bigint<double>(
          vector, [](double value) { return std::bit_cast<int64_t>(canonical_float(value)); }, pool);
    case Storage::kUInt64:
      return map_to_bigint<uint64_t>(
          vector, [](uint64_t value) { return static_cast<int64_t>(value); }, pool);
    case Storage::kString:
      return short_text_image(vector, pool);
    default:
      return vector->type().is_stored_as_integer() ? as_bigint(vector, pool) : nullptr;
  }
}

bool has_nulls(const Vector& flat) {
  return flat.validity() != nullptr && bits::count(flat.validity(), flat.size()) < flat.size();
}

}  // namespace

/// The code of one key: its image minus `base_`, or all ones for NULL.
class KeyPacker::Coder {
 public:
  Coder(Type type, MemoryPool& pool) : pool_(pool), values_(std::move(type), pool), index_(pool), lookup_(pool) {}

  int num_bits() const { return num_bits_; }
  size_t num_numbered() const { return values_.size(); }
  size_t word() const { return word_; }
  void place(size_t word, int shift) {
    word_ = word;
    shift_ = shift;
  }

  /// Takes the images of a vector, and tells whether they fit the codes as they were.
  bool read(const VectorPtr& vector) {
    if (!is_numbered_) {
      images_ = natural_image(vector, pool_);
      if (images_) return cover_images();
      is_numbered_ = true;
      num_bits_ = 0;
      clear();
    }
    index_.find_or_add({&vector, 1}, {&values_, 1}, lookup_);
    return cover(Bounds{0, static_cast<int64_t>(values_.size()) - 1}, false);
  }

  void add_codes(uint64_t* __restrict words) {
    const VectorPtr images = std::move(images_);
    if (num_bits_ == 0) return;
    const int shift = shift_;
    if (is_numbered_) {
      const uint32_t* numbers = lookup_.ids.data();
      for (size_t row = 0, size = lookup_.ids.size(); row < size; ++row) words[row] |= uint64_t{numbers[row]} << shift;
      return;
    }
    const auto* values = images->values<int64_t>();
    const auto base = static_cast<uint64_t>(base_);
    const uint64_t mask = bits::low_mask(num_bits_);
    for (size_t row = 0, size = images->size(); row < size; ++row) {
      words[row] |= ((static_cast<uint64_t>(values[row]) - base) & mask) << shift;
    }
    if (images->validity() == nullptr) return;
    bits::for_each<false>(images->validity(), images->size(), [&](size_t row) { words[row] |= mask << shift; });
  }

  /// Keeps the number of bits, as the keys to come are likely to need as many.
  void clear() {
    seen_.reset();
    has_null_ = false;
    values_.clear();
    if (is_numbered_) index_.reset(0);
  }

 private:
  bool cover_images() {
    const bool has_null = has_nulls(*images_);
    if (has_null && bits::count(images_->validity(), images_->size()) == 0) return cover(std::nullopt, true);
    return cover(measure_bounds(images_), has_null);
  }

  bool cover(std::optional<Bounds> bounds, bool has_null) {
    const std::optional<Bounds> before = seen_;
    if (bounds)
      seen_ = before ? Bounds{std::min(before->min, bounds->min), std::max(before->max, bounds->max)} : bounds;
    const bool had_null = std::exchange(has_null_, has_null_ || has_null);
    const Bounds seen = seen_.value_or(Bounds{});
    const bool is_first = !before && (seen_ || !had_null);
    if (!is_first && (!seen_ || (seen.min >= base_ && seen.max + int128_t{has_null_} < base_ + num_codes())))
      return true;

    // Room on both sides, most of it where the range grew, so that keys are packed anew only a few times.
    const int128_t needed = int128_t{seen.max} - seen.min + 1 + has_null_;
    const int128_t wanted = before ? needed + needed / 2 : needed;
    while (num_codes() < needed || (num_codes() < wanted && num_bits_ < 64)) ++num_bits_;
    const int128_t room = num_codes() - needed;
    const bool fell = before && seen.min < before->min;
    base_ = is_numbered_ ? 0 : seen.min - (fell ? room - room / 4 : room / 8);
    return false;
  }

  int128_t num_codes() const { return int128_t{1} << num_bits_; }

  MemoryPool& pool_;
  std::optional<Bounds> seen_;
  bool has_null_ = false;
  int128_t base_ = 0;
  int num_bits_ = 0;
  size_t word_ = 0;
  int shift_ = 0;
  VectorPtr images_;

  bool is_numbered_ = false;
  ValueSlots values_;
  HashedIndex index_;
  GroupLookup lookup_;
};

KeyPacker::KeyPacker(std::span<const Type> types, MemoryPool& pool)
    : words_{PoolArray<uint64_t>(pool), PoolArray<uint64_t>(pool)} {
  for (const Type& type : types) coders_.push_back(std::make_unique<Coder>(type, pool));
}

KeyPacker::~KeyPacker() = default;

KeyPacker::Outcome KeyPacker::pack(Columns keys) {
  bool fits = true;
  for (size_t i = 0; i < keys.size(); ++i) fits &= coders_[i]->read(keys[i]);
  if (!fits) return lay_out() ? Outcome::kChanged : Outcome::kTooWide;
  words_[0].assign(keys[0]->size(), 0);
  if (num_bits_ > 64) words_[1].assign(keys[0]->size(), 0);
  for (const std::unique_ptr<Coder>& coder : coders_) coder->add_codes(words_[coder->word()].data());
  return Outcome::kPacked;
}

bool KeyPacker::lay_out() {
  std::array<int, 2> used{};
  for (const std::unique_ptr<Coder>& coder : coders_) {
    const size_t word = used[0] + coder->num_bits() <= 64 ? 0 : 1;
    coder->place(word, used[word]);
    used[word] += coder->num_bits();
  }
  num_bits_ = used[0] + used[1];
  return used[1] <= 64;
}

bool KeyPacker::has_too_many_values(Columns keys) const {
  constexpr size_t kMaxProbedByRow = size_t{1} << 12;
  constexpr size_t kMaxProbedByEntry = size_t{1} << 17;
  for (size_t i = 0; i < keys.size(); ++i) {
    const bool by_entry = keys.size() > 1 && keys[i]->is_dictionary();  // A hashed table does as well for a lone key.
    if (coders_[i]->num_numbered() > (by_entry ? kMaxProbedByEntry : kMaxProbedByRow)) return true;
  }
  return false;
}

void KeyPacker::clear() {
  for (const std::unique_ptr<Coder>& coder : coders_) coder->clear();
}

}  // namespace quern
