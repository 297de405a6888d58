#include "core/formats/mesh/open_meshes.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/common/scratch.h"
#include "core/formats/conform.h"
#include "core/formats/interpret/interpret.h"
#include "core/formats/interpret/name_times.h"
#include "core/formats/mesh/decoder.h"

namespace orrery {
namespace {

using Json = nlohmann::json;

constexpr auto kSnapshotKinds = std::to_array<std::string_view>(
    {".vtk", ".vtu", ".vtp", ".vts", ".vtr", ".vti", ".vtm", ".pvtu", ".pvtp",
     ".pvts", ".pvtr", ".pvti"});
constexpr auto kSeriesKinds =
    std::to_array<std::string_view>({".foam", ".pvd", ".series", ".case",
                                     ".encas", ".e", ".ex2", ".exo", ".exii"});

template <size_t N>
bool EndsAsOneOf(const std::string& path,
                 const std::array<std::string_view, N>& kinds) {
  return std::ranges::count(
             kinds, absl::AsciiStrToLower(
                        std::filesystem::path(path).extension().string())) > 0;
}

absl::Status ReadAt(std::FILE* file, Index offset, void* out, Index bytes) {
  for (char* at = static_cast<char*>(out); bytes > 0;) {
    const Index count = pread(fileno(file), at, bytes, offset);
    if (count <= 0) return SystemError("cannot read a temporary file");
    at += count;
    offset += count;
    bytes -= count;
  }
  return absl::OkStatus();
}

// Snapshots in a temporary file. They are copied out and not mapped, so that
// they never count as this process's memory.
class DecodedRows : public Source {
 public:
  // An offset of -1 marks a row that was not decoded.
  DecodedRows(std::shared_ptr<std::FILE> file, std::vector<Index> offsets,
              Index cols, bool single)
      : file_(std::move(file)),
        offsets_(std::move(offsets)),
        cols_(cols),
        single_(single) {}

  Index rows() const override { return std::ssize(offsets_); }
  Index cols() const override { return cols_; }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    const Index width = single_ ? sizeof(float) : sizeof(double);
    const Index block = 1 << 14;
    Eigen::RowVectorXf floats(single_ ? std::min(block, cols.size()) : 0);
    for (Index i = 0; i < rows.size(); ++i) {
      const Index offset = offsets_[rows.begin + i];
      if (offset < 0)
        return absl::InternalError(
            "a snapshot that was not needed is being read");
      for (Index j = 0; j < cols.size(); j += block) {
        const Index count = std::min(block, cols.size() - j);
        RETURN_IF_ERROR(
            ReadAt(file_.get(), offset + (cols.begin + j) * width,
                   single_ ? static_cast<void*>(floats.data()) : &out(i, j),
                   count * width));
        if (single_)
          out.row(i).segment(j, count) = floats.head(count).cast<double>();
      }
    }
    return absl::OkStatus();
  }

 private:
  std::shared_ptr<std::FILE> file_;
  std::vector<Index> offsets_;
  Index cols_;
  bool single_;
};

// One case or series, or some files of one snapshot each.
class MeshSeries {
 public:
  MeshSeries(std::vector<std::string> paths, const OpenOptions& options)
      : paths_(std::move(paths)),
        options_(options),
        name_(paths_.size() > 1 ? paths_[0] + " to " + paths_.back()
                                : paths_[0]) {}

  absl::StatusOr<OpenedData> Open() {
    RETURN_IF_ERROR(Begin());
    RETURN_IF_ERROR(steps_.size() > 1 && std::isnan(steps_[0].time)
                        ? TimeFiles()
                        : SkipInitialCondition());
    const Range rows = options_.rows.Within(std::ssize(steps_));
    if (rows.size() == 0)
      return InvalidArgument("{}: --rows leaves no snapshots of its {}", name_,
                             steps_.size());
    RETURN_IF_ERROR(DecodeRows(rows));
    decoder_.reset();
    absl::StatusOr<Snapshots> snapshots = Assemble(rows);
    RETURN_IF_ERROR(Within(name_, snapshots.status()));
    for (std::string& warning : warnings_) warning.insert(0, name_ + ": ");
    std::vector<Index> shape = layout_.shape;
    shape.insert(shape.begin(), std::ssize(steps_));
    return OpenedData{*std::move(snapshots),
                      {{name_, format_, layout_.variables, shape,
                        single_ ? "float32" : "float64", 0, time_source_}},
                      warnings_};
  }

 private:
  struct Step {
    Index index;  // As the decoder counts them.
    double time = NAN;
    Index offset = -1;
    double own_time = NAN;  // The one that its file holds.
    bool uniform = false;   // Whether some field is the same everywhere.
  };

  absl::Status Begin() {
    for (const std::string& path : paths_) {
      if (!path.ends_with(".foam") && access(path.c_str(), R_OK) != 0)
        return Within(path, SystemError("cannot open it"));
    }
    ASSIGN_OR_RETURN(scratch_, MakeTemporaryFile());
    auto started = MeshDecoder::Start(paths_, fileno(scratch_.get()));
    RETURN_IF_ERROR(Within(name_, started.status()));
    decoder_ = *std::move(started);
    const absl::StatusOr<Json> listed = decoder_->Receive();
    RETURN_IF_ERROR(Within(name_, listed.status()));
    format_ = listed->at("format");
    for (const Json& time : listed->at("times"))
      steps_.push_back(
          {std::ssize(steps_), time.is_null() ? NAN : time.get<double>()});
    if (!std::isnan(steps_[0].time)) time_source_ = "its steps";
    return absl::OkStatus();
  }

  std::string NameOf(const Step& step) const {
    if (paths_.size() > 1 || std::isnan(step.time))
      return paths_[std::min<size_t>(step.index, paths_.size() - 1)];
    return fmt::format("{}, at time {:.12g}", name_, step.time);
  }

  absl::Status TakeLayout(const Json& reply) {
    NamedArrays arrays;
    for (const auto& [name, place] : reply.at("mesh").items()) {
      const auto read = [&, offset = place[0].get<Index>()]<typename T>(
                            std::vector<T> values) {
        RETURN_IF_ERROR(ReadAt(scratch_.get(), offset, values.data(),
                               8 * std::ssize(values)));
        arrays["mesh_" + name] = {{std::ssize(values)}, std::move(values)};
        return absl::OkStatus();
      };
      const size_t count = place[1];
      RETURN_IF_ERROR(name == "points" || name == "volumes"
                          ? read(std::vector<double>(count))
                          : read(std::vector<Index>(count)));
    }
    std::vector<Index>& shape = arrays["mesh_points"].shape;
    shape = {shape[0] / 3, 3};
    ASSIGN_OR_RETURN(auto mesh, Mesh::Take(std::move(arrays)));
    std::vector<MeshField> fields;
    for (const Json& field : reply.at("fields"))
      fields.push_back(
          {field.at("name"), field.at("components"), field.at("on_cells")});
    layout_ = StateLayout::OnMesh(std::move(mesh), std::move(fields));
    single_ = reply.at("single");
    return absl::OkStatus();
  }

  absl::Status Decode(std::vector<Step*> steps) {
    std::erase_if(steps, [](const Step* step) { return step->offset >= 0; });
    std::vector<Index> indices(steps.size());
    std::ranges::transform(steps, indices.begin(), &Step::index);
    RETURN_IF_ERROR(
        Within(name_, decoder_->Send({{"steps", indices},
                                      {"fields", options_.variables},
                                      {"usual", options_.usual_variables}})));
    for (size_t i = 0; i < steps.size(); ++i) {
      RETURN_IF_ERROR(options_.progress.Report(
          "reading",
          static_cast<double>(i) / static_cast<double>(steps.size())));
      RETURN_IF_ERROR(Within(NameOf(*steps[i]), Receive(*steps[i])));
    }
    return absl::OkStatus();
  }

  absl::Status Receive(Step& step) {
    ASSIGN_OR_RETURN(const Json reply, decoder_->Receive());
    if (reply.contains("mesh")) RETURN_IF_ERROR(TakeLayout(reply));
    step.offset = reply.at("offset");
    step.uniform = reply.at("uniform");
    step.own_time = reply.value("time", step.own_time);
    return absl::OkStatus();
  }

  // A solver's first folder is what the user wrote, and often no state of the
  // flow.
  absl::Status SkipInitialCondition() {
    if (!format_.starts_with("OpenFOAM") || steps_.size() < 2)
      return absl::OkStatus();
    const absl::Status decoded = Decode({steps_.data()});
    // At time 0, it may lack derived fields, or have macros that VTK does not
    // know.
    if (steps_[0].time != 0) RETURN_IF_ERROR(decoded);
    if (decoded.ok() && !steps_[0].uniform) return absl::OkStatus();
    warnings_.push_back(fmt::format(
        "time {:.12g} is left out, as it holds only an initial condition",
        steps_[0].time));
    steps_.erase(steps_.begin());
    return absl::OkStatus();
  }

  // By the times that they hold, or else by those in their names.
  absl::Status TimeFiles() {
    RETURN_IF_ERROR(Decode({steps_.data()}));
    if (!std::isnan(steps_[0].own_time)) {
      std::vector<Step*> all(steps_.size());
      std::iota(all.begin(), all.end(), steps_.data());
      RETURN_IF_ERROR(Decode(all));
      for (Step& step : steps_) step.time = step.own_time;
      time_source_ = "their contents";
    }
    if (std::ranges::any_of(steps_, [&](const Step& step) {
          return std::isnan(step.time) ||
                 (step.index > 0 && step.time == steps_[0].time);
        })) {
      const std::optional<RowTimes> named = FindTimesInNames(paths_);
      if (!named && !options_.dt) {
        return InvalidArgument(
            "{} are each one snapshot, but neither their contents nor their "
            "names give each "
            "a time of its own. Pass --dt to take them in the order given",
            name_);
      }
      for (Step& step : steps_)
        step.time = named ? named->times[step.index] : NAN;
      time_source_ = named ? "their names" : "";
      if (!named) return absl::OkStatus();
    }
    std::ranges::stable_sort(steps_, {}, &Step::time);
    return absl::OkStatus();
  }

  // Whether the rows that will be read are other than those of the files.
  bool mends() const {
    return options_.resample || options_.interpolate_missing;
  }

  absl::Status DecodeRows(Range rows) {
    const Index stride = mends() ? 1 : options_.rows.step;
    const Index count = (rows.size() + stride - 1) / stride;
    const Range needed =
        mends() ? Range{0, count} : options_.needed.Within(count);
    // The first gives the mask.
    std::vector steps = {&steps_[rows.begin]};
    for (Index i = std::max<Index>(needed.begin, 1); i < needed.end; ++i)
      steps.push_back(&steps_[rows.begin + i * stride]);
    return Decode(steps);
  }

  absl::StatusOr<Snapshots> Assemble(Range rows) {
    std::vector<Index> offsets;
    std::vector<double> times;
    for (const Step& step : steps_) {
      offsets.push_back(step.offset);
      times.push_back(step.time);
    }
    ASSIGN_OR_RETURN(
        Snapshots whole,
        Snapshots::Create(layout_, {{SliceRows(std::make_shared<DecodedRows>(
                                                   scratch_, std::move(offsets),
                                                   layout_.size(), single_),
                                               rows)}}));
    if (!options_.columns.empty()) {
      ASSIGN_OR_RETURN(const auto columns,
                       FindColumns(layout_, options_.columns));
      ASSIGN_OR_RETURN(whole, KeepColumns(whole, columns));
    }
    LoadedRun run = {whole.trajectories()[0].source,
                     whole.layout(),
                     rows.begin,
                     layout_.size(),
                     {}};
    // EnSight and Exodus often keep their times in single precision.
    const bool single = std::ranges::all_of(
        times, [](double time) { return time == static_cast<float>(time); });
    Variable clock = MakeVariable("", std::move(times));
    if (single) clock.type.part_bytes = sizeof(float);
    if (!std::isnan(steps_[0].time)) run.time.times = &clock;
    OpenOptions options = options_;
    options.presume_mask = true;
    options.missing_value = options.missing_value.value_or(NAN);
    return MakeTrajectories(std::move(run), {}, name_, options, warnings_);
  }

  std::vector<std::string> paths_;
  const OpenOptions& options_;
  std::string name_;
  std::shared_ptr<std::FILE> scratch_;
  std::unique_ptr<MeshDecoder> decoder_;
  std::string format_;
  std::string time_source_;
  std::vector<Step> steps_;
  StateLayout layout_;
  bool single_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace

bool IsMeshPath(const std::string& path) {
  std::error_code unknown;
  return EndsAsOneOf(path, kSnapshotKinds) || EndsAsOneOf(path, kSeriesKinds) ||
         std::filesystem::is_directory(path + "/constant", unknown) ||
         std::filesystem::is_directory(path + "/processor0", unknown);
}

absl::StatusOr<OpenedData> OpenMeshes(const std::vector<std::string>& paths,
                                      const OpenOptions& options) {
  if (const auto other = std::ranges::find_if_not(paths, IsMeshPath);
      other != paths.end())
    return InvalidArgument(
        "{} is no mesh file, but others are: give only one kind", *other);
  if (options.time_axis || !(options.time + options.runs).empty())
    return InvalidArgument(
        "--time, --runs and --time-axis do not apply to mesh files");
  std::vector<std::vector<std::string>> groups;
  for (const std::string& path : paths) {
    if (groups.empty() || !EndsAsOneOf(path, kSnapshotKinds) ||
        !EndsAsOneOf(groups.back()[0], kSnapshotKinds))
      groups.emplace_back();
    groups.back().push_back(path);
  }
  OpenOptions own = options;
  if (groups.size() > 1) own.needed = {};
  std::vector<Snapshots> parts;
  std::vector<FileSummary> files;
  std::vector<std::string> warnings;
  for (const std::vector<std::string>& group : groups) {
    ASSIGN_OR_RETURN(const OpenedData one, MeshSeries(group, own).Open());
    // Joined one by one, they hold their mesh once.
    parts.push_back(one.snapshots);
    ASSIGN_OR_RETURN(const Snapshots joined, Join(parts));
    parts = {joined};
    files.push_back(one.files[0]);
    std::ranges::copy(one.warnings, back_inserter(warnings));
  }
  return OpenedData{parts[0], std::move(files), std::move(warnings)};
}

}  // namespace orrery
