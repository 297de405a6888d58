#include "core/model/project.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/linalg/parallel.h"
#include "core/linalg/rows.h"

namespace orrery {
namespace {

// The most blocks, and values, that are worked on at once.
constexpr Index kWaveBlocks = 32;
constexpr Index kWaveValues = 1 << 24;
// A request within both takes no help from the pool.
constexpr Index kSmallRows = 16;
constexpr Index kSmallValues = 1 << 14;

struct MeasuredBlock {
  Projection projection;
  Vector norms;        // (rows), of the states.
  Vector residuals;    // (rows)
  Vector errors = {};  // (rows): the same by the metric.
};

// `inner` is the data as the family sees it.
absl::StatusOr<MeasuredBlock> ProjectBlock(const Model& model,
                                           const Snapshots& data,
                                           const Snapshots& inner,
                                           const Metric& metric, Range rows) {
  Matrix buffer;
  ASSIGN_OR_RETURN(const MatrixView states,
                   data.Read(rows, {0, data.cols()}, buffer));
  MeasuredBlock block = {{}, RowNorms(states), {}};
  if (!block.norms.allFinite()) {
    RETURN_IF_ERROR(data.CheckFinite(rows));
    Index largest = 0;
    block.norms.maxCoeff(&largest);
    return InvalidArgument("{} is too large: its squared norm overflows",
                           data.DescribeRow(rows.begin + largest));
  }
  const Transform& transform = model.transform();
  Projection& projection = block.projection;
  const std::vector<double> times = transform.TimesOf(data, rows);
  Matrix transformed;
  if (!transform.identity())
    transformed = transform.Apply(Matrix(states), times);
  const Eigen::Ref<const Matrix> seen =
      transform.identity() ? Eigen::Ref<const Matrix>(states)
                           : Eigen::Ref<const Matrix>(transformed);
  ASSIGN_OR_RETURN(projection, model.rom().Project(seen, inner, rows));
  projection.reconstruction =
      transform.Invert(std::move(projection.reconstruction), times);
  projection.unfamiliar = std::max(projection.unfamiliar, model.CountFar(seen));
  if (metric.weights.size() == 0) {
    block.residuals = RowNorms(projection.reconstruction - states);
    block.errors = block.residuals / metric.spread;
  } else {
    const Matrix differences =
        metric.Differences(projection.reconstruction, states);
    block.residuals = RowNorms(differences);
    block.errors.resize(rows.size());
    for (Index i = 0; i < rows.size(); ++i)
      block.errors[i] = metric.Error(differences.row(i));
  }
  projection.arrays["residual"] = ToArray(block.residuals);
  if (!projection.residual_alias.empty())
    projection.arrays[projection.residual_alias] = ToArray(block.residuals);
  return block;
}

}  // namespace

absl::StatusOr<ProjectionErrors> Project(
    const Model& model, const Snapshots& data, Index block_rows,
    bool with_reconstruction,
    const std::function<absl::Status(Projection)>& take, const Metric* metric) {
  if (data.cols() != model.signature().state_size()) {
    return InvalidArgument("the states have {} values, but the model's have {}",
                           data.cols(), model.signature().state_size());
  }
  RETURN_IF_ERROR(model.transform().CheckDates(data));
  std::optional<SerialScope> serial;
  if (data.rows() <= kSmallRows && data.rows() * data.cols() <= kSmallValues)
    serial.emplace();
  block_rows = std::max<Index>(1, block_rows);
  const Snapshots inner = model.transform().Apply(data);
  const Blocks waves(
      data.rows(),
      block_rows * std::clamp<Index>(kWaveValues / (block_rows * data.cols()),
                                     1, kWaveBlocks));
  ProjectionErrors errors;
  Index whole = 0;
  Index nonzero = 0;
  for (Index wave = 0; wave < waves.count(); ++wave) {
    const Blocks blocks(waves[wave], block_rows);
    std::vector<MeasuredBlock> done(blocks.count());
    RETURN_IF_ERROR(
        TryParallelFor(blocks.count(), [&](Index i) -> absl::Status {
          ASSIGN_OR_RETURN(
              done[i],
              ProjectBlock(model, data, inner,
                           metric != nullptr ? *metric : model.metric(),
                           blocks[i]));
          if (!with_reconstruction) done[i].projection.reconstruction = {};
          return absl::OkStatus();
        }));
    for (auto& [projection, norms, residuals, normalized] : done) {
      for (Index i = 0; i < norms.size(); ++i) {
        if (std::isnan(residuals[i])) continue;
        errors.normalized += normalized[i] * normalized[i];
        ++whole;
        errors.mean_squared += residuals[i] * residuals[i];
        if (norms[i] == 0) continue;
        ++nonzero;
        errors.mean_relative += residuals[i] / norms[i];
      }
      errors.unfamiliar += projection.unfamiliar;
      RETURN_IF_ERROR(take(std::move(projection)));
    }
  }
  errors.normalized = std::sqrt(errors.normalized / static_cast<double>(whole));
  errors.mean_squared /= static_cast<double>(whole);
  errors.mean_relative /= nonzero > 0 ? static_cast<double>(nonzero) : NAN;
  const auto warn = [&](const char* what, Index count) {
    if (count == 0) return;
    errors.warnings.push_back(
        fmt::format("{}: {} of {}", what, count, data.rows()));
  };
  warn("states that are unlike the training data", errors.unfamiliar);
  warn("rows that have too few before them for the model's delays, and are NaN",
       data.rows() - whole);
  warn("the mean relative error leaves out the states that are zero",
       whole - nonzero);
  return errors;
}

}  // namespace orrery
