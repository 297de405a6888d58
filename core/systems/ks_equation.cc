#include "core/systems/ks_equation.h"

#include <atomic>

#include "core/linalg/blas.h"
#include "core/linalg/parallel.h"

namespace orrery {
namespace {

// B then takes a gigabyte.
constexpr Index kLargestRank = 512;

// What the equation makes of some fields, a row each: (fields, N).
struct Derivatives {
  Derivatives(KsTerms& terms, ConstMatrixRef fields)
      : linear(fields.rows(), fields.cols()),
        along_x(fields.rows(), fields.cols()),
        along_y(fields.rows(), fields.cols()) {
    Spectrum u(terms.symbol().size());
    for (Index i = 0; i < fields.rows(); ++i) {
      terms.ToSpectrum(fields.row(i).data(), u);
      terms.Gradient(u, along_x.row(i).data(), along_y.row(i).data());
      u *= terms.symbol();
      terms.ToField(u, linear.row(i).data());
    }
  }

  Matrix linear, along_x, along_y;
};

// The nonlinear term as a bilinear form, -(u_x v_x + α u_y v_y) / 2, between
// one field of `u` and the first `count` of `v`: (count, N).
Matrix Bilinear(const Derivatives& u, Index row, const Derivatives& v,
                Index count) {
  Matrix fields(count, v.along_x.cols());
  for (Index i = 0; i < count; ++i) {
    fields.row(i) = -0.5 * (u.along_x.row(row).cwiseProduct(v.along_x.row(i)) +
                            u.along_y.row(row).cwiseProduct(v.along_y.row(i)));
  }
  return fields;
}

// The rows (r, N) whose products with a field are its coordinates. Taking out
// their means takes out the mean of every field that they meet.
Matrix TestFunctions(ConstMatrixRef basis, const Vector& weights) {
  Matrix tests = basis;
  if (weights.size() > 0) tests.array().rowwise() *= weights.array();
  for (auto test : tests.rowwise()) test.array() -= test.mean();
  return tests;
}

absl::StatusOr<Matrix> QuadraticTerm(const Matrix& tests,
                                     const Derivatives& modes,
                                     const Progress& progress) {
  const Index r = tests.rows();
  const auto pairs = static_cast<double>(r * (r + 1)) / 2;
  Matrix quadratic(r, r * r);
  std::atomic<Index> done = 0;
  RETURN_IF_ERROR(TryParallelFor(r, [&](Index j) {
    const Matrix part =
        TimesTransposed(tests, Bilinear(modes, j, modes, j + 1));
    for (Index k = 0; k <= j; ++k) {
      quadratic.col(j * r + k) = part.col(k);
      quadratic.col(k * r + j) = part.col(k);
    }
    return progress.Report("projecting the equation",
                           static_cast<double>(done += j + 1) / pairs);
  }));
  return quadratic;
}

absl::Status CheckSizes(Index grid, const Vector& centroid,
                        ConstMatrixRef basis, const Vector& weights) {
  const Index size = grid * grid;
  for (const Index given : {centroid.size(), basis.cols(),
                            weights.size() > 0 ? weights.size() : size}) {
    if (given == size) continue;
    return InvalidArgument(
        "the state has {0} values, but the system's grid has {1} x {1} = {2}; "
        "name the system and the grid setting that made the data",
        given, grid, size);
  }
  if (basis.rows() > kLargestRank) {
    return InvalidArgument(
        "rank is {}, but a Galerkin model can have at most {}, since its size "
        "is the cube of the rank",
        basis.rows(), kLargestRank);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ProjectedEquation> KsEquation::Project(
    const Vector& centroid, ConstMatrixRef basis, const Vector& weights,
    const Progress& progress) const {
  RETURN_IF_ERROR(CheckSizes(parameters_.grid, centroid, basis, weights));
  ProjectedEquation result;
  if (basis.rows() == 0) return result;

  KsTerms terms(parameters_);
  const Derivatives centre(terms, centroid);
  const Derivatives modes(terms, basis);
  const Matrix tests = TestFunctions(basis, weights);
  result.constant =
      TimesTransposed(centre.linear + Bilinear(centre, 0, centre, 1), tests);
  result.stiff = TimesTransposed(tests, modes.linear);
  result.linear =
      result.stiff +
      2 * TimesTransposed(tests, Bilinear(centre, 0, modes, basis.rows()));
  ASSIGN_OR_RETURN(result.quadratic, QuadraticTerm(tests, modes, progress));
  return result;
}

}  // namespace orrery
