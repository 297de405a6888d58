// A Koopman operator as an exported program. Unlike in rom.cc, ψ keeps up with
// the rows, so that the Jacobian of every step is the operator. If the readout
// knows more than the decoder does a step later, the state also holds the ψ
// before, to add the difference.

#include <functional>
#include <vector>

#include "core/features/lower.h"
#include "core/flat/recipe.h"
#include "core/koopman/model.h"

namespace orrery::koopman {
namespace {

using flat::Value;

void LowerEncode(const Model& model, const flat::Member& x,
                 const flat::Past& past) {
  flat::Builder& builder = *x.state.builder;
  const Embedding& embedding = model.embedding;
  const Index n = embedding.origin.size();
  const Index r = model.rank();
  const auto coordinates = [&](Value ago) {
    Value state = past.state(ago);
    if (embedding.basis) state = TimesTransposed(state, *embedding.basis);
    return (state - embedding.origin) * embedding.scale;
  };
  if (model.responses.size() == 0) {
    const auto [count, spacing] = embedding.delays;
    const Value window = Zeros(builder, embedding.window_size());
    builder.CountDown(
        builder.Constant(static_cast<double>(count - 1)),
        [&, every = spacing](Value d) {
          window.Push(coordinates(static_cast<double>(every) * d));
        });
    return x.state.Head(r).Set(
        Times(orrery::Lower(model.dictionary, window), model.encoder));
  }
  // Model::FitStart.
  const Value gram = Zeros(builder, r * r);
  const Value sums = Zeros(builder, r);
  const Index most = model.responses.rows() / n;
  builder.CountDown(
      Min(past.rows, static_cast<double>(most)) - 1, [&](Value ago) {
        const Value responses =
            Row(builder.Constant(model.responses), ago, n * r);
        gram.Set(Times(Transposed(responses, n), responses, n, gram));
        sums.Set(Times(coordinates(ago), responses, n, sums));
      });
  const Matrix ridge = 1 + 1e-12 * Matrix::Identity(r, r).array();
  x.state.Head(r).Set(Solve(gram * builder.Constant(ridge), sums, r));
}

}  // namespace

flat::Recipe Lower(const Model& model) {
  const Index r = model.rank();
  const auto beyond = [&](std::span<const Index> values) {
    const Affine later =
        model.step.Then({flat::Columns(model.decoder.matrix, values),
                         flat::Columns(model.decoder.offset, values)});
    return Affine{flat::Columns(model.readout.matrix, values) - later.matrix,
                  flat::Columns(model.readout.offset, values) - later.offset};
  };
  const bool behind =
      beyond({}).matrix.norm() > 1e-12 * model.readout.matrix.norm();
  return {.order = behind ? 2 * r : r,
          .encode = std::bind_front(LowerEncode, std::cref(model)),
          .step =
              [&, r](const flat::Member& x) {
                x.state.Push(Times(x.state.Head(r), model.step.matrix,
                                   model.step.offset));
                x.discrete.Set(1);
              },
          .decode =
              [&, r, beyond, behind](const flat::Member& x,
                                     std::span<const Index> values) {
                const Affine rest = beyond(values);
                const Value state =
                    Times(x.state.Head(r),
                          flat::Columns(model.decoder.matrix, values),
                          flat::Columns(model.decoder.offset, values)) +
                    x.discrete * rest.offset;
                return behind ? state + Times(x.state.From(r), rest.matrix)
                              : state;
              }};
}

}  // namespace orrery::koopman
