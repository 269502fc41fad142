// quern_library plans|pages|runs FOLDER REPEATS ONLY
// quern_library sql
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>
#include <utility>

#include "host.h"
#include "quern/exec/task.h"
#include "quern/functions/builtins.h"
#include "quern/optimizer/optimizer.h"

namespace quern::bench {

Host::Host(std::string folder, int repeats, std::string only)
    : folder_(std::move(folder)), repeats_(repeats), only_(std::move(only)), context_(functions_, pool()) {
  register_builtins(functions_);
}

MemoryTablePtr Host::load(const std::string& name, const std::string& columns) {
  Result result = Connection(engine_).execute("SELECT " + columns + " FROM read_parquet($1)",
                                              {{"1", Value::varchar(folder_ + "/" + name + ".parquet")}});
  ChunkWriter chunks(result.fields(), pool(), /*first_row=*/0);
  while (const std::optional<Batch> batch = result.next()) chunks.append(*batch);
  return std::make_shared<MemoryTable>(name, result.fields(), chunks.finish());
}

double Host::time(const std::function<void()>& work) const {
  double fastest = std::numeric_limits<double>::infinity();
  for (int run = 0; run < repeats_; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    fastest = std::min(fastest, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return fastest;
}

void Host::report(const std::string& name, const PlanBuilder& plan) {
  if (!wants(name)) return;
  Scheduler scheduler(1);
  Batch answer;
  const double seconds = time([&] {
    Task task(optimize(plan.plan(), context_.ids, context_.factory), {.threads = 1}, scheduler, pool());
    while (std::optional<Batch> batch = task.next()) answer = std::move(*batch);
  });
  fmt::print("{}\t{}", name, seconds);
  for (const VectorPtr& column : answer.columns) fmt::print("\t{}", column->value_at(0).to_string());
  fmt::print("\n");
}

}  // namespace quern::bench

int main(int argc, char** argv) try {
  using namespace quern;
  if (argc == 2 && std::string_view(argv[1]) == "sql") {
    bench::run_statements();
    return 0;
  }
  if (argc != 5) fail(ErrorCode::kInvalidInput, "run this through scripts/bench library");
  bench::Host host(argv[2], std::stoi(argv[3]), argv[4]);
  const std::string_view part = argv[1];
  (part == "plans" ? bench::time_plans : part == "pages" ? bench::time_pages : bench::time_runs)(host);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
