#include <weft/lookup.hpp>

#include "data/support.hpp"

namespace test::pipelines {

namespace lookup = tf::lookup;
using Words = std::vector<std::string>;

TEST_CASE_METHOD(Fresh, "a table gives the same values in a graph and on the host") {
  const lookup::StaticHashTable<std::string, float> prices({"tea", "", "tea"}, {2.5, 1, 2.5}, -1);
  CHECK(prices.size() == 2);
  data::Strings asked{"tea", "Tea", "", "tea"};
  asked.reshape({2, 2});
  const auto fed = tf::placeholder<std::string, None, 2>();
  const tf::Tensor<float, None, 2> found = prices.lookup(fed);
  CHECK(session.run(found, {{fed, asked}}) == Floats{{2.5, -1}, {1, 2.5}});
  CHECK(prices.lookup(asked) == Floats{{2.5, -1}, {1, 2.5}});
  CHECK(prices.lookup("tea") == 2.5);
  CHECK(prices.lookup(Words{}).size() == 0);

  const lookup::StaticHashTable<int, bool> is_odd({1, -3, 2}, {true, true, false}, false);
  CHECK(session.run(is_odd.lookup(tf::constant(Longs{-3, 2, (1LL << 32) + 1}))) ==
        xt::xarray<bool>{true, false, false});
  CHECK(lookup::StaticHashTable<int, double>({}, {}, 4).lookup(1) == 4);
}

TEST_CASE_METHOD(Fresh, "a graph keeps its tables alive and apart, and looks up without allocating") {
  const auto ids = tf::constant({1, 2, -1, 0});
  const auto words =
      lookup::index_to_string_table_from_tensor({"a word that is too long for a small string", "b"}).lookup(ids);
  const auto others = lookup::index_to_string_table_from_tensor({"c", "d"}, {.default_value = ""}).lookup(ids);
  CHECK(session.run(std::tuple{words, others}) ==
        std::tuple{data::Strings{"b", "UNK", "UNK", "a word that is too long for a small string"},
                   data::Strings{"d", "", "", "c"}});
  const auto back = lookup::index_table_from_tensor({"b", "UNK"}, {.num_oov_buckets = 1}).lookup(words);
  CHECK(session.run(back) == Longs{0, 1, 1, 2});
  auto call = session.make_callable(tf::group(back, tf::string_to_hash_bucket_fast(words, 5)));
  call();
  CHECK(allocations_in([&] { call(); }) == 0);
}

TEST_CASE_METHOD(Fresh, "unknown keys go to the buckets after the vocabulary") {
  const lookup::IndexTable table = lookup::index_table_from_tensor({"a", "b"}, {.num_oov_buckets = 10});
  CHECK(table.size() == 12);
  for (const std::string word : {"", "c", "zebra"})
    CHECK(table.lookup(word) == 2 + tf::string_to_hash_bucket_fast(word, 10));
  CHECK(lookup::index_table_from_tensor({"a"}).lookup("b") == -1);
  const auto ids = data::from_tensor_slices(Words{"b", "a", "b"})
                       .map([table](const std::string& word) { return table.lookup(word); }, {.num_parallel_calls = 2});
  CHECK(elements(ids) == "1 0 1");

  CHECK_FAILS(InvalidArgumentError, "at least 1", tf::string_to_hash_bucket_fast("a", 0));
  CHECK_FAILS(InvalidArgumentError, "lookup.cpp", tf::string_to_hash_bucket_fast(tf::constant(Words{"a"}), -1));
  CHECK_FAILS(InvalidArgumentError, "cannot be -1", lookup::index_table_from_tensor({"a"}, {.num_oov_buckets = -1}));
  CHECK_FAILS(InvalidArgumentError, "'a' has different values in entries 1 and 3",
              lookup::index_table_from_tensor({"a", "b", "a"}));
  CHECK_FAILS(InvalidArgumentError, "equally many", lookup::IndexTable({"a"}, {1, 2}, 0));
}

TEST_CASE("a vocabulary file is read as editors save it, and its faults are named") {
  const TemporaryFolder folder;
  const auto holding = [path = folder / "words.txt"](const std::string& text) {
    tf::io::write_file(path, text);
    return path;
  };
  const std::string path = holding("\xEF\xBB\xBFthe\t7\r\nof\t-2\r\nand\t4");
  CHECK(lookup::index_table_from_file(path).lookup(Words{"the\t7", "and\t4", "of"}) == Longs{0, 2, -1});
  CHECK(lookup::index_table_from_file(path, {.vocab_size = 2, .default_value = 9, .key_column_index = 0})
            .lookup(Words{"the", "of", "and"}) == Longs{0, 1, 9});
  CHECK(lookup::index_table_from_file(path, {.key_column_index = 0, .value_column_index = 1}).lookup("of") == -2);
  CHECK(lookup::index_to_string_table_from_file(path).lookup(Ints{1, 3}) == data::Strings{"of\t-2", "UNK"});
  CHECK(lookup::index_to_string_table_from_file(path, {.key_column_index = 1, .value_column_index = 0}).lookup(4) ==
        "and");

  using lookup::index_table_from_file;
  CHECK_FAILS(InvalidArgumentError, "vocab_size is 4, but there are 3", index_table_from_file(path, {.vocab_size = 4}));
  CHECK_FAILS(InvalidArgumentError, "line 1: there is no column 2",
              index_table_from_file(path, {.key_column_index = 2}));
  CHECK_FAILS(InvalidArgumentError, "line 1: column 0 is no int64",
              index_table_from_file(path, {.value_column_index = 0}));
  CHECK_FAILS(InvalidArgumentError, "words.txt: line 2: it is empty", index_table_from_file(holding("a\n\nb\n")));
  CHECK_FAILS(InvalidArgumentError, "words.txt: the key 'a' has different",
              index_table_from_file(holding("a\nb\na\n")));
  CHECK_FAILS(InvalidArgumentError, "the vocabulary is empty", index_table_from_file(holding("")));
  CHECK_FAILS(NotFoundError, "absent.txt", index_table_from_file(folder / "absent.txt"));
}

}  // namespace test::pipelines
