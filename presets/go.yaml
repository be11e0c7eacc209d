# Build, test and lint a Go module. Download its dependencies before the run.
version: 1
extends: [inspect]
allow:
  - run: [go build, go test, go vet, go fmt, go list, go doc, go version]
  - run: [gofmt, goimports, go tool cover, golangci-lint run, staticcheck]
  - run: [go mod verify, go mod graph, go mod why, GOFLAGS=*]
  - run: go env
    except: [go -w, go --w, go -u, go --u]
  - read: ~/go/pkg/mod
scratch: [coverage.out]
env: [GOFLAGS, GOTOOLCHAIN, CGO_ENABLED]
