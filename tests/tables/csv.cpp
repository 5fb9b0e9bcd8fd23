#include <weft/io/csv.hpp>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::csv {

using namespace std::string_literals;
using Strings = xt::xarray<std::string>;
using Options = tf::io::CsvOptions;

struct Sheet {
  std::string holding(const std::string& text) const {
    tf::detail::OutputFile file({path, tf::detail::File::Mode::overwrite});
    file.write(text);
    file.close();
    return path;
  }
  tf::io::CsvTable read(const std::string& text, const Options& options = {}) const {
    return tf::io::read_csv(holding(text), options);
  }
  Doubles x(const std::string& text, const Options& options = {}) const {
    return read(text, options).column<double>("x");
  }

  TemporaryFolder folder;
  std::string path = folder / "sheet.csv";
};

std::string utf16(std::u16string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto low = static_cast<char>(unit), high = static_cast<char>(unit >> 8U);
    bytes += is_big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

TEST_CASE_METHOD(Sheet, "each way of saving a table gives the clean file's result") {
  const std::string clean = "name,x,n\nZoë,1234.5,1\n\"a, \"\"b\"\"\",-0.25,2000\n";
  const std::u16string wide = u"name\tx\tn\r\nZoë\t1234.5\t1\r\n\"a, \"\"b\"\"\"\t-0.25\t2000\r\n";
  const std::vector<std::string> files{
      clean,
      "\xEF\xBB\xBF" + clean,
      "\xFF\xFE" + utf16(wide, false),
      "\xFE\xFF" + utf16(wide, true),
      tf::detail::compress(clean, tf::io::Compression::gzip),
      "name,x,n\rZoë,1234.5,1\r\n\"a, \"\"b\"\"\",-0.25,2000",
      "\n Name , X ,N\n\n Zoë , 1234.5,1.0\n  \n,,\n \"a, \"\"b\"\"\" ,-2.5E-1,2e3\n,,\n\x1A",
      "Sales, 2024\n\n" + clean,
      "\"Q3\" report,,\nExported by,Jo,\n,,\n" + clean,
      "x\n" + clean,
      "```csv\n" + clean + "```\n",
      "name,x,n,\nZoë,1234.5,1,note\n\"a, \"\"b\"\"\",-0.25,2000,\n",
      "name,x,n\nZoë,1234.5,1,\n\"a, \"\"b\"\"\",-0.25,2000,\n",
      ",n,other,x,name\n0,1,,1234.5,Zoë\n1,2000,,-0.25,\"a, \"\"b\"\"\"\n",
      "name,x,n\nZoë,\"1,234.5\",1\n\xEF\xBB\xBFname,x,n\n\"a, \"\"b\"\"\",(0.25),\"2,000\"\n",
      "name;x;n\nZoë;1.234,5;1\n\"a, \"\"b\"\"\";-0,25;2.000\n",
      "sep=;\nname;x;n\nZoë;1\u00A0234,5;1\n\"a, \"\"b\"\"\";\u22120,25;2\u202F000\n",
      "name|x|n\nZoë|1'234.5|+1\na, \"b\"|0.25-|2'000\n",
      "name,x,n\nZoë,\"1234,5\",1\n\"a, \"\"b\"\"\",\"-0,25\",2000\n"};
  for (const std::string& file : files) {
    for (const Options& options : {Options{}, Options{.select_columns = {"x", "n", "name"}}}) {
      INFO(file);
      const auto table = read(file, options);
      CHECK(table.column<std::string>("name") == Strings{"Zoë", "a, \"b\""});
      CHECK(table.columns<double>({"x", "n"}) == Doubles{{1234.5, 1}, {-0.25, 2000}});
      CHECK(table.column<int>("n") == Ints{1, 2000});
    }
    CHECK(x(file, {.select_columns = {"x"}}) == Doubles{1234.5, -0.25});
  }
}

TEST_CASE_METHOD(Sheet, "a file that can be read in two ways names the option that settles it") {
  const std::string thousands = "n;x\n1;1.234\n2;12\n";
  CHECK_FAILS(InvalidArgumentError,
              "sheet.csv: row 2, column 2 ('x'): '1.234' is 1.234 with a decimal point, but 1234 with a decimal comma; "
              "set `decimal_mark`",
              x(thousands));
  CHECK(x(thousands, {.decimal_mark = ','}) == Doubles{1234, 12});
  CHECK(x(thousands, {.decimal_mark = '.'}) == Doubles{1.234, 12});
  CHECK(x("n,x\n1,1.234\n") == Doubles{1.234});
  CHECK_FAILS(InvalidArgumentError, "`decimal_mark`", x("n,x\n1,\"1,234\"\n"));
  CHECK_FAILS(InvalidArgumentError, "row 3, column 2 ('x'): '2,5' is not a number if", x("n;x\n1;1.5\n2;2,5\n"));

  CHECK_FAILS(InvalidArgumentError, "`field_delim`", read("1,5;2\n3,5;4\n", {.header = false}));
  CHECK(read("1,5;2\n3,5;4\n", {.header = false, .field_delim = ';'}).column<double>("0") == Doubles{1.5, 3.5});

  CHECK_FAILS(InvalidArgumentError, "`decimal_mark`", x("pair,x\n\"1,5\",1.234\n"));

  CHECK_FAILS(InvalidArgumentError, "row 1, column 1 ('5.1'): the name is a number", read("5.1,a\n4.9,b\n"));
  CHECK(x("n,,x\n1,2,3\n4,5,6\n") == Doubles{3, 6});
  const std::string years = "Title,,\nland,2019,2020\na,1,2\n";
  CHECK_FAILS(InvalidArgumentError, "row 2, column 2 ('2019'): the name is a number", read(years));
  CHECK(read(years, {.skip_rows = 1}).column<int>("2020") == Ints{2});
  CHECK(read(years, {.select_columns = {"2020"}}).column<int>("2020") == Ints{2});

  const std::string grouped = "Text,Numbers,\nname,x,n\na,1,2\nb,3,4\n";
  CHECK_FAILS(InvalidArgumentError, "or `skip_rows` if it is the header", read(grouped));
  CHECK(x(grouped, {.skip_rows = 1}) == Doubles{1, 3});
  CHECK(x(grouped, {.select_columns = {"x"}}) == Doubles{1, 3});

  const std::string unmarked = utf16(u"n,x\n1,2\n", false);
  CHECK_FAILS(InvalidArgumentError, "if this is UTF-16 with no byte order mark, set `encoding`", read(unmarked));
  CHECK(x(unmarked, {.encoding = "UTF-16LE"}) == Doubles{2});
  CHECK_FAILS(InvalidArgumentError, "the encoding 'runes' is unknown", read(unmarked, {.encoding = "runes"}));

  const std::string totals = "item,x\nsum,1\nb,2\nTotal:,3\n,\n";
  CHECK_FAILS(InvalidArgumentError, "row 4, column 1 ('item'): 'Total:' may label a row of totals", x(totals));
  CHECK(x(totals, {.total_rows = tf::io::TotalRows::skip}) == Doubles{1, 2});
  CHECK(x(totals, {.total_rows = tf::io::TotalRows::keep}) == Doubles{1, 2, 3});

  const std::string units = "item,x\n,kg\na,1\nb,2\n";
  CHECK_FAILS(InvalidArgumentError, "`skip_after_header`", read(units));
  CHECK(x(units, {.skip_after_header = 1}) == Doubles{1, 2});
  CHECK(read(units, {.skip_after_header = 0}).size() == 3);

  const std::string legacy = "name;x\nZo\xEB;1\n";
  CHECK(x(legacy) == Doubles{1});
  CHECK_FAILS(InvalidArgumentError, "'Zo\\xEB' is not UTF-8; name the file's `encoding`",
              read(legacy).column<std::string>("name"));
  CHECK(read(legacy, {.encoding = "windows-1252"}).column<std::string>("name") == Strings{"Zoë"});

  const std::string details = "by,Jo\n\nn,x\n1,2\n";
  CHECK_FAILS(NotFoundError, "among 'by', 'Jo'; if that is not the header, set `skip_rows`", x(details));
  CHECK(x(details, {.skip_rows = 2}) == Doubles{2});
  CHECK(x(details, {.select_columns = {"x"}}) == Doubles{2});
}

TEST_CASE_METHOD(Sheet, "a file without a last line end keeps its last letter in any encoding") {
  CHECK(read("x,name\n1,Hanoi", {.encoding = "windows-1258"}).column<std::string>("name") == Strings{"Hanoi"});
  CHECK(read("x,name\n1,\xE0\xE1", {.encoding = "windows-1255"}).column<std::string>("name") ==
        Strings{"\u05D0\u05D1"});
}

TEST_CASE_METHOD(Sheet, "a file of one column has no delimiter") {
  CHECK(x("x\n1,5\n2,25\n") == Doubles{1.5, 2.25});
  CHECK(x("Title\n\nx\n1,5\n2\n", {.select_columns = {"x"}}) == Doubles{1.5, 2});
  CHECK(read("x\n1\n\"\"\n\n3\n").column<int>("x", -1) == Ints{1, -1, 3});
}

TEST_CASE_METHOD(Sheet, "a cell that is not of the type asked for names its row, column and fault") {
  const auto cell = [&](const std::string& text) { return read("n,x\n\n1," + text + "\n"); };
  for (const std::string text :
       {"about 3", "12%", "$5", "1.2.3", "0x10", "1 2", "--1", "1e", "2024-01-02", "\"12,34,5\""})
    CHECK_FAILS(InvalidArgumentError, "is not a number", cell(text).column<float>("x"));
  CHECK_FAILS(InvalidArgumentError, "row 3, column 2 ('x'): '#DIV/0!' is a spreadsheet's error",
              cell("#DIV/0!").column<float>("x", 0));
  CHECK_FAILS(InvalidArgumentError, "'n/a' is a missing value", cell("n/a").column<float>("x"));
  CHECK_FAILS(InvalidArgumentError, "does not fit float32", cell("1e39").column<float>("x"));
  CHECK_FAILS(InvalidArgumentError, "does not fit uint8", cell("256").column<std::uint8_t>("x"));
  CHECK_FAILS(InvalidArgumentError, "not a whole number", cell("1.5").column<int>("x"));
  CHECK_FAILS(InvalidArgumentError, "may have lost digits", cell("1.23457E+11").column<std::int64_t>("x"));
  CHECK(cell("9007199254740993").column<std::int64_t>("x")(0) == 9007199254740993);
  CHECK(cell("\"12,34,567\"").column<int>("x")(0) == 1234567);
  CHECK(cell("").column<float>("x", 7)(0) == 7);
  CHECK(cell("NA").column<std::string>("x")(0) == "NA");
  CHECK(cell("TRUE").column<bool>("x")(0));
  CHECK(near(cell("NaN").column<float>("x"), {nan}));
}

TEST_CASE_METHOD(Sheet, "a column of True and False reads as bool, and as 1 and 0 in any other dtype") {
  const auto table = read("age,smokes,score\n30,,2\n41,True,TRUE\n52, false ,4\n63,TRUE,5\n");
  CHECK(table.column<bool>("smokes", false) == xt::xarray<bool>{false, true, false, true});
  CHECK(table.columns<float>({"age", "smokes"}, -1) == Floats{{30, -1}, {41, 1}, {52, 0}, {63, 1}});
  CHECK(table.column<int>("smokes", 7) == Ints{7, 1, 0, 1});
  CHECK(table.column<std::string>("smokes")(1) == "True");
  CHECK_FAILS(InvalidArgumentError, "row 3, column 3 ('score'): 'TRUE' is not a number", table.column<int>("score"));
  CHECK(read("a,b\nTrue,False\nFalse,False\n").columns<int>({"a", "b"}) == Ints{{1, 0}, {0, 0}});
  CHECK(read("x\nFalse\nTrue\n").column<double>("x") == Doubles{0, 1});
  CHECK(read("True,1\nFalse,2\n", {.header = false}).columns<int>({"0", "1"}) == Ints{{1, 1}, {0, 2}});
  CHECK_FAILS(InvalidArgumentError, "'maybe' is not a number", read("x\nTrue\nmaybe\n").column<int>("x"));
}

TEST_CASE_METHOD(Sheet, "rows and headers that do not fit are refused") {
  CHECK_FAILS(InvalidArgumentError, "row 3, column 3: the row has 3 cells, but the header has 2",
              read("n,x\n1,2\n2,1,234\n3,4\n"));
  CHECK_FAILS(InvalidArgumentError, "row 3, column 3: the row has 3 cells", read("x,n\n1,2\n1,234,\n3,4\n"));
  CHECK_FAILS(InvalidArgumentError, "row 3, column 2 ('x'): the row has 1 cell", read("n,x\n1,2\n3"));
  CHECK_FAILS(InvalidArgumentError, "row 2, column 1 ('n'): its quote is never closed", read("n,x\n\"1,2\n3,4\n"));
  CHECK_FAILS(InvalidArgumentError, "text follows its closing quote", read("n,x\n\"a\"b,2\n"));
  CHECK_FAILS(InvalidArgumentError, "columns 1 and 3 are both called 'x'", x("x,n,x\n1,2,3\n"));
  CHECK(x("X,x\n1,2\n") == Doubles{2});
  CHECK(read("GRÖSSE,\"ВЕС\nКГ\"\n1,2\n").columns<int>({"Größe", "вес кг"}) == Ints{{1, 2}});
  CHECK(read("ŁÓDŹ,ΟΔΌΣ\n1,2\n").columns<int>({"łódź", "οδός"}) == Ints{{1, 2}});
  CHECK_FAILS(NotFoundError, "no column 'cat'", read("name,pet\nAnn,cat\nBob,dog\n", {.select_columns = {"cat"}}));
  CHECK_FAILS(InvalidArgumentError, "`select_columns` is empty", read("n,x\n1,2\n", {.select_columns = {}}));
  CHECK_FAILS(NotFoundError, "no column 'cat'", read("n,pet\n1,cat\n2,dog\n", {.select_columns = {"cat"}}));
  CHECK_FAILS(InvalidArgumentError, "the file is empty", read("\xEF\xBB\xBF\r\n"));
  CHECK_FAILS(InvalidArgumentError, "save the sheet as CSV", read("PK\3\4 and so on"));
  CHECK_FAILS(DataLossError, "before offset 5: the text is cut short", read("\xFF\xFEx\0\n"s));
  CHECK_FAILS(ResourceExhaustedError, "the length of row 2",
              read("x\n" + std::string(200, '1'), {.limits = {.record_bytes = 100}}));
  CHECK(read("n,x\n").columns<float>({"n", "x"}).shape(1) == 2);
}

TEST_CASE_METHOD(Sheet, "a reader goes on after a bad row") {
  tf::io::CsvReader reader(holding("n,x\n1,2\n3\n4,5\n"), {.select_columns = {"x"}});
  CHECK_FAILS(FailedPreconditionError, "call next()", reader.get<int>("x"));
  CHECK((reader.next() && reader.get<int>("x") == 2));
  CHECK_FAILS(InvalidArgumentError, "row 3", reader.next());
  CHECK((reader.next() && reader.row() == 4 && reader.get<int>(0) == 5));
  CHECK(!reader.next());
}

TEST_CASE_METHOD(Sheet, "a reader ends at damage, and never gives half a row") {
  std::string text = "x\n";
  for (int row = 0; row < 20'000; ++row) text += "1234567\n";
  const std::string gzipped = tf::detail::compress(text, tf::io::Compression::gzip);
  tf::io::CsvReader reader(holding(gzipped.substr(0, gzipped.size() - 12)));
  bool are_whole = true;
  CHECK_FAILS(DataLossError, "cut short", while (reader.next()) are_whole = are_whole && reader.get<int>(0) == 1234567);
  CHECK((are_whole && !reader.next()));
}

TEST_CASE_METHOD(Sheet, "any text survives quoting, across the blocks that a file is read in") {
  std::mt19937 random(5);
  const std::array<std::string, 9> pieces{"a", "é", "😀", ",", ";", "\t", "\"", "\n", " "};
  for (const std::string delimiter : {",", ";", "\t"}) {
    std::vector<std::string> texts(4000);
    std::string file = "x" + delimiter + "text\r\n";
    for (std::size_t row = 0; row < texts.size(); ++row) {
      file += std::to_string(row) + delimiter + '"';
      for (auto length = random() % 40; length > 0; --length) {
        const std::string& piece = pieces[random() % pieces.size()];
        texts[row] += piece;
        file += piece == "\"" ? "\"\"" : piece == "\n" ? "\r\n" : piece;
      }
      file += "\"\r\n";
    }
    const auto table = read(file, {.encoding = delimiter == ";" ? "utf8" : ""});
    CHECK(table.column<int>("x") == Ints(xt::arange<int>(4000)));
    CHECK(std::ranges::equal(table.column<std::string>("text").storage(), texts));
  }
}

TEST_CASE_METHOD(Sheet, "UTF-16 survives where a block ends within a character") {
  std::u16string text = u"x,text\n";
  for (int row = 0; row < 30'000; ++row) text += u"1,😀张\n1,😀\n";
  const Strings texts = read("\xFF\xFE" + utf16(text, false)).column<std::string>("text");
  CHECK(std::ranges::count(texts.storage(), "😀张") == 30'000);
  CHECK(std::ranges::count(texts.storage(), "😀") == 30'000);
}

TEST_CASE_METHOD(Sheet, "no row of data is taken for the header") {
  for (const std::string first : {"red,31,4", "red,2024-01-02,x", "red,12%,x", "blue,small,x", "Ann,1999,2000"}) {
    const std::string text = first + "\nblue,1987,1990\ngreen,1944,1970\n";
    CHECK_FAILS(InvalidArgumentError, "this row may be data; set `header`", read(text));
    CHECK(read(text, {.header = false, .skip_after_header = 0}).size() == 3);
    CHECK(read(text, {.skip_rows = 0}).size() == 2);
  }
  CHECK(read("name,city,\nAnn,Oslo,red\nBob,Rome,blue\n").column<std::string>("name") == Strings{"Ann", "Bob"});
  CHECK(read("Title,,\nname,city,\nAnn,Oslo,\nBob,Rome,blue\nCy,Bern,red\nDi,Riga,tan\n").size() == 4);
  CHECK(read("Title,,\nname,city,hue\nAnn,Oslo,red\n").size() == 1);
  CHECK_FAILS(InvalidArgumentError, "the row above may be the header", read("name,city\nAnn,Oslo,red\nBob,Rome,tan\n"));
  CHECK_FAILS(InvalidArgumentError, "the row above may be the header", read("name,\nAnn,Oslo\nBob,Rome\n"));
  CHECK_FAILS(InvalidArgumentError, "the row above may be the header",
              read("name,city,\n\nAnn,Oslo,red\nBob,Rome,tan\n"));
}

TEST_CASE_METHOD(Sheet, "no total is read as data, wherever it stands") {
  for (const std::string rows : {"Total,3\na,1\nb,2\n", "a,1\nEast Total,1\nb,2\n", "a,1\nb,2\nSum,3\nMean,1.5\n",
                                 "a,1\nb,2\nTotal sales,3\n"}) {
    CHECK_FAILS(InvalidArgumentError, "may label a row of totals", x("item,x\n" + rows + "Source: a survey,\n"));
    CHECK(x("item,x\n" + rows, {.total_rows = tf::io::TotalRows::skip}) == Doubles{1, 2});
  }
  CHECK(x("film,x\nTotal Recall,1\nAlien,2\n") == Doubles{1, 2});
}

}  // namespace test::csv
