#include <doctest/doctest.h>

#include <algorithm>
#include <thread>

#include "rig.hpp"

namespace hepdeck::test {

TEST_CASE("only the missing bytes are fetched") {
  const Rig rig;
  const auto origin = make_origin(10000);
  const auto file = rig.open(origin);
  CHECK(reads_right(*file, *origin, {{1000, 2000}, {3000, 4000}}));
  CHECK(reads_right(*file, *origin, {{100, 3500}, {3900, 4100}}));
  CHECK(origin->asked == Extents{{300, 1000}, {2000, 3000}, {4000, 4100}});
  CHECK(rig.counters->value(Count::kFromCache) == 1600);
  CHECK(rig.counters->value(Count::kFromOrigin) == 4000);
  CHECK(rig.counters->value(Count::kChecked) == 300);
}

TEST_CASE("ranges that overlap or touch are fetched as one") {
  const Rig rig;
  const auto origin = make_origin(10000);
  CHECK(reads_right(*rig.open(origin), *origin, {{5000, 6000}, {900, 1000}, {500, 900}, {500, 900}, {600, 700}}));
  CHECK(origin->asked == Extents{{500, 1000}, {5000, 6000}});
}

TEST_CASE("a reader that gives every range the same scratch memory does not spoil the cache") {
  Rig rig;
  const auto origin = make_origin(10000);
  Bytes scratch(1000);
  rig.open(origin)->read({{1000, scratch}, {5000, scratch}}, {}, [](const Outcome&) {});
  CHECK(rig.read_all(origin) == 8000);
}

TEST_CASE("a failed fetch is neither stored nor counted") {
  Rig rig;
  const auto origin = make_origin(10000);
  const auto file = rig.open(origin);
  origin->failing = true;
  CHECK_FALSE(reads_right(*file, *origin, {{0, 10000}}));
  CHECK(rig.counters->value(Count::kFromOrigin) == 0);
  CHECK(rig.open(origin) == nullptr);
  origin->failing = false;
  CHECK(rig.read_all(origin) == 10000);
}

TEST_CASE("any sign of change at the origin empties the entry") {
  Rig rig;
  const auto origin = make_origin(5000);
  Identity identity;
  rig.read_all(origin);
  SUBCASE("modification time") { identity.modified = 1; }
  SUBCASE("inode or change time") { identity.stamp = 1; }
  SUBCASE("first bytes") { origin->content[299] ^= std::byte{1}; }
  SUBCASE("size") { origin->content.pop_back(); }
  origin->content[4000] ^= std::byte{1};
  CHECK(rig.read_all(origin, "a", identity) == origin->content.size());
  CHECK(rig.segments().size() == 1);
}

TEST_CASE("a replica on another server is a hit") {
  Rig rig;
  const auto origin = make_origin(5000);
  rig.read_all(origin);
  Identity replica;
  replica.server = replica.stamp = 1;
  CHECK(rig.read_all(origin, "a", replica) == 0);
}

TEST_CASE("readers of an old and a new state of a file do not mix their bytes") {
  const Rig rig;
  const auto before = make_origin(50000, 1);
  const auto after = make_origin(50000, 2);
  const auto old_file = rig.open(before);
  const auto new_file = rig.open(after);
  for (std::uint64_t stop = 10000; stop <= 50000; stop += 10000) {
    CHECK(reads_right(*old_file, *before, {{0, stop}}));
    CHECK(reads_right(*new_file, *after, {{0, stop}}));
  }
}

TEST_CASE("readers that come and go get the right bytes, fetch none twice, and leave little overhead") {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Rig rig;
    const std::uint64_t size = 1 + (random() % 400000);
    const auto origin = make_origin(size, seed);
    std::vector<char> seen(size);
    std::vector<std::shared_ptr<CachedFile>> files(4);
    for (auto& file : files) file = rig.open(origin);
    std::uint64_t delivered = 0;
    std::uint64_t unseen = 0;
    for (int step = 0; step < 60; ++step) {
      auto& file = files[random() % files.size()];
      const Extents extents = random_extents(random, size, 12, seed % 2 == 0 ? 300 : 40000);
      REQUIRE(reads_right(*file, *origin, extents));
      for (const Extent& extent : extents) {
        delivered += extent.size();
        unseen +=
            static_cast<std::uint64_t>(std::ranges::count(std::span(seen).subspan(extent.start, extent.size()), 0));
      }
      for (const Extent& extent : extents) std::ranges::fill(std::span(seen).subspan(extent.start, extent.size()), 1);
      if (random() % 3 != 0) continue;
      file->close();
      file = rig.open(origin);
    }
    for (const auto& file : files) file->close();
    const auto distinct = static_cast<std::uint64_t>(std::ranges::count(seen, 1));
    CHECK(rig.counters->value(Count::kFromOrigin) == unseen);
    CHECK(rig.counters->value(Count::kFromCache) == delivered - unseen);
    CHECK(rig.counters->value(Count::kFaults) == 0);
    CHECK(rig.disk_use() <= distinct + (distinct / 50) + 16000);
  }
}

TEST_CASE("writers that race store everything, and their duplicates are merged away") {
  constexpr std::uint64_t kSize = 3'000'000;
  for (int round = 0; round < 8; ++round) {
    Rig rig;
    const Bytes content = random_bytes(kSize, 1);
    std::atomic<int> wrong = 0;
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        const auto origin = std::make_shared<MemoryOrigin>(content);
        const auto file = rig.open(origin);
        for (std::uint64_t at = 0; at < kSize; at += 500'000) {
          if (!reads_right(*file, *origin, {{at, at + 500'000}})) ++wrong;
        }
        file->close();
      });
    }
    threads.clear();
    CHECK(wrong == 0);
    CHECK(rig.disk_use() <= kSize + (kSize / 50) + 16000);
    CHECK(rig.read_all(std::make_shared<MemoryOrigin>(content)) == 0);
    CHECK(rig.counters->value(Count::kFaults) == 0);
  }
}

TEST_CASE("many small additions to a large entry do not pile up segments") {
  Rig rig;
  const auto origin = make_origin(20'000'000);
  const auto first = rig.open(origin);
  CHECK(reads_right(*first, *origin, {{1'000'000, 20'000'000}}));
  first->close();
  for (std::uint64_t at = 0; at < 1'000'000; at += 20'000) {
    const auto file = rig.open(origin);
    CHECK(reads_right(*file, *origin, {{at, at + 20'000}}));
    file->close();
    CHECK(rig.segments().size() <= 16);
  }
  CHECK(rig.read_all(origin) == 0);
}

}  // namespace hepdeck::test
