// Reverse-mode differentiation of a program.

#ifndef ORRERY_CORE_EXPORT_TAPE_H_
#define ORRERY_CORE_EXPORT_TAPE_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "runtime/runtime.h"

namespace orrery {

// The operations that were carried out, and the values that they overwrote.
class Tape {
 public:
  // Runs a section, in a frame without tangents. Fails if the tape would pass
  // kMostBytes.
  absl::Status Record(const OrreryFrame& frame, int section);
  // Undoes all that was recorded. The frame's tangents are adjoints here: the
  // slopes of some scalar in its values, now, and afterwards as they were.
  void Unwind(const OrreryFrame& frame);

  static constexpr size_t kMostBytes = size_t{1} << 29;

 private:
  std::vector<int32_t> operations_;
  std::vector<double> overwritten_;
  std::vector<double> adjoint_;  // Of the operation being undone.
};

}  // namespace orrery

#endif  // ORRERY_CORE_EXPORT_TAPE_H_
