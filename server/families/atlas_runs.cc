#include "server/families/atlas_runs.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/atlas/run.h"
#include "core/linalg/passes.h"
#include "server/families/options.h"

namespace orrery {
namespace {

constexpr size_t kMostGuardedStepsListed = 10'000;
constexpr Index kUsualMembers = 32;
constexpr double kUsualPerturbation = 0.01;

std::string GuardWarning(Index count) {
  return fmt::format(
      "the guard scaled back {} step{} that left the range of the training "
      "data",
      count, count == 1 ? "" : "s");
}

class AtlasForecaster : public Forecaster {
 public:
  AtlasForecaster(const atlas::Model& model, atlas::Run run, bool decode,
                  bool unfamiliar)
      : model_(model),
        run_(std::move(run)),
        decode_(decode),
        unfamiliar_(unfamiliar) {}

  bool Narrow(const std::vector<Index>& values) override {
    narrowed_ = model_.geometry.AtValues(values);
    return true;
  }

  absl::StatusOr<ForecastBlock> Advance(Index rows, Index every) override {
    ForecastBlock block;
    atlas::ReducedStates path = {{}, Matrix(rows, model_.geometry.rank())};
    std::vector<Index> guarded;
    std::vector<double> expected;
    Index guarded_before = guarded_count_;
    while (block.steps < rows * every && Step()) {
      if (++block.steps % every != 0) continue;
      path.coordinates.row(std::ssize(path.charts)) = run_.states().coordinates;
      path.charts.push_back(run_.states().charts[0]);
      guarded.push_back(guarded_count_ -
                        std::exchange(guarded_before, guarded_count_));
      expected.push_back(
          model_.validation_error.At(run_.steps()).value_or(NAN));
    }
    path.coordinates.conservativeResize(std::ssize(path.charts),
                                        Eigen::NoChange);
    block.arrays["expected_error"] = {{path.rows()}, std::move(expected)};
    block.arrays["guarded"] = ToArray(std::move(guarded));
    if (decode_) {
      block.states = (narrowed_ ? *narrowed_ : model_.geometry).Decode(path);
    } else {
      block.arrays["coordinates"] = ToArray(path.coordinates);
      block.arrays["cluster"] = ToArray(std::move(path.charts));
    }
    return block;
  }

  void Summarize(v1::ForecastSummary& summary) const override {
    if (unfamiliar_) FlagUnfamiliarStart(summary);
    summary.set_guarded_count(guarded_count_);
    summary.mutable_guarded_steps()->Assign(guarded_steps_.begin(),
                                            guarded_steps_.end());
    if (guarded_count_ > 0) {
      summary.add_warnings(fmt::format("{}, first at step {}",
                                       GuardWarning(guarded_count_),
                                       guarded_steps_[0]));
    }
    AddValidation(model_.validation_error, run_.steps(), summary);
  }

 private:
  // Returns false if the step diverged.
  bool Step() {
    run_.Step();
    if (run_.guarded() > 0) {
      ++guarded_count_;
      if (guarded_steps_.size() < kMostGuardedStepsListed)
        guarded_steps_.push_back(run_.steps());
    }
    return run_.alive() > 0;
  }

  const atlas::Model& model_;
  atlas::Run run_;
  bool decode_;
  bool unfamiliar_;
  std::optional<atlas::Geometry> narrowed_;
  Index guarded_count_ = 0;
  std::vector<Index> guarded_steps_;
};

atlas::ReducedStates RowsOf(const atlas::ReducedStates& states, Range rows) {
  return {
      {states.charts.begin() + rows.begin, states.charts.begin() + rows.end},
      states.coordinates.middleRows(rows.begin, rows.size())};
}

struct Starts {
  atlas::ReducedStates states;
  Index unfamiliar = 0;
};

absl::StatusOr<Starts> EncodeStarts(const atlas::Model& model,
                                    const Snapshots& data) {
  Starts starts = {{std::vector<Index>(data.rows()),
                    Matrix(data.rows(), model.geometry.rank())}};
  std::atomic<Index> unfamiliar = 0;
  RETURN_IF_ERROR(
      ForEachTile(data, {}, "", [&](Range rows, const MatrixView& tile) {
        const atlas::ReducedStates reduced = model.geometry.Encode(tile);
        std::ranges::copy(reduced.charts,
                          starts.states.charts.begin() + rows.begin);
        starts.states.coordinates.middleRows(rows.begin, rows.size()) =
            reduced.coordinates;
        unfamiliar +=
            std::ranges::count(model.FindUnfamiliar(tile, reduced), true);
      }));
  starts.unfamiliar = unfamiliar;
  return starts;
}

class AtlasEnsemble : public Ensemble {
 public:
  AtlasEnsemble(const atlas::Model& model, Starts starts,
                std::optional<double> max_norm)
      : model_(model), starts_(std::move(starts)), max_norm_(max_norm) {}

  Index members() const override { return starts_.states.rows(); }
  Index values_kept() const override { return model_.geometry.rank() + 1; }

  absl::Status Start(Range members) override {
    ASSIGN_OR_RETURN(
        run_,
        atlas::Run::Start(model_, RowsOf(starts_.states, members), max_norm_));
    return absl::OkStatus();
  }

  absl::Status Advance(Index rows, Index every,
                       const Progress& progress) override {
    const Index members = run_->states().rows();
    rows_ = rows;
    kept_ = {std::vector<Index>(members * rows),
             Matrix(members * rows, model_.geometry.rank())};
    Stage work(progress, "propagating", rows * every);
    for (Index row = 0; row < rows; ++row) {
      for (Index step = 0; step < every; ++step) {
        RETURN_IF_ERROR(work.Advance(1));
        Step();
      }
      for (Index i = 0; i < members; ++i) {
        auto kept = kept_.coordinates.row(i * rows + row);
        kept = run_->states().coordinates.row(i);
        if (run_->diverged_at_step(i).has_value()) kept.setConstant(NAN);
        kept_.charts[i * rows + row] = run_->states().charts[i];
      }
    }
    return absl::OkStatus();
  }

  Matrix States(Range members, Range rows) const override {
    std::vector<Index> wanted;
    atlas::ReducedStates picked;
    for (Index i = members.begin; i < members.end; ++i) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        wanted.push_back(i * rows_ + row);
        picked.charts.push_back(kept_.charts[wanted.back()]);
      }
    }
    picked.coordinates = kept_.coordinates(wanted, Eigen::all);
    Matrix states = model_.geometry.Decode(picked);
    for (Index i = 0; i < states.rows(); ++i) {
      if (std::isnan(picked.coordinates(i, 0))) states.row(i).setConstant(NAN);
    }
    return states;
  }

  void Summarize(v1::PropagateSummary& summary) const override {
    summary.set_diverged_members(diverged_);
    if (first_diverged_) summary.set_diverged_at_step(*first_diverged_);
    summary.set_guarded_count(guarded_);
    if (guarded_ > 0) summary.add_warnings(GuardWarning(guarded_));
    if (starts_.unfamiliar > 0) {
      summary.add_warnings(fmt::format(
          "starts that are unlike the training data: {}", starts_.unfamiliar));
    }
  }

 private:
  void Step() {
    const Index alive = run_->alive();
    run_->Step();
    guarded_ += run_->guarded();
    if (run_->alive() == alive) return;
    diverged_ += alive - run_->alive();
    first_diverged_ =
        std::min(run_->steps(), first_diverged_.value_or(run_->steps()));
  }

  const atlas::Model& model_;
  Starts starts_;
  std::optional<double> max_norm_;
  std::optional<atlas::Run> run_;
  atlas::ReducedStates kept_;  // (members * rows_), member by member.
  Index rows_ = 0;
  Index guarded_ = 0;
  Index diverged_ = 0;
  std::optional<Index> first_diverged_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Forecaster>> StartAtlasForecast(
    const atlas::Model& model, ConstMatrixRef start,
    const RunOptions& options) {
  ASSIGN_OR_RETURN(const bool decode,
                   Choose<bool>("output", options.output,
                                {{"states", true}, {"coordinates", false}}));
  const atlas::ReducedStates reduced = model.geometry.Encode(start);
  const bool unfamiliar = model.FindUnfamiliar(start, reduced)[0];
  ASSIGN_OR_RETURN(atlas::Run run,
                   atlas::Run::Start(model, reduced, options.max_norm));
  return std::make_unique<AtlasForecaster>(model, std::move(run), decode,
                                           unfamiliar);
}

absl::StatusOr<std::unique_ptr<Ensemble>> StartAtlasEnsemble(
    const atlas::Model& model, const std::optional<Snapshots>& data,
    const EnsembleOptions& options) {
  RETURN_IF_ERROR(CheckSteppedEnsemble(data, options));
  const double perturbation = options.perturbation.value_or(kUsualPerturbation);
  if (!(perturbation >= 0 && perturbation <= 100)) {
    return InvalidArgument("perturbation is {}, but must be from 0 to 100",
                           perturbation);
  }
  ASSIGN_OR_RETURN(Starts starts, EncodeStarts(model, *data));
  if (!options.from_each_row) {
    starts.states =
        model.Perturb(starts.states, options.members.value_or(kUsualMembers),
                      perturbation, options.run.seed);
  }
  return std::make_unique<AtlasEnsemble>(model, std::move(starts),
                                         options.run.max_norm);
}

}  // namespace orrery
