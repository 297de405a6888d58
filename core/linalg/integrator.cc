#include "core/linalg/integrator.h"

#include <array>
#include <cmath>
#include <utility>

#include "core/flat/operations.h"
#include "core/linalg/blas.h"

namespace orrery {
namespace {

Matrix Product(const Matrix& a, const Matrix& b) {
  return a.rows() <= 8 ? Matrix(a.lazyProduct(b)) : Times(a, b);
}

// φ₀(Z) = exp Z, ..., φ₃(Z), where φ_k(Z) is the sum of Zʲ / (j + k)!.
using Phis = std::array<Matrix, 4>;

// The functions at 2Z from those at Z.
Phis Doubled(const Phis& phi) {
  return {Product(phi[0], phi[0]), (Product(phi[0], phi[1]) + phi[1]) / 2,
          (Product(phi[0], phi[2]) + phi[1] + phi[2]) / 4,
          (Product(phi[0], phi[3]) + phi[1] / 2 + phi[2] + phi[3]) / 8};
}

// By Taylor series and doubling, which unlike diagonalizing also suits a user's
// operator that is defective or far from normal.
Phis PhiFunctions(const Matrix& z) {
  const int doublings = std::ilogb(std::fmin(z.norm() + 0.25, 1e40)) + 2;
  const Matrix small = z * std::ldexp(1.0, -doublings);
  const Matrix identity = Matrix::Identity(z.rows(), z.cols());
  Phis phi;
  phi[3] = identity;
  for (int j = 16; j > 3; --j) phi[3] = identity + Product(small, phi[3]) / j;
  phi[3] /= 6;
  phi[2] = identity / 2 + Product(small, phi[3]);
  phi[1] = identity + Product(small, phi[2]);
  phi[0] = identity + Product(small, phi[1]);
  for (int i = 0; i < doublings; ++i) phi = Doubled(phi);
  return phi;
}

// Those of half a substep (2 n, n) and of a whole one (4 n, n).
std::pair<Matrix, Matrix> FactorsOf(const Matrix& linear, double h) {
  const Index n = linear.rows();
  const Phis half = PhiFunctions(h / 2 * linear);
  const Phis whole = Doubled(half);
  std::pair factors = {Matrix(2 * n, n), Matrix(4 * n, n)};
  factors.first << half[0], h / 2 * half[1];
  factors.second << whole[0], h * (whole[1] - 3 * whole[2] + 4 * whole[3]),
      h * (2 * whole[2] - 4 * whole[3]), h * (4 * whole[3] - whole[2]);
  return factors;
}

}  // namespace

Integrator::Integrator(const Matrix& linear, double dt, Index substeps)
    : substeps_(substeps) {
  const auto [half, whole] =
      FactorsOf(linear, dt / static_cast<double>(substeps));
  half_.dense = NarrowMatrix<double>(half);
  whole_.dense = NarrowMatrix<double>(whole);
}

Integrator::Integrator(const std::vector<LinearBlock>& linear, double dt,
                       Index substeps)
    : substeps_(substeps) {
  using Entries = std::vector<Eigen::Triplet<double, Index>>;
  Index r = 0;
  for (const LinearBlock& block : linear) r += block.matrix.rows();
  Entries halves;
  Entries wholes;
  for (const LinearBlock& block : linear) {
    const Index n = block.matrix.rows();
    const auto list = [&](const Matrix& factor, Entries& entries) {
      for (Index i = 0; i < factor.size(); ++i) {
        if (factor(i) == 0) continue;
        entries.emplace_back(i / n / n * r + block.coordinates[i / n % n],
                             block.coordinates[i % n], factor(i));
      }
    };
    const auto [half, whole] =
        FactorsOf(block.matrix, dt / static_cast<double>(substeps));
    list(half, halves);
    list(whole, wholes);
  }
  half_.sparse.resize(2 * r, r);
  half_.sparse.setFromTriplets(halves.begin(), halves.end());
  whole_.sparse.resize(4 * r, r);
  whole_.sparse.setFromTriplets(wholes.begin(), wholes.end());
}

Matrix Integrator::Factor::Apply(std::initializer_list<const Matrix*> parts,
                                 Matrix& joined, Matrix& product) const {
  const Index rows = (*parts.begin())->rows();
  const Index r = (*parts.begin())->cols();
  joined.resize(rows, std::ssize(parts) * r);
  double* out = joined.data();
  for (Index i = 0; i < rows; ++i) {
    for (const Matrix* part : parts) {
      const double* in = part->data() + i * r;
      for (Index j = 0; j < r; ++j) *out++ = in[j];
    }
  }
  if (sparse.cols() == 0) {
    dense.Apply(joined, product);
    return product.leftCols(r);
  }
  Matrix result(rows, r);
  for (Index i = 0; i < rows; ++i)
    result.row(i).transpose().noalias() =
        sparse.transpose() * joined.row(i).transpose();
  return result;
}

void Integrator::Step(Matrix& v,
                      absl::FunctionRef<Matrix(const Matrix&)> rest) const {
  Matrix product;
  Matrix two;
  Matrix four;
  const auto half_step = [&](const Matrix& from, const Matrix& slope) {
    return half_.Apply({&from, &slope}, two, product);
  };
  for (Index substep = 0; substep < substeps_; ++substep) {
    const Matrix at_v = rest(v);
    const Matrix a = half_step(v, at_v);
    const Matrix at_a = rest(a);
    Matrix at_b = rest(half_step(v, at_a));
    const Matrix at_c = rest(half_step(a, 2 * at_b - at_v));
    at_b += at_a;
    v = whole_.Apply({&v, &at_v, &at_b, &at_c}, four, product);
  }
}

flat::Value Integrator::Factor::Lower(
    flat::Value parts,
    std::initializer_list<std::pair<double, Index>> blocks) const {
  const Index r = parts.size / std::ssize(blocks);
  Matrix stacked(sparse.cols() == 0 ? parts.size : 0, r);
  std::vector<flat::Term> terms;
  for (Index first = 0; const auto& [weight, block] : blocks) {
    if (sparse.cols() == 0)
      stacked.middleRows(first, r) =
          weight * dense.matrix().middleRows(block * r, r);
    for (Index j = 0; weight != 0 && j < sparse.cols(); ++j) {
      for (decltype(sparse)::InnerIterator entry(sparse, j); entry; ++entry) {
        if (entry.row() / r == block)
          terms.push_back({j, weight * entry.value(), first + entry.row() % r});
      }
    }
    first += r;
  }
  return sparse.cols() == 0 ? flat::Times(parts, stacked)
                            : Sum(terms, r, parts);
}

void Integrator::Lower(flat::Value v,
                       absl::FunctionRef<flat::Value(flat::Value)> rest) const {
  // In this order, what each stage is made of lies side by side.
  enum { kAtA, kV, kAtV, kA, kAtB, kAtC, kCount };
  const flat::Value all = v.builder->Variable(kCount * v.size);
  const auto part = [&](Index first, Index count = 1) {
    return all.Part(first * v.size, count * v.size);
  };
  part(kV).Set(v);
  v.builder->Repeat(substeps_, [&] {
    part(kAtV).Take(rest(part(kV)));
    part(kA).Take(half_.Lower(part(kV, 2), {{1, 0}, {1, 1}}));
    part(kAtA).Take(rest(part(kA)));
    part(kAtB).Take(rest(half_.Lower(part(kAtA, 2), {{1, 1}, {1, 0}})));
    part(kAtC).Take(
        rest(half_.Lower(part(kAtV, 3), {{-1, 1}, {1, 0}, {2, 1}})));
    part(kV).Set(
        whole_.Lower(all, {{1, 2}, {1, 0}, {1, 1}, {0, 0}, {1, 2}, {1, 3}}));
  });
  v.Set(part(kV));
}

}  // namespace orrery
