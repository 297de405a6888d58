#include "server/families/bounded.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>
#include <vector>

#include "core/linalg/parallel.h"

namespace orrery {
namespace {

// The values that are checked at a time.
constexpr Index kValuesChecked = 1 << 18;

// How many of `states` (rows, N) come before the first that is out of bounds.
Index RowsWithin(const Bound& bound, const Matrix& states) {
  Index row = 0;
  while (row < states.rows() &&
         (states.row(row) - bound.mean).norm() <= bound.max_norm) {
    ++row;
  }
  return row;
}

void KeepFirstRows(Index rows, ForecastBlock& block) {
  block.states->conservativeResize(rows, Eigen::NoChange);
  for (auto& [name, field] : block.fields)
    field.conservativeResize(rows, Eigen::NoChange);
  for (auto& [name, array] : block.arrays) {
    const Index all = std::exchange(array.shape[0], rows);
    std::visit([&](auto& values) { values.resize(values.size() / all * rows); },
               array.values);
  }
}

class BoundedForecaster : public Forecaster {
 public:
  BoundedForecaster(std::unique_ptr<Forecaster> inner, Bound bound)
      : inner_(std::move(inner)), bound_(std::move(bound)) {}

  absl::StatusOr<ForecastBlock> Advance(Index rows, Index every) override {
    ASSIGN_OR_RETURN(ForecastBlock block, inner_->Advance(rows, every));
    if (!block.states) return block;
    const Index within = RowsWithin(bound_, *block.states);
    if (within < block.states->rows()) {
      block.steps = (within + 1) * every - 1;
      KeepFirstRows(within, block);
    }
    return block;
  }

  void Summarize(v1::ForecastSummary& summary) const override {
    inner_->Summarize(summary);
  }

 private:
  std::unique_ptr<Forecaster> inner_;
  Bound bound_;
};

class BoundedEnsemble : public EnsembleWrapper {
 public:
  BoundedEnsemble(std::unique_ptr<Ensemble> inner, Bound bound)
      : EnsembleWrapper(std::move(inner)), bound_(std::move(bound)) {}

  absl::Status Start(Range members) override {
    steps_ = rows_ = 0;
    within_.assign(members.size(), 0);
    return EnsembleWrapper::Start(members);
  }

  absl::Status Advance(Index rows, Index every,
                       const Progress& progress) override {
    RETURN_IF_ERROR(EnsembleWrapper::Advance(rows, every, progress));
    for (Index member = 0; member < std::ssize(within_); ++member) {
      const bool alive = within_[member] == rows_;
      within_[member] = alive ? CountWithin(member, rows) : 0;
      if (!alive || within_[member] == rows) continue;
      ++diverged_;
      first_step_ =
          std::min(first_step_, steps_ + (within_[member] + 1) * every);
    }
    rows_ = rows;
    steps_ += rows * every;
    return absl::OkStatus();
  }

  Matrix States(Range members, Range rows) const override {
    Matrix states = EnsembleWrapper::States(members, rows);
    for (Index i = 0; i < states.rows(); ++i) {
      if (rows.begin + i % rows.size() >=
          within_[members.begin + i / rows.size()]) {
        states.row(i).setConstant(NAN);
      }
    }
    return states;
  }

  void Summarize(v1::PropagateSummary& summary) const override {
    EnsembleWrapper::Summarize(summary);
    if (diverged_ == 0) return;
    // A member that diverged inside is NaN, so it is among these.
    summary.set_diverged_members(diverged_);
    if (!summary.has_diverged_at_step() ||
        first_step_ < summary.diverged_at_step()) {
      summary.set_diverged_at_step(first_step_);
    }
  }

 private:
  Index CountWithin(Index member, Index rows) const {
    const Blocks blocks(rows, kValuesChecked / bound_.mean.size());
    for (Index b = 0; b < blocks.count(); ++b) {
      const Index within = RowsWithin(
          bound_, EnsembleWrapper::States({member, member + 1}, blocks[b]));
      if (within < blocks[b].size()) return blocks[b].begin + within;
    }
    return rows;
  }

  Bound bound_;
  Index steps_ = 0;  // Taken by this group.
  // The rows of the last Advance, and how many of them each member of the group
  // was within bounds for.
  Index rows_ = 0;
  std::vector<Index> within_;
  Index diverged_ = 0;
  Index first_step_ = INT64_MAX;
};

}  // namespace

std::unique_ptr<Forecaster> Bounded(std::unique_ptr<Forecaster> run,
                                    Bound bound) {
  return std::make_unique<BoundedForecaster>(std::move(run), std::move(bound));
}

std::unique_ptr<Ensemble> Bounded(std::unique_ptr<Ensemble> run, Bound bound) {
  return std::make_unique<BoundedEnsemble>(std::move(run), std::move(bound));
}

}  // namespace orrery
