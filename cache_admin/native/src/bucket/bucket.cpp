#include "bucket/bucket.hpp"

#include "bucket/background.hpp"
#include "bucket/backlog.hpp"
#include "bucket/filler.hpp"
#include "bucket/inspection.hpp"
#include "bucket/layout.hpp"
#include "read/carving.hpp"
#include "read/shielded.hpp"

namespace hepdeck::bucket {
namespace {

Pieces fetch_and_wait(Shelf& shelf, Filler& filler, const Pieces& wanted) {
  Link& link = shelf.link();
  // The origin is ahead of the bucket. Without this wait, a long copy would leave holes in the cache.
  if (link.is_writable() && !Backlog::current().shorten(link.timeout())) link.pause_writing(link.timeout());
  Pieces rest = wanted;
  if (shelf.may_hold(wanted)) {
    link.try_reading([&] {
      Reading reading = shelf.read(wanted);
      rest = std::move(reading.rest);
      return reading.bytes_moved;
    });
  }
  if (total_size(rest) < total_size(wanted)) filler.note_hit();
  return rest;
}

class BucketEntry final : public Entry {
 public:
  BucketEntry(std::shared_ptr<Link> link, const Identity& identity, Bucket::Post post)
      : shelf_(std::make_shared<Shelf>(std::move(link), identity)), post_(std::move(post)) {
    for (const auto& other : Backlog::current().fillers()) {
      const Shelf& theirs = other->shelf();
      if (&theirs.link() == &shelf_->link() && theirs.identity().same_content(identity)) siblings_.push_back(other);
    }
    Backlog::current().enlist(filler_);
  }
  BucketEntry(const BucketEntry&) = delete;
  BucketEntry& operator=(const BucketEntry&) = delete;

  ~BucketEntry() override {
    if (is_open()) shielded(shelf_->link().counters(), [&] { filler_->finish([] {}); });
  }

  Pieces read(const Pieces& wanted) override { return wanted; }

  void fetch(const Pieces& wanted, const Fetched& done) override {
    const Pieces rest = is_open() ? borrow(filler_->read(wanted)) : wanted;
    const bool worth_asking = is_open() && !rest.empty() && shelf_->link().is_readable() &&
                              (shelf_->may_hold(rest) || Backlog::current().is_long());
    if (!worth_asking) {
      done(rest);
      return;
    }
    pools().readers.run([shelf = shelf_, filler = filler_, post = post_, rest, done] {
      Pieces missing = rest;
      shielded(shelf->link().counters(), [&] { missing = fetch_and_wait(*shelf, *filler, rest); });
      post([done, missing = std::move(missing)] { done(missing); });
    });
  }

  void add(const Pieces& fetched) override {
    if (is_open()) filler_->add(fetched);
  }

  void drain(const std::function<void()>& done) override {
    if (!is_open()) {
      done();
      return;
    }
    closed_ = true;
    filler_->finish([post = post_, done] { post(done); });
  }

  void close() override {
    if (!is_open()) return;
    closed_ = true;
    filler_->finish([] {});
    filler_->wait_until(Clock::now() + kLongestClose);
  }

 private:
  // To a forked child it is closed: the locks may be held by threads that the child does not have.
  [[nodiscard]] bool is_open() const { return !closed_ && process_ == ::getpid(); }

  // RDataFrame opens a file twice, and reads its large header each time. What is borrowed is stored from here too,
  // since the other may still be open when the process is killed.
  Pieces borrow(const Pieces& wanted) {
    Pieces rest = wanted;
    for (const auto& sibling : siblings_) {
      if (const auto other = sibling.lock()) rest = other->read(rest);
    }
    if (total_size(rest) < total_size(wanted)) filler_->add(without(wanted, rest));
    return rest;
  }

  std::shared_ptr<Shelf> shelf_;
  std::shared_ptr<Filler> filler_ = std::make_shared<Filler>(shelf_);
  /// Those of earlier opens of the same file in this process.
  std::vector<std::weak_ptr<Filler>> siblings_;
  Bucket::Post post_;
  int process_ = ::getpid();
  std::atomic<bool> closed_ = false;
};

}  // namespace

std::unique_ptr<Entry> Bucket::open(const Identity& identity) {
  return std::make_unique<BucketEntry>(link_, identity, post_);
}

std::optional<Identity> Bucket::last_known(const std::string& address) {
  std::optional<Identity> identity;
  link_->try_reading([&] {
    const Folder folder = Folder::look(link_->objects(), folder_of(address));
    if (!folder.packs.empty()) identity = folder.packs.front()->identity;
    return 0UL;
  });
  return identity;
}

void Bucket::forget(const std::string& address) {
  Objects& objects = link_->objects();
  link_->try_reading([&] {
    try {
      stored_terms(objects);
      empty_folder(objects, folder_of(address), Pin::kKeep);
    } catch (const StoreDown&) {
      throw;
    } catch (const StoreError&) {
      // A store that refuses this may still be read.
      link_->counters().add(Count::kFaults);
    }
    return 0UL;
  });
}

}  // namespace hepdeck::bucket
