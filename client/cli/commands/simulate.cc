#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/formats/writer.h"
#include "core/systems/registry.h"
#include "fmt/format.h"
#include "proto/convert/convert.h"

namespace orrery::cli {
namespace {

class SimulateSystem : public Command {
  Usage Describe() override {
    return {
        "simulate",
        "Record a built-in system, after its transient",
        "orrery simulate ks2d-travelling --steps 3000 --set grid=64 -o ks.npz",
        {{"SYSTEM", &system_, fmt::to_string(fmt::join(SystemNames(), ", ")),
          kRequired},
         {"--steps N", &steps_, "The number of snapshots", kRequired},
         {"--set KEY=VALUE", &settings_, "Change a setting; may be repeated"},
         {"-o,--output FILE", &output_, "Its extension names the format",
          kRequired}}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Settings settings, ParseSettings(settings_));
    ASSIGN_OR_RETURN(System system, MakeSystem(system_, settings));
    system.seed = session.options().seed.value_or(0);
    ASSIGN_OR_RETURN(StateWriter writer,
                     StateWriter::Create(output_, system.layout));
    const Index rows = steps_.value_or(0);
    RETURN_IF_ERROR(Simulate(
        system, rows,
        [&](ConstMatrixRef block) { return writer.Append(block); },
        ProgressBar().AsProgress()));
    RETURN_IF_ERROR(writer.Finish(ProgressBar().AsProgress()));

    const double dt = system.layout.step();
    std::string text = fmt::format(
        "Wrote {} of {} (state {}, dt {:g}) to {}\n", Counted(rows, "snapshot"),
        system_, FormatState(ToProto(system.layout)), dt, output_);
    if (!writer.stores_dt()) {
      text +=
          fmt::format("That format has no time step: pass --dt {:.10g}\n", dt);
    }
    session.Print({{"system", system_},
                   {"snapshots", rows},
                   {"state_size", system.layout.size()},
                   {"shape", system.layout.shape},
                   {"dt", dt},
                   {"output", output_}},
                  text);
    return absl::OkStatus();
  }

  std::string system_;
  std::optional<int64_t> steps_;
  std::vector<std::string> settings_;
  std::string output_;
};

}  // namespace

Commands SimulateCommands() { return Make<SimulateSystem>(); }

}  // namespace orrery::cli
