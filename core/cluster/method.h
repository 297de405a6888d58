#ifndef ORRERY_CORE_CLUSTER_METHOD_H_
#define ORRERY_CORE_CLUSTER_METHOD_H_

namespace orrery {

enum class KMeansMethod {
  kFull,       // The best of at least 10 restarts, run to convergence.
  kMinibatch,  // Updates from small random batches; a little less tight.
  kWarmStart,  // Mini-batch, then one run to convergence.
};

}  // namespace orrery

#endif  // ORRERY_CORE_CLUSTER_METHOD_H_
