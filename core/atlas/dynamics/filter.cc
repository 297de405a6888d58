#include "core/atlas/dynamics/filter.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "core/data/array_reader.h"
#include "core/flat/operations.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {
namespace {

using Square = Tracker::Square;

constexpr Index kLongestHistory = 10'000;
// A Jacobian is taken over this share of the state's size.
constexpr double kNudge = 1e-7;

class FilteredDynamics : public WrappedDynamics {
 public:
  FilteredDynamics(SharedDynamics inner, Filter filter)
      : WrappedDynamics(std::move(inner)), filter_(std::move(filter)) {}

  const Filter* filter() const override { return &filter_; }

  void Save(Index rank, NamedArrays& arrays) const override {
    WrappedDynamics::Save(rank, arrays);
    arrays["filter_noise"] = ToArray(filter_.noise);
    arrays["filter_process"] = ToArray(Vector{{filter_.process}});
    arrays["filter_history"] = ToArray(std::vector{filter_.history});
  }

 private:
  Filter filter_;
};

// Noise alone is this surprising less than once in a million steps.
double MostSurprise(Index rank) { return 3 * static_cast<double>(rank) + 25; }

// Tracker::Predict. Returns the transposed Jacobian.
flat::Value LowerPrediction(const Dynamics& dynamics, flat::Value estimate) {
  flat::Builder& builder = *estimate.builder;
  const Index r = estimate.size;
  if (r > kMostKalmanRank) {
    dynamics.Lower(0, estimate);
    return builder.Constant(1);
  }
  const flat::Value nudge =
      kNudge * (Norm(estimate) + std::sqrt(dynamics.filter()->noise.trace()));
  const flat::Value units = builder.Constant(Matrix::Identity(r + 1, r));
  const flat::Value near = Zeros(builder, units.size);
  builder.CountDown(
      builder.Constant(static_cast<double>(r)), [&](flat::Value i) {
        const flat::Value one = estimate + nudge * Row(units, i, r);
        dynamics.Lower(0, one);
        near.Push(one);
      });
  estimate.Set(near.From(r * r));
  return Times(builder.Constant(-Vector::Ones(r)), estimate, 1, near) / nudge;
}

}  // namespace

SharedDynamics WithFilter(SharedDynamics dynamics, Filter filter) {
  return std::make_shared<FilteredDynamics>(std::move(dynamics),
                                            std::move(filter));
}

absl::StatusOr<SharedDynamics> LoadFilter(SharedDynamics dynamics,
                                          const NamedArrays& arrays,
                                          Index clusters, Index rank) {
  ArrayReader reader(arrays);
  if (!reader.Has("filter_noise")) return dynamics;
  const Index side = rank <= kMostKalmanRank ? rank : 1;
  Filter filter = {reader.Read("filter_noise", {side, side}),
                   reader.ReadPositive("filter_process"),
                   reader.ReadCount("filter_history", 1, kLongestHistory)};
  RETURN_IF_ERROR(reader.status());
  if (clusters > 1 || rank == 0 || dynamics->delays() > 1 ||
      Square(filter.noise).llt().info() != Eigen::Success) {
    return InvalidArgument(
        "the array 'filter_noise' must be positive definite, in a model of one "
        "chart without delays");
  }
  return WithFilter(std::move(dynamics), std::move(filter));
}

Tracker::Tracker(const Dynamics& dynamics, const Filter& filter,
                 Matrix readings)
    : dynamics_(dynamics),
      filter_(filter),
      estimates_(std::move(readings)),
      surprises_(estimates_.rows(), estimates_.cols()),
      members_(estimates_.rows(),
               {filter.noise,
                Square::Identity(filter.noise.rows(), filter.noise.rows()),
                {},
                {}}) {}

void Tracker::Predict() {
  const Index count = estimates_.rows();
  const Index r = estimates_.cols();
  predictions_ = estimates_;
  if (r > kMostKalmanRank) {
    dynamics_.Step(0, predictions_, workspace_);
    return;
  }
  // Each member is followed by r neighbours, one along each coordinate.
  const Eigen::VectorXd nudges = kNudge * (estimates_.rowwise().norm().array() +
                                           std::sqrt(filter_.noise.trace()));
  Matrix near(count * (r + 1), r);
  for (Index i = 0; i < count; ++i) {
    near.middleRows(i * (r + 1), r + 1).rowwise() = estimates_.row(i);
    near.middleRows(i * (r + 1) + 1, r).diagonal().array() += nudges[i];
  }
  dynamics_.Step(0, near, workspace_);
  for (Index i = 0; i < count; ++i) {
    predictions_.row(i) = near.row(i * (r + 1));
    members_[i].jacobian =
        (near.middleRows(i * (r + 1) + 1, r).rowwise() - predictions_.row(i))
            .transpose() /
        nudges[i];
  }
}

void Tracker::Follow(const Matrix& readings, bool restart) {
  Predict();
  const Square noise = filter_.noise;
  const Index side = noise.rows();
  const auto r = static_cast<double>(readings.cols());
  const Matrix errors = readings - predictions_;
  for (Index i = 0; i < errors.rows(); ++i) {
    auto& [covariance, jacobian, whitening, kept] = members_[i];
    const Square moved = jacobian.lazyProduct(covariance);
    const Eigen::LLT<Square> expected(moved.lazyProduct(jacobian.transpose()) +
                                      (1 + filter_.process) * noise);
    whitening.setIdentity(side, side);
    for (Index j = 0; j < side; ++j) {
      for (Index l = 0; l < j; ++l)
        whitening.row(j) -= expected.matrixLLT()(j, l) * whitening.row(l);
      whitening.row(j) /= expected.matrixLLT()(j, j);
    }
    log_volume_ -= 2 * r * whitening.diagonal().array().log().mean();
    const Square whitened_noise = whitening.lazyProduct(noise);
    kept = whitened_noise.transpose().lazyProduct(whitening);
    covariance = noise - whitened_noise.transpose().lazyProduct(whitened_noise);
    if (side == 1) {
      surprises_.row(i) = whitening(0) * errors.row(i);
      estimates_.row(i) = readings.row(i) - kept(0) * errors.row(i);
    } else {
      surprises_.row(i) = errors.row(i).lazyProduct(whitening.transpose());
      estimates_.row(i) =
          readings.row(i) - errors.row(i).lazyProduct(kept.transpose());
    }
    if (restart &&
        !(surprises_.row(i).squaredNorm() < MostSurprise(errors.cols()))) {
      estimates_.row(i) = readings.row(i);
      covariance = noise;
    }
  }
}

Matrix EstimateStarts(const Dynamics& dynamics, const Matrix& readings,
                      Index count, Index history) {
  const Filter& filter = *dynamics.filter();
  Matrix starts(count, readings.cols());
  const Index first = readings.rows() - count;
  // The rows that have less than a history all begin at row 0.
  const Index early = std::min(history, readings.rows());
  Tracker opening(dynamics, filter, readings.topRows(1));
  for (Index row = 0; first < early && row < early; ++row) {
    if (row > 0) opening.Follow(readings.row(row), /*restart=*/true);
    if (row >= first) starts.row(row - first) = opening.estimates();
  }
  const Blocks groups({std::max(first, early), readings.rows()}, 24);
  ParallelFor(groups.count(), [&](Index g) {
    const Range rows = groups[g];
    const auto earlier = [&](Index lag) {
      return Matrix(readings.middleRows(rows.begin - lag, rows.size()));
    };
    Tracker tracker(dynamics, filter, earlier(history - 1));
    for (Index lag = history - 2; lag >= 0; --lag)
      tracker.Follow(earlier(lag), /*restart=*/true);
    starts.middleRows(rows.begin - first, rows.size()) = tracker.estimates();
  });
  return starts;
}

flat::Value LowerStart(const Dynamics& dynamics, flat::Value rows,
                       absl::FunctionRef<flat::Value(flat::Value)> reading) {
  using flat::Value;
  flat::Builder& builder = *rows.builder;
  const Filter& filter = *dynamics.filter();
  const Index side = filter.noise.rows();
  const Value noise = builder.Constant(filter.noise);
  const Value estimate = Copy(reading(rows - 1));
  const Value covariance = Copy(noise);
  builder.CountDown(rows - 2, [&](Value ago) {
    const Value slopes = LowerPrediction(dynamics, estimate);
    const Value expected =
        Times(Times(Transposed(slopes, side), covariance, side), slopes, side,
              (1 + filter.process) * noise);
    const Value next = reading(ago);
    const Value error = next - estimate;
    const Value weighted = Solve(expected, error, side);
    estimate.Set(next);
    covariance.Set(noise);
    builder.If(
        Less(Dot(error, weighted), builder.Constant(MostSurprise(next.size))),
        [&] {
          estimate.Set(next - Times(noise, weighted, side));
          covariance.Set(noise -
                         Times(noise, Solve(expected, noise, side), side));
        });
  });
  return estimate;
}

}  // namespace orrery::atlas
