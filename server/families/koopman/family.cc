// Between koopman.proto and core/koopman.

#include <utility>

#include "core/evaluate/split.h"
#include "core/families/driven_options.h"
#include "core/linalg/parallel.h"
#include "proto/convert/convert.h"
#include "server/families/describe.h"
#include "server/families/koopman/views.h"
#include "server/families/messages.h"

namespace orrery {
namespace {

absl::StatusOr<NetworkOptions> ReadNetwork(const v1::KoopmanOptions& given) {
  using enum Loss;
  NetworkOptions network;
  ASSIGN_OR_RETURN(network.loss, Choose<Loss>("loss", given.loss(),
                                              {{"vamp", kVamp},
                                               {"vamp-centered", kCenteredVamp},
                                               {"contrastive", kContrastive}}));
  if (!given.layers().empty())
    network.hidden.assign(given.layers().begin(), given.layers().end());
  if (given.has_learning_rate()) network.learning_rate = given.learning_rate();
  if (given.has_batch()) network.batch = given.batch();
  if (given.has_epochs()) network.epochs = given.epochs();
  return network;
}

absl::Status ReadFeatures(const v1::KoopmanOptions& given,
                          koopman::Options& options) {
  if (!given.features().empty()) {
    ASSIGN_OR_RETURN(options.features, ParseFeatures(given.features()));
  }
  if (given.domain_size() == 2) {
    options.domain = {given.domain(0), given.domain(1)};
  } else if (!given.domain().empty()) {
    return InvalidArgument(
        "domain must be two numbers, the lowest and the highest value");
  }
  if (given.has_gamma()) options.gamma = given.gamma();
  options.periodic = given.periodic();
  ASSIGN_OR_RETURN(options.network, ReadNetwork(given));
  return absl::OkStatus();
}

void WriteLine(const koopman::SpectralLine& line, v1::SpectralLine& out) {
  out.set_real(line.eigenvalue.real());
  out.set_imag(line.eigenvalue.imag());
  out.set_frequency(line.frequency);
  out.set_growth_rate(line.growth_rate);
  out.set_time_scale(line.time_scale);
  out.set_residual(line.residual);
  out.set_standard_error(line.standard_error);
  out.set_share(line.share);
}

absl::StatusOr<koopman::Options> ReadKoopmanOptions(const FitInput& input) {
  using enum koopman::Estimator;
  const v1::KoopmanOptions& given = input.request.koopman();
  koopman::Options options;
  RETURN_IF_ERROR(ReadFeatures(given, options));
  if (!given.estimator().empty()) {
    ASSIGN_OR_RETURN(options.estimator,
                     Choose<koopman::Estimator>(
                         "estimator", given.estimator(),
                         {{ToString(kPrincipalComponent), kPrincipalComponent},
                          {ToString(kReducedRank), kReducedRank},
                          {ToString(kTotalLeastSquares), kTotalLeastSquares},
                          {ToString(kOptimized), kOptimized}}));
  }
  if (given.has_rank()) options.rank = given.rank();
  if (given.has_alpha()) options.alpha = given.alpha();
  if (given.has_lag()) options.lag = given.lag();
  if (given.has_delays()) options.delays = given.delays();
  if (given.has_delay_spacing()) options.delay_spacing = given.delay_spacing();
  if (given.has_center()) options.center = given.center();
  if (given.has_pod_rank()) options.pod_rank = given.pod_rank();
  options.observable = input.data.Find(Recording::kObservable);
  options.seed = input.request.seed();
  return options;
}

v1::KoopmanModel WriteKoopmanModel(const koopman::Summary& summary,
                                   const koopman::Options& options) {
  v1::KoopmanModel out;
  out.set_rank(summary.rank);
  out.set_features(ToString(options.features));
  out.set_feature_count(summary.feature_count);
  out.set_estimator(std::string(ToString(summary.estimator)));
  out.set_alpha(summary.alpha);
  out.set_delays(summary.delays);
  out.set_delay_spacing(summary.delay_spacing);
  out.set_centered(summary.centered);
  if (summary.pod_rank) out.set_pod_rank(*summary.pod_rank);
  if (summary.gamma) out.set_gamma(*summary.gamma);
  out.set_column_order(summary.column_order);
  out.set_complex(summary.complex);
  out.set_pairs(summary.pairs);
  for (const koopman::SpectralLine& line : summary.spectrum)
    WriteLine(line, *out.add_spectrum());
  out.set_vamp_score(summary.vamp_score);
  for (const EpochLoss& losses : summary.epochs) {
    v1::EpochLoss& epoch = *out.add_epochs();
    epoch.set_training(losses.training);
    epoch.set_validation(losses.validation);
  }
  if (!summary.epochs.empty()) out.set_best_epoch(summary.best_epoch);
  if (options.observable)
    *out.mutable_observable() = orrery::ToProto(options.observable->layout());
  return out;
}

// The modes (e, state...), with NaN at masked points. Those of a real operator
// on a complex state have a last axis for its real and its imaginary part.
absl::StatusOr<Array> ShapedModes(const koopman::Model& model,
                                  const StateLayout& layout) {
  const bool whole = layout.complex && model.complex();
  const Index parts = whole ? 2 : 1;
  const Index count = std::ssize(model.eigenvalues);
  const Index width = layout.points() * (layout.complex ? 2 : 1) / parts;
  Array array = {layout.shape, std::vector(count * width, Complex(NAN, NAN))};
  auto fields = ComplexMatrix::Map(
      std::get<std::vector<Complex>>(array.values).data(), count, width);
  const std::vector<Index> columns = ListRows(layout.UnmaskedColumns());
  // In blocks, since the modes of a wide state are the largest of its arrays.
  const Blocks blocks(model.state_size(), 1 << 16);
  for (Index b = 0; b < blocks.count(); ++b) {
    ASSIGN_OR_RETURN(const ComplexMatrix modes,
                     model.Modes(ListRows({blocks[b]})));
    for (Index j = 0; j < modes.cols(); j += parts) {
      auto field = fields.col(columns[blocks[b].begin + j] / parts);
      field = modes.col(j);
      if (whole) field += Complex(0, 1) * modes.col(j + 1);
    }
  }
  array.shape.insert(array.shape.begin(), count);
  if (layout.complex && !whole) array.shape.push_back(2);
  return array;
}

class KoopmanFamily : public Family {
 public:
  Side SideOf(const v1::FitRequest& request) const override {
    const std::string& observable = request.koopman().observable();
    if (observable.empty()) return {};
    return {Recording::kObservable, {observable}};
  }

  absl::StatusOr<double> Validate(const FitInput& input) const override {
    ASSIGN_OR_RETURN(const koopman::Options options, ReadKoopmanOptions(input));
    RETURN_IF_ERROR(koopman::Validate(options, input.data.states));
    return koopman::FitBytes(options, input.data.states);
  }

  absl::StatusOr<FittedModel> Fit(const FitInput& input,
                                  const Progress& progress) const override {
    ASSIGN_OR_RETURN(const koopman::Options options, ReadKoopmanOptions(input));
    ASSIGN_OR_RETURN(auto fitted,
                     FitModel(input.data, options, input.transform, progress));
    return DescribeFit(std::move(fitted), input, progress);
  }

  absl::StatusOr<std::optional<driven::Options>> DrivenOptions(
      const FitInput& input) const override {
    ASSIGN_OR_RETURN(const koopman::Options options, ReadKoopmanOptions(input));
    return ToDriven(options);
  }

  absl::StatusOr<LoadedModel> Load(const v1::Model& metadata,
                                   const NamedArrays& arrays) const override {
    ASSIGN_OR_RETURN(Model model, LoadModel(arrays, koopman::Fitted::family()));
    std::optional<StateLayout> observable;
    if (metadata.koopman().has_observable()) {
      ASSIGN_OR_RETURN(observable, FromProto(metadata.koopman().observable()));
    }
    const auto& readout =
        RomOf<koopman::Model>::ModelOf(model.rom()).observable;
    const Index described = observable ? observable->size() : 0;
    const Index held = readout ? readout->offset.size() : 0;
    if (described != held) {
      return InvalidArgument(
          "the metadata describes an observable of {} values, but the array "
          "'observable_readout' gives {}",
          described, held);
    }
    return LoadedModel{std::move(model), std::move(observable)};
  }

  absl::Status Draw(const Rom& rom, const report::Canvas& canvas,
                    report::Section& section) const override {
    return DrawKoopman(RomOf<koopman::Model>::ModelOf(rom), canvas, section);
  }
};

}  // namespace

absl::StatusOr<FittedModel> DescribeFit(Fitted<koopman::Options> fitted,
                                        const FitInput& input,
                                        const Progress& progress) {
  ASSIGN_OR_RETURN(const koopman::Options options, ReadKoopmanOptions(input));
  const koopman::Model& model = fitted.model;
  FittedModel result = {
      MetadataOf(fitted, model.memory(), model.lag), {}, fitted.states};
  v1::KoopmanModel& details = *result.metadata.mutable_koopman();
  details = WriteKoopmanModel(fitted.summary, options);
  *details.mutable_options() = input.request.koopman();
  ASSIGN_OR_RETURN(
      result.arrays,
      report::KeepSample(
          fitted.transform.Apply(fitted.states), progress,
          std::bind_front(report::ExtendKoopmanSample, std::cref(model))));
  ASSIGN_OR_RETURN(
      result.arrays["modes"],
      ShapedModes(model, fitted.transform.Apply(fitted.states.layout())));
  result.arrays.merge(ToArrays(std::move(fitted)));
  return result;
}

std::shared_ptr<const Family> MakeKoopmanFamily() {
  return std::make_shared<KoopmanFamily>();
}

}  // namespace orrery
