// Package version reports which build of Throng a program contains.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// Path is Throng's module path.
const Path = "github.com/throng-go/throng"

// Module returns Throng's module from the build info. Its Sum is set only if it was downloaded,
// and not built from a local directory.
func Module() debug.Module {
	for _, module := range modules() {
		if module.Path == Path {
			return *cmp.Or(module.Replace, module)
		}
	}
	return debug.Module{}
}

// modules returns the program's own module first.
func modules() []*debug.Module {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	return append([]*debug.Module{&info.Main}, info.Deps...)
}

// String returns what --version prints after the program's name.
func String() string {
	const unknown = "(devel)"
	own, with := modules()[0], ""
	if own.Path != Path {
		with = "Throng " + cmp.Or(Module().Version, unknown) + ", "
	}
	return fmt.Sprintf("%s (%s%s %s/%s)", cmp.Or(own.Version, unknown), with, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
