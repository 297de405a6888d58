// fit koopman, and how a Koopman model is shown.

#include <algorithm>
#include <cmath>
#include <functional>

#include "absl/strings/str_replace.h"
#include "client/cli/fit_command.h"
#include "client/cli/model_text.h"
#include "client/cli/number_list.h"
#include "fmt/format.h"

namespace orrery::cli {
namespace {

class FitKoopman : public FitCommand {
  Usage DescribeFamily() override {
    return Usage{
        "fit koopman",
        "A linear operator on features, for frequencies, decay and modes",
        "orrery fit koopman wake wake.npy --dt 0.1"}
        .With(OperatorArguments())
        .With(NetworkArguments());
  }

  std::vector<Argument> OperatorArguments() {
    return {
        {"--features KIND", options_.mutable_features(),
         "identity (the default), chebyshev:N, polynomial:D, fourier:H, rbf:N, "
         "kernel, nystroem:N or neural:N"},
        {"--rank R", &rank_,
         "The number of eigenvalues (default: chosen from the data)"},
        {"--estimator NAME", options_.mutable_estimator(),
         "principal-component (exact DMD), reduced-rank or tls (default: "
         "chosen)"},
        {"--alpha A", &alpha_, "The ridge penalty (default: chosen)"},
        {"--lag N", &lag_, "The rows in one step of the model (default 1)"},
        {"--delays D", &delays_,
         "The snapshots that make up a state (default: chosen)"},
        {"--delay-spacing N", &delay_spacing_,
         "The rows between those snapshots"},
        {"--center yes|no", &center_,
         "Fit about the mean (default: yes, unless --alpha or --estimator is "
         "given)"},
        {"--pod-rank R", &pod_rank_,
         "The POD coordinates that stand for a wide state"},
        {"--domain LO:HI", &domain_,
         "What features are scaled to (default: the data's range)"},
        {"--gamma G", &gamma_, "Gaussian features are exp(-G distance^2)"},
        {"--observable FILE", &observable_,
         "A quantity to forecast, a row for each snapshot"},
    };
  }

  std::vector<Argument> NetworkArguments() {
    return {
        {"--periodic", &periodic_,
         "Neural: the two ends of the domain are one point"},
        {"--loss NAME", options_.mutable_loss(),
         "Neural: vamp (the default), vamp-centered or contrastive"},
        {"--layers A,B,...", &layers_,
         "Neural: the hidden widths (default 64,128,64)"},
        {"--learning-rate X", &learning_rate_,
         "Neural: Adam's rate (default 2e-4)"},
        {"--batch N", &batch_, "Neural: the pairs in a batch (default 128)"},
        {"--epochs N", &epochs_,
         "Neural: the passes over the data (default 50)"},
    };
  }

  absl::Status SetOptions(Session& session, v1::FitRequest& request) override {
    v1::KoopmanOptions& options = *request.mutable_koopman() = options_;
    if (rank_) options.set_rank(*rank_);
    if (alpha_) options.set_alpha(*alpha_);
    if (lag_) options.set_lag(*lag_);
    if (delays_) options.set_delays(*delays_);
    if (delay_spacing_) options.set_delay_spacing(*delay_spacing_);
    if (pod_rank_) options.set_pod_rank(*pod_rank_);
    if (gamma_) options.set_gamma(*gamma_);
    options.set_periodic(periodic_);
    if (learning_rate_) options.set_learning_rate(*learning_rate_);
    if (batch_) options.set_batch(*batch_);
    if (epochs_) options.set_epochs(*epochs_);
    RETURN_IF_ERROR(
        ReadNumberList("--layers", layers_, *options.mutable_layers()));
    if (!ReadNumberList("--domain", absl::StrReplaceAll(domain_, {{":", ","}}),
                        *options.mutable_domain())
             .ok()) {
      return InvalidArgument("--domain is '{}', but must be two numbers, LO:HI",
                             domain_);
    }
    if (!center_.empty()) {
      bool center = false;
      if (!absl::SimpleAtob(center_, &center)) {
        return InvalidArgument("--center is '{}', but must be yes or no",
                               center_);
      }
      options.set_center(center);
    }
    if (!observable_.empty()) {
      ASSIGN_OR_RETURN(*options.mutable_observable(),
                       data().ShareAlongside(session, observable_));
    }
    return absl::OkStatus();
  }

  v1::KoopmanOptions options_;  // Those that are plain text.
  std::optional<int64_t> rank_;
  std::optional<double> alpha_;
  std::optional<int64_t> lag_;
  std::optional<int64_t> delays_;
  std::optional<int64_t> delay_spacing_;
  std::string center_;
  std::optional<int64_t> pod_rank_;
  std::string domain_;
  std::optional<double> gamma_;
  std::string observable_;
  bool periodic_ = false;
  std::string layers_;
  std::optional<double> learning_rate_;
  std::optional<int64_t> batch_;
  std::optional<int64_t> epochs_;
};

TableRows KoopmanFacts(const v1::Model& model) {
  const v1::KoopmanModel& koopman = model.koopman();
  TableRows facts = {
      {"estimator",
       fmt::format("{}, alpha {:.3g}, about the {}", koopman.estimator(),
                   koopman.alpha(), koopman.centered() ? "mean" : "origin")}};
  if (koopman.delays() > 1) {
    facts.push_back(
        {"delays", fmt::format("{}, {} apart", koopman.delays(),
                               Counted(koopman.delay_spacing(), "row"))});
  }
  if (model.lag() > 1) facts.push_back({"lag", Counted(model.lag(), "row")});
  if (koopman.has_pod_rank())
    facts.push_back(
        {"compressed to", Counted(koopman.pod_rank(), "POD coordinate")});
  if (koopman.has_gamma())
    facts.push_back({"gamma", fmt::format("{:.4g}", koopman.gamma())});
  if (const int64_t best = koopman.best_epoch();
      best >= 1 && best <= koopman.epochs_size()) {
    const v1::EpochLoss& losses = koopman.epochs(static_cast<int>(best - 1));
    facts.push_back(
        {"network",
         fmt::format("epoch {} of {}: loss {:.4f}, validation {:.4f}", best,
                     koopman.epochs_size(), losses.training(),
                     losses.validation())});
  }
  if (std::isfinite(koopman.vamp_score())) {
    facts.push_back({"VAMP-2 score", fmt::format("{:.4f} on held-out pairs",
                                                 koopman.vamp_score())});
  }
  if (koopman.has_observable())
    facts.push_back({"observable", FormatState(koopman.observable())});
  return facts;
}

// The strongest modes, with a conjugate pair on one line.
std::string SpectrumTable(const v1::KoopmanModel& koopman) {
  constexpr size_t kMostLines = 12;
  std::vector<v1::SpectralLine> lines;
  for (v1::SpectralLine line : koopman.spectrum()) {
    if (line.imag() > 0) line.set_share(2 * line.share());
    if (line.imag() >= 0 && line.share() >= 0) lines.push_back(line);
  }
  std::ranges::stable_sort(lines, std::greater<>(), &v1::SpectralLine::share);
  const auto number = [](double x, int digits) {
    return std::isnan(x) ? "unknown" : fmt::format("{:.{}g}", x, digits);
  };
  TableRows rows = {{"share", "frequency", "growth rate", "time scale",
                     "eigenvalue", "std. error", "residual"}};
  for (size_t i = 0; i < std::min(kMostLines, lines.size()); ++i) {
    const v1::SpectralLine& line = lines[i];
    const std::string imag =
        line.imag() > 0 ? fmt::format(" +- {:.5f}i", line.imag()) : "";
    rows.push_back({fmt::format("{:.1f}%", 100 * line.share()),
                    number(line.frequency(), 5), number(line.growth_rate(), 4),
                    number(line.time_scale(), 3),
                    fmt::format("{:.5f}{}", line.real(), imag),
                    number(line.standard_error(), 2),
                    number(line.residual(), 2)});
  }
  std::string text = FormatTable(rows, "  ");
  if (lines.size() > kMostLines) {
    text += fmt::format("  and {} weaker, which --json lists\n",
                        lines.size() - kMostLines);
  }
  return text;
}

}  // namespace

FamilyText DescribeKoopman(const v1::Model& model) {
  const v1::KoopmanModel& koopman = model.koopman();
  FamilyText text = {
      fmt::format("a Koopman operator of rank {} on {} ({})", koopman.rank(),
                  Counted(koopman.feature_count(), "feature"),
                  koopman.features()),
      KoopmanFacts(model), "\n" + SpectrumTable(koopman)};
  for (const std::string& choice : koopman.choices())
    text.details += "\n" + choice + "\n";
  return text;
}

void AddKoopmanCommands(Commands& commands) {
  commands.push_back(std::make_unique<FitKoopman>());
}

}  // namespace orrery::cli
