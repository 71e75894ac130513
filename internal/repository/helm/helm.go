// Package helm renders charts with the user's helm, which it keeps from the network, from clusters and from plugins.
package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
)

// ChartFile is the file that makes a folder a chart.
const ChartFile = "Chart.yaml"

// Chart is what plumb reads of a Chart.yaml.
type Chart struct {
	Name         string  `json:"name"`
	Type         string  `json:"type"`
	Dependencies []Chart `json:"dependencies"`
}

// ReadChart reads the Chart.yaml in a folder.
func ReadChart(ctx context.Context, folder string) (chart Chart, _ error) {
	path := filepath.Join(folder, ChartFile)
	content, err := manifest.ReadFile(ctx, path, time.Second)
	if err != nil {
		return chart, err
	}
	if err := yaml.Unmarshal([]byte(content), &chart); err != nil {
		return chart, fmt.Errorf("%s: %w", path, err)
	}
	return chart, nil
}

// Renderer runs helm template.
type Renderer struct {
	Namespace string
	// Values are the contents of the user's values files. helm gets copies, since it would fetch a name that is a URL.
	Values []string
	// Timeout and MaxOutput bound one chart.
	Timeout   time.Duration
	MaxOutput int
}

// Render returns a chart's manifests, for a release of the chart's own name.
func (r Renderer) Render(ctx context.Context, folder string, chart Chart) (string, error) {
	program, err := exec.LookPath("helm")
	if err != nil {
		return "", manifest.Unverified("It is a Helm chart, and helm is not on the PATH.")
	}
	scratch, err := os.MkdirTemp("", "plumb-helm")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	args, err := r.arguments(folder, chart, scratch)
	if err != nil {
		return "", err
	}
	limited, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	stdout, stderr := &limitedBuffer{limit: r.MaxOutput, full: cancel}, &limitedBuffer{limit: r.MaxOutput, full: cancel}
	cmd := exec.CommandContext(limited, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = scratch, environment(scratch), stdout, stderr, time.Second
	err = cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err == nil:
		return stdout.content.String(), nil
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		return "", manifest.Unverified("helm did not render the chart within %s.", r.Timeout)
	case limited.Err() != nil:
		return "", manifest.Unverified("helm wrote more than %d MiB for the chart.", r.MaxOutput>>20)
	}
	return "", explain(folder, stderr.content.String(), err)
}

var notInReleaseName = regexp.MustCompile(`[^a-z0-9]+`)

func (r Renderer) arguments(folder string, chart Chart, scratch string) ([]string, error) {
	const maxReleaseName = 53
	// helm takes a relative path that it cannot find for a chart to download.
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	release := notInReleaseName.ReplaceAllString(strings.ToLower(chart.Name), "-")
	release = strings.Trim(release[:min(len(release), maxReleaseName)], "-")
	// A schema may have a $ref to a URL, which validation would fetch.
	args := []string{"template", release, absolute, "--namespace=" + r.Namespace, "--include-crds", "--skip-schema-validation"}
	for i, values := range r.Values {
		name := "values-" + strconv.Itoa(i+1) + ".yaml"
		if err := os.WriteFile(filepath.Join(scratch, name), []byte(values), 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--values="+name)
	}
	return args, nil
}

// environment is the user's, with Helm's and Kubernetes' settings replaced by empty ones.
func environment(scratch string) []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HELM_") || strings.HasPrefix(v, "KUBE") })
	for _, name := range []string{"HELM_PLUGINS", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME"} {
		env = append(env, name+"="+filepath.Join(scratch, "empty"))
	}
	return append(env, "HELM_NO_PLUGINS=1", "KUBECONFIG="+os.DevNull)
}

// malformed matches helm's words for a template, or its output, that does not parse.
var malformed = regexp.MustCompile(`^(YAML )?parse error (at|on) `)

// explain tells a chart that is malformed from one that lacks dependencies or values.
func explain(folder, stderr string, exit error) error {
	_, message, found := strings.Cut(stderr, "Error: ")
	if !found {
		message = exit.Error() + " " + stderr
	}
	message, _, _ = strings.Cut(message, "Use --debug flag")
	message = text.Clip(strings.Join(strings.Fields(message), " "))
	if malformed.MatchString(message) {
		return fmt.Errorf("%s: helm: %s", folder, message)
	}
	return manifest.Unverified("helm could not render the chart: %s.", strings.TrimSuffix(message, "."))
}

// limitedBuffer calls full, and fails, once it would hold more than limit bytes.
type limitedBuffer struct {
	content bytes.Buffer
	limit   int
	full    func()
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if b.content.Len()+len(data) > b.limit {
		b.full()
		return 0, bytes.ErrTooLarge
	}
	return b.content.Write(data)
}
