#include "core/driven/series.h"

#include <algorithm>
#include <bit>

#include "core/data/forcing.h"
#include "core/evaluate/split.h"
#include "core/linalg/parallel.h"
#include "core/linalg/tiles.h"
#include "core/model/forcing.h"
#include "core/model/model.h"

namespace orrery::driven {
namespace {

constexpr Index kLongestRun = 1023;
// Leads are pooled from 1, 4, 16, 64 and 256 on.
constexpr Index kLeadBins = 5;
// Squared errors over the variance: round-off, and a run that is lost.
constexpr double kLeastSquare = 1e-24;
constexpr double kMostSquare = 100;
constexpr Index kStressedRows = 20'000;
constexpr double kStress = 1.2;
constexpr double kStressDither = 1e-3;

}  // namespace

absl::StatusOr<Series> Series::Of(const Snapshots& data, const Frame& frame,
                                  const Progress& progress) {
  Series series = {
      Matrix(data.rows(), frame.size()),
      frame.basis.rows(),
      Vector::Zero(data.rows()),
      Matrix(data.rows(), frame.drivers.inputs.size()),
      Matrix(data.extents().size(), 2 * frame.drivers.parameters.size()),
      data.extents()};
  if (series.inputs.cols() > 0) {
    const Snapshots inputs = InputsOf(data);
    RETURN_IF_ERROR(
        CheckInputs(frame.drivers.inputs, inputs.trajectories(), {}).status());
    ASSIGN_OR_RETURN(series.inputs, inputs.Read({0, data.rows()}));
    series.inputs = frame.InputScaling().Apply(series.inputs);
  }
  for (Index t = 0; t < series.parameters.rows(); ++t) {
    series.parameters.row(t) =
        frame.ScaleParameters(data.trajectories()[t].parameters);
  }
  const Blocks blocks(data.rows(), BlockRows(data.cols()));
  Stage work(progress, "projecting", blocks.count());
  RETURN_IF_ERROR(TryParallelFor(blocks.count(), [&](Index b) -> absl::Status {
    ASSIGN_OR_RETURN(const Matrix states, data.Read(blocks[b]));
    auto own = series.coordinates.middleRows(blocks[b].begin, states.rows());
    own = frame.Encode(states);
    if (series.scored < data.cols()) {
      series.outside.segment(blocks[b].begin, states.rows()) =
          (frame.Decode(own) - states).rowwise().squaredNorm() /
          frame.basis.row(0).squaredNorm();
    }
    return work.Advance(1);
  }));
  return series;
}

Index Series::TrajectoryOf(Index row) const {
  return std::ranges::upper_bound(extents, row, {}, &Range::end) -
         extents.begin();
}

History Series::Around(Index row) const {
  const Index t = TrajectoryOf(row);
  return {coordinates.middleRows(extents[t].begin, extents[t].size()),
          inputs.middleRows(extents[t].begin, extents[t].size()),
          parameters.row(t)};
}

void Series::Fill(const StepMap& map, Index row, double* state) const {
  FillState(map, Around(row), row - ExtentOf(row).begin, state);
}

Vector Series::StartAt(const StepMap& map, Index row) const {
  return FindStart(map, Around(row), row - ExtentOf(row).begin);
}

Judge::Judge(const Series& series, const std::vector<Range>& stretches)
    : series_(series),
      variance_((series.coordinates.leftCols(series.scored).squaredNorm() +
                 series.outside.sum()) /
                static_cast<double>(series.outside.size())) {
  std::vector<Range> starts;
  for (const Range stretch : stretches) {
    // A field without inputs is its own whole state, and needs no history.
    const Index history =
        series.inputs.cols() == 0 && series.scored > kMostOwnValues
            ? 0
            : std::min<Index>(kFilteredRows, stretch.size() / 4);
    const Index first =
        std::max(stretch.begin, series.ExtentOf(stretch.begin).begin + history);
    const Index room =
        std::clamp<Index>((stretch.end - first) / 2, 1, kLongestRun);
    if (first + room < stretch.end)
      starts.push_back({first, stretch.end - room});
  }
  const std::vector<Index> rows = ListRows(starts);
  const Index count =
      std::min(std::ssize(rows), std::clamp<Index>(128 / series.scored, 6, 24));
  for (Index i = 0; i < count; ++i) {
    const Index row = rows[i * std::ssize(rows) / count];
    const Range host =
        *std::ranges::upper_bound(stretches, row, {}, &Range::end);
    runs_.push_back({row, std::min(host.end, row + 1 + kLongestRun)});
  }
}

Matrix Judge::Stress(const StepMap& map) const {
  const Range all = std::ranges::max(series_.extents, {}, &Range::size);
  const Vector mean =
      series_.inputs.middleRows(all.begin, all.size()).colwise().mean();
  Stepper stepper(map);
  Vector state = series_.StartAt(map, all.end - 1);
  Vector inputs(map.inputs);
  Matrix run(std::min(all.size(), kStressedRows), map.observed);
  for (Index i = 0; i < run.rows(); ++i) {
    inputs = mean + kStress * (series_.inputs.row(all.end - 1 - i) - mean);
    stepper.Step(state.data(), inputs.data());
    stepper.Dither(kStressDither, i, state.data());
    run.row(i) = state.head(map.observed);
  }
  return run;
}

bool Judge::Withstands(const StepMap& map) const {
  return map.inputs == 0 || Stress(map).cwiseAbs2().mean() < 1e4 * variance_;
}

Index Judge::steps() const { return CountRows(runs_); }

Verdict Judge::Score(const StepMap& map) const {
  if (runs_.empty()) return {};
  const Index r = std::min(map.observed, series_.scored);
  const auto run = [&](Index i) -> absl::StatusOr<Matrix> {
    Matrix sums = Matrix::Zero(2, kLeadBins);
    Stepper stepper(map);
    Vector state = series_.StartAt(map, runs_[i].begin);
    bool lost = false;
    for (Index lead = 1; lead < runs_[i].size(); ++lead) {
      const Index row = runs_[i].begin + lead;
      if (!lost) stepper.Step(state.data(), series_.inputs.row(row).data());
      const auto truth = series_.coordinates.row(row).head(series_.scored);
      const double square =
          ((state.head(r) - truth.head(r)).squaredNorm() +
           truth.tail(truth.size() - r).squaredNorm() + series_.outside[row]) /
          variance_;
      lost = lost || !(square < 1e6 * kMostSquare);
      const auto bin = static_cast<Index>(
          (std::bit_width(static_cast<uint64_t>(lead)) - 1) / 2);
      sums(0, bin) += lost ? kMostSquare : std::min(square, kMostSquare);
      ++sums(1, bin);
    }
    return sums;
  };
  const Matrix sums = *ParallelSum<Matrix>({0, std::ssize(runs_)}, run);
  const Index bins = (sums.row(1).array() > 0).count();
  const Eigen::ArrayXd means =
      sums.row(0).head(bins).cwiseQuotient(sums.row(1).head(bins));
  // A surrogate is for long runs, so the later bins count for more.
  const Eigen::ArrayXd weights = sums.row(1).head(bins).cwiseSqrt();
  return {((means + kLeastSquare).log() * weights).sum() / weights.sum(),
          means[bins - 1]};
}

}  // namespace orrery::driven
