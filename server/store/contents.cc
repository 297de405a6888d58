#include "server/store/contents.h"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/base/pages.h"
#include "core/base/status.h"
#include "proto/convert/convert.h"
#include "proto/wire/tensor.h"
#include "server/store/stamps.h"
#include "xxhash.h"

namespace orrery {
namespace {

constexpr size_t kChunkBytes = 4 << 20;
constexpr int64_t kChunksPerTransaction = 8;
constexpr int64_t kLargestLogBytes = 128 << 20;

struct Chunk {
  std::string array;
  int64_t start;
  std::string_view bytes;
};

std::string_view BytesOf(const Array& array) {
  return std::visit(
      [](const auto& values) {
        return std::string_view(reinterpret_cast<const char*>(values.data()),
                                std::span(values).size_bytes());
      },
      array.values);
}

// The array's shape and type, as a tensor without data.
v1::Tensor HeaderOf(const Array& array) {
  Array empty{array.shape, {}};
  std::visit([&]<typename Values>(const Values&) { empty.values = Values(); },
             array.values);
  return ToProto(empty);
}

int64_t ChecksumOf(const v1::Tensor& header, std::string_view bytes) {
  return Checksum(bytes, Checksum(header.SerializeAsString()));
}

absl::Status WriteChunks(Database& database, int64_t content,
                         std::span<const Chunk> chunks) {
  return database.Write(Survives::kCrash, [&](SQLite::Database& db) {
    for (const Chunk& chunk : chunks) {
      Query(db, "INSERT INTO chunks VALUES (?, ?, ?, ?)", content, chunk.array,
            chunk.start, Blob{chunk.bytes})
          .exec();
    }
    return absl::OkStatus();
  });
}

// Hands `take` each chunk of each array, and then `finish` the array's name and
// header if its checksum holds.
absl::Status ReadChunks(
    SQLite::Database& db, int64_t content, int64_t bytes,
    const std::function<absl::Status(std::string_view chunk, int64_t of)>& take,
    const std::function<absl::Status(const std::string&, v1::Tensor)>& finish) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash(
      XXH3_createState(), XXH3_freeState);
  if (hash == nullptr) return absl::ResourceExhaustedError("out of memory");
  Query row(db,
            "SELECT name, metadata, checksum, (SELECT total(length(data))"
            " FROM chunks WHERE content = ?1 AND array = name)"
            " FROM arrays WHERE content = ?1",
            content);
  while (row.Next()) {
    v1::Tensor header;
    RETURN_IF_ERROR(row.Parse(1, header));
    XXH3_64bits_reset_withSeed(hash.get(), Checksum(row.Bytes(1)));
    Query chunk(db,
                "SELECT data FROM chunks WHERE content = ? AND array = ?"
                " ORDER BY start",
                content, row.Text(0));
    while (chunk.Next()) {
      const std::string_view data = chunk.Bytes(0);
      XXH3_64bits_update(hash.get(), data.data(), data.size());
      bytes -= std::ssize(data);
      RETURN_IF_ERROR(take(data, row.Integer(3)));
    }
    if (static_cast<int64_t>(XXH3_64bits_digest(hash.get())) !=
        row.Integer(2)) {
      return Error(absl::StatusCode::kDataLoss,
                   "the stored array '{}' is corrupt: its checksum differs. "
                   "Fit or import the model again",
                   row.Name(0));
    }
    RETURN_IF_ERROR(finish(row.Text(0), std::move(header)));
  }
  if (bytes == 0) return absl::OkStatus();
  return absl::DataLossError(
      "one of the model's stored arrays is missing. Fit or import it again");
}

}  // namespace

absl::StatusOr<int64_t> WriteContent(Database& database, int64_t content,
                                     const NamedArrays& arrays) {
  int64_t total = 0;
  std::vector<Chunk> chunks;
  std::vector<int64_t> checksums;
  for (const auto& [name, array] : arrays) {
    const std::string_view bytes = BytesOf(array);
    total += std::ssize(bytes);
    checksums.push_back(ChecksumOf(HeaderOf(array), bytes));
    for (size_t start = 0; start < bytes.size(); start += kChunkBytes) {
      chunks.push_back({name, static_cast<int64_t>(start),
                        bytes.substr(start, kChunkBytes)});
    }
  }
  // The newest chunks lie in both the log and the database for a while.
  RETURN_IF_ERROR(CheckRoom(database.directory(), "the model",
                            total + std::min(total, kLargestLogBytes)));
  for (std::span<const Chunk> rest = chunks; !rest.empty();) {
    const size_t count = std::min<size_t>(rest.size(), kChunksPerTransaction);
    RETURN_IF_ERROR(WriteChunks(database, content, rest.first(count)));
    rest = rest.subspan(count);
  }
  RETURN_IF_ERROR(database.Write(Survives::kCrash, [&](SQLite::Database& db) {
    auto checksum = checksums.begin();
    for (const auto& [name, array] : arrays) {
      Query(db, "INSERT INTO arrays VALUES (?, ?, ?, ?)", content, name,
            HeaderOf(array), *checksum++)
          .exec();
    }
    return absl::OkStatus();
  }));
  return total;
}

absl::StatusOr<NamedArrays> ReadContent(SQLite::Database& db, int64_t content,
                                        int64_t bytes) {
  NamedArrays arrays;
  std::string data;
  const auto take = [&](std::string_view chunk, int64_t of) {
    if (data.empty()) {
      data.reserve(std::min(of, bytes));
      PreferHugePages(data.data(), std::min(of, bytes));
    }
    data.append(chunk);
    return absl::OkStatus();
  };
  const auto finish = [&](const std::string& name,
                          v1::Tensor tensor) -> absl::Status {
    tensor.set_data(std::exchange(data, {}));
    ASSIGN_OR_RETURN(arrays[name], FromProto(tensor));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ReadChunks(db, content, bytes, take, finish));
  return arrays;
}

absl::Status VerifyContent(SQLite::Database& db, int64_t content, int64_t bytes,
                           const Sink<int64_t>& read) {
  return ReadChunks(
      db, content, bytes,
      [&](std::string_view chunk, int64_t) { return read(std::ssize(chunk)); },
      [](const std::string&, const v1::Tensor&) { return absl::OkStatus(); });
}

absl::Status RemoveContent(Database& database, int64_t content) {
  for (bool done = false; !done;) {
    RETURN_IF_ERROR(
        database.WriteUrgently(Survives::kCrash, [&](SQLite::Database& db) {
          done = Query(db,
                       "DELETE FROM chunks WHERE rowid IN"
                       " (SELECT rowid FROM chunks WHERE content = ? LIMIT ?)",
                       content, kChunksPerTransaction)
                     .exec() < kChunksPerTransaction;
          return absl::OkStatus();
        }));
  }
  // The row goes last, so that whatever fails is tried again.
  RETURN_IF_ERROR(database.Shrink());
  return database.WriteUrgently(Survives::kCrash, [&](SQLite::Database& db) {
    Query(db, "DELETE FROM contents WHERE id = ?", content).exec();
    return absl::OkStatus();
  });
}

}  // namespace orrery
