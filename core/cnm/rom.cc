// A network model as it runs. A member is the mean of its paths, in the
// coordinates of a Process. A spline looks ahead, so the member's memory holds
// the visits that each path has still to make.

#include <algorithm>
#include <utility>

#include "core/cnm/markov.h"
#include "core/cnm/model.h"
#include "core/cnm/path.h"
#include "core/data/array_reader.h"
#include "core/linalg/parallel.h"
#include "core/linalg/rows.h"

namespace orrery::cnm {
namespace {

// Visits and probabilities are returned all at once.
constexpr Index kMostVisitsReturned = Index{1} << 24;
constexpr Index kMostProbabilities = Index{1} << 26;
constexpr Index kMostMarkovProducts = Index{1} << 35;
// The most rows of the data that a path covers without a chance to cancel.
constexpr double kLongestLeap = 1e5;
// A path that is restored draws its visits so far again.
constexpr Index kMostStepsRestored = 1'000'000;

// What a member remembers.
struct Walker {
  std::vector<Index> history;  // The visits up to its start.
  Index stream = 0;            // Of its first path's random numbers.
  // (W): its start's offset from the centroid, if the model keeps that a while.
  Vector offset = {};
  Index steps = 0;
  // They are made at the first step, so that members that wait are small.
  std::vector<std::optional<Path>> paths = {};
  Matrix samples = {};  // (paths, W)
};

const Walker& WalkerOf(const Members& members, Index i) {
  return std::any_cast<const Walker&>(members.memory[i]);
}

absl::StatusOr<NamedArrays> ListVisits(const Process& process,
                                       const Members& starts, uint64_t seed,
                                       double until, const Progress& progress,
                                       WalkReport& report) {
  const Model& model = process.model();
  std::vector<Index> members;
  std::vector<Index> clusters;
  std::vector<double> times;
  absl::Status status;
  for (Index member = 0; member < starts.size(); ++member) {
    const Walker& walker = WalkerOf(starts, member);
    Walk walk(process, walker.history, Random(seed, walker.stream));
    walk.VisitUntil(until, [&](const Visit& visit) {
      report.Add(visit);
      members.push_back(member);
      clusters.push_back(model.names[visit.cluster]);
      times.push_back(visit.time * model.dt);
      if (times.size() % 256 == 0)
        status = progress.Report("running", visit.time / until);
      return status.ok() && std::ssize(times) <= kMostVisitsReturned;
    });
    RETURN_IF_ERROR(status);
    if (std::ssize(times) > kMostVisitsReturned) {
      return InvalidArgument(
          "there are more than {} visits to return: ask for fewer steps or "
          "members",
          kMostVisitsReturned);
    }
  }
  return NamedArrays{{"member", ToArray(std::move(members))},
                     {"cluster", ToArray(std::move(clusters))},
                     {"times", {{std::ssize(times)}, std::move(times)}}};
}

absl::StatusOr<NamedArrays> ListProbabilities(const Process& process,
                                              Index start, Index steps,
                                              Index every,
                                              const Progress& progress) {
  const Model& model = process.model();
  const Index clusters = model.clusters();
  const Index most =
      std::min(kMostProbabilities, kMostMarkovProducts / clusters) / clusters;
  if (steps > most) {
    return InvalidArgument(
        "steps is {}, but probabilities of {} clusters go on for at most {}",
        steps, clusters, most);
  }
  const Matrix markov = process.Markov();
  Matrix all(steps + 1, clusters);
  all.row(0) = Vector::Unit(clusters, start);
  const Blocks blocks(steps, (1 << 20) / markov.size());
  for (Index b = 0; b < blocks.count(); ++b) {
    RETURN_IF_ERROR(progress.Report("running", 0));
    all.middleRows(blocks[b].begin + 1, blocks[b].size()) =
        EvolveProbabilities(markov, all.row(blocks[b].begin), blocks[b].size());
  }
  const Index rows = steps / every;
  const Vector counts = Vector::LinSpaced(rows, 1, static_cast<double>(rows));
  return NamedArrays{
      {"cluster_names", ToArray(model.names)},
      {"probabilities",
       ToArray(Matrix(all(Eigen::seqN(every, rows, every), Eigen::all)))},
      {"times", ToArray(Vector(counts * static_cast<double>(every * model.lag) *
                               model.dt))}};
}

class NetworkRom : public RomOf<Model> {
 public:
  explicit NetworkRom(std::shared_ptr<const Model> model)
      : RomOf(std::move(model)),
        history_(HistoryRows(model_->visits(), model_->order)),
        mean_(model_->Mean()) {
    if (!model_->parametric())
      process_ = std::make_shared<Process>(*Process::Create(*model_));
  }

  Signature signature() const override {
    return {
        .extent = {mean_, model_->spread},
        .history = history_,
        .drivers = model_->drivers,
        .stochastic = true,
        .path_bytes = Path::Bytes(std::min(model_->clusters(), mean_.size())),
        .labels = model_->labels};
  }

  absl::StatusOr<std::shared_ptr<const Rom>> For(
      const RunOptions& options) const override {
    auto ready = std::make_shared<NetworkRom>(*this);
    if (process_ == nullptr) {
      ASSIGN_OR_RETURN(Process process,
                       Process::Create(*model_, options.parameters));
      ready->process_ = std::make_shared<Process>(std::move(process));
    }
    ready->offset_ = ready->process_->DistanceFromOrigin(mean_);
    ready->paths_ = std::max<Index>(1, options.paths);
    PathOptions& paths = ready->options_;
    paths.seed = options.seed;
    if (options.output_step) paths.step = *options.output_step / model_->dt;
    if (!(paths.step > 0 && paths.step <= kLongestLeap)) {
      return InvalidArgument(
          "`output_step` is {}, but must be positive and at most {:g}",
          *options.output_step, kLongestLeap * model_->dt);
    }
    if (options.table == "probabilities") {
      if (options.output_step) {
        return InvalidArgument(
            "probabilities are at the Markov model's own step: leave out "
            "output_step");
      }
      paths.step = static_cast<double>(model_->lag);
    }
    if (options.interpolation == "spline") {
      paths.interpolation = Interpolation::kSpline;
    } else if (options.interpolation == "linear") {
      paths.interpolation = Interpolation::kLinear;
    } else if (!options.interpolation.empty()) {
      return InvalidArgument(
          "interpolation is '{}', but must be one of spline, linear",
          options.interpolation);
    }
    return ready;
  }

  double step() const override { return options_.step; }

  std::shared_ptr<const Rom> Blendable() const override {
    return MakeFlow(*model_, signature());
  }

  NamedArrays Save(const Members& one) const override {
    const Walker& walker = WalkerOf(one, 0);
    NamedArrays arrays = {{"visits", ToArray(walker.history)},
                          {"steps_walked", ToArray(std::vector{walker.steps})}};
    if (walker.offset.size() > 0) arrays["offset"] = ToArray(walker.offset);
    return arrays;
  }

  absl::StatusOr<Members> Restore(const NamedArrays& arrays) const override {
    ArrayReader reader(arrays);
    const MatrixOf<Index> visits = reader.Read<Index>("visits", {kAnyLength});
    const Index steps = reader.ReadCount("steps_walked", 0, INT64_MAX);
    Vector offset;
    if (reader.Has("offset"))
      offset = reader.Read("offset", {process_->coordinates().cols()});
    RETURN_IF_ERROR(reader.status());
    if (visits.size() > history_ || visits.minCoeff() < 0 ||
        visits.maxCoeff() >= model_->clusters())
      return InvalidArgument("the array 'visits' must name clusters");
    if (steps > kMostStepsRestored) {
      return InvalidArgument(
          "a cnm resumes for at most {} steps: start again from its states",
          kMostStepsRestored);
    }
    Members one = StartAfter({{visits.data(), visits.data() + visits.size()}});
    auto& walker = std::any_cast<Walker&>(one.memory[0]);
    walker.offset = std::move(offset);
    walker.steps = steps;
    return one;
  }

  absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                Index count) const override {
    if (process_ == nullptr) return Process::Create(*model_).status();
    std::vector<std::vector<Index>> histories;
    for (Index end = states.rows() - count + 1; end <= states.rows(); ++end) {
      histories.push_back(process_->VisitsOf(
          states.topRows(end).bottomRows(std::min(end, history_))));
    }
    Starts starts = {StartAfter(std::move(histories))};
    for (Index i = 0; i < count && model_->reach > 0; ++i) {
      const Vector offset =
          states.row(states.rows() - count + i) -
          process_->centroids().row(starts.members.discrete[i]);
      if (offset.norm() > model_->reach) ++starts.unfamiliar;
      if (model_->persistence > 0)
        std::any_cast<Walker&>(starts.members.memory[i]).offset =
            process_->Along(offset);
    }
    return starts;
  }

  absl::StatusOr<Members> FirstState() const override {
    return StartAfter({{process_->first_cluster()}});
  }

  absl::StatusOr<Members> Scatter(const Members& one,
                                  std::optional<Index> count,
                                  std::optional<double> perturbation,
                                  uint64_t /*seed*/) const override {
    if (perturbation.value_or(0) != 0) {
      return InvalidArgument(
          "a cnm's members differ by their draws, so it takes no perturbation");
    }
    Members members =
        one.size() > 1 ? one : one.Pick(std::vector<Index>(count.value_or(1)));
    for (Index i = 0; i < members.size(); ++i)
      std::any_cast<Walker&>(members.memory[i]).stream = i * paths_;
    return members;
  }

  absl::Status Step(Members& members, Index most, const Progress& progress,
                    StepReport& report) const override {
    report.steps = std::clamp<Index>(
        static_cast<Index>(kLongestLeap / std::max(1.0, step())), 1, most);
    const Index width = members.latent.cols();
    // About the work of one path, and of what is worth a thread.
    const double work =
        static_cast<double>(width + 16) *
        std::max(1.0, static_cast<double>(report.steps) * step() / 4);
    constexpr double kThreadWork = 2048;
    const auto for_each = [&](Index count, double each, const auto& body) {
      const Blocks blocks(count, static_cast<Index>(kThreadWork / each));
      const auto run = [&](Index b) {
        for (Index i = blocks[b].begin; i < blocks[b].end; ++i) body(i);
        return each > kThreadWork ? progress.Report("running", 0)
                                  : absl::OkStatus();
      };
      return blocks.count() > 1 ? TryParallelFor(blocks.count(), run) : run(0);
    };
    for (std::any& memory : members.memory) {
      auto& walker = std::any_cast<Walker&>(memory);
      walker.paths.resize(paths_);
      walker.samples.resize(paths_, width);
    }
    RETURN_IF_ERROR(for_each(members.size() * paths_, work, [&](Index i) {
      const Index member = i / paths_;
      if (!members.alive(member)) return;
      auto& walker = std::any_cast<Walker&>(members.memory[member]);
      std::optional<Path>& path = walker.paths[i % paths_];
      const Index behind = path ? 0 : walker.steps;
      if (!path) {
        PathOptions options = options_;
        options.member = walker.stream + i % paths_;
        path.emplace(*process_, walker.history, options);
      }
      path->Step(behind + report.steps, walker.samples.row(i % paths_));
    }));
    for (Index i = 0; i < members.size(); ++i) {
      if (!members.alive(i)) continue;
      auto& walker = std::any_cast<Walker&>(members.memory[i]);
      walker.steps += report.steps;
      auto mean = members.latent.row(i);
      mean = MeanRow(walker.samples);
      if (walker.offset.size() > 0)
        mean += std::pow(model_->persistence,
                         step() * static_cast<double>(walker.steps)) *
                walker.offset;
      members.discrete[i] = walker.paths[0]->cluster();
      report.distances[i] = offset_ + mean.norm();
    }
    return absl::OkStatus();
  }

  Matrix Decode(const Members& members,
                std::span<const Index> values) const override {
    return process_->Decode(members.latent, values);
  }

  Vector Spread(const Members& members) const override {
    return process_->Spread(WalkerOf(members, 0).samples);
  }

  absl::StatusOr<orrery::Projection> Project(ConstMatrixRef states,
                                             const Snapshots& /*data*/,
                                             Range /*rows*/) const override {
    auto [clusters, centroids] = cnm::Project(*model_, states);
    return orrery::Projection{
        .arrays = {{"cluster", ToArray(model_->NamesOf(std::move(clusters)))}},
        .reconstruction = std::move(centroids),
        .residual_alias = "distance"};
  }

  absl::StatusOr<NamedArrays> Tabulate(const std::string& table,
                                       const Members& starts, Index steps,
                                       Index every, const Progress& progress,
                                       Findings& findings) const override {
    if (table == "probabilities") {
      if (starts.size() > 1)
        return InvalidArgument("probabilities are exact: leave out members");
      return ListProbabilities(*process_, starts.discrete[0], steps, every,
                               progress);
    }
    if (table != "visits") {
      return InvalidArgument(
          "output is '{}', but must be one of states, statistics, visits, "
          "probabilities",
          table);
    }
    WalkReport walks;
    auto visits =
        ListVisits(*process_, starts, options_.seed,
                   static_cast<double>(steps) * step(), progress, walks);
    Record(walks, findings);
    return visits;
  }

  absl::StatusOr<Patterns> ListPatterns(
      const StateLayout& /*layout*/) const override {
    Patterns patterns = {{{"cluster"}}, model_->centroids};
    for (const Index name : model_->names) patterns.Label({name});
    return patterns;
  }

  void Account(const Members& members, Findings& findings) const override {
    WalkReport walks;
    for (Index i = 0; i < members.size(); ++i) {
      for (const std::optional<Path>& path : WalkerOf(members, i).paths) {
        if (path) walks += path->report();
      }
    }
    Record(walks, findings);
  }

 private:
  Members StartAfter(std::vector<std::vector<Index>> histories) const {
    Members members;
    for (std::vector<Index>& history : histories) {
      members.discrete.push_back(history.back());
      members.memory.emplace_back(Walker{std::move(history)});
    }
    members.latent = process_->coordinates()(members.discrete, Eigen::all);
    return members;
  }

  void Record(const WalkReport& walks, Findings& findings) const {
    if (!findings.details.has_value()) findings.details = WalkReport();
    auto& all = std::any_cast<WalkReport&>(findings.details);
    all += walks;
    findings.warnings = all.Warnings(*model_);
  }

  Index history_;
  // Null for a parametric model, until For has given it a parameter.
  std::shared_ptr<const Process> process_;
  PathOptions options_;
  Index paths_ = 1;
  // The distance from the training mean to the origin of the coordinates.
  double offset_ = 0;
  Vector mean_;  // (N)
};

}  // namespace

std::shared_ptr<const Rom> MakeRom(std::shared_ptr<const Model> model) {
  return std::make_shared<NetworkRom>(std::move(model));
}

}  // namespace orrery::cnm
