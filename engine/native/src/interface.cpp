// The C functions that hepdeck_engine.runner calls. Columns, computations and selections are numbered from 0, in
// the order in which they are added. Python keeps alive whatever it passes by its address.

#include <exception>

#include "arrays.hpp"
#include "evaluation.hpp"

#define HEPDECK_EXPORT extern "C" __attribute__((visibility("default")))

namespace hepdeck {
namespace {

std::vector<GraphColumn*> ColumnsAt(Evaluation& evaluation, const std::size_t* numbers, std::size_t count) {
  std::vector<GraphColumn*> found;
  for (const std::size_t number : std::span(numbers, count)) found.push_back(&evaluation.columns[number]);
  return found;
}

}  // namespace

HEPDECK_EXPORT ColumnBuffers* hepdeck_new_buffers(std::size_t count) { return new OwnedBuffers[count]; }

HEPDECK_EXPORT void hepdeck_free_buffers(OwnedBuffers* buffers) { delete[] buffers; }

HEPDECK_EXPORT bool hepdeck_take(const Array* from, std::size_t width, const std::uint64_t* chosen, std::size_t words,
                                 ColumnBuffers* into) {
  return Take(*from, width, chosen, words, *into);
}

HEPDECK_EXPORT Evaluation* hepdeck_new_evaluation() { return new Evaluation; }

HEPDECK_EXPORT void hepdeck_free_evaluation(Evaluation* evaluation) { delete evaluation; }

HEPDECK_EXPORT void hepdeck_add_column(Evaluation* evaluation, char kind, std::size_t width, bool is_list,
                                       const Array* given, bool is_computed, bool is_recorded,
                                       double least_seconds_per_byte) {
  const auto array = given != nullptr ? std::optional(*given) : std::nullopt;
  GraphColumn& added = evaluation->columns.emplace_back(ColumnType{kind, width, is_list}, array, is_computed);
  added.is_recorded = is_recorded;
  added.least_seconds_per_byte = least_seconds_per_byte;
}

HEPDECK_EXPORT void hepdeck_add_computation(Evaluation* evaluation, ExpressionLoop loop, const std::byte* literals,
                                            const std::size_t* columns, std::size_t inputs, std::size_t outputs) {
  Computation& added = evaluation->computations.emplace_back(Computation{
      loop, literals, ColumnsAt(*evaluation, columns, inputs), ColumnsAt(*evaluation, columns + inputs, outputs), {}});
  for (GraphColumn* input : added.inputs) added.arguments.push_back(&input->values);
  for (GraphColumn* output : added.outputs) {
    added.arguments.push_back(&output->values);
    output->computation = &added;
  }
}

/// The first selection is that of all entries, and its `parent` and `passes` are ignored.
HEPDECK_EXPORT void hepdeck_add_selection(Evaluation* evaluation, std::size_t parent, std::size_t passes,
                                          std::uint64_t* bits) {
  auto& selections = evaluation->selections;
  selections.push_back(selections.empty() ? Selection{nullptr, nullptr, bits}
                                          : Selection{&selections[parent], &evaluation->columns[passes], bits});
}

/// Adds every variation of an action. Each has a row in `places`, with its selection and then its columns.
HEPDECK_EXPORT void hepdeck_add_action(Evaluation* evaluation, const ActionModel* model, std::size_t variations,
                                       const std::size_t* places, std::size_t columns, double* rows,
                                       std::size_t row_size, double* squares, std::size_t cells) {
  std::vector<Action> added;
  for (std::size_t index = 0; index < variations; ++index) {
    const std::size_t* own = places + (index * (columns + 1));
    Action& action = added.emplace_back();
    action.model = model;
    action.selection = &evaluation->selections[own[0]];
    action.columns = ColumnsAt(*evaluation, own + 1, columns);
    action.row = rows + (index * row_size);
    action.squares = squares != nullptr ? squares + (index * cells) : nullptr;
  }
  evaluation->AddVariations(std::move(added));
}

HEPDECK_EXPORT int hepdeck_run(Evaluation* evaluation, std::size_t entries, std::size_t recording_room) {
  try {
    return static_cast<int>(evaluation->Run(entries, recording_room));
  } catch (const std::exception&) {
    return static_cast<int>(Ending::kFailed);
  }
}

HEPDECK_EXPORT std::uint64_t hepdeck_selected(const Evaluation* evaluation, std::size_t selection) {
  return evaluation->selections[selection].count;
}

HEPDECK_EXPORT double hepdeck_seconds(const Evaluation* evaluation, std::size_t computation) {
  return evaluation->computations[computation].seconds;
}

/// Returns null unless the column has been recorded to the end, and has values that were not given.
HEPDECK_EXPORT const ColumnBuffers* hepdeck_recorded(const Evaluation* evaluation, std::size_t column) {
  const Column& found = evaluation->columns[column];
  return found.is_recorded && found.has_computed ? &found.recorded : nullptr;
}

}  // namespace hepdeck
