// What Linux offers beyond POSIX. Elsewhere, and with --define=graft_system=posix, each of these
// does without, and its caller takes the plain way.

#ifndef GRAFT_SERIALIZATION_FILES_SYSTEM_H_
#define GRAFT_SERIALIZATION_FILES_SYSTEM_H_

#include <cstddef>
#include <cstdint>
#include <string>

namespace graft::os {

inline constexpr size_t kHugePage = size_t{2} << 20;

// Only a hint. `memory` is aligned to kHugePage.
void AdviseHugePages(void* memory, size_t size);

// Only a hint: allocating blocks at once is cheaper than page by page.
void Preallocate(int fd, uint64_t offset, uint64_t size);

// Appends to `to` within the kernel. Returns how much it copied, which may be too little or
// nothing.
uint64_t CopyRange(int from, uint64_t offset, uint64_t size, int to);

// Opens a new file in `folder` that has no name yet, or returns -1.
int OpenUnnamed(const std::string& folder, unsigned mode);
// False, with errno set, if it fails.
bool NameUnnamed(int fd, const std::string& path);

// A descriptor that does no more than keep the file alive, or -1.
int Hold(const std::string& path);

// Returns whether the group's bits of `path` mean the same for `fd`. With an access control list
// of Linux they are its mask, so this copies the list.
bool CopyAcl(const std::string& path, int fd);

}  // namespace graft::os

#endif  // GRAFT_SERIALIZATION_FILES_SYSTEM_H_
