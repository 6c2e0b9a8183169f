// Evaluates a graph over a chunk, a block at a time. A column is computed only for the entries that a filter or an
// action asks of it and that are not given, so no expression sees an entry that it would not see in RDataFrame.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "actions.hpp"
#include "column.hpp"

namespace hepdeck {

/// The order is that of Python's `Ending`.
enum class Ending : std::uint8_t { kDone, kLacksValues, kFailed };

struct Computation;

struct GraphColumn : Column {
  using Column::Column;

  Computation* computation = nullptr;
  /// Recording stops if the column's expression turns out to take less time than this for each byte that it gives.
  double least_seconds_per_byte = 0;
};

struct Computation {
  ExpressionLoop loop;
  const std::byte* literals;
  std::vector<GraphColumn*> inputs;
  std::vector<GraphColumn*> outputs;
  std::vector<BlockColumn*> arguments;
  double seconds = 0;
};

/// The entries that pass a filter and all those above it.
struct Selection {
  /// Both are null for the selection of all entries.
  const Selection* parent;
  GraphColumn* passes;
  /// If not null, gets a bit for each entry of the chunk that is selected.
  std::uint64_t* bits;
  std::uint64_t count = 0;
  std::array<Entry, kBlockEntries> places{};
  Entries entries{};
};

/// One variation of an action.
struct Action {
  const ActionModel* model;
  const Selection* selection;
  std::vector<GraphColumn*> columns;
  double* row;
  double* squares;
  /// Whether it differs from the action before it only in its weight, and so fills the same cells.
  bool has_same_cells = false;
};

class Evaluation {
 public:
  /// Columns are recorded while they take no more than `recording_room` bytes together.
  Ending Run(std::size_t entries, std::size_t recording_room);

  void AddVariations(std::vector<Action> variations);

  std::deque<GraphColumn> columns;
  std::deque<Computation> computations;
  /// Parents come first.
  std::deque<Selection> selections;

 private:
  Ending RunBlock();
  Ending Select(Selection& selection);
  Ending CarryOut(const Action& action);
  Ending Require(GraphColumn& column, Entries wanted);
  void Record(std::size_t room);
  void StopRecordingCheapColumns();
  void StopRecording(GraphColumn& column);

  std::vector<Action> actions_;
  Block block_{};
  std::size_t recorded_bytes_ = 0;
  ActionValues values_;
};

}  // namespace hepdeck
