// Malformed models, external data, and faults while saving.
#include "support/catch.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>

#include <npufuse/compiled/io.hpp>

#include "onnx_builder.hpp"
#include "support/ge_dump.hpp"
#include "support/run.hpp"

using namespace onnx_test;
namespace fs = std::filesystem;
namespace io = nf::io;

namespace {

struct scratch_folder {
  scratch_folder() { REQUIRE(::mkdtemp(root.data()) != nullptr); }
  ~scratch_folder() { fs::remove_all(root); }

  std::string operator/(const std::string& name) const { return root + '/' + name; }
  std::string put(const std::string& name, const std::string& bytes) const {
    fs::create_directories(fs::path(*this / name).parent_path());
    checked(io::write_file(*this / name, bytes));
    return *this / name;
  }
  auto count(const std::string& folder = ".") const {
    return std::distance(fs::directory_iterator(*this / folder), {});
  }

  std::string root = (fs::temp_directory_path() / "npufuse-XXXXXX").string();
};

void set_entry(TensorProto& stored, const std::string& key, const std::string& text) {
  auto& entry = *stored.add_external_data();
  entry.set_key(key);
  entry.set_value(text);
}

void move_out(TensorProto& stored, const std::string& location, const std::string& offset = "4") {
  stored.clear_float_data();
  stored.set_data_location(TensorProto::EXTERNAL);
  set_entry(stored, "location", location);
  set_entry(stored, "offset", offset);
}

/// The floats 0, 1 and 2.
const std::string data("\0\0\0\0\0\0\x80\x3f\0\0\0\x40", 12);

/// An initializer, one tied to it, and a Constant node, all in one data file.
std::string external_model(const std::string& location, const std::string& offset = "4") {
  model source("x", "Constant : c; Sum x w tied c : y", "y");
  move_out(source.weight("w"), location, offset);
  move_out(source.weight("tied"), location, offset);
  *add_attribute(source.node(0), "value", AttributeProto::TENSOR).mutable_t() = source.graph().initializer(0);
  return source.bytes();
}

void check_weights(const std::string& path) {
  const auto file = checked(npufuse::compiled::load(path, ops()));
  for (const char* name : {"w", "tied", "c"}) {
    CHECK(file->graph().constant_of(value_named(file->graph(), name))->numbers() == std::vector<double>{1, 2});
  }
}

std::string nested(int depth) {
  model source("x", "If x : y", "y");
  NodeProto* holder = &source.node(0);
  for (int i = 0; i < depth; ++i) {
    const std::string name = std::to_string(i);
    holder = add_body(*holder, "then_branch", "", "If x : " + name, name).mutable_node(0);
  }
  return source.bytes();
}

}  // namespace

TEST_CASE("onnx: a malformed graph is refused with the place and the cause") {
  const auto refused = [](const model& source, const char* cause) {
    check_refused(npufuse::compiled::read_onnx(source.bytes(), ops()), cause);
  };
  refused({"x", "Add x b : a; Neg a : b", "b"}, R"(Neg node "n_b": is part of a cycle through the value "a")");
  refused({"x", "Neg \x1b[2J : y", "y"}, R"(Neg node "n_y": reads the undefined value "\x1b[2J")");
  refused({"x", "Neg x : y; Abs x : y", "y"}, R"(Abs node "n_y": the value "y" is defined twice)");
  refused({"x", "Neg x : x", "x"}, R"(the value "x" is defined twice)");
  refused({"x x", "", "x"}, R"(input "x" is defined twice)");
  refused({"x", "", "y"}, R"(the output "y" is undefined)");
  refused({"x", "- x : y", "y"}, "has no op_type");

  const model holder("x", "If x : y", "y");
  NodeProto& inner = *add_body(holder.node(0), "then_branch", "", "Neg lost : t", "t").mutable_node(0);
  refused(holder, R"(If node "n_y": in "then_branch": Neg node "n_t": reads the undefined value "lost")");
  inner.set_input(0, "y");
  refused(holder, "is part of a cycle");
  inner.set_input(0, "x");
  for (int i = 0; i < 2; ++i) add_attribute(inner, "a", AttributeProto::INT);
  refused(holder, R"(has the attribute "a" twice)");

  const model weighted("", "", "w");
  TensorProto& w = weighted.weight("w");
  w.add_dims(3);
  refused(weighted, R"(initializer "w": holds 2 values, but the dims [2,3] need 6)");
  w.set_raw_data("short");
  refused(weighted, "holds both raw data and a list of values");
  w.clear_float_data();
  refused(weighted, "holds 5 bytes, but the dims [2,3] need 24");
  w.set_dims(1, INT64_MAX);
  refused(weighted, "the dims [2,9223372036854775807] overflow");
  w.set_dims(1, -1);
  refused(weighted, "are negative");
}

TEST_CASE("onnx: a fault in a function or a body is named with its place") {
  const auto with_function = [](const std::string& nodes) {
    model source("x", "F x : y", "y");
    FunctionProto& function = *source->add_functions();
    function.set_name("F");
    function.add_input("a");
    function.add_output("b");
    *function.mutable_node() = model("", nodes, "").graph().node();
    return source;
  };
  const auto read = [](const model& source) { return npufuse::compiled::read_onnx(source.bytes(), ops()); };
  const model sound = with_function("Neg t : b; Abs a : t");
  CHECK(checked(checked(read(sound))->serialize()) == sound.bytes());
  check_refused(read(with_function("Neg x : b")), R"(function "F": Neg node "n_b": reads the undefined value "x")");
  check_refused(read(with_function("Neg a : b; Abs a : b")),
                R"(function "F": Abs node "n_b": the value "b" is defined twice)");
  check_refused(read(with_function("Neg t : b; Abs b : t")), R"(function "F": Abs node "n_t": is part of a cycle)");
  check_refused(read(with_function("Neg a : t")), R"(function "F": the output "b" is undefined)");

  TensorProto cut = model("", "", "").weight("w");
  cut.add_dims(3);
  const model in_function = with_function("Constant : b");
  *add_attribute(*in_function->mutable_functions(0)->mutable_node(0), "value", AttributeProto::TENSOR).mutable_t() =
      cut;
  check_refused(read(in_function), R"(function "F": the tensor of Constant node "n_b": holds 2 values)");
  const model in_body("x", "If x : y", "y");
  *add_body(in_body.node(0), "then_branch", "", "", "w").add_initializer() = cut;
  check_refused(read(in_body), R"(If node "n_y": in "then_branch": initializer "w": holds 2 values)");
}

TEST_CASE("onnx: limits") {
  CHECK(checked(checked(npufuse::compiled::read_onnx(nested(64), ops()))->serialize()) == nested(64));
  for (const int depth : {65, 300})
    check_refused(npufuse::compiled::read_onnx(nested(depth), ops()), "deeper than the limit of 64");
  const model wide("x", "If x : y", "y");
  AttributeProto& bodies = add_attribute(wide.node(0), "bodies", AttributeProto::GRAPHS);
  for (int i = 0; i <= 50'000; ++i) bodies.add_graphs();
  check_refused(npufuse::compiled::read_onnx(wide.bytes(), ops()), "more bodies than the limit of 50000");
  const scratch_folder folder;
  check_refused(io::read_file(folder.put("five", "12345"), 4), "larger than the limit of 4 bytes");
  check_refused(io::read_file("/dev/zero", 100'000), "larger than the limit");
}

TEST_CASE("load tells the format by content, and hands its options to a dump") {
  const scratch_folder folder;
  const support::ge_dump bare{{support::ge_data("x", {.shape = {2}})}};
  const std::string dump = folder.put("dump.onnx", bare.onnx_style(2));
  CHECK(checked(npufuse::compiled::load(dump, ops()))->format_name() == "GE ONNX-style dump");
  CHECK(checked(npufuse::compiled::load(dump, ops()))->lost_data());
  CHECK_FALSE(checked(npufuse::compiled::load(dump, ops(), {.assume_level_1 = true}))->lost_data());
  const std::string binary = folder.put("model.pbtxt", model("x", "Relu x : y", "y").bytes());
  CHECK(checked(npufuse::compiled::load(binary, ops(), {.assume_level_1 = true}))->format_name() == "ONNX");
}

TEST_CASE("onnx: a file that is no model is named, with what it is") {
  const scratch_folder folder;
  const std::string whole = model("x", "Relu x : y", "y").bytes();
  const auto refused = [&](const std::string& bytes, const std::string& cause) {
    check_refused(npufuse::compiled::load(folder.put("m.onnx", bytes), ops()), folder / "m.onnx: " + cause);
  };
  refused("", "is empty");
  refused("version https://git-lfs.github.com/spec/v1\n", "is a Git LFS pointer");
  for (const std::size_t width : {2U, 4U}) {
    for (const bool big_endian : {false, true}) {
      std::string wide;
      for (const char letter : std::string("graph {\r\n  name: \"g\"\r\n}")) {
        wide.append(width, '\0');
        wide[wide.size() - (big_endian ? 1 : width)] = letter;
      }
      const std::string zeros(width - 2, '\0');
      refused(wide, "is UTF-16 or UTF-32 text");
      refused((big_endian ? zeros + "\xfe\xff" : "\xff\xfe" + zeros) + wide, "is UTF-16 or UTF-32 text");
    }
  }
  refused("PK\3\4....", "is a ZIP archive");
  refused(std::string("\x10\0\0\0\0\0\0\0{\"a\":", 13), "is a safetensors file");
  refused("Not found\n", "is text");
  refused(whole.substr(0, 20), "is truncated or damaged: the field at byte 2 needs");
  for (std::size_t size = 1; size < whole.size(); ++size)
    CHECK_FALSE(npufuse::compiled::read_onnx(whole.substr(0, size), ops()));
  check_refused(npufuse::compiled::load(folder / "none", ops()), "none: cannot be read: No such file");
  check_refused(npufuse::compiled::load(folder.root, ops()), "is a folder");
  CHECK(checked(npufuse::compiled::load(folder.put("m.txt", whole), ops()))->format_name() == "ONNX");
}

TEST_CASE("onnx: bad external data is refused") {
  const scratch_folder folder;
  folder.put("outside", data);
  folder.put("m/data", data);
  folder.put("m/pointer", "version https://git-lfs.github.com/spec/v1\n");
  fs::create_symlink("../outside", folder / "m/link");
  const auto refused = [&](const std::string& location, const std::string& offset, const std::string& cause) {
    check_refused(npufuse::compiled::load(folder.put("m/m.onnx", external_model(location, offset)), ops()),
                  "m.onnx: initializer \"w\": external data \"" + location + "\": " + cause);
  };
  refused("none", "0", "is missing");
  refused("data", "5", "is too short");
  refused("data", "18446744073709551615", "is too short");
  refused("data", "-1", "its offset or length is not a number");
  refused("pointer", "0", "is a Git LFS pointer");
  refused(".", "0", "is not a regular file");
  refused("../outside", "0", "leaves the model's folder");
  refused(folder / "outside", "0", "leaves the model's folder");
  refused("link", "0", "leaves the model's folder through a symbolic link");
  check_refused(npufuse::compiled::read_onnx(external_model("data"), ops()), "was not read from a file");
}

TEST_CASE("onnx: no output of the driver replaces the input's external data") {
  const support::workspace here;
  here.write("m.onnx", external_model("data"));
  here.write("data", data);
  fs::create_symlink("data", here.path("link"));
  for (const std::string option : {"-o", "--report", "--dot", "--fusion-result"}) {
    for (const char* name : {"./data", "link"}) {
      const support::finished done = here.run({"m.onnx", option, name});
      CHECK(done.status == 2);
      CHECK(done.err == "npufuse-opt: " + option + " names a file that holds the external data of INPUT\n");
      CHECK(here.read("data") == data);
    }
  }
}

TEST_CASE("onnx: a saved model finds its external data") {
  const scratch_folder folder;
  const bool linked = GENERATE(false, true);  // as in Hugging Face's cache
  folder.put(linked ? "blobs/1" : "in/m.onnx", external_model("data"));
  folder.put(linked ? "blobs/2" : "in/data", data);
  for (const char* name : {"in", "out"}) fs::create_directory(folder / name);
  if (linked) fs::create_symlink("../blobs/1", folder / "in/m.onnx");
  if (linked) fs::create_symlink("../blobs/2", folder / "in/data");
  const auto file = checked(npufuse::compiled::load(folder / "in/m.onnx", ops()));
  nf::ir::graph& g = file->graph();

  SECTION("in another folder, with one copy of tied weights") {
    for (int run = 0; run < 2; ++run) checked(file->save(folder / "out/m.onnx"));
    fs::remove_all(folder / "in");
    check_weights(folder / "out/m.onnx");
    CHECK(folder.count("out") == 2);
    for (const auto& entry : fs::directory_iterator(folder / "out")) {
      if (entry.path().extension() == ".data") CHECK(entry.file_size() == 8);
    }
  }
  SECTION("under a name with two dots in a row, which the data file's must not have") {
    checked(file->save(folder / "out/a..b."));
    check_weights(folder / "out/a..b.");
    for (const auto& entry : fs::directory_iterator(folder / "out")) {
      const std::string name = entry.path().filename();
      CHECK((name == "a..b." || (name.starts_with("a.b.") && name.find("..") == std::string::npos)));
    }
  }
  SECTION("beside its input") {
    checked(file->save(folder / "in/copy.onnx"));
    check_weights(folder / "in/copy.onnx");
    CHECK(folder.count("in") == (linked ? 4 : 3));
  }
  SECTION("over its input, with a new large constant") {
    const auto large = nf::tensor::from_numbers(nf::element_type::float32, {500}, std::vector<double>(500, 7));
    g.set_input(node_of(g, "y"), 0, g.add_constant(large, node_of(g, "y")));
    checked(file->save(folder / "in/m.onnx"));
    check_weights(folder / "in/m.onnx");
    CHECK(fs::file_size(folder / "in/m.onnx") < 1000);
    const auto again = checked(npufuse::compiled::load(folder / "in/m.onnx", ops()));
    CHECK(*again->graph().constant_of(value_named(again->graph(), "nf0")) == large);
  }
  SECTION("never over that data") {
    check_refused(file->save(folder / "in/data"), "holds the model's external data");
    checked(file->save("/dev/null"));
  }
  SECTION("the data is read only on demand, and not if it has changed") {
    folder.put("in/data", data + "more");
    CHECK_FALSE(g.constant_of(value_named(g, "w"))->bytes());
    check_refused(file->save(folder / "out/m.onnx"), "has changed since the model was read");
    CHECK(folder.count("out") == 0);
  }
}

TEST_CASE("files: writing keeps permissions and links, and reports what it cannot do") {
  const scratch_folder folder;
  const std::string path = folder.put("file", "old");
  const auto mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::permissions(path, mode);
  fs::create_symlink("file", folder / "link");
  checked(io::write_file(folder / "link", "new"));
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(checked(io::read_file(path)) == "new");
  CHECK(fs::status(path).permissions() == mode);
  check_refused(io::write_file(folder / "none/file", "x"), "none/file: cannot be written: No such file");
  check_refused(io::write_file(folder.root, "x"), "cannot be written: Is a directory");
  CHECK(folder.count() == 2);
}

TEST_CASE("files: a full disk or a kill leaves the earlier file whole") {
  const scratch_folder folder;
  const std::string path = folder.put("file", "old");
  const bool killed = GENERATE(false, true);
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    const rlimit small{100, 100};
    ::setrlimit(RLIMIT_FSIZE, &small);
    const auto die = +[](int) { std::raise(SIGKILL); };
    std::signal(SIGXFSZ, killed ? die : SIG_IGN);
    std::_Exit(io::write_file(path, std::string(1000, 'x')) ? 0 : 7);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  CHECK((killed ? WIFSIGNALED(status) : WEXITSTATUS(status) == 7));
  CHECK(checked(io::read_file(path)) == "old");
  if (!killed) CHECK(folder.count() == 1);
}
