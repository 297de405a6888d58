#include <algorithm>

#include "client/cli/data_arguments.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/state_file.h"
#include "client/cli/text.h"
#include "core/data/select.h"

namespace orrery::cli {
namespace {

absl::StatusOr<v1::ForecastSummary> Receive(const Client& client,
                                            const v1::ForecastRequest& request,
                                            StateWriter& writer) {
  ProgressBar bar;
  int64_t steps = 0;
  return client.Forecast(
      request,
      [&](const std::string& name, const v1::Tensor& block) -> absl::Status {
        if (name != "states") return absl::OkStatus();
        RETURN_IF_ERROR(AppendStates(block, writer));
        steps += block.shape(0);
        return bar.Update("forecasting", steps, request.steps());
      });
}

class Forecast : public Command {
  Usage Describe() override {
    return Usage{"forecast",
                 "Predict the states that follow one",
                 "orrery forecast wake wake.npy --steps 500 -o future.npy",
                 {ModelArgument(&model_),
                  {"--steps N", &steps_, "The number of states", kRequired},
                  {"-o,--output FILE", &output_,
                   "Row j is the state j + 1 steps after the start", kRequired},
                  {"--row I", &row_,
                   "The start, among the rows selected (default: the last)"},
                  {"--max-norm X", &max_norm_,
                   "Diverged at this distance from the training mean"}}}
        .With(data_.Arguments());
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model, client.GetModel(model_));
    const v1::Layout& layout = model.layout();
    ASSIGN_OR_RETURN(
        StateWriter writer,
        CreateStateFile(output_, data_.items(), layout,
                        {.start_time = layout.has_dt() ? layout.dt() : 1}));
    v1::ForecastRequest request;
    request.set_model(FullName(model));
    request.set_steps(steps_.value_or(0));
    if (max_norm_) request.set_max_norm(*max_norm_);
    RETURN_IF_ERROR(SetStart(session, model, request));

    ASSIGN_OR_RETURN(const v1::ForecastSummary summary,
                     Receive(client, request, writer));
    RETURN_IF_ERROR(writer.Finish());
    Report(session, summary);
    return absl::OkStatus();
  }

  absl::Status SetStart(Session& session, const v1::Model& model,
                        v1::ForecastRequest& request) const {
    request.set_row(row_.value_or(-1));
    if (!data_.AreFiles()) return data_.AddTo(session, request);
    ASSIGN_OR_RETURN(OpenedData opened, data_.Open(session));
    Snapshots& data = opened.snapshots;
    // A server needs only the rows that the model reads. But the number of rows
    // is how the service tells that a file is transposed.
    if (data.cols() == model.state_size()) {
      ASSIGN_OR_RETURN(const Index row, FindRow(data, request.row()));
      data = RowsEndingAt(data, row, std::max<Index>(1, model.history()));
      request.clear_row();
    }
    ASSIGN_OR_RETURN(*request.add_datasets(), session.Share(data));
    return absl::OkStatus();
  }

  void Report(Session& session, const v1::ForecastSummary& summary) const {
    session.WarnAll(summary.warnings());
    if (summary.has_diverged_at_step()) {
      session.MarkDiverged();
      session.Warn(fmt::format("the forecast diverged at step {} of {}",
                               summary.diverged_at_step(), steps_.value_or(0)));
    }
    Json json = ToJson(summary);
    json["output"] = output_;
    session.Print(
        json, fmt::format(
                  "Wrote {} of {}, {:g} apart, to {}{}\n",
                  Counted(summary.steps(), "state"), summary.model(),
                  summary.dt(), output_,
                  summary.has_diverged_at_step() ? "; then it diverged" : ""));
  }

  std::string model_;
  DataArguments data_;
  std::optional<int64_t> row_;
  std::optional<int64_t> steps_;
  std::optional<double> max_norm_;
  std::string output_;
};

}  // namespace

void AddForecastCommand(Commands& commands) {
  commands.push_back(std::make_unique<Forecast>());
}

}  // namespace orrery::cli
