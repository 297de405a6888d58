#include "core/export/program.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "core/flat/recipe.h"

namespace orrery {
namespace {

using flat::Value;

constexpr double kTurn = 2 * std::numbers::pi;

Value LowerSeasons(const Seasons& seasons, Value time,
                   std::span<const Index> values) {
  const Value since = time - seasons.middle;
  const Value phases = since * Vector(kTurn * seasons.frequencies);
  const Value waves =
      flat::Join({Map(kOrreryCos, phases), Map(kOrrerySin, phases)});
  return Times(
      flat::Join({time.builder->Constant(1), since, Transposed(waves, 2)}),
      flat::Columns(seasons.coefficients, values));
}

// Transform::Apply.
Value LowerApply(const Transform& transform, Value state, Value time) {
  if (const Index size = state.size; !transform.angles().empty()) {
    state = flat::Join(
        {state, Zeros(*state.builder, std::ssize(transform.angles()))});
    for (Index sine = size; const Angle& angle : transform.angles()) {
      const Value phase = state[angle.value] * (kTurn / angle.period());
      state[angle.value].Set(Map(kOrreryCos, phase));
      state[sine++].Set(Map(kOrrerySin, phase));
    }
  }
  if (transform.scale().size() > 0)
    state = state * Vector(transform.scale().cwiseInverse());
  if (const Seasons* seasons = transform.seasons())
    state = state - LowerSeasons(*seasons, time, {});
  return state;
}

// Transform::Invert.
Value LowerInvert(const Transform& transform, Value state, Value time,
                  std::span<const Index> sources) {
  if (const Seasons* seasons = transform.seasons())
    state = state + LowerSeasons(*seasons, time, sources);
  if (transform.scale().size() > 0)
    state = state * Vector(flat::Columns(transform.scale(), sources));
  const std::vector<Angle>& angles = transform.angles();
  const Index size = state.size - std::ssize(angles);
  for (Index j = 0; j < size; ++j) {
    const auto angle = std::ranges::find(
        angles, sources.empty() ? j : sources[j], &Angle::value);
    if (angle == angles.end()) continue;
    const double period = angle->period();
    const Value x =
        Map(kOrreryAtan2, state[size + (angle - angles.begin())], state[j]) *
        (period / kTurn);
    state[j].Set(x -
                 period * Map(kOrreryFloor, (x - angle->turn.low) / period));
  }
  return state.Head(size);
}

// Only models of the first release have kept no end, and none of those has
// drivers or seasons.
absl::StatusOr<Bookmark> UsualStart(const Model& model) {
  if (!model.record().end.empty()) return model.record().end;
  const Signature& signature = model.signature();
  const Snapshots rest(
      Matrix(signature.extent.mean.replicate(signature.window, 1)));
  std::vector<std::string> unheard;
  return model.Mark(rest, signature.window - 1, {}, unheard);
}

void SetPadded(Value variable, Vector values) {
  values.conservativeResizeLike(Vector::Zero(variable.size));
  variable.Set(variable.builder->Constant(values));
}

}  // namespace

absl::StatusOr<flat::Program> LowerModel(const Model& model,
                                         const ProgramOptions& options) {
  const Signature& signature = model.signature();
  const Transform& transform = model.transform();
  const Index size = signature.state_size();
  const Index m = std::ssize(signature.drivers.inputs);
  // A program takes the parameters as it runs, so any will do here.
  RunOptions any = {.parameters = Vector(signature.drivers.parameters.size())};
  std::ranges::transform(signature.drivers.parameters, any.parameters.begin(),
                         &Driver::low);
  ASSIGN_OR_RETURN(const Model ready, model.For(any));
  ASSIGN_OR_RETURN(const flat::Recipe recipe, ready.rom().Lower());
  ASSIGN_OR_RETURN(const Bookmark start,
                   options.start.empty() ? UsualStart(model) : options.start);

  flat::Builder builder;
  Index used = 0;
  const auto place = [&](int field, Index count) {
    builder.SetField(field, used);
    used += count;
    return builder.Variable(count);
  };
  flat::Member x = {
      builder.Variable(recipe.order), builder.Variable(1), {}, {}};
  used = recipe.order + 1;
  const Value clock = place(kOrreryTimeAt, 2);
  x.parameters = place(kOrreryParametersAt, any.parameters.size());
  x.inputs = place(kOrreryInputsAt, m);
  builder.SetField(kOrrerySaved, used);
  const Value rows = place(kOrreryRowsAt, 1);
  const Value outputs =
      place(kOrreryOutputsAt,
            options.values.empty() ? size : std::ssize(options.values));
  const Seasons* seasons = transform.seasons();
  for (const auto& [field, value] :
       {std::pair<int, Index>(kOrreryStateSize, size),
        {kOrreryOutputs, outputs.size},
        {kOrreryInputs, m},
        {kOrreryParameters, x.parameters.size},
        {kOrreryOrder, recipe.order},
        {kOrreryFewestRows, signature.drivers.empty() ? signature.window : 1},
        {kOrreryHistory, signature.history},
        {kOrrerySeasonal, seasons != nullptr}})
    builder.SetField(field, value);

  // So many `rows_on` times `count` rows after the start.
  const auto time = [&](Value count, Index rows_on) {
    if (seasons == nullptr) return clock[0];
    return clock[0] + count * (seasons->row * static_cast<double>(rows_on));
  };
  const auto past = [&](Index space, Index width, Value ago) {
    return Row({&builder, space, 0}, Max(rows - 1 - ago, 0), width);
  };
  builder.Section(kOrreryResetAt, [&] {
    SetPadded(x.state, start.latent);
    x.discrete.Set(static_cast<double>(start.discrete));
    SetPadded(clock, Vector{{start.time}});
    SetPadded(x.parameters, start.parameters);
    SetPadded(x.inputs, start.inputs);
  });
  builder.Section(kOrreryStartAt, [&] {
    if (!options.encodes) return;
    for (const Value cleared : {x.state, x.discrete, clock[1]}) cleared.Set(0);
    x.inputs.Set(past(kOrreryPastInputs, m, builder.Constant(0)));
    recipe.encode(
        x, {rows,
            [&](Value ago) {
              return LowerApply(transform, past(kOrreryPastStates, size, ago),
                                time(Map(kOrreryMax, 0 - ago, 1 - rows), 1));
            },
            [&](Value ago) { return past(kOrreryPastInputs, m, ago); }});
  });
  builder.Section(kOrreryMoveAt, [&] {
    recipe.step(x);
    if (seasons != nullptr) clock[1].Set(clock[1] + 1);
  });
  builder.Section(kOrrerySettleAt, [&] {
    if (recipe.settle) recipe.settle(x);
  });
  builder.Section(kOrreryReadAt, [&] {
    const std::vector<Index> sources = transform.SourcesOf(
        options.values, model.inner_signature().state_size());
    outputs.Set(LowerInvert(transform, recipe.decode(x, sources),
                            time(clock[1], signature.lag), sources));
  });
  return std::move(builder).Finish();
}

}  // namespace orrery
