#include "core/families/draft.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/percent.h"
#include "core/data/select.h"
#include "core/data/views.h"
#include "core/estimate/measure.h"
#include "core/evaluate/calibrate.h"
#include "core/evaluate/held_out.h"
#include "core/evaluate/spikes.h"

namespace orrery {
namespace {

// A fit whose settings are fixed takes few passes, so one more is made only of
// data up to this size.
constexpr Index kMostValuesAlwaysScreened = 1 << 24;

void TakeSide(const Recording& recording, atlas::Options& options) {
  if (auto side = recording.Find(Recording::kFeatures))
    options.cluster_space = *side;
}
void TakeSide(const Recording& recording, cnm::Options& options) {
  if (auto side = recording.Find(Recording::kLabels)) options.labels = side;
}
void TakeSide(const Recording& recording, koopman::Options& options) {
  if (auto side = recording.Find(Recording::kObservable))
    options.observable = side;
}

void TakeSide(const Recording& /*recording*/, driven::Options& /*options*/) {}

// A warning if the held-out forecasts are of little use; otherwise nothing.
std::string WarnOfLowSkill(const Evaluation& validation, bool stochastic) {
  const ForecastScore& ours = *validation.models[0].forecast;
  const ForecastScore& mean = *validation.baselines[1].forecast;
  const Index leads = std::ssize(ours.median_errors);
  const Eigen::ArrayXd shares =
      Eigen::ArrayXd::Map(ours.median_errors.data(), leads) /
      Eigen::ArrayXd::Map(mean.median_errors.data(), leads);
  if (shares.minCoeff() > 0.9) {
    return "on held-out data it forecasts no better than \"always the mean\": "
           "do not rely on it. A longer or more finely sampled recording may "
           "help, or another family";
  }
  // A stochastic model is not meant to follow one trajectory.
  if (stochastic || ours.mean_error < 0.8 * mean.mean_error ||
      ours.horizon > 0.1 * static_cast<double>(validation.trials.leads.back()) *
                         validation.dt) {
    return "";
  }
  return fmt::format(
      "expect little of its long forecasts: on held-out data their error is "
      "{}, against {} for \"always the mean\"",
      FormatPercent(ours.mean_error), FormatPercent(mean.mean_error));
}

// The same transform with the seasons of the training rows alone, since those
// of a short recording would otherwise foretell the held-out rows.
absl::StatusOr<Transform> TrialTransform(const Transform& transform,
                                         const Snapshots& data,
                                         Seasonality seasonality,
                                         const Progress& progress) {
  if (seasonality == Seasonality::kNone) return transform;
  const std::optional<HoldOut> split = PlanHoldOut(data);
  return transform.WithSeasons(
      data, ListRows(split ? split->training : data.extents()), seasonality,
      progress);
}

absl::StatusOr<std::shared_ptr<const Autoregression>> FitBaseline(
    const Model& model, const Snapshots& data, const std::vector<Range>& rows,
    const Progress& progress) {
  ASSIGN_OR_RETURN(
      auto fitted,
      Autoregression::Fit(
          model.transform().WithoutSeasons().Apply(data), rows,
          model.transform().PlainExtent(model.inner_signature().extent),
          progress));
  return fitted ? std::make_shared<const Autoregression>(*std::move(fitted))
                : nullptr;
}

// The end of the last trajectory that is long enough for a start.
absl::StatusOr<Bookmark> MarkEnd(const Model& model, const Snapshots& data) {
  const Signature& signature = model.signature();
  const auto last =
      std::find_if(data.extents().rbegin(), data.extents().rend(),
                   [&](Range rows) { return rows.size() >= signature.window; });
  if (signature.stochastic || last == data.extents().rend()) return Bookmark();
  std::vector<std::string> unheard;
  ASSIGN_OR_RETURN(Bookmark end, model.Mark(data, last->end - 1, {}, unheard));
  return end.latent.allFinite() ? end : Bookmark();
}

template <typename Options>
absl::Status MeasureHeldOutErrors(Draft<Options>& draft, uint64_t seed,
                                  const Progress& progress) {
  Fitted<Options>& fitted = draft.fitted;
  const Snapshots& data = draft.scored;
  const std::optional<HoldOut> split = PlanHoldOut(data);
  if (!draft.finalist || !split) return absl::OkStatus();
  const Model model = Borrow(fitted.model, fitted.transform);
  TrackRecord trial;
  ASSIGN_OR_RETURN(trial.baseline,
                   FitBaseline(model, data, split->training, progress));
  Model finalist =
      std::exchange(draft.finalist, std::nullopt)->With(std::move(trial));
  ASSIGN_OR_RETURN(fitted.validation,
                   EvaluateHeldOut(finalist, data, seed, progress));
  if (!fitted.validation) return absl::OkStatus();
  fitted.record.validation = MeanErrors(*fitted.validation);
  ASSIGN_OR_RETURN(fitted.record.baseline,
                   FitBaseline(model, data, data.extents(), progress));
  ASSIGN_OR_RETURN(fitted.record.calibration,
                   Calibrate(std::move(finalist), model, data, seed, progress));
  const std::string warning =
      WarnOfLowSkill(*fitted.validation, model.signature().stochastic);
  if (!warning.empty()) fitted.summary.warnings.push_back(warning);
  if (!data.layout().drivers.parameters.empty() && !HoldsOutSettings(data)) {
    fitted.summary.warnings.emplace_back(
        "there are too few values of the parameters to hold one out, so the "
        "stated error holds only at those that were trained on");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Screened> Screen(Recording recording, bool chooses,
                                const TransformOptions& options,
                                const Progress& progress) {
  const Snapshots given = recording.states;
  Screened data = {given, std::move(recording)};
  if (chooses) {
    ASSIGN_OR_RETURN(data.left_out, FindStartupSpikes(given));
    if (!data.left_out.empty())
      data.warnings.push_back(DescribeSpikes(given, data.left_out) +
                              ", and was left out");
  }
  if (chooses || given.rows() * given.cols() <= kMostValuesAlwaysScreened) {
    ASSIGN_OR_RETURN(const WildValues wild, FindWildValues(given, progress));
    if (!wild.rows.empty())
      data.warnings.push_back(wild.description + ". Such rows were left out");
    data.left_out.insert(data.left_out.end(), wild.rows.begin(),
                         wild.rows.end());
    std::ranges::sort(data.left_out);
  }
  if (!data.left_out.empty()) {
    ASSIGN_OR_RETURN(data.kept, data.kept.Select(RangesWithout(given.extents(),
                                                               data.left_out)));
  }
  ASSIGN_OR_RETURN(data.transform,
                   Transform::Fit(data.kept.states, options, progress));
  std::vector<std::string> kinds;
  if (Standardizes(options.scaling, given.layout()))
    kinds.emplace_back("standard");
  if (const auto weights = WeightsFor(options.scaling, given.layout());
      !weights.empty())
    kinds.emplace_back(weights);
  data.scale = absl::StrJoin(kinds, ",");
  return data;
}

template <typename Options>
absl::StatusOr<Draft<Options>> FitDraft(const Screened& data, Options options,
                                        Seasonality seasonality,
                                        const Progress& progress) {
  constexpr bool kAtlas = std::is_same_v<Options, atlas::Options>;
  const Snapshots& states = data.kept.states;
  TakeSide(data.kept, options);
  ASSIGN_OR_RETURN(Transform transform, data.transform.WithSeasons(
                                            states, ListRows(states.extents()),
                                            seasonality, progress));
  if constexpr (kAtlas) {
    RETURN_IF_ERROR(atlas::CheckUnits(options, !transform.identity()));
  } else if constexpr (std::is_same_v<Options, cnm::Options>) {
    if (!states.layout().drivers.parameters.empty() &&
        states.extents().size() != data.given.extents().size())
      return InvalidArgument("{}, which `parameters` do not allow: mend them",
                             data.warnings.back());
  }
  ASSIGN_OR_RETURN(auto own, Fit(transform.Apply(states), options, progress));
  Draft<Options> draft = {
      {std::move(own), states, std::move(transform), data.scale}, states};
  Fitted<Options>& fitted = draft.fitted;
  std::ranges::copy(data.warnings, back_inserter(fitted.summary.warnings));
  if constexpr (kAtlas) {
    // An atlas labels every row that it was given, with -1 if it was left out.
    draft.scored = WithoutRows(states, fitted.model.RowsSetAside());
    fitted.model.SetAside(data.left_out);
    fitted.states = data.given;
  }
  if (!fitted.finalist) return draft;
  ASSIGN_OR_RETURN(
      Transform trial,
      TrialTransform(fitted.transform, draft.scored, seasonality, progress));
  draft.finalist.emplace(MakeRom(std::make_shared<decltype(fitted.model)>(
                             *std::exchange(fitted.finalist, std::nullopt))),
                         std::move(trial));
  return draft;
}

template <typename Options>
absl::StatusOr<Fitted<Options>> MeasureErrors(Draft<Options> draft,
                                              uint64_t seed,
                                              const Progress& progress) {
  RETURN_IF_ERROR(MeasureHeldOutErrors(draft, seed, progress));
  Fitted<Options>& fitted = draft.fitted;
  const Model model = Borrow(fitted.model, fitted.transform);
  ASSIGN_OR_RETURN(fitted.record.end, MarkEnd(model, draft.scored));
  ASSIGN_OR_RETURN(fitted.record.climate,
                   estimate::MeasureClimate(model, fitted.record.calibration,
                                            draft.scored, progress));
  return std::move(fitted);
}

template absl::StatusOr<Draft<driven::Options>> FitDraft(const Screened&,
                                                         driven::Options,
                                                         Seasonality,
                                                         const Progress&);
template absl::StatusOr<Fitted<driven::Options>> MeasureErrors(
    Draft<driven::Options>, uint64_t, const Progress&);
template absl::StatusOr<Draft<atlas::Options>> FitDraft(const Screened&,
                                                        atlas::Options,
                                                        Seasonality,
                                                        const Progress&);
template absl::StatusOr<Fitted<atlas::Options>> MeasureErrors(
    Draft<atlas::Options>, uint64_t, const Progress&);
template absl::StatusOr<Draft<cnm::Options>> FitDraft(const Screened&,
                                                      cnm::Options, Seasonality,
                                                      const Progress&);
template absl::StatusOr<Fitted<cnm::Options>> MeasureErrors(Draft<cnm::Options>,
                                                            uint64_t,
                                                            const Progress&);
template absl::StatusOr<Draft<koopman::Options>> FitDraft(const Screened&,
                                                          koopman::Options,
                                                          Seasonality,
                                                          const Progress&);
template absl::StatusOr<Fitted<koopman::Options>> MeasureErrors(
    Draft<koopman::Options>, uint64_t, const Progress&);

}  // namespace orrery
