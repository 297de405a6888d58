#include "core/families/patterns.h"

#include <utility>

#include "core/formats/writer.h"

namespace orrery {

absl::Status WritePatterns(const Model& model, const StateLayout& layout,
                           const std::string& path) {
  ASSIGN_OR_RETURN(Patterns patterns, model.rom().ListPatterns(layout));
  Matrix values = model.transform().Unscale(std::move(patterns.real));
  StateLayout written = model.transform().Apply(layout);
  if (patterns.imaginary.size() > 0) {
    const Matrix imaginary =
        model.transform().Unscale(std::move(patterns.imaginary));
    const auto even =
        Eigen::seqN(0, written.points() - std::ssize(written.masked), 2);
    const auto odd = Eigen::seqN(1, even.size(), 2);
    Matrix both(values.rows(), 2 * even.size());
    if (layout.complex) {
      // The mode of x + iy is that of x, plus i times that of y.
      both(Eigen::all, even) =
          values(Eigen::all, even) - imaginary(Eigen::all, odd);
      both(Eigen::all, odd) =
          imaginary(Eigen::all, even) + values(Eigen::all, odd);
    } else {
      both(Eigen::all, even) = values;
      both(Eigen::all, odd) = imaginary;
    }
    values = std::move(both);
    written.complex = true;
  }
  ASSIGN_OR_RETURN(
      StateWriter writer,
      StateWriter::Create(path, std::move(written),
                          {.row_labels = std::move(patterns.labels)}));
  RETURN_IF_ERROR(writer.Append(values));
  return writer.Finish();
}

}  // namespace orrery
