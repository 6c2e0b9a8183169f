// An origin that is read through an XCache, and directly if the XCache cannot serve the file.
#pragma once

#include "xcache/cached_copy.hpp"
#include "xrdcl/route.hpp"

namespace hepdeck::xcache {

/// The first fetch must be of the file's `Sample`, and goes directly to the origin. The XCache is not contacted
/// before the second fetch, so a file that a journal holds puts no load on it.
class ProxiedOrigin final : public Origin, public std::enable_shared_from_this<ProxiedOrigin> {
 public:
  /// Wraps the file that `direct` has open. Returns null if the XCache must not be asked for that file.
  static std::shared_ptr<ProxiedOrigin> wrap(std::shared_ptr<Origin> direct, const std::string& url,
                                             const OriginState& origin_state, const Route& route);

  /// `origin_state` has no head yet.
  ProxiedOrigin(std::shared_ptr<Origin> direct, Config config, OriginLocation origin_location, OriginState origin_state,
                std::shared_ptr<Counters> counters);

  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;

 private:
  enum class State : std::uint8_t { kNew, kIdle, kOpening, kOpen, kDirect };

  void fetch_sample(const Pieces& pieces, FetchOptions options, Done done);
  void fetch_through(CachedCopy& copy, const Pieces& pieces, FetchOptions options, Done done);
  void fetch_direct(const Pieces& pieces, FetchOptions options, Done done);
  void set_copy_usable(bool usable);

  std::shared_ptr<Origin> direct_;
  Config config_;
  OriginLocation origin_location_;
  OriginState origin_state_;
  std::shared_ptr<Counters> counters_;

  std::mutex mutex_;
  State state_ = State::kNew;
  std::shared_ptr<CachedCopy> copy_;
  std::vector<std::function<void()>> waiting_;
};

/// Adds to an error's message that the origin failed. The XCache's own failures never reach the reader.
Status attribute_to_origin(const Status& status);

}  // namespace hepdeck::xcache
