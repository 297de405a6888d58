#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/linalg/parallel.h"
#include "core/linalg/serial.h"
#include "proto/convert/convert.h"
#include "server/service/states.h"
#include "server/service/verbs.h"

namespace orrery {
namespace {

// The most blocks, and values, that are worked on at once.
constexpr Index kWaveBlocks = 32;
constexpr Index kWaveValues = 1 << 24;
// A request within both takes no help from the pool.
constexpr Index kSmallRows = 16;
constexpr Index kSmallValues = 1 << 14;

struct ErrorSums {
  double squared = 0;
  double relative = 0;
  // Of the states that have a whole window.
  Index states = 0;
  Index nonzero_states = 0;
  Index unfamiliar_states = 0;

  ErrorSums& operator+=(const ErrorSums& other) {
    squared += other.squared;
    relative += other.relative;
    states += other.states;
    nonzero_states += other.nonzero_states;
    unfamiliar_states += other.unfamiliar_states;
    return *this;
  }
};

struct Outcome {
  std::map<std::string, v1::Tensor> tensors;
  ErrorSums errors;
};

absl::StatusOr<Outcome> ProjectBlock(const ServedModel& served,
                                     const Snapshots& data, Range rows,
                                     const v1::ProjectRequest& request) {
  Matrix buffer;
  ASSIGN_OR_RETURN(const MatrixView states,
                   data.Read(rows, {0, data.cols()}, buffer));
  const Vector norms = states.rowwise().norm().transpose();
  if (!norms.allFinite()) {
    RETURN_IF_ERROR(data.CheckFinite(rows));
    Index largest = 0;
    norms.maxCoeff(&largest);
    return InvalidArgument("{} is too large: its squared norm overflows",
                           data.DescribeRow(rows.begin + largest));
  }
  ASSIGN_OR_RETURN(const ProjectedBlock block,
                   served.model->Project(states, data, rows));

  Outcome outcome;
  const Vector residuals =
      (block.reconstruction - states).rowwise().norm().transpose();
  outcome.errors.unfamiliar_states =
      std::max(block.unfamiliar, served.climate.CountFar(states));
  for (Index i = 0; i < rows.size(); ++i) {
    const Index row = rows.begin + i;
    const Range trajectory = data.ExtentOf(row);
    if (row - trajectory.begin + 1 < served.model->window()) continue;
    ++outcome.errors.states;
    outcome.errors.squared += residuals[i] * residuals[i];
    if (norms[i] == 0) continue;
    outcome.errors.relative += residuals[i] / norms[i];
    ++outcome.errors.nonzero_states;
  }
  outcome.tensors["residual"] = ToProto(ToArray(residuals));
  if (!request.omit_coordinates()) {
    if (!block.residual_alias.empty())
      outcome.tensors[block.residual_alias] = outcome.tensors["residual"];
    for (const auto& [name, array] : block.arrays) {
      outcome.tensors[name] = ToProto(array);
    }
  }
  if (request.reconstruction()) {
    outcome.tensors["reconstruction"] =
        WriteStates(block.reconstruction, served.layout);
  }
  return outcome;
}

v1::ProjectSummary Summarize(const ErrorSums& sums, Index rows) {
  v1::ProjectSummary summary;
  summary.set_snapshots(rows);
  summary.set_mean_squared_error(sums.squared /
                                 static_cast<double>(sums.states));
  summary.set_mean_relative_error(
      sums.nonzero_states == 0
          ? NAN
          : sums.relative / static_cast<double>(sums.nonzero_states));
  summary.set_unfamiliar_states(sums.unfamiliar_states);
  if (sums.unfamiliar_states > 0) {
    summary.add_warnings(
        fmt::format("states that are unlike the training data: {} of {}",
                    sums.unfamiliar_states, rows));
  }
  if (sums.states < rows) {
    summary.add_warnings(fmt::format(
        "rows that have too few before them for the model's delays, and are "
        "NaN: {} of {}",
        rows - sums.states, rows));
  }
  if (sums.nonzero_states < sums.states) {
    summary.add_warnings(fmt::format(
        "the mean relative error leaves out the states that are zero: {} of {}",
        sums.states - sums.nonzero_states, rows));
  }
  return summary;
}

}  // namespace

absl::StatusOr<v1::ProjectSummary> RunProject(const ServedModel& served,
                                              const Snapshots& data,
                                              const v1::ProjectRequest& request,
                                              const TensorSink& sink) {
  if (served.model->window() > 1) {
    RETURN_IF_ERROR(CheckSameStep(data, served));
  }
  std::optional<SerialScope> serial;
  if (data.rows() <= kSmallRows && data.rows() * data.cols() <= kSmallValues) {
    serial.emplace();
  }
  const Index block_rows = BlockRows(served.layout);
  const Index wave_blocks = std::clamp<Index>(
      kWaveValues / (block_rows * served.layout.points()), 1, kWaveBlocks);
  const Blocks waves(data.rows(), block_rows * wave_blocks);
  ErrorSums errors;
  for (Index wave = 0; wave < waves.count(); ++wave) {
    const Blocks blocks(waves[wave], block_rows);
    std::vector<Outcome> outcomes(blocks.count());
    RETURN_IF_ERROR(
        TryParallelFor(blocks.count(), [&](Index i) -> absl::Status {
          ASSIGN_OR_RETURN(outcomes[i],
                           ProjectBlock(served, data, blocks[i], request));
          return absl::OkStatus();
        }));
    for (Outcome& outcome : outcomes) {
      errors += outcome.errors;
      for (auto& [name, tensor] : outcome.tensors) {
        RETURN_IF_ERROR(sink(name, std::move(tensor)));
      }
    }
  }
  v1::ProjectSummary summary = Summarize(errors, data.rows());
  summary.set_model(served.name);
  return summary;
}

}  // namespace orrery
