#include <netcdf.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/common/library_lock.h"
#include "core/formats/write/sink.h"
#include "fmt/format.h"

namespace orrery {
namespace {

// NetCDF allows no slash in a name, and no punctuation at its start.
std::string NetcdfName(std::string name) {
  std::ranges::replace(name, '/', '_');
  if (name.empty() || absl::ascii_ispunct(name[0])) name.insert(0, "x");
  return name;
}

// Such as "days since 1800-01-01 00:00:00". Not every reader knows "d" or "s".
std::string TimeUnits(const RowClock& clock) {
  if (!clock.calendar) return clock.unit;
  std::string unit = clock.unit;
  for (const char* name :
       {"seconds", "minutes", "hours", "days", "milliseconds"}) {
    if (SecondsIn(name) == SecondsIn(unit)) unit = name;
  }
  return unit + " since " +
         FormatInstant(*clock.calendar, clock.epoch,
                       clock.epoch == std::floor(clock.epoch) ? 0 : 6);
}

// Writes a variable for each name in the layout, or one for the whole state,
// over the dimensions ([member,] time, the state's other axes...).
class NetcdfSink : public StateSink {
 public:
  using StateSink::StateSink;

  ~NetcdfSink() override {
    const LibraryLock lock;
    if (file_) Close().IgnoreError();
  }

  absl::Status Open() override {
    const LibraryLock lock;
    // HDF5 rewrites a scale's list of its variables for each one attached.
    // netCDF itself needs no such list, but h5netcdf does.
    const int attach =
        spec().layout.names.size() > 1000 ? NC_NODIMSCALE_ATTACH : 0;
    // An absolute path, since netCDF takes some others for URLs.
    int opened = 0;
    RETURN_IF_ERROR(Check(
        nc_create(std::filesystem::absolute(file().temporary_path()).c_str(),
                  NC_NETCDF4 | NC_CLOBBER | attach, &opened)));
    file_ = opened;
    RETURN_IF_ERROR(spec().options.row_labels.empty() ? DefineTime()
                                                      : DefineLabels());
    const StateLayout& layout = spec().layout;
    for (size_t axis = layout.names.empty() ? 0 : 1; axis < layout.shape.size();
         ++axis) {
      RETURN_IF_ERROR(DefineAxis(axis));
    }
    std::vector<std::string> names = layout.names;
    if (names.empty()) {
      names = {layout.quantity.empty() ? "data" : layout.quantity};
    }
    for (const std::string& name : names) {
      const std::string& unit = layout.UnitOf(name);
      RETURN_IF_ERROR(
          DefineField(layout.complex ? name + ".real" : name, unit));
      if (layout.complex) RETURN_IF_ERROR(DefineField(name + ".imag", unit));
    }
    return absl::OkStatus();
  }

  absl::Status Append(Index written, const Matrix& fields) override {
    const LibraryLock lock;
    for (const MemberRows& part :
         spec().SplitByMember(written, fields.rows())) {
      RETURN_IF_ERROR(Write(part.member, part.steps,
                            fields.middleRows(part.offset, part.steps.size())));
    }
    return absl::OkStatus();
  }

  absl::Status Finish(Index /*rows*/, const Progress& /*progress*/) override {
    const LibraryLock lock;
    RETURN_IF_ERROR(Close());
    return file().Commit();
  }

 private:
  // As with HDF5 beneath it, a file that cannot be written is never closed.
  absl::Status Close() {
    const int opened = *std::exchange(file_, std::nullopt);
    RETURN_IF_ERROR(failure_);
    RETURN_IF_ERROR(Check(nc_sync(opened)));
    return Check(nc_close(opened));
  }

  absl::Status Check(int code, const std::string& name = "") {
    if (code == NC_NOERR) return absl::OkStatus();
    if (code == NC_EBADNAME || code == NC_ENAMEINUSE || code == NC_EMAXNAME) {
      return InvalidArgument(
          "cannot write '{}' to {} ({}). A .h5 or .csv file takes any name",
          name, file().path(), nc_strerror(code));
    }
    return failure_ = file().Failure(nc_strerror(code));
  }

  absl::Status AddDimension(const std::string& name, Index length,
                            Index chunk) {
    chunk_.push_back(chunk);
    return Check(nc_def_dim(*file_, NetcdfName(name).c_str(), length,
                            &dimensions_.emplace_back()),
                 name);
  }

  absl::StatusOr<int> AddVariable(const std::string& name,
                                  const std::string& unit,
                                  std::span<const int> dimensions) {
    int id = 0;
    RETURN_IF_ERROR(Check(
        nc_def_var(*file_, NetcdfName(name).c_str(), NC_DOUBLE,
                   static_cast<int>(dimensions.size()), dimensions.data(), &id),
        name));
    RETURN_IF_ERROR(AddText(id, "units", unit));
    return id;
  }

  absl::Status AddText(int variable, const char* name, std::string_view text) {
    if (text.empty()) return absl::OkStatus();
    return Check(
        nc_put_att_text(*file_, variable, name, text.size(), text.data()));
  }

  absl::Status AddCoordinates(const StateAxis& axis) {
    ASSIGN_OR_RETURN(const int id, AddVariable(axis.name, axis.unit,
                                               {&dimensions_.back(), 1}));
    return Check(nc_put_var_double(*file_, id, axis.coordinates.data()));
  }

  absl::Status DefineLabels() {
    const std::vector<StateAxis>& labels = spec().options.row_labels;
    RETURN_IF_ERROR(
        AddDimension(labels[0].name, std::ssize(labels[0].coordinates), 1));
    for (const StateAxis& label : labels) {
      RETURN_IF_ERROR(AddCoordinates(label));
      label_names_ += (label_names_.empty() ? "" : " ") + label.name;
    }
    return absl::OkStatus();
  }

  absl::Status DefineTime() {
    const std::optional<Index> steps = spec().options.steps_per_member;
    if (steps) RETURN_IF_ERROR(AddDimension("member", NC_UNLIMITED, 1));
    RETURN_IF_ERROR(
        AddDimension("time", steps.value_or(NC_UNLIMITED), spec().ChunkRows()));
    const RowClock& clock = spec().clock();
    ASSIGN_OR_RETURN(const int id, AddVariable("time", TimeUnits(clock),
                                               {&dimensions_.back(), 1}));
    times_ = id;
    if (!clock.calendar) return absl::OkStatus();
    RETURN_IF_ERROR(AddText(id, "standard_name", "time"));
    RETURN_IF_ERROR(AddText(id, "axis", "T"));
    // CF's "utc" would count leap seconds.
    return AddText(id, "calendar",
                   ToString(clock.calendar == CalendarKind::kUtc
                                ? CalendarKind::kProlepticGregorian
                                : *clock.calendar));
  }

  absl::Status DefineAxis(size_t axis) {
    const StateLayout& layout = spec().layout;
    const size_t undescribed = layout.shape.size() - layout.axes.size();
    const StateAxis described = axis < undescribed
                                    ? StateAxis{fmt::format("axis_{}", axis)}
                                    : layout.axes[axis - undescribed];
    const Index length = layout.shape[axis];
    RETURN_IF_ERROR(AddDimension(described.name, length, length));
    if (std::ssize(described.coordinates) != length) return absl::OkStatus();
    return AddCoordinates(described);
  }

  absl::Status DefineField(const std::string& name, const std::string& unit) {
    ASSIGN_OR_RETURN(const int id, AddVariable(name, unit, dimensions_));
    fields_.push_back(id);
    RETURN_IF_ERROR(AddText(id, "coordinates", label_names_));
    const double missing = NAN;
    RETURN_IF_ERROR(Check(nc_def_var_fill(*file_, id, NC_FILL, &missing)));
    return Check(nc_def_var_chunking(*file_, id, NC_CHUNKED, chunk_.data()));
  }

  absl::Status Write(Index member, Range steps, ConstMatrixRef fields) {
    std::vector<size_t> start(dimensions_.size());
    std::vector<size_t> count = chunk_;
    const size_t time_axis = spec().RowAxis();
    start[0] = member;
    start[time_axis] = steps.begin;
    count[time_axis] = steps.size();
    const Index parts = spec().layout.complex ? 2 : 1;
    const Index points = fields.cols() / std::ssize(fields_);
    for (Index i = 0; i < std::ssize(fields_); ++i) {
      const Index first = i / parts * parts * points + i % parts;
      const Matrix values =
          fields(Eigen::all, Eigen::seqN(first, points, parts));
      RETURN_IF_ERROR(Check(nc_put_vara_double(*file_, fields_[i], start.data(),
                                               count.data(), values.data())));
    }
    if (!times_) return absl::OkStatus();
    Vector times(steps.size());
    for (Index i = 0; i < steps.size(); ++i) {
      times[i] = spec().TimeOf(steps.begin + i);
    }
    return Check(nc_put_vara_double(*file_, *times_, &start[time_axis],
                                    &count[time_axis], times.data()));
  }

  std::optional<int> file_;
  std::vector<int> dimensions_;
  std::vector<size_t> chunk_;  // Whole along the state's axes.
  std::optional<int> times_;
  std::string label_names_;
  std::vector<int> fields_;
  absl::Status failure_;
};

}  // namespace

std::unique_ptr<StateSink> MakeNetcdfSink(const SinkSpec& spec) {
  return std::make_unique<NetcdfSink>(spec);
}

}  // namespace orrery
