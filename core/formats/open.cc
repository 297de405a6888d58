#include "core/formats/open.h"

#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/formats/npy.h"
#include "core/formats/npz.h"
#include "fmt/format.h"

namespace orrery {
namespace {

absl::StatusOr<const Variable*> Choose(const Contents& contents,
                                       const OpenOptions& options) {
  std::vector<std::string> names;
  for (const Variable& variable : contents.variables) {
    if (variable.name != "dt") names.push_back(variable.name);
  }
  const auto& wanted = options.variables.empty() ? names : options.variables;
  if (wanted.size() == 1 && contents.Find(wanted[0]) != nullptr) {
    return contents.Find(wanted[0]);
  }
  return InvalidArgument("choose one of its arrays with --var: {}",
                         fmt::join(names, ", "));
}

absl::StatusOr<OpenedData> OpenOne(const std::string& path,
                                   const std::string& name,
                                   const OpenOptions& options, bool upload) {
  ASSIGN_OR_RETURN(const Bytes bytes, MapFile(path));
  ASSIGN_OR_RETURN(const Contents contents,
                   !upload && bytes.view.starts_with("PK") ? ReadNpz(bytes)
                                                           : ReadNpy(bytes));
  ASSIGN_OR_RETURN(const Variable* variable, Choose(contents, options));
  ASSIGN_OR_RETURN(const StoredArray array, variable->LoadAll());
  StateLayout layout;
  layout.shape.assign(array.shape.begin() + 1, array.shape.end());
  layout.complex = array.type.complex;
  if (const Variable* dt = contents.Find("dt"); dt && dt->count() == 1) {
    ASSIGN_OR_RETURN(const auto values, dt->LoadValues());
    layout.dt = values[0];
  }
  if (options.dt) layout.dt = options.dt;
  if (!std::isfinite(layout.step()) || layout.step() <= 0) {
    return InvalidArgument("dt is {}, but must be positive", layout.step());
  }
  const Index step = options.rows.step;
  if (layout.dt) *layout.dt *= static_cast<double>(step);
  const Range rows = options.rows.Within(array.shape[0]);
  ASSIGN_OR_RETURN(
      Snapshots snapshots,
      Snapshots::Create(layout, {{array.Sliced(0, rows, step).AsSource(0), name,
                                  rows.begin, step}}));
  FileSummary summary = {
      name, contents.format, {}, array.shape, array.type.name(), 0, ""};
  return OpenedData{std::move(snapshots), {std::move(summary)}, {}};
}

}  // namespace

absl::StatusOr<OpenedData> OpenFiles(const std::vector<std::string>& paths,
                                     const OpenOptions& options) {
  StateLayout layout;
  std::vector<Trajectory> trajectories;
  std::vector<FileSummary> files;
  for (const std::string& path : paths) {
    const auto one = OpenOne(path, path, options, /*upload=*/false);
    if (!one.ok()) return Within(path, one.status());
    if (!files.empty() && layout != one->snapshots.layout()) {
      return InvalidArgument("{} and {} differ in shape or dt", paths[0], path);
    }
    layout = one->snapshots.layout();
    trajectories.push_back(one->snapshots.trajectories()[0]);
    files.push_back(one->files[0]);
  }
  ASSIGN_OR_RETURN(Snapshots all, Snapshots::Create(layout, trajectories));
  return OpenedData{std::move(all), std::move(files), {}};
}

absl::StatusOr<OpenedData> OpenUpload(const std::string& path,
                                      const std::string& name,
                                      const OpenOptions& options) {
  auto opened = OpenOne(path, name, options, /*upload=*/true);
  if (!opened.ok()) return Within(name, opened.status());
  return opened;
}

}  // namespace orrery
