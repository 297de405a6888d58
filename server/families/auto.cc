// Between AutoOptions and FitAuto.

#include <algorithm>
#include <utility>

#include "server/families/describe.h"

namespace orrery {
namespace {

class AutoFamily : public Family {
 public:
  absl::StatusOr<double> Validate(const FitInput& input) const override {
    const Snapshots& data = input.data.states;
    atlas::Options charts;
    charts.effort = OptionsOf(input).effort;
    if (!data.layout().drivers.empty()) {
      const driven::Options options = {
          .latent = OptionsOf(input).latent,
          .input_delays = OptionsOf(input).input_delays,
          .effort = charts.effort};
      RETURN_IF_ERROR(driven::Validate(options, data));
      return driven::FitBytes(options, data);
    }
    RETURN_IF_ERROR(koopman::Validate({}, data));
    RETURN_IF_ERROR(atlas::Validate(charts, data));
    // The best so far is kept while the next is fitted.
    return koopman::FitBytes({}, data) +
           std::max(atlas::FitBytes(charts, data), cnm::FitBytes({}, data));
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(AnyFitted fitted,
                     FitAuto(input.data.states, OptionsOf(input),
                             input.transform, progress));
    return std::visit(
        [&](auto& own) { return DescribeFit(std::move(own), input, progress); },
        fitted);
  }

 private:
  static AutoOptions OptionsOf(const FitInput& input) {
    const v1::AutoOptions& given = input.request.auto_();
    return {given.has_effort() ? given.effort() : 1, input.request.seed(),
            input.latent, input.input_delays};
  }
};

}  // namespace

std::shared_ptr<const Family> MakeAutoFamily() {
  return std::make_shared<AutoFamily>();
}

}  // namespace orrery
