#include "core/model/rom.h"
#include "core/data/array_reader.h"
#include "core/flat/recipe.h"

namespace orrery {

Members Members::Pick(std::span<const Index> members) const {
  Members picked = {latent(members, Eigen::all), {}};
  for (const Index i : members) {
    picked.discrete.push_back(discrete[i]);
    if (!memory.empty()) picked.memory.push_back(memory[i]);
    if (!times.empty()) picked.times.push_back(times[i]);
  }
  return picked;
}

absl::StatusOr<std::shared_ptr<const Rom>> Rom::For(
    const RunOptions& options) const {
  if (!options.output_step && options.interpolation.empty()) return nullptr;
  return InvalidArgument(
      "`interpolation` and `output_step` are for a cnm, whose paths are "
      "continuous. This model takes whole steps: thin them with `every`");
}

absl::StatusOr<Members> Rom::FirstState() const {
  return InvalidArgument(
      "this model propagates from given states: name the DATA to start from");
}

absl::StatusOr<Members> Rom::Scatter(const Members& one,
                                     std::optional<Index> count,
                                     std::optional<double> perturbation,
                                     uint64_t /*seed*/) const {
  if (perturbation.value_or(0) == 0)
    return one.Pick(std::vector<Index>(count.value_or(1)));
  return InvalidArgument("only an atlas takes a perturbation: leave it out");
}

absl::StatusOr<flat::Recipe> Rom::Lower() const {
  return Error(
      absl::StatusCode::kFailedPrecondition,
      "a cnm draws its paths at random, so it has no derivatives and does not "
      "export as C, an FMU or a stepper. Fit an atlas or a Koopman model for "
      "those");
}

NamedArrays Rom::Save(const Members& one) const {
  return {{"latent", ToArray(one.latent)}, {"discrete", ToArray(one.discrete)}};
}

absl::StatusOr<Members> Rom::Restore(const NamedArrays& arrays) const {
  const Signature own = signature();
  ArrayReader reader(arrays);
  Members one = {reader.Read("latent", {1, own.width}),
                 {reader.ReadCount("discrete", 0, own.discrete_states - 1)}};
  RETURN_IF_ERROR(reader.status());
  return one;
}

absl::StatusOr<NamedArrays> Rom::Coordinates(const Members& /*members*/) const {
  return InvalidArgument("output is 'coordinates', but must be states");
}

absl::StatusOr<Members> Rom::FromCoordinates(
    const NamedArrays& /*arrays*/) const {
  return InvalidArgument("only an atlas reconstructs states from coordinates");
}

absl::StatusOr<Patterns> Rom::ListPatterns(
    const StateLayout& /*layout*/) const {
  return InvalidArgument("this model has no modes or centroids");
}

absl::StatusOr<NamedArrays> Rom::Tabulate(const std::string& table,
                                          const Members& /*starts*/,
                                          Index /*steps*/, Index /*every*/,
                                          const Progress& /*progress*/,
                                          Findings& /*findings*/) const {
  return InvalidArgument("output is '{}', but must be states or statistics",
                         table);
}

}  // namespace orrery
