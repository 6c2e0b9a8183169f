// A column's values for the entries of a chunk, as they are read from a file or from the reuse store.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "block.hxx"

namespace hepdeck {

inline constexpr std::size_t kWordBits = 64;
inline constexpr std::size_t kBlockWords = kBlockEntries / kWordBits;

/// Python's `Array`. It holds values only for the entries that are present.
struct Array {
  std::byte* values;
  /// Null for a column of numbers.
  std::uint32_t* offsets;
  /// A bit for each entry, filled up to whole blocks. Null if all are present.
  const std::uint64_t* present;
};

Buffer NewBuffer();
void Free(Buffer& buffer);

/// Frees its buffers.
struct OwnedBuffers : ColumnBuffers {
  OwnedBuffers() : ColumnBuffers{NewBuffer(), NewBuffer(), NewBuffer()} {}
  OwnedBuffers(const OwnedBuffers&) = delete;
  OwnedBuffers& operator=(const OwnedBuffers&) = delete;
  ~OwnedBuffers() { Clear(); }

  void Clear();
  [[nodiscard]] std::size_t Bytes() const { return values.size + offsets.size + present.size; }
};

template <typename T>
void Append(Buffer& buffer, T value) {
  std::memcpy(buffer.Extend(sizeof value), &value, sizeof value);
}

/// A memcpy whose size is one of those of a number, and so needs no call.
inline void CopyNumber(std::byte* into, const std::byte* from, std::size_t width) {
  switch (width) {
    case 1:
      std::memcpy(into, from, 1);
      break;
    case 2:
      std::memcpy(into, from, 2);
      break;
    case 4:
      std::memcpy(into, from, 4);
      break;
    default:
      std::memcpy(into, from, 8);
  }
}

/// Adds one list, and before the first also the 0 that offsets begin with.
inline void AppendList(ColumnBuffers& into, const std::byte* numbers, std::size_t count, std::size_t width) {
  if (into.offsets.size == 0) Append<std::uint32_t>(into.offsets, 0);
  if (count != 0) std::memcpy(into.values.Extend(count * width), numbers, count * width);
  Append(into.offsets, static_cast<std::uint32_t>(into.values.size >> std::countr_zero(width)));
}

/// Calls `visit` with the place of each bit that is set, the lowest first.
template <typename Visit>
void ForEachBit(std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<std::size_t>(std::countr_zero(bits)));
}

/// Copies the values of the entries whose bits are set in `chosen`. Returns false if one of them is not present.
bool Take(const Array& from, std::size_t width, const std::uint64_t* chosen, std::size_t words, ColumnBuffers& into);

}  // namespace hepdeck
