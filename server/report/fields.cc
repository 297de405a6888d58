// States as pictures: canvas.h declares these.

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "fmt/format.h"
#include "server/report/canvas.h"

namespace orrery::report {
namespace {

std::string WithUnit(const std::string& name, const std::string& unit) {
  static const std::map<std::string, std::string> kSymbols = {
      {"degrees_north", "°N"}, {"degrees_east", "°E"}, {"degC", "°C"}};
  if (unit.empty()) return name;
  return fmt::format("{} ({})", name,
                     kSymbols.contains(unit) ? kSymbols.at(unit) : unit);
}

// Draws one part of the fields.
class PartPainter {
 public:
  PartPainter(const Canvas& canvas, const std::vector<Field>& fields,
              Index part)
      : canvas_(canvas),
        picture_(canvas.picture),
        fields_(fields),
        part_(part) {
    for (const Field& field : fields) cells_.push_back(CellsOf(field.values));
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].tone != Field::kPattern || fields[i].paired) continue;
      const bool pair = i + 1 < fields.size() && fields[i + 1].paired;
      Normalize(std::span(cells_).subspan(i, pair ? 2 : 1));
    }
  }

  // Images, or with `times` space-time plots.
  void PaintImages(const ShownTimes& times, Trace::Motion motion,
                   View& view) const {
    const bool flat = picture_.kind == Picture::kImage;
    std::map<Field::Tone, int> scales;
    for (size_t i = 0; i < fields_.size(); ++i) {
      Panel& panel = view.panels.emplace_back();
      if (cells_[i].empty()) continue;
      const Field::Tone tone = fields_[i].tone;
      if (scales.emplace(tone, view.scales.size()).second)
        view.scales.push_back(ScaleFor(tone, !times.values.empty()));
      panel = {.title = fields_[i].name,
               .x = AxisOf(picture_.x),
               .y = flat ? AxisOf(picture_.y) : times.axis,
               .traces = {{.kind = Trace::kImage,
                           .x = picture_.x.coordinates,
                           .y = flat ? picture_.y.coordinates : times.values,
                           .values = cells_[i],
                           .scale = scales[tone],
                           .motion = motion}},
               .equal = flat && HasEvenSides()};
    }
  }

  // A panel for each field.
  void PaintProfiles(View& view) const {
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (cells_[i].empty()) continue;
      view.panels.push_back({.title = fields_[i].name,
                             .x = AxisOf(picture_.x),
                             .y = {Quantity(fields_[i].tone)},
                             .traces = {{.x = picture_.x.coordinates,
                                         .y = cells_[i],
                                         .color = fields_[i].color}}});
    }
  }

  // A panel for each tone, with a line for each of its fields.
  void PaintLines(const Axis& axis, const Numbers& x, Trace::Motion motion,
                  View& view) const {
    for (const Field::Tone tone : {Field::kState, Field::kDifference}) {
      Panel panel = {.x = axis, .y = {Quantity(tone)}};
      for (size_t i = 0; i < fields_.size(); ++i) {
        if (fields_[i].tone != tone || cells_[i].empty()) continue;
        if (const Field& field = fields_[i]; field.half_widths.size() > 0) {
          for (const int side : {-1, 1}) {
            panel.traces.push_back(
                {.kind = side < 0 ? Trace::kBandEdge : Trace::kBand,
                 .x = x,
                 .y = CellsOf(field.values + side * field.half_widths),
                 .color = field.color,
                 .motion = motion});
          }
        }
        // The truth stays, for the rest to be seen against.
        const bool backdrop = motion == Trace::kGrowing && fields_[i].color < 0;
        panel.traces.push_back({.name = fields_[i].name,
                                .x = x,
                                .y = cells_[i],
                                .color = fields_[i].color,
                                .motion = backdrop ? Trace::kStill : motion});
      }
      if (!panel.traces.empty()) view.panels.push_back(std::move(panel));
    }
  }

  // One column's value in each field.
  Panel PaintColumn() const {
    Panel panel = {.y = {Quantity(Field::kState)},
                   .traces = {{.kind = Trace::kPoints,
                               .x = Sequence(std::ssize(fields_))}}};
    for (size_t i = 0; i < fields_.size(); ++i) {
      panel.x.labels.push_back(fields_[i].name);
      panel.traces[0].y.push_back(cells_[i][0]);
    }
    return panel;
  }

  static Axis AxisOf(const StateAxis& axis) {
    return {WithUnit(axis.name, axis.unit)};
  }

 private:
  // (rows, cells), in the user's units.
  Numbers CellsOf(const Matrix& values) const {
    const Index count = picture_.cells_in_part();
    Numbers cells;
    for (const auto row : values.rowwise()) {
      for (const Index at :
           std::span(picture_.cells).subspan(part_ * count, count)) {
        const bool scaled = at >= 0 && canvas_.scale.size() > 0;
        cells.push_back((at < 0 ? NAN : row[at]) *
                        (scaled ? canvas_.scale[at] : 1));
      }
    }
    return cells;
  }

  static void Normalize(std::span<Numbers> patterns) {
    double largest = 0;
    for (const Numbers& cells : patterns) {
      for (const double cell : cells)
        largest = std::fmax(largest, std::abs(cell));
    }
    for (Numbers& cells : patterns) {
      for (double& cell : cells) cell /= largest > 0 ? largest : 1;
    }
  }

  std::string Quantity(Field::Tone tone) const {
    if (tone == Field::kPattern) return "amplitude";
    const std::string& name = picture_.parts[part_];
    const std::string state = name.empty() ? "value" : name;
    return WithUnit(tone == Field::kState ? state : "Δ " + state,
                    canvas_.layout.UnitOf(name));
  }

  ColorScale ScaleFor(Field::Tone tone, bool by_first) const {
    Numbers all;
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (fields_[i].tone != tone) continue;
      all.insert(all.end(), cells_[i].begin(), cells_[i].end());
      if (by_first && tone == Field::kState) break;
    }
    ColorScale scale = ScaleOver(Quantity(tone), all);
    const double reach = std::max(-scale.low, scale.high);
    if (tone == Field::kState && std::min(-scale.low, scale.high) < 0.4 * reach)
      return scale;
    return {scale.title, -reach, reach, true};
  }

  // Whether the image keeps its proportions, without being a sliver.
  bool HasEvenSides() const {
    const auto side = [](const StateAxis& axis) {
      return std::abs(axis.coordinates.back() - axis.coordinates.front());
    };
    const auto kind = [](const StateAxis& axis) {
      return axis.unit.substr(0, axis.unit.find('_'));
    };
    const double ratio = side(picture_.x) / side(picture_.y);
    return kind(picture_.x) == kind(picture_.y) && ratio > 0.3 && ratio < 8;
  }

  const Canvas& canvas_;
  const Picture& picture_;
  const std::vector<Field>& fields_;
  Index part_;
  std::vector<Numbers> cells_;  // For each field.
};

// A panel for each pattern, with a bar for each column. They stay in the units
// that the model saw, in which the columns compare.
void PaintPatternBars(const Picture& picture, const std::vector<Field>& fields,
                      View& view) {
  for (const Field& field : fields) {
    if (field.values.size() == 0) continue;
    view.panels.push_back({.title = field.name,
                           .x = {.labels = picture.parts},
                           .y = {"amplitude"},
                           .traces = {{.kind = Trace::kBars,
                                       .x = Sequence(field.values.cols()),
                                       .y = ToNumbers(field.values.row(0)),
                                       .color = field.color}}});
  }
}

// A table's columns share a view. Each variable of a field has its own.
template <typename Paint>
std::vector<View> PaintParts(const Canvas& canvas, View blank,
                             const std::vector<Field>& fields,
                             const Paint& paint) {
  const Picture& picture = canvas.picture;
  blank.caption += picture.note;
  blank.wide = true;
  std::vector<View> views;
  for (Index part = 0; part < std::ssize(picture.parts); ++part) {
    if (views.empty() || picture.kind != Picture::kSeries)
      views.push_back(blank);
    if (picture.kind != Picture::kSeries && picture.parts.size() > 1)
      views.back().title += ": " + picture.parts[part];
    paint(PartPainter(canvas, fields, part), views.back());
  }
  return views;
}

}  // namespace

std::vector<View> DrawFields(const Canvas& canvas, const View& blank,
                             const std::vector<Field>& fields,
                             const ShownTimes& times) {
  const Picture::Kind kind = canvas.picture.kind;
  if (fields.empty()) return {};
  const bool bars =
      kind == Picture::kSeries && fields[0].tone == Field::kPattern;
  const bool differences =
      std::ranges::count(fields, Field::kDifference, &Field::tone) > 0;
  return PaintParts(
      canvas, blank, fields, [&](const PartPainter& painter, View& view) {
        if (bars) {
          if (view.panels.empty())
            PaintPatternBars(canvas.picture, fields, view);
        } else if (kind == Picture::kSeries && times.values.empty()) {
          view.panels.push_back(painter.PaintColumn());
        } else if (kind == Picture::kSeries) {
          view.columns = differences ? 2 : 1;
          painter.PaintLines(times.axis, times.values, Trace::kStill, view);
        } else if (kind == Picture::kProfile && times.values.size() < 2) {
          painter.PaintProfiles(view);
        } else {
          painter.PaintImages(times, Trace::kStill, view);
        }
      });
}

std::vector<View> AnimateFields(const Canvas& canvas, const View& blank,
                                const std::vector<Field>& fields,
                                const ShownTimes& times) {
  const Picture& picture = canvas.picture;
  return PaintParts(
      canvas, blank, fields, [&](const PartPainter& painter, View& view) {
        view.frames = times.names;
        if (picture.kind == Picture::kImage) {
          painter.PaintImages(times, Trace::kReplaced, view);
          return;
        }
        view.columns = 1;
        if (picture.kind == Picture::kProfile) {
          painter.PaintLines(PartPainter::AxisOf(picture.x),
                             picture.x.coordinates, Trace::kReplaced, view);
        } else {
          painter.PaintLines(times.axis, times.values, Trace::kGrowing, view);
        }
      });
}

}  // namespace orrery::report
