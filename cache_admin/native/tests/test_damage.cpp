#include <doctest/doctest.h>

#include <filesystem>

#include "fixture.hpp"
#include "journal/layout.hpp"

namespace hepdeck::test {
namespace {

void check_heals(JournalFixture& fixture, const std::shared_ptr<MemoryOrigin>& origin) {
  const std::uint64_t before = fixture.count(Count::kFaults);
  fixture.read_all(origin);
  const std::uint64_t after = fixture.count(Count::kFaults);
  CHECK(after > before);
  CHECK(fixture.read_all(origin) == 0);
  CHECK(fixture.count(Count::kFaults) == after);
}

}  // namespace

TEST_CASE("a flipped bit in any byte of a segment is noticed and healed") {
  JournalFixture fixture;
  const auto origin = make_origin(400);
  fixture.read_all(origin);
  for (std::uint64_t at = 0; at < std::filesystem::file_size(fixture.segments().at(0)); ++at) {
    CAPTURE(at);
    flip_bit(fixture.segments().at(0), at);
    check_heals(fixture, origin);
    REQUIRE(fixture.segments().size() == 1);
  }
}

TEST_CASE("a corrupt block costs only that block") {
  JournalFixture fixture;
  const auto origin = make_origin(500000);
  fixture.read_all(origin);
  flip_bit(fixture.segments().at(0), 250000);
  CHECK(fixture.read_all(origin) == kBlockSize);
}

TEST_CASE("a torn tail is noticed and healed") {
  const auto origin = make_origin(100000);
  for (const std::uint64_t size : {1U, 20U, 80U, 120U, 50000U, 100000U}) {
    JournalFixture fixture;
    fixture.read_all(origin);
    std::filesystem::resize_file(fixture.segments().at(0), size);
    check_heals(fixture, origin);
  }
}

TEST_CASE("a segment of another file is not believed, even under this file's name") {
  JournalFixture fixture;
  const auto one = make_origin(5000);
  const auto other = std::make_shared<MemoryOrigin>(one->content);
  other->content[4000] ^= std::byte{1};
  fixture.read_all(one, "one");
  std::filesystem::rename(fixture.entry("one"), fixture.entry("other"));
  CHECK(fixture.read_all(other, "other") == 5000);
}

TEST_CASE("a damaged control file is written anew") {
  JournalFixture fixture;
  flip_bit(child_path(fixture.directory, kControlName), 8);
  const auto origin = make_origin(5000);
  fixture.read_all(origin);
  CHECK(fixture.read_all(origin) == 0);
  CHECK(read_control(fixture.directory).has_value());
}

TEST_CASE("a cache of a newer format is refused and left alone") {
  const JournalFixture fixture;
  REQUIRE(ControlUpdate(fixture.directory).write({.version = kFormatVersion + 1}));
  CHECK_THROWS_WITH(prepare_journal(fixture.directory, {.limit = 1}), doctest::Contains("newer hepdeck"));
  const auto origin = make_origin(5000);
  CHECK(reads_correctly(*fixture.open(origin), *origin, {{0, 5000}}));
  CHECK(names_in(fixture.directory).size() == 1);
}

TEST_CASE("random damage under open readers never gives a wrong byte") {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    JournalFixture fixture;
    const auto origin = make_origin(200000, seed);
    std::vector files{fixture.open(origin), fixture.open(origin), fixture.open(origin)};
    for (int step = 0; step < 60; ++step) {
      auto& file = files[random() % files.size()];
      REQUIRE(reads_correctly(*file, *origin, random_extents(random, 200000, 6, 30000)));
      const auto segments = fixture.segments();
      if (segments.empty()) continue;
      const std::string& victim = segments[random() % segments.size()];
      const std::uint64_t size = std::filesystem::file_size(victim);
      const std::uint64_t action = random() % 12;
      if (action < 4 && size > 0) flip_bit(victim, random() % size);
      if (action == 4) std::filesystem::resize_file(victim, random() % (size + 100));
      if (action == 5) std::filesystem::remove(victim);
      if (action == 6) std::filesystem::remove_all(fixture.directory);
      if (action < 9) continue;
      file->close();
      file = fixture.open(origin);
    }
    for (const auto& file : files) file->close();
    fixture.read_all(origin);
    CHECK(fixture.read_all(origin) == 0);
  }
}

}  // namespace hepdeck::test
