#include "core/koopman/optimized.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/koopman/exponentials.h"
#include "core/koopman/lifting.h"
#include "core/koopman/spectrum.h"

namespace orrery::koopman {
namespace {

constexpr Index kMostOptimizedRows = 8192;
constexpr size_t kMostOptimizedTrajectories = 16;
constexpr size_t kMostGuesses = 8;
constexpr Index kMostOptimizedTerms = 40;
// A mode may shrink by e to this power within the window of a start.
constexpr double kMostDecayInAWindow = 12;

std::vector<Exponent> GuessExponents(std::vector<SpectralLine> spectrum,
                                     Index most_terms) {
  std::ranges::stable_sort(spectrum, std::greater(), &SpectralLine::share);
  std::vector<Exponent> guesses;
  for (const SpectralLine& line : spectrum) {
    const Complex value = line.eigenvalue;
    const Exponent guess = {std::log(std::abs(value)), std::arg(value),
                            value.imag() != 0};
    if (value.imag() < 0 || std::abs(value) < 0.5 ||
        guesses.size() == kMostGuesses || guess.terms() > most_terms)
      continue;
    guesses.push_back(guess);
    most_terms -= guess.terms();
  }
  return guesses;
}

// The `rows` at the ends of the longest trajectories.
absl::StatusOr<std::vector<Samples>> TakeSamples(const Snapshots& coordinates,
                                                 const std::vector<Range>& rows,
                                                 Index fewest) {
  std::vector<Range> extents = coordinates.extents();
  std::ranges::stable_sort(extents, std::greater(), &Range::size);
  extents.resize(std::min(extents.size(), kMostOptimizedTrajectories));
  std::vector<Samples> all;
  Index room = kMostOptimizedRows;
  for (Range extent : extents) {
    extent.begin = std::max(extent.begin, extent.end - room);
    const std::vector<Index> listed = ListRows(Intersect(rows, extent));
    if (std::ssize(listed) < fewest) continue;
    room -= extent.size();
    Samples& samples = all.emplace_back();
    ASSIGN_OR_RETURN(samples.values,
                     coordinates.Gather(listed, {0, coordinates.cols()}));
    samples.times =
        (Eigen::RowVectorX<Index>::Map(listed.data(), std::ssize(listed))
             .array() -
         listed[0])
            .cast<double>();
  }
  return all;
}

// ψ has the cosine and the sine of each exponent, and moves that many `rows`.
Matrix TransitionOver(const std::vector<Exponent>& exponents, Index rank,
                      double rows) {
  Matrix step = Matrix::Zero(rank, rank);
  for (Index k = 0; const Exponent& one : exponents) {
    const Complex factor = std::exp(rows * Complex(one.growth, one.frequency));
    step.diagonal().segment(k, one.terms()).setConstant(factor.real());
    if (one.turns) {
      step(k, k + 1) = factor.imag();
      step(k + 1, k) = -factor.imag();
    }
    k += one.terms();
  }
  return step;
}

// A model without its spectrum.
Model ModelOf(const Exponentials& fit, const EmbeddedData& data) {
  const Matrix amplitudes = fit.Amplitudes();
  const Index rank = amplitudes.rows() - 1;
  const Index size = amplitudes.cols();
  Matrix modes = amplitudes.topRows(rank);
  double decay = 0;
  for (Index k = 0; const Exponent& one : fit.exponents()) {
    modes.middleRows(k, one.terms()).normalize();
    decay = std::max(decay, -one.growth);
    k += one.terms();
  }
  const Index rows = data.coordinates.Longest().size();
  const auto lasting =
      static_cast<Index>(std::min(1e9, kMostDecayInAWindow / decay));
  const Index fewest = (2 * rank + size - 1) / size;
  const Index longest = std::max(
      fewest, std::min({rows / 2, lasting, kMostOptimizedRows / size}));

  Model model;
  model.extent = data.extent;
  model.embedding = {data.embedding.basis,
                     amplitudes.row(rank),
                     fit.weights(),
                     {std::clamp<Index>(std::min<Index>(rows / 16, 256 / size),
                                        fewest, longest),
                      1}};
  model.responses.resize(longest * size, rank);
  for (Index back = 0; back < longest; ++back) {
    model.responses.middleRows(back * size, size) =
        (Times(
             TransitionOver(fit.exponents(), rank, -static_cast<double>(back)),
             modes) *
         fit.weights().asDiagonal())
            .transpose();
  }
  const Index window = model.embedding.window_size();
  model.encoder = SolveForStart(model.responses.topRows(window),
                                Matrix::Identity(window, window))
                      .transpose();
  model.step = {TransitionOver(fit.exponents(), rank, 1), Vector::Zero(rank)};
  model.decoder = {modes, model.embedding.origin};
  if (const auto& basis = data.embedding.basis)
    model.decoder = model.decoder.Then(
        {*basis, data.extent.mean -
                     Times(data.embedding.Reduce(data.extent.mean), *basis)});
  model.readout = model.step.Then(model.decoder);
  return model;
}

absl::Status Describe(const Exponentials& fit, const EmbeddedData& data,
                      const Progress& progress, Fitted& fitted) {
  Model& model = fitted.model;
  Summary& summary = fitted.summary;
  const Lifting lifting = {
      data.coordinates, model.embedding, {}, 1, model.encoder};
  summary.estimator = Estimator::kOptimized;
  summary.alpha = 0;
  summary.rank = model.rank();
  summary.delays = model.embedding.delays.count;
  summary.delay_spacing = 1;
  summary.feature_count = model.embedding.window_size();
  summary.pairs = CountRows(lifting.pairs());
  Stage work(progress, "summing covariances", summary.pairs);
  ASSIGN_OR_RETURN(const Moments moments,
                   lifting.Accumulate(lifting.pairs(), work));
  const Matrix covariance = moments.Average(true).xx;
  RETURN_IF_ERROR(SetEigenfunctions({Estimator::kOptimized,
                                     {true, true},
                                     model.step,
                                     moments.mean_x,
                                     covariance},
                                    moments, model));
  const Matrix with_state = Times(covariance, model.decoder.matrix);
  summary.spectrum =
      DescribeSpectrum(model, moments, TimesTransposed(with_state, with_state),
                       data.coordinates.layout().step());
  std::vector<SpectralLine> known;
  for (const Exponent& one : fit.exponents()) {
    for (const double sign : {1, -1}) {
      known.push_back(
          {.eigenvalue = std::exp(Complex(one.growth, sign * one.frequency)),
           .standard_error =
               std::exp(one.growth) *
               std::hypot(one.growth_error, one.frequency_error)});
    }
  }
  CopyStandardErrors(known, summary.spectrum);
  ASSIGN_OR_RETURN(const Moments held_out,
                   lifting.Accumulate(HoldOutPairs(lifting).stretches, work));
  ASSIGN_OR_RETURN(summary.vamp_score, VampScore(held_out));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Fitted>> Optimize(const Fitted& first,
                                               const EmbeddedData& data,
                                               std::optional<Index> rank,
                                               double most_unexplained,
                                               const Progress& progress) {
  const Snapshots& coordinates = data.coordinates;
  const Index most_terms = std::min(rank.value_or(kMostOptimizedTerms),
                                    coordinates.Longest().size() / 4);
  ASSIGN_OR_RETURN(
      std::vector<Samples> samples,
      TakeSamples(coordinates, coordinates.extents(), 2 * most_terms + 4));
  if (samples.empty()) return std::nullopt;
  Exponentials fit(std::move(samples),
                   GuessExponents(first.summary.spectrum, most_terms));
  RETURN_IF_ERROR(fit.Optimize(progress));
  if (!(fit.Unexplained() <= most_unexplained)) return std::nullopt;
  RETURN_IF_ERROR(fit.Select(most_terms, progress));
  if (fit.exponents().empty()) return std::nullopt;

  Fitted fitted = {ModelOf(fit, data), first.summary};
  if (!fitted.model.encoder.allFinite() ||
      fitted.model.history() >= coordinates.Longest().size() ||
      fitted.model.embedding.window_size() > kMostFeatures)
    return std::nullopt;
  RETURN_IF_ERROR(Describe(fit, data, progress, fitted));
  const std::optional<HoldOut> split = PlanHoldOut(coordinates.extents());
  if (!split) return fitted;
  ASSIGN_OR_RETURN(
      samples, TakeSamples(coordinates, split->training, 2 * most_terms + 4));
  if (samples.empty()) return fitted;
  Exponentials trial(std::move(samples), fit.exponents());
  RETURN_IF_ERROR(trial.Optimize(progress));
  if (!trial.exponents().empty()) fitted.finalist = ModelOf(trial, data);
  return fitted;
}

}  // namespace orrery::koopman
