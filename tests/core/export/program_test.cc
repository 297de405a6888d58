// The runtime beside the fast kernels, under the sanitizers too.
// tests/python/test_export.py goes through every kind of model.

#include "core/export/program.h"

#include <Eigen/Cholesky>

#include "core/base/random.h"
#include "core/data/forcing.h"
#include "core/export/derivatives.h"
#include "core/families/families.h"
#include "core/flat/operations.h"
#include "tests/support/status_matchers.h"

namespace orrery {
namespace {

TEST(FlatProgram, SolvesAsCholeskyDoes) {
  for (const Index n : {1, 2, 5, 9}) {
    const Matrix root = Random(n).Normal(n + 3, n);
    const Matrix a = 1e6 * root.transpose() * root;
    const Matrix b = Random(0).Normal(n, 3);
    flat::Builder builder;
    const flat::Value x = builder.Variable(b.size());
    builder.Section(kOrreryResetAt, [&] {
      x.Set(Solve(builder.Constant(a), builder.Constant(b), n));
    });
    ASSERT_OK_AND_ASSIGN(const flat::Program program,
                         std::move(builder).Finish());
    const OrreryProgram view = program.view();
    Vector run(program[kOrreryMemory]);
    OrreryReset(&view, run.data());
    EXPECT_TRUE(
        Matrix::Map(run.data(), n, 3).isApprox(a.llt().solve(b), 1e-11));
  }
}

TEST(FlatProgram, IsRefusedWhenTooLarge) {
  flat::Builder builder;
  builder.Section(kOrreryResetAt, [&] { Zeros(builder, Index{1} << 31); });
  EXPECT_THAT(std::move(builder).Finish(), IsRejected("more than 1024 MB"));
}

// A damped pendulum under a random torque: the angle, the speed and the torque.
Matrix SwungPendulum() {
  Matrix rows = 0.5 * Random(1).Normal(400, 3);
  for (Index j = 1; j < rows.rows(); ++j) {
    rows(j, 1) =
        0.95 * rows(j - 1, 1) + 0.2 * (rows(j, 2) - std::sin(rows(j - 1, 0)));
    rows(j, 0) = rows(j - 1, 0) + 0.2 * rows(j, 1);
  }
  return rows + 0.01 * Random(2).Normal(400, 3);
}

// Its program forecasts as it does, and both kinds of derivative are those of
// its forecasts.
template <typename Options>
void ExpectProgramAgrees(const Snapshots& data, const Options& options) {
  constexpr Index kSteps = 6;
  ASSERT_OK_AND_ASSIGN(auto fitted,
                       FitModel({data}, options, {Scaling::kStandard}));
  ASSERT_OK_AND_ASSIGN(const Model model,
                       LoadModel(ToArrays(std::move(fitted))));
  ASSERT_OK_AND_ASSIGN(const flat::Program program, LowerModel(model));
  const Index rows = model.signature().history;
  const Index m = program[kOrreryInputs];
  const auto draw = [&](uint64_t seed) {
    return Causes{Random(seed).Normal(rows, data.cols()),
                  Random(seed + 1).Normal(rows, m),
                  Random(seed + 2).Normal(kSteps, m),
                  {}};
  };
  ForecastPath path = {draw(3)};
  path.causes.states = *data.Read({300 - rows, 300});
  const Causes change = draw(6);
  const auto forecast = [&](double size) {
    Snapshots history(Matrix(path.causes.states + size * change.states));
    RunOptions run;
    if (m > 0) {
      history = *WithInputs(history, Snapshots(Matrix(path.causes.inputs +
                                                      size * change.inputs)));
      run.future_inputs = {{MakeSource(
          Matrix(path.causes.future_inputs + size * change.future_inputs))}};
    }
    return *Forecast(model, history, kSteps, run);
  };

  const OrreryProgram view = program.view();
  Vector run(program[kOrreryMemory]);
  ASSERT_EQ(OrreryStart(&view, run.data(), path.causes.states.data(),
                        path.causes.inputs.data(), static_cast<int>(rows),
                        nullptr, 0),
            kOrreryOk);
  const Matrix expected = forecast(0);
  for (Index j = 0; j < kSteps; ++j) {
    ASSERT_EQ(
        OrreryStep(&view, run.data(), path.causes.future_inputs.data() + j * m),
        kOrreryOk);
    EXPECT_TRUE(Vector::Map(OrreryRead(&view, run.data()), data.cols())
                    .isApprox(expected.row(j), 1e-10));
  }

  ASSERT_OK_AND_ASSIGN(const Matrix pushed,
                       ApplyJacobian(program, path, change));
  EXPECT_TRUE(pushed.isApprox((forecast(1e-6) - forecast(-1e-6)) / 2e-6, 1e-6));
  const Matrix weights = Random(9).Normal(kSteps, data.cols());
  ASSERT_OK_AND_ASSIGN(const Causes slopes, Gradient(program, path, weights));
  EXPECT_NEAR(slopes.states.cwiseProduct(change.states).sum() +
                  slopes.inputs.cwiseProduct(change.inputs).sum() +
                  slopes.future_inputs.cwiseProduct(change.future_inputs).sum(),
              weights.cwiseProduct(pushed).sum(), 1e-9 * pushed.norm());
  EXPECT_THAT(Gradient(program, path, weights.topRows(2)),
              IsRejected("has 2 rows"));
}

TEST(ExportedProgram, OfChartsWithDelays) {
  atlas::Options options;
  options.clusters = 3;
  options.rank = options.delays = 2;
  options.degree = 2;
  ExpectProgramAgrees(Snapshots(SwungPendulum()), options);
}

TEST(ExportedProgram, OfADictionary) {
  koopman::Options options;
  options.features = {FeatureKind::kRbf, 12};
  options.rank = 4;
  options.delays = 2;
  ExpectProgramAgrees(Snapshots(SwungPendulum()), options);
}

TEST(ExportedProgram, OfAPlantWithALatentState) {
  const Matrix rows = SwungPendulum();
  driven::Options options;
  options.latent = 1;
  ExpectProgramAgrees(*WithInputs(Snapshots(Matrix(rows.leftCols(1))),
                                  Snapshots(Matrix(rows.rightCols(1)))),
                      options);
}

}  // namespace
}  // namespace orrery
