package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// Kind is a kind of object that refers to a Service, spelled as in a report.
type Kind string

// The referring kinds.
const (
	Validating Kind = "ValidatingWebhookConfiguration"
	Mutating   Kind = "MutatingWebhookConfiguration"
	APIService Kind = "APIService"
	Conversion Kind = "CustomResourceDefinition"
	Ingress    Kind = "Ingress"
)

// App is the plan of a working app: a namespace, a Service, one replica and a
// referrer, all named after the app. Change the fields to break it, then call
// Install, or the Create methods in any order. Each creates the namespace if
// it needs it.
type App struct {
	Name string
	Kind Kind
	// CA signs the replicas' certificates and is in Ref.CABundle.
	CA *CA
	// Ref is how the referrer names its backend. An Ingress does not use it.
	Ref Ref
	// Service may be nil, for none.
	Service  *corev1.Service
	Replicas []*Replica
	// Extra objects are created just before the referrer.
	Extra []Object
	// Sample is what [App.Call] writes to reach a webhook, or reads to have
	// it converted.
	Sample Object

	// The referrer is made from Ref and the field for the app's kind.
	// Webhooks serves both kinds of admission webhook.
	Webhooks     []admissionregistrationv1.ValidatingWebhook
	APIService   *apiregistrationv1.APIService
	CRD          *apiextensionsv1.CustomResourceDefinition
	Ingress      *networkingv1.Ingress
	IngressClass *networkingv1.IngressClass // may be nil, for none
	// Annotations go on the referrer.
	Annotations map[string]string

	lab *Lab

	mu      sync.Mutex
	created []Object
}

// Ref is the part that webhooks and APIServices have in common.
type Ref struct {
	Namespace, Service string
	Port               int32
	Path               string
	// URL, if set, takes the place of the fields above.
	URL      string
	CABundle []byte
}

// NewApp returns a plan and creates nothing.
func (l *Lab) NewApp(name string, kind Kind) *App {
	a := &App{Name: name, Kind: kind, CA: NewCA(name + "-ca"), lab: l}
	protocol := a.protocol()
	a.Ref = Ref{Namespace: name, Service: name, Port: protocol.servicePort, Path: paths[kind], CABundle: a.CA.PEM()}
	a.Service = &corev1.Service{
		ObjectMeta: a.Meta(name),
		Spec: corev1.ServiceSpec{
			Selector: a.labels(),
			Ports:    []corev1.ServicePort{{Name: protocol.name, Port: protocol.servicePort, TargetPort: intstr.FromInt32(protocol.podPort)}},
		},
	}
	a.AddReplica()
	a.planReferrers()
	return a
}

// Lab returns the lab that the app belongs to.
func (a *App) Lab() *Lab { return a.lab }

// Host is the name that the API server expects in a replica's certificate.
func (a *App) Host() string { return a.Name + "." + a.Name + ".svc" }

// Domain is the app's API group, its Ingress's host and its webhook's name.
func (a *App) Domain() string { return a.Name + ".example.com" }

// Meta names an object in the app's namespace.
func (a *App) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: a.Name, Name: name}
}

func (a *App) labels() map[string]string { return map[string]string{"app": a.Name} }

type protocol struct {
	name                 string
	servicePort, podPort int32
}

func (a *App) protocol() protocol {
	if a.Kind == Ingress {
		return protocol{"http", 80, 8080}
	}
	return protocol{"https", 443, 8443}
}

// Install creates everything, the referrer last. kube-proxy and the API server
// may take a moment more: wait for [App.Call] to give the expected answer.
func (a *App) Install(ctx context.Context) error {
	steps := []func(context.Context) error{a.CreateNamespace, a.CreateReplicas, a.CreateService, a.AwaitEndpoints, a.CreateExtra, a.CreateReferrer}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return fmt.Errorf("installing %s: %w", a.Name, err)
		}
	}
	return nil
}

// CreateNamespace does nothing if the namespace exists.
func (a *App) CreateNamespace(ctx context.Context) error { return a.lab.ensureNamespace(ctx, a.Name) }

// CreateService creates the Service, if the app has one.
func (a *App) CreateService(ctx context.Context) error {
	if a.Service == nil {
		return nil
	}
	return a.Create(ctx, a.Service)
}

// CreateReplicas creates each of the replicas.
func (a *App) CreateReplicas(ctx context.Context) error {
	for _, replica := range a.Replicas {
		if err := replica.Create(ctx); err != nil {
			return err
		}
	}
	return nil
}

// CreateExtra creates the extra objects.
func (a *App) CreateExtra(ctx context.Context) error { return a.Create(ctx, a.Extra...) }

// Create is [Lab.Create] for objects that Remove shall delete.
func (a *App) Create(ctx context.Context, objects ...Object) error {
	for _, object := range objects {
		err := a.lab.Create(ctx, object)
		if namespace := object.GetNamespace(); apierrors.IsNotFound(err) && namespace != "" {
			if err = a.lab.ensureNamespace(ctx, namespace); err == nil {
				err = a.lab.Create(ctx, object)
			}
		}
		if err != nil {
			return err
		}
		a.mu.Lock()
		a.created = append(a.created, object)
		a.mu.Unlock()
	}
	return nil
}

func (l *Lab) ensureNamespace(ctx context.Context, name string) error {
	err := l.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// AwaitEndpoints returns when the Service's slices list the pods that it
// selects, and no others.
func (a *App) AwaitEndpoints(ctx context.Context) error { return a.AwaitEndpointsOf(ctx, a.Service) }

// AwaitEndpointsOf is like AwaitEndpoints, for another Service that selects some of the replicas.
func (a *App) AwaitEndpointsOf(ctx context.Context, service *corev1.Service) error {
	if service == nil || len(service.Spec.Selector) == 0 {
		return nil
	}
	want := sets.New[string]()
	for _, r := range a.Replicas {
		if pod := r.Pod; pod != nil && pod.Namespace == service.Namespace && pod.Status.PodIP != "" &&
			labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
			want.Insert(r.IP)
		}
	}
	ofService := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name}
	return Eventually(ctx, func(ctx context.Context) error {
		list, err := a.lab.Client.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, ofService)
		if err != nil {
			return err
		}
		got := sets.New[string]()
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				got.Insert(endpoint.Addresses...)
			}
		}
		if len(list.Items) == 0 || !got.Equal(want) {
			return fmt.Errorf("%d slices list %v, want %v", len(list.Items), sets.List(got), sets.List(want))
		}
		return nil
	})
}

// Remove stops the replicas and deletes what the app created, newest first.
// The empty namespace stays, for the next app of this name: deleting one is
// slow, and never ends while any APIService is broken.
func (a *App) Remove(ctx context.Context) error {
	a.mu.Lock()
	created := a.created
	a.created = nil
	a.mu.Unlock()

	var errs []error
	for _, object := range slices.Backward(created) {
		errs = append(errs, a.remove(ctx, object))
	}
	for _, replica := range a.Replicas {
		replica.Stop()
	}
	return errors.Join(errs...)
}

func (a *App) remove(ctx context.Context, object Object) error {
	switch object.(type) {
	case *apiextensionsv1.CustomResourceDefinition:
		// Its objects cannot be deleted through a dead converter.
		off := map[string]any{"spec": map[string]any{"conversion": map[string]any{"strategy": apiextensionsv1.NoneConverter, "webhook": nil}}}
		if err := a.lab.Patch(ctx, object, off); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	case *corev1.Service:
		// The garbage collector is slow while discovery is broken, and the next
		// Service of this name would inherit the slices.
		if err := a.lab.Delete(ctx, object); err != nil {
			return err
		}
		return a.lab.Client.DiscoveryV1().EndpointSlices(object.GetNamespace()).DeleteCollection(ctx, metav1.DeleteOptions{},
			metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + object.GetName()})
	}
	return a.lab.Delete(ctx, object)
}
