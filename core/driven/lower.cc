// A driven model as an exported program: its frame, Stepper and FindStart. The
// program's state is the map's, without the parameters and the oldest inputs,
// which the next step drops.

#include <functional>
#include <limits>
#include <tuple>
#include <vector>

#include "core/driven/model.h"
#include "core/driven/start.h"
#include "core/features/lower.h"
#include "core/flat/recipe.h"

namespace orrery::driven {
namespace {

using flat::Join;
using flat::Value;

Value LowerCoordinates(const Frame& frame, Value state) {
  const Value own = TimesTransposed(state - frame.extent.mean, frame.basis) /
                    Vector(frame.basis.rowwise().squaredNorm());
  if (!frame.lift) return own;
  const auto& [window, dictionary, reduce] = *frame.lift;
  const Value features =
      orrery::Lower(dictionary, Times(state, window.matrix, window.offset));
  return Join(
      {own, Times(Join({own, features}), reduce.matrix, reduce.offset)});
}

Value LowerInputs(const Frame& frame, Value inputs) {
  const Affine scaling = frame.InputScaling();
  return Times(inputs, scaling.matrix, scaling.offset);
}

// Frame::ScaleParameters, which is affine in each and in its reciprocal.
Value LowerParameters(const Frame& frame, Value parameters) {
  const Index q = parameters.size;
  if (q == 0) return parameters;
  Vector floors = Vector::Ones(q);
  Vector gains = Vector::Zero(2 * q);
  Vector middles = Vector::Zero(2 * q);
  for (Index j = 0; const Driver& known : frame.drivers.parameters) {
    for (const auto& [at, low, high] :
         {std::tuple(j, known.low, known.high),
          {q + j, 1 / known.high, 1 / known.low}}) {
      if (!(high > low) || (at >= q && known.low <= 0)) continue;
      gains[at] = 2 / (high - low);
      middles[at] = (low + high) / 2;
    }
    if (known.low > 0) floors[j] = known.low / 100;
    ++j;
  }
  const Value positive =
      Map(kOrreryMax, parameters, parameters.builder->Constant(floors));
  return (Join({parameters, 1 / positive}) - middles) * gains;
}

// The operations of a Stepper on a whole state (width).
class LoweredMap {
 public:
  explicit LoweredMap(const StepMap& map) : map_(map), n_(map.size) {
    for (const auto& [parent, position] : map.products)
      table_.emplace_back(parent, position);
  }

  void Advance(Value state) const {
    const auto sum = [&] {
      return Times(Terms(state), Coefficients(state), map_.terms());
    };
    if (map_.substeps == 0) return state.Head(map_.moving()).Push(sum());
    const double h = 1 / static_cast<double>(map_.substeps);
    const Value now = state.Head(n_);
    state.builder->Repeat(map_.substeps, [&] {
      std::vector stages = {Copy(now), sum()};
      for (const double share : {h / 2, h / 2, h}) {
        now.Take(
            Times(state.builder->Constant(share), stages.back(), 1, stages[0]));
        stages.push_back(sum());
      }
      now.Take(Times(
          state.builder->Constant(Vector{{1, h / 6, h / 3, h / 3, h / 6}}),
          Join(stages), 5));
    });
  }

  // Returns the slopes (n, D).
  Value AdvanceWithSlopes(Value state) const {
    const Value before = Slopes(state);
    Advance(state);
    if (map_.substeps == 0) return before;
    flat::Builder& builder = *state.builder;
    const Value rates =
        (before + Slopes(state)) / (2 * static_cast<double>(map_.substeps));
    const Value identity = builder.Constant(Matrix::Identity(n_, n_));
    const Value substep = Times(rates, rates / 2, n_, identity + rates);
    const Value slopes = Copy(identity);
    builder.Repeat(map_.substeps,
                   [&] { slopes.Set(Times(substep, slopes, n_)); });
    return slopes;
  }

 private:
  Value Units(Value products) const {
    return Map(kOrreryTanh, Times(products.Head(map_.layer.cols()),
                                  Matrix(map_.layer.transpose())));
  }

  Value Terms(Value state) const {
    const Value products = Products(state, table_);
    return map_.layer.size() > 0 ? Join({products, Units(products)}) : products;
  }

  // (terms, n): those of the state's chart.
  Value Coefficients(Value state) const {
    const Index charts = map_.coefficients.rows() / n_;
    Matrix all(charts * map_.terms(), n_);
    for (Index k = 0; k < charts; ++k) {
      all.middleRows(k * map_.terms(), map_.terms()) =
          map_.coefficients.middleRows(k * n_, n_).transpose();
    }
    const Value table = state.builder->Constant(all);
    if (charts == 1) return table;
    return Row(table, Nearest(state.Head(map_.observed), map_.centroids),
               n_ * map_.terms());
  }

  // The slope of a product in one of its factors is the product of the others.
  Value Slopes(Value state) const {
    const Index d = map_.moving();
    const Index count = 1 + std::ssize(table_);
    std::vector<flat::Factors> table = table_;
    // For each product, the position of each factor, and the term of the
    // others.
    std::vector<std::vector<std::pair<Index, Index>>> others(count);
    std::vector<flat::Term> entries;
    for (Index k = 1; k < count; ++k) {
      // Only an imported model could have products of so many factors.
      if (table.size() > size_t{1} << 22) {
        state.builder->Refuse(
            InvalidArgument("the array 'map_products' is too deep to export"));
        break;
      }
      const auto [parent, position] = table_[k - 1];
      for (const auto& [factor, term] : others[parent]) {
        table.emplace_back(term, position);
        others[k].emplace_back(factor, std::ssize(table));
      }
      if (position < d) others[k].emplace_back(position, parent);
      for (const auto& [factor, term] : others[k])
        entries.push_back({k * d + factor, 1, term});
    }
    const Value products = Products(state, table);
    Value slopes = Sum(entries, count * d, products);
    if (const Index reach = map_.layer.cols(); map_.layer.size() > 0) {
      const Value units = Units(products);
      const Value gains =
          Times(1 - units * units, state.builder->Constant(Vector::Ones(d)), 1);
      slopes = Join({slopes, gains * Times(state.builder->Constant(map_.layer),
                                           slopes.Head(reach * d), reach)});
    }
    return Times(Transposed(Coefficients(state), map_.terms()), slopes,
                 map_.terms());
  }

  const StepMap& map_;
  Index n_;
  std::vector<flat::Factors> table_;
};

Value HeldInputs(const StepMap& map, Value state) {
  return state.Part(map.moving(), map.span * map.inputs);
}

// FillState, with latent coordinates of zero.
Value LowerFill(const Model& model, const flat::Member& x,
                const flat::Past& past, Value ago) {
  flat::Builder& builder = *ago.builder;
  const StepMap& map = model.map;
  const Value state = Join({Zeros(builder, map.width() - map.parameters),
                            LowerParameters(model.frame, x.parameters)});
  builder.CountDown(
      builder.Constant(static_cast<double>(map.delays - 1)), [&](Value d) {
        state.Head(map.moving())
            .Push(Join({LowerCoordinates(model.frame, past.state(ago + d)),
                        Zeros(builder, map.size - map.observed)}));
      });
  builder.CountDown(builder.Constant(static_cast<double>(map.span - 1)),
                    [&](Value d) {
                      HeldInputs(map, state)
                          .Push(LowerInputs(model.frame, past.inputs(ago + d)));
                    });
  return state;
}

void LowerPredict(const StepMap& map, Value slopes, Value covariance) {
  const Index d = map.moving();
  const auto moved = [&](Value rows) {
    return Join({Times(slopes, rows, d), rows.Head((d - map.size) * d)});
  };
  const Value next = moved(Transposed(moved(covariance), d));
  Matrix process = Matrix::Zero(d, d);
  process.topLeftCorner(map.size, map.size) = map.filter.process;
  covariance.Set((next + Transposed(next, d)) / 2 +
                 slopes.builder->Constant(process));
}

void LowerCorrect(const StepMap& map, Value readings, Value state,
                  Value covariance) {
  const Index d = map.moving();
  for (Index j = 0; j < map.observed; ++j) {
    state.builder->Scope([&] {
      const Value link = covariance.Part(j * d, d);
      const Value gain = link / (Max(link[j], 0) + map.filter.noise);
      state.Head(d).Set(state.Head(d) + (readings[j] - state[j]) * gain);
      covariance.Set(Times(0 - gain, link, 1, covariance));
    });
  }
}

void LowerEncode(const Model& model, const flat::Member& x,
                 const flat::Past& past) {
  flat::Builder& builder = *x.state.builder;
  const StepMap& map = model.map;
  x.state.Set(LowerFill(model, x, past, builder.Constant(0)));
  if (map.filter.prior.size() == 0) return;
  constexpr auto kMost = static_cast<double>(kFilteredRows);
  const Value first =
      Min(past.rows - static_cast<double>(std::max(map.delays, map.span - 1)),
          kMost);
  builder.If(
      Less(past.rows, builder.Constant(static_cast<double>(map.window()))),
      [&] { first.Set(kMost); });
  const Value state = LowerFill(model, x, past, first);
  if (map.size > map.observed)
    state.Head(map.moving()).Set(builder.Constant(map.filter.mean));
  const Value covariance = Copy(builder.Constant(map.filter.prior));
  builder.CountDown(first, [&](Value ago) {
    builder.If(Less(ago, first), [&] {
      HeldInputs(map, state).Push(LowerInputs(model.frame, past.inputs(ago)));
      LowerPredict(map, LoweredMap(map).AdvanceWithSlopes(state), covariance);
    });
    LowerCorrect(map, LowerCoordinates(model.frame, past.state(ago)), state,
                 covariance);
  });
  builder.If(Less(Dot(state, state),
                  builder.Constant(std::numeric_limits<double>::max())),
             [&] { x.state.Set(state); });
}

void LowerStep(const Model& model, const flat::Member& x) {
  const Index d = model.map.moving();
  const Value state =
      Join({x.state.Head(d), LowerInputs(model.frame, x.inputs),
            x.state.From(d), LowerParameters(model.frame, x.parameters)});
  LoweredMap(model.map).Advance(state);
  x.state.Set(state);
}

}  // namespace

flat::Recipe Lower(const Model& model) {
  const StepMap& map = model.map;
  return {map.moving() + (map.span - 1) * map.inputs,
          std::bind_front(LowerEncode, std::cref(model)),
          std::bind_front(LowerStep, std::cref(model)),
          [&frame = model.frame](const flat::Member& x,
                                 std::span<const Index> values) {
            return Times(x.state.Head(frame.basis.rows()),
                         flat::Columns(frame.basis, values),
                         flat::Columns(frame.extent.mean, values));
          }};
}

}  // namespace orrery::driven
