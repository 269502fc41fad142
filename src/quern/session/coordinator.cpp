#include "quern/session/coordinator.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "quern/base/interruption.h"
#include "quern/base/text.h"
#include "quern/connector/source_revised.h"
#include "quern/exec/task.h"
#include "quern/expr/sequence_calls.h"
#include "quern/io/remote/assumed_versions.h"
#include "quern/optimizer/plans.h"
#include "quern/plan/explain.h"
#include "quern/plan/json/plan_json.h"
#include "quern/plan/walk.h"
#include "quern/session/cluster_jobs.h"
#include "quern/session/seeded_random.h"
#include "quern/session/stored_plans.h"
#include "quern/vector/compare.h"

namespace quern {
namespace {

constexpr int kMaxAttempts = 4;

/// Tells what the workers, which have only the built-in functions and files, can run.
class Travel {
 public:
  Travel(const StatementContext& context, bool allows_guesses)
      : engine_(*context.connection().engine),
        functions_(context.connection().registered->functions()),
        allows_guesses_(allows_guesses) {}

  bool operator()(const PlanNode& node) const {
    const auto* scan = node.as<Scan>();
    if (scan != nullptr && !can_open(*scan)) return false;
    std::vector<std::string> names;
    if (const auto* aggregate = node.as<Aggregate>()) {
      for (const AggregateCall& call : aggregate->aggregates) names.push_back(call.function->name);
    }
    if (const auto* window = node.as<Window>()) {
      for (const WindowCall& call : window->calls)
        names.push_back(call.function ? call.function->name : call.call.function->name);
    }
    return std::ranges::none_of(names, [&](const std::string& name) { return is_only_here(name); }) &&
           !optimizer::any_expression(node, [&](const Expr& expr) { return is_only_here(expr); });
  }

 private:
  bool is_only_here(const std::string& function) const {
    return functions_->by_name.contains(ascii_lower(function)) || is_sequence_function(function) ||
           function == kSeededRandom;
  }

  bool is_only_here(const Expr& expr) const {
    return (expr.function && is_only_here(expr.function->name)) ||
           std::ranges::any_of(expr.args, [&](const ExprPtr& arg) { return is_only_here(*arg); });
  }

  bool can_open(const Scan& scan) const {
    if (!scan.origin || !engine_.file_functions.contains(scan.origin->function) || is_only_here(scan.origin->function))
      return false;
    try {
      refuse_secrets(scan);
    } catch (const Error&) {
      return false;
    }
    return allows_guesses_ || dynamic_cast<const GuessedSource*>(scan.source.get()) == nullptr;
  }

  const EngineState& engine_;
  std::shared_ptr<const HostFunctions> functions_;
  bool allows_guesses_;
};

class Attempt {
 public:
  Attempt(StatementContext& context, ClusterUse& use)
      : context_(context), use_(use), run_(context.connection().cluster->begin()) {}

  PlanPtr run(const PlanPtr& plan, bool allows_guesses) {
    use_.receipts.clear();
    use_.report.clear();
    CutOptions options = run_->options();
    options.may_spread_result = (options.may_spread_result && !use_.names.empty()) || !use_.write.empty();
    options.can_travel = Travel(context_, allows_guesses);
    options.run = [this](std::span<const Fragment> fragments) { return run_last(fragments); };
    const std::vector<Fragment> fragments = cut_into_fragments(plan, context_.ids(), context_.factory(), options);
    if (fragments.back().is_on_coordinator) {
      if (fragments.size() == 1) return plan;
      use_.report += describe_stage(fragments.back(), fragments.size() - 1);
      return connected(fragments);
    }
    run_last(fragments);
    if (!use_.write.empty()) collect_receipts(fragments);
    return optimizer::make_empty(plan->output);
  }

  /// Whether the workers have read a source whose schema is a guess.
  bool has_sent_guesses() const { return has_sent_guesses_; }

 private:
  FragmentSize run_last(std::span<const Fragment> fragments) {
    remote::AssumedVersions::require_current();  // The workers see the files as they are now.
    const auto started = std::chrono::steady_clock::now();
    Fragment fragment = fragments.back();
    fragment.measured = fragment.is_on_coordinator ? run_here(fragments) : run_there(fragments);
    const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - started;
    use_.report += fmt::format("{}{}total: {:.2f} ms\n\n", describe_stage(fragment, fragments.size() - 1),
                               explain(*fragment.plan), elapsed.count());
    return *fragment.measured;
  }

  PlanPtr connected(std::span<const Fragment> fragments) {
    return with_inputs_of_task(fragments.back().plan, 0, 1, run_->fetch(inputs_of(fragments, 0), check_));
  }

  FragmentSize run_here(std::span<const Fragment> fragments) {
    FragmentSize size;
    const std::shared_ptr<Task> task = context_.start_optimized(connected(fragments), context_.factory().options());
    while (const std::optional<Batch> batch = task->next()) {
      for (size_t row = 0; row < batch->size; ++row) {
        const StoredRow stored = locate(*batch->columns[2], row);
        const std::string_view page = stored.flat->values<StringRef>()[stored.row].view();
        run_->keep({fragments.size() - 1, 0, static_cast<size_t>(locate(*batch->columns[0], row).get<int32_t>())},
                   page);
        size.rows += static_cast<double>(locate(*batch->columns[1], row).get<int64_t>());
        size.bytes += static_cast<double>(page.size());
      }
    }
    return size;
  }

  FragmentSize run_there(std::span<const Fragment> fragments) {
    const Fragment& fragment = fragments.back();
    has_sent_guesses_ |= any_node(*fragment.plan, [](const PlanNode& node) {
      return node.as<Scan>() && dynamic_cast<const GuessedSource*>(node.as<Scan>()->source.get()) != nullptr;
    });
    const bool is_last = fragment.plan->as<PartitionedOutput>() == nullptr;
    std::vector<Assignment> named = pass_on(fragment.plan->output);
    for (size_t i = 0; is_last && i < named.size(); ++i) named[i].column.name = use_.names[i];
    const PlanPtr plan = is_last ? make_project(fragment.plan, std::move(named)) : fragment.plan;
    ClusterStage stage{.number = fragments.size() - 1,
                       .settings = describe_settings(context_),
                       .job = {plan_to_json(*plan, context_), is_last ? use_.write : "", fragment.num_tasks},
                       .num_partitions = fragment.num_partitions(),
                       .is_repeatable = fragment.is_repeatable && !is_last,
                       .gives_result = is_last && use_.write.empty()};
    for (size_t task = 0; task < fragment.num_tasks; ++task) stage.inputs.push_back(inputs_of(fragments, task));
    return run_->run(stage, check_);
  }

  void collect_receipts(std::span<const Fragment> fragments) {
    std::vector<PageSet> sets;
    for (size_t task = 0; task < fragments.back().num_tasks; ++task) sets.push_back({fragments.size() - 1, task, 0});
    for (const TaskInput& input : run_->fetch(sets, check_)) {
      for (const Buffer& page : input.pages) use_.receipts.emplace_back(page.as<char>(), page.size());
    }
  }

  StatementContext& context_;
  ClusterUse& use_;
  const std::function<void()> check_ = Interruption::current();
  std::unique_ptr<ClusterRun> run_;
  bool has_sent_guesses_ = false;
};

}  // namespace

PlanPtr run_on_cluster(const PlanPtr& plan, StatementContext& context, ClusterUse& use) {
  bool allows_guesses = true;
  for (int number = 0; number < kMaxAttempts; ++number) {
    Attempt attempt(context, use);
    try {
      return attempt.run(plan, allows_guesses);
    } catch (const PagesLost&) {
      continue;
    } catch (const TaskFailed& failure) {
      // Only here can a guess that the data outgrows be revised. Any other error will come again.
      if (!attempt.has_sent_guesses()) std::rethrow_exception(failure.cause);
      allows_guesses = false;
    }
  }
  fail(ErrorCode::kIo, "the cluster has lost the query's data {} times", kMaxAttempts);
}

std::string explain_stages(const PlanPtr& plan, StatementContext& context) {
  CutOptions options = context.connection().cluster->begin()->options();
  options.can_travel = Travel(context, true);
  const std::vector<Fragment> fragments = cut_into_fragments(plan, context.ids(), context.factory(), options);
  return fragments.size() == 1 ? explain(*plan) : explain(fragments);
}

}  // namespace quern
