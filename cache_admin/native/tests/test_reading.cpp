#include <doctest/doctest.h>

#include <algorithm>
#include <thread>

#include "fixture.hpp"

namespace hepdeck::test {

TEST_CASE("only the missing bytes are fetched") {
  const JournalFixture fixture;
  const auto origin = make_origin(10000);
  const auto file = fixture.open(origin);
  CHECK(reads_correctly(*file, *origin, {{2000, 3000}, {4000, 5000}}));
  CHECK(reads_correctly(*file, *origin, {{1100, 4500}, {4900, 5100}}));
  CHECK(origin->asked == Extents{{1100, 2000}, {3000, 4000}, {5000, 5100}});
  CHECK(fixture.count(Count::kFromCache) == 1600);
  CHECK(fixture.count(Count::kFromOrigin) == 4000);
}

TEST_CASE("ranges that overlap or touch are fetched as one") {
  const JournalFixture fixture;
  const auto origin = make_origin(10000);
  CHECK(reads_correctly(*fixture.open(origin), *origin,
                        {{5000, 6000}, {2900, 3000}, {2500, 2900}, {2500, 2900}, {2600, 2700}}));
  CHECK(origin->asked == Extents{{2500, 3000}, {5000, 6000}});
}

TEST_CASE("a reader that gives every range the same scratch memory does not spoil the cache") {
  JournalFixture fixture;
  const auto origin = make_origin(10000);
  Bytes scratch(1000);
  fixture.open(origin)->read({{1000, scratch}, {5000, scratch}}, {}, [](const Outcome&) {});
  CHECK(fixture.read_all(origin) == 8000);
}

TEST_CASE("a failed fetch is neither stored nor counted") {
  JournalFixture fixture;
  const auto origin = make_origin(10000);
  const auto file = fixture.open(origin);
  origin->failing = true;
  CHECK_FALSE(reads_correctly(*file, *origin, {{0, 10000}}));
  CHECK(fixture.count(Count::kFromOrigin) == 0);
  origin->failing = false;
  CHECK(fixture.read_all(origin) == 10000);
}

TEST_CASE("any sign of change at the origin empties the entry") {
  JournalFixture fixture;
  const auto origin = make_origin(5000);
  Identity identity;
  fixture.read_all(origin);
  SUBCASE("modification time") { identity.modified = 1; }
  SUBCASE("inode or change time") { identity.stamp = 1; }
  SUBCASE("first bytes") { origin->content[299] ^= std::byte{1}; }
  SUBCASE("size") { origin->content.pop_back(); }
  origin->content[4000] ^= std::byte{1};
  CHECK(fixture.read_all(origin, "a", identity) == origin->content.size());
  CHECK(fixture.segments().size() == 1);
}

TEST_CASE("a replica on another server is a hit") {
  JournalFixture fixture;
  const auto origin = make_origin(5000);
  fixture.read_all(origin);
  Identity replica;
  replica.server = replica.stamp = 1;
  CHECK(fixture.read_all(origin, "a", replica) == 0);
}

TEST_CASE("readers of an old and a new state of a file do not mix their bytes") {
  const JournalFixture fixture;
  const auto before = make_origin(50000, 1);
  const auto after = make_origin(50000, 2);
  const auto old_file = fixture.open(before);
  const auto new_file = fixture.open(after);
  for (std::uint64_t stop = 10000; stop <= 50000; stop += 10000) {
    CHECK(reads_correctly(*old_file, *before, {{0, stop}}));
    CHECK(reads_correctly(*new_file, *after, {{0, stop}}));
  }
}

TEST_CASE("readers that come and go get the right bytes, fetch none twice, and leave little overhead") {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const JournalFixture fixture;
    const std::uint64_t size = 1 + (random() % 400000);
    const auto origin = make_origin(size, seed);
    std::vector<char> seen(size);
    std::vector<std::shared_ptr<CachedFile>> files(4);
    for (auto& file : files) file = fixture.open(origin);
    std::uint64_t delivered = 0;
    std::uint64_t unseen = 0;
    for (int step = 0; step < 60; ++step) {
      auto& file = files[random() % files.size()];
      const Extents extents = random_extents(random, size, 12, seed % 2 == 0 ? 300 : 40000);
      REQUIRE(reads_correctly(*file, *origin, extents));
      for (const Extent& extent : extents) {
        delivered += extent.size();
        unseen +=
            static_cast<std::uint64_t>(std::ranges::count(std::span(seen).subspan(extent.start, extent.size()), 0));
      }
      for (const Extent& extent : extents) std::ranges::fill(std::span(seen).subspan(extent.start, extent.size()), 1);
      if (random() % 3 != 0) continue;
      file->close();
      file = fixture.open(origin);
    }
    for (const auto& file : files) file->close();
    const auto distinct = static_cast<std::uint64_t>(std::ranges::count(seen, 1));
    CHECK(fixture.count(Count::kFromOrigin) == unseen);
    CHECK(fixture.count(Count::kFromCache) == delivered - unseen);
    CHECK(fixture.count(Count::kFaults) == 0);
    CHECK(fixture.disk_use() <= distinct + (distinct / 50) + 16000);
  }
}

TEST_CASE("writers that race store everything, and their duplicates are merged away") {
  constexpr std::uint64_t kSize = 3'000'000;
  for (int round = 0; round < 8; ++round) {
    JournalFixture fixture;
    const Bytes content = random_bytes(kSize, 1);
    std::atomic<int> wrong = 0;
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        const auto origin = std::make_shared<MemoryOrigin>(content);
        const auto file = fixture.open(origin);
        for (std::uint64_t at = 0; at < kSize; at += 500'000) {
          if (!reads_correctly(*file, *origin, {{at, at + 500'000}})) ++wrong;
        }
        file->close();
      });
    }
    threads.clear();
    CHECK(wrong == 0);
    CHECK(fixture.disk_use() <= kSize + (kSize / 50) + 16000);
    CHECK(fixture.read_all(std::make_shared<MemoryOrigin>(content)) == 0);
    CHECK(fixture.count(Count::kFaults) == 0);
  }
}

TEST_CASE("many small additions to a large entry do not pile up segments") {
  JournalFixture fixture;
  const auto origin = make_origin(20'000'000);
  const auto first = fixture.open(origin);
  CHECK(reads_correctly(*first, *origin, {{1'000'000, 20'000'000}}));
  first->close();
  for (std::uint64_t at = 0; at < 1'000'000; at += 20'000) {
    const auto file = fixture.open(origin);
    CHECK(reads_correctly(*file, *origin, {{at, at + 20'000}}));
    file->close();
    CHECK(fixture.segments().size() <= 16);
  }
  CHECK(fixture.read_all(origin) == 0);
}

}  // namespace hepdeck::test
