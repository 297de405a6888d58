#include "client/cli/sweep_command.h"

#include "client/cli/number_list.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"

namespace orrery::cli {

Usage SweepCommand::Describe() {
  Usage usage = DescribeFamily();
  usage.arguments.insert(
      usage.arguments.begin(),
      {"--clusters K1,K2,...", &clusters_, "The values to try", kRequired});
  return std::move(usage)
      .With({{"--test DATA", &test_,
              "Score on this (default: on a part of DATA that is held out)"},
             {"--test-rows START:STOP[:STEP]", &test_rows_,
              "The rows of --test, or else of DATA, to score on"},
             ScaleArgument(&scale_)})
      .With(data_.Arguments());
}

absl::Status SweepCommand::Run(Session& session) {
  v1::SweepRequest request;
  RETURN_IF_ERROR(
      ReadNumberList("--clusters", clusters_, *request.mutable_clusters()));
  request.mutable_fit()->set_seed(session.options().seed.value_or(0));
  request.mutable_fit()->set_scale(scale_);
  RETURN_IF_ERROR(SetOptions(session, request));
  RETURN_IF_ERROR(data_.AddTo(session, *request.mutable_fit()));
  if (!test_.empty() || !test_rows_.empty()) {
    v1::FitRequest test;
    RETURN_IF_ERROR(
        data_.ForOther(test_.empty() ? data_.items() : test_, test_rows_)
            .AddTo(session, test));
    *request.mutable_test_datasets() = test.datasets();
    *request.mutable_test_selection() = test.selection();
  }
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(const v1::SweepResult result,
                   client.Sweep(request, ProgressBar().AsObserver()));
  session.WarnAll(result.warnings());
  session.Print(ToJson(result), TextOf(result));
  return absl::OkStatus();
}

}  // namespace orrery::cli
