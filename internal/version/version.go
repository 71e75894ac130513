// Package version says which version of plumb runs, as a command or inside another program.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
)

const module = "github.com/kubeplumb/plumb"

// stamp is set by make image, whose version is the chart's whether or not a tag exists.
var stamp string

// Number is such as "v0.1.0". The go command takes it from the tag or the commit that it builds, and without either it is "devel".
func Number() string { return cmp.Or(stamp, built()) }

// Long adds the toolchain and the platform, for a bug report.
func Long() string {
	return fmt.Sprintf("%s (%s %s/%s)", Number(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// UserAgent is how a program names itself to a server.
func UserAgent(program string) string { return program + "/" + Number() }

var built = sync.OnceValue(func() string {
	var modules []*debug.Module
	if info, ok := debug.ReadBuildInfo(); ok {
		modules = slices.Concat(info.Deps, []*debug.Module{&info.Main})
	}
	for _, m := range modules {
		if v := cmp.Or(m.Replace, m).Version; m.Path == module && v != "" && v != "(devel)" {
			return v
		}
	}
	return "devel"
})
