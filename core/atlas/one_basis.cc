// An atlas whose members are held in the span of all charts. Each enters its
// nearest chart for a step, and leaves it again.

#include <utility>

#include "core/atlas/model.h"
#include "core/cluster/clustering.h"
#include "core/linalg/blas.h"
#include "core/model/spanned_rom.h"

namespace orrery::atlas {
namespace {

Matrix FieldsOfCharts(const Model& model) {
  const Geometry& geometry = model.geometry;
  Index count = geometry.clusters();
  for (const Matrix& basis : geometry.bases) count += basis.rows();
  Matrix fields(count, geometry.state_size());
  for (Index k = 0, row = 0; k < geometry.clusters(); ++k) {
    const Matrix& basis = geometry.bases[k];
    fields.row(row++) = geometry.centroids.row(k) - model.envelope.mean;
    fields.middleRows(row, basis.rows()) =
        model.envelope.deviations.row(k).head(basis.rows()).asDiagonal() *
        basis;
    row += basis.rows();
  }
  return fields;
}

class OneBasisRom : public SpannedRom {
 public:
  OneBasisRom(const Model& model, std::shared_ptr<const Rom> charts)
      : SpannedRom(charts->signature(), FieldsOfCharts(model),
                   model.dynamics->delays()),
        charts_(std::move(charts)),
        delays_(model.dynamics->delays()),
        rank_(model.geometry.rank()),
        centroids_(Place(model.geometry.centroids)) {
    const Vector& weights = model.geometry.weights;
    for (const Matrix& modes : model.geometry.bases) {
      decoders_.push_back(TimesTransposed(modes, basis_));
      encoders_.push_back(
          weights.size() == 0
              ? decoders_.back()
              : TimesTransposed(modes * weights.asDiagonal(), basis_));
    }
  }

  absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                Index count) const override {
    ASSIGN_OR_RETURN(const Starts starts, charts_->Encode(states, count));
    return Starts{{Leave(starts.members), std::vector<Index>(count)}};
  }

  absl::Status Step(Members& members, Index most, const Progress& progress,
                    StepReport& report) const override {
    Members local = Enter(members.latent);
    RETURN_IF_ERROR(charts_->Step(local, most, progress, report));
    members.latent = Leave(local);
    return absl::OkStatus();
  }

 private:
  Members Enter(const Matrix& shared) const {
    const Index d = basis_.rows();
    Members local = {Matrix::Zero(shared.rows(), delays_ * rank_),
                     std::vector<Index>(shared.rows())};
    const Matrix nearness =
        TimesTransposed(shared.leftCols(d), centroids_).rowwise() -
        centroids_.rowwise().squaredNorm().transpose() / 2;
    for (Index i = 0; i < shared.rows(); ++i)
      nearness.row(i).maxCoeff(&local.discrete[i]);
    ForEachPart(local, [&](Index k, const auto& rows, auto own, auto all) {
      local.latent(rows, own) = TimesTransposed(
          shared(rows, all).rowwise() - centroids_.row(k), encoders_[k]);
    });
    return local;
  }

  Matrix Leave(const Members& local) const {
    Matrix shared =
        centroids_(local.discrete, Eigen::all).replicate(1, delays_);
    ForEachPart(local, [&](Index k, const auto& rows, auto own, auto all) {
      shared(rows, all) += Times(local.latent(rows, own), decoders_[k]);
    });
    return shared;
  }

  // Calls visit(chart, its members, their columns there, their shared columns)
  // for each delay.
  template <typename Visit>
  void ForEachPart(const Members& local, const Visit& visit) const {
    const auto members = MembersOf(local.discrete, centroids_.rows());
    for (Index k = 0; k < centroids_.rows(); ++k) {
      if (members[k].empty() || decoders_[k].rows() == 0) continue;
      for (Index delay = 0; delay < delays_; ++delay) {
        visit(k, members[k], Eigen::seqN(delay * rank_, decoders_[k].rows()),
              Eigen::seqN(delay * basis_.rows(), basis_.rows()));
      }
    }
  }

  std::shared_ptr<const Rom> charts_;
  Index delays_;
  Index rank_;
  Matrix centroids_;  // (K, d)
  // K of (r_k, d). They differ if the atlas has weights.
  std::vector<Matrix> decoders_;
  std::vector<Matrix> encoders_;
};

}  // namespace

std::shared_ptr<const Rom> InOneBasis(std::shared_ptr<const Model> model) {
  const Model& own = *model;
  return std::make_shared<OneBasisRom>(own, MakeRom(std::move(model)));
}

}  // namespace orrery::atlas
