#include "evaluation.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <utility>

namespace hepdeck {

constexpr std::size_t kBlocksOfTrial = 16;

Ending Evaluation::Run(std::size_t entries, std::size_t recording_room) {
  for (std::size_t first = 0; first < entries; first += kBlockEntries) {
    block_ = {first, std::min(kBlockEntries, entries - first)};
    if (const Ending ending = RunBlock(); ending != Ending::kDone) return ending;
    Record(recording_room);
    if (first == kBlocksOfTrial * kBlockEntries) StopRecordingCheapColumns();
  }
  StopRecordingCheapColumns();
  return Ending::kDone;
}

void Evaluation::AddVariations(std::vector<Action> variations) {
  const auto cells_of = [](const Action& action) {
    return std::pair(action.selection,
                     std::vector(action.columns.begin(), action.columns.begin() + action.model->dimensions));
  };
  std::ranges::sort(variations, {}, cells_of);
  for (std::size_t index = 0; index < variations.size(); ++index) {
    Action& added = actions_.emplace_back(variations[index]);
    const bool has_one_weight = added.squares != nullptr && !added.columns.back()->type.is_list;
    added.has_same_cells = index > 0 && has_one_weight && cells_of(added) == cells_of(variations[index - 1]);
  }
}

Ending Evaluation::RunBlock() {
  for (Selection& selection : selections) {
    if (const Ending ending = Select(selection); ending != Ending::kDone) return ending;
  }
  for (const Action& action : actions_) {
    if (const Ending ending = CarryOut(action); ending != Ending::kDone) return ending;
  }
  return Ending::kDone;
}

Ending Evaluation::Select(Selection& selection) {
  std::size_t count = 0;
  if (selection.parent == nullptr) {
    if (block_.first == 0) std::iota(selection.places.begin(), selection.places.end(), Entry{0});
    count = block_.size;
  } else {
    const Entries candidates = selection.parent->entries;
    if (const Ending ending = Require(*selection.passes, candidates); ending != Ending::kDone) return ending;
    const std::byte* passes = selection.passes->values.values.data;
    for (const Entry entry : candidates) {
      selection.places[count] = entry;
      count += passes[entry] != std::byte{0} ? 1 : 0;
    }
  }
  selection.entries = {selection.places.data(), count};
  selection.count += count;
  for (const Entry entry : selection.bits != nullptr ? selection.entries : Entries()) {
    selection.bits[(block_.first + entry) / kWordBits] |= 1ULL << (entry % kWordBits);
  }
  return Ending::kDone;
}

Ending Evaluation::CarryOut(const Action& action) {
  const Entries entries = action.selection->entries;
  if (action.model->kind == ActionKind::kCount) {
    action.row[0] += static_cast<double>(entries.size());
    return Ending::kDone;
  }
  if (entries.empty()) return Ending::kDone;
  std::array<Column*, kMostColumns> read{};
  std::size_t count = 0;
  for (GraphColumn* column : action.columns) {
    if (const Ending ending = Require(*column, entries); ending != Ending::kDone) return ending;
    read[count++] = column;
  }
  if (!Flatten({read.data(), count}, action.has_same_cells ? count - 1 : 0, entries, values_)) return Ending::kFailed;
  if (!action.has_same_cells) FindCells(*action.model, values_);
  Accumulate(*action.model, values_, action.row, action.squares);
  return Ending::kDone;
}

Ending Evaluation::Require(GraphColumn& column, Entries wanted) {  // NOLINT(misc-no-recursion)
  if (wanted.empty()) return Ending::kDone;
  column.Enter(block_);
  std::array<Entry, kBlockEntries> places;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const Entries missing = column.Missing(wanted, places.data());
  if (missing.empty()) return Ending::kDone;
  Computation* computation = column.computation;
  if (computation == nullptr) return Ending::kLacksValues;
  for (GraphColumn* input : computation->inputs) {
    if (const Ending ending = Require(*input, missing); ending != Ending::kDone) return ending;
  }
  for (GraphColumn* output : computation->outputs) output->Enter(block_);
  const auto began = std::chrono::steady_clock::now();
  if (!computation->loop(computation->arguments.data(), missing.data(), missing.size(), computation->literals)) {
    return Ending::kFailed;
  }
  computation->seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  for (GraphColumn* output : computation->outputs) output->NoteComputed(missing);
  return Ending::kDone;
}

void Evaluation::Record(std::size_t room) {
  for (GraphColumn& column : columns) {
    if (column.is_recorded) recorded_bytes_ += column.Record(block_);
  }
  while (recorded_bytes_ > room) {
    StopRecording(*std::ranges::max_element(columns, {}, [](const Column& each) { return each.recorded.Bytes(); }));
  }
}

void Evaluation::StopRecordingCheapColumns() {
  for (GraphColumn& column : columns) {
    if (!column.is_recorded || !column.has_computed) continue;
    const auto bytes = static_cast<double>(column.recorded.Bytes());
    if (column.computation->seconds < column.least_seconds_per_byte * bytes) StopRecording(column);
  }
}

void Evaluation::StopRecording(GraphColumn& column) {
  recorded_bytes_ -= column.recorded.Bytes();
  column.recorded.Clear();
  column.is_recorded = false;
}

}  // namespace hepdeck
