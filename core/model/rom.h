// What a family implements: a reduced-order model that encodes states, steps
// them and decodes them. Divergence, thinning, streaming, scaling and scoring
// are written once against it. Callers use it through Model and Run.

#ifndef ORRERY_CORE_MODEL_ROM_H_
#define ORRERY_CORE_MODEL_ROM_H_

#include <any>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/progress.h"
#include "core/base/status.h"
#include "core/data/array.h"
#include "core/data/extent.h"
#include "core/data/snapshots.h"

namespace orrery::flat {
struct Recipe;
}

namespace orrery {

// The states of a run, in the model's own terms. A value: a copy goes on as the
// original would.
struct Members {
  Matrix latent;                // (members, r); NaN once a member has diverged.
  std::vector<Index> discrete;  // (members): such as the chart.
  // (members), or empty: what only Step reads, such as the visits that a path
  // has still to make.
  std::vector<std::any> memory = {};
  // (members): the time of each, if the model has seasons. A Rom leaves it
  // alone.
  std::vector<double> times = {};
  // (members, m): the inputs of the coming step, which the runner sets.
  Matrix inputs = {};
  // (members, q), or empty: each one's own parameters, for Rom::Blendable.
  Matrix parameters = {};

  Index size() const { return latent.rows(); }
  bool alive(Index i) const { return !std::isnan(latent(i, 0)); }
  Members Pick(std::span<const Index> members) const;
};

struct Signature {
  Extent extent;  // Of the training data.
  // How many snapshots a start reads; 0 if the model has no dynamics.
  Index history = 1;
  // How many it cannot do without. A model with inputs or parameters takes the
  // system to have been at rest before fewer.
  Index window = 1;
  // The rows of the data that one step spans.
  Index lag = 1;
  // The distance from the mean at which a run has diverged, by default.
  double max_norm = std::numeric_limits<double>::infinity();
  // What its runs need, and whether a start reads inputs too.
  Drivers drivers = {};
  bool past_inputs = false;
  // Whether runs draw random numbers.
  bool stochastic = false;
  // About the size of one path's `memory`.
  Index path_bytes = 0;
  // (M): the cluster of each training snapshot, if there are clusters.
  std::span<const Index> labels = {};
  // A member's latent values, and how many values its discrete state can take.
  Index width = 0;
  Index discrete_states = 1;
  // Whether a step changes nothing, as in the plainest baselines.
  bool still = false;
  // How many of the leading latent values a run must keep to show its states.
  Index shown = std::numeric_limits<Index>::max();

  Index state_size() const { return extent.mean.size(); }
};

struct RunOptions {
  uint64_t seed = 0;
  // In place of the signature's, in the user's units.
  std::optional<double> max_norm = {};
  // A value for each of the model's parameters. The default is the data's.
  Vector parameters = {};
  // The inputs from the first step on: one series for all members, or one for
  // each. The default is the data's, after the start.
  std::vector<Trajectory> future_inputs = {};

  // The rest is for a stochastic model. A member is the mean of this many
  // paths, whose sampling error is then a sixteenth of their spread.
  Index paths = 256;
  // The time that a step takes, and "spline" or "linear".
  std::optional<double> output_step = {};
  std::string interpolation = {};
  // The output that will be asked for, such as a table of Tabulate.
  std::string table = {};
};

struct Starts {
  Members members;
  Index unfamiliar = 0;  // How many are unlike the training data.
  // As RunOptions::future_inputs, for a model with inputs.
  std::vector<Trajectory> futures = {};
  std::vector<std::string> warnings = {};
};

// A block of states as the model represents them.
struct Projection {
  NamedArrays arrays;     // The family's own, each with a row for each state.
  Matrix reconstruction;  // (rows, N)
  Index unfamiliar = 0;
  // A further name for the distances from the reconstruction.
  std::string residual_alias = {};
};

// The fields that a model is made of, such as its modes or centroids.
struct Patterns {
  // What is known of each, starting with its number.
  std::vector<StateAxis> labels;
  Matrix real;            // (patterns, N)
  Matrix imaginary = {};  // The same, or empty.

  // Adds the next pattern's labels.
  template <typename T>
  void Label(std::initializer_list<T> values) {
    for (auto label = labels.begin(); const T value : values)
      (label++)->coordinates.push_back(static_cast<double>(value));
  }
};

// What a call of Step did. The caller keeps it from one call to the next.
struct StepReport {
  Index steps = 1;
  Index guarded = 0;  // The members that a guard scaled back.
  // (members): at least each one's distance from the training mean, or NaN.
  // Only those past the run's bound are decoded for a closer look.
  Vector distances;
  std::any workspace;
};

// What a family has to say about a whole run.
struct Findings {
  std::any details;
  std::vector<std::string> warnings;
};

// Immutable, and used from many threads. States are the N flat values that the
// family was fitted to. A member's numbers do not depend on the other members.
class Rom {
 public:
  virtual ~Rom() = default;

  virtual Signature signature() const = 0;

  // A member at each of the last `count` of the consecutive, finite `states`
  // (rows, N). They have a history before them, or as much of it as there is.
  // Any inputs follow as further columns.
  virtual absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                        Index count) const = 0;
  // Takes the live members one step further or, if that is cheaper and none can
  // diverge on the way, up to `most` steps.
  virtual absl::Status Step(Members& members, Index most,
                            const Progress& progress,
                            StepReport& report) const = 0;
  // (members, N), or only the listed `values`.
  virtual Matrix Decode(const Members& members,
                        std::span<const Index> values) const = 0;

  // `states` are the finite `rows` of `data`. Rows with less than a window are
  // NaN.
  virtual absl::StatusOr<Projection> Project(ConstMatrixRef states,
                                             const Snapshots& data,
                                             Range rows) const = 0;

  // A family overrides the rest where it has more to offer.

  // The model to run with those options; null if it is this one.
  virtual absl::StatusOr<std::shared_ptr<const Rom>> For(
      const RunOptions& options) const;
  // The time that a step takes, in lags.
  virtual double step() const { return 1; }

  // The member that starts where the training data did.
  virtual absl::StatusOr<Members> FirstState() const;
  // An ensemble about one member. `perturbation` is a share of each
  // coordinate's deviation in training. By default, they are copies. A
  // stochastic model also takes several, and gives each its own draws.
  virtual absl::StatusOr<Members> Scatter(const Members& one,
                                          std::optional<Index> count,
                                          std::optional<double> perturbation,
                                          uint64_t seed) const;

  // The same dynamics on members that a filter can average: `latent` is all of
  // a member, and it steps at its own parameters. Null if that is this model.
  virtual std::shared_ptr<const Rom> Blendable() const { return nullptr; }

  // Encode, Step and Decode as operations of the C runtime.
  virtual absl::StatusOr<flat::Recipe> Lower() const;

  // All that one live member needs to go on, and back. The arrays may come from
  // a user.
  virtual NamedArrays Save(const Members& one) const;
  virtual absl::StatusOr<Members> Restore(const NamedArrays& arrays) const;

  // Members as the arrays that Project gives, and back. Those may come from a
  // user.
  virtual absl::StatusOr<NamedArrays> Coordinates(const Members& members) const;
  virtual absl::StatusOr<Members> FromCoordinates(
      const NamedArrays& arrays) const;
  // (members, m): a further quantity that the model forecasts; m may be 0.
  virtual Matrix Observe(const Members& /*members*/) const { return {}; }
  // (N): the standard deviation of the paths whose mean the first member is.
  // Only for a stochastic model.
  virtual Vector Spread(const Members& /*members*/) const { return {}; }
  // The result called `table`, over `steps` from these starts, all at once.
  virtual absl::StatusOr<NamedArrays> Tabulate(const std::string& table,
                                               const Members& starts,
                                               Index steps, Index every,
                                               const Progress& progress,
                                               Findings& findings) const;
  // Adds what these members have met.
  virtual void Account(const Members& /*members*/,
                       Findings& /*findings*/) const {}

  // `layout` is that of the training data, for its dt.
  virtual absl::StatusOr<Patterns> ListPatterns(
      const StateLayout& layout) const;

  // The family's own measures on held-out data. Distances are in the user's
  // units, which are its own times `scale` (N), unless that is empty.
  virtual absl::StatusOr<std::map<std::string, double>> Measure(
      const Snapshots& /*data*/, const Vector& /*scale*/,
      const Progress& /*progress*/) const {
    return std::map<std::string, double>();
  }
};

// The Rom of a family's own model, which views and summaries can reach by a
// cast.
template <typename FamilyModel>
class RomOf : public Rom {
 public:
  explicit RomOf(std::shared_ptr<const FamilyModel> model)
      : model_(std::move(model)) {}

  static const FamilyModel& ModelOf(const Rom& rom) {
    return *dynamic_cast<const RomOf&>(rom).model_;
  }

 protected:
  std::shared_ptr<const FamilyModel> model_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_ROM_H_
