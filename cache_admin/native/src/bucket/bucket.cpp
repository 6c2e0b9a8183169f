#include "bucket/bucket.hpp"

#include "bucket/format/layout.hpp"
#include "bucket/links.hpp"
#include "bucket/thread_pools.hpp"
#include "bucket/write/backlog.hpp"
#include "bucket/write/write_behind.hpp"
#include "read/catch_faults.hpp"
#include "read/split_ranges.hpp"

namespace hepdeck::bucket {
namespace {

Pieces fetch_and_wait(PackCatalog& catalog, WriteBehind& write_behind, const Pieces& wanted) {
  Connection& connection = catalog.connection();
  // If the origin is faster than the bucket, wait for uploads. Otherwise a long copy would leave holes in the cache.
  if (connection.is_writable() && !WriteBehind::shorten_backlog(connection.timeout())) {
    connection.pause_writing(connection.timeout());
  }
  Pieces rest = wanted;
  if (catalog.may_hold(wanted)) {
    connection.try_reading([&] {
      ReadResult result = catalog.read(wanted);
      rest = std::move(result.rest);
      return result.bytes_moved;
    });
  }
  if (total_size(rest) < total_size(wanted)) write_behind.record_hit();
  return rest;
}

bool is_same_file(const Identity& one, const Identity& other) {
  return one.has_uuid ? one.address == other.address && one.same_version(other) : one.same_content(other);
}

class BucketEntry final : public Entry {
 public:
  BucketEntry(std::shared_ptr<Connection> connection, const Identity& identity, Bucket::Executor post)
      : catalog_(std::make_shared<PackCatalog>(std::move(connection), identity)), post_(std::move(post)) {
    for (const auto& other : WriteBehind::all()) {
      const PackCatalog& theirs = other->catalog();
      if (&theirs.connection() == &catalog_->connection() && is_same_file(theirs.asked(), identity)) {
        siblings_.push_back(other);
      }
    }
    WriteBehind::track(write_behind_);
  }
  BucketEntry(const BucketEntry&) = delete;
  BucketEntry& operator=(const BucketEntry&) = delete;

  ~BucketEntry() override {
    if (is_open()) catch_faults(catalog_->connection().counters(), [&] { write_behind_->finish([] {}); });
  }

  Pieces read(const Pieces& wanted) override { return wanted; }

  void fetch(const Pieces& wanted, const Fetched& done) override {
    const Pieces rest = is_open() ? read_from_siblings(write_behind_->read(wanted)) : wanted;
    const bool worth_asking = is_open() && !rest.empty() && catalog_->connection().is_readable() &&
                              (catalog_->may_hold(rest) || Backlog::current().is_long());
    if (!worth_asking) {
      done(rest);
      return;
    }
    thread_pools().readers.run([catalog = catalog_, write_behind = write_behind_, post = post_, rest, done] {
      Pieces missing = rest;
      catch_faults(catalog->connection().counters(), [&] { missing = fetch_and_wait(*catalog, *write_behind, rest); });
      post([done, missing = std::move(missing)] { done(missing); });
    });
  }

  void add(const Pieces& fetched) override {
    if (is_open()) write_behind_->add(fetched);
  }

  void drain(const std::function<void()>& done) override {
    if (!is_open()) {
      done();
      return;
    }
    closed_ = true;
    write_behind_->finish([post = post_, done] { post(done); });
  }

  void close() override {
    if (!is_open()) return;
    closed_ = true;
    write_behind_->finish([] {});
    write_behind_->wait_until(Clock::now() + kLongestClose);
  }

 private:
  // In a forked child the entry counts as closed: its locks may be held by threads that the child does not have.
  [[nodiscard]] bool is_open() const { return !closed_ && process_ == ::getpid(); }

  // RDataFrame opens a file twice, and reads its large header each time. Bytes that are taken from the other open are
  // stored by this one too, since the other may still be open when the process is killed.
  Pieces read_from_siblings(const Pieces& wanted) {
    Pieces rest = wanted;
    for (const auto& sibling : siblings_) {
      if (const auto other = sibling.lock()) rest = other->read(rest);
    }
    if (total_size(rest) < total_size(wanted)) write_behind_->add(without(wanted, rest));
    return rest;
  }

  std::shared_ptr<PackCatalog> catalog_;
  std::shared_ptr<WriteBehind> write_behind_ = std::make_shared<WriteBehind>(catalog_);
  /// The write-behinds of earlier opens of the same file in this process.
  std::vector<std::weak_ptr<WriteBehind>> siblings_;
  Bucket::Executor post_;
  int process_ = ::getpid();
  std::atomic<bool> closed_ = false;
};

}  // namespace

std::unique_ptr<Entry> Bucket::open(const Identity& identity) {
  return std::make_unique<BucketEntry>(connection_, identity, post_);
}

std::optional<Identity> Bucket::last_known(const std::string& address) {
  std::optional<Identity> identity;
  connection_->try_reading([&] {
    BucketEntries entries(connection_->objects());
    identity = find_entry(address, entries);
    return 0UL;
  });
  return identity;
}

void Bucket::forget(const std::string& address) {
  connection_->try_reading([&] {
    BucketEntries entries(connection_->objects());
    const auto known = find_entry(address, entries);
    entries.empty(folder_of(known ? known->address : address));
    return 0UL;
  });
}

}  // namespace hepdeck::bucket
