#ifndef GRAFT_SERIALIZATION_FILES_PATH_H_
#define GRAFT_SERIALIZATION_FILES_PATH_H_

#include <optional>
#include <string>
#include <string_view>

namespace graft {

// Up to and including the last slash; empty if there is none.
inline std::string_view FolderOf(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

inline std::string_view FileNameOf(std::string_view path) {
  return path.substr(FolderOf(path).size());
}

// Absolute, with every symbolic link resolved. Empty, with errno set, if there is no such file.
std::optional<std::string> RealPath(const std::string& path);

// The same for a `folder` as FolderOf gives it. The result ends in a slash too.
std::optional<std::string> RealFolder(std::string_view folder);

// For real paths.
inline bool IsBelow(std::string_view path, std::string_view folder) {
  return !folder.empty() && path.substr(0, folder.size()) == folder;
}

// Whether the text of `location` names something below the folder that it is relative to.
bool StaysBelowFolder(std::string_view location);

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_FILES_PATH_H_
