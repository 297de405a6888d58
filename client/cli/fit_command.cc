#include "client/cli/fit_command.h"

#include <algorithm>
#include <filesystem>

#include "client/cli/model_text.h"
#include "client/cli/output_files.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"

namespace orrery::cli {

Usage TrainingCommand::DescribeWith(const std::vector<Argument>& own) {
  return DescribeFamily()
      .With(own)
      .With({{"--scale none|standard", request_.mutable_scale(),
              "standard: divide each column or variable by its deviation "
              "(default: named ones, unless they are of one kind)"},
             {"--angles A,B", &angles_,
              "Columns that are periodic, in radians or degrees"},
             {"--seasons none|cycle|cycle+trend", request_.mutable_seasons(),
              "For dated data: what to take out and put back (default: none, "
              "but `fit auto` chooses)"}})
      .With(data_.Arguments());
}

absl::StatusOr<v1::Layout> TrainingCommand::FinishRequest(Session& session) {
  request_.set_seed(session.options().seed.value_or(0));
  for (const std::string& angle : SplitList(angles_))
    request_.add_angles(angle);
  RETURN_IF_ERROR(FinishOptions(session));
  std::vector<Snapshots> parts;
  RETURN_IF_ERROR(data_.AddTo(session, request_, &parts));
  return data_.LayoutOfRows(v1::Model(), parts);
}

Usage FitCommand::Describe() {
  return DescribeWith(
             {{"NAME", request().mutable_name(),
               "The model; a name that is taken gets a new version", kRequired},
              {"--inputs A,B", &inputs_,
               "Columns or variables of DATA that act on the state, and are no "
               "part of it"},
              data().InputsFromArgument(),
              {"--input-delays N",
               Into(request(), &v1::FitRequest::set_input_delays),
               "The rows of each input that a step reads (default: chosen)"},
              {"--latent N", Into(request(), &v1::FitRequest::set_latent),
               "With inputs or parameters: the coordinates that the state does "
               "not show (default: chosen)"}})
      .With(parameters_.Arguments());
}

absl::Status FitCommand::Run(Session& session) {
  // Otherwise `fit atlas run*.npy` would fit all but the first file.
  const std::filesystem::path name = request().name();
  std::error_code error;
  if (name.has_extension() &&
      name.extension() ==
          std::filesystem::path(data().items()[0]).extension() &&
      std::filesystem::exists(name, error) &&
      std::ranges::count(data().items(), request().name()) == 0) {
    return InvalidArgument(
        "{} is a data file, but stands where the model's NAME goes: put a name "
        "before it",
        request().name());
  }
  RETURN_IF_ERROR(parameters_.AddTo(data().items(), request()));
  data().NameInputs(SplitList(inputs_));
  RETURN_IF_ERROR(FinishRequest(session).status());
  if (request().input_datasets().empty() || data().Files() != data().items()) {
    for (const std::string& column : data().InputColumns())
      request().add_inputs(column);
  }
  ASSIGN_OR_RETURN(const Client client, session.Connect());
  ASSIGN_OR_RETURN(const v1::Model model,
                   client.Fit(request(), ProgressBar().AsObserver()));
  PrintModel(session, model, Tables::kFirstRows);
  return absl::OkStatus();
}

Usage SweepCommand::Describe() {
  return DescribeWith(
      {{"--clusters K1,K2,...",
        EachInto(sweep_, &v1::SweepRequest::add_clusters), "The values to try",
        kRequired},
       {"--test DATA...", &test_,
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
