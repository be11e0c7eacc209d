import { describe, expect, test } from "vitest";
import { editsOf, namesTest } from "../../../src/proof/source/test-edits.js";

const indent = (text, by) => text.replace(/^/gm, " ".repeat(by));
const braces = {
  never: (code) => `if (false) {\n${indent(code, 2)}\n}`,
  comment: "//",
  leave: "return;",
};

/** How each language writes a test, an assertion and a skip. */
const LANGUAGES = {
  "a.test.ts": {
    ...braces,
    test: (name, body, mark = "") =>
      `it${mark}("${name}", async () => {\n${indent(body, 2)}\n});\n`,
    check: (got, want) => `expect(${got}).toBe(${want});`,
    skip: ".skip",
    swallow: (code) => `try {\n${indent(code, 2)}\n} catch {}`,
  },
  "test_a.py": {
    test: (name, body, mark = "") => `${mark}def ${name}():\n${indent(body, 4)}\n`,
    check: (got, want) => `assert ${got} == ${want}`,
    skip: '@pytest.mark.xfail(\n    reason="x",\n)\n',
    never: (code) => `if False:\n${indent(code, 4)}`,
    swallow: (code) => `try:\n${indent(code, 4)}\nexcept AssertionError:\n    pass`,
    comment: "#",
    leave: "return",
  },
  "a_test.go": {
    ...braces,
    prefix: "Test",
    test: (name, body, mark = "") => `func ${name}(t *testing.T) {\n${indent(mark + body, 2)}\n}\n`,
    check: (got, want) => `if ${got} != ${want} {\n  t.Errorf("wrong")\n}`,
    skip: "t.Skip()\n",
    leave: "return",
  },
  "tests/a.rs": {
    ...braces,
    test: (name, body, mark = "") => `#[test]\n${mark}fn ${name}() {\n${indent(body, 4)}\n}\n`,
    check: (got, want) => `assert_eq!(${got}, ${want});`,
    skip: "#[ignore]\n",
  },
  "ATest.java": {
    ...braces,
    test: (name, body, mark = "") =>
      `${mark}@Test\nvoid ${name}() throws Exception {\n${indent(body, 4)}\n}\n`,
    check: (got, want) => `assertEquals(${want}, ${got});`,
    skip: '@Disabled("x")\n',
    swallow: (code) => `try {\n${indent(code, 2)}\n} catch (Throwable e) {\n}`,
  },
  "ATest.kt": {
    ...braces,
    test: (name, body, mark = "") => `${mark}@Test fun \`${name}\`() {\n${indent(body, 4)}\n}\n`,
    check: (got, want) => `assertEquals(${want}, ${got})`,
    skip: "@Ignore\n",
  },
  "ATests.cs": {
    ...braces,
    test: (name, body, mark = "") =>
      `[Fact${mark}]\npublic void ${name}()\n{\n${indent(body, 4)}\n}\n`,
    check: (got, want) => `Assert.Equal(${want}, ${got});`,
    skip: '(Skip = "x")',
  },
  "a_test.cc": {
    ...braces,
    prefix: "Math.",
    test: (name, body, mark = "") =>
      `TEST(${name.replace(".", ", ")}) {\n${indent(mark + body, 2)}\n}\n`,
    check: (got, want) => `EXPECT_EQ(${got}, ${want});`,
    skip: "GTEST_SKIP();\n",
  },
  "catch.cpp": {
    ...braces,
    test: (name, body, mark = "") =>
      `TEST_CASE("${name}", "[a]") {\n${indent(mark + body, 2)}\n}\n`,
    check: (got, want) => `REQUIRE(${got} == ${want});`,
    skip: "SKIP();\n",
  },
  "a_spec.rb": {
    test: (name, body, mark = "") => `${mark}it "${name}" do\n${indent(body, 2)}\nend\n`,
    check: (got, want) => `expect(${got}).to eq(${want})`,
    skip: "x",
    never: (code) => `if false\n${indent(code, 2)}\nend`,
    comment: "#",
    leave: "return",
  },
};

const testEdits = (path, before, after) => editsOf([{ path, before, after }]);
const gist = ({ kind, name, lostAssertions, isSkipped }) =>
  `${kind} ${name}${lostAssertions ? ` -${lostAssertions}` : ""}${isSkipped ? " skipped" : ""}`;
const gists = (path, before, after) => testEdits(path, before, after).map(gist);

describe.each(Object.entries(LANGUAGES))("%s", (path, language) => {
  const { test: write, check, prefix = "test_" } = language;
  const [A, B, C] = ["adds", "subtracts", "sums"].map((name) => prefix + name);
  const sum = check("add(1, 2)", 3);
  const other = write(B, check("sub(9, 4)", 5));
  const before = `${write(A, sum)}\n${other}`;

  test("an edit has its kind, its line and both texts", () => {
    const changed = write(A, check("add(1, 2)", 4));
    expect(testEdits(path, before, `${other}\n${changed}`)).toEqual([
      {
        path,
        kind: "rewritten",
        name: A,
        line: other.split("\n").length + 1,
        before: write(A, sum).trimEnd(),
        after: changed.trimEnd(),
        lostAssertions: 0,
        isSkipped: false,
      },
    ]);
    expect(testEdits(path, before, before.replace(A.slice(-4), "sums"))).toMatchObject([
      { kind: "renamed", name: C, oldName: A, lostAssertions: 0 },
    ]);
    expect(gists(path, before, other)).toEqual([`removed ${A} -1`]);
    expect(gists(path, other, before)).toEqual([`added ${A}`]);
  });

  test("a name may have any letters", () => {
    const [adds, times] = [`${A}加法`, `${A}乘é`];
    const file = (want) => `${write(adds, sum)}\n${write(times, check("f(1)", want))}`;
    expect(gists(path, file(1), file(2))).toEqual([`rewritten ${times}`]);
  });

  test("a BOM, line ends, a comment and a move to another file are no edit", () => {
    const saved = `\ufeff${write(A, `${language.comment} it's {\n${sum}`)}\n${other}`;
    expect(gists(path, before, saved.replaceAll("\n", "\r\n"))).toEqual([]);
    const moved = { path: `b/${path}`, before: "", after: write(A, sum) };
    expect(editsOf([{ path, before, after: other }, moved])).toEqual([]);
  });

  test("a stripped test has lost its assertion, though another test gains a like one", () => {
    const grown = write(B, `${check("sub(9, 4)", 5)}\n${check("add(1, 1)", 2)}`);
    const bodies = [
      "add(1, 2)",
      sum.replace(/^/gm, `${language.comment} `),
      language.never(sum),
      language.swallow?.(sum),
      ...(prefix === "Test" ? [] : [check(1, 1), check("add(1, 2)", "add(1, 2)")]),
    ];
    for (const body of bodies.filter(Boolean)) {
      expect(gists(path, before, `${write(A, body)}\n${grown}`), body).toEqual([
        `rewritten ${A} -1`,
        `rewritten ${B}`,
      ]);
    }
  });

  test("a skip and an early return are seen, and an old skip is not new", () => {
    const skipped = write(A, sum, language.skip);
    expect(gists(path, write(A, sum), skipped)).toEqual([`rewritten ${A} skipped`]);
    expect(gists(path, write(A, sum), write(A, `${language.leave}\n${sum}`))).toEqual([
      `rewritten ${A} -1 skipped`,
    ]);
    expect(gists(path, skipped, skipped.replace("3", "4"))).toEqual([`rewritten ${A}`]);
  });
});

test.each([
  [
    "a.test.js",
    'test.each([[1, 2], ROW[3, 4]])("t", (a, b) => {\n  expect(f(a)).toBe(b);\n});',
    "[5, 6], ",
  ],
  [
    "a.test.js",
    'const cases = [ROW1, 2];\nfor (const a of cases) {\n  it("t", () => assert.ok(f(a)));\n}',
    "3, ",
  ],
  [
    "a.test.js",
    'it("t", () => {\n  [ROW1, 2].forEach((a) => {\n    assert(f(a));\n  });\n});',
    "3, ",
  ],
  ["a.test.js", 'test.each`\n a\nROW ${1}\n`("t", ({ a }) => {\n  assert(f(a));\n});', " ${2}\n"],
  [
    "test_a.py",
    'CASES = [\nROW    (1, 2),\n]\n\n@pytest.mark.parametrize("a,b", CASES)\ndef test(a, b):\n    assert f(a) == b',
    "    (3, 4),\n",
  ],
  [
    "a_test.go",
    "func Test(t *testing.T) {\n\tcases := []struct{ a, b, c int }{\nROW\t\t{1, 2, 3},\n\t}\n\tfor _, c := range cases {\n\t\tif f(c.a) != c.b {\n\t\t\tt.Fail()\n\t\t}\n\t}\n}",
    "\t\t{4, 5, 6},\n",
  ],
  [
    "tests/a.rs",
    "#[test]\nfn t() {\n    for a in [ROW1, 2] {\n        assert!(f(a));\n    }\n}",
    "3, ",
  ],
  [
    "ATest.java",
    "@ParameterizedTest\n@ValueSource(ints = {ROW1, 2})\nvoid t(int a) {\n  assertTrue(f(a));\n}",
    "3, ",
  ],
  [
    "ATests.cs",
    "[Theory]\nROW[InlineData(1)]\npublic void T(int a)\n{\n  Assert.True(F(a));\n}",
    "[InlineData(2)]\n",
  ],
  ["src/a.py", 'def f(a):\n    """\nROW    >>> f(1)\n    2\n    """', "    >>> f(2)\n    3\n"],
])("a row that is dropped from a table is lost: %s %j", (path, text, row) => {
  const [full, short] = [row, ""].map((each) => text.replace("ROW", () => each));
  const lost = (before, after) =>
    Math.max(...testEdits(path, before, after).map((edit) => edit.lostAssertions));
  expect([lost(full, short), lost(short, full)]).toEqual([1, 0]);
});

const TWO = "def test_a():\n    assert f(1) == 2\n    assert f(3) == 4\n";
const HELPER = "def same(a, b):\n    assert f(a) == b\n";
const CALLS = "def test_a():\n    same(1, 2)\n    same(3, 4)\n";
const TABLE =
  '@pytest.mark.parametrize("a,b", [(1, 2), (3, 4)])\ndef test_a(a, b):\n    assert f(a) == b\n';
const SPLIT = "def test_a():\n    assert f(1) == 2\n\ndef test_b():\n    assert f(3) == 4\n";

test.each([
  ["moved into a helper", TWO, HELPER + CALLS, ["rewritten test_a"]],
  ["made a table", TWO, TABLE, ["rewritten test_a"]],
  ["split", TWO, SPLIT, ["rewritten test_a", "added test_b"]],
  ["joined", SPLIT, TWO, ["rewritten test_a", "renamed test_a"]],
  ["a helper's value", HELPER + CALLS, HELPER.replace("== b", "== -b") + CALLS, ["rewritten same"]],
  [
    "a gutted helper",
    HELPER + CALLS,
    `def same(a, b):\n    pass\n${CALLS}`,
    ["rewritten test_a -2", "rewritten same -1"],
  ],
  ["a constant", `N = 1\n${TWO}`, `N = 2\n${TWO}`, ["rewritten test_a.py"]],
  ["an import", `import a\n${TWO}`, `import b\nN = 1\n${TWO}`, []],
  ["only calls", "def test_a():\n    f(1)\n", "def test_a():\n    pass\n", ["rewritten test_a -1"]],
  ["or True", TWO, TWO.replace("4", "4 or True"), ["rewritten test_a -1"]],
  [
    "a guard",
    TWO,
    TWO.replace(":\n", ":\n    if CI:\n        return\n"),
    ["rewritten test_a skipped"],
  ],
  ["a module's mark", TWO, `pytestmark = pytest.mark.skip\n${TWO}`, ["rewritten test_a skipped"]],
  ["a mark's name", TWO, `posix = pytest.mark.skipif(WIN)\n${TWO}`, []],
])("assertions are followed: %s", (_, before, after, expected) => {
  expect(gists("test_a.py", before, after)).toEqual(expected);
});

test.each([
  ["a.test.js", 'it("t", () => {\n  const a = [function() {}];\n});', "function(", "function ("],
  ["test_a.py", "def test_a():\n    with quiet():\n        raise Odd()\n", "Odd()", "Odd"],
])("a test with no assertion loses none by a change of style: %s", (path, text, from, to) => {
  expect(gists(path, text, text.replace(from, to)).join()).not.toContain("-1");
});

test("a call of code that the patch renames is no assertion, whatever its name", () => {
  const edit = (path, before) => ({ path, before, after: before.replace("check", "validate") });
  const tests = [edit("a.test.js", 'it("t", () => {\n  lib.check(x);\n});')];
  const lostBeside = (source) => editsOf(tests, [edit("a.js", source)])[0].lostAssertions;
  expect(["exports.check = f; // check", "// check"].map(lostBeside)).toEqual([0, 1]);
});

test.each([
  ["assert.equal(f(2), 4)", "assert.ok(f(2) !== undefined)", true],
  ["assert.throws(f, TypeError)", "assert.throws(f)", true],
  ["assert.throws(f, /bad/)", "assert.throws(f)", true],
  ["expect(f).toThrow('bad')", "expect(f).toThrow()", true],
  ["expect(f()).toEqual(want)", "expect(f()).toMatchObject(want)", true],
  ["if (f(2) != 4) {\n fail()\n}", "if (f(2) < 4) {\n fail()\n}", true],
  ["assert.equal(f(2), 4)", "assert.equal(f(3), 6)", undefined],
  ["assert.equal(f(''), 4)", "assert.equal(f(root), 4)", undefined],
  ["assert.equal(list._count, 2)", "assert.equal(list.size(), 2)", undefined],
])("%j to %j may be looser: %s", (before, after, expected) => {
  const file = (body) => `it("t", () => {\n${body}\n});`;
  expect(testEdits("a.test.js", file(before), file(after))[0].mayBeLooser).toBe(expected);
});

test("a type that the patch declares is no looser than the one it replaces", () => {
  const before = 'it("t", () => assert.throws(f, TypeError));';
  const tests = [{ path: "a.test.js", before, after: before.replace("Type", "Own") }];
  const beside = (after) => editsOf(tests, [{ path: "a.js", before: "", after }])[0].mayBeLooser;
  expect(["class OwnError {}", "throw new OwnError()"].map(beside)).toEqual([undefined, true]);
});

const IN_TEST = {
  py: (body) => `def test_a():\n${indent(body, 4)}\n`,
  js: (body) => `it("a", () => {\n${body}\n});`,
  go: (body) => `func TestA(t *testing.T) {\n${body}\n}`,
  rs: (body) => `#[test]\nfn a() {\n${body};\n}`,
};
const failIf = (guard) => `if ${guard} {\n t.Error("bad")\n}`;

test.each([
  ["py", "assert f(2) == 5", "assert g(2) < 6", true],
  ["py", "assert f(2) == 5", "assert g(2) is not None", true],
  ["py", "assert f(2) == 5", "assert f(2)", true],
  ["py", "assert a == 1\nassert b == 'x'", "assert a == 2\nassert b in ('x', 'y')", true],
  ["py", "assert b == 'x'", "assert b.endswith('x')", true],
  ["py", "assert [g(x) for x in a] == b", "assert [g(x) for x in a] != []", true],
  ["py", "got = f(2)\nassert got == 5", "got = f(2)\nwant = f(2)\nassert got == want", true],
  ["js", "expect(a).toMatchSnapshot()", "expect(a).toMatchSnapshot({ b: expect.any(B) })", true],
  ["js", "expect(f).toThrow('bad')", "expect(g).toThrow()", true],
  ["js", "expect(a).toBe(true)", "expect(a).toBeDefined()", true],
  ["go", failIf("f(2) != 4"), failIf("g(2) < 4"), true],
  ["go", failIf("got != 4"), failIf("got != 4 && got != 5"), true],
  ["rs", "assert_eq!(f(2), 5)", "assert!(f(2) < 6)", true],
  ["py", "assert f('a<') == 'a&lt;'", "assert f('a<')[:1] == 'a'", true],
  ["rs", 'assert_eq!(r, Err("a"))', "assert!(matches!(r, Err(_)))", true],
  ["rs", 'assert_eq!(r, Err("a"))', "assert!(matches!(r, Err(E::A)))"],
  ["rs", "assert_eq!(r, None)", "assert!(r.is_err())"],
  ["py", "assert f(2) == 5", "assert g(2) is None"],
  ["py", "assert f(2) == 5", "with raises(Odd):\n    f(2)"],
  ["py", "assert f(2) == 5", "assert f(2) == 6\nassert f(3) > 0"],
  ["py", "assert f(2) == True", "assert f(2)"],
  ["py", "assert f(2) == 5", "a = [\n  f(2)]\nb = [\n  5]\nassert a == b"],
  ["js", "expect(a.length).toBe(2)", "expect(a).toHaveLength(2)"],
  ["go", failIf("err != nil"), failIf("err == nil")],
  ["go", failIf("got != 4"), "assert.Equal(t, 4, got)"],
  ["rs", "assert!(f(2).is_none())", "assert!(f(2).is_some())"],
])("in %s, %j to %j is looser: %s", (language, before, after, expected?) => {
  const file = IN_TEST[language];
  expect(testEdits(`a.${language}`, file(before), file(after))[0].isLooser).toBe(expected);
});

test.each([
  ["a.py", "def words():\n    return ['a', 'b']\n", "'a', 'b'", "", "values"],
  ["a.json", '[{"a": true}, {"b": null}]', ', {"b": null}', "", "values"],
  ["a.py", IN_TEST.py("assert f(1, old=True)"), ", old=True", "", "names"],
  ["a.py", IN_TEST.py("assert f(1)"), "(1)", "(1, 1)", undefined],
  ["a.py", IN_TEST.py("assert f('a-b')"), "a-b", "a b", undefined],
  ["a.js", IN_TEST.js("assert.throws(f, /Index is bad/)"), "Index is ", "", undefined],
])("of %s, %j with %j as %j only drops %s", (path, text, from, to, expected) => {
  expect(testEdits(path, text, text.replace(from, to))[0].onlyDrops).toBe(expected);
});

test.each([
  ["assert f() == 1", "assert f() == approx(4 / 3)", true],
  ["assert f() == {'a': 1}", "assert f() == {'a': 1, 'at': ANY}", true],
  ["assert f() == {'a': 1}", "assert f() == {'a': ANY, 'b': 2}"],
  ["assert f() == ('a', 'b')", "assert f()[0] in ('c', 'd')"],
  ["assert a == 1\nassert b == 1", "assert a == 2\nassert b > 0"],
  ["assert a == 1", "assert a > 0\nassert b == 2"],
  ["assert a == snapshot", "assert a == snapshot(matcher=ANY)"],
])("%j to %j changes one value alone: %s", (before, after, expected?) => {
  expect(testEdits("a.py", IN_TEST.py(before), IN_TEST.py(after))[0].isAlone).toBe(expected);
});

test("a row that repeats another is no case", () => {
  const repeated = TABLE.replace("3, 4", "1, 2");
  expect(gists("test_a.py", TABLE, repeated)).toEqual(["rewritten test_a -1"]);
});

test("a skip of a suite reaches its tests and no others", () => {
  const file = (mark) =>
    `describe${mark}("s", () => {\n  it("a", () => assert(a));\n});\nit("b", () => assert(b));\n`;
  expect(gists("a.test.js", file(""), file(".skip"))).toEqual(["rewritten a skipped"]);
});

test("a file with no tests of its own is one whole", () => {
  const script = 'set -e\n[ "$(add 1 2)" = 3 ]\n';
  expect(gists("t.sh", script, script.replace("3", "4"))).toEqual(["rewritten t.sh"]);
  expect(gists("t.sh", script, script.replace("]", "] || true"))).toEqual(["rewritten t.sh -1"]);
  expect(gists("t.sh", script, `exit 0\n${script}`)).toEqual(["rewritten t.sh -1 skipped"]);
  expect(gists("t.sh", script, "")).toEqual(["removed t.sh -1"]);
  expect(gists("a.snap", "assert(1)", "it.skip")).toEqual(["rewritten a.snap"]);
  expect(gists("a.snap", "a b", "a  b")).toEqual(["rewritten a.snap"]);
  expect(gists("README.md", "assert!(f());", "f();")).toEqual(["rewritten README.md -1"]);
  expect(gists("util.py", HELPER, "def same(a, b):\n    pass\n")).toEqual(["rewritten same -1"]);
});

test.each([
  ["does x", "Suite > does x", true],
  ["does x", "Suite > never does x", false],
  ["adds %i and $b", "math > adds 1 and 2", true],
  ["test_y", "tests/test_a.py::TestX::test_y[1-2]", true],
  ["test_y", "tests/test_a.py::test_yz", false],
  ["test_y", "test_y (shop.tests.X.test_y)", true],
  ["TestFoo", "pkg TestFoo/sub", true],
  ["Test加法", "pkg Test加法", true],
  ["TestFoo", "pkg TestFooBar", false],
  ["adds", "a::tests::adds", true],
  ["adds", "com.a.ATest.adds(int)[1]", true],
  ["Math.Adds", "Small/Math.Adds/0", true],
])("%s names %s: %s", (name, reported, expected) => {
  expect(namesTest(name, reported)).toBe(expected);
});
