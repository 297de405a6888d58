#include "client/cli/sweep_command.h"

#include "client/cli/progress_bar.h"
#include "client/cli/report_file.h"
#include "client/cli/session.h"

namespace orrery::cli {

Usage SweepCommand::Describe() {
  return DescribeWith(
      {{"--clusters K1,K2,...",
        EachInto(sweep_, &v1::SweepRequest::add_clusters), "The values to try",
        kRequired},
       {"--test DATA", &test_,
        "Score on this (default: on a part of DATA that is held out)"},
       {"--test-rows START:STOP[:STEP]", &test_rows_,
        "The rows of --test, or else of DATA, to score on"},
       {"-o,--output FILE", &output_, "Also draw it, as an .html file"}});
}

absl::Status SweepCommand::Run(Session& session) {
  std::unique_ptr<PendingFile> file;
  if (!output_.empty()) {
    RETURN_IF_ERROR(CheckNotAnInput(output_, test_));
    ASSIGN_OR_RETURN(file, OpenReport(output_, data().items()));
  }
  ASSIGN_OR_RETURN(const v1::Layout timing, FinishRequest(session));
  *sweep_.mutable_fit() = request();
  if (!test_.empty() || !test_rows_.empty()) {
    v1::FitRequest test;
    RETURN_IF_ERROR(
        data()
            .ForOther(test_.empty() ? data().items() : test_, test_rows_)
            .AddTo(session, test));
    *sweep_.mutable_test_datasets() = test.datasets();
    *sweep_.mutable_test_selection() = test.selection();
  }
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(const v1::SweepResult result,
                   client.Sweep(sweep_, ProgressBar().AsObserver()));
  session.WarnAll(result.warnings());
  Json json = ToJson(result);
  std::string text = TextOf(result, timing);
  if (file) {
    v1::ReportRequest report;
    *report.mutable_sweep() = result;
    RETURN_IF_ERROR(WriteReport(session, report, *file));
    json["report"] = output_;
    text += fmt::format("Wrote {}\n", output_);
  }
  session.Print(json, text);
  return absl::OkStatus();
}

}  // namespace orrery::cli
