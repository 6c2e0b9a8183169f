#include <doctest/doctest.h>

#include "read/address.hpp"

using hepdeck::address_of;

TEST_CASE("spellings of one file have one address") {
  for (const char* url : {"root://host//a.root", "roots://HOST:1094//a.root", "xroot://me:pw@host//a.root",
                          "root://host//a.root?authz=Bearer%20x&xrd.wantprot=ztn", "root://host//a.root?",
                          "root://host//a.root?X-Amz-Signature=1&xrdcl.requuid=2?authz=3"}) {
    CHECK(address_of(url) == "root://host:1094//a.root");
  }
  CHECK(address_of("root://[::1]//a") == "root://[::1]:1094//a");
}

TEST_CASE("host, port, path and content parameters tell files apart") {
  for (const char* url : {"root://other//a", "root://host:1095//a", "root://host//A", "root://host//a?version=2",
                          "root://host//a?xrdcl.unzip=b", "root://host/a"}) {
    CHECK(address_of(url) != address_of("root://host//a"));
  }
  CHECK(address_of("root://host//a?v=1") != address_of("root://host//a?v=2"));
  CHECK(address_of("root://host//a?v=1&w=2") == address_of("root://host//a?w=2&authz=x&v=1"));
}

TEST_CASE("no parameter or password appears in an address") {
  CHECK(address_of("root://host//a?unknown=hush").value_or("hush").find("hush") == std::string::npos);
  CHECK(address_of("root://proxy//root://me:hush@host//a") == "root://proxy:1094//root://host//a");
}

TEST_CASE("some URLs are not cached") {
  for (const char* url : {"", "a", "s3://host/a", "https://h/zteos64%3Ax", "root://host", "root://h//a?tpc.key=1",
                          "root://h//zteos64:x"}) {
    CHECK_FALSE(address_of(url).has_value());
  }
}

TEST_CASE("spellings of one http file have one address") {
  for (const char* url : {"https://host/a%20b.root", "https://HOST:443/a b.root", "https://me:pw@host/a b.root#tree",
                          "https://host/a b.root?X-Amz-Signature=1&X-Amz-Date=2&authz=x"}) {
    CHECK(address_of(url) == "https://host:443/a%20b.root");
  }
  CHECK(address_of("http://[::1]?token=1") == "http://[::1]:80/");
}

TEST_CASE("scheme and content parameters tell http files apart") {
  for (const char* url : {"https://host:1094/a", "root://host:1094/a", "http://host/a", "http://host:1094/a?v=2"}) {
    CHECK(address_of(url) != address_of("http://host:1094/a"));
  }
}

TEST_CASE("spellings of one path have one address") {
  for (const char* path : {"/no/such/a", "/no//such/./a", "file:/no/such/a", "file:///no/such/b/../a"}) {
    CHECK(address_of(path) == "/no/such/a");
  }
}
