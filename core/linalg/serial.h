#ifndef ORRERY_CORE_LINALG_SERIAL_H_
#define ORRERY_CORE_LINALG_SERIAL_H_

namespace orrery {

// While one lives, ParallelFor keeps this thread's work on this thread. That is
// for work too small to be worth waking the pool, or waiting for it during a
// fit. Results are the same.
class SerialScope {
 public:
  SerialScope();
  SerialScope(const SerialScope&) = delete;
  SerialScope& operator=(const SerialScope&) = delete;
  ~SerialScope();
};

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_SERIAL_H_
