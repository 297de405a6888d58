// evaluate and compare.

#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "client/cli/data_arguments.h"
#include "client/cli/forcing_arguments.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/base/percent.h"

namespace orrery::cli {
namespace {

std::string Percent(double share, bool known = true) {
  if (!known || std::isnan(share)) return "-";
  return std::isinf(share) ? "diverged" : FormatPercent(share);
}

std::string Figure(double value, bool known = true) {
  return known && !std::isnan(value) ? fmt::format("{:.3g}", value) : "-";
}

// The first and last lead times, and two between, by their index.
std::vector<int> LeadsToShow(int count) {
  std::vector<int> shown;
  for (const int i : {0, count / 3, 2 * count / 3, count - 1}) {
    if (i >= 0 && i < count && (shown.empty() || i > shown.back()))
      shown.push_back(i);
  }
  return shown;
}

std::string ForecastTable(const v1::Evaluation& evaluation,
                          const v1::Layout& layout,
                          const std::vector<v1::Score>& scores) {
  const std::vector<int> shown = LeadsToShow(evaluation.lead_times_size());
  TableRows rows = {{"", "projection", "forecast"}};
  for (const int i : shown)
    rows[0].push_back("at " + BriefDuration(evaluation.lead_times(i), layout));
  rows[0].insert(rows[0].end(), {"horizon", "diverged", "covered", "CRPS"});
  for (const v1::Score& score : scores) {
    const v1::ForecastScore& forecast = score.forecast();
    const bool ran = score.has_forecast();
    std::vector<std::string> row = {
        score.model(),
        Percent(score.projection_error(), score.has_projection_error()),
        Percent(forecast.mean_error(), ran)};
    for (const int i : shown)
      row.push_back(ran ? Percent(forecast.median_errors(i)) : "-");
    const bool outlasts =
        ran && forecast.horizon() >= evaluation.lead_times(shown.back());
    const std::string horizon =
        !ran ? "-"
        : forecast.horizon() < evaluation.lead_times(0)
            ? "none"
            : (outlasts ? ">" : "") + BriefDuration(forecast.horizon(), layout);
    row.push_back(horizon);
    row.push_back(Percent(forecast.diverged(), ran));
    row.push_back(Percent(forecast.coverage(), ran));
    row.push_back(Percent(forecast.crps(), ran));
    rows.push_back(std::move(row));
  }
  return FormatTable(rows, "  ");
}

// A row for each of the first named columns.
std::string ColumnTable(const std::vector<v1::Score>& scores) {
  constexpr int kMostColumns = 16;
  TableRows rows = {{""}};
  std::map<std::string, size_t> places;
  for (const v1::Score& score : scores) {
    if (score.forecast().columns().empty()) continue;
    rows[0].push_back(score.model());
    for (const v1::ColumnError& column : score.forecast().columns()) {
      const std::string key = absl::AsciiStrToLower(column.name());
      if (!places.contains(key) && places.size() == kMostColumns) continue;
      if (places.emplace(key, rows.size()).second)
        rows.push_back(
            {column.unit().empty()
                 ? column.name()
                 : fmt::format("{} ({})", column.name(), column.unit())});
      std::vector<std::string>& row = rows[places[key]];
      row.resize(rows[0].size(), "-");
      row.back() = Figure(column.error());
    }
  }
  for (std::vector<std::string>& row : rows) row.resize(rows[0].size(), "-");
  return places.empty()
             ? ""
             : "\nRMS errors of the forecasts, in each column's own unit\n" +
                   FormatTable(rows, "  ");
}

std::string LongRunTable(const std::vector<v1::Score>& scores) {
  TableRows rows = {
      {"", "mean", "variance", "spectrum", "autocorrelation", "clusters"}};
  for (const v1::Score& score : scores) {
    const v1::LongRunScore& run = score.long_run();
    if (run.has_diverged_at_time()) {
      rows.push_back({score.model(),
                      fmt::format("diverged at {:g}", run.diverged_at_time()),
                      "-", "-", "-", "-"});
    } else if (score.has_long_run()) {
      rows.push_back({score.model(), Percent(run.mean_error()),
                      Percent(run.variance_error()),
                      Figure(run.spectrum_error()),
                      Figure(run.autocorrelation_error()),
                      Figure(run.cluster_distribution_error(),
                             run.has_cluster_distribution_error())});
    }
  }
  return FormatTable(rows, "  ");
}

std::string DescribeEvaluation(const v1::Evaluation& evaluation,
                               const v1::Layout& layout) {
  std::vector<v1::Score> scores(evaluation.models().begin(),
                                evaluation.models().end());
  scores.insert(scores.end(), evaluation.baselines().begin(),
                evaluation.baselines().end());
  std::string text =
      fmt::format("Errors on {}, relative to the spread of the training data",
                  Counted(evaluation.snapshots(), "snapshot"));
  if (evaluation.starts() > 0)
    text += ", from " + Counted(evaluation.starts(), "start");
  text +=
      "\n" + ForecastTable(evaluation, layout, scores) + ColumnTable(scores);
  if (evaluation.starts() > 0) {
    text += fmt::format("\nErrors in the statistics of one run of {}\n{}",
                        FormatDuration(evaluation.long_run_time(), layout),
                        LongRunTable(scores));
  }
  TableRows own;
  for (const v1::Score& score : scores) {
    for (const v1::Measure& measure : score.measures()) {
      if (std::isnan(measure.value())) continue;
      own.push_back({score.model(), measure.name(), Figure(measure.value())});
    }
  }
  if (!own.empty())
    text += "\nThe families' own measures\n" + FormatTable(own, "  ");
  const std::string& verdict = evaluation.verdict();
  return verdict.empty() ? text : verdict + "\n\n" + text;
}

class Evaluate : public Command {
  using Request = v1::EvaluateRequest;

  Usage Describe() override {
    return Usage{
        "evaluate",
        "Score models on held-out data, beside plain baselines",
        "orrery evaluate wake wake@1 --on test.npy --steps 500",
        {{"MODEL", &models_, "One or more, of any families", kRequired},
         {"--steps N", Into(request_, &Request::set_steps),
          "The rows that each forecast spans (default: half of the data, at "
          "most 1000)"},
         {"--starts N", Into(request_, &Request::set_starts),
          "The most forecasts (default 32)"},
         parameters_.Describe(
             "For those that are parametric: where DATA was recorded"),
         data_.InputsFromArgument()}}
        .With(data_.Arguments("--on DATA..."));
  }

  absl::Status Run(Session& session) override {
    request_.mutable_models()->Assign(models_.begin(), models_.end());
    request_.set_seed(session.options().seed.value_or(0));
    RETURN_IF_ERROR(parameters_.AddTo(request_));
    RETURN_IF_ERROR(data_.ReadFor(session, models_));
    RETURN_IF_ERROR(data_.AddTo(session, request_));
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Evaluation evaluation, Receive(client));
    session.WarnAll(evaluation.warnings());
    ASSIGN_OR_RETURN(const v1::Model first,
                     client.GetModel(evaluation.models(0).model()));
    session.Print(ToJson(evaluation),
                  DescribeEvaluation(evaluation, first.layout()));
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Evaluation> Receive(const Client& client) const {
    ProgressBar bar;
    return client.Evaluate(request_, [&](const v1::Working& working) {
      return bar.Update(working.stage(), working.fraction());
    });
  }

  Request request_;
  std::vector<std::string> models_;
  DataArguments data_;
  RunParameters parameters_;
};

class Compare : public Command {
  Usage Describe() override {
    return {"compare",
            "Measure how alike two models' clusters of the same data are",
            "orrery compare wake@1 wake@2",
            {ModelArgument(&model_),
             {"OTHER", &other_, "The second model", kRequired}}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const auto comparison,
                     client.ComparePartitions(model_, other_));
    session.Print(
        ToJson(comparison),
        fmt::format("Adjusted Rand index {:.3f} between {} and {} (1: the same "
                    "clusters; 0: unrelated)\n",
                    comparison.adjusted_rand_index(), comparison.model(),
                    comparison.other()));
    return absl::OkStatus();
  }

  std::string model_;
  std::string other_;
};

}  // namespace

Commands EvaluateCommands() { return Make<Evaluate, Compare>(); }

}  // namespace orrery::cli
