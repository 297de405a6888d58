#ifndef ORRERY_CLIENT_CLI_DATA_ARGUMENTS_H_
#define ORRERY_CLIENT_CLI_DATA_ARGUMENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/cpp/client.h"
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
  // Those, and the files of their inputs.
  std::vector<std::string> Files() const;
  // Whether no item is a dataset:NAME.
  bool AreFiles() const;

  // Opens the items in this process, and prints their warnings.
  absl::StatusOr<OpenedData> Open(Session& session) const;

  // --inputs-from, for the commands that take inputs.
  Argument InputsFromArgument();
  // For a fit: what --inputs names. Files that have them as variables give them
  // apart, and otherwise they are columns, which --columns then keeps.
  void NameInputs(std::vector<std::string> names);
  // Those, as the service finds them among the columns that it gets.
  std::vector<std::string> InputColumns() const;

  // Makes files give the model's own variables, unless --var names others, and
  // its inputs. --columns keeps those too if they must come `with_inputs`.
  void ReadFor(const v1::Model& model, bool with_inputs = true);
  // For readings, in which a missing value or a row of them is no reading.
  void AllowGaps() { allow_gaps_ = keep_empty_rows_ = true; }
  // For the first of the `models` that has the most inputs.
  absl::Status ReadFor(Session& session,
                       const std::vector<std::string>& models);

  // Sets a request's `datasets` and `selection`. Files become temporary data
  // sets. Any `parts` get what was selected, though no data set's values.
  template <typename Request>
  absl::Status AddTo(Session& session, Request& request,
                     std::vector<Snapshots>* parts = nullptr) const {
    ASSIGN_OR_RETURN(const Shared shared, Share(session, parts));
    shared.AddTo(request);
    *request.mutable_selection() = Selection();
    return absl::OkStatus();
  }

  // The same, and sets `row`, for a request that starts from one row: by
  // default, the last that has a state. Returns the clock from that row on, if
  // it has a time.
  template <typename Request>
  absl::StatusOr<std::optional<RowClock>> AddStartTo(Session& session,
                                                     const v1::Model& model,
                                                     std::optional<int64_t> row,
                                                     Request& request) const {
    if (!AreFiles()) {
      std::vector<Snapshots> parts;
      request.set_row(row.value_or(-1));
      RETURN_IF_ERROR(AddTo(session, request, &parts));
      return ClockAt(parts, request.row());
    }
    Index after = model.inputs().empty() ? 0 : 1;
    if constexpr (requires { request.steps(); }) after *= request.steps();
    if constexpr (requires { request.future_input_datasets(); }) {
      if (!request.future_input_datasets().empty()) after = 0;
    }
    ASSIGN_OR_RETURN(const Shared shared,
                     ShareStart(session, model, row, after));
    shared.AddTo(request);
    request.set_row(shared.row);
    return shared.clock;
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

  // The data sets for files or dataset:NAME that hold a model's future inputs.
  absl::StatusOr<std::vector<std::string>> ShareFutureInputs(
      Session& session, std::vector<std::string> items) const;

  // The data set for a further file or dataset:NAME whose rows go with the
  // data's, so that --rows narrows it too.
  absl::StatusOr<std::string> ShareAlongside(Session& session,
                                             const std::string& item) const;

 private:
  // The names of data sets. For a start, also its row in them and its clock.
  struct Shared {
    std::vector<std::string> states = {};
    std::vector<std::string> inputs = {};
    int64_t row = -1;
    std::optional<RowClock> clock = {};

    template <typename Request>
    void AddTo(Request& request) const {
      request.mutable_datasets()->Assign(states.begin(), states.end());
      if constexpr (requires { request.input_datasets(); })
        request.mutable_input_datasets()->Assign(inputs.begin(), inputs.end());
    }
  };

  std::vector<std::string> Columns() const;
  // For the files of --inputs-from.
  DataArguments OfInputs() const;
  absl::StatusOr<OpenOptions> Options() const;
  // Fails if a data set is given with an option that only files take.
  absl::Status CheckForDatasets() const;
  absl::StatusOr<OpenedData> OpenDataset(Session& session,
                                         const std::string& item) const;
  absl::StatusOr<OpenedData> Open(Session& session,
                                  const std::vector<std::string>& paths) const;
  absl::StatusOr<Shared> Share(Session& session,
                               std::vector<Snapshots>* parts = nullptr) const;
  // Only the rows that the model reads, and `after` more for their inputs.
  absl::StatusOr<Shared> ShareStart(Session& session, const v1::Model& model,
                                    std::optional<int64_t> row,
                                    Index after) const;
  static std::optional<RowClock> ClockAt(const std::vector<Snapshots>& parts,
                                         int64_t row);

  std::vector<std::string> items_;
  std::vector<std::string> input_files_;
  std::vector<std::string> inputs_;
  bool keeps_inputs_ = false;  // Whether --columns has them too.
  bool allow_gaps_ = false;
  bool keep_empty_rows_ = false;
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
  Slice needed_;  // As in OpenOptions.
};

// The entries of "A, B", without the blanks around them.
std::vector<std::string> SplitList(const std::string& text);

// The `list` of an option `flag`: columns of a table by name, places by their
// coordinates, or any points by flat index. The names are those of the model's
// layout, unless another is given.
absl::Status ParsePoints(const std::string& flag, const std::string& list,
                         const Client& client, const v1::Model& model,
                         google::protobuf::RepeatedField<int64_t>& points,
                         const v1::Layout* other = nullptr);

// All the numbers in a small file, such as weights, in C order.
absl::StatusOr<v1::Tensor> ReadValues(const std::string& path);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_DATA_ARGUMENTS_H_
