// `sensors` and `estimate`.

#include <algorithm>
#include <filesystem>
#include <utility>

#include "client/cli/data_arguments.h"
#include "client/cli/forcing_arguments.h"
#include "client/cli/output_files.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/base/percent.h"
#include "fmt/format.h"
#include "proto/convert/convert.h"

namespace orrery::cli {
namespace {

// More sensors are summed up, and not listed.
constexpr int kMostSensorsListed = 32;

class Sensors : public Command {
  using Request = v1::SensorsRequest;

  Usage Describe() override {
    return {"sensors",
            "Place sensors, and say what error to expect of each count",
            "orrery sensors wake --count 4",
            {ModelArgument(&model_),
             {"--count N", Into(request_, &Request::set_count), "How many",
              kRequired},
             {"--among POINTS", &among_,
              "Where they may stand: A,B,... by name or flat index, or a file "
              "of flat indices"},
             {"--noise S", Into(request_, &Request::set_noise),
              "The deviation of their noise (default: 5% of the data's)"},
             {"--every N", Into(request_, &Request::set_every),
              "They are read at every N-th step"}}};
  }

  absl::Status AddCandidates(const Client& client, const v1::Model& model) {
    absl::Status listed = ParsePoints("--among", among_, client, model,
                                      *request_.mutable_among());
    std::error_code ignored;
    if (listed.ok() || !std::filesystem::is_regular_file(among_, ignored))
      return listed;
    ASSIGN_OR_RETURN(const v1::Tensor tensor, ReadValues(among_));
    ASSIGN_OR_RETURN(const Matrix values, ToMatrix(tensor));
    return ParsePoints(
        among_,
        fmt::format("{:.15g}", fmt::join(values.data(),
                                         values.data() + values.size(), ",")),
        client, {}, *request_.mutable_among());
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model, client.GetModel(model_));
    request_.set_model(FullName(model));
    request_.set_seed(session.options().seed.value_or(0));
    RETURN_IF_ERROR(AddCandidates(client, model));
    ASSIGN_OR_RETURN(const v1::SensorPlacement placed, Place(client));
    TableRows rows = {{"sensors", "newest place", "expected error",
                       "from one reading alone"}};
    for (int i = 0; i < placed.points_size(); ++i) {
      rows.push_back({std::to_string(i + 1), placed.names(i),
                      FormatPercent(placed.expected_errors(i)),
                      FormatPercent(placed.static_errors(i))});
    }
    session.Print(ToJson(placed),
                  fmt::format("{}\nTo follow them:\n  orrery estimate {} "
                              "READINGS --points {} -o states.npy\n",
                              FormatTable(rows), model_,
                              fmt::join(placed.points(), ",")));
    return absl::OkStatus();
  }

  absl::StatusOr<v1::SensorPlacement> Place(const Client& client) const {
    ProgressBar bar;
    return client.Sensors(request_, [&](const v1::Working& working) {
      return bar.Update(working.stage(), working.fraction());
    });
  }

  Request request_;
  std::string model_;
  std::string among_;
};

class Estimate : public Command {
  using Request = v1::EstimateRequest;

  Usage Describe() override {
    std::vector<Argument> data = data_.Arguments("DATA");
    data[0].help =
        "The readings: a row for each step and a column for each sensor, with "
        "NaN or nothing for no reading";
    return Usage{"estimate",
                 "Follow the whole state from the readings of a few sensors",
                 "orrery estimate wake probes.csv --points 3,17 -o states.npy",
                 {ModelArgument(&model_),
                  {"-o,--output FILE", &output_, "The whole state at each row",
                   kRequired},
                  {"--points A,B,...", &points_,
                   "What each column reads, by name or flat index (default: a "
                   "table's by their names, or the whole state)"},
                  {"--noise S[,S...]", EachInto(request_, &Request::add_noise),
                   "The deviation of the noise, of all sensors or of each "
                   "(default: found from the readings)"},
                  {"--smooth", Into(request_, &Request::set_smooth),
                   "Use later readings too"},
                  {"--steps N", Into(request_, &Request::set_steps),
                   "Go on past the last reading"},
                  {"--interval FILE", &interval_,
                   "Also write `lower` and `upper`, which bound the true "
                   "state: .npz, .nc, .csv, .vtu or .pvd"},
                  {"--level P", Into(request_, &Request::set_level),
                   "The chance that a value lies within them (default 0.9)"},
                  {"--details FILE.npz", &details_,
                   "Also write each row's time and parameters, whether it had "
                   "lost track, and the readings left out"},
                  {"--members E", Into(request_, &Request::set_members),
                   "The size of the ensemble (default: about 100)"}}}
        .With(forcing_.Arguments(data_))
        .With(data);
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model,
                     GetModelFor(client, model_, {output_, interval_}));
    request_.set_model(FullName(model));
    request_.set_seed(session.options().seed.value_or(0));
    RETURN_IF_ERROR(SettleLevel(interval_, request_));
    // The spread comes with any level.
    if (IsVtkName(output_) && !request_.has_level())
      request_.set_level(kUsualLevel);
    RETURN_IF_ERROR(ParsePoints("--points", points_, client, model,
                                *request_.mutable_points()));
    RETURN_IF_ERROR(forcing_.AddTo(session, model, data_, request_));
    data_.AllowGaps();
    std::vector<Snapshots> parts;
    RETURN_IF_ERROR(data_.AddTo(session, request_, &parts));
    RETURN_IF_ERROR(CreateFiles(model, parts[0].ClockFrom(0)));

    ASSIGN_OR_RETURN(const v1::EstimateSummary summary, Receive(client));
    RETURN_IF_ERROR(writer_ ? writer_->Finish(ProgressBar().AsProgress())
                            : with_spread_->Finish());
    if (archive_) RETURN_IF_ERROR(archive_->Finish(ProgressBar().AsProgress()));
    if (bounds_) RETURN_IF_ERROR(bounds_->Finish());
    Report(session, summary);
    return absl::OkStatus();
  }

  absl::Status CreateFiles(const v1::Model& model,
                           const std::optional<RowClock>& start) {
    RETURN_IF_ERROR(CheckDistinct(output_, details_));
    RETURN_IF_ERROR(CheckDistinct(output_, interval_));
    RETURN_IF_ERROR(CheckDistinct(details_, interval_));
    const std::vector<std::string> inputs = forcing_.FilesWith(data_);
    const v1::Layout layout = LayoutOfRuns(model, 1);
    // The first row is at the start, not a step after it.
    ASSIGN_OR_RETURN(WriteOptions times, TimesOfRuns(model, start, 1));
    times.start_time = 0;
    for (auto& [row, clock] : times.clocks) clock = clock.From(-1);
    if (IsVtkName(output_)) {
      ASSIGN_OR_RETURN(
          with_spread_,
          PartsWriter::Create(output_, inputs,
                              {{"states", {""}}, {"spread", {"spread"}}},
                              layout, times));
    } else {
      ASSIGN_OR_RETURN(writer_,
                       CreateStateFile(output_, inputs, layout, times));
    }
    if (!details_.empty()) {
      ASSIGN_OR_RETURN(archive_, CreateArchive(details_, inputs));
    }
    if (interval_.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(bounds_, CreateInterval(interval_, inputs, layout, times));
    return absl::OkStatus();
  }

  absl::StatusOr<v1::EstimateSummary> Receive(const Client& client) {
    ProgressBar bar;
    int64_t rows = 0;
    return client.Estimate(
        request_,
        [&](const std::string& name, const v1::Tensor& block) -> absl::Status {
          if (with_spread_) RETURN_IF_ERROR(with_spread_->Append(name, block));
          if (name == "states")
            return writer_ ? AppendStates(block, *writer_) : absl::OkStatus();
          if (bounds_ && (name == "lower" || name == "upper"))
            return bounds_->Append(name, block);
          if (name == "times") rows += block.shape(0);
          if (archive_) RETURN_IF_ERROR(AppendArray(name, block, *archive_));
          return bar.Count("states estimated", rows);
        });
  }

  void Report(Session& session, const v1::EstimateSummary& summary) const {
    session.WarnAll(summary.warnings());
    std::string text = fmt::format(
        "Wrote {} of {} from {}{} to {}\n", Counted(summary.rows(), "state"),
        summary.model(), Counted(summary.sensors_size(), "sensor"),
        summary.steps() > 0 ? fmt::format(", and {} more,", summary.steps())
                            : "",
        output_);
    Json json = ToJson(summary);
    json.erase("resume");
    json["output"] = output_;
    if (bounds_) {
      json["interval"] = interval_;
      text += fmt::format("Wrote their {:g}% interval to {}\n",
                          100 * request_.level(), interval_);
    }
    for (const v1::ParameterEstimate& one : summary.parameter_estimates())
      text += fmt::format("{} is {:.4g} ± {:.2g}\n", one.name(), one.value(),
                          one.spread());
    if (summary.sensors_size() <= kMostSensorsListed) {
      TableRows rows = {{"sensor", "noise", "readings left out", ""}};
      for (const v1::SensorSummary& one : summary.sensors()) {
        rows.push_back({one.name(), fmt::format("{:.2g}", one.noise()),
                        std::to_string(one.ignored()),
                        one.flagged() ? "disagrees" : ""});
      }
      text += FormatTable(rows, "  ");
    }
    session.Print(json, text);
  }

  Request request_;
  std::string model_;
  DataArguments data_;
  RunForcing forcing_;
  std::string points_;
  std::string output_;
  std::string interval_;
  std::string details_;

  std::optional<StateWriter> writer_;
  std::optional<PartsWriter> with_spread_;  // In its place, for a VTK file.
  std::optional<NpzWriter> archive_;
  std::optional<PartsWriter> bounds_;
};

}  // namespace

Commands SensorCommands() { return Make<Sensors, Estimate>(); }

}  // namespace orrery::cli
