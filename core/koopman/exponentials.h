// Fits sums of exponentials to whole trajectories, by variable projection
// (Golub and Pereyra, 1973): only the exponents are searched for, and the
// amplitudes follow from them by least squares.

#ifndef ORRERY_CORE_KOOPMAN_EXPONENTIALS_H_
#define ORRERY_CORE_KOOPMAN_EXPONENTIALS_H_

#include <vector>

#include "core/base/matrix.h"
#include "core/base/progress.h"
#include "core/base/status.h"

namespace orrery::koopman {

// exp(growth t) times the cosine and the sine of frequency t, with t in rows.
// If it does not turn, it is that factor alone.
struct Exponent {
  double growth = 0;
  double frequency = 0;
  bool turns = true;
  bool neutral = false;  // Whether its growth is held at 0.
  // The standard errors of its growth and its frequency.
  double growth_error = 0;
  double frequency_error = 0;

  Index terms() const { return turns ? 2 : 1; }
};

// Some rows of one trajectory.
struct Samples {
  Vector times;   // (m), rising whole numbers from 0 on.
  Matrix values;  // (m, n)
};

// All trajectories share the exponents, and each has its own amplitudes.
class Exponentials {
 public:
  // From a first guess. The first trajectory should be the longest.
  Exponentials(std::vector<Samples> trajectories,
               std::vector<Exponent> exponents);

  // Levenberg-Marquardt on the exponents.
  absl::Status Optimize(const Progress& progress);
  // Also drops those that the data does not bear out, adds any that stand out
  // of the residual, up to `most_terms`, and holds at 0 a growth that may be.
  absl::Status Select(Index most_terms, const Progress& progress);

  const std::vector<Exponent>& exponents() const { return exponents_; }
  // (n): 1 over the deviation of each column's residual.
  const Vector& weights() const { return weights_; }
  // The residual's share of the variance.
  double Unexplained() const;
  // (terms + 1, n): each exponent's amplitudes, from the trajectory in which
  // they are best known, and then the constant.
  Matrix Amplitudes() const;

 private:
  // The least-squares fit of one trajectory, with its columns weighted.
  struct Solved {
    Matrix terms;       // (m, k + 1), the last of which is 1.
    Matrix inverse;     // (k + 1, k + 1), of their Gram matrix.
    Matrix amplitudes;  // (k + 1, n)
    Matrix residual;    // (m, n)
  };
  struct Normal {
    Matrix curvature;  // (parameters, parameters)
    Matrix gradient;   // (parameters, 1)
  };

  // Returns the sum of the squared residuals, which is infinite if there is no
  // fit.
  double Solve(const std::vector<Exponent>& exponents,
               std::vector<Solved>& solved) const;
  Normal Linearize() const;
  void Reweigh();
  // What the squares would rise by without the exponent whose terms start
  // there.
  double Worth(size_t trajectory, Index first, Index terms) const;
  // What noise alone hardly ever gives the best of all frequencies.
  double Threshold() const;
  bool DropWeakest();
  void SetErrors();

  std::vector<Samples> trajectories_;
  std::vector<Exponent> exponents_;
  Vector origin_;  // (n): taken off the values, so that a large mean costs no
                   // digits.
  Vector weights_;
  std::vector<Solved> solved_;
  double squares_ = 0;
};

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_EXPONENTIALS_H_
