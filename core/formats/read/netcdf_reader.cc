#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/formats/common/input_file.h"
#include "core/formats/common/names.h"
#include "core/formats/read/netcdf_field.h"
#include "core/formats/read/readers.h"
#include "core/formats/read/time_units.h"

namespace orrery {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

TimeMark FindTimeMark(const NetcdfField& field) {
  const std::string standard_name = field.Text("standard_name");
  if (standard_name == "time") return TimeMark::kStandardName;
  const TimeName name = ClassifyTimeName(field.Leaf());
  if (field.Text("axis") == "T" || standard_name == "forecast_period" ||
      name == TimeName::kYes || (field.coordinate && name != TimeName::kNo)) {
    return TimeMark::kName;
  }
  const std::string units = field.Text("units");
  return absl::StrContains(units, " since ") ||
                 absl::StrContains(units, " as %Y")
             ? TimeMark::kUnit
             : TimeMark::kNone;
}

// Lists a file's numeric variables, and relates them by the CF conventions.
class NetcdfLister {
 public:
  NetcdfLister(std::shared_ptr<const int> file, Bytes bytes)
      : file_(std::move(file)), bytes_(std::move(bytes)) {}

  absl::StatusOr<std::vector<Variable>> List() && {
    RETURN_IF_ERROR(AddGroup(*file_, ""));
    std::set<std::string> auxiliary = {"time_bnds", "time_bounds"};
    for (const NetcdfField& field : fields_) {
      for (const char* key : {"bounds", "climatology", "coordinates",
                              "cell_measures", "ancillary_variables"}) {
        for (const std::string& word : field.Words(key)) auxiliary.insert(word);
      }
      if (field.shape.size() != 1) continue;
      Dimension& dimension = dimensions_[field.dimensions[0]];
      if (field.coordinate) {
        dimension.coordinate = &field;
        dimension.values = std::make_shared<const Variable>(VariableOf(field));
      }
      if (field.time_mark > MarkOf(dimension.times)) dimension.times = &field;
    }
    for (const NetcdfField& field : fields_) {
      Variable& variable = VariableOf(field);
      variable.auxiliary =
          field.coordinate || auxiliary.contains(field.Leaf()) ||
          field.time_mark >
              (field.shape.size() == 1 ? TimeMark::kNone : TimeMark::kUnit);
      FindTime(field, variable);
      if (!field.shape.empty()) variable.describe_axes = AxesOf(field);
    }
    for (const NetcdfField* times : clocks_) {
      SetTimeUnits(times->Text("units"), times->Text("calendar"),
                   VariableOf(*times));
    }
    for (auto& [field, shared] : shared_times_) {
      variables_.push_back(std::move(shared.times));
    }
    return std::move(variables_);
  }

 private:
  struct Dimension {
    std::string name;
    Index length = 0;
    const NetcdfField* coordinate = nullptr;
    std::shared_ptr<const Variable> values = {};  // Of the coordinate.
    const NetcdfField* times = nullptr;  // The surest that lie along it alone.
  };

  // The times of all stations, from a variable (station, time) or its
  // transpose.
  struct SharedTimes {
    int dimension;
    Variable times;
  };

  static TimeMark MarkOf(const NetcdfField* field) {
    return field == nullptr ? TimeMark::kNone : field->time_mark;
  }

  Variable& VariableOf(const NetcdfField& field) {
    return variables_[&field - fields_.data()];
  }

  absl::Status AddGroup(int group, const std::string& scope) {
    int count = 0;
    RETURN_IF_ERROR(CheckNetcdf(nc_inq_nvars(group, &count)));
    if (count > 64 && !beneath_ && !bytes_.view.starts_with("CDF")) {
      beneath_ = std::make_shared<const Hdf5Handle>(
          OpenHdf5(InputFile::Of(bytes_)->path()));
    }
    for (int id = 0; id < count; ++id) {
      RETURN_IF_ERROR(AddField({group, id}, scope));
    }
    RETURN_IF_ERROR(CheckNetcdf(nc_inq_grps(group, &count, nullptr)));
    std::vector<int> groups(count);
    RETURN_IF_ERROR(CheckNetcdf(nc_inq_grps(group, nullptr, groups.data())));
    for (const int inner : groups) {
      Name name = {};
      RETURN_IF_ERROR(CheckNetcdf(nc_inq_grpname(inner, name.data())));
      RETURN_IF_ERROR(AddGroup(inner, scope + name.data() + "/"));
    }
    return absl::OkStatus();
  }

  absl::Status AddField(NetcdfField field, const std::string& scope) {
    Name name = {};
    int axes = 0;
    RETURN_IF_ERROR(CheckNetcdf(nc_inq_varndims(field.group, field.id, &axes)));
    field.dimensions.resize(axes);
    RETURN_IF_ERROR(
        CheckNetcdf(nc_inq_var(field.group, field.id, name.data(), &field.type,
                               nullptr, field.dimensions.data(), nullptr)));
    field.name = scope + name.data();
    if (!field.HoldsNumbers()) return absl::OkStatus();
    for (const int id : field.dimensions) {
      // Once only: for an unlimited one, netCDF looks at every variable.
      if (!dimensions_.contains(id)) {
        size_t length = 0;
        RETURN_IF_ERROR(
            CheckNetcdf(nc_inq_dim(field.group, id, name.data(), &length)));
        dimensions_[id] = {name.data(), static_cast<Index>(length)};
      }
      field.shape.push_back(dimensions_[id].length);
      field.coordinate = axes == 1 && dimensions_[id].name == field.Leaf();
    }
    RETURN_IF_ERROR(CountBytes(field.shape, {}).status());
    field.time_mark = FindTimeMark(field);
    by_name_[field.name] = fields_.size();
    variables_.push_back(ToVariable(field, file_, beneath_, bytes_));
    fields_.push_back(std::move(field));
    return absl::OkStatus();
  }

  // The variables of times that `field` names as its coordinates, and any that
  // is called "time": the surest first.
  std::vector<const NetcdfField*> TimesNamedBy(const NetcdfField& field) const {
    std::vector<std::string> words = field.Words("coordinates");
    words.emplace_back("time");
    std::vector<const NetcdfField*> named;
    for (const std::string& word : words) {
      auto found =
          by_name_.find(field.name.substr(0, field.name.rfind('/') + 1) + word);
      if (found == by_name_.end())
        found = by_name_.find(word.substr(word.starts_with('/') ? 1 : 0));
      if (found != by_name_.end() &&
          fields_[found->second].time_mark != TimeMark::kNone) {
        named.push_back(&fields_[found->second]);
      }
    }
    std::ranges::stable_sort(named, std::greater<>(), &NetcdfField::time_mark);
    return named;
  }

  // An axis is declared as time by its name, by its coordinate variable or by
  // the attribute `coordinates`. Only without one do hints count: that it is
  // unlimited, or that some variable in a unit of time lies along it.
  void FindTime(const NetcdfField& field, Variable& variable) {
    const std::vector<const NetcdfField*> named = TimesNamedBy(field);
    int unlimited = -1;
    nc_inq_unlimdim(field.group, &unlimited);
    const NetcdfField* clock = nullptr;
    std::tuple<bool, bool, bool, TimeMark, bool, bool> best = {};
    for (int axis = 0; axis < std::ssize(field.dimensions); ++axis) {
      const int id = field.dimensions[axis];
      const Dimension& dimension = dimensions_[id];
      const NetcdfField* times = dimension.coordinate;
      if (MarkOf(times) == TimeMark::kNone) {
        const auto found =
            std::ranges::find(named, std::vector{id}, &NetcdfField::dimensions);
        times = found == named.end() ? nullptr : *found;
      }
      const bool declared = times != nullptr ||
                            MarkOf(dimension.times) > TimeMark::kUnit ||
                            ClassifyTimeName(dimension.name) != TimeName::kNo;
      if (times == nullptr) times = dimension.times;
      if (times == nullptr && dimension.values &&
          SecondsIn(dimension.values->value_unit)) {
        times = dimension.coordinate;
      }
      // A reference time of length 1 yields to the axis that advances.
      const std::tuple rank(declared, declared && dimension.length > 1,
                            declared && times != nullptr && times->coordinate,
                            declared ? MarkOf(times) : TimeMark::kNone,
                            id == unlimited, times != nullptr);
      if (rank <= best) continue;
      best = rank;
      variable.time_axis = axis;
      clock = times;
    }
    for (const NetcdfField* times : named) {
      if (times == &field || (clock != nullptr && std::get<0>(best))) break;
      if (times->shape.empty() && !variable.time_axis) {
        clock = times;
        break;
      }
      if (times->shape.size() != 2 || VariableOf(*times).count() == 0) continue;
      const SharedTimes& shared = Share(*times);
      const auto axis = std::ranges::find(field.dimensions, shared.dimension);
      if (axis == field.dimensions.end()) continue;
      variable.time_axis = static_cast<int>(axis - field.dimensions.begin());
      variable.time_variable = shared.times.name;
      return;
    }
    if (clock == nullptr) return;
    variable.time_variable = clock->name;
    clocks_.insert(clock);
  }

  const SharedTimes& Share(const NetcdfField& field) {
    if (shared_times_.contains(&field)) return shared_times_.at(&field);
    absl::StatusOr<std::vector<double>> values = VariableOf(field).LoadValues();
    // CF puts the stations first, unless time is unlimited.
    int unlimited = -1;
    nc_inq_unlimdim(field.group, &unlimited);
    int axis = field.dimensions[0] == unlimited ? 0 : 1;
    if (values.ok()) {
      const Matrix all =
          Matrix::Map(values->data(), field.shape[0], field.shape[1]);
      if (all.cols() > 1 && all == all.row(0).replicate(all.rows(), 1)) {
        axis = 1;
        values->resize(all.cols());
      } else if (all == all.col(0).replicate(1, all.cols())) {
        axis = 0;
        values = std::vector<double>(all.col(0).begin(), all.col(0).end());
      } else {
        values = InvalidArgument(
            "the times in '{}' differ along '{}', or some are missing, so its "
            "values form no snapshots. To take them as simultaneous, pass --dt",
            Printable(field.name),
            Printable(dimensions_[field.dimensions[1 - axis]].name));
      }
    }
    Variable times = {
        .shape = {field.shape[axis]},
        .load = [fault = values.status()](int, Range) { return fault; }};
    if (values.ok()) times = MakeVariable("", *std::move(values));
    times.name = fmt::format("{}({})", field.name,
                             dimensions_[field.dimensions[axis]].name);
    times.type = VariableOf(field).type;
    times.auxiliary = true;
    SetTimeUnits(field.Text("units"), field.Text("calendar"), times);
    return shared_times_[&field] = {field.dimensions[axis], std::move(times)};
  }

  std::function<std::vector<StateAxis>()> AxesOf(const NetcdfField& field) {
    std::vector<std::pair<std::string, std::shared_ptr<const Variable>>> axes;
    axes.reserve(field.dimensions.size());
    for (const int id : field.dimensions) {
      axes.emplace_back(dimensions_[id].name, dimensions_[id].values);
    }
    return [axes] {
      std::vector<StateAxis> described;
      described.reserve(axes.size());
      for (const auto& [name, values] : axes) {
        described.push_back(DescribeAxis(name, values.get()));
      }
      return described;
    };
  }

  std::shared_ptr<const int> file_;
  SharedHdf5 beneath_;
  Bytes bytes_;
  std::vector<NetcdfField> fields_;
  std::vector<Variable> variables_;  // One for each field.
  std::map<std::string, size_t> by_name_;
  std::map<int, Dimension> dimensions_;
  std::set<const NetcdfField*>
      clocks_;  // Those that give some variable's times.
  std::map<const NetcdfField*, SharedTimes> shared_times_;
};

}  // namespace

absl::StatusOr<Contents> ReadNetcdf(const std::string& path,
                                    const Bytes& bytes) {
  ASSIGN_OR_RETURN(const auto file, OpenNetcdf(path));
  const bool classic = bytes.view.starts_with("CDF");
  if (classic) RETURN_IF_ERROR(CheckClassicNetcdfSize(bytes.view));
  Contents contents = {.format = classic ? "NetCDF classic" : "NetCDF-4"};
  ASSIGN_OR_RETURN(contents.variables, NetcdfLister(file, bytes).List());
  return contents;
}

}  // namespace orrery
