#ifndef ORRERY_CORE_MODEL_SPANNED_ROM_H_
#define ORRERY_CORE_MODEL_SPANNED_ROM_H_

#include <span>

#include "core/model/rom.h"

namespace orrery {

// The base of a Rom::Blendable for a family whose members differ in their
// discrete state. A member holds coordinates in one basis that they all share.
class SpannedRom : public Rom {
 public:
  // The rows of `fields` (n, N) span the states less their mean, each at about
  // its usual size. A member holds `delays` states, the newest first.
  SpannedRom(Signature signature, ConstMatrixRef fields, Index delays);

  Signature signature() const override { return signature_; }
  Matrix Decode(const Members& members,
                std::span<const Index> values) const override;
  absl::StatusOr<Projection> Project(ConstMatrixRef states,
                                     const Snapshots& data,
                                     Range rows) const override;

 protected:
  // (rows, d), for `states` (rows, N).
  Matrix Place(ConstMatrixRef states) const;

  Matrix basis_;  // (d, N), orthonormal.

 private:
  Signature signature_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_MODEL_SPANNED_ROM_H_
