#include "lazuli/runtime/staging_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>

namespace lazuli {
namespace {

// Writers take the first number that is free, so finding what was left needs no listing of the parent.
std::string staging_path(const std::string& parent, int number) {
  return parent + "/.lazuli-partial-" + std::to_string(number);
}

std::string lock_path(const std::string& folder) { return folder + "/lock"; }

bool is_own_folder(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

bool is_open_at(int descriptor, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

}  // namespace

std::unique_ptr<StagingFolder> StagingFolder::make(const std::string& parent, std::error_code& error) {
  for (int number = 0; !error; ++number) {
    const std::string path = staging_path(parent, number);
    const bool is_new = mkdir(path.c_str(), 0700) == 0;
    if (!is_new && errno != EEXIST) {
      error.assign(errno, std::generic_category());
    } else if (std::unique_ptr<StagingFolder> folder = claim(path, is_new, error)) {
      // Claiming and dropping removes what writers left that were killed together.
      while (is_own_folder(staging_path(parent, ++number))) claim(staging_path(parent, number), false, error);
      return folder;
    }
  }
  return nullptr;
}

std::unique_ptr<StagingFolder> StagingFolder::claim(const std::string& path, bool is_new,
                                                    std::error_code& error) {
  if (!is_new && !is_own_folder(path)) return nullptr;
  // Network file systems lock only files that are open for writing.
  const int lock = open(lock_path(path).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (lock < 0) {
    if (is_new && errno != ENOENT) {
      error.assign(errno, std::generic_category());
      rmdir(path.c_str());
    }
    return nullptr;
  }
  // Where there are no locks, a folder is its maker's.
  const bool is_free = flock(lock, LOCK_EX | LOCK_NB) == 0 || (is_new && errno != EWOULDBLOCK);
  if (!is_free || !is_open_at(lock, lock_path(path))) {
    close(lock);
    return nullptr;
  }
  std::unique_ptr<StagingFolder> folder(new StagingFolder(path, lock));
  folder->remove_files();
  return folder;
}

StagingFolder::~StagingFolder() {
  remove_files();
  unlink(lock_path(path_).c_str());
  close(lock_);
  rmdir(path_.c_str());
}

void StagingFolder::remove_files() const {
  DIR* const listing = opendir(path_.c_str());
  if (listing == nullptr) return;
  while (const dirent* file = readdir(listing)) {
    if (std::isdigit(file->d_name[0]) != 0) unlinkat(dirfd(listing), file->d_name, 0);
  }
  closedir(listing);
}

}  // namespace lazuli
