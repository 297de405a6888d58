#include "core/formats/read/table/grid.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/read/table/records.h"

namespace orrery {
namespace {

void Note(Example& example, Index line, std::string_view text) {
  if (example.line == 0) example = {line, Printable(text)};
}

class GridReader {
 public:
  GridReader(const TableStructure& table, bool keep_empty_rows)
      : table_(table),
        keep_empty_rows_(keep_empty_rows),
        splitter_(table.separator),
        row_(table.width) {
    grid_.columns.resize(table.width);
  }

  absl::Status Add(const Line& line) {
    RETURN_IF_ERROR(CheckLength(line.text, line.number));
    const bool early = line.number < table_.first_line;
    // Joined files repeat the header.
    if (early ? !keep_empty_rows_ : line.text == table_.header)
      return absl::OkStatus();
    const std::vector<std::string_view>& texts = splitter_.Split(line.text);
    cells_.resize(texts.size());
    std::ranges::transform(texts, cells_.begin(), ParseCell);
    const bool bare = std::ranges::none_of(cells_, &Cell::has_value);
    const bool kept = keep_empty_rows_ && bare && !Has(Cell::kText) &&
                      footer_.line == 0 && std::ssize(cells_) == table_.width;
    if (early && !kept) return StartOver();
    if (bare && !kept) {
      if (Has(Cell::kText)) Note(footer_, line.number, line.text);
      if (Has(Cell::kText) || !Has(Cell::kMissing)) return absl::OkStatus();
    }
    if (footer_.line == 0 && std::ssize(cells_) != table_.width &&
        std::ranges::count(cells_, Cell::kText, &Cell::kind) >
            std::ranges::count_if(cells_, &Cell::has_value) + labels()) {
      Note(footer_, line.number, line.text);
    }
    if (footer_.line != 0 && std::ssize(cells_) != table_.width &&
        cells_[0].kind == Cell::kText) {
      return absl::OkStatus();  // A remark may have numbers in it.
    }
    if (footer_.line != 0) {
      return InvalidArgument(
          "line {} is '{}', between rows of numbers. If the rows below it are "
          "another run or table, save them as a file of their own. If they go "
          "on from those above, start the text with #",
          footer_.line, footer_.text);
    }
    RETURN_IF_ERROR(FitWidth(line));
    total_ = {};
    for (Index j = 0; j < table_.width; ++j) {
      row_[j] = cells_[j].value;
      Tally(j, j < std::ssize(texts) ? texts[j] : "", line.number);
    }
    grid_.lines.push_back(line.number);
    return spool_.Append(AsBytes(row_.data(), table_.width));
  }

  absl::StatusOr<Grid> Finish() && {
    RETURN_IF_ERROR(CheckMarks());
    if (total_.line != 0) {
      return InvalidArgument(
          "line {} is a row of totals ('{}'), not a snapshot. Remove it",
          total_.line, total_.text);
    }
    if (footer_.line != 0) {
      grid_.warnings.push_back(
          fmt::format("the text from line {} on is left out: '{}'",
                      footer_.line, footer_.text));
    }
    grid_.month_first.resize(grid_.date_column < 0 ? 0 : grid_.rows(), NAN);
    ASSIGN_OR_RETURN(const Bytes bytes, std::move(spool_).Finish());
    ASSIGN_OR_RETURN(
        grid_.values,
        StoredArray::Create(bytes, {}, {grid_.rows(), table_.width}));
    return std::move(grid_);
  }

 private:
  // Empty rows above a title or a header are no part of the table.
  absl::Status StartOver() {
    grid_.lines.clear();
    spool_ = Spool();
    return absl::OkStatus();
  }

  // The number of columns of text so far.
  Index labels() const {
    return std::ranges::count(grid_.columns, Cell::kText, &ColumnTally::kind);
  }

  bool Has(Cell::Kind kind) const {
    return std::ranges::count(cells_, kind, &Cell::kind) > 0;
  }

  // Rows may differ by separators at their ends.
  absl::Status FitWidth(const Line& line) {
    while (std::ssize(cells_) > table_.width &&
           cells_.back().kind == Cell::kEmpty) {
      cells_.pop_back();
    }
    if (std::ssize(cells_) + 1 == table_.width && table_.separator != ' ' &&
        grid_.rows() > 0 && grid_.columns.back().kind() == Cell::kEmpty) {
      cells_.push_back(ParseCell(""));
    }
    if (std::ssize(cells_) == table_.width) return absl::OkStatus();
    return InvalidArgument(
        "line {} has {} cells, but the other rows have {}: '{}'. Mend or "
        "remove it",
        line.number, cells_.size(), table_.width, Printable(line.text));
  }

  void Tally(Index j, std::string_view text, Index line) {
    const Cell& cell = cells_[j];
    ColumnTally& column = grid_.columns[j];
    ++column.counts[cell.kind];
    if (cell.kind != Cell::kEmpty) column.filled_rows = grid_.rows() + 1;
    if (cell.mark == '.') Note(point_, line, text);
    if (cell.mark == ',') {
      Note(comma_, line, text);
      comma_is_decimal_ = comma_is_decimal_ || !cell.mark_in_doubt;
    }
    if (cell.kind == Cell::kText) {
      Note(column.first_text, line, text);
      column.labels.resize(grid_.rows(), NAN);
      column.labels.push_back(
          static_cast<double>(std::hash<std::string_view>()(text) >> 11));
      const size_t start = text.find_first_not_of("+-(<>~$.");
      if (start < text.size() && text[start] >= '0' && text[start] <= '9') {
        ++column.damaged_numbers;
      }
      const std::string word = PlainName(text.substr(0, 16));
      if (word == "total" || word == "totals" || word == "sum") {
        Note(total_, line, text);
      }
    }
    grid_.columns[j].zoned |= cell.zoned;
    grid_.columns[j].duration |= cell.duration;
    if (cell.kind == Cell::kDate && grid_.date_column < 0)
      grid_.date_column = j;
    if (cell.kind == Cell::kDate && j == grid_.date_column) {
      grid_.month_first.resize(grid_.rows(), NAN);
      grid_.month_first.push_back(cell.month_first);
      if (cell.value != cell.month_first) Note(grid_.doubtful_date, line, text);
    }
  }

  absl::Status CheckMarks() const {
    if (comma_.line != 0 && point_.line != 0) {
      return InvalidArgument(
          "line {} has '{}' and line {} has '{}', so one of the marks may "
          "separate thousands. Save it with one decimal mark and no thousands "
          "separators",
          comma_.line, comma_.text, point_.line, point_.text);
    }
    if (comma_.line != 0 && !comma_is_decimal_ && table_.separator != ';') {
      return InvalidArgument(
          "the comma in '{}' on line {} may be decimal or separate thousands. "
          "Save it with decimal points and no thousands separators",
          comma_.text, comma_.line);
    }
    return absl::OkStatus();
  }

  const TableStructure& table_;
  bool keep_empty_rows_;
  CellSplitter splitter_;
  std::vector<Cell> cells_;
  std::vector<double> row_;
  Spool spool_;
  Grid grid_;
  Example point_;  // The first number with a decimal point.
  Example comma_;  // The first with a decimal comma.
  bool comma_is_decimal_ = false;
  Example footer_;  // The first line of words below the rows.
  Example total_;   // A cell that says "total" in the latest row.
};

}  // namespace

Cell::Kind ColumnTally::kind() const {
  const auto* most = std::max_element(&counts[Cell::kNumber], counts.end());
  if (*most > 0) return static_cast<Cell::Kind>(most - counts.begin());
  return counts[Cell::kText] > 0 ? Cell::kText : Cell::kEmpty;
}

std::vector<double> Grid::Column(Index column, Index most) const {
  std::vector<double> result(std::min(rows(), most));
  for (Index i = 0; i < std::ssize(result); ++i) {
    std::memcpy(
        &result[i],
        values.data + i * values.strides[0] + column * values.strides[1],
        sizeof(double));
  }
  return result;
}

absl::StatusOr<Grid> ReadGrid(std::string_view text,
                              const TableStructure& table,
                              bool keep_empty_rows) {
  GridReader grid(table, keep_empty_rows);
  LineReader lines(text);
  while (const auto line = lines.Next()) {
    if (line->comment && line->number >= table.first_line &&
        line->text.starts_with("name: ")) {
      return InvalidArgument(
          "line {} ('{}') starts a second array, as in Octave's text format. "
          "Save each as a file of its own, or all with save -v7",
          line->number, Printable(line->text));
    }
    if (line->comment) continue;
    RETURN_IF_ERROR(grid.Add(*line));
  }
  return std::move(grid).Finish();
}

}  // namespace orrery
