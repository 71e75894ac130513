package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

func init() {
	register("check-overlays", "a repository of 200 kustomize overlays, with no cluster", checkOverlays)
}

const overlayKustomization = `namespace: NAME
namePrefix: NAME-
resources: [../../base]
labels:
  - pairs: {tenant: NAME}
    includeSelectors: true
patches:
  - path: replicas.yaml
  - target: {kind: Ingress}
    patch: |
      - {op: replace, path: /spec/rules/0/host, value: NAME.example.com}
`

// writeOverlays writes a repository with one base.
func writeOverlays(dir string, overlays int) error {
	files := map[string]string{
		"base/kustomization.yaml": "resources: [app.yaml]\n",
		"base/app.yaml":           strings.NewReplacer("NAME", "app", "SPACE", "base").Replace(appManifests),
	}
	for i := range overlays {
		name := fmt.Sprint("tenant-", i)
		files["overlays/"+name+"/kustomization.yaml"] = strings.ReplaceAll(overlayKustomization, "NAME", name)
		files["overlays/"+name+"/replicas.yaml"] = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: base}, spec: {replicas: 2}}\n"
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func checkOverlays(ctx context.Context, b *bench) error {
	dir, err := os.MkdirTemp("", "plumb-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	const overlays = 200
	var checks []*subject
	for _, count := range []int{overlays / 4, overlays, overlays * 4} {
		path := filepath.Join(dir, fmt.Sprint(count))
		if err := writeOverlays(path, count); err != nil {
			return err
		}
		label := fmt.Sprintf("plumb check -f, %d overlays", count)
		checks = append(checks, b.plumb(label, 0, exactly(count, "Ingress", finding.Healthy, ""), "check", "-f", path))
	}
	const script = `for overlay in "$0"/overlays/*; do kubectl kustomize "$overlay" || exit; done`
	kubectl := b.process("kubectl kustomize, one after another", command{
		program: "sh", args: []string{"-c", script, filepath.Join(dir, fmt.Sprint(overlays))},
		verify: func(stdout []byte) error {
			if got := bytes.Count(stdout, []byte("kind: Ingress\n")); got != overlays {
				return fmt.Errorf("it built %d Ingresses", got)
			}
			return nil
		},
	})
	if err := b.measure(ctx, 3, append(checks, kubectl)...); err != nil {
		return err
	}
	atLeast("faster than kubectl", kubectl.wall()/checks[1].wall(), 2, times)
	atMost("peak memory for 16 times the overlays", checks[2].peak()/checks[0].peak(), 1.25, times)
	return nil
}
