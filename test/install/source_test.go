//go:build install

package install

import (
	"os"
	"path/filepath"
	"testing"
)

// published is an environment in which the module's address leads to a clone with the tag. Its module cache
// is its own, so that the user's never holds a version that was made up, and is filled from the user's.
func published(t *testing.T, tag string) []string {
	here, clone := place{dir: checkout}, t.TempDir()
	here.run(t, 0, "git", "clone", "--quiet", "--bare", ".", clone)
	place{dir: clone}.run(t, 0, "git", "-c", "tag.gpgSign=false", "tag", "--force", tag)
	here.run(t, 0, "go", "mod", "download")
	return []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module, "GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE=" + module, "GOPROXY=file://" + guardedCache(t), "GOSUMDB=off", "GOMODCACHE=" + t.TempDir(),
		// With a release's flags, its compiled packages serve wherever the module cache is.
		"GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0",
	}
}

func TestFromAGitURL(t *testing.T) {
	tag := release(t)
	env := published(t, tag)

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		place{dir: t.TempDir(), env: append(env, "GOBIN="+bin)}.run(t, 0, "go", "install", module+"/cmd/plumb@"+tag)
		expectInstalled(t, bin, tag)
	})

	t.Run("go get", func(t *testing.T) {
		other := newConsumer(t, env...)
		other.run(t, 0, "go", "get", module+"@"+tag)
		other.expectConsumerRuns(t, tag)
	})

	t.Run("go install in a clone", func(t *testing.T) {
		clone := place{dir: t.TempDir(), env: env}
		clone.run(t, 0, "git", "clone", "--quiet", "--branch", tag, "https://"+module, ".")
		bin := t.TempDir()
		clone.env = append(clone.env, "GOBIN="+bin)
		clone.run(t, 0, "go", "install", "./cmd/plumb")
		expectVersion(t, filepath.Join(bin, "plumb"), tag)

		must(t, os.WriteFile(filepath.Join(clone.dir, "LICENSE"), nil, 0o644))
		clone.run(t, 0, "go", "install", "./cmd/plumb")
		expectVersion(t, filepath.Join(bin, "plumb"), tag+"+dirty")
	})
}
