#include "core/model/ensemble.h"

#include <algorithm>
#include <complex>
#include <utility>

#include "core/base/check_range.h"
#include "core/linalg/parallel.h"

namespace orrery {
namespace {

// The values that a group of members may keep, and the most members in one.
constexpr Index kGroupValues = 1 << 24;
constexpr Index kGroupMembers = 384;
// For the paths that are followed together.
constexpr Index kMostPathBytes = Index{2} << 30;

// What a Track and its draws hold for each row of each member.
Index ValuesKept(const Run& run) {
  return run.starts().latent.cols() + 4 +
         run.model().record().calibration.factors.rows();
}

// Interpolates between the rising values of `sorted`, which is not empty.
double Quantile(std::span<const double> sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const double below = sorted[static_cast<size_t>(position)];
  const double above = sorted[static_cast<size_t>(std::ceil(position))];
  return below == above
             ? below
             : std::lerp(below, above, position - std::floor(position));
}

// Makes an ensemble of the one member, and returns the errors to add to it.
absl::StatusOr<std::optional<ErrorPaths>> Scatter(
    const Model& model, const std::optional<Snapshots>& data,
    const EnsembleOptions& options, Members& members) {
  const Calibration& calibration = model.record().calibration;
  const bool calibrated = data && !options.perturbation && !calibration.empty();
  std::optional<double> perturbation = options.perturbation;
  if (calibrated && calibration.perturbation > 0)
    perturbation = calibration.perturbation;
  ASSIGN_OR_RETURN(members,
                   model.rom().Scatter(members, options.members, perturbation,
                                       options.run.seed));
  if (members.size() == 1) return std::nullopt;
  if (calibrated) {
    ASSIGN_OR_RETURN(Outlook outlook,
                     model.OutlookFrom(*data, data->rows() - 1));
    return ErrorPaths(std::move(outlook), model.transform().angles(),
                      model.rom().step(), options.run.seed);
  }
  if (!options.perturbation && !model.signature().stochastic &&
      options.run.future_inputs.size() < 2 &&
      members.latent.row(0) == members.latent.row(1)) {
    return NoCalibration("`members`");
  }
  return std::nullopt;
}

// Those rows of those members of a group, in the user's units.
Matrix StatesOf(const Ensemble& ensemble, const Track& track,
                const Matrix& draws, Range group, Range rows) {
  Matrix states = ensemble.run.model().Decode(track.Part(group, rows));
  if (!ensemble.errors) return states;
  Matrix picked(states.rows(), draws.cols());
  for (Index i = 0; i < group.size(); ++i) {
    picked.middleRows(i * rows.size(), rows.size()) = draws.middleRows(
        (group.begin + i) * track.rows + rows.begin, rows.size());
  }
  ensemble.errors->AddTo(states, picked);
  return states;
}

// Angles are taken about their circular mean, which stays in its range.
void Unwrap(const std::vector<Angle>& angles, Matrix& members) {
  for (const Angle& angle : angles) {
    const double radians = angle.radians();
    std::complex<double> sum;
    for (const double x : members.col(angle.value)) {
      if (!std::isnan(x)) sum += std::polar(1.0, x * radians);
    }
    const double mean = angle.Wrap(std::arg(sum) / radians);
    for (double& x : members.col(angle.value))
      x = mean + std::remainder(x - mean, angle.period());
  }
}

}  // namespace

absl::StatusOr<Ensemble> StartEnsemble(const Model& model,
                                       const std::optional<Snapshots>& data,
                                       EnsembleOptions options) {
  options.run.paths = 1;
  ASSIGN_OR_RETURN(Model ready,
                   data ? model.For(options.run, *data, data->rows() - 1)
                        : model.For(options.run));
  const Index window = model.signature().window;
  const bool each_row = data && options.from_each_row;
  RETURN_IF_ERROR(CheckRange<Index>("members", options.members, 1, INT32_MAX));
  Starts starts;
  if (data) {
    std::vector<Index> rows;
    for (const Range extent : data->extents()) {
      for (Index row = extent.begin + window - 1; each_row && row < extent.end;)
        rows.push_back(row++);
    }
    if (rows.empty()) rows = {data->rows() - 1};
    ASSIGN_OR_RETURN(starts, ready.Encode(*data, rows));
  } else {
    ASSIGN_OR_RETURN(starts.members, model.transform().seasons() == nullptr
                                         ? ready.rom().FirstState()
                                         : ready.rom().Rom::FirstState());
  }
  std::optional<ErrorPaths> errors;
  if (!each_row) {
    ASSIGN_OR_RETURN(errors, Scatter(ready, data, options, starts.members));
  } else if (model.signature().stochastic) {
    ASSIGN_OR_RETURN(starts.members, ready.rom().Scatter(starts.members, {}, {},
                                                         options.run.seed));
  }
  Run run(std::move(ready), std::move(starts), options.run.max_norm);
  if (each_row && window > 1) {
    run.Warn(
        fmt::format("a state of this model is {} consecutive snapshots, so "
                    "the first {} of each trajectory start no member",
                    window, window - 1));
  }
  return Ensemble{std::move(run), std::move(errors)};
}

// A group is as large as lets it keep all its rows. A member too long for that
// runs alone, piece by piece.
absl::Status StreamMembers(Ensemble& ensemble, Schedule schedule,
                           Index block_rows, const Progress& progress,
                           const std::function<absl::Status(Matrix)>& take) {
  auto& [run, errors] = ensemble;
  const Index rows_kept = std::max<Index>(1, kGroupValues / ValuesKept(run));
  const Blocks groups(
      run.starts().size(),
      std::min(kGroupMembers, rows_kept / std::max<Index>(1, schedule.rows)));
  const Blocks pieces(schedule.rows, rows_kept);
  for (Index g = 0; g < groups.count(); ++g) {
    run.StartGroup(groups[g]);
    if (errors) errors->StartGroup(groups[g]);
    for (Index p = 0; p < pieces.count(); ++p) {
      ASSIGN_OR_RETURN(const Track track,
                       run.Advance(pieces[p].size(), schedule.every, progress));
      const Matrix draws =
          errors ? errors->Advance(track.rows, schedule.every) : Matrix();
      const Blocks members(groups[g].size(), block_rows / track.rows);
      const Blocks rows(track.rows, block_rows);
      for (Index i = 0; i < members.count() * rows.count(); ++i) {
        RETURN_IF_ERROR(
            take(StatesOf(ensemble, track, draws, members[i / rows.count()],
                          rows[i % rows.count()])));
      }
    }
  }
  return absl::OkStatus();
}

EnsembleStatistics DescribeEnsemble(ConstMatrixRef members,
                                    std::span<const double> shares) {
  const Index size = members.cols();
  EnsembleStatistics result = {Vector::Constant(size, NAN),
                               Vector::Constant(size, NAN),
                               Matrix::Constant(std::ssize(shares), size, NAN)};
  std::vector<Index> alive;
  for (Index i = 0; i < members.rows(); ++i) {
    if (!std::isnan(members(i, 0))) alive.push_back(i);
  }
  if (alive.empty()) return result;
  Matrix by_value = members(alive, Eigen::all).transpose();
  for (Index j = 0; j < size; ++j) {
    auto values = by_value.row(j);
    result.mean[j] = values.mean();
    result.spread[j] =
        std::sqrt((values.array() - result.mean[j]).square().mean());
    if (shares.empty()) continue;
    const std::span<double> sorted(values.data(), alive.size());
    std::ranges::sort(sorted);
    for (Index q = 0; q < std::ssize(shares); ++q) {
      result.quantiles(q, j) = Quantile(sorted, shares[q]);
    }
  }
  return result;
}

absl::Status StreamStatistics(
    Ensemble& ensemble, Schedule schedule, std::span<const double> shares,
    Index values, const Progress& progress,
    const std::function<absl::Status(const Matrix&, const Matrix&,
                                     const Matrix&)>& take) {
  Run& run = ensemble.run;
  const Signature& signature = run.model().signature();
  const Range all = {0, run.starts().size()};
  if (all.size() * signature.path_bytes > kMostPathBytes) {
    return InvalidArgument(
        "statistics of this model take at most {} members, not {}",
        kMostPathBytes / signature.path_bytes, all.size());
  }
  std::optional<ErrorPaths>& errors = ensemble.errors;
  if (errors) errors->StartGroup(all);
  const std::vector<Angle>& angles = run.model().transform().angles();
  const Index count = std::ssize(shares);
  const Index row_values =
      std::max(all.size(), count) * std::max(values, ValuesKept(run));
  const Blocks blocks(schedule.rows,
                      std::min<Index>(1024, kGroupValues / row_values));
  for (Index b = 0; b < blocks.count(); ++b) {
    ASSIGN_OR_RETURN(const Track track,
                     run.Advance(blocks[b].size(), schedule.every, progress));
    const Matrix draws =
        errors ? errors->Advance(track.rows, schedule.every) : Matrix();
    Matrix means(track.rows, signature.state_size());
    Matrix spreads(track.rows, means.cols());
    Matrix quantiles(track.rows * count, means.cols());
    ParallelFor(track.rows, [&](Index row) {
      Matrix states = StatesOf(ensemble, track, draws, all, {row, row + 1});
      Unwrap(angles, states);
      const EnsembleStatistics found = DescribeEnsemble(states, shares);
      means.row(row) = found.mean;
      for (const Angle& angle : angles)
        means(row, angle.value) = angle.Wrap(means(row, angle.value));
      spreads.row(row) = found.spread;
      quantiles.middleRows(row * count, count) = found.quantiles;
    });
    RETURN_IF_ERROR(take(means, spreads, quantiles));
  }
  return absl::OkStatus();
}

}  // namespace orrery
