package ingress

import (
	"cmp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// class is what the checks read of an IngressClass.
type class struct {
	name, controller string
	isDefault        bool
	// controllerService is the value of the annotation that names the controller's Service.
	controllerService string
}

var classes = state.Define(&resource.Type{
	GroupVersionResource: networkingv1.SchemeGroupVersion.WithResource("ingressclasses"),
	Kind:                 "IngressClass",
	New:                  func() resource.Object { return &networkingv1.IngressClass{} },
}, func(object *networkingv1.IngressClass) *class {
	return &class{
		name:       object.Name,
		controller: object.Spec.Controller,
		isDefault:  object.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true",

		controllerService: object.Annotations[finding.ControllerServiceAnnotation],
	}
})

// allClasses returns the cluster's IngressClasses, sorted by name.
func allClasses(p *trace.Pass) ([]*class, error) {
	err := p.State.Require(classes.Type, resource.Scope{}, state.Required)
	type key struct{}
	return state.Cached(p.State, key{}, func() []*class {
		all := classes.Held(p.State, resource.Scope{})
		slices.SortFunc(all, func(a, b *class) int { return cmp.Compare(a.name, b.name) })
		return all
	}), err
}

// classOf returns the class that an Ingress names or, if it names none, the default one. It is nil if there is no such class.
func classOf(ingress *details, all []*class) *class {
	for _, candidate := range all {
		if candidate.name == ingress.class {
			return candidate
		}
		if ingress.class == "" && candidate.isDefault {
			return candidate
		}
	}
	return nil
}

func classNotFound(p *trace.Pass, name string, all []*class) *trace.Finding {
	p.State.ReadAgain(classes.Type, types.NamespacedName{})
	if p.State.Offline() {
		const format = "IngressClass %s is not in the files. It normally comes with the cluster's controller."
		return trace.Unverified(finding.IngressClassNotFound, format, name).At("IngressClass " + name)
	}
	f := trace.Broken(finding.IngressClassNotFound, "IngressClass %s does not exist.", name).At("IngressClass " + name)
	if len(all) == 0 {
		return f.Append("The cluster has none.").WithFix("Install an Ingress controller, with an IngressClass of that name")
	}
	return f.Append("The cluster has %s.", text.And(classNames(all))).
		WithFix("Use a class that exists, or install this one's controller", p.EditReferrer())
}

// withoutClass explains the missing address of an Ingress that names no class. It is nil if there is a default class.
// The finding is Unverified, since some controllers take such Ingresses, and some publish no address.
func withoutClass(p *trace.Pass) *trace.Finding {
	all, err := allClasses(p)
	if err != nil || classOf(detailsOf(p.Referrer), all) != nil {
		return nil
	}
	f := trace.Unverified(finding.NoAddress, "It has no address. It names no class, and no IngressClass is the default.").At("no class")
	switch len(all) {
	case 0:
		return f.Append("The cluster has none.").WithFix("Install an Ingress controller, and name its class in spec.ingressClassName")
	case 1:
		setClass := trace.PatchOperation{Op: "add", Path: "/spec/ingressClassName", Value: all[0].name}
		return f.WithFix("Name the cluster's only class, "+all[0].name, trace.ReferrerObject(p.Referrer).JSONPatch(setClass))
	}
	return f.WithFix("Set spec.ingressClassName to "+text.Or(classNames(all)), p.EditReferrer())
}

func classNames(all []*class) []string {
	names := make([]string, len(all))
	for i, one := range all {
		names[i] = one.name
	}
	return names
}
