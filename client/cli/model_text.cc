#include "client/cli/model_text.h"

#include <algorithm>
#include <cmath>

#include "core/base/percent.h"
#include "fmt/format.h"

namespace orrery::cli {
namespace {

FamilyText DescribeDriven(const v1::Model& model) {
  const v1::DrivenModel& driven = model.driven();
  std::string form = driven.form();
  if (driven.degree() > 1)
    form += fmt::format(" of degree {}", driven.degree());
  if (driven.units() > 0) form += ", of " + Counted(driven.units(), "unit");
  FamilyText text = {
      fmt::format("{} of rank {} with {}",
                  model.has_koopman() ? "a Koopman model" : "an atlas",
                  driven.rank() + driven.latent(),
                  model.inputs().empty()
                      ? Counted(model.parameters_size(), "parameter")
                      : Counted(model.inputs_size(), "input")),
      {{"dynamics", form + ", with " + Counted(driven.weights(), "weight")},
       {"memory", driven.latent() > 0
                      ? Counted(driven.latent(), "latent coordinate")
                      : Counted(driven.delays(), "row") + " of states"}}};
  if (!model.inputs().empty())
    text.facts.back().back() +=
        ", and " + Counted(driven.input_delays(), "row") + " of inputs";
  if (std::ranges::any_of(driven.dead_times(), std::identity()))
    text.facts.push_back(
        {"dead times", fmt::format("at least {} rows",
                                   fmt::join(driven.dead_times(), ", "))});
  if (model.has_koopman()) text.tables = DescribeKoopman(model).tables;
  return text;
}

// Of inputs, parameters or angles.
std::string DescribeRanges(const auto& all) {
  std::vector<std::string> texts;
  texts.reserve(all.size());
  for (const auto& one : all)
    texts.push_back(fmt::format("{} from {:.4g} to {:.4g}", one.name(),
                                one.low(), one.high()));
  return fmt::to_string(fmt::join(texts, ", "));
}

FamilyText DescribeFamily(const v1::Model& model) {
  if (model.has_driven()) return DescribeDriven(model);
  switch (model.details_case()) {
    case v1::Model::kAtlas:
      return DescribeAtlas(model);
    case v1::Model::kCnm:
      return DescribeCnm(model);
    case v1::Model::kKoopman:
      return DescribeKoopman(model);
    case v1::Model::DETAILS_NOT_SET:
      break;
  }
  return {fmt::format("a model of the family {}", model.family())};
}

// The same rows for every family.
TableRows ValidationFacts(const v1::Model& model) {
  const v1::Evaluation& seen = model.validation();
  // An imported summary may lack any of these.
  if (seen.models().empty() || seen.baselines_size() < 2 ||
      seen.lead_times().empty()) {
    return {};
  }
  const v1::ForecastScore& score = seen.models(0).forecast();
  const double length = *seen.lead_times().rbegin();
  const v1::Score& best =
      *std::ranges::min_element(seen.baselines(), {}, [](const v1::Score& one) {
        return one.forecast().diverged() > 0 ? HUGE_VAL
                                             : one.forecast().mean_error();
      });
  std::string error =
      score.diverged() > 0
          ? fmt::format("diverges in {} of", FormatPercent(score.diverged()))
          : fmt::format("{} in", FormatPercent(score.mean_error()));
  error += fmt::format(" held-out runs of {} (best baseline, {}: {})",
                       FormatDuration(length, model.layout()), best.model(),
                       FormatPercent(best.forecast().mean_error()));
  const auto& errors = score.mean_errors();
  const std::string ends =
      errors.empty() ? "unknown"
                     : fmt::format("{} after one step, and {} after {}",
                                   FormatPercent(errors[0]),
                                   FormatPercent(*errors.rbegin()),
                                   FormatDuration(length, model.layout()));
  return {{"forecast error", error},
          {"by lead", ends},
          {"horizon",
           score.horizon() < seen.lead_times(0)
               ? "none: the error passes 10% in the first step"
               : fmt::format("the median error stays within 10% for {}{}",
                             score.horizon() < length ? "" : "at least ",
                             FormatDuration(score.horizon(), model.layout()))}};
}

std::string DescribeData(const v1::TrainingData& data) {
  std::string text = Counted(data.snapshots(), "snapshot");
  if (data.trajectories_size() != 1) {
    return text + " in " + Counted(data.trajectories_size(), "trajectory");
  }
  const std::string& source = data.trajectories(0).source();
  return source.empty() ? text : text + " of " + source;
}

std::string FormatTables(std::vector<ModelTable> all, Tables extent,
                         const v1::Model& model) {
  constexpr int64_t kFirstRowsOfAll = 10;
  std::string text;
  for (ModelTable& table : all) {
    const int64_t count = std::ssize(table.rows) - 1;
    const int64_t whole = std::min(count, table.most_rows);
    const int64_t first = kFirstRowsOfAll / std::ssize(all);
    // The line that tells of one more row might as well be that row.
    const int64_t shown =
        extent == Tables::kFirstRows && whole > first + 1 ? first : whole;
    table.rows.resize(1 + shown);
    if (!table.title.empty()) text += "\n" + table.title;
    text += "\n" + FormatTable(table.rows, "  ");
    if (shown < whole) {
      text += fmt::format("  and {} more: see `orrery show {}`\n",
                          count - shown, FullName(model));
    } else if (shown < count) {
      text += fmt::format("  and {} more, which --json lists\n", count - shown);
    }
  }
  return text;
}

}  // namespace

Json ModelJson(const v1::Model& model) {
  Json json = ToJson(model);
  json["layout"].erase("masked");
  json["layout"]["masked_points"] = model.layout().masked_size();
  return json;
}

Json ListEntryJson(const google::protobuf::Message& entry) {
  Json json = ToJson(entry);
  json.erase("choices");
  Json& layout = json["layout"];
  if (layout.is_object()) {
    layout.erase("names");
    layout.erase("masked");
  }
  return json;
}

void PrintModel(Session& session, const v1::Model& model, Tables tables) {
  FamilyText family = DescribeFamily(model);
  TableRows facts = ValidationFacts(model);
  facts.insert(facts.end(), family.facts.begin(), family.facts.end());
  facts.push_back({"fitted to", DescribeData(model.data())});
  facts.push_back({"state", FormatState(model.layout())});
  if (!model.layout().names().empty()) {
    facts.push_back(
        {"columns", fmt::to_string(fmt::join(model.layout().names(), ", "))});
  }
  if (!model.inputs().empty())
    facts.push_back({"inputs", DescribeRanges(model.inputs())});
  if (!model.parameters().empty())
    facts.push_back({"parameters", DescribeRanges(model.parameters())});
  if (!model.scale().empty()) {
    facts.push_back(
        {"scale", model.scale() +
                      "; all figures but the forecast's are in scaled units"});
  }
  if (!model.angles().empty())
    facts.push_back({"angles", DescribeRanges(model.angles())});
  if (!model.seasons().empty())
    facts.push_back(
        {"seasons", model.seasons() + "; the family models the anomalies"});
  facts.push_back({"dt", FormatStep(model.layout())});
  if (!model.aliases().empty()) {
    facts.push_back(
        {"aliases", fmt::to_string(fmt::join(model.aliases(), ", "))});
  }
  facts.push_back({"size", FormatBytes(model.bytes())});
  facts.push_back({"created", model.created()});
  std::string details = FormatTables(std::move(family.tables), tables, model);
  if (!model.choices().empty()) {
    details +=
        fmt::format("\nChosen:\n  {}\n", fmt::join(model.choices(), "\n  "));
  }
  session.WarnAll(model.warnings());
  session.Print(ModelJson(model),
                fmt::format("{}: {}\n{}{}", FullName(model), family.headline,
                            FormatTable(facts, "  "), details));
}

}  // namespace orrery::cli
