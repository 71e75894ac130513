package lab

import (
	"context"
	"net"
	"os"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Routing is how the API server reaches the Service behind a webhook or an
// aggregated API.
type Routing string

// The two values of the API server's --enable-aggregator-routing.
const (
	ByClusterIP Routing = "cluster-ip"
	ByEndpoint  Routing = "endpoint"
)

// Routing returns the mode that the API server runs in.
func (l *Lab) Routing() Routing { return l.routing }

// SetRouting restarts the control plane in another mode. Objects stay.
func (l *Lab) SetRouting(ctx context.Context, routing Routing) error {
	if routing == l.routing {
		return nil
	}
	l.routing = routing
	return l.restartControlPlane(ctx)
}

// RestartAPIServer kills the API server and returns when a new one is ready.
// The controllers and kube-proxy reconnect in their own time.
func (l *Lab) RestartAPIServer(ctx context.Context) error {
	l.stop(apiServer)
	return l.startAPIServer(ctx)
}

// Freeze stops the controllers and kube-proxy, so that nothing reacts to changes until the control plane next restarts.
func (l *Lab) Freeze() {
	l.stop(controllerManager)
	l.stop(kubeProxy)
}

// restartControlPlane restarts the API server's clients with it, which is
// quicker than waiting out their back-off.
func (l *Lab) restartControlPlane(ctx context.Context) error {
	l.stop(controllerManager)
	l.stop(kubeProxy)
	if err := l.RestartAPIServer(ctx); err != nil {
		return err
	}
	return l.startControllers(ctx)
}

const etcdAddress = "127.0.0.1:2379"

func (l *Lab) startEtcd(ctx context.Context) error {
	return l.start(ctx, etcd, []string{
		"--data-dir=" + l.path("etcd"),
		"--listen-client-urls=http://" + etcdAddress,
		"--advertise-client-urls=http://" + etcdAddress,
		"--listen-peer-urls=http://127.0.0.1:2380",
		// A single member has nobody to wait for before it elects itself.
		"--heartbeat-interval=20", "--election-timeout=100",
	}, accepts(etcdAddress))
}

// apiServerArgs are the flags of an API server at an address.
func (l *Lab) apiServerArgs(ip string) []string {
	return []string{
		"--etcd-servers=http://" + etcdAddress,
		"--bind-address=" + ip,
		"--advertise-address=" + ip,
		"--secure-port=" + apiServerPort,
		"--service-cluster-ip-range=" + serviceRange,
		"--tls-cert-file=" + l.path("apiserver.crt"),
		"--tls-private-key-file=" + l.path("apiserver.key"),
		"--token-auth-file=" + l.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + l.path("apiserver.crt"),
		"--service-account-signing-key-file=" + l.path("apiserver.key"),
		"--requestheader-client-ca-file=" + l.path("client-ca.crt"),
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + l.path("client.crt"),
		"--proxy-client-key-file=" + l.path("client.key"),
		"--admission-control-config-file=" + l.path("admission.yaml"),
		"--disable-admission-plugins=" + l.disabledAdmissionPlugin(),
		"--kubelet-preferred-address-types=InternalIP",
		"--enable-aggregator-routing=" + strconv.FormatBool(l.routing == ByEndpoint),
	}
}

func (l *Lab) startAPIServer(ctx context.Context) error {
	args := l.apiServerArgs(apiServerIP)
	if l.tunnel != nil {
		args = append(args, "--egress-selector-config-file="+l.path(egressFile))
	}
	return l.start(ctx, apiServer, args, l.apiServerReady)
}

func (l *Lab) apiServerReady(ctx context.Context) error {
	return l.Client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}

// APIServerLog returns what the API server has logged so far.
func (l *Lab) APIServerLog() (string, error) {
	log, err := os.ReadFile(l.logPath(apiServer))
	return string(log), err
}

func (l *Lab) startControllers(ctx context.Context) error {
	// The account is the sign that this run of the controllers is at work.
	accounts := l.Client.CoreV1().ServiceAccounts(metav1.NamespacePublic)
	if err := accounts.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	controllers := "endpoint,endpointslice,endpointslicemirroring,namespace,serviceaccount,garbagecollector,clusterrole-aggregation"
	if l.realNode {
		controllers += ",deployment,replicaset,statefulset,daemonset,job,root-ca-cert-publisher"
	}
	err := l.start(ctx, controllerManager, []string{
		"--kubeconfig=" + l.Kubeconfig,
		"--controllers=" + controllers,
		"--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=1000", "--kube-api-burst=1000",
	}, func(ctx context.Context) error {
		_, err := accounts.Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	return l.start(ctx, kubeProxy, []string{
		"--kubeconfig=" + l.Kubeconfig,
		"--hostname-override=" + NodeName,
		"--proxy-mode=" + l.proxyMode,
		"--iptables-min-sync-period=100ms", // sets the nftables period too
		// These kernel settings are not a user namespace's to change.
		"--conntrack-max-per-core=0",
		"--conntrack-tcp-timeout-established=0",
		"--conntrack-tcp-timeout-close-wait=0",
	}, accepts(net.JoinHostPort(kubernetesIP, "443")))
}

func accepts(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := (&net.Dialer{Timeout: 200 * time.Millisecond}).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
