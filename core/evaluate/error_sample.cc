#include "core/evaluate/error_sample.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/random.h"
#include "core/evaluate/held_out.h"

namespace orrery {
namespace {

constexpr Index kMostProbes = 32;
constexpr Index kMostProfileValues = 1 << 17;
constexpr Index kMostExampleValues = 1 << 21;
// A model that is this much worse on held-out rows has learned the others by
// heart.
constexpr double kMostOptimism = 2;

// 1, 2, 3, 4, 6, 9, ... steps of `stride` rows, and the last.
std::vector<Index> GrowingLeads(Index last, Index stride) {
  std::vector<Index> leads;
  last = std::max<Index>(1, last / stride);
  for (Index steps = 1; 5 * steps < 4 * last;
       steps = std::max(steps + 1, steps * 3 / 2))
    leads.push_back(steps * stride);
  leads.push_back(last * stride);
  return leads;
}

absl::StatusOr<ErrorSample> SampleTrials(const Model& model, uint64_t seed,
                                         const Snapshots& data,
                                         const Trials& trials,
                                         const Progress& progress) {
  const Index size = data.cols();
  const Index starts = std::ssize(trials.starts);
  const Index leads = std::ssize(trials.leads);
  const Index profiles = std::clamp<Index>(kMostProfileValues / size, 1, leads);
  ErrorSample sample;
  sample.starts = trials.starts;
  sample.leads = trials.leads;
  sample.sizes.setConstant(starts, leads, NAN);
  sample.probes = Random(0).Stratified(size, kMostProbes);
  sample.at_probes.assign(
      leads, Matrix::Constant(starts, std::ssize(sample.probes), NAN));
  sample.squares.setZero(profiles, size);
  const Index every = 1 + starts * size / kMostExampleValues;
  sample.examples.setZero((starts + every - 1) / every, size);
  if (starts == 0) return sample;
  Stage work(progress, "measuring errors", starts * leads);
  const Blocks groups = GroupTrials(model, trials);
  const auto in_group = [&](Index g) -> absl::StatusOr<Matrix> {
    Matrix squares = Matrix::Zero(profiles, size);
    const auto visit = [&](Index i, Index l, const auto&,
                           const auto& difference) {
      const double error = model.metric().Error(difference);
      if (!(error < 1e50)) return;
      sample.sizes(i, l) = error;
      sample.at_probes[l].row(i) = difference(sample.probes);
      squares.row(l * profiles / leads) += difference.cwiseAbs2();
      if (i % every == 0 && l <= i / every % leads && error > 0)
        sample.examples.row(i / every) = difference / error;
    };
    RETURN_IF_ERROR(RunTrialGroup(model, data, trials,
                                  {.seed = seed, .paths = kHeldOutPaths / 2},
                                  groups[g], work, visit));
    return squares;
  };
  ASSIGN_OR_RETURN(sample.squares,
                   ParallelSum<Matrix>({0, groups.count()}, in_group));
  return sample;
}

// Enlarges the errors from training rows to the size of the held-out ones.
void RemoveOptimism(const ErrorSample& held, ErrorSample& trained) {
  const Index leads = std::ssize(held.leads);
  const Index profiles = trained.squares.rows();
  Vector factors = Vector::Ones(profiles);
  for (Index l = 0; l < leads; ++l) {
    const auto mean = [l](const ErrorSample& sample) {
      const Eigen::ArrayXd known = sample.Known(l);
      return known.sum() / static_cast<double>(known.size());
    };
    double factor = std::fmax(1, mean(held) / mean(trained));
    if (factor > kMostOptimism) factor = NAN;
    trained.sizes.col(l) *= factor;
    trained.at_probes[l] *= factor;
    factors[l * profiles / leads] = std::isnan(factor) ? 0 : factor * factor;
  }
  trained.squares.array().colwise() *= factors.transpose().array();
}

Matrix Stack(const Matrix& top, const Matrix& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both << top, bottom;
  return both;
}

}  // namespace

Eigen::ArrayXd ErrorSample::Known(Index lead, const Matrix& table) const {
  Eigen::ArrayXd known(sizes.rows() - sizes.col(lead).array().isNaN().count());
  for (Index i = 0, k = 0; i < sizes.rows(); ++i) {
    if (!std::isnan(sizes(i, lead))) known[k++] = table(i, lead);
  }
  return known;
}

absl::StatusOr<ErrorSample> SampleErrors(const Model& model,
                                         const Snapshots& data, uint64_t seed,
                                         const Progress& progress) {
  const std::optional<HoldOut> split = PlanHoldOut(data);
  if (!split) return ErrorSample();
  const Signature& signature = model.signature();
  const std::vector<Index> leads = GrowingLeads(
      LongestHeldOutLead(data, *split, signature.window), signature.lag);
  // A wide state has many errors in each forecast, and costs more to run.
  const Index most = std::clamp<Index>((1 << 14) / data.cols(), 12,
                                       signature.stochastic ? 48 : 192);
  ASSIGN_OR_RETURN(ErrorSample sample,
                   SampleTrials(model, seed, data,
                                TrialsWithin(data, split->stretches,
                                             signature.window, leads, most),
                                progress));
  ASSIGN_OR_RETURN(ErrorSample trained,
                   SampleTrials(model, seed, data,
                                TrialsWithin(data, split->training,
                                             signature.window, leads, most),
                                progress));
  RemoveOptimism(sample, trained);

  Index reached = 0;
  while (reached < std::ssize(leads) && sample.Known(reached).size() > 0)
    ++reached;
  if (reached == 0) return ErrorSample();
  sample.starts.insert(sample.starts.end(), trained.starts.begin(),
                       trained.starts.end());
  std::vector<Index> order(sample.starts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return sample.starts[i]; });
  std::ranges::sort(sample.starts);
  sample.leads.resize(reached);
  sample.sizes = Matrix(
      Stack(sample.sizes, trained.sizes)(order, Eigen::seqN(0, reached)));
  for (Index l = 0; l < reached; ++l)
    sample.at_probes[l] = Matrix(
        Stack(sample.at_probes[l], trained.at_probes[l])(order, Eigen::all));
  const Index profiles =
      (reached - 1) * sample.squares.rows() / std::ssize(leads) + 1;
  sample.squares += trained.squares;
  sample.squares.conservativeResize(profiles, Eigen::NoChange);
  sample.examples = Stack(sample.examples, trained.examples);
  return sample;
}

}  // namespace orrery
