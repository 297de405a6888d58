// Opens CFD cases and mesh files. docs/meshes.md gives the rules.

#ifndef ORRERY_CORE_FORMATS_MESH_OPEN_MESHES_H_
#define ORRERY_CORE_FORMATS_MESH_OPEN_MESHES_H_

#include <string>
#include <vector>

#include "core/formats/open.h"

namespace orrery {

// By its extension, or for a folder by its constant/ or processor0/.
bool IsMeshPath(const std::string& path);

// A case or a series is a trajectory, and so are all the single snapshots
// together. Each is decoded once, into a temporary file.
absl::StatusOr<OpenedData> OpenMeshes(const std::vector<std::string>& paths,
                                      const OpenOptions& options);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_MESH_OPEN_MESHES_H_
