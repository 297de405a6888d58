#include <algorithm>
#include <utility>

#include "client/cli/data_arguments.h"
#include "client/cli/forcing_arguments.h"
#include "client/cli/output_files.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/base/percent.h"

namespace orrery::cli {
namespace {

// The layout of states that hold only some points of those of `whole`.
v1::Layout AtPoints(const v1::Layout& whole,
                    const google::protobuf::RepeatedField<int64_t>& points) {
  v1::Layout layout = whole;
  layout.clear_shape();
  layout.clear_names();
  layout.clear_masked();
  layout.clear_axes();
  layout.clear_units();
  layout.clear_variable_points();
  layout.clear_fields();
  layout.clear_mesh();
  layout.add_shape(points.size());
  for (const int64_t point : points) {
    const bool named =
        whole.shape_size() == 1 && point >= 0 && point < whole.names_size();
    layout.add_names(named ? whole.names(static_cast<int>(point))
                           : fmt::format("point {}", point));
    if (named && point < whole.units_size())
      layout.add_units(whole.units(static_cast<int>(point)));
  }
  return layout;
}

class Forecast : public Command {
  using Request = v1::ForecastRequest;

  Usage Describe() override {
    return Usage{
        "forecast",
        "Predict the states that follow one",
        "orrery forecast wake wake.npy --steps 500 -o future.npy",
        {ModelArgument(&model_),
         {"--steps N", Into(request_, &Request::set_steps),
          "The number of steps", kRequired},
         {"-o,--output FILE", &output_,
          "Row j is the state j + 1 steps after the start", kRequired},
         {"--row I", &row_,
          "The start, among the rows selected (default: the last that has a "
          "state)"},
         {"--interval FILE", &interval_,
          "Also write `lower` and `upper`, which bound what will be measured: "
          ".npz, .nc, .csv, .vtu or .pvd"},
         {"--level P", Into(request_, &Request::set_level),
          "The chance that a value lies within them (default 0.9)"},
         {"--every N", Into(request_, &Request::set_every),
          "Write only every N-th step"},
         {"--points A,B,...", &points_,
          "Write only these points: columns by name, places as FIELD@X:Y, or "
          "any by flat index from 0"},
         {"--coordinates", &coordinates_,
          "Write reduced coordinates to an .npz, not states"},
         {"--state", &state_,
          "Write the state, though the model has an observable"},
         {"--details FILE.npz", &details_,
          "Also write each row's time and what the model knows of its error, "
          "such as a cnm's spread"},
         {"--max-norm X", Into(request_, &Request::set_max_norm),
          "Diverged at this distance from the training mean"}}}
        .With(forcing_.Arguments(data_))
        .With(data_.Arguments());
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model,
                     GetModelFor(client, model_, {output_, interval_}));
    request_.set_model(FullName(model));
    request_.set_seed(session.options().seed.value_or(0));
    request_.set_omit_spread(details_.empty());
    if (model.koopman().has_observable() && !state_) {
      request_.set_output("observable");
    }
    if (coordinates_) request_.set_output("coordinates");
    RETURN_IF_ERROR(SettleLevel(interval_, request_));
    RETURN_IF_ERROR(forcing_.AddTo(session, model, data_, request_));
    ASSIGN_OR_RETURN(const std::optional<RowClock> start,
                     data_.AddStartTo(session, model, row_, request_));
    RETURN_IF_ERROR(CreateFiles(client, model, start));

    ASSIGN_OR_RETURN(const v1::ForecastSummary summary, Receive(client));
    if (writer_) RETURN_IF_ERROR(writer_->Finish(ProgressBar().AsProgress()));
    if (archive_) RETURN_IF_ERROR(archive_->Finish(ProgressBar().AsProgress()));
    if (bounds_) RETURN_IF_ERROR(bounds_->Finish());
    Report(session, summary, model.layout());
    return absl::OkStatus();
  }

  absl::Status CreateFiles(const Client& client, const v1::Model& model,
                           const std::optional<RowClock>& start) {
    if (coordinates_ && !(details_.empty() && points_.empty())) {
      return InvalidArgument(
          "--coordinates writes all it has to -o: leave out --details and "
          "--points");
    }
    RETURN_IF_ERROR(CheckDistinct(output_, details_));
    RETURN_IF_ERROR(CheckDistinct(output_, interval_));
    RETURN_IF_ERROR(CheckDistinct(details_, interval_));
    if (coordinates_ || !details_.empty()) {
      ASSIGN_OR_RETURN(archive_,
                       CreateArchive(coordinates_ ? output_ : details_,
                                     forcing_.FilesWith(data_)));
    }
    if (coordinates_) return absl::OkStatus();
    v1::Layout layout = LayoutOfRuns(model, request_.every());
    if (request_.output() == "observable") {
      v1::Layout observable = model.koopman().observable();
      observable.clear_dt();
      if (layout.has_dt()) observable.set_dt(layout.dt());
      observable.set_time_unit(layout.time_unit());
      layout = std::move(observable);
    }
    RETURN_IF_ERROR(ParsePoints("--points", points_, client, model,
                                *request_.mutable_points(), &layout));
    if (!request_.points().empty())
      layout = AtPoints(layout, request_.points());
    ASSIGN_OR_RETURN(const WriteOptions times,
                     TimesOfRuns(model, start, request_.every()));
    ASSIGN_OR_RETURN(
        writer_,
        CreateStateFile(output_, forcing_.FilesWith(data_), layout, times));
    if (interval_.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(
        bounds_,
        CreateInterval(interval_, forcing_.FilesWith(data_), layout, times));
    return absl::OkStatus();
  }

  absl::StatusOr<v1::ForecastSummary> Receive(const Client& client) {
    ProgressBar bar;
    int64_t steps = 0;
    return client.Forecast(
        request_,
        [&](const std::string& name, const v1::Tensor& block) -> absl::Status {
          if (name == "states" && writer_) return AppendStates(block, *writer_);
          if (bounds_ && (name == "lower" || name == "upper"))
            return bounds_->Append(name, block);
          if (name == "times")
            steps += block.shape(0) * std::max<int64_t>(1, request_.every());
          if (archive_) RETURN_IF_ERROR(AppendArray(name, block, *archive_));
          return bar.Update("forecasting", steps, request_.steps());
        });
  }

  void Report(Session& session, const v1::ForecastSummary& summary,
              const v1::Layout& layout) const {
    session.WarnAll(summary.warnings());
    if (summary.has_diverged_at_step()) {
      session.MarkDiverged();
      session.Warn(fmt::format("the forecast diverged at step {} of {}",
                               summary.diverged_at_step(), request_.steps()));
    }
    std::string text =
        fmt::format("Wrote {} of {}, {} apart, to {}{}\n",
                    Counted(summary.steps(), "state"), summary.model(),
                    FormatDuration(summary.dt(), layout), output_,
                    summary.has_diverged_at_step() ? "; then it diverged" : "");
    if (const int last = summary.validation_times_size() - 1; last >= 0) {
      const double reach = summary.validation_times(last);
      text += fmt::format(
          "In validation the error was {} after one step and {} "
          "after {}{}\n",
          FormatPercent(summary.validation_errors(0)),
          FormatPercent(summary.validation_errors(last)),
          FormatDuration(reach, layout),
          reach < 0.999 * static_cast<double>(summary.steps()) * summary.dt()
              ? ", the longest tried"
              : "");
    }
    Json json = ToJson(summary);
    json.erase("resume");
    json["output"] = output_;
    if (bounds_) {
      json["interval"] = interval_;
      text += fmt::format("Wrote its {:g}% interval to {}\n",
                          100 * request_.level(), interval_);
    }
    session.Print(json, text);
  }

  Request request_;
  std::string model_;
  DataArguments data_;
  RunForcing forcing_;
  std::optional<int64_t> row_;
  bool coordinates_ = false;
  bool state_ = false;
  std::string output_;
  std::string details_;
  std::string interval_;
  std::string points_;

  std::optional<StateWriter> writer_;
  std::optional<NpzWriter> archive_;
  std::optional<PartsWriter> bounds_;
};

}  // namespace

Commands ForecastCommands() { return Make<Forecast>(); }

}  // namespace orrery::cli
