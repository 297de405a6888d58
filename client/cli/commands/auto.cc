#include "client/cli/fit_command.h"

namespace orrery::cli {
namespace {

class FitAuto : public FitCommand {
  Usage DescribeFamily() override {
    return {"fit auto",
            "Try the families on held-out rows, and keep the one that "
            "forecasts best",
            "orrery fit auto load load.csv",
            {{"--effort X",
              Into(*request().mutable_auto_(), &v1::AutoOptions::set_effort),
              "Scales the work that the atlas's search may do (default 1)"}}};
  }
};

}  // namespace

Commands AutoCommands() { return Make<FitAuto>(); }

}  // namespace orrery::cli
