package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	secondAPIServer = "second-apiserver"
	httpProxyPort   = 3128
	balancerPort    = "6445"

	connectConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`
)

// Second is a second API server on the lab's etcd, with another way to the
// pods than the first. Set the fields before Start. One runs at a time.
type Second struct {
	// NoProxy, if set, is the server's NO_PROXY, beside an HTTPS_PROXY that refuses everything.
	NoProxy []string
	// Tunnel, if set, carries the server's connections to the cluster.
	Tunnel *ConnectTunnel
	// Registered lists the server in the endpoints of Service default/kubernetes.
	Registered bool

	lab *Lab
	// view is the lab as seen through this server.
	view  *Lab
	stops []func()
}

// NewSecond returns a plan and starts nothing.
func (l *Lab) NewSecond() *Second { return &Second{lab: l} }

// IP is the address that the server listens on, at the first one's port. The laptop does not reach it.
func (*Second) IP() string { return secondIP }

// URL is for --server.
func (*Second) URL() string { return "https://" + net.JoinHostPort(secondIP, apiServerPort) }

// Start returns when the server is ready.
func (s *Second) Start(ctx context.Context) error {
	l := s.lab
	config := l.Config()
	config.Host, config.QPS, config.WarningHandler = s.URL(), -1, rest.NoWarnings{}
	s.view = &Lab{Client: must(kubernetes.NewForConfig(config)), config: config}

	cmd := exec.Command(filepath.Join(l.bin, apiServer), l.apiServerArgs(secondIP)...)
	if !s.Registered {
		cmd.Args = append(cmd.Args, "--endpoint-reconciler-type=none")
	}
	if s.NoProxy != nil {
		refuse := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
		proxy, err := serve(ctx, secondIP, httpProxyPort, &http.Server{Handler: refuse}, io.Discard)
		if err != nil {
			return err
		}
		s.stops = append(s.stops, proxy.stop)
		direct := append([]string{secondIP, NodeIP}, s.NoProxy...)
		cmd.Env = []string{fmt.Sprintf("HTTPS_PROXY=http://%s:%d", secondIP, httpProxyPort), "NO_PROXY=" + strings.Join(direct, ",")}
	}
	if s.Tunnel != nil {
		socket, file := l.path("connect.sock"), l.path("connect.yaml")
		if err := os.WriteFile(file, fmt.Appendf(nil, connectConfig, socket), 0o600); err != nil {
			return err
		}
		if err := s.accept(ctx, "unix", socket, s.Tunnel.carry); err != nil {
			return err
		}
		cmd.Args = append(cmd.Args, "--egress-selector-config-file="+file)
	}
	if err := l.startAs(ctx, secondAPIServer, cmd, s.view.apiServerReady); err != nil || !s.Registered {
		return err
	}
	return l.awaitAPIServers(ctx, 2)
}

// Remove stops the server, and returns when the cluster has one again.
func (s *Second) Remove(ctx context.Context) (err error) {
	if p := s.lab.processes[secondAPIServer]; p != nil && s.Registered {
		// Only a server that ends in good order takes itself off the endpoints.
		err = errors.Join(p.cmd.Process.Signal(syscall.SIGTERM), s.lab.awaitAPIServers(ctx, 1))
	}
	s.lab.stop(secondAPIServer)
	for _, stop := range s.stops {
		stop()
	}
	return err
}

// Call is [App.Call] through this server, for an admission webhook.
func (s *Second) Call(ctx context.Context, app *App) error {
	return (&App{Name: app.Name, Kind: app.Kind, Sample: app.Sample, Webhooks: app.Webhooks, lab: s.view}).Call(ctx)
}

// Balance starts a load balancer that gives connections to the two API servers in turn, and returns its URL.
func (s *Second) Balance(ctx context.Context) (string, error) {
	turns := make(chan string, 2)
	turns <- apiServerIP
	turns <- secondIP
	address := net.JoinHostPort(secondIP, balancerPort)
	return "https://" + address, s.accept(ctx, "tcp", address, func(client net.Conn) {
		ip := <-turns
		turns <- ip
		if server, err := net.Dial("tcp", net.JoinHostPort(ip, apiServerPort)); err == nil {
			splice(client, server)
		}
	})
}

// accept hands each connection to handle, and closes it afterwards.
func (s *Second) accept(ctx context.Context, network, address string, handle func(net.Conn)) error {
	listener, err := (&net.ListenConfig{}).Listen(ctx, network, address)
	if err != nil {
		return err
	}
	s.stops = append(s.stops, func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = conn.Close() }()
				handle(conn)
			}()
		}
	}()
	return nil
}

func (l *Lab) awaitAPIServers(ctx context.Context, want int) error {
	return Eventually(ctx, func(ctx context.Context) error {
		slice, err := l.Client.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
		if err == nil && len(slice.Endpoints) != want {
			err = fmt.Errorf("%d API servers are registered, want %d", len(slice.Endpoints), want)
		}
		return err
	})
}
