#include "server/families/atlas.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/atlas/fit.h"
#include "core/atlas/memory.h"
#include "core/atlas/sweep.h"
#include "core/base/status.h"
#include "server/families/atlas_messages.h"
#include "server/families/atlas_runs.h"
#include "server/families/atlas_sample.h"
#include "server/families/atlas_views.h"
#include "server/families/options.h"

namespace orrery {
namespace {

Index HistoryOf(const atlas::Model& model) { return model.dynamics ? 1 : 0; }

class LoadedAtlas : public LoadedModel {
 public:
  explicit LoadedAtlas(atlas::Model model) : model_(std::move(model)) {}

  Index state_size() const override { return model_.geometry.state_size(); }
  Index history() const override { return HistoryOf(model_); }
  Climate climate() const override {
    return {model_.envelope.mean, model_.envelope.spread};
  }
  std::span<const Index> labels() const override { return model_.labels; }

  absl::StatusOr<ProjectedBlock> Project(ConstMatrixRef states,
                                         const Snapshots& /*data*/,
                                         Range /*rows*/) const override {
    const atlas::ReducedStates reduced = model_.geometry.Encode(states);
    const std::vector<bool> unfamiliar = model_.FindUnfamiliar(states, reduced);
    return ProjectedBlock{
        {{"cluster", ToArray(reduced.charts)},
         {"coordinates", ToArray(reduced.coordinates)},
         {"unfamiliar",
          {{states.rows()},
           std::vector<uint8_t>(unfamiliar.begin(), unfamiliar.end())}}},
        model_.geometry.Decode(reduced),
        std::ranges::count(unfamiliar, true)};
  }

  absl::StatusOr<Matrix> Reconstruct(const NamedArrays& arrays) const override {
    const atlas::Geometry& geometry = model_.geometry;
    ASSIGN_OR_RETURN(const auto charts,
                     FindArray<Index>(arrays, "cluster", {kAnyLength}));
    const Index rows = charts.shape[0];
    ASSIGN_OR_RETURN(
        const auto coordinates,
        FindArray<double>(arrays, "coordinates", {rows, geometry.rank()}));
    for (const Index chart : charts.values) {
      if (chart < 0 || chart >= geometry.clusters()) {
        return InvalidArgument("cluster holds {}, but the charts are 0 to {}",
                               chart, geometry.clusters() - 1);
      }
    }
    return geometry.Decode(
        {{charts.values.begin(), charts.values.end()},
         Matrix::Map(coordinates.values.data(), rows, geometry.rank())});
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
      ConstMatrixRef history, const RunOptions& options) const override {
    return StartAtlasForecast(model_, history, options);
  }

  absl::StatusOr<std::unique_ptr<Ensemble>> StartEnsemble(
      const std::optional<Snapshots>& data,
      const EnsembleOptions& options) const override {
    return StartAtlasEnsemble(model_, data, options);
  }

  absl::StatusOr<std::map<std::string, double>> Measure(
      const Snapshots& data, const Progress& progress) const override {
    if (model_.geometry.clusters() == 1)
      return LoadedModel::Measure(data, progress);
    ASSIGN_OR_RETURN(const atlas::Diagnostics found,
                     atlas::Diagnose(model_.geometry, data, progress));
    return std::map<std::string, double>{
        {"boundary_squared_error", found.at_boundaries.mean_squared()},
        {"switch_relative_error", found.after_switches.mean_relative()}};
  }

  absl::Status Draw(const report::Canvas& canvas,
                    report::Section& section) const override {
    return DrawAtlas(model_, canvas, section);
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

  double FitBytes(const FitInput& input) const override {
    const absl::StatusOr<atlas::Options> options = ReadAtlasOptions(input);
    // A sweep with invalid options says so when it runs.
    return options.ok() && atlas::Validate(*options, input.data).ok()
               ? atlas::FitBytes(*options, input.data)
               : 0;
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(const atlas::Options options, ReadAtlasOptions(input));
    ASSIGN_OR_RETURN(atlas::Fitted fitted,
                     atlas::Fit(input.data, options, progress));
    v1::Model metadata = MetadataOf(fitted.summary);
    *metadata.mutable_atlas() = ToProto(fitted.summary);
    v1::AtlasOptions& asked = *metadata.mutable_atlas()->mutable_options();
    asked = input.request.atlas();
    asked.clear_weights();
    std::vector<Index> outliers;
    for (Index row = 0; row < input.data.rows(); ++row) {
      if (fitted.model.labels[row] < 0) outliers.push_back(row);
    }
    ASSIGN_OR_RETURN(
        NamedArrays arrays,
        report::KeepSample(
            input.data, progress,
            std::bind_front(report::ExtendAtlasSample, std::cref(fitted.model)),
            outliers));
    const Index history = HistoryOf(fitted.model);
    arrays.merge(atlas::ToArrays(std::move(fitted.model)));
    return FittedModel{std::move(metadata), std::move(arrays), history};
  }

  absl::StatusOr<v1::SweepResult> Sweep(
      const FitInput& input, const std::optional<Snapshots>& test,
      const v1::SweepRequest& request,
      const Progress& progress) const override {
    ASSIGN_OR_RETURN(atlas::Options options, ReadAtlasOptions(input));
    if (input.request.atlas().dynamics().empty())
      options.dynamics = atlas::DynamicsKind::kNone;
    ASSIGN_OR_RETURN(
        const atlas::SweepResult result,
        atlas::Sweep(input.data, test,
                     {request.clusters().begin(), request.clusters().end()},
                     options, progress));
    return ToProto(result);
  }

  void DrawSweep(const v1::SweepResult& result,
                 report::Section& section) const override {
    DrawAtlasSweep(result.atlas(), section);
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
