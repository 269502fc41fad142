// CASE and COALESCE: each branch gives the values of its own rows, and those pieces make the result.
#include <algorithm>

#include "quern/expr/bitmap_kernels.h"
#include "quern/expr/eval/node.h"
#include "quern/expr/null_rows.h"
#include "quern/expr/operand.h"
#include "quern/vector/vector_ops.h"

namespace quern::eval {
namespace {

struct Piece {
  RowSet rows;
  VectorPtr values;  // Of all of the frame's rows, or of just `rows`.
};

/// Writes the piece's values into their slots, and perhaps other slots too if it `is_first`.
void write_values(Piece& piece, bool is_first, Vector& result, MemoryPool& pool) {
  const Operand operand(piece.values, pool);
  const size_t width = storage_width(result.type().storage());
  const size_t size = result.size();
  if (operand.is_constant() || piece.values->size() == size) {
    const uint64_t* mask = is_first ? nullptr : piece.rows.words();
    return blend(width, operand.lanes(), mask, size, result.mutable_values<uint8_t>());
  }
  const Rows positions = piece.rows.positions();
  visit_width(width, [&]<typename T>() {
    const T* values = operand.values<T>();
    T* out = result.mutable_values<T>();
    for (size_t i = 0; i < positions.size(); ++i) out[positions[i]] = values[i];
  });
}

void write_nulls(Piece& piece, Vector& result, MemoryPool& pool) {
  const Buffer validity = validity_of(piece.values, pool);
  if (!validity) return;
  const auto* valid = validity.as<uint64_t>();
  uint64_t* out = result.mutable_validity(pool);
  if (piece.values->size() == result.size()) {
    for (size_t i = 0; i < bits::num_words(result.size()); ++i) out[i] &= valid[i] | ~piece.rows.words()[i];
  } else {
    const Rows positions = piece.rows.positions();
    bits::for_each<false>(valid, positions.size(), [&](size_t i) { bits::clear(out, positions[i]); });
  }
}

std::optional<Bounds> known_bounds(const std::vector<Piece>& pieces) {
  Bounds all{INT64_MAX, INT64_MIN};
  for (const Piece& piece : pieces) {
    const std::optional<Bounds> bounds =
        piece.values->is_constant() ? measure_bounds(piece.values) : piece.values->bounds();
    if (!bounds) return std::nullopt;
    all = {std::min(all.min, bounds->min), std::max(all.max, bounds->max)};
  }
  return all;
}

/// For values of up to 8 bytes, which are selected without branches.
MutableVectorPtr blend_pieces(const Type& type, std::vector<Piece>& pieces, const Frame& frame) {
  MutableVectorPtr result = Vector::flat(type, frame.size(), frame.pool());
  for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
    write_values(*piece, piece == pieces.rbegin(), *result, frame.pool());
    write_nulls(*piece, *result, frame.pool());
  }
  if (type.is_stored_as_integer()) result->set_bounds(known_bounds(pieces));
  return result;
}

bool narrow_all(std::vector<Piece>& pieces, MemoryPool& pool) {
  std::vector<VectorPtr> narrowed;
  for (const Piece& piece : pieces) {
    narrowed.push_back(as_int64(piece.values, pool));
    if (!narrowed.back()) return false;
  }
  for (size_t i = 0; i < pieces.size(); ++i) pieces[i].values = std::move(narrowed[i]);
  return true;
}

/// Requires pieces that cover every row once.
VectorPtr assemble(const Type& type, std::vector<Piece>& pieces, const Frame& frame) {
  if (pieces.size() == 1) return pieces.front().values;
  if (!type.is_nested() && storage_width(type.storage()) <= sizeof(int64_t)) return blend_pieces(type, pieces, frame);
  if (type.storage() == Storage::kInt128 && narrow_all(pieces, frame.pool())) {
    return Vector::narrow(type, blend_pieces(TypeId::kBigInt, pieces, frame));
  }
  std::vector<ScatteredPart> parts;
  for (Piece& piece : pieces) {
    const Rows positions = piece.rows.positions();
    const bool has_all_rows = piece.values->size() == frame.size();
    parts.push_back({has_all_rows ? take(piece.values, positions, frame.pool()) : piece.values, positions});
  }
  return scatter(type, frame.size(), parts, frame.pool());
}

class BranchNode : public Node {
 public:
  BranchNode(Type type, std::vector<Node*> args) : type_(std::move(type)), args_(std::move(args)) {}

  VectorPtr evaluate(Frame& frame, RowErrors& errors) final {
    std::vector<Piece> pieces;
    RowSet open(frame);
    take_branches(frame, open, pieces, errors);
    add_piece(*args_.back(), std::move(open), frame, pieces, errors);
    return assemble(type_, pieces, frame);
  }

 protected:
  /// Moves rows from `open` to pieces, for all but the last argument.
  virtual void take_branches(Frame& frame, RowSet& open, std::vector<Piece>& pieces, RowErrors& errors) = 0;

  static void add_piece(Node& branch, RowSet rows, Frame& frame, std::vector<Piece>& pieces, RowErrors& errors) {
    if (rows.count() == 0) return;
    VectorPtr values = branch.evaluate_rows(frame, rows, errors);
    pieces.push_back({std::move(rows), std::move(values)});
  }

  const std::vector<Node*>& args() const { return args_; }

 private:
  Type type_;
  std::vector<Node*> args_;
};

class CaseNode final : public BranchNode {
 public:
  using BranchNode::BranchNode;

 private:
  void take_branches(Frame& frame, RowSet& open, std::vector<Piece>& pieces, RowErrors& errors) override {
    const Buffer bitmap = frame.make_bitmap();
    auto* matched = bitmap.as<uint64_t>();
    for (size_t i = 0; i + 1 < args().size() && open.count() > 0; i += 2) {
      args()[i]->test_rows(frame, open, true, matched, errors);
      add_piece(*args()[i + 1], RowSet(open, matched), frame, pieces, errors);
      open.remove(matched);
    }
  }
};

class CoalesceNode final : public BranchNode {
 public:
  using BranchNode::BranchNode;

 private:
  void take_branches(Frame& frame, RowSet& open, std::vector<Piece>& pieces, RowErrors& errors) override {
    for (size_t i = 0; i + 1 < args().size() && open.count() > 0; ++i) {
      VectorPtr values = args()[i]->evaluate_rows(frame, open, errors);
      Buffer valid = validity_of(values, frame.pool());
      if (valid && values->size() < frame.size()) valid = drop_nulls(values, valid, open.positions(), frame);
      RowSet rows(open, valid ? valid.as<uint64_t>() : open.words());
      open.remove(rows.words());
      if (rows.count() > 0) pieces.push_back({std::move(rows), std::move(values)});
    }
  }

  /// Keeps the valid ones of the values of `positions`, and returns the rows that those belong to.
  static Buffer drop_nulls(VectorPtr& values, const Buffer& valid, Rows positions, const Frame& frame) {
    const Buffer kept_buffer = Buffer::of<uint32_t>(positions.size(), frame.pool());
    auto* first = kept_buffer.as<uint32_t>();
    const Rows kept(first, bits::to_positions(valid.as<uint64_t>(), positions.size(), first));
    values = take(values, kept, frame.pool());
    Buffer rows = Buffer::zeroed(frame.num_words() * sizeof(uint64_t), frame.pool());
    for (const uint32_t i : kept) bits::set(rows.as<uint64_t>(), positions[i]);
    return rows;
  }
};

}  // namespace

NodePtr make_case_node(Type type, std::vector<Node*> args) {
  return std::make_unique<CaseNode>(std::move(type), std::move(args));
}

NodePtr make_coalesce_node(Type type, std::vector<Node*> args) {
  return std::make_unique<CoalesceNode>(std::move(type), std::move(args));
}

}  // namespace quern::eval
