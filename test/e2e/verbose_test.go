package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func TestShowTheWork(t *testing.T) {
	hook, site := cluster.NewApp("shown-hook", lab.Validating), withTLSSecret(cluster.NewApp("shown-site", lab.Ingress))
	gone := withoutBackend(cluster.NewApp("shown-gone", lab.Validating))
	installApps(t, hook, site, gone)
	confirmWorking(t, hook, site)

	t.Run("level 4 logs requests, dry runs and probes", func(t *testing.T) {
		log := plumb(t, "check", argumentFor(hook), "-v", "4").ExpectExit(t, 0).Stderr
		for _, line := range []string{
			`"Request" verb="GET" url="https://\S+/validatingwebhookconfigurations\S*" result="200 OK"`,
			`"Request" verb="POST" url="\S+dryRun=All\S*" result="\d+ [^"]+"`,
			`"Request" verb="POST" url="\S+/portforward" result="101 [^"]+"`,
			`"Probe" of="pod shown-hook/\S+" result="proxied: worked; handshake: worked[^"]*"`,
			`"Probe" of="real call to ValidatingWebhookConfiguration [^"]+" result="[1-9]\d* passed, 0 failed"`,
		} {
			if !regexp.MustCompile(line + ` milliseconds=\d+\n`).MatchString(log) {
				t.Errorf("no line is like %s:\n%s", line, log)
			}
		}
		if quiet := plumb(t, "check", argumentFor(hook), "-v=3").Stderr; quiet != "" {
			t.Errorf("level 3 logs %s", quiet)
		}
		plumb(t, "--version").ExpectExit(t, 0).ExpectPrinted(t, "plumb ")
	})

	t.Run("no level shows a credential or a Secret", func(t *testing.T) {
		server := strings.Replace(gateway(t, passOn), "//", "//admin:hunter2@", 1)
		got := plumbInLab(t, "check", "ingress", "-n", site.Name, server, "--token=hunter2", "-v=10", "-o", "json").ExpectExit(t, 0)
		must(t, labtest.Contains(got.Stderr, "/secrets"))
		if strings.Contains(got.Stdout+got.Stderr, "hunter2") {
			t.Errorf("it shows the password or the token: %s", got)
		}
		for line := range strings.Lines(got.Stderr) {
			if !strings.Contains(line, `] "Request" verb=`) && !strings.Contains(line, `] "Probe" of=`) {
				t.Errorf("client-go's own log, which shows replies, is on: %s", line)
			}
		}
	})

	t.Run("a report has its cluster, time, addresses and commands", func(t *testing.T) {
		config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
		must(t, err)
		report := plumb(t, "check", "-A", "--probe=none", "-o", "json").Report(t)
		if len(report.Clusters) != 1 || report.Clusters[0].Context != config.CurrentContext || time.Since(report.Time).Abs() > time.Minute {
			t.Errorf("clusters %v at %v", report.Clusters, report.Time)
		}
		if got := worstFor(t, report, site).Address; got == "" || got != site.Ingress.Status.LoadBalancer.Ingress[0].IP {
			t.Errorf("the address is %q", got)
		}
		plumb(t, "check", "-A", "--probe=none").ExpectPrinted(t, "checked "+config.CurrentContext+" at 20")
		removal := plumb(t, "impact", "namespace/"+hook.Name, "-o", "json").Report(t)
		for _, result := range []finding.Result{worstFor(t, report, gone), worstFor(t, removal, hook)} {
			var lines []string
			for _, command := range result.Commands {
				lines = append(lines, command.Command)
				if strings.Contains(command.Command, " delete ") != (command.Effect == finding.Deletes) {
					t.Errorf("%+v", command)
				}
			}
			if len(lines) == 0 || !slices.Equal(lines, strings.Split(result.Fix, "\n")[1:]) {
				t.Errorf("commands %q for the fix %q", lines, result.Fix)
			}
		}
	})
}

func passOn(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	apiServer.ServeHTTP(w, r)
}
