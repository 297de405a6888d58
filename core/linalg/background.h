#ifndef ORRERY_CORE_LINALG_BACKGROUND_H_
#define ORRERY_CORE_LINALG_BACKGROUND_H_

namespace orrery {

// From now on this thread, and the pool's threads that help it, give way to the
// process's other threads. An unprivileged process cannot undo that.
void WorkInBackground();

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_BACKGROUND_H_
