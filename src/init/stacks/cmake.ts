import type { Stack } from "./stack.js";

/** GitHub's runners have CMake and the compilers. */
export function cmakeStack(): Stack {
  return {
    toolchain: "cmake",
    sources: ["*.{c,cc,cpp,cxx,h,hh,hpp}"],
    editable: ["CMakeLists.txt"],
    setup: [],
    install: [],
    build: "cmake -B build && cmake --build build --parallel 4",
    test: "ctest --test-dir build --output-on-failure --no-tests=error",
  };
}
