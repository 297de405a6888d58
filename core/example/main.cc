// core_example FAMILY DATA MODEL.npz FORECAST.npz
//
// With orrery::core alone, and no service: fits a scaled model to the first
// four fifths of a file, saves it, loads it again, scores it on the rest, and
// writes the 10 states that follow the file's last.

#include <iostream>

#include "core/data/select.h"
#include "core/families/families.h"
#include "core/formats/npz.h"
#include "core/formats/open.h"

namespace {

template <typename Options>
absl::StatusOr<orrery::NamedArrays> Fit(const orrery::Snapshots& training) {
  ASSIGN_OR_RETURN(auto fitted, orrery::FitModel({training}, Options(),
                                                 {orrery::Scaling::kStandard}));
  return ToArrays(std::move(fitted));
}

absl::Status Run(const std::string& family, const std::string& data_path,
                 const std::string& model_path, const std::string& out_path) {
  ASSIGN_OR_RETURN(const orrery::OpenedData file,
                   orrery::OpenFiles({data_path}));
  const orrery::Snapshots& data = file.snapshots;
  const orrery::Index cut = data.rows() * 4 / 5;

  const auto fit = family == "atlas" ? Fit<orrery::atlas::Options>
                   : family == "cnm" ? Fit<orrery::cnm::Options>
                                     : Fit<orrery::koopman::Options>;
  ASSIGN_OR_RETURN(const auto fitted, fit(SelectRanges(data, {{0, cut}})));
  RETURN_IF_ERROR(WriteNamedArrays(model_path, fitted));

  ASSIGN_OR_RETURN(const auto saved, orrery::ReadNamedArrays(model_path));
  ASSIGN_OR_RETURN(const orrery::Model model, LoadModel(saved));
  ASSIGN_OR_RETURN(
      const orrery::Evaluation scores,
      orrery::Evaluate(
          {{family, model, SelectRanges(data, {{cut, data.rows()}})}}));
  std::cout << scores.verdict << "\n";
  ASSIGN_OR_RETURN(const orrery::Matrix future, Forecast(model, data, 10));
  return orrery::WriteNamedArrays(out_path,
                                  {{"states", orrery::ToArray(future)}});
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 5 ? Run(argv[1], argv[2], argv[3], argv[4])
                : orrery::InvalidArgument(
                      "usage: atlas|cnm|koopman DATA MODEL.npz FORECAST.npz");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
