#include <filesystem>

#include "data/support.hpp"

namespace test::pipelines {

inline std::vector<std::string> all_of(const Lines& dataset) {
  std::vector<std::string> all;
  for (const std::string& line : dataset) all.push_back(line);
  return all;
}

inline void write_records(const std::string& path, const std::vector<std::string>& records) {
  tf::io::TFRecordWriter writer(path);
  for (const std::string& record : records) writer.write(record);
}

TEST_CASE_METHOD(TemporaryFolder, "lines are split as in TensorFlow") {
  using All = std::vector<std::string>;
  const std::string file = *this / "lines.txt";
  const auto lines_of = [&](const std::string& text) {
    tf::io::write_file(file, text);
    return all_of(data::TextLineDataset(file));
  };
  CHECK_FAILS(NotFoundError, "lines.txt", data::TextLineDataset(file).begin());
  CHECK(lines_of("a\r\nb\r\n") == All{"a", "b"});
  CHECK(lines_of("a\rb\n") == All{"ab"});
  CHECK(lines_of("\xEF\xBB\xBFz\n") == All{"z"});
  CHECK(lines_of("a\nb") == All{"a", "b"});
  CHECK(lines_of("\na\n\n") == All{"", "a", ""});
  CHECK(lines_of(" a \n") == All{" a "});
  CHECK(lines_of("").empty());

  const std::string long_line(200'000, 'x');
  CHECK(lines_of("a\n" + long_line + "\nb") == All{"a", long_line, "b"});
  CHECK_FAILS(ResourceExhaustedError, "at offset 2",
              all_of(data::TextLineDataset(file, {.limits = {.record_bytes = 99}})));
}

TEST_CASE_METHOD(Fresh, "files are named by a list, a pattern or a placeholder") {
  const TemporaryFolder folder;
  for (const char* name : {"b.txt", "a.txt", "c.csv"}) tf::io::write_file(folder / name, std::string(name, 1));
  CHECK(elements(data::TextLineDataset({folder / "c.csv", folder / "a.txt"})) == "c a");
  CHECK(elements(data::TextLineDataset(std::filesystem::path(folder / "c.csv"))) == "c");
  CHECK(elements(data::TextLineDataset(data::list_files(folder / "*.txt", {.shuffle = false}))) == "a b");
  CHECK(all_of(data::list_files(folder / "?.*")).size() == 3);
  CHECK_FAILS(NotFoundError, "no file matches", data::list_files(folder / "missing/*.png"));

  const auto names = tf::placeholder<std::string>("names");
  const auto iterator = data::TextLineDataset(names).make_initializable_iterator();
  session.run(iterator.initializer(), {{names, folder / "b.txt"}});
  CHECK(drain(session, iterator.get_next()) == "b");
}

TEST_CASE("TensorFlow's records are read, plain or compressed") {
  const auto plain = all_of(data::TFRecordDataset(reference_file("examples.tfrecords")));
  CHECK(plain.size() >= 5);
  CHECK(all_of(data::TFRecordDataset(reference_file("examples.tfrecords.gz"), {tf::io::Compression::gzip})) == plain);
}

TEST_CASE_METHOD(TemporaryFolder, "after a record that is cut short anywhere comes the next file") {
  const std::string whole = *this / "whole", cut = *this / "cut";
  write_records(whole, {"a", "b"});
  const std::string bytes = tf::io::read_file(whole);
  for (std::size_t size = bytes.size() / 2 + 1; size < bytes.size(); ++size) {
    tf::detail::OutputFile file({cut, tf::detail::File::Mode::overwrite});
    file.write(bytes.substr(0, size));
    file.close();
    CHECK_FAILS(DataLossError, "cut: at offset 17", all_of(data::TFRecordDataset(cut)));
    CHECK(elements(data::TFRecordDataset({cut, *this / "missing", whole}).ignore_errors()) == "a a b");
  }
  tf::io::write_file(cut, "no records at all");
  CHECK(elements(data::TFRecordDataset(cut).repeat().ignore_errors()).empty());
}

TEST_CASE_METHOD(TemporaryFolder, "a CSV dataset gives columns by name, and goes on after a bad row") {
  const std::string first = *this / "first.csv", second = *this / "second.csv";
  tf::io::write_file(first, "\xEF\xBB\xBFname;size;note\nann;1,5;\nbob;;\n");
  tf::io::write_file(second, "size,name\n1,cy\n2,di\n3,ed\nlarge,flo\n5,too,many\n4,gus\n");
  const data::CsvDataset<std::string, float> rows({first, second}, {.select_columns = {"name", "size"}},
                                                  {std::nullopt, -1});
  const Lines described = rows.map([](const std::string& name, const Floats& size) { return concat(name, size()); });
  CHECK(elements(described) == "ann1.5 bob-1 cy1 di2 ed3 ! ! gus4");
  CHECK_FAILS(InvalidArgumentError, "second.csv: row 5", all_of(described));
  CHECK_FAILS(InvalidArgumentError, "select_columns", data::CsvDataset<std::string, float>(first).begin());
}

TEST_CASE_METHOD(TemporaryFolder, "lines lose their byte order mark, and text of another encoding is refused") {
  tf::io::write_file(*this / "notepad",
                     "\xEF\xBB\xBF"
                     "one\r\ntwo\r\n");
  CHECK(elements(data::TextLineDataset(*this / "notepad")) == "one two");
  tf::io::write_file(*this / "wide", "\xFF\xFEx");
  CHECK_FAILS(InvalidArgumentError, "UTF-16", data::TextLineDataset(*this / "wide").begin());
}

TEST_CASE_METHOD(TemporaryFolder, "the CSV files of a dataset agree on their columns, or are read by name") {
  tf::io::write_file(*this / "a", "age,income\n30,5000\n");
  tf::io::write_file(*this / "b", "income,age\n6000,40\n");
  tf::io::write_file(*this / "c", "Age, Income\n50,7000\n");
  const auto ages = [&](const tf::io::CsvOptions& options) {
    const data::CsvDataset<std::int64_t, std::int64_t> rows({*this / "a", *this / "b", *this / "c"}, options);
    return elements(rows.map([](const Longs& age, const Longs& /*income*/) { return age(); }));
  };
  CHECK(ages({}) == "30 ! 50");
  CHECK(ages({.select_columns = {"age", "income"}}) == "30 40 50");
}

}  // namespace test::pipelines
