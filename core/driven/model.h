// The model of a system that has inputs or parameters, whether it counts as an
// atlas or as a Koopman model. docs/identification.md has the mathematics.

#ifndef ORRERY_CORE_DRIVEN_MODEL_H_
#define ORRERY_CORE_DRIVEN_MODEL_H_

#include <memory>
#include <span>

#include "core/driven/frame.h"
#include "core/driven/step_map.h"
#include "core/linalg/spectral.h"
#include "core/model/rom.h"

namespace orrery::driven {

// The frame's size is the map's observed coordinates.
struct Model {
  Frame frame;
  StepMap map;
  // Whether it is linear, or bilinear, at any one value of its parameters.
  bool linear = false;
};

// x[j + 1] = A x[j] + B u[j] + state_offset, and the N values are y[j] = C x[j]
// + D u[j] + output_offset, for column vectors.
struct StateSpace {
  Matrix a;
  Matrix b;
  Matrix c;
  Matrix d;
  Vector state_offset;
  Vector output_offset;
};

// Of a linear model, with inputs in the user's units. Products with inputs and
// parameters are taken at the middle of their ranges. Only the listed `values`
// are outputs, if any are listed.
StateSpace ToStateSpace(const Model& model, std::span<const Index> values = {});

// A wider state would take long to decompose.
inline constexpr Index kMostStatesAnalysed = 2048;

// (outputs, inputs) at each frequency, in cycles for each step.
std::vector<ComplexMatrix> FrequencyResponse(const StateSpace& system,
                                             const Eigen::ArrayXd& frequencies);

std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Model> model);
// Its Rom::Lower.
flat::Recipe Lower(const Model& model);

// The whole model as arrays; docs/identification.md lists them.
NamedArrays ToArrays(const Model& model);
inline bool Holds(const NamedArrays& arrays) {
  return arrays.contains("map_coefficients");
}
// The reverse. The arrays may come from anywhere: they are checked.
absl::StatusOr<Model> FromArrays(const NamedArrays& arrays);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_MODEL_H_
