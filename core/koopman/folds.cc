#include "core/koopman/folds.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace orrery::koopman {
namespace {

constexpr Index kStartsPerFold = 160;

// The scaled coordinates `ahead` rows after each of `rows`.
absl::StatusOr<Matrix> ReadAhead(const Lifting& lifting,
                                 std::vector<Index> rows, Index ahead) {
  for (Index& row : rows) row += ahead;
  const Embedding& embedding = lifting.embedding;
  ASSIGN_OR_RETURN(
      const Matrix values,
      lifting.coordinates.Gather(rows, {0, lifting.coordinates.cols()}));
  return Matrix((values.rowwise() - embedding.origin).array().rowwise() *
                embedding.scale.array());
}

// Drawn at random, since even steps could fall in with a period of the data.
std::vector<Index> SampleRows(const Runs& runs, Index count) {
  const std::vector<Index> rows = ListRows(runs);
  std::vector<Index> sample = Random(0).Stratified(std::ssize(rows), count);
  for (Index& row : sample) row = rows[row];
  return sample;
}

}  // namespace

absl::StatusOr<Index> DecorrelationRows(const Lifting& lifting, Index longest) {
  const std::vector<Index> rows =
      SampleRows(PairStarts(lifting.coordinates.extents(), 1, longest), 2000);
  ASSIGN_OR_RETURN(const Matrix now, ReadAhead(lifting, rows, 0));
  // The squared change grows from the noise's level to twice the variance.
  const double unrelated =
      2 * (now.rowwise() - Vector(now.colwise().mean())).squaredNorm();
  double halfway = 0;
  Index ahead = 1;
  for (; 2 * ahead <= longest; ahead *= 2) {
    ASSIGN_OR_RETURN(const Matrix later, ReadAhead(lifting, rows, ahead));
    const double change = (later - now).squaredNorm();
    if (ahead == 1) halfway = (change + unrelated) / 2;
    if (change >= halfway) break;
  }
  return ahead;
}

absl::StatusOr<Fold> Fold::Create(const Lifting& lifting, Range rows,
                                  Index span, Index most_steps) {
  const Runs runs = Intersect(
      PairStarts(lifting.coordinates.extents(), span, lifting.lag), rows);
  std::vector<std::pair<Index, Index>> by_room;
  for (const Index row : SampleRows(runs, kStartsPerFold)) {
    const Range run = *std::ranges::upper_bound(runs, row, {}, &Range::end);
    by_room.emplace_back(1 + (run.end - 1 - row) / lifting.lag, row);
  }
  std::ranges::sort(by_room, std::greater<>());
  Fold fold;
  fold.rows_ = rows;
  for (const auto& [room, row] : by_room) fold.starts_.push_back(row);
  std::vector<Index> starts = fold.starts_;
  for (Index steps = 1; steps <= most_steps; steps *= 2) {
    while (!starts.empty() && by_room[starts.size() - 1].first < steps)
      starts.pop_back();
    if (starts.empty()) break;
    ASSIGN_OR_RETURN(fold.truths_.emplace_back(),
                     ReadAhead(lifting, starts, steps * lifting.lag));
  }
  return fold;
}

Vector Fold::Counts(Index lengths) const {
  Vector counts = Vector::Zero(lengths);
  for (Index k = 0; k < std::ssize(truths_); ++k)
    counts[k] = static_cast<double>(truths_[k].rows());
  return counts;
}

absl::StatusOr<Matrix> Fold::ReadStarts(const Lifting& lifting) const {
  Matrix windows(std::ssize(starts_), lifting.embedding.window_size());
  for (Index i = 0; i < windows.rows(); ++i) {
    ASSIGN_OR_RETURN(windows.row(i),
                     lifting.embedding.Windows(lifting.coordinates,
                                               {starts_[i], starts_[i] + 1}));
  }
  const Matrix features = lifting.dictionary.Apply(std::move(windows));
  return lifting.basis.size() > 0 ? Times(features, lifting.basis) : features;
}

Vector Fold::Errors(const Matrix& psi, Affine step, const Affine& readout,
                    Index lengths) const {
  Vector errors = Vector::Zero(lengths);
  Affine forecast = readout;
  for (Index k = 0; k < std::ssize(truths_); ++k) {
    errors[k] = (forecast.Apply(psi.topRows(truths_[k].rows())) - truths_[k])
                    .squaredNorm();
    forecast = step.Then(forecast);
    step = step.Then(step);
  }
  return errors;
}

}  // namespace orrery::koopman
