// Lists, verifies, reads, fills, merges and evicts a cache that the input has written. Run it through run.sh.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "journal/eviction.hpp"
#include "journal/inspection.hpp"
#include "journal/journal.hpp"
#include "journal/layout.hpp"
#include "journal/pins.hpp"
#include "script.hpp"

namespace hepdeck::fuzz {
namespace {

void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "Broken promise: %s\n", promise);
  std::abort();
}

/// Reads `extent`, and returns how many of its bytes the entry had. With `filling`, the rest is added to the entry.
std::uint64_t read_and_check(Entry& entry, const Identity& identity, Extent extent, bool filling) {
  Bytes bytes(extent.size());
  Pieces missing = entry.read({{.start = extent.start, .data = bytes}});
  std::ranges::sort(missing, {}, &Piece::start);
  const Bytes truth = true_bytes(identity, extent.start, extent.size());
  for (const Piece& piece : missing) {
    std::ranges::copy(ByteView(truth).subspan(piece.start - extent.start, piece.data.size()), piece.data.begin());
  }
  require(bytes.empty() || std::memcmp(bytes.data(), truth.data(), bytes.size()) == 0, "no wrong byte");
  if (filling) entry.add(missing);
  return bytes.size() - total_size(missing);
}

void inspect(const std::string& path) {
  const auto report = report_on(path);
  std::uint64_t total = 0;
  std::uint64_t previous = 0;
  for (const Extent& extent : cached_extents(path)) {
    require(extent.start < extent.stop && (total == 0 || extent.start > previous), "ranges ascend, with gaps");
    total += extent.size();
    previous = extent.stop;
  }
  require(total == (report ? report->bytes_cached : 0), "the ranges add up to the bytes listed");
  require(!report || previous <= report->size.value_or(0), "the ranges lie within the file");
  const Damage damage = find_damage(path);
  require(damage.corrupt + damage.torn <= damage.checked, "no more is damaged than was checked");
}

/// Opens the entry, reads `extents` and closes it. Returns how many bytes were cached.
std::uint64_t visit(Journal& journal, const Identity& identity, const std::vector<Extent>& extents, bool filling) {
  const auto entry = journal.open(identity);
  if (!entry) return 0;
  std::uint64_t found = 0;
  for (const Extent& extent : extents) {
    if (extent.stop <= identity.size) found += read_and_check(*entry, identity, extent, filling);
  }
  entry->close();
  return found;
}

void run(const std::string& directory, Script script) {
  const Identity identity = write_cache(directory, script);
  const std::string name = entry_name(identity.address);
  const std::string path = child_path(directory, name);
  require(entries_by_use(directory) == std::vector{name}, "the entry is listed");
  inspect(path);

  Journal journal(directory, std::make_shared<Counters>());
  std::vector<Extent> extents = cached_extents(path);
  if (const auto known = journal.last_known(identity.address)) {
    const auto before = std::ranges::count_if(names_in(path), is_segment_name);
    visit(journal, *known, extents, true);
    require(std::ranges::count_if(names_in(path), is_segment_name) == before, "offline use changes no segment");
  }
  // A visit that reads nothing leaves the merge to find the damage.
  if (script.rarely()) visit(journal, identity, {}, false);
  const std::uint64_t found = visit(journal, identity, extents, false);
  require(visit(journal, identity, extents, false) == found, "a merge loses no sound byte");

  const std::uint64_t start = script.number() % std::max<std::uint64_t>(identity.size, 1);
  extents.push_back({.start = start, .stop = start + std::min(identity.size - start, script.number() % 20'000)});
  visit(journal, identity, extents, true);
  visit(journal, identity, extents, false);
  inspect(path);

  Quota(directory, kDefaultLimit).set_watermarks({});
  evict(directory, name);
  require(measure_cache(directory).entries.empty(), "an entry can always be evicted");
}

}  // namespace
}  // namespace hepdeck::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string directory = std::filesystem::temp_directory_path() / "fuzzed-cache";
  std::filesystem::remove_all(directory);
  hepdeck::fuzz::run(directory, hepdeck::fuzz::Script(std::as_bytes(std::span(data, size))));
  return 0;
}
