#include "xcache/cached_copy.hpp"

#include <algorithm>

#include "base/disk.hpp"
#include "content/sample.hpp"
#include "xrdcl/liveness.hpp"
#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck::xcache {
namespace {

using namespace std::chrono_literals;

// The timeout in seconds. For a new file, the XCache first opens it at the origin.
constexpr Timeout kOpenTimeout = 20;
// Eviction is retried, since a file stays in use at the XCache for a moment after its last close.
constexpr int kEvictionTries = 10;
constexpr const char* kInDoubt = "Its copy is older than the origin's file, and is not used until someone evicts it: ";

// Returns the earliest time at which a block of the copy may have been fetched. The server reports only the time of the
// newest block, so the .cinfo file is used if this process can read it. `hepdeck_cache.xcache.cinfo` describes that
// file.
std::uint64_t earliest_fetch_time(const XrdCl::StatInfo& info, const std::string& directory, const std::string& path) {
  Bytes start(28);
  if (directory.empty() || !Descriptor(directory + path + ".cinfo", O_RDONLY).read(0, start)) return info.GetModTime();
  Cursor record(start);
  const std::uint64_t version = record.fixed(4);
  record.fixed();
  const std::uint64_t size = record.fixed();
  return version == 4 && size == info.GetSize() ? std::min(record.fixed(), info.GetModTime()) : info.GetModTime();
}

Status refusal(const std::string& message) { return {XrdCl::stError, XrdCl::errErrorResponse, kXR_IOError, message}; }

Status failure_in(const Outcome& outcome) {
  return outcome.kind == Outcome::Kind::kFailed ? std::any_cast<Status>(outcome.error) : refusal("A read was short.");
}

std::uint64_t change_time(const XrdCl::StatInfo& info) {
  return std::max(info.GetModTime(), info.ExtendedFormat() ? info.GetChangeTime() : 0);
}

}  // namespace

OriginState::OriginState(std::string times_url, const XrdCl::StatInfo& info, Times whose)
    : url(std::move(times_url)),
      size(info.GetSize()),
      modified(info.GetModTime()),
      changed(change_time(info)),
      times(whose) {}

std::uint64_t OriginState::doubtful_until() const {
  if (!has_uuid(head) || times == Times::kOfFile) return changed;
  return times == Times::kOfNamespace ? modified : 0;
}

bool OriginState::is_confirmed_by(const XrdCl::StatInfo& info) const {
  const bool ignores_scanners = has_uuid(head) && times != Times::kOfFile;
  return info.GetSize() == size && (ignores_scanners ? info.GetModTime() <= modified : change_time(info) <= changed);
}

CachedCopy::CachedCopy(Config config, OriginLocation origin_location, OriginState origin_state,
                       std::shared_ptr<Counters> counters)
    : config_(std::move(config)),
      origin_location_(std::move(origin_location)),
      origin_state_(std::move(origin_state)),
      counters_(std::move(counters)),
      connection_(Connection::to(config_.url)) {}

void CachedCopy::open(const Opened& opened) {
  connection_.query_info([self = shared_from_this(), opened](const std::optional<Connection::ServerInfo>& server_info) {
    if (server_info) {
      self->open_at(*server_info, opened);
    } else {
      self->counters_->add(Count::kFaults);
      opened(false);
    }
  });
}

void CachedCopy::open_at(const Connection::ServerInfo& server_info, const Opened& opened) {
  const auto target = Target::of(origin_location_, config_, server_info.proxy);
  if (!target) connection_.report_other_origin(origin_location_.server, server_info.proxy);
  // Where two origins may share a path, only a ROOT file's first bytes show which origin the copy came from.
  if (!target || !(target->exclusive || has_uuid(origin_state_.head))) {
    opened(false);
    return;
  }
  // Times are whole seconds, so a copy begun in the second of the change could never be told from a stale one.
  if (server_info.now <= origin_state_.doubtful_until()) {
    if (server_info.now == origin_state_.doubtful_until() && !std::exchange(waited_, true)) {
      after(1020ms, [self = shared_from_this(), opened] { self->open(opened); });
    } else {
      opened(false);
    }
    return;
  }
  target_ = *target;
  opened_at_ = server_info.now;
  file_ = make_plain_file();
  // XrdCl would reopen the file after a lost connection, and so read from a copy that nobody has checked.
  file_->SetProperty("ReadRecovery", "false");
  call_or_fail(
      [&](auto* handler) {
        return file_->Open(on_own_connection(target_.url), XrdCl::OpenFlags::Read, XrdCl::Access::None, handler,
                           kOpenTimeout);
      },
      [self = shared_from_this(), opened](const Response& response) {
        if (response.status.IsOK()) {
          self->check(opened);
        } else {
          self->fail(response.status);
          opened(false);
        }
      });
}

// This check must precede any read, which would add a block to a stale copy and make it look new.
void CachedCopy::check(const Opened& opened) {
  XrdCl::StatInfo* answered = nullptr;
  const Status status = file_->Stat(false, answered);
  const std::unique_ptr<XrdCl::StatInfo> info(answered);
  if (!status.IsOK()) {
    fail(status);
    opened(false);
    return;
  }
  const bool is_in_doubt =
      earliest_fetch_time(*info, config_.directory, target_.path) <= origin_state_.doubtful_until();
  unmodified_ = info->GetModTime() < opened_at_;
  if (info->GetSize() != origin_state_.size) {
    discard(target_.exclusive, opened);
  } else if (is_in_doubt && !has_uuid(origin_state_.head)) {
    pass_over(kInDoubt, opened);
  } else {
    // Every reader of a ROOT file reads its head, so this adds no block to a copy that is in doubt.
    check_head(is_in_doubt, opened);
  }
}

void CachedCopy::pass_over(const std::string& why, const Opened& opened) {
  fail(refusal(why + target_.path + '.'));
  opened(false);
}

void CachedCopy::check_head(bool is_in_doubt, const Opened& opened) {
  const auto head = std::make_shared<Bytes>(origin_state_.head.size());
  XrootdOrigin(file_, counters_)
      .fetch({{.start = 0, .data = *head}}, {.timeout = kOpenTimeout},
             [self = shared_from_this(), head, is_in_doubt, opened](const Outcome& outcome) {
               if (outcome.kind != Outcome::Kind::kComplete) {
                 self->fail(failure_in(outcome));
                 opened(false);
               } else if (*head != self->origin_state_.head) {
                 self->discard(self->target_.exclusive, opened);
               } else if (is_in_doubt) {
                 self->pass_over(kInDoubt, opened);
               } else {
                 opened(true);
               }
             });
}

// `evict` is false for a copy that may be valid for another origin, which is left alone.
void CachedCopy::discard(bool evict, const Opened& opened) {
  call_or_fail([&](auto* handler) { return file_->Close(handler, kOpenTimeout); },
               [self = shared_from_this(), evict, opened](const Response&) {
                 if (evict && !std::exchange(self->evicted_, true)) {
                   self->evict(kEvictionTries, opened);
                 } else {
                   self->pass_over("It holds another file under the path ", opened);
                 }
               });
}

void CachedCopy::evict(int tries, const Opened& opened) {
  connection_.evict(target_.path, [self = shared_from_this(), tries, opened](const Response& response) {
    // Another reader may have evicted it first.
    if (response.status.IsOK() || response.status.errNo == kXR_NotFound) {
      self->open(opened);
    } else if (response.status.errNo == kXR_Conflict && tries > 1) {
      after(50ms, [self, tries, opened] { self->evict(tries - 1, opened); });
    } else {
      self->fail(with_note(response.status, "while evicting its stale copy of " + self->target_.path));
      opened(false);
    }
  });
}

void CachedCopy::fetch(const Pieces& pieces, FetchOptions options, const Fetched& fetched) {
  XrootdOrigin(file_, counters_).fetch(pieces, options, [self = shared_from_this(), fetched](const Outcome& outcome) {
    if (outcome.kind != Outcome::Kind::kComplete) {
      self->fail(failure_in(outcome));
      fetched(Result::kUnusable);
      return;
    }
    self->connection_.record_success();
    if (self->unmodified_) {
      self->classify(fetched);
    } else {
      self->confirm(fetched);
    }
  });
}

// An XCache does not report hits and misses, but a miss adds a block to the copy, which moves its modification time.
void CachedCopy::classify(const Fetched& fetched) {
  call_or_fail([&](auto* handler) { return file_->Stat(true, handler, kOpenTimeout); },
               [self = shared_from_this(), fetched](const Response& response) {
                 const auto* info = response.as<XrdCl::StatInfo>();
                 if (info && info->GetModTime() < self->opened_at_) {
                   fetched(Result::kHeld);
                 } else {
                   self->unmodified_ = false;
                   self->confirm(fetched);
                 }
               });
}

// Checks that the origin's file is unchanged. The XCache fetches a missing block from whatever file has the path now,
// which need not be the one that was opened.
void CachedCopy::confirm(const Fetched& fetched) {
  const XrdCl::URL url(origin_state_.url);
  const auto origin = std::make_shared<XrdCl::FileSystem>(url, false);
  call_or_fail(
      [&](auto* handler) { return origin->Stat(url.GetPathWithFilteredParams(), handler); },
      [self = shared_from_this(), origin, wait = wait_for_server(url, counters_), fetched](const Response& response) {
        const auto* info = response.as<XrdCl::StatInfo>();
        const bool same = info && self->origin_state_.is_confirmed_by(*info);
        fetched(same ? Result::kFetched : Result::kUnusable);
      });
}

void CachedCopy::fail(const Status& status) {
  if (failed_.exchange(true)) return;
  counters_->add(Count::kFaults);
  connection_.report_failure(status);
}

}  // namespace hepdeck::xcache
