#include "quern/sql/bind/foreign_names.h"

#include <utility>

#include "quern/base/error.h"

namespace quern::binding {
namespace {

/// Names with a space around each, and what does their work here.
using Advice = std::pair<std::string_view, std::string_view>;

constexpr Advice kFunctions[] = {
    {" dateadd timestampadd timestamp_add datetime_add add_months ", "day + INTERVAL 1 MONTH"},
    {" timestampdiff timestamp_diff datetime_diff ", "date_diff('day', earlier, later)"},
    {" timestamp_trunc datetime_trunc ", "date_trunc('month', day)"},
    {" date_format format_date format_datetime format_timestamp ", "strftime(day, '%Y-%m-%d')"},
    {" str_to_date date_parse parse_date parse_datetime parse_timestamp ", "strptime(text, '%Y-%m-%d')"},
    {" getdate sysdate ", "now()"},
    {" curdate ", "current_date"},
    {" from_unixtime timestamp_seconds ", "to_timestamp(seconds)"},
    {" unix_timestamp to_unixtime unix_seconds ", "epoch(time)"},
    {" convert_timezone convert_tz from_utc_timestamp ", "time AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Oslo'"},
    {" charindex locate ", "strpos(text, part)"},
    {" regexp_contains rlike ", "regexp_matches(text, pattern)"},
    {" safe_divide div0 try_divide ", "a / nullif(b, 0)"},
    {" iff iif ", "if(condition, a, b)"},
    {" array_join ", "array_to_string(list, ',')"},
    {" array_size size ", "len(list)"},
    {" collect_list ", "list(x)"},
    {" collect_set ", "list(DISTINCT x)"},
    {" explode ", "unnest(list)"},
    {" get_json_object json_extract_scalar ", "json ->> '$.key'"},
    {" approx_percentile percentile_approx percentile ", "quantile_cont(x, 0.5)"},
};

constexpr Advice kReaders[] = {
    {" read_xlsx ", "Excel files"},
    {" read_avro ", "Avro files"},
    {" delta_scan ", "Delta tables"},
    {" iceberg_scan ", "Iceberg tables"},
    {" st_read ", "spatial files"},
    {" read_duckdb sqlite_scan postgres_scan postgres_query mysql_query ", "other databases"},
};

bool lists(std::string_view names, std::string_view name) {
  return names.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

}  // namespace

void refuse_foreign_function(std::string_view name) {
  for (const auto& [names, instead] : kFunctions) {
    if (lists(names, name))
      fail(ErrorCode::kCatalog, "Function \"{}\" does not exist. Write it as in {}", name, instead);
  }
}

void refuse_foreign_table_function(std::string_view name) {
  for (const auto& [names, what] : kReaders) {
    if (!lists(names, name)) continue;
    fail(ErrorCode::kCatalog,
         "table function \"{}\" does not exist, since Quern does not read {}. Export the data as Parquet or CSV, or in "
         "Python query it as a data frame",
         name, what);
  }
}

}  // namespace quern::binding
