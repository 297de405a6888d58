#include "server/families/cnm.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/cnm/path.h"
#include "core/data/select.h"
#include "core/formats/conform.h"
#include "server/families/cnm_messages.h"
#include "server/families/cnm_runs.h"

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
  Climate climate() const override { return {model_.Mean(), model_.spread}; }
  std::span<const Index> labels() const override { return model_.labels; }

  absl::StatusOr<ProjectedBlock> Project(ConstMatrixRef states,
                                         const Snapshots& /*data*/,
                                         Range /*rows*/) const override {
    auto [clusters, centroids] = cnm::Project(model_, states);
    const Vector distances = (states - centroids).rowwise().norm();
    return ProjectedBlock{
        {{"cluster", ToArray(model_.NamesOf(std::move(clusters)))},
         {"distance", ToArray(distances)}},
        std::move(centroids)};
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
      ConstMatrixRef history,
      const v1::ForecastRequest& request) const override {
    ASSIGN_OR_RETURN(SharedProcess process, ProcessFor(request));
    return StartCnmForecast(std::move(process), history,
                            cnm::PathGroup::kForecastMembers, request);
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartLongRun(
      ConstMatrixRef history,
      const v1::ForecastRequest& request) const override {
    ASSIGN_OR_RETURN(SharedProcess process, ProcessFor(request));
    return StartCnmForecast(std::move(process), history, 1, request);
  }

  absl::StatusOr<std::unique_ptr<Ensemble>> StartEnsemble(
      const std::optional<Snapshots>& data,
      const v1::PropagateRequest& request) const override {
    std::optional<Matrix> history;
    if (data) {
      ASSIGN_OR_RETURN(const Index row,
                       FindRow(*data, request.has_row() ? request.row() : -1));
      const Snapshots rows = RowsEndingAt(*data, row, history_);
      RETURN_IF_ERROR(rows.CheckFinite({0, rows.rows()}));
      ASSIGN_OR_RETURN(history, rows.Read({0, rows.rows()}));
    }
    ASSIGN_OR_RETURN(SharedProcess process, ProcessFor(request));
    return StartCnmEnsemble(std::move(process), history, request);
  }

 private:
  template <typename Request>
  absl::StatusOr<SharedProcess> ProcessFor(const Request& request) const {
    if (plain_ != nullptr && !request.has_parameter()) return plain_;
    std::optional<double> parameter;
    if (request.has_parameter()) parameter = request.parameter();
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

  absl::Status Validate(const FitInput& input) const override {
    ASSIGN_OR_RETURN(const cnm::Options options, ReadCnmOptions(input));
    return cnm::Validate(options, input.data);
  }

  // The centroids are held as sums, as the model, and as its arrays.
  double FitBytes(const FitInput& input) const override {
    const Index clusters =
        std::clamp<Index>(input.request.cnm().clusters(), 0, input.data.rows());
    return DenseFitBytes(input.data) +
           3.0 * sizeof(double) *
               static_cast<double>(clusters * input.data.cols());
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(const cnm::Options options, ReadCnmOptions(input));
    ASSIGN_OR_RETURN(const cnm::Fitted fitted,
                     cnm::Fit(input.data, options, progress));
    v1::Model metadata;
    *metadata.mutable_cnm() = ToCnmProto(fitted);
    for (const std::string& warning : fitted.summary.warnings)
      metadata.add_warnings(warning);
    return FittedModel{
        std::move(metadata), cnm::ToArrays(fitted.model),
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
