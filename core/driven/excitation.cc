#include "core/driven/excitation.h"

#include <algorithm>

#include "core/driven/regression.h"
#include "core/evaluate/split.h"

namespace orrery::driven {
namespace {

// A signal follows from others if they leave this share of its variance.
constexpr double kUnexplained = 1e-4;
// This many earlier values foretell any two sinusoids.
constexpr Index kEarlierValues = 4;
constexpr Index kRowsExamined = 4096;

// Whether the last column is an affine function of the others.
bool Follows(Matrix table) {
  table.rowwise() -= table.colwise().mean().eval();
  const Index others = table.cols() - 1;
  if (others == 0 || table.rows() <= others + 1) return false;
  const LeastSquares fit(table.leftCols(others), table.rightCols(1));
  return fit.residual() < kUnexplained * fit.total();
}

// Its earlier values are taken so far apart that mere smoothness tells nothing.
bool ForetellsItself(const Series& series, Index input) {
  const Index longest = TypicalLength(series.extents) / (2 * kEarlierValues);
  Matrix table;
  for (Index lag = 1; lag <= longest; lag += 1 + lag / 2) {
    const std::vector<Index> rows =
        SampleRows(series, series.extents, kEarlierValues * lag, kRowsExamined);
    table.resize(std::ssize(rows), kEarlierValues + 1);
    for (Index i = 0; i < table.size(); ++i) {
      const Index back = kEarlierValues - i % table.cols();
      table(i) = series.inputs(rows[i / table.cols()] - back * lag, input);
    }
    const Eigen::ArrayXd now = table.col(kEarlierValues);
    if ((now - table.col(kEarlierValues - 1).array()).square().mean() >
        (now - now.mean()).square().mean()) {
      break;
    }
  }
  return table.size() > 0 && Follows(table);
}

}  // namespace

std::vector<std::string> WarnOfDullDrivers(const Series& series,
                                           const Drivers& drivers) {
  std::vector<std::string> warnings;
  const Matrix inputs = series.inputs(
      SampleRows(series, series.extents, 0, kRowsExamined), Eigen::all);
  for (const bool input : {true, false}) {
    const std::vector<Driver>& all =
        input ? drivers.inputs : drivers.parameters;
    const Matrix& values = input ? inputs : series.parameters;
    for (Index j = 0; j < std::ssize(all); ++j) {
      const char* flaw = all[j].low == all[j].high ? "is constant"
                         : Follows(values.leftCols(j + 1))
                             ? "follows from those before it"
                         : input && ForetellsItself(series, j)
                             ? "has no more than two frequencies"
                             : nullptr;
      if (flaw == nullptr) continue;
      warnings.push_back(fmt::format(
          "the {} '{}' {}, which is too dull to identify the response to it: "
          "do not rely on runs where it varies otherwise. Record with {}",
          input ? "input" : "parameter", all[j].name, flaw,
          input ? "steps, a sweep or noise" : "more values of it"));
    }
  }
  return warnings;
}

}  // namespace orrery::driven
