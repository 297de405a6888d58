#include "core/report/global_basis.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/base/status.h"
#include "core/linalg/blas.h"
#include "core/linalg/decompose.h"

namespace orrery::report {
namespace {

// Of a larger atlas, the weakest are left out.
constexpr size_t kMostTerms = 1536;
constexpr Index kGramColumns = 2048;

// The covariance is the sum of the outer products of these vectors.
struct Term {
  Index chart;
  Index mode;  // -1 for the offset of the centroid.
  double factor;
  double length;
};

std::vector<Term> TermsOf(const atlas::Model& model) {
  const atlas::Geometry& geometry = model.geometry;
  const Vector roots = ChartShares(model).cwiseSqrt();
  std::vector<Term> terms;
  for (Index k = 0; k < geometry.clusters(); ++k) {
    Vector offset = geometry.centroids.row(k) - model.envelope.mean;
    if (geometry.weights.size() > 0)
      offset.array() *= geometry.weights.array().sqrt();
    terms.push_back({k, -1, roots[k], roots[k] * offset.norm()});
    for (Index j = 0; j < geometry.bases[k].rows(); ++j) {
      const double length = roots[k] * model.envelope.deviations(k, j);
      terms.push_back({k, j, length, length});
    }
  }
  std::ranges::stable_sort(terms, std::greater(), &Term::length);
  if (terms.size() > kMostTerms) terms.resize(kMostTerms);
  return terms;
}

// (terms, columns)
template <typename Columns>
Matrix TermsAt(const atlas::Model& model, const std::vector<Term>& terms,
               const Columns& columns, Index count) {
  Matrix rows(std::ssize(terms), count);
  for (Index i = 0; i < rows.rows(); ++i) {
    const Term& term = terms[i];
    if (term.mode < 0) {
      rows.row(i) = model.geometry.centroids(term.chart, columns) -
                    model.envelope.mean(columns);
    } else {
      rows.row(i) = model.geometry.bases[term.chart](term.mode, columns);
    }
    rows.row(i) *= term.factor;
  }
  return rows;
}

Matrix GramOf(const atlas::Model& model, const std::vector<Term>& terms) {
  const Vector& weights = model.geometry.weights;
  const Index size = model.geometry.state_size();
  Matrix gram = Matrix::Zero(std::ssize(terms), std::ssize(terms));
  for (Index first = 0; first < size; first += kGramColumns) {
    const Index count = std::min(kGramColumns, size - first);
    Matrix tile = TermsAt(model, terms, Eigen::seqN(first, count), count);
    if (weights.size() > 0)
      tile.array().rowwise() *= weights.segment(first, count).array().sqrt();
    AddRowGram(tile, gram);
  }
  return gram;
}

}  // namespace

Vector ChartShares(const atlas::Model& model) {
  Vector counts = Vector::Zero(model.geometry.clusters());
  for (const Index label : model.labels) {
    if (label >= 0) ++counts[label];
  }
  return counts / std::max(1.0, counts.sum());
}

Matrix ChartOverlaps(const atlas::Model& model, ConstMatrixRef states) {
  const atlas::Geometry& geometry = model.geometry;
  const Index width = geometry.rank() + 1;
  Matrix offsets = states.rowwise() - model.envelope.mean;
  if (geometry.weights.size() > 0)
    offsets.array().rowwise() *= geometry.weights.array();
  Matrix overlaps = Matrix::Zero(states.rows(), geometry.clusters() * width);
  for (Index k = 0; k < geometry.clusters(); ++k) {
    overlaps.col(k * width) = TimesTransposed(
        offsets, geometry.centroids.row(k) - model.envelope.mean);
    overlaps.middleCols(k * width + 1, geometry.bases[k].rows()) =
        TimesTransposed(offsets, geometry.bases[k]);
  }
  return overlaps;
}

absl::StatusOr<Matrix> ReconstructGlobally(const atlas::Model& model,
                                           ConstMatrixRef overlaps,
                                           const std::vector<Index>& values) {
  const Index width = model.geometry.rank() + 1;
  const std::vector<Term> terms = TermsOf(model);
  ASSIGN_OR_RETURN(const SymmetricEigen pod,
                   DecomposeSymmetric(GramOf(model, terms)));
  const Index rank =
      std::min(width - 1, (pod.values.array() > 1e-15 * pod.values[0]).count());
  // Row i mixes the terms into mode i.
  Matrix mix = pod.vectors.topRows(rank);
  mix.array().colwise() /= pod.values.head(rank).transpose().array().sqrt();
  Matrix products(overlaps.rows(), std::ssize(terms));
  for (Index i = 0; i < products.cols(); ++i) {
    const Term& term = terms[i];
    products.col(i) =
        term.factor * overlaps.col(term.chart * width + 1 + term.mode);
  }
  const Matrix modes =
      Times(mix, TermsAt(model, terms, values, std::ssize(values)));
  Matrix states = Times(TimesTransposed(products, mix), modes);
  states.rowwise() += Vector(model.envelope.mean(values));
  return states;
}

}  // namespace orrery::report
