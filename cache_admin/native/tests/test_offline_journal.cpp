#include <doctest/doctest.h>

#include "fixture.hpp"
#include "journal/inspection.hpp"

namespace hepdeck::test {
namespace {

std::shared_ptr<CachedFile> open_offline(const JournalFixture& fixture, const std::shared_ptr<MemoryOrigin>& origin) {
  Journal journal(fixture.directory, fixture.counters);
  const auto known = journal.last_known("a");
  return known ? CachedFile::open(origin, &journal, fixture.counters, *known, {}) : nullptr;
}

}  // namespace

TEST_CASE("offline, the state that the origin vouched for last is read, and no segment is touched") {
  JournalFixture fixture;
  const auto old = make_origin(50'000, 1);
  const auto replaced = make_origin(50'000, 2);
  const auto late_reader = fixture.open(old, "a", {.address = {}, .modified = 9, .head = {}});
  // The new state has an earlier time, as after a restore, and the old state's segment is written after the new one's.
  fixture.read_all(replaced, "a", {.address = {}, .modified = 5, .head = {}});
  REQUIRE(reads_correctly(*late_reader, *old, {{0, 50'000}}));
  late_reader->close();
  const auto before = fixture.segments();
  REQUIRE(before.size() == 2);

  replaced->failing = true;
  const auto file = open_offline(fixture, replaced);
  REQUIRE(file != nullptr);
  CHECK(reads_correctly(*file, *replaced, {{0, 50'000}}));
  file->close();
  CHECK(fixture.segments() == before);
}

TEST_CASE("offline, what an origin that is back gives is not stored") {
  const JournalFixture fixture;
  const auto origin = make_origin(50'000);
  REQUIRE(reads_correctly(*fixture.open(origin), *origin, {{0, 1000}}));
  const auto file = open_offline(fixture, origin);
  REQUIRE(file != nullptr);
  CHECK(reads_correctly(*file, *origin, {{0, 50'000}}));
  file->close();
  CHECK(cached_extents(fixture.entry()) == Extents{{0, 1000}});
}

TEST_CASE("offline, a file of which nothing is cached is not known") {
  JournalFixture fixture;
  fixture.read_all(make_origin(1000), "b");
  CHECK(open_offline(fixture, make_origin(1000)) == nullptr);
}

}  // namespace hepdeck::test
