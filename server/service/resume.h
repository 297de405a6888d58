// The server keeps no sessions: a run goes back to its caller as text.

#ifndef ORRERY_SERVER_SERVICE_RESUME_H_
#define ORRERY_SERVER_SERVICE_RESUME_H_

#include <optional>
#include <string>

#include "core/data/row_clock.h"
#include "server/service/models.h"

namespace orrery {

struct SavedRun {
  NamedArrays arrays;
  std::optional<RowClock> clock = {};  // Of its next step.
};

std::string WriteResume(const ServedModel& served, const std::string& verb,
                        const SavedRun& run);

// Fails unless the text is whole, and that verb wrote it for that version.
// Anyone can forge one, so the arrays are still to be checked.
absl::StatusOr<SavedRun> ReadResume(const ServedModel& served,
                                    const std::string& verb,
                                    const std::string& text);

}  // namespace orrery

#endif  // ORRERY_SERVER_SERVICE_RESUME_H_
