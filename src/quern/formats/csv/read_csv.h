// formats/csv/read_csv.h: the table function read_csv.
#pragma once

#include "quern/formats/text/text_table.h"

namespace quern::csv {

TextFormatKind format_kind();

}  // namespace quern::csv
