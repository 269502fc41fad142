#include "quern/optimizer/fragments/stages.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "quern/connector/table_scan.h"
#include "quern/optimizer/estimates/estimator.h"
#include "quern/plan/column_exprs.h"
#include "quern/plan/staged_aggregate_nodes.h"

namespace quern::optimizer {
namespace {

constexpr size_t kScansInLocalQuery = 8;
constexpr size_t kMaxPartitionsForWorker = 16;
/// A task should read this many times as much of its own as of what every task reads.
constexpr double kOwnToCopied = 16;
/// Putting a row in a hash table takes about as long as reading so many bytes.
constexpr double kBytesToBuildRow = 32;

const DivisibleSource* divisible_source_of(const Scan& scan) {
  const auto* source = dynamic_cast<const DivisibleSource*>(scan.source.get());
  return source != nullptr && source->is_divisible() ? source : nullptr;
}

PlanPtr make_shares(PlanPtr scan, std::vector<ScanShares::Share> shares) {
  ScanShares node;
  node.inputs = {std::move(scan)};
  node.shares = std::move(shares);
  return make_plan(std::move(node));
}

}  // namespace

bool gives_same_rows(const PlanNode& node) {
  if (is_volatile(node)) return false;
  const auto* merging = node.as<FinalAggregate>();
  if (const Aggregate* aggregate = merging != nullptr ? &merging->grouping : node.as<Aggregate>()) {
    // The last digits of a sum of floats, and much of a sketch, depend on the order.
    return std::ranges::all_of(aggregate->aggregates, [](const AggregateCall& call) {
      const AggregateRole role = call.function->role;
      return role != AggregateRole::kOther && role != AggregateRole::kAnyValue && !call.column.type.is_floating();
    });
  }
  return !node.as<Limit>() && !node.as<TopN>() && !node.as<Window>() && !node.as<AsOfJoin>();
}

FragmentSize estimated_size(const Schema& columns, double rows) { return {rows, rows * width_of(columns)}; }

struct Stages::Load {
  double own_bytes = 0;     // That the tasks divide.
  double copied_bytes = 0;  // That each of them reads.
  size_t max_tasks = 1;
};

Stages::Stages(const PlanNode& plan, ColumnIds& ids, const ExprFactory& factory, const CutOptions& options)
    : ids_(ids),
      factory_(factory),
      options_(options),
      ranges_(
          [this](const PlanNode& scan) -> const auto& { return scans_.at(&scan).all; }, factory) {
  for_each_node(plan, [&](const PlanNode& node) {
    const auto* scan = node.as<Scan>();
    const DivisibleSource* source = scan != nullptr ? divisible_source_of(*scan) : nullptr;
    if (source == nullptr || !can_travel(node)) return;
    const ScanRequest request{
        .columns = scan->columns, .fields = scan->fields, .filters = scan->filters, .eval = factory.options()};
    Splits& splits = scans_[scan] = {source->splits(request, factory.pool())};
    for (const SourceSplit& split : splits.all) splits.bytes += split.bytes;
    total_bytes_ += splits.bytes;
  });
  // Joins and groupings seldom get more than a part of what is scanned.
  const uint64_t rounds = total_bytes_ / 4 / options.num_workers / std::max<uint64_t>(options.task_bytes, 1);
  num_partitions_ =
      std::min(options.num_workers * std::clamp<size_t>(rounds, 1, kMaxPartitionsForWorker), kMaxPartitions);
}

bool Stages::is_large(const Scan& scan) const {
  return is_divisible(scan) && scans_.at(&scan).bytes > options_.local_bytes / kScansInLocalQuery;
}

Piece Stages::divide(const PlanPtr& scan) const {
  Piece piece{make_shares(scan, {}), Piece::Place::kSpread};
  for (const Column& column : scan->output) piece.clusterings.push_back({{column.id}, {{scan, column.id}}});
  return piece;
}

bool Stages::suits(const Clustering& clustering) const {
  uint64_t bytes = 0;
  for (const ScanColumn& key : clustering.scans) bytes += scans_.at(key.scan.get()).bytes;
  const size_t rounds =
      std::min<uint64_t>(bytes / options_.num_workers / (options_.task_bytes + 1) + 1, kMaxPartitionsForWorker);
  return ranges_.suits(clustering, std::max<size_t>(options_.num_workers * rounds, 2));
}

std::optional<Clustering> Stages::find_clustering(const Piece& piece, const Exprs& keys) const {
  for (const Clustering& clustering : piece.clusterings) {
    const auto is_key = [&](const ExprPtr& key) {
      return key->is_column() && clustering.columns.contains(key->column.id);
    };
    if (std::ranges::any_of(keys, is_key) && suits(clustering)) return clustering;
  }
  return std::nullopt;
}

void Stages::divide_by(Piece& piece, Clustering clustering) {
  for (const ScanColumn& key : clustering.scans) divided_by_[key.scan.get()] = clustering;
  piece.has_task_for_each_partition |= clustering.borders.has_value();
  piece.clusterings = {std::move(clustering)};
}

Sent Stages::send_in_ranges(Piece piece, const Need& need, double rows) {
  const Exprs columns = column_exprs(piece.plan->output);
  std::optional<Clustering> clustering = need.is_in_order ? std::nullopt : find_clustering(piece, columns);
  if (!clustering) return send(std::move(piece), need, rows);
  clustering->borders = ranges_.borders_of(*clustering, num_partitions_);
  divide_by(piece, *clustering);
  Sent sent = send(std::move(piece), need, rows);
  sent.clusterings = {{clustering->columns, {}, clustering->borders}};
  return sent;
}

PlanPtr Stages::as_bare_scan(const Piece& piece, bool may_compute) const {
  if (const auto* project = piece.plan->as<Project>()) {
    const bool computes = any_expression(*project, [](const Expr& expr) { return !expr.is_column(); });
    const PlanPtr input = computes && !may_compute ? nullptr : as_bare_scan({project->input()}, may_compute);
    return input ? project->with_input(input) : nullptr;
  }
  return piece.plan->as<ScanShares>() && piece.plan->input()->as<Scan>()->filters.empty() ? piece.plan->input()
                                                                                          : nullptr;
}

/// A semi join on top is enough: the executor carries its filter down to the scans.
void Stages::apply_filters(Piece& piece, const std::vector<KeyFilter>& filters) const {
  for (const KeyFilter& filter : filters) {
    if (!has_column(piece.plan->output, filter.column) || piece.filters_applied.contains(filter.keys)) continue;
    Load load;
    add_load(*piece.plan, load);
    if (filter.bytes * static_cast<double>(options_.num_workers) > load.own_bytes) continue;
    piece.filters_applied.insert(filter.keys);
    const Column& column = column_in(piece.plan->output, filter.column);
    const ExprPtr equality = factory_.call(Role::kEqual, {make_column(column), make_column(filter.keys->output[0])});
    piece.plan = make_join(JoinType::kSemi, piece.plan, filter.keys, {equality});
  }
}

Sent Stages::send(Piece piece, const Need& need, double rows, Exprs keys) {
  // A join that spills would change the order.
  if (piece.is_spread() && !need.is_in_order) apply_filters(piece, need.filters);
  ColumnSet needed = need.columns;
  for (const ExprPtr& key : keys) collect_columns(*key, needed);
  Sent sent{.number = fragments_.size(), .is_hashed = !keys.empty(), .filters_applied = piece.filters_applied};
  for (const Column& column : piece.plan->output) {
    if (needed.erase(column.id) > 0) sent.columns.push_back(column);
  }
  if (!sent.is_hashed) sent.partitioning = piece.partitioning;
  for (const ExprPtr& key : keys)
    sent.partitioning.push_back(key->is_column() ? ColumnSet{key->column.id} : ColumnSet());

  using Kind = PartitionedOutput::Kind;
  add_fragment(
      make_partitioned_output(keep_columns(piece.plan, sent.columns), sent.is_hashed ? Kind::kHash : Kind::kGather,
                              std::move(keys), sent.is_hashed ? num_partitions_ : 1, options_.format, ids_),
      piece);
  if (options_.run) fragments_.back().measured = options_.run(fragments_);
  sent.size = fragments_.back().measured.value_or(estimated_size(sent.columns, rows));
  sizes_.push_back(sent.size);
  return sent;
}

std::vector<Fragment> Stages::finish(const Piece& piece) {
  add_fragment(piece.plan, piece);
  return std::move(fragments_);
}

void Stages::add_fragment(PlanPtr plan, const Piece& piece) {
  Fragment fragment{.plan = std::move(plan), .is_on_coordinator = !piece.is_spread()};
  fragment.is_repeatable = !any_node(*fragment.plan, [](const PlanNode& node) { return !gives_same_rows(node); });
  if (piece.is_spread()) {
    fragment.num_tasks = count_tasks(piece);
    fragment.plan = with_shares(fragment.plan, fragment.num_tasks);
  }
  fragments_.push_back(std::move(fragment));
}

void Stages::add_load(const PlanNode& node, Load& load) const {
  if (node.as<ScanShares>()) {
    const Splits& splits = scans_.at(node.input().get());
    load.own_bytes += static_cast<double>(splits.bytes);
    load.max_tasks = std::max(load.max_tasks, splits.all.size());
    return;
  }
  if (node.as<Scan>()) load.copied_bytes += static_cast<double>(scans_.at(&node).bytes);
  if (const auto* exchange = node.as<Exchange>()) {
    const bool is_copied = exchange->reads == Exchange::Reads::kEverything;
    const auto [rows, bytes] = sizes_[exchange->fragment];
    (is_copied ? load.copied_bytes : load.own_bytes) += is_copied ? bytes + rows * kBytesToBuildRow : bytes;
    if (!is_copied) load.max_tasks = std::max(load.max_tasks, exchange->num_senders);
  }
  for (const PlanPtr& input : node.inputs) add_load(*input, load);
}

/// Whole rounds of the workers, and few of them if each task must first build large tables.
size_t Stages::count_tasks(const Piece& piece) const {
  if (piece.has_task_for_each_partition) return num_partitions_;
  Load load;
  add_load(*piece.plan, load);
  const auto workers = static_cast<double>(options_.num_workers);
  const double for_worker = load.own_bytes / workers;
  const double rounds = std::min(std::ceil(for_worker / static_cast<double>(options_.task_bytes + 1)),
                                 std::floor(for_worker / (kOwnToCopied * load.copied_bytes + 1)));
  const double worthwhile =
      std::ceil(load.own_bytes / (static_cast<double>(options_.local_bytes) / kScansInLocalQuery + 1));
  const double count = std::min({workers * std::max(rounds, 1.0), worthwhile, static_cast<double>(load.max_tasks)});
  return std::max<size_t>(static_cast<size_t>(count), 1);
}

std::vector<ScanShares::Share> Stages::shares_of(const PlanPtr& scan, size_t num_tasks) const {
  if (const auto found = divided_by_.find(scan.get()); found != divided_by_.end() && num_tasks > 1) {
    const Clustering& clustering = found->second;
    return ranges_.shares_of(*std::ranges::find(clustering.scans, scan, &ScanColumn::scan),
                             ranges_.borders_of(clustering, num_tasks));
  }
  const std::vector<uint64_t> bounds = balanced_bounds(scans_.at(scan.get()).all, num_tasks);
  std::vector<ScanShares::Share> shares;
  for (size_t task = 0; task < num_tasks; ++task) shares.push_back({bounds[task], bounds[task + 1]});
  return shares;
}

PlanPtr Stages::with_shares(const PlanPtr& plan, size_t num_tasks) const {
  const bool is_divided = plan->as<ScanShares>() != nullptr;
  if (!is_divided && !plan->as<Scan>())
    return map_inputs(plan, [&](const PlanPtr& input) { return with_shares(input, num_tasks); });
  const PlanPtr& scan = is_divided ? plan->input() : plan;
  const DivisibleSource& source = *divisible_source_of(*scan->as<Scan>());
  std::vector<ScanShares::Share> shares = shares_of(scan, is_divided ? num_tasks : 1);
  for (ScanShares::Share& share : shares) share.fingerprint = source.fingerprint(share.begin, share.end);
  return make_shares(scan, std::move(shares));
}

Exchange Stages::exchange_of(const Sent& sent) const {
  Exchange exchange;
  exchange.estimated_rows = sent.size.rows;
  exchange.columns = sent.columns;
  exchange.format = options_.format;
  exchange.fragment = sent.number;
  exchange.num_senders = fragments_[sent.number].num_tasks;
  return exchange;
}

Piece Stages::read_all(const Sent& sent, std::vector<SortKey> order) const {
  Exchange exchange = exchange_of(sent);
  exchange.order = std::move(order);
  return {.plan = make_plan(std::move(exchange)),
          .place = is_small(sent) ? Piece::Place::kAnywhere : Piece::Place::kCoordinator,
          .filters_applied = sent.filters_applied};
}

Piece Stages::read_spread(const Sent& sent) const {
  Exchange exchange = exchange_of(sent);
  exchange.reads = sent.is_hashed ? Exchange::Reads::kOwnPartition : Exchange::Reads::kOwnSenders;
  return {make_plan(std::move(exchange)),
          Piece::Place::kSpread,
          !sent.partitioning.empty(),
          sent.partitioning,
          sent.clusterings,
          sent.filters_applied};
}

}  // namespace quern::optimizer
