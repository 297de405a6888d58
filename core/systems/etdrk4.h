// Fourth-order exponential time differencing (Cox and Matthews, 2002) for
// dv/dt = λv + N(v). One step of length h is
//
//   a  = half_decay v + half_gain N(v)
//   b  = half_decay v + half_gain N(a)
//   c  = half_decay a + half_gain (2 N(b) - N(v))
//   v' = decay v + first N(v) + middle (N(a) + N(b)) + last N(c)

#ifndef ORRERY_CORE_SYSTEMS_ETDRK4_H_
#define ORRERY_CORE_SYSTEMS_ETDRK4_H_

#include <complex>
#include <numbers>

namespace orrery {

struct Etdrk4Weights {
  double decay, half_decay, half_gain, first, middle, last;
};

// The closed forms cancel badly near hλ = 0, so there each is taken as its mean
// over a circle around hλ (Kassam and Trefethen, 2005).
inline Etdrk4Weights Etdrk4(double eigenvalue, double h) {
  const double centre = h * eigenvalue;
  // No point is then nearer to 0 than 1.
  const bool near_zero = std::abs(centre) < 1;
  const double radius = near_zero ? 2 : 0;
  const int points = near_zero ? 32 : 1;

  Etdrk4Weights w{};
  w.decay = std::exp(centre);
  w.half_decay = std::exp(centre / 2.0);
  for (int i = 0; i < points; ++i) {
    const std::complex<double> z =
        centre + std::polar(radius, 2 * std::numbers::pi * i / points);
    const std::complex<double> e = std::exp(z);
    const std::complex<double> scale = h / points / (z * z * z);
    w.half_gain += std::real(scale * z * z * (std::exp(z / 2.0) - 1.0));
    w.first += std::real(scale * (-4.0 - z + e * (4.0 - 3.0 * z + z * z)));
    w.middle += std::real(scale * 2.0 * (2.0 + z + e * (z - 2.0)));
    w.last += std::real(scale * (-4.0 - 3.0 * z - z * z + e * (4.0 - z)));
  }
  return w;
}

}  // namespace orrery

#endif  // ORRERY_CORE_SYSTEMS_ETDRK4_H_
