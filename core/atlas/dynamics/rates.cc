#include "core/atlas/dynamics/rates.h"

#include <algorithm>
#include <cmath>

#include "core/atlas/dynamics/chart_pairs.h"
#include "core/atlas/options.h"

namespace orrery::atlas {

std::vector<bool> ListDenoising(const Situation& situation) {
  const auto& [noise, pace, room] = situation.texture;
  const bool asked =
      situation.options.form != Form::kAny || situation.options.NeedsWaves();
  if (room < 3 || (!asked && (room < 5 || pace < 1.5))) return {};
  if (situation.options.denoise) return {*situation.options.denoise};
  if (noise == 0) return {false};
  // Sharp turns can pass for faint noise.
  if (noise < 1e-3) return {false, true};
  return {true};
}

void AddStencil(const Setting& setting, const Texture& texture, Needs& needs) {
  needs.before = needs.after =
      setting.denoise
          ? std::clamp<Index>(
                texture.room / 6, 1,
                std::clamp<Index>(std::lround(2 * texture.pace), 24, 100))
          : std::clamp<Index>((texture.room - 1) / 3, 1, 5);
}

void AddStretches(Index rows, const Texture& texture, Needs& needs) {
  // Long enough for a filter to settle, and for slow errors to show.
  needs.stretch_rows =
      std::clamp<Index>(std::lround(25 * texture.pace), 200, 1200);
  needs.refining_rows = rows;
}

Slopes SlopesOf(const ChartPairs& pairs, Index k, bool denoise) {
  const RowsAt at = [&](Index offset) { return pairs.At(k, offset); };
  return denoise ? Smooth(at, pairs.needs().before)
                 : Differentiate(at, pairs.needs().before);
}

}  // namespace orrery::atlas
