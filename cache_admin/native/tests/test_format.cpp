#include <doctest/doctest.h>

#include "fixture.hpp"

namespace hepdeck::test {

TEST_CASE("a data table has the bytes that the specification gives") {
  const Bytes payload(3);
  Bytes expected;
  put_fixed(expected, hash64(payload));
  for (const unsigned byte : {0x05U, 0x01U, 0xa6U, 0x02U, 0x02U}) put_fixed(expected, byte, 1);
  CHECK(encode_data_table({{5, 6}, {300, 302}}, payload) == expected);
}

TEST_CASE("the hash is XXH3") { CHECK(hash64({}) == 0x2d06800538d394c2); }

TEST_CASE("an identity survives encoding") {
  const Identity identity{
      .address = "root://h:1//a", .size = 1, .modified = 2, .head = {3, 4}, .server = 5, .stamp = 6};
  const Identity decoded = decode_identity(encode_identity(identity)).value_or(Identity{});
  CHECK(decoded.same_content(identity));
  CHECK(decoded.server == 5);
  CHECK(decoded.stamp == 6);
}

TEST_CASE("a table that reaches past the file or does not match its payload is refused") {
  const Bytes table = encode_data_table({{90, 100}}, Bytes(10));
  CHECK(decode_data_table(table, 10, 100).has_value());
  CHECK_FALSE(decode_data_table(table, 10, 99).has_value());
  CHECK_FALSE(decode_data_table(table, 11, 100).has_value());
}

TEST_CASE("whatever is decoded from noise lies within the file") {
  int accepted = 0;
  for (std::uint64_t seed = 0; seed < 20000; ++seed) {
    const Bytes noise = random_bytes(seed % 24, seed);
    CHECK_FALSE(decode_identity(noise).has_value());
    const std::uint64_t payload = 1 + (seed % 127);
    if (const auto table = decode_data_table(noise, payload, 200)) {
      ++accepted;
      CHECK(table->extents.back().stop <= 200);
    }
  }
  CHECK(accepted > 0);
}

}  // namespace hepdeck::test
