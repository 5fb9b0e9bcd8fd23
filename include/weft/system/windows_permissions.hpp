#pragma once

#include "weft/system/file_calls.hpp"

#ifdef _WIN32

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "weft/system/windows_api.hpp"

namespace weft::detail {
namespace windows {

/// The `parts` of a file's security descriptor, or nothing if the file or its file system has none.
inline std::vector<char> security_of(const std::string& path, Word parts) {
  const auto& of_file = api<SecurityApi>().of_file;
  const std::filesystem::path name = checked_path(path);
  Word size = 0;
  of_file(name.c_str(), parts, nullptr, 0, &size);
  std::vector<char> descriptor(size);
  if (size != 0 && of_file(name.c_str(), parts, descriptor.data(), size, &size) == 0) descriptor.clear();
  return descriptor;
}

/// Whether an identifier is that of this user, or of one who could harm this user anyway.
inline bool is_trusted(void* who) {
  constexpr int token_user = 1, creator = 3, system = 22, administrators = 26;
  constexpr std::intptr_t this_process_token = -4;
  const auto& security = api<SecurityApi>();
  std::array<void*, 16> user{};  // starts with the address of its identifier
  Word size = 0;
  void* const buffer = static_cast<void*>(user.data());
  if (security.token_information(pointer(this_process_token), token_user, buffer, sizeof user, &size) == 0)
    return false;
  return security.are_equal(who, user[0]) != 0 ||
         std::ranges::any_of(std::array{creator, system, administrators},
                             [&](int kind) { return security.is_well_known(who, kind) != 0; });
}

}  // namespace windows

inline bool is_writable_by_others(const std::string& folder) {
  using namespace windows;
  // Adding files or folders, deleting them, changing the rights or the owner, and the two generic rights with these.
  constexpr Word writing = 0x2 | 0x4 | 0x40 | 0x40000 | 0x80000 | generic_write | 0x10000000;
  constexpr std::uint8_t denies = 1;
  const auto& security = api<SecurityApi>();
  std::vector<char> descriptor = security_of(folder, owner_information | access_list_information);
  void* owner = nullptr;
  AccessList* list = nullptr;
  int ignored = 0;
  if (descriptor.empty()) return true;
  security.owner(descriptor.data(), &owner, &ignored);
  security.access_list(descriptor.data(), &ignored, &list, &ignored);
  if (owner == nullptr || list == nullptr || !is_trusted(owner)) return true;
  for (Word index = 0; index < list->entry_count; ++index) {
    void* found = nullptr;
    if (security.entry(list, index, &found) == 0) return true;
    auto& entry = *static_cast<AccessEntry*>(found);
    if (entry.type != denies && (entry.rights & writing) != 0 && !is_trusted(&entry.who)) return true;
  }
  return false;
}

}  // namespace weft::detail

#endif
