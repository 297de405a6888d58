#include "server/families/koopman_views.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/random.h"
#include "core/base/status.h"
#include "fmt/format.h"

namespace orrery {
namespace report {
namespace {

constexpr Index kFewestEncoded = 32;
constexpr Index kEigenfunctionsKept = 5;
constexpr Index kEigenfunctionsDrawn = 4;
constexpr Index kKoopmanModesDrawn = 4;
constexpr Index kLinesListed = 10;

// The first eigenvalues that are not the lower of a conjugate pair.
std::vector<Index> UpperEigenvalues(const koopman::Model& model, Index most) {
  std::vector<Index> upper;
  for (Index j = 0; j < model.rank() && std::ssize(upper) < most; ++j) {
    if (model.eigenvalues[j].imag() >= 0) upper.push_back(j);
  }
  return upper;
}

// ψ (ends.size(), r) at rising rows that have a whole window before them. No
// snapshot is read twice for one block of them.
absl::StatusOr<Matrix> EncodeAt(const koopman::Model& model,
                                const Snapshots& data,
                                std::span<const Index> ends) {
  const koopman::Embedding& embedding = model.embedding;
  std::vector<Index> needed;
  std::vector<Index> positions;  // Of the ends, among those.
  for (const Index end : ends) {
    const Index first = end + 1 - model.history();
    for (Index row = needed.empty() ? first
                                    : std::max(first, needed.back() + 1);
         row <= end; ++row) {
      needed.push_back(row);
    }
    positions.push_back(std::ssize(needed) - 1);
  }
  Matrix reduced(std::ssize(needed), embedding.origin.size());
  const Index block = 1 + (1 << 18) / data.cols();
  for (Index first = 0; first < reduced.rows(); first += block) {
    const Index rows = std::min(block, reduced.rows() - first);
    ASSIGN_OR_RETURN(
        const Matrix states,
        data.Gather(std::span(needed).subspan(first, rows), {0, data.cols()}));
    reduced.middleRows(first, rows) = embedding.Reduce(states);
  }
  const Snapshots coordinates(std::move(reduced));
  Matrix windows(std::ssize(ends), embedding.window_size());
  for (Index i = 0; i < windows.rows(); ++i) {
    ASSIGN_OR_RETURN(
        windows.row(i),
        embedding.Windows(coordinates, {positions[i], positions[i] + 1}));
  }
  return Times(model.dictionary.Apply(std::move(windows)), model.encoder);
}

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
                           {"rank", std::to_string(model_.rank())},
                           {"estimator", found_.estimator()},
                           {"delays", std::to_string(found_.delays())},
                           {"lag", std::to_string(model_.lag)},
                           {"VAMP-2 score", Figure(found_.vamp_score())}});
    if (!found_.epochs().empty()) {
      const std::string& loss = found_.options().loss();
      section_.facts.emplace_back("loss", loss.empty() ? "vamp" : loss);
    }
    if (found_.spectrum_size() != model_.rank()) return absl::OkStatus();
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
    return Line(j).share() * (Line(j).imag() == 0 ? 1 : 2);
  }

  void PaintSpectrum() {
    Trace circle = {.color = kGrey};
    for (const double angle : Sequence(361, 0, std::numbers::pi / 180)) {
      circle.x.push_back(std::cos(angle));
      circle.y.push_back(std::sin(angle));
    }
    Trace plane = {.kind = Trace::kPoints, .compared = true};
    Trace rates = plane;
    for (const v1::SpectralLine& line : found_.spectrum()) {
      const std::string label = fmt::format("λ{}", plane.x.size() + 1);
      plane.x.push_back(line.real());
      plane.y.push_back(line.imag());
      plane.errors.push_back(line.standard_error());
      plane.values.push_back(line.residual());
      plane.labels.push_back(label);
      if (line.imag() < 0) continue;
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
                      .traces = {circle, plane},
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
    ASSIGN_OR_RETURN(const ComplexMatrix modes, model_.Modes());
    std::vector<Field> fields;
    for (const Index j : Strongest(kKoopmanModesDrawn)) {
      if (Line(j).share() < 1e-12) continue;
      Eigen::RowVectorXcd mode = modes(j, canvas_.picture.values);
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

absl::Status ExtendKoopmanSample(const koopman::Model& model,
                                 const Snapshots& data,
                                 const report::Sample& sample,
                                 NamedArrays& arrays) {
  std::vector<Index> points;
  std::vector<Index> ends;
  const Index most = std::max(report::kFewestEncoded,
                              report::WholeRowsAllowed(data) / model.history());
  for (const Index i : Random(0).Stratified(std::ssize(sample.rows), most)) {
    const Index row = sample.rows[i];
    const Range extent =
        *std::ranges::upper_bound(data.extents(), row, {}, &Range::end);
    if (row + 1 - model.history() < extent.begin) continue;
    points.push_back(i);
    ends.push_back(row);
  }
  const std::vector<Index> kept =
      report::UpperEigenvalues(model, report::kEigenfunctionsKept);
  // The real and the imaginary part of each in turn.
  Matrix values(2 * std::ssize(kept), std::ssize(ends));
  constexpr Index kBlock = 64;
  for (Index first = 0; first < values.cols(); first += kBlock) {
    const Index count = std::min(kBlock, values.cols() - first);
    ASSIGN_OR_RETURN(
        const Matrix psi,
        report::EncodeAt(model, data, std::span(ends).subspan(first, count)));
    const ComplexMatrix block = model.RightEigenfunctions(psi);
    for (Index i = 0; i < std::ssize(kept); ++i) {
      values.row(2 * i).segment(first, count) = block.col(kept[i]).real();
      values.row(2 * i + 1).segment(first, count) = block.col(kept[i]).imag();
    }
  }
  if (ends.empty() || !values.allFinite()) return absl::OkStatus();
  arrays["sample_encoded"] = ToArray(std::move(points));
  arrays["sample_eigenfunctions"] = ToArray(values);
  return absl::OkStatus();
}

absl::Status DrawKoopman(const koopman::Model& model,
                         const report::Canvas& canvas,
                         report::Section& section) {
  return report::KoopmanPainter(model, canvas, section).Paint();
}

}  // namespace orrery
