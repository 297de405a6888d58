#include "server/service/fit.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/estimate/measure.h"
#include "core/evaluate/split.h"
#include "core/formats/bytes.h"
#include "core/report/sample.h"
#include "proto/convert/convert.h"
#include "server/families/messages.h"
#include "server/service/forcing.h"
#include "server/service/models.h"
#include "server/service/states.h"
#include "server/store/names.h"
#include "server/store/stamps.h"

namespace orrery {
namespace {

// The fingerprint reads this many stretches of at most this many values.
constexpr Index kSamples = 256;
constexpr Index kSampleValues = 256;
constexpr int kMostSweepValues = 256;

absl::StatusOr<std::string> Fingerprint(const Snapshots& data) {
  int64_t hash = Checksum(fmt::format("{} {}", data.rows(), data.cols()));
  const Index width = std::min(kSampleValues, data.cols());
  Matrix buffer;
  for (Index i = 0; i < kSamples; ++i) {
    const Index row = i * (data.rows() - 1) / (kSamples - 1);
    const Index col = i * (data.cols() - width) / (kSamples - 1);
    ASSIGN_OR_RETURN(const MatrixView sample,
                     data.Read({row, row + 1}, {col, col + width}, buffer));
    hash = Checksum(AsBytes(sample.data(), width), hash);
  }
  return fmt::format("{:016x}", static_cast<uint64_t>(hash));
}

// A retry uploads its data again, under other temporary names. A fit is
// keyed as a sweep over nothing.
RequestKey KeyOf(const v1::SweepRequest& whole, const Family& family) {
  const v1::FitRequest& request = whole.fit();
  if (request.request_id().empty()) return {};
  std::vector<std::string> names = family.SideOf(request).datasets;
  names.insert(names.end(), whole.test_datasets().begin(),
               whole.test_datasets().end());
  names.insert(names.end(), request.datasets().begin(),
               request.datasets().end());
  std::ranges::copy(request.input_datasets(), back_inserter(names));
  std::vector<std::pair<std::string, std::string>> blanks;
  for (const std::string& name : names) {
    if (IsTemporary(name)) blanks.emplace_back(name, "");
  }
  return {request.request_id(),
          absl::StrReplaceAll(whole.SerializeAsString(), blanks)};
}

// Uses up every temporary data set of the request, even if it fails.
absl::StatusOr<FitInput> TakeInput(const v1::FitRequest& request,
                                   const absl::StatusOr<NamedFamily>& family,
                                   Datasets& datasets) {
  absl::StatusOr<Snapshots> data =
      datasets.Take({request.datasets().begin(), request.datasets().end()},
                    request.selection());
  const auto inputs = TakeInputs(nullptr, request.input_datasets(),
                                 request.selection().rows(), datasets);
  RETURN_IF_ERROR(family.status());
  if (data.ok()) data = WithRowStepAsDt(*data);
  absl::Status status = data.status();
  v1::Selection same_rows;
  same_rows.set_rows(request.selection().rows());
  const Family::Side side = family->family->SideOf(request);
  StateLayout side_layout;
  std::vector<Trajectory> side_parts;
  for (const std::string& name : side.datasets) {
    const absl::StatusOr<Snapshots> part = datasets.Take({name}, same_rows);
    status.Update(part.status());
    if (!part.ok()) continue;
    side_layout = part->layout();
    std::ranges::copy(part->trajectories(), back_inserter(side_parts));
  }
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(inputs.status());
  ASSIGN_OR_RETURN(Snapshots states,
                   DriveTrainingData(*std::move(data), *inputs, request));
  FitInput input = {request, {std::move(states)}};
  if (request.has_latent()) input.latent = request.latent();
  if (request.has_input_delays()) input.input_delays = request.input_delays();
  if ((input.latent || input.input_delays) &&
      (input.data.states.layout().drivers.empty() || request.has_cnm())) {
    return InvalidArgument(
        "`latent` and `input_delays` are for an atlas or a koopman model with "
        "`inputs` or `parameters`");
  }
  if (!side_parts.empty()) {
    ASSIGN_OR_RETURN(Snapshots channel,
                     Snapshots::Create(side_layout, std::move(side_parts)));
    input.data.side.emplace(side.channel, std::move(channel));
  }
  TransformOptions& transform = input.transform;
  ASSIGN_OR_RETURN(transform.scaling,
                   Choose<Scaling>("scale", request.scale(),
                                   {{"auto", Scaling::kAuto},
                                    {"none", Scaling::kNone},
                                    {"standard", Scaling::kStandard}}));
  transform.angles.assign(request.angles().begin(), request.angles().end());
  if (!request.seasons().empty()) {
    ASSIGN_OR_RETURN(
        transform.seasons,
        Choose<Seasonality>("seasons", request.seasons(),
                            {{"none", Seasonality::kNone},
                             {"cycle", Seasonality::kCycle},
                             {"cycle+trend", Seasonality::kCycleAndTrend}}));
  }
  return input;
}

// The driven model that stands in for the family's own. Null if none does.
absl::StatusOr<std::shared_ptr<const Family>> StandIn(const Family& family,
                                                      const FitInput& input) {
  if (input.data.states.layout().drivers.empty()) return nullptr;
  ASSIGN_OR_RETURN(std::optional<driven::Options> options,
                   family.DrivenOptions(input));
  if (!options) return nullptr;
  options->latent = input.latent;
  options->input_delays = input.input_delays;
  return MakeDrivenFamily(*std::move(options));
}

// The fit that a sweep makes for one of its values.
FitInput WithClusters(FitInput input, const std::string& family,
                      int64_t clusters) {
  google::protobuf::Message* options =
      v1::FitRequest::GetReflection()->MutableMessage(
          &input.request,
          v1::FitRequest::descriptor()->FindFieldByName(family));
  if (const auto* field = options->GetDescriptor()->FindFieldByName("clusters"))
    options->GetReflection()->SetInt64(options, field, clusters);
  return input;
}

// The test data gets the training data's transform.
absl::StatusOr<v1::SweepResult> SweepScaled(const Family& family,
                                            FitInput input,
                                            std::optional<Snapshots> test,
                                            const v1::SweepRequest& request,
                                            const Progress& progress) {
  input.transform.scaling = family.ScalingOf(input);
  const Snapshots states = input.data.states;
  ASSIGN_OR_RETURN(Transform transform,
                   Transform::Fit(states, input.transform, progress));
  ASSIGN_OR_RETURN(
      transform,
      transform.WithSeasons(
          states, ListRows(states.extents()),
          input.transform.seasons.value_or(Seasonality::kNone), progress));
  if (test) RETURN_IF_ERROR(transform.CheckDates(*test));
  input.data.states = transform.Apply(input.data.states);
  if (test) test = transform.Apply(*test);
  return family.Sweep(input, test, request, progress);
}

absl::Status CheckUnchanged(const FitInput& input) {
  for (const auto& [name, side] : input.data.side)
    RETURN_IF_ERROR(side.CheckUnchanged());
  return input.data.states.CheckUnchanged();
}

absl::StatusOr<FittedModel> FitAndDescribe(const NamedFamily& family,
                                           const FitInput& input,
                                           const Progress& progress) {
  ASSIGN_OR_RETURN(FittedModel fitted, family.family->Fit(input, progress));
  RETURN_IF_ERROR(progress.Report("saving", 0));
  v1::Model& model = fitted.metadata;
  model.set_name(input.request.name());
  if (model.family().empty()) model.set_family(family.name);
  // A warning may quote the name of a file or a column.
  for (std::string& warning : *model.mutable_warnings()) {
    warning = ToUtf8(warning);
  }
  for (std::string& choice : *model.mutable_choices()) choice = ToUtf8(choice);
  model.set_state_size(fitted.states.cols());
  *model.mutable_layout() = ToProto(fitted.states.layout());
  if (const auto& mesh = fitted.states.layout().mesh)
    fitted.arrays.insert(mesh->arrays().begin(), mesh->arrays().end());
  model.set_seed(input.request.seed());
  v1::TrainingData& data = *model.mutable_data();
  data.set_snapshots(fitted.states.rows());
  *data.mutable_trajectories() = DescribeTrajectories(fitted.states);
  ASSIGN_OR_RETURN(*data.mutable_fingerprint(), Fingerprint(fitted.states));
  return fitted;
}

}  // namespace

absl::StatusOr<v1::Job> SubmitFit(const v1::FitRequest& request,
                                  const Families& families, Datasets& datasets,
                                  Store& store, JobQueue& jobs) {
  const absl::StatusOr<NamedFamily> family =
      FindFamily(families, request, "family");
  absl::StatusOr<FitInput> input = TakeInput(request, family, datasets);
  RETURN_IF_ERROR(family.status());
  RETURN_IF_ERROR(CheckName("model name", request.name()));

  // A retry may name temporary data sets that the first try used up.
  v1::SweepRequest whole;
  *whole.mutable_fit() = request;
  const RequestKey key = KeyOf(whole, *family->family);
  ASSIGN_OR_RETURN(const std::optional<v1::Job> earlier,
                   store.jobs().FindEarlier(key));
  if (earlier) return *earlier;

  RETURN_IF_ERROR(input.status());
  ASSIGN_OR_RETURN(const auto stand_in, StandIn(*family->family, *input));
  const NamedFamily chosen = {family->name,
                              stand_in ? stand_in.get() : family->family};
  ASSIGN_OR_RETURN(double bytes, chosen.family->Validate(*input));
  bytes += std::max(report::SampleBytes(input->data.states),
                    estimate::ClimateBytes(input->data.states));
  return jobs.Submit(
      fmt::format("fit {} {}", family->name, request.name()), key, bytes,
      [&store, chosen, stand_in, taken = *std::move(input)](
          int64_t job, const Progress& progress) -> absl::Status {
        auto fitted = FitAndDescribe(chosen, taken, progress);
        RETURN_IF_ERROR(CheckUnchanged(taken));
        RETURN_IF_ERROR(fitted.status());
        return store.models()
            .Add(std::move(fitted->metadata), fitted->arrays, job)
            .status();
      });
}

absl::StatusOr<v1::Job> SubmitSweep(const v1::SweepRequest& request,
                                    const Families& families,
                                    Datasets& datasets, Store& store,
                                    JobQueue& jobs) {
  const absl::StatusOr<NamedFamily> family =
      FindFamily(families, request.fit(), "family");
  absl::StatusOr<FitInput> input = TakeInput(request.fit(), family, datasets);
  const absl::StatusOr<Snapshots> given = datasets.Take(
      {request.test_datasets().begin(), request.test_datasets().end()},
      request.test_selection());
  RETURN_IF_ERROR(family.status());
  if (request.clusters().empty() ||
      request.clusters_size() > kMostSweepValues) {
    return InvalidArgument(
        "a sweep needs from 1 to {} values of clusters, such as 2,3,4,6",
        kMostSweepValues);
  }
  const RequestKey key = KeyOf(request, *family->family);
  ASSIGN_OR_RETURN(const std::optional<v1::Job> earlier,
                   store.jobs().FindEarlier(key));
  if (earlier) return *earlier;

  RETURN_IF_ERROR(input.status());
  if (!input->data.states.layout().drivers.empty())
    return InvalidArgument("a sweep takes neither inputs nor parameters");
  std::optional<Snapshots> test;
  if (!request.test_datasets().empty()) {
    RETURN_IF_ERROR(given.status());
    ASSIGN_OR_RETURN(test, Conform(*given, input->data.states.layout(),
                                   "the training data"));
  }
  // A sweep with invalid options says so when it runs.
  const double bytes =
      family->family
          ->Validate(WithClusters(*input, family->name,
                                  std::ranges::max(request.clusters())))
          .value_or(0);
  return jobs.Submit(
      fmt::format("sweep {}", family->name), key, bytes,
      [&store, chosen = family->family, taken = *std::move(input), test,
       request](int64_t job, const Progress& progress) -> absl::Status {
        const auto result =
            SweepScaled(*chosen, taken, test, request, progress);
        RETURN_IF_ERROR(CheckUnchanged(taken));
        if (test) RETURN_IF_ERROR(test->CheckUnchanged());
        RETURN_IF_ERROR(result.status());
        return store.jobs().SetSweep(job, *result);
      });
}

}  // namespace orrery
