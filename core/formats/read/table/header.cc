// Finds the names and units of a table's columns, and its settings, in the
// lines above its rows.

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/read/table/cell.h"
#include "core/formats/read/table/structure.h"

namespace orrery {
namespace {

using Names = std::vector<std::string>;

bool InBrackets(std::string_view word) {
  return (word.starts_with('(') && word.ends_with(')')) ||
         (word.starts_with('[') && word.ends_with(']'));
}

bool IsUnit(const std::string& word) {
  static const std::set<std::string> kUnits = absl::StrSplit(
      "- m mm cm km um nm ft in g kg N kN Nm Pa hPa kPa MPa bar mbar psi K C V "
      "mV kV A mA W kW MW J kJ kWh Hz kHz rpm rad Volt Volts Ampere ppm ppb dB "
      "mo dy mn mph",
      ' ');
  return InBrackets(word) || kUnits.contains(word) || SecondsIn(word) ||
         word.find_first_of("/%^") != std::string::npos ||
         word.starts_with("°") || word.starts_with("µ") ||
         word.starts_with("deg") || word.starts_with("Deg");
}

// The unit in "p [Pa]", "p (Pa)" or "p(Pa)", but not in "Cl(f)".
std::string UnitInName(const std::string& name) {
  const size_t open = name.find_first_of("([");
  if (open == 0 || open == std::string::npos ||
      !InBrackets(std::string_view(name).substr(open))) {
    return "";
  }
  const std::string unit = name.substr(open + 1, name.size() - open - 2);
  const bool set_apart = name[open] == '[' || name[open - 1] == ' ';
  return IsUnit(unit) || (set_apart && !ParseCell(unit).has_value()) ? unit
                                                                     : "";
}

Names SplitNames(std::string_view text, char separator) {
  if (text.starts_with("(\"") && text.ends_with("\")")) {
    text = text.substr(1, text.size() - 2);
  }
  Names names;
  CellSplitter splitter(separator);
  for (std::string_view name : splitter.Split(text)) {
    if (name.starts_with('\'') && name.find_first_of(kFormulaStarts) == 1) {
      name.remove_prefix(1);
    }
    if (separator == ' ' && !names.empty() && InBrackets(name) &&
        !InBrackets(names.back())) {
      names.back() += " " + Printable(name);
    } else {
      names.push_back(Printable(name, 200));
    }
  }
  return names;
}

// The list after FIELDS or VARIABLES =, if the first line has one. That after
// VARIABLES may go on over the other lines, up to the next keyword.
Names DeclaredNames(std::span<const Line> lines) {
  const Line& line = lines.front();
  if (line.comment && line.text.starts_with("FIELDS ")) {
    return SplitNames(line.text.substr(7), ' ');
  }
  const size_t key =
      absl::AsciiStrToUpper(std::string(line.text)).find("VARIABLES");
  if (line.comment || key == std::string::npos) return {};
  const size_t equals = line.text.find_first_not_of(" \t", key + 9);
  if (equals == std::string::npos || line.text[equals] != '=') return {};
  std::string list(line.text.substr(equals + 1));
  for (const Line& more : lines.subspan(1)) {
    if (!more.comment) list.append(" ").append(more.text);
  }
  bool quoted = false;
  for (char& c : list) {
    quoted = quoted != (c == '"');
    if (c == ',' && !quoted) c = ' ';
  }
  Names names = SplitNames(list, ' ');
  names.erase(std::ranges::find_if(names,
                                   [](const std::string& name) {
                                     return PlainName(name) == "zone" ||
                                            name.ends_with("AUXDATA");
                                   }),
              names.end());
  return names;
}

// Makes the names as many as the first row's cells, if they belong to them.
bool Fit(Names& names, const std::vector<Cell>& row, bool comment) {
  while (names.size() > row.size() && names.back().empty()) names.pop_back();
  // A spreadsheet pads a title with empty cells.
  const auto empty = [](const std::string& name) { return name.empty(); };
  if (names.size() > 1 && std::all_of(names.begin() + 1, names.end(), empty) &&
      row.size() > 1 && row[1].has_value()) {
    return false;
  }
  if (names.size() + 1 != row.size() || names.empty()) {
    return names.size() == row.size();
  }
  if (row.back().kind == Cell::kEmpty) {  // The row ends in a separator.
    names.emplace_back();
  } else if (row[0].kind == Cell::kDate && row[1].kind == Cell::kClock) {
    names.insert(names.begin() + 1, "");
  } else if (!comment && names.size() > 1 && row[0].value == 1 &&
             row[0].mark == 0) {  // R does not name its row numbers.
    names.insert(names.begin(), "");
  }
  return names.size() == row.size();
}

bool MeansTime(const std::string& name) {
  return ClassifyTimeName(name) >= TimeName::kIfRising;
}

// Rows of units or of group names have blanks or repeats.
bool AllDistinct(const Names& names) {
  std::set<std::string_view> seen;
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    const bool at_an_end = &name == &names.front() || &name == &names.back();
    return name.empty() ? at_an_end : seen.insert(name).second;
  });
}

// Whether words that blanks separate are a sentence or a setting.
bool IsProse(const Names& words) {
  static const std::set<std::string> kJoining = {
      "the", "of", "and", "by", "for", "from", "with", "on", "at", "is", "="};
  return std::ranges::any_of(words, [](const std::string& word) {
    return kJoining.contains(word) || word.ends_with(':');
  });
}

// A line with a cell for each column.
struct Heading {
  const Line* line = nullptr;
  Names cells;
  bool surplus = false;  // Whether it had more, with no column below them.
  bool timed = false;
  bool units = false;
  bool has_values = false;
};

std::optional<Heading> AsHeading(const Line& line, const std::vector<Cell>& row,
                                 char row_separator) {
  // numpy.savetxt takes any header, with whatever separator.
  for (const char separator : {row_separator, ',', ' '}) {
    if (separator != row_separator && !line.comment) break;
    Heading heading = {&line, SplitNames(line.text, separator)};
    Names& cells = heading.cells;
    if (separator == ' ' && IsProse(cells)) continue;
    if (!Fit(cells, row, line.comment)) {
      if (line.comment || separator == ' ' || cells.size() <= row.size() ||
          cells[1].empty()) {
        continue;
      }
      heading.surplus = true;
      cells.resize(row.size());
      if (row.back().kind == Cell::kEmpty) cells.back().clear();
    }
    heading.timed = std::ranges::any_of(cells, MeansTime);
    const Index units = std::ranges::count_if(cells, IsUnit);
    heading.units = units > 0 && 2 * units + std::ranges::count(cells, "") >=
                                     std::ssize(cells);
    heading.has_values = std::ranges::any_of(
        cells, [](const auto& cell) { return ParseCell(cell).has_value(); });
    return heading;
  }
  return std::nullopt;
}

// The nearest run of lines that have a cell for each column, from the bottom
// up.
std::vector<Heading> FindHeadings(std::span<const Line> above,
                                  const std::vector<Cell>& row, char separator,
                                  bool comments) {
  std::vector<Heading> block;
  for (Index i = std::ssize(above) - 1; i >= 0; --i) {
    const Line& line = above[i];
    const Index distance = std::ssize(above) - 1 - i;
    if (line.comment != comments || line.directive) continue;
    const std::optional<Heading> heading = AsHeading(line, row, separator);
    if (block.empty()) {
      if (distance > 3) break;
      // Any remark may happen to have as many words as there are columns.
      if (heading && (!comments || distance == 0 || heading->timed)) {
        block.push_back(*heading);
      }
      continue;
    }
    const bool need_names = block.back().units;
    if (!heading || block.size() == 4 ||
        (!need_names && (heading->has_values || heading->surplus ||
                         line.number + 1 != block.back().line->number))) {
      break;
    }
    block.push_back(*heading);
  }
  return block;
}

void TakeHeadings(const std::vector<Heading>& block, TableStructure& table) {
  // Of lines that are alike the names come first, unless the upper one may as
  // well be a title.
  const Heading& names =
      *std::ranges::max_element(block, {}, [&](const Heading& heading) {
        const Index height = &heading - block.data();
        const bool words =
            table.separator == ' ' || heading.line->comment || table.width == 1;
        const bool over_units = height > 0 && block[height - 1].units;
        return std::tuple(heading.timed && (!heading.units || over_units ||
                                            &heading == &block.back()),
                          !heading.units, AllDistinct(heading.cells),
                          words && !over_units ? -height : height);
      });
  table.names = names.cells;
  table.header = names.line->comment ? "" : names.line->text;
  if (names.surplus) {
    table.warnings.push_back(
        fmt::format("line {} has more names than the rows have cells, and its "
                    "first {} are used",
                    names.line->number, table.width));
  }
  if (&names == block.data()) return;
  const Heading& below = *(&names - 1);
  if (!below.units) return;
  for (const std::string& unit : below.cells) {
    table.units.push_back(InBrackets(unit) ? unit.substr(1, unit.size() - 2)
                          : ParseCell(unit).has_value() ? ""
                                                        : unit);
  }
}

// PLUMED declares a periodic column by "#! SET min_phi -pi" and its "max_phi".
void TakeAngles(std::span<const Line> above, TableStructure& table) {
  std::map<std::string, double> settings;
  for (const Line& line : above) {
    const Names words = absl::StrSplit(
        std::string(line.text), absl::ByAnyChar("#! \t"), absl::SkipEmpty());
    if (words.size() != 3 || words[0] != "SET") continue;
    absl::string_view text = words[2];
    const double unit = absl::ConsumeSuffix(&text, "pi") ? std::numbers::pi : 1;
    absl::ConsumeSuffix(&text, "*");
    double factor = text == "-" ? -1 : 1;
    if (text.empty() || text == "-" || text == "+" ||
        absl::SimpleAtod(text, &factor))
      settings[words[1]] = factor * unit;
  }
  for (const auto& [key, low] : settings) {
    if (!key.starts_with("min_")) continue;
    const auto high = settings.find("max_" + key.substr(4));
    if (high != settings.end() && low < high->second &&
        std::isfinite(high->second - low))
      table.angles[key.substr(4)] = {low, high->second};
  }
}

// Takes the step between rows, with its value beside or below its name, and the
// code for a missing value, at the end of its line.
void TakeSettings(std::span<const Line> above, TableStructure& table) {
  static const std::set<std::string> kSteps = {"dt", "delta t", "delta x",
                                               "increment", "sample interval"};
  for (const Line& line : above) {
    const std::string_view text =
        line.text.substr(0, line.text.find_last_not_of(" \t,;\"") + 1);
    const size_t last = text.find_last_of(" \t,;:=") + 1;
    const std::string key = PlainName(text.substr(0, last));
    const Cell code = ParseCell(text.substr(last));
    for (const char* name : {"missing value", "missing values", "fill value",
                             "fillvalue", "nodata value", "missing"}) {
      // A small number is more likely a count of them.
      if (key.ends_with(name) && code.kind == Cell::kNumber &&
          (code.value < 0 || text.substr(last).starts_with("99") ||
           code.value >= 1e9)) {
        table.missing_value = code.value;
      }
    }
    if (line.comment || line.text == table.header) continue;
    const Names cells = SplitNames(text, table.separator);
    if (cells.size() > 1 && kSteps.contains(PlainName(cells[0])) &&
        ParseCell(cells[1]).value > 0) {
      table.dt = ParseCell(cells[1]).value;
    }
  }
  const auto header = std::ranges::find(above, table.header, &Line::text);
  if (above.end() - header < 2) return;
  const Names keys = SplitNames(header[0].text, table.separator);
  const Names values = SplitNames(header[1].text, table.separator);
  for (size_t j = 0; j < std::min(keys.size(), values.size()); ++j) {
    if (kSteps.contains(PlainName(keys[j])) && ParseCell(values[j]).value > 0) {
      table.dt = ParseCell(values[j]).value;
    }
  }
}

}  // namespace

absl::Status FindHeader(std::span<const Line> above, std::string_view first_row,
                        TableStructure& table) {
  std::vector<Cell> row;
  CellSplitter splitter(table.separator);
  for (const auto text : splitter.Split(first_row)) {
    row.push_back(ParseCell(text));
  }
  row.resize(table.width);
  for (size_t i = above.size(); i-- > 0 && table.names.empty();) {
    table.names = DeclaredNames(above.subspan(i));
    if (!table.names.empty() && !Fit(table.names, row, true)) {
      return InvalidArgument(
          "line {} declares {} columns, but the rows have {}. Save it with a "
          "row for each time and a value for each name",
          above[i].number, table.names.size(), table.width);
    }
  }
  for (const bool comments : {false, true}) {
    if (!table.names.empty()) break;
    const auto block = FindHeadings(above, row, table.separator, comments);
    if (!block.empty()) TakeHeadings(block, table);
  }
  TakeAngles(above, table);
  TakeSettings(above, table);
  table.units.resize(table.names.size());
  for (size_t j = 0; j < table.names.size(); ++j) {
    if (table.units[j].empty()) table.units[j] = UnitInName(table.names[j]);
  }
  if (!table.names.empty() || above.empty()) return absl::OkStatus();
  for (const char separator : {table.separator, ',', ' '}) {
    const Names words = SplitNames(above.back().text, separator);
    table.time_first |= !words.empty() && MeansTime(words[0]) &&
                        (above.back().comment || separator == table.separator);
  }
  if (!above.back().comment) {
    table.warnings.push_back(fmt::format(
        "line {} is taken for a title, as it does not name the {} columns",
        above.back().number, table.width));
  }
  return absl::OkStatus();
}

}  // namespace orrery
