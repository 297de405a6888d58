#ifndef ORRERY_CORE_REPORT_PICTURE_H_
#define ORRERY_CORE_REPORT_PICTURE_H_

#include <string>
#include <vector>

#include "core/data/layout.h"

namespace orrery::report {

// How a state is drawn, and which V of its N values that takes. V is bounded
// whatever N is: fine grids are thinned, and a volume is cut in the middle.
struct Picture {
  enum Kind {
    kSeries,   // Each part is one value, such as a column of a table.
    kProfile,  // Each part lies along x.
    kImage,    // Each part has a row along x for each y.
  };

  explicit Picture(const StateLayout& layout);

  Index cells_in_part() const { return std::ssize(cells) / std::ssize(parts); }

  Kind kind = kSeries;
  // The names of the columns, variables, or real and imaginary parts.
  std::vector<std::string> parts;
  // With a coordinate for each point that is drawn.
  StateAxis x;
  StateAxis y;
  // (V): indices among the N values.
  std::vector<Index> values;
  // (parts, y, x): indices among the V values, or -1 where a point is masked or
  // the pixel is outside the mesh.
  std::vector<Index> cells;
  // Sentences on what is left out.
  std::string note;
};

}  // namespace orrery::report

#endif  // ORRERY_CORE_REPORT_PICTURE_H_
