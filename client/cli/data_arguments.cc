#include "client/cli/data_arguments.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "client/cli/session.h"
#include "core/data/select.h"
#include "core/formats/common/stored_array.h"
#include "core/formats/conform.h"
#include "proto/convert/convert.h"
#include "proto/wire/tensor.h"

namespace orrery::cli {
namespace {

constexpr std::string_view kDatasetPrefix = "dataset:";

bool IsDataset(const std::string& item) {
  return item.starts_with(kDatasetPrefix);
}

std::string DatasetName(const std::string& item) {
  return ToUtf8(item.substr(kDatasetPrefix.size()));
}

// Stands for values that stay in the store.
class Unread : public Source {
 public:
  Unread(Index rows, Index cols) : rows_(rows), cols_(cols) {}

  Index rows() const override { return rows_; }
  Index cols() const override { return cols_; }
  absl::Status Read(Range, Range, MatrixRef) const override {
    return absl::InternalError("a data set's outline has no values");
  }

 private:
  Index rows_;
  Index cols_;
};

absl::StatusOr<Snapshots> OutlineOf(Session& session, const std::string& name,
                                    const v1::Selection& selection) {
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(v1::Dataset dataset, client.GetDataset(name));
  for (v1::Trajectory& trajectory : *dataset.mutable_trajectories())
    trajectory.set_source("dataset:" + name);
  ASSIGN_OR_RETURN(const Snapshots whole, FromProto(dataset, [&](Range rows) {
                     return std::make_shared<Unread>(rows.size(),
                                                     dataset.state_size());
                   }));
  return Select(whole, selection);
}

}  // namespace

std::vector<std::string> SplitList(const std::string& text) {
  std::vector<std::string> list =
      absl::StrSplit(text, ',', absl::SkipWhitespace());
  for (std::string& entry : list) absl::StripAsciiWhitespace(&entry);
  return list;
}

std::vector<Argument> DataArguments::Arguments(const std::string& syntax) {
  return {
      {syntax, &items_,
       "Files (NumPy, HDF5, NetCDF, MATLAB, text) or dataset:NAME", kRequired},
      {"--rows START:STOP[:STEP]", &rows_,
       "The rows of each, as a Python slice or like :80%; a step multiplies "
       "dt"},
      {"--var NAME", &variables_,
       "The variable, in a file with several; u,v joins two"},
      {"--columns A,B", &columns_, "Only these, by name or by index from 0"},
      {"--time-axis N", &time_axis_, "The file's axis that is time, from 0"},
      {"--dt DT", &dt_, "The time between rows (default: the file's, or 1)"},
      {"--missing error|interpolate", &missing_,
       "What to do about an occasional missing value (default: error)"},
      {"--resample DT", &resample_, "Interpolate uneven times to this step"},
      {"--time COLUMN", &time_, "A table's column of times, or none"},
      {"--runs COLUMN", &runs_,
       "A table's column that tells its runs apart, or none"},
      {"--missing-value X", &missing_value_,
       "A number that stands for a missing value"},
      {"--series", &series_, "Read each file as one snapshot"},
      {"--separate", &separate_,
       "Keep files apart even where their times follow on"},
  };
}

bool DataArguments::AreFiles() const {
  return std::ranges::none_of(items_, IsDataset);
}

absl::Status DataArguments::CheckForDatasets() const {
  if (std::ranges::all_of(items_, IsDataset) &&
      (!variables_.empty() || time_axis_)) {
    return InvalidArgument(
        "--var and --time-axis are for files: a data set is one array, with "
        "time first");
  }
  for (const auto& [flag, given] :
       {std::pair("--resample", resample_.has_value()),
        std::pair("--time", !time_.empty()),
        std::pair("--runs", !runs_.empty()),
        std::pair("--missing-value", missing_value_.has_value()),
        std::pair("--series", series_)}) {
    if (given && !AreFiles()) {
      return InvalidArgument(
          "{} is for files: pass it when you `orrery data add` them", flag);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<OpenedData> DataArguments::Open(Session& session) const {
  if (AreFiles()) return Open(session, items_);
  RETURN_IF_ERROR(CheckForDatasets());
  std::vector<Snapshots> parts;
  std::vector<FileSummary> files;
  for (const std::string& item : items_) {
    ASSIGN_OR_RETURN(const OpenedData one, IsDataset(item)
                                               ? OpenDataset(session, item)
                                               : Open(session, {item}));
    parts.push_back(one.snapshots);
    files.push_back(one.files.front());
  }
  ASSIGN_OR_RETURN(Snapshots all, Join(parts));
  return OpenedData{std::move(all), std::move(files), {}};
}

absl::StatusOr<OpenedData> DataArguments::OpenDataset(
    Session& session, const std::string& item) const {
  v1::DownloadDatasetRequest request;
  request.set_name(DatasetName(item));
  *request.mutable_selection() = Selection();
  ASSIGN_OR_RETURN(Snapshots data, session.Fetch(request));
  FileSummary file;
  file.name = item;
  file.format = "data set";
  file.shape = data.layout().shape;
  file.shape.insert(file.shape.begin(), data.rows());
  file.element_type = ElementType{.complex = data.layout().complex}.name();
  return OpenedData{std::move(data), {std::move(file)}, {}};
}

void DataArguments::ReadFor(const v1::Model& model) {
  const v1::Layout& layout = model.layout();
  // An output in NetCDF has a variable for each of a table's columns.
  const auto& names =
      layout.variables().empty() ? layout.names() : layout.variables();
  usual_variables_.assign(names.begin(), names.end());
  if (names.empty() && !layout.quantity().empty())
    usual_variables_ = {layout.quantity()};
}

absl::Status DataArguments::ReadFor(Session& session,
                                    const std::string& model) {
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(const v1::Model metadata, client.GetModel(model));
  ReadFor(metadata);
  return absl::OkStatus();
}

v1::Layout DataArguments::LayoutOfRows(
    const v1::Model& model, const std::vector<Snapshots>& parts) const {
  v1::Layout layout = model.layout();
  for (const Snapshots& part : parts) {
    if (const std::optional<double> dt = part.layout().dt) {
      layout.set_dt(*dt);
      layout.set_time_unit(ToUtf8(part.layout().time_unit));
      return layout;
    }
  }
  // They are taken to be sampled as the training file was.
  const auto step =
      static_cast<double>(ParseSlice(rows_).value_or(Slice()).step);
  if (layout.has_dt()) {
    layout.set_dt(layout.dt() * step /
                  static_cast<double>(RowStepOf(model.data().trajectories())));
  }
  return layout;
}

std::optional<RowClock> DataArguments::ClockAt(
    const std::vector<Snapshots>& parts, int64_t row) {
  if (row < 0) {
    for (const Snapshots& part : parts) row += part.rows();
  }
  for (const Snapshots& part : parts) {
    if (row >= 0 && row < part.rows()) return part.ClockFrom(row);
    row -= part.rows();
  }
  return std::nullopt;
}

absl::StatusOr<OpenOptions> DataArguments::Options() const {
  OpenOptions options;
  if (!rows_.empty()) {
    ASSIGN_OR_RETURN(options.rows, ParseSlice(rows_));
  }
  options.variables = SplitList(variables_);
  options.usual_variables = usual_variables_;
  options.columns = SplitList(columns_);
  if (time_axis_) {
    if (!std::in_range<int>(*time_axis_)) {
      return InvalidArgument("--time-axis {} is no axis", *time_axis_);
    }
    options.time_axis = static_cast<int>(*time_axis_);
  }
  options.dt = dt_;
  options.interpolate_missing = missing_ == "interpolate";
  if (!options.interpolate_missing && !missing_.empty() &&
      missing_ != "error") {
    return InvalidArgument(
        "--missing is '{}', but must be error or interpolate", missing_);
  }
  options.resample = resample_;
  options.time = time_;
  options.runs = runs_;
  options.missing_value = missing_value_;
  options.series = series_;
  options.separate = separate_;
  return options;
}

absl::StatusOr<OpenedData> DataArguments::Open(
    Session& session, const std::vector<std::string>& paths) const {
  ASSIGN_OR_RETURN(const OpenOptions options, Options());
  Readers* readers = session.readers();
  ASSIGN_OR_RETURN(OpenedData opened,
                   readers == nullptr
                       ? OpenFiles(paths, options)
                       : readers->Open(paths, options, session.options()));
  session.WarnAll(opened.warnings);
  return opened;
}

absl::StatusOr<std::vector<std::string>> DataArguments::Share(
    Session& session, std::vector<Snapshots>* parts) const {
  RETURN_IF_ERROR(CheckForDatasets());
  std::vector<std::string> names;
  for (auto item = items_.begin(); item != items_.end();) {
    if (IsDataset(*item)) {
      if (session.readers() != nullptr) {
        return InvalidArgument(
            "orrery-mpi reads files that all ranks see, but {} is in the "
            "store: name its files",
            *item);
      }
      names.push_back(DatasetName(*item++));
      if (parts == nullptr) continue;
      ASSIGN_OR_RETURN(Snapshots outline,
                       OutlineOf(session, names.back(), Selection()));
      parts->push_back(std::move(outline));
      continue;
    }
    const auto end = std::find_if(item, items_.end(), IsDataset);
    ASSIGN_OR_RETURN(const OpenedData opened, Open(session, {item, end}));
    ASSIGN_OR_RETURN(names.emplace_back(), session.Share(opened.snapshots));
    if (parts != nullptr) parts->push_back(opened.snapshots);
    item = end;
  }
  return names;
}

absl::StatusOr<std::string> DataArguments::ShareStart(
    Session& session, const v1::Model& model, int64_t row,
    std::vector<Snapshots>& parts) const {
  ASSIGN_OR_RETURN(const OpenedData opened, Open(session));
  const Snapshots& data = parts.emplace_back(opened.snapshots);
  // The service refuses another size, and tells from the number of rows whether
  // the file is transposed. Otherwise it needs only the rows that the model
  // reads.
  if (data.cols() != model.state_size()) return session.Share(data);
  ASSIGN_OR_RETURN(const Index last, FindRow(data, row));
  return session.Share(
      RowsEndingAt(data, last, std::max<Index>(1, model.history())));
}

absl::StatusOr<std::string> DataArguments::ShareAlongside(
    Session& session, const std::string& item) const {
  DataArguments side;
  side.items_ = {item};
  side.rows_ = rows_;
  if (!IsDataset(item)) side.missing_value_ = missing_value_;
  ASSIGN_OR_RETURN(const std::vector<std::string> names, side.Share(session));
  return names.front();
}

v1::Selection DataArguments::Selection() const {
  v1::Selection selection;
  selection.set_rows(rows_);
  for (const std::string& column : SplitList(columns_)) {
    selection.add_columns(column);
  }
  if (dt_) selection.set_dt(*dt_);
  return selection;
}

absl::StatusOr<v1::Tensor> ReadValues(const std::string& path) {
  ASSIGN_OR_RETURN(const OpenedData opened,
                   OpenFiles({path}, {.missing_value = NAN}));
  const Snapshots& table = opened.snapshots;
  ASSIGN_OR_RETURN(const Matrix values, table.Read({0, table.rows()}));
  RETURN_IF_ERROR(table.CheckUnchanged());
  return ToTensor(table.layout().Unmask(values));
}

}  // namespace orrery::cli
