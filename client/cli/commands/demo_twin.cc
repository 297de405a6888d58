// A digital twin: a chaotic field, followed from a few noisy probes.

#include "client/cli/commands/demo.h"
#include "client/cli/text.h"
#include "core/base/percent.h"
#include "core/base/random.h"
#include "core/systems/registry.h"
#include "fmt/format.h"

namespace orrery::cli {
namespace {

constexpr Index kTwinTraining = 4000;
constexpr Index kTwinTest = 500;
constexpr Index kTwinSensors = 8;
constexpr double kTwinNoise = 0.05;

}  // namespace

absl::Status TwinDemo(Session& session) {
  Say(session, "Simulating chaos in the 2-D Kuramoto-Sivashinsky equation.");
  ASSIGN_OR_RETURN(const System system,
                   MakeSystem("ks2d-chaotic-b", {{"grid", 32}, {"dt", 0.02}}));
  const Index rows = kTwinTraining + kTwinTest;
  ASSIGN_OR_RETURN(const Matrix states, Simulate(system, rows));
  const Matrix truth = states.bottomRows(kTwinTest);

  Say(session, fmt::format("Fitting an atlas to {} snapshots of {} values.",
                           kTwinTraining, states.cols()));
  v1::FitRequest fit;
  fit.set_name("twin");
  fit.mutable_atlas();
  ASSIGN_OR_RETURN(const Snapshots training,
                   Recorded(system, states.topRows(kTwinTraining)));
  RETURN_IF_ERROR(FitDemo(session, fit, training).status());

  Say(session, fmt::format("Placing {} sensors, and following their readings.",
                           kTwinSensors));
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  v1::SensorsRequest wish;
  wish.set_model(fit.name());
  wish.set_count(kTwinSensors);
  ASSIGN_OR_RETURN(const v1::SensorPlacement placed, client.Sensors(wish));
  const std::vector<Index> points(placed.points().begin(),
                                  placed.points().end());
  const Matrix swings = truth.rowwise() - states.colwise().mean();
  const double deviation = std::sqrt(swings.array().square().mean());
  const Matrix readings =
      truth(Eigen::all, points) + kTwinNoise * deviation *
                                      Random(session.options().seed.value_or(0))
                                          .Normal(kTwinTest, kTwinSensors);
  v1::EstimateRequest request;
  request.set_model(fit.name());
  *request.mutable_points() = placed.points();
  request.set_level(0.9);
  ASSIGN_OR_RETURN(const EstimateResult found,
                   client.Estimate(request, readings));

  const auto late = [](const Matrix& whole) {
    return whole.bottomRows(kTwinTest / 2).array();
  };
  const double error =
      std::sqrt((late(found.states) - late(truth)).square().mean()) / deviation;
  const double coverage =
      (late(found.lower) <= late(truth) && late(truth) <= late(found.upper))
          .cast<double>()
          .mean();
  const double still = placed.static_errors(kTwinSensors - 1);
  ASSIGN_OR_RETURN(const Snapshots test, Recorded(system, truth));
  v1::ReportRequest report;
  *report.mutable_points() = placed.points();
  return FinishDemo(
      session, "twin", {fit.name()}, test,
      {{"points", points},
       {"error", error},
       {"coverage", coverage},
       {"static_error", still}},
      fmt::format(
          "\nAll {} values from {} sensors with {} noise, once the filter has "
          "settled:\n{}\n"
          "The same by hand, with your own readings:\n"
          "  orrery simulate ks2d-chaotic-b --set grid=32 --set dt=0.02 "
          "--steps {} -o chaos.npz\n"
          "  orrery fit atlas twin chaos.npz --rows :{}\n"
          "  orrery sensors twin --count {}\n"
          "  orrery estimate twin readings.csv --points {} -o states.npy\n",
          states.cols(), kTwinSensors, FormatPercent(kTwinNoise),
          FormatTable(
              {{"error of the estimate", FormatPercent(error)},
               {"truth within its 90% interval", FormatPercent(coverage)},
               {"error from one reading alone", FormatPercent(still)}},
              "  "),
          rows, kTwinTraining, kTwinSensors, fmt::join(points, ",")),
      report,
      fmt::format(" --on chaos.npz --rows {}: --sensors {}", kTwinTraining,
                  kTwinSensors));
}

}  // namespace orrery::cli
