#include "server/families/koopman_runs.h"

#include <algorithm>
#include <utility>

#include "core/data/select.h"
#include "core/koopman/pairs.h"
#include "core/koopman/run.h"
#include "core/linalg/kernels.h"
#include "server/families/options.h"

namespace orrery {
namespace {

enum class KoopmanOutput { kStates, kObservable, kCoordinates };

class KoopmanForecaster : public Forecaster {
 public:
  KoopmanForecaster(const koopman::Model& model, koopman::Run run,
                    KoopmanOutput output)
      : model_(model),
        run_(std::move(run)),
        output_(output),
        readout_(output == KoopmanOutput::kObservable ? &*model.observable
                                                      : &model.readout) {}

  absl::StatusOr<ForecastBlock> Advance(Index rows, Index every) override {
    const Index before = run_.steps();
    ASSIGN_OR_RETURN(const Matrix kept, run_.Advance(rows, every));
    ForecastBlock block = {run_.diverged_at()[0].value_or(run_.steps() + 1) -
                           1 - before};
    const auto psi = kept.topRows(block.steps / every);
    if (output_ == KoopmanOutput::kCoordinates) {
      block.arrays["coordinates"] = koopman::ToComplexArray(
          model_.RightEigenfunctions(model_.step.Apply(psi)));
    } else {
      block.states = readout_->Apply(psi);
    }
    return block;
  }

  bool Narrow(const std::vector<Index>& values) override {
    narrowed_ = {readout_->matrix(Eigen::all, values),
                 readout_->offset(values)};
    readout_ = &narrowed_;
    return true;
  }

 private:
  const koopman::Model& model_;
  koopman::Run run_;
  KoopmanOutput output_;
  const koopman::Affine* readout_;
  koopman::Affine narrowed_;
};

class KoopmanEnsemble : public Ensemble {
 public:
  // `left_out` is the number of given rows that start no member.
  KoopmanEnsemble(const koopman::Model& model, Matrix starts, Index left_out,
                  std::optional<double> max_norm)
      : model_(model),
        readout_(model.readout.matrix),
        starts_(std::move(starts)),
        left_out_(left_out),
        max_norm_(max_norm),
        diverged_at_(starts_.rows()) {}

  Index members() const override { return starts_.rows(); }
  Index values_kept() const override { return model_.rank(); }

  absl::Status Start(Range members) override {
    first_ = members.begin;
    run_.emplace(model_, starts_.middleRows(first_, members.size()), max_norm_);
    return absl::OkStatus();
  }

  absl::Status Advance(Index rows, Index every,
                       const Progress& progress) override {
    rows_ = rows;
    ASSIGN_OR_RETURN(kept_, run_->Advance(rows, every, progress));
    std::ranges::copy(run_->diverged_at(), diverged_at_.begin() + first_);
    return absl::OkStatus();
  }

  Matrix States(Range members, Range rows) const override {
    Matrix psi(members.size() * rows.size(), model_.rank());
    for (Index i = 0; i < members.size(); ++i) {
      psi.middleRows(i * rows.size(), rows.size()) = kept_.middleRows(
          (members.begin + i) * rows_ + rows.begin, rows.size());
    }
    Matrix states;
    readout_.Apply(psi, states);
    return states.leftCols(readout_.cols()).rowwise() + model_.readout.offset;
  }

  void Summarize(v1::PropagateSummary& summary) const override {
    for (const std::optional<Index> step : diverged_at_) {
      if (!step.has_value()) continue;
      summary.set_diverged_members(summary.diverged_members() + 1);
      if (!summary.has_diverged_at_step() ||
          *step < summary.diverged_at_step()) {
        summary.set_diverged_at_step(*step);
      }
    }
    if (left_out_ > 0) {
      summary.add_warnings(
          fmt::format("a state of this model is {} consecutive snapshots, so "
                      "the first {} of each "
                      "trajectory start no member",
                      model_.history(), model_.history() - 1));
    }
  }

 private:
  const koopman::Model& model_;
  // Unlike BLAS, it rounds a row the same way in any group.
  NarrowMatrix<double> readout_;
  Matrix starts_;
  Index left_out_;
  std::optional<double> max_norm_;
  std::vector<std::optional<Index>> diverged_at_;

  Index first_ = 0;
  std::optional<koopman::Run> run_;
  Index rows_ = 0;
  Matrix kept_;
};

template <typename Request>
std::optional<double> BoundOf(const Request& request) {
  return request.has_max_norm() ? std::optional(request.max_norm())
                                : std::nullopt;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Forecaster>> StartKoopmanForecast(
    const koopman::Model& model, ConstMatrixRef history,
    const v1::ForecastRequest& request) {
  using enum KoopmanOutput;
  ASSIGN_OR_RETURN(const KoopmanOutput output,
                   Choose<KoopmanOutput>("output", request.output(),
                                         {{"states", kStates},
                                          {"observable", kObservable},
                                          {"coordinates", kCoordinates}}));
  if (output == kObservable && !model.observable.has_value()) {
    return InvalidArgument(
        "the model has no observable: fit it with --observable");
  }
  ASSIGN_OR_RETURN(const Matrix psi, model.Encode(history));
  return std::make_unique<KoopmanForecaster>(
      model, koopman::Run(model, psi.bottomRows(1), BoundOf(request)), output);
}

absl::StatusOr<std::unique_ptr<Ensemble>> StartKoopmanEnsemble(
    const koopman::Model& model, const std::optional<Snapshots>& data,
    const v1::PropagateRequest& request) {
  if (!data.has_value() || request.members() > 1 ||
      request.has_perturbation()) {
    return InvalidArgument(
        "a Koopman model carries forward one member for each given state: give "
        "the states, and leave out members and perturbation");
  }
  Snapshots states = *data;
  const bool one = request.has_row() || request.has_members();
  if (one) {
    ASSIGN_OR_RETURN(const Index row,
                     FindRow(states, request.has_row() ? request.row() : -1));
    states = RowsEndingAt(states, row, model.history());
  }
  const std::vector<Index> starts = koopman::ListRows(
      koopman::PairStarts(states.extents(), model.history(), 0));
  RETURN_IF_ERROR(model.CheckHistory(states));
  ASSIGN_OR_RETURN(const Matrix psi, model.Encode(states, {0, states.rows()}));
  return std::make_unique<KoopmanEnsemble>(
      model, psi(starts, Eigen::all),
      one ? 0 : states.rows() - std::ssize(starts), BoundOf(request));
}

}  // namespace orrery
