#include "core/atlas/dynamics/kinds.h"

#include <algorithm>
#include <string>

#include "core/atlas/charts/samples.h"
#include "core/atlas/dynamics/feature_dynamics.h"
#include "core/atlas/dynamics/feature_learners.h"
#include "core/atlas/dynamics/filter.h"
#include "core/atlas/dynamics/galerkin.h"
#include "core/atlas/dynamics/polynomial.h"
#include "core/atlas/dynamics/wave_dynamics.h"
#include "core/base/status.h"

namespace orrery::atlas {
namespace {

// Format 1 had two kinds, told apart by the names of their arrays. No later
// kind belongs here.
absl::StatusOr<std::string> TagOfFormat1(const NamedArrays& arrays) {
  if (arrays.contains("step_linear") && arrays.contains("A")) {
    return InvalidArgument(
        "the arrays hold both learned dynamics ('step_linear') and an equation "
        "('A'); to replace the one by the other, use `orrery attach`");
  }
  if (arrays.contains("A")) return std::string(kGalerkinTag);
  return std::string(arrays.contains("step_linear") ? kPolynomialTag : "");
}

absl::StatusOr<std::string> ReadTag(const NamedArrays& arrays) {
  if (!arrays.contains("dynamics")) return TagOfFormat1(arrays);
  const Array& array = arrays.at("dynamics");
  const auto* text = std::get_if<std::vector<uint8_t>>(&array.values);
  if (text == nullptr || array.shape.size() != 1 || text->empty()) {
    return InvalidArgument("the array 'dynamics' must be a name, as uint8");
  }
  return std::string(text->begin(), text->end());
}

}  // namespace

std::vector<DynamicsEntry>& DynamicsKinds() {
  static auto* const kinds = new std::vector<DynamicsEntry>{
      {kPolynomialTag, LoadPolynomialDynamics, &OperatorInference()},
      {kFeaturesTag, LoadFeatureDynamics, &FeatureLearner()},
      {kContinuousTag, LoadContinuousDynamics, &ContinuousLearner()},
      {kSmoothTag, LoadSmoothDynamics, &SmoothLearner()},
      {kTriadsTag, LoadTriadDynamics, &TriadLearner()},
      {kGalerkinTag, LoadGalerkinDynamics, nullptr},
  };
  return *kinds;
}

std::vector<Candidate> ProposeAll(const Situation& situation) {
  std::vector<Candidate> all;
  for (const DynamicsEntry& kind : DynamicsKinds()) {
    if (kind.learner != nullptr)
      std::ranges::copy(kind.learner->Propose(situation), back_inserter(all));
  }
  return all;
}

Needs Needs::OfRegression(const Setting& setting, Index terms) {
  const auto count = static_cast<double>(terms);
  return {.terms = terms,
          .pairs = MostSamples(setting.clusters, terms),
          .pair_work = count * count,
          .solve_work = count * count * count / 3,
          .step_work = 2 * count * static_cast<double>(setting.rank)};
}

absl::StatusOr<const DynamicsEntry*> FindKind(const NamedArrays& arrays) {
  ASSIGN_OR_RETURN(const std::string tag, ReadTag(arrays));
  if (tag.empty()) return nullptr;
  for (const DynamicsEntry& kind : DynamicsKinds()) {
    if (kind.tag == tag) return &kind;
  }
  return InvalidArgument(
      "the array 'dynamics' names the kind '{}', which this version of Orrery "
      "does not know: use the one that fitted the model",
      tag.substr(0, 40));
}

NamedArrays SaveDynamics(const Dynamics& dynamics, const Geometry& geometry) {
  NamedArrays arrays = {{"dynamics", TextArray(dynamics.tag())}};
  dynamics.Save(geometry.rank(), arrays);
  return arrays;
}

absl::StatusOr<SharedDynamics> LoadDynamics(const NamedArrays& arrays,
                                            const Geometry& geometry) {
  ASSIGN_OR_RETURN(const DynamicsEntry* kind, FindKind(arrays));
  if (kind == nullptr) return nullptr;
  absl::StatusOr<SharedDynamics> free = kind->load(arrays, geometry);
  if (!free.ok()) {
    return InvalidArgument("{} ('dynamics' is '{}')",
                           std::string(free.status().message()), kind->tag);
  }
  // A filter comes from the search.
  if (kind->learner == nullptr) return free;
  return LoadFilter(*free, arrays, geometry.clusters(),
                    geometry.bases[0].rows());
}

}  // namespace orrery::atlas
