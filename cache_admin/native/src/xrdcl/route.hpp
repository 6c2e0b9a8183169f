// The route of a process's reads: the store, counters and settings that newly opened files use.
#pragma once

#include "read/counters.hpp"
#include "read/settings.hpp"
#include "read/store.hpp"

namespace hepdeck {

struct Route {
  /// The store, or null when the cache is off.
  std::shared_ptr<Store> store;
  std::shared_ptr<Counters> counters;
  Settings settings;
  /// Whether cached bytes may be served while their origin is down.
  bool offline = false;
  /// XrdCl fixes a connection's timeouts when it first makes it, so a process that was using XrdCl before it took this
  /// route needs other connections than those it has.
  bool own_connections = false;
  bool reads_through_xcache = false;
  /// Whether reads go past the store, to find out if its bytes are corrupt.
  bool bypasses_store = false;
  /// Whether anything outlives a read that depends on the file's identity.
  bool keeps_anything = false;
};

Route make_route(const Settings& settings);

}  // namespace hepdeck
