#include <doctest/doctest.h>

#include <filesystem>

#include "journal/layout.hpp"
#include "rig.hpp"

namespace hepdeck::test {
namespace {

void check_heals(Rig& rig, const std::shared_ptr<MemoryOrigin>& origin) {
  const std::uint64_t before = rig.counters->value(Count::kFaults);
  rig.read_all(origin);
  const std::uint64_t after = rig.counters->value(Count::kFaults);
  CHECK(after > before);
  CHECK(rig.read_all(origin) == 0);
  CHECK(rig.counters->value(Count::kFaults) == after);
}

}  // namespace

TEST_CASE("a flipped bit in any byte of a segment is noticed and healed") {
  Rig rig;
  const auto origin = make_origin(400);
  rig.read_all(origin);
  for (std::uint64_t at = 0; at < std::filesystem::file_size(rig.segments().at(0)); ++at) {
    CAPTURE(at);
    flip_bit(rig.segments().at(0), at);
    check_heals(rig, origin);
    REQUIRE(rig.segments().size() == 1);
  }
}

TEST_CASE("a corrupt block costs only that block") {
  Rig rig;
  const auto origin = make_origin(500000);
  rig.read_all(origin);
  flip_bit(rig.segments().at(0), 250000);
  CHECK(rig.read_all(origin) == kBlockSize);
}

TEST_CASE("a torn tail is noticed and healed") {
  const auto origin = make_origin(100000);
  for (const std::uint64_t size : {1U, 20U, 80U, 120U, 50000U, 100000U}) {
    Rig rig;
    rig.read_all(origin);
    std::filesystem::resize_file(rig.segments().at(0), size);
    check_heals(rig, origin);
  }
}

TEST_CASE("a segment of another file is not believed, even under this file's name") {
  Rig rig;
  const auto one = make_origin(5000);
  const auto other = std::make_shared<MemoryOrigin>(one->content);
  other->content[4000] ^= std::byte{1};
  rig.read_all(one, "one");
  std::filesystem::rename(rig.entry("one"), rig.entry("other"));
  CHECK(rig.read_all(other, "other") == 5000);
}

TEST_CASE("a damaged control file is written anew") {
  Rig rig;
  flip_bit(child_path(rig.directory, kControlName), 8);
  const auto origin = make_origin(5000);
  rig.read_all(origin);
  CHECK(rig.read_all(origin) == 0);
  CHECK(read_control(rig.directory).has_value());
}

TEST_CASE("a cache of a newer format is refused and left alone") {
  const Rig rig;
  REQUIRE(ControlUpdate(rig.directory).write({.version = kFormatVersion + 1}));
  CHECK_THROWS_WITH(prepare_journal(rig.directory, {.limit = 1}), doctest::Contains("newer hepdeck"));
  CHECK(rig.open(make_origin(5000)) == nullptr);
  CHECK(names_in(rig.directory).size() == 1);
}

TEST_CASE("random damage under open readers never gives a wrong byte") {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Rig rig;
    const auto origin = make_origin(200000, seed);
    std::vector files{rig.open(origin), rig.open(origin), rig.open(origin)};
    for (int step = 0; step < 60; ++step) {
      auto& file = files[random() % files.size()];
      REQUIRE(reads_right(*file, *origin, random_extents(random, 200000, 6, 30000)));
      const auto segments = rig.segments();
      if (segments.empty()) continue;
      const std::string& victim = segments[random() % segments.size()];
      const std::uint64_t size = std::filesystem::file_size(victim);
      const std::uint64_t action = random() % 12;
      if (action < 4 && size > 0) flip_bit(victim, random() % size);
      if (action == 4) std::filesystem::resize_file(victim, random() % (size + 100));
      if (action == 5) std::filesystem::remove(victim);
      if (action == 6) std::filesystem::remove_all(rig.directory);
      if (action < 9) continue;
      file->close();
      file = rig.open(origin);
    }
    for (const auto& file : files) file->close();
    rig.read_all(origin);
    CHECK(rig.read_all(origin) == 0);
  }
}

}  // namespace hepdeck::test
