// Makes one mesh of the blocks and pieces that a step comes in, and takes the
// fields of each step onto it.

#ifndef ORRERY_CLIENT_MESH_ASSEMBLY_H_
#define ORRERY_CLIENT_MESH_ASSEMBLY_H_

#include <vtkDataSet.h>
#include <vtkUnstructuredGrid.h>

#include <cstdint>
#include <string>
#include <vector>

#include "client/mesh/series.h"

namespace orrery::mesh {

// The blocks whose cells have the most dimensions, which leaves out boundaries.
std::vector<vtkDataSet*> BlocksOf(vtkDataObject* data);

struct Field {
  std::string name;
  int components = 1;
  bool on_cells = false;
  bool single = false;  // Whether float32 holds it.
};

// The fields that all blocks have. One on cells hides one on points.
std::vector<Field> FieldsOf(const std::vector<vtkDataSet*>& blocks);

class Assembly {
 public:
  // Ghost cells are left out, and the points that blocks or pieces share are
  // merged. If the blocks are the pieces of `whole`, which may be null, the
  // mesh is that.
  Assembly(const std::vector<vtkDataSet*>& blocks, bool in_pieces,
           vtkDataSet* whole);

  vtkUnstructuredGrid& grid() const { return *grid_; }

  // Fails unless the blocks have the cells and points of the first ones.
  absl::Status CheckSameMesh(const std::vector<vtkDataSet*>& blocks) const;
  // Appends the field, one component after another. T is float or double.
  template <typename T>
  absl::Status Gather(const std::vector<vtkDataSet*>& blocks,
                      const Field& field, std::vector<T>& values) const;

 private:
  void Adopt(vtkDataSet* whole);

  std::vector<vtkSmartPointer<vtkDataSet>> first_;
  vtkSmartPointer<vtkUnstructuredGrid> grid_;
  // For each point and each cell of the grid, its place among those of all
  // blocks.
  std::vector<int64_t> points_;
  std::vector<int64_t> cells_;
};

}  // namespace orrery::mesh

#endif  // ORRERY_CLIENT_MESH_ASSEMBLY_H_
