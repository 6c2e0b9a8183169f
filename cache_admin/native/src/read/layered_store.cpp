#include "read/layered_store.hpp"

#include "read/catch_faults.hpp"
#include "read/split_ranges.hpp"

namespace hepdeck {
namespace {

class LayeredEntry final : public Entry {
 public:
  LayeredEntry(std::unique_ptr<Entry> front, std::unique_ptr<Entry> back, std::shared_ptr<Counters> counters)
      : front_(std::move(front)), back_(std::move(back)), counters_(std::move(counters)) {}

  Pieces read(const Pieces& wanted) override { return front_->read(wanted); }

  void fetch(const Pieces& wanted, const Fetched& done) override {
    back_->fetch(wanted, [front = front_, counters = counters_, wanted, done](const Pieces& rest) {
      catch_faults(*counters, [&] {
        const Pieces found = without(wanted, rest);
        if (!found.empty()) front->add(found);
      });
      done(rest);
    });
  }

  void add(const Pieces& fetched) override {
    catch_faults(*counters_, [&] { back_->add(fetched); });
    front_->add(fetched);
  }

  void drain(const std::function<void()>& done) override { back_->drain(done); }

  void close() override {
    catch_faults(*counters_, [&] { back_->close(); });
    front_->close();
  }

 private:
  std::shared_ptr<Entry> front_;
  std::unique_ptr<Entry> back_;
  std::shared_ptr<Counters> counters_;
};

}  // namespace

std::unique_ptr<Entry> LayeredStore::open(const Identity& identity) {
  std::unique_ptr<Entry> front;
  std::unique_ptr<Entry> back;
  catch_faults(*counters_, [&] { front = front_->open(identity); });
  catch_faults(*counters_, [&] { back = back_->open(identity); });
  if (!front) return back;
  if (!back) return front;
  return std::make_unique<LayeredEntry>(std::move(front), std::move(back), counters_);
}

std::optional<Identity> LayeredStore::last_known(const std::string& address) {
  std::optional<Identity> identity;
  catch_faults(*counters_, [&] { identity = front_->last_known(address); });
  return identity ? identity : back_->last_known(address);
}

void LayeredStore::forget(const std::string& address) {
  catch_faults(*counters_, [&] { front_->forget(address); });
  back_->forget(address);
}

}  // namespace hepdeck
