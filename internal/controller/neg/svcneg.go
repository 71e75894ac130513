package neg

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/resource"
)

// +kubebuilder:rbac:roleName=neg,groups=networking.gke.io,resources=servicenetworkendpointgroups,verbs=list;watch;create;update;delete

// The labels of a ServiceNetworkEndpointGroup. All but the last are ingress-gce's.
const (
	upstreamManagerLabel, upstreamManager = "networking.gke.io/managed-by", "neg-controller"
	serviceNameLabel                      = "networking.gke.io/service-name"
	servicePortLabel                      = "networking.gke.io/service-port"
	ownLabel, ownValue                    = "app.kubernetes.io/managed-by", "plumb-controller"
)

// svcNEG is a ServiceNetworkEndpointGroup, which lists the zonal NEGs of one name. Its CRD has no status subresource.
type svcNEG struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct{} `json:"spec"`
	Status            struct {
		Groups []gce.Link `json:"networkEndpointGroups,omitempty"`
	} `json:"status"`
}

// writeSvcNEGs creates or updates the object of each name in a status.
func (r *run) writeSvcNEGs(ctx context.Context, service *corev1.Service, status negspec.Status) (first error) {
	if !r.svcNEGs.synced.Load() || len(status.Zones) == 0 {
		return nil
	}
	for port, name := range status.Groups {
		err := r.writeSvcNEG(ctx, service, port, name, status.Zones)
		// The namespace or the CRD may be on its way out.
		if !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			first = cmp.Or(first, err)
		}
	}
	return first
}

func (r *run) writeSvcNEG(ctx context.Context, service *corev1.Service, port int32, name string, zones []string) error {
	live, err := r.svcNEGs.get(service.Namespace, name)
	if err != nil {
		return err
	}
	if live.UID != "" && !r.mayWrite(live, service) {
		r.warn(resource.NameOf(service), reasonSvcNEGTaken, "ServiceNetworkEndpointGroup %s belongs to another, and is left alone.", name)
		return nil
	}
	want := *live
	want.APIVersion, want.Kind = upstreamGroups.GroupVersion().String(), "ServiceNetworkEndpointGroup"
	want.Namespace, want.Name = service.Namespace, name
	want.Labels = labels.Merge(live.Labels, labels.Set{
		upstreamManagerLabel: upstreamManager, serviceNameLabel: service.Name, servicePortLabel: strconv.Itoa(int(port)), ownLabel: ownValue,
	})
	want.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID, Controller: new(true), BlockOwnerDeletion: new(false)},
	}
	want.Status.Groups = nil
	for _, zone := range slices.Sorted(slices.Values(zones)) {
		link, err := r.link(ctx, plan.Ref{Zone: zone, Name: name}, live.Status.Groups)
		if err != nil {
			return err
		}
		want.Status.Groups = append(want.Status.Groups, link)
	}
	if equality.Semantic.DeepEqual(live, &want) {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&want)
	if err != nil {
		return err
	}
	client, object := r.dynamic.Resource(upstreamGroups).Namespace(service.Namespace), &unstructured.Unstructured{Object: fields}
	if live.UID == "" {
		_, err = client.Create(ctx, object, metav1.CreateOptions{})
	} else {
		_, err = client.Update(ctx, object, metav1.UpdateOptions{})
	}
	return err
}

// mayWrite reports whether an object was made for this Service by the controller or, if it adopts, by ingress-gce.
func (r *run) mayWrite(object *svcNEG, service *corev1.Service) bool {
	adopts := r.cluster.Adopt && object.Labels[upstreamManagerLabel] == upstreamManager
	return object.Labels[serviceNameLabel] == service.Name && (adopts || object.Labels[ownLabel] == ownValue)
}

// link returns a NEG's id and URL. A stored one saves a request, unless the NEG has been created since the controller started.
func (r *run) link(ctx context.Context, ref plan.Ref, stored []gce.Link) (gce.Link, error) {
	m := r.manager
	m.mu.Lock()
	s := cmp.Or(m.syncers[ref], &syncer{})
	link, createdAt := s.link, s.createdAt
	m.mu.Unlock()
	if link != (gce.Link{}) {
		return link, nil
	}
	path := "/zones/" + ref.Zone + "/networkEndpointGroups/" + ref.Name
	i := slices.IndexFunc(stored, func(link gce.Link) bool { return strings.HasSuffix(link.SelfLink, path) })
	if i >= 0 && createdAt.IsZero() {
		return stored[i], nil
	}
	link, err := r.cloud.Link(ctx, ref)
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.createdAt.Equal(createdAt) {
		s.link = link
	}
	return link, err
}

// deleteSvcNEGs deletes the objects that the controller wrote for a Service, and that its status no longer names.
func (r *run) deleteSvcNEGs(ctx context.Context, service types.NamespacedName, status negspec.Status) error {
	if !r.svcNEGs.synced.Load() {
		return nil
	}
	names := slices.Collect(maps.Values(status.Groups))
	for _, object := range indexed[unstructured.Unstructured](r.svcNEGs.informer, svcNEGsByService, service.String()) {
		if object.GetLabels()[ownLabel] != ownValue || slices.Contains(names, object.GetName()) {
			continue
		}
		options := metav1.NewRVDeletionPrecondition(object.GetResourceVersion())
		err := r.dynamic.Resource(upstreamGroups).Namespace(service.Namespace).Delete(ctx, object.GetName(), *options)
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
