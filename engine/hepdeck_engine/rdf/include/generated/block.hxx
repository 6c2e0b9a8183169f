// The memory that the generated loops, the readers of files and the native library share. It needs no ROOT.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hepdeck {

/// Loops run over one block of a chunk at a time, so that the columns between them stay in the CPU's cache.
inline constexpr std::size_t kBlockEntries = 1024;

/// An entry's place in its block.
using Entry = std::uint16_t;

/// Bytes that grow at their end. The native library owns them.
struct Buffer {
  std::byte* data;
  std::size_t size;
  std::size_t capacity;
  void (*reserve)(Buffer&, std::size_t capacity);

  /// Returns the first of `bytes` new bytes.
  __attribute__((always_inline)) std::byte* Extend(std::size_t bytes) {
    if (size + bytes > capacity) reserve(*this, size + bytes);
    size += bytes;
    return data + size - bytes;
  }
};

/// A column's values for a run of entries. A list column has the end of each list in `offsets`, after a first 0.
struct ColumnBuffers {
  Buffer values;
  Buffer offsets;
  /// A bit for each entry that has a value. Empty if all have.
  Buffer present;
};

/// One block of a column. A number or an object is at its entry's place in `values`. A list's numbers lie there from
/// its entry's start to its stop.
struct BlockColumn {
  Buffer values;
  std::uint32_t* starts;
  std::uint32_t* stops;
  /// A column of objects is allocated by the first loop that writes it, which also sets these.
  void* objects;
  void (*destroy)(void* objects);
};

/// Evaluates one expression for some entries of a block. `columns` are its inputs and then its outputs. `literals`
/// holds the numbers in its text, in eight bytes each. Returns false if the expression has thrown.
using ExpressionLoop = bool (*)(BlockColumn* const* columns, const Entry* entries, std::size_t count,
                                const std::byte* literals);

/// TAxis::FindFixBin, whose rounding differs among ROOT's versions.
using FindBin = int (*)(const void* axis, double value);

}  // namespace hepdeck
