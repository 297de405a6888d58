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

  // The quick checks, which refuse a request before it becomes a job.
  virtual absl::Status Validate(const FitInput& input) const = 0;

  // About how many bytes a fit of valid input holds at its peak, beside the
  // mapped data. By default, DenseFitBytes.
  virtual double FitBytes(const FitInput& input) const;

  virtual absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                          const Progress& progress) const = 0;

  // `test` conforms to the input's data.
  virtual absl::StatusOr<v1::SweepResult> Sweep(
      const FitInput& /*input*/, const std::optional<Snapshots>& /*test*/,
      const v1::SweepRequest& /*request*/, const Progress& /*progress*/) const {
    return InvalidArgument("this family has no sweep");
  }

  // Both arguments may come from an imported file, so it checks them.
  virtual absl::StatusOr<std::unique_ptr<const LoadedModel>> Load(
      const v1::Model& metadata, const NamedArrays& arrays) const = 0;
};

// What a decomposition of the data takes, judged by its shape alone.
double DenseFitBytes(const Snapshots& data);

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_FAMILY_H_
