// Fits and loads a model of any family, as the service does.
//
//   auto fitted = FitModel({snapshots}, koopman::Options{});
//   const NamedArrays saved = ToArrays(*std::move(fitted));
//   auto model = LoadModel(saved);
//   auto future = Forecast(*model, snapshots, 100);

#ifndef ORRERY_CORE_FAMILIES_FAMILIES_H_
#define ORRERY_CORE_FAMILIES_FAMILIES_H_

#include <optional>
#include <string>
#include <variant>

#include "core/atlas/fit.h"
#include "core/cnm/fit.h"
#include "core/data/recording.h"
#include "core/driven/fit.h"
#include "core/evaluate/evaluate.h"
#include "core/koopman/fit.h"
#include "core/model/run.h"

namespace orrery {

// A family's own model and summary, which are in the transform's units, and
// what all families share.
template <typename Options>
struct Fitted
    : decltype(Fit(std::declval<Snapshots>(), Options()))::value_type {
  // The states that it was fitted to, as the user gave them.
  Snapshots states;
  Transform transform;
  // "standard", "area" or "volume", two with a comma between, or nothing.
  std::string scale = {};
  // How the same settings forecast the held-out rows, when fitted without them.
  // Unset if nothing was held out.
  std::optional<Evaluation> validation = {};
  TrackRecord record = {};
};

// Leaves out wild values and, unless the options fix the model, start-up
// spikes; transforms the states; fits; and measures the fit's errors. Options
// is atlas::Options, cnm::Options or koopman::Options, whose side channels are
// kFeatures, kLabels and kObservable. With inputs or parameters, an atlas and a
// Koopman model take driven::Options: see driven_options.h.
template <typename Options>
absl::StatusOr<Fitted<Options>> FitModel(Recording recording, Options options,
                                         const TransformOptions& transform = {},
                                         const Progress& progress = {});

using AnyFitted =
    std::variant<Fitted<atlas::Options>, Fitted<cnm::Options>,
                 Fitted<koopman::Options>, Fitted<driven::Options>>;

struct AutoOptions {
  // Scales the work that the atlas's search may do.
  double effort = 1;
  uint64_t seed = 0;
  // As in driven::Options.
  std::optional<Index> latent = {};
  std::optional<Index> input_delays = {};
};

// The same for whichever family, with or without seasons, forecasts the
// held-out rows best. The first of its summary's choices says why.
absl::StatusOr<AnyFitted> FitAuto(const Snapshots& states,
                                  const AutoOptions& options = {},
                                  const TransformOptions& transform = {},
                                  const Progress& progress = {});

// Options in the data's own units keep them, unless scaling is asked for.
Scaling ScalingFor(Scaling asked, const atlas::Options& options);
Scaling ScalingFor(Scaling asked, const cnm::Options& options);
Scaling ScalingFor(Scaling asked, const koopman::Options& options);
Scaling ScalingFor(Scaling asked, const driven::Options& options);

void SaveRecord(const TrackRecord& record, NamedArrays& arrays);
// "A", "B", "C", "D" and their offsets, in the user's units, if the model and
// the transform are linear.
void SaveStateSpace(const driven::Model& model, const Transform& transform,
                    NamedArrays& arrays);

// The saved form of a model. Its array "family" spells the family's name.
template <typename Options>
NamedArrays ToArrays(Fitted<Options> fitted) {
  NamedArrays arrays = {{"family", TextArray(fitted.family())}};
  if constexpr (std::is_same_v<Options, driven::Options>)
    SaveStateSpace(fitted.model, fitted.transform, arrays);
  arrays.merge(ToArrays(std::move(fitted.model)));
  fitted.transform.Save(arrays);
  SaveRecord(fitted.record, arrays);
  return arrays;
}

inline NamedArrays ToArrays(AnyFitted fitted) {
  return std::visit([](auto& own) { return ToArrays(std::move(own)); }, fitted);
}

// The arrays may come from anywhere: they are checked. `family` is needed only
// if they do not name it.
absl::StatusOr<Model> LoadModel(const NamedArrays& arrays,
                                std::string family = "");

}  // namespace orrery

#endif  // ORRERY_CORE_FAMILIES_FAMILIES_H_
