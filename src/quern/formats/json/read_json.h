// formats/json/read_json.h: the table functions read_json and read_json_objects.
#pragma once

#include "quern/formats/text/text_table.h"

namespace quern::json {

/// A column for each key of the records, or one named json if they are not objects.
TextFormatKind format_kind();
/// Each record whole, as a JSON value.
TextFormatKind objects_format_kind();

}  // namespace quern::json
