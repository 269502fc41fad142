#include "quern/formats/csv/table.h"

#include <algorithm>
#include <map>
#include <utility>

#include "quern/base/text.h"
#include "quern/formats/csv/cells.h"

namespace quern::csv {
namespace {

/// Two spellings that read the same text as different values.
struct Rivals {
  Spelling first;
  Spelling second;
  const char* question;
};

constexpr std::array<Rivals, 3> kRivals = {{
    {Spelling::kPointNumber, Spelling::kCommaNumber,
     "a fraction or thousands. Say which with decimal_separator = '.' or ','"},
    {Spelling::kDayFirstDate, Spelling::kMonthFirstDate,
     "day first or month first. Say which with dateformat = '%d/%m/%Y' or '%m/%d/%Y'"},
    {Spelling::kDayFirstTimestamp, Spelling::kMonthFirstTimestamp,
     "day first or month first. Say which with timestampformat, as in '%d/%m/%Y %H:%M'"},
}};

/// What the sample shows of one column of one file.
struct Evidence {
  Spellings candidates = Spellings::all();
  bool has_values = false;
  std::string example;  // A value that the best spelling so far was chosen for, and its place.
};

size_t observe(const Cells& cells, const SpellingReader& reader, std::vector<Evidence>& columns, MemoryPool& pool) {
  PoolArray<std::string_view> texts(pool, cells.num_rows());
  for (size_t column = 0; column < columns.size(); ++column) {
    Evidence& evidence = columns[column];
    if (evidence.candidates.first() == Spelling::kText) continue;
    Arena arena(pool);
    cells.read(column, 0, texts, arena);
    for (size_t row = 0; row < texts.size() && evidence.candidates.first() != Spelling::kText; ++row) {
      if (texts[row].find_first_not_of(' ') == std::string_view::npos) continue;
      const Spelling before =
          std::exchange(evidence.candidates, reader.narrow(evidence.candidates, texts[row])).first();
      const Spelling best = evidence.candidates.first();
      const auto is_best = [&](const Rivals& rivals) { return rivals.first == best; };
      if (best != before && std::any_of(kRivals.begin(), kRivals.end(), is_best))
        evidence.example = fmt::format("{}: \"{}\"", cells.place(row), texts[row]);
      evidence.has_values = true;
    }
  }
  return cells.num_rows();
}

/// Within a file, a column that can only be read one way settles those that can be read both ways.
void settle_rivals(std::vector<Evidence>& columns, const Dialect& dialect, const Options& options) {
  const auto is_shown = [&](std::initializer_list<Spelling> spellings, std::initializer_list<Spelling> rivals) {
    return std::any_of(columns.begin(), columns.end(), [&](const Evidence& column) {
      return Spellings(spellings).has(column.candidates.first()) &&
             column.candidates.without(rivals) == column.candidates;
    });
  };
  const auto settle = [&](std::initializer_list<Spelling> first, std::initializer_list<Spelling> second) {
    const bool shows_first = is_shown(first, second);
    if (shows_first == is_shown(second, first)) return;
    for (Evidence& column : columns) {
      const bool is_torn = column.candidates.without(first) != column.candidates &&
                           column.candidates.without(second) != column.candidates;
      if (is_torn) column.candidates = column.candidates.without(shows_first ? second : first);
    }
  };
  if (dialect.separator == ',' &&
      !options.decimal_separator) {  // Nobody who writes decimal commas separates by commas.
    for (Evidence& column : columns) column.candidates = column.candidates.without({Spelling::kCommaNumber});
  }
  settle({Spelling::kPointNumber}, {Spelling::kCommaNumber});
  settle({Spelling::kDayFirstDate, Spelling::kDayFirstTimestamp},
         {Spelling::kMonthFirstDate, Spelling::kMonthFirstTimestamp});
}

std::optional<Spelling> best_of_type(Spellings candidates, const Type& type) {
  for (; candidates.first() != Spelling::kText; candidates = candidates.without({candidates.first()})) {
    if (type_of(candidates.first()) == type) return candidates.first();
  }
  return std::nullopt;
}

/// The first type that some spelling of each file gives.
Type common_type(const std::vector<const Evidence*>& files) {
  if (std::none_of(files.begin(), files.end(), [](const Evidence* file) { return file->has_values; }))
    return TypeId::kVarchar;
  for (const Type type : {TypeId::kBoolean, TypeId::kBigInt, TypeId::kHugeInt, TypeId::kDouble, TypeId::kTime,
                          TypeId::kDate, TypeId::kTimestamp, TypeId::kTimestampTz}) {
    if (std::all_of(files.begin(), files.end(),
                    [&](const Evidence* file) { return best_of_type(file->candidates, type); }))
      return type;
  }
  return TypeId::kVarchar;
}

/// `others` are the same column in all files, which settle what this file leaves open if they agree.
FileColumn choose_spelling(size_t position, const Evidence& evidence, const std::vector<const Evidence*>& others,
                           const Field& field) {
  FileColumn column{position, best_of_type(evidence.candidates, field.type).value_or(Spelling::kText)};
  for (const Rivals& rivals : kRivals) {
    if (column.spelling != rivals.first || !evidence.candidates.has(rivals.second)) continue;
    const auto all_allow = [&](Spelling spelling) {
      return std::all_of(others.begin(), others.end(),
                         [&](const Evidence* other) { return other->candidates.has(spelling); });
    };
    if (all_allow(rivals.first) != all_allow(rivals.second)) {
      column.spelling = all_allow(rivals.first) ? rivals.first : rivals.second;
    } else if (!evidence.example.empty()) {
      column.question = fmt::format("{} in column \"{}\" could be {}", evidence.example, field.name, rivals.question);
    }
  }
  return column;
}

}  // namespace

Table::Table(const ReaderOptions& given, const std::vector<TextFile>& files, TextSampler& sampler) : options(given) {
  std::vector<std::vector<Evidence>> evidence;
  std::map<std::string, size_t> field_by_name;
  std::vector<std::vector<const Evidence*>> evidence_by_field;
  for (const TextFile& file : files) {
    const FileShape& shape = shapes.emplace_back(sniff(file, options, sampler.pool()));
    std::vector<Evidence>& seen = evidence.emplace_back(shape.names.size(), Evidence{options.spellings});
    sampler.sample(file, shape.layout, [&](TextChunk chunk) {
      return observe(Cells(std::move(chunk), shape.dialect, seen.size(), options, sampler.pool()), options.reader, seen,
                     sampler.pool());
    });
    settle_rivals(seen, shape.dialect, options);
    for (size_t position = 0; position < seen.size(); ++position) {
      const auto [entry, is_new] = field_by_name.emplace(ascii_lower(shape.names[position]), fields.size());
      if (is_new) fields.push_back({shape.names[position]});
      evidence_by_field.resize(fields.size());
      evidence_by_field[entry->second].push_back(&seen[position]);
    }
  }
  for (size_t field = 0; field < fields.size(); ++field) fields[field].type = common_type(evidence_by_field[field]);
  if (fields.empty() && options.names_every_column) fields = options.types;
  if (fields.empty())
    fail(ErrorCode::kInvalidInput, "\"{}\" is empty, so its columns are not known. Give them with the option columns",
         files[0].info.path);

  has_given_type.resize(fields.size());
  for (size_t i = 0; i < options.types.size() && !field_by_name.empty(); ++i) {
    const auto& [name, type] = options.types[i];
    const auto named = field_by_name.find(ascii_lower(name));
    const size_t field = name.empty() ? i : named == field_by_name.end() ? fields.size() : named->second;
    if (field >= fields.size())
      fail(ErrorCode::kBinder, "\"{}\" has no column {} to give a type to", files[0].info.path,
           name.empty() ? std::to_string(i + 1) : quote(name, '"'));
    fields[field].type = type;
    has_given_type[field] = true;
  }
  for (size_t file = 0; file < files.size(); ++file) {
    columns.emplace_back(fields.size());
    for (size_t position = 0; position < evidence[file].size(); ++position) {
      const size_t field = field_by_name.at(ascii_lower(shapes[file].names[position]));
      const Evidence& seen = evidence[file][position];
      const bool follows_format = has_given_type[field] && options.reader.has_format_for(fields[field].type);
      FileColumn column = follows_format ? FileColumn{position, Spelling::kText}
                                         : choose_spelling(position, seen, evidence_by_field[field], fields[field]);
      column.has_decimal_comma =
          options.decimal_separator == ',' || column.spelling == Spelling::kCommaNumber ||
          (seen.candidates.has(Spelling::kCommaNumber) && !seen.candidates.has(Spelling::kPointNumber));
      columns[file][field] = std::move(column);
    }
  }
}

}  // namespace quern::csv
