#include "server/service/scaled_model.h"

#include <utility>

#include "server/families/bounded.h"
#include "server/report/canvas.h"

namespace orrery {
namespace {

Matrix TimesScale(Matrix states, const Vector& scale) {
  states.array().rowwise() *= scale.array();
  return states;
}

class ScaledForecaster : public Forecaster {
 public:
  ScaledForecaster(std::unique_ptr<Forecaster> inner, Vector scale)
      : inner_(std::move(inner)), scale_(std::move(scale)) {}

  absl::StatusOr<ForecastBlock> Advance(Index rows, Index every) override {
    ASSIGN_OR_RETURN(ForecastBlock block, inner_->Advance(rows, every));
    if (block.states)
      block.states = TimesScale(*std::move(block.states), scale_);
    for (auto& [name, field] : block.fields)
      field = TimesScale(std::move(field), scale_);
    return block;
  }

  bool Narrow(const std::vector<Index>& values) override {
    if (!inner_->Narrow(values)) return false;
    scale_ = Vector(scale_(values));
    return true;
  }

  void Summarize(v1::ForecastSummary& summary) const override {
    inner_->Summarize(summary);
  }

 private:
  std::unique_ptr<Forecaster> inner_;
  Vector scale_;
};

class ScaledEnsemble : public EnsembleWrapper {
 public:
  ScaledEnsemble(std::unique_ptr<Ensemble> inner, const Vector& scale)
      : EnsembleWrapper(std::move(inner)), scale_(scale) {}

  Matrix States(Range members, Range rows) const override {
    return TimesScale(EnsembleWrapper::States(members, rows), scale_);
  }

 private:
  const Vector& scale_;
};

class ScaledModel : public LoadedModel {
 public:
  ScaledModel(std::unique_ptr<const LoadedModel> inner, Vector scale,
              double spread)
      : inner_(std::move(inner)),
        scale_(std::move(scale)),
        inverse_(scale_.cwiseInverse()),
        spread_(spread) {}

  Index state_size() const override { return inner_->state_size(); }
  Index history() const override { return inner_->history(); }
  Index window() const override { return inner_->window(); }
  Index lag() const override { return inner_->lag(); }
  bool parametric() const override { return inner_->parametric(); }
  std::span<const Index> labels() const override { return inner_->labels(); }

  Climate climate() const override {
    return {inner_->climate().mean.cwiseProduct(scale_), spread_};
  }

  absl::StatusOr<ProjectedBlock> Project(ConstMatrixRef states,
                                         const Snapshots& data,
                                         Range rows) const override {
    ASSIGN_OR_RETURN(ProjectedBlock block,
                     inner_->Project(TimesScale(states, inverse_),
                                     data.Scaled(inverse_), rows));
    block.reconstruction = TimesScale(std::move(block.reconstruction), scale_);
    return block;
  }

  absl::StatusOr<Matrix> Reconstruct(const NamedArrays& arrays) const override {
    ASSIGN_OR_RETURN(Matrix states, inner_->Reconstruct(arrays));
    return TimesScale(std::move(states), scale_);
  }

  std::optional<StateLayout> OtherLayout(
      const std::string& output) const override {
    return inner_->OtherLayout(output);
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
      ConstMatrixRef history, const RunOptions& options) const override {
    ASSIGN_OR_RETURN(
        auto run,
        inner_->StartForecast(TimesScale(history, inverse_), Inside(options)));
    // Only the state was scaled for the fit.
    if (OtherLayout(options.output).has_value()) return run;
    return Outside<ScaledForecaster>(std::move(run), options);
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartLongRun(
      ConstMatrixRef history, const RunOptions& options) const override {
    ASSIGN_OR_RETURN(
        auto run,
        inner_->StartLongRun(TimesScale(history, inverse_), Inside(options)));
    return Outside<ScaledForecaster>(std::move(run), options);
  }

  absl::StatusOr<std::unique_ptr<Ensemble>> StartEnsemble(
      const std::optional<Snapshots>& data,
      const EnsembleOptions& options) const override {
    std::optional<Snapshots> scaled;
    if (data) scaled = data->Scaled(inverse_);
    EnsembleOptions inside = options;
    inside.run = Inside(options.run);
    ASSIGN_OR_RETURN(auto run, inner_->StartEnsemble(scaled, inside));
    return Outside<ScaledEnsemble>(std::move(run), options.run);
  }

  absl::StatusOr<std::map<std::string, double>> Measure(
      const Snapshots& data, const Progress& progress) const override {
    return inner_->Measure(data.Scaled(inverse_), progress);
  }

  absl::Status Draw(const report::Canvas& canvas,
                    report::Section& section) const override {
    report::Canvas scaled = canvas;
    scaled.scale = scale_(canvas.picture.values);
    if (canvas.data) scaled.data = canvas.data->Scaled(inverse_);
    return inner_->Draw(scaled, section);
  }

 private:
  // A bound in scaled units that no state within the user's passes.
  RunOptions Inside(RunOptions options) const {
    if (options.max_norm) *options.max_norm *= inverse_.maxCoeff();
    return options;
  }

  // The run in the user's units, and within the user's bound.
  template <typename Scaled, typename Run>
  std::unique_ptr<Run> Outside(std::unique_ptr<Run> run,
                               const RunOptions& options) const {
    run = std::make_unique<Scaled>(std::move(run), scale_);
    if (!options.max_norm) return run;
    return Bounded(std::move(run), {climate().mean, *options.max_norm});
  }

  std::unique_ptr<const LoadedModel> inner_;
  Vector scale_;  // (N)
  Vector inverse_;
  double spread_;
};

}  // namespace

std::unique_ptr<const LoadedModel> WithScale(
    std::unique_ptr<const LoadedModel> model, Vector scale, double spread) {
  return std::make_unique<const ScaledModel>(std::move(model), std::move(scale),
                                             spread);
}

}  // namespace orrery
