// The bucket's folders as `choose_entry` sees them, and the links between them. Everything here blocks, and throws
// StoreError.
#pragma once

#include <map>

#include "bucket/folder.hpp"
#include "content/sharing.hpp"

namespace hepdeck::bucket {

class BucketEntries final : public Entries {
 public:
  explicit BucketEntries(ObjectStore& objects) : objects_(&objects) {}

  Holding look(const std::string& entry) override;
  std::optional<std::string> follow(const std::string& link) override;
  void empty(const std::string& entry) override;

  /// Returns a folder, which is listed only once.
  const Folder& folder(const std::string& entry);

 private:
  ObjectStore* objects_;
  std::map<std::string, Folder> folders_;
};

/// Adds marks to a folder, and the links that they stand for.
void add_marks(ObjectStore& objects, const std::string& folder, const std::vector<std::string>& marks);

}  // namespace hepdeck::bucket
