#include <doctest/doctest.h>

#include "fixture.hpp"
#include "read/read_ahead.hpp"

namespace hepdeck::test {
namespace {

constexpr std::uint64_t kAheadSize = 20000;

// Step n has column 0 at n * 1000, and column 1 at 500 past that.
void announce_two_columns() {
  std::vector<Basket> baskets;
  for (std::uint64_t at = 1000; at < kAheadSize; at += 500) {
    baskets.push_back({.start = at, .size = 100, .column = at / 500 % 2, .step = at / 1000});
  }
  ReadAhead::announce(kAheadSize, baskets);
}

}  // namespace

TEST_CASE("only a column that missed is read ahead, and its bytes count once") {
  const JournalFixture fixture;
  const auto origin = make_origin(kAheadSize);
  CHECK(reads_correctly(*fixture.open(origin), *origin, {{1000, 1100}}));
  {
    const auto file = fixture.open(origin);
    announce_two_columns();
    CHECK(reads_correctly(*file, *origin, {{1000, 1100}, {1500, 1600}}));
    CHECK(origin->asked == Extents{{9500, 9600}});
    origin->failing = true;
    CHECK(reads_correctly(*file, *origin, {{2500, 2600}}));
  }
  CHECK(fixture.count(Count::kFromOrigin) == 300);
  CHECK(fixture.count(Count::kFromCache) == 100);
  CHECK(fixture.count(Count::kUnused) == 700);
}

TEST_CASE("a failed read ahead fails its reader once, and stores nothing") {
  const JournalFixture fixture;
  const auto origin = make_origin(kAheadSize);
  const auto file = fixture.open(origin);
  announce_two_columns();
  origin->failing = true;
  CHECK_FALSE(reads_correctly(*file, *origin, {{2000, 2100}}));
  origin->failing = false;
  CHECK_FALSE(reads_correctly(*file, *origin, {{3000, 3100}}));
  CHECK(reads_correctly(*file, *origin, {{3000, 3100}}));
}

TEST_CASE("no announcement changes a byte") {
  Random random(7);
  for (int round = 0; round < 30; ++round) {
    const JournalFixture fixture;
    const auto origin = make_origin(kAheadSize);
    const auto file = fixture.open(origin);
    std::vector<Basket> baskets(300);
    for (Basket& basket : baskets) {
      basket = {.start = random() % 21000, .size = random() % 150, .column = random() % 3, .step = random() % 20};
    }
    ReadAhead::announce(kAheadSize, baskets);
    for (int read = 0; read < 20; ++read) {
      REQUIRE(reads_correctly(*file, *origin, random_extents(random, kAheadSize, 4, 600)));
    }
  }
}

}  // namespace hepdeck::test
