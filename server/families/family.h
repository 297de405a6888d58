// What the service needs of a model family. A family sees only the N flat
// values of a state: shapes, names, masks and time steps are the service's.
//
// To add one: write its .proto file, name its messages in the oneofs of
// FitRequest and Model (with one field name, the family's), implement Family
// and LoadedModel, and list it in registry.cc.

#ifndef ORRERY_SERVER_FAMILIES_FAMILY_H_
#define ORRERY_SERVER_FAMILIES_FAMILY_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/data/array.h"
#include "core/data/snapshots.h"
#include "orrery/v1/model.pb.h"
#include "orrery/v1/run.pb.h"

namespace orrery {

// A block of states in a model's terms.
struct ProjectedBlock {
  // The family's own results, each with a row for each state.
  NamedArrays arrays;
  // (rows, N)
  Matrix reconstruction;
};

// A forecast under way.
class Forecaster {
 public:
  virtual ~Forecaster() = default;

  // The next states (steps, N). Fewer rows mean that the forecast diverged
  // after them.
  virtual absl::StatusOr<Matrix> Advance(Index steps) = 0;
};

// A model that is ready to run. Immutable, and used from many threads.
class LoadedModel {
 public:
  virtual ~LoadedModel() = default;

  // N.
  virtual Index state_size() const = 0;
  // How many snapshots a forecast reads; 0 if the model has no dynamics.
  virtual Index history() const = 0;

  // `states` are the finite `rows` of `data`, which is there for a family that
  // needs the rows before them.
  virtual absl::StatusOr<ProjectedBlock> Project(ConstMatrixRef states,
                                                 const Snapshots& data,
                                                 Range rows) const = 0;

  // `history` ends with the start. It has history() finite rows, or fewer if
  // the user's trajectory has no more. The model outlives the result.
  virtual absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
      ConstMatrixRef history, const v1::ForecastRequest& request) const = 0;
};

struct FitInput {
  v1::FitRequest request;
  Snapshots data;
  // The data sets that Family::SideDatasets named, by those names.
  std::map<std::string, Snapshots> side_data;
};

struct FittedModel {
  // The family sets `details` and `warnings`, and the service the rest.
  v1::Model metadata;
  NamedArrays arrays;
  Index history = 0;
};

class Family {
 public:
  virtual ~Family() = default;

  // Further data sets that the options name, such as features or observables.
  virtual std::vector<std::string> SideDatasets(const v1::FitRequest&) const {
    return {};
  }

  // The quick checks, which refuse a request before it becomes a job.
  virtual absl::Status Validate(const FitInput& input) const = 0;

  virtual absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                          const Progress& progress) const = 0;

  // Both arguments may come from an imported file, so it checks them.
  virtual absl::StatusOr<std::unique_ptr<const LoadedModel>> Load(
      const v1::Model& metadata, const NamedArrays& arrays) const = 0;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_FAMILY_H_
