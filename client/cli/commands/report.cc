#include <algorithm>

#include "client/cli/data_arguments.h"
#include "client/cli/forcing_arguments.h"
#include "client/cli/output_files.h"

namespace orrery::cli {
namespace {

class ReportCommand : public Command {
  using Request = v1::ReportRequest;

  Usage Describe() override {
    std::vector<Argument> data = data_.Arguments("--on DATA...");
    data[0].required = false;
    data[0].help = "Also score and run them on these files or dataset:NAME";
    return Usage{
        "report",
        "Draw models as one HTML file, which works offline",
        "orrery report wake wake@1 --on test.npy -o wake.html",
        {{"MODEL", &models_, "One or more, of any families", kRequired},
         {"-o,--output FILE", &output_, "The .html file to write", kRequired},
         {"--steps N", &steps_, "With --on: the rows that each forecast spans"},
         {"--sensors N", Into(request_, &Request::set_sensors),
          "With --on: show only how an estimate follows it from that many "
          "placed sensors"},
         {"--points A,B,...", &points_,
          "The same from sensors at these points"},
         {"--noise S", Into(request_, &Request::set_noise),
          "The deviation of their noise (default: 5% of the data's)"},
         {"--every N", Into(request_, &Request::set_every),
          "They are read at every N-th step"},
         parameters_.Describe("For parametric models: where DATA was recorded"),
         data_.InputsFromArgument()}}
        .With(data);
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const auto file, OpenReport(output_, data_.Files()));
    Request request = request_;
    if (!points_.empty()) {
      ASSIGN_OR_RETURN(const Client client, session.Connect());
      ASSIGN_OR_RETURN(const v1::Model first, client.GetModel(models_[0]));
      RETURN_IF_ERROR(ParsePoints("--points", points_, client, first,
                                  *request.mutable_points()));
    } else if (!request.has_sensors() &&
               (request.has_noise() || request.has_every())) {
      return InvalidArgument("--noise and --every need --sensors or --points");
    }
    request.mutable_models()->Assign(models_.begin(), models_.end());
    if (steps_) request.set_steps(*steps_);
    RETURN_IF_ERROR(parameters_.AddTo(request));
    if (!data_.items().empty()) {
      RETURN_IF_ERROR(data_.ReadFor(session, models_));
      RETURN_IF_ERROR(data_.AddTo(session, request));
    } else if (steps_ || parameters_.given()) {
      return InvalidArgument("--steps and --parameter need --on DATA");
    }
    RETURN_IF_ERROR(WriteReport(session, request, *file));
    session.Print({{"report", output_}}, fmt::format("Wrote {}\n", output_));
    return absl::OkStatus();
  }

  std::vector<std::string> models_;
  Request request_;
  std::string points_;
  std::string output_;
  DataArguments data_;
  std::optional<int64_t> steps_;
  RunParameters parameters_;
};

}  // namespace

Commands ReportCommands() { return Make<ReportCommand>(); }

}  // namespace orrery::cli
