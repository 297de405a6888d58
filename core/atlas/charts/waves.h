// Fourier charts. If an equation is the same everywhere along a periodic axis,
// every shift of a snapshot is data too, and the POD of all of them is the
// Fourier basis along that axis (Holmes, Lumley and Berkooz, 1996).

#ifndef ORRERY_CORE_ATLAS_CHARTS_WAVES_H_
#define ORRERY_CORE_ATLAS_CHARTS_WAVES_H_

#include <array>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "core/data/layout.h"

namespace orrery::atlas {

struct Geometry;

inline constexpr Index kFewestPeriodicPoints = 5;
inline constexpr Index kMostWaveValues = 1 << 20;
// The values of a Fourier basis, which is stored like any other.
inline constexpr Index kMostBasisValues = 1 << 25;
// With no more values than this at each point of the grid, each is a variable
// with its own waves. More get a POD at each wavenumber.
inline constexpr Index kMostVariables = 4;

// Something for each periodic axis. Fewer than three come last.
using PerAxis = std::array<Index, 3>;

// What the coordinates of a Fourier chart are. A wave is √(2 / G) times the
// real part of z v exp(i k·x), on a grid of G points, for a unit profile v. Its
// coordinates are the real and the imaginary part of z.
struct Waves {
  struct Wave {
    // k, each above -n / 2 and up to n / 2. The last is not negative.
    PerAxis number;
    Index variable;  // Or which POD mode of that wavenumber it is.
  };

  PerAxis grid = {1, 1, 1};
  std::vector<Wave> list;
  Index variables = 0;  // 0 if the profiles are POD modes.

  // The same wavenumber on the grid, within the range above.
  PerAxis Wrap(PerAxis number) const;
  PerAxis Opposite(const PerAxis& k) const {
    return Wrap({-k[0], -k[1], -k[2]});
  }
  // A wave that is its own opposite has one coordinate, and the factor √(1 /
  // G).
  Index Width(const Wave& wave) const {
    return Opposite(wave.number) == wave.number ? 1 : 2;
  }
  Index rank() const;
};

// Where a wavenumber, whose last is not negative, lies in the spectrum of an
// Fft of that `grid`.
Index PlaceOf(const PerAxis& number, const PerAxis& grid);

// The sets of axes that could be periodic, the largest first. If some are
// `given`, at most those.
std::vector<std::vector<Index>> ListPeriodicAxes(const StateLayout& layout,
                                                 std::vector<Index> given);

// The waves of some snapshots, by falling energy.
class WaveSpectrum {
 public:
  // `sample` is (n, N), and `axes` come from ListPeriodicAxes.
  static absl::StatusOr<WaveSpectrum> Measure(const Matrix& sample,
                                              const StateLayout& layout,
                                              const std::vector<Index>& axes,
                                              Index most_rank);

  // That of all the waves above round-off, up to `most_rank`.
  Index rank() const { return std::ssize(tails_) - 1; }
  // The share of the energy that a chart of that rank leaves out.
  double Tail(Index rank) const { return tails_[rank]; }
  // The rank of these may be one less, since they take only whole waves.
  Waves Leading(Index rank) const;
  Geometry Chart(Index rank) const;

 private:
  Waves waves_;
  std::vector<Eigen::RowVectorXcd> profiles_;  // For each wave, (V).
  MatrixOf<Index> values_;  // (V, G): which of the N values each is.
  Vector centroid_;         // (N): the mean of all shifts.
  std::vector<double> tails_;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_CHARTS_WAVES_H_
