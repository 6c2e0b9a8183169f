// An origin that is reached by way of an XCache, for as long as that works.
#pragma once

#include "read/store.hpp"
#include "xcache/copy.hpp"
#include "xrdcl/route.hpp"

namespace hepdeck::xcache {

/// The first fetch must be of the file's first bytes, and goes direct. The XCache is not asked before the second, so a
/// file that a journal holds costs it nothing.
class Detour final : public Origin, public std::enable_shared_from_this<Detour> {
 public:
  /// For the file that `direct` has open. Null if the XCache must not be asked for it.
  static std::shared_ptr<Detour> to(std::shared_ptr<Origin> direct, const std::string& url, const XrdCl::StatInfo& info,
                                    const Route& route);

  /// `original` has no head yet.
  Detour(std::shared_ptr<Origin> direct, Setup setup, Source source, Original original,
         std::shared_ptr<Counters> counters);

  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;

 private:
  enum class State : std::uint8_t { kNew, kIdle, kOpening, kOpen, kDirect };

  void fetch_head(const Piece& head, FetchOptions options, Done done);
  void fetch_through(Copy& copy, const Pieces& pieces, FetchOptions options, Done done);
  void fetch_direct(const Pieces& pieces, FetchOptions options, Done done);
  void settle(bool usable);

  std::shared_ptr<Origin> direct_;
  Setup setup_;
  Source source_;
  Original original_;
  std::shared_ptr<Counters> counters_;

  std::mutex mutex_;
  State state_ = State::kNew;
  std::shared_ptr<Copy> copy_;
  std::vector<std::function<void()>> waiting_;
};

/// For a route that has an XCache and no journal.
std::shared_ptr<Store> empty_store();

/// Says whose failure an error is. The XCache's own never reach the reader.
Status blame_origin(const Status& status);

}  // namespace hepdeck::xcache
