#include <doctest/doctest.h>

#include "journal/inspection.hpp"
#include "rig.hpp"

namespace hepdeck::test {
namespace {

std::shared_ptr<CachedFile> open_offline(const Rig& rig, const std::shared_ptr<MemoryOrigin>& origin) {
  Journal journal(rig.directory, rig.counters);
  return CachedFile::open_unchecked(origin, journal, rig.counters, "a");
}

}  // namespace

TEST_CASE("offline, the state that the origin vouched for last is read, and no segment is touched") {
  Rig rig;
  const auto old = make_origin(50'000, 1);
  const auto replaced = make_origin(50'000, 2);
  const auto late_reader = rig.open(old, "a", {.address = {}, .modified = 9, .head = {}});
  // It has an earlier time, as after a restore, and the old state's segment is written after this one's.
  rig.read_all(replaced, "a", {.address = {}, .modified = 5, .head = {}});
  REQUIRE(reads_right(*late_reader, *old, {{0, 50'000}}));
  late_reader->close();
  const auto before = rig.segments();
  REQUIRE(before.size() == 2);

  replaced->failing = true;
  const auto file = open_offline(rig, replaced);
  REQUIRE(file != nullptr);
  CHECK(reads_right(*file, *replaced, {{0, 50'000}}));
  file->close();
  CHECK(rig.segments() == before);
}

TEST_CASE("offline, what an origin that is back gives is not stored") {
  const Rig rig;
  const auto origin = make_origin(50'000);
  REQUIRE(reads_right(*rig.open(origin), *origin, {{0, 1000}}));
  const auto file = open_offline(rig, origin);
  REQUIRE(file != nullptr);
  CHECK(reads_right(*file, *origin, {{0, 50'000}}));
  file->close();
  CHECK(cached_extents(rig.entry()) == Extents{{0, 1000}});
}

TEST_CASE("offline, a file of which nothing is cached is not known") {
  Rig rig;
  rig.read_all(make_origin(1000), "b");
  CHECK(open_offline(rig, make_origin(1000)) == nullptr);
}

}  // namespace hepdeck::test
