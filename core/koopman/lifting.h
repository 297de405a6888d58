// Lifts the data into a dictionary. Kernels are restricted to landmarks, by the
// Nyström method (Meanti et al., 2023).

#ifndef ORRERY_CORE_KOOPMAN_LIFTING_H_
#define ORRERY_CORE_KOOPMAN_LIFTING_H_

#include <utility>

#include "core/evaluate/split.h"
#include "core/features/delays.h"
#include "core/features/dictionary.h"
#include "core/koopman/embedding.h"
#include "core/koopman/moments.h"
#include "core/koopman/summary.h"
#include "core/linalg/passes.h"

namespace orrery::koopman {

// The features of the training data, which are computed as they are read and
// never held whole.
struct Lifting {
  Snapshots coordinates;
  Embedding embedding;
  Dictionary dictionary;
  Index lag = 1;
  // (dictionary's features, p): the combinations of them that are used. Empty
  // if they are used as they are.
  Matrix basis = {};
  // Whether the n scaled coordinates of the newest snapshot follow the p
  // features.
  bool with_coordinates = false;
  // Whether the features are pairs of real and imaginary parts.
  bool complex = false;

  // p.
  Index size() const;
  // As that of Moments.
  Matrix Turn() const;
  Runs pairs() const;
  // The same with the features times `combinations` (p, k).
  Lifting Combined(const Matrix& combinations) const;

  // The features of the windows that end at `rows`.
  absl::StatusOr<Matrix> Read(Range rows) const;

  // The features of the earlier states of the pairs that start at `rows`, and
  // from row `offset` on those of the later ones.
  struct Tile {
    Matrix features;
    Index offset;
  };
  absl::StatusOr<Tile> ReadPairs(Range rows) const;
  // The same pairs in runs that are short enough to read at once.
  Runs Tiles(const Runs& pairs) const;

  // Advances `work` by the number of pairs.
  absl::StatusOr<Moments> Accumulate(const Runs& pairs, Stage& work) const;
};

// The pairs of a lifting, split for validation. If they are too few, all are
// for training.
HoldOut HoldOutPairs(const Lifting& lifting);

// Gives the data the features that the options name: places the centres, draws
// the landmarks or trains the network.
absl::StatusOr<Lifting> FitDictionary(const EmbeddedData& data,
                                      const Options& options,
                                      const Progress& progress,
                                      Summary& summary);

}  // namespace orrery::koopman

#endif  // ORRERY_CORE_KOOPMAN_LIFTING_H_
