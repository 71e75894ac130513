package lab

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Replica is a Pod, and a server in this process on that Pod's address. Set
// the fields before Create; Handler, TLS and Port are read again by each Start.
type Replica struct {
	// Pod starts out running and ready. Nil means a server outside the cluster.
	Pod *corev1.Pod
	IP  string
	// Port is where the server listens, whatever the Pod declares.
	Port    int32
	Handler http.Handler
	// TLS is nil for plain HTTP. At first it serves the replica's certificate.
	TLS *tls.Config

	// Stopped makes Create leave the port closed.
	Stopped bool
	// Firewalled makes Create call [Lab.Block] on the address.
	Firewalled bool
	// LoopbackOnly binds the server where only port-forward reaches it.
	LoopbackOnly bool
	// Sandboxed hides the server from port-forward, as gVisor does.
	Sandboxed bool
	// NoKeepAlive closes each connection after one request, so that the API
	// server's calls spread over the replicas.
	NoKeepAlive bool

	journal
	app         *App
	certificate atomic.Pointer[tls.Certificate]
	server      *server
}

// AddReplica adds a working replica to the app, without creating it.
func (a *App) AddReplica() *Replica {
	r := &Replica{IP: a.lab.NewPodIP(), Port: a.protocol().podPort, Handler: a.Handler(), app: a}
	if a.Kind != Ingress {
		r.SetCertificate(a.CA.Issue(For(a.Host())))
		r.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.Certificate(), nil }}
	}
	r.Pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Name, Name: fmt.Sprintf("%s-%d", a.Name, len(a.Replicas)), Labels: a.labels()},
		Spec: corev1.PodSpec{
			NodeName: NodeName,
			// No kubelet will confirm a deletion, so none may be awaited.
			TerminationGracePeriodSeconds: new(int64(0)),
			Containers: []corev1.Container{{
				Name: "server", Image: "example.com/" + a.Name + ":1.0",
				Ports: []corev1.ContainerPort{{Name: a.protocol().name, ContainerPort: r.Port}},
			}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, HostIP: NodeIP, PodIP: r.IP, PodIPs: []corev1.PodIP{{IP: r.IP}}},
	}
	MarkReady(r.Pod, true)
	a.Replicas = append(a.Replicas, r)
	return r
}

// MarkReady fills in the status of a pod whose containers all run, and all
// pass or all fail their readiness probes. It writes nothing to the cluster.
func MarkReady(pod *corev1.Pod, ready bool) {
	condition := corev1.PodCondition{Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if !ready {
		condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotReady"
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}
	for _, condition.Type = range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	}
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: ready,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
		})
	}
}

// Create starts the server and creates the Pod.
func (r *Replica) Create(ctx context.Context) error {
	if r.Firewalled {
		if err := r.app.lab.Block(ctx, r.IP); err != nil {
			return err
		}
	}
	if !r.Stopped {
		if err := r.Start(ctx); err != nil {
			return err
		}
	}
	if r.Pod == nil {
		return nil
	}
	r.app.lab.replicas.Store(r.key(), r)
	return r.app.Create(ctx, r.Pod)
}

// Delete removes the Pod at once and stops the server.
func (r *Replica) Delete(ctx context.Context) error {
	defer r.Stop()
	if r.Pod == nil {
		return nil
	}
	defer r.app.lab.replicas.Delete(r.key())
	return r.app.lab.Delete(ctx, r.Pod)
}

// Terminate begins the Pod's graceful deletion, which lasts until Delete.
func (r *Replica) Terminate(ctx context.Context) error {
	return r.app.lab.Client.CoreV1().Pods(r.Pod.Namespace).Delete(ctx, r.Pod.Name, *metav1.NewDeleteOptions(3600))
}

// SetReady changes the created Pod's readiness. The server is not affected.
func (r *Replica) SetReady(ctx context.Context, ready bool) error {
	MarkReady(r.Pod, ready)
	return r.app.lab.Patch(ctx, r.Pod, map[string]any{"status": r.Pod.Status}, "status")
}

// Start opens the port, or opens it anew. No object changes.
func (r *Replica) Start(ctx context.Context) (err error) {
	r.Stop()
	s := &http.Server{Handler: r.recording(r.Handler), TLSConfig: r.TLS.Clone()}
	s.SetKeepAlivesEnabled(!r.NoKeepAlive)
	r.server, err = serve(ctx, r.listenIP(), r.Port, s, errorLog{&r.journal})
	return err
}

// Stop closes the port and every connection. No object changes.
func (r *Replica) Stop() {
	r.server.stop()
	r.server = nil
}

// SetCertificate takes effect with the next handshake: connections that are
// open stay open, as when a real server reloads. No object changes.
func (r *Replica) SetCertificate(cert *tls.Certificate) { r.certificate.Store(cert) }

// Mesh is a way in which a service mesh in strict mutual TLS turns a plain client away.
type Mesh int

// The ways.
const (
	// HangsUp closes the connection at the ClientHello.
	HangsUp Mesh = iota
	// DemandsCertificate asks for a client certificate, and insists.
	DemandsCertificate
)

// BehindMesh turns away every connection but those of port-forward, which passes a mesh by. It takes effect with Start.
func (r *Replica) BehindMesh(mesh Mesh) {
	strict := r.TLS.Clone()
	strict.ClientAuth = tls.RequireAnyClientCert
	r.TLS.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		switch {
		case strings.HasPrefix(hello.Conn.RemoteAddr().String(), NodeIP+":"):
			return nil, nil
		case mesh == HangsUp:
			return nil, hello.Conn.Close()
		}
		return strict, nil
	}
}

// Certificate returns what the replica serves.
func (r *Replica) Certificate() *tls.Certificate { return r.certificate.Load() }

func (r *Replica) key() string { return r.Pod.Namespace + "/" + r.Pod.Name }

func (r *Replica) listenIP() string {
	if r.LoopbackOnly {
		return r.loopbackIP()
	}
	return r.IP
}

// loopbackIP stands for the Pod's own 127.0.0.1: all pods share one namespace.
func (r *Replica) loopbackIP() string { return "127." + strings.TrimPrefix(r.IP, "10.") }
