// A cluster-based network model of the Lorenz system.

#include "client/cli/commands/demo.h"
#include "client/cli/model_text.h"
#include "core/systems/registry.h"

namespace orrery::cli {
namespace {

constexpr Index kLorenzRows = 57'000;
constexpr Index kLorenzLags = 600;

absl::StatusOr<v1::LongRunScore> ScoreOn(Session& session,
                                         const v1::Model& model,
                                         const Snapshots& truth) {
  v1::EvaluateRequest request;
  request.add_models(model.name());
  request.set_steps(kLorenzLags);
  request.set_seed(session.options().seed.value_or(0));
  ASSIGN_OR_RETURN(*request.add_datasets(), session.Share(truth));
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(const v1::Evaluation evaluation, client.Evaluate(request));
  return evaluation.models(0).long_run();
}

// The Markov model's mean state (steps, N) from the start of the training data.
absl::StatusOr<Matrix> MarkovMeans(const Client& client, const v1::Model& model,
                                   Index steps) {
  std::map<std::string, v1::Tensor> arrays;
  const auto keep = [&](const std::string& name, v1::Tensor block) {
    AppendRows(std::move(block), arrays[name]);
    return absl::OkStatus();
  };
  v1::PropagateRequest request;
  request.set_model(model.name());
  request.set_steps(steps);
  request.set_output("probabilities");
  RETURN_IF_ERROR(client.Propagate(request, keep).status());
  RETURN_IF_ERROR(client.Export(model.name(), keep).status());
  ASSIGN_OR_RETURN(const Matrix probabilities,
                   ToMatrix(arrays["probabilities"]));
  ASSIGN_OR_RETURN(const Matrix centroids, ToMatrix(arrays["centroids"]));
  return Matrix(probabilities.lazyProduct(centroids));
}

double TotalVariance(ConstMatrixRef states) {
  return (states.rowwise() - states.colwise().mean()).squaredNorm() /
         static_cast<double>(states.rows());
}

}  // namespace

absl::Status LorenzDemo(Session& session) {
  Say(session, "Simulating the Lorenz system.");
  ASSIGN_OR_RETURN(const System system, MakeSystem("lorenz63"));
  ASSIGN_OR_RETURN(const Matrix states, Simulate(system, 2 * kLorenzRows));
  const Matrix truth = states.bottomRows(kLorenzRows);

  Say(session, fmt::format("Fitting a network of clusters to {} snapshots.",
                           kLorenzRows));
  v1::FitRequest request;
  request.set_name("lorenz");
  request.mutable_cnm()->set_clusters(50);
  request.mutable_cnm()->set_order(22);
  ASSIGN_OR_RETURN(const Snapshots training,
                   Recorded(system, states.topRows(kLorenzRows)));
  ASSIGN_OR_RETURN(const Snapshots test, Recorded(system, truth));
  ASSIGN_OR_RETURN(const v1::Model model, FitDemo(session, request, training));
  ASSIGN_OR_RETURN(const v1::LongRunScore score, ScoreOn(session, model, test));
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(const Matrix means,
                   MarkovMeans(client, model, 2 * kLorenzLags));
  const double markov =
      TotalVariance(means.bottomRows(kLorenzLags)) / TotalVariance(truth);

  const v1::CnmModel& cnm = model.cnm();
  const TableRows figures = {
      {"autocorrelation error",
       fmt::format("{:.3f}", score.autocorrelation_error())},
      {"cluster distribution error",
       fmt::format("{:.3f}", score.cluster_distribution_error())},
      {"variance", fmt::format("{:.1f}% of the truth's",
                               100 + 100 * score.variance_error())}};
  return FinishDemo(
      session, "lorenz", {model.name()}, test,
      {{"clusters", cnm.clusters()},
       {"order", cnm.order()},
       {"autocorrelation_error", score.autocorrelation_error()},
       {"cluster_distribution_error", score.cluster_distribution_error()},
       {"variance_error", score.variance_error()},
       {"single_successor_share", cnm.single_successor_share()},
       {"markov_mean_variance_share", markov}},
      fmt::format(
          "\nThe model has {} clusters and order {}. One of its runs, against "
          "the next {n} snapshots:\n{}\n"
          "At this order {:.0f}% of the histories have one successor, so runs "
          "copy\n"
          "stretches of the training data. The Markov model's mean stops "
          "moving:\n"
          "after {lags} steps it has {:.1g} of the truth's variance.\n\n"
          "The same by hand:\n"
          "  orrery simulate lorenz63 --steps {} -o lorenz.npz\n"
          "  orrery fit cnm lorenz lorenz.npz --rows :{n} --clusters 50 "
          "--order 22\n"
          "  orrery evaluate lorenz --on lorenz.npz --rows {n}: --steps "
          "{lags}\n"
          "  orrery propagate lorenz --steps {n} -o run.npy\n",
          cnm.clusters(), cnm.order(), FormatTable(figures, "  "),
          100 * cnm.single_successor_share(), markov, 2 * kLorenzRows,
          fmt::arg("n", kLorenzRows), fmt::arg("lags", kLorenzLags)));
}

}  // namespace orrery::cli
