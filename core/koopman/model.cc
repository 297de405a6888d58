#include "core/koopman/model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/features/delays.h"
#include "core/koopman/moments.h"
#include "core/linalg/decompose.h"
#include "core/linalg/passes.h"

namespace orrery::koopman {
namespace {

ComplexMatrix ApplyComplex(ConstMatrixRef psi, const ComplexMatrix& map) {
  ComplexMatrix values = TimesComplex(psi, map.topRows(psi.cols()));
  values.rowwise() += map.row(psi.cols());
  return values;
}

}  // namespace

Index Model::memory() const {
  return std::max({history(), responses.rows() / embedding.origin.size(),
                   columns ? columns->order() : 0});
}

Matrix SolveForStart(ConstMatrixRef responses, ConstMatrixRef windows) {
  Matrix gram = TransposedTimes(responses, responses);
  gram.diagonal() *= 1 + 1e-12;
  return SolvePositiveDefinite(std::move(gram),
                               TransposedTimes(responses, windows))
      .value_or(Matrix::Zero(responses.cols(), windows.cols()));
}

Vector Model::FitStart(ConstMatrixRef coordinates) const {
  const Index rows =
      std::min(coordinates.rows(), responses.rows() / coordinates.cols());
  const Matrix window =
      (coordinates.bottomRows(rows).colwise().reverse().rowwise() -
       embedding.origin)
          .array()
          .rowwise() *
      embedding.scale.array();
  return SolveForStart(responses.topRows(window.size()),
                       Matrix::Map(window.data(), window.size(), 1))
      .transpose();
}

absl::StatusOr<ComplexMatrix> Model::InverseEigenvectors() const {
  ComplexMatrix vectors = right.topRows(rank());
  if (complex()) {
    vectors.conservativeResizeLike(ComplexMatrix::Zero(rank(), rank()));
    vectors.rightCols(right.cols()) = right.topRows(rank()).conjugate();
  }
  ASSIGN_OR_RETURN(const ComplexMatrix inverse,
                   PseudoInverse(std::move(vectors)));
  return inverse.topRows(right.cols());
}

absl::Status Model::CheckHistory(Index rows) const {
  if (rows >= history()) return absl::OkStatus();
  return InvalidArgument(
      "the model has {} delays, so a state needs {} consecutive snapshots, but "
      "there are only {}: give more, or fit with `delays=1`",
      embedding.delays.count, history(), rows);
}

absl::StatusOr<Matrix> Model::Encode(ConstMatrixRef states) const {
  const Snapshots coordinates(embedding.Reduce(states));
  RETURN_IF_ERROR(CheckHistory(states.rows()));
  Matrix psi(states.rows() - history() + 1, rank());
  const Blocks blocks({history() - 1, states.rows()}, 256);
  RETURN_IF_ERROR(TryParallelFor(blocks.count(), [&](Index i) -> absl::Status {
    ASSIGN_OR_RETURN(Matrix windows, embedding.Windows(coordinates, blocks[i]));
    psi.middleRows(blocks[i].begin - history() + 1, blocks[i].size()) =
        Times(dictionary.Apply(std::move(windows)), encoder);
    return absl::OkStatus();
  }));
  return psi;
}

absl::StatusOr<Matrix> Model::Encode(const Snapshots& data, Range rows) const {
  Matrix psi = Matrix::Constant(rows.size(), rank(), NAN);
  const auto extents = data.extents().begin();
  const Runs spanned(extents + data.TrajectoryOf(rows.begin),
                     extents + data.TrajectoryOf(rows.end - 1) + 1);
  const Runs ends = Intersect(PairStarts(spanned, history(), 0), rows);
  for (const Range run :
       CutRuns(ends, std::max(history(), (1 << 20) / data.cols()))) {
    const Range needed = {run.begin - history() + 1, run.end};
    ASSIGN_OR_RETURN(const Matrix states, data.Read(needed));
    if (!std::isfinite(states.sum())) RETURN_IF_ERROR(data.CheckFinite(needed));
    ASSIGN_OR_RETURN(psi.middleRows(run.begin - rows.begin, run.size()),
                     Encode(states));
  }
  return psi;
}

ComplexMatrix Model::RightEigenfunctions(ConstMatrixRef psi) const {
  return ApplyComplex(psi, right);
}

ComplexMatrix Model::LeftEigenfunctions(ConstMatrixRef psi) const {
  return ApplyComplex(psi, left);
}

absl::StatusOr<ComplexMatrix> Model::Modes(
    std::span<const Index> values) const {
  ASSIGN_OR_RETURN(const ComplexMatrix inverse, InverseEigenvectors());
  const Matrix listed = decoder.matrix(Eigen::all, values);
  const Matrix& chosen = values.empty() ? decoder.matrix : listed;
  ComplexMatrix modes(inverse.rows(), chosen.cols());
  modes.real() = Times(inverse.real(), chosen);
  modes.imag() = Times(inverse.imag(), chosen);
  return modes;
}

absl::StatusOr<double> VampScore(const Model& model, const Snapshots& data,
                                 const Progress& progress) {
  const Runs tiles =
      CutRuns(PairStarts(data.extents(), model.history(), model.lag), 4096);
  Stage work(progress, "scoring features", std::ssize(tiles));
  Moments moments;
  for (const Range rows : tiles) {
    ASSIGN_OR_RETURN(Matrix psi,
                     model.Encode(data, {rows.begin, rows.end + model.lag}));
    moments += Moments::Of(std::move(psi), rows.size(), model.lag);
    RETURN_IF_ERROR(work.Advance(1));
  }
  return VampScore(moments);
}

}  // namespace orrery::koopman
