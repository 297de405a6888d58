// An atlas as it runs: in reduced coordinates, with each member's chart as its
// discrete state. The members in one chart step as one matrix product.

#include <algorithm>
#include <map>

#include "core/atlas/charts/diagnostics.h"
#include "core/atlas/dynamics/filter.h"
#include "core/atlas/model.h"
#include "core/base/random.h"
#include "core/flat/recipe.h"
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

// A member holds its delays one after another, each padded to the widest chart.
void StepBatch(const Model& model, Batch& batch, Members& members,
               Vector& distances) {
  const Index rank = model.geometry.bases[batch.chart].rows();
  const Index delays = model.dynamics->delays();
  const Index width = members.latent.cols() / delays;
  Matrix& a = batch.coordinates;
  a.resize(std::ssize(batch.members), delays * rank);
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index d = 0; d < delays; ++d)
      std::copy_n(&members.latent(batch.members[i], d * width), rank,
                  a.row(i).data() + d * rank);
  }
  batch.guarded = model.dynamics->Step(batch.chart, a, batch.workspace);
  model.switches.Locate(batch.chart, a.leftCols(rank), batch.workspace.mapped,
                        batch.locations);
  for (Index i = 0; i < a.rows(); ++i) {
    const Index member = batch.members[i];
    const auto [chart, distance] = batch.locations[i];
    distances[member] = distance;
    const bool stays = chart == batch.chart || !std::isfinite(distance);
    for (Index d = 0; d < delays; ++d) {
      const double* stepped = a.row(i).data() + d * rank;
      auto coordinates = members.latent.row(member).segment(d * width, width);
      if (stays) {
        std::copy_n(stepped, rank, coordinates.data());
        continue;
      }
      const Vector mapped = model.switches.Map(batch.chart, chart, stepped);
      coordinates.setZero();
      coordinates.head(mapped.size()) = mapped;
    }
    if (!stays) members.discrete[member] = chart;
  }
}

// (count, delays r): the last `count` of the consecutive `states`, each with
// those before it, all in its own chart.
Matrix WithDelays(const Geometry& geometry, ConstMatrixRef states,
                  const std::vector<Index>& charts, Index delays) {
  const Index count = std::ssize(charts);
  const Index r = geometry.rank();
  std::map<Index, Matrix> in_chart;
  Matrix latent = Matrix::Zero(count, delays * r);
  for (Index i = 0; i < count; ++i) {
    Matrix& all = in_chart[charts[i]];
    if (all.rows() == 0) all = geometry.Coordinates(charts[i], states);
    const Index row = states.rows() - count + i;
    for (Index d = 0; d < std::min(delays, row + 1); ++d)
      latent.row(i).segment(d * r, all.cols()) = all.row(row - d);
  }
  return latent;
}

class AtlasRom : public RomOf<Model> {
 public:
  using RomOf::RomOf;

  Signature signature() const override {
    const Envelope& envelope = model_->envelope;
    return {.extent = {envelope.mean, envelope.spread},
            .history = model_->history(),
            .window = model_->dynamics ? model_->dynamics->delays() : 1,
            .max_norm = 1000 * envelope.largest_distance,
            .labels = model_->labels,
            .width = model_->geometry.rank() *
                     (model_->dynamics ? model_->dynamics->delays() : 1),
            .discrete_states = model_->geometry.clusters()};
  }

  std::shared_ptr<const Rom> Blendable() const override {
    return model_->geometry.clusters() > 1 ? InOneBasis(model_) : nullptr;
  }

  absl::StatusOr<flat::Recipe> Lower() const override {
    return atlas::Lower(*model_);
  }

  absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                Index count) const override {
    const auto last = states.bottomRows(count);
    const ReducedStates reduced = model_->geometry.Encode(last);
    Starts starts = {
        {reduced.coordinates, reduced.charts},
        std::ranges::count(model_->FindUnfamiliar(last, reduced), true)};
    if (model_->history() <= 1) return starts;
    const Dynamics& dynamics = *model_->dynamics;
    starts.members.latent =
        dynamics.filter() == nullptr
            ? WithDelays(model_->geometry, states, reduced.charts,
                         dynamics.delays())
            : EstimateStarts(dynamics, model_->geometry.Coordinates(0, states),
                             count, model_->history());
    return starts;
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
    const ReducedStates reduced = {members.discrete, Newest(members)};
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
    const Vector sizes =
        share * model_->envelope.deviations.row(one.discrete[0]);
    // All delays move together, or the window would be rougher than any data.
    members.latent +=
        (Random(seed).Normal(members.size(), sizes.size()) * sizes.asDiagonal())
            .eval()
            .replicate(1, one.latent.cols() / sizes.size());
    return members;
  }

  absl::StatusOr<NamedArrays> Coordinates(
      const Members& members) const override {
    return NamedArrays{{"cluster", ToArray(members.discrete)},
                       {"coordinates", ToArray(Newest(members))}};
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

 private:
  Matrix Newest(const Members& members) const {
    return members.latent.leftCols(model_->geometry.rank());
  }
};

}  // namespace

std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Model> model) {
  return std::make_shared<AtlasRom>(std::move(model));
}

absl::StatusOr<Run> StartRun(const Model& model, const Snapshots& data,
                             std::span<const Index> rows,
                             std::optional<double> max_norm) {
  return Run::Start(Borrow(model), data, rows, {.max_norm = max_norm});
}

}  // namespace orrery::atlas
