#include "server/families/cnm.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/cnm/memory.h"
#include "core/cnm/path.h"
#include "core/data/select.h"
#include "core/formats/conform.h"
#include "server/families/cnm_messages.h"
#include "server/families/cnm_runs.h"
#include "server/families/cnm_views.h"
#include "server/families/options.h"

namespace orrery {
namespace {

class LoadedCnm : public LoadedModel {
 public:
  explicit LoadedCnm(cnm::Model model)
      : model_(std::move(model)),
        history_(cnm::HistoryRows(model_.visits(), model_.order)) {
    if (model_.parameters.empty()) {
      plain_ = std::make_shared<cnm::Process>(*cnm::Process::Create(model_));
    }
  }

  Index state_size() const override { return model_.state_size(); }
  Index history() const override { return history_; }
  bool parametric() const override { return plain_ == nullptr; }
  Climate climate() const override { return {model_.Mean(), model_.spread}; }
  std::span<const Index> labels() const override { return model_.labels; }

  absl::StatusOr<ProjectedBlock> Project(ConstMatrixRef states,
                                         const Snapshots& /*data*/,
                                         Range /*rows*/) const override {
    auto [clusters, centroids] = cnm::Project(model_, states);
    return ProjectedBlock{
        .arrays = {{"cluster", ToArray(model_.NamesOf(std::move(clusters)))}},
        .reconstruction = std::move(centroids),
        .residual_alias = "distance"};
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
      ConstMatrixRef history, const RunOptions& options) const override {
    ASSIGN_OR_RETURN(SharedProcess process, ProcessAt(options.parameter));
    return StartCnmForecast(std::move(process), history,
                            cnm::PathGroup::kForecastMembers, options);
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartLongRun(
      ConstMatrixRef history, const RunOptions& options) const override {
    ASSIGN_OR_RETURN(SharedProcess process, ProcessAt(options.parameter));
    return StartCnmForecast(std::move(process), history, 1, options);
  }

  absl::StatusOr<std::unique_ptr<Ensemble>> StartEnsemble(
      const std::optional<Snapshots>& data,
      const EnsembleOptions& options) const override {
    std::optional<Matrix> history;
    if (data) {
      const Snapshots rows = RowsEndingAt(*data, data->rows() - 1, history_);
      ASSIGN_OR_RETURN(history, rows.Read({0, rows.rows()}));
    }
    ASSIGN_OR_RETURN(SharedProcess process, ProcessAt(options.run.parameter));
    return StartCnmEnsemble(std::move(process), history, options);
  }

  absl::Status Draw(const report::Canvas& canvas,
                    report::Section& section) const override {
    return DrawCnm(model_, canvas, section);
  }

 private:
  absl::StatusOr<SharedProcess> ProcessAt(
      std::optional<double> parameter) const {
    if (!parametric()) return plain_;
    ASSIGN_OR_RETURN(cnm::Process process,
                     cnm::Process::Create(model_, parameter));
    return std::make_shared<cnm::Process>(std::move(process));
  }

  cnm::Model model_;
  Index history_;
  SharedProcess plain_;  // Null for a parametric model.
};

class CnmFamily : public Family {
 public:
  std::vector<std::string> SideDatasets(
      const v1::FitRequest& request) const override {
    return {request.cnm().labels().begin(), request.cnm().labels().end()};
  }

  bool SkipsSpikes(const v1::FitRequest& request) const override {
    return !request.cnm().has_clusters();
  }

  absl::Status Validate(const FitInput& input) const override {
    ASSIGN_OR_RETURN(const cnm::Options options, ReadCnmOptions(input));
    return cnm::Validate(options, input.data);
  }

  double FitBytes(const FitInput& input) const override {
    const absl::StatusOr<cnm::Options> options = ReadCnmOptions(input);
    return options.ok() ? cnm::FitBytes(*options, input.data) : 0;
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(const cnm::Options options, ReadCnmOptions(input));
    ASSIGN_OR_RETURN(const cnm::Fitted fitted,
                     cnm::Fit(input.data, options, progress));
    v1::Model metadata = MetadataOf(fitted.summary);
    *metadata.mutable_cnm() = ToCnmProto(fitted);
    *metadata.mutable_cnm()->mutable_options() = input.request.cnm();
    ASSIGN_OR_RETURN(NamedArrays arrays,
                     report::KeepSample(input.data, progress));
    arrays.merge(cnm::ToArrays(fitted.model));
    return FittedModel{
        std::move(metadata), std::move(arrays),
        cnm::HistoryRows(fitted.model.visits(), fitted.model.order)};
  }

  absl::StatusOr<v1::SweepResult> Sweep(
      const FitInput& input, const std::optional<Snapshots>& test,
      const v1::SweepRequest& request,
      const Progress& progress) const override {
    const v1::CnmOptions& fixed = input.request.cnm();
    if (!fixed.labels().empty() || !fixed.parameters().empty()) {
      return InvalidArgument("a sweep takes neither labels nor parameters");
    }
    if (test)
      RETURN_IF_ERROR(
          CheckSameStep(*test, input.data.layout(), "the training data"));
    cnm::SweepOptions options = {
        {request.clusters().begin(), request.clusters().end()},
        {request.orders().begin(), request.orders().end()},
        test,
        input.request.seed()};
    if (fixed.has_order()) options.orders.push_back(fixed.order());
    ASSIGN_OR_RETURN(const std::vector<cnm::Trial> trials,
                     cnm::Sweep(input.data, options, progress));
    v1::SweepResult result;
    *result.mutable_cnm() = ToCnmProto(trials);
    return result;
  }

  void DrawSweep(const v1::SweepResult& result,
                 report::Section& section) const override {
    DrawCnmSweep(result.cnm(), section);
  }

  absl::StatusOr<std::unique_ptr<const LoadedModel>> Load(
      const v1::Model& /*metadata*/, const NamedArrays& arrays) const override {
    ASSIGN_OR_RETURN(cnm::Model model, cnm::FromArrays(arrays));
    return std::make_unique<const LoadedCnm>(std::move(model));
  }
};

}  // namespace

std::shared_ptr<const Family> MakeCnmFamily() {
  return std::make_shared<CnmFamily>();
}

}  // namespace orrery
