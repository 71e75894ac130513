// Package fleet fills the lab with thousands of apps in seconds.
//
// It installs one app through the API server, and writes renamed copies of what
// that stored straight into etcd. So every object has the defaults and managed
// fields of a real one. The real controller writes the EndpointSlices.
package fleet

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// Replicas is how many pods an app has.
const Replicas = 3

// Selector matches every object of a fleet.
const Selector = partOf + "=fleet"

const partOf = "app.kubernetes.io/part-of"

// Fleet is a number of apps, each an Ingress, a Service, its EndpointSlice and
// Endpoints, a Deployment, its ReplicaSet and three pods. One server answers for
// all the pods, and kube-proxy leaves the Services alone.
type Fleet struct {
	Apps, Namespaces int

	lab        *lab.Lab
	clusterIPs []string
	halfBroken bool
}

// Name is that of app i's Ingress, Service and Deployment.
func Name(i int) string { return fmt.Sprintf("app-%05d", i) }

func namespaceName(i int) string { return fmt.Sprintf("team-%05d", i) }

// Namespace is app i's. The apps are dealt out in turn.
func (f *Fleet) Namespace(i int) string { return namespaceName(i % f.Namespaces) }

// addressesPerByte is how many values of an address's byte have three digits, less the last.
const addressesPerByte = 155

// maxApps is how many apps the lab's Service range has addresses of one length for.
const maxApps = 3 * addressesPerByte * addressesPerByte

// address is the nth from 10.second.100.100 on. All have the same length, so that one can replace another in protobuf.
func address(second, n int) string {
	return fmt.Sprintf("10.%d.%d.%d", second+n/addressesPerByte/addressesPerByte, 100+n/addressesPerByte%addressesPerByte, 100+n%addressesPerByte)
}

// podNetwork holds every address that podIP returns.
const podNetwork = "10.192.0.0/11"

func podIP(i, replica int) string { return address(200+10*replica, i) }

// Load installs healthy apps, once per lab, and returns when the cluster is quiet.
func Load(ctx context.Context, l *lab.Lab, apps, namespaces int) (*Fleet, error) {
	f := &Fleet{Apps: apps, Namespaces: namespaces, lab: l}
	if err := l.ServeOtherPods(ctx, podNetwork); err != nil {
		return nil, err
	}
	return f, f.load(ctx, f.copyApps)
}

// LoadWithoutPods is for more apps than the API server has memory for. Each is only an Ingress,
// a Service and its slice, and the controllers are stopped so that they leave the slices alone.
func LoadWithoutPods(ctx context.Context, l *lab.Lab, apps, namespaces int) (*Fleet, error) {
	f := &Fleet{Apps: apps, Namespaces: namespaces, lab: l}
	return f, f.load(ctx, func(ctx context.Context) error {
		l.Freeze()
		return f.copyKeys(ctx, "ipaddresses/"+f.clusterIPs[0], f.key("services/specs"), f.key("endpointslices"), f.key("ingress"))
	})
}

func (f *Fleet) load(ctx context.Context, copyApps func(context.Context) error) error {
	for _, step := range []func(context.Context) error{f.reserveClusterIPs, f.installOriginal, f.copyNamespaces, copyApps, f.settle} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("loading %d apps: %w", f.Apps, err)
		}
	}
	return nil
}

func (f *Fleet) reserveClusterIPs(ctx context.Context) error {
	services, err := f.lab.Client.CoreV1().Services("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for n := range maxApps {
		ip := address(96, n)
		if !slices.ContainsFunc(services.Items, func(s corev1.Service) bool { return s.Spec.ClusterIP == ip }) {
			f.clusterIPs = append(f.clusterIPs, ip)
		}
	}
	if f.Apps > len(f.clusterIPs) {
		return fmt.Errorf("there are addresses for only %d", len(f.clusterIPs))
	}
	return nil
}

func (f *Fleet) copyNamespaces(ctx context.Context) error {
	return multiply(ctx, f.Namespaces, namespaceName, "serviceaccounts/"+namespaceName(0), "namespaces/"+namespaceName(0))
}

// copyApps writes the Services last, so that the controller writes each slice once.
func (f *Fleet) copyApps(ctx context.Context) error {
	if err := f.copyObjects(ctx, "deployments", "replicasets", "pods", "services/endpoints", "ingress"); err != nil {
		return err
	}
	return f.copyKeys(ctx, "ipaddresses/"+f.clusterIPs[0], f.key("services/specs"))
}

// key starts the keys of app 0's objects in one of etcd's collections.
func (f *Fleet) key(collection string) string {
	return collection + "/" + f.Namespace(0) + "/" + Name(0)
}

// copyObjects gives every app what app 0 has in these collections.
func (f *Fleet) copyObjects(ctx context.Context, collections ...string) error {
	prefixes := make([]string, len(collections))
	for i, collection := range collections {
		prefixes[i] = f.key(collection)
	}
	return f.copyKeys(ctx, prefixes...)
}

func (f *Fleet) copyKeys(ctx context.Context, prefixes ...string) error {
	originals, err := stored(ctx, prefixes...)
	if err != nil {
		return err
	}
	uids := uidsIn(originals)
	return store(ctx, f.Apps, func(i int) []entry { return f.renaming(i).withNew(uids).apply(originals) })
}

func (f *Fleet) renaming(i int) renaming {
	r := renaming{Name(0): Name(i), f.Namespace(0): f.Namespace(i), f.clusterIPs[0]: f.clusterIPs[i]}
	for replica := range Replicas {
		r[podIP(0, replica)] = podIP(i, replica)
	}
	return r
}

func (f *Fleet) settle(ctx context.Context) error {
	return settle(ctx, func(ctx context.Context) error { return f.slicesAgree(ctx, f.Apps) })
}

// slicesAgree checks that the first apps have the ready endpoints that they should.
func (f *Fleet) slicesAgree(ctx context.Context, apps int) error {
	list, err := f.lab.Client.DiscoveryV1().EndpointSlices("").List(ctx, metav1.ListOptions{LabelSelector: Selector})
	if err != nil {
		return err
	}
	ready := map[string]int{}
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if *endpoint.Conditions.Ready {
				ready[slice.Labels[discoveryv1.LabelServiceName]]++
			}
		}
	}
	for i := range apps {
		want := 0
		if fault := f.Fault(i); fault == "" || fault == finding.ServicePortNotFound {
			want = Replicas
		}
		if got := ready[Name(i)]; got != want {
			return fmt.Errorf("%s has %d ready endpoints, not %d", Name(i), got, want)
		}
	}
	return nil
}
