#include "core/atlas/dynamics/feature_dynamics.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "core/atlas/charts/chart_arrays.h"
#include "core/atlas/options.h"
#include "core/data/array_reader.h"
#include "core/features/lower.h"
#include "core/features/monomials.h"
#include "core/linalg/integrator.h"

namespace orrery::atlas {
namespace {

// F C in one chart, ready to be applied.
class ChartMap {
 public:
  ChartMap(Features features, const Matrix& coefficients)
      : features_(std::move(features)) {
    if (features_.degree <= 2 && features_.layer.cols() == 0) {
      quadratic_.emplace(coefficients);
    } else {
      coefficients_ = NarrowMatrix<double>(coefficients);
    }
  }

  Matrix Apply(const Matrix& windows, Dynamics::Workspace& workspace) const {
    if (quadratic_)
      return quadratic_->Apply(features_.Reduce(windows), workspace.mapped);
    coefficients_.Apply(features_.Of(windows), workspace.product);
    return workspace.product.leftCols(coefficients_.cols());
  }

  flat::Value Lower(flat::Value window) const {
    const flat::Value z = Times(window, features_.inputs.matrix());
    if (quadratic_) return LowerQuadratic(z, quadratic_->coefficients());
    flat::Value terms = LowerMonomials(z, features_.degree);
    if (features_.layer.cols() > 0) {
      terms = flat::Join(
          {terms, Map(kOrreryTanh, Times(terms, features_.layer.matrix()))});
    }
    return Times(terms, coefficients_.matrix());
  }

 private:
  Features features_;
  std::optional<QuadraticMap> quadratic_;  // The faster way, where it serves.
  NarrowMatrix<double> coefficients_;
};

class FeatureDynamics : public Tunable {
 public:
  FeatureDynamics(std::vector<FeatureChart> charts, Index delays,
                  Index substeps)
      : charts_(std::move(charts)), delays_(delays), substeps_(substeps) {
    for (auto [features, coefficients, damping] : charts_) {
      if (substeps > 0) {
        auto linear = coefficients.middleRows(1, features.inputs.cols());
        Matrix rates = features.inputs.matrix().lazyProduct(linear);
        rates.diagonal().array() -= damping;
        integrators_.emplace_back(rates, 1, substeps);
        linear.setZero();
      }
      maps_.emplace_back(std::move(features), coefficients);
    }
  }

  Index Step(Index k, Matrix& a, Workspace& workspace) const override {
    const Index r = a.cols() / delays_;
    if (r == 0) return 0;
    const auto map = [&](const Matrix& at) {
      return maps_[k].Apply(at, workspace);
    };
    if (substeps_ > 0) {
      integrators_[k].Step(a, map);
      return 0;
    }
    const Matrix next = (1 - charts_[k].damping) * a.leftCols(r) + map(a);
    for (Index i = 0; delays_ > 1 && i < a.rows(); ++i)
      std::shift_right(&a(i, 0), &a(i, 0) + a.cols(), r);
    a.leftCols(r) = next;
    return 0;
  }

  void Lower(Index k, flat::Value a) const override {
    const auto map = std::bind_front(&ChartMap::Lower, &maps_[k]);
    if (substeps_ > 0) return integrators_[k].Lower(a, map);
    a.Push((1 - charts_[k].damping) * a.Head(a.size / delays_) + map(a));
  }

  Index delays() const override { return delays_; }
  std::string_view tag() const override {
    return substeps_ > 0 ? kContinuousTag : kFeaturesTag;
  }

  // Every chart has as many components, some of which may be zero.
  void Save(Index rank, NamedArrays& arrays) const override {
    const Index clusters = std::ssize(charts_);
    const Features& first = charts_[0].features;
    const Index m = first.inputs.cols();
    arrays["feature_inputs"] =
        StackCharts({clusters, delays_, rank, m}, [&](Index k) {
          const Index own = charts_[k].coefficients.cols();
          Matrix padded = Matrix::Zero(delays_ * rank, m);
          for (Index d = 0; d < delays_; ++d) {
            padded.middleRows(d * rank, own) =
                charts_[k].features.inputs.matrix().middleRows(d * own, own);
          }
          return padded;
        });
    arrays["feature_degree"] = ToArray(std::vector<Index>{first.degree});
    if (first.layer.cols() > 0) {
      arrays["feature_layer"] = StackCharts(
          {clusters, 1 + m, first.layer.cols()},
          [&](Index k) { return Matrix(charts_[k].features.layer.matrix()); });
    }
    arrays["feature_coefficients"] =
        StackCharts({clusters, first.size(), rank},
                    [&](Index k) { return charts_[k].coefficients; });
    Vector dampings(clusters);
    std::ranges::transform(charts_, dampings.begin(), &FeatureChart::damping);
    arrays["feature_damping"] = ToArray(dampings);
    if (substeps_ > 0) arrays["substeps"] = ToArray(std::vector{substeps_});
  }

  Tuning tuning() const override {
    return {charts_[0].coefficients, substeps_};
  }

  std::shared_ptr<const Tunable> With(const Tuning& tuning) const override {
    return MakeFeatureDynamics(
        {{charts_[0].features, tuning.coefficients, charts_[0].damping}},
        delays_, tuning.substeps);
  }

  Matrix Terms(const Matrix& a) const override {
    return charts_[0].features.Of(a);
  }

 private:
  std::vector<FeatureChart> charts_;
  Index delays_;
  Index substeps_;
  std::vector<ChartMap> maps_;  // With substeps, without the linear terms.
  std::vector<Integrator> integrators_;
};

absl::StatusOr<SharedDynamics> LoadFeatures(const NamedArrays& arrays,
                                            const Geometry& geometry,
                                            bool continuous) {
  const Index clusters = geometry.clusters();
  const Index r = geometry.rank();
  ArrayReader reader(arrays);
  const auto inputs = reader.View(
      "feature_inputs", {clusters, continuous ? 1 : kAnyLength, r, kAnyLength});
  const bool layered = reader.Has("feature_layer");
  const auto degree = static_cast<int>(
      reader.ReadCount("feature_degree", 1, layered ? 1 : kMostDegree));
  const Index substeps =
      continuous ? reader.ReadCount("substeps", 1, kMostSubstepsLearned) : 0;
  RETURN_IF_ERROR(reader.status());
  const Index delays = inputs.shape[1];
  const Index m = inputs.shape[3];
  if (delays < 1 || delays > kMostDelays || m < 1) {
    return InvalidArgument(
        "the array 'feature_inputs' must have 1 to {} delays, and a component",
        kMostDelays);
  }
  const auto layer =
      layered ? reader.View("feature_layer", {clusters, 1 + m, kAnyLength})
              : ArrayView<double>();
  RETURN_IF_ERROR(reader.status());
  const Index units = layered ? layer.shape[2] : 0;
  const Index terms = CountMonomials(m, degree) + units;
  const auto coefficients =
      reader.View("feature_coefficients", {clusters, terms, r});
  const Matrix dampings = reader.Read("feature_damping", {clusters});
  RETURN_IF_ERROR(reader.status());

  std::vector<FeatureChart> charts;
  for (Index k = 0; k < clusters; ++k) {
    const Index own = geometry.bases[k].rows();
    Matrix rows(delays * own, m);
    for (Index d = 0; d < delays; ++d) {
      rows.middleRows(d * own, own) =
          ChartPart(inputs, k, delays * r, m).middleRows(d * r, own);
    }
    charts.push_back({{NarrowMatrix<double>(rows), degree},
                      ChartPart(coefficients, k, terms, own),
                      dampings(k)});
    if (units > 0)
      charts[k].features.layer =
          NarrowMatrix<double>(ChartPart(layer, k, 1 + m, units));
  }
  return MakeFeatureDynamics(std::move(charts), delays, substeps);
}

}  // namespace

Index Features::size() const {
  return CountMonomials(inputs.cols(), degree) + layer.cols();
}

Matrix Features::Reduce(const Matrix& windows) const {
  Matrix padded;
  inputs.Apply(windows, padded);
  return padded.leftCols(inputs.cols());
}

Matrix Features::Of(const Matrix& windows) const {
  Matrix monomials = Monomials(Reduce(windows), degree);
  if (layer.cols() == 0) return monomials;
  Matrix growth;
  layer.Apply(2 * monomials, growth);
  growth = growth.cwiseMin(100);
  ExpInPlace({growth.data(), static_cast<size_t>(growth.size())});
  Matrix all(windows.rows(), size());
  all << monomials, 1 - 2 / (growth.leftCols(layer.cols()).array() + 1);
  return all;
}

std::shared_ptr<const Tunable> MakeFeatureDynamics(
    std::vector<FeatureChart> charts, Index delays, Index substeps) {
  return std::make_shared<FeatureDynamics>(std::move(charts), delays, substeps);
}

absl::StatusOr<SharedDynamics> LoadFeatureDynamics(const NamedArrays& arrays,
                                                   const Geometry& geometry) {
  return LoadFeatures(arrays, geometry, /*continuous=*/false);
}

absl::StatusOr<SharedDynamics> LoadContinuousDynamics(
    const NamedArrays& arrays, const Geometry& geometry) {
  return LoadFeatures(arrays, geometry, /*continuous=*/true);
}

}  // namespace orrery::atlas
