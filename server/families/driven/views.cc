#include "server/families/driven/views.h"

#include <algorithm>
#include <numbers>

#include "core/base/random.h"

namespace orrery {
namespace report {
namespace {

constexpr Index kInputsDrawn = 4;
constexpr Index kOutputsDrawn = 4;
constexpr Index kModesDrawn = 6;
constexpr Index kFrequencies = 240;

std::string NameOfValue(const StateLayout& layout, Index value) {
  return layout.shape.size() == 1 && !layout.names.empty()
             ? layout.names[layout.PointOf(value)]
             : layout.DescribeValue(value);
}

View DrawPoles(const v1::KoopmanModel& found) {
  Trace poles = {.kind = Trace::kPoints, .compared = true};
  for (const v1::SpectralLine& line : found.spectrum()) {
    poles.x.push_back(line.real());
    poles.y.push_back(line.imag());
  }
  return {.title = "Eigenvalues",
          .caption =
              "The poles of the model. Those inside the unit circle "
              "decay, and one at 1 integrates.",
          .panels = {{.x = {"Re λ"},
                      .y = {"Im λ"},
                      .traces = {UnitCircle(), poles},
                      .equal = true}}};
}

// A column of gain and phase for each input, with a line for each output.
View DrawFrequencyResponse(const driven::Model& model, const Canvas& canvas) {
  const std::vector<Index> drawn =
      Random(0).Stratified(std::ssize(canvas.picture.values), kOutputsDrawn);
  std::vector<Index> values;
  values.reserve(drawn.size());
  for (const Index i : drawn) values.push_back(canvas.picture.values[i]);
  const Eigen::ArrayXd cycles =
      0.5 * Eigen::ArrayXd::LinSpaced(kFrequencies, std::log(1e-3), 0).exp();
  const std::vector<ComplexMatrix> responses =
      FrequencyResponse(ToStateSpace(model, values), cycles);
  const Index inputs = std::min(model.map.inputs, kInputsDrawn);
  const Axis frequency = {
      fmt::format("frequency (cycles / {})", canvas.clock.per), true};
  View view = {.title = "Frequency response",
               .caption =
                   "How much a sinusoid in each input is amplified, and "
                   "by how much it is shifted. It is only as sure as "
                   "the training inputs were strong at that frequency.",
               .panels = std::vector<Panel>(2 * inputs),
               .columns = static_cast<int>(inputs),
               .wide = inputs > 1};
  for (Index j = 0; j < inputs; ++j) {
    Panel& gains =
        view.panels[j] = {"from " + model.frame.drivers.inputs[j].name,
                          frequency,
                          {"gain", true}};
    Panel& phases =
        view.panels[inputs + j] = {"", frequency, {"phase (degrees)"}};
    for (Index i = 0; i < std::ssize(values); ++i) {
      Trace gain = {.name = NameOfValue(canvas.layout, values[i]),
                    .x = ToNumbers(Eigen::ArrayXd(cycles / canvas.clock.row)),
                    .color = static_cast<int>(i)};
      Trace phase = gain;
      const double unit = canvas.scale.size() > 0 ? canvas.scale[drawn[i]] : 1;
      double angle = 0;
      for (const ComplexMatrix& response : responses) {
        gain.y.push_back(unit * std::abs(response(i, j)));
        angle += std::remainder(
            std::arg(response(i, j)) * 180 / std::numbers::pi - angle, 360);
        phase.y.push_back(angle);
      }
      gains.traces.push_back(std::move(gain));
      phases.traces.push_back(std::move(phase));
    }
  }
  return view;
}

std::vector<View> DrawModes(const Matrix& basis, const Canvas& canvas) {
  std::vector<Field> fields;
  for (Index j = 0; j < std::min(kModesDrawn, basis.rows()); ++j) {
    fields.push_back({fmt::format("mode {}", j + 1),
                      basis(j, canvas.picture.values), Field::kPattern});
  }
  return DrawFields(canvas,
                    {.title = "Modes",
                     .caption = "The directions in which states vary most. A "
                                "mode's sign and size are arbitrary.",
                     .columns = 3},
                    fields);
}

}  // namespace
}  // namespace report

absl::Status DrawDriven(const driven::Model& model,
                        const report::Canvas& canvas,
                        report::Section& section) {
  const driven::StepMap& map = model.map;
  section.facts.insert(
      section.facts.end(),
      {{"form", canvas.metadata.driven().form()},
       {"rank", std::to_string(map.observed)},
       {"latent coordinates", std::to_string(map.size - map.observed)},
       {"delays", std::to_string(map.delays)}});
  if (model.linear) {
    section.views.push_back(report::DrawPoles(canvas.metadata.koopman()));
    if (map.inputs > 0 && map.width() <= driven::kMostStatesAnalysed)
      section.views.push_back(report::DrawFrequencyResponse(model, canvas));
  }
  if (canvas.picture.kind != report::Picture::kSeries)
    section.Add(report::DrawModes(model.frame.basis, canvas));
  return absl::OkStatus();
}

}  // namespace orrery
