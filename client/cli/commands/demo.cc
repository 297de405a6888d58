// Worked examples, each on a store of its own that is gone afterwards.

#include "client/cli/commands/demo.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "client/cli/output_files.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/base/percent.h"
#include "core/formats/bytes.h"
#include "core/systems/registry.h"
#include "fmt/format.h"

namespace orrery::cli {
namespace {

double MeanRelativeError(ConstMatrixRef estimate, ConstMatrixRef truth) {
  return ((estimate - truth).rowwise().norm().array() /
          truth.rowwise().norm().array())
      .mean();
}

absl::Status TravellingWave(Session& session) {
  constexpr Index kTraining = 3000;
  constexpr Index kTest = 500;
  Say(session,
      "Simulating a travelling wave of the 2-D Kuramoto-Sivashinsky "
      "equation.");
  ASSIGN_OR_RETURN(const System system, MakeSystem("ks2d-travelling"));
  ASSIGN_OR_RETURN(const Matrix states, Simulate(system, kTraining + kTest));
  const auto test = states.bottomRows(kTest);
  const auto start = states.middleRows(kTraining - 1, 1);

  Say(session, fmt::format("Fitting an atlas to {} snapshots of {} values.",
                           kTraining, states.cols()));
  ASSIGN_OR_RETURN(const Snapshots training,
                   Recorded(system, states.topRows(kTraining)));
  ASSIGN_OR_RETURN(const Snapshots truth, Recorded(system, test));
  v1::FitRequest request;
  request.set_name("wave");
  request.mutable_atlas()->set_clusters(5);
  request.mutable_atlas()->set_rank(25);
  ASSIGN_OR_RETURN(const v1::Model model, FitDemo(session, request, training));
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(const auto projected, client.Project(model.name(), test));
  ASSIGN_OR_RETURN(const auto future,
                   client.Forecast(model.name(), start, kTest));
  if (future.summary.has_diverged_at_step()) {
    return Error(absl::StatusCode::kInternal,
                 "the forecast diverged at step {}",
                 future.summary.diverged_at_step());
  }

  const double projection = projected.summary.mean_relative_error();
  const double forecast = MeanRelativeError(future.states, test);
  const double frozen = MeanRelativeError(start.replicate(kTest, 1), test);
  return FinishDemo(
      session, "travelling", {model.name()}, truth,
      {{"clusters", model.atlas().clusters()},
       {"rank", model.atlas().rank()},
       {"projection_error", projection},
       {"forecast_error", forecast},
       {"nothing_changes_error", frozen}},
      fmt::format(
          "\nThe model has {} charts of rank {}. Its mean relative error on "
          "the next {} snapshots:\n{}\nThe same by hand:\n"
          "  orrery simulate ks2d-travelling --steps {} -o wave.npz\n"
          "  orrery fit atlas wave wave.npz --rows :{n} --clusters 5 --rank "
          "25\n"
          "  orrery project wave wave.npz --rows {n}:\n"
          "  orrery forecast wave wave.npz --rows :{n} --steps {} -o "
          "next.npy\n",
          model.atlas().clusters(), model.atlas().rank(), kTest,
          FormatTable({{"projected on the charts", FormatPercent(projection)},
                       {"forecast from one state", FormatPercent(forecast)},
                       {"assuming nothing changes", FormatPercent(frozen)}},
                      "  "),
          kTraining + kTest, kTest, fmt::arg("n", kTraining)));
}

absl::StatusOr<std::string> MakeTemporaryFolder(std::string_view purpose) {
  std::string path = std::filesystem::temp_directory_path() /
                     fmt::format("orrery-{}-XXXXXX", purpose);
  if (mkdtemp(path.data()) == nullptr)
    return SystemError("making a temporary folder");
  return path;
}

struct Example {
  std::string_view name;
  absl::Status (*run)(Session&);
};

constexpr std::array kExamples = {
    Example{"travelling", TravellingWave}, Example{"lorenz", LorenzDemo},
    Example{"logistic", LogisticDemo}, Example{"twin", TwinDemo}};

std::string ExampleNames() {
  std::array<std::string_view, kExamples.size()> names;
  std::ranges::transform(kExamples, names.begin(), &Example::name);
  return fmt::to_string(fmt::join(names, ", "));
}

class Demo : public Command {
  Usage Describe() override {
    return {"demo",
            "Simulate, fit, forecast and draw, in a store that is not kept",
            "orrery demo",
            {{"NAME", &name_, ExampleNames()}}};
  }

  absl::Status Run(Session& session) override {
    const auto* example = std::ranges::find(kExamples, name_, &Example::name);
    if (example == kExamples.end()) {
      return InvalidArgument("there is no demo '{}', only {}", name_,
                             ExampleNames());
    }
    GlobalOptions options = session.options();
    options.server.clear();
    ASSIGN_OR_RETURN(options.store, MakeTemporaryFolder("store"));
    const absl::Cleanup remove = [&] {
      std::error_code ignored;
      std::filesystem::remove_all(options.store, ignored);
    };
    Session scratch(options);
    return example->run(scratch);
  }

  std::string name_ = std::string(kExamples[0].name);
};

}  // namespace

void Say(const Session& session, const std::string& text) {
  if (session.options().json) return;
  fmt::print("{}\n", text);
  (void)std::fflush(stdout);
}

absl::StatusOr<v1::Model> FitDemo(Session& session, v1::FitRequest request,
                                  const Snapshots& data) {
  request.set_seed(session.options().seed.value_or(0));
  ASSIGN_OR_RETURN(*request.add_datasets(), session.Share(data));
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(v1::Model model,
                   client.Fit(request, ProgressBar().AsObserver()));
  session.WarnAll(model.warnings());
  return model;
}

absl::StatusOr<Snapshots> Recorded(const System& system, Matrix states) {
  return Snapshots::Create(system.layout, {{MakeSource(std::move(states))}});
}

absl::Status FinishDemo(Session& session, const std::string& demo,
                        const std::vector<std::string>& models,
                        const std::optional<Snapshots>& test, Json result,
                        const std::string& text, v1::ReportRequest request,
                        const std::string& flags) {
  // A new folder, so that nothing of the user's is replaced.
  ASSIGN_OR_RETURN(const std::string folder, MakeTemporaryFolder("report"));
  const std::string path = fmt::format("{}/{}.html", folder, demo);
  ASSIGN_OR_RETURN(const auto file, OpenReport(path, {}));
  request.mutable_models()->Assign(models.begin(), models.end());
  if (test) {
    ASSIGN_OR_RETURN(*request.add_datasets(), session.Share(*test));
  }
  RETURN_IF_ERROR(WriteReport(session, request, *file));
  result["report"] = path;
  session.Print(
      result,
      fmt::format("{}  orrery report {}{} -o {}.html\n\nOpen its report "
                  "in a browser: {}\n",
                  text, fmt::join(models, " "), flags, demo, path));
  return absl::OkStatus();
}

Commands DemoCommands() { return Make<Demo>(); }

}  // namespace orrery::cli
