#include "core/formats/read/table/structure.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/read/table/cell.h"
#include "core/formats/read/table/records.h"

namespace orrery {
namespace {

constexpr Index kSampleRows = 400;
constexpr size_t kSampleBytes = 1 << 20;

// A line of the sample, cut at one separator.
struct Row {
  std::vector<Cell::Kind> kinds;
  Index values = 0;
  Index texts = 0;
  // Whether a cell looks like several numbers, so that the separator is wrong.
  bool garbled = false;
  bool whole = true;  // Whether no number has a decimal mark.
  double first = 0;
  bool starts_with_time_name = false;

  Index width() const { return std::ssize(kinds); }
};

Row Examine(const Line& line, char separator) {
  Row row;
  if (line.comment) return row;
  CellSplitter splitter(separator);
  for (const std::string_view text : splitter.Split(line.text)) {
    const Cell cell = ParseCell(text);
    if (row.kinds.empty()) {
      row.first = cell.value;
      row.starts_with_time_name =
          cell.kind == Cell::kText && ClassifyTimeName(text) != TimeName::kNo;
    }
    row.kinds.push_back(cell.kind);
    row.whole = row.whole && cell.mark == 0;
    if (cell.has_value()) ++row.values;
    if (cell.kind != Cell::kText) continue;
    ++row.texts;
    row.garbled |= text.find_first_not_of("0123456789+-.,;:|eEdD() \t") ==
                       std::string_view::npos &&
                   text.find_first_of(",;| \t") != std::string_view::npos;
  }
  return row;
}

// The first lines, with no more of a long comment than may hold a header.
absl::StatusOr<std::vector<Line>> TakeSample(std::string_view text) {
  std::vector<Line> lines;
  LineReader reader(text);
  Index rows = 0;
  Index comments = 0;
  for (size_t bytes = 0;
       rows < kSampleRows && (rows < 4 || bytes < kSampleBytes);) {
    const auto line = reader.Next();
    if (!line) break;
    RETURN_IF_ERROR(CheckLength(line->text, line->number));
    if (line->text.find_first_not_of(",;| \t\"-=") == std::string_view::npos) {
      continue;  // An empty row, or a rule below the header.
    }
    comments = line->comment ? comments + 1 : 0;
    if (comments > 64) lines.erase(lines.end() - 64);
    lines.push_back(*line);
    if (line->comment) continue;
    ++rows;
    bytes += line->text.size();
  }
  return lines;
}

template <typename Key>
Key MostVoted(const std::map<Key, Index>& votes) {
  return std::ranges::max_element(votes, {},
                                  &std::pair<const Key, Index>::second)
      ->first;
}

// Each line votes, with its number of values, for the first separator that cuts
// it cleanly. Commas come after semicolons, as they may be decimal.
char FindSeparator(const std::vector<Line>& lines) {
  std::map<char, Index> votes = {{' ', 0}};
  for (const Line& line : lines) {
    std::pair<char, Index> vote = {' ', 0};
    for (const char separator : {'\t', ';', ',', '|', ' '}) {
      if (separator != ' ' && line.text.find(separator) == std::string::npos) {
        continue;
      }
      const Row row = Examine(line, separator);
      if (row.values == 0 || (separator != ' ' && row.width() < 2)) continue;
      if (vote.second == 0 || !row.garbled) vote = {separator, row.values};
      if (!row.garbled) break;
    }
    votes[vote.first] += vote.second;
  }
  return MostVoted(votes);
}

// The first row that has the usual width and no text where values belong.
size_t FirstCleanRow(const std::vector<Row>& rows, Index width) {
  std::vector<Index> lead(width);  // Values less texts, in each column.
  for (const Row& row : rows) {
    if (row.values == 0 || row.width() != width) continue;
    for (Index j = 0; j < width; ++j) {
      lead[j] += row.kinds[j] >= Cell::kNumber ? 1 : 0;
      lead[j] -= row.kinds[j] == Cell::kText ? 1 : 0;
    }
  }
  const auto usual = [&](const Row& row) {
    return row.values > 0 && row.width() == width;
  };
  const auto clean = [&](const Row& row) {
    for (Index j = 0; usual(row) && j < width; ++j) {
      if (row.kinds[j] == Cell::kText && lead[j] >= 0) return false;
    }
    return usual(row);
  };
  const auto found = std::ranges::find_if(rows, clean);
  return (found == rows.end() ? std::ranges::find_if(rows, usual) : found) -
         rows.begin();
}

// The data starts after the last line of words above the first clean row, so
// that a damaged first row is reported and not taken for a title.
size_t FirstDataRow(const std::vector<Row>& rows, Index width) {
  const size_t clean = FirstCleanRow(rows, width);
  size_t first = clean;
  for (size_t i = clean; i-- > 0;) {
    const Row& row = rows[i];
    if (row.kinds.empty()) continue;
    if (row.values == 0) break;
    // A header may name columns by numbers, unless it stands below another.
    const bool below_header = i > 0 && rows[i - 1].values == 0 &&
                              rows[i - 1].width() == width &&
                              row.width() == width;
    const bool title = row.kinds[0] == Cell::kText && row.width() != width;
    if (title || (!below_header &&
                  (row.starts_with_time_name || row.texts > row.values))) {
      break;
    }
    first = i;
  }
  return first;
}

// pandas heads unnamed columns with 0, 1, 2, ..., after an empty cell if it
// saves its index.
bool IsNumberedHeader(const Line& line, std::span<const Row> rows,
                      char separator) {
  CellSplitter splitter(separator);
  const std::vector<std::string_view>& cells = splitter.Split(line.text);
  if (cells.size() < 2 || rows.size() < 3) return false;
  const size_t skipped = cells[0].empty() ? 1 : 0;
  for (size_t j = skipped; j < cells.size(); ++j) {
    if (cells[j] != std::to_string(j - skipped)) return false;
  }
  const bool time_from_zero =
      std::abs(rows[2].first - 2 * rows[1].first) < 0.1 * rows[1].first;
  return skipped == 1 ||
         (separator == ',' && !rows[1].whole && !time_from_zero);
}

}  // namespace

std::string TableStructure::Describe(Index j) const {
  return IsNamed(j) ? fmt::format("column '{}'", names[j])
                    : fmt::format("column {}", j);
}

absl::Status CheckLength(std::string_view text, Index line) {
  if (text.size() <= kMaxLineBytes) return absl::OkStatus();
  return InvalidArgument(
      "line {} is longer than {} MiB. Save so wide a table as .npy", line,
      kMaxLineBytes >> 20);
}

absl::StatusOr<TableStructure> FindStructure(std::string_view text) {
  ASSIGN_OR_RETURN(const std::vector<Line> lines, TakeSample(text));
  TableStructure table;
  table.separator = FindSeparator(lines);
  std::vector<Row> rows;
  std::map<Index, Index> widths;
  for (const Line& line : lines) {
    rows.push_back(Examine(line, table.separator));
    if (rows.back().values > 0) {
      widths[rows.back().width()] += rows.back().values;
    }
  }
  if (widths.empty()) {
    return InvalidArgument(
        "it has no snapshots: read as a text table, it has no row of numbers{}",
        lines.empty() ? ""
                      : fmt::format(" (line {} is '{}')", lines.back().number,
                                    Printable(lines.back().text)));
  }
  table.width = MostVoted(widths);
  const size_t first = FirstDataRow(rows, table.width);
  if (first == 0 && !lines[1 % lines.size()].comment &&
      IsNumberedHeader(lines[0], rows, table.separator)) {
    table.first_line = lines[1].number;
    table.warnings.push_back(fmt::format(
        "line {} is taken for the columns' numbers", lines[0].number));
    return table;
  }
  table.first_line = lines[first].number;
  // A row of NaN is no header, though a lone "Na" is one.
  size_t above = first;
  while (above > 0 && !lines[above - 1].comment &&
         rows[above - 1].values == 0 && rows[above - 1].texts == 0 &&
         (table.width > 1 ||
          absl::EqualsIgnoreCase(std::string(lines[above - 1].text), "nan")))
    --above;
  RETURN_IF_ERROR(
      FindHeader(std::span(lines).first(above), lines[first].text, table));
  if (first > 0 && rows[first - 1].values > 0 &&
      lines[first - 1].text == table.header &&
      ClassifyTimeName(table.names[0]) == TimeName::kNo) {
    table.warnings.push_back(
        fmt::format("line {} is taken for a header, although it has numbers",
                    lines[first - 1].number));
  }
  if (table.separator == ',' && table.width == 2 && first > 0 &&
      rows[first - 1].width() == 1 && std::ranges::all_of(rows, &Row::whole)) {
    return InvalidArgument(
        "line {} has one name, but '{}' may be two values or one with a "
        "decimal comma. Name both columns, or save it with decimal points",
        lines[first - 1].number, Printable(lines[first].text));
  }
  return table;
}

}  // namespace orrery
