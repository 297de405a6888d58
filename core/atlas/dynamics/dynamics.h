// How the coordinates of each chart advance by one step of the model.

#ifndef ORRERY_CORE_ATLAS_DYNAMICS_DYNAMICS_H_
#define ORRERY_CORE_ATLAS_DYNAMICS_DYNAMICS_H_

#include <memory>
#include <string_view>
#include <utility>

#include "core/base/matrix.h"
#include "core/data/array.h"
#include "core/linalg/quadratic_map.h"

namespace orrery::flat {
struct Value;
}

namespace orrery::atlas {

struct Filter;

// One step in each chart. Immutable, and safe to use from many threads.
class Dynamics {
 public:
  // Scratch space that a caller keeps between steps.
  struct Workspace {
    QuadraticMap::Lines mapped;
    Matrix product;
  };

  virtual ~Dynamics() = default;

  // Advances the coordinates `a` (members, delays() r_k), the newest first, in
  // chart k. Returns how many of the members a guard had to scale back.
  virtual Index Step(Index k, Matrix& a, Workspace& workspace) const = 0;
  // The same for one member of an exported program. By default, it refuses.
  virtual void Lower(Index k, flat::Value a) const;

  // How many consecutive snapshots a step reads.
  virtual Index delays() const { return 1; }
  // How many times over a step takes its work.
  virtual Index substeps() const { return 1; }
  // What estimates a start from its noisy history, if anything does.
  virtual const Filter* filter() const { return nullptr; }

  // The kind of these dynamics, under which they are stored: see kinds.h.
  virtual std::string_view tag() const = 0;

  // Adds the arrays that describe these dynamics, padded with zeros to `rank`.
  virtual void Save(Index rank, NamedArrays& arrays) const = 0;
};

using SharedDynamics = std::shared_ptr<const Dynamics>;

// The base of dynamics that add something to others of any kind.
class WrappedDynamics : public Dynamics {
 public:
  explicit WrappedDynamics(SharedDynamics inner) : inner_(std::move(inner)) {}

  Index Step(Index k, Matrix& a, Workspace& workspace) const override {
    return inner_->Step(k, a, workspace);
  }
  void Lower(Index k, flat::Value a) const override;
  Index delays() const override { return inner_->delays(); }
  Index substeps() const override { return inner_->substeps(); }
  const Filter* filter() const override { return inner_->filter(); }
  std::string_view tag() const override { return inner_->tag(); }
  void Save(Index rank, NamedArrays& arrays) const override {
    inner_->Save(rank, arrays);
  }

 private:
  SharedDynamics inner_;
};

}  // namespace orrery::atlas

#endif  // ORRERY_CORE_ATLAS_DYNAMICS_DYNAMICS_H_
