#include "xcache/copy.hpp"

#include <algorithm>
#include <thread>

#include "base/disk.hpp"
#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck::xcache {
namespace {

using namespace std::chrono_literals;

// In seconds. For a new file, the XCache first opens it at the origin.
constexpr Timeout kOpenTimeout = 20;
// A file stays in use there for a moment after its last close.
constexpr int kEvictionTries = 10;

// XrdCl's timer ticks in seconds at best. These waits are rare and shorter, so they may hold one of its threads.
void after(std::chrono::milliseconds delay, std::function<void()> job) {
  post([delay, job = std::move(job)] {
    std::this_thread::sleep_for(delay);
    job();
  });
}

// When the oldest block may have been fetched. The server only tells when the newest was; the record on its disk, if
// this process can read it, knows better. hepdeck_cache.xcache.cinfo describes the record.
std::uint64_t begun(const XrdCl::StatInfo& info, const std::string& directory, const std::string& path) {
  Bytes start(28);
  if (directory.empty() || !Descriptor(directory + path + ".cinfo", O_RDONLY).read(0, start)) return info.GetModTime();
  Cursor record(start);
  const std::uint64_t version = record.fixed(4);
  record.fixed();
  const std::uint64_t size = record.fixed();
  return version == 4 && size == info.GetSize() ? std::min(record.fixed(), info.GetModTime()) : info.GetModTime();
}

bool has_uuid(const Bytes& head) {
  const ByteView magic = bytes_of("root");
  return head.size() > magic.size() && std::equal(magic.begin(), magic.end(), head.begin());
}

Status refusal(const std::string& message) { return {XrdCl::stError, XrdCl::errErrorResponse, kXR_IOError, message}; }

Status status_of(const Outcome& outcome) {
  return outcome.kind == Outcome::Kind::kFailed ? std::any_cast<Status>(outcome.error) : refusal("A read was short.");
}

}  // namespace

std::uint64_t Original::change_time(const XrdCl::StatInfo& info) {
  return std::max(info.GetModTime(), info.ExtendedFormat() ? info.GetChangeTime() : 0);
}

Copy::Copy(Setup setup, Source source, Original original, std::shared_ptr<Counters> counters)
    : setup_(std::move(setup)),
      source_(std::move(source)),
      original_(std::move(original)),
      counters_(std::move(counters)),
      link_(Link::to(setup_.url)) {}

void Copy::open(const Opened& opened) {
  link_.greet([self = shared_from_this(), opened](const std::optional<Link::Greeting>& greeting) {
    if (greeting) {
      self->open_at(*greeting, opened);
    } else {
      self->counters_->add(Count::kFaults);
      opened(false);
    }
  });
}

void Copy::open_at(const Link::Greeting& greeting, const Opened& opened) {
  const auto plan = Plan::of(source_, setup_, greeting.proxy);
  if (!plan) link_.passed_over(source_.server, greeting.proxy);
  // Where two origins may share a path, only a ROOT file's first bytes prove whose copy it is.
  if (!plan || !(plan->exclusive || has_uuid(original_.head))) {
    opened(false);
    return;
  }
  // Times are whole seconds, so a copy begun in the second of the change could never be told from a stale one.
  if (greeting.now <= original_.changed) {
    if (greeting.now == original_.changed && !std::exchange(waited_, true)) {
      after(1020ms, [self = shared_from_this(), opened] { self->open(opened); });
    } else {
      opened(false);
    }
    return;
  }
  plan_ = *plan;
  opened_at_ = greeting.now;
  file_ = make_plain_file();
  // XrdCl would open it again after a lost connection, and so read from a copy that nobody has checked.
  file_->SetProperty("ReadRecovery", "false");
  call_or_fail(
      [&](auto* handler) {
        return file_->Open(on_own_connection(plan_.url), XrdCl::OpenFlags::Read, XrdCl::Access::None, handler,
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

// Before any read, which would add a block to a stale copy and make it look new.
void Copy::check(const Opened& opened) {
  XrdCl::StatInfo* answered = nullptr;
  const Status status = file_->Stat(false, answered);
  const std::unique_ptr<XrdCl::StatInfo> info(answered);
  if (!status.IsOK()) {
    fail(status);
    opened(false);
  } else if (begun(*info, setup_.directory, plan_.path) <= original_.changed) {
    discard(true, opened);
  } else if (info->GetSize() != original_.size) {
    discard(plan_.exclusive, opened);
  } else {
    untouched_ = info->GetModTime() < opened_at_;
    check_head(opened);
  }
}

void Copy::check_head(const Opened& opened) {
  const auto head = std::make_shared<Bytes>(original_.head.size());
  XrootdOrigin(file_).fetch({{.start = 0, .data = *head}}, {.timeout = kOpenTimeout},
                            [self = shared_from_this(), head, opened](const Outcome& outcome) {
                              if (outcome.kind != Outcome::Kind::kComplete) {
                                self->fail(status_of(outcome));
                                opened(false);
                              } else if (*head != self->original_.head) {
                                self->discard(self->plan_.exclusive, opened);
                              } else {
                                opened(true);
                              }
                            });
}

// A copy that may be another origin's good one is left alone.
void Copy::discard(bool evict, const Opened& opened) {
  call_or_fail([&](auto* handler) { return file_->Close(handler, kOpenTimeout); },
               [self = shared_from_this(), evict, opened](const Response&) {
                 if (evict && !std::exchange(self->evicted_, true)) {
                   self->evict(kEvictionTries, opened);
                 } else {
                   self->fail(refusal("It holds another file under the path " + self->plan_.path + '.'));
                   opened(false);
                 }
               });
}

void Copy::evict(int tries, const Opened& opened) {
  link_.evict(plan_.path, [self = shared_from_this(), tries, opened](const Response& response) {
    // Another reader may have evicted it first.
    if (response.status.IsOK() || response.status.errNo == kXR_NotFound) {
      self->open(opened);
    } else if (response.status.errNo == kXR_Conflict && tries > 1) {
      after(50ms, [self, tries, opened] { self->evict(tries - 1, opened); });
    } else {
      self->fail(with_note(response.status, "while evicting its stale copy of " + self->plan_.path));
      opened(false);
    }
  });
}

void Copy::fetch(const Pieces& pieces, FetchOptions options, const Fetched& fetched) {
  XrootdOrigin(file_).fetch(pieces, options, [self = shared_from_this(), fetched](const Outcome& outcome) {
    if (outcome.kind != Outcome::Kind::kComplete) {
      self->fail(status_of(outcome));
      fetched(Result::kUnusable);
      return;
    }
    self->link_.delivered();
    if (self->untouched_) {
      self->classify(fetched);
    } else {
      self->confirm(fetched);
    }
  });
}

// An XCache does not tell a hit from a miss, but a miss adds a block to the copy, which moves its time.
void Copy::classify(const Fetched& fetched) {
  call_or_fail([&](auto* handler) { return file_->Stat(true, handler, kOpenTimeout); },
               [self = shared_from_this(), fetched](const Response& response) {
                 const auto* info = response.as<XrdCl::StatInfo>();
                 if (info && info->GetModTime() < self->opened_at_) {
                   fetched(Result::kHeld);
                 } else {
                   self->untouched_ = false;
                   self->confirm(fetched);
                 }
               });
}

// The XCache fetches a missing block from whatever file has the path now, which need not be the one that we opened.
void Copy::confirm(const Fetched& fetched) {
  const XrdCl::URL url(original_.url);
  const auto origin = std::make_shared<XrdCl::FileSystem>(url, false);
  call_or_fail([&](auto* handler) { return origin->Stat(url.GetPathWithFilteredParams(), handler); },
               [self = shared_from_this(), origin, fetched](const Response& response) {
                 const auto* info = response.as<XrdCl::StatInfo>();
                 const bool same = info && info->GetSize() == self->original_.size &&
                                   Original::change_time(*info) <= self->original_.changed;
                 fetched(same ? Result::kFetched : Result::kUnusable);
               });
}

void Copy::fail(const Status& status) {
  if (failed_.exchange(true)) return;
  counters_->add(Count::kFaults);
  link_.failed(status);
}

}  // namespace hepdeck::xcache
