#include "quern/exec/join/set_filler.h"

#include <algorithm>
#include <functional>

namespace quern {
namespace {

constexpr size_t kMaxCopyBytes = size_t{4} << 20;
constexpr size_t kCopiedBytesForKey = 4;

}  // namespace

SetFiller::SetFiller(KeySet& set, size_t num_keys, size_t threads) : set_(set) {
  const size_t bytes = set.all_words().size_bytes();
  has_copies_ = threads > 1 && bytes <= kMaxCopyBytes && (threads - 1) * bytes <= num_keys * kCopiedBytesForKey;
  is_shared_ = threads > 1 && !has_copies_;
}

uint64_t* SetFiller::words_for(MemoryPool& pool) {
  const std::span<uint64_t> words = set_.all_words();
  if (!has_copies_) return words.data();
  const std::lock_guard lock(mutex_);
  if (first_worker_ == nullptr) first_worker_ = &pool;
  if (first_worker_ == &pool) return words.data();
  Buffer& copy = copies_[&pool];
  if (!copy) copy = Buffer::zeroed(words.size_bytes(), pool);
  return copy.as<uint64_t>();
}

void SetFiller::start(JoinSteps& steps) {
  const std::span<uint64_t> words = set_.all_words();
  steps.for_each_stretch(
      words.size(), [words](size_t begin, size_t end, MemoryPool&) { std::fill_n(&words[begin], end - begin, 0); });
}

size_t SetFiller::add(size_t begin, size_t end, const EncodeRows& encode, MemoryPool& pool) {
  uint64_t* words = words_for(pool);
  size_t num_added = 0;
  for (; begin < end; begin += JoinSteps::kChunkRows)
    num_added += set_.add(encode(begin, std::min(JoinSteps::kChunkRows, end - begin), pool), words, is_shared_);
  return num_added;
}

size_t SetFiller::add(std::span<const uint64_t> keys, MemoryPool& pool) {
  return set_.add(keys, words_for(pool), is_shared_);
}

void SetFiller::finish(const std::shared_ptr<SetFiller>& filler, JoinSteps& steps) {
  if (!filler->has_copies_) return;
  steps.for_each_chunk(filler->set_.all_words().size(), [filler](size_t begin, size_t count, MemoryPool&) {
    uint64_t* words = filler->set_.all_words().data() + begin;
    for (const auto& [pool, copy] : filler->copies_)
      std::transform(words, words + count, copy.as<uint64_t>() + begin, words, std::bit_or<>());
  });
}

}  // namespace quern
