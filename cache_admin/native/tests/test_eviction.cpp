#include <doctest/doctest.h>

#include <algorithm>

#include "fixture.hpp"
#include "journal/eviction.hpp"
#include "journal/layout.hpp"
#include "journal/pins.hpp"

namespace hepdeck::test {

TEST_CASE("the oldest entries that are not pinned go first, and no more than needed") {
  const auto victims = choose_victims(
      {{"new", 10, 4, false}, {"pinned", 10, 1, true}, {"older", 10, 2, false}, {"old", 10, 3, false}}, 15);
  REQUIRE(victims.size() == 2);
  CHECK(victims[0].name == "older");
  CHECK(victims[1].name == "old");
}

TEST_CASE("the limit holds after every file") {
  JournalFixture fixture(1'000'000);
  Random random(1);
  for (std::uint64_t i = 0; i < 150; ++i) {
    fixture.read_all(make_origin(1 + (random() % 120'000), i), std::to_string(i));
    REQUIRE(fixture.disk_use() <= 1'000'000);
  }
  CHECK(fixture.disk_use() > 600'000);
  CHECK(fixture.count(Count::kFaults) == 0);
}

TEST_CASE("of a file larger than the limit, the part that fits stays") {
  JournalFixture fixture(500'000);
  const auto origin = make_origin(2'000'000);
  fixture.read_all(origin);
  CHECK(fixture.disk_use() <= 500'000);
  CHECK(fixture.count(Count::kFaults) > 0);
  CHECK(fixture.read_all(origin) < 1'600'000);
}

TEST_CASE("a lower limit evicts at once, and spares pins and unrelated files") {
  JournalFixture fixture;
  for (const char* address : {"pinned", "shared", "plain"}) fixture.read_all(make_origin(100'000), address);
  const std::string unrelated = child_path(fixture.entry("shared"), "thesis.segment");
  REQUIRE(Descriptor(child_path(fixture.entry("pinned"), kPinName), O_WRONLY | O_CREAT));
  REQUIRE(Descriptor(unrelated, O_WRONLY | O_CREAT));
  prepare_journal(fixture.directory, {.limit = 1000});
  CHECK(fixture.segments("pinned").size() == 2);
  CHECK(fixture.segments("shared") == std::vector{unrelated});
  CHECK_FALSE(status_of(fixture.entry("plain")).has_value());
}

TEST_CASE("a cache under its limit is not scanned") {
  JournalFixture fixture;
  REQUIRE(ControlUpdate(fixture.directory).write({.usage = 1'000'000'000}));
  fixture.read_all(make_origin(5000));
  // A scan would have replaced the estimate with the true size.
  CHECK(read_control(fixture.directory).value_or(Control{}).usage > 1'000'000'000);
}

TEST_CASE("an estimate that is too high is corrected, and evicts nothing") {
  JournalFixture fixture(1'000'000);
  prepare_journal(fixture.directory, {.low = 200'000});
  const auto origin = make_origin(500'000);
  fixture.read_all(origin);
  REQUIRE(
      ControlUpdate(fixture.directory).write({.limit = 1'000'000, .usage = 999'999, .chosen_low_watermark = 200'000}));
  fixture.read_all(make_origin(5000), "b");
  CHECK(fixture.read_all(origin) == 0);
  CHECK(read_control(fixture.directory).value_or(Control{}).usage < 600'000);
}

TEST_CASE("a cache that is full of pins is not scanned at every open") {
  JournalFixture fixture(300'000);
  pin(fixture.directory, "a");
  fixture.read_all(make_origin(400'000));
  Control control = read_control(fixture.directory).value_or(Control{});
  // A scan would replace this with the true size.
  control.usage = 300'001;
  REQUIRE(ControlUpdate(fixture.directory).write(control));
  CHECK(fixture.read_all(make_origin(50'000), "b") == 50'000);
  CHECK(read_control(fixture.directory).value_or(Control{}).usage == 300'001);
}

}  // namespace hepdeck::test
