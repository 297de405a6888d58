#include "client/cli/data_arguments.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/data/select.h"
#include "core/formats/common/names.h"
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

absl::Status ParsePoints(const std::string& flag, const std::string& list,
                         const Client& client, const v1::Model& model,
                         google::protobuf::RepeatedField<int64_t>& points,
                         const v1::Layout* other) {
  const v1::Layout& layout = other != nullptr ? *other : model.layout();
  std::vector<std::string> names;
  if (layout.shape_size() == 1)
    names.assign(layout.names().begin(), layout.names().end());
  const NameIndex index(names);
  for (const std::string& entry : SplitList(list)) {
    Index point = index.Find(entry).value_or(-1);
    if (point < 0 && entry.find('@') != std::string::npos) {
      const auto found = client.Locate(FullName(model), {ToUtf8(entry)});
      RETURN_IF_ERROR(Within(flag, found.status()));
      points.MergeFrom(found->points());
      continue;
    }
    if (point < 0 && !absl::SimpleAtoi(entry, &point)) {
      return InvalidArgument(
          "{} has '{}', which is not a flat index{}", flag, entry,
          names.empty() ? "" : ", nor one of " + ListNames(names));
    }
    points.Add(point);
  }
  return absl::OkStatus();
}

std::vector<Argument> DataArguments::Arguments(const std::string& syntax) {
  return {
      {syntax, &items_,
       "Files (NumPy, HDF5, NetCDF, MATLAB, text, VTK), CFD cases, or "
       "dataset:NAME",
       kRequired},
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

Argument DataArguments::InputsFromArgument() {
  return {"--inputs-from FILE...", &input_files_,
          "The inputs at DATA's rows, unless it holds them: a file for each "
          "trajectory"};
}

void DataArguments::NameInputs(std::vector<std::string> names) {
  inputs_ = std::move(names);
  keeps_inputs_ = true;
}

std::vector<std::string> DataArguments::Columns() const {
  std::vector<std::string> columns = SplitList(columns_);
  if (columns.empty() || !keeps_inputs_ || !input_files_.empty())
    return columns;
  for (const std::string& input : inputs_) {
    if (!NameIndex(columns).Find(input)) columns.push_back(input);
  }
  return columns;
}

std::vector<std::string> DataArguments::InputColumns() const {
  const std::vector<std::string> columns = Columns();
  std::vector<std::string> inputs = inputs_;
  // Among the selected columns, an index has moved.
  for (std::string& input : inputs) {
    if (Index index = 0; !columns.empty() && absl::SimpleAtoi(input, &index))
      input =
          std::to_string(std::ranges::find(columns, input) - columns.begin());
  }
  return inputs;
}

DataArguments DataArguments::OfInputs() const {
  DataArguments side;
  side.items_ = input_files_;
  side.rows_ = rows_;
  side.usual_variables_ = inputs_;
  side.separate_ = separate_;
  if (!side.AreFiles()) return side;
  side.missing_ = missing_;
  side.missing_value_ = missing_value_;
  side.resample_ = resample_;
  return side;
}

absl::StatusOr<std::vector<std::string>> DataArguments::ShareFutureInputs(
    Session& session, std::vector<std::string> items) const {
  DataArguments side = OfInputs().ForOther(std::move(items), "");
  side.separate_ = true;
  ASSIGN_OR_RETURN(Shared shared, side.Share(session));
  return std::move(shared.states);
}

std::vector<std::string> DataArguments::Files() const {
  std::vector<std::string> files = items_;
  files.insert(files.end(), input_files_.begin(), input_files_.end());
  return files;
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

void DataArguments::ReadFor(const v1::Model& model, bool with_inputs) {
  const v1::Layout& layout = model.layout();
  // An output in NetCDF has a variable for each of a table's columns.
  const auto& names =
      layout.variables().empty() ? layout.names() : layout.variables();
  usual_variables_.assign(names.begin(), names.end());
  if (names.empty() && !layout.quantity().empty())
    usual_variables_ = {layout.quantity()};
  // The values of an array u are u[0], u[1], ...
  for (const v1::Driver& input : model.inputs()) {
    const std::string& name = input.name();
    inputs_.push_back(name.ends_with(']') ? name.substr(0, name.rfind('['))
                                          : name);
  }
  inputs_.erase(std::unique(inputs_.begin(), inputs_.end()), inputs_.end());
  keeps_inputs_ = with_inputs && !layout.names().empty();
}

absl::Status DataArguments::ReadFor(Session& session,
                                    const std::vector<std::string>& models) {
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  std::vector<v1::Model> all;
  for (const std::string& model : models) {
    ASSIGN_OR_RETURN(all.emplace_back(), client.GetModel(model));
  }
  ReadFor(*std::ranges::max_element(all, {}, &v1::Model::inputs_size));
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
  options.columns = Columns();
  options.inputs = inputs_;
  options.allow_gaps = allow_gaps_;
  options.keep_empty_rows = keep_empty_rows_;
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
  options.needed = needed_;
  return options;
}

absl::StatusOr<OpenedData> DataArguments::Open(
    Session& session, const std::vector<std::string>& paths) const {
  ASSIGN_OR_RETURN(OpenOptions options, Options());
  std::optional<ProgressBar> bar(std::in_place);
  options.progress = bar->AsProgress();
  Readers* readers = session.readers();
  ASSIGN_OR_RETURN(OpenedData opened,
                   readers == nullptr
                       ? OpenFiles(paths, options)
                       : readers->Open(paths, options, session.options()));
  bar.reset();
  session.WarnAll(opened.warnings);
  return opened;
}

absl::StatusOr<DataArguments::Shared> DataArguments::Share(
    Session& session, std::vector<Snapshots>* parts) const {
  RETURN_IF_ERROR(CheckForDatasets());
  Shared shared;
  std::vector<std::string>& names = shared.states;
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
    if (opened.inputs && input_files_.empty()) {
      ASSIGN_OR_RETURN(shared.inputs.emplace_back(),
                       session.Share(*opened.inputs));
    }
    item = end;
  }
  if (input_files_.empty()) return shared;
  ASSIGN_OR_RETURN(const Shared inputs, OfInputs().Share(session));
  shared.inputs = inputs.states;
  return shared;
}

absl::StatusOr<DataArguments::Shared> DataArguments::ShareStart(
    Session& session, const v1::Model& model, std::optional<int64_t> row,
    Index after) const {
  DataArguments plan = *this;
  plan.allow_gaps_ = after > 0;
  if (const Index last = row.value_or(-1);
      after == 0 && input_files_.empty() && !model.layout().fields().empty()) {
    const Index first =
        last - std::clamp<Index>(model.history() - 1, 0,
                                 last < 0 ? last - INT64_MIN : last);
    plan.needed_ = {first, last == -1 || last == INT64_MAX
                               ? std::nullopt
                               : std::optional(last + 1)};
  }
  ASSIGN_OR_RETURN(OpenedData opened, plan.Open(session));
  const Snapshots& data = opened.snapshots;
  if (!input_files_.empty()) {
    ASSIGN_OR_RETURN(const OpenedData inputs, OfInputs().Open(session));
    opened.inputs = inputs.snapshots;
  }
  ASSIGN_OR_RETURN(const Index start, after > 0 && !row
                                          ? LastWholeRow(data)
                                          : FindRow(data, row.value_or(-1)));
  const Range extent = data.ExtentOf(start);
  Range rows = {
      std::max(extent.begin, start + 1 - std::max<Index>(1, model.history())),
      start + 1 + std::min(after, extent.end - start - 1)};
  // The service refuses other sizes, and tells from the number of rows whether
  // the file is transposed.
  const Index spare = data.cols() - model.state_size();
  if ((spare != 0 && spare != model.inputs_size() && !data.layout().mesh) ||
      (opened.inputs && opened.inputs->rows() != data.rows()))
    rows = {0, data.rows()};
  const auto share = [&](const Snapshots& all) {
    return session.Share(
        rows.size() == data.rows() ? all : SelectRanges(all, {rows}));
  };
  Shared shared = {.row = start - rows.begin, .clock = data.ClockFrom(start)};
  ASSIGN_OR_RETURN(shared.states.emplace_back(), share(data));
  if (opened.inputs) {
    ASSIGN_OR_RETURN(shared.inputs.emplace_back(), share(*opened.inputs));
  }
  return shared;
}

absl::StatusOr<std::string> DataArguments::ShareAlongside(
    Session& session, const std::string& item) const {
  DataArguments side;
  side.items_ = {item};
  side.rows_ = rows_;
  if (!IsDataset(item)) side.missing_value_ = missing_value_;
  ASSIGN_OR_RETURN(const Shared shared, side.Share(session));
  return shared.states.front();
}

v1::Selection DataArguments::Selection() const {
  v1::Selection selection;
  selection.set_rows(rows_);
  for (const std::string& column : Columns()) {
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
