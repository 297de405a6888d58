#include "core/atlas/dynamics/wave_dynamics.h"

#include <map>
#include <set>
#include <utility>

#include "core/atlas/options.h"
#include "core/data/array_reader.h"

namespace orrery::atlas {

WaveAmplitudes::WaveAmplitudes(Waves waves, double scale)
    : waves_(std::move(waves)), scale_(scale), inverse_(1 / scale) {
  std::map<PerAxis, size_t> known;
  for (Index j = 0; j < size(); ++j) {
    firsts_.push_back(firsts_.back() + waves_.Width(waves_.list[j]));
    const auto [group, fresh] =
        known.try_emplace(waves_.list[j].number, groups_.size());
    if (fresh) groups_.emplace_back();
    groups_[group->second].push_back(j);
  }
}

absl::StatusOr<WaveAmplitudes> WaveAmplitudes::Load(const NamedArrays& arrays,
                                                    const Geometry& geometry) {
  ArrayReader reader(arrays);
  const MatrixOf<Index> grid = reader.Read<Index>("wave_grid", {3});
  const MatrixOf<Index> list = reader.Read<Index>("waves", {kAnyLength, 4});
  const double scale = reader.ReadPositive("wave_scale");
  RETURN_IF_ERROR(reader.status());
  const Index size = std::min(kMostWaveValues, geometry.state_size());
  if (grid.minCoeff() < 1 || grid.maxCoeff() > size || grid.prod() > size)
    return InvalidArgument("the array 'wave_grid' does not fit the state");
  Waves waves = {{grid(0), grid(1), grid(2)}, {}};
  std::set<std::pair<PerAxis, Index>> seen;
  for (const auto row : list.rowwise()) {
    const Waves::Wave wave = {{row[0], row[1], row[2]}, row[3]};
    if (waves.Wrap(wave.number) != wave.number || row[2] < 0 || row[3] < 0 ||
        !seen.emplace(wave.number, wave.variable).second)
      return InvalidArgument(
          "the array 'waves' holds a wave off its grid, or twice");
    waves.list.push_back(wave);
  }
  const Index rank = waves.rank();
  if (geometry.clusters() > 1 || rank != geometry.bases[0].rows() ||
      rank > kMostRank)
    return InvalidArgument("the array 'waves' does not fit the chart");
  return WaveAmplitudes(std::move(waves), scale);
}

void WaveAmplitudes::Save(NamedArrays& arrays) const {
  std::vector<Index> list;
  for (const auto& [k, variable] : waves_.list)
    list.insert(list.end(), {k[0], k[1], k[2], variable});
  arrays["waves"] = {{size(), 4}, std::move(list)};
  arrays["wave_grid"] =
      ToArray(std::vector(waves_.grid.begin(), waves_.grid.end()));
  arrays["wave_scale"] = ToArray(Vector{{scale_}});
}

Integrator WaveAmplitudes::Integrate(
    const std::function<Complex(Index, Index, Index)>& rate,
    Index substeps) const {
  std::vector<LinearBlock> blocks(groups_.size());
  for (Index g = 0; g < std::ssize(groups_); ++g) {
    auto& [coordinates, matrix] = blocks[g];
    const Index count = std::ssize(groups_[g]);
    const Index width = CoordinatesOf(groups_[g][0]).size();
    matrix.resize(count * width, count * width);
    for (Index from = 0; from < count; ++from) {
      for (Index part = 0; part < width; ++part)
        coordinates.push_back(firsts_[groups_[g][from]] + part);
      for (Index to = 0; to < count; ++to) {
        const Complex z = rate(g, from, to);
        matrix.block(from * width, to * width, width, width) =
            Matrix{{z.real(), z.imag()}, {-z.imag(), z.real()}}.topLeftCorner(
                width, width);
      }
    }
  }
  return {blocks, 1, substeps};
}

}  // namespace orrery::atlas
