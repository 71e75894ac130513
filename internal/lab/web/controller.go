// Package web puts real ingress controllers and web apps on the lab's real node, and visits them.
//
// A [Controller] and a [Site] are plans, as typed objects. Change them, then install them.
package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/internal/lab"
)

// The ports of a controller's pods, behind 80 and 443 of its Service.
// Traefik wants these in a Gateway's listeners.
const (
	HTTPPort  = 8000
	HTTPSPort = 8443
)

// CA signs the certificates of all sites. Visitors trust it alone.
var CA = lab.NewCA("sites")

// Controller is an ingress controller with two replicas behind a Service of type LoadBalancer.
type Controller struct {
	// Name is that of its namespace, Deployment, Service and classes. It serves no other class, so several can run side by side.
	Name string
	// Address is the load balancer's. Install sets it.
	Address string

	Deployment   *appsv1.Deployment
	Service      *corev1.Service
	IngressClass *networkingv1.IngressClass
	// Extra are created before the Deployment.
	Extra []lab.Object

	lab            *lab.Lab
	writesNoStatus bool
	// prepare loads the image and installs the CRDs.
	prepare func(context.Context, *lab.Lab) error
}

func newController(l *lab.Lab, name, controllerName string, container corev1.Container, rules []rbacv1.PolicyRule) *Controller {
	container.Ports = append(container.Ports,
		corev1.ContainerPort{Name: "web", ContainerPort: HTTPPort}, corev1.ContainerPort{Name: "websecure", ContainerPort: HTTPSPort})
	clusterWide := metav1.ObjectMeta{Name: name}
	c := &Controller{
		Name:       name,
		Deployment: newDeployment(name, 2, container),
		Service: newService(name,
			corev1.ServicePort{Name: "web", Port: 80, TargetPort: intstr.FromString("web")},
			corev1.ServicePort{Name: "websecure", Port: 443, TargetPort: intstr.FromString("websecure")}),
		IngressClass: &networkingv1.IngressClass{ObjectMeta: clusterWide, Spec: networkingv1.IngressClassSpec{Controller: controllerName}},
		Extra: []lab.Object{
			&corev1.ServiceAccount{ObjectMeta: meta(name)},
			&rbacv1.ClusterRole{ObjectMeta: clusterWide, Rules: rules},
			&rbacv1.ClusterRoleBinding{
				ObjectMeta: clusterWide,
				RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: name, Name: name}},
			},
		},
		lab: l,
	}
	c.Service.Spec.Type = corev1.ServiceTypeLoadBalancer
	c.Deployment.Spec.Template.Spec.ServiceAccountName = name
	return c
}

// Container returns the container in the plan, to change its arguments.
func (c *Controller) Container() *corev1.Container {
	return &c.Deployment.Spec.Template.Spec.Containers[0]
}

// Install returns when the replicas are ready, and the address leads to them.
func (c *Controller) Install(ctx context.Context) error {
	if err := c.prepare(ctx, c.lab); err != nil {
		return err
	}
	if err := c.lab.Create(ctx, namespace(c.Name), c.Service, c.IngressClass); err != nil {
		return err
	}
	if c.Service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		address, err := c.lab.AssignAddress(ctx, c.Service)
		if err != nil {
			return err
		}
		c.Address = address
	}
	if err := c.lab.Create(ctx, append(c.Extra, c.Deployment)...); err != nil {
		return err
	}
	if err := c.lab.AwaitRollouts(ctx, c.Name); err != nil {
		return err
	}
	if c.Address == "" {
		return nil
	}
	return lab.Eventually(ctx, c.Visitor().connect)
}

// Scale returns when the controller has this many replicas, all ready.
func (c *Controller) Scale(ctx context.Context, replicas int32) error {
	return scale(ctx, c.lab, c.Deployment, replicas)
}

// Pods returns its pods, by name.
func (c *Controller) Pods(ctx context.Context) ([]corev1.Pod, error) {
	return c.lab.Pods(ctx, c.Name, "")
}

// Visitor returns one who comes through the load balancer.
func (c *Controller) Visitor() Visitor { return Visitor{IP: c.Address, HTTPPort: 80, HTTPSPort: 443} }

// Replicas returns a visitor for each of its pods, who goes straight to that pod.
func (c *Controller) Replicas(ctx context.Context) ([]Visitor, error) {
	pods, err := c.Pods(ctx)
	var visitors []Visitor
	for _, pod := range pods {
		visitors = append(visitors, Visitor{IP: pod.Status.PodIP, HTTPPort: HTTPPort, HTTPSPort: HTTPSPort})
	}
	return visitors, err
}

// Answers returns an error unless each replica answers a request for the URL with the status.
func (c *Controller) Answers(ctx context.Context, url string, status int) error {
	visitors, err := c.Replicas(ctx)
	if err != nil {
		return err
	}
	if len(visitors) == 0 {
		return fmt.Errorf("%s has no replica", c.Name)
	}
	for _, visitor := range visitors {
		answer, err := visitor.Get(ctx, url)
		if err != nil {
			return err
		}
		if answer.Status != status {
			return fmt.Errorf("%s at %s: want %d %s, got %s", url, visitor.IP, status, http.StatusText(status), answer)
		}
	}
	return nil
}

// Await returns when [Controller.Answers] passes.
func (c *Controller) Await(ctx context.Context, url string, status int) error {
	return lab.Eventually(ctx, func(ctx context.Context) error { return c.Answers(ctx, url, status) })
}

// Remove deletes the controller. Its namespace goes in the background, so its name cannot be used again at once.
func (c *Controller) Remove(ctx context.Context) error {
	errs := []error{removeNamespace(ctx, c.lab, c.Name)}
	for _, object := range append([]lab.Object{c.IngressClass}, c.Extra...) {
		if object.GetNamespace() == "" {
			errs = append(errs, c.lab.Delete(ctx, object))
		}
	}
	return errors.Join(errs...)
}
