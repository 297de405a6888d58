#include "core/estimate/measure.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/random.h"
#include "core/data/forcing.h"
#include "core/estimate/space.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"
#include "core/linalg/factors.h"
#include "core/linalg/parallel.h"
#include "core/linalg/tiles.h"

namespace orrery::estimate {
namespace {

// The values of the states that are held, and of the latent ones.
constexpr Index kSampledValues = 1 << 21;
constexpr Index kSampledLatentValues = 1 << 20;
constexpr Index kMostStretches = 320;
constexpr Index kMostFurtherModes = 40;
// The share of the data's variance below which a further mode is not worth it.
constexpr double kLeastModeVariance = 1e-5;
// A wider state keeps only the leading part of its covariances.
constexpr Index kWidestExact = 256;
constexpr Index kLeadingFactors = 100;
// The most steps over which a step's errors are taken to add up in line.
constexpr double kLongestErrorMemory = 30;
// They are enlarged to no more than this share of the data's variance.
constexpr double kLargestLastingError = 0.03;

// Some stretches of consecutive steps, end to end.
struct Sample {
  std::vector<Index> rows;
  std::vector<Range> stretches;
  // The places among the rows that are followed by their next step.
  std::vector<Index> before;
  std::vector<Index> after;

  Members members = {};
  // (rows, N): what their states have beyond the members'. Wide states have
  // only the first rows.
  Matrix residuals = {};
};

Sample ChooseRows(const Signature& signature, const Snapshots& data) {
  const Index lag = signature.lag;
  // A start that is estimated from a longer history takes longer.
  const Index most =
      std::clamp<Index>(std::min(kSampledValues / data.cols(),
                                 kSampledLatentValues / signature.width),
                        96, signature.history > signature.window ? 1024 : 8192);
  const Index length = std::max<Index>(3, most / kMostStretches);
  std::vector<Range> all;
  Index total = 0;
  for (Range extent : data.extents()) {
    extent.begin +=
        std::max(signature.window - 1,
                 std::min(signature.history - 1, extent.size() / 4));
    if (extent.size() <= lag) continue;
    all.push_back(extent);
    total += extent.size() / lag;
  }
  std::vector<Range> blocks;
  for (const Range extent : all) {
    const Blocks cut(extent, lag * (total <= most ? 64 : length));
    for (Index b = 0; b < cut.count(); ++b) blocks.push_back(cut[b]);
  }
  Sample sample;
  for (const Index b : Random(0).Stratified(
           std::ssize(blocks), total <= most ? most : most / length)) {
    const Index first = std::ssize(sample.rows);
    for (Index row = blocks[b].begin; row < blocks[b].end; row += lag) {
      if (row > blocks[b].begin) {
        sample.before.push_back(std::ssize(sample.rows) - 1);
        sample.after.push_back(std::ssize(sample.rows));
      }
      sample.rows.push_back(row);
    }
    sample.stretches.push_back({first, std::ssize(sample.rows)});
  }
  return sample;
}

absl::Status EncodeSample(const Model& model, const Snapshots& data,
                          const Progress& progress, Sample& sample) {
  const Signature& signature = model.inner_signature();
  const Index count = std::ssize(sample.rows);
  Members& members = sample.members;
  members = {Matrix(count, signature.width), std::vector<Index>(count)};
  members.parameters.resize(count, std::ssize(signature.drivers.parameters));
  if (const Index m = std::ssize(signature.drivers.inputs); m > 0) {
    ASSIGN_OR_RETURN(members.inputs,
                     InputsOf(data).Gather(sample.rows, {0, m}));
  }
  Stage work(progress, "preparing for sensors", std::ssize(sample.stretches));
  RETURN_IF_ERROR(TryParallelFor(
      std::ssize(sample.stretches), [&](Index s) -> absl::Status {
        const Range own = sample.stretches[s];
        const auto rows = std::span(sample.rows).subspan(own.begin, own.size());
        ASSIGN_OR_RETURN(const Model ready, model.For({}, data, rows[0]));
        ASSIGN_OR_RETURN(const Starts starts, ready.Encode(data, rows));
        members.latent.middleRows(own.begin, own.size()) =
            starts.members.latent;
        if (members.parameters.cols() > 0) {
          members.parameters.middleRows(own.begin, own.size()).rowwise() =
              data.trajectories()[data.TrajectoryOf(rows[0])].parameters;
        }
        return work.Advance(1);
      }));
  const Snapshots inner = model.transform().Apply(data);
  const Index held =
      std::min(count, std::max<Index>(6, 2 * kSampledValues / inner.cols()));
  ASSIGN_OR_RETURN(
      sample.residuals,
      inner.Gather(std::span(sample.rows).first(held), {0, inner.cols()}));
  sample.residuals -= model.rom().Decode(
      {members.latent.topRows(held), std::vector<Index>(held)}, {});
  return absl::OkStatus();
}

// (pairs, width): where the model takes the first of each pair.
absl::StatusOr<Matrix> StepSample(const Model& model, const Sample& sample,
                                  const Progress& progress) {
  const Members& all = sample.members;
  Matrix stepped(sample.before.size(), all.latent.cols());
  const Blocks blocks(stepped.rows(), 256);
  RETURN_IF_ERROR(TryParallelFor(blocks.count(), [&](Index b) -> absl::Status {
    const auto before =
        std::span(sample.before).subspan(blocks[b].begin, blocks[b].size());
    const auto after =
        std::span(sample.after).subspan(blocks[b].begin, blocks[b].size());
    Members members = all.Pick(before);
    members.parameters = all.parameters(before, Eigen::all);
    if (all.inputs.size() > 0) members.inputs = all.inputs(after, Eigen::all);
    StepReport report;
    report.distances.resize(members.size());
    RETURN_IF_ERROR(model.rom().Step(members, 1, progress, report));
    stepped.middleRows(blocks[b].begin, members.size()) = members.latent;
    return absl::OkStatus();
  }));
  return stepped;
}

// The correlation of the rows of `values` from one step to the next.
double Persistence(ConstMatrixRef values, const Sample& sample) {
  double product = 0;
  double squares = 1e-300;
  for (const Index i : sample.after) {
    if (i >= values.rows()) break;
    product += values.row(i - 1).dot(values.row(i));
    squares +=
        (values.row(i - 1).squaredNorm() + values.row(i).squaredNorm()) / 2;
  }
  return product / squares;
}

// Orthonormal, by falling variance.
absl::StatusOr<Matrix> PrincipalModes(ConstMatrixRef residuals, Index most) {
  const Matrix leading = LeadingRows(residuals, most);
  ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                   DecomposeSymmetric(TimesTransposed(leading, leading)));
  Matrix modes = Times(eigen.vectors, leading);
  OrthonormalizeRows(modes);
  return modes;
}

// Sets the modes that last or stand out from white noise, and returns their
// amounts (rows, J).
absl::StatusOr<Matrix> FindFurtherModes(const Sample& sample, double spread,
                                        Climate& climate) {
  const Matrix& residuals = sample.residuals;
  const Index count = std::ssize(sample.rows);
  const auto rows = static_cast<double>(count);
  const auto size = static_cast<double>(residuals.cols());
  const double least = kLeastModeVariance * rows * spread * spread;
  double left = residuals.squaredNorm();
  if (residuals.rows() < count || count < 8 || left <= least)
    return Matrix(count, 0);
  ASSIGN_OR_RETURN(
      const Matrix modes,
      PrincipalModes(residuals, std::min(kMostFurtherModes, count / 2)));
  const Matrix amounts = TimesTransposed(residuals, modes);
  // The share of white noise that its largest mode takes, by Marchenko and
  // Pastur.
  const double edge = std::pow(1 / std::sqrt(size) + 1 / std::sqrt(rows), 2);
  std::vector<Index> kept;
  Vector persistence(modes.rows());
  for (Index j = 0; j < modes.rows(); ++j) {
    const double squares = amounts.col(j).squaredNorm();
    persistence[j] = Persistence(amounts.col(j).eval(), sample);
    if (squares > least &&
        (std::abs(persistence[j]) > 0.15 + 2 / std::sqrt(rows) ||
         squares > std::max(1.5 * edge, 3 / size) * left))
      kept.push_back(j);
    left -= squares;
  }
  climate.modes = modes(kept, Eigen::all);
  climate.persistence = persistence(kept);
  return Matrix(amounts(Eigen::all, kept));
}

// (N): the variance that as many modes leave of rows that they were not fitted
// to.
absl::StatusOr<Vector> MeasureRest(const Sample& sample, Index modes) {
  const Matrix& residuals = sample.residuals;
  const auto rows = static_cast<double>(residuals.rows());
  Vector variances = residuals.colwise().squaredNorm() / rows;
  if (modes == 0) return variances;
  const Index fitted = residuals.rows() * 3 / 4;
  ASSIGN_OR_RETURN(const Matrix others,
                   PrincipalModes(residuals.topRows(fitted), modes));
  Matrix left = residuals - Times(TimesTransposed(residuals, others), others);
  variances =
      left.bottomRows(left.rows() - fitted).array().square().colwise().mean();
  // So few rows tell each value's variance only roughly.
  const Vector usual = residuals.colwise().squaredNorm();
  return (variances + usual * (variances.sum() / usual.sum())) / 2;
}

// The variance (N) that a held-out step has beyond those of the sample, as far
// as it is due to what the coordinates leave out.
Vector UnseenRest(const Model& model, const Calibration& calibration,
                  const Sample& sample, const Matrix& stepped) {
  const Matrix& residuals = sample.residuals;
  Vector unseen = Vector::Zero(residuals.cols());
  const Index count = std::min(stepped.rows(), BlockRows(residuals.cols()));
  if (calibration.empty()) return unseen;
  const std::vector<Index> zeros(count);
  const auto after = std::span(sample.after).first(count);
  const auto latent = sample.members.latent(after, Eigen::all);
  const double moved = (model.rom().Decode({latent, zeros}, {}) -
                        model.rom().Decode({stepped.topRows(count), zeros}, {}))
                           .squaredNorm() /
                       static_cast<double>(count);
  const double left =
      residuals.squaredNorm() / static_cast<double>(residuals.rows());
  const double held_out =
      std::pow(calibration.errors[0] * model.metric().spread, 2);
  if (!(left > 0 && held_out > moved + left)) return unseen;
  return residuals.colwise().squaredNorm() /
         static_cast<double>(residuals.rows()) *
         std::min(3.0, held_out / (moved + left) - 1);
}

// How much of what the modes leave belongs to the state. If it is white in time
// and in space, it was the noise of the recording.
double RealShare(const Sample& sample, const Climate& climate,
                 const Matrix& amounts) {
  Matrix left = sample.residuals;
  if (amounts.cols() > 0) left -= Times(amounts, climate.modes);
  const Index pairs = left.cols() - 1;
  const double neighbours =
      left.leftCols(pairs).cwiseProduct(left.rightCols(pairs)).sum() /
      (left.squaredNorm() + 1e-300);
  const double order =
      std::max(Persistence(left, sample), pairs > 16 ? neighbours : 0);
  return std::clamp(5 * (order - 0.15), 0.0, 1.0);
}

// A factor of the mean product of the `rows` with themselves.
Matrix FactorOf(const Matrix& rows) {
  const double root = std::sqrt(static_cast<double>(rows.rows()));
  if (rows.cols() <= kWidestExact)
    return UpperFactor(CovarianceOf(rows)) / root;
  Matrix factor = LeadingRows(rows, kLeadingFactors);
  const double least = 1e-14 * factor.squaredNorm();
  Index kept = factor.rows();
  while (kept > 1 && factor.row(kept - 1).squaredNorm() <= least) --kept;
  return factor.topRows(kept) / root;
}

// Errors that last add up faster than white ones, and those that a noisy
// recording causes cancel.
double ErrorMemory(const Matrix& errors, Index width, const Sample& sample) {
  Sample pairs;
  for (size_t i = 1; i < sample.after.size(); ++i) {
    if (sample.before[i] == sample.after[i - 1])
      pairs.after.push_back(static_cast<Index>(i));
  }
  const double kept = Persistence(errors.leftCols(width), pairs);
  if (kept * kept * static_cast<double>(pairs.after.size()) < 16) return 1;
  return std::clamp((1 + kept) / (1 - kept), 0.3, kLongestErrorMemory);
}

}  // namespace

double ClimateBytes(const Snapshots& data) {
  const Index held = std::max(6 * data.cols(), 2 * kSampledValues);
  return 3.0 * sizeof(double) *
         static_cast<double>(std::min(held, data.rows() * data.cols()));
}

absl::StatusOr<Climate> MeasureClimate(const Model& model,
                                       const Calibration& calibration,
                                       const Snapshots& data,
                                       const Progress& progress) {
  if (model.signature().history == 0) return Climate();
  const Model blendable = model.Blendable();
  const Signature& signature = blendable.inner_signature();
  Sample sample = ChooseRows(signature, data);
  if (sample.after.size() < 2) return Climate();
  RETURN_IF_ERROR(EncodeSample(blendable, data, progress, sample));
  const Members& members = sample.members;
  if (!members.latent.allFinite() || !sample.residuals.allFinite())
    return Climate();

  ASSIGN_OR_RETURN(const Matrix stepped,
                   StepSample(blendable, sample, progress));

  Climate climate;
  ASSIGN_OR_RETURN(const Matrix amounts,
                   FindFurtherModes(sample, signature.extent.spread, climate));
  ASSIGN_OR_RETURN(climate.rest, MeasureRest(sample, amounts.cols()));
  climate.rest += UnseenRest(blendable, calibration, sample, stepped);
  climate.rest =
      (climate.rest * RealShare(sample, climate, amounts)).cwiseSqrt();

  const Index width = signature.width;
  const Index q = members.parameters.cols();
  Matrix states(members.size(), width + amounts.cols() + q);
  states.leftCols(width) = members.latent;
  states.middleCols(width, amounts.cols()) = amounts;
  states.rightCols(q) =
      SharesOfRanges(signature.drivers.parameters, members.parameters);
  Matrix errors = states(sample.after, Eigen::all);
  errors.leftCols(width) -= stepped;
  errors.middleCols(width, amounts.cols()) -=
      amounts(sample.before, Eigen::all) * climate.persistence.asDiagonal();
  errors.rightCols(q).setZero();
  errors = errors.array().isFinite().select(errors, 0);
  const Matrix latent =
      members.latent.rowwise() - members.latent.colwise().mean();
  const double room = kLargestLastingError * latent.squaredNorm() /
                      (errors.leftCols(width).squaredNorm() + 1e-300);
  climate.error_memory = ErrorMemory(errors, width, sample);
  errors.leftCols(width) *=
      std::sqrt(std::min(climate.error_memory, std::max(1.0, room)));

  climate.mean = states.colwise().mean();
  climate.spread = FactorOf(states.rowwise() - climate.mean);
  climate.errors = FactorOf(errors);
  climate.last = states.bottomRows(1);
  for (const double time :
       model.transform().TimesOf(data, {data.rows() - 1, data.rows()}))
    climate.end_time = time;
  const bool finite = climate.rest.allFinite() && climate.spread.allFinite() &&
                      climate.errors.allFinite();
  return finite ? std::move(climate) : Climate();
}

}  // namespace orrery::estimate
