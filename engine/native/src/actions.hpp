// The actions of the generated loop. Each does the arithmetic of RDataFrame's own, in the same order.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "column.hpp"

namespace hepdeck {

/// The order is that of Python's `KINDS`.
enum class ActionKind : std::uint8_t { kCount, kSum, kMin, kMax, kHistogram };

struct Axis {
  const void* axis;
  std::int64_t bins;
};

/// The same for all variations of an action.
struct ActionModel {
  ActionKind kind;
  bool counts_overflows;
  std::int32_t dimensions;
  FindBin find_bin;
  std::array<Axis, 3> axes;
};

inline constexpr std::size_t kMostColumns = 4;

struct ActionValues {
  /// The values of each of an action's columns, with lists flattened and numbers repeated to match them.
  std::array<std::vector<double>, kMostColumns> columns;
  /// For a histogram, the cell of each value. A cell that the sums leave out has its bits inverted.
  std::vector<std::int64_t> cells;
};

/// Takes the values of the columns from `first` on. Returns false if the lists of one entry differ in size.
bool Flatten(std::span<Column* const> columns, std::size_t first, Entries entries, ActionValues& into);

void FindCells(const ActionModel& model, ActionValues& values);

/// Adds to one row of Python's `Totals`. `squares` is null unless the last of the values is a histogram's weight.
void Accumulate(const ActionModel& model, const ActionValues& values, double* row, double* squares);

}  // namespace hepdeck
