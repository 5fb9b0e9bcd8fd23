#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "weft/io/arrays/zip_reader.hpp"

namespace weft::detail {

/// Makes an archive in memory. It always has 64-bit sizes, so that small and large files take one path.
class ZipWriter {
 public:
  void add(const std::string& name, std::string_view contents, bool compresses) {
    constexpr std::uint16_t utf8_names = 0x800, first_day_of_1980 = 0x21;
    const std::string packed = compresses ? compress(contents, io::Compression::deflate) : "";
    const std::string_view body = compresses ? packed : contents;
    const std::string shared =
        fields(version, utf8_names, compresses ? zip::deflated : zip::stored, std::uint16_t{0}, first_day_of_1980,
               zip_checksum(contents), zip::see_zip64, zip::see_zip64, static_cast<std::uint16_t>(name.size()));
    const std::string sizes = fields(std::uint64_t{contents.size()}, std::uint64_t{body.size()});
    directory_ += concat(zip::entry, fields(version), shared, fields(std::uint16_t{28}), std::string(10, '\0'),
                         fields(zip::see_zip64), name, fields(zip::zip64_field, std::uint16_t{24}), sizes,
                         fields(std::uint64_t{bytes_.size()}));
    bytes_ += concat(zip::member, shared, fields(std::uint16_t{20}), name, fields(zip::zip64_field, std::uint16_t{16}),
                     sizes);
    bytes_ += body;
    ++count_;
  }

  const std::string& finish() {
    const std::uint64_t offset = bytes_.size(), size = directory_.size();
    const auto short_count = static_cast<std::uint16_t>(std::min<std::uint64_t>(count_, 0xFFFF));
    const auto clipped = [](std::uint64_t number) {
      return static_cast<std::uint32_t>(std::min<std::uint64_t>(number, zip::see_zip64));
    };
    // NumPy knows an empty archive by its starting with the short end.
    if (count_ != 0) {
      bytes_ += concat(directory_, zip::end64,
                       fields(std::uint64_t{44}, version, version, std::uint64_t{0}, count_, count_, size, offset),
                       zip::locator, fields(std::uint32_t{0}, offset + size, std::uint32_t{1}));
    }
    return bytes_ += concat(zip::end, fields(std::uint32_t{0}, short_count, short_count, clipped(size), clipped(offset),
                                             std::uint16_t{0}));
  }

 private:
  static constexpr std::uint16_t version = 45;

  template <class... Numbers> static std::string fields(Numbers... numbers) {
    std::string bytes;
    (append_fixed(bytes, numbers), ...);
    return bytes;
  }

  std::string bytes_, directory_;
  std::uint64_t count_ = 0;
};

}  // namespace weft::detail
