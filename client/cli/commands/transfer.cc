// export and import. docs/store.md describes the file.

#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "client/cli/data_arguments.h"
#include "client/cli/forcing_arguments.h"
#include "client/cli/interrupt.h"
#include "client/cli/model_text.h"
#include "client/cli/output_files.h"
#include "core/base/status.h"
#include "core/families/families.h"
#include "core/families/patterns.h"
#include "core/formats/bytes.h"
#include "core/formats/npz.h"
#include "google/protobuf/util/json_util.h"
#include "proto/convert/convert.h"

namespace orrery::cli {
namespace {

namespace json = google::protobuf::util;

// The array that holds the Model message, as JSON in UTF-8.
constexpr const char* kMetadata = "metadata";
// Protobuf's parser takes quadratic time in the depth.
constexpr int kMaxMetadataDepth = 32;

absl::StatusOr<Array> WriteMetadata(const v1::Model& model) {
  json::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string text;
  if (const auto status = json::MessageToJsonString(model, &text, options);
      !status.ok()) {
    return absl::InternalError(status.ToString());
  }
  return Array{{std::ssize(text)},
               std::vector<uint8_t>(text.begin(), text.end())};
}

bool IsShallowJson(const std::string& text) {
  bool shallow = true;
  const Json parsed = Json::parse(
      text,
      [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        shallow = shallow && depth <= kMaxMetadataDepth;
        return shallow;
      },
      /*allow_exceptions=*/false);
  return shallow && !parsed.is_discarded();
}

// Removes the metadata from a file's arrays.
absl::StatusOr<v1::Model> TakeMetadata(NamedArrays& arrays) {
  const Array array = std::move(arrays[kMetadata]);
  arrays.erase(kMetadata);
  const auto* bytes = std::get_if<std::vector<uint8_t>>(&array.values);
  if (bytes == nullptr) {
    return InvalidArgument(
        "it has no uint8 array '{}', so it is not from `orrery export`",
        kMetadata);
  }
  const std::string text(bytes->begin(), bytes->end());
  if (!IsShallowJson(text)) {
    return InvalidArgument("'{}' must be JSON, at most {} levels deep",
                           kMetadata, kMaxMetadataDepth);
  }
  v1::Model model;
  if (const auto status = json::JsonStringToMessage(text, &model);
      !status.ok()) {
    return InvalidArgument(
        "'{}' describes no model that this program knows: {}", kMetadata,
        status.message().ToString());
  }
  return model;
}

class Export : public Command {
  Usage Describe() override {
    std::vector<Argument> start = data_.Arguments();
    start[0].required = false;
    start[0].help =
        "For .c or .fmu: what it starts from (default: the end of the training "
        "data)";
    return Usage{
        "export",
        "Write a model for NumPy, as C or as an FMU, or write its modes",
        "orrery export wake -o wake.npz",
        {ModelArgument(&model_),
         {"-o,--output FILE", &output_,
          "An .npz of the whole model; a .c, with its .h, or an .fmu, which "
          "run "
          "without Orrery; or a .nc, .csv, .vtu or .pvd of its modes or "
          "centroids",
          kRequired},
         {"--points A,B,...", &points_,
          "For .c or .fmu: the outputs, as columns by name or any points by "
          "flat index"},
         {"--row I", &row_, "The start, among the rows selected"},
         parameters_.Describe("The values that it starts with"),
         data_.InputsFromArgument()}}
        .With(start);
  }

  absl::Status Run(Session& session) override {
    const std::string extension = absl::AsciiStrToLower(
        std::filesystem::path(output_).extension().string());
    if (extension == ".c" || extension == ".fmu")
      return WriteProgram(session, extension.substr(1));
    if (!data_.Files().empty() || !points_.empty() || row_ ||
        parameters_.given())
      return InvalidArgument(
          "DATA, --row, --points and --parameter are for a .c or an .fmu file");
    if (extension != ".npz" && !NamesItsValues(output_))
      return InvalidArgument(
          "-o is '{}', but must end in .npz, .c, .fmu, .nc, .csv, .vtu or .pvd",
          output_);
    return WriteArrays(session);
  }

  absl::Status WriteProgram(Session& session, const std::string& format) {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model, client.GetModel(model_));
    std::filesystem::path path = output_;
    v1::ExportProgramRequest request;
    request.set_model(FullName(model));
    request.set_name(ToUtf8(path.stem().string()));
    RETURN_IF_ERROR(ParsePoints("--points", points_, client, model,
                                *request.mutable_points()));
    RETURN_IF_ERROR(parameters_.AddTo(request));
    const auto fetch = [&](v1::ExportProgramRequest one,
                           const std::string& kind, PendingFile& file) {
      one.set_format(kind);
      return client.ExportProgram(one, [&](std::string_view bytes) {
        RETURN_IF_ERROR(CheckInterrupt());
        return file.Append(bytes);
      });
    };
    v1::ExportProgramRequest started = request;
    if (!data_.Files().empty() || row_) {
      if (data_.items().empty())
        return InvalidArgument("--row and --inputs-from need DATA");
      data_.ReadFor(model);
      RETURN_IF_ERROR(data_.AddStartTo(session, model, row_, started).status());
    }
    RETURN_IF_ERROR(CheckNotAnInput(output_, data_.Files()));
    ASSIGN_OR_RETURN(const auto file, PendingFile::Create(output_));
    ASSIGN_OR_RETURN(const v1::ExportSummary summary,
                     fetch(started, format, *file));
    Json json = {{"model", FullName(model)},
                 {"version", model.version()},
                 {"output", output_}};
    std::string files = output_;
    if (format == "c") {
      ASSIGN_OR_RETURN(const auto header,
                       PendingFile::Create(path.replace_extension(".h")));
      RETURN_IF_ERROR(fetch(request, "h", *header).status());
      RETURN_IF_ERROR(header->Commit());
      json["header"] = path.string();
      files += " and " + path.string();
    }
    RETURN_IF_ERROR(file->Commit());
    session.WarnAll(summary.warnings());
    session.Print(json,
                  fmt::format("Wrote {} to {}\n", FullName(model), files));
    return absl::OkStatus();
  }

  absl::Status WriteArrays(Session& session) {
    const bool patterns = NamesItsValues(output_);
    if (!patterns) RETURN_IF_ERROR(CreateArchive(output_, {}).status());
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    NamedArrays arrays;
    const auto keep = [&](const std::string& name,
                          const v1::Tensor& tensor) -> absl::Status {
      ASSIGN_OR_RETURN(arrays[name], FromProto(tensor));
      return CheckInterrupt();
    };
    ASSIGN_OR_RETURN(const v1::Model model, client.Export(model_, keep));
    if (patterns) {
      ASSIGN_OR_RETURN(const Model loaded, LoadModel(arrays, model.family()));
      ASSIGN_OR_RETURN(StateLayout layout, FromProto(model.layout()));
      ASSIGN_OR_RETURN(layout.mesh, Mesh::Load(arrays));
      RETURN_IF_ERROR(WritePatterns(loaded, layout, output_));
    } else {
      ASSIGN_OR_RETURN(arrays[kMetadata], WriteMetadata(model));
      RETURN_IF_ERROR(WriteNamedArrays(output_, arrays));
    }
    session.Print({{"model", FullName(model)},
                   {"version", model.version()},
                   {"output", output_}},
                  fmt::format("Wrote {}{} to {}\n",
                              patterns ? "the modes or centroids of " : "",
                              FullName(model), output_));
    return absl::OkStatus();
  }

  std::string model_;
  std::string output_;
  DataArguments data_;
  RunParameters parameters_;
  std::optional<int64_t> row_;
  std::string points_;
};

class Import : public Command {
  Usage Describe() override {
    return {
        "import",
        "Check an exported model and add it to the store",
        "orrery import wake wake.npz",
        {{"NAME", &name_, "A name that is taken gets a new version", kRequired},
         {"FILE", &file_, "From `orrery export`", kRequired}}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(NamedArrays arrays, ReadNamedArrays(file_));
    absl::StatusOr<v1::Model> metadata = TakeMetadata(arrays);
    if (!metadata.ok()) return Within(file_, metadata.status());
    metadata->set_name(name_);
    std::map<std::string, v1::Tensor> tensors;
    for (auto& [name, array] : arrays) {
      tensors[ToUtf8(name)] = ToProto(std::exchange(array, {}));
    }
    RETURN_IF_ERROR(CheckInterrupt());
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model,
                     client.Import(*std::move(metadata), std::move(tensors)));
    PrintModel(session, model);
    return absl::OkStatus();
  }

  std::string name_;
  std::string file_;
};

}  // namespace

Commands TransferCommands() { return Make<Export, Import>(); }

}  // namespace orrery::cli
