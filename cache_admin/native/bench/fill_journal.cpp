// `fill_journal DIRECTORY COUNT` makes a journal of many files for benchmarks/parts/listing.py, as readers would.
#include <iostream>

#include "journal/journal.hpp"
#include "journal/setup.hpp"

namespace {

// Caches a few scattered ranges of one file, and then opens it again for a hit.
void fill(hepdeck::Journal& journal, std::uint64_t number) {
  const hepdeck::Identity identity{
      .address = "root://origin.example:1094//store/mc/TTToSemiLeptonic/NANOAODSIM/" + std::to_string(number) + ".root",
      .size = 2'000'000'000,
      .head = {}};
  hepdeck::Bytes bytes(100);
  hepdeck::Pieces pieces;
  for (std::uint64_t i = 0; i < 30; ++i) pieces.push_back({.start = i * 50'000'000, .data = bytes});
  for (int open = 0; open < 2; ++open) {
    const auto entry = journal.open(identity);
    if (!entry) throw std::runtime_error("The cache cannot be used.");
    if (const hepdeck::Pieces missing = entry->read(pieces); !missing.empty()) entry->add(missing);
    entry->close();
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error("Usage: fill_journal DIRECTORY COUNT");
  hepdeck::prepare_journal(arguments[1], {});
  hepdeck::Journal journal(arguments[1], std::make_shared<hepdeck::Counters>());
  for (std::uint64_t number = std::stoull(arguments[2]); number > 0; --number) fill(journal, number);
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
