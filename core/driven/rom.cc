// A driven model as it runs. A member is a state of its map, which holds the
// recent inputs and the parameters too.

#include <algorithm>
#include <utility>

#include "core/data/array_reader.h"
#include "core/driven/model.h"
#include "core/driven/start.h"
#include "core/flat/recipe.h"
#include "core/linalg/parallel.h"

namespace orrery::driven {
namespace {

// A nonlinear run has diverged at this many spreads from the training mean.
constexpr double kFurthestSpreads = 1e4;
// What has decayed this far would soon be subnormal, which is slow.
constexpr double kDecayed = 1e-150;

class DrivenRom : public RomOf<Model> {
 public:
  explicit DrivenRom(std::shared_ptr<const Model> model)
      : RomOf(std::move(model)),
        map_(model_->map),
        frame_(model_->frame),
        scaling_(frame_.InputScaling()),
        gain_(frame_.basis.rowwise().norm().maxCoeff()),
        parameters_(Vector::Zero(map_.parameters)) {}

  Signature signature() const override {
    return {.extent = frame_.extent,
            .history = HistoryRows(map_),
            .window = map_.window(),
            .max_norm = model_->linear
                            ? HUGE_VAL
                            : kFurthestSpreads * frame_.extent.spread,
            .drivers = frame_.drivers,
            .past_inputs = map_.inputs > 0 &&
                           (map_.span > 1 || map_.filter.prior.size() > 0),
            .width = map_.width()};
  }

  absl::StatusOr<std::shared_ptr<const Rom>> For(
      const RunOptions& options) const override {
    RETURN_IF_ERROR(Rom::For(options).status());
    if (map_.parameters == 0) return nullptr;
    auto ready = std::make_shared<DrivenRom>(*this);
    ready->parameters_ = frame_.ScaleParameters(options.parameters);
    return ready;
  }

  absl::StatusOr<flat::Recipe> Lower() const override {
    return driven::Lower(*model_);
  }

  absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                Index count) const override {
    const Matrix coordinates =
        frame_.Encode(states.leftCols(states.cols() - map_.inputs));
    const Matrix inputs = Scaled(states.rightCols(map_.inputs));
    Members members = {Matrix(count, map_.width()), std::vector<Index>(count)};
    for (Index i = 0; i < count; ++i) {
      UnwindIfStopped();
      members.latent.row(i) = FindStart(
          map_, {coordinates, inputs, parameters_}, states.rows() - count + i);
    }
    return Starts{std::move(members)};
  }

  absl::Status Step(Members& members, Index /*most*/,
                    const Progress& /*progress*/,
                    StepReport& report) const override {
    if (members.inputs.cols() != map_.inputs)
      return InvalidArgument("the model needs its inputs for every step");
    const Blocks blocks(members.size(), 1 + 50'000 / ((map_.weights() + 64) *
                                                      (1 + 4 * map_.substeps)));
    if (!report.workspace.has_value()) report.workspace = Workspace();
    auto& [steppers, inputs] = std::any_cast<Workspace&>(report.workspace);
    while (std::ssize(steppers) < blocks.count()) steppers.emplace_back(map_);
    inputs.resize(members.size(), map_.inputs);
    if (map_.inputs > 0) inputs = Scaled(members.inputs);
    const auto step = [&, &all = steppers, &fed = inputs](Index b) {
      for (Index i = blocks[b].begin; i < blocks[b].end; ++i) {
        auto state = members.latent.row(i);
        if (members.parameters.size() > 0)
          state.tail(map_.parameters) =
              frame_.ScaleParameters(members.parameters.row(i));
        all[b].Step(state.data(), fed.row(i).data());
        for (double& x : state.head(map_.size))
          x = std::abs(x) < kDecayed ? 0 : x;
        report.distances[i] = gain_ * state.head(map_.observed).norm();
      }
    };
    blocks.count() > 1 ? ParallelFor(blocks.count(), step) : step(0);
    return absl::OkStatus();
  }

  Matrix Decode(const Members& members,
                std::span<const Index> values) const override {
    return frame_.Decode(members.latent, values);
  }

  absl::StatusOr<Projection> Project(ConstMatrixRef states,
                                     const Snapshots& /*data*/,
                                     Range /*rows*/) const override {
    const Members members = {frame_.Encode(states), {}};
    ASSIGN_OR_RETURN(NamedArrays arrays, Coordinates(members));
    return Projection{std::move(arrays), Decode(members, {})};
  }

  absl::StatusOr<Members> Scatter(const Members& one,
                                  std::optional<Index> count,
                                  std::optional<double> perturbation,
                                  uint64_t seed) const override {
    if (perturbation.value_or(0) == 0)
      return Rom::Scatter(one, count, {}, seed);
    return InvalidArgument(
        "a model with inputs or parameters takes no perturbation but 0");
  }

  absl::StatusOr<NamedArrays> Coordinates(
      const Members& members) const override {
    const Stepper stepper(map_);
    std::vector<Index> charts(members.size());
    for (Index i = 0; i < members.size(); ++i)
      charts[i] = stepper.ChartOf(members.latent.row(i).data());
    return NamedArrays{
        {"cluster", ToArray(std::move(charts))},
        {"coordinates",
         ToArray(Matrix(members.latent.leftCols(map_.observed)))}};
  }

  absl::StatusOr<Members> FromCoordinates(
      const NamedArrays& arrays) const override {
    ArrayReader reader(arrays);
    const Matrix given =
        reader.Read("coordinates", {kAnyLength, map_.observed});
    RETURN_IF_ERROR(reader.status());
    return Members{given, std::vector<Index>(given.rows())};
  }

  // Mode 0 is the mean.
  absl::StatusOr<Patterns> ListPatterns(
      const StateLayout& /*layout*/) const override {
    const Matrix& basis = frame_.basis;
    Patterns patterns = {{{"mode"}}, Matrix(1 + basis.rows(), basis.cols())};
    patterns.real << frame_.extent.mean, basis.rowwise().normalized();
    for (Index mode = 0; mode <= basis.rows(); ++mode) patterns.Label({mode});
    return patterns;
  }

 private:
  struct Workspace {
    std::vector<Stepper> steppers;
    Matrix inputs;
  };

  Matrix Scaled(ConstMatrixRef inputs) const {
    return (inputs * scaling_.matrix.diagonal().asDiagonal()).rowwise() +
           scaling_.offset;
  }

  const StepMap& map_;
  const Frame& frame_;
  Affine scaling_;
  double gain_;  // The most that a coordinate of 1 moves a state.
  Vector parameters_;
};

}  // namespace

std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Model> model) {
  return std::make_shared<DrivenRom>(std::move(model));
}

}  // namespace orrery::driven
