#include "core/report/raster.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "fmt/format.h"

namespace orrery::report {
namespace {

using Place = Eigen::RowVector3d;

constexpr Index kPixelsAlongALine = 256;

// The middles of pixels. Half are spread evenly, and half as the sites are.
std::vector<double> PixelsAlong(const MatrixView& sites, Index axis, double low,
                                double high, Index count) {
  constexpr Index kBins = 16;
  if (!(high > low)) return {low};
  std::array<double, kBins> shares = {};
  shares.fill(0.5 / kBins);
  for (const double x : sites.col(axis)) {
    shares[std::clamp<Index>(
        static_cast<Index>((x - low) / (high - low) * kBins), 0, kBins - 1)] +=
        0.5 / static_cast<double>(sites.rows());
  }
  std::vector<double> middles;
  double passed = 0;
  for (Index i = 0, bin = 0; i < count; ++i) {
    const double share =
        (static_cast<double>(i) + 0.5) / static_cast<double>(count);
    for (; bin + 1 < kBins && share > passed + shares[bin]; ++bin)
      passed += shares[bin];
    middles.push_back(std::lerp(
        low, high,
        (static_cast<double>(bin) + (share - passed) / shares[bin]) / kBins));
  }
  return middles;
}

Range PixelsWithin(const std::vector<double>& middles, double low,
                   double high) {
  if (middles.size() == 1) return {0, 1};
  return {std::ranges::lower_bound(middles, low) - middles.begin(),
          std::ranges::upper_bound(middles, high) - middles.begin()};
}

// Whether the origin lies within the convex hull of the offsets. It does unless
// all of them lie to one side of one of them.
bool Surrounds(const std::vector<Eigen::Vector2d>& offsets) {
  return std::ranges::none_of(offsets, [&](const Eigen::Vector2d& a) {
    return std::ranges::all_of(offsets, [&](const Eigen::Vector2d& b) {
      const double turn = a.x() * b.y() - a.y() * b.x();
      return turn > 0 || (turn == 0 && a.dot(b) > 0);
    });
  });
}

// Gives each pixel the nearest of the cells or points that reach it.
class Painter {
 public:
  Painter(const Mesh& mesh, std::array<Index, 2> axes, double cut,
          Raster& raster)
      : mesh_(mesh),
        points_(mesh.Sites(/*on_cells=*/false)),
        axes_(axes),
        cut_(cut),
        raster_(raster),
        nearest_(raster.cells.size(), HUGE_VAL) {}

  void PaintCell(Index cell) {
    const std::span<const Index> corners = mesh_.PointsOf(cell);
    Place low = points_.row(corners[0]);
    Place high = low;
    for (const Index point : corners) {
      low = low.cwiseMin(points_.row(point));
      high = high.cwiseMax(points_.row(point));
    }
    if (mesh_.dimension() == 3 &&
        (low[raster_.normal] > cut_ || high[raster_.normal] < cut_))
      return;
    // No real cell has so many corners that the test of its hull is slow.
    const bool boxed = raster_.y.coordinates.size() == 1 || corners.size() > 64;
    Paint(low, high, mesh_.Sites(/*on_cells=*/true).row(cell),
          [&](Index pixel, const Place& at) {
            offsets_.clear();
            for (const Index point : corners)
              offsets_.emplace_back(points_(point, axes_[0]) - at[axes_[0]],
                                    points_(point, axes_[1]) - at[axes_[1]]);
            if (!boxed && !Surrounds(offsets_)) return false;
            raster_.cells[pixel] = cell;
            raster_.points[pixel] =
                *std::ranges::min_element(corners, {}, [&](Index point) {
                  return (points_.row(point) - at).squaredNorm();
                });
            return true;
          });
  }

  void PaintPoint(Index point, double reach) {
    const Place center = points_.row(point);
    Paint(center.array() - reach, center.array() + reach, center,
          [&](Index pixel, const Place& at) {
            if ((center - at).norm() > reach) return false;
            raster_.points[pixel] = point;
            return true;
          });
  }

 private:
  template <typename Take>
  void Paint(const Place& low, const Place& high, const Place& center,
             const Take& take) {
    const std::vector<double>& x = raster_.x.coordinates;
    const std::vector<double>& y = raster_.y.coordinates;
    const Range across = PixelsWithin(x, low[axes_[0]], high[axes_[0]]);
    const Range up = PixelsWithin(y, low[axes_[1]], high[axes_[1]]);
    Place at = Place::Constant(cut_);
    for (Index i = up.begin; i < up.end; ++i) {
      for (Index j = across.begin; j < across.end; ++j) {
        at[axes_[0]] = x[j];
        at[axes_[1]] = y[i];
        const Index pixel = i * std::ssize(x) + j;
        const double distance = (center - at).squaredNorm();
        if (distance < nearest_[pixel] && take(pixel, at))
          nearest_[pixel] = distance;
      }
    }
  }

  const Mesh& mesh_;
  const MatrixView points_;
  std::array<Index, 2> axes_;
  double cut_;
  Raster& raster_;
  std::vector<double> nearest_;
  std::vector<Eigen::Vector2d> offsets_;
};

}  // namespace

Raster::Raster(const Mesh& mesh, Index pixels) {
  const bool cloud = mesh.dimension() == 0;
  const MatrixView all = mesh.Sites(/*on_cells=*/false);
  const MatrixView sites = mesh.Sites(/*on_cells=*/!cloud);
  const Place low = all.colwise().minCoeff();
  const Place high = all.colwise().maxCoeff();
  // A solver's 2-D mesh is one cell thick, so it is the cells that are flat.
  const Place spread = sites.colwise().maxCoeff() - sites.colwise().minCoeff();
  const auto is_flat = [&](Index axis) {
    return !(spread[axis] > 1e-3 * (high - low)[axis]);
  };
  for (const Index axis : {1, 0}) {
    if (!is_flat(normal) &&
        (is_flat(axis) || spread[axis] < 0.99 * spread[normal]))
      normal = axis;
  }
  flat = is_flat(normal);
  std::array<Index, 2> axes = {normal == 0 ? 1 : 0, normal == 2 ? 1 : 2};
  if (is_flat(axes[0])) std::swap(axes[0], axes[1]);
  const bool line = is_flat(axes[1]);
  const Place size = high - low;
  const double ratio =
      std::clamp(size[axes[0]] / size[axes[1]], 1.0 / 16, 16.0);
  const Index width =
      line || std::isnan(ratio)
          ? kPixelsAlongALine
          : std::lround(std::sqrt(static_cast<double>(pixels) * ratio));
  const auto along = [&](Index axis, Index count) {
    return StateAxis{std::string(1, "xyz"[axis]), "",
                     PixelsAlong(sites, axis, low[axis], high[axis], count)};
  };
  x = along(axes[0], width);
  y = along(axes[1], line ? 1 : pixels / width);
  cells.assign(x.coordinates.size() * y.coordinates.size(), -1);
  points = cells;

  // A curved surface is seen from above.
  const bool surface = !flat && !cloud && mesh.dimension() < 3;
  const double cut =
      surface ? high[normal] : std::midpoint(low[normal], high[normal]);
  if (!flat) {
    note = surface
               ? fmt::format(" The view is from high {}.", "xyz"[normal])
               : fmt::format(" The cut is at {} = {:.4g}.", "xyz"[normal], cut);
  }
  Painter painter(mesh, axes, cut, *this);
  for (Index cell = 0; !cloud && cell < mesh.cells(); ++cell)
    painter.PaintCell(cell);
  if (!cloud) return;
  const double dimensions = line ? 1 : flat ? 2 : 3;
  const double spacing = std::pow((size.array() > 0).select(size, 1).prod() /
                                      static_cast<double>(all.rows()),
                                  1 / dimensions);
  for (Index point = 0; point < all.rows(); ++point)
    painter.PaintPoint(
        point,
        std::max(1.5 * spacing, size[axes[0]] / static_cast<double>(width)));
}

}  // namespace orrery::report
