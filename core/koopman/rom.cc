// A Koopman model as it runs. A member holds the reduced features ψ. Its
// discrete state is 0 at a start, where the decoder gives its state, and then
// 1: ψ is a step behind, and the readout gives the expected state.

#include <algorithm>
#include <numbers>
#include <utility>

#include "core/flat/recipe.h"
#include "core/koopman/model.h"
#include "core/linalg/kernels.h"
#include "core/linalg/parallel.h"
#include "core/linalg/rows.h"

namespace orrery::koopman {
namespace {

// What has decayed this far would soon be subnormal, which is slow.
constexpr double kDecayed = 1e-150;
// The values in the window of an autoregression that a filter takes on. Past
// that, it follows the operator.
constexpr Index kWidestWindowFiltered = 4096;

// Members step together, so one that is behind tells of all.
bool HaveStepped(const Members& members) {
  return std::ranges::count(members.discrete, 1) > 0;
}

class OperatorRom : public RomOf<Model> {
 public:
  explicit OperatorRom(std::shared_ptr<const Model> model)
      : RomOf(std::move(model)),
        step_(model_->step.matrix),
        offset_((model_->readout.offset - model_->extent.mean).norm()),
        gains_(RowNorms(model_->readout.matrix)) {}

  Signature signature() const override {
    return {.extent = model_->extent,
            .history = model_->memory(),
            .window = model_->columns ? model_->memory() : model_->history(),
            .lag = model_->lag,
            .width = model_->rank(),
            .discrete_states = 2};
  }

  absl::StatusOr<std::shared_ptr<const Rom>> For(
      const RunOptions& options) const override {
    RETURN_IF_ERROR(Rom::For(options).status());
    if (!model_->columns || options.table == "coordinates" || !lags_behind_)
      return nullptr;
    return orrery::MakeRom(model_->columns);
  }

  std::shared_ptr<const Rom> Blendable() const override {
    if (model_->columns && model_->columns->order() * model_->state_size() <=
                               kWidestWindowFiltered)
      return orrery::MakeRom(model_->columns);
    auto level = std::make_shared<OperatorRom>(*this);
    level->lags_behind_ = false;
    return level;
  }

  absl::StatusOr<flat::Recipe> Lower() const override {
    return koopman::Lower(*model_);
  }

  absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                Index count) const override {
    RETURN_IF_ERROR(model_->CheckHistory(states.rows() - count + 1));
    Matrix psi(count, model_->rank());
    if (model_->responses.size() == 0) {
      ASSIGN_OR_RETURN(
          psi,
          model_->Encode(states.bottomRows(count + model_->history() - 1)));
    } else {
      const Matrix coordinates = model_->embedding.Reduce(states);
      for (Index i = 0; i < count; ++i)
        psi.row(i) = model_->FitStart(
            coordinates.topRows(states.rows() - count + i + 1));
    }
    return Starts{{std::move(psi), std::vector<Index>(count)}};
  }

  absl::Status Step(Members& members, Index /*most*/,
                    const Progress& /*progress*/,
                    StepReport& report) const override {
    // The readout looks a step ahead, so the first step leaves ψ as it is.
    const bool moves = !lags_behind_ || HaveStepped(members);
    if (lags_behind_) std::ranges::fill(members.discrete, 1);
    const Blocks blocks(members.size(),
                        1 + 100'000 / (model_->step.matrix.size() + 64));
    const auto step_block = [&](Index b) {
      auto psi = members.latent.middleRows(blocks[b].begin, blocks[b].size());
      thread_local Matrix next;
      if (moves) step_.Apply(psi, next);
      for (Index i = 0; i < psi.rows(); ++i) {
        double distance = offset_;
        for (Index j = 0; j < psi.cols(); ++j) {
          const double x =
              moves ? next(i, j) + model_->step.offset[j] : psi(i, j);
          psi(i, j) = std::abs(x) < kDecayed ? 0 : x;
          distance += gains_[j] * std::abs(psi(i, j));
        }
        report.distances[blocks[b].begin + i] = distance;
      }
    };
    blocks.count() > 1 ? ParallelFor(blocks.count(), step_block)
                       : step_block(0);
    return absl::OkStatus();
  }

  Matrix Decode(const Members& members,
                std::span<const Index> values) const override {
    // A finalist has no decoder, and members that all diverged look unstepped.
    const Affine& map =
        HaveStepped(members) || model_->decoder.offset.size() == 0
            ? model_->readout
            : model_->decoder;
    if (values.empty()) return map.Apply(members.latent);
    return Affine{map.matrix(Eigen::all, values), map.offset(values)}.Apply(
        members.latent);
  }

  absl::StatusOr<Projection> Project(ConstMatrixRef /*states*/,
                                     const Snapshots& data,
                                     Range rows) const override {
    if (rows.begin == 0)
      RETURN_IF_ERROR(model_->CheckHistory(data.Longest().size()));
    ASSIGN_OR_RETURN(const Matrix psi, model_->Encode(data, rows));
    return Projection{
        {{"coordinates", ToComplexArray(model_->RightEigenfunctions(psi))},
         {"left_coordinates", ToComplexArray(model_->LeftEigenfunctions(psi))}},
        model_->decoder.Apply(psi)};
  }

  absl::StatusOr<NamedArrays> Coordinates(
      const Members& members) const override {
    const Matrix psi = HaveStepped(members) ? model_->step.Apply(members.latent)
                                            : members.latent;
    return NamedArrays{
        {"coordinates", ToComplexArray(model_->RightEigenfunctions(psi))}};
  }

  Matrix Observe(const Members& members) const override {
    if (!model_->observable) return {};
    return model_->observable->Apply(members.latent);
  }

  absl::StatusOr<Patterns> ListPatterns(
      const StateLayout& layout) const override {
    ASSIGN_OR_RETURN(const ComplexMatrix modes, model_->Modes());
    const std::string rate =
        layout.time_unit.empty() ? "" : "1/" + layout.time_unit;
    Patterns patterns = {{{"mode"}, {"frequency", rate}, {"growth_rate", rate}},
                         modes.real(),
                         modes.imag()};
    const double step = static_cast<double>(model_->lag) * layout.step();
    for (Index j = 0; j < modes.rows(); ++j) {
      const Complex exponent = std::log(model_->eigenvalues[j]);
      patterns.Label({static_cast<double>(j),
                      exponent.imag() / (2 * std::numbers::pi * step),
                      exponent.real() / step});
    }
    return patterns;
  }

  absl::StatusOr<std::map<std::string, double>> Measure(
      const Snapshots& data, const Vector& /*scale*/,
      const Progress& progress) const override {
    ASSIGN_OR_RETURN(const double score, VampScore(*model_, data, progress));
    return std::map<std::string, double>{{"vamp_score", score}};
  }

 private:
  NarrowMatrix<double> step_;
  // The readout takes ψ no further from the mean than offset_ + Σ gains_ⱼ |ψⱼ|.
  double offset_;
  Vector gains_;
  // A filter corrects ψ by the readings of its own row, so it must keep up.
  bool lags_behind_ = true;
};

}  // namespace

std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Model> model) {
  return std::make_shared<OperatorRom>(std::move(model));
}

}  // namespace orrery::koopman
