// What a report shows, in terms that belong to no family. The page's
// server/web/static/types.js reads the same structure as JSON.
//
// All text is plain text. A number that is not finite leaves a gap.

#ifndef ORRERY_SERVER_REPORT_VIEW_H_
#define ORRERY_SERVER_REPORT_VIEW_H_

#include <string>
#include <utility>
#include <vector>

namespace orrery::report {

using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

// Any range of numbers, or a row or column of a matrix.
template <typename Values>
Numbers ToNumbers(const Values& values) {
  return Numbers(values.begin(), values.end());
}

// Colours from 0 on are those of a palette, which repeats.
inline constexpr int kInk = -1;
inline constexpr int kGrey = -2;

struct Trace {
  enum Kind {
    kLine,
    kMarkedLine,
    kSteps,
    kPoints,
    kNodes,  // Large points, each with its label.
    kRings,  // Draw the eye to a point.
    kBars,
    kImage,     // `values` has a row along x for each y.
    kBandEdge,  // The lower edge of a band, whose upper edge is the next trace:
    kBand,
    kEdges,  // From point 2i to point 2i + 1, as heavy as sizes[i].
  };
  enum Style { kPlain, kFaint, kDashed, kDotted };
  enum Motion {
    kStill,
    kReplaced,  // `values` of an image, or else y, has a block for each frame.
    kGrowing,   // Each frame adds a point.
  };

  Kind kind = kLine;
  // For the legend. Traces of one name are one entry.
  std::string name = {};
  Numbers x = {};
  Numbers y = {};
  Numbers z = {};
  int color = 0;
  Style style = kPlain;
  // If there are any, they give the colours, on that scale of the view.
  Numbers values = {};
  int scale = 0;
  // For each point, if at all: from 0 to 1, a bar along x and y, and a text.
  Numbers sizes = {};
  Numbers errors = {};
  Texts labels = {};
  Motion motion = kStill;
  // Whether it stands for its model where several are compared.
  bool compared = false;
};

struct Axis {
  std::string title = {};
  bool log = false;
  // If there are any, the names of the positions 0, 1, ...
  Texts labels = {};
  bool reversed = false;
  // Whether its numbers are seconds since 1970, to be shown as dates.
  bool dates = false;

  bool operator==(const Axis&) const = default;
};

// One set of axes, in 3-D if z has a title. Without traces it leaves a gap.
struct Panel {
  std::string title = {};
  Axis x = {};
  Axis y = {};
  Axis z = {};
  std::vector<Trace> traces = {};
  // Whether a unit is as long on each axis.
  bool equal = false;
};

struct ColorScale {
  std::string title = {};
  double low = 0;
  double high = 1;
  bool diverging = false;
};

struct View {
  std::string title;
  // How to read it.
  std::string caption = {};
  std::vector<Panel> panels = {};
  std::vector<ColorScale> scales = {};
  // The most panels in a row.
  int columns = 1;
  // Whether it takes the page's whole width, in place of half.
  bool wide = false;
  // For an animation: the name of each frame.
  Texts frames = {};
  // In place of panels. The first row is the heading.
  std::vector<Texts> table = {};
  // If set, the caption of a view that joins the compared traces of the views
  // with this title and these axes.
  std::string comparison = {};
};

struct Section {
  std::string title;
  std::string subtitle = {};
  std::vector<std::pair<std::string, std::string>> facts = {};
  Texts notes = {};
  Texts warnings = {};
  std::vector<View> views = {};

  void Add(std::vector<View> more);
};

struct Report {
  std::string title;
  std::vector<Section> sections = {};
};

// The facts of the models' sections side by side, and their comparable views.
Section Compare(const std::vector<Section>& models);

// Numbers keep the digits that a picture can show.
std::string ToJsonText(const Report& report);

}  // namespace orrery::report

#endif  // ORRERY_SERVER_REPORT_VIEW_H_
