#include "core/families/families.h"

#include <utility>

#include "core/families/draft.h"

namespace orrery {
namespace {

constexpr const char* kBaselineArray = "baseline_coefficients";

// Whether the options leave the fit to choose for itself.
bool Chooses(const atlas::Options& options) { return !options.clusters; }
bool Chooses(const cnm::Options& options) { return !options.clusters; }
bool Chooses(const koopman::Options& options) { return !options.textbook(); }
bool Chooses(const driven::Options& /*options*/) { return true; }

template <typename FamilyModel>
absl::StatusOr<Model> LoadAny(absl::StatusOr<FamilyModel> own,
                              const NamedArrays& arrays) {
  RETURN_IF_ERROR(own.status());
  const auto rom = MakeRom(std::make_shared<FamilyModel>(*std::move(own)));
  ASSIGN_OR_RETURN(Transform transform,
                   Transform::Load(arrays, rom->signature().state_size()));
  const Extent extent = rom->signature().extent;
  TrackRecord record;
  ASSIGN_OR_RETURN(auto baseline,
                   Autoregression::Load(arrays, kBaselineArray,
                                        transform.PlainExtent(extent)));
  if (baseline)
    record.baseline = std::make_shared<Autoregression>(*std::move(baseline));
  ASSIGN_OR_RETURN(record.validation, LoadValidation(arrays));
  ASSIGN_OR_RETURN(
      record.calibration,
      Calibration::Load(arrays,
                        extent.mean.size() - std::ssize(transform.angles()),
                        extent.mean.size()));
  // Any errors are those of the dynamics that an equation replaced. The climate
  // stays, as a filter adapts its step's error to the readings.
  if (arrays.contains("equation_dt")) record = {.baseline = record.baseline};
  ASSIGN_OR_RETURN(record.climate, Climate::Load(arrays, extent.mean.size()));
  ASSIGN_OR_RETURN(record.end, Bookmark::Load(arrays));
  return Model(rom, std::move(transform), std::move(record));
}

Scaling Unless(bool has_units, Scaling asked) {
  return has_units && asked == Scaling::kAuto ? Scaling::kNone : asked;
}

}  // namespace

Scaling ScalingFor(Scaling asked, const atlas::Options& options) {
  return Unless(options.weights.size() > 0 ||
                    options.dynamics == atlas::DynamicsKind::kGalerkin,
                asked);
}
Scaling ScalingFor(Scaling asked, const cnm::Options& /*options*/) {
  return asked;
}
Scaling ScalingFor(Scaling asked, const koopman::Options& options) {
  return Unless(
      options.alpha > 0 || options.domain || options.gamma || options.periodic,
      asked);
}

Scaling ScalingFor(Scaling asked, const driven::Options& options) {
  return Unless(options.own_units, asked);
}

template <typename Options>
absl::StatusOr<Fitted<Options>> FitModel(Recording recording, Options options,
                                         const TransformOptions& transform,
                                         const Progress& progress) {
  if ((std::is_same_v<Options, atlas::Options> ||
       std::is_same_v<Options, koopman::Options>)&&!recording.states.layout()
          .drivers.empty()) {
    return InvalidArgument(
        "the data has inputs or parameters, so the options must pass through "
        "ToDriven");
  }
  TransformOptions settled = transform;
  settled.scaling = ScalingFor(transform.scaling, options);
  ASSIGN_OR_RETURN(
      const Screened data,
      Screen(std::move(recording), Chooses(options), settled, progress));
  ASSIGN_OR_RETURN(
      Draft<Options> draft,
      FitDraft(data, options, transform.seasons.value_or(Seasonality::kNone),
               progress));
  return MeasureErrors(std::move(draft), options.seed, progress);
}

void SaveRecord(const TrackRecord& record, NamedArrays& arrays) {
  SaveValidation(record.validation, arrays);
  record.calibration.Save(arrays);
  record.climate.Save(arrays);
  record.end.Save(arrays);
  if (record.baseline)
    arrays[kBaselineArray] = ToArray(record.baseline->coefficients);
}

void SaveStateSpace(const driven::Model& model, const Transform& transform,
                    NamedArrays& arrays) {
  if (!model.linear || !transform.linear()) return;
  const driven::StateSpace system = driven::ToStateSpace(model);
  const auto unscaled = [&](const Matrix& outputs) {
    return ToArray(Matrix(transform.Unscale(outputs.transpose()).transpose()));
  };
  arrays["A"] = ToArray(system.a);
  arrays["C"] = unscaled(system.c);
  arrays["state_offset"] = ToArray(system.state_offset);
  arrays["output_offset"] =
      ToArray(Vector(transform.Invert(system.output_offset)));
  if (system.b.cols() == 0) return;
  arrays["B"] = ToArray(system.b);
  arrays["D"] = unscaled(system.d);
}

template absl::StatusOr<Fitted<driven::Options>> FitModel(
    Recording, driven::Options, const TransformOptions&, const Progress&);
template absl::StatusOr<Fitted<atlas::Options>> FitModel(
    Recording, atlas::Options, const TransformOptions&, const Progress&);
template absl::StatusOr<Fitted<cnm::Options>> FitModel(Recording, cnm::Options,
                                                       const TransformOptions&,
                                                       const Progress&);
template absl::StatusOr<Fitted<koopman::Options>> FitModel(
    Recording, koopman::Options, const TransformOptions&, const Progress&);

absl::StatusOr<Model> LoadModel(const NamedArrays& arrays, std::string family) {
  if (family.empty() && arrays.contains("family")) {
    const auto& values = arrays.at("family").values;
    if (const auto* name = std::get_if<std::vector<uint8_t>>(&values))
      family.assign(name->begin(), name->end());
  }
  if (family != cnm::Fitted::family() && driven::Holds(arrays))
    return LoadAny(driven::FromArrays(arrays), arrays);
  if (family == atlas::Fitted::family())
    return LoadAny(atlas::FromArrays(arrays), arrays);
  if (family == cnm::Fitted::family())
    return LoadAny(cnm::FromArrays(arrays), arrays);
  if (family == koopman::Fitted::family())
    return LoadAny(koopman::FromArrays(arrays), arrays);
  return InvalidArgument(
      "the array 'family' must spell atlas, cnm or koopman, or the family must "
      "be named");
}

}  // namespace orrery
