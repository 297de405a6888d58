#include <algorithm>

#include "server/report/view.h"

namespace orrery::report {
namespace {

View FactsSideBySide(const std::vector<Section>& models) {
  View view = {.title = "The models",
               .caption = "What each was fitted with, and what the fit found.",
               .wide = true,
               .table = {{""}}};
  for (size_t i = 0; i < models.size(); ++i) {
    view.table[0].push_back(models[i].title);
    for (const auto& fact : models[i].facts) {
      auto row = std::ranges::find_if(view.table, [&](const Texts& cells) {
        return cells[0] == fact.first;
      });
      if (row == view.table.end()) {
        row = view.table.insert(row, Texts(models.size() + 1));
        row->front() = fact.first;
      }
      (*row)[i + 1] = fact.second;
    }
  }
  return view;
}

// A view as it stands in the comparison.
struct Joined {
  View view;
  int models = 0;
};

void Join(const View& view, const std::string& model, int color,
          std::vector<Joined>& joined) {
  const Panel& own = view.panels[0];
  auto found = std::ranges::find_if(joined, [&](const Joined& other) {
    const Panel& panel = other.view.panels[0];
    return other.view.title == view.title && panel.x == own.x &&
           panel.y == own.y;
  });
  if (found == joined.end()) {
    found = joined.insert(found, {{view.title, view.comparison, {own}}});
    std::erase_if(found->view.panels[0].traces, [](const Trace& trace) {
      return trace.compared || trace.color >= 0;
    });
  }
  // A guide, such as the unit circle or the data's curve, stays if all have it.
  std::erase_if(found->view.panels[0].traces, [&](const Trace& guide) {
    return !guide.compared &&
           std::ranges::none_of(own.traces, [&](const Trace& trace) {
             return trace.x == guide.x && trace.y == guide.y;
           });
  });
  ++found->models;
  for (Trace trace : own.traces) {
    if (!trace.compared) continue;
    trace.name = model;
    trace.color = color;
    trace.values.clear();
    found->view.panels[0].traces.push_back(std::move(trace));
  }
}

}  // namespace

Section Compare(const std::vector<Section>& models) {
  std::vector<Joined> joined;
  for (int i = 0; i < std::ssize(models); ++i) {
    for (const View& view : models[i].views) {
      if (!view.comparison.empty()) Join(view, models[i].title, i, joined);
    }
  }
  Section section = {.title = "Comparison", .views = {FactsSideBySide(models)}};
  for (Joined& one : joined) {
    if (one.models > 1) section.views.push_back(std::move(one.view));
  }
  return section;
}

}  // namespace orrery::report
