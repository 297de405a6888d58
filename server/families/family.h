// What the service needs of a model family. A family sees only the N flat
// values of a state: shapes, names, masks and time steps are the service's.
// docs/architecture.md says how to add one.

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
#include "orrery/v1/sweep.pb.h"
#include "server/families/loaded_model.h"

namespace orrery {

struct FitInput {
  v1::FitRequest request;
  Snapshots data;
  // The data sets that Family::SideDatasets named, by those names.
  std::map<std::string, Snapshots> side_data;
};

struct FittedModel {
  // The family sets `details` and `warnings`, and the service the rest.
  v1::Model metadata;
  // With those of report::KeepSample, if its views need the data.
  NamedArrays arrays;
  // As LoadedModel gives them.
  Index history = 0;
  Index lag = 1;
};

class Family {
 public:
  virtual ~Family() = default;

  // Further data sets that the options name, such as features or observables.
  virtual std::vector<std::string> SideDatasets(const v1::FitRequest&) const {
    return {};
  }

  // Whether the service is to leave a start-up spike out of the data. That is
  // for fits that choose for themselves, and cannot set a row aside.
  virtual bool SkipsSpikes(const v1::FitRequest&) const { return false; }

  // The quick checks, which refuse a request before it becomes a job.
  virtual absl::Status Validate(const FitInput& input) const = 0;

  // About how many bytes a fit of valid input holds at its peak, beside the
  // mapped data.
  virtual double FitBytes(const FitInput& input) const = 0;

  virtual absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                          const Progress& progress) const = 0;

  // `test` conforms to the input's data.
  virtual absl::StatusOr<v1::SweepResult> Sweep(
      const FitInput& /*input*/, const std::optional<Snapshots>& /*test*/,
      const v1::SweepRequest& /*request*/, const Progress& /*progress*/) const {
    return InvalidArgument("this family has no sweep");
  }

  // Adds the views of what Sweep found to a report. It may come from a user.
  virtual void DrawSweep(const v1::SweepResult& /*result*/,
                         report::Section& /*section*/) const {}

  // Both arguments may come from an imported file, so it checks them.
  virtual absl::StatusOr<std::unique_ptr<const LoadedModel>> Load(
      const v1::Model& metadata, const NamedArrays& arrays) const = 0;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_FAMILY_H_
