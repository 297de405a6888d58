#include <algorithm>
#include <utility>

#include "core/base/random.h"
#include "core/base/status.h"
#include "core/linalg/blas.h"
#include "server/families/koopman/views.h"

namespace orrery::report {
namespace {

constexpr Index kFewestEncoded = 32;

// ψ (ends.size(), r) at rising rows that have a whole window before them. No
// snapshot is read twice for one block of them.
absl::StatusOr<Matrix> EncodeAt(const koopman::Model& model,
                                const Snapshots& data,
                                std::span<const Index> ends) {
  const koopman::Embedding& embedding = model.embedding;
  std::vector<Index> needed;
  std::vector<Index> positions;  // Of the ends, among those.
  for (const Index end : ends) {
    const Index first = end + 1 - model.history();
    for (Index row = needed.empty() ? first
                                    : std::max(first, needed.back() + 1);
         row <= end; ++row) {
      needed.push_back(row);
    }
    positions.push_back(std::ssize(needed) - 1);
  }
  Matrix reduced(std::ssize(needed), embedding.origin.size());
  const Index block = 1 + (1 << 18) / data.cols();
  for (Index first = 0; first < reduced.rows(); first += block) {
    const Index rows = std::min(block, reduced.rows() - first);
    ASSIGN_OR_RETURN(
        const Matrix states,
        data.Gather(std::span(needed).subspan(first, rows), {0, data.cols()}));
    reduced.middleRows(first, rows) = embedding.Reduce(states);
  }
  const Snapshots coordinates(std::move(reduced));
  Matrix windows(std::ssize(ends), embedding.window_size());
  for (Index i = 0; i < windows.rows(); ++i) {
    ASSIGN_OR_RETURN(
        windows.row(i),
        embedding.Windows(coordinates, {positions[i], positions[i] + 1}));
  }
  return Times(model.dictionary.Apply(std::move(windows)), model.encoder);
}

}  // namespace

std::vector<Index> UpperEigenvalues(const koopman::Model& model, Index most) {
  std::vector<Index> upper;
  for (Index j = 0;
       j < std::ssize(model.eigenvalues) && std::ssize(upper) < most; ++j) {
    if (model.complex() || model.eigenvalues[j].imag() >= 0) upper.push_back(j);
  }
  return upper;
}

absl::Status ExtendKoopmanSample(const koopman::Model& model,
                                 const Snapshots& data, const Sample& sample,
                                 NamedArrays& arrays) {
  std::vector<Index> points;
  std::vector<Index> ends;
  const Index most =
      std::max(kFewestEncoded, WholeRowsAllowed(data) / model.history());
  for (const Index i : Random(0).Stratified(std::ssize(sample.rows), most)) {
    const Index row = sample.rows[i];
    const Range extent = data.ExtentOf(row);
    if (row + 1 - model.history() < extent.begin) continue;
    points.push_back(i);
    ends.push_back(row);
  }
  const std::vector<Index> kept = UpperEigenvalues(model, kEigenfunctionsKept);
  // The real and the imaginary part of each in turn.
  Matrix values(2 * std::ssize(kept), std::ssize(ends));
  constexpr Index kBlock = 64;
  for (Index first = 0; first < values.cols(); first += kBlock) {
    const Index count = std::min(kBlock, values.cols() - first);
    ASSIGN_OR_RETURN(
        const Matrix psi,
        EncodeAt(model, data, std::span(ends).subspan(first, count)));
    const ComplexMatrix block = model.RightEigenfunctions(psi);
    for (Index i = 0; i < std::ssize(kept); ++i) {
      values.row(2 * i).segment(first, count) = block.col(kept[i]).real();
      values.row(2 * i + 1).segment(first, count) = block.col(kept[i]).imag();
    }
  }
  if (ends.empty() || !values.allFinite()) return absl::OkStatus();
  arrays["sample_encoded"] = ToArray(std::move(points));
  arrays["sample_eigenfunctions"] = ToArray(values);
  return absl::OkStatus();
}

}  // namespace orrery::report
