#include <doctest/doctest.h>

#include <thread>

#include "journal/inspection.hpp"
#include "journal/notes.hpp"
#include "rig.hpp"

namespace hepdeck::test {

TEST_CASE("each open that is given cached bytes is one hit, and hits take no room") {
  Rig rig;
  const auto origin = make_origin(5000);
  rig.read_all(origin);
  const std::uint64_t before = rig.disk_use();
  for (int i = 0; i < 300; ++i) {
    const auto file = rig.open(origin);
    REQUIRE(reads_right(*file, *origin, {{0, 10}}));
    REQUIRE(reads_right(*file, *origin, {{10, 20}}));
  }
  rig.open(origin)->close();
  CHECK(report_on(rig.entry()).value_or(EntryReport{}).hits == 300);
  CHECK(names_in(rig.entry()).size() == 2);
  CHECK(rig.disk_use() == before);
}

TEST_CASE("no hit is lost when readers meet, and their notes become one") {
  const Rig rig;
  REQUIRE(make_directories(rig.entry()));
  {
    std::vector<std::jthread> readers(8);
    for (std::jthread& reader : readers) {
      reader = std::jthread([&] {
        for (int i = 0; i < 200; ++i) note_hit(rig.entry(), {});
      });
    }
  }
  note_hit(rig.entry(), {});
  CHECK(names_in(rig.entry()).size() == 1);
  CHECK(count_hits(names_in(rig.entry())) == 1601);
}

}  // namespace hepdeck::test
