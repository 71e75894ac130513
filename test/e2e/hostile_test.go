package e2e

import (
	"crypto/x509"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// hostile would clear a terminal, forge a line of the report, reverse text and, in a shell, make a file.
const hostile = "MARK\x1b[2J\u009b\r\nkubectl forged\u202e'; touch made; $(touch made) .yaml && kubectl ;touch made; '"

func TestHostileTextStaysText(t *testing.T) {
	inName := withoutBackend(cluster.NewApp("in-name", lab.Validating))
	inName.Ref.Service, inName.Ref.Namespace = hostile, hostile
	inPath := withoutBackend(cluster.NewApp("in-path", lab.Mutating))
	inPath.Ref.Service, inPath.Ref.Namespace = "../secrets/MARK?x=%2f\x00", "default"

	inAnnotation := cluster.NewApp("in-annotation", lab.Validating)
	inAnnotation.Ref.CABundle = []byte("junk")
	inAnnotation.Annotations = map[string]string{"cert-manager.io/inject-ca-from": hostile, finding.IgnoreAnnotation: hostile}

	inStatus := cluster.NewApp("in-status", lab.Ingress)
	pod := inStatus.Replicas[0].Pod
	lab.MarkReady(pod, false)
	pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: hostile, Message: hostile}}

	inReply := cluster.NewApp("in-reply", lab.Validating)
	inReply.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, hostile, http.StatusInternalServerError) })

	inCertificate := cluster.NewApp("in-certificate", lab.Validating)
	inCertificate.Replicas[0].SetCertificate(inCertificate.CA.Issue(func(c *x509.Certificate) { c.Subject.CommonName = hostile }))

	inEndpoint := cluster.NewApp("in-endpoint", lab.Ingress)
	inEndpoint.Service.Spec.Selector = nil
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: inEndpoint.Meta("slice"), AddressType: discoveryv1.AddressTypeIPv4,
		Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}},
		Endpoints: []discoveryv1.Endpoint{{
			Addresses: []string{inEndpoint.Replicas[0].IP}, Conditions: discoveryv1.EndpointConditions{Serving: new(false)},
			TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: hostile},
		}},
	}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: inEndpoint.Name}
	inEndpoint.Extra = append(inEndpoint.Extra, slice)

	apps := []*lab.App{inName, inPath, inAnnotation, inStatus, inReply, inCertificate, inEndpoint}
	installApps(t, apps...)
	must(t, cluster.AwaitProxy(t.Context()))

	for _, format := range []string{"text", "yaml", "json"} {
		got := plumb(t, "check", "-A", "-o", format).ExpectExit(t, 1)
		steers := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
		if strings.ContainsFunc(got.Stdout+got.Stderr, steers) || strings.Contains(got.Stdout, "\nkubectl forged") {
			t.Errorf("-o %s lets the text act: %q", format, got.Stdout+got.Stderr)
		}
		if format != "json" {
			continue
		}
		report := got.Report(t)
		for _, app := range apps {
			if result, _ := json.Marshal(worstFor(t, report, app)); !strings.Contains(string(result), "MARK") {
				t.Errorf("%s does not quote the text: %s", app.Name, result)
			}
		}
	}

	// Someone who cannot read pods is told to look at the one that the endpoint names.
	user := userWith(t, "", without(shippedRules(t, "probe-none"), "pods"))
	needsQuotes := t.TempDir() + "/my config"
	must(t, os.Symlink(user.Kubeconfig, needsQuotes))
	var commands []string
	for _, result := range plumb(t, "check", "-A", "--probe=none", "-o", "json", "--kubeconfig", needsQuotes).Report(t).Results {
		commands = append(commands, strings.Split(result.Fix, "\n")[1:]...)
	}
	if !strings.Contains(strings.Join(commands, "\n"), "MARK") {
		t.Fatalf("no command holds the text: %q", commands)
	}
	for _, command := range commands {
		shell := cluster.Laptop(t.Context(), "sh", "-c", "kubectl() { :; }; "+command)
		shell.Dir = t.TempDir()
		output, err := shell.CombinedOutput()
		if _, absent := os.Stat(shell.Dir + "/made"); absent == nil || err != nil {
			t.Errorf("a shell does more than run kubectl (%v, %s): %s", err, output, command)
		}
	}
}
