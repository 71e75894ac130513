package state

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/internal/resource"
)

// Remains finds a workload or pod that may have been behind a Service that is gone: one whose pods have any of
// the label sets, or a workload with one of the names or with the prefix, which costs a scan. Known is false where plumb has not seen the workloads.
func (v *View) Remains(namespace string, marks []labels.Set, names []string, prefix string) (found string, known bool) {
	scope := resource.Scope{Namespace: namespace}
	var failure error
	var candidates []*Workload
	for _, t := range v.store.workloads {
		failure = cmp.Or(failure, require(v, t, scope, Hint))
		index := t.labelIndex(namespace)
		for _, mark := range marks {
			candidates = append(candidates, firstFew(index.matching(mark))...)
		}
		for _, name := range names {
			candidates = append(candidates, t.one(namespace, name))
		}
		if prefix != "" {
			candidates = append(candidates, slices.DeleteFunc(slices.Clone(index.all), func(w *Workload) bool { return !strings.HasPrefix(w.Name, prefix) })...)
		}
	}
	if at := slices.IndexFunc(candidates, func(w *Workload) bool { return w != nil && w.Independent }); at >= 0 {
		return candidates[at].String(), true
	}
	if failure != nil {
		return "", false
	}
	// An operator may run pods without a workload.
	_ = require(v, v.store.pods, scope, Hint)
	for _, mark := range marks {
		for _, pod := range v.store.pods.labelIndex(namespace).matching(mark) {
			if !pod.Leaving {
				return cmp.Or(pod.Owner, "pod/"+pod.Name), true
			}
		}
	}
	return "", true
}
