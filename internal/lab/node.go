package lab

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
)

// The lab's one node.
const (
	NodeName    = "node-1"
	NodeIP      = "10.240.0.2"
	KubeletPort = 10250
)

func (l *Lab) startSimulatedNode(ctx context.Context) error {
	return inOrder(ctx, l.registerNode, l.StartKubelet, l.startControllers)
}

func (l *Lab) registerNode(ctx context.Context) error {
	return l.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: NodeName, Labels: map[string]string{corev1.LabelHostname: NodeName}},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: NodeIP}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: KubeletPort}},
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	})
}

// StartKubelet serves port-forward, the one part of a kubelet that plumb uses.
func (l *Lab) StartKubelet(ctx context.Context) (err error) {
	mux := http.NewServeMux()
	mux.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) {
		pod := r.PathValue("namespace") + "/" + r.PathValue("pod")
		replica := l.replicaOf(pod)
		if replica == nil {
			http.Error(w, "pod does not exist", http.StatusNotFound)
			return
		}
		portforward.ServePortForward(w, r, forwarder{replica}, pod, "", &portforward.V4Options{},
			time.Hour, 30*time.Second, portforward.SupportedProtocols)
	})
	config := &tls.Config{Certificates: []tls.Certificate{*l.clusterCA.Issue(For(NodeName, NodeIP))}}
	l.kubelet, err = serve(ctx, NodeIP, KubeletPort, &http.Server{Handler: mux, TLSConfig: config}, io.Discard)
	return err
}

// StopKubelet makes every port-forward fail, while the pods go on serving.
func (l *Lab) StopKubelet() {
	l.kubelet.stop()
	l.kubelet = nil
}

// forwarder joins a port-forward stream to a replica, as a container runtime does.
type forwarder struct{ replica *Replica }

func (f forwarder) PortForward(ctx context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	host := f.replica.listenIP()
	if f.replica.Sandboxed {
		host = f.replica.loopbackIP()
	}
	// The firewall spares the node's address.
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(NodeIP)}}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(int(port))))
	if err != nil {
		return fmt.Errorf("failed to connect to localhost:%d inside the pod: %w", port, err)
	}
	defer func() { _ = conn.Close() }()
	go func() {
		// However the client's side ends, the server gets a second to finish.
		_, _ = io.Copy(conn, stream)
		_ = conn.(*net.TCPConn).CloseWrite()
		_ = conn.SetReadDeadline(time.Now().Add(time.Second))
	}()
	_, err = io.Copy(stream, conn)
	return err
}
