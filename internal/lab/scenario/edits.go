package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/lab"
)

// edit changes the plan of a working app.
type edit = func(*lab.App)

func all(edits ...edit) edit {
	return func(a *lab.App) {
		for _, change := range edits {
			change(a)
		}
	}
}

// last returns the replica that edits of one replica apply to, so that
// all(replicas(3), stopped) breaks one of three.
func last(a *lab.App) *lab.Replica { return a.Replicas[len(a.Replicas)-1] }

func replicas(n int) edit {
	return func(a *lab.App) {
		for len(a.Replicas) < n {
			a.AddReplica()
		}
		for _, replica := range a.Replicas {
			replica.NoKeepAlive = true
		}
	}
}

func uninstalled(a *lab.App) { a.Service, a.Replicas = nil, nil }
func stopped(a *lab.App)     { last(a).Stopped = true }
func notReady(a *lab.App)    { lab.MarkReady(last(a).Pod, false) }
func plaintext(a *lab.App)   { last(a).TLS = nil }
func firewalled(a *lab.App)  { impatient(a); last(a).Firewalled = true }
func impatient(a *lab.App)   { a.Webhooks[0].TimeoutSeconds = new(int32(2)) }
func failOpen(a *lab.App)    { a.Webhooks[0].FailurePolicy = new(admissionregistrationv1.Ignore) }

// impatientByClusterIP is for a call that hangs only there. Where it works, a busy machine may need the usual timeout.
func impatientByClusterIP(a *lab.App) {
	if a.Lab().Routing() == lab.ByClusterIP {
		impatient(a)
	}
}

func waiting(reason string) edit {
	return all(stopped, notReady, func(a *lab.App) {
		last(a).Pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	})
}

func scaledToZero(a *lab.App) {
	pod := last(a).Pod
	a.Replicas = nil
	a.Extra = append(a.Extra, &appsv1.Deployment{ObjectMeta: a.Meta(a.Name), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
	}})
}

// handWritten takes the selector away and lists the replicas in a slice of
// its own, with no ready field.
func handWritten(a *lab.App) {
	a.Service.Spec.Selector = nil
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: a.Meta(a.Name), AddressType: discoveryv1.AddressTypeIPv4,
		Ports: []discoveryv1.EndpointPort{{Name: &a.Service.Spec.Ports[0].Name, Port: &last(a).Port}},
	}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: a.Name}
	for _, replica := range a.Replicas {
		endpoint := discoveryv1.Endpoint{Addresses: []string{replica.IP}}
		if replica.Pod != nil {
			endpoint.TargetRef = &corev1.ObjectReference{Kind: "Pod", Namespace: a.Name, Name: replica.Pod.Name}
		}
		slice.Endpoints = append(slice.Endpoints, endpoint)
	}
	// Before 1.34 the API server reads Endpoints, and no slices.
	legacy := legacyEndpoints(a)
	legacy.SetLabels(map[string]string{discoveryv1.LabelSkipMirror: "true"})
	a.Extra = append(a.Extra, slice, legacy)
}

//nolint:staticcheck // Endpoints is deprecated, and clusters still have them.
func legacyEndpoints(a *lab.App) lab.Object {
	subset := corev1.EndpointSubset{Ports: []corev1.EndpointPort{{Name: a.Service.Spec.Ports[0].Name, Port: last(a).Port}}}
	for _, replica := range a.Replicas {
		subset.Addresses = append(subset.Addresses, corev1.EndpointAddress{IP: replica.IP})
	}
	return &corev1.Endpoints{ObjectMeta: a.Meta(a.Name), Subsets: []corev1.EndpointSubset{subset}}
}

func noPod(a *lab.App) { last(a).Pod = nil }

// byURL moves the server out of the cluster.
func byURL(a *lab.App) {
	server := last(a)
	a.Service, server.Pod = nil, nil
	server.SetCertificate(a.CA.Issue(lab.For(server.IP)))
	a.Ref.URL = fmt.Sprintf("https://%s:%d%s", server.IP, server.Port, a.Ref.Path)
}

// guardsPods turns the webhook on the pods of another namespace than its own.
func guardsPods(namespace string) edit {
	return func(a *lab.App) {
		a.Webhooks[0].Rules[0].Resources = []string{"pods"}
		a.Webhooks[0].NamespaceSelector.MatchLabels[corev1.LabelMetadataName] = namespace
		sample := metav1.ObjectMeta{Namespace: namespace, Name: "sample"}
		a.Sample = &corev1.Pod{ObjectMeta: sample, Spec: last(a).Pod.Spec}
		a.Extra = append(a.Extra, &corev1.ConfigMap{ObjectMeta: sample}) // brings the namespace with it
	}
}

// issued gives the replica a certificate of the app's CA for the right name.
func issued(options ...lab.CertOption) edit {
	return func(a *lab.App) {
		last(a).SetCertificate(a.CA.Issue(append([]lab.CertOption{lab.For(hostOf(a))}, options...)...))
	}
}

func ownCA(a *lab.App) { last(a).SetCertificate(lab.NewCA("self-made").Issue(lab.For(hostOf(a)))) }

func hostOf(a *lab.App) string {
	if a.Ref.URL != "" {
		return last(a).IP
	}
	return a.Host()
}

var (
	lapsed   = lab.Valid(-90*lab.Day, -2*lab.Day)
	expiring = lab.Valid(-85*lab.Day, 5*lab.Day)
)

// answering puts a handler at the one path that the API server needs.
func answering(handler http.Handler) edit {
	return intercept(func(r *http.Request) bool {
		return r.Method == http.MethodPost || strings.HasPrefix(r.URL.Path, "/apis/")
	}, handler)
}

// intercept gives some requests to another handler than the replica's.
func intercept(matches func(*http.Request) bool, handler http.Handler) edit {
	return func(a *lab.App) {
		usual := last(a).Handler
		last(a).Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if matches(r) {
				handler.ServeHTTP(w, r)
			} else {
				usual.ServeHTTP(w, r)
			}
		})
	}
}

func at(path string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.URL.Path == path }
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, http.StatusText(code), code) }
}

// longerThanAnyTimeout bounds the handlers that never finish.
const longerThanAnyTimeout = time.Minute

var hangs = all(impatient, answering(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
	select {
	case <-r.Context().Done():
	case <-time.After(longerThanAnyTimeout):
	}
})))

var neverEnds = all(impatient, answering(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	blanks := []byte(strings.Repeat(" ", 64<<10))
	for end := time.Now().Add(longerThanAnyTimeout); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if _, err := w.Write(blanks); err != nil {
			return
		}
	}
})))

var redirectsToLogin = all(
	answering(http.RedirectHandler("/login", http.StatusFound)),
	intercept(at("/login"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "<html>Please sign in</html>")
	})),
)
