// An atlas as an exported program: what rom.cc does, for one member. Each chart
// has its own code.

#include <functional>
#include <vector>

#include "core/atlas/dynamics/filter.h"
#include "core/atlas/model.h"
#include "core/features/lower.h"
#include "core/flat/recipe.h"

namespace orrery::atlas {
namespace {

using flat::Value;

// Records the body once for each chart, with that chart's rank.
void InOwnChart(const Model& model, const flat::Member& x,
                absl::FunctionRef<void(Index k, Index rank)> body) {
  x.state.builder->Switch(
      x.discrete, {0, model.geometry.clusters()},
      [&](Index k) { body(k, model.geometry.bases[k].rows()); });
}

void LowerEncode(const Model& model, const flat::Member& x,
                 const flat::Past& past) {
  flat::Builder& builder = *x.state.builder;
  const Geometry& geometry = model.geometry;
  const Vector& mean = model.envelope.mean;
  if (geometry.clusters() > 1) {
    x.discrete.Set(Nearest(past.state(builder.Constant(0)) - mean,
                           geometry.centroids.rowwise() - mean));
  }
  InOwnChart(model, x, [&](Index k, Index rank) {
    const auto coordinates = [&](Value ago) {
      Value offset = past.state(ago) - Vector(geometry.centroids.row(k));
      if (geometry.weights.size() > 0) offset = offset * geometry.weights;
      return flat::Join({TimesTransposed(offset, geometry.bases[k]),
                         Zeros(builder, geometry.rank() - rank)});
    };
    if (model.dynamics->filter() != nullptr)
      return x.state.Set(LowerStart(*model.dynamics, past.rows, coordinates));
    builder.CountDown(past.rows - 1,
                      [&](Value ago) { x.state.Push(coordinates(ago)); });
  });
}

void LowerStep(const Model& model, const flat::Member& x) {
  const Index r = model.geometry.rank();
  InOwnChart(model, x, [&](Index k, Index rank) {
    if (rank == r) return model.dynamics->Lower(k, x.state);
    std::vector<Value> delays;
    for (Index first = 0; first < x.state.size; first += r)
      delays.push_back(x.state.Part(first, rank));
    const Value a = Join(delays);
    if (rank > 0) model.dynamics->Lower(k, a);
    // Setting the padding keeps it out of the Jacobian.
    x.state.Set(0);
    for (Index d = 0; d < std::ssize(delays); ++d)
      delays[d].Set(a.From(d * rank));
  });
}

void LowerSettle(const Model& model, const flat::Member& x) {
  if (model.geometry.clusters() == 1) return;
  InOwnChart(model, x, [&](Index k, Index /*rank*/) {
    model.switches.Lower(k, x.discrete, x.state, model.geometry.rank());
  });
}

Value LowerDecode(const Model& model, const flat::Member& x,
                  std::span<const Index> values) {
  const Geometry& geometry = model.geometry;
  const Value state = x.state.builder->Variable(
      values.empty() ? geometry.state_size() : std::ssize(values));
  InOwnChart(model, x, [&](Index k, Index rank) {
    const Value a = x.state.Head(rank);
    state.Set(Times(a, flat::Columns(geometry.bases[k], values),
                    flat::Columns(geometry.centroids.row(k), values)));
    if (geometry.curvatures.empty()) return;
    const auto& [coefficients, modes] = geometry.curvatures[k];
    state.Set(state + Times(LowerQuadratic(a, coefficients),
                            flat::Columns(modes, values)));
  });
  return state;
}

}  // namespace

flat::Recipe Lower(const Model& model) {
  return {model.geometry.rank() * model.dynamics->delays(),
          std::bind_front(LowerEncode, std::cref(model)),
          std::bind_front(LowerStep, std::cref(model)),
          std::bind_front(LowerDecode, std::cref(model)),
          std::bind_front(LowerSettle, std::cref(model))};
}

}  // namespace orrery::atlas
