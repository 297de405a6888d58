// A model of any family, in the user's units. To get one, see
// core/families/families.h; to run it, run.h.

#ifndef ORRERY_CORE_MODEL_MODEL_H_
#define ORRERY_CORE_MODEL_MODEL_H_

#include <memory>
#include <span>

#include "core/model/autoregression.h"
#include "core/model/bookmark.h"
#include "core/model/calibration.h"
#include "core/model/climate.h"
#include "core/model/error_curve.h"
#include "core/model/rom.h"
#include "core/model/transform.h"

namespace orrery {

// What a fit found out about its model. Each part may be empty.
struct TrackRecord {
  // The mean normalized error of held-out forecasts.
  ErrorCurve validation = {};
  Calibration calibration = {};
  // Of the same training data, to compare the model with.
  std::shared_ptr<const Autoregression> baseline = {};
  Climate climate = {};
  // Where the training data ended.
  Bookmark end = {};
};

// Immutable, cheap to copy, and safe to use from many threads. A state is N
// flat values: shapes, names and masks belong to the data's StateLayout.
class Model {
 public:
  explicit Model(std::shared_ptr<const Rom> rom, Transform transform = {},
                 TrackRecord record = {});

  // Its mean is in the user's units, and its spread is the metric's.
  const Signature& signature() const { return shared_->signature; }
  const Rom& rom() const { return *rom_; }
  const Transform& transform() const { return shared_->transform; }
  const Metric& metric() const { return shared_->metric; }
  // The training data, and its bound on runs, as the family saw them.
  const Signature& inner_signature() const { return shared_->inner; }
  const TrackRecord& record() const { return shared_->record; }
  const ErrorCurve& validation() const { return record().validation; }
  // Whether each row of a run is like its first.
  bool still() const {
    return signature().still && transform().seasons() == nullptr;
  }
  // For the forecast from a row. It refers to this model.
  absl::StatusOr<Outlook> OutlookFrom(const Snapshots& data, Index row) const;
  // What that needs to know of the row.
  absl::StatusOr<Vector> PlaceOf(const Snapshots& data, Index row) const;

  Model With(TrackRecord other) const {
    return Model(shared_->rom, transform(), std::move(other));
  }

  // Its Rom::Blendable, without a record. It has dynamics.
  Model Blendable() const {
    const auto own = shared_->rom->Blendable();
    return Model(own ? own : shared_->rom, transform());
  }

  // The same model, made ready to run with those options.
  absl::StatusOr<Model> For(const RunOptions& options) const;
  // The same from that row of `data`, whose parameters are the default.
  absl::StatusOr<Model> For(RunOptions options, const Snapshots& data,
                            Index row) const;
  // What holds for every run with those options.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // A member at each of the `rows`.
  // Fails, naming the place, if a value that it reads is not finite.
  absl::StatusOr<Starts> Encode(const Snapshots& data,
                                std::span<const Index> rows) const;
  // The start at one row, whose parameters are the default. Its warnings are
  // added to `warnings`.
  absl::StatusOr<Bookmark> Mark(const Snapshots& data, Index row,
                                RunOptions options,
                                std::vector<std::string>& warnings) const;
  // (members, N), or only the listed `values`. NaN for those that diverged.
  Matrix Decode(const Members& members,
                std::span<const Index> values = {}) const;

  // How many states, as the family sees them, are over 10 spreads from the
  // training mean, as at most 1% of any training data can be.
  Index CountFar(ConstMatrixRef states) const;

 private:
  struct Shared {
    std::shared_ptr<const Rom>
        rom;  // As it was given. The signature refers to it.
    Transform transform;
    TrackRecord record;
    Metric metric;
    Signature inner;
    Signature signature;
  };

  // `read` is the `run` of rows, and the history before it.
  absl::StatusOr<Starts> EncodeRun(const Snapshots& data, Range read,
                                   Range run) const;

  std::shared_ptr<const Rom> rom_;
  std::shared_ptr<const Shared> shared_;
  std::vector<Trajectory> future_inputs_;
  std::vector<std::string> warnings_;
};

// A family's own model, which must outlive the result, as a Model.
template <typename FamilyModel>
Model Borrow(const FamilyModel& model, Transform transform = {}) {
  return Model(MakeRom(std::shared_ptr<const FamilyModel>(
                   std::shared_ptr<void>(), &model)),
               std::move(transform));
}

// How many states of that many values to work on at a time.
Index BlockRows(Index values);

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_MODEL_H_
