import { homedir } from "node:os";
import { POM } from "../../e2e/toolchains/projects.js";
import { testWith } from "../../support/needs.js";
import { TOOLS } from "./support.js";

/** The caches are kept from test to test, since filling them takes minutes. */
export const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => /CERT|_CA_|_PROXY$|^RUSTUP_/i.test(name)),
  ),
  PATH: `${TOOLS}/toolchains:${process.env.PATH}`,
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? `${homedir()}/.rustup`,
  GOCACHE: `${TOOLS}/go/build`,
  GOPATH: `${TOOLS}/go/path`,
  GRADLE_USER_HOME: `${TOOLS}/gradle-home`,
  GRADLE_OPTS: "-Dorg.gradle.daemon=false",
};

export const testWithProgram = (name) => testWith("env", `PATH=${env.PATH}`, "which", name);

export const goTests = (name, imports, body) =>
  `package ${name}\n\nimport (${["testing", ...imports].map((it) => `"${it}"`).join("; ")})\n\n${body}\n`;

export const crate = (name, more = "") =>
  `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n${more}`;

export const pom = (name, more = "") =>
  POM.replace(">sum<", `>${name}<`).replace("</project>", `${more}</project>`);

export const GRADLE_BUILD = `plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }\n`;

export const cmake = (body) => `cmake_minimum_required(VERSION 3.20)
project(calc CXX)
enable_testing()
find_package(GTest REQUIRED)
include(GoogleTest)
${body}\n`;
