// fit koopman, and how a Koopman model is shown.

#include <algorithm>
#include <cmath>
#include <functional>

#include "absl/strings/str_split.h"
#include "client/cli/fit_command.h"
#include "client/cli/model_text.h"
#include "fmt/format.h"

namespace orrery::cli {
namespace {

class FitKoopman : public FitCommand {
  using Options = v1::KoopmanOptions;

  Options& options() { return *request().mutable_koopman(); }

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
        {"--features KIND", options().mutable_features(),
         "identity (the default), chebyshev:N, polynomial:D, fourier:H, rbf:N, "
         "kernel, nystroem:N or neural:N"},
        {"--rank R", Into(options(), &Options::set_rank),
         "The number of eigenvalues (default: chosen from the data)"},
        {"--estimator NAME", options().mutable_estimator(),
         "principal-component (exact DMD), reduced-rank, tls or optimized "
         "(default: "
         "chosen)"},
        {"--alpha A", Into(options(), &Options::set_alpha),
         "The ridge penalty (default: chosen)"},
        {"--lag N", Into(options(), &Options::set_lag),
         "The rows in one step of the model (default: 1, or chosen for a "
         "dictionary)"},
        {"--delays D", Into(options(), &Options::set_delays),
         "The snapshots that make up a state (default: chosen)"},
        {"--delay-spacing N", Into(options(), &Options::set_delay_spacing),
         "The rows between those snapshots"},
        {"--center yes|no", &center_,
         "Fit about the mean (default: yes, unless --alpha or --estimator is "
         "given)"},
        {"--pod-rank R", Into(options(), &Options::set_pod_rank),
         "The POD coordinates that stand for a wide state"},
        {"--domain LO:HI", &domain_,
         "What features are scaled to (default: the data's range)"},
        {"--gamma G", Into(options(), &Options::set_gamma),
         "Gaussian features are exp(-G distance^2)"},
        {"--observable FILE", &observable_,
         "A quantity to forecast, a row for each snapshot"},
    };
  }

  std::vector<Argument> NetworkArguments() {
    return {
        {"--periodic", Into(options(), &Options::set_periodic),
         "Neural: the two ends of the domain are one point"},
        {"--loss NAME", options().mutable_loss(),
         "Neural: vamp (the default), vamp-centered or contrastive"},
        {"--layers A,B,...", EachInto(options(), &Options::add_layers),
         "Neural: the hidden widths (default 64,128,64)"},
        {"--learning-rate X", Into(options(), &Options::set_learning_rate),
         "Neural: Adam's rate (default 2e-4)"},
        {"--batch N", Into(options(), &Options::set_batch),
         "Neural: the pairs in a batch (default 128)"},
        {"--epochs N", Into(options(), &Options::set_epochs),
         "Neural: the passes over the data (default 50)"},
    };
  }

  absl::Status FinishOptions(Session& session) override {
    for (const absl::string_view end :
         absl::StrSplit(domain_, absl::ByAnyChar(":,"), absl::SkipEmpty())) {
      if (!absl::SimpleAtod(end, options().mutable_domain()->Add())) {
        return InvalidArgument(
            "--domain is '{}', but must be two numbers, LO:HI", domain_);
      }
    }
    if (!center_.empty()) {
      bool center = false;
      if (!absl::SimpleAtob(center_, &center)) {
        return InvalidArgument("--center is '{}', but must be yes or no",
                               center_);
      }
      options().set_center(center);
    }
    if (!observable_.empty()) {
      ASSIGN_OR_RETURN(*options().mutable_observable(),
                       data().ShareAlongside(session, observable_));
    }
    return absl::OkStatus();
  }

  std::string center_;
  std::string domain_;
  std::string observable_;
};

TableRows KoopmanFacts(const v1::Model& model) {
  const v1::KoopmanModel& koopman = model.koopman();
  TableRows facts = {
      {"estimator",
       fmt::format("{}, alpha {:.3g}, about the {}", koopman.estimator(),
                   koopman.alpha(), koopman.centered() ? "mean" : "origin")}};
  if (koopman.column_order() > 0) {
    facts.insert(facts.begin(),
                 {"forecasts", "by an autoregression of each value, on up to " +
                                   Counted(koopman.column_order(), "row")});
  }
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
    facts.push_back({"VAMP-2 score", fmt::format("{:.4g} on held-out pairs",
                                                 koopman.vamp_score())});
  }
  if (koopman.has_observable())
    facts.push_back({"observable", FormatState(koopman.observable())});
  return facts;
}

// The strongest modes, with a conjugate pair on one line.
ModelTable SpectrumTable(const v1::KoopmanModel& koopman,
                         const v1::Layout& layout) {
  constexpr int64_t kMostLines = 12;
  std::vector<v1::SpectralLine> lines;
  for (v1::SpectralLine line : koopman.spectrum()) {
    if (line.imag() > 0 && !koopman.complex()) line.set_share(2 * line.share());
    if ((line.imag() >= 0 || koopman.complex()) && !(line.share() < 0))
      lines.push_back(line);
  }
  // A model with inputs or parameters has only the poles, the slowest first.
  const bool poles = std::ranges::any_of(
      lines,
      [](const v1::SpectralLine& line) { return std::isnan(line.share()); });
  if (!poles)
    std::ranges::stable_sort(lines, std::greater<>(), &v1::SpectralLine::share);
  const auto number = [](double x, int digits) {
    return std::isnan(x) ? "unknown" : fmt::format("{:.{}g}", x, digits);
  };
  const TableUnit unit(layout);
  const auto duration = [&](double time) {
    return std::isfinite(time) ? BriefDuration(time, layout) : number(time, 4);
  };
  TableRows rows = {{"share", "period", unit.RateHeading("frequency"),
                     unit.RateHeading("growth rate"), "time scale",
                     "eigenvalue", "std. error", "residual"}};
  for (const v1::SpectralLine& line : lines) {
    const std::string imag =
        koopman.complex() ? fmt::format(" {:+.5f}i", line.imag())
        : line.imag() > 0 ? fmt::format(" +- {:.5f}i", line.imag())
                          : "";
    rows.push_back(
        {fmt::format("{:.1f}%", 100 * line.share()),
         line.frequency() == 0 ? "-" : duration(1 / std::abs(line.frequency())),
         number(unit.Rate(line.frequency()), 5),
         number(unit.Rate(line.growth_rate()), 4), duration(line.time_scale()),
         fmt::format("{:.5f}{}", line.real(), imag),
         number(line.standard_error(), 2), number(line.residual(), 2)});
  }
  for (std::vector<std::string>& row : rows) {
    if (poles) row = {row.begin() + 1, row.end() - 2};
  }
  return {std::move(rows), kMostLines};
}

}  // namespace

FamilyText DescribeKoopman(const v1::Model& model) {
  const v1::KoopmanModel& koopman = model.koopman();
  return {fmt::format(
              "{}a Koopman operator of rank {} on {} ({})",
              koopman.column_order() > 0 ? "an autoregression, beside " : "",
              koopman.rank(), Counted(koopman.feature_count(), "feature"),
              koopman.features()),
          KoopmanFacts(model),
          {SpectrumTable(koopman, model.layout())}};
}

Commands KoopmanCommands() { return Make<FitKoopman>(); }

}  // namespace orrery::cli
