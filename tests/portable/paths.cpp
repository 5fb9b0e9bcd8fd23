#include <weft/io/encoding/decimal.hpp>

#include "portable/every_format.hpp"

namespace test::portable {

using Names = std::vector<std::string>;

/// Spaces, four scripts, and a character that takes two units of UTF-16.
const fs::path any_script = u8"mes modèles/модель 模型 \U0001F9F5";

TEST_CASE("every format is written and read by a std::filesystem::path in any script") {
  const TemporaryFolder root;
  EveryFormat().write(root.path() / any_script);
  CHECK(fs::is_regular_file(root.path() / any_script / "model.onnx.data"));
  EveryFormat().check(root.path() / any_script);
}

TEST_CASE("writes what tests/stored/windows holds", "[.every_format]") { EveryFormat().write(fs::current_path()); }

TEST_CASE("every format that was written on Windows opens") { EveryFormat().check(stored_file("windows")); }

TEST_CASE_METHOD(Fresh, "a path may be text in any encoding that its type names, and comes back as UTF-8") {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / any_script / "words.txt";
  const std::string text = folder / "mes modèles/модель 模型 \U0001F9F5/words.txt";
  tf::io::write_file(path, "loom");
  for (const tf::Path& same : std::vector<tf::Path>{text, text.c_str(), std::string_view(text), path.u8string(),
                                                    path.u16string(), path.native(), fs::directory_entry(path)}) {
    CHECK(tf::io::read_file(same) == "loom");
  }
  CHECK_FAILS(NotFoundError, text + "~", tf::io::read_file(text + "~"));

  using Lines = tf::data::TextLineDataset;
  const auto first_of = [&](const auto& dataset) { return session.run(dataset.make_one_shot_iterator().get_next())(); };
  CHECK(first_of(tf::data::list_files(folder / "mes mod?les/* ?/*.txt")) == text);
  for (const Lines& lines : {Lines(path), Lines({path, path}), Lines(std::vector{path}), Lines({text, text})})
    CHECK(first_of(lines) == "loom");
  CHECK(session.run(tf::io::read_file(tf::constant(text)))() == "loom");

  const tf::Variable weight(1.0F);
  tf::train::Supervisor supervisor({.logdir = path.parent_path()});
  supervisor.managed_session().run(weight);
  CHECK(tf::train::latest_checkpoint(path.parent_path()).has_value());
}

TEST_CASE("patterns of paths are the shell's") {
  const TemporaryFolder folder;
  for (const char* name : {"a1.txt", "a22.txt", "b-.txt", "[x].txt", "é.txt", ".hidden", "one/a", "two/a", "two/b"})
    tf::io::write_file(folder / name, "");
  const WorkingDirectory in_it(folder.path());
  using tf::detail::matching_paths;
  CHECK(matching_paths("a*.txt") == Names{"a1.txt", "a22.txt"});
  CHECK(matching_paths("*2*t*") == Names{"a22.txt"});
  CHECK(matching_paths("?.txt") == Names{"é.txt"});
  CHECK(matching_paths("[a-b][!0-9].txt") == Names{"b-.txt"});
  CHECK(matching_paths("?[1-].*") == Names{"a1.txt", "b-.txt"});
  CHECK(matching_paths("[[]x[]]*") == Names{"[x].txt"});
  CHECK(matching_paths("[à-ü]*") == Names{"é.txt"});
  CHECK(matching_paths("*/a") == Names{"one/a", "two/a"});
  CHECK(matching_paths("t*/*") == Names{"two/a", "two/b"});
  CHECK(matching_paths("*/") == Names{"one/", "two/"});
  CHECK(matching_paths(".*") == Names{".hidden"});
  CHECK(matching_paths(folder / "one/../*1.txt") == Names{folder / "one/../a1.txt"});
  CHECK(matching_paths(tf::detail::is_windows ? R"(two\[b])" : R"(\[x].txt)").size() == 1);
  for (const char* pattern : {"*hidden", "a1.txt/*", "[a", "a?", "", "*a*a*a*a*a*a*a*a*a*a*a*b"})
    CHECK_FAILS(NotFoundError, "no file matches", matching_paths(pattern));
}

TEST_CASE("decimals are read alike by every standard library") {
  const auto parse = tf::detail::parse_decimal<double>;
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto number = std::bit_cast<double>(random());
    if (!std::isnan(number)) REQUIRE(parse(tf::detail::concat(number)) == number);
  }
  CHECK(parse("-.5E+1") == -5);
  CHECK(parse("5.") == 5);
  CHECK(parse("5e-324") == std::numeric_limits<double>::denorm_min());
  CHECK(parse("0e99999999999999999999") == 0);
  CHECK(parse("-Infinity") == -inf);
  CHECK(std::isnan(parse("NaN").value()));
  for (const char* text :
       {"", ".", "-", "+1", " 1", "1 ", "1,5", "1e", "1e+", "e5", "0x10", "1.2.3", "1e999", "1e-999"})
    CHECK(parse(text) == std::nullopt);
}

}  // namespace test::portable
