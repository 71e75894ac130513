package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	kubeProxy         = "kube-proxy"
	kubectl           = "kubectl"

	etcdModule       = "go.etcd.io/etcd/server/v3"
	kubernetesModule = "k8s.io/kubernetes"
)

var programs = []string{etcd, apiServer, controllerManager, kubeProxy, kubectl}

// Programs returns the directory that holds etcd and the Kubernetes programs:
// the one in PLUMB_LAB_BIN, or else one in the user's cache, where it first
// builds those that are missing.
func Programs(ctx context.Context, progress io.Writer) (string, error) {
	if dir := os.Getenv(binEnv); dir != "" {
		if missing := missingPrograms(dir); len(missing) > 0 {
			return "", fmt.Errorf("%s=%s lacks %s: add them, or unset it to have them built", binEnv, dir, strings.Join(missing, ", "))
		}
		return filepath.Abs(dir)
	}
	if err := checkHost(ctx); err != nil {
		return "", fmt.Errorf("the lab cannot run here: %w", err)
	}
	tools, err := findTools(ctx)
	if err != nil {
		return "", err
	}
	dir, err := cacheDir("kubernetes-" + tools.kubernetes + "-etcd-" + tools.etcd)
	if err != nil {
		return "", err
	}
	if len(missingPrograms(dir)) == 0 {
		return dir, nil
	}
	return dir, tools.buildMissing(ctx, dir, progress)
}

func missingPrograms(dir string) (missing []string) {
	for _, name := range programs {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			missing = append(missing, name)
		}
	}
	return missing
}

// toolsModule is the module that pins the programs' versions. It stands apart
// because building Kubernetes takes replace lines, which break go install.
type toolsModule struct{ dir, kubernetes, etcd string }

func findTools(ctx context.Context) (toolsModule, error) {
	mainModule, err := output(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	if err != nil {
		return toolsModule{}, err
	}
	tools := toolsModule{dir: filepath.Join(filepath.Dir(mainModule), "internal", "lab", "tools")}
	goMod, err := os.ReadFile(filepath.Join(tools.dir, "go.mod"))
	if err != nil {
		return toolsModule{}, fmt.Errorf("run the lab in plumb's source tree, or set %s: %w", binEnv, err)
	}
	for module, pinned := range map[string]*string{kubernetesModule: &tools.kubernetes, etcdModule: &tools.etcd} {
		match := regexp.MustCompile(`(?m)^\s*` + regexp.QuoteMeta(module) + ` (v\S+)`).FindSubmatch(goMod)
		if match == nil {
			return toolsModule{}, fmt.Errorf("the module in %s does not require %s", tools.dir, module)
		}
		*pinned = string(match[1])
	}
	return tools, nil
}

func (t toolsModule) buildMissing(ctx context.Context, dir string, progress io.Writer) error {
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(progress, "lab: "+format+"\n", args...) }
	say("building Kubernetes %s and etcd %s into %s (once; about 6 minutes on 2 cores)", t.kubernetes, t.etcd, dir)
	guard, err := os.Create(filepath.Join(dir, ".lock"))
	if err != nil {
		return err
	}
	defer func() { _ = guard.Close() }()
	if err := lock(guard); err != nil {
		return err
	}
	missing := missingPrograms(dir) // whoever held the lock may have built them
	for i, name := range missing {
		say("[%d/%d] %s", i+1, len(missing), name)
		started := time.Now()
		done := make(chan error, 1)
		go func() { done <- t.build(ctx, name, dir, progress) }()
		for building := true; building; {
			select {
			case err = <-done:
				building = false
			case <-time.After(30 * time.Second):
				say("[%d/%d] %s, %s so far", i+1, len(missing), name, time.Since(started).Round(time.Second))
			}
		}
		if err != nil {
			return fmt.Errorf("building %s: %w", name, err)
		}
	}
	return nil
}

func (t toolsModule) build(ctx context.Context, name, dir string, progress io.Writer) error {
	pkg := kubernetesModule + "/cmd/" + name
	if name == etcd {
		pkg = etcdModule
	}
	release, err := version.ParseSemantic(t.kubernetes)
	if err != nil {
		return err
	}
	flags := "-s -w"
	for _, stamp := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags += fmt.Sprintf(" -X %[1]s.gitVersion=%s -X %[1]s.gitMajor=%[3]d -X %[1]s.gitMinor=%[4]d",
			stamp, t.kubernetes, release.Major(), release.Minor())
	}
	partial := filepath.Join(dir, "."+name+".partial")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags", flags, "-o", partial, pkg)
	cmd.Dir, cmd.Stderr = t.dir, progress
	if err := cmd.Run(); err != nil {
		return err
	}
	return os.Rename(partial, filepath.Join(dir, name))
}
