#include "server/families/koopman.h"

#include <utility>

#include "core/koopman/fit.h"
#include "core/koopman/memory.h"
#include "proto/convert/convert.h"
#include "server/families/koopman_messages.h"
#include "server/families/koopman_runs.h"
#include "server/families/koopman_sample.h"
#include "server/families/koopman_views.h"
#include "server/families/options.h"

namespace orrery {
namespace {

// The modes (r, state...), with NaN at masked points. Those of a complex state
// have a last axis for its real and its imaginary part.
absl::StatusOr<Array> ShapedModes(const koopman::Model& model,
                                  const StateLayout& layout) {
  ASSIGN_OR_RETURN(const ComplexMatrix modes, model.Modes());
  ComplexMatrix fields = layout.Unmask(modes.real()).cast<Complex>();
  fields.imag() = layout.Unmask(modes.imag());
  Array array = koopman::ToComplexArray(fields);
  array.shape = layout.shape;
  array.shape.insert(array.shape.begin(), model.rank());
  if (layout.complex) array.shape.push_back(2);
  return array;
}

class LoadedKoopman : public LoadedModel {
 public:
  LoadedKoopman(koopman::Model model, std::optional<StateLayout> observable)
      : model_(std::move(model)), observable_(std::move(observable)) {}

  Index state_size() const override { return model_.state_size(); }
  Index history() const override { return model_.history(); }
  Index window() const override { return model_.history(); }
  Index lag() const override { return model_.lag; }
  Climate climate() const override {
    return {model_.extent.mean, model_.extent.spread};
  }

  absl::StatusOr<ProjectedBlock> Project(ConstMatrixRef /*states*/,
                                         const Snapshots& data,
                                         Range rows) const override {
    if (rows.begin == 0) RETURN_IF_ERROR(model_.CheckHistory(data));
    ASSIGN_OR_RETURN(const Matrix psi, model_.Encode(data, rows));
    return ProjectedBlock{
        {{"coordinates",
          koopman::ToComplexArray(model_.RightEigenfunctions(psi))},
         {"left_coordinates",
          koopman::ToComplexArray(model_.LeftEigenfunctions(psi))}},
        model_.decoder.Apply(psi)};
  }

  std::optional<StateLayout> OtherLayout(
      const std::string& output) const override {
    return output == "observable" ? observable_ : std::nullopt;
  }

  absl::StatusOr<std::unique_ptr<Forecaster>> StartForecast(
      ConstMatrixRef history, const RunOptions& options) const override {
    return StartKoopmanForecast(model_, history, options);
  }

  absl::StatusOr<std::unique_ptr<Ensemble>> StartEnsemble(
      const std::optional<Snapshots>& data,
      const EnsembleOptions& options) const override {
    return StartKoopmanEnsemble(model_, data, options);
  }

  absl::StatusOr<std::map<std::string, double>> Measure(
      const Snapshots& data, const Progress& progress) const override {
    ASSIGN_OR_RETURN(const double score,
                     koopman::VampScore(model_, data, progress));
    return std::map<std::string, double>{{"vamp_score", score}};
  }

  absl::Status Draw(const report::Canvas& canvas,
                    report::Section& section) const override {
    return DrawKoopman(model_, canvas, section);
  }

 private:
  koopman::Model model_;
  std::optional<StateLayout> observable_;
};

class KoopmanFamily : public Family {
 public:
  std::vector<std::string> SideDatasets(
      const v1::FitRequest& request) const override {
    const std::string& observable = request.koopman().observable();
    if (observable.empty()) return {};
    return {observable};
  }

  bool SkipsSpikes(const v1::FitRequest& request) const override {
    return !request.koopman().has_alpha() &&
           request.koopman().estimator().empty();
  }

  absl::Status Validate(const FitInput& input) const override {
    ASSIGN_OR_RETURN(const koopman::Options options, ReadKoopmanOptions(input));
    return koopman::Validate(options, input.data);
  }

  double FitBytes(const FitInput& input) const override {
    const absl::StatusOr<koopman::Options> options = ReadKoopmanOptions(input);
    return options.ok() && koopman::Validate(*options, input.data).ok()
               ? koopman::FitBytes(*options, input.data)
               : 0;
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(const koopman::Options options, ReadKoopmanOptions(input));
    ASSIGN_OR_RETURN(const koopman::Fitted fitted,
                     koopman::Fit(input.data, options, progress));
    const koopman::Model& model = fitted.model;
    FittedModel result = {MetadataOf(fitted.summary), koopman::ToArrays(model),
                          model.history(), model.lag};
    ASSIGN_OR_RETURN(result.arrays["modes"],
                     ShapedModes(model, input.data.layout()));
    v1::KoopmanModel& details = *result.metadata.mutable_koopman();
    details = WriteKoopmanModel(fitted.summary, options);
    *details.mutable_options() = input.request.koopman();
    ASSIGN_OR_RETURN(
        NamedArrays sample,
        report::KeepSample(
            input.data, progress,
            std::bind_front(report::ExtendKoopmanSample, std::cref(model))));
    result.arrays.merge(sample);
    return result;
  }

  absl::StatusOr<std::unique_ptr<const LoadedModel>> Load(
      const v1::Model& metadata, const NamedArrays& arrays) const override {
    ASSIGN_OR_RETURN(koopman::Model model, koopman::FromArrays(arrays));
    std::optional<StateLayout> observable;
    if (metadata.koopman().has_observable()) {
      ASSIGN_OR_RETURN(observable, FromProto(metadata.koopman().observable()));
    }
    const Index described = observable ? observable->size() : 0;
    const Index held = model.observable ? model.observable->offset.size() : 0;
    if (described != held) {
      return InvalidArgument(
          "the metadata describes an observable of {} values, but the array "
          "'observable_readout' gives {}",
          described, held);
    }
    return std::make_unique<const LoadedKoopman>(std::move(model),
                                                 std::move(observable));
  }
};

}  // namespace

std::shared_ptr<const Family> MakeKoopmanFamily() {
  return std::make_shared<KoopmanFamily>();
}

}  // namespace orrery
