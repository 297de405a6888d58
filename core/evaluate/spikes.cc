#include "core/evaluate/spikes.h"

#include <algorithm>
#include <numeric>
#include "core/base/median.h"
#include "core/base/random.h"
#include "core/base/status.h"
#include "core/evaluate/split.h"
#include "core/linalg/passes.h"

namespace orrery {
namespace {

constexpr Index kLongestSpike = 8;
constexpr double kSpikeRatio = 100;
constexpr Index kShortestTrajectory = 8 * kLongestSpike;

constexpr double kWildRatio = 10;

// The factors (N) that give each named column a usual size of 1, from `offsets`
// (rows, N) of a sample. One that hardly ever moves does not count.
Vector UsualFactors(const Matrix& offsets, const StateLayout& layout) {
  Vector factors = Vector::Ones(offsets.cols());
  for (const auto& [name, values] : layout.Groups()) {
    Vector sizes =
        offsets.middleCols(values.begin, values.size()).rowwise().norm();
    const auto usual = sizes.begin() + (sizes.size() - 1) * 9 / 10;
    std::nth_element(sizes.begin(), usual, sizes.end());
    factors.segment(values.begin, values.size())
        .setConstant(*usual > 1e-150 ? 1 / *usual : 0);
  }
  return factors;
}

}  // namespace

absl::StatusOr<std::vector<Index>> FindStartupSpikes(const Snapshots& data) {
  Random random(0);
  const std::vector<Index> probes = random.Stratified(data.cols(), 2048);
  std::vector<Range> spikes;
  for (const Range extent : data.extents()) {
    if (extent.size() < kShortestTrajectory) continue;
    // The head goes on past a spike, to tell it from a steady decay.
    const Range head = {extent.begin, extent.begin + 2 * kLongestSpike};
    std::vector<Index> rows = ListRows({head});
    for (const Index i : random.Stratified(extent.end - head.end, 128)) {
      rows.push_back(head.end + i);
    }
    ASSIGN_OR_RETURN(const Matrix values, PickValues(data, rows, probes));
    const Vector mean =
        values.bottomRows(values.rows() - head.size()).colwise().mean();
    const Vector distances = (values.rowwise() - mean).rowwise().norm();
    if (!distances.allFinite()) continue;
    for (Index count = kLongestSpike; count > 0; --count) {
      const double rest = distances.tail(distances.size() - count).maxCoeff();
      if (rest > 0 && distances[count - 1] > kSpikeRatio * rest) {
        spikes.push_back({extent.begin, extent.begin + count});
        break;
      }
    }
  }
  return ListRows(spikes);
}

std::string DescribeSpikes(const Snapshots& data,
                           const std::vector<Index>& rows) {
  return fmt::format(
      "{}{} a start-up spike, over {:g} times as far from the mean as the rows "
      "after it",
      data.DescribeRow(rows[0]),
      rows.size() == 1 ? " is"
                       : fmt::format(" and {} more are", rows.size() - 1),
      kSpikeRatio);
}

absl::StatusOr<WildValues> FindWildValues(const Snapshots& data,
                                          const Progress& progress) {
  WildValues wild;
  if (data.rows() < kShortestTrajectory) return wild;
  ASSIGN_OR_RETURN(
      const Matrix sample,
      data.Gather(
          Random(0).Stratified(
              data.rows(), std::clamp<Index>((1 << 17) / data.cols(), 5, 512)),
          {0, data.cols()}));
  if (!sample.allFinite()) return wild;  // The fit will name the value.
  Vector center(data.cols());
  for (Index j = 0; j < data.cols(); ++j)
    center[j] = Median({sample.col(j).begin(), sample.col(j).end()});
  const Vector factors = UsualFactors(sample.rowwise() - center, data.layout());
  const Snapshots scaled = factors.isOnes(0) ? data : data.Scaled(factors);
  const Vector origin = center.cwiseProduct(factors);
  ASSIGN_OR_RETURN(auto seen, CenteredRows(scaled, Range{0, data.rows()},
                                           origin, progress, "screening")
                                  .Project(Matrix::Zero(1, data.cols())));
  Vector& squares = seen.squared_norms;
  if (!squares.allFinite()) return wild;
  std::vector<Index> order(data.rows());
  std::iota(order.begin(), order.end(), 0);
  const Index most = std::clamp<Index>(data.rows() / 200, 1, 100);
  std::ranges::partial_sort(order, order.begin() + most + 1, std::greater(),
                            [&](Index row) { return squares[row]; });
  double rest = squares(std::span(order).subspan(most)).sum();
  for (Index count = most; count > 0 && wild.rows.empty(); --count) {
    const double least = squares[order[count - 1]];
    const double next = squares[order[count]];
    if (next > 0 && least > kWildRatio * kWildRatio * next && least > rest / 10)
      wild.rows.assign(order.begin(), order.begin() + count);
    rest += least;
  }
  std::erase_if(wild.rows, [&](Index row) {
    return row < data.ExtentOf(row).begin + kLongestSpike;
  });
  if (wild.rows.empty()) return wild;
  const Index row = wild.rows[0];
  ASSIGN_OR_RETURN(const Vector state, data.Read({row, row + 1}));
  Index value = 0;
  (state - center).cwiseProduct(factors).cwiseAbs().maxCoeff(&value);
  wild.description = fmt::format(
      "{}, {} is {:g}, over {:g} times as far out as the rest of the data{}",
      data.DescribeRow(row), data.layout().DescribeValue(value), state[value],
      kWildRatio,
      wild.rows.size() > 1
          ? fmt::format(", as are values in {} more rows", wild.rows.size() - 1)
          : "");
  std::ranges::sort(wild.rows);
  return wild;
}

}  // namespace orrery
