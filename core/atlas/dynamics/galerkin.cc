#include "core/atlas/dynamics/galerkin.h"

#include <cmath>
#include <utility>

#include "core/atlas/charts/chart_arrays.h"
#include "core/data/array_reader.h"
#include "core/features/lower.h"
#include "core/features/monomials.h"
#include "core/linalg/integrator.h"
#include "core/linalg/passes.h"

namespace orrery::atlas {
namespace {

constexpr Index kMostSubsteps = 100'000;

// (monomials, r): all terms of the equation but the stiff.
QuadraticMap RestOf(const ProjectedEquation& equation) {
  const Index r = equation.constant.size();
  Matrix rest(CountMonomials(r, 2), r);
  rest.row(0) = equation.constant;
  rest.middleRows(1, r) = (equation.linear - equation.stiff).transpose();
  for (Index j = 0; j < r; ++j) {
    for (Index i = 0; i <= j; ++i) {
      auto product = rest.row(1 + r + CountProducts(j) + i);
      product = equation.quadratic.col(i * r + j).transpose();
      if (i != j) product += equation.quadratic.col(j * r + i).transpose();
    }
  }
  return QuadraticMap(rest);
}

class GalerkinDynamics : public Dynamics {
 public:
  GalerkinDynamics(std::vector<ProjectedEquation> equations, double dt,
                   Index substeps)
      : equations_(std::move(equations)), dt_(dt), substeps_(substeps) {
    for (const ProjectedEquation& equation : equations_) {
      integrators_.emplace_back(Matrix(equation.stiff.transpose()), dt,
                                substeps);
      rests_.push_back(RestOf(equation));
    }
  }

  Index Step(Index k, Matrix& a, Workspace& workspace) const override {
    integrators_[k].Step(a, [&](const Matrix& at) -> Matrix {
      return rests_[k].Apply(at, workspace.mapped);
    });
    return 0;
  }

  void Lower(Index k, flat::Value a) const override {
    integrators_[k].Lower(a, [&](flat::Value at) {
      return LowerQuadratic(at, rests_[k].coefficients());
    });
  }

  std::string_view tag() const override { return kGalerkinTag; }

  void Save(Index rank, NamedArrays& arrays) const override {
    const Index clusters = std::ssize(equations_);
    arrays["b"] = StackCharts({clusters, rank}, [&](Index k) {
      return Matrix(equations_[k].constant);
    });
    arrays["A"] = StackCharts({clusters, rank, rank},
                              [&](Index k) { return equations_[k].linear; });
    arrays["L"] = StackCharts({clusters, rank, rank},
                              [&](Index k) { return equations_[k].stiff; });
    arrays["B"] = StackCharts({clusters, rank, rank, rank}, [&](Index k) {
      const Matrix& quadratic = equations_[k].quadratic;
      const Index own = quadratic.rows();
      Matrix padded = Matrix::Zero(rank * rank, own);
      for (Index i = 0; i < own; ++i) {
        padded.middleRows(i * rank, own) =
            Matrix::Map(&quadratic(i, 0), own, own);
      }
      return padded;
    });
    arrays["equation_dt"] = {{}, std::vector{dt_}};
    arrays["equation_substeps"] = {{}, std::vector{substeps_}};
  }

 private:
  std::vector<ProjectedEquation> equations_;
  double dt_;
  Index substeps_;
  std::vector<Integrator> integrators_;
  std::vector<QuadraticMap> rests_;
};

absl::StatusOr<SharedDynamics> MakeDynamics(
    std::vector<ProjectedEquation> equations, double dt, Index substeps) {
  if (substeps < 1 || substeps > kMostSubsteps || !(dt > 0)) {
    return InvalidArgument(
        "a step of dt = {} in {} substeps is out of range: dt must be "
        "positive, "
        "and substeps from 1 to {}",
        dt, substeps, kMostSubsteps);
  }
  for (const ProjectedEquation& equation : equations) {
    if (!(dt * equation.stiff.norm() < 1e30)) {
      return InvalidArgument("the linear operator times dt = {} overflows", dt);
    }
  }
  return std::make_shared<GalerkinDynamics>(std::move(equations), dt, substeps);
}

}  // namespace

absl::Status AddGalerkinDynamics(const Options& options, const Snapshots& data,
                                 Model& model, const Progress& progress) {
  ASSIGN_OR_RETURN(const System system, GalerkinSystem(options, data));
  const Geometry& geometry = model.geometry;
  const double dt = data.layout().step();
  std::vector<ProjectedEquation> equations(geometry.clusters());
  Stage work(progress, "projecting the equation", geometry.clusters());
  const Progress only_cancels(
      [&](std::string_view, double) { return work.Advance(0).ok(); });
  RETURN_IF_ERROR(
      TryParallelFor(geometry.clusters(), [&](Index k) -> absl::Status {
        ASSIGN_OR_RETURN(equations[k],
                         system.equation->Project(
                             geometry.centroids.row(k), geometry.bases[k],
                             geometry.weights, only_cancels));
        return work.Advance(1);
      }));
  const double own_step =
      system.layout.step() / static_cast<double>(system.substeps);
  const double substeps = std::min(1e15, std::ceil(dt / own_step * (1 - 1e-9)));
  ASSIGN_OR_RETURN(
      const auto dynamics,
      MakeDynamics(std::move(equations), dt, static_cast<Index>(substeps)));
  model.SetDynamics(dynamics);
  return absl::OkStatus();
}

absl::StatusOr<SharedDynamics> AttachEquation(const NamedArrays& arrays,
                                              const Geometry& geometry,
                                              double dt, Index substeps) {
  const Index clusters = geometry.clusters();
  const Index r = geometry.rank();
  ArrayReader reader(arrays);
  const auto constant = reader.View("b", {clusters, r});
  const auto linear = reader.View("A", {clusters, r, r});
  const auto quadratic = reader.View("B", {clusters, r, r, r});
  const auto stiff = reader.View(reader.Has("L") ? "L" : "A", {clusters, r, r});
  RETURN_IF_ERROR(reader.status());
  std::vector<ProjectedEquation> equations;
  for (Index k = 0; k < clusters; ++k) {
    const Index own = geometry.bases[k].rows();
    const MatrixView padded = ChartPart(quadratic, k, r * r, own);
    Matrix products(own, own * own);
    for (Index i = 0; i < own; ++i) {
      Matrix::Map(&products(i, 0), own, own) = padded.middleRows(i * r, own);
    }
    equations.push_back({ChartPart(constant, k, 1, own),
                         ChartPart(linear, k, own, own), std::move(products),
                         ChartPart(stiff, k, own, own)});
  }
  return MakeDynamics(std::move(equations), dt, substeps);
}

absl::StatusOr<SharedDynamics> LoadGalerkinDynamics(const NamedArrays& arrays,
                                                    const Geometry& geometry) {
  if (!arrays.contains("equation_dt")) {
    return InvalidArgument(
        "the arrays hold an equation ('A') but no 'equation_dt'; to give a "
        "model your own b, A and B, use `orrery attach`");
  }
  ASSIGN_OR_RETURN(const auto dt, FindArray<double>(arrays, "equation_dt", {}));
  ASSIGN_OR_RETURN(const auto substeps,
                   FindArray<Index>(arrays, "equation_substeps", {}));
  return AttachEquation(arrays, geometry, dt.values[0], substeps.values[0]);
}

absl::Status ReplaceDynamics(NamedArrays equation, double dt,
                             NamedArrays& arrays) {
  // What the old dynamics save is what is to go.
  ASSIGN_OR_RETURN(const Model model, FromArrays(arrays));
  NamedArrays old = {{"validation_leads", {}}, {"validation_errors", {}}};
  if (model.dynamics) model.dynamics->Save(model.geometry.rank(), old);
  for (const auto& [name, array] : old) arrays.erase(name);
  equation.try_emplace("equation_substeps", Array{{}, std::vector<Index>{1}});
  for (const std::string name : {"b", "A", "B", "L", "equation_substeps"}) {
    if (equation.contains(name)) {
      arrays[name] = std::move(equation[name]);
    } else if (name != "L") {
      return InvalidArgument(
          "the equation has no array '{}'; it needs b, A and B", name);
    }
  }
  arrays["equation_dt"] = {{}, std::vector{dt}};
  arrays["dynamics"] = TextArray(kGalerkinTag);
  return absl::OkStatus();
}

}  // namespace orrery::atlas
