// LocalTerms in an exported program. The runtime has no FFT, so a transform is
// a matrix product along each axis, over only the wavenumbers that are in use.

#include <algorithm>
#include <array>
#include <numbers>
#include <vector>

#include "core/atlas/dynamics/local_terms.h"
#include "core/flat/operations.h"

namespace orrery::atlas {
namespace {

using flat::Value;

// A spectrum is (numbers of axis 2, of axis 1, of axis 0, 2): complex values on
// the smallest box that holds the waves.
class BoxTransform {
 public:
  BoxTransform(const Waves& waves, const PerAxis& grid) : grid_(grid) {
    for (size_t axis = 0; axis < grid.size(); ++axis) {
      Range& box = boxes_[axis] = {0, 1};
      for (const Waves::Wave& wave : waves.list) {
        box = {std::min(box.begin, wave.number[axis]),
               std::max(box.end, wave.number[axis] + 1)};
      }
      // The last axis keeps only the real part.
      const Index width = axis == 2 ? 1 : 2;
      Matrix& turns = turns_[axis] = Matrix(2 * box.size(), width * grid[axis]);
      for (Index k = 0; k < box.size(); ++k) {
        for (Index x = 0; x < grid[axis]; ++x) {
          const std::complex<double> z = std::polar(
              1.0, 2 * std::numbers::pi *
                       static_cast<double>((box.begin + k) * x % grid[axis]) /
                       static_cast<double>(grid[axis]));
          turns.block(2 * k, width * x, 2, width) = Eigen::Matrix2d{
              {z.real(), z.imag()},
              {-z.imag(), z.real()}}.leftCols(width);
        }
      }
    }
  }

  Index size() const {
    return 2 * boxes_[0].size() * boxes_[1].size() * boxes_[2].size();
  }
  // That of the real part.
  Index PlaceOf(const PerAxis& number) const {
    Index place = 0;
    for (const size_t axis : {2, 1, 0})
      place = place * boxes_[axis].size() + number[axis] - boxes_[axis].begin;
    return 2 * place;
  }

  // The real part of the sum of z exp(i k·x) at each point, in some order.
  Value ToField(Value z) const {
    for (const size_t axis : {0, 1}) {
      if (grid_[axis] == 1) continue;
      z = Transposed(Times(z, turns_[axis]), z.size / turns_[axis].rows(), 2);
    }
    return Times(z, turns_[2]);
  }

  // Its transpose, which is the forward transform.
  Value ToSpectrum(Value field) const {
    Value z = Times(field, Matrix(turns_[2].transpose()));
    for (const size_t axis : {1, 0}) {
      if (grid_[axis] == 1) continue;
      z = Times(Transposed(z, grid_[axis], 2),
                Matrix(turns_[axis].transpose()));
    }
    return z;
  }

 private:
  PerAxis grid_;
  std::array<Range, 3> boxes_;
  std::array<Matrix, 3> turns_;
};

// From the coordinates to the spectrum of a field with those `symbols` (waves).
// A wave of two coordinates stands for its opposite too.
std::vector<flat::Term> SpectrumTerms(const WaveAmplitudes& amplitudes,
                                      const BoxTransform& transform,
                                      const Eigen::RowVectorXcd& symbols) {
  std::vector<flat::Term> terms;
  for (Index j = 0; j < amplitudes.size(); ++j) {
    const Range own = amplitudes.CoordinatesOf(j);
    const Index place = transform.PlaceOf(amplitudes.waves().list[j].number);
    std::complex<double> z =
        symbols[j] * static_cast<double>(own.size()) / amplitudes.UnitOf(j);
    for (Index c = own.begin; c < own.end; ++c, z *= std::complex(0.0, 1.0)) {
      if (z.real() != 0) terms.push_back({place, z.real(), c});
      if (z.imag() != 0) terms.push_back({place + 1, z.imag(), c});
    }
  }
  return terms;
}

}  // namespace

Value LocalTerms::Lower(Value a, const Matrix& coefficients) const {
  flat::Builder& builder = *a.builder;
  const Waves& waves = amplitudes_.waves();
  const BoxTransform transform(waves, grid_);
  const Index points = fft_.field_size();
  const Value rates = Zeros(builder, a.size);
  builder.Scope([&] {
    std::vector<Value> fields;
    for (const auto symbols : symbols_.rowwise()) {
      fields.push_back(
          transform.ToField(Sum(SpectrumTerms(amplitudes_, transform, symbols),
                                transform.size(), a)));
    }
    for (Index v = 0; v < coefficients.cols(); ++v) {
      const Value sum = Zeros(builder, points);
      for (Index t = 0; t < coefficients.rows(); ++t) {
        if (terms_[t].size() == 1 || coefficients(t, v) == 0) continue;
        builder.Scope([&] {
          Value term = builder.Constant(coefficients(t, v) /
                                        static_cast<double>(points));
          for (const Index field : fields_[t]) term = term * fields[field];
          sum.Set(sum + term);
        });
      }
      std::vector<flat::Term> own;
      for (Index j = 0; j < amplitudes_.size(); ++j) {
        const auto [first, end] = amplitudes_.CoordinatesOf(j);
        for (Index c = first; waves.list[j].variable == v && c < end; ++c) {
          own.push_back({c, amplitudes_.UnitOf(j),
                         transform.PlaceOf(waves.list[j].number) + c - first});
        }
      }
      rates.Set(Sum(own, a.size, transform.ToSpectrum(sum), {}, rates));
    }
  });
  return rates;
}

}  // namespace orrery::atlas
