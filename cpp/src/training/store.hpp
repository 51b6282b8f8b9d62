// Training's pixels stay in a file, and only the rows that a window needs are read. So its memory does not grow with
// the number of photos.
#pragma once

#include <filesystem>
#include <fstream>
#include <memory>
#include <mutex>
#include <optional>

#include "training/picture.hpp"

namespace carshape {

class PictureStore;

struct StoredPicture {
  /// A window from `region`, which is in whole px; its border repeats. `mesh` is relative to the whole picture.
  Picture window(const Points& mesh, Size window_size, double blur = 1, std::optional<Box> region = {}) const;
  Picture whole() const;

  const PictureStore* store = nullptr;
  std::int64_t grey_start = 0, colour_start = 0;
  Size size, cells;
};

class PictureStore {
 public:
  /// The file is made anew. The caller deletes it.
  explicit PictureStore(std::filesystem::path path);

  StoredPicture add(const ImageView& image);
  /// Any number of threads may read at once.
  void read(std::int64_t start, std::int64_t size, void* target) const;

 private:
  std::filesystem::path path_;
  std::ofstream writer_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<std::ifstream>> idle_readers_;
};

}  // namespace carshape
