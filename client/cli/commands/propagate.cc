#include "client/cli/data_arguments.h"
#include "client/cli/forcing_arguments.h"
#include "client/cli/interrupt.h"
#include "client/cli/model_text.h"
#include "client/cli/output_files.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/model/ensemble.h"

namespace orrery::cli {
namespace {

class Propagate : public Command {
  using Request = v1::PropagateRequest;

  Usage Describe() override {
    std::vector<Argument> data = data_.Arguments();
    data[0].required = false;
    return Usage{
        "propagate",
        "Carry uncertainty forward, as an ensemble",
        "orrery propagate wake wake.npy --members 100 --steps 500 -o runs.npy",
        {ModelArgument(&model_),
         {"--steps N", Into(request_, &Request::set_steps),
          "The number of steps", kRequired},
         {"-o FILE", &file_,
          "(members, steps, state...), or the other output: statistics as "
          ".npz, .nc or .csv",
          kRequired},
         {"--members E", Into(request_, &Request::set_members),
          "The futures to draw from one start, with the model's own error in "
          "them"},
         {"--each-row", Into(request_, &Request::set_each_row),
          "Start a member from each row, as an atlas or a Koopman model does "
          "for states without --members or --row"},
         {"--row I", &row_,
          "That start, among the rows selected (default: the last)"},
         {"--output WHAT", request_.mutable_output(),
          "states (the default), statistics (mean, spread and quantiles), or a "
          "cnm's visits or probabilities"},
         {"--quantiles P1,P2,...", EachInto(request_, &Request::add_quantiles),
          "For statistics (default 0.05,0.5,0.95)"},
         {"--every N", Into(request_, &Request::set_every),
          "Write only every N-th step"},
         {"--perturbation X", Into(request_, &Request::set_perturbation),
          "In place of that error: noise on each coordinate of an atlas's "
          "start, as a share of its deviation"},
         {"--interpolation spline|linear", request_.mutable_interpolation(),
          "Cnm: how paths go between centroids (default: the model's)"},
         {"--output-step DT", Into(request_, &Request::set_output_step),
          "Cnm: the time that a step takes (default: the model's dt)"},
         {"--max-norm X", Into(request_, &Request::set_max_norm),
          "Diverged at this distance from the training mean"}}}
        .With(forcing_.Arguments(data_))
        .With(data);
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model,
                     GetModelFor(client, model_, {file_}));
    RETURN_IF_ERROR(FillRequest(session, model));
    const bool states =
        request_.output().empty() || request_.output() == "states";
    const bool table = request_.output() == "probabilities" &&
                       model.has_cnm() && !file_.ends_with(".npz");
    ASSIGN_OR_RETURN(const v1::PropagateSummary summary,
                     states  ? WriteMembers(client, model)
                     : table ? WriteProbabilities(client, model)
                     : request_.output() == "statistics"
                         ? WriteStatistics(client, model)
                         : WriteArchive(client));
    session.WarnAll(summary.warnings());
    if (summary.diverged_members() > 0) {
      session.MarkDiverged();
      session.Warn(fmt::format(
          "{} of {} diverged, the first at step {}, and {} from then on",
          summary.diverged_members(), Counted(summary.members(), "member"),
          summary.diverged_at_step(), states ? "are NaN" : "are left out"));
    }
    Json json = ToJson(summary);
    json["output"] = file_;
    session.Print(
        json,
        fmt::format("Wrote the {} of {} of {}, {} {:g} apart, to {}\n",
                    states ? "states" : request_.output(),
                    Counted(summary.members(), "member"), summary.model(),
                    Counted(summary.steps(), "step"), summary.dt(), file_) +
            DescribeCnmRun(summary.cnm(), model.layout()));
    return absl::OkStatus();
  }

  int64_t every() const { return std::max<int64_t>(1, request_.every()); }

  absl::Status FillRequest(Session& session, const v1::Model& model) {
    request_.set_model(FullName(model));
    request_.set_seed(session.options().seed.value_or(0));
    RETURN_IF_ERROR(forcing_.AddTo(session, model, data_, request_));
    if (data_.items().empty()) {
      return row_ ? InvalidArgument("--row needs the DATA that it is a row of")
                  : absl::OkStatus();
    }
    if (!row_ && !request_.has_members() && !request_.has_perturbation() &&
        (model.inputs().empty() || request_.each_row())) {
      std::vector<Snapshots> parts;
      RETURN_IF_ERROR(data_.AddTo(session, request_, &parts));
      const bool one = model.has_cnm()
                           ? !request_.each_row()
                           : parts.size() == 1 && parts[0].rows() == 1;
      if (one) start_ = parts.back().ClockFrom(parts.back().rows() - 1);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(start_, data_.AddStartTo(session, model, row_, request_));
    return absl::OkStatus();
  }

  // Sets the dt of `layout` too.
  absl::StatusOr<WriteOptions> TimesOfStates(const v1::Model& model,
                                             v1::Layout& layout) const {
    layout = LayoutOfRuns(model, every());
    // The service refuses any other output_step, in its own words.
    const double dt = request_.output_step() * static_cast<double>(every());
    if (!(dt > 0 && std::isfinite(dt)))
      return TimesOfRuns(model, start_, every());
    const double lags = dt / (layout.has_dt() ? layout.dt() : 1);
    layout.set_dt(dt);
    return TimesOfRuns(model, start_, every(), lags);
  }

  absl::StatusOr<v1::PropagateSummary> WriteStatistics(
      const Client& client, const v1::Model& model) const {
    v1::Layout layout;
    ASSIGN_OR_RETURN(const WriteOptions times, TimesOfStates(model, layout));
    std::span<const double> shares(request_.quantiles().data(),
                                   request_.quantiles_size());
    if (shares.empty()) shares = kUsualQuantiles;
    PartsWriter::Part quantiles = {"quantiles", {}};
    for (const double share : shares)
      quantiles.names.push_back(fmt::format("p{:02g}", 100 * share));
    ASSIGN_OR_RETURN(
        PartsWriter writer,
        PartsWriter::Create(
            file_, forcing_.FilesWith(data_),
            {{"mean", {"mean"}}, {"spread", {"spread"}}, quantiles}, layout,
            times));
    ProgressBar bar;
    int64_t rows = 0;
    const auto take = [&](const std::string& name,
                          const v1::Tensor& block) -> absl::Status {
      if (name == "mean") rows += block.shape(0);
      RETURN_IF_ERROR(writer.Append(name, block));
      return bar.Update("propagating", rows * every(), request_.steps());
    };
    ASSIGN_OR_RETURN(const v1::PropagateSummary summary,
                     client.Propagate(request_, take));
    RETURN_IF_ERROR(writer.Finish());
    return summary;
  }

  absl::StatusOr<v1::PropagateSummary> WriteMembers(
      const Client& client, const v1::Model& model) const {
    v1::Layout layout;
    ASSIGN_OR_RETURN(WriteOptions options, TimesOfStates(model, layout));
    options.steps_per_member = std::max<int64_t>(1, request_.steps() / every());
    ASSIGN_OR_RETURN(
        StateWriter writer,
        CreateStateFile(file_, forcing_.FilesWith(data_), layout, options));
    ProgressBar bar;
    int64_t rows = 0;
    const auto take = [&](const std::string& name,
                          const v1::Tensor& block) -> absl::Status {
      if (name == "states") {
        RETURN_IF_ERROR(AppendStates(block, writer));
        rows += block.shape(0);
      }
      return bar.Count("states written", rows);
    };
    ASSIGN_OR_RETURN(const v1::PropagateSummary summary,
                     client.Propagate(request_, take));
    RETURN_IF_ERROR(writer.Finish(ProgressBar().AsProgress()));
    return summary;
  }

  // As (steps, K), with a column named for each cluster.
  absl::StatusOr<v1::PropagateSummary> WriteProbabilities(
      const Client& client, const v1::Model& model) const {
    v1::Layout layout;
    layout.add_shape(model.cnm().cluster_names_size());
    for (const int64_t name : model.cnm().cluster_names())
      layout.add_names(fmt::format("cluster {}", name));
    const v1::Layout steps = LayoutOfRuns(model, every());
    layout.set_dt((steps.has_dt() ? steps.dt() : 1) *
                  static_cast<double>(model.cnm().markov().lag()));
    ASSIGN_OR_RETURN(
        const WriteOptions times,
        TimesOfRuns(model, start_, every(),
                    static_cast<double>(model.cnm().markov().lag())));
    ASSIGN_OR_RETURN(
        StateWriter writer,
        CreateStateFile(file_, forcing_.FilesWith(data_), layout, times));
    const auto take = [&](const std::string& name, const v1::Tensor& block) {
      return name == "probabilities" ? AppendStates(block, writer)
                                     : absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const v1::PropagateSummary summary,
                     client.Propagate(request_, take));
    RETURN_IF_ERROR(writer.Finish(ProgressBar().AsProgress()));
    return summary;
  }

  absl::StatusOr<v1::PropagateSummary> WriteArchive(
      const Client& client) const {
    ASSIGN_OR_RETURN(NpzWriter archive,
                     CreateArchive(file_, forcing_.FilesWith(data_)));
    const auto take = [&](const std::string& name, const v1::Tensor& block) {
      RETURN_IF_ERROR(AppendArray(name, block, archive));
      return CheckInterrupt();
    };
    ASSIGN_OR_RETURN(const v1::PropagateSummary summary,
                     client.Propagate(request_, take));
    RETURN_IF_ERROR(archive.Finish(ProgressBar().AsProgress()));
    return summary;
  }

  Request request_;
  std::string model_;
  DataArguments data_;
  RunForcing forcing_;
  std::string file_;
  std::optional<int64_t> row_;
  std::optional<RowClock> start_;
};

}  // namespace

Commands PropagateCommands() { return Make<Propagate>(); }

}  // namespace orrery::cli
