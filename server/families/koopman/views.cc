#include "server/families/koopman/views.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/status.h"
#include "fmt/format.h"

namespace orrery {
namespace report {
namespace {

constexpr Index kEigenfunctionsDrawn = 4;
constexpr Index kKoopmanModesDrawn = 4;
constexpr Index kLinesListed = 10;

class KoopmanPainter {
 public:
  KoopmanPainter(const koopman::Model& model, const Canvas& canvas,
                 Section& section)
      : model_(model),
        found_(canvas.metadata.koopman()),
        canvas_(canvas),
        clock_(canvas.clock),
        section_(section) {}

  absl::Status Paint() {
    section_.facts.insert(section_.facts.end(),
                          {{"features", found_.features()},
                           {"rank", std::to_string(model_.eigenvalues.size())},
                           {"estimator", found_.estimator()},
                           {"delays", std::to_string(found_.delays())},
                           {"lag", std::to_string(model_.lag)},
                           {"VAMP-2 score", Figure(found_.vamp_score())}});
    if (!found_.epochs().empty()) {
      const std::string& loss = found_.options().loss();
      section_.facts.emplace_back("loss", loss.empty() ? "vamp" : loss);
    }
    if (found_.spectrum_size() != std::ssize(model_.eigenvalues))
      return absl::OkStatus();
    PaintSpectrum();
    RETURN_IF_ERROR(PaintModes());
    RETURN_IF_ERROR(PaintEigenfunctions());
    ListSpectrum();
    PaintLoss();
    return absl::OkStatus();
  }

 private:
  const v1::SpectralLine& Line(Index j) const {
    return found_.spectrum(static_cast<int>(j));
  }

  std::string Eigenvalue(Index j) const {
    const v1::SpectralLine& line = Line(j);
    return line.imag() == 0 ? fmt::format("{:.4g}", line.real())
                            : fmt::format("{:.4g} {} {:.3g}i", line.real(),
                                          line.imag() > 0 ? "+" : "-",
                                          std::abs(line.imag()));
  }

  // Largest share first, and one of each conjugate pair.
  std::vector<Index> Strongest(Index count) const {
    const std::vector<Index> upper = UpperEigenvalues(model_, model_.rank());
    Vector shares(std::ssize(upper));
    for (Index i = 0; i < shares.size(); ++i) shares[i] = ShareOf(upper[i]);
    std::vector<Index> strongest = Largest(shares, count);
    for (Index& j : strongest) j = upper[j];
    return strongest;
  }

  double ShareOf(Index j) const {
    return Line(j).share() * (Line(j).imag() == 0 || model_.complex() ? 1 : 2);
  }

  void PaintSpectrum() {
    Trace plane = {.kind = Trace::kPoints, .compared = true};
    Trace rates = plane;
    for (const v1::SpectralLine& line : found_.spectrum()) {
      const std::string label = fmt::format("λ{}", plane.x.size() + 1);
      plane.x.push_back(line.real());
      plane.y.push_back(line.imag());
      plane.errors.push_back(line.standard_error());
      plane.values.push_back(line.residual());
      plane.labels.push_back(label);
      if (line.imag() < 0 && !model_.complex()) continue;
      rates.x.push_back(line.frequency() / clock_.factor);
      rates.y.push_back(line.growth_rate() / clock_.factor);
      rates.values.push_back(line.residual());
      rates.sizes.push_back(ShareOf(std::ssize(plane.x) - 1));
      rates.labels.push_back(label);
    }
    Numbers ends = plane.values;
    ends.push_back(0);
    const ColorScale residual = ScaleOver("residual", ends);
    section_.Add(
        {{.title = "Eigenvalues",
          .caption = "Those on the unit circle persist, and those inside it "
                     "decay. The bars are standard errors. A small residual "
                     "means that the data follows the eigenvalue closely.",
          .panels = {{.x = {"Re λ"},
                      .y = {"Im λ"},
                      .traces = {UnitCircle(), plane},
                      .equal = true}},
          .scales = {residual},
          .comparison = "The eigenvalues of one step of each model, with their "
                        "standard errors."},
         {.title = "Frequencies and growth rates",
          .caption = "One point for each conjugate pair, sized by its share of "
                     "the signal. Below zero, a mode decays.",
          .panels = {{.x = {fmt::format("frequency (cycles / {})", clock_.per)},
                      .y = {fmt::format("growth rate (1 / {})", clock_.per)},
                      .traces = {rates}}},
          .scales = {residual},
          .comparison = "One point for each conjugate pair, sized by its share "
                        "of the signal."}});
  }

  absl::Status PaintModes() {
    if (model_.state_size() == 1) return absl::OkStatus();
    ASSIGN_OR_RETURN(const ComplexMatrix modes,
                     model_.Modes(canvas_.picture.values));
    std::vector<Field> fields;
    for (const Index j : Strongest(kKoopmanModesDrawn)) {
      if (Line(j).share() < 1e-12) continue;
      Eigen::RowVectorXcd mode = modes.row(j);
      const bool turns = Line(j).imag() != 0;
      // The phase is free, so the real part gets as much as it can.
      if (turns)
        mode *= std::polar(1.0, -std::arg(mode.array().square().sum()) / 2);
      const std::string name =
          turns ? fmt::format(
                      "λ{}, period {}", j + 1,
                      clock_.Describe(clock_.factor / Line(j).frequency()))
                : fmt::format("λ{} = {}", j + 1, Eigenvalue(j));
      fields.push_back(
          {name + (turns ? ": Re" : ""), mode.real(), Field::kPattern});
      if (turns)
        fields.push_back(
            {name + ": Im", mode.imag(), Field::kPattern, 1, true});
    }
    section_.Add(DrawFields(
        canvas_,
        {.title = "Modes",
         .caption = "The patterns with the largest shares of the signal. An "
                    "oscillation goes from its real part to minus its "
                    "imaginary part in a quarter of its period.",
         .columns = 4},
        fields));
    return absl::OkStatus();
  }

  absl::Status PaintEigenfunctions() {
    const Sample& sample = canvas_.sample;
    if (sample.empty() || !canvas_.arrays.contains("sample_encoded"))
      return absl::OkStatus();
    ASSIGN_OR_RETURN(
        const auto encoded,
        FindArray<Index>(canvas_.arrays, "sample_encoded", {kAnyLength}));
    const std::vector points(encoded.values.begin(), encoded.values.end());
    if (points.empty() || std::ranges::min(points) < 0 ||
        std::ranges::max(points) >= std::ssize(sample.rows)) {
      return InvalidArgument("the array 'sample_encoded' is out of range");
    }
    const std::vector<Index> kept =
        UpperEigenvalues(model_, kEigenfunctionsKept);
    ASSIGN_OR_RETURN(const Matrix values,
                     FindMatrix(canvas_.arrays, "sample_eigenfunctions",
                                2 * std::ssize(kept), std::ssize(points)));
    const bool curves = sample.frame.dimensions() == 1;
    View view = {.title = "Eigenfunctions",
                 .caption = fmt::format(
                     "Those that decay most slowly, at training snapshots{}. A "
                     "step multiplies each by its eigenvalue, on average.",
                     curves ? "" : ": their real parts"),
                 .columns = kEigenfunctionsDrawn,
                 .wide = true};
    if (!curves) view.scales = {{"Re g", -2, 2, true}};
    for (Index i = 0; i < std::ssize(kept); ++i) {
      const auto real = values.row(2 * i);
      // The mean square is 1. Learned features hold a constant only roughly.
      const bool constant = real.mean() * real.mean() > 0.9;
      if (constant || std::ssize(view.panels) == kEigenfunctionsDrawn) continue;
      Panel& panel = view.panels.emplace_back(canvas_.Space(2));
      panel.title = fmt::format("λ{} = {}", kept[i] + 1, Eigenvalue(kept[i]));
      panel.traces = {canvas_.Cloud({.kind = Trace::kPoints}, points, 2)};
      if (!curves) {
        panel.traces[0].values = ToNumbers(real);
        continue;
      }
      panel.y = {"g"};
      panel.equal = false;
      panel.traces[0].name = "real part";
      panel.traces[0].y = ToNumbers(real);
      if (Line(kept[i]).imag() == 0) continue;
      panel.traces.push_back({.kind = Trace::kPoints,
                              .name = "imaginary part",
                              .x = panel.traces[0].x,
                              .y = ToNumbers(values.row(2 * i + 1)),
                              .color = 1});
    }
    if (!view.panels.empty()) section_.views.push_back(std::move(view));
    return absl::OkStatus();
  }

  void ListSpectrum() {
    View view = {
        .title = "The strongest modes",
        .caption = fmt::format("A conjugate pair is one row. Rates are per {}.",
                               clock_.per),
        .wide = found_.epochs().empty(),
        .table = {{"", "eigenvalue", "frequency", "growth rate", "residual",
                   "share"}}};
    for (const Index j : Strongest(kLinesListed)) {
      const v1::SpectralLine& line = Line(j);
      view.table.push_back({fmt::format("λ{}", j + 1), Eigenvalue(j),
                            Figure(line.frequency() / clock_.factor),
                            Figure(line.growth_rate() / clock_.factor),
                            Figure(line.residual()), Percent(ShareOf(j))});
    }
    section_.views.push_back(std::move(view));
  }

  void PaintLoss() {
    const int epochs = found_.epochs_size();
    if (epochs == 0) return;
    Trace training = {.name = "training", .x = Sequence(epochs, 1)};
    Trace validation = {
        .name = "held out", .x = training.x, .color = 1, .compared = true};
    for (const v1::EpochLoss& epoch : found_.epochs()) {
      training.y.push_back(epoch.training());
      validation.y.push_back(epoch.validation());
    }
    const int64_t best = std::clamp<int64_t>(found_.best_epoch(), 1, epochs);
    const Trace kept = {.kind = Trace::kRings,
                        .name = "the epoch that was kept",
                        .x = {static_cast<double>(best)},
                        .y = {validation.y[best - 1]},
                        .color = kInk};
    const std::string& loss = found_.options().loss();
    section_.views.push_back(
        {.title = "Training loss",
         .caption = "Of the neural features. If the held-out loss still falls "
                    "at the end, more epochs would help.",
         .panels = {{.x = {"epoch"},
                     .y = {(loss.empty() ? "vamp" : loss) + " loss"},
                     .traces = {training, validation, kept}}},
         .comparison = "The held-out loss of each model's neural features."});
  }

  const koopman::Model& model_;
  const v1::KoopmanModel& found_;
  const Canvas& canvas_;
  const Clock& clock_;
  Section& section_;
};

}  // namespace
}  // namespace report

absl::Status DrawKoopman(const koopman::Model& model,
                         const report::Canvas& canvas,
                         report::Section& section) {
  return report::KoopmanPainter(model, canvas, section).Paint();
}

}  // namespace orrery
