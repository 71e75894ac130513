package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

func init() {
	registerOnRealNode("node-hosts", "2,000 hosts, each tried through Traefik", checkManyHosts)
	registerOnRealNode("node-distant", "200 hosts on 20 Services behind Traefik, 100 ms away", checkDistantHosts)
	registerOnRealNode("node-hanging", "100 Services behind Traefik whose app never answers", checkHanging)
}

func checkManyHosts(ctx context.Context, b *bench) error {
	const hosts = 2000
	if _, err := b.installHosts(ctx, hosts, 1); err != nil {
		return err
	}
	check, byHand := b.check("plumb check -A -o json", 0, servedEndToEnd(hosts)), b.tryByHand(hosts)
	objectsOnly := b.checkObjects("the same with --probe=none", 0, exactly(hosts, "Ingress", finding.Healthy, ""))
	if err := b.measure(ctx, 7, check, byHand, objectsOnly); err != nil {
		return err
	}
	atLeast("faster than by hand", byHand.wall()/check.wall(), 2, times)
	return nil
}

// byHandScript prints the status of a HEAD request to each host. Its argument is a file for port-forward's output.
// The host goes in a header, since curl reuses a connection only for the same host in the URL.
const byHandScript = `set -e
hosts=$(kubectl get ingress -A -o jsonpath='{.items[*].spec.rules[*].host}')
: >"$1"
kubectl port-forward -n traefik service/traefik 8080:80 >"$1" &
forward=$!
trap 'kill $forward' EXIT
until [ -s "$1" ]; do kill -0 $forward; sleep 0.005; done
printf 'next\nhead\nurl http://127.0.0.1:8080/\nheader Host:%s\n' $hosts | tail -n +2 |
	curl --no-progress-meter --parallel --parallel-max 32 --config -
`

func (b *bench) tryByHand(hosts int) *subject {
	log := filepath.Join(filepath.Dir(b.Kubeconfig), "port-forward.log")
	return b.process("kubectl get, kubectl port-forward and curl --parallel", command{
		program: "sh", args: []string{"-c", byHandScript, "sh", log},
		verify: func(stdout []byte) error {
			if served := bytes.Count(stdout, []byte("HTTP/1.1 200")); served != hosts {
				return fmt.Errorf("%d of %d hosts answered 200", served, hosts)
			}
			return os.Remove(log)
		},
	})
}

func checkDistantHosts(ctx context.Context, b *bench) error {
	const hosts = 200
	if _, err := b.installHosts(ctx, hosts, 20); err != nil {
		return err
	}
	user, err := b.Distant(ctx, roundTrip)
	if err != nil {
		return err
	}
	near := b.check("plumb check -A -o json, near", 0, servedEndToEnd(hosts))
	far := b.plumb("plumb check -A -o json, far", 0, servedEndToEnd(hosts), "check", "-A", "--kubeconfig", user.Kubeconfig)
	if err := b.measure(ctx, 5, near, far); err != nil {
		return err
	}
	note("round trips in a row", count.of((far.wall()-near.wall())/inMilliseconds(roundTrip)))
	atMost("far", far.wall(), distantTarget, milliseconds)
	return nil
}

func checkHanging(ctx context.Context, b *bench) error {
	// The timeout is the time that plumb gives an app to answer.
	const backends, timeoutSeconds = 100, 10
	site, err := b.installHosts(ctx, backends, backends)
	if err != nil {
		return err
	}
	pods, err := site.Pods(ctx)
	if err != nil {
		return err
	}
	for i := range pods {
		if err := web.SetFlags(ctx, &pods[i], "-hang"); err != nil {
			return err
		}
	}
	check := b.check("plumb check -A -o json", 1, exactly(backends, "Ingress", finding.Broken, finding.ResponseTimeout))
	if err := b.measure(ctx, 3, check); err != nil {
		return err
	}
	atMost("in timeouts", check.wall()/1000/timeoutSeconds, 1.5, times)
	return nil
}
