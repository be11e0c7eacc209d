# Configure, build and test a CMake project.
version: 1
extends: [inspect]
allow:
  - run: [cmake -B, cmake -S, cmake --preset, cmake --build, ctest, clang-format, clang-tidy]
    except: [cmake -P, cmake -E, cmake install, ctest -S]
  - run: cmake --version
    exact: true
scratch: [build]
env: [CC, CXX, CFLAGS, CXXFLAGS]
