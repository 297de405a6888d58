#ifndef ORRERY_CORE_REPORT_RASTER_H_
#define ORRERY_CORE_REPORT_RASTER_H_

#include <string>
#include <vector>

#include "core/data/layout.h"

namespace orrery::report {

// A mesh as an image: its own plane if it has one, and otherwise a cut through
// its middle. The pixels are smaller where the sites are denser.
struct Raster {
  // It has at most `pixels`.
  Raster(const Mesh& mesh, Index pixels);

  // (y, x): the site that each pixel shows, or -1 outside the mesh.
  const std::vector<Index>& sites(bool on_cells) const {
    return on_cells ? cells : points;
  }

  // A mesh along one line has one y.
  StateAxis x;
  StateAxis y;
  // The coordinate that the image lacks, and whether the mesh is flat in it.
  Index normal = 2;
  bool flat = true;
  std::string note;
  std::vector<Index> cells;
  std::vector<Index> points;
};

}  // namespace orrery::report

#endif  // ORRERY_CORE_REPORT_RASTER_H_
