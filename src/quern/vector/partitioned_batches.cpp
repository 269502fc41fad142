#include "quern/vector/partitioned_batches.h"

#include <algorithm>
#include <utility>

#include "quern/vector/footprint.h"

namespace quern {
namespace {

constexpr size_t kBlockBytes = 256 << 10;  // On disk, and about as much as a batch of wide rows may take.

/// Comes before each piece of a block.
struct PieceHeader {
  size_t bytes;
  size_t num_rows;
};

std::vector<SerializedPiece> pieces_of(const SpillBlock& block, MemoryPool& pool) {
  const Buffer bytes = block.read(pool);
  std::vector<SerializedPiece> pieces;
  for (size_t offset = 0; offset < bytes.size();) {
    const auto header = load_unaligned<PieceHeader>(bytes.data() + offset);
    pieces.push_back({bytes.slice(offset + sizeof(header), header.bytes), header.num_rows});
    offset += sizeof(header) + header.bytes;
  }
  return pieces;
}

/// Short pieces end before the processor has noticed that they are being read.
void prefetch(const Buffer& piece) {
  constexpr size_t kLineBytes = 64;
  constexpr size_t kMaxBytes = 8 << 10;
  for (size_t offset = 0; offset < std::min(piece.size(), kMaxBytes); offset += kLineBytes)
    __builtin_prefetch(piece.data() + offset, 0, 2);
}

}  // namespace

Batch PartitionRows::next_batch(std::span<const SerializedPiece>& pieces, MemoryPool& pool,
                                const std::vector<bool>& is_wanted) const {
  size_t count = 0;
  for (size_t rows = 0, bytes = 0; count < pieces.size() && bytes < kBlockBytes; ++count) {
    if ((rows += pieces[count].num_rows) > shape_->batch_size) break;
    bytes += pieces[count].bytes.size();
    if (is_wanted.empty()) prefetch(pieces[count].bytes);
  }
  return deserialize(std::exchange(pieces, pieces.subspan(count)).first(count), shape_->types, pool, is_wanted);
}

void PartitionRows::read_pieces(std::span<const SerializedPiece> pieces, MemoryPool& pool, const BatchVisitor& visit,
                                const std::vector<bool>& is_wanted) const {
  while (!pieces.empty()) visit(next_batch(pieces, pool, is_wanted));
}

bool PartitionRows::take_some(MemoryPool& pool, const BatchVisitor& visit) {
  if (num_taken_ < blocks_.size()) {
    read_pieces(pieces_of(std::exchange(blocks_[num_taken_++], {}), pool), pool, visit);
    return true;
  }
  std::span<const SerializedPiece> rest = std::span(pieces_).subspan(num_taken_ - blocks_.size());
  if (rest.empty()) return false;
  const Batch batch = next_batch(rest, pool);
  while (num_taken_ - blocks_.size() < pieces_.size() - rest.size()) pieces_[num_taken_++ - blocks_.size()] = {};
  visit(batch);
  return true;
}

void PartitionRows::read(MemoryPool& pool, const BatchVisitor& visit, const std::vector<bool>& is_wanted,
                         size_t stride) const {
  for (size_t i = stride / 2; i < blocks_.size(); i += stride)
    read_pieces(pieces_of(blocks_[i], pool), pool, visit, is_wanted);
  if (stride == 1) return read_pieces(pieces_, pool, visit, is_wanted);
  for (size_t i = stride / 2; i < pieces_.size(); i += stride) read_pieces({&pieces_[i], 1}, pool, visit, is_wanted);
}

Batch PartitionRows::read_sample(MemoryPool& pool) const {
  const std::vector<SerializedPiece> spilled =
      blocks_.empty() ? std::vector<SerializedPiece>() : pieces_of(blocks_[blocks_.size() / 2], pool);
  std::span pieces = blocks_.empty() ? std::span(pieces_).subspan(pieces_.size() / 2) : std::span(spilled);
  return next_batch(pieces, pool);
}

PartitionedBatches::PartitionedBatches(std::vector<Type> types, size_t num_partitions, size_t batch_size,
                                       size_t max_buffer_bytes, MemoryPool& pool)
    : shape_(std::make_shared<const PartitionRows::Shape>(PartitionRows::Shape{std::move(types), batch_size})),
      max_buffer_bytes_(max_buffer_bytes),
      pool_(&pool),
      waiting_(shape_->types, num_partitions, pool) {
  partitions_.reserve(num_partitions);
  while (partitions_.size() < num_partitions) partitions_.push_back(PartitionRows(shape_));
}

void PartitionedBatches::append(const Batch& batch, const uint32_t* partitions) {
  constexpr size_t kPieceBytes = 4 << 10;  // A piece with both is worth its headers and the cache misses at its start.
  constexpr size_t kPieceRows = 128;
  if (num_partitions() == 1) return append_to(0, batch);
  if (batch.size == 0) return;
  const size_t row_bytes = PartitionBuffer::row_bytes(batch);
  const size_t capacity = std::min(max_buffer_bytes_, num_partitions() * std::max(kPieceBytes, kPieceRows * row_bytes));
  if (waiting_bytes_ + batch.size * row_bytes > capacity) flush();
  waiting_.append(batch, 0, batch.size, partitions, capacity / row_bytes + batch.size);
  waiting_bytes_ += batch.size * row_bytes;
}

void PartitionedBatches::append_to(size_t partition, const Batch& batch) {
  const auto end = static_cast<uint32_t>(batch.size);
  if (end > 0) store(batch, flat_bytes(batch), partition, {&end, 1});
}

void PartitionedBatches::flush() {
  if (waiting_.empty()) return;
  const auto [rows, ends] = waiting_.take_sorted();
  store(rows, std::exchange(waiting_bytes_, 0), 0, ends);
}

void PartitionedBatches::store(const Batch& rows, size_t bytes, size_t first, std::span<const uint32_t> ends) {
  constexpr size_t kMaxAllocationBytes = 64 << 10;
  const size_t allocation_bytes = std::min(bytes / 32, kMaxAllocationBytes);
  const size_t max_rows = std::clamp<size_t>(kBlockBytes * rows.size / (bytes + 1), 1, shape_->batch_size);
  struct Written {
    PartitionRows* partition;
    size_t num_rows;
    size_t end;
  };
  std::vector<Written> written;
  PoolArray<uint8_t> scratch(*pool_);
  scratch.reserve(ends.size() == 1 ? std::min(bytes, kBlockBytes) + 1 : 2 * allocation_bytes + 1);
  const auto hand_out = [&] {
    const Buffer shared = Buffer::allocate(scratch.size(), *pool_);
    std::copy(scratch.begin(), scratch.end(), shared.data());
    for (size_t begin = 0; const auto& [partition, num_rows, end] : written) {
      partition->pieces_.push_back({shared.slice(begin, end - begin), num_rows});
      partition->resident_bytes_ += sizeof(PieceHeader) + end - std::exchange(begin, end);
    }
    resident_bytes_ += written.size() * sizeof(PieceHeader) + scratch.size();
    written.clear();
    scratch.clear();
  };
  const BatchSerializer serializer(rows, *pool_);
  for (size_t i = 0, begin = 0; i < ends.size(); ++i) {
    PartitionRows& partition = partitions_[first + i];
    for (size_t count = 0; begin < ends[i]; begin += count) {
      count = std::min(ends[i] - begin, max_rows);
      partition.flat_bytes_ += serializer.write(begin, count, scratch);
      partition.num_rows_ += count;
      written.push_back({&partition, count, scratch.size()});
      if (scratch.size() >= allocation_bytes) hand_out();
    }
  }
  if (!written.empty()) hand_out();
}

size_t PartitionedBatches::spill(size_t number, size_t max_bytes) {
  PartitionRows& partition = partitions_[number];
  std::vector<SerializedPiece>& pieces = partition.pieces_;
  size_t total = 0;
  size_t end = 0;
  while (end < pieces.size() && total < max_bytes) {
    const size_t begin = end;
    size_t bytes = 0;
    while (end < pieces.size() && bytes < kBlockBytes) bytes += sizeof(PieceHeader) + pieces[end++].bytes.size();
    const Buffer block = Buffer::allocate(bytes, *pool_);
    uint8_t* next = block.data();
    for (const auto& [piece, num_rows] : std::span(pieces).subspan(begin, end - begin)) {
      store_unaligned(next, PieceHeader{piece.size(), num_rows});
      next = std::copy_n(piece.data(), piece.size(), next + sizeof(PieceHeader));
    }
    partition.blocks_.push_back(SpillBlock::write({block.data(), bytes}, *pool_));
    total += bytes;
  }
  pieces.erase(pieces.begin(), pieces.begin() + static_cast<ptrdiff_t>(end));
  partition.resident_bytes_ -= total;
  resident_bytes_ -= total;
  return total;
}

PartitionRows PartitionedBatches::take(size_t partition) {
  return std::exchange(partitions_[partition], PartitionRows(shape_));
}

PartitionRows PartitionedBatches::take_resident(size_t number) {
  PartitionRows& rest = partitions_[number];
  PartitionRows taken(shape_);
  taken.pieces_ = std::exchange(rest.pieces_, {});
  taken.resident_bytes_ = std::exchange(rest.resident_bytes_, 0);
  for (const SerializedPiece& piece : taken.pieces_) taken.num_rows_ += piece.num_rows;
  if (taken.num_rows_ > 0) taken.flat_bytes_ = uint128_t{rest.flat_bytes_} * taken.num_rows_ / rest.num_rows_;
  rest.num_rows_ -= taken.num_rows_;
  rest.flat_bytes_ -= taken.flat_bytes_;
  resident_bytes_ -= taken.resident_bytes_;
  return taken;
}

}  // namespace quern
