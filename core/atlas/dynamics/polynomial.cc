#include "core/atlas/dynamics/polynomial.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/atlas/charts/chart_arrays.h"
#include "core/atlas/dynamics/chart_pairs.h"
#include "core/atlas/options.h"
#include "core/data/array_reader.h"
#include "core/features/lower.h"
#include "core/features/monomials.h"
#include "core/features/regression.h"

namespace orrery::atlas {
namespace {

class PolynomialDynamics : public Dynamics {
 public:
  PolynomialDynamics(const std::vector<Matrix>& coefficients, int degree)
      : degree_(degree), maps_(coefficients.begin(), coefficients.end()) {}

  Index Step(Index k, Matrix& a, Workspace& workspace) const override {
    a += maps_[k].Apply(a, workspace.mapped);
    return 0;
  }

  void Lower(Index k, flat::Value a) const override {
    a.Set(a + LowerQuadratic(a, maps_[k].coefficients()));
  }

  std::string_view tag() const override { return kPolynomialTag; }

  void Save(Index rank, NamedArrays& arrays) const override {
    const Index clusters = std::ssize(maps_);
    arrays["step_constant"] = StackCharts({clusters, rank}, [&](Index k) {
      return Matrix(maps_[k].coefficients().topRows(1));
    });
    arrays["step_linear"] = StackCharts({clusters, rank, rank}, [&](Index k) {
      return Matrix(maps_[k].coefficients().middleRows(
          1, maps_[k].coefficients().cols()));
    });
    if (degree_ == 2) {
      arrays["step_quadratic"] =
          StackCharts({clusters, CountProducts(rank), rank}, [&](Index k) {
            return Matrix(maps_[k].coefficients().bottomRows(
                CountProducts(maps_[k].coefficients().cols())));
          });
    }
  }

 private:
  int degree_;
  std::vector<QuadraticMap> maps_;
};

SharedDynamics SolveCharts(const std::vector<Regression>& regressions,
                           const Setting& setting) {
  std::vector<Matrix> coefficients(regressions.size());
  std::atomic<bool> solved = true;
  ParallelFor(std::ssize(regressions), [&](Index k) {
    std::optional<Matrix> own = regressions[k].Solve(
        setting.degree, setting.linear_penalty, setting.quadratic_penalty);
    if (!own.has_value()) solved = false;
    coefficients[k] = std::move(own).value_or(Matrix());
  });
  return solved ? MakePolynomialDynamics(coefficients, setting.degree)
                : nullptr;
}

class PolynomialLearner : public DynamicsLearner {
 public:
  bool plain() const override { return true; }

  std::vector<Candidate> Propose(const Situation& situation) const override {
    const Options& options = situation.options;
    if (!options.Allows(Form::kPolynomial) || situation.waves != nullptr ||
        options.degree > 2 || options.delays > 1 || options.denoise == true)
      return {};
    const std::vector<Candidate> all = {{this, "linear", 1, 1},
                                        {this, "quadratic", 2, 2}};
    return options.degree ? std::vector{all.at(*options.degree - 1)} : all;
  }

  Needs NeedsOf(const Setting& setting,
                const Texture& /*texture*/) const override {
    return Needs::OfRegression(setting,
                               CountMonomials(setting.rank, setting.degree));
  }

  absl::StatusOr<Solver> Fit(const ChartPairs& pairs, const Setting& setting,
                             const Progress& progress) const override {
    std::vector<Regression> regressions(pairs.clusters());
    const auto regress = [&](Index k) -> absl::Status {
      const Matrix inputs = pairs.Inputs(k);
      ASSIGN_OR_RETURN(
          regressions[k],
          Regression::Create(inputs, pairs.Outputs(k) - inputs, setting.degree,
                             progress, "learning dynamics"));
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(TryParallelFor(pairs.clusters(), regress));
    return Solver{std::bind_front(SolveCharts, std::move(regressions))};
  }
};

}  // namespace

const DynamicsLearner& OperatorInference() {
  static const PolynomialLearner learner;
  return learner;
}

SharedDynamics MakePolynomialDynamics(const std::vector<Matrix>& coefficients,
                                      int degree) {
  return std::make_shared<PolynomialDynamics>(coefficients, degree);
}

absl::StatusOr<SharedDynamics> LoadPolynomialDynamics(
    const NamedArrays& arrays, const Geometry& geometry) {
  const Index clusters = geometry.clusters();
  const Index r = geometry.rank();
  const int degree = arrays.contains("step_quadratic") ? 2 : 1;
  ArrayReader reader(arrays);
  const auto constant = reader.View("step_constant", {clusters, r});
  const auto linear = reader.View("step_linear", {clusters, r, r});
  const auto quadratic =
      degree == 2
          ? reader.View("step_quadratic", {clusters, CountProducts(r), r})
          : ArrayView<double>();
  RETURN_IF_ERROR(reader.status());
  std::vector<Matrix> charts;
  for (Index k = 0; k < clusters; ++k) {
    const Index own = geometry.bases[k].rows();
    Matrix& coefficients =
        charts.emplace_back(CountMonomials(own, degree), own);
    coefficients.topRows(1) = ChartPart(constant, k, 1, own);
    coefficients.middleRows(1, own) = ChartPart(linear, k, own, own);
    if (degree == 2) {
      coefficients.bottomRows(CountProducts(own)) =
          ChartPart(quadratic, k, CountProducts(own), own);
    }
  }
  return MakePolynomialDynamics(charts, degree);
}

}  // namespace orrery::atlas
