#include "core/linalg/passes.h"

#include <cmath>
#include <utility>

#include "core/linalg/pass_kernels.h"

namespace orrery {
namespace {

// How many values a pass that goes in batches gives for each.
constexpr Index kBatchValues = Index{1} << 21;

}  // namespace

absl::StatusOr<CenteredRows::Projection> CenteredRows::Project(
    const Matrix& directions) const {
  ASSIGN_OR_RETURN(
      const PassOutput out,
      RunPass(kProjectPass, data_, {rows_, center_, {}, directions}, stage_));
  return Projection{out.by_row.leftCols(directions.rows()),
                    out.by_row.col(directions.rows())};
}

absl::StatusOr<FloatMatrix> CenteredRows::ProjectToFloats(
    const Matrix& directions, double scale) const {
  const Matrix none;
  const PassInput input = {rows_, center_, none, directions, scale};
  // Without directions nothing is summed, so a team has nothing to share.
  ASSIGN_OR_RETURN(PassOutput out,
                   directions.rows() == 0
                       ? kFloatPass.run(data_, input, stage_)
                       : RunPass(kFloatPass, data_, input, stage_));
  return std::move(out.floats_by_row);
}

absl::StatusOr<Matrix> CenteredRows::Combine(const Matrix& amounts) const {
  ASSIGN_OR_RETURN(
      PassOutput out,
      RunPass(kCombinePass, data_, {rows_, center_, amounts, {}}, stage_));
  return std::move(out.by_value);
}

absl::StatusOr<Matrix> CenteredRows::RowGram() const {
  ASSIGN_OR_RETURN(PassOutput out, RunPass(kRowGramPass, data_,
                                           {rows_, center_, {}, {}}, stage_));
  return std::move(out.total);
}

absl::StatusOr<Matrix> CenteredRows::ColumnSums() const {
  ASSIGN_OR_RETURN(PassOutput out, RunPass(kColumnSumPass, data_,
                                           {rows_, center_, {}, {}}, stage_));
  return std::move(out.by_value);
}

absl::StatusOr<GroupSums> SumByGroup(const Snapshots& data, RowList rows,
                                     std::span<const Index> groups,
                                     const Matrix& anchors, PassStage stage) {
  const Matrix by_row =
      MatrixOf<Index>::Map(groups.data(), std::ssize(groups), 1).cast<double>();
  ASSIGN_OR_RETURN(PassOutput out, RunPass(kGroupSumPass, data,
                                           {rows, {}, by_row, anchors}, stage));
  return GroupSums{std::move(out.by_value), out.total(0, 0)};
}

absl::StatusOr<Vector> MeanOf(const Snapshots& data, RowList rows) {
  // About the first row, so that the mean of equal rows is exact.
  ASSIGN_OR_RETURN(const Matrix first, data.Read({rows[0], rows[0] + 1}));
  ASSIGN_OR_RETURN(const GroupSums group,
                   SumByGroup(data, rows, {}, first, {{}, ""}));
  return Vector(first + group.sums / static_cast<double>(rows.size()));
}

absl::Status ForEachDistances(
    const Snapshots& data, RowList rows, const Matrix& centers, PassStage stage,
    const std::function<void(Range positions, const Matrix& squares)>& visit) {
  const Blocks batches(rows.size(), kBatchValues / centers.rows());
  for (Index b = 0; b < batches.count(); ++b) {
    const Progress within = stage.progress.Part(b, batches.count());
    ASSIGN_OR_RETURN(
        const PassOutput out,
        RunPass(kDistancePass, data, {rows.Part(batches[b]), {}, {}, centers},
                {within, stage.name}));
    visit(batches[b], out.by_row);
  }
  return absl::OkStatus();
}

absl::StatusOr<Matrix> PickValues(const Snapshots& data, RowList rows,
                                  std::span<const Index> cols) {
  ASSIGN_OR_RETURN(
      PassOutput out,
      RunPass(kPickPass, data, {rows, {}, {}, {}, 1, cols}, {{}, ""}));
  return std::move(out.by_row);
}

absl::Status CheckAllFinite(const Snapshots& data) {
  const Vector zero = Vector::Zero(data.cols());
  const Blocks batches(data.rows(), kBatchValues);
  for (Index b = 0; b < batches.count(); ++b) {
    ASSIGN_OR_RETURN(const auto projection,
                     CenteredRows(data, batches[b], zero, {}, "")
                         .Project(Matrix(0, data.cols())));
    for (Index i = 0; i < batches[b].size(); ++i) {
      if (std::isfinite(projection.squared_norms[i])) continue;
      const Index row = batches[b].begin + i;
      RETURN_IF_ERROR(data.CheckFinite({row, row + 1}));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Extent> MeasureExtent(const Snapshots& data,
                                     const Progress& progress) {
  // About the first row, so that the mean of equal rows is exact.
  ASSIGN_OR_RETURN(const Matrix first, data.Read({0, 1}));
  ASSIGN_OR_RETURN(const GroupSums all,
                   SumByGroup(data, Range{0, data.rows()}, {}, first,
                              {progress, "measuring"}));
  if (!std::isfinite(all.squares)) {
    RETURN_IF_ERROR(CheckAllFinite(data));
    return InvalidArgument(
        "the values are too large for their squares to be formed: give them in "
        "other units");
  }
  const auto rows = static_cast<double>(data.rows());
  const Vector offset = all.sums / rows;
  return Extent{
      first + offset,
      std::sqrt(std::max(0.0, all.squares / rows - offset.squaredNorm()))};
}

}  // namespace orrery
