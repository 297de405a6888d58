#include "core/linalg/fft.h"

#include <fftw3.h>

#include "absl/synchronization/mutex.h"

namespace orrery {
namespace {

// Held while making or destroying a plan: FFTW's planner is not thread-safe.
ABSL_CONST_INIT absl::Mutex planner_mutex(absl::kConstInit);

fftw_complex* Entries(Eigen::ArrayXcd& spectrum) {
  return reinterpret_cast<fftw_complex*>(spectrum.data());
}

}  // namespace

// A plan serves any arrays that are aligned like those it was made for. FFTW
// asks for 16 bytes, which every array of Eigen's has.
struct Fft::Plans {
  Plans(const std::vector<int>& shape, Eigen::ArrayXd field,
        Eigen::ArrayXcd spectrum) {
    const auto axes = static_cast<int>(shape.size());
    // Measured plans differ between runs, and with them the round-off that
    // decides a chaotic trajectory.
    const absl::MutexLock lock(&planner_mutex);
    forward = fftw_plan_dft_r2c(axes, shape.data(), field.data(),
                                Entries(spectrum), FFTW_ESTIMATE);
    inverse = fftw_plan_dft_c2r(axes, shape.data(), Entries(spectrum),
                                field.data(), FFTW_ESTIMATE);
  }
  Plans(const Plans&) = delete;
  Plans& operator=(const Plans&) = delete;
  ~Plans() {
    const absl::MutexLock lock(&planner_mutex);
    fftw_destroy_plan(forward);
    fftw_destroy_plan(inverse);
  }

  fftw_plan forward;
  fftw_plan inverse;
};

Fft::Fft(const std::vector<Index>& shape) {
  for (const Index length : shape) field_size_ *= length;
  spectrum_size_ = field_size_ / shape.back() * (shape.back() / 2 + 1);
  plans_ = std::make_shared<Plans>(std::vector<int>(shape.begin(), shape.end()),
                                   Eigen::ArrayXd(field_size_),
                                   Eigen::ArrayXcd(spectrum_size_));
}

void Fft::Forward(const Eigen::ArrayXd& field,
                  Eigen::ArrayXcd& spectrum) const {
  spectrum.resize(spectrum_size_);
  // This direction leaves its input as it is.
  fftw_execute_dft_r2c(plans_->forward, const_cast<double*>(field.data()),
                       Entries(spectrum));
}

void Fft::Inverse(Eigen::ArrayXcd& spectrum, Eigen::ArrayXd& field) const {
  field.resize(field_size_);
  fftw_execute_dft_c2r(plans_->inverse, Entries(spectrum), field.data());
}

}  // namespace orrery
