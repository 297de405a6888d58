// data add, data send, data list and data rm.

#include "absl/strings/strip.h"
#include "client/cli/data_arguments.h"
#include "client/cli/model_text.h"
#include "core/formats/conform.h"

namespace orrery::cli {
namespace {

class AddData : public Command {
  Usage Describe() override {
    return Usage{"data add",
                 "Copy DATA into the store, for use as dataset:NAME",
                 "orrery data add wake run1.npy run2.npy --dt 0.1",
                 {{"NAME", &name_, "A name that is not taken", kRequired}}}
        .With(data_.Arguments());
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(OpenedData opened, data_.Open(session));
    ASSIGN_OR_RETURN(opened.snapshots, WithRowStepAsDt(opened.snapshots));
    // The service would take it for a temporary data set.
    if (name_.empty()) return InvalidArgument("the data set's name is empty");
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Dataset dataset,
                     Upload(client, name_, opened.snapshots));
    Json json = ToJson(dataset);
    json["layout"].erase("masked");
    session.Print(json, fmt::format("Added dataset:{}: {}, state {}, dt {}\n",
                                    dataset.name(),
                                    Counted(dataset.snapshots(), "snapshot"),
                                    FormatState(dataset.layout()),
                                    FormatStep(dataset.layout())));
    return absl::OkStatus();
  }

  std::string name_;
  DataArguments data_;
};

// How the Python client, or any other, has files read.
class SendData : public Command {
  Usage Describe() override {
    return Usage{
        "data send",
        "Upload DATA for one request to a server, and print its fields",
        "orrery data send run.csv --for wake --server 127.0.0.1:7420",
        {{"--for MODEL", &model_, "Read the variables of this model"},
         {"--inputs A,B", &inputs_, "For a fit: its inputs"},
         {"--readings", &readings_, "Allow missing values"},
         {"--steps N", &steps_,
          "Send only a start, and the rows that hold the inputs of N steps"},
         {"--row I", &row_, "That start, among the rows selected"}}}
        .With(data_.Arguments());
  }

  absl::Status Run(Session& session) override {
    if (session.options().server.empty())
      return InvalidArgument("only a server keeps what is sent: pass --server");
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    v1::Model model;
    if (!model_.empty()) {
      ASSIGN_OR_RETURN(model, client.GetModel(model_));
      data_.ReadFor(model);
    }
    if (!inputs_.empty()) data_.NameInputs(SplitList(inputs_));
    if (readings_) data_.AllowGaps();
    v1::ForecastRequest request;
    request.set_steps(steps_.value_or(0));
    RETURN_IF_ERROR(
        steps_ ? data_.AddStartTo(session, model, row_, request).status()
               : data_.AddTo(session, request));
    Json fields = {{"datasets", request.datasets()}};
    if (request.has_row()) fields["row"] = request.row();
    if (!data_.AreFiles()) fields["selection"] = ToJson(request.selection());
    if (!request.input_datasets().empty()) {
      fields["input_datasets"] = request.input_datasets();
    } else if (!inputs_.empty()) {
      fields["inputs"] = data_.InputColumns();
    }
    session.Print(fields, fields.dump() + "\n");
    return absl::OkStatus();
  }

  std::string model_;
  std::string inputs_;
  bool readings_ = false;
  std::optional<int64_t> steps_;
  std::optional<int64_t> row_;
  DataArguments data_;
};

class ListData : public Command {
  Usage Describe() override {
    return {"data list", "List the data sets", "orrery data list"};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const auto list, client.ListDatasets());
    TableRows rows = {
        {"DATA SET", "SNAPSHOTS", "STATE", "DT", "SIZE", "ADDED"}};
    Json datasets = Json::array();
    for (const v1::Dataset& dataset : list.datasets()) {
      if (!dataset.error().empty()) session.Warn(dataset.error());
      rows.push_back(
          {dataset.name(), std::to_string(dataset.snapshots()),
           FormatState(dataset.layout()), FormatStep(dataset.layout()),
           FormatBytes(dataset.snapshots() * dataset.state_size() * 8),
           dataset.error().empty() ? dataset.created() : "damaged"});
      datasets.push_back(ListEntryJson(dataset));
      datasets.back().erase("trajectories");
    }
    session.Print({{"datasets", datasets}},
                  datasets.empty()
                      ? "There are no data sets. `orrery data add` makes one.\n"
                      : FormatTable(rows));
    return absl::OkStatus();
  }
};

class RemoveData : public Command {
  Usage Describe() override {
    return {"data rm",
            "Delete a data set; the models fitted to it stay",
            "orrery data rm wake",
            {{"NAME", &name_, "The data set", kRequired}}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    const std::string name(absl::StripPrefix(name_, "dataset:"));
    ASSIGN_OR_RETURN(const auto response, client.DeleteDataset(name));
    session.Print(ToJson(response), fmt::format("Deleted dataset:{}\n", name));
    return absl::OkStatus();
  }

  std::string name_;
};

}  // namespace

Commands DataCommands() {
  return Make<AddData, SendData, ListData, RemoveData>();
}

}  // namespace orrery::cli
