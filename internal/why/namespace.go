package why

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// contentTimeout bounds a list of what is left in a namespace, whose own API or conversion may be dead.
const contentTimeout = 5 * time.Second

// deletion is a namespace that is being deleted.
type deletion struct {
	*corev1.Namespace
	// conditionMessages say why it is still there.
	conditionMessages []string
	// remaining lists the resources of which it still holds objects.
	remaining []schema.GroupResource
}

func newDeletion(namespace *corev1.Namespace) deletion {
	d := deletion{Namespace: namespace}
	for _, condition := range namespace.Status.Conditions {
		if condition.Status != corev1.ConditionTrue {
			continue
		}
		d.conditionMessages = append(d.conditionMessages, condition.Message)
		_, counts, listed := strings.Cut(condition.Message, ": ")
		if listed && condition.Type == corev1.NamespaceContentRemaining {
			// Each is "configmaps. has 2 resource instances".
			for count := range strings.SplitSeq(counts, ", ") {
				name, _, _ := strings.Cut(count, " ")
				d.remaining = append(d.remaining, schema.ParseGroupResource(name))
			}
		}
	}
	return d
}

// deletingContent reports whether the namespace controller has yet to finish deleting the objects in the namespace.
func (d deletion) deletingContent() bool {
	return slices.Contains(d.Spec.Finalizers, corev1.FinalizerKubernetes)
}

// blames reports whether the namespace's conditions name a reference as having failed.
func (d deletion) blames(ref *refs.Reference) bool {
	return d.deletingContent() && slices.ContainsFunc(d.conditionMessages, func(message string) bool { return blames(message, ref) })
}

// aboutNamespace traces the references that may keep a namespace Terminating.
func (a *asker) aboutNamespace(ctx context.Context, name string) ([]trace.Outcome, error) {
	query := resource.Query{Type: state.Namespaces, Scope: resource.Scope{Name: name}}
	object, err := a.Client.Get(ctx, query)
	switch {
	case err != nil:
		return nil, a.Client.Explain(query.String(), err)
	case object == nil:
		return nil, fmt.Errorf("%s %w", query, engine.ErrNotFound)
	case object.GetDeletionTimestamp() == nil:
		a.say("%s is not Terminating. For the references to its Services, run: %s", query, a.Commands.Check("-n", name))
		return nil, nil
	}
	d := newDeletion(object.(*corev1.Namespace))
	if err := a.readKinds(ctx, mention{}.kinds()); err != nil {
		return nil, err
	}
	needs := map[referenceKey]string{}
	for _, ref := range a.query.References() {
		needs[keyOf(ref)] = a.whyNeeded(ctx, d, ref)
	}
	outcomes, err := a.query.Trace(ctx, func(ref *refs.Reference) bool { return needs[keyOf(ref)] != "" }, a.progress)
	if err != nil {
		return nil, err
	}
	blocking, unverified, fixed := d.classify(outcomes)
	for _, o := range blocking {
		a.say("%s is kept Terminating by %s: %s.", query, o.Referrer(), needs[keyOf(o.Ref)])
	}
	unreported := d.deletingContent() && len(d.Status.Conditions) == 0
	switch {
	case len(blocking) > 0:
		return blocking, nil
	case len(unverified) > 0 || !a.query.Complete || unreported:
		a.say("%s is Terminating. plumb found no dead APIService or webhook that keeps it so, but could not verify all that might.", query)
	default:
		a.say("%s is Terminating, and no dead APIService or webhook keeps it so.", query)
	}
	if len(fixed) > 0 {
		a.say("Its conditions blame %s, where a real call passes now. The namespace controller will try again.", text.And(fixed))
	}
	a.sayOtherCauses(d)
	return unverified, nil
}

// referenceKey names a reference across reads, each of which replaces it.
type referenceKey struct {
	kind     *resource.Type
	name, id string
}

func keyOf(ref *refs.Reference) referenceKey {
	return referenceKey{ref.From.Kind, ref.From.Name, ref.ID}
}

// classify splits the outcomes of the references that the deletion needs: those that block it, those that may, and those that did.
func (d deletion) classify(outcomes []trace.Outcome) (blocking, unverified []trace.Outcome, fixed []string) {
	for _, o := range outcomes {
		switch {
		case o.Ref == nil:
		case o.Verdict == finding.Broken, o.Verdict == finding.Degraded && d.blames(o.Ref):
			blocking = append(blocking, o)
		case o.Verdict == finding.Unverified, d.blames(o.Ref) && o.Evidence != finding.EndToEnd:
			unverified = append(unverified, o)
		case d.blames(o.Ref):
			fixed = append(fixed, o.Referrer())
		}
	}
	return blocking, unverified, fixed
}

func (a *asker) sayOtherCauses(d deletion) {
	if d.deletingContent() {
		for _, message := range d.conditionMessages {
			a.say("The namespace controller reports: %s", text.Clip(message))
		}
		if len(d.Status.Conditions) == 0 {
			a.say("The namespace controller has not reported on it yet.")
		}
	}
	finalizers := slices.Clone(d.Finalizers)
	for _, finalizer := range d.Spec.Finalizers {
		if finalizer != corev1.FinalizerKubernetes {
			finalizers = append(finalizers, string(finalizer))
		}
	}
	if len(finalizers) > 0 {
		a.say("It has finalizers of its own: %s.", text.And(finalizers))
	}
}

// whyNeeded says why the deletion cannot end without ref. It is empty where it can.
func (a *asker) whyNeeded(ctx context.Context, d deletion, ref *refs.Reference) string {
	switch call := ref.Call; {
	case call == nil:
		return ""
	case call.Aggregation != nil && d.deletingContent():
		return "a namespace is not emptied until every API can be discovered and listed"
	case call.Conversion != nil && d.blames(ref):
		return "its objects of that kind cannot be read or deleted without conversion"
	case call.Admission == nil || call.Admission.FailsOpen:
		return ""
	case d.blames(ref):
		return "the webhook must approve the deletion of objects in it"
	case call.Admission.Conditional:
		// With match conditions, only the namespace's own conditions can show that the webhook is called.
		return ""
	}
	hook := ref.Call.Admission
	update := refs.Request{Operation: registrationv1.Update, Resource: state.Namespaces.GroupVersionResource, ObjectLabels: d.Labels}
	if len(d.Finalizers) > 0 && hook.MaySee(update) {
		return "the webhook must approve the update that takes the namespace's own finalizers off"
	}
	update.Subresource = "finalize"
	if len(d.Spec.Finalizers) > 0 && hook.MaySee(update) {
		return "the webhook must approve the update of namespaces/finalize that ends the deletion"
	}
	for _, remaining := range d.remaining {
		if d.deletingContent() && a.blocksFinalizerRemoval(ctx, d, hook, remaining) {
			return "the webhook must approve the update that takes the finalizers off its " + remaining.String()
		}
	}
	return ""
}

// blocksFinalizerRemoval reports whether an object that is left has a finalizer which cannot come off without the webhook.
func (a *asker) blocksFinalizerRemoval(ctx context.Context, d deletion, hook *refs.Admission, remaining schema.GroupResource) bool {
	request := refs.Request{Operation: registrationv1.Update, Resource: remaining.WithVersion("v1"), Namespaced: true}
	request.NamespaceLabels = labels.Merge(d.Labels, nil)
	request.ObjectLabels, _ = refs.Satisfy(hook.Objects)
	if !hook.MaySee(request) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, contentTimeout)
	defer cancel()
	if remaining.Group != "" {
		if group, err := kube.GetJSON[metav1.APIGroup](ctx, a.Client, "/apis/"+remaining.Group, ""); err == nil {
			request.Resource.Version = group.PreferredVersion.Version
		}
	}
	left, err := kube.GetJSON[metav1.PartialObjectMetadataList](ctx, a.Client, resource.Path(request.Resource, d.Name),
		"application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	if err != nil {
		// Without the list, rely on the condition which says that some remaining objects have finalizers.
		return hook.Objects.Empty() && slices.ContainsFunc(d.Status.Conditions, func(c corev1.NamespaceCondition) bool {
			return c.Type == corev1.NamespaceFinalizersRemaining && c.Status == corev1.ConditionTrue
		})
	}
	return slices.ContainsFunc(left.Items, func(object metav1.PartialObjectMetadata) bool {
		return len(object.Finalizers) > 0 && hook.Objects.Matches(labels.Set(object.Labels))
	})
}
