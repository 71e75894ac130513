package fleet

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
)

var faults = []finding.Reason{finding.ServiceNotFound, finding.ServicePortNotFound, finding.SelectorMatchesNoPods, finding.PodsNotReady}

// Fault is what is wrong with app i, or empty.
func (f *Fleet) Fault(i int) finding.Reason {
	// Shifting by one in each deal gives every namespace its share of each fault.
	turn := i/f.Namespaces + i%f.Namespaces
	if !f.halfBroken || turn%2 == 0 {
		return ""
	}
	return faults[turn/2%len(faults)]
}

// BreakHalf breaks every other app, through the API server, in four ways.
func (f *Fleet) BreakHalf(ctx context.Context) error {
	f.halfBroken = true
	group, writes := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range f.Apps {
		group.Go(func() error { return f.inflict(writes, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return f.settle(ctx)
}

func (f *Fleet) inflict(ctx context.Context, i int) (err error) {
	client, namespace, name := f.lab.Client, f.Namespace(i), Name(i)
	byHelm := metav1.PatchOptions{FieldManager: helm}
	switch f.Fault(i) {
	case finding.ServiceNotFound:
		err = client.CoreV1().Services(namespace).Delete(ctx, name, metav1.DeleteOptions{})
	case finding.ServicePortNotFound:
		patch := `[{"op": "replace", "path": "/spec/rules/0/http/paths/0/backend/service/port/number", "value": 8080}]`
		_, err = client.NetworkingV1().Ingresses(namespace).Patch(ctx, name, types.JSONPatchType, []byte(patch), byHelm)
	case finding.SelectorMatchesNoPods:
		patch := fmt.Sprintf(`{"spec": {"selector": {%q: %q}}}`, instance, name+"-v2")
		_, err = client.CoreV1().Services(namespace).Patch(ctx, name, types.MergePatchType, []byte(patch), byHelm)
	case finding.PodsNotReady:
		patch := `[{"op": "replace", "path": "/status/conditions/1/status", "value": "False"},
			{"op": "replace", "path": "/status/conditions/2/status", "value": "False"},
			{"op": "replace", "path": "/status/containerStatuses/0/ready", "value": false}]`
		for replica := range Replicas {
			_, failed := client.CoreV1().Pods(namespace).Patch(ctx, podName(i, replica), types.JSONPatchType, []byte(patch),
				metav1.PatchOptions{FieldManager: kubelet}, "status")
			err = errors.Join(err, failed)
		}
	}
	return err
}

// Verify checks that a report has the right result for each app, and no fault in anything else.
func (f *Fleet) Verify(report *finding.Report) error {
	unseen := make(map[types.NamespacedName]finding.Reason, f.Apps)
	for i := range f.Apps {
		unseen[types.NamespacedName{Namespace: f.Namespace(i), Name: Name(i)}] = f.Fault(i)
	}
	for _, result := range report.Results {
		key := types.NamespacedName{Namespace: result.Namespace, Name: result.Name}
		reason, ours := unseen[key]
		verdict := finding.Healthy
		if reason != "" {
			verdict = finding.Broken
		}
		if result.Reason != reason || ours && result.Verdict != verdict {
			return fmt.Errorf("%s %s is %s %s, not %s %s: %s", result.Kind, key, result.Verdict, result.Reason, verdict, reason, result.Message)
		}
		delete(unseen, key)
	}
	if len(unseen) > 0 {
		return fmt.Errorf("the report lacks %d of %d apps", len(unseen), f.Apps)
	}
	return nil
}
