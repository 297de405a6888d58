#ifndef ORRERY_CORE_FORMATS_INTERPRET_INTERPRET_H_
#define ORRERY_CORE_FORMATS_INTERPRET_INTERPRET_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/stitch.h"
#include "core/formats/interpret/choose.h"
#include "core/formats/open.h"
#include "core/formats/read/variable.h"

namespace orrery {

// From what a reader found in the file `name` to its snapshots. An error does
// not have the name yet.
absl::StatusOr<OpenedData> Interpret(const Contents& contents,
                                     const std::string& name,
                                     const OpenOptions& options);

// Gives a time axis of length 1 to each variable that is one snapshot, as the
// file or --series says.
void MarkSnapshots(Contents& contents, const OpenOptions& options);

// Its steps, after those of choose.h.

FileSummary Summarize(const Contents& contents, const std::string& name,
                      const Run& run, const TimeAxis& time);

// What the reader has to say of a file, without the file's name.
std::vector<std::string> WarningsAbout(const Contents& contents,
                                       const OpenOptions& options);

// The chosen rows and columns of one run, before anything is made of its times
// and its missing values.
struct LoadedRun {
  SourcePtr source;
  StateLayout layout;     // Without a mask or dt.
  Index first_row = 0;    // The file's number for the first row of `source`.
  Index stored_cols = 1;  // The values in a row before columns are chosen.
  TimeAxis time;
};

absl::StatusOr<LoadedRun> LoadRun(const Contents& contents, const Run& run,
                                  const OpenOptions& options,
                                  std::vector<std::string>& warnings);

// Makes a recording into trajectories of even steps and present values: finds
// dt, the gaps and the mask, and interpolates where the options ask for it.
absl::StatusOr<Snapshots> MakeTrajectories(LoadedRun recording,
                                           const Contents& contents,
                                           const std::string& name,
                                           const OpenOptions& options,
                                           std::vector<std::string>& warnings);

// The rows that no later one replaces by going back to their time or before it.
std::vector<Index> SurvivingRows(std::span<const double> times);

struct Resampled {
  SourcePtr source;
  double start;  // The time of its first row.
};

// Interpolates the rows of `source` to even steps of `dt`. Where time runs
// backwards, the later rows replace the earlier ones, as after a restart. A
// long gap is not bridged: the result has a source for each side. No time may
// be missing.
absl::StatusOr<std::vector<Resampled>> Resample(const Source& source,
                                                std::span<const double> times,
                                                double dt);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_INTERPRET_INTERPRET_H_
