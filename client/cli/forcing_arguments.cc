#include "client/cli/forcing_arguments.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/formats/open.h"
#include "proto/convert/convert.h"

namespace orrery::cli {
namespace {

// In "a=1,2,b=3", a name stands for the numbers up to the next.
absl::StatusOr<std::vector<v1::ParameterValues>> ParseLists(
    const std::string& flag, const std::vector<std::string>& lists) {
  std::vector<v1::ParameterValues> all;
  for (const std::string& list : lists) {
    for (const std::string& entry : SplitList(list)) {
      const size_t equals = entry.rfind('=');
      if (equals != std::string::npos) {
        all.emplace_back().set_name(
            std::string(absl::StripAsciiWhitespace(entry.substr(0, equals))));
      } else if (all.empty()) {
        all.emplace_back();
      }
      double value = 0;
      if (!absl::SimpleAtod(entry.substr(equals + 1), &value))
        return InvalidArgument("{} has '{}', which is not a number", flag,
                               entry);
      all.back().add_values(value);
    }
  }
  return all;
}

// For each of the files, its place among the lines of the table that name one,
// with or without its folder and extension. Empty if none is named.
absl::StatusOr<std::vector<Index>> RowsNaming(
    const std::vector<std::string>& files, const std::string& table) {
  std::map<std::string, Index> positions;
  for (Index i = 0; const std::filesystem::path file : files) {
    for (const std::string name : {file, file.filename(), file.stem()}) {
      // A number could be any cell.
      if (double number = 0; !absl::SimpleAtod(name, &number))
        positions[absl::AsciiStrToLower(name)] = i;
    }
    ++i;
  }
  const auto find = [&](absl::string_view line) {
    // A name may have spaces in it, unless those part the cells.
    for (const char* separators : {",;\t\"", ",;\t\" "}) {
      for (const absl::string_view part :
           absl::StrSplit(line, absl::ByAnyChar(separators))) {
        const std::filesystem::path cell =
            absl::AsciiStrToLower(absl::StripAsciiWhitespace(part));
        for (const std::string name : {cell, cell.filename(), cell.stem()}) {
          if (positions.contains(name)) return positions[name];
        }
      }
    }
    return Index{-1};
  };
  std::ifstream stream(table);
  const std::string text(std::istreambuf_iterator<char>(stream), {});
  std::vector<Index> rows(files.size(), -1);
  Index named = 0;
  for (const auto line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    if (const Index file = find(line); file >= 0) rows[file] = named++;
  }
  if (named == 0) return std::vector<Index>();
  const auto missing = std::ranges::find(rows, -1);
  if (missing == rows.end() && named == std::ssize(files)) return rows;
  return InvalidArgument(
      "{} names some of the data files, so it must name each once, but {}",
      table,
      missing == rows.end() ? "repeats one"
                            : "lacks " + files[missing - rows.begin()]);
}

absl::StatusOr<std::vector<v1::ParameterValues>> ReadTable(
    const std::string& path, const std::vector<std::string>& files) {
  // Its rows are no times, so no column may be taken for them.
  OpenOptions options = {.time = "none", .runs = "none", .missing_value = NAN};
  if (path.ends_with(".npy")) options.time = options.runs = "";
  ASSIGN_OR_RETURN(const OpenedData opened, OpenFiles({path}, options));
  const Snapshots& table = opened.snapshots;
  ASSIGN_OR_RETURN(Matrix values, table.Read({0, table.rows()}));
  if (!table.layout().masked.empty()) {
    return InvalidArgument(
        "{}: {} has no values", path,
        table.layout().DescribePoint(table.layout().masked[0]));
  }
  ASSIGN_OR_RETURN(const std::vector<Index> rows, RowsNaming(files, path));
  if (std::ssize(rows) == values.rows())
    values = Matrix(values(rows, Eigen::all));
  const std::vector<std::string>& names = table.layout().names;
  std::vector<v1::ParameterValues> all(values.cols());
  for (Index j = 0; j < values.cols(); ++j) {
    if (std::ssize(names) == values.cols()) {
      all[j].set_name(ToUtf8(names[j]));
    } else if (values.cols() > 1) {
      all[j].set_name(fmt::format("p{}", j));
    }
    for (const double value : values.col(j)) all[j].add_values(value);
  }
  return all;
}

}  // namespace

std::vector<Argument> FitParameters::Arguments() {
  return {{"--parameters [NAME=]P1,P2,...", &lists_,
           "A parameter's value for each trajectory; repeat it for several"},
          {"--parameters-from FILE", &table_,
           "A table with a column for each parameter and a row for each "
           "trajectory"}};
}

absl::Status FitParameters::AddTo(const std::vector<std::string>& files,
                                  v1::FitRequest& request) const {
  if (!lists_.empty() && !table_.empty())
    return InvalidArgument("give either --parameters or --parameters-from");
  ASSIGN_OR_RETURN(const std::vector<v1::ParameterValues> all,
                   table_.empty() ? ParseLists("--parameters", lists_)
                                  : ReadTable(table_, files));
  request.mutable_parameters()->Assign(all.begin(), all.end());
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::ParameterValue>> RunParameters::Parse() const {
  ASSIGN_OR_RETURN(const std::vector<v1::ParameterValues> all,
                   ParseLists("--parameter", lists_));
  std::vector<v1::ParameterValue> values;
  for (const v1::ParameterValues& one : all) {
    if (one.values_size() > 1) {
      return InvalidArgument(
          "--parameter takes one value, or one for each name, as in a=1,b=2");
    }
    values.emplace_back().set_name(one.name());
    values.back().set_value(one.values(0));
  }
  return values;
}

std::vector<Argument> RunForcing::Arguments(DataArguments& data) {
  return {parameters_.Describe("For a parametric model: where to run"),
          {"--future-inputs FILE", &future_,
           "The inputs from the row after the start on (default: DATA's)"},
          data.InputsFromArgument()};
}

std::vector<std::string> RunForcing::FilesWith(
    const DataArguments& data) const {
  std::vector<std::string> files = data.Files();
  files.insert(files.end(), future_.begin(), future_.end());
  return files;
}

}  // namespace orrery::cli
