#include "client/cli/forcing_arguments.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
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

// For each of the files, its place among the lines of the table that name one.
// Empty unless each is named once, with or without its folder and extension.
std::vector<Index> RowsNaming(const std::vector<std::string>& files,
                              const std::string& table) {
  std::map<std::string, Index> positions;
  for (Index i = 0; const std::filesystem::path file : files) {
    for (const std::string name : {file, file.filename(), file.stem()}) {
      // A number could be any cell.
      if (double number = 0; !absl::SimpleAtod(name, &number))
        positions[name] = i;
    }
    ++i;
  }
  std::vector<Index> rows(files.size(), -1);
  Index named = 0;
  std::ifstream text(table);
  for (std::string line; std::getline(text, line);) {
    for (const absl::string_view cell :
         absl::StrSplit(line, absl::ByAnyChar(",;\t \"\r"))) {
      auto found = positions.find(std::string(cell));
      if (found == positions.end())
        found =
            positions.find(std::filesystem::path(std::string(cell)).filename());
      if (found == positions.end()) continue;
      rows[found->second] = named++;
      break;
    }
  }
  if (named != std::ssize(files) || std::ranges::min(rows) < 0) rows.clear();
  return rows;
}

absl::StatusOr<std::vector<v1::ParameterValues>> ReadTable(
    const std::string& path, const std::vector<std::string>& files) {
  // Its rows are no times, so no column may be taken for them.
  OpenOptions options = {.time = "none", .runs = "none", .missing_value = NAN};
  if (path.ends_with(".npy")) options.time = options.runs = "";
  ASSIGN_OR_RETURN(const OpenedData opened, OpenFiles({path}, options));
  const Snapshots& table = opened.snapshots;
  ASSIGN_OR_RETURN(Matrix values, table.Read({0, table.rows()}));
  if (const auto rows = RowsNaming(files, path);
      std::ssize(rows) == values.rows())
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
