#include "server/families/cnm_runs.h"

#include <algorithm>
#include <utility>

#include "core/cnm/markov.h"
#include "core/cnm/path.h"
#include "core/linalg/passes.h"
#include "server/families/bounded.h"
#include "server/families/cnm_messages.h"
#include "server/families/options.h"

namespace orrery {
namespace {

// Visits and probabilities are returned all at once.
constexpr Index kMostVisitsReturned = Index{1} << 24;
constexpr Index kMostProbabilities = Index{1} << 26;
constexpr Index kMostMarkovProducts = Index{1} << 35;
// The rows of the data between two states that are returned.
constexpr double kWidestOutputStep = 1e5;
// For the paths that are followed together.
constexpr Index kMostPathBytes = Index{2} << 30;

template <typename Summary>
void SummarizePaths(const cnm::Process& process, const cnm::RunReport& report,
                    Summary& summary) {
  for (const std::string& warning : process.warnings())
    summary.add_warnings(warning);
  if (report.runs == 0) return;
  *summary.mutable_cnm() = ToCnmProto(report, process.model());
  for (const std::string& warning : report.Warnings(process.model()))
    summary.add_warnings(warning);
}

class CnmForecaster : public Forecaster {
 public:
  CnmForecaster(SharedProcess process, cnm::PathGroup paths, bool with_spread)
      : process_(std::move(process)),
        paths_(std::move(paths)),
        with_spread_(with_spread) {}

  absl::StatusOr<ForecastBlock> Advance(Index rows, Index every) override {
    auto [mean, spread] = paths_.AdvanceMoments(rows, every, with_spread_);
    ForecastBlock block = {rows * every, std::move(mean)};
    if (with_spread_) block.fields["spread"] = std::move(spread);
    return block;
  }

  void Summarize(v1::ForecastSummary& summary) const override {
    SummarizePaths(*process_, paths_.Report(), summary);
  }

 private:
  SharedProcess process_;
  cnm::PathGroup paths_;
  bool with_spread_;
};

class CnmEnsemble : public Ensemble {
 public:
  CnmEnsemble(SharedProcess process, std::vector<Index> history,
              cnm::PathOptions options, Index members)
      : process_(std::move(process)),
        history_(std::move(history)),
        options_(options),
        members_(members) {}

  Index members() const override { return members_; }
  double step() const override { return options_.step; }
  Index values_kept() const override { return process_->coordinates().cols(); }

  absl::Status Start(Range members) override {
    const Index most = kMostPathBytes / cnm::Path::Bytes(values_kept());
    if (members.size() > most) {
      return InvalidArgument(
          "statistics of this model take at most {} members, not {}", most,
          members.size());
    }
    if (paths_) report_ += paths_->Report();
    options_.member = members.begin;
    paths_.emplace(*process_, history_, options_, members.size());
    group_size_ = members.size();
    return absl::OkStatus();
  }

  absl::Status Advance(Index rows, Index every,
                       const Progress& progress) override {
    kept_.resize(rows, group_size_ * values_kept());
    const double row_work =
        static_cast<double>(group_size_ * every) * std::max(1.0, step());
    const Blocks blocks(rows, static_cast<Index>(1e6 / row_work));
    Stage work(progress, "propagating", blocks.count());
    for (Index b = 0; b < blocks.count(); ++b) {
      kept_.middleRows(blocks[b].begin, blocks[b].size()) =
          paths_->Advance(blocks[b].size(), every);
      RETURN_IF_ERROR(work.Advance(1));
    }
    return absl::OkStatus();
  }

  Matrix States(Range members, Range rows) const override {
    const Index width = values_kept();
    Matrix picked(members.size() * rows.size(), width);
    for (Index m = 0; m < members.size(); ++m) {
      picked.middleRows(m * rows.size(), rows.size()) = kept_.block(
          rows.begin, (members.begin + m) * width, rows.size(), width);
    }
    return process_->Decode(std::move(picked));
  }

  absl::StatusOr<NamedArrays> OwnOutput(const std::string& output, Index steps,
                                        Index every) override {
    if (output == "visits") return ListVisits(steps);
    if (output == "probabilities") return ListProbabilities(steps, every);
    return InvalidArgument(
        "output is '{}', but must be one of states, statistics, visits, "
        "probabilities",
        output);
  }

  void Summarize(v1::PropagateSummary& summary) const override {
    cnm::RunReport report = report_;
    if (paths_) report += paths_->Report();
    SummarizePaths(*process_, report, summary);
  }

 private:
  absl::StatusOr<NamedArrays> ListVisits(Index steps) {
    const cnm::Model& model = process_->model();
    std::vector<Index> members;
    std::vector<Index> clusters;
    std::vector<double> times;
    for (Index member = 0; member < members_; ++member) {
      cnm::Walk walk(*process_, history_, Random(options_.seed, member));
      walk.VisitUntil(static_cast<double>(steps) * step(),
                      [&](const cnm::Visit& visit) {
                        report_.Add(visit);
                        members.push_back(member);
                        clusters.push_back(model.names[visit.cluster]);
                        times.push_back(visit.time * model.dt);
                        return std::ssize(times) <= kMostVisitsReturned;
                      });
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

  absl::StatusOr<NamedArrays> ListProbabilities(Index steps,
                                                Index every) const {
    const cnm::Model& model = process_->model();
    const Index clusters = model.clusters();
    const Index most =
        std::min(kMostProbabilities, kMostMarkovProducts / clusters) / clusters;
    if (steps > most) {
      return InvalidArgument(
          "steps is {}, but probabilities of {} clusters go on for at most {}",
          steps, clusters, most);
    }
    const Matrix all = cnm::EvolveProbabilities(
        process_->Markov(), Vector::Unit(clusters, history_.back()), steps);
    const Index rows = steps / every;
    const Vector counts = Vector::LinSpaced(rows, 1, static_cast<double>(rows));
    return NamedArrays{
        {"cluster_names", ToArray(model.names)},
        {"probabilities",
         ToArray(Matrix(all(Eigen::seqN(every - 1, rows, every), Eigen::all)))},
        {"times", ToArray(Vector(counts * static_cast<double>(every) * step() *
                                 model.dt))}};
  }

  SharedProcess process_;
  std::vector<Index> history_;
  cnm::PathOptions options_;
  Index members_;
  std::optional<cnm::PathGroup> paths_;
  Index group_size_ = 0;
  Matrix kept_;            // As PathGroup::Advance gives it.
  cnm::RunReport report_;  // Of the members before this group.
};

// The time between the states of an ensemble, in rows.
absl::StatusOr<double> ReadOutputStep(const cnm::Model& model,
                                      const EnsembleOptions& options) {
  if (options.run.output == "probabilities") {
    if (!options.output_step && options.members.value_or(1) == 1)
      return static_cast<double>(model.lag);
    return InvalidArgument(
        "probabilities are exact, at the Markov model's own step: leave out "
        "members and output_step");
  }
  if (!options.output_step) return 1.0;
  const double widest = kWidestOutputStep / static_cast<double>(options.every);
  const double step = *options.output_step / model.dt;
  if (step > 0 && step <= widest) return step;
  return InvalidArgument(
      "output_step (--output-step) is {}, but must be positive and at most "
      "{:g}",
      *options.output_step, widest * model.dt);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Forecaster>> StartCnmForecast(
    SharedProcess process, ConstMatrixRef history, Index members,
    const RunOptions& options) {
  RETURN_IF_ERROR(
      Choose<bool>("output", options.output, {{"states", true}}).status());
  cnm::PathGroup paths(*process, process->VisitsOf(history),
                       {.seed = options.seed}, members);
  const cnm::Model& model = process->model();
  auto forecaster = std::make_unique<CnmForecaster>(
      std::move(process), std::move(paths), options.spread);
  if (!options.max_norm) return forecaster;
  return Bounded(std::move(forecaster), {model.Mean(), *options.max_norm});
}

absl::StatusOr<std::unique_ptr<Ensemble>> StartCnmEnsemble(
    SharedProcess process, const std::optional<Matrix>& history,
    const EnsembleOptions& options) {
  if (options.perturbation) {
    return InvalidArgument(
        "a cnm's members differ by their draws, so it takes no perturbation");
  }
  const cnm::Model& model = process->model();
  cnm::PathOptions paths = {.seed = options.run.seed};
  ASSIGN_OR_RETURN(paths.step, ReadOutputStep(model, options));
  if (!options.interpolation.empty()) {
    ASSIGN_OR_RETURN(
        paths.interpolation,
        Choose<cnm::Interpolation>("interpolation", options.interpolation,
                                   {{"spline", cnm::Interpolation::kSpline},
                                    {"linear", cnm::Interpolation::kLinear}}));
  }
  std::vector<Index> visits = history ? process->VisitsOf(*history)
                                      : std::vector{process->first_cluster()};
  auto ensemble =
      std::make_unique<CnmEnsemble>(std::move(process), std::move(visits),
                                    paths, options.members.value_or(1));
  if (!options.run.max_norm) return ensemble;
  return Bounded(std::move(ensemble), {model.Mean(), *options.run.max_norm});
}

}  // namespace orrery
