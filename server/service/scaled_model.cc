#include "server/service/scaled_model.h"

#include <utility>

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

class ScaledEnsemble : public Ensemble {
 public:
  ScaledEnsemble(std::unique_ptr<Ensemble> inner, const Vector& scale)
      : inner_(std::move(inner)), scale_(scale) {}

  Index members() const override { return inner_->members(); }
  double step() const override { return inner_->step(); }
  Index values_kept() const override { return inner_->values_kept(); }
  absl::Status Start(Range members) override { return inner_->Start(members); }

  absl::Status Advance(Index rows, Index every,
                       const Progress& progress) override {
    return inner_->Advance(rows, every, progress);
  }

  Matrix States(Range members, Range rows) const override {
    return TimesScale(inner_->States(members, rows), scale_);
  }

  absl::StatusOr<NamedArrays> OwnOutput(
      const v1::PropagateRequest& request) override {
    return inner_->OwnOutput(request);
  }

  void Summarize(v1::PropagateSummary& summary) const override {
    inner_->Summarize(summary);
  }

 private:
  std::unique_ptr<Ensemble> inner_;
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
      const v1::ForecastRequest& request) const override {
    return inner_->OtherLayout(request);
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
      ConstMatrixRef history,
      const v1::ForecastRequest& request) const override {
    ASSIGN_OR_RETURN(auto run, inner_->StartForecast(
                                   TimesScale(history, inverse_), request));
    // Only the state was scaled for the fit.
    if (OtherLayout(request).has_value()) return run;
    return std::make_unique<ScaledForecaster>(std::move(run), scale_);
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartLongRun(
      ConstMatrixRef history,
      const v1::ForecastRequest& request) const override {
    ASSIGN_OR_RETURN(
        auto run, inner_->StartLongRun(TimesScale(history, inverse_), request));
    return std::make_unique<ScaledForecaster>(std::move(run), scale_);
  }

  absl::StatusOr<std::unique_ptr<Ensemble>> StartEnsemble(
      const std::optional<Snapshots>& data,
      const v1::PropagateRequest& request) const override {
    std::optional<Snapshots> scaled;
    if (data) scaled = data->Scaled(inverse_);
    ASSIGN_OR_RETURN(auto ensemble, inner_->StartEnsemble(scaled, request));
    return std::make_unique<ScaledEnsemble>(std::move(ensemble), scale_);
  }

  absl::StatusOr<std::map<std::string, double>> Measure(
      const Snapshots& data, const Progress& progress) const override {
    return inner_->Measure(data.Scaled(inverse_), progress);
  }

 private:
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
