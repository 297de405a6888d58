// Between driven.proto and core/driven.

#include "server/families/family.h"

#include <numbers>
#include <utility>

#include "core/driven/start.h"
#include "core/families/families.h"
#include "core/report/sample.h"
#include "server/families/describe.h"
#include "server/families/driven/views.h"
#include "server/families/messages.h"

namespace orrery {
namespace {

v1::DrivenModel DescribeDynamics(const driven::Fitted& fitted) {
  const driven::StepMap& map = fitted.model.map;
  v1::DrivenModel out;
  out.set_form(fitted.summary.form);
  out.set_degree(fitted.summary.degree);
  out.set_units(map.layer.rows());
  out.set_rank(map.observed);
  out.set_latent(map.size - map.observed);
  out.set_delays(map.delays);
  out.set_input_delays(fitted.summary.input_delays);
  CopyValues(fitted.summary.dead_times, out.mutable_dead_times());
  out.set_weights((map.coefficients.array() != 0).count() +
                  (map.layer.array() != 0).count());
  out.set_refined(fitted.summary.refined);
  return out;
}

// The poles, without those at zero that only delay an input.
absl::Status DescribeOperator(const driven::Fitted& fitted, double dt,
                              v1::KoopmanModel& out) {
  const driven::StepMap& map = fitted.model.map;
  const auto& lift = fitted.model.frame.lift;
  out.set_features(ToString(lift ? lift->dictionary.features : Features()));
  out.set_feature_count(map.observed);
  out.set_rank(map.size > map.observed ? map.size - map.observed
                                       : map.moving());
  out.set_delays(map.delays);
  out.set_delay_spacing(1);
  out.set_centered(true);
  out.set_pairs(fitted.summary.steps);
  out.set_vamp_score(NAN);
  if (map.width() > driven::kMostStatesAnalysed) return absl::OkStatus();
  const Matrix a = ToStateSpace(fitted.model, std::vector<Index>{0}).a;
  if (a.size() == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Complex> poles, Eigenvalues(a));
  for (const Complex pole : poles) {
    if (pole == 0.0) continue;
    const Complex exponent = std::log(pole) / dt;
    v1::SpectralLine& line = *out.add_spectrum();
    line.set_real(pole.real());
    line.set_imag(pole.imag());
    line.set_frequency(exponent.imag() / (2 * std::numbers::pi));
    line.set_growth_rate(exponent.real());
    line.set_time_scale(1 / std::abs(exponent.real()));
    line.set_residual(NAN);
    line.set_standard_error(NAN);
    line.set_share(NAN);
  }
  return absl::OkStatus();
}

class DrivenModels : public Family {
 public:
  explicit DrivenModels(driven::Options options)
      : options_(std::move(options)) {}

  absl::StatusOr<double> Validate(const FitInput& input) const override {
    RETURN_IF_ERROR(driven::Validate(options_, input.data.states));
    return driven::FitBytes(options_, input.data.states);
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(auto fitted,
                     FitModel(input.data, options_, input.transform, progress));
    return DescribeFit(std::move(fitted), input, progress);
  }

  absl::Status Draw(const Rom& rom, const report::Canvas& canvas,
                    report::Section& section) const override {
    return DrawDriven(RomOf<driven::Model>::ModelOf(rom), canvas, section);
  }

 private:
  driven::Options options_;
};

}  // namespace

absl::StatusOr<FittedModel> DescribeFit(Fitted<driven::Options> fitted,
                                        const FitInput& input,
                                        const Progress& progress) {
  const driven::StepMap& map = fitted.model.map;
  FittedModel result = {
      MetadataOf(fitted, HistoryRows(map)), {}, fitted.states};
  v1::Model& metadata = result.metadata;
  *metadata.mutable_driven() = DescribeDynamics(fitted);
  if (fitted.model.linear) {
    v1::KoopmanModel& details = *metadata.mutable_koopman();
    *details.mutable_options() = input.request.koopman();
    RETURN_IF_ERROR(
        DescribeOperator(fitted, fitted.states.layout().step(), details));
  } else {
    v1::AtlasModel& details = *metadata.mutable_atlas();
    *details.mutable_options() = input.request.atlas();
    details.set_clusters(std::max<Index>(1, map.centroids.rows()));
    details.set_rank(map.observed);
    details.set_delays(map.delays);
  }
  ASSIGN_OR_RETURN(
      result.arrays,
      report::KeepSample(fitted.transform.Apply(fitted.states), progress));
  result.arrays.merge(ToArrays(std::move(fitted)));
  return result;
}

std::shared_ptr<const Family> MakeDrivenFamily(driven::Options options) {
  return std::make_shared<DrivenModels>(std::move(options));
}

const Family& DrivenFamily() {
  static const auto* const family = new DrivenModels({});
  return *family;
}

}  // namespace orrery
