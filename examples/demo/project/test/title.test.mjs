import assert from "node:assert";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const titles = readFileSync("src/App.vue", "utf8").match(/(?<=<h1>)[^<]*/g);

test("the page has one title", () => assert.equal(titles.length, 1));
test("the title is 你好", () => assert.equal(titles[0], "你好"));
