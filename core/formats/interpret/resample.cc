#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/formats/interpret/interpret.h"

namespace orrery {
namespace {

// The weights of up to four rows for the value at `time`: those of a cubic, or
// of a line where uneven steps would make the cubic swing.
struct Stencil {
  Index first = 0;
  Index size = 0;
  std::array<double, 4> weights = {};
};

Stencil MakeStencil(std::span<const double> times, double time, Index size) {
  const Index count = std::ssize(times);
  const Index after = std::ranges::upper_bound(times, time) - times.begin();
  Stencil stencil = {.size = std::min(size, count)};
  stencil.first = std::clamp<Index>(after - size / 2, 0, count - stencil.size);
  const auto nodes = times.subspan(stencil.first, stencil.size);
  double gain = 0;
  for (Index a = 0; a < stencil.size; ++a) {
    double& weight = stencil.weights[a] = 1;
    for (Index b = 0; b < stencil.size; ++b) {
      if (b != a) weight *= (time - nodes[b]) / (nodes[a] - nodes[b]);
    }
    gain += std::abs(weight);
  }
  return gain < 3 || size == 2 ? stencil : MakeStencil(times, time, 2);
}

// `times` rise, and belong to `rows` of the source.
absl::StatusOr<SourcePtr> ResampleStretch(const Source& source,
                                          std::span<const Index> rows,
                                          std::span<const double> times,
                                          double dt) {
  const double steps = std::floor((times.back() - times.front()) / dt + 1e-6);
  if (steps > 100 * static_cast<double>(times.size())) {
    return InvalidArgument(
        "--resample {:g} would make {:g} rows of {}, more than 100 for each. "
        "Give the step in the file's own unit of time",
        dt, steps, times.size());
  }
  const Index count = static_cast<Index>(steps) + 1;
  Spool spool;
  Matrix row(1, source.cols());
  Matrix sum(1, source.cols());
  for (Index i = 0; i < count; ++i) {
    const Stencil stencil =
        MakeStencil(times, times.front() + static_cast<double>(i) * dt, 4);
    sum.setZero();
    for (Index k = 0; k < stencil.size; ++k) {
      const Index own = rows[stencil.first + k];
      RETURN_IF_ERROR(source.Read({own, own + 1}, {0, row.cols()}, row));
      sum += stencil.weights[k] * row;
    }
    RETURN_IF_ERROR(spool.Append(AsBytes(sum.data(), sum.size())));
  }
  ASSIGN_OR_RETURN(const Bytes bytes, std::move(spool).Finish());
  ASSIGN_OR_RETURN(const StoredArray array,
                   StoredArray::Create(bytes, {}, {count, source.cols()}));
  return array.AsSource(0);
}

}  // namespace

std::vector<Index> SurvivingRows(std::span<const double> times) {
  std::vector<Index> rows;
  for (Index i = 0; i < std::ssize(times); ++i) {
    while (!rows.empty() && times[rows.back()] >= times[i]) rows.pop_back();
    rows.push_back(i);
  }
  return rows;
}

absl::StatusOr<std::vector<Resampled>> Resample(const Source& source,
                                                std::span<const double> times,
                                                double dt) {
  const std::vector<Index> rows = SurvivingRows(times);
  std::vector<double> kept;
  kept.reserve(rows.size());
  for (const Index row : rows) kept.push_back(times[row]);
  const Index count = std::ssize(kept);
  const auto step_to = [&](Index i) {
    return i > 0 && i < count ? kept[i] - kept[i - 1] : 0;
  };
  std::vector<Resampled> stretches;
  for (Index begin = 0, i = 1; i <= count; ++i) {
    const double nearby = std::max({dt, step_to(i - 1), step_to(i + 1)});
    if (i < count && (count == 2 || step_to(i) <= 10 * nearby)) continue;
    ASSIGN_OR_RETURN(
        stretches.emplace_back(Resampled{nullptr, kept[begin]}).source,
        ResampleStretch(source, std::span(rows).subspan(begin, i - begin),
                        std::span(kept).subspan(begin, i - begin), dt));
    begin = i;
  }
  return stretches;
}

}  // namespace orrery
