// A model family whose every result can be worked out by hand, for testing what
// lies above the families. It answers to the field `atlas`.

#ifndef ORRERY_TESTS_SUPPORT_TOY_FAMILY_H_
#define ORRERY_TESTS_SUPPORT_TOY_FAMILY_H_

#include <chrono>
#include <memory>
#include <new>
#include <string>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "server/service/service.h"

namespace orrery {

// The model is the training mean. Projection returns it, with a state's first
// value as the coordinate, and a forecast doubles the state at each step.
//
// `dynamics` steers the fit: "none" leaves the forecast out, "endless" runs
// until it is cancelled, and "throw" runs out of memory.
class ToyFamily : public Family {
 public:
  static ServiceOptions Options(Limits limits = {}) {
    return {{{"atlas", std::make_shared<ToyFamily>()}}, limits};
  }

  static v1::FitRequest Request(const std::string& name,
                                const std::string& dataset,
                                const std::string& dynamics = "") {
    v1::FitRequest request;
    request.set_name(name);
    request.add_datasets(dataset);
    request.mutable_atlas()->set_dynamics(dynamics);
    return request;
  }

  absl::Status Validate(const FitInput& /*input*/) const override {
    return absl::OkStatus();
  }

  double FitBytes(const FitInput& /*input*/) const override { return 0; }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    const std::string& dynamics = input.request.atlas().dynamics();
    if (dynamics == "throw") throw std::bad_alloc();
    while (dynamics == "endless") {
      RETURN_IF_ERROR(progress.Report("waiting", 0.5));
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    RETURN_IF_ERROR(input.data.CheckFinite({0, input.data.rows()}));
    ASSIGN_OR_RETURN(const Matrix all, input.data.Read({0, input.data.rows()}));
    FittedModel fitted;
    *fitted.metadata.mutable_atlas()->mutable_options() = input.request.atlas();
    fitted.arrays["mean"] = ToArray(Vector(all.colwise().mean()));
    fitted.history = dynamics == "none" ? 0 : 1;
    return fitted;
  }

  absl::StatusOr<std::unique_ptr<const LoadedModel>> Load(
      const v1::Model& metadata, const NamedArrays& arrays) const override {
    ASSIGN_OR_RETURN(const auto mean,
                     FindArray<double>(arrays, "mean", {kAnyLength}));
    return std::make_unique<const Loaded>(
        Vector::Map(mean.values.data(), mean.shape[0]),
        metadata.atlas().options().dynamics() == "none" ? 0 : 1);
  }

 private:
  class Doubler : public Forecaster {
   public:
    explicit Doubler(Vector state) : state_(std::move(state)) {}

    absl::StatusOr<ForecastBlock> Advance(Index rows, Index every) override {
      Matrix states(rows, state_.size());
      Index done = 0;
      while (done < rows * every && (state_ *= 2).allFinite()) {
        states.row(done++ / every) = state_;
      }
      return ForecastBlock{done, states.topRows(done / every)};
    }

   private:
    Vector state_;
  };

  class Loaded : public LoadedModel {
   public:
    Loaded(Vector mean, Index history)
        : mean_(std::move(mean)), history_(history) {}

    Index state_size() const override { return mean_.size(); }
    Index history() const override { return history_; }
    Climate climate() const override { return {mean_, 1}; }

    absl::StatusOr<ProjectedBlock> Project(ConstMatrixRef states,
                                           const Snapshots& /*data*/,
                                           Range rows) const override {
      return ProjectedBlock{
          {{"coordinates", ToArray(Matrix(states.leftCols(1)))}},
          mean_.replicate(rows.size(), 1)};
    }

    absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
        ConstMatrixRef history, const RunOptions& /*options*/) const override {
      return std::make_unique<Doubler>(history.row(0));
    }

   private:
    Vector mean_;
    Index history_;
  };
};

}  // namespace orrery

#endif  // ORRERY_TESTS_SUPPORT_TOY_FAMILY_H_
