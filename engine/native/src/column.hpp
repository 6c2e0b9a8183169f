// A column while a chunk is evaluated: its values in the current block, where they come from, and what is kept of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "arrays.hpp"
#include "block.hxx"

namespace hepdeck {

using Entries = std::span<const Entry>;

/// The entries of a chunk that are evaluated together.
struct Block {
  std::size_t first;
  std::size_t size;
};

struct ColumnType {
  /// NumPy's letter for the kind of number: b, i, u or f.
  char kind;
  /// A number's size in bytes. 0 for a column of objects.
  std::size_t width;
  bool is_list;
};

class Column {
 public:
  /// A column that is not computed, and whose `given` array has every entry, is read in place.
  Column(ColumnType its_type, std::optional<Array> given, bool is_computed);
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;
  ~Column();

  /// Moves on to a block, unless the column is there already, and takes the values that are given for it.
  void Enter(Block block);

  /// Writes those of `wanted` that have no value yet to `missing`, and returns them.
  Entries Missing(Entries wanted, Entry* missing) const;

  void NoteComputed(Entries entries);

  /// Adds the block's values to `recorded`, and returns how many bytes that has grown by.
  std::size_t Record(Block block);

  const ColumnType type;
  BlockColumn values{};
  OwnedBuffers recorded;
  bool is_recorded = false;
  bool has_computed = false;

 private:
  void CopyGiven(const Array& given, Block block);

  std::optional<Array> given_;
  bool is_in_place_;
  std::optional<std::size_t> first_;
  /// How many words of the given array's bits have been passed, and how many bits were set in them.
  std::size_t words_passed_ = 0;
  std::size_t rows_passed_ = 0;
  std::array<std::uint8_t, kBlockEntries> has_value_{};
  std::array<std::uint32_t, kBlockEntries> starts_{};
  std::array<std::uint32_t, kBlockEntries> stops_{};
};

}  // namespace hepdeck
