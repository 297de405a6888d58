// Each form of learned dynamics, on systems whose future is known.

#include <cmath>
#include <complex>
#include <functional>
#include <numbers>

#include "core/atlas/dynamics/filter.h"
#include "core/atlas/dynamics/polynomial.h"
#include "core/linalg/decompose.h"
#include "core/linalg/parallel.h"
#include "tests/core/atlas/fitting.h"

namespace orrery::atlas {
namespace {

using Rate = std::function<Vector(const Vector&)>;

// By the classical Runge-Kutta method, with ten steps from row to row.
Matrix Integrated(const Rate& rate, Vector x, Index rows, double dt) {
  Matrix all(rows, x.size());
  for (Index step = 0; step < 10 * rows; ++step) {
    if (step % 10 == 0) all.row(step / 10) = x;
    const Vector a = dt / 10 * rate(x);
    const Vector b = dt / 10 * rate(x + a / 2);
    const Vector c = dt / 10 * rate(x + b / 2);
    x += (a + 2 * b + 2 * c + dt / 10 * rate(x + c)) / 6;
  }
  return all;
}

Matrix Lorenz96(Index rows, Index size) {
  const Rate rate = [size](const Vector& x) {
    Vector slope(size);
    for (Index i = 0; i < size; ++i) {
      slope[i] = (x[(i + 1) % size] - x[(i + size - 2) % size]) *
                     x[(i + size - 1) % size] -
                 x[i] + 8;
    }
    return slope;
  };
  return Integrated(rate, Random(3).Normal(1, size), rows + 200, 0.02)
      .bottomRows(rows);
}

Snapshots Shaped(const Matrix& values, std::vector<Index> shape) {
  StateLayout layout;
  layout.shape = std::move(shape);
  return *Snapshots::Create(layout, {{MakeSource(values)}});
}

Options OfForm(Form form, double effort = 0.1) {
  Options options;
  options.form = form;
  options.effort = effort;
  return options;
}

// Of the stored model's forecast of the rows after the first `known`, over
// their spread. It starts from what was `seen` of those.
double ErrorAfter(const Model& model, const Matrix& seen, const Matrix& truth,
                  Index known) {
  const Matrix later = truth.bottomRows(truth.rows() - known);
  const Matrix forecast =
      Forecast(*FromArrays(ToArrays(model)), seen.topRows(known), later.rows());
  if (forecast.rows() < later.rows()) return HUGE_VAL;
  return (forecast - later).norm() /
         (later.rowwise() - truth.colwise().mean()).norm();
}

const Setting& Chosen(const Fitted& fitted) {
  return fitted.summary.selection.value().chosen.setting;
}

TEST(Forms, AHighDegreeFollowsLorenzForTenLyapunovTimes) {
  const Matrix x = Simulated("lorenz63", 2660);
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(x.topRows(2000)),
                                                OfForm(Form::kPolynomial)));
  EXPECT_GT(Chosen(fitted).degree, 4);
  EXPECT_LT(ErrorAfter(fitted.model, x, x, 2000), 0.01);
}

TEST(Forms, AHighDegreeGetsTheRankThatTheRowsCanDetermine) {
  Options options;
  options.degree = 6;
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(Random(8).Normal(150, 30)), options));
  EXPECT_EQ(Chosen(fitted).degree, 6);
  EXPECT_LE(fitted.summary.rank, 3);
}

TEST(Forms, TanhUnitsLearnAMapThatIsNoPolynomial) {
  Matrix x = Matrix::Constant(810, 1, 0.3);
  for (Index i = 1; i < x.rows(); ++i)
    x(i) = std::exp(-6.2 * x(i - 1) * x(i - 1)) - 0.5;
  Options options;
  options.units = 60;
  options.delays = options.clusters = 1;
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(x.topRows(800)), options));
  EXPECT_EQ(Chosen(fitted).units, 60);
  EXPECT_LT(ErrorAfter(fitted.model, x, x, 800), 1e-5);
}

TEST(Forms, DelaysStandInForWhatIsNotMeasured) {
  const Matrix x =
      Spiral(700, 0.17).leftCols(1) + Spiral(700, 0.41).leftCols(1);
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(x.topRows(500)), OfForm(Form::kAny)));
  EXPECT_GE(Chosen(fitted).delays, 4);
  EXPECT_LT(ErrorAfter(fitted.model, x, x, 500), 1e-7);
  EXPECT_THAT(
      orrery::Forecast(Runnable(fitted.model), Snapshots(x.topRows(2)), 1),
      IsRejected("consecutive snapshots"));
}

TEST(Forms, DelaysCrossFromChartToChart) {
  const Matrix x = Spiral(700, 0.17) + Spiral(700, 0.41);
  Options options = Sized(3, 2, DynamicsKind::kLearned);
  options.degree = 1;
  options.delays = 2;
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(x.topRows(500)), options));
  EXPECT_LT(ErrorAfter(fitted.model, x, x, 500), 1e-7);
}

TEST(Forms, AChartWithoutModesStaysPut) {
  Matrix x = Matrix::Constant(260, 2, 50);
  x.topRows(200) = Spiral(200, 0.17);
  for (const Form form : {Form::kTanh, Form::kContinuous}) {
    Options options = OfForm(form, 0.001);
    options.clusters = 2;
    ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(x), options));
    EXPECT_LT(ErrorAfter(fitted.model, x, x, 250), 1e-12);
  }
}

TEST(Forms, ContinuousTimeFindsAQuadraticEquationInAnyAxes) {
  Matrix turn = Random(4).Normal(14, 14);
  OrthonormalizeRows(turn);
  const Matrix x = Times(Lorenz96(1050, 14), turn);
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(x.topRows(1000)), OfForm(Form::kAny)));
  EXPECT_EQ(fitted.model.dynamics->tag(), "continuous");
  EXPECT_LT(ErrorAfter(fitted.model, x, x, 1000), 1e-3);
}

TEST(Forms, TriadsLearnALatticeFromFewRows) {
  const Matrix x = Lorenz96(200, 14);
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(x.topRows(150)), {}));
  EXPECT_EQ(fitted.model.dynamics->tag(), "triads");
  EXPECT_LT(ErrorAfter(fitted.model, x, x, 150), 1e-3);
  EXPECT_LT(ProjectionError(fitted.model.geometry, x), 1e-20);
}

TEST(Forms, SmoothCoefficientsFindBurgersEquation) {
  // Cole and Hopf's solution with a viscosity of 0.1, carried along at 0.5.
  Matrix u(90, 64);
  for (Index i = 0; i < u.size(); ++i) {
    const Index row = i / 64;
    const double t = 0.05 * static_cast<double>(row);
    const double x =
        std::numbers::pi * static_cast<double>(i % 64) / 32 - 0.5 * t;
    const double height = 0.8 * std::exp(-0.1 * t);
    u(i) = 0.5 + 0.2 * height * std::sin(x) / (1 + height * std::cos(x));
  }
  ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(u.topRows(40)), {}));
  EXPECT_EQ(fitted.model.dynamics->tag(), "smooth");
  EXPECT_LT(ErrorAfter(fitted.model, u, u, 40), 1e-6);
}

TEST(Forms, SmoothCoefficientsCoupleVariablesInThreeDimensions) {
  // u_t = v_x + 0.02 ∇²u + 0.5 u_z and v_t = u_x + 0.02 ∇²v + 0.5 v_z, with the
  // two variables on the last axis.
  Matrix q = Matrix::Zero(60, Index{6} * 5 * 8 * 2);
  Random random(5);
  for (int wave = 0; wave < 24; ++wave) {
    const Eigen::Array3d k = {static_cast<double>(random.Below(5) - 2),
                              static_cast<double>(random.Below(5) - 2),
                              static_cast<double>(random.Below(7) - 3)};
    const double sense = wave % 2 == 0 ? 1 : -1;
    const std::complex<double> rate(-0.02 * k.square().sum(),
                                    sense * k[0] + 0.5 * k[2]);
    const std::complex<double> start = std::polar(1.0, 6 * random.Uniform());
    for (Index i = 0; i < q.size(); ++i) {
      const Eigen::Array3d x =
          Eigen::Array<Index, 3, 1>{i / 80 % 6, i / 16 % 5, i / 2 % 8}
              .cast<double>() /
          Eigen::Array3d{6, 5, 8};
      const Index row = i / q.cols();
      q(i) += (i % 2 == 0 ? 1 : sense) *
              (start * std::exp(rate * 0.05 * static_cast<double>(row)) *
               std::polar(1.0, 2 * std::numbers::pi * (k * x).sum()))
                  .real();
    }
  }
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Shaped(q.topRows(40), {6, 5, 8, 2}), {}));
  EXPECT_THAT(Chosen(fitted).periodic_axes, testing::ElementsAre(0, 1, 2));
  EXPECT_LT(ErrorAfter(fitted.model, q, q, 40), 1e-6);
}

TEST(Forms, OnlyOneAxisOfAChannelIsPeriodic) {
  // Six rings side by side, each a multiple of one lattice.
  const Matrix ring = Lorenz96(200, 12);
  Matrix q(200, 72);
  for (Index y = 0; y < 6; ++y)
    q.middleCols(12 * y, 12) = std::pow(1.5, y) * ring;
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Shaped(q.topRows(150), {6, 12}), {}));
  EXPECT_THAT(Chosen(fitted).periodic_axes, testing::ElementsAre(1));
  EXPECT_EQ(fitted.summary.rank, 12);
  EXPECT_LT(ErrorAfter(fitted.model, q, q, 150), 1e-3);
}

TEST(Forms, AFilterBeatsTheNoiseOfItsData) {
  const Matrix x = Simulated("lorenz63", 2030);
  const Matrix noisy = x + 0.4 * Random(6).Normal(x.rows(), 3);
  Options options = OfForm(Form::kContinuous);
  options.degree = 2;
  ASSERT_OK_AND_ASSIGN(const Fitted fitted,
                       Fit(Snapshots(noisy.topRows(2000)), options));
  EXPECT_TRUE(Chosen(fitted).denoise);
  double squares = 0;
  for (Index known = 200; known <= 2000; known += 200)
    squares += std::pow(
        ErrorAfter(fitted.model, noisy, x.topRows(known + 10), known), 2);
  // The noise is 0.047 of the spread.
  EXPECT_LT(std::sqrt(squares / 10), 0.02);
}

TEST(Filter, IsKalmansOnARandomWalk) {
  // With a process of 1/2 the variances go 1, 3/5, 11/21, and so do the gains.
  const SharedDynamics still = WithFilter(
      MakePolynomialDynamics({Matrix::Zero(2, 1)}, 1), {Matrix{{1}}, 0.5, 3});
  const Matrix readings{{0}, {1}, {2}, {1}, {100}};
  const Matrix starts = EstimateStarts(*still, readings, 5, 3);
  EXPECT_NEAR(starts(1), 0.6, 1e-6);
  EXPECT_NEAR(starts(2), 0.6 + 1.4 * 11 / 21, 1e-6);
  // A start reads only its own history, and a jump starts the filter again.
  EXPECT_NEAR(starts(3), 1.6 - 0.6 * 11 / 21, 1e-6);
  EXPECT_EQ(starts(4), 100);
}

TEST(Forms, DependOnNeitherUnitsNorThreads) {
  const Matrix x = Simulated("lorenz63", 620) + 0.1 * Random(7).Normal(620, 3);
  const auto forecast = [&](double unit) {
    const Matrix scaled = unit * x.topRows(600);
    return Matrix(
        Forecast(Fit(Snapshots(scaled), OfForm(Form::kAny, 0.3))->model, scaled,
                 20) /
        unit);
  };
  const Matrix usual = forecast(1);
  EXPECT_TRUE(forecast(1e-40).isApprox(usual, 1e-3));
  const SerialScope serial;
  EXPECT_EQ(forecast(1), usual);
}

TEST(Forms, TheirArraysAreCheckedBeforeUse) {
  const Matrix x = Lorenz96(120, 6);
  for (const Form form :
       {Form::kTanh, Form::kContinuous, Form::kTriads, Form::kSmooth}) {
    Options options = OfForm(form, 0.001);
    options.denoise = form == Form::kTriads;
    ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(x), options));
    const NamedArrays whole = ToArrays(fitted.model);
    EXPECT_TRUE(ToArrays(*FromArrays(whole)) == whole);
    for (const auto& [name, array] : whole) {
      NamedArrays changed = whole;
      changed[name].shape.push_back(1);
      EXPECT_THAT(FromArrays(changed), IsRejected("'" + name + "'"));
      changed = whole;
      auto* integers = std::get_if<std::vector<Index>>(&changed[name].values);
      if (integers == nullptr) continue;
      std::ranges::fill(*integers, Index{1} << 62);
      EXPECT_THAT(FromArrays(changed), IsRejected("'" + name + "'"));
    }
  }
}

TEST(Forms, OptionsThatClashAreNamed) {
  const Snapshots data(Lorenz96(60, 6));
  const auto fit = [&](Form form, const std::function<void(Options&)>& change) {
    Options options = OfForm(form);
    change(options);
    return Fit(data, options);
  };
  EXPECT_THAT(fit(Form::kTriads, [](Options& o) { o.clusters = 2; }),
              IsRejected("one flat chart"));
  EXPECT_THAT(fit(Form::kAny, [](Options& o) { o.periodic_axes = {1}; }),
              IsRejected("a periodic axis is 1"));
  EXPECT_THAT(fit(Form::kContinuous, [](Options& o) { o.delays = 3; }),
              IsRejected("`delays` cannot"));
  EXPECT_THAT(fit(Form::kTanh, [](Options& o) { o.degree = 3; }),
              IsRejected("takes no `degree`"));
  EXPECT_THAT(fit(Form::kAny, [](Options& o) { o.delays = 100; }),
              IsRejected("longer trajectories"));
  EXPECT_THAT(fit(Form::kAny,
                  [](Options& o) {
                    o.degree = 16;
                    o.rank = 6;
                  }),
              IsRejected("monomials"));
}

}  // namespace
}  // namespace orrery::atlas
