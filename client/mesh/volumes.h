#ifndef ORRERY_CLIENT_MESH_VOLUMES_H_
#define ORRERY_CLIENT_MESH_VOLUMES_H_

#include <vtkUnstructuredGrid.h>

#include <vector>

namespace orrery::mesh {

// (cells): their volumes, or else their areas or lengths, whichever they have.
std::vector<double> VolumesOf(vtkUnstructuredGrid& grid);

}  // namespace orrery::mesh

#endif  // ORRERY_CLIENT_MESH_VOLUMES_H_
