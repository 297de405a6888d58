// The time steps of a case or of some files, through VTK's readers.

#ifndef ORRERY_CLIENT_MESH_SERIES_H_
#define ORRERY_CLIENT_MESH_SERIES_H_

#include <vtkDataObject.h>
#include <vtkSmartPointer.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace orrery::mesh {

using Data = vtkSmartPointer<vtkDataObject>;
using Names = std::vector<std::string>;

struct Series {
  std::string format;
  // One for each step. NaN if only its contents or its name can tell.
  std::vector<double> times;
  // It may leave out all but the `fields`, unless none are named. The result
  // lasts until the next call.
  std::function<absl::StatusOr<Data>(size_t step, const Names& fields)> read;
  // Whether one block may be several pieces, which repeat the points that they
  // share.
  bool in_pieces = false;
  // If set, it reads the whole mesh that the steps are pieces of.
  std::function<absl::StatusOr<Data>()> read_whole = {};
};

// A case's folder, a file of many steps, or files of one step each.
absl::StatusOr<Series> OpenSeries(const Names& paths);

}  // namespace orrery::mesh

#endif  // ORRERY_CLIENT_MESH_SERIES_H_
