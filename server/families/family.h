// What the service needs of a model family: its messages and its views.
// Fitting, running and scoring are core's. docs/architecture.md says how to add
// one.

#ifndef ORRERY_SERVER_FAMILIES_FAMILY_H_
#define ORRERY_SERVER_FAMILIES_FAMILY_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/data/recording.h"
#include "core/driven/options.h"
#include "core/model/model.h"
#include "orrery/v1/model.pb.h"
#include "orrery/v1/run.pb.h"
#include "orrery/v1/sweep.pb.h"
#include "server/report/canvas.h"

namespace orrery {

struct FitInput {
  v1::FitRequest request;
  Recording data;
  TransformOptions transform = {};
  // As in driven::Options.
  std::optional<Index> latent = {};
  std::optional<Index> input_delays = {};
};

struct FittedModel {
  // The service adds the name, and what it can tell from the request and from
  // `states`, which the model was fitted to.
  v1::Model metadata;
  // With those of report::KeepSample, if its views need the data.
  NamedArrays arrays;
  Snapshots states;
};

struct LoadedModel {
  Model model;
  // What Rom::Observe gives, if anything.
  std::optional<StateLayout> observable = {};
};

class Family {
 public:
  virtual ~Family() = default;

  // The side channel that the options name, and the data sets that hold it, end
  // to end.
  struct Side {
    std::string channel;
    std::vector<std::string> datasets;
  };
  virtual Side SideOf(const v1::FitRequest&) const { return {}; }

  // The quick checks, which refuse a request before it becomes a job. Returns
  // about how many bytes the fit holds at its peak, beside the mapped data.
  virtual absl::StatusOr<double> Validate(const FitInput& input) const = 0;

  virtual absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                          const Progress& progress) const = 0;

  // For data with inputs or parameters: the options of the driven model that
  // stands in for the family's own, or nothing if it takes such data itself.
  virtual absl::StatusOr<std::optional<driven::Options>> DrivenOptions(
      const FitInput& /*input*/) const {
    return std::nullopt;
  }

  // The scaling that a fit or a sweep with those options uses.
  virtual Scaling ScalingOf(const FitInput& input) const {
    return input.transform.scaling;
  }

  // `test` conforms to the input's data, and both have been scaled.
  virtual absl::StatusOr<v1::SweepResult> Sweep(
      const FitInput& /*input*/, const std::optional<Snapshots>& /*test*/,
      const v1::SweepRequest& /*request*/, const Progress& /*progress*/) const {
    return InvalidArgument("this family has no sweep");
  }

  // Both arguments may come from an imported file, so it checks them.
  virtual absl::StatusOr<LoadedModel> Load(const v1::Model& metadata,
                                           const NamedArrays& arrays) const;

  // What a run's findings add to its summary. `rom` is one that Load gave.
  virtual std::optional<v1::CnmRun> DescribeRun(const Rom& /*rom*/,
                                                const Findings&) const {
    return std::nullopt;
  }

  // Add the family's facts and views to a section of a report. A sweep's result
  // may come from a user.
  virtual absl::Status Draw(const Rom& /*rom*/, const report::Canvas&,
                            report::Section&) const {
    return absl::OkStatus();
  }
  virtual void DrawSweep(const v1::SweepResult&, report::Section&) const {}
};

// By the name of each one's field in FitRequest and Model.
using Families = std::map<std::string, std::shared_ptr<const Family>>;

// It only fits: its models are those of the other families.
std::shared_ptr<const Family> MakeAutoFamily();
std::shared_ptr<const Family> MakeAtlasFamily();
std::shared_ptr<const Family> MakeCnmFamily();
std::shared_ptr<const Family> MakeKoopmanFamily();

// Fits a driven model with those options.
std::shared_ptr<const Family> MakeDrivenFamily(driven::Options options);
// Loads and draws one.
const Family& DrivenFamily();

inline Families BuiltInFamilies() {
  return {{"atlas", MakeAtlasFamily()},
          {"auto", MakeAutoFamily()},
          {"cnm", MakeCnmFamily()},
          {"koopman", MakeKoopmanFamily()}};
}

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_FAMILY_H_
