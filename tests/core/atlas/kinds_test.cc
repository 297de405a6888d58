// A new kind of dynamics takes one file, such as this, and a line in the table.

#include "core/atlas/dynamics/kinds.h"

#include <cmath>

#include "absl/cleanup/cleanup.h"
#include "core/atlas/dynamics/chart_pairs.h"
#include "core/linalg/decompose.h"
#include "tests/core/atlas/fitting.h"

namespace orrery::atlas {
namespace {

// a' = c₀ + c₁ a + c₂ |a - kink|, in one chart of rank 1.
class KinkedDynamics : public Dynamics {
 public:
  explicit KinkedDynamics(Vector values) : values_(std::move(values)) {}

  static Matrix Terms(const Matrix& a, double kink) {
    Matrix terms(a.rows(), 3);
    terms << Matrix::Ones(a.rows(), 1), a, (a.array() - kink).abs().matrix();
    return terms;
  }

  static absl::StatusOr<SharedDynamics> Load(const NamedArrays& arrays,
                                             const Geometry& /*geometry*/) {
    ASSIGN_OR_RETURN(const auto array, FindArray<double>(arrays, "kink", {4}));
    return std::make_shared<KinkedDynamics>(
        Vector::Map(array.values.data(), 4));
  }

  Index Step(Index /*k*/, Matrix& a, Workspace& /*workspace*/) const override {
    a = TimesTransposed(Terms(a, values_[3]), values_.head(3));
    return 0;
  }
  std::string_view tag() const override { return "kinked"; }
  void Save(Index /*rank*/, NamedArrays& arrays) const override {
    arrays["kink"] = ToArray(values_);
  }

 private:
  Vector values_;
};

class KinkLearner : public DynamicsLearner {
 public:
  bool plain() const override { return true; }
  std::vector<Candidate> Propose(
      const Situation& /*situation*/) const override {
    return {{this, "kinked"}};
  }
  Needs NeedsOf(const Setting& setting,
                const Texture& /*texture*/) const override {
    return Needs::OfRegression(setting, 3);
  }
  absl::StatusOr<Solver> Fit(const ChartPairs& pairs,
                             const Setting& /*setting*/,
                             const Progress& /*progress*/) const override {
    const Matrix from = pairs.Inputs(0);
    const Matrix to = pairs.Outputs(0);
    // The kink leads to one end of the outputs' range.
    Index ends[2];
    to.col(0).minCoeff(&ends[0]);
    to.col(0).maxCoeff(&ends[1]);
    const double kink = from(
        ends[std::abs(from(ends[0], 0)) < std::abs(from(ends[1], 0)) ? 0 : 1],
        0);
    const Matrix terms = KinkedDynamics::Terms(from, kink);
    Vector values(4);
    values << SolvePositiveDefinite(TransposedTimes(terms, terms),
                                    TransposedTimes(terms, to))
                  .value()
                  .transpose(),
        kink;
    return Solver{[values](const Setting&) {
      return std::make_shared<KinkedDynamics>(values);
    }};
  }
};

TEST(DynamicsKinds, TheSearchTriesANewOneAndItsModelIsStored) {
  const auto tent = [](double x) { return 1 - 1.8 * std::abs(x); };
  Matrix x = Matrix::Constant(3000, 1, 0.3);
  for (Index i = 1; i < x.rows(); ++i) x(i) = tent(x(i - 1));
  NamedArrays arrays;
  {
    const KinkLearner learner;
    DynamicsKinds().push_back({"kinked", KinkedDynamics::Load, &learner});
    const absl::Cleanup remove = [] { DynamicsKinds().pop_back(); };

    Options options = Sized(1, 1, DynamicsKind::kLearned);
    options.degree = 2;
    ASSERT_OK_AND_ASSIGN(const Fitted fitted, Fit(Snapshots(x), options));
    std::vector<std::string_view> tried;
    for (const Trial& trial : fitted.summary.selection->trials) {
      tried.push_back(trial.setting.name);
    }
    EXPECT_THAT(tried, testing::ElementsAre("quadratic", "kinked"));
    EXPECT_THAT(fitted.summary.choices, Mentions("kinked dynamics"));
    arrays = ToArrays(fitted.model);
    ASSERT_OK_AND_ASSIGN(const Model loaded, FromArrays(arrays));
    EXPECT_NEAR(Forecast(loaded, Matrix{{0.1}}, 2)(1), tent(tent(0.1)), 0.01);
  }
  EXPECT_THAT(FromArrays(arrays), IsRejected("the kind 'kinked'"));
}

TEST(DynamicsKinds, AModelOfFormat1GetsItsTag) {
  Options galerkin = Sized(2, 3, DynamicsKind::kGalerkin);
  galerkin.system = "ks2d-travelling";
  galerkin.system_settings = {"grid=8"};
  const std::pair<Options, std::string> cases[] = {
      {Sized(2, 3, DynamicsKind::kLearned), "polynomial"},
      {galerkin, "galerkin"}};
  NamedArrays both;
  for (const auto& [options, tag] : cases) {
    ASSERT_OK_AND_ASSIGN(
        const Fitted fitted,
        Fit(Snapshots(TravellingPulse(200, 64), 0.1), options));
    const NamedArrays tagged = ToArrays(fitted.model);
    EXPECT_THAT(std::get<std::vector<uint8_t>>(tagged.at("dynamics").values),
                testing::ElementsAreArray(tag));
    NamedArrays old = tagged;
    old.erase("dynamics");
    ASSERT_OK_AND_ASSIGN(const Model upgraded, FromArrays(old));
    EXPECT_TRUE(ToArrays(upgraded) == tagged) << tag;
    both.merge(old);
  }
  EXPECT_THAT(FromArrays(both), IsRejected("hold both"));
  both["dynamics"] = {
      {8},
      std::vector<uint8_t>(cases[1].second.begin(), cases[1].second.end())};
  EXPECT_EQ(FromArrays(both).value().dynamics->tag(), "galerkin");
}

}  // namespace
}  // namespace orrery::atlas
