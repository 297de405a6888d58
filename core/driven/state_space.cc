#include <Eigen/SparseLU>
#include <algorithm>
#include <numbers>
#include <numeric>

#include "core/driven/model.h"
#include "core/linalg/parallel.h"

namespace orrery::driven {
namespace {

// The rising values of a state that reach the first `outputs` in time, given
// what each (row) adds to the next state.
std::vector<Index> ValuesThatMatter(const Matrix& effects, Index outputs) {
  std::vector<bool> needed(effects.rows());
  std::vector<Index> targets(outputs);
  std::iota(targets.begin(), targets.end(), 0);
  std::vector<Index> found;
  while (!targets.empty()) {
    const Index target = targets.back();
    targets.pop_back();
    for (Index j = 0; j < effects.rows(); ++j) {
      if (needed[j] || effects(j, target) == 0) continue;
      needed[j] = true;
      found.push_back(j);
      targets.push_back(j);
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

// x[j] is the map's state before row j. Its responses to unit steps are exact.
StateSpace ToStateSpace(const Model& model, std::span<const Index> values) {
  const StepMap& map = model.map;
  const Index size = map.width() - map.parameters;
  Stepper stepper(map);
  // To each value of the state, to each input, and to nothing.
  Matrix effects(size + map.inputs + 1, size);
  for (Index j = 0; j < effects.rows(); ++j) {
    Vector state = Vector::Zero(map.width());
    Vector inputs = Vector::Zero(map.inputs);
    if (j < size + map.inputs) (j < size ? state[j] : inputs[j - size]) = 1;
    stepper.Step(state.data(), inputs.data());
    effects.row(j) = state.head(size);
  }
  Affine by_inputs = {effects.middleRows(size, map.inputs),
                      effects.bottomRows(1)};
  by_inputs.matrix.rowwise() -= by_inputs.offset;
  const Matrix by_state = effects.topRows(size).rowwise() - by_inputs.offset;
  if (map.inputs > 0) by_inputs = model.frame.InputScaling().Then(by_inputs);
  const Matrix& basis = model.frame.basis;
  const Index r = basis.rows();
  const std::vector<Index> kept = ValuesThatMatter(by_state, r);
  const Matrix shown = values.empty() ? basis : basis(Eigen::all, values);
  return {
      by_state(kept, kept).transpose(),
      by_inputs.matrix(Eigen::all, kept).transpose(),
      by_state(kept, Eigen::seqN(0, r)).eval().lazyProduct(shown).transpose(),
      by_inputs.matrix.leftCols(r).lazyProduct(shown).transpose(),
      by_inputs.offset(kept),
      model.frame.Decode(by_inputs.offset, values)};
}

// Most of a large A only shifts delays, so it is solved as a sparse matrix.
std::vector<ComplexMatrix> FrequencyResponse(
    const StateSpace& system, const Eigen::ArrayXd& frequencies) {
  using Sparse = Eigen::SparseMatrix<Complex>;
  const Sparse a = system.a.cast<Complex>().sparseView();
  Sparse identity(a.rows(), a.cols());
  identity.setIdentity();
  const Eigen::MatrixXcd b = system.b.cast<Complex>();
  std::vector<ComplexMatrix> responses(frequencies.size(),
                                       system.d.cast<Complex>());
  ParallelFor(a.rows() > 0 ? frequencies.size() : 0, [&](Index k) {
    const Eigen::SparseLU<Sparse> solver(Sparse(
        std::polar(1.0, 2 * std::numbers::pi * frequencies[k]) * identity - a));
    if (solver.info() == Eigen::Success) {
      responses[k] += TimesComplex(system.c, Eigen::MatrixXcd(solver.solve(b)));
    } else {
      responses[k].setConstant(NAN);
    }
  });
  return responses;
}

}  // namespace orrery::driven
