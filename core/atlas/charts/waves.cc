#include "core/atlas/charts/waves.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <memory>
#include <numbers>
#include <utility>

#include "core/atlas/charts/geometry.h"
#include "core/base/status.h"
#include "core/linalg/decompose.h"
#include "core/linalg/fft.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {
namespace {

using Amplitudes = MatrixOf<std::complex<double>>;

// A wave with less than this share of the energy is round-off.
constexpr double kLeastWaveShare = 1e-24;
// A POD profile is no better than its few snapshots past this many.
constexpr Index kMostProfiles = 32;

// (V, G): which value of the state lies at each place off and on the grid.
MatrixOf<Index> SortValues(const StateLayout& layout,
                           const std::vector<Index>& axes, Index points) {
  std::vector<Index> shape = layout.shape;
  if (layout.complex) shape.push_back(2);
  MatrixOf<Index> values(layout.size() / points, points);
  for (Index value = 0; value < values.size(); ++value) {
    std::array<Index, 2> place = {0, 0};
    std::array<Index, 2> stride = {1, 1};
    for (Index axis = std::ssize(shape) - 1, rest = value; axis >= 0; --axis) {
      const size_t side = std::ranges::count(axes, axis);
      place[side] += rest % shape[axis] * stride[side];
      stride[side] *= shape[axis];
      rest /= shape[axis];
    }
    values(place[0], place[1]) = value;
  }
  return values;
}

// (places, n V): the Fourier coefficients of each of the n snapshots.
Amplitudes TransformSample(const Matrix& sample, const MatrixOf<Index>& values,
                           const PerAxis& grid) {
  const Fft fft({grid.begin(), grid.end()});
  Amplitudes all(sample.rows() * values.rows(), fft.spectrum_size());
  ParallelFor(sample.rows(), [&](Index i) {
    Eigen::ArrayXd field(values.cols());
    Eigen::ArrayXcd spectrum;
    for (Index v = 0; v < values.rows(); ++v) {
      for (Index g = 0; g < field.size(); ++g)
        field[g] = sample(i, values(v, g));
      fft.Forward(field, spectrum);
      all.row(i * values.rows() + v) =
          spectrum.transpose() / static_cast<double>(field.size());
    }
  });
  return all.transpose();
}

// The position of a flat index on a grid.
PerAxis Unravel(Index index, const PerAxis& grid) {
  return {index / grid[2] / grid[1], index / grid[2] % grid[1],
          index % grid[2]};
}

struct FoundWave {
  Waves::Wave wave;
  double energy;
  Index place;
  Eigen::RowVectorXcd profile = {};
};

// Each of a pair of opposite wavenumbers once, with its energy in all or, if
// there are variables, in each.
std::vector<FoundWave> ListWaves(const Waves& waves, const Amplitudes& all,
                                 Index samples) {
  const PerAxis half = {waves.grid[0], waves.grid[1], waves.grid[2] / 2 + 1};
  std::vector<FoundWave> found;
  for (Index place = 0; place < all.rows(); ++place) {
    const PerAxis number = waves.Wrap(Unravel(place, half));
    const PerAxis opposite = waves.Opposite(number);
    if (opposite[2] == number[2] && number < opposite) continue;
    const Vector energies =
        Amplitudes::Map(&all(place, 0), samples, all.cols() / samples)
            .cwiseAbs2()
            .colwise()
            .sum() *
        (opposite == number ? 1 : 2);
    if (waves.variables == 0)
      found.push_back({{number, 0}, energies.sum(), place});
    for (Index v = 0; v < waves.variables; ++v)
      found.push_back({{number, v}, energies[v], place});
  }
  std::ranges::stable_sort(found, std::greater(), &FoundWave::energy);
  return found;
}

// Splits the first `most` into their POD modes. The others keep no profile.
absl::Status SplitProfiles(const Waves& waves, const Amplitudes& all,
                           Index samples, Index most,
                           std::vector<FoundWave>& found) {
  std::vector<ComplexSvd> svds(std::min(most, std::ssize(found)));
  RETURN_IF_ERROR(
      TryParallelFor(std::ssize(svds), [&](Index i) -> absl::Status {
        ASSIGN_OR_RETURN(svds[i], DecomposeSingular(Amplitudes::Map(
                                      &all(found[i].place, 0), samples,
                                      all.cols() / samples)));
        return absl::OkStatus();
      }));
  for (Index i = 0; i < std::ssize(svds); ++i) {
    const FoundWave whole = found[i];
    const auto& [values, vectors] = svds[i];
    const auto width = static_cast<double>(waves.Width(whole.wave));
    const Index count = std::min(kMostProfiles, values.size());
    found[i].energy = width * values.tail(values.size() - count).squaredNorm();
    for (Index j = 0; j < count; ++j) {
      // This phase makes the profile of a real wave real.
      Index peak = 0;
      vectors.row(j).cwiseAbs().maxCoeff(&peak);
      found.push_back(
          {{whole.wave.number, j},
           width * values[j] * values[j],
           whole.place,
           vectors.row(j) * std::polar(1.0, -std::arg(vectors(j, peak)))});
    }
  }
  std::ranges::stable_sort(found, std::greater(), &FoundWave::energy);
  return absl::OkStatus();
}

}  // namespace

PerAxis Waves::Wrap(PerAxis number) const {
  for (size_t axis = 0; axis < number.size(); ++axis) {
    const Index n = grid[axis];
    number[axis] = (number[axis] % n + n) % n;
    if (2 * number[axis] > n) number[axis] -= n;
  }
  return number;
}

Index Waves::rank() const {
  Index rank = 0;
  for (const Wave& wave : list) rank += Width(wave);
  return rank;
}

Index PlaceOf(const PerAxis& number, const PerAxis& grid) {
  return ((number[0] + grid[0]) % grid[0] * grid[1] +
          (number[1] + grid[1]) % grid[1]) *
             (grid[2] / 2 + 1) +
         number[2];
}

std::vector<std::vector<Index>> ListPeriodicAxes(const StateLayout& layout,
                                                 std::vector<Index> given) {
  std::vector<Index> long_axes;
  for (Index axis = 0; axis < std::ssize(layout.shape); ++axis) {
    if (layout.shape[axis] >= kFewestPeriodicPoints) long_axes.push_back(axis);
  }
  std::vector<std::vector<Index>> sets;
  if (layout.mesh || !layout.masked.empty() || layout.size() > kMostWaveValues)
    return sets;
  std::ranges::sort(given);
  for (unsigned chosen = (1U << long_axes.size()) - 1; chosen > 0; --chosen) {
    std::vector<Index> set;
    for (size_t i = 0; i < long_axes.size(); ++i) {
      if ((chosen >> i & 1) != 0) set.push_back(long_axes[i]);
    }
    if (set.size() <= 3 && (given.empty() || set == given)) sets.push_back(set);
  }
  std::ranges::stable_sort(sets, std::greater(), &std::vector<Index>::size);
  return sets;
}

absl::StatusOr<WaveSpectrum> WaveSpectrum::Measure(
    const Matrix& sample, const StateLayout& layout,
    const std::vector<Index>& axes, Index most_rank) {
  WaveSpectrum spectrum;
  Waves& waves = spectrum.waves_;
  for (size_t i = 0; i < axes.size(); ++i)
    waves.grid[3 - axes.size() + i] = layout.shape[axes[i]];
  const MatrixOf<Index>& values = spectrum.values_ =
      SortValues(layout, axes, waves.grid[0] * waves.grid[1] * waves.grid[2]);
  const Index others = values.rows();
  waves.variables = others <= kMostVariables ? others : 0;

  Amplitudes all = TransformSample(sample, values, waves.grid);
  auto means = Amplitudes::Map(all.data(), sample.rows(), others);
  const Vector mean = means.real().colwise().mean();
  means.rowwise() -= mean.cast<std::complex<double>>();
  spectrum.centroid_.resize(sample.cols());
  for (Index i = 0; i < values.size(); ++i)
    spectrum.centroid_[values(i)] = mean[i / values.cols()];

  std::vector<FoundWave> found = ListWaves(waves, all, sample.rows());
  if (waves.variables == 0) {
    RETURN_IF_ERROR(
        SplitProfiles(waves, all, sample.rows(), most_rank / 2 + 1, found));
  }
  double total = 0;
  for (const FoundWave& one : found) total += one.energy;
  // Tails are summed from the small end, or they would be round-off.
  std::vector<double> shares;
  double left_out = 0;
  for (FoundWave& one : found) {
    if (waves.variables > 0 && std::ssize(shares) < most_rank)
      one.profile = Eigen::RowVectorXcd::Unit(others, one.wave.variable);
    const Index width = waves.Width(one.wave);
    if (one.profile.size() == 0 || !(one.energy > kLeastWaveShare * total) ||
        std::ssize(shares) + width > most_rank) {
      left_out += one.energy / total;
      continue;
    }
    waves.list.push_back(one.wave);
    spectrum.profiles_.push_back(std::move(one.profile));
    shares.resize(shares.size() + width);
    shares.back() = one.energy / total;
  }
  spectrum.tails_.assign(shares.size() + 1, left_out);
  for (size_t j = shares.size(); j-- > 0;)
    spectrum.tails_[j] = spectrum.tails_[j + 1] + shares[j];
  return spectrum;
}

Waves WaveSpectrum::Leading(Index rank) const {
  Waves waves = {waves_.grid, {}, waves_.variables};
  for (const Waves::Wave& wave : waves_.list) {
    rank -= waves_.Width(wave);
    if (rank < 0 && !waves.list.empty()) break;
    waves.list.push_back(wave);
  }
  return waves;
}

Geometry WaveSpectrum::Chart(Index rank) const {
  auto waves = std::make_shared<const Waves>(Leading(rank));
  std::vector<Index> firsts = {0};
  for (const Waves::Wave& wave : waves->list)
    firsts.push_back(firsts.back() + waves_.Width(wave));
  const PerAxis& grid = waves_.grid;
  const Index points = values_.cols();
  std::vector<std::complex<double>> turns(points);
  for (Index g = 0; g < points; ++g) {
    turns[g] = std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(g) /
                                   static_cast<double>(points));
  }
  Matrix basis(firsts.back(), centroid_.size());
  ParallelFor(std::ssize(waves->list), [&](Index j) {
    const Index width = firsts[j + 1] - firsts[j];
    const double size =
        std::sqrt(static_cast<double>(width) / static_cast<double>(points));
    for (Index g = 0; g < points; ++g) {
      const PerAxis x = Unravel(g, grid);
      Index phase = 0;
      for (size_t axis = 0; axis < x.size(); ++axis) {
        phase += (waves_.list[j].number[axis] + grid[axis]) * x[axis] *
                 (points / grid[axis]);
      }
      for (Index v = 0; v < values_.rows(); ++v) {
        const auto value = size * turns[phase % points] * profiles_[j][v];
        basis(firsts[j], values_(v, g)) = value.real();
        if (width == 2) basis(firsts[j] + 1, values_(v, g)) = -value.imag();
      }
    }
  });
  Geometry chart = {centroid_, {}, {}, {}, std::move(waves)};
  chart.bases.push_back(std::move(basis));
  return chart;
}

}  // namespace orrery::atlas
