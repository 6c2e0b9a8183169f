#include <doctest/doctest.h>

#include <thread>

#include "fixture.hpp"
#include "journal/hit_notes.hpp"
#include "journal/inspection.hpp"

namespace hepdeck::test {

TEST_CASE("each open that is given cached bytes is one hit, and hits take no room") {
  JournalFixture fixture;
  const auto origin = make_origin(5000);
  fixture.read_all(origin);
  const std::uint64_t before = fixture.disk_use();
  for (int i = 0; i < 300; ++i) {
    const auto file = fixture.open(origin);
    REQUIRE(reads_correctly(*file, *origin, {{0, 10}}));
    REQUIRE(reads_correctly(*file, *origin, {{10, 20}}));
  }
  fixture.open(origin)->close();
  CHECK(report_on(fixture.entry()).value_or(EntryReport{}).hits == 300);
  CHECK(names_in(fixture.entry()).size() == 2);
  CHECK(fixture.disk_use() == before);
}

TEST_CASE("no hit is lost when readers meet, and their notes become one") {
  const JournalFixture fixture;
  REQUIRE(make_directories(fixture.entry()));
  {
    std::vector<std::jthread> readers(8);
    for (std::jthread& reader : readers) {
      reader = std::jthread([&] {
        for (int i = 0; i < 200; ++i) record_hit(fixture.entry(), {});
      });
    }
  }
  record_hit(fixture.entry(), {});
  CHECK(names_in(fixture.entry()).size() == 1);
  CHECK(count_hits(names_in(fixture.entry())) == 1601);
}

}  // namespace hepdeck::test
