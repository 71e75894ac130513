package web

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/lab"
)

// AppPort is where a site's app listens, unless its flags say otherwise.
const AppPort = 8080

// Site is a web app behind a controller, with the host NAME.example.com on HTTP and HTTPS.
// Install leaves out an object that is nil.
type Site struct {
	// Name is that of its namespace and of each object below.
	Name string

	Deployment *appsv1.Deployment
	Service    *corev1.Service
	// Secret has the certificate for the host. The app serves it too, with -tls.
	Secret  *corev1.Secret
	Ingress *networkingv1.Ingress
	// Gateway and Route are set by UseGateway.
	Gateway *gatewayv1.Gateway
	Route   *gatewayv1.HTTPRoute
	// Extra are created last.
	Extra []lab.Object

	controller *Controller
}

// NewSite returns the plan of a site with one replica and an Ingress. The flags are those of internal/lab/cmd/webapp.
// Its pods are ready whatever the flags, since their probe has a port of its own.
func (c *Controller) NewSite(name string, flags ...string) *Site {
	s := &Site{Name: name, controller: c}
	s.Deployment = newDeployment(name, 1, corev1.Container{
		Name: "app", Image: lab.WebAppImage, Args: flags,
		Env:            []corev1.EnvVar{fieldVariable("POD_NAMESPACE", "metadata.namespace"), fieldVariable("POD_IP", "status.podIP")},
		Ports:          []corev1.ContainerPort{{Name: "http", ContainerPort: AppPort}},
		ReadinessProbe: readinessProbe("/ready", controlPort),
		VolumeMounts:   []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}},
	})
	secret := &corev1.SecretVolumeSource{SecretName: name, Optional: new(true)}
	s.Deployment.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: secret}}}
	s.Service = newService(name, corev1.ServicePort{Name: "http", Port: 80, TargetPort: intstr.FromInt32(AppPort)})
	s.Secret = TLSSecret(name, name, CA.Issue(lab.For(s.Host())))
	s.Ingress = s.NewIngress(name, s.Host(), "/")
	s.Ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{s.Host()}, SecretName: name}}
	return s
}

// Host is the site's name in DNS.
func (s *Site) Host() string { return s.Name + ".example.com" }

// URL returns the HTTPS address of a path.
func (s *Site) URL(path string) string { return "https://" + s.Host() + path }

// Container returns the container in the plan.
func (s *Site) Container() *corev1.Container { return &s.Deployment.Spec.Template.Spec.Containers[0] }

// NewIngress returns an Ingress without TLS that sends a host's path prefix to the site's Service. It is not added to the plan.
func (s *Site) NewIngress(name, host, prefix string) *networkingv1.Ingress {
	service := &networkingv1.IngressServiceBackend{Name: s.Name, Port: networkingv1.ServiceBackendPort{Number: 80}}
	path := networkingv1.HTTPIngressPath{
		Path: prefix, PathType: new(networkingv1.PathTypePrefix), Backend: networkingv1.IngressBackend{Service: service},
	}
	rule := networkingv1.IngressRule{Host: host}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{path}}
	ingress := &networkingv1.Ingress{
		ObjectMeta: meta(s.Name),
		Spec:       networkingv1.IngressSpec{IngressClassName: new(s.controller.Name), Rules: []networkingv1.IngressRule{rule}},
	}
	ingress.Name = name
	return ingress
}

// UseGateway puts a Gateway and an HTTPRoute in the Ingress's place.
func (s *Site) UseGateway() *Site {
	name, host := gatewayv1.ObjectName(s.Name), gatewayv1.Hostname(s.Host())
	certificate := &gatewayv1.ListenerTLSConfig{CertificateRefs: []gatewayv1.SecretObjectReference{{Name: name}}}
	s.Ingress = nil
	s.Gateway = &gatewayv1.Gateway{ObjectMeta: meta(s.Name), Spec: gatewayv1.GatewaySpec{
		GatewayClassName: gatewayv1.ObjectName(s.controller.Name),
		Listeners: []gatewayv1.Listener{
			{Name: "web", Hostname: new(host), Port: HTTPPort, Protocol: gatewayv1.HTTPProtocolType},
			{Name: "websecure", Hostname: new(host), Port: HTTPSPort, Protocol: gatewayv1.HTTPSProtocolType, TLS: certificate},
		},
	}}
	var backend gatewayv1.HTTPBackendRef
	backend.Name, backend.Port = name, new(gatewayv1.PortNumber(80))
	s.Route = &gatewayv1.HTTPRoute{ObjectMeta: meta(s.Name), Spec: gatewayv1.HTTPRouteSpec{
		CommonRouteSpec: gatewayv1.CommonRouteSpec{ParentRefs: []gatewayv1.ParentReference{{Name: name}}},
		Hostnames:       []gatewayv1.Hostname{host},
		Rules:           []gatewayv1.HTTPRouteRule{{BackendRefs: []gatewayv1.HTTPBackendRef{backend}}},
	}}
	return s
}

// Create creates the objects, and waits for nothing.
func (s *Site) Create(ctx context.Context) error {
	objects := []lab.Object{namespace(s.Name)}
	objects = appendSet(objects, s.Secret)
	objects = appendSet(objects, s.Deployment)
	objects = appendSet(objects, s.Service)
	objects = appendSet(objects, s.Ingress)
	objects = appendSet(objects, s.Gateway)
	objects = appendSet(objects, s.Route)
	for _, object := range append(objects, s.Extra...) {
		err := s.controller.lab.Create(ctx, object)
		if ingress, isIngress := object.(*networkingv1.Ingress); isIngress && err == nil {
			err = s.controller.Publish(ctx, ingress)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func appendSet[T interface {
	comparable
	lab.Object
}](objects []lab.Object, object T) []lab.Object {
	var unset T
	if object == unset {
		return objects
	}
	return append(objects, object)
}

// Install returns when the pods are ready. [Controller.Await] says when the controller has caught up.
func (s *Site) Install(ctx context.Context) error {
	if err := s.Create(ctx); err != nil {
		return err
	}
	return s.controller.lab.AwaitRollouts(ctx, s.Name)
}

// Scale returns when the site has this many replicas, all ready.
func (s *Site) Scale(ctx context.Context, replicas int32) error {
	return scale(ctx, s.controller.lab, s.Deployment, replicas)
}

// Pods returns its pods, by name.
func (s *Site) Pods(ctx context.Context) ([]corev1.Pod, error) {
	return s.controller.lab.Pods(ctx, s.Name, "")
}

// Remove deletes the site. Its namespace goes in the background, so its name cannot be used again at once.
func (s *Site) Remove(ctx context.Context) error {
	return removeNamespace(ctx, s.controller.lab, s.Name)
}
