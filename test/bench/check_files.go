package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

func init() { register("check-files", "manifests of 50,000 objects, with no cluster", checkFiles) }

// appManifests is four objects, as a chart would render them.
const appManifests = `---
# Source: app/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  namespace: SPACE
  labels:
    app.kubernetes.io/name: NAME
    app.kubernetes.io/managed-by: Helm
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: NAME
  template:
    metadata:
      labels:
        app.kubernetes.io/name: NAME
    spec:
      containers:
        - name: server
          image: "registry.example.com/NAME:1.2.3"
          args: ["--port", "8080"]
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          resources:
            limits:
              cpu: 500m
              memory: 128Mi
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
  namespace: SPACE
spec:
  selector:
    app.kubernetes.io/name: NAME
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
  namespace: SPACE
data:
  settings.ini: |
    [server]
    name = NAME
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: NAME
  namespace: SPACE
spec:
  rules:
    - host: NAME.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: NAME
                port:
                  number: 80
`

func checkFiles(ctx context.Context, b *bench) error {
	dir, err := os.MkdirTemp("", "plumb-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var checks []*subject
	var path string
	const objects = 50000
	for _, apps := range []int{objects / 40, objects / 4} {
		var content strings.Builder
		for i := range apps {
			content.WriteString(strings.NewReplacer("NAME", fmt.Sprint("app-", i), "SPACE", fmt.Sprint("team-", i%50)).Replace(appManifests))
		}
		path = filepath.Join(dir, fmt.Sprint(apps, ".yaml"))
		if err := os.WriteFile(path, []byte(content.String()), 0o600); err != nil {
			return err
		}
		checks = append(checks, b.plumb(fmt.Sprintf("plumb check -f, %d objects", 4*apps), 0, exactly(apps, "Ingress", finding.Healthy, ""), "check", "-f", path))
	}
	decode := b.process("apimachinery's decoder", command{program: b.built("decode"), args: []string{path}, verify: func(stdout []byte) error {
		if got := strings.TrimSpace(string(stdout)); got != strconv.Itoa(objects) {
			return fmt.Errorf("it decoded %s objects", got)
		}
		return nil
	}})
	small, large := checks[0], checks[1]
	if err := b.measure(ctx, 5, small, large, decode); err != nil {
		return err
	}
	atLeast("faster than the decoder", decode.wall()/large.wall(), 2, times)
	atMost("peak memory", large.peak(), 200, mebibytes)
	atMost("time for ten times the objects", large.wall()/small.wall(), 12, times)
	return nil
}
