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
  /// Whose times a stat has given.
  enum class Times : std::uint8_t {
    /// Those of the only copy, at the server that the reader has named.
    kOfFile,
    /// Those of a namespace, such as dCache's or EOS's, whose scanners move the change time.
    kOfNamespace,
    /// Those of one replica among several, which say nothing about a copy of another.
    kOfReplica
  };

  /// `info` is from `times_url`, which includes any credentials.
  OriginState(std::string times_url, const XrdCl::StatInfo& info, Times whose);

  /// Returns the time until which a fetch leaves a copy in doubt, or 0. Without a UUID, all times count.
  [[nodiscard]] std::uint64_t doubtful_until() const;
  /// Whether a later stat at `url` shows the same file.
  [[nodiscard]] bool is_confirmed_by(const XrdCl::StatInfo& info) const;

  std::string url;
  std::uint64_t size;
  std::uint64_t modified;
  /// The later of the file's modification and change times.
  std::uint64_t changed;
  Times times;
  Bytes head;
};

class CachedCopy : public std::enable_shared_from_this<CachedCopy> {
 public:
  /// If `usable` is false, reads must go to the origin. If that is the XCache's fault, the fault has been counted.
  using Opened = std::function<void(bool usable)>;
  enum class Result : std::uint8_t { kHeld, kFetched, kUnusable };
  using Fetched = std::function<void(Result)>;

  CachedCopy(Config config, OriginLocation origin_location, OriginState origin_state,
             std::shared_ptr<Counters> counters);

  /// Opens the copy, and checks that it matches the origin's file. A copy that is shown to be of another
  /// file is evicted, and a new one begun. One that is only in doubt is left alone, and not used.
  void open(const Opened& opened);
  void fetch(const Pieces& pieces, FetchOptions options, const Fetched& fetched);

 private:
  void open_at(const Connection::ServerInfo& server_info, const Opened& opened);
  void check(const Opened& opened);
  void check_head(bool is_in_doubt, const Opened& opened);
  void pass_over(const std::string& why, const Opened& opened);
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
