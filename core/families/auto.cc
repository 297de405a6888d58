// FitAuto. The candidates come from the plainest to the richest, and each must
// beat the best so far by more than chance could.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/percent.h"
#include "core/evaluate/held_out.h"
#include "core/families/draft.h"
#include "fmt/format.h"

namespace orrery {
namespace {

// A cnm is for statistics, and seldom forecasts best. Its search is slow on
// data larger than this.
constexpr Index kMostValuesForANetwork = 1 << 21;
// An error below this is round-off or as good, and leaves nothing to try for.
constexpr double kExactError = 1e-5;
// After a first step this wrong, the data is mostly noise, and the atlas gets
// only a share of its search.
constexpr double kNoisyFirstError = 0.1;
constexpr double kNoisyEffort = 0.05;

using AnyDraft = std::variant<Draft<atlas::Options>, Draft<cnm::Options>,
                              Draft<koopman::Options>, Draft<driven::Options>>;

std::string NameOfCandidate(const char* family, Seasonality seasonality) {
  constexpr const char* kSuffixes[] = {"", " with seasons",
                                       " with seasons and a trend"};
  return family + std::string(kSuffixes[static_cast<size_t>(seasonality)]);
}

template <typename Options>
const char* FamilyOf(const Options& /*options*/) {
  return Fitted<Options>::family();
}
const char* FamilyOf(const driven::Options& options) {
  return options.family();
}

class Contest {
 public:
  Contest(const Screened& data, uint64_t seed, const Progress& progress)
      : data_(data), seed_(seed), progress_(progress) {}

  // It wins if it gains `margin` times what chance could. Only the first must
  // fit.
  template <typename Options>
  absl::Status Enter(Options options, Seasonality seasonality, double margin) {
    std::string name = NameOfCandidate(FamilyOf(options), seasonality);
    options.seed = seed_;
    const Progress named([&](std::string_view stage, double fraction) {
      return progress_.Report(fmt::format("{}: {}", name, stage), fraction)
          .ok();
    });
    absl::StatusOr<Draft<Options>> draft =
        FitDraft(data_, options, seasonality, named);
    if (best_ && (absl::IsInvalidArgument(draft.status()) ||
                  (draft.ok() && !draft->finalist)))
      return absl::OkStatus();
    RETURN_IF_ERROR(draft.status());
    if constexpr (std::is_same_v<Options, driven::Options>) {
      // An atlas's search tries the linear maps too.
      driven::Model& model = draft->fitted.model;
      model.linear = model.map.IsLinear();
      name = NameOfCandidate(draft->fitted.family(), seasonality);
    }
    std::vector<Model> models;
    if (leader_) models.push_back(*leader_);
    if (draft->finalist) models.push_back(*draft->finalist);
    Ratings ratings;
    if (!models.empty()) {
      ASSIGN_OR_RETURN(ratings,
                       RateHeldOut(models, data_.kept.states, seed_, named));
    }
    if (!ratings.of.empty())
      errors_.push_back(fmt::format(
          "{} {}", name, FormatPercent(std::exp(ratings.of.back().score / 2))));
    if (best_ &&
        !(ratings.of.size() == 2 &&
          ratings.of[1].score <
              ratings.of[0].score - margin * std::max(0.02, ratings.chance))) {
      return absl::OkStatus();
    }
    if (!ratings.of.empty()) rating_ = ratings.of.back();
    name_ = name;
    seasonality_ = seasonality;
    leader_ = draft->finalist;
    best_ = *std::move(draft);
    return absl::OkStatus();
  }

  // Whether another candidate could be told from the best, and do better.
  bool Open() const {
    return rating_ && rating_->score > 2 * std::log(kExactError);
  }
  bool Noisy() const {
    return rating_ && rating_->first_error > kNoisyFirstError;
  }
  Seasonality seasonality() const { return seasonality_; }

  absl::StatusOr<AnyFitted> Finish() && {
    if (!best_) return absl::InternalError("no family was tried");
    const auto finish = [&](auto& draft) -> absl::StatusOr<AnyFitted> {
      ASSIGN_OR_RETURN(auto fitted,
                       MeasureErrors(std::move(draft), seed_, progress_));
      fitted.summary.choices.insert(fitted.summary.choices.begin(), Reason());
      return AnyFitted(std::move(fitted));
    };
    return std::visit(finish, *best_);
  }

 private:
  std::string Reason() const {
    if (errors_.empty())
      return name_ +
             ": the plainest family, as the data is too short to compare them "
             "on";
    return fmt::format(
        "{}: {}. The error on the same held-out rows, in the geometric mean "
        "over all leads: {}",
        name_,
        Open() ? "the plainest that forecasts as well as any"
               : "it leaves no error for another family to remove",
        fmt::join(errors_, ", "));
  }

  const Screened& data_;
  uint64_t seed_;
  const Progress& progress_;
  std::vector<std::string> errors_;
  // Of the best so far.
  std::optional<AnyDraft> best_;
  std::optional<Model> leader_;
  std::optional<Rating> rating_;
  std::string name_;
  Seasonality seasonality_ = Seasonality::kNone;
};

// A Koopman model, with and without seasons.
template <typename Options>
absl::Status EnterLinear(const Options& options, const Screened& data,
                         const TransformOptions& transform, Contest& contest) {
  RETURN_IF_ERROR(contest.Enter(
      options, transform.seasons.value_or(Seasonality::kNone), 0));
  if (transform.seasons || !contest.Open() || !Seasons::Suit(data.kept.states))
    return absl::OkStatus();
  // Dated data is expected to have seasons, but a trend may not go on.
  RETURN_IF_ERROR(contest.Enter(options, Seasonality::kCycle, 0));
  return contest.Enter(options, Seasonality::kCycleAndTrend, 2);
}

}  // namespace

absl::StatusOr<AnyFitted> FitAuto(const Snapshots& states,
                                  const AutoOptions& options,
                                  const TransformOptions& transform,
                                  const Progress& progress) {
  atlas::Options charts;
  charts.effort = options.effort;
  RETURN_IF_ERROR(atlas::Validate(charts, states));
  ASSIGN_OR_RETURN(const Screened data,
                   Screen({states}, /*chooses=*/true, transform, progress));
  Contest contest(data, options.seed, progress);
  if (!states.layout().drivers.empty()) {
    driven::Options forced = {.linear = true,
                              .latent = options.latent,
                              .input_delays = options.input_delays,
                              .effort = options.effort};
    Seasonality seasonality = transform.seasons.value_or(Seasonality::kNone);
    if (!transform.seasons && Seasons::Suit(data.kept.states)) {
      Contest seasons(data, options.seed, progress);
      RETURN_IF_ERROR(EnterLinear(forced, data, transform, seasons));
      seasonality = seasons.seasonality();
    }
    forced.linear = false;
    RETURN_IF_ERROR(contest.Enter(forced, seasonality, 0));
    return std::move(contest).Finish();
  }
  RETURN_IF_ERROR(EnterLinear(koopman::Options(), data, transform, contest));
  if (contest.Noisy()) charts.effort *= kNoisyEffort;
  if (contest.Open())
    RETURN_IF_ERROR(contest.Enter(charts, contest.seasonality(), 2));
  if (contest.Open() && states.rows() * states.cols() <= kMostValuesForANetwork)
    RETURN_IF_ERROR(contest.Enter(cnm::Options(), contest.seasonality(), 2));
  return std::move(contest).Finish();
}

}  // namespace orrery
