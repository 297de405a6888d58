#include "server/families/atlas.h"

#include <optional>
#include <utility>

#include "core/atlas/fit.h"
#include "core/atlas/run.h"
#include "core/base/status.h"
#include "server/families/atlas_messages.h"

namespace orrery {
namespace {

Index HistoryOf(const atlas::Model& model) { return model.dynamics ? 1 : 0; }

class AtlasForecaster : public Forecaster {
 public:
  AtlasForecaster(const atlas::Geometry& geometry, atlas::Run run)
      : geometry_(geometry), run_(std::move(run)) {}

  absl::StatusOr<Matrix> Advance(Index steps) override {
    return geometry_.Decode(run_.Advance(steps));
  }

 private:
  const atlas::Geometry& geometry_;
  atlas::Run run_;
};

class LoadedAtlas : public LoadedModel {
 public:
  explicit LoadedAtlas(atlas::Model model) : model_(std::move(model)) {}

  Index state_size() const override { return model_.geometry.state_size(); }
  Index history() const override { return HistoryOf(model_); }

  absl::StatusOr<ProjectedBlock> Project(ConstMatrixRef states,
                                         const Snapshots& /*data*/,
                                         Range /*rows*/) const override {
    const atlas::ReducedStates reduced = model_.geometry.Encode(states);
    return ProjectedBlock{{{"cluster", ToArray(reduced.charts)},
                           {"coordinates", ToArray(reduced.coordinates)}},
                          model_.geometry.Decode(reduced)};
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
      ConstMatrixRef history,
      const v1::ForecastRequest& request) const override {
    std::optional<double> max_norm;
    if (request.has_max_norm()) max_norm = request.max_norm();
    ASSIGN_OR_RETURN(
        atlas::Run run,
        atlas::Run::Start(model_, model_.geometry.Encode(history), max_norm));
    return std::make_unique<AtlasForecaster>(model_.geometry, std::move(run));
  }

 private:
  atlas::Model model_;
};

class AtlasFamily : public Family {
 public:
  std::vector<std::string> SideDatasets(
      const v1::FitRequest& request) const override {
    const std::string& features = request.atlas().cluster_features();
    if (features.empty()) return {};
    return {features};
  }

  absl::Status Validate(const FitInput& input) const override {
    ASSIGN_OR_RETURN(const atlas::Options options, ReadAtlasOptions(input));
    return atlas::Validate(options, input.data);
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(const atlas::Options options, ReadAtlasOptions(input));
    ASSIGN_OR_RETURN(const atlas::Fitted fitted,
                     atlas::Fit(input.data, options, progress));
    v1::Model metadata;
    *metadata.mutable_atlas() = ToProto(fitted.summary);
    v1::AtlasOptions& asked = *metadata.mutable_atlas()->mutable_options();
    asked = input.request.atlas();
    asked.clear_weights();
    for (const std::string& warning : fitted.summary.warnings) {
      metadata.add_warnings(warning);
    }
    return FittedModel{std::move(metadata), atlas::ToArrays(fitted.model),
                       HistoryOf(fitted.model)};
  }

  absl::StatusOr<std::unique_ptr<const LoadedModel>> Load(
      const v1::Model& /*metadata*/, const NamedArrays& arrays) const override {
    ASSIGN_OR_RETURN(atlas::Model model, atlas::FromArrays(arrays));
    return std::make_unique<const LoadedAtlas>(std::move(model));
  }
};

}  // namespace

std::shared_ptr<const Family> MakeAtlasFamily() {
  return std::make_shared<AtlasFamily>();
}

}  // namespace orrery
