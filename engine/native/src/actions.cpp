#include "actions.hpp"

#include <algorithm>
#include <cmath>

namespace hepdeck {
namespace {

// The fields of a histogram's row. The sums are in the order of TH1::GetStats.
enum Field : std::uint8_t { kEntries, kWeighted, kW, kW2, kWX, kWX2, kWY, kWY2, kWXY, kWZ, kWZ2, kWXZ, kWYZ, kCells };

template <typename T>
void FlattenAs(const Column& column, Entries entries, const Column* sizes, double* into) {
  const BlockColumn& own = column.values;
  const auto at = [&](std::size_t index) {
    T value;
    std::memcpy(&value, own.values.data + (index * sizeof value), sizeof value);
    return static_cast<double>(value);
  };
  for (const Entry entry : entries) {
    if (column.type.is_list) {
      for (std::size_t index = own.starts[entry]; index < own.stops[entry]; ++index) *into++ = at(index);
    } else if (sizes != nullptr) {
      into = std::fill_n(into, sizes->values.stops[entry] - sizes->values.starts[entry], at(entry));
    } else {
      *into++ = at(entry);
    }
  }
}

auto FlattenerOf(ColumnType type) {
  if (type.kind == 'f') return type.width == 4 ? &FlattenAs<float> : &FlattenAs<double>;
  const bool is_signed = type.kind == 'i';
  switch (type.width) {
    case 1:
      return is_signed ? &FlattenAs<std::int8_t> : &FlattenAs<std::uint8_t>;
    case 2:
      return is_signed ? &FlattenAs<std::int16_t> : &FlattenAs<std::uint16_t>;
    case 4:
      return is_signed ? &FlattenAs<std::int32_t> : &FlattenAs<std::uint32_t>;
    default:
      return is_signed ? &FlattenAs<std::int64_t> : &FlattenAs<std::uint64_t>;
  }
}

/// Kahan's sum. The row holds the sum and its compensation.
void AddToSum(const std::vector<double>& values, double* row) {
  double sum = row[0];
  double compensation = row[1];
  for (const double value : values) {
    const double corrected = value - compensation;
    const double next = sum + corrected;
    compensation = (next - sum) - corrected;
    sum = next;
  }
  row[0] = sum;
  row[1] = compensation;
}

/// As in RDataFrame, a NaN takes the place of the extreme so far, and the next value takes its place.
void AddToExtreme(const std::vector<double>& values, bool is_least, double* row) {
  for (const double value : values) {
    row[0] = is_least ? std::min(value, row[0]) : std::max(value, row[0]);
    if (std::isnan(value)) row[1] = 1;  // NOLINT(readability-implicit-bool-conversion)
  }
}

template <std::size_t kDimensions>
void AddToSums(const std::array<double, kDimensions>& at, double weight, std::array<double, kCells>& sums) {
  sums[kW] += weight;
  sums[kW2] += weight * weight;
  sums[kWX] += weight * at[0];
  sums[kWX2] += weight * at[0] * at[0];
  if constexpr (kDimensions > 1) {
    sums[kWY] += weight * at[1];
    sums[kWY2] += weight * at[1] * at[1];
    sums[kWXY] += weight * at[0] * at[1];
  }
  if constexpr (kDimensions > 2) {
    sums[kWZ] += weight * at[2];
    sums[kWZ2] += weight * at[2] * at[2];
    sums[kWXZ] += weight * at[0] * at[2];
    sums[kWYZ] += weight * at[1] * at[2];
  }
}

template <std::size_t kDimensions>
void Fill(const ActionValues& values, double* row, double* squares) {
  std::array<double, kCells> sums{};
  std::copy_n(row, kCells, sums.begin());
  for (std::size_t index = 0; index < values.cells.size(); ++index) {
    const bool is_summed = values.cells[index] >= 0;
    const std::int64_t cell = is_summed ? values.cells[index] : ~values.cells[index];
    const double weight = squares != nullptr ? values.columns[kDimensions][index] : 1;
    row[kCells + cell] += weight;
    if (squares != nullptr) squares[cell] += weight * weight;
    if (weight != 1) sums[kWeighted] = 1;
    std::array<double, kDimensions> at{};
    for (std::size_t dimension = 0; dimension < kDimensions; ++dimension)
      at[dimension] = values.columns[dimension][index];
    if (is_summed) AddToSums(at, weight, sums);
  }
  sums[kEntries] += static_cast<double>(values.cells.size());
  std::ranges::copy(sums, row);
}

}  // namespace

bool Flatten(std::span<Column* const> columns, std::size_t first, Entries entries, ActionValues& into) {
  const Column* sizes = nullptr;
  std::size_t count = entries.size();
  for (const Column* column : columns) {
    if (!column->type.is_list) continue;
    if (sizes == nullptr) sizes = column;
    count = 0;
    for (const Entry entry : entries) {
      const std::uint32_t size = column->values.stops[entry] - column->values.starts[entry];
      if (size != sizes->values.stops[entry] - sizes->values.starts[entry]) return false;
      count += size;
    }
  }
  for (std::size_t index = first; index < columns.size(); ++index) {
    into.columns[index].resize(count);
    FlattenerOf(columns[index]->type)(*columns[index], entries, sizes, into.columns[index].data());
  }
  return true;
}

void FindCells(const ActionModel& model, ActionValues& values) {
  values.cells.resize(model.dimensions > 0 ? values.columns[0].size() : 0);
  for (std::size_t index = 0; index < values.cells.size(); ++index) {
    std::int64_t cell = 0;
    bool is_inside = true;
    for (auto dimension = static_cast<std::size_t>(model.dimensions); dimension-- > 0;) {
      const Axis& axis = model.axes[dimension];
      const int bin = model.find_bin(axis.axis, values.columns[dimension][index]);
      cell = (cell * (axis.bins + 2)) + bin;
      is_inside = is_inside && bin > 0 && bin <= axis.bins;
    }
    values.cells[index] = is_inside || model.counts_overflows ? cell : ~cell;
  }
}

void Accumulate(const ActionModel& model, const ActionValues& values, double* row, double* squares) {
  if (model.kind == ActionKind::kSum) {
    AddToSum(values.columns[0], row);
  } else if (model.kind != ActionKind::kHistogram) {
    AddToExtreme(values.columns[0], model.kind == ActionKind::kMin, row);
  } else {
    constexpr std::array kFills{&Fill<1>, &Fill<2>, &Fill<3>};
    kFills[static_cast<std::size_t>(model.dimensions) - 1](values, row, squares);
  }
}

}  // namespace hepdeck
