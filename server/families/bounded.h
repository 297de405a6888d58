// `max_norm` for runs that cannot check it as they step: those of a cnm, and
// those of a model that works in scaled units. It is checked on the states that
// they return.

#ifndef ORRERY_SERVER_FAMILIES_BOUNDED_H_
#define ORRERY_SERVER_FAMILIES_BOUNDED_H_

#include <memory>

#include "server/families/loaded_model.h"

namespace orrery {

// A run has diverged once it is further than `max_norm` from `mean` (N).
struct Bound {
  Vector mean;
  double max_norm = 0;
};

std::unique_ptr<Forecaster> Bounded(std::unique_ptr<Forecaster> run,
                                    Bound bound);
std::unique_ptr<Ensemble> Bounded(std::unique_ptr<Ensemble> run, Bound bound);

// Passes every call on, so that a wrapper overrides only what it changes.
class EnsembleWrapper : public Ensemble {
 public:
  explicit EnsembleWrapper(std::unique_ptr<Ensemble> inner)
      : inner_(std::move(inner)) {}

  Index members() const override { return inner_->members(); }
  double step() const override { return inner_->step(); }
  Index values_kept() const override { return inner_->values_kept(); }
  absl::Status Start(Range members) override { return inner_->Start(members); }
  absl::Status Advance(Index rows, Index every,
                       const Progress& progress) override {
    return inner_->Advance(rows, every, progress);
  }
  Matrix States(Range members, Range rows) const override {
    return inner_->States(members, rows);
  }
  absl::StatusOr<NamedArrays> OwnOutput(const std::string& output, Index steps,
                                        Index every) override {
    return inner_->OwnOutput(output, steps, every);
  }
  void Summarize(v1::PropagateSummary& summary) const override {
    inner_->Summarize(summary);
  }

 private:
  std::unique_ptr<Ensemble> inner_;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_FAMILIES_BOUNDED_H_
