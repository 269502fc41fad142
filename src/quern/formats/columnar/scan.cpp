#include "quern/formats/columnar/scan.h"

#include <algorithm>
#include <atomic>

#include "quern/base/backoff.h"
#include "quern/formats/columnar/open_part.h"
#include "quern/formats/filtered_reader.h"
#include "quern/io/read_ahead.h"

namespace quern::columnar {
namespace {

/// Each piece of a part decodes the dictionaries anew, so parts are cut only when they are far above a morsel.
constexpr size_t kMaxMorselsPerPiece = 16;
constexpr size_t kMaxPiecesOfPart = 4096;
constexpr size_t kPartsPerStep = 64;
constexpr size_t kMaxPartsInMorsel = 16;
/// A column of a batch should stay in cache, however much memory there is.
constexpr size_t kMaxColumnBytes = 1 << 20;
/// Rows that are shorter on average are not measured page by page.
constexpr size_t kLongRowBytes = 64;
/// A request takes as long as decoding many morsels, so many are kept under way.
constexpr size_t kMaxDepth = 128;

struct PlannedPart {
  explicit PlannedPart(Part planned) : part(std::move(planned)) {}

  Part part;
  size_t row_bytes = 1;              // Of the request's columns, decoded.
  std::vector<size_t> long_columns;  // Those whose rows may be long.
  std::atomic<bool> is_read{false};
};

struct Piece {
  std::shared_ptr<PlannedPart> planned;
  uint64_t begin = 0;
  uint64_t end = 0;
  std::shared_ptr<const File> fetched;
};

struct PieceMorsel final : Morsel {
  std::vector<Piece> pieces;
  uint64_t num_rows = 0;
  double num_bytes = 0;
};

class Scan final : public TableScan {
 public:
  Scan(const Table& table, ScanRequest request, bool may_stop_early)
      : table_(table),
        request_(std::move(request)),
        filters_(request_),
        is_slow_(table.is_remote()),
        allowed_depth_(may_stop_early ? 0 : kMaxDepth),
        is_file_read_(table.num_files()),
        num_parts_(static_cast<int64_t>(table.known_parts().size())) {}

  PlannerStep start(MemoryPool& pool) override;
  std::unique_ptr<MorselReader> make_reader(MemoryPool& pool) override;

  size_t reader_bytes() const override;
  bool reads_ahead() const override { return is_slow_.load(std::memory_order_relaxed); }
  size_t read_ahead_depth() const override { return std::min(remote_depth_.load(), allowed_depth_.load()); }
  Future read_ahead(Morsel& morsel, MemoryPool& pool) override;

  std::map<std::string, int64_t> counters() const override {
    const std::string& part_name = table_.format().part_name;
    const std::string parts = part_name + (part_name.ends_with("ch") ? "es" : "s");
    std::map<std::string, int64_t> counters{
        {parts + " read", num_parts_read_},
        {parts + " skipped", num_parts_ - num_parts_read_},
        {"files skipped", std::count(is_file_read_.begin(), is_file_read_.end(), false)},
        {"bytes read", bytes_read_}};
    if (rows_pruned_ > 0) counters["rows skipped by page"] = rows_pruned_;
    return counters;
  }

 private:
  class Planner;
  class Reader;

  /// These parts and all later ones have `rows_left` rows.
  PlannerStep plan_parts(std::span<const Part> parts, uint64_t rows_left, MemoryPool& pool) const;
  PlannerStep plan_unknown(size_t file, MemoryPool& pool);
  void add_pieces(const std::shared_ptr<PlannedPart>& planned, uint64_t rows_left, PlannerStep& step) const;
  std::shared_ptr<PlannedPart> measure(const Part& part) const;
  std::vector<ByteRange> ranges_of(const Piece& piece) const;

  const Table& table_;
  ScanRequest request_;
  ScanFilters filters_;
  std::atomic<bool> is_slow_;
  std::atomic<size_t> remote_depth_{0};
  std::atomic<size_t> allowed_depth_;  // Grows with each morsel that is opened.
  std::vector<std::atomic<bool>> is_file_read_;
  std::atomic<int64_t> num_parts_;
  std::atomic<int64_t> num_parts_read_{0};
  std::atomic<int64_t> rows_pruned_{0};
  std::atomic<int64_t> bytes_read_{0};
};

class Scan::Planner final : public MorselPlanner {
 public:
  Planner(std::function<PlannerStep(MemoryPool&)> plan, size_t num_parts)
      : plan_(std::move(plan)), num_parts_(num_parts) {}
  PlannerStep plan(MemoryPool& pool) override { return plan_(pool); }
  double weight() const override { return static_cast<double>(num_parts_); }

 private:
  std::function<PlannerStep(MemoryPool&)> plan_;
  size_t num_parts_;
};

PlannerStep Scan::start(MemoryPool& pool) {
  const std::span<const Part> parts = table_.known_parts();
  auto rows_left = static_cast<uint64_t>(std::min(table_.estimated_rows(), 1e18));
  PlannerStep step;
  // The planners do not follow from each other, so a worker that finds one taken can run the next.
  for (size_t first = 0; first < parts.size(); first += kPartsPerStep) {
    const std::span<const Part> some = parts.subspan(first, std::min(kPartsPerStep, parts.size() - first));
    const auto plan = [this, some, rows_left](MemoryPool& own) { return plan_parts(some, rows_left, own); };
    if (first == 0) {
      step = plan(pool);
    } else {
      step.planners.push_back(std::make_unique<Planner>(plan, some.size()));
    }
    for (const Part& part : some) rows_left -= part.num_rows;
  }
  for (size_t file = table_.num_known_files(); file < table_.num_files(); ++file) {
    if (!table_.path_may_pass(file, filters_)) continue;
    step.planners.push_back(
        std::make_unique<Planner>([this, file](MemoryPool& own) { return plan_unknown(file, own); }, 1));
  }
  return step;
}

size_t Scan::reader_bytes() const {
  constexpr uint64_t kColumnBytes = 3 << 19;  // A usual page, and a dictionary or the page's stored form.
  if (table_.known_parts().empty()) return 0;
  size_t bytes = 0;
  for (const size_t field : request_.fields) {
    bytes += std::min(size_of(table_, table_.known_parts().front(), field).decoded_bytes, kColumnBytes);
  }
  return bytes;
}

PlannerStep Scan::plan_unknown(size_t file, MemoryPool& pool) {
  const std::vector<Part> parts = table_.open_parts(file);
  num_parts_ += static_cast<int64_t>(parts.size());
  const uint64_t num_rows = parts.empty() ? 0 : parts.back().first_row + parts.back().num_rows;
  return plan_parts(parts, num_rows * (table_.num_files() - file), pool);
}

PlannerStep Scan::plan_parts(std::span<const Part> parts, uint64_t rows_left, MemoryPool& pool) const {
  std::vector<const Part*> kept;
  for (const Part& part : parts) {
    if (table_.may_pass(part, filters_, pool)) {
      kept.push_back(&part);
    } else {
      rows_left -= part.num_rows;
    }
  }
  PlannerStep step;
  for (const Part* part : kept) {
    add_pieces(measure(*part), rows_left, step);
    rows_left -= part->num_rows;
  }
  return step;
}

std::shared_ptr<PlannedPart> Scan::measure(const Part& part) const {
  const auto planned = std::make_shared<PlannedPart>(part);
  for (size_t column = 0; column < request_.columns.size(); ++column) {
    const Type& type = request_.columns[column].type;
    planned->row_bytes += storage_width(type.storage());
    if (!type.is_nested() && type.storage() != Storage::kString) continue;
    const uint64_t bytes = size_of(table_, part, request_.fields[column]).decoded_bytes / part.num_rows;
    planned->row_bytes += std::min<uint64_t>(bytes, request_.morsel_bytes);
    if (bytes >= kLongRowBytes) planned->long_columns.push_back(column);
  }
  return planned;
}

void Scan::add_pieces(const std::shared_ptr<PlannedPart>& planned, uint64_t rows_left, PlannerStep& step) const {
  const uint64_t num_rows = planned->part.num_rows;
  const uint64_t fitting = std::max<uint64_t>(request_.morsel_bytes / planned->row_bytes, 1);
  // Columns that are many and short are too costly to start again for the sake of bytes.
  const uint64_t capped = planned->long_columns.empty() ? std::max(fitting, request_.morsel_size) : fitting;
  const bool splits = planned->part.contents().splits_part(planned->part.index);
  const uint64_t finest = splits ? ceil_div<uint64_t>(num_rows, kMaxPiecesOfPart) : num_rows;
  const uint64_t least = std::max(std::min(request_.morsel_size, capped), finest);
  const uint64_t most = std::clamp(capped, least, least * kMaxMorselsPerPiece);
  for (uint64_t begin = 0; begin < num_rows;) {
    const uint64_t share = request_.num_workers > 1 ? (rows_left - begin) / (2 * request_.num_workers) : UINT64_MAX;
    const uint64_t size = std::clamp(share, least, most);
    const uint64_t end = num_rows - begin < size + size / 2 ? num_rows : begin + size;
    const double bytes = static_cast<double>(end - begin) * static_cast<double>(planned->row_bytes);
    auto* morsel = step.morsels.empty() ? nullptr : static_cast<PieceMorsel*>(step.morsels.back().get());
    if (morsel == nullptr || morsel->pieces.size() == kMaxPartsInMorsel ||
        morsel->num_rows + end - begin > std::min(request_.morsel_size, share) / 4 ||
        morsel->num_bytes + bytes > static_cast<double>(request_.morsel_bytes) / 4) {
      morsel = static_cast<PieceMorsel*>(step.morsels.emplace_back(std::make_unique<PieceMorsel>()).get());
    }
    morsel->pieces.push_back({planned, begin, end});
    morsel->num_rows += end - begin;
    morsel->num_bytes += bytes;
    begin = end;
  }
}

/// Where a piece of a part lies is a guess, and what it misses is read when it is needed.
std::vector<ByteRange> Scan::ranges_of(const Piece& piece) const {
  constexpr uint64_t kMargin = 1 << 20;  // The usual limit of a page, and of a dictionary.
  const Part& part = piece.planned->part;
  std::vector<ByteRange> ranges;
  for (const size_t field : request_.fields) {
    const ByteRange stored = size_of(table_, part, field).stored;
    const auto place_of = [&](uint64_t row) {
      return static_cast<uint64_t>(uint128_t{stored.size} * row / part.num_rows);
    };
    const uint64_t begin = std::max(place_of(piece.begin), kMargin) - kMargin;
    ranges.push_back({stored.offset, std::min(begin, kMargin)});
    ranges.push_back({stored.offset + begin, std::min(place_of(piece.end) + kMargin, stored.size) - begin});
  }
  return ranges;
}

Future Scan::read_ahead(Morsel& morsel, MemoryPool& pool) {
  std::vector<Future> fetches;
  uint64_t fetched_bytes = 0;
  for (Piece& piece : static_cast<PieceMorsel&>(morsel).pieces) {
    const Part& part = piece.planned->part;
    const std::vector<ByteRange> requests = coalesce(ranges_of(piece));
    if (requests.empty() || !table_.may_pass(part, filters_, pool)) continue;
    std::shared_ptr<const File> file = table_.open(*part.file);
    if (table_.is_remote()) {
      const auto fetched = std::make_shared<FetchedFile>(std::move(file), requests, pool);
      for (const ByteRange& range : requests) fetched_bytes += range.size;
      piece.fetched = fetched;
      fetches.push_back(fetched->ready());
    } else {
      for (const ByteRange& range : requests) file->advise(range);
    }
  }
  if (fetched_bytes > 0)
    remote_depth_ = std::min(std::min<size_t>(pool.limit() / 8, 512 << 20) / fetched_bytes, kMaxDepth);
  return when_all(fetches);
}

class Scan::Reader final : public MorselReader {
 public:
  Reader(Scan& scan, MemoryPool& pool)
      : scan_(scan),
        context_(pool),
        rows_(
            scan.request_, scan.filters_, [this](size_t column) -> ColumnReader& { return part_->reader_of(column); },
            pool) {}
  ~Reader() override { scan_.bytes_read_ += context_.bytes_read; }

  void open(std::unique_ptr<Morsel> morsel) override {
    ++scan_.allowed_depth_;
    pieces_ = std::move(static_cast<PieceMorsel&>(*morsel).pieces);
    std::reverse(pieces_.begin(), pieces_.end());
  }

  std::optional<Batch> next() override {
    while (true) {
      if (std::optional<Batch> batch = rows_.next()) return batch;
      if (context_.file() && context_.file()->has_waited()) scan_.is_slow_ = true;
      if (!ranges_.empty()) {
        rows_.open(ranges_.back().begin, ranges_.back().end, std::move(ranges_.back().needs_test));
        ranges_.pop_back();
      } else if (!pieces_.empty()) {
        open_piece(pieces_.back());
        pieces_.pop_back();
      } else {
        return std::nullopt;
      }
    }
  }

 private:
  void open_piece(const Piece& piece) {
    // A later piece of the same part goes on with the dictionaries and pages at hand.
    const bool goes_on = piece.planned == planned_ && piece.begin >= end_;
    if (!goes_on) start_part(piece.planned);
    end_ = piece.end;
    if (piece.fetched) context_.set_file(piece.fetched);
    context_.uses_indexes = !piece.fetched || !is_whole(piece);
    // Dynamic filters may have tightened since the morsel was planned.
    std::optional<std::vector<bool>> needs_test = part_->prune(scan_.filters_);
    if (!needs_test) return;
    if (!goes_on) prune_pages(*needs_test);
    if (!kept_) {
      ranges_.push_back({piece.begin, piece.end, std::move(*needs_test)});
    } else {
      keep_ranges_of(piece);
    }
    if (!ranges_.empty() && !planned_->is_read.exchange(true)) {
      ++scan_.num_parts_read_;
      scan_.is_file_read_[planned_->part.file->number].store(true, std::memory_order_relaxed);
    }
  }

  static bool is_whole(const Piece& piece) { return piece.end - piece.begin == piece.planned->part.num_rows; }

  void start_part(const std::shared_ptr<PlannedPart>& planned) {
    const ScanRequest& request = scan_.request_;
    part_.reset();
    kept_.reset();
    planned_ = planned;
    part_ = std::make_unique<OpenPart>(scan_.table_, planned->part, request.fields, context_);
    const size_t column_bytes = request.batch_bytes / std::max<size_t>(planned->long_columns.size(), 1);
    rows_.limit_bytes(planned->long_columns, std::min(column_bytes, kMaxColumnBytes));
    rows_.limit_rows(std::max<size_t>(request.batch_bytes / planned->row_bytes, 1));
  }

  void prune_pages(const std::vector<bool>& needs_test) {
    if (std::find(needs_test.begin(), needs_test.end(), true) == needs_test.end() || !page_pruning_.is_due()) return;
    kept_ = part_->prune_pages(scan_.filters_, needs_test);
    if (!kept_) return;
    const bool has_pruned = kept_->size() != 1 || kept_->front().end - kept_->front().begin < planned_->part.num_rows;
    has_pruned ? page_pruning_.note_success() : page_pruning_.note_failure();
  }

  void keep_ranges_of(const Piece& piece) {
    uint64_t num_pruned = piece.end - piece.begin;
    for (auto range = kept_->rbegin(); range != kept_->rend(); ++range) {
      const uint64_t begin = std::max(range->begin, piece.begin);
      const uint64_t end = std::min(range->end, piece.end);
      if (begin >= end) continue;
      ranges_.push_back({begin, end, range->needs_test});
      num_pruned -= end - begin;
    }
    scan_.rows_pruned_ += static_cast<int64_t>(num_pruned);
  }

  Scan& scan_;
  ReadContext context_;
  std::vector<Piece> pieces_;     // Still to come in the morsel, the next one last.
  std::vector<RowRange> ranges_;  // The same in the piece.

  std::shared_ptr<PlannedPart> planned_;
  std::unique_ptr<OpenPart> part_;
  std::optional<std::vector<RowRange>> kept_;  // What the part's page indexes leave.
  uint64_t end_ = 0;                           // Of the latest piece.
  Backoff page_pruning_{1, 31};
  FilteredReader rows_;
};

std::unique_ptr<MorselReader> Scan::make_reader(MemoryPool& pool) { return std::make_unique<Reader>(*this, pool); }

}  // namespace

std::unique_ptr<TableScan> make_scan(const Table& table, ScanRequest request, bool may_stop_early) {
  return std::make_unique<Scan>(table, std::move(request), may_stop_early);
}

}  // namespace quern::columnar
