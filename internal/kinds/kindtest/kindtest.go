// Package kindtest runs the checks over fixtures, without a cluster.
//
// A fixture is a YAML file of objects as a cluster would hold them, statuses included. A comment beside a field says which result
// that field gets:
//
//	backend: {service: {name: gone, port: {number: 80}}} # want Broken ServiceNotFound "does not exist"
//
// After the verdict come, in any order: the reason, if there is one; the evidence, if it is not objects; in a wait, "holds" or
// "needs-fix" if the result keeps the wait from passing; and quoted words that the message, consequence or fix must have.
// Words after a ! must be absent. Use ; between several results on one line. A result other than Healthy that nobody wants fails.
//
// Two more kinds of document keep fixtures short: see [Backend] and [Settings]. A fixture is also a Go template: see [certificates].
package kindtest

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Run checks every referrer in a fixture, and compares the results with the comments. It returns the reasons that it saw.
func Run(t *testing.T, kinds trace.Kinds, file string) (reasons []finding.Reason) {
	t.Helper()
	f := load(t, kinds, file)
	store := f.store(kinds)
	// The hops are laid out too, since plumb why must be able to show every result.
	in := trace.Input{State: store.View(), Probes: f, Now: time.Now(), Waiting: f.settings.Wait, Hops: true, FewReplicas: true}
	var all [][]trace.Outcome
	for _, kind := range kinds {
		for _, referrer := range store.Referrers(kind.Type, resource.Scope{}) {
			if !referrer.OnlyByName {
				all = append(all, trace.Run(in, kind, referrer, nil))
			}
		}
	}
	for _, kind := range kinds {
		if kind.Annotate != nil {
			kind.Annotate(all)
		}
	}
	for _, outcomes := range all {
		for _, outcome := range outcomes {
			f.compare(t, outcome)
			reasons = append(reasons, outcome.Reason)
		}
	}
	for line, unmet := range f.wants {
		for _, w := range unmet {
			t.Errorf("%s:%d: no result is %s", file, line, w.text)
		}
	}
	return reasons
}

// Store returns the objects of a fixture, for a test that asks its own questions of them.
func Store(t *testing.T, kinds trace.Kinds, file string) *state.Store {
	t.Helper()
	return load(t, kinds, file).store(kinds)
}

// store holds the fixture's objects, and knows that there are no others.
func (f *fixture) store(kinds trace.Kinds) *state.Store {
	store := state.NewStore(kinds.Schema())
	for _, kind := range store.Types() {
		table := store.Table(kind)
		if f.settings.forbids(kind) {
			table.FailAll(apierrors.NewForbidden(corev1.Resource(kind.Resource), "", nil))
			continue
		}
		for _, object := range f.objects[kind.GroupKind()] {
			table.Put(object.DeepCopyObject().(resource.Object))
		}
		table.MarkComplete()
	}
	return store
}
