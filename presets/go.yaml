# Build, test and lint a Go module. Download its dependencies before the run.
version: 1
extends: [inspect]
allow:
  - run: [go build, go test, go vet, go fmt, go list, go doc, go version]
  - run: [gofmt, golangci-lint run, staticcheck]
  - read: ~/go/pkg/mod
env: [GOROOT, GOFLAGS, GOTOOLCHAIN, CGO_ENABLED]
scratch: [coverage.out]
