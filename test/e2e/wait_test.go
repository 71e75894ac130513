package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func TestWaitKeepsItsPromiseInAnyOrderOfInstall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 3 {
		for _, app := range oneOfEachKind(fmt.Sprint("order", round)) {
			t.Run(app.Name, func(t *testing.T) {
				removeAfter(t, app)
				steps := []func(context.Context) error{app.CreateService, app.CreateReplicas, app.CreateExtra, app.CreateReferrer}
				random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
				w := startWait(t, waitArguments(app, "-o", "json")...)
				w.HoldsOn(t, "[1/3] waiting for the objects to exist")
				for _, step := range steps {
					must(t, step(t.Context()))
				}
				evidence := finding.EndToEnd
				if app.Kind == lab.Ingress {
					evidence = finding.Probe
				}
				got := worstFor(t, keepsPromise(t, w, app).Report(t), app)
				// A CRD's first object comes a moment after the CRD.
				if got.Verdict != finding.Healthy || got.Evidence != evidence && app.Kind != lab.Conversion {
					t.Errorf("got %s", describe(got))
				}
			})
		}
	}
}

func TestWaitHoldsUntilMended(t *testing.T) {
	type mend = func(context.Context) error
	for _, c := range []struct {
		name  string
		kind  lab.Kind
		says  string
		fault func(*lab.App) mend
	}{
		{"reloaded-certificate", lab.Validating, "CertificateUntrusted", func(app *lab.App) mend {
			stale := app.AddReplica()
			good := stale.Certificate()
			stale.SetCertificate(lab.NewCA("stale").Issue(lab.For(app.Host())))
			return func(context.Context) error { stale.SetCertificate(good); return nil }
		}},
		{"port-opens-late", lab.Mutating, "ConnectionRefused", func(app *lab.App) mend {
			app.Replicas[0].Stopped = true
			return app.Replicas[0].Start
		}},
		{"firewall", lab.Validating, "No answer yet", func(app *lab.App) mend {
			app.Webhooks[0].TimeoutSeconds, app.Replicas[0].Firewalled = new(int32(30)), true
			return func(ctx context.Context) error { return cluster.Unblock(ctx, app.Replicas[0].IP) }
		}},
		{"injected-bundle", lab.APIService, "CABundleMissing", func(app *lab.App) mend {
			app.Ref.CABundle = nil
			return func(ctx context.Context) error {
				return cluster.Patch(ctx, app.Referrer(), map[string]map[string][]byte{"spec": {"caBundle": app.CA.PEM()}})
			}
		}},
		{"rules-come-late", lab.Validating, "the webhook's rules", func(app *lab.App) mend {
			complete := app.Referrer().(*registrationv1.ValidatingWebhookConfiguration)
			app.Webhooks[0].Rules = nil
			return func(ctx context.Context) error { return cluster.Patch(ctx, complete, complete) }
		}},
		{"still-starting", lab.Validating, "not ready for reviews", func(app *lab.App) mend {
			// With no telling dry run and a certificate near its end, only the replica's answer shows it.
			var started atomic.Bool
			app.Webhooks[0].FailurePolicy = new(registrationv1.Ignore)
			app.Replicas[0].SetCertificate(app.CA.Issue(lab.For(app.Host()), lab.Valid(-300*lab.Day, lab.Day)))
			app.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !started.Load() {
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				app.Handler().ServeHTTP(w, r)
			})
			return func(context.Context) error { started.Store(true); return nil }
		}},
		{"placeholder-bundle", lab.Validating, "CABundleInvalid", func(app *lab.App) mend {
			complete := app.Referrer()
			app.Ref.CABundle = []byte("\n")
			return func(ctx context.Context) error { return cluster.Patch(ctx, complete, complete) }
		}},
		{"renamed-port", lab.Ingress, "PodsNotReady", func(app *lab.App) mend {
			next := app.AddReplica()
			next.Pod.Spec.Containers[0].Ports[0].Name, app.Service.Spec.Ports[0].TargetPort = "web", intstr.FromString("web")
			lab.MarkReady(next.Pod, false)
			return func(ctx context.Context) error { return next.SetReady(ctx, true) }
		}},
		{"fails-open", lab.Validating, "PodsNotReady", func(app *lab.App) mend {
			app.Webhooks[0].FailurePolicy = new(registrationv1.Ignore)
			lab.MarkReady(app.Replicas[0].Pod, false)
			return func(ctx context.Context) error { return app.Replicas[0].SetReady(ctx, true) }
		}},
		{"address", lab.Ingress, "--allow-no-address", func(app *lab.App) mend {
			status := app.Ingress.Status
			app.Ingress.Status = networkingv1.IngressStatus{}
			return func(ctx context.Context) error { return setStatus(ctx, app.Ingress, status) }
		}},
		{"default-backend", lab.Ingress, "ServiceNotFound", func(app *lab.App) mend {
			app.Ingress.Spec.DefaultBackend = &networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
				Name: "fallback", Port: networkingv1.ServiceBackendPort{Number: 80},
			}}
			return func(ctx context.Context) error {
				return app.Create(ctx, &corev1.Service{ObjectMeta: app.Meta("fallback"), Spec: app.Service.Spec})
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			app := cluster.NewApp("wait-"+c.name, c.kind)
			mend := c.fault(app)
			installApps(t, app)
			// Each of these heals, so --fail-fast must not give up on it.
			w := startWait(t, waitArguments(app, "--fail-fast")...)
			w.HoldsOn(t, c.says)
			must(t, mend(t.Context()))
			if policy := app.Webhooks[0].FailurePolicy; policy == nil || *policy != registrationv1.Ignore {
				keepsPromise(t, w, app)
				return
			}
			// No call shows that kube-proxy has caught up with a webhook that fails open, so that is not promised.
			w.Finish().ExpectExit(t, 0)
			confirmWorking(t, app)
		})
	}
}

func TestWaitHoldsThroughARollout(t *testing.T) {
	for _, owned := range []bool{true, false} {
		app := cluster.NewApp(fmt.Sprint("wait-rollout-", owned), lab.Validating)
		deployment, old := deploymentOf(app, 1), app.Replicas[0]
		if owned {
			replicaSet := &appsv1.ReplicaSet{ObjectMeta: app.Meta(app.Name + "-abc"), Spec: appsv1.ReplicaSetSpec{Selector: deployment.Spec.Selector, Template: deployment.Spec.Template}}
			must(t, app.Create(t.Context(), replicaSet))
			must(t, cluster.Get(t.Context(), replicaSet))
			old.Pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "abc"
			old.Pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
		}
		app.Extra = append(app.Extra, deployment)
		installWorking(t, app)
		must(t, setStatus(t.Context(), deployment, appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1}))
		plumb(t, waitArguments(app, "--timeout=0")...).ExpectExit(t, 0)

		// The status now describes an earlier generation.
		deployment.Spec.Template.Spec.Containers[0].Image += ":2"
		must(t, cluster.Patch(t.Context(), deployment, map[string]appsv1.DeploymentSpec{"spec": deployment.Spec}))
		w := startWait(t, waitArguments(app)...)
		w.HoldsOn(t, "RolloutUnderWay")

		must(t, setStatus(t.Context(), deployment, appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 2, UpdatedReplicas: 1}))
		next := app.AddReplica()
		next.Stopped = true
		must(t, next.Create(t.Context()))
		must(t, old.Delete(t.Context()))
		must(t, setStatus(t.Context(), deployment, appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 1, UpdatedReplicas: 1}))
		w.HoldsOn(t, "ConnectionRefused")
		must(t, next.Start(t.Context()))
		keepsPromise(t, w, app)
	}
}

func TestWaitHoldsOnWhatExistsAndCannotBeReliedOn(t *testing.T) {
	leaving := cluster.NewApp("wait-leaving", lab.Ingress)
	leaving.Ingress.Finalizers = []string{"example.com/load-balancer"}
	served, clashing := cluster.NewApp("wait-crd", lab.Conversion), cluster.NewApp("wait-crd", lab.Conversion).CRD
	clashing.Name, clashing.Spec.Names.Plural, clashing.Spec.Conversion = "gadgets."+served.Domain(), "gadgets", nil
	stale := cluster.NewApp("wait-stale", lab.Ingress)
	installWorking(t, leaving, served, stale)
	must(t, served.Create(t.Context(), clashing))
	plumb(t, "wait", "crd/"+clashing.Name, "--timeout=0").ExpectExit(t, 1).ExpectSaid(t, "is not established")

	must(t, cluster.Client.NetworkingV1().Ingresses(leaving.Name).Delete(t.Context(), leaving.Name, metav1.DeleteOptions{}))
	plumb(t, waitArguments(leaving, "--timeout=0")...).ExpectExit(t, 1).ExpectSaid(t, "is being deleted")
	must(t, cluster.Patch(t.Context(), leaving.Ingress, map[string]map[string][]string{"metadata": {"finalizers": nil}}))

	// A dead webhook keeps the EndpointSlice controller from catching up.
	block := withoutBackend(cluster.NewApp("wait-stale-block", lab.Validating))
	block.Webhooks[0].NamespaceSelector = stale.Webhooks[0].NamespaceSelector
	block.Webhooks[0].Rules[0].Operations = []registrationv1.OperationType{registrationv1.OperationAll}
	block.Webhooks[0].Rules[0].APIGroups, block.Webhooks[0].Rules[0].Resources = []string{"", "discovery.k8s.io"}, []string{"configmaps", "endpointslices"}
	block.Sample.SetNamespace(stale.Name)
	installApps(t, block)
	confirmFailing(t, block, "failed calling webhook")
	must(t, stale.Replicas[0].Delete(t.Context()))
	plumb(t, waitArguments(stale, "--timeout=0")...).ExpectExit(t, 1).ExpectSaid(t, "have yet to catch up")
}

func TestWaitHoldsOnPodsThatOnlyDrain(t *testing.T) {
	scaledDown := cluster.NewApp("wait-draining", lab.Validating)
	scaledDown.Extra = []lab.Object{deploymentOf(scaledDown, 0)}
	front := cluster.NewApp("wait-draining-front", lab.Ingress)
	origin := cluster.NewApp("wait-draining-origin", lab.Ingress)
	front.Replicas, front.Service.Spec = nil, corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: origin.Host()}
	installApps(t, front)
	installWorking(t, scaledDown, origin)
	for waited, behind := range map[*lab.App]*lab.App{scaledDown: scaledDown, front: origin} {
		must(t, behind.Replicas[0].Terminate(t.Context()))
		awaitReport(t, func(report *finding.Report) error {
			if got := worstFor(t, report, behind); got.Verdict == finding.Healthy {
				return errors.New(describe(got))
			}
			return nil
		}, "check", "-n", behind.Name)
		plumb(t, waitArguments(waited, "--timeout=0")...).ExpectExit(t, 1)
	}
}

func TestWaitNamesWhatWaitingCannotChangeAndPasses(t *testing.T) {
	idle := cluster.NewApp("wait-idle", lab.Ingress)
	idle.Replicas, idle.Extra = nil, []lab.Object{deploymentOf(idle, 0)}
	ignored := withoutBackend(cluster.NewApp("wait-ignored", lab.Ingress))
	ignored.Annotations = map[string]string{finding.IgnoreAnnotation: "ServiceNotFound"}
	external := cluster.NewApp("wait-external", lab.Ingress)
	external.Service.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "elsewhere.invalid"}
	unaddressed := cluster.NewApp("wait-unaddressed", lab.Ingress)
	unaddressed.Ingress.Status = networkingv1.IngressStatus{}
	failsOpen := cluster.NewApp("wait-uncallable", lab.Validating)
	failsOpen.Webhooks[0].FailurePolicy = new(registrationv1.Ignore)
	exempt := intercepting("wait-exempt", registrationv1.Create, registrationv1.GroupName, "*")
	// A denial may have any code, and comes before the other webhook is called.
	shadowed, denying := cluster.NewApp("wait-shadowed", lab.Validating), cluster.NewApp("wait-denying", lab.Mutating)
	denying.Webhooks[0].NamespaceSelector = shadowed.Webhooks[0].NamespaceSelector
	denying.Sample.SetNamespace(shadowed.Name)
	denying.Replicas[0].Handler = lab.Admit(func(review *admissionv1.AdmissionReview) {
		review.Response.Allowed, review.Response.Result = false, &metav1.Status{Code: http.StatusInternalServerError, Message: "no such team"}
	})
	installApps(t, idle, ignored, external, unaddressed, failsOpen, exempt, shadowed, denying)
	confirmWorking(t, denying)

	plumb(t, waitArguments(idle)...).ExpectExit(t, 0).ExpectSaid(t, "ScaledToZero")
	plumb(t, waitArguments(ignored)...).ExpectExit(t, 0).ExpectSaid(t, "Ignored by annotation")
	plumb(t, waitArguments(external)...).ExpectExit(t, 0).ExpectSaid(t, "ExternalName")
	plumb(t, waitArguments(unaddressed, "--allow-no-address")...).ExpectExit(t, 0).ExpectSaid(t, "NoAddress")
	plumb(t, waitArguments(failsOpen)...).ExpectExit(t, 0).ExpectSaid(t, "No end-to-end request was possible", "fails open")
	plumb(t, waitArguments(exempt)...).ExpectExit(t, 0).ExpectSaid(t, "shows to no webhook")
	plumb(t, waitArguments(shadowed)...).ExpectExit(t, 0).ExpectSaid(t, "No end-to-end request was possible", "no such team")
}

func TestWaitEndsWithWhatIsUnmet(t *testing.T) {
	wrongPort := cluster.NewApp("wait-wrong-port", lab.Validating)
	wrongPort.Ref.Port = 8443
	bare := withoutBackend(cluster.NewApp("wait-bare", lab.Ingress))
	bare.Ingress.Status = networkingv1.IngressStatus{}
	installApps(t, wrongPort, bare)

	timedOut := plumb(t, waitArguments(bare, "--timeout=3s", "-o", "json")...).ExpectExit(t, 1).
		ExpectSaid(t, "timed out after 3s", "[2/3] still waiting for an address", "[3/3] still waiting for the backends", "Service wait-bare/wait-bare does not exist")
	expectResult(t, timedOut.Report(t), bare, finding.Broken, finding.ServiceNotFound, finding.Objects)
	if n := strings.Count(timedOut.Stderr, "[2/3] waiting"); n != 1 || strings.Contains(timedOut.Stderr, "\x1b") {
		t.Errorf("a log should get each line once, with no escape codes:\n%s", timedOut.Stderr)
	}

	plumb(t, waitArguments(wrongPort, "--fail-fast")...).ExpectExit(t, 1).ExpectSaid(t, "will not heal by itself", "Change the port in the reference to 443")
	plumb(t, "wait", "ingress/absent", "--timeout=0").ExpectExit(t, 1).ExpectSaid(t, "ObjectNotFound")
	plumb(t, "wait", "-l", "matches=nothing", "--timeout=300ms").ExpectExit(t, 1).ExpectSaid(t, "Nothing matches matches=nothing")
	plumb(t, "wait").ExpectUnable(t, "nothing to wait for")
	plumb(t, "wait", "ingress/x", "--timeout=-1s").ExpectUnable(t, "negative")
	plumbInLab(t, "wait", "ingress/x", "--server=https://127.0.0.1:1", "--token=none").ExpectUnable(t, "cannot reach the API server")

	// A missing Service may yet come, so --fail-fast waits for it.
	interrupted := startWait(t, waitArguments(bare, "--fail-fast")...)
	interrupted.HoldsOn(t, "ServiceNotFound")
	must(t, interrupted.Cmd.Process.Signal(os.Interrupt))
	interrupted.Finish().ExpectExit(t, 1).ExpectSaid(t, "plumb: interrupted", "still waiting for an address")
}

func TestWaitRequestsThroughTheIngressAddress(t *testing.T) {
	app := cluster.NewApp("wait-request", lab.Ingress)
	address := cluster.NewPodIP()
	app.Ingress.Status.LoadBalancer.Ingress[0].IP = address
	installApps(t, app)
	args := waitArguments(app, "--request-ingress", "-o", "json", "--kubeconfig="+cluster.Kubeconfig)
	w := labtest.Start(t, exec.CommandContext(t.Context(), plumbBinary, args...))
	w.HoldsOn(t, "connection refused")

	var loaded atomic.Bool
	listener, err := net.Listen("tcp", address+":80")
	must(t, err)
	defer listener.Close()
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !loaded.Load() || r.Host != app.Domain() || r.Header.Get("Authorization") != "" {
				w.WriteHeader(http.StatusNotFound)
			}
		}))
	}()
	w.HoldsOn(t, "404")
	loaded.Store(true)
	expectResult(t, keepsPromise(t, w, app).Report(t), app, finding.Healthy, "", finding.EndToEnd)
}
