#include "core/systems/ks_solver.h"

#include <cmath>
#include <numbers>

namespace orrery {

Vector KsInitialState(Index grid) {
  const double spacing = 2 * std::numbers::pi / static_cast<double>(grid);
  Vector u(grid * grid);
  for (Index i = 0; i < grid; ++i) {
    for (Index j = 0; j < grid; ++j) {
      const double x = spacing * static_cast<double>(i);
      const double y = spacing * static_cast<double>(j);
      u[i * grid + j] = std::sin(x + y) + std::sin(x) + std::sin(y);
    }
  }
  return u;
}

KsSolver::KsSolver(const KsParameters& parameters, double step,
                   const Vector& initial)
    : terms_(parameters) {
  for (const double eigenvalue : terms_.symbol()) {
    weights_.push_back(Etdrk4(eigenvalue, step));
  }
  for (Spectrum* spectrum : {&u_, &a_, &b_, &c_, &nu_, &na_, &nb_, &nc_}) {
    spectrum->resize(terms_.symbol().size());
  }
  terms_.ToSpectrum(initial.data(), u_);
  terms_.Constrain(u_);
}

void KsSolver::Step() {
  const auto for_each_mode = [this](auto update) {
    for (Index m = 0; m < u_.size(); ++m) update(m, weights_[m]);
  };
  terms_.Nonlinear(u_, nu_);
  for_each_mode([this](Index m, const auto& w) {
    a_[m] = w.half_decay * u_[m] + w.half_gain * nu_[m];
  });
  terms_.Nonlinear(a_, na_);
  for_each_mode([this](Index m, const auto& w) {
    b_[m] = w.half_decay * u_[m] + w.half_gain * na_[m];
  });
  terms_.Nonlinear(b_, nb_);
  for_each_mode([this](Index m, const auto& w) {
    c_[m] = w.half_decay * a_[m] + w.half_gain * (2.0 * nb_[m] - nu_[m]);
  });
  terms_.Nonlinear(c_, nc_);
  for_each_mode([this](Index m, const auto& w) {
    u_[m] = w.decay * u_[m] + w.first * nu_[m] + w.middle * (na_[m] + nb_[m]) +
            w.last * nc_[m];
  });
  terms_.Constrain(u_);
}

}  // namespace orrery
