// Fits of systems with inputs and parameters whose equations are known.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numbers>

#include "core/data/forcing.h"
#include "core/data/select.h"
#include "core/evaluate/split.h"
#include "core/families/families.h"
#include "core/linalg/parallel.h"
#include "core/model/run.h"
#include "tests/support/recordings.h"
#include "tests/support/status_matchers.h"

namespace orrery::driven {
namespace {

using testing::HasSubstr;

// y[j] = 1.5 y[j - 1] - 0.7 y[j - 2] + 0.5 u[j - 1 - dead], from rest.
Matrix Resonate(const Matrix& inputs, Index dead = 0) {
  Matrix outputs = Matrix::Zero(inputs.rows(), 1);
  for (Index j = 2 + dead; j < inputs.rows(); ++j)
    outputs(j) = 1.5 * outputs(j - 1) - 0.7 * outputs(j - 2) +
                 0.5 * inputs(j - 1 - dead);
  return outputs;
}

Snapshots Driven(const Matrix& outputs, const Matrix& inputs) {
  return *WithInputs(Snapshots(outputs), Snapshots(inputs));
}

// The RMS error of a free run from row 49, over that of the truth.
double RunError(const Model& model, const Matrix& outputs,
                const Matrix& inputs) {
  const Index steps = outputs.rows() - 50;
  const auto run = Forecast(
      Borrow(model), SelectRanges(Driven(outputs, inputs), {{0, 50}}), steps,
      {.future_inputs = {{MakeSource(inputs.bottomRows(steps))}}});
  if (!run.ok() || run->rows() < steps) return HUGE_VAL;
  return (*run - outputs.bottomRows(steps)).norm() / outputs.norm();
}

TEST(DrivenFit, ALinearPlantWithDeadTimeIsExactAndHasItsFrequencyResponse) {
  constexpr Index kDead = 12;
  const Matrix inputs = 3 * Random(1).Normal(400, 1).array() + 10;
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Driven(Resonate(inputs, kDead).bottomRows(380),
                                  inputs.bottomRows(380)),
                           {.linear = true}));
  const Matrix other = Random(2).Normal(300, 1);
  EXPECT_LT(RunError(fitted.model, Resonate(other, kDead), other), 1e-9);
  EXPECT_NEAR(fitted.summary.dead_times.at(0), kDead, 1);
  const Eigen::ArrayXd frequencies = Eigen::ArrayXd::LinSpaced(5, 0.01, 0.4);
  const auto responses =
      FrequencyResponse(ToStateSpace(fitted.model), frequencies);
  for (Index k = 0; k < frequencies.size(); ++k) {
    const Complex back =
        std::polar(1.0, -2 * std::numbers::pi * frequencies[k]);
    const Complex truth = 0.5 * std::pow(back, 1 + kDead) /
                          (1.0 - 1.5 * back + 0.7 * back * back);
    EXPECT_LT(std::abs(responses[k](0, 0) - truth), 1e-8);
  }
}

TEST(DrivenFit, TheSimulationErrorRemovesTheBiasThatNoiseGivesARegression) {
  const Matrix inputs = Random(1).Normal(600, 1);
  const Snapshots data =
      Driven(Resonate(inputs) + 0.3 * Random(2).Normal(600, 1), inputs);
  ASSERT_OK_AND_ASSIGN(
      const Fitted plain,
      Fit(data, {.linear = true, .delays = 2, .linear_penalty = 0}));
  ASSERT_OK_AND_ASSIGN(const Fitted latent,
                       Fit(data, {.linear = true, .latent = 2}));
  const Matrix other = Random(3).Normal(300, 1);
  EXPECT_GT(RunError(plain.model, Resonate(other), other), 0.2);
  EXPECT_LT(RunError(latent.model, Resonate(other), other), 0.04);
}

TEST(DrivenFit, UnitsLearnAHiddenSaturationAlikeOnAnyNumberOfThreads) {
  const auto respond = [](const Matrix& inputs) -> Matrix {
    return (0.5 * Resonate(inputs)).array().tanh();
  };
  const Matrix inputs = Random(1).Normal(400, 1);
  const Options options = {.latent = 2, .units = 2, .effort = 0.002};
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Driven(respond(inputs), inputs), options));
  const Matrix other = Random(3).Normal(300, 1);
  EXPECT_LT(RunError(fitted.model, respond(other), other), 0.01);
  const SerialScope serial;
  ASSERT_OK_AND_ASSIGN(const Fitted again,
                       Fit(Driven(respond(inputs), inputs), options));
  EXPECT_EQ(ToArrays(again.model), ToArrays(fitted.model));
}

TEST(DrivenFit, ItsArraysAreCheckedAsTheyLoad) {
  const Matrix inputs = Random(1).Normal(200, 1);
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Driven(Resonate(inputs), inputs),
                           {.latent = 2, .units = 1, .effort = 0.001}));
  const NamedArrays arrays = ToArrays(fitted.model);
  ASSERT_OK_AND_ASSIGN(const Model loaded, FromArrays(arrays));
  EXPECT_EQ(ToArrays(loaded), arrays);
  for (const auto& [name, array] : arrays) {
    NamedArrays damaged = arrays;
    damaged[name] = ToArray(Matrix(Matrix::Ones(7, 40)));
    EXPECT_FALSE(FromArrays(damaged).ok()) << name;
  }
  NamedArrays damaged = arrays;
  std::get<std::vector<Index>>(damaged["map_products"].values).back() = 1000;
  EXPECT_THAT(FromArrays(damaged), IsRejected("map_products"));
}

TEST(DrivenFit, WarnsOfInputsThatAreTooDull) {
  const Matrix rich = Random(1).Normal(300, 1);
  Matrix inputs(300, 4);
  inputs << rich, Spiral(300, 0.3).col(0), Matrix::Ones(300, 1), 2 * rich;
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Driven(Resonate(rich), inputs),
                                                {.linear = true, .delays = 2}));
  EXPECT_THAT(fitted.summary.warnings,
              testing::ElementsAre(HasSubstr("'input[1]' has no more than two"),
                                   HasSubstr("'input[2]' is constant"),
                                   HasSubstr("'input[3]' follows from")));
}

TEST(DrivenFit, WholeInnerSettingsOfTheParametersAreHeldOut) {
  const std::vector<Matrix> runs(5, Spiral(100, 0.1));
  ASSERT_OK_AND_ASSIGN(const Snapshots data,
                       WithParameters(Trajectories(runs), {"p"},
                                      Matrix{{3}, {1}, {2}, {4}, {2}}));
  EXPECT_THAT(PlanHoldOut(data).value_or(HoldOut()).stretches,
              testing::ElementsAre(Range{200, 300}, Range{400, 500}));
}

TEST(DrivenFit, AnEquationIsFoundAtAnUnseenParameter) {
  const auto lorenz = [](double rho) {
    return Simulated("lorenz63", 500,
                     *ParseSettings({fmt::format("rho={}", rho)}));
  };
  ASSERT_OK_AND_ASSIGN(
      const Snapshots data,
      WithParameters(Trajectories({lorenz(26), lorenz(30), lorenz(42)}),
                     {"rho"}, Matrix{{26}, {30}, {42}}));
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(data, {.form = Form::kContinuous, .degree = 2}));
  const Matrix truth = lorenz(35);
  const Snapshots start(Matrix(truth.topRows(1)));
  ASSERT_OK_AND_ASSIGN(const Matrix run,
                       Forecast(Borrow(fitted.model), start, 200,
                                {.parameters = Vector{{35.0}}}));
  EXPECT_LT((run - truth.middleRows(1, 200)).cwiseAbs().maxCoeff(), 0.01);
  EXPECT_THAT(Forecast(Borrow(fitted.model), start, 1),
              IsRejected("`parameter` for rho"));
}

TEST(DrivenFit, TheOtherFamiliesFitsDoNotPassOverInputs) {
  const Matrix inputs = Random(1).Normal(100, 1);
  EXPECT_THAT(FitModel({Driven(Resonate(inputs), inputs)}, koopman::Options()),
              IsRejected("ToDriven"));
}

}  // namespace
}  // namespace orrery::driven
