// An XCache's copy of one file. An XCache never checks whether the file has changed at its origin, so this module does.
#pragma once

#include <atomic>

#include "read/counters.hpp"
#include "read/origin.hpp"
#include "xcache/connection.hpp"
#include "xcache/target.hpp"

namespace hepdeck::xcache {

/// The file as the reader's own open found it at the origin.
struct OriginState {
  /// The URL as it was opened, including any credentials.
  std::string url;
  std::uint64_t size = 0;
  /// The later of the file's modification and change times.
  std::uint64_t changed = 0;
  Bytes head;

  static std::uint64_t change_time(const XrdCl::StatInfo& info);
};

class CachedCopy : public std::enable_shared_from_this<CachedCopy> {
 public:
  /// If `usable` is false, reads must go to the origin. If that is the XCache's fault, the fault has been counted.
  using Opened = std::function<void(bool usable)>;
  enum class Result : std::uint8_t { kHeld, kFetched, kUnusable };
  using Fetched = std::function<void(Result)>;

  CachedCopy(Config config, OriginLocation origin_location, OriginState origin_state,
             std::shared_ptr<Counters> counters);

  /// Opens the copy, and checks that it matches the origin's file. A stale copy is evicted, and a new one begun.
  void open(const Opened& opened);
  void fetch(const Pieces& pieces, FetchOptions options, const Fetched& fetched);

 private:
  void open_at(const Connection::ServerInfo& server_info, const Opened& opened);
  void check(const Opened& opened);
  void check_head(const Opened& opened);
  void discard(bool evict, const Opened& opened);
  void evict(int tries, const Opened& opened);
  void classify(const Fetched& fetched);
  void confirm(const Fetched& fetched);
  void fail(const Status& status);

  Config config_;
  OriginLocation origin_location_;
  OriginState origin_state_;
  std::shared_ptr<Counters> counters_;
  Connection& connection_;

  // Only the steps of `open`, which run one after another, write the next five members.
  Target target_;
  std::shared_ptr<XrdCl::File> file_;
  /// The time of the open, by the XCache's clock.
  std::uint64_t opened_at_ = 0;
  bool waited_ = false;
  bool evicted_ = false;

  /// Whether nothing has been added to the copy since it was opened, as far as is known.
  std::atomic<bool> unmodified_ = false;
  std::atomic<bool> failed_ = false;
};

}  // namespace hepdeck::xcache
