"""The options that change a model's interface, and those that show what happened."""

import json
from pathlib import Path

import onnx
import pytest
from oracle import assert_close, assert_equivalent, assert_valid, op_counts, rewrite, session
from small_models import drive, noise, save

GE_DUMP = Path(__file__).resolve().parents[1] / "compatibility" / "data" / "softmax_grad.txt"


@pytest.fixture
def heads(tmp_path: Path) -> Path:
    text = """g (float[n,s,16] x, float[n,1,1,1] gain, float[m] z) => (float[n,s,4,4] y, float[3] w) {
        dims = Shape(x)  front = Slice(dims, zero, two)  to = Concat<axis=0>(front, rest)  r = Reshape(x, to)
        y = Mul(r, gain)  w = Add(z, three) }"""
    return save(tmp_path / "heads.onnx", 14, text, zero=[0], two=[2], rest=[4, 4], three=noise(3))


@pytest.fixture
def attention(tmp_path: Path) -> Path:
    """Its weights are an output, and twelve plain products come first."""
    before = " ".join(f"x{i + 1} = MatMul(x{i}, w)" for i in range(12))
    text = f"""g (float[n,2,5,8] x0) => (float[n,2,5,8] y, float[n,2,5,5] p) {{ {before}
        kt = Transpose<perm=[0,1,3,2]>(x12)  scores = MatMul(x12, kt)  p = Softmax<axis=3>(scores)
        y = MatMul(p, x12) }}"""
    return save(tmp_path / "attention.onnx", 14, text, w=noise(8, 8) / 3)


def declared(path: Path) -> dict[str, list[int | str]]:
    graph = onnx.load(path).graph
    ports = (*graph.input, *graph.output)
    return {p.name: [d.dim_param or d.dim_value for d in p.type.tensor_type.shape.dim] for p in ports}


@pytest.mark.parametrize("passes", [(), ("--passes", "none")])
def test_input_shape(passes: tuple[str, ...], heads: Path) -> None:
    target = heads.with_name("out.onnx")
    rewrite(heads, target, "--input-shape", "x=2,5,16", *passes)
    assert declared(target) == {"x": [2, 5, 16], "gain": [2, 1, 1, 1], "z": ["m"], "y": [2, 5, 4, 4], "w": [3]}
    assert op_counts(target)["Shape"] == bool(passes)
    assert_equivalent(heads, target, [{"x": noise(2, 5, 16), "gain": noise(2, 1, 1, 1), "z": noise(3)}])


@pytest.mark.parametrize(("names", "fused"), [("y", 1), ("p,y", 0), ("x3", 0)])
def test_outputs(names: str, fused: int, attention: Path) -> None:
    target, feed = attention.with_name("out.onnx"), {"x0": noise(2, 2, 5, 8)}
    rewrite(attention, target, "--outputs", names)
    assert_valid(target)
    assert [port.name for port in onnx.load(target).graph.output] == names.split(",")
    assert op_counts(target)["Attention"] == fused
    if names == "x3":
        assert op_counts(target) == {"MatMul": 3}
        assert declared(target)["x3"] == ["n", 2, 5, 8]
    else:
        assert_close(session(attention).run(names.split(","), feed), session(target).run(None, feed))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--for onnxruntim", "did you mean onnxruntime?"),
        ("--input-shape gian=1,1,1,1", "did you mean gain?"),
        ("--input-shape images=1", "the model has x, gain, z"),
        ("--input-shape x=2,5", 'the input "x" has the shape [n,s,16], which [2,5] contradicts'),
        ("--input-shape x=2,5,17", "[2,5,17] contradicts"),
        ("--input-shape x=2,5,16 --input-shape gain=3,1,1,1", 'the dim "n" cannot be both 2 and 3'),
        ("--input-shape z=3 --input-shape z=3", "given twice"),
        ("--input-shape z=4", 'cannot run with these dims: at "w", Add'),
        ("--input-shape x=2,,16", "such as x=2,5,16"),
        ("--input-shape x=2,-5,16", "such as x=2,5,16"),
        ("--input-shape x", "such as x=2,5,16"),
        ("--outputs y,lost", 'there is no value "lost"'),
        ("--outputs y,y", "given twice"),
        ("--outputs ,", "needs the names"),
        ("--dot-around y", "needs --dot"),
        ("--dot /dev/null --dot-around lost", 'no node or value "lost"'),
    ],
)
def test_wrong_usage(options: str, message: str, heads: Path) -> None:
    done = drive(heads, "-o", heads.with_name("out.onnx"), *options.split())
    assert (done.returncode, heads.with_name("out.onnx").exists()) == (2, False)
    assert message in done.stderr


@pytest.mark.parametrize("option", ["--for=standard", "--input-shape=x=1", "--outputs=y"])
def test_a_dump_refuses_the_options_for_models(option: str) -> None:
    done = drive(GE_DUMP, option)
    assert done.returncode == 2
    assert "is for ONNX models" in done.stderr


@pytest.mark.parametrize("options", [(), ("--for", "standard")])
def test_op_counts_are_those_of_the_files(options: tuple[str, ...], tmp_path: Path) -> None:
    text = """g (float[8] x) => (float[8] y) {
        one = Constant<value=float {1}>()  n = Neg(x)  e = Exp(n)  s = Add(one, e)  y = Div(x, s) }"""
    source, target = save(tmp_path / "in.onnx", 14, text), tmp_path / "out.onnx"
    done = drive(source, "-o", target, "--report", tmp_path / "report", *options)
    report = json.loads((tmp_path / "report").read_text())
    assert (report["nodes_before"], report["ops_before"]) == (5, {"Neg": 1, "Exp": 1, "Add": 1, "Div": 1})
    assert (report["nodes_after"], report["ops_after"]) == (op_counts(target).total(), op_counts(target))
    assert f"Ops, without constants: 4 -> {2 if options else 1}" in done.stdout


def test_explain_starts_with_the_block_that_nearly_fused(attention: Path) -> None:
    misses = drive(attention, "--explain", "AttentionFusionPass").stdout.partition("Nearest misses")[2]
    assert misses.splitlines()[1] == '  Attention at MatMul "y"'


def test_explain_puts_a_partial_match_before_plain_products(tmp_path: Path) -> None:
    before = " ".join(f"x{i + 1} = MatMul(x{i}, x0)" for i in range(12))
    text = f"""g (float[2,2,4,4] x0) => (float[2,2,4,4] y) {{ {before}
        s = MatMul(x12, x0)  t = Tanh(s)  p = Softmax(t)  y = MatMul(p, x0) }}"""
    misses = drive(save(tmp_path / "in.onnx", 14, text), "--explain", "AttentionFusionPass").stdout
    assert misses.partition("Nearest misses")[2].splitlines()[1] == '  Attention at MatMul "y"'


@pytest.mark.parametrize(("options", "drawn"), [((), 200), (("--dot-around", "g7"), 1), (("--dot-around", "v13"), 0)])
def test_dot(options: tuple[str, ...], drawn: int, tmp_path: Path) -> None:
    lines = []
    for at in range(200):
        lines += [f"g{at} = Sigmoid(v{8 * at})  v{8 * at + 1} = Mul(v{8 * at}, g{at})"]
        lines += [f"v{8 * at + step + 1} = Sin(v{8 * at + step})" for step in range(1, 8)]
    source = save(tmp_path / "in.onnx", 14, f"g (float[4] v0) => (float[4] v1600) {{ {' '.join(lines)} }}")
    assert drive(source, "--dot", tmp_path / "out.dot", *options).returncode == 0
    assert (tmp_path / "out.dot").read_text().count("by Swish") == drawn


@pytest.mark.parametrize(
    ("rule", "status", "verdict"),
    [
        ("Neg(Sub(x, y)) => Sub(y, x)", 0, "1 passed at reduced sizes"),
        ("Neg(Sub(x, y)) => Sub(x, y)", 3, "0 passed, 1 failed"),
        ("Concat(Slice(x, _, _, _), Slice(_, _, _, _)){axis = 1} => x", 3, "0 passed, 1 failed"),
    ],
)
def test_verify_at_reduced_sizes(rule: str, status: int, verdict: str, tmp_path: Path) -> None:
    text = """g (float[1,150,160] x, float[1,150,160] z) => (float[1,150,160] y) {
        d = Sub(x, z)  n = Neg(d)  head = Slice(n, zero, end, one)  tail = Slice(z, end, far, one)
        y = Concat<axis=1>(head, tail) }"""
    source = save(tmp_path / "in.onnx", 14, text, zero=[0], end=[100], far=[999], one=[1])
    (tmp_path / "my.rules").write_text(f"Mine: {rule};")
    done = drive(source, "--rules", tmp_path / "my.rules", "--passes", "none", "--verify")
    assert (done.returncode, verdict in done.stdout) == (status, True), done.stdout


def test_verify_says_what_it_left_out(tmp_path: Path) -> None:
    text = "g (float[1,256,40,40] x) => (float[1,256,38,38] y) { c = Conv(x, w)  y = Mul(c, two) }"
    done = drive(save(tmp_path / "in.onnx", 14, text, w=noise(256, 256, 3, 3), two=2.0), "--verify")
    assert "1 unverified: too large for what was left of the budget" in done.stdout
