#include "server/store/contents.h"

#include <algorithm>
#include <span>
#include <vector>

#include "core/base/status.h"
#include "proto/convert/convert.h"
#include "proto/wire/tensor.h"
#include "server/store/space.h"
#include "server/store/stamps.h"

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

absl::StatusOr<NamedArrays> ReadContent(SQLite::Database& db, int64_t content) {
  NamedArrays arrays;
  Query row(db, "SELECT name, metadata, checksum FROM arrays WHERE content = ?",
            content);
  while (row.Next()) {
    const std::string name = row.Text(0);
    v1::Tensor tensor;
    RETURN_IF_ERROR(row.Parse(1, tensor));
    Query size(db,
               "SELECT total(length(data)) FROM chunks"
               " WHERE content = ? AND array = ?",
               content, name);
    size.Next();
    std::string bytes;
    bytes.reserve(size.Integer(0));
    Query chunk(db,
                "SELECT data FROM chunks WHERE content = ? AND array = ?"
                " ORDER BY start",
                content, name);
    while (chunk.Next()) bytes.append(chunk.Bytes(0));
    if (ChecksumOf(tensor, bytes) != row.Integer(2)) {
      return Error(absl::StatusCode::kDataLoss,
                   "the stored array '{}' is corrupt: its checksum differs. "
                   "Fit or import the model again",
                   name);
    }
    tensor.set_data(std::move(bytes));
    ASSIGN_OR_RETURN(arrays[name], FromProto(tensor));
  }
  return arrays;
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
