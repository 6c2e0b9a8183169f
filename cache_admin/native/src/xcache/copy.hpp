// An XCache's copy of one file. The XCache never asks whether the file has changed, so this does.
#pragma once

#include <atomic>

#include "read/counters.hpp"
#include "read/origin.hpp"
#include "xcache/link.hpp"
#include "xcache/plan.hpp"

namespace hepdeck::xcache {

/// The file as the reader's own open found it at the origin.
struct Original {
  /// As it was opened, credentials and all.
  std::string url;
  std::uint64_t size = 0;
  /// The later of its modification and change times.
  std::uint64_t changed = 0;
  Bytes head;

  static std::uint64_t change_time(const XrdCl::StatInfo& info);
};

class Copy : public std::enable_shared_from_this<Copy> {
 public:
  /// False means that the origin must stand in. If that is the XCache's fault, it has been counted.
  using Opened = std::function<void(bool usable)>;
  enum class Result : std::uint8_t { kHeld, kFetched, kUnusable };
  using Fetched = std::function<void(Result)>;

  Copy(Setup setup, Source source, Original original, std::shared_ptr<Counters> counters);

  /// Opens it and proves it a copy of the original. A stale one is evicted, and a new one begun.
  void open(const Opened& opened);
  void fetch(const Pieces& pieces, FetchOptions options, const Fetched& fetched);

 private:
  void open_at(const Link::Greeting& greeting, const Opened& opened);
  void check(const Opened& opened);
  void check_head(const Opened& opened);
  void discard(bool evict, const Opened& opened);
  void evict(int tries, const Opened& opened);
  void classify(const Fetched& fetched);
  void confirm(const Fetched& fetched);
  void fail(const Status& status);

  Setup setup_;
  Source source_;
  Original original_;
  std::shared_ptr<Counters> counters_;
  Link& link_;

  // Only the steps of `open`, which follow one another, write these.
  Plan plan_;
  std::shared_ptr<XrdCl::File> file_;
  /// By the XCache's clock.
  std::uint64_t opened_at_ = 0;
  bool waited_ = false;
  bool evicted_ = false;

  /// Nothing has been added to the copy since it was opened, as far as is known.
  std::atomic<bool> untouched_ = false;
  std::atomic<bool> failed_ = false;
};

}  // namespace hepdeck::xcache
