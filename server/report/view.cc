#include "server/report/view.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "proto/convert/json.h"

namespace orrery::report {
namespace {

constexpr std::array kKindNames = {
    "line", "marked_line", "steps",     "points", "nodes", "rings",
    "bars", "image",       "band_edge", "band",   "edges"};
constexpr std::array kStyleNames = {"plain", "faint", "dashed", "dotted"};
constexpr std::array kMotionNames = {"still", "replaced", "growing"};

// To that many digits of each number, or of their range if that is smaller.
Numbers Rounded(Numbers numbers, int digits) {
  double low = INFINITY;
  double high = -INFINITY;
  for (const double number : numbers) {
    low = std::fmin(low, number);
    high = std::fmax(high, number);
  }
  for (double& number : numbers) {
    const double size = std::min(std::abs(number), high - low);
    const double places = digits - 1 - std::floor(std::log10(size));
    // Whole powers of ten are exact, so the shortest text is short.
    const double power = std::pow(10.0, std::abs(places));
    const double rounded = places > 0 ? std::round(number * power) / power
                                      : std::round(number / power) * power;
    if (std::isfinite(rounded)) number = rounded;
  }
  return numbers;
}

template <typename Item>
Json ListOf(const std::vector<Item>& items, Json (*describe)(const Item&)) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(describe(item));
  return list;
}

Json TraceJson(const Trace& trace, const Panel& panel) {
  return {{"kind", kKindNames.at(trace.kind)},
          {"name", trace.name},
          {"x", Rounded(trace.x, panel.x.dates ? 10 : 6)},
          {"y", Rounded(trace.y, panel.y.dates ? 10 : 6)},
          {"z", Rounded(trace.z, 6)},
          {"color", trace.color},
          {"style", kStyleNames.at(trace.style)},
          {"values", Rounded(trace.values, 4)},
          {"scale", trace.scale},
          {"sizes", Rounded(trace.sizes, 3)},
          {"errors", Rounded(trace.errors, 3)},
          {"labels", trace.labels},
          {"motion", kMotionNames.at(trace.motion)}};
}

Json AxisJson(const Axis& axis) {
  return {{"title", axis.title},
          {"log", axis.log},
          {"labels", axis.labels},
          {"reversed", axis.reversed},
          {"dates", axis.dates}};
}

Json PanelJson(const Panel& panel) {
  Json traces = Json::array();
  for (const Trace& trace : panel.traces)
    traces.push_back(TraceJson(trace, panel));
  return {{"title", panel.title},        {"x", AxisJson(panel.x)},
          {"y", AxisJson(panel.y)},      {"z", AxisJson(panel.z)},
          {"traces", std::move(traces)}, {"equal", panel.equal}};
}

Json ScaleJson(const ColorScale& scale) {
  return {{"title", scale.title},
          {"low", scale.low},
          {"high", scale.high},
          {"diverging", scale.diverging}};
}

Json ViewJson(const View& view) {
  return {{"title", view.title},
          {"caption", view.caption},
          {"panels", ListOf(view.panels, PanelJson)},
          {"scales", ListOf(view.scales, ScaleJson)},
          {"columns", view.columns},
          {"wide", view.wide},
          {"frames", view.frames},
          {"table", view.table}};
}

Json SectionJson(const Section& section) {
  return {{"title", section.title},
          {"subtitle", section.subtitle},
          {"facts", section.facts},
          {"notes", section.notes},
          {"warnings", section.warnings},
          {"views", ListOf(section.views, ViewJson)}};
}

}  // namespace

void Section::Add(std::vector<View> more) {
  std::ranges::move(more, std::back_inserter(views));
}

std::string ToJsonText(const Report& report) {
  return Dump({{"title", report.title},
               {"sections", ListOf(report.sections, SectionJson)}});
}

}  // namespace orrery::report
