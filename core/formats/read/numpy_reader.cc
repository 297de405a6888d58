#include <zip.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/formats/common/npy.h"
#include "core/formats/npz.h"
#include "core/formats/read/readers.h"

namespace orrery {
namespace {

using ZipHandle = std::unique_ptr<zip_t, decltype(&zip_discard)>;

absl::Status BadArchive(std::string_view reason) {
  return InvalidArgument("the .npz archive is truncated or corrupt ({})",
                         reason);
}

class Archive {
 public:
  struct Member {
    std::string name;  // Without ".npy".
    zip_stat_t about;
    NpyHeader header;
  };

  static absl::StatusOr<std::shared_ptr<Archive>> Open(const Bytes& bytes) {
    auto archive = std::make_shared<Archive>();
    archive->bytes_ = bytes;
    archive->source_ = zip_source_buffer_create(bytes.view.data(),
                                                bytes.view.size(), 0, nullptr);
    archive->zip_.reset(
        zip_open_from_source(archive->source_, ZIP_RDONLY, nullptr));
    if (!archive->zip_) {
      zip_source_free(archive->source_);
      return BadArchive("its list of contents cannot be read");
    }
    RETURN_IF_ERROR(archive->List());
    return archive;
  }

  const std::vector<Member>& members() const { return members_; }

  // The strings of the member of that name, if it has some.
  absl::StatusOr<std::vector<std::string>> Texts(std::string_view name) {
    const auto found = std::ranges::find(members_, name, &Member::name);
    if (found == members_.end() || found->header.type)
      return std::vector<std::string>();
    ASSIGN_OR_RETURN(const Bytes file,
                     Decode(found->about, Spool::kMemoryBytes));
    return ParseNpyTexts(file.view);
  }

  // A large stored member is used in place. The others are decoded, which
  // verifies their checksums.
  absl::StatusOr<StoredArray> Load(const Member& member) {
    const zip_stat_t& about = member.about;
    if (about.comp_method != ZIP_CM_STORE ||
        about.size <= Spool::kMemoryBytes) {
      ASSIGN_OR_RETURN(const Bytes whole, Decode(about, about.size + 1));
      return ParseNpy(whole);
    }
    // libzip tells where a member starts only by where reading it has led.
    RETURN_IF_ERROR(Decode(about, 1).status());
    const std::string_view rest =
        bytes_.view.substr(std::max<Index>(1, zip_source_tell(source_)) - 1);
    return ParseNpy({rest.substr(0, about.size), bytes_.owner});
  }

 private:
  absl::Status List() {
    for (Index i = 0; i < zip_get_num_entries(zip_.get(), 0); ++i) {
      zip_stat_t about;
      if (zip_stat_index(zip_.get(), i, 0, &about) != 0) {
        return BadArchive(zip_strerror(zip_.get()));
      }
      std::string name = about.name;
      if (!name.ends_with(".npy")) continue;
      name.resize(name.size() - 4);
      ASSIGN_OR_RETURN(const Bytes start, Decode(about, kMaxNpyHeaderBytes));
      ASSIGN_OR_RETURN(NpyHeader header, ParseNpyHeader(start.view));
      if (header.type) {
        ASSIGN_OR_RETURN(const uint64_t size,
                         CountBytes(header.shape, *header.type));
        if (header.size + size > about.size) {
          return BadArchive(fmt::format("'{}' is too short for its shape {}",
                                        name, FormatShape(header.shape)));
        }
      }
      members_.push_back({std::move(name), about, std::move(header)});
    }
    if (members_.empty()) {
      return InvalidArgument(
          "it is a ZIP archive without .npy arrays. Unpack it, or save a "
          "spreadsheet as CSV");
    }
    return absl::OkStatus();
  }

  // Up to `limit` bytes from the start of a member.
  absl::StatusOr<Bytes> Decode(const zip_stat_t& about, uint64_t limit) {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(zip_.get(), about.index, 0), zip_fclose);
    if (!file) return BadArchive(zip_strerror(zip_.get()));
    Spool spool;
    std::string block(std::min<uint64_t>(limit, 1 << 18), '\0');
    while (limit > 0) {
      const Index size =
          zip_fread(file.get(), block.data(), std::min(limit, block.size()));
      if (size < 0) return BadArchive(zip_file_strerror(file.get()));
      if (size == 0) break;
      RETURN_IF_ERROR(spool.Append(AsBytes(block.data(), size)));
      limit -= size;
    }
    return std::move(spool).Finish();
  }

  Bytes bytes_;
  zip_source_t* source_ = nullptr;  // Owned by zip_.
  ZipHandle zip_{nullptr, zip_discard};
  std::vector<Member> members_;
};

template <typename T>
std::vector<T> CopyAs(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
  return values;
}

absl::StatusOr<Array> ToNamedArray(const StoredArray& stored,
                                   const NpyHeader& header) {
  ASSIGN_OR_RETURN(const Index size, CountBytes(stored.shape, stored.type));
  const ElementType type = stored.type;
  if (type == ElementType{ElementType::kSigned, 8} &&
      header.order == StoredArray::kC) {  // Exact also beyond 2^53.
    return Array{header.shape, CopyAs<int64_t>(AsBytes(stored.data, size))};
  }
  ASSIGN_OR_RETURN(std::vector<double> values, stored.ToVector());
  if (type.complex) {
    return Array{header.shape, CopyAs<std::complex<double>>(
                                   AsBytes(values.data(), std::ssize(values)))};
  }
  if (type.kind == ElementType::kFloat) {
    return Array{header.shape, std::move(values)};
  }
  if (type.kind == ElementType::kUnsigned && type.part_bytes == 1) {
    return Array{header.shape,
                 std::vector<uint8_t>(values.begin(), values.end())};
  }
  if (std::ranges::any_of(values,
                          [](double x) { return std::abs(x) > 0x1p53; })) {
    return InvalidArgument("integers beyond 2^53 must be int64 in C order");
  }
  return Array{header.shape,
               std::vector<int64_t>(values.begin(), values.end())};
}

absl::StatusOr<NamedArrays> ReadAllArrays(const Bytes& bytes) {
  ASSIGN_OR_RETURN(const auto archive, Archive::Open(bytes));
  NamedArrays arrays;
  for (const Archive::Member& member : archive->members()) {
    if (member.header.descr.starts_with("<U")) continue;
    const auto stored = archive->Load(member);
    if (!stored.ok()) return Within(member.name, stored.status());
    ASSIGN_OR_RETURN(arrays[member.name], ToNamedArray(*stored, member.header));
  }
  return arrays;
}

}  // namespace

absl::StatusOr<NamedArrays> ReadNamedArrays(const std::string& path) {
  const absl::StatusOr<Bytes> bytes = MapFile(path);
  if (!bytes.ok()) return Within(path, bytes.status());
  auto arrays = ReadAllArrays(*bytes);
  if (absl::Status same = bytes->CheckUnchanged(); !same.ok()) arrays = same;
  if (!arrays.ok()) return Within(path, arrays.status());
  return arrays;
}

absl::StatusOr<Contents> ReadNpy(const Bytes& bytes) {
  ASSIGN_OR_RETURN(const StoredArray array, ParseNpy(bytes));
  Variable variable = MakeVariable("", array);
  return Contents{.format = "NumPy .npy", .variables = {std::move(variable)}};
}

absl::StatusOr<Contents> ReadNpz(const Bytes& bytes) {
  ASSIGN_OR_RETURN(const auto archive, Archive::Open(bytes));
  Contents contents = {.format = "NumPy .npz"};
  ASSIGN_OR_RETURN(const auto names, archive->Texts(kNpzColumns));
  ASSIGN_OR_RETURN(const auto units, archive->Texts(kNpzTimeUnit));
  const std::string unit = units.size() == 1 ? units[0] : "";
  for (const Archive::Member& member : archive->members()) {
    const NpyHeader& header = member.header;
    if (!header.type) continue;
    const auto load = [archive, &member](
                          int axis,
                          Range range) -> absl::StatusOr<StoredArray> {
      ASSIGN_OR_RETURN(const StoredArray array, archive->Load(member));
      return array.Sliced(axis, range);
    };
    contents.variables.push_back({.name = member.name,
                                  .shape = header.shape,
                                  .type = *header.type,
                                  .load = load,
                                  .unit = header.tick           ? "s"
                                          : member.name == "dt" ? unit
                                                                : "",
                                  .unit_factor = header.tick.value_or(1)});
    if (header.tick && header.descr[1] == 'M')
      contents.variables.back().calendar =
          ToString(CalendarKind::kProlepticGregorian);
    if (header.shape.size() > 1 && header.shape[1] == std::ssize(names))
      contents.variables.back().names = names;
  }
  if (contents.variables.empty()) {  // Says what it holds instead.
    return archive->Load(archive->members().front()).status();
  }
  return contents;
}

}  // namespace orrery
