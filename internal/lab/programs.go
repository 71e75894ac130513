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
		if missing := missingFrom(dir, programs); len(missing) > 0 {
			return "", fmt.Errorf("%s=%s lacks %s: add them, or unset it to have them built", binEnv, dir, strings.Join(missing, ", "))
		}
		return filepath.Abs(dir)
	}
	tools, err := findTools(ctx)
	if err != nil {
		return "", err
	}
	kubernetes, err := tools.build()
	if err != nil {
		return "", err
	}
	return kubernetes.ensure(ctx, progress)
}

// toolsModule is the module that pins the programs' versions. It stands apart
// because building Kubernetes takes replace lines, which break go install.
type toolsModule struct{ dir, kubernetes, etcd string }

// sourceDir returns the directory of this package's source.
func sourceDir(ctx context.Context) (string, error) {
	mainModule, err := output(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	return filepath.Join(filepath.Dir(mainModule), "internal", "lab"), err
}

func findTools(ctx context.Context) (toolsModule, error) {
	source, err := sourceDir(ctx)
	if err != nil {
		return toolsModule{}, err
	}
	tools := toolsModule{dir: filepath.Join(source, "tools")}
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

func (t toolsModule) build() (build, error) {
	release, err := version.ParseSemantic(t.kubernetes)
	if err != nil {
		return build{}, err
	}
	b := build{
		what:   fmt.Sprintf("Kubernetes %s and etcd %s, about 6 minutes on 2 cores", t.kubernetes, t.etcd),
		module: t.dir, cache: "kubernetes-" + t.kubernetes + "-etcd-" + t.etcd,
		packages: map[string]string{},
	}
	for _, name := range programs {
		b.packages[name] = kubernetesModule + "/cmd/" + name
	}
	b.packages[etcd] = etcdModule
	for _, stamp := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		b.ldflags += fmt.Sprintf(" -X %[1]s.gitVersion=%s -X %[1]s.gitMajor=%[3]d -X %[1]s.gitMinor=%[4]d",
			stamp, t.kubernetes, release.Major(), release.Minor())
	}
	return b, nil
}
