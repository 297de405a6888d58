#include "client/cli/fit_command.h"

#include "client/cli/model_text.h"
#include "client/cli/progress_bar.h"

namespace orrery::cli {

Usage FitCommand::Describe() {
  return DescribeFamily()
      .With({{"NAME", &name_,
              "The model; a name that is taken gets a new version", kRequired},
             ScaleArgument(&scale_)})
      .With(data_.Arguments());
}

absl::Status FitCommand::Run(Session& session) {
  v1::FitRequest request;
  request.set_name(name_);
  request.set_scale(scale_);
  request.set_seed(session.options().seed.value_or(0));
  RETURN_IF_ERROR(SetOptions(session, request));
  RETURN_IF_ERROR(data_.AddTo(session, request));
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(const v1::Model model,
                   client.Fit(request, ProgressBar().AsObserver()));
  PrintModel(session, model);
  return absl::OkStatus();
}

}  // namespace orrery::cli
