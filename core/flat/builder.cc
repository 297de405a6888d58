#include "core/flat/builder.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "core/base/status.h"
#include "core/flat/operations.h"

namespace orrery::flat {
namespace {

// Of a program and one run. Addresses then fit in 32 bits.
constexpr size_t kMostProgramBytes = size_t{1} << 30;

// Where `values` are in `pool`, to which they are added if they are new.
template <typename T>
Index Intern(std::span<const T> values, std::vector<T>& pool,
             std::unordered_multimap<size_t, Index>& known) {
  const size_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  for (auto [at, end] = known.equal_range(hash); at != end; ++at) {
    if (at->second + values.size() <= pool.size() &&
        std::memcmp(&pool[at->second], values.data(), values.size_bytes()) == 0)
      return at->second;
  }
  pool.insert(pool.end(), values.begin(), values.end());
  return known.emplace(hash, pool.size() - values.size())->second;
}

}  // namespace

void Value::Set(Value from) const {
  builder->Emit(kOrreryCopyRow, *this, from);
}

void Value::Set(double each) const {
  builder->Emit(kOrreryAdd, *this, builder->Constant(each));
}

void Value::Take(Value result) const {
  if (!builder->Redirect(result, *this)) Set(result);
}

void Value::Push(Value newest) const {
  From(newest.size).Set(*this);
  Head(newest.size).Set(newest);
}

Builder::Builder() { program_.code.resize(kOrreryHeaderSize); }

bool Builder::HasRoom(size_t bytes) {
  if (bytes + 4 * (program_.code.size() + tables_.size()) +
          8 * (program_.constants.size() + memory_) >
      kMostProgramBytes) {
    Refuse(InvalidArgument(
        "the model's program would take more than {} MB: fit it with a lower "
        "`rank` or fewer `clusters`, or export an FMU of some `points`",
        kMostProgramBytes >> 20));
  }
  return status_.ok();
}

Value Builder::Constant(ConstMatrixRef values) {
  if (values.size() == 0 || !HasRoom(8 * values.size()))
    return {this, kOrreryConstants, values.size()};
  if (values.rows() > 1 && values.outerStride() != values.cols())
    return Constant(Matrix(values));
  const Index place =
      Intern<double>({values.data(), static_cast<size_t>(values.size())},
                     program_.constants, known_constants_);
  return {this, 4 * place + kOrreryConstants, values.size()};
}

Index Builder::Table(std::span<const int32_t> table) {
  return HasRoom(table.size_bytes()) ? Intern(table, tables_, known_tables_)
                                     : 0;
}

Value Builder::Variable(Index size) {
  const Value value = {this, 4 * used_ + kOrreryRun, size};
  used_ += size;
  memory_ = std::max(memory_, used_);
  return value;
}

Value Builder::Emit(int op, Value out, Value a, Value b, Value c, Index k,
                    Index m) {
  if ((out.size == 0 && op > kOrreryUnless) || !HasRoom(0)) return out;
  for (const Index field : {Index{op}, out.address, a.address, b.address,
                            c.address, out.size, k, m})
    program_.code.push_back(static_cast<int32_t>(field));
  return out;
}

bool Builder::Redirect(Value from, Value to) {
  int32_t* const last = &*(program_.code.end() - kOrreryWidth);
  if ((last[0] != kOrreryProduct && last[0] != kOrreryTerms) ||
      last[1] != from.address || last[2] == from.address || last[5] != to.size)
    return false;
  last[1] = static_cast<int32_t>(to.address);
  return true;
}

void Builder::Scope(absl::FunctionRef<void()> body) {
  const Index used = used_;
  body();
  used_ = used;
}

void Builder::If(Value condition, absl::FunctionRef<void()> body) {
  const size_t jump = program_.code.size();
  Emit(kOrreryUnless, {}, condition);
  Scope(body);
  if (status_.ok())
    program_.code[jump + 6] = static_cast<int32_t>(program_.code.size());
}

void Builder::CountDown(Value first, absl::FunctionRef<void(Value)> body) {
  const Value count = Copy(first);
  If(Less(Constant(-1), count), [&] {
    const Index top = std::ssize(program_.code);
    body(count);
    count.Set(count - 1);
    Emit(kOrreryUnless, {}, Less(count, Constant(0)), {}, {}, top);
  });
}

void Builder::Repeat(Index times, absl::FunctionRef<void()> body) {
  if (times == 1) return Scope(body);
  CountDown(Constant(static_cast<double>(times - 1)), [&](Value) { body(); });
}

void Builder::Switch(Value index, Range cases,
                     absl::FunctionRef<void(Index)> body) {
  if (cases.size() == 1) return Scope([&] { body(cases.begin); });
  const Index middle = cases.begin + cases.size() / 2;
  const Value low = Less(index, Constant(static_cast<double>(middle)));
  If(low, [&] { Switch(index, {cases.begin, middle}, body); });
  If(1 - low, [&] { Switch(index, {middle, cases.end}, body); });
}

void Builder::Section(int field, absl::FunctionRef<void()> body) {
  SetField(field, std::ssize(program_.code));
  Scope(body);
  Emit(kOrreryEnd, {}, {});
}

void Builder::SetField(int field, Index value) {
  program_.code[field] = static_cast<int32_t>(value);
}

absl::StatusOr<Program> Builder::Finish() && {
  if (!HasRoom(0)) return status_;
  std::vector<int32_t>& code = program_.code;
  for (size_t at = kOrreryHeaderSize; at < code.size(); at += kOrreryWidth) {
    if (code[at] == kOrreryTerms)
      code[at + 6] += static_cast<int32_t>(code.size());
  }
  code.insert(code.end(), tables_.begin(), tables_.end());
  // In a file, that aligns the constants.
  code.resize(code.size() + code.size() % 2);
  SetField(kOrreryFormat, kOrreryThisFormat);
  SetField(kOrreryCodeSize, std::ssize(code));
  SetField(kOrreryConstantCount, std::ssize(program_.constants));
  SetField(kOrreryMemory, memory_);
  return std::move(program_);
}

}  // namespace orrery::flat
