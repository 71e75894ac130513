package impact

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// removable maps the kinds that can be removed by their short names.
var removable = map[string]*resource.Type{"svc": state.Services, "ns": state.Namespaces, "no": state.Nodes, "deploy": state.Deployments}

// Parse reads KIND/NAME or KIND NAME, as kubectl does. Namespace is that of a Service or a Deployment.
func Parse(args []string, namespace string) (*state.Removal, error) {
	spelling, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if name == "" || !kube.Nameable(resource.Scope{Name: name}) {
		return nil, fmt.Errorf("%q is not one KIND/NAME, such as service/api, namespace/shop, node/a or deployment/api", strings.Join(args, " "))
	}
	for short, kind := range removable {
		switch {
		case !kind.SpeltAs(spelling) && !strings.EqualFold(spelling, short):
		case !kind.Namespaced:
			return &state.Removal{Type: kind, NamespacedName: types.NamespacedName{Name: name}}, nil
		case len(validation.IsDNS1123Label(namespace)) > 0:
			return nil, fmt.Errorf("%q is not a namespace's name", namespace)
		default:
			return &state.Removal{Type: kind, NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}}, nil
		}
	}
	return nil, fmt.Errorf("unknown kind %q: use service, namespace, node or deployment", spelling)
}

// readRemoval confirms that the object exists, so that a misspelt name never passes as safe to remove. It also finds a Deployment's pods.
func readRemoval(ctx context.Context, client *kube.Client, removal *state.Removal) (notes []string, _ error) {
	query := resource.Query{Type: removal.Type, Scope: resource.Scope{Namespace: removal.Namespace, Name: removal.Name}}
	object, err := engine.GetExisting(ctx, client, query)
	if errors.Is(err, engine.ErrForbidden) && !removal.Namespaced {
		return []string{text.Printable("Not allowed to read " + query.String() + ", so a misspelt name would go unnoticed.")}, nil
	}
	if deployment, ok := object.(*appsv1.Deployment); ok {
		removal.Pods, err = podsOf(ctx, client, deployment)
	}
	return nil, err
}

// podsOf follows owners as the garbage collector does. Labels alone would take in another workload's pods.
func podsOf(ctx context.Context, client *kube.Client, deployment *appsv1.Deployment) (sets.Set[string], error) {
	selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
	if err != nil {
		return nil, err
	}
	scope := resource.Scope{Namespace: deployment.Namespace, Selector: selector.String()}
	deleted := sets.New(deployment.UID)
	collected := func(object resource.Object) bool {
		owners := object.GetOwnerReferences()
		return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return !deleted.Has(owner.UID) })
	}
	replicaSets, err := engine.List(ctx, client, resource.Query{Type: state.ReplicaSets, Scope: scope})
	if err != nil {
		return nil, err
	}
	for _, set := range replicaSets {
		if collected(set) {
			deleted.Insert(set.GetUID())
		}
	}
	pods, err := engine.List(ctx, client, resource.Query{Type: state.Pods, Scope: scope})
	owned, ownerless := sets.New[string](), sets.New[string]()
	for _, pod := range pods {
		if collected(pod) {
			owned.Insert(pod.GetName())
		} else if len(pod.GetOwnerReferences()) == 0 {
			ownerless.Insert(pod.GetName())
		}
	}
	// Where no owners are recorded at all, labels are all there is to go by.
	if len(deleted) == 1 && len(owned) == 0 && ptr.Deref(deployment.Spec.Replicas, 1) > 0 {
		return ownerless, err
	}
	return owned, err
}
