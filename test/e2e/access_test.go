package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

const rbacDirectory = "../../deploy/rbac/"

// shippedRules returns the rules of the named files in deploy/rbac.
func shippedRules(t *testing.T, names ...string) (rules []rbacv1.PolicyRule) {
	t.Helper()
	for _, name := range names {
		data, err := os.ReadFile(rbacDirectory + name + ".yaml")
		must(t, err)
		var role rbacv1.ClusterRole
		must(t, yaml.UnmarshalStrict(data, &role))
		rules = append(rules, role.Rules...)
	}
	return rules
}

func without(rules []rbacv1.PolicyRule, resource string) (kept []rbacv1.PolicyRule) {
	for _, rule := range rules {
		if rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(r string) bool { return r == resource }); len(rule.Resources) > 0 {
			kept = append(kept, rule)
		}
	}
	return kept
}

// userWith makes a user with rights in one namespace or, if that is empty, everywhere.
func userWith(t *testing.T, namespace string, rules []rbacv1.PolicyRule) lab.User {
	t.Helper()
	user, err := cluster.NewUser(t.Context(), "user", lab.Grant{Namespace: namespace, Rules: rules})
	must(t, err)
	return user
}

func checkAs(t *testing.T, user lab.User, args ...string) run {
	t.Helper()
	return plumb(t, append([]string{"check", "-o", "json", "--kubeconfig", user.Kubeconfig}, args...)...)
}

func TestShippedRolesApplyAndGrantNoWrite(t *testing.T) {
	if output, err := cluster.Laptop(t.Context(), "kubectl", "apply", "-f", rbacDirectory).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	files, err := filepath.Glob(rbacDirectory + "*.yaml")
	must(t, err)
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "plumb-" + name}}
		must(t, cluster.Get(t.Context(), role))
		must(t, cluster.Delete(t.Context(), role))
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				allowed := []string{"get", "list", "watch"}
				if resource == "pods/proxy" || resource == "pods/portforward" {
					allowed = []string{"get", "create"}
				}
				if slices.ContainsFunc(rule.Verbs, func(verb string) bool { return !slices.Contains(allowed, verb) }) ||
					resource == "*" || resource == "secrets" && name != "tls-secrets" {
					t.Errorf("%s grants %v on %s", name, rule.Verbs, resource)
				}
			}
		}
	}
}

func TestAccess(t *testing.T) {
	apps := oneOfEachKind("access")
	validating, api, site := apps[0], apps[2], apps[4]
	// These two make plumb read pods, workloads and IngressClasses.
	empty := cluster.NewApp("access-empty", lab.Ingress)
	empty.Replicas = nil
	classless := cluster.NewApp("access-classless", lab.Ingress)
	classless.IngressClass, classless.Ingress.Status.LoadBalancer.Ingress = nil, nil
	installApps(t, append([]*lab.App{empty, classless}, apps...)...)
	confirmWorking(t, apps...)

	for level, evidence := range map[string]finding.Evidence{"none": finding.Objects, "connect": finding.Probe, "call": finding.Probe} {
		t.Run("the role for "+level, func(t *testing.T) {
			user := userWith(t, "", shippedRules(t, "probe-"+level, "tls-secrets"))
			report := checkAs(t, user, "-A", "--probe="+level).ExpectExit(t, 1).Report(t)
			for _, app := range apps[:4] {
				want := evidence
				// Every user may read discovery.
				if app == api && level == "call" {
					want = finding.EndToEnd
				}
				expectResult(t, report, app, finding.Healthy, "", want)
			}
			expectResult(t, report, site, finding.Healthy, "", evidence)
			expectResult(t, report, empty, finding.Broken, finding.SelectorMatchesNoPods, finding.Objects)
			expectResult(t, report, classless, finding.Broken, finding.IngressClassNotFound, finding.Objects)
			for _, note := range report.Summary.Notes {
				if level != "call" || !strings.Contains(note, "end to end") {
					t.Errorf("the role lacks something: %s", note)
				}
			}
			checkAs(t, user, "-n", "nothing").ExpectUnable(t, "not found")
		})
	}

	t.Run("the role for wait", func(t *testing.T) {
		user := "--kubeconfig=" + userWith(t, "", shippedRules(t, "probe-call", "watch", "tls-secrets")).Kubeconfig
		for _, app := range apps {
			plumb(t, "wait", argumentFor(app), "-n", app.Name, "--timeout=1m", user).ExpectExit(t, 0)
		}
		// These need the watches on pods, workloads and IngressClasses.
		for app, reason := range map[*lab.App]finding.Reason{empty: finding.SelectorMatchesNoPods, classless: finding.IngressClassNotFound} {
			w := startWait(t, waitArguments(app, user)...)
			w.HoldsOn(t, string(reason))
			must(t, w.Cmd.Process.Signal(os.Interrupt))
			if got := w.Finish(); strings.Contains(strings.ToLower(got.Stdout+got.Stderr), "not allowed") || strings.Contains(got.Stdout, "Could not") {
				t.Errorf("the role lacks something:\n%s%s", got.Stdout, got.Stderr)
			}
		}
	})

	t.Run("may not probe or read Secrets", func(t *testing.T) {
		report := checkAs(t, userWith(t, "", shippedRules(t, "probe-none")), argumentFor(validating), argumentFor(site), "-n", site.Name).ExpectExit(t, 0).Report(t)
		expectResult(t, report, validating, finding.Healthy, "", finding.Objects)
		expectResult(t, report, site, finding.Unverified, finding.Forbidden, finding.Objects)
		for _, missing := range []string{"pods/proxy", "pods/portforward", "secrets", "create configmaps"} {
			expectNote(t, report, missing)
		}
	})

	t.Run("may not read pods", func(t *testing.T) {
		report := checkAs(t, userWith(t, "", without(shippedRules(t, "probe-none"), "pods")), "-n", empty.Name).ExpectExit(t, 1).Report(t)
		expectResult(t, report, empty, finding.Broken, finding.NoEndpoints, finding.Objects)
		expectNote(t, report, "pods")
	})

	for _, resource := range []string{"services", "endpointslices"} {
		t.Run("may not read "+resource, func(t *testing.T) {
			got := checkAs(t, userWith(t, "", without(shippedRules(t, "probe-none"), resource)), "-n", validating.Name).ExpectExit(t, 2)
			expectResult(t, got.Report(t), validating, finding.Unverified, finding.Forbidden, finding.Objects)
			expectNote(t, got.Report(t), resource)
		})
	}

	t.Run("may read nothing", func(t *testing.T) { checkAs(t, userWith(t, "", nil), "-A").ExpectUnable(t, "not allowed to read") })

	t.Run("one namespace", func(t *testing.T) {
		user := userWith(t, site.Name, shippedRules(t, "probe-call", "tls-secrets"))
		for _, scope := range [][]string{{"-n", site.Name}, {"-n", site.Name, "-A"}} {
			report := checkAs(t, user, scope...).ExpectExit(t, 0).Report(t)
			expectResult(t, report, site, finding.Healthy, "", finding.Probe)
			expectNote(t, report, "validatingwebhookconfigurations")
			if slices.Contains(scope, "-A") {
				expectNote(t, report, "only those in "+site.Name)
			}
		}
		checkAs(t, user, "-n", empty.Name).ExpectUnable(t, "not allowed to read")
		checkAs(t, user, "-n", site.Name, "-A", "ingress/nothing").ExpectUnable(t, "nothing")
	})
}
