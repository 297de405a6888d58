#ifndef ORRERY_CLIENT_CLI_DATA_ARGUMENTS_H_
#define ORRERY_CLIENT_CLI_DATA_ARGUMENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "core/base/status.h"
#include "core/formats/open.h"
#include "orrery/v1/model.pb.h"
#include "orrery/v1/run.pb.h"

namespace orrery::cli {

// DATA on the command line, and the options that narrow it.
class DataArguments {
 public:
  // `syntax` is that of DATA itself, which some commands take as an option.
  std::vector<Argument> Arguments(const std::string& syntax = "DATA");

  const std::vector<std::string>& items() const { return items_; }
  // Whether no item is a dataset:NAME.
  bool AreFiles() const;

  // Opens the items in this process, and prints their warnings.
  absl::StatusOr<OpenedData> Open(Session& session) const;

  // Makes files give the model's own variables, unless --var names others.
  void ReadFor(const v1::Model& model);
  absl::Status ReadFor(Session& session, const std::string& model);

  // Sets a request's `datasets` and `selection`. Files become temporary data
  // sets. Any `parts` get what was selected, though no data set's values.
  template <typename Request>
  absl::Status AddTo(Session& session, Request& request,
                     std::vector<Snapshots>* parts = nullptr) const {
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     Share(session, parts));
    request.mutable_datasets()->Assign(names.begin(), names.end());
    *request.mutable_selection() = Selection();
    return absl::OkStatus();
  }

  // The same, and sets `row`, for a request that starts from one row. Returns
  // the clock from that row on, if it has a time.
  template <typename Request>
  absl::StatusOr<std::optional<RowClock>> AddStartTo(Session& session,
                                                     const v1::Model& model,
                                                     int64_t row,
                                                     Request& request) const {
    std::vector<Snapshots> parts;
    request.set_row(row);
    if (AreFiles()) {
      ASSIGN_OR_RETURN(*request.add_datasets(),
                       ShareStart(session, model, row, parts));
      request.set_row(parts[0].cols() == model.state_size() ? -1 : row);
    } else {
      RETURN_IF_ERROR(AddTo(session, request, &parts));
    }
    return ClockAt(parts, row);
  }

  // The layout of a model's reconstruction of `parts`: its own, with their dt.
  v1::Layout LayoutOfRows(const v1::Model& model,
                          const std::vector<Snapshots>& parts) const;

  // What narrows the stored data sets among the items.
  v1::Selection Selection() const;

  // The same options for other items and rows.
  DataArguments ForOther(std::vector<std::string> items,
                         std::string rows) const {
    DataArguments other = *this;
    other.items_ = std::move(items);
    other.rows_ = std::move(rows);
    return other;
  }

  // The data set for a further file or dataset:NAME whose rows go with the
  // data's, so that --rows narrows it too.
  absl::StatusOr<std::string> ShareAlongside(Session& session,
                                             const std::string& item) const;

 private:
  absl::StatusOr<OpenOptions> Options() const;
  // Fails if a data set is given with an option that only files take.
  absl::Status CheckForDatasets() const;
  absl::StatusOr<OpenedData> OpenDataset(Session& session,
                                         const std::string& item) const;
  absl::StatusOr<OpenedData> Open(Session& session,
                                  const std::vector<std::string>& paths) const;
  absl::StatusOr<std::vector<std::string>> Share(
      Session& session, std::vector<Snapshots>* parts = nullptr) const;
  // A data set that ends at the start, if the files' states are the model's
  // size. `parts` gets all of the files.
  absl::StatusOr<std::string> ShareStart(Session& session,
                                         const v1::Model& model, int64_t row,
                                         std::vector<Snapshots>& parts) const;
  static std::optional<RowClock> ClockAt(const std::vector<Snapshots>& parts,
                                         int64_t row);

  std::vector<std::string> items_;
  std::string rows_;
  std::string variables_;
  std::vector<std::string> usual_variables_;
  std::string columns_;
  std::optional<int64_t> time_axis_;
  std::optional<double> dt_;
  std::string missing_;
  std::optional<double> resample_;
  std::string time_;
  std::string runs_;
  std::optional<double> missing_value_;
  bool series_ = false;
  bool separate_ = false;
};

// The entries of "A, B", without the blanks around them.
std::vector<std::string> SplitList(const std::string& text);

// All the numbers in a small file, such as weights, in C order.
absl::StatusOr<v1::Tensor> ReadValues(const std::string& path);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_DATA_ARGUMENTS_H_
