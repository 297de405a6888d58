#include "core/report/sample.h"

#include "core/linalg/decompose.h"
#include "core/report/global_basis.h"
#include "core/report/picture.h"
#include "tests/core/atlas/fitting.h"

namespace orrery::report {
namespace {

// The leading POD modes (rank, N) of all the states, about their mean.
Matrix ExactModes(const Matrix& states, Index rank) {
  const Matrix offsets = states.rowwise() - states.colwise().mean();
  return DecomposeSymmetric(TransposedTimes(offsets, offsets))
      ->vectors.topRows(rank);
}

// Every snapshot is the same wave, moved on. It is computed as it is read.
class EndlessWave : public Source {
 public:
  EndlessWave(Index rows, Index cols) : rows_(rows), cols_(cols) {}
  Index rows() const override { return rows_; }
  Index cols() const override { return cols_; }
  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    for (Index i = 0; i < rows.size(); ++i) {
      double* row = out.row(i).data();
      for (Index j = 0; j < cols.size(); ++j)
        row[j] = static_cast<double>((rows.begin + i + cols.begin + j) & 63);
    }
    return absl::OkStatus();
  }

 private:
  Index rows_;
  Index cols_;
};

TEST(Sample, HasThePodCoordinatesOfItsRows) {
  const Matrix states = Simulated("lorenz63", 1500);
  const Sample sample = *TakeSample(Snapshots(states));
  const Matrix exact = TimesTransposed(
      states.rowwise() - states.colwise().mean(), ExactModes(states, 3));
  EXPECT_TRUE(sample.points.cwiseAbs().isApprox(exact.cwiseAbs(), 1e-9));
  EXPECT_TRUE(sample.frame.shares.isApprox(
      exact.colwise().squaredNorm() / exact.squaredNorm(), 1e-9));
  EXPECT_EQ(sample.piece.states, states(sample.piece.rows, Eigen::all));
}

TEST(Sample, KeepsTheLengthsOfAWideState) {
  const Matrix modes = Random(1).Normal(2, 6000);
  const Matrix states = Times(Spiral(150, 0.3), modes);
  const Sample sample = *TakeSample(Snapshots(states));
  ASSERT_EQ(sample.frame.dimensions(), 2);
  EXPECT_NEAR((sample.points.row(0) - sample.points.row(7)).norm() /
                  (states.row(0) - states.row(7)).norm(),
              1, 0.05);
}

TEST(Sample, IsSmallForAnyLengthAndAnyState) {
  for (const auto& [rows, shape] :
       std::vector<std::pair<Index, std::vector<Index>>>{
           {1'000'000'000, {3}}, {1'000'000, {300}}, {8, {1000, 1000}}}) {
    StateLayout layout;
    layout.shape = shape;
    const Snapshots data = *Snapshots::Create(
        layout, {{std::make_shared<EndlessWave>(rows, layout.size())}});
    size_t values = 0;
    for (const auto& [name, array] : ToArrays(*TakeSample(data)))
      values +=
          std::visit([](const auto& v) { return v.size(); }, array.values);
    EXPECT_LT(values, 75'000);
  }
}

TEST(Sample, SkipsRowsOfAFinelySampledTrajectoryAndStaysInIt) {
  const Snapshots data =
      Trajectories({Spiral(10, 0.5), Spiral(100'000, 1e-3), Spiral(10, 0.5)});
  const Piece piece = TakeSample(data)->piece;
  EXPECT_GE(piece.stride(), 32);
  EXPECT_GE(piece.rows.front(), 10);
  EXPECT_LT(piece.rows.back(), 100'010);
}

TEST(Sample, ComesBackFromItsArraysUnlessTheyAreWrong) {
  const Snapshots data(TravellingPulse(50, 40));
  const NamedArrays arrays = ToArrays(*TakeSample(data));
  EXPECT_EQ(ToArrays(*FromArrays(arrays, data.layout())), arrays);
  for (const auto& [name, array] : arrays) {
    NamedArrays broken = arrays;
    broken[name] = ToArray(std::vector<Index>{-1});
    EXPECT_FALSE(FromArrays(broken, data.layout()).ok()) << name;
  }
  NamedArrays outside = arrays;
  std::get<std::vector<Index>>(outside["sample_probes"].values)[0] = 40;
  EXPECT_FALSE(FromArrays(outside, data.layout()).ok());
}

TEST(GlobalBasis, IsAsGoodAsTheExactOne) {
  const Matrix states = TravellingPulse(600, 64);
  const Matrix offsets = states.rowwise() - states.colwise().mean();
  const Matrix modes = ExactModes(states, 8);
  const double exact =
      (offsets - Times(TimesTransposed(offsets, modes), modes)).norm();
  for (const auto& [charts, overlap] :
       {std::pair{1, 1.0}, {3, 1.0}, {8, 1.0}, {8, 1.3}}) {
    atlas::Options options = atlas::Sized(charts, 8);
    options.overlap = overlap;
    const atlas::Model model =
        atlas::Fit(Snapshots(states), options, {})->model;
    const Matrix rebuilt =
        *ReconstructGlobally(model, ChartOverlaps(model, states),
                             Picture(Snapshots(states).layout()).values);
    EXPECT_NEAR((rebuilt - states).norm() / exact, 1, 0.01) << charts;
  }
}

}  // namespace
}  // namespace orrery::report
