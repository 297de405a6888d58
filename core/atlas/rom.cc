// An atlas as it runs: in reduced coordinates, with each member's chart as its
// discrete state. The members in one chart step as one matrix product.

#include <algorithm>

#include "core/atlas/charts/diagnostics.h"
#include "core/atlas/model.h"
#include "core/base/random.h"
#include "core/linalg/parallel.h"

namespace orrery::atlas {
namespace {

constexpr Index kUsualMembers = 32;
constexpr double kUsualPerturbation = 0.01;

// Some members in one chart, and the space to step them in.
struct Batch {
  Index chart = 0;
  std::vector<Index> members;
  Matrix coordinates;
  std::vector<Switches::Location> locations;
  Dynamics::Workspace workspace;
  Index guarded = 0;
};

struct Batches {
  std::vector<Batch> all;
  std::vector<Index> open;  // (K): the one being filled, or -1.

  // Sorts the live members into the first batches, and returns how many.
  Index Fill(const Members& members, Index clusters) {
    // Large enough for the kernel to run near its peak, small enough to share
    // out evenly, and multiples of its six rows.
    const size_t size = members.size() < 96 ? 12 : 24;
    open.assign(clusters, -1);
    Index used = 0;
    for (Index i = 0; i < members.size(); ++i) {
      if (!members.alive(i)) continue;
      Index& b = open[members.discrete[i]];
      if (b < 0 || all[b].members.size() == size) {
        b = used++;
        if (used > std::ssize(all)) all.emplace_back();
        all[b].chart = members.discrete[i];
        all[b].members.clear();
      }
      all[b].members.push_back(i);
    }
    return used;
  }
};

void StepBatch(const Model& model, Batch& batch, Members& members,
               Vector& distances) {
  const Index rank = model.geometry.bases[batch.chart].rows();
  Matrix& a = batch.coordinates;
  a.resize(std::ssize(batch.members), rank);
  for (Index i = 0; i < a.rows(); ++i)
    a.row(i) = members.latent.row(batch.members[i]).head(rank);
  batch.guarded = model.dynamics->Step(batch.chart, a, batch.workspace);
  model.switches.Locate(batch.chart, a, batch.workspace.mapped,
                        batch.locations);
  for (Index i = 0; i < a.rows(); ++i) {
    const Index member = batch.members[i];
    const auto [chart, distance] = batch.locations[i];
    distances[member] = distance;
    auto coordinates = members.latent.row(member);
    if (chart == batch.chart || !std::isfinite(distance)) {
      coordinates.head(rank) = a.row(i);
      continue;
    }
    const Vector mapped =
        model.switches.Map(batch.chart, chart, a.data() + i * rank);
    coordinates.setZero();
    coordinates.head(mapped.size()) = mapped;
    members.discrete[member] = chart;
  }
}

class AtlasRom : public RomOf<Model> {
 public:
  using RomOf::RomOf;

  Signature signature() const override {
    const Envelope& envelope = model_->envelope;
    return {.extent = {envelope.mean, envelope.spread},
            .history = model_->dynamics ? 1 : 0,
            .max_norm = 1000 * envelope.largest_distance,
            .labels = model_->labels};
  }

  absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                Index count) const override {
    const auto last = states.bottomRows(count);
    const ReducedStates reduced = model_->geometry.Encode(last);
    return Starts{
        {reduced.coordinates, reduced.charts},
        std::ranges::count(model_->FindUnfamiliar(last, reduced), true)};
  }

  absl::Status Step(Members& members, Index /*most*/,
                    const Progress& /*progress*/,
                    StepReport& report) const override {
    if (!report.workspace.has_value()) report.workspace = Batches();
    auto& batches = std::any_cast<Batches&>(report.workspace);
    const Index used = batches.Fill(members, model_->geometry.clusters());
    report.distances.setConstant(NAN);
    const auto step = [&](Index b) {
      StepBatch(*model_, batches.all[b], members, report.distances);
    };
    // Below this, waking a thread costs more than the step.
    if (used > 1 && members.latent.size() * members.latent.cols() > 20'000) {
      ParallelFor(used, step);
    } else {
      for (Index b = 0; b < used; ++b) step(b);
    }
    report.guarded = 0;
    for (Index b = 0; b < used; ++b) report.guarded += batches.all[b].guarded;
    return absl::OkStatus();
  }

  Matrix Decode(const Members& members,
                std::span<const Index> values) const override {
    const ReducedStates reduced = {members.discrete, members.latent};
    if (values.empty()) return model_->geometry.Decode(reduced);
    return model_->geometry.AtValues({values.begin(), values.end()})
        .Decode(reduced);
  }

  absl::StatusOr<Projection> Project(ConstMatrixRef states,
                                     const Snapshots& /*data*/,
                                     Range /*rows*/) const override {
    const ReducedStates reduced = model_->geometry.Encode(states);
    const std::vector<bool> unfamiliar =
        model_->FindUnfamiliar(states, reduced);
    ASSIGN_OR_RETURN(NamedArrays arrays,
                     Coordinates({reduced.coordinates, reduced.charts}));
    arrays["unfamiliar"] = {
        {states.rows()},
        std::vector<uint8_t>(unfamiliar.begin(), unfamiliar.end())};
    return Projection{std::move(arrays), model_->geometry.Decode(reduced),
                      std::ranges::count(unfamiliar, true)};
  }

  absl::StatusOr<Members> Scatter(const Members& one,
                                  std::optional<Index> count,
                                  std::optional<double> perturbation,
                                  uint64_t seed) const override {
    const double share = perturbation.value_or(kUsualPerturbation);
    if (!(share >= 0 && share <= 100)) {
      return InvalidArgument("perturbation is {}, but must be from 0 to 100",
                             share);
    }
    Members members =
        one.Pick(std::vector<Index>(count.value_or(kUsualMembers)));
    members.latent.array() +=
        Random(seed)
            .Normal(members.size(), one.latent.cols())
            .array()
            .rowwise() *
        (share * model_->envelope.deviations.row(one.discrete[0]).array());
    return members;
  }

  absl::StatusOr<NamedArrays> Coordinates(
      const Members& members) const override {
    return NamedArrays{{"cluster", ToArray(members.discrete)},
                       {"coordinates", ToArray(members.latent)}};
  }

  absl::StatusOr<Members> FromCoordinates(
      const NamedArrays& arrays) const override {
    const Geometry& geometry = model_->geometry;
    ASSIGN_OR_RETURN(const auto charts,
                     FindArray<Index>(arrays, "cluster", {kAnyLength}));
    const Index rows = charts.shape[0];
    ASSIGN_OR_RETURN(
        const auto coordinates,
        FindArray<double>(arrays, "coordinates", {rows, geometry.rank()}));
    for (const Index chart : charts.values) {
      if (chart >= 0 && chart < geometry.clusters()) continue;
      return InvalidArgument("cluster holds {}, but the charts are 0 to {}",
                             chart, geometry.clusters() - 1);
    }
    return Members{
        Matrix::Map(coordinates.values.data(), rows, geometry.rank()),
        {charts.values.begin(), charts.values.end()}};
  }

  // Mode 0 of a chart is its centroid.
  absl::StatusOr<Patterns> ListPatterns(
      const StateLayout& /*layout*/) const override {
    const Geometry& geometry = model_->geometry;
    Index count = geometry.clusters();
    for (const Matrix& basis : geometry.bases) count += basis.rows();
    Patterns patterns = {{{"pattern"}, {"chart"}, {"mode"}},
                         Matrix(count, geometry.state_size())};
    Index row = 0;
    for (Index k = 0; k < geometry.clusters(); ++k) {
      for (Index mode = 0; mode <= geometry.bases[k].rows(); ++mode, ++row) {
        patterns.real.row(row) = mode == 0 ? geometry.centroids.row(k)
                                           : geometry.bases[k].row(mode - 1);
        patterns.Label({row, k, mode});
      }
    }
    return patterns;
  }

  absl::StatusOr<std::map<std::string, double>> Measure(
      const Snapshots& data, const Vector& scale,
      const Progress& progress) const override {
    if (model_->geometry.clusters() == 1)
      return Rom::Measure(data, scale, progress);
    ASSIGN_OR_RETURN(const Diagnostics found,
                     Diagnose(model_->geometry, data, progress, scale));
    return std::map<std::string, double>{
        {"boundary_squared_error", found.at_boundaries.mean_squared()},
        {"switch_relative_error", found.after_switches.mean_relative()}};
  }
};

}  // namespace

std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Model> model) {
  return std::make_shared<AtlasRom>(std::move(model));
}

absl::StatusOr<Run> StartRun(const Model& model, const Snapshots& data,
                             std::span<const Index> rows,
                             std::optional<double> max_norm) {
  const std::shared_ptr<const Model> borrowed(std::shared_ptr<void>(), &model);
  return Run::Start(orrery::Model(MakeRom(borrowed)), data, rows,
                    {.max_norm = max_norm});
}

}  // namespace orrery::atlas
