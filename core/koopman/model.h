#ifndef ORRERY_CORE_KOOPMAN_MODEL_H_
#define ORRERY_CORE_KOOPMAN_MODEL_H_

#include <optional>
#include <span>
#include <vector>

#include "core/data/array.h"
#include "core/features/dictionary.h"
#include "core/koopman/embedding.h"
#include "core/linalg/affine.h"
#include "core/linalg/spectral.h"
#include "core/model/autoregression.h"

namespace orrery::koopman {

// A linear operator on r reduced features ψ of the state. Share it as
// shared_ptr<const Model>.
struct Model {
  // The rows in one step.
  Index lag = 1;
  Extent extent;  // Of the training states.

  // ψ = dictionary(window) × encoder.
  Embedding embedding;
  Dictionary dictionary;
  Matrix encoder;  // (features, r)
  // (longer window, r), or empty: the window that each ψ implies. A start is
  // then fitted to as much of that as there is, which averages more noise away.
  Matrix responses = {};
  // If set, it makes the forecasts, and the operator gives only the spectrum
  // and the eigenfunctions.
  std::shared_ptr<const Autoregression> columns = {};

  // From ψ to the expectations, a step later, of ψ, the state (N) and the
  // observable; and to the state now.
  Affine step;
  Affine readout;
  std::optional<Affine> observable;
  Affine decoder;

  // (e), by falling modulus. e is r, or r / 2 for a complex operator, which
  // takes two of ψ for each.
  std::vector<Complex> eigenvalues;
  // (r + 1, e): the eigenfunctions are [ψ, 1] times these. The right ones g
  // have E[g(next) | now] = λ g(now) and a mean square of 1. The left ones h
  // are their dual basis: E[conj(hᵢ) gⱼ] is 1 if i = j, and otherwise 0.
  ComplexMatrix right;
  ComplexMatrix left;

  Index rank() const { return encoder.cols(); }
  bool complex() const {
    return !eigenvalues.empty() && std::ssize(eigenvalues) < rank();
  }
  Index state_size() const { return extent.mean.size(); }
  // The consecutive snapshots that make up one state of the model.
  Index history() const { return embedding.delays.span(); }

  // The most that a forecast reads.
  Index memory() const;

  // Fails if that many consecutive snapshots are too few for a state.
  absl::Status CheckHistory(Index rows) const;

  // ψ (rows - history() + 1, r) at each of the consecutive `states` (rows, N)
  // that has enough before it. Fails if none has.
  absl::StatusOr<Matrix> Encode(ConstMatrixRef states) const;
  // ψ (rows.size(), r) at `rows` of a recording, and NaN at those that have too
  // few before them in their trajectory. Fails if a value is not finite.
  absl::StatusOr<Matrix> Encode(const Snapshots& data, Range rows) const;
  // ψ (r) at the last of consecutive `coordinates` (rows, n), by `responses`.
  Vector FitStart(ConstMatrixRef coordinates) const;
  // (e, r): ψ is, but for a constant, the sum of gⱼ times row j. For a complex
  // operator, the conjugate of that sum is added.
  absl::StatusOr<ComplexMatrix> InverseEigenvectors() const;
  // Both (rows, e), for `psi` (rows, r).
  ComplexMatrix RightEigenfunctions(ConstMatrixRef psi) const;
  ComplexMatrix LeftEigenfunctions(ConstMatrixRef psi) const;
  // (e, N): the same as InverseEigenvectors, for the state.
  // Only the columns `values`, if any are listed.
  absl::StatusOr<ComplexMatrix> Modes(std::span<const Index> values = {}) const;
};

// The VAMP-2 score of the model's features on other data. NaN if that has too
// few pairs.
absl::StatusOr<double> VampScore(const Model& model, const Snapshots& data,
                                 const Progress& progress);

// The least-squares ψ (r, m) for `windows` (k, m), given the first k
// `responses`.
Matrix SolveForStart(ConstMatrixRef responses, ConstMatrixRef windows);

std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Model> model);
// Its Rom::Lower.
flat::Recipe Lower(const Model& model);

// The whole model as arrays; docs/koopman.md lists them.
NamedArrays ToArrays(Model model);
// The reverse. The arrays may come from anywhere: they are checked.
absl::StatusOr<Model> FromArrays(const NamedArrays& arrays);

Array ToComplexArray(const ComplexMatrix& matrix);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_MODEL_H_
