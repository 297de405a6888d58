#ifndef ORRERY_CORE_ATLAS_MODEL_H_
#define ORRERY_CORE_ATLAS_MODEL_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/atlas/charts/geometry.h"
#include "core/atlas/charts/switches.h"
#include "core/atlas/dynamics/dynamics.h"
#include "core/data/array.h"
#include "core/model/run.h"

namespace orrery::atlas {

// Where the training data lay.
struct Envelope {
  Vector mean;                  // (N)
  double spread = 0;            // The RMS distance from the mean.
  double largest_distance = 0;  // From the mean.
  // (K, r): the RMS of each chart's coordinates, zero past its rank.
  Matrix deviations;
  // The same (up to r) in one global basis, to compare with.
  Vector global_deviations;
  // For each chart (K), in the weighted norm, the largest that was seen of:
  Vector largest_offsets;    // the distance from its centroid,
  Vector largest_residuals;  // and the distance from its flat subspace.
};

// A quantized-local reduced-order model. Share it as shared_ptr<const Model>.
struct Model {
  Geometry geometry;
  Envelope envelope;
  // (M): the chart that each training snapshot belongs to, or -1 if it was set
  // aside.
  std::vector<Index> labels;

  // Null for a model that only compresses. Set both with SetDynamics.
  std::shared_ptr<const Dynamics> dynamics;
  Switches switches;

  void SetDynamics(std::shared_ptr<const Dynamics> chosen);

  // How many snapshots a start reads; 0 without dynamics.
  Index history() const;

  // The rising rows that are labelled -1, and the insertion of more.
  std::vector<Index> RowsSetAside() const;
  void SetAside(const std::vector<Index>& rows);

  // For each of `states` (rows, N), whether it is unlike the training data:
  // well past its chart's envelope. `reduced` is geometry.Encode(states). None
  // is for the models of a search, whose charts are not measured.
  std::vector<bool> FindUnfamiliar(ConstMatrixRef states,
                                   const ReducedStates& reduced) const;
};

std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Model> model);
// Its Rom::Lower, if it has dynamics.
flat::Recipe Lower(const Model& model);
// Its Rom::Blendable, if it has dynamics and several charts.
std::shared_ptr<const Rom> InOneBasis(std::shared_ptr<const Model> model);

// Runs from `rows` of the data, for a model that is still being fitted. It must
// outlive the result.
absl::StatusOr<Run> StartRun(const Model& model, const Snapshots& data,
                             std::span<const Index> rows,
                             std::optional<double> max_norm = {});

// The whole model as arrays; docs/atlas.md lists them. A model that is moved in
// gives up each basis as it is copied, so that none is held twice.
NamedArrays ToArrays(Model model);
// The reverse. The arrays may come from anywhere: they are checked.
absl::StatusOr<Model> FromArrays(const NamedArrays& arrays);

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_MODEL_H_
