// The transition probabilities Q and times T of every order at once.
//
// The visits are held as a suffix automaton (Blumer et al., 1985). A node
// stands for the histories that end at the same places in the data, so they
// share one count. V visits need at most 2V nodes and 3V edges, whatever K and
// L are.

#ifndef ORRERY_CORE_CNM_NETWORK_H_
#define ORRERY_CORE_CNM_NETWORK_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/cnm/visits.h"

namespace orrery::cnm {

// Nodes are numbered in 32 bits.
inline constexpr Index kMostVisits = Index{1} << 30;

// A way out of a history.
struct Jump {
  Index next = 0;
  double count = 0;
  double probability = 0;  // Q
  double time = 0;         // T, in rows.
};

class Network {
 public:
  // The last `length` visits of a path, which occur in the data.
  struct History {
    int32_t node = 0;
    Index length = 0;
  };

  // `emphases` has one entry for each trajectory, or none if all count alike.
  explicit Network(const Visits& visits,
                   std::span<const Emphasis> emphases = {});

  // `history` and then `cluster`, cut to its longest suffix that occurs in the
  // data and has at most `order` visits.
  History Extend(History history, Index cluster, Index order) const;

  // The longest suffix that the data goes on from. It is empty at a dead end.
  History WithWayOut(History history) const;

  // The longest suffix that occurs in more places. `history` is not empty.
  History Shorten(History history) const;

  using Jumps = absl::InlinedVector<Jump, 4>;
  Jumps JumpsFrom(History history) const;

 private:
  struct Edge {
    int32_t cluster;
    int32_t target;
  };
  struct Node {
    int32_t length = 0;  // Of its longest history.
    int32_t suffix = -1;
    // Over the places where its histories end: their number, and the sum of the
    // times of the jumps that led there.
    double count = 0;
    double time = 0;
    absl::InlinedVector<Edge, 2> edges;
  };

  // 0, the empty history, if there is no such edge.
  int32_t Follow(int32_t node, Index cluster) const;
  int32_t Append(int32_t last, int32_t cluster);
  int32_t Separate(int32_t from, int32_t cluster);
  void SumOverSuffixes();

  std::vector<Node> nodes_;
};

// A jump after the history that ends with visit `visit` of the data.
struct Transition {
  Index visit = 0;
  Jump jump;
};

// The jumps from every history of `order` visits, grouped by history.
std::vector<Transition> ListTransitions(const Network& network,
                                        const Visits& visits, Index order);

// The share of their histories that have one successor; 0 if there are none.
double SingleSuccessorShare(const std::vector<Transition>& transitions);

}  // namespace orrery::cnm

#endif  // ORRERY_CORE_CNM_NETWORK_H_
