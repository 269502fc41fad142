// sql/bind/foreign_names.h: functions that people know from other systems, for which a near name would mislead.
#pragma once

#include <string_view>

namespace quern::binding {

/// For a lower-case name that was not found. If it is well known elsewhere, throws an error that says what to write.
void refuse_foreign_function(std::string_view name);
void refuse_foreign_table_function(std::string_view name);

}  // namespace quern::binding
