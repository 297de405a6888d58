// A model of any family, as the verbs see it: only the N flat values of a
// state.

#ifndef ORRERY_SERVER_FAMILIES_LOADED_MODEL_H_
#define ORRERY_SERVER_FAMILIES_LOADED_MODEL_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/progress.h"
#include "core/base/status.h"
#include "core/data/array.h"
#include "core/data/snapshots.h"
#include "orrery/v1/run.pb.h"

namespace orrery {

namespace report {
struct Canvas;
struct Section;
}  // namespace report

// A block of states in a model's terms.
struct ProjectedBlock {
  // The family's own results, each with a row for each state.
  NamedArrays arrays;
  // (rows, N)
  Matrix reconstruction;
  // How many of the states are unlike the training data.
  Index unfamiliar = 0;
  // A further name for the residuals, which the service takes in the user's
  // units.
  std::string residual_alias = {};
};

// What a forecast and an ensemble are both told. The service has checked it.
struct RunOptions {
  // Empty for the states.
  std::string output = {};
  uint64_t seed = 0;
  std::optional<double> max_norm = {};
  // Only for a parametric model.
  std::optional<double> parameter = {};
  // Whether a forecast that is a mean also gives the "spread" about it.
  bool spread = false;
};

// The rest of a PropagateRequest, which the family checks.
struct EnsembleOptions {
  RunOptions run;
  // Whether each given row is a start. If not, the last one is.
  bool from_each_row = false;
  Index every = 1;
  std::optional<Index> members = {};
  std::optional<double> perturbation = {};
  std::optional<double> output_step = {};
  std::string interpolation = {};
};

// Some rows of a forecast.
struct ForecastBlock {
  // The steps taken. Fewer than asked for mean that the next one diverged.
  Index steps = 0;
  // (rows, N), or nothing if the request asks for another output.
  std::optional<Matrix> states = {};
  // (rows, N) each: sizes in the state's units, such as a "spread".
  std::map<std::string, Matrix> fields = {};
  // The family's own results, each with those rows.
  NamedArrays arrays = {};
};

// A forecast under way.
class Forecaster {
 public:
  virtual ~Forecaster() = default;

  // Takes rows * every steps, and returns the state after each `every`.
  virtual absl::StatusOr<ForecastBlock> Advance(Index rows, Index every) = 0;

  // Asks for only the listed values in place of all N. Returns false if that
  // would save nothing, and the caller is to pick them.
  virtual bool Narrow(const std::vector<Index>& /*values*/) { return false; }

  // Adds the family's warnings and findings, after the last block. The
  // summary's dt is the model's step.
  virtual void Summarize(v1::ForecastSummary& /*summary*/) const {}
};

// Members that are carried forward. They are run in groups, and a member's
// numbers do not depend on its group.
class Ensemble {
 public:
  virtual ~Ensemble() = default;

  virtual Index members() const = 0;
  // The time between steps, in the model's steps.
  virtual double step() const { return 1; }
  // The values that Advance keeps for each row of each member.
  virtual Index values_kept() const = 0;

  // Puts these members at their starts. Each member is started once.
  virtual absl::Status Start(Range members) = 0;
  // Takes them rows * every steps further, and keeps the state after each
  // `every`.
  virtual absl::Status Advance(Index rows, Index every,
                               const Progress& progress) = 0;
  // Of what was kept, these rows of these members, counted from the first of
  // the group: (members * rows, N), member by member. NaN once one has
  // diverged.
  virtual Matrix States(Range members, Range rows) const = 0;

  // For an `output` that is the family's own: all of it at once.
  virtual absl::StatusOr<NamedArrays> OwnOutput(const std::string& output,
                                                Index /*steps*/,
                                                Index /*every*/) {
    return InvalidArgument("output is '{}', but must be states or statistics",
                           output);
  }

  // Adds the family's warnings and findings, after the last member.
  virtual void Summarize(v1::PropagateSummary& /*summary*/) const {}
};

// Where the training data lay.
struct Climate {
  Vector mean;        // (N)
  double spread = 0;  // The RMS distance from it.

  // How many of `states` (rows, N) are over 10 spreads away, as at most 1% of
  // any training data can be.
  Index CountFar(ConstMatrixRef states) const {
    return ((states.rowwise() - mean).rowwise().norm().array() > 10 * spread)
        .count();
  }
};

inline void FlagUnfamiliarStart(v1::ForecastSummary& summary) {
  if (summary.unfamiliar_start()) return;
  summary.set_unfamiliar_start(true);
  summary.add_warnings(
      "the start is unlike the training data, so the forecast may be worse "
      "than validation saw");
}

// A model that is ready to run. Immutable, and used from many threads. It
// outlives the forecasts and ensembles that it starts.
class LoadedModel {
 public:
  virtual ~LoadedModel() = default;

  // N.
  virtual Index state_size() const = 0;
  // How many snapshots a forecast reads; 0 if the model has no dynamics.
  virtual Index history() const = 0;
  // The consecutive snapshots that make up one state of the model. Project
  // gives NaN for the rows that have fewer.
  virtual Index window() const { return 1; }
  // The rows of the data that one step of a forecast spans.
  virtual Index lag() const { return 1; }
  // Whether its runs take a parameter.
  virtual bool parametric() const { return false; }
  virtual Climate climate() const = 0;
  // (M): the cluster of each training snapshot, if the family has clusters.
  virtual std::span<const Index> labels() const { return {}; }

  // `states` are the finite `rows` of `data`, which is there for a family that
  // needs the rows before them.
  virtual absl::StatusOr<ProjectedBlock> Project(ConstMatrixRef states,
                                                 const Snapshots& data,
                                                 Range rows) const = 0;

  // The states (rows, N) for arrays like those of Project, which come from a
  // user.
  virtual absl::StatusOr<Matrix> Reconstruct(
      const NamedArrays& /*arrays*/) const {
    return InvalidArgument(
        "only an atlas reconstructs states from coordinates");
  }

  // The layout of the states of a forecast of that output, if not the model's.
  virtual std::optional<StateLayout> OtherLayout(
      const std::string& /*output*/) const {
    return std::nullopt;
  }

  // `history` ends with the start. It has history() finite rows, or fewer if
  // the user's trajectory has no more.
  virtual absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
      ConstMatrixRef history, const RunOptions& options) const = 0;

  // A run whose long-run statistics stand for the model's. A family whose
  // forecast is a mean, which settles down, gives one of its paths.
  virtual absl::StatusOr<std::unique_ptr<Forecaster>> StartLongRun(
      ConstMatrixRef history, const RunOptions& options) const {
    return StartForecast(history, options);
  }

  // `data` holds the starts, or one start and its history, if the request gave
  // any. It is finite.
  virtual absl::StatusOr<std::unique_ptr<Ensemble>> StartEnsemble(
      const std::optional<Snapshots>& /*data*/,
      const EnsembleOptions& /*options*/) const {
    return InvalidArgument("this model cannot propagate");
  }

  // The family's own measures on held-out data.
  virtual absl::StatusOr<std::map<std::string, double>> Measure(
      const Snapshots& /*data*/, const Progress& /*progress*/) const {
    return std::map<std::string, double>();
  }

  // Adds the family's facts and views to the model's section of a report.
  virtual absl::Status Draw(const report::Canvas& /*canvas*/,
                            report::Section& /*section*/) const {
    return absl::OkStatus();
  }
};

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_LOADED_MODEL_H_
