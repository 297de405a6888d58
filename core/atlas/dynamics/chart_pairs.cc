#include "core/atlas/dynamics/chart_pairs.h"
#include "core/base/random.h"
#include "core/evaluate/split.h"
#include "core/features/delays.h"

#include <algorithm>
#include <utility>

namespace orrery::atlas {

namespace {

// The first rows of stretches of that `length` that cover the `ranges`, or of
// `most` of them.
std::vector<Index> Tile(const std::vector<Range>& ranges, Index length,
                        Index most) {
  std::vector<Index> all;
  for (const Range range : ranges) {
    if (range.size() < length) continue;
    for (Index row = range.begin; row + length < range.end + length * 3 / 4;
         row += length)
      all.push_back(std::min(row, range.end - length));
  }
  return Random(0).Among(all, most);
}

}  // namespace

Index ChartPairs::Chart::PositionOf(Index row) const {
  return std::ranges::lower_bound(rows, row) - rows.begin();
}

Matrix ChartPairs::Gather(Index k, std::vector<Index> rows,
                          Index offset) const {
  const std::vector<Index>& held = charts_[k].rows;
  auto at = held.begin();
  for (Index& row : rows) {
    // Both lists rise, so a row is no more places on than it is rows.
    const Index reach = std::min<Index>(row + offset - *at, held.end() - at);
    at = std::lower_bound(at, at + reach, row + offset);
    row = at - held.begin();
  }
  return charts_[k].coordinates(rows, Eigen::all);
}

Matrix ChartPairs::At(Index k, Index offset) const {
  return Gather(k, charts_[k].starts, offset);
}

absl::StatusOr<ChartPairs> ChartPairs::Create(const Training& training,
                                              const Geometry& geometry,
                                              const Switches& switches,
                                              double band, const Needs& needs,
                                              const Progress& progress) {
  ChartPairs pairs;
  pairs.geometry_ = &geometry;
  pairs.switches_ = &switches;
  pairs.needs_ = needs;
  std::vector<Chart>& charts = pairs.charts_;
  charts.resize(geometry.clusters());
  const Runs possible =
      PairStarts(training.stretches, needs.before + 1, needs.after);
  ParallelFor(pairs.clusters(), [&](Index k) {
    charts[k].starts =
        training.distances.Sample(k, band, possible, needs.pairs);
  });
  const std::vector<Index>& nearest = training.distances.nearest();
  for (Index k = 0; k < pairs.clusters(); ++k) {
    Index listed = 0;
    for (const Index row : charts[k].starts) {
      const bool may_arrive =
          nearest[row] == k && !std::ranges::binary_search(
                                   training.stretches, row, {}, &Range::begin);
      charts[k].origins.push_back(may_arrive ? nearest[row - 1] : k);
      charts[charts[k].origins.back()].rows.push_back(row);
      std::vector<Index>& rows = charts[k].rows;
      // Windows overlap, and a list of all their rows would be long.
      for (Index near = std::max(row - needs.before,
                                 std::exchange(listed, row + needs.after + 1));
           near < listed; ++near)
        rows.push_back(near);
    }
  }

  const Index length =
      std::min({needs.stretch_rows, TypicalLength(training.stretches),
                std::max<Index>(2, needs.refining_rows / 16)});
  std::vector<Index> firsts;
  if (needs.refining_rows > 0 && pairs.clusters() == 1 && length > 1)
    firsts = Tile(training.stretches, length, needs.refining_rows / length);
  for (const Index first : firsts) {
    for (Index t = 0; t < length; ++t) charts[0].rows.push_back(first + t);
  }
  RETURN_IF_ERROR(pairs.Project(training.data, progress));
  for (Index t = 0; t < length && !firsts.empty(); ++t)
    pairs.stretches_.push_back(pairs.Gather(0, firsts, t));
  return pairs;
}

// Charts share rows, so they go through the data together, a period at a time:
// the page cache then serves all but the first.
absl::Status ChartPairs::Project(const Snapshots& data,
                                 const Progress& progress) {
  const Geometry& geometry = *geometry_;
  ParallelFor(clusters(), [&](Index k) {
    std::vector<Index>& rows = charts_[k].rows;
    std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    charts_[k].coordinates.resize(std::ssize(rows), geometry.bases[k].rows());
  });
  const Blocks periods(data.rows(), std::max<Index>(256, data.rows() / 16 + 1));
  for (Index p = 0; p < periods.count(); ++p) {
    const Progress within = progress.Part(p, periods.count());
    RETURN_IF_ERROR(TryParallelFor(clusters(), [&](Index k) -> absl::Status {
      Chart& chart = charts_[k];
      const Range part = {chart.PositionOf(periods[p].begin),
                          chart.PositionOf(periods[p].end)};
      if (part.size() == 0) return absl::OkStatus();
      ASSIGN_OR_RETURN(chart.coordinates.middleRows(part.begin, part.size()),
                       CoordinatesOf(data, RowList(chart.rows).Part(part),
                                     geometry, k, within));
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

Matrix ChartPairs::Inputs(Index k) const {
  const Chart& chart = charts_[k];
  Matrix inputs = At(k, 0);
  for (Index i = 0; i < inputs.rows(); ++i) {
    if (chart.origins[i] == k) continue;
    const Chart& before = charts_[chart.origins[i]];
    const Index position = before.PositionOf(chart.starts[i]);
    inputs.row(i) = switches_->Map(
        chart.origins[i], k,
        before.coordinates.data() + position * before.coordinates.cols());
  }
  return inputs;
}

}  // namespace orrery::atlas
