// What a family draws with: the model's sample, its units, and the kinds of
// view that depend on the shape of a state.

#ifndef ORRERY_SERVER_REPORT_CANVAS_H_
#define ORRERY_SERVER_REPORT_CANVAS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/progress.h"
#include "core/report/picture.h"
#include "core/report/sample.h"
#include "orrery/v1/model.pb.h"
#include "orrery/v1/report.pb.h"
#include "server/report/view.h"

namespace orrery::report {

// Some times along an axis.
struct ShownTimes {
  Numbers values = {};
  Axis axis = {};
  Texts names = {};  // Of each, as for the frames of an animation.
};

// Time as it is shown. Where the data's unit is known, long steps are given in
// hours, days or years.
struct Clock {
  explicit Clock(const StateLayout& layout);

  // "time (days)".
  Axis AxisFor(const std::string& quantity) const;
  // "2.5 days".
  std::string Describe(double time) const;
  // The time of each of `rows` since the row `origin`, whose own clock may be
  // known. If that has dates, they are given in its place.
  ShownTimes TimesOf(std::span<const Index> rows, Index origin,
                     const std::optional<RowClock>& own = {}) const;

  std::string unit;   // "days"
  std::string per;    // "day"
  double factor = 1;  // What a time in the data's unit is multiplied by.
  double row = 1;     // The time between rows.
};

// States here are in the units that the family saw.
struct Canvas {
  // It may come from an imported file, and disagree with the model's arrays.
  const v1::Model& metadata;
  const v1::ReportRequest& request;
  const StateLayout& layout;
  const Picture& picture;
  const Sample& sample;
  // The model's arrays whose names start with kSamplePrefix.
  const NamedArrays& arrays;
  const Progress& progress;
  Clock clock;
  // What the user gave to run the model on. It is finite.
  std::optional<Snapshots> data = {};
  // (V): what turns the picture's values into the user's units, if anything.
  Vector scale = {};

  // A piece of `data`, or else the sample's, which must not be empty.
  absl::StatusOr<Piece> Truth() const;
  // The times of rows of that data, or of the training data.
  ShownTimes TimesInTruth(std::span<const Index> rows) const;
  ShownTimes TimesInTraining(std::span<const Index> rows) const;
  // "the given data" or "the training data".
  std::string TruthName() const;

  // "POD 1 (62%)".
  Axis CoordinateAxis(Index i) const;
  // Axes for the first two or three of the sample's coordinates.
  Panel Space(Index dimensions) const;
  // The trace at `points` (n, D), in such a space.
  Trace Placed(Trace trace, ConstMatrixRef points, Index dimensions) const;
  // The same for the listed points of the sample. If it has one coordinate,
  // they are scattered along the other axis.
  Trace Cloud(Trace trace, const std::vector<Index>& points,
              Index dimensions) const;
  // 2, and 3 if the sample has that many.
  std::vector<Index> Spaces() const;
};

struct Field {
  // Fields of one tone share a colour scale.
  enum Tone {
    kState,
    kDifference,
    kPattern,  // Such as a mode. Its size means nothing.
  };

  std::string name;
  // (rows, V): one state, or one for each time. Without rows it leaves a gap.
  Matrix values = {};
  Tone tone = kState;
  int color = 0;
  // Whether a pattern keeps its size relative to the one before it.
  bool paired = false;
  // As `values`, or empty: how far a band about its lines reaches.
  Matrix half_widths = {};
};

// Fields as the state's shape has them drawn: images, space-time plots or
// profiles, or named series. `blank` gives the title, caption and columns.
// With `times`, the first field is the truth that sets the colour scale. There
// is a view for each variable of the state.
std::vector<View> DrawFields(const Canvas& canvas, const View& blank,
                             const std::vector<Field>& fields,
                             const ShownTimes& times = {});
// The same, with a frame for each time.
std::vector<View> AnimateFields(const Canvas& canvas, const View& blank,
                                const std::vector<Field>& fields,
                                const ShownTimes& times);

// The centroids (K, N) of the clusters with the largest `shares` (K). Where the
// mean would hide their differences, it is drawn apart.
std::vector<View> DrawCentroids(const Canvas& canvas, const std::string& noun,
                                ConstMatrixRef centroids, const Texts& names,
                                const Vector& shares);

// A square matrix between the named clusters, blank where it is 0.
View DrawTransitions(View blank, const std::string& noun, const Texts& names,
                     ConstMatrixRef matrix, const std::string& quantity);

// A scale from the least to the largest of some numbers.
ColorScale ScaleOver(std::string title, const Numbers& numbers);

// The indices of the `count` largest, largest first.
std::vector<Index> Largest(const Vector& sizes, Index count);
// first, first + step, ...
Numbers Sequence(Index count, double first = 0, double step = 1);
Trace UnitCircle();

// "3.14%".
std::string Percent(double share);
// "3.142", or "" for NaN.
std::string Figure(double value);

}  // namespace orrery::report

#endif  // ORRERY_SERVER_REPORT_CANVAS_H_
