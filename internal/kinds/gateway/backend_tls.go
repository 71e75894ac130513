package gateway

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// caKey is the key of a ConfigMap that holds a policy's CA.
const caKey = "ca.crt"

var (
	backendTLSPolicies = defineBackendTLSPolicies()

	caBundles = state.Define(&resource.Type{
		GroupVersionResource: corev1.SchemeGroupVersion.WithResource("configmaps"),
		Kind:                 "ConfigMap",
		Namespaced:           true,
		New:                  func() resource.Object { return &corev1.ConfigMap{} },
		NotInFiles:           true,
	}, newCABundle)
)

func defineBackendTLSPolicies() *state.Stored[backendTLSPolicy] {
	kind := apiType[gatewayv1.BackendTLSPolicy]("BackendTLSPolicy", "backendtlspolicies")
	// Version v1alpha2 has other fields.
	kind.Versions = []string{"v1", "v1alpha3"}
	stored := state.Define(kind, newBackendTLSPolicy)
	stored.FromFile = func(policy *backendTLSPolicy) { policy.fromFile, policy.statuses = true, nil }
	return stored
}

// caBundle is all that is kept of a ConfigMap.
type caBundle struct{ hasCertificate bool }

func newCABundle(object *corev1.ConfigMap) *caBundle {
	for range refs.Certificates(append([]byte(object.Data[caKey]), object.BinaryData[caKey]...)) {
		return &caBundle{hasCertificate: true}
	}
	return &caBundle{}
}

// backendTLSPolicy is what the checks read of a BackendTLSPolicy.
type backendTLSPolicy struct {
	types.NamespacedName
	created  int64
	targets  []policyTarget
	hostname string
	cas      []refs.Object
	statuses []parentStatus
	fromFile bool
}

// policyTarget is a Service, and the name of one of its ports or else the empty string for all.
type policyTarget struct{ service, port string }

func newBackendTLSPolicy(object *gatewayv1.BackendTLSPolicy) *backendTLSPolicy {
	policy := &backendTLSPolicy{
		NamespacedName: resource.NameOf(object), created: object.CreationTimestamp.Unix(), hostname: string(object.Spec.Validation.Hostname),
	}
	for _, to := range object.Spec.TargetRefs {
		if groupName(to.Group) == "" && string(to.Kind) == refs.ServiceKind.Kind {
			policy.targets = append(policy.targets, policyTarget{string(to.Name), string(ptr.Deref(to.SectionName, ""))})
		}
	}
	for _, to := range object.Spec.Validation.CACertificateRefs {
		policy.cas = append(policy.cas, objectRef{&to.Group, &to.Kind, nil, to.Name}.withDefaults(schema.GroupKind{}, object.Namespace))
	}
	for _, entry := range object.Status.Ancestors {
		to := entry.AncestorRef
		policy.statuses = append(policy.statuses, parentStatus{
			parent:     parent{Object: objectRef{to.Group, to.Kind, to.Namespace, to.Name}.withDefaults(gatewayKind, object.Namespace)},
			controller: string(entry.ControllerName),
			conditions: newConditions(entry.Conditions, object.Generation),
		})
	}
	return policy
}

// policyFor returns the policy for a backend's port, or else the one for its whole Service, or nil.
func policyFor(p *trace.Pass, ref *refs.Reference) (*backendTLSPolicy, error) {
	if !ref.HasService() || routeOf(ref.From).protocol != gatewayv1.HTTPProtocolType {
		return nil, nil
	}
	if err := p.State.Require(backendTLSPolicies.Type, resource.Scope{Namespace: ref.Service.Namespace}, state.Required); err != nil {
		return nil, err
	}
	policies := policiesIn(p.State, ref.Service.Namespace)
	if len(policies) == 0 {
		return nil, nil
	}
	target := policyTarget{service: ref.Service.Name}
	whole := policies[target]
	if service, _ := p.State.Service(ref.Service); service != nil {
		port, _ := p.FindPort(ref, service)
		target.port = port.Name
	}
	return cmp.Or(policies[target], whole), nil
}

// policiesIn returns the oldest policy for each target in a namespace.
func policiesIn(view *state.View, namespace string) map[policyTarget]*backendTLSPolicy {
	type key struct{ namespace string }
	return state.Cached(view, key{namespace}, func() map[policyTarget]*backendTLSPolicy {
		all := backendTLSPolicies.Held(view, resource.Scope{Namespace: namespace})
		slices.SortFunc(all, func(a, b *backendTLSPolicy) int {
			return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.Name, b.Name))
		})
		byTarget := map[policyTarget]*backendTLSPolicy{}
		for _, policy := range all {
			for _, target := range policy.targets {
				byTarget[target] = cmp.Or(byTarget[target], policy)
			}
		}
		return byTarget
	})
}

// checkBackendTLS checks the policy of a backend, if it has one: its CAs, and then what the controller says of it.
func checkBackendTLS(p *trace.Pass, ref *refs.Reference) *trace.Finding {
	if routeOf(ref.From).inMesh() {
		return nil
	}
	policy, err := policyFor(p, ref)
	if err != nil {
		// Few backends have a policy, so a user who may not read them gets only the note.
		if f := p.Unreadable(backendTLSPolicies.Type, ref.Service.Namespace, err); f.StopsRequests() {
			return f
		}
	}
	if policy == nil {
		return nil
	}
	statuses := slices.DeleteFunc(slices.Clone(policy.statuses), func(s parentStatus) bool { return !ofRoute(s, ref.From) })
	resolved := slices.ContainsFunc(statuses, func(s parentStatus) bool { return s.conditions.current(resolvedRefs).isTrue() })
	f := policy.checkCAs(p)
	if resolved && f.Is(finding.Unverified) && !f.StopsRequests() {
		// The controller has read what plumb cannot.
		f = nil
	}
	for _, status := range statuses {
		f = trace.Worse(f, policy.rejection(status))
	}
	return f
}

// ofRoute reports whether a policy's status is for one of a route's parents. Some controllers name the route or the Service instead.
func ofRoute(status parentStatus, route *refs.Referrer) bool {
	if status.parent.isGateway() {
		return slices.Contains(route.Parents, status.parent.Object)
	}
	return slices.ContainsFunc(routeOf(route).statuses, func(s parentStatus) bool { return s.controller == status.controller })
}

func (policy *backendTLSPolicy) object() trace.Object {
	return trace.Object{Namespace: policy.Namespace, Name: backendTLSPolicies.KubectlName(policy.Name)}
}

func (policy *backendTLSPolicy) checkCAs(p *trace.Pass) (worst *trace.Finding) {
	for _, ca := range policy.cas {
		worst = trace.Worse(worst, policy.checkCA(p, ca))
	}
	if !worst.Is(finding.Broken) {
		return worst
	}
	return worst.Append("BackendTLSPolicy %s names it as the backend's CA.", policy.NamespacedName).
		WithFix("Put the CA in the ConfigMap under the key "+caKey+", or correct the policy", policy.object().Edit())
}

func (policy *backendTLSPolicy) checkCA(p *trace.Pass, ca refs.Object) *trace.Finding {
	if ca.Kind != caBundles.GroupKind() {
		return trace.Unverified("", "The CA of BackendTLSPolicy %s is %s, which only some controllers take.", policy.NamespacedName, ca)
	}
	bundle, err := caBundles.Get(p.State, ca.NamespacedName)
	switch {
	case err != nil:
		return p.Unreadable(caBundles.Type, ca.Namespace, err)
	case bundle != nil && bundle.hasCertificate:
		return nil
	case policy.fromFile:
		return trace.Unverified("", "The CA of BackendTLSPolicy %s is %s, and plumb reads no ConfigMap from files.", policy.NamespacedName, ca)
	case bundle == nil:
		p.State.ReadAgain(caBundles.Type, ca.NamespacedName)
		return p.ReferenceNotFound(ca.Kind.Kind, ca.NamespacedName.String())
	}
	return trace.Broken(finding.CABundleInvalid, "%s has no certificate under the key %s.", ca, caKey).At(ca.String())
}

func (policy *backendTLSPolicy) rejection(status parentStatus) *trace.Finding {
	for _, c := range []condition{status.conditions.current(resolvedRefs), status.conditions.current(accepted)} {
		// A policy that conflicts with another leaves the backend to that one.
		if c.isFalse() && c.Reason != string(gatewayv1.PolicyReasonConflicted) {
			const format = "The controller %s says %s of BackendTLSPolicy %s."
			return trace.Broken(finding.RouteRejected, format, status.controller, c, policy.NamespacedName).
				At("BackendTLSPolicy "+policy.Name).WithFix("See what the controller says of the policy", policy.object().Describe())
		}
	}
	return nil
}
