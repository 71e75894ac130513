//go:build browser

package browser

import (
	"fmt"
	"time"

	"github.com/kubeplumb/plumb/finding"
)

func passed(names ...string) (hops []finding.Hop) {
	for _, name := range names {
		hops = append(hops, finding.Hop{Name: name, State: finding.Passed})
	}
	return hops
}

func healthyApp(namespace, name string) finding.Result {
	trace := &finding.Trace{Hops: passed("address", finding.HopService, finding.HopPort, finding.HopEndpoints)}
	for i := range 3 {
		trace.Replicas = append(trace.Replicas, finding.Replica{
			Pod: fmt.Sprintf("%s-%d", name, i), Address: fmt.Sprintf("10.244.1.%d", 10+i), Port: 8080, Node: "node-1", State: finding.Passed, Detail: "ready",
		})
	}
	return finding.Result{
		Kind: "Ingress", Namespace: namespace, Name: name, Field: "spec.rules[0].http.paths[0].backend", Subject: name + ".example.com/",
		Target: &finding.Target{Namespace: namespace, Name: name, Port: "80"}, Verdict: finding.Healthy, Evidence: finding.Objects, Trace: trace,
	}
}

func stoppedAt(failed finding.Hop, unreached ...string) []finding.Hop {
	hops := []finding.Hop{failed}
	for _, name := range unreached {
		hops = append(hops, finding.Hop{Name: name, State: finding.Skipped, Detail: "not reached"})
	}
	return hops
}

const restart = "kubectl -n policy rollout restart deployment/guard"

// mixedReport has a fault at a Service, a fault at one replica, and a healthy app.
func mixedReport() *finding.Report {
	replica := func(name, address string, state finding.HopState, hops []finding.Hop) finding.Replica {
		return finding.Replica{Pod: name, Address: address, Port: 8443, Node: "node-1", State: state, Detail: "ready", Hops: hops}
	}
	stale := finding.Result{
		Kind: "ValidatingWebhookConfiguration", Name: "guard", Subject: "pods.guard.example.com", Target: &finding.Target{Namespace: "policy", Name: "guard", Port: "443"},
		Verdict: finding.Degraded, Reason: finding.CertificateUntrusted, Evidence: finding.EndToEnd,
		Message:     `Pod guard-1 of Service policy/guard (1 of 2 replicas): its certificate is signed by "CN=old-ca", which is not in the caBundle.`,
		Consequence: "Now and then, a create of pods is rejected.", Fix: "Restart the pods so that they load the current certificate:\n" + restart,
		Trace: &finding.Trace{Hops: passed(finding.HopBundle, finding.HopService, finding.HopPort, finding.HopEndpoints), Replicas: []finding.Replica{
			replica("guard-0", "10.244.0.7", finding.Passed, passed(finding.HopConnection, finding.HopTLS, finding.HopAnswer)),
			replica("guard-1", "10.244.0.8", finding.Failed, append(passed(finding.HopConnection),
				stoppedAt(finding.Hop{Name: finding.HopTLS, State: finding.Failed, Detail: "signed by a stranger"}, finding.HopAnswer)...)),
		}},
	}
	mutating := stale
	mutating.Kind = "MutatingWebhookConfiguration"
	gone := finding.Result{
		Kind: "APIService", Name: "v1beta1.metrics.k8s.io", Target: &finding.Target{Namespace: "kube-system", Name: "metrics-server", Port: "443"},
		Verdict: finding.Broken, Reason: finding.ServiceNotFound, Evidence: finding.Objects, Message: "Service kube-system/metrics-server does not exist.",
		Trace: &finding.Trace{Hops: stoppedAt(finding.Hop{Name: finding.HopService, State: finding.Failed}, finding.HopPort, finding.HopEndpoints)},
	}
	return finding.NewReport([]finding.Result{healthyApp("shop", "web"), stale, mutating, gone}, nil)
}

// hostileReport has the words in every field that holds a cluster's text.
func hostileReport(words string) *finding.Report {
	hops := []finding.Hop{{Name: words, State: finding.Failed, Detail: words}}
	report := finding.NewReport([]finding.Result{healthyApp("shop", "web"), {
		Context: words, Kind: words, Namespace: words, Name: words, Field: words, Subject: words, Target: &finding.Target{URL: words},
		Verdict: finding.Broken, Message: words, Consequence: words, Fix: words + "\n" + words, File: words,
		Trace: &finding.Trace{
			Hops: hops, Replicas: []finding.Replica{{Pod: words, Address: words, Node: words, State: finding.Failed, Detail: words, Hops: hops}},
			Events:   []finding.Event{{Object: words, Reason: words, Message: words, Count: 1, LastSeen: time.Now()}},
			Policies: []finding.Policy{{Namespace: words, Name: words, Message: words}},
			Blocked:  []finding.Blocked{{Namespace: words, Object: words, Message: words}},
		},
	}}, []string{words})
	report.Summary.Answer = []string{words}
	return report
}
