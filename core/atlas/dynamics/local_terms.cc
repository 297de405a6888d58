#include "core/atlas/dynamics/local_terms.h"

#include <algorithm>
#include <map>
#include <utility>

namespace orrery::atlas {
namespace {

// By rising order, up to `most`.
std::vector<Derivative> ListDerivatives(const Waves& waves, Index most) {
  std::vector<Derivative> all;
  for (Index order = 0; order <= most; ++order) {
    for (Index x = 0; x <= (waves.grid[0] > 1 ? order : 0); ++x) {
      for (Index y = 0; y <= (waves.grid[1] > 1 ? order - x : 0); ++y) {
        for (Index v = 0; v < waves.variables; ++v)
          all.push_back({v, {x, y, order - x - y}});
      }
    }
  }
  return all;
}

// With 2.5 points for the highest wavenumber, only products of the weakest
// waves are aliased. FFTW is fastest on small prime factors.
PerAxis WorkingGrid(const Waves& waves) {
  PerAxis grid = {};
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    Index needed = 1;
    for (const Waves::Wave& wave : waves.list)
      needed = std::max(needed, 5 * std::abs(wave.number[axis]) / 2 + 1);
    grid[axis] = waves.grid[axis];
    for (Index length : {1, 6, 10}) {
      while (length < needed) length *= 2;
      grid[axis] = std::min(grid[axis], length);
    }
  }
  return grid;
}

}  // namespace

std::vector<LocalTerm> ListLocalTerms(const Waves& waves) {
  std::vector<LocalTerm> terms = {{}};
  for (const Derivative& one : ListDerivatives(waves, kMostDerivativeOrder))
    terms.push_back({one});
  const std::vector<Derivative> factors = ListDerivatives(waves, 2);
  for (Index j = 0; j < std::ssize(factors); ++j) {
    for (Index i = 0; i <= j; ++i) {
      terms.push_back({factors[i], factors[j]});
      for (Index l = 0; l <= i && j < waves.variables; ++l)
        terms.push_back({factors[l], factors[i], factors[j]});
    }
  }
  return terms;
}

struct LocalTerms::Scratch {
  std::vector<Eigen::ArrayXd> fields;
  Eigen::ArrayXcd amplitudes;
  Eigen::ArrayXcd spectrum;
  Eigen::ArrayXd sum;
};

LocalTerms::LocalTerms(WaveAmplitudes amplitudes, std::vector<LocalTerm> terms)
    : amplitudes_(std::move(amplitudes)),
      terms_(std::move(terms)),
      grid_(WorkingGrid(amplitudes_.waves())),
      fft_({grid_.begin(), grid_.end()}),
      fields_(terms_.size()) {
  const Waves& waves = amplitudes_.waves();
  for (const Waves::Wave& wave : waves.list) {
    const PerAxis opposite = waves.Opposite(wave.number);
    places_.push_back(PlaceOf(wave.number, grid_));
    mirrors_.push_back(opposite[2] == wave.number[2] && opposite != wave.number
                           ? PlaceOf(opposite, grid_)
                           : -1);
  }
  std::map<Derivative, Index> fields;
  for (size_t t = 0; t < terms_.size(); ++t) {
    if (terms_[t].size() == 1) continue;
    for (const Derivative& factor : terms_[t])
      fields_[t].push_back(
          fields.try_emplace(factor, fields.size()).first->second);
  }
  symbols_.setZero(std::ssize(fields), amplitudes_.size());
  for (const auto& [derivative, field] : fields) {
    for (Index j = 0; j < amplitudes_.size(); ++j) {
      if (waves.list[j].variable == derivative.variable)
        symbols_(field, j) = Symbol(derivative, j);
    }
  }
}

std::complex<double> LocalTerms::Symbol(const Derivative& derivative,
                                        Index wave) const {
  const Waves& waves = amplitudes_.waves();
  std::complex<double> symbol = 1;
  for (size_t axis = 0; axis < grid_.size(); ++axis) {
    const Index k = waves.list[wave].number[axis];
    // The shortest wave of a grid has no sign, and so no odd derivative.
    if (2 * k == waves.grid[axis] && derivative.orders[axis] % 2 == 1) return 0;
    for (Index order = 0; order < derivative.orders[axis]; ++order)
      symbol *= std::complex(0.0, static_cast<double>(k));
  }
  return symbol;
}

void LocalTerms::FillFields(const double* a, Scratch& scratch) const {
  scratch.fields.resize(symbols_.rows());
  scratch.amplitudes.resize(amplitudes_.size());
  for (Index j = 0; j < amplitudes_.size(); ++j)
    scratch.amplitudes[j] = amplitudes_.Read(a, j);
  for (Index field = 0; field < symbols_.rows(); ++field) {
    scratch.spectrum.setZero(fft_.spectrum_size());
    for (Index j = 0; j < amplitudes_.size(); ++j) {
      const std::complex<double> value =
          Multiply(symbols_(field, j), scratch.amplitudes[j]);
      scratch.spectrum[places_[j]] += value;
      if (mirrors_[j] >= 0) scratch.spectrum[mirrors_[j]] += std::conj(value);
    }
    fft_.Inverse(scratch.spectrum, scratch.fields[field]);
  }
}

void LocalTerms::AddProduct(Index term, double coefficient,
                            Scratch& scratch) const {
  const std::vector<Index>& own = fields_[term];
  const auto& fields = scratch.fields;
  coefficient /= static_cast<double>(fft_.field_size());
  if (own.empty()) {
    scratch.sum += coefficient;
  } else if (own.size() == 2) {
    scratch.sum += coefficient * fields[own[0]] * fields[own[1]];
  } else {
    scratch.sum +=
        coefficient * fields[own[0]] * fields[own[1]] * fields[own[2]];
  }
}

Matrix LocalTerms::Nonlinear(const Matrix& a,
                             const Matrix& coefficients) const {
  Matrix rates(a.rows(), a.cols());
  Scratch scratch;
  for (Index i = 0; i < a.rows(); ++i) {
    FillFields(a.row(i).data(), scratch);
    for (Index v = 0; v < coefficients.cols(); ++v) {
      scratch.sum.setZero(fft_.field_size());
      for (Index t = 0; t < coefficients.rows(); ++t) {
        if (terms_[t].size() != 1 && coefficients(t, v) != 0)
          AddProduct(t, coefficients(t, v), scratch);
      }
      fft_.Forward(scratch.sum, scratch.spectrum);
      for (Index j = 0; j < amplitudes_.size(); ++j) {
        if (amplitudes_.waves().list[j].variable == v)
          amplitudes_.Write(scratch.spectrum[places_[j]], j,
                            rates.row(i).data());
      }
    }
  }
  return rates;
}

Matrix LocalTerms::Each(const double* a) const {
  Matrix rates(terms_.size(), amplitudes_.rank());
  Scratch scratch;
  FillFields(a, scratch);
  for (Index t = 0; t < rates.rows(); ++t) {
    if (terms_[t].size() == 1) {
      scratch.spectrum.setZero(fft_.spectrum_size());
      for (Index j = 0; j < amplitudes_.size(); ++j) {
        if (amplitudes_.waves().list[j].variable == terms_[t][0].variable)
          scratch.spectrum[places_[j]] =
              Symbol(terms_[t][0], j) * scratch.amplitudes[j];
      }
    } else {
      scratch.sum.setZero(fft_.field_size());
      AddProduct(t, 1, scratch);
      fft_.Forward(scratch.sum, scratch.spectrum);
    }
    for (Index j = 0; j < amplitudes_.size(); ++j)
      amplitudes_.Write(scratch.spectrum[places_[j]], j, rates.row(t).data());
  }
  return rates;
}

}  // namespace orrery::atlas
