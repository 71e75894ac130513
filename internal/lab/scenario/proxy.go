package scenario

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// behindProxy gives an Ingress a reverse proxy for its controller, since the simulated node runs no real one.
// It passes the app's host on to the first replica, and answers 404 for any other.
func behindProxy(a *lab.App) {
	target := &url.URL{Scheme: "http", Host: net.JoinHostPort(a.Replicas[0].IP, "8080")}
	routes := http.NewServeMux()
	routes.Handle(a.Domain()+"/", &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	service, proxy := proxyService(a), a.AddReplica()
	proxy.Pod.Name, proxy.Pod.Labels, proxy.Handler = service.Name, service.Spec.Selector, routes
	a.Extra = append(a.Extra, service)
	a.IngressClass.Annotations = map[string]string{finding.ControllerServiceAnnotation: a.Name + "/" + service.Name}
}

// awaitProxy returns when the proxy's Service has its endpoint.
func awaitProxy(ctx context.Context, a *lab.App) error {
	return a.AwaitEndpointsOf(ctx, proxyService(a))
}

func proxyService(a *lab.App) *corev1.Service {
	return &corev1.Service{ObjectMeta: a.Meta("proxy"), Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": "proxy"},
		Ports:    []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(8080)}},
	}}
}
