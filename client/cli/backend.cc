#include "client/cli/backend.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "client/cli/progress_bar.h"
#include "core/base/status.h"
#include "core/formats/common/npy.h"
#include "proto/convert/convert.h"
#include "server/grpc/server.h"
#include "server/service/service.h"

namespace orrery::cli {
namespace {

// Only `serve` has flags for the limits. Other commands heed their variables.
absl::StatusOr<Limits> LimitsFromEnvironment() {
  Limits limits;
  for (const LimitSetting& setting : LimitSettings()) {
    const std::string name = absl::AsciiStrToUpper(absl::StrReplaceAll(
        "ORRERY_" + std::string(setting.name), {{"-", "_"}}));
    const char* text = std::getenv(name.c_str());
    if (text != nullptr && *text != '\0' &&
        !absl::SimpleAtoi(text, &(limits.*setting.member))) {
      return InvalidArgument("{} is '{}', but must be a whole number", name,
                             text);
    }
  }
  RETURN_IF_ERROR(CheckLimits(limits));
  return limits;
}

class Embedded : public Backend {
 public:
  Embedded(std::unique_ptr<Store> store, const Limits& limits)
      : store_(std::move(store)),
        service_(*store_, {.limits = limits, .embedded = true}),
        server_(GrpcServer::InProcess(service_)),
        client_(server_->channel(), "") {}

  const Client& client() const override { return client_; }

  absl::StatusOr<std::string> Share(const Snapshots& snapshots) override {
    return service_.Lend(snapshots);
  }
  absl::StatusOr<Snapshots> Fetch(
      const v1::DownloadDatasetRequest& request) override {
    return service_.Borrow(request);
  }

 private:
  std::unique_ptr<Store> store_;
  Service service_;
  std::unique_ptr<GrpcServer> server_;
  Client client_;
};

class Remote : public Backend {
 public:
  explicit Remote(Client client) : client_(std::move(client)) {}

  const Client& client() const override { return client_; }

  absl::StatusOr<std::string> Share(const Snapshots& snapshots) override {
    ASSIGN_OR_RETURN(const v1::Dataset dataset, Upload(client_, "", snapshots));
    return dataset.name();
  }

  absl::StatusOr<Snapshots> Fetch(
      const v1::DownloadDatasetRequest& request) override {
    v1::Dataset dataset;
    Spool file;
    ProgressBar bar;
    int64_t received = 0;
    RETURN_IF_ERROR(
        client_.Download(request, [&](const v1::DownloadDatasetResponse& part) {
          if (part.has_dataset()) dataset = part.dataset();
          RETURN_IF_ERROR(file.Append(part.data()));
          received += std::ssize(part.data());
          return bar.Update("downloading", received / 8,
                            dataset.snapshots() * dataset.state_size());
        }));
    ASSIGN_OR_RETURN(const Bytes bytes, std::move(file).Finish());
    ASSIGN_OR_RETURN(const StoredArray array, ParseNpy(bytes));
    if (array.shape != std::vector{dataset.snapshots(), dataset.state_size()})
      return absl::DataLossError(
          "the server sent another shape than it declared");
    return FromProto(
        dataset, [&](Range rows) { return array.Sliced(0, rows).AsSource(0); });
  }

 private:
  Client client_;
};

// Anyone could listen on a port, so the store's token goes only to where a live
// server of that store has said that it listens. Elsewhere, this gives none.
std::string StoredTokenFor(const Address& address,
                           const GlobalOptions& options) {
  const auto directory = options.StoreDirectory();
  if (!directory.ok()) return "";
  const auto token = ReadToken(Store::TokenPath(*directory));
  if (!token.ok()) return "";
  const auto store = Store::Open(*directory);
  return store.ok() && (*store)->IsServedAt(address.ToString()).value_or(false)
             ? *token
             : "";
}

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> Backend::Open(
    const GlobalOptions& options) {
  if (options.server.empty()) {
    ASSIGN_OR_RETURN(const Limits limits, LimitsFromEnvironment());
    ASSIGN_OR_RETURN(const auto directory, options.StoreDirectory());
    ASSIGN_OR_RETURN(std::unique_ptr<Store> store, Store::Open(directory));
    return std::make_unique<Embedded>(std::move(store), limits);
  }
  ASSIGN_OR_RETURN(const Address address, Address::Parse(options.server));
  ASSIGN_OR_RETURN(std::string token, options.GivenToken());
  if (token.empty()) token = StoredTokenFor(address, options);
  if (options.tls_ca.empty() || !address.path.empty()) {
    return std::make_unique<Remote>(Client(address.ToString(), token));
  }
  ASSIGN_OR_RETURN(const std::string trusted,
                   ReadPem("--tls-ca", options.tls_ca));
  // The certificate must match the host as it was typed.
  return std::make_unique<Remote>(Client(options.server, token, trusted));
}

absl::StatusOr<v1::Dataset> Upload(const Client& client,
                                   const std::string& name,
                                   const Snapshots& snapshots) {
  v1::UploadHeader header;
  header.set_name(name);
  *header.mutable_layout() = ToProto(snapshots.layout());
  if (const auto& mesh = snapshots.layout().mesh)
    header.mutable_layout()->set_mesh(PackMesh(*mesh));
  *header.mutable_trajectories() = DescribeTrajectories(snapshots);
  // Blocks of 8 MB have enough rows to read a file in column order quickly.
  const Index step = std::max<Index>(1, (1 << 20) / snapshots.cols());
  ProgressBar bar;
  Range rows;
  return client.Upload(std::move(header), [&]() -> absl::StatusOr<Matrix> {
    rows = {rows.end, std::min(rows.end + step, snapshots.rows())};
    RETURN_IF_ERROR(bar.Update("uploading", rows.begin, snapshots.rows()));
    absl::StatusOr<Matrix> block = snapshots.Read(rows);
    // The server takes the upload for whole as soon as it has the last block.
    RETURN_IF_ERROR(snapshots.CheckUnchanged(rows));
    return block;
  });
}

}  // namespace orrery::cli
